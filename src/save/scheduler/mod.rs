//! [`Scripts`], which owns all the scripts of a game and decides which script runs when.
//!
//! # Ground rules
//!
//! - **A script runs only during a *visit*.** A visit ends the waits of one script that can end,
//!   and runs the script after each. First come its `cx.join`s, then its waits for events, then its
//!   conditions such as `cx.until`, and then its due timers and frame waits. A *round* visits each
//!   script that may have work, in the order of their ids.
//! - **Scripts affect each other only through orders**, such as `send` and `stop`. Orders are
//!   applied between rounds, never during a visit.
//! - **A sleeping script is not visited.** After each visit, the script is either listed for the
//!   next frame or given an alarm for its earliest deadline. A needless visit is harmless, because
//!   it leaves no trace in the script's journal.
//! - **A load replaces everything or nothing.** All new scripts are built before any old script is
//!   dropped.
//!
//! # Files
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | `Scripts` and its public methods |
//! | `tick.rs` | One tick or flush: its rounds of visits, and how a script ends |
//! | `apply.rs` | Applying orders, and the limits on scripts that flood each other with events |
//! | `family.rs` | Scripts that were started under others, and what they inherit |
//! | `joins.rs` | Which scripts wait in `cx.join` for which other scripts |
//! | `skips/` | Skips: when a skipped script gets extra frames, and running those frames |
//! | `schedule.rs` | Which scripts the next round and the next frame visit, and the alarms |
//! | `roster.rs` | The scripts by id |
//! | `load.rs` | Loading a save |
//! | `host.rs` | Calls for an engine's plugin |
//! | `snapshot.rs` | What a snapshot says about the scripts |
//! | `hot/` | Moving the scripts to the code of a hot patch |
//!
//! # A worked case
//!
//! Script #0 is in `wait_seconds(1.0)`, and will then send an event to script #1, which is in
//! `cx.event`.
//!
//! 1. #0 has an alarm for the end of its wait. #1 has no alarm. Ticks visit neither script.
//! 2. A tick takes the clock past the alarm, so the frame's first round visits #0. The script
//!    resumes and calls `cx.send`, which queues an order.
//! 3. After the round, the order is applied: the event joins the unread events of #1, and #1 is
//!    listed for the next round.
//! 4. The second round visits #1, which hears the event. No orders are left, so the tick ends.

mod apply;
mod family;
pub(crate) mod host;
#[cfg(feature = "hot")]
pub(super) mod hot;
mod joins;
mod load;
mod roster;
mod schedule;
mod skips;
mod snapshot;
mod tick;

use std::fmt;
use std::panic::{self, Location};
use std::sync::Arc;
use std::time::Duration;

use crate::raw::Payload;
use crate::runtime::manual::{ManualExecutor, outside_any_coroutine};
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::error::{LoadError, Mismatch};
use crate::save::format::saved::{Contents, Save};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order, Orders, State};
use crate::save::scheduler::family::Family;
use crate::save::scheduler::joins::Joins;
use crate::save::scheduler::load::OnMismatch;
use crate::save::scheduler::roster::Roster;
use crate::save::scheduler::schedule::Schedule;
use crate::save::scheduler::skips::Skips;
use crate::save::script::context::Playback;
use crate::save::script::play::Tally;
use crate::save::script::{Script, catch, end_running_state};
use crate::state::lend;
use crate::time::{Seconds, dt_of};
use crate::values::{PanicReport, Site, TickReport};

