//! Pausing: which scopes may run now, where the work of the other scopes is stored, and how that
//! work comes back.
//!
//! Two more things keep a scope from running, and use the same mechanism. A *manual* scope is left
//! out of ticks and runs only when the host steps it. And a step of one scope leaves out all scopes
//! outside that scope.
//!
//! # Ground rules
//!
//! 1. **A pause only delays.** The coroutines of a paused scope see the same order, the same race
//!    winners and the same clock readings as without the pause, wherever the pause falls.
//! 2. Resumes stop at once, even in the middle of a tick. The scope's clock keeps the reading of
//!    the current frame, and stands still from the next frame on.
//! 3. A pause visits none of the scope's coroutines. It changes the scope's `Settings`, and the run
//!    loop asks for permission when it meets a piece of work.
//! 4. Work that may not run is parked in the scope that blocks it, with its place in the order.
//!    Work that stays parked costs later runs nothing.
//! 5. When the pause ends, overdue work runs first, in its original order, before the scope's clock
//!    moves on. Other parked wakes go to the back of the ready queue. Such a wake is *delayed* if
//!    its scope has missed a pass because of the pause. A delayed wake that is still queued when
//!    the next frame begins is resumed before stage 1.
//!
//! # Words and types
//!
//! | Word | Meaning |
//! |---|---|
//! | resume | One poll of a coroutine. The end of a pause is never called a resume here. |
//! | wait | One thing that a coroutine waits for, such as a timer. A *frame wait* counts frames, as `next_frame()` does. The memory of a wait is its *slot*. |
//! | wake | An entry for a spawned or woken coroutine in the *ready queue*, which is first in, first out. |
//! | turn | The point in a frame at which one due wait ends and its coroutine is resumed at once, without being queued. |
//! | run | One call of `tick`, `tick_scope`, `flush` or `run_phase`. |
//! | step | One frame of one scope and its descendants, as by `tick_scope`. |
//! | pass | One go through the stages of a frame: (1) turns of frame waits, (2) turns of timers, (3) wakes that were queued when the frame began, (4) wakes that the frame itself queues, (5) turns of waits for the time budget. A run has one pass, and more for overdue work and for the extra frames of a scene. |
//! | scene | A scope on which `skip` or `fast_forward` has been called. It gets *extra frames* after the ordinary frame of a tick or step: see `runtime/skip`. |
//! | stopped | Paused or manual. A stopped scope's clock does not follow its parent's clock. |
//! | parked | Work that could not run, and is stored in a scope. |
//! | overdue | Parked work that belongs to a frame which its scope has already begun. |
//! | frame list | A list of waits for the next frame and for the budget. The executor has one, and so has each scope that is being stepped or is a scene. |
//! | clock version | The number of ticks, steps and extra frames so far. It identifies a frame across all clocks. |
//! | logical time | The clock version plus the number of passes so far. It tells whether two events fell in the same pass. |
//!
//! | Type | What it is |
//! |---|---|
//! | `Node` | A scope, or the *real clock* above the root scope. Its `Detail` holds the scope's settings and its cached permission. A scope with no `Detail` behaves like its parent. |
//! | `Core`, `Tree` | The state of one executor, and the part of that state which all scopes share. |
//! | `Task`, `Wait` | Counted references to a coroutine and to a wait's slot. |
//! | `Entry` | A wait's entry in a list. It is *live* until the wait ends, is dropped or moves to another list. |
//! | `SlowPath` | Flags in `Core`. While none is set, the run loop resumes coroutines without asking for permission. |
//!
//! # Files
//!
//! | File | Job |
//! |---|---|
//! | `mod.rs` | A scope's settings, what follows from changing them, and the frames that a paused clock sits out |
//! | `permission.rs` | Says whether a scope may run now, and which scope blocks a piece of work |
//! | `parked.rs` | Stores blocked work in its scope, and finds that work again |
//! | `release.rs` | Puts parked work back in order, and hands it to the run loop |
//!
//! # Worked case: a pause in the middle of a tick
//!
//! At time 0, coroutines A and B in the scope `world` begin timers of 0.1 s and 0.2 s. A menu
//! outside `world` begins a timer of 0.05 s, after which it pauses `world`. Each tick is 0.5 s
//! long.
//!
//! 1. Tick 1 moves the clocks to 0.5 s. Before any user code runs, it takes out all three timers,
//!    sorts them by deadline, and gives each the state `Due`. A `Due` timer is not ready yet.
//! 2. The menu has its turn and calls `world.pause()`, which calls `change_scope_settings`. That
//!    stops the clock of `world` at 0.5 s. `Node::update_permissions` records the logical time of
//!    the pause, and turns on `SlowPath::MayBeBlocked`.
//! 3. A's turn comes. The run loop now asks `blocker_of_turn`, which names `world`. `park_turn`
//!    changes the timer's state to `Parked`, and stores the turn in `world` as overdue. B's turn is
//!    parked next, with a later place.
//! 4. Tick 2 does not look into `world`. The clock of `world` sits this frame out, so its `delta()`
//!    is 0.
//! 5. The host unpauses `world`. `change_scope_settings` calls `release_parked`, which takes both
//!    turns with `Node::take_parked`. `deliver` sorts them by place, and `push_overdue` moves them
//!    to the executor's `Overdue` queue. Nothing is resumed yet.
//! 6. Tick 3 begins with `Runner::catch_up`, before any clock moves. `next_overdue` returns A's
//!    turn, and calls `Node::return_to_last_frame`. The run loop (`take_unblocked`) makes the timer
//!    `Fired`, which means ready, and resumes A. Then B has its turn. Both coroutines see frame 1,
//!    `now()` 0.5 and `delta()` 0.5, as they would have in tick 1.
//! 7. Only then does tick 3 move the clocks. `world` begins its frame 2, at 1.0 s.
//!
//! # Why a paused race keeps its winner
//!
//! Let one coroutine await both timers, in `race(wait_seconds(0.2), wait_seconds(0.1))`. A race
//! takes the first of its futures that it finds ready, and it polls the 0.2 s timer first. If a
//! pause marked both timers ready and queued the coroutine, the 0.2 s timer would win.
//!
//! So a pause parks the turns themselves. A `Parked` timer stays unready for the coroutine that
//! last polled it, even if something else resumes that coroutine first. The turns come back one at
//! a time, in their original order. At the first turn only the 0.1 s timer is `Fired`, so it wins.
//! The race drops the other timer, whose entry is then not live, and `next_overdue` discards that
//! turn.
//!
//! # Who calls this folder
//!
//! | Caller | What it asks or does |
//! |---|---|
//! | The public scope methods, `PauseHold` and `TimeScaleHold` | `change_scope_settings` |
//! | `run/turns.rs` | Before a turn: `blocker_of_turn`, `park_turn` |
//! | `run/resume.rs` | Before a queued resume: `next_overdue`, `may_run`, `park_interrupted_wake` |
//! | `run/mod.rs`, `run/frame.rs` | For each pass: `set_filter`, `gather_parked`, `take_out_stopped_frame_waits`, `sit_out`. For phases and the budget: `first_that_may_run`. |
//! | `wait/` | For a wake: `queue_or_park`. For a frame wait: `may_run`, `with_frame_list`, `link`. |
//! | `run/sleep.rs`, `skip/`, `limits/`, `manual.rs` | Whether any work could run: `may_run`, `any_parked`, `Overdue::has_work` |
//! | `scope/clock.rs` | For `delta()`: `has_sat_out` |
//! | `lifecycle/close.rs` | Resets the settings of a dropped scope, and calls `release_parked` |
//! | Semaphores | `pause_that_denies_permits` |
//! | Snapshots, `run_to_end` | `is_under_pause` |