/// Runs [saveable](Saveable) scripts, a frame at a time, and saves and loads them between frames.
///
/// `Scripts` is not `Send`. A tick borrows both `Scripts` and the world, so keep `Scripts` beside
/// the world and not inside it. Dropping `Scripts` does not change the world: no `cx.with` and no
/// `cx.on_exit` guard runs.
///
/// The methods from [`start`](Self::start) to [`stop_skipping`](Self::stop_skipping) are *orders*.
/// Orders are queued, and apply in the order given as the next tick starts. A save includes the
/// orders that are still queued. An order for a script that has ended is ignored.
pub struct Scripts<S: Saveable> {
    /// The scripts that have started and not ended. This field is declared before `executor`, so
    /// that the scripts are dropped first.
    scripts: Roster<Box<Script<S>>>,
    orders: Orders<S>,
    schedule: Schedule,
    family: Family,
    joins: Joins,
    skips: Skips<S::World>,
    /// The clock of `Scripts`. Its delta is 0 between ticks.
    present: Moment,
    /// Increases whenever `present` changes. Unlike the frame, it does not go back in a load.
    clock_version: u64,
    /// The scripts of the current round. The list is a field only so that its allocation is reused.
    round: Vec<ScriptId>,
    failures: Failures,
    /// The scripts that have ended, if a plugin has asked for that list.
    ended: Option<Vec<host::EndedScript>>,
    playback: Playback,
    /// A `flush` is going on.
    is_flushing: bool,
    /// Runs the coroutines of all scripts. Each script has one manual scope there.
    executor: ManualExecutor,
    /// The line that called `Scripts::new`.
    site: Site,
    /// Set by `on_panic`.
    handler: Option<Handler>,
    #[cfg(all(feature = "hot", debug_assertions))]
    hot: hot::Hot<S>,
}

type Handler = Box<dyn FnMut(&PanicReport)>;

/// The panics of this tick.
#[derive(Default)]
struct Failures {
    /// The payload of the first panic, which `tick` raises again if there is no handler.
    first: Option<Payload>,
    /// All the panics, for the handler.
    reports: Vec<PanicReport>,
}

impl<S: Saveable> Scripts<S> {
    /// No scripts, at frame 0 and time 0.
    #[track_caller]
    pub fn new() -> Self {
        let site = Location::caller();
        let executor = ManualExecutor::new(site, end_running_state);
        Self {
            scripts: Roster::new(),
            orders: Orders::new(),
            schedule: Schedule::new(),
            family: Family::default(),
            joins: Joins::default(),
            skips: Skips::new(),
            present: Moment::START,
            clock_version: 1,
            round: Vec::new(),
            failures: Failures::default(),
            ended: None,
            playback: Playback::default(),
            is_flushing: false,
            executor,
            site,
            handler: None,
            #[cfg(all(feature = "hot", debug_assertions))]
            hot: hot::Hot::new(),
        }
    }

    /// Runs one frame, in which scripts reach `world` through their [`Cx`](crate::save::Cx).
    ///
    /// 1. The queued orders apply, and the clock moves.
    /// 2. The scripts that have work run in the order of their ids. Within a script, waits end in
    ///    this order: its `join`s, then its waits for events, then its `until`s, `each_frame`s and
    ///    tweens, and then its due frame waits and timers.
    /// 3. The orders that the scripts gave apply, and the affected scripts run. This repeats up to
    ///    64 times.
    /// 4. Scripts that are being skipped get their extra frames.
    ///
    /// Sleeping scripts cost nothing.
    ///
    /// `dt` is as for [`Executor::tick`](crate::Executor::tick). The report's `finished` does not
    /// count a state that returns `Some(next)`. Its `deferred` includes the orders left for the
    /// next tick.
    ///
    /// # Panics
    ///
    /// If a script panics and there is no [handler](Self::on_panic), the rest of the frame runs,
    /// and the first panic is then raised again from here. The other scripts go on.
    ///
    /// A *storm* is raised in the same way, and ends no script. A storm is more than a million events
    /// in orders that have not applied, as when each script answers a broadcast with a broadcast.
    /// Those events are dropped.
    pub fn tick(&mut self, dt: impl Seconds, world: &mut S::World) -> TickReport {
        let dt = dt_of(dt);
        #[cfg(all(feature = "hot", debug_assertions))]
        return (self.follow_patches(Some(world)).tick)(self, dt, world);
        #[cfg(not(all(feature = "hot", debug_assertions)))]
        self.run(world, |scripts, tally| scripts.run_frame(dt, tally))
    }