pub(crate) mod parked;
pub(crate) mod permission;
pub(crate) mod release;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::cells::bump;
use crate::runtime::pause::permission::count_scope_needing_checks;
use crate::runtime::pause::release::release_parked;
use crate::runtime::scope::clock::Clock;
use crate::runtime::scope::node::Node;
use crate::runtime::wait::list::Entry;
use crate::time::{Factors, Tickets};

/// Applies `change` to a scope's settings, and releases the scope's parked work if the change has
/// unpaused the scope or made it not manual. A closed (dropped) scope ignores all changes.
///
/// This resumes no coroutine, but it may call the host's wake hook, which is user code.
pub(crate) fn change_scope_settings(scope: &Rc<Node>, change: impl FnOnce(&Settings)) {
    let was_manual = scope.is_manual();
    if !scope.is_closed() && scope.change_settings(change) {
        if was_manual {
            // A manual scope keeps its frame list for good. Any other scope gives the list up once
            // steps no longer use it.
            scope.watch_frame_list();
            // A semaphore *passes over* a paused waiter: it gives the permit to a later waiter. If
            // a coroutine pauses its own scope, the passing over begins only when the resume ends,
            // except for waiters in a `Blocked` scope (see `pause_that_denies_permits`). This scope
            // may have been `Blocked` only because it was manual. The exception then no longer
            // applies, so the semaphores must look at the scope's waiters again.
            scope.return_passed_over_waits();
        }
        release_parked(scope);
    }
}