    /// Applies the orders now, without a frame. Stopped scripts run their guards, new scripts begin,
    /// events are heard and joins end.
    ///
    /// No clock moves, and `delta()` is 0. No `until` is checked, and no closure of a waiting
    /// `each_frame` or tween is called. Use it to be done with one level before the next is built:
    ///
    /// ```
    /// # use corotick::save::{Saveable, ScriptId, Scripts};
    /// fn change_level<S: Saveable>(scripts: &mut Scripts<S>, world: &mut S::World, old: ScriptId, new: S) {
    ///     scripts.stop(old);
    ///     scripts.flush(world); // The old level's guards run while the world is still the old one.
    ///     /* Build the new level in `world`. */
    ///     scripts.start(new);
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// As [`tick`](Self::tick).
    pub fn flush(&mut self, world: &mut S::World) -> TickReport {
        #[cfg(all(feature = "hot", debug_assertions))]
        return (self.follow_patches(Some(world)).flush)(self, world);
        #[cfg(not(all(feature = "hot", debug_assertions)))]
        self.run(world, Self::run_flush)
    }

    /// Does what a tick and a flush both need around their `rounds`.
    #[inline]
    fn run(
        &mut self,
        world: &mut S::World,
        rounds: impl FnOnce(&mut Self, &mut Tally),
    ) -> TickReport {
        let mut tally = Tally::default();
        outside_any_coroutine(|| {
            lend(world, || {
                rounds(self, &mut tally);
                self.finish_run(&mut tally);
            });
        });
        if self.failures.first.is_some() {
            self.raise_failures();
        }
        tally.report
    }

    #[cold]
    fn raise_failures(&mut self) {
        let Failures { mut first, reports } = std::mem::take(&mut self.failures);
        if let Some(handler) = &mut self.handler {
            let failures = reports.iter().map(|report| catch(|| handler(report)).err());
            first = failures.fold(None, Option::or);
        }
        if let Some(payload) = first {
            panic::resume_unwind(payload);
        }
    }

    /// All the scripts, their clock and the orders still to apply.
    ///
    /// The same ticks, orders and answers from the world give the same save, on every platform.
    /// This call copies only the scripts that have changed since the last save, and shares the
    /// others.
    pub fn save(&self) -> Save<S> {
        let mut scripts = Vec::with_capacity(self.scripts.len());
        scripts.extend(self.scripts.iter().map(|script| Arc::clone(script.save())));
        let contents = Arc::new(Contents {
            frame: self.present.frame,
            now: self.present.now,
            scripts,
            orders: self.orders.clone(),
        });
        #[cfg(all(feature = "hot", debug_assertions))]
        self.hot.note_save(&contents);
        Save(Ok(contents))
    }

    /// Replaces all scripts and orders with those of `save`. Load the world that goes with it too.
    ///
    /// No effect and no guard runs, of the old scripts or the new. Scripts that have not changed
    /// since this very save was made or loaded are kept, and the others are replayed.
    ///
    /// # Errors
    ///
    /// If the save is damaged, is from a newer corotick, or has a script whose code has changed.
    /// Then nothing is replaced.
    pub fn load(&mut self, save: &Save<S>) -> Result<(), LoadError> {
        self.replace_all(save, OnMismatch::Refuse)
    }

    /// Loads a save that may be from an older build of the game.
    ///
    /// For each script that no longer replays, `mend` gives the state in which it starts afresh in
    /// the next tick, or `None` to drop it. A script that starts afresh keeps its id, clock, pause,
    /// time scale and unread events. The script's old guards never run, so `mend` must repair the
    /// world. If a script is dropped, then in the next tick its children stop, and each `cx.join`
    /// that waits for it ends.
    ///
    /// # Errors
    ///
    /// If the save is damaged, or is from a newer corotick. Then `mend` has not been called, and
    /// nothing is replaced.
    pub fn load_with(
        &mut self,
        save: &Save<S>,
        mut mend: impl FnMut(&Mismatch<S>) -> Option<S>,
    ) -> Result<(), LoadError> {
        self.replace_all(save, OnMismatch::Mend(&mut mend))
    }

    /// Loads a save whatever has become of the code, and keeps each script's place as well as it
    /// can. This is for development: it guesses, so an effect may be lost or repeated.
    ///
    /// It replays every script, and returns a [`Mismatch`] for each that [`load`](Self::load) would
    /// refuse. Such a script is kept, and goes on under today's [`version`](Saveable::version).
    ///
    /// - The replay gets past effects, marks and guards that the code has gained before the saved
    ///   place. The new effects do not run. The new guards are armed, and run later as usual. A new
    ///   `wait_seconds` there ends at once.
    /// - Calls that the code no longer makes are cut out of the script's journal. A
    ///   [mark](crate::save::Cx::mark) before each step helps to find the right part to cut.
    /// - At any other difference, the script [goes back](Mismatch::went_back) to where it last
    ///   resumed before the difference. It plays on from there in the next tick. If an event had
    ///   resumed it there, it hears that event again.
    ///
    /// A save that is made afterwards is an ordinary one, which `load` accepts.
    ///
    /// ```
    /// # use corotick::save::{LoadError, Save, Saveable, Scripts};
    /// fn quick_load<S: Saveable>(scripts: &mut Scripts<S>, save: &Save<S>) -> Result<(), LoadError> {
    ///     for mismatch in scripts.load_anyway(save)? {
    ///         let outcome = if mismatch.went_back() { "went back" } else { "kept its place" };
    ///         eprintln!("{mismatch}; it {outcome}");
    ///     }
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the save is damaged, or is from a newer corotick. Then nothing is replaced.
    pub fn load_anyway(&mut self, save: &Save<S>) -> Result<Vec<Mismatch<S>>, LoadError> {
        let mut mismatches = Vec::new();
        self.replace_all(save, OnMismatch::Repair(&mut mismatches))?;
        Ok(mismatches)
    }

    /// While this is true, [`cx.show`](crate::save::Cx::show) does nothing. Set it for the frames
    /// that a rollback plays again, so that their sounds are not heard twice.
    ///
    /// It applies at once. It is not saved, and a load does not change it.
    pub fn set_muted(&mut self, is_muted: bool) {
        self.playback.is_muted = is_muted;
    }

    /// Starts a script, whose clock starts at the frame and the time of `Scripts`. The script
    /// counts as alive from this call on.
    #[track_caller]
    pub fn start(&mut self, state: S) -> ScriptId {
        self.orders
            .start(None, self.new_state(state), Location::caller())
    }

    /// Starts a script as a child of `parent`, so that it ends when `parent` does.
    ///
    /// - The child outlives its parent's states. When the parent ends, the parent's guards run. Then all
    ///   its descendants are stopped in the order of their ids, before any other script runs.
    /// - Under a parent that has ended, the child never begins.
    /// - The child's clock starts at the parent's frame and time.
    /// - The child is paused while an ancestor is, and its time scale is multiplied by theirs. A skip of
    ///   an ancestor skips the child too.
    ///
    /// So a level is a script that waits for ever, with everything in the level started under it:
    ///
    /// ```
    /// # use corotick::save::{Saveable, Scripts};
    /// # fn play<S: Saveable>(scripts: &mut Scripts<S>, cave: S, bat: S) {
    /// let level = scripts.start(cave);
    /// scripts.start_under(level, bat);
    /// scripts.set_paused(level, true); // The bat stands still too.
    /// scripts.stop(level); // The bat ends too.
    /// # }
    /// ```
    #[track_caller]
    pub fn start_under(&mut self, parent: ScriptId, state: S) -> ScriptId {
        self.orders
            .start(Some(parent), self.new_state(state), Location::caller())
    }

    #[inline]
    fn new_state(&self, state: S) -> State<S> {
        #[cfg(all(feature = "hot", debug_assertions))]
        return (self.hot.running.new_state)(state);
        #[cfg(not(all(feature = "hot", debug_assertions)))]
        State::new(state)
    }

    fn give(&mut self, id: ScriptId, command: Command<S::Event>) {
        self.orders.push(Order::To(id, command));
    }

    /// Ends a script and its descendants, and runs their guards. To have that happen before the next
    /// tick, call [`flush`](Self::flush).
    pub fn stop(&mut self, id: ScriptId) {
        self.give(id, Command::Stop);
    }

    /// Gives a script an event: see [`Cx::event`](crate::save::Cx::event). A script that has only just
    /// been started runs first, so it hears the event if it listens at once.
    pub fn send(&mut self, id: ScriptId, event: S::Event) {
        self.give(id, Command::Send(event));
    }

    /// Sends an event to every script that was started before this call.
    pub fn broadcast(&mut self, event: S::Event) {
        self.orders.push(Order::Broadcast(event));
    }