/// What the user has set on one scope. Change these fields only inside [`change_scope_settings`] or
/// [`Node::change_settings`], so that the clock and the permissions follow.
pub(crate) struct Settings {
    /// True from `scope.pause()` until `scope.resume()`.
    pub pause_flag: Cell<bool>,
    /// How many `PauseHold`s on this scope are alive. The scope is paused while this is above 0,
    /// whatever `pause_flag` says.
    pub pause_holds: Cell<u32>,
    /// While true, the scope is left out of ticks, flushes, phases and its ancestors' steps.
    pub is_manual: Cell<bool>,
    /// The last value given to `set_time_scale`, without the factors of holds.
    pub scale: Cell<f32>,
    /// The factor of each live `TimeScaleHold`. `None` until the scope has had such a hold.
    pub scale_holds: RefCell<Option<Box<Factors>>>,
    /// One ticket for each waiter that a semaphore has passed over because of this scope's pause.
    /// Returning a ticket puts the waiter back in its old place in the semaphore's queue.
    pub passed_over: Tickets<Entry>,
    /// One ticket for each real-time timer that `next_wake` ignores because this scope is stopped.
    /// Returning a ticket makes `next_wake` consider the timer again.
    pub real_timers: Tickets<Entry>,
    /// The logical time at which the scope was last paused or made manual, or 0 if it never was.
    stopped_at: Cell<u64>,
    /// One more than the clock version at that same event, or 0 if there was no such event.
    stopped_before: Cell<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pause_flag: Cell::new(false),
            pause_holds: Cell::new(0),
            is_manual: Cell::new(false),
            scale: Cell::new(1.0),
            scale_holds: RefCell::default(),
            passed_over: Tickets::default(),
            real_timers: Tickets::default(),
            stopped_at: Cell::new(0),
            stopped_before: Cell::new(0),
        }
    }
}

impl Settings {
    #[inline]
    fn is_paused(&self) -> bool {
        self.pause_flag.get() || self.pause_holds.get() != 0
    }

    #[inline]
    fn stops(&self) -> Stops {
        Stops(u8::from(self.is_paused()) | u8::from(self.is_manual.get()) << 1)
    }

    /// The scale multiplied by the factors of all holds.
    #[inline]
    fn own_scale(&self) -> f32 {
        let (scale, holds) = (self.scale.get(), self.scale_holds.borrow());
        holds.as_ref().map_or(scale, |holds| holds.times(scale))
    }

    /// Restores the user's settings to those of a new scope. The record of the last stop stays.
    pub fn reset(&self) {
        self.pause_flag.set(false);
        self.pause_holds.set(0);
        self.is_manual.set(false);
        self.scale.set(1.0);
        self.scale_holds.take();
    }
}

/// The reasons for which a scope is stopped. Bit 0 is set while the scope is paused, and bit 1
/// while it is manual.
#[derive(Clone, Copy, PartialEq)]
struct Stops(u8);

impl Stops {
    fn any(self) -> bool {
        self.0 != 0
    }

    /// Whether `self` has a reason that `others` lacks.
    fn has_any_not_in(self, others: Self) -> bool {
        self.0 & !others.0 != 0
    }
}

impl Node {
    /// `None` if the scope has no `Detail`, and so has the default settings.
    #[inline]
    pub(in crate::runtime) fn settings(&self) -> Option<&Settings> {
        self.any_detail().map(|detail| &detail.settings)
    }

    /// Whether this scope itself is paused. Pauses of its ancestors do not count.
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.settings().is_some_and(Settings::is_paused)
    }

    /// Whether this scope itself is manual.
    #[inline]
    pub fn is_manual(&self) -> bool {
        (self.settings()).is_some_and(|settings| settings.is_manual.get())
    }

    /// Whether this scope itself is paused or manual, so that it gets no frames from its parent.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_paused() || self.is_manual()
    }

    /// The logical time at which this scope was last paused or made manual, or 0 if it never was.
    pub fn stopped_at(&self) -> u64 {
        (self.settings()).map_or(0, |settings| settings.stopped_at.get())
    }

    /// Whether this scope was paused or made manual during or after the frame with this clock
    /// version. It need not be stopped any more.
    pub(in crate::runtime) fn was_stopped_since(&self, clock_version: u64) -> bool {
        (self.settings()).is_some_and(|settings| settings.stopped_before.get() > clock_version)
    }

    /// Applies `change` to the settings, and updates the scope's clock and the permissions.
    ///
    /// Returns true if the scope has ceased to be paused, or has ceased to be manual. The caller
    /// must then call [`release_parked`], or no run would find the scope's parked work.
    #[inline]
    pub fn change_settings(self: &Rc<Self>, change: impl FnOnce(&Settings)) -> bool {
        let settings = &self.detail().settings;
        // Clocks are computed on demand. Compute the current frame's reading now, under the old
        // settings, because new settings apply only from the next frame.
        self.read();
        let before = settings.stops();
        change(settings);
        self.follow_settings(settings, before)
    }

    /// The part of [`Self::change_settings`] that is not generic. Returns that function's result.
    #[inline(never)]
    fn follow_settings(self: &Rc<Self>, settings: &Settings, before: Stops) -> bool {
        let after = settings.stops();
        self.follow_with_clock(settings.own_scale(), after.any());
        self.recheck_skips();
        before != after && self.update_permissions(settings, before, after)
    }

    /// Records that the scope's reasons for being stopped have changed, which makes all cached
    /// permissions stale. Returns whether one of the reasons has ended.
    #[inline]
    fn update_permissions(&self, settings: &Settings, before: Stops, after: Stops) -> bool {
        let core = &**self.core();
        count_scope_needing_checks(core, isize::from(after.any()) - isize::from(before.any()));
        if after.has_any_not_in(before) {
            settings.stopped_at.set(core.tree.logical_time());
            self.note_stop_above_scenes();
            core.note_stop(!self.is_empty() || self.has_children() || self.has_pooled_waits());
            settings.stopped_before.set(core.tree.clock_version() + 1);
        }
        if before.has_any_not_in(after) {
            core.tree.note_ended_pause();
            settings.passed_over.return_all();
            settings.real_timers.return_all();
        }
        before.has_any_not_in(after)
    }

    /// Puts waits back in their semaphores' queues, if they were passed over because of a pause on
    /// this scope or on an ancestor. Call this before a step ignores those pauses.
    #[inline]
    pub(in crate::runtime) fn return_passed_over_waits(&self) {
        if self.core().tree.permissions.has_denied_permits.get() {
            let settings = self.path_to_root().filter_map(Self::settings);
            settings.for_each(|settings| settings.passed_over.return_all());
        }
    }

    /// The clock version of the tick or step that last gave this scope a frame.
    pub(in crate::runtime) fn last_frame_version(&self) -> u64 {
        self.fresh_clock().moved_by.get().version
    }

    /// The clocks whose pause makes this scope miss a frame: its own and those of its ancestors, up
    /// to and including the first manual scope. Frames above a manual scope never reach this scope.
    fn clocks_up_to_manual_ancestor(&self) -> impl Iterator<Item = &Clock> {
        let nodes = std::iter::successors(Some(self.detailed()), |&node| {
            node.parent()
                .filter(|_| !node.is_manual())
                .map(|parent| &**parent)
        });
        nodes.map(|node| &node.detail().clock)
    }

    /// Whether a pause, here or in an ancestor, has made this scope miss a frame since its clock
    /// last moved. `delta()` is 0 while this is true. `fresh` must be the scope's `fresh_clock()`.
    #[inline]
    pub(in crate::runtime) fn has_sat_out(&self, fresh: &Clock) -> bool {
        let moved = fresh.moved_by.get().version;
        moved != fresh.read_in.get()
            && self
                .clocks_up_to_manual_ancestor()
                .any(|clock| clock.sat_out.get() > moved)
    }

    /// Records a step that a pause has denied to this manual scope. The clock does not move, and
    /// `delta()` becomes 0.
    pub fn sit_out(&self) {
        let clock_version = bump(&self.core().tree.clocks.clock_version) + 1;
        self.detail().clock.sat_out.set(clock_version);
    }

    /// Forgets the frames that the scope has sat out, so that `delta()` shows the `dt` of its last
    /// frame again. Overdue work belongs to that frame, and must see that frame's `dt`.
    ///
    /// A frame that was sat out at or before the clock version `interrupted_in` is not forgotten.
    /// For example, a scope is paused when tick 5 begins, and is unpaused and paused again within
    /// tick 5. The wakes that the second pause interrupts would have seen a `delta()` of 0, so they
    /// still do.
    pub fn return_to_last_frame(&self, interrupted_in: u64) {
        if self.has_sat_out(self.fresh_clock()) {
            let later = (self.clocks_up_to_manual_ancestor())
                .filter(|clock| clock.sat_out.get() > interrupted_in);
            later.for_each(|clock| clock.sat_out.set(0));
        }
    }
}