    /// Pauses a script and its descendants, or ends the pause. A paused script keeps the events that it
    /// is sent.
    pub fn set_paused(&mut self, id: ScriptId, is_paused: bool) {
        self.give(id, Command::SetPaused(is_paused));
    }

    /// Sets how fast a script's clock runs.
    ///
    /// # Panics
    ///
    /// If `scale` is negative, NaN or infinite.
    #[track_caller]
    pub fn set_time_scale(&mut self, id: ScriptId, scale: f32) {
        self.give(id, Command::set_time_scale(scale));
    }

    /// Gives a script and its descendants extra frames until the script has ended, through all its
    /// states, by the rules of [`Scope::skip`](crate::Scope::skip).
    ///
    /// The skip *hurries*, that is, runs extra frames, only while the state's `run` waits on a
    /// timer, on frames or on a tween. Such a wait also counts in a coroutine or a descendant
    /// script that `run` joins. The skip plays at normal speed while the script or a descendant
    /// waits in `cx.until` or `cx.each_frame`, unless there is an [engine](Self::set_skip_engine).
    ///
    /// In these scripts, `is_skipping`, `stop_skipping` and `hold_skip` of `current_scope()` all work.
    pub fn skip(&mut self, id: ScriptId) {
        self.give(id, Command::SetSkipping(true));
    }

    /// Ends a [`skip`](Self::skip).
    pub fn stop_skipping(&mut self, id: ScriptId) {
        self.give(id, Command::SetSkipping(false));
    }

    /// Has `engine` move the game on before each extra frame of a [`skip`](Self::skip), as
    /// [`Scope::skip_with`](crate::Scope::skip_with) does. It is given the frame's `dt`. Skips then
    /// hurry through `cx.until` and `cx.each_frame` too.
    ///
    /// It applies at once. It is not saved, and a load does not change it. If `engine` panics, the skips
    /// that it was called for end, and the panic is raised like a script's.
    ///
    /// ```
    /// # use corotick::save::{Saveable, Scripts};
    /// # struct Game;
    /// # impl Game { fn move_actors(&mut self, _dt: f32) {} }
    /// # fn set_up<S: Saveable<World = Game>>(scripts: &mut Scripts<S>) {
    /// scripts.set_skip_engine(|game, dt| game.move_actors(dt));
    /// # }
    /// ```
    #[track_caller]
    pub fn set_skip_engine(&mut self, engine: impl FnMut(&mut S::World, f32) + 'static) {
        self.skips.engine = Some((Box::new(engine), Location::caller()));
        self.find_scenes();
    }

    /// How many scripts are alive.
    pub fn len(&self) -> usize {
        self.scripts.len() + self.orders.starting.len()
    }

    /// Whether no script is alive.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many ticks the game has had. A load sets this count to the save's.
    pub fn frame(&self) -> u64 {
        self.present.frame
    }

    /// The sum of the `dt`s of the game's ticks. A load sets this time to the save's.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.present.now)
    }

    /// The state that a script is in, as it was when it began. `None` once the script has ended.
    pub fn state(&self, id: ScriptId) -> Option<&S> {
        let running = self.scripts.get(id).map(|script| &*script.state.value);
        running.or_else(|| self.orders.starting_state(id))
    }

    /// The bytes in the journal of a script's present state, with 16 for each event that it has
    /// heard; 0 if there is no such script. If this keeps growing, the state should return now and
    /// then, which empties the journal: see [`TickReport::long_journals`].
    pub fn journal_len(&self, id: ScriptId) -> usize {
        (self.scripts.get(id)).map_or(0, |script| script.context.journal.borrow().len())
    }

    /// Hands every panic of a script to `handler` at the end of its tick, instead of raising it. The
    /// report's name has the script's id and state.
    ///
    /// A panic, also of a coroutine that the script has spawned, ends that script alone.
    pub fn on_panic(&mut self, handler: impl FnMut(&PanicReport) + 'static) {
        self.handler = Some(Box::new(handler));
    }
}

impl<S: Saveable> Default for Scripts<S> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Saveable> fmt::Debug for Scripts<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scripts")
            .field("len", &self.len())
            .field("frame", &self.frame())
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
