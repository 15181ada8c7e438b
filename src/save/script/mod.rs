//! One saveable script: how it runs, writes its journal, and is replayed from that journal.
//!
//! A script runs as a series of *states*. A state is a value of the game's `Saveable` type, and it
//! *returns* when its `run` method does. The scheduler runs a script by giving it a *visit*. An
//! *effect* is a change of the world: the closure of a `cx.with` or of a `cx.on_exit` guard.
//!
//! # Ground rules
//!
//! - **A script runs only in response to a *trigger*.** There are three triggers: its clock moves,
//!   it hears an event, or one of its other waits on `cx` is woken.
//! - **The journal holds each trigger, followed by the *calls* that the script then made**, such as
//!   `cx.with` or `wait_seconds`. A call through which the script learns something, such as
//!   `cx.record`, is stored with its answer. The journal is emptied when the state returns.
//! - **Live play and a replay run the same code.** A replay applies the journal's triggers to a
//!   fresh script. Each call is compared with the journal and gets the saved answer. The closures
//!   given to `cx` are not called. At the first call that differs, the replay has *diverged*.
//! - **A trigger that changed nothing is removed from the journal.** So nothing that a script can
//!   see may depend on such a trigger, or on what other scripts do.
//!
//! # Files
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Script`], and the triggers that live play and a replay share |
//! | `play.rs` | A visit in live play, which chooses the triggers and writes them to the journal |
//! | `lone_closure.rs` | A fast path for a frame that only calls a `cx.each_frame` or a `cx.tween` |
//! | `replay.rs` | A replay, which reads the triggers |
//! | `repair.rs` | `load_anyway`, which edits a journal until it replays |
//! | `journal/` | Writing and comparing calls |
//! | `cx.rs`, `waits/` | `Cx` and its futures: what the game's code calls |
//! | `calls.rs` | The script's calls to the rest of corotick, such as `spawn` |
//! | `context.rs` | The part of a script that those calls reach, through a thread-local |
//! | `registry.rs` | The state's waits on `cx`, such as `cx.until` and `cx.event` |
//! | `scope.rs` | The manual scope in which the script's coroutines run |
//!
//! # A worked case
//!
//! A state runs `cx.with(pay); wait_seconds(3.0).await; cx.with(reward)`.
//!
//! 1. The state begins in frame 1. The journal gets the trigger `NextFrame`, and then the calls
//!    `Effect` and `Call(Seconds(3 s))`. `pay` is called.
//! 2. The script sleeps, and its journal does not grow. The game is saved one second later.
//! 3. A load makes a new script, and applies the trigger `NextFrame`. The code calls `cx.with`,
//!    which matches `Effect`, so `pay` is not called. The code calls `wait_seconds`, which matches
//!    too, and starts a real timer.
//! 4. The journal has ended, so the script is live again. Its clock shows the time of the save, and
//!    the timer has two seconds left.

mod calls;
pub(super) mod context;
pub(super) mod cx;
pub(super) mod journal;
pub(super) mod lone_closure;
pub(super) mod play;
pub(super) mod registry;
pub(super) mod repair;
pub(super) mod replay;
pub(super) mod scope;
pub(super) mod waits;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;

use crate::handle::Handle;
use crate::raw::Payload;
use crate::runtime::manual::{ManualExecutor, OpenStep, Stepped, Work};
use crate::save::Saveable;
use crate::save::clock::{Alarm, Moment, ScriptClock};
use crate::save::format::name::Named;
use crate::save::format::saved::SavedScript;
use crate::save::id::ScriptId;
use crate::save::orders::{Controls, State};
use crate::save::script::calls::ScriptObserver;
use crate::save::script::context::{Context, Entered};
use crate::save::script::cx::Cx;
use crate::save::script::journal::Mode;
use crate::save::script::lone_closure::LoneClosure;
use crate::save::script::registry::{AnyListener, AnyWatcher};
use crate::save::script::scope::ScriptScope;
use crate::scope::Scope;
use crate::values::Site;

pub(crate) struct Script<S: Saveable> {
    /// The part of the script that `Cx` and calls such as `spawn` reach through a thread-local.
    pub context: Rc<Context>,
    /// The current state, as it was when it began.
    pub state: State<S>,
    /// The coroutine of `Saveable::run`. It is `None` until the state has begun.
    pub main: Option<Handle<Option<S>>>,
    /// The script's clock. It includes the time scales and the pauses of the script's ancestors.
    pub clock: ScriptClock,
    pub controls: Controls,
    /// The script or one of its ancestors is being skipped.
    pub is_in_scene: bool,
    /// The script's id is in `Skips::changed`. This keeps the id from being added twice.
    pub is_listed_as_changed: bool,
    /// `Some` while a skip is running extra frames that move this script's clock.
    pub hurry: Option<Hurry>,
    /// What the script's clock showed at the journal's last trigger.
    pub journaled: Moment,
    /// The current state was under way in a save of format 1, so the start of its journal was
    /// played by that format's rules. The flag is saved, and is cleared when the state returns or
    /// is begun anew.
    pub began_in_format_1: bool,
    /// The journal ends in `Entry::Late`: `load_anyway` may have left the script with waits that
    /// were due before the save was made. Such a script is called *late*.
    pub is_late: bool,
    /// The current state's journal is long, and is not to be counted in `TickReport::long_journals`
    /// again.
    pub has_long_journal: bool,
    /// Scripts that this script waits for with `cx.join`, and that ended before the scheduler's
    /// present round of visits. The joins end in this script's next visit.
    pub ended_targets: Vec<ScriptId>,
    /// One event for each `Event` entry in the journal.
    pub heard: Vec<S::Event>,
    /// Events that were sent to the script, and that have not been offered to its listeners yet.
    pub unread: VecDeque<S::Event>,
    /// When the script's coroutines next need a step, as of the end of the last visit.
    pub work: Work,
    /// As of the end of the last full visit: the closure that is the script's only work in each frame.
    lone_closure: Option<LoneClosure>,
    /// When the scheduler is to visit the sleeping script. The `Schedule` has a copy of this value.
    pub alarm: Alarm,
    pub this_frame: ThisFrame,
    /// The copy of this script that the last save made, or that the last load replayed. This cache
    /// is emptied when the script changes.
    pub saved: OnceCell<Arc<SavedScript<S>>>,
    /// The line of the script's `start`, or `None` if the script is from a deserialized save.
    pub started_at: Option<Site>,
}

/// How far a script has got in the extra frames that a skip runs in this tick.
#[derive(Clone, Copy)]
pub(crate) struct Hurry {
    /// How many extra frames this tick had had when the script's clock was last brought up to date.
    pub followed: u64,
    /// The extra frame in which the script next needs a visit, or `NEVER`.
    pub due: u64,
    /// The extra frames come from a skip of this script, and not of an ancestor. So they use up
    /// this script's `Controls::skip_left`.
    pub is_own_skip: bool,
}

/// Facts about a script that hold until the clock of `Scripts` next moves.
pub(crate) struct ThisFrame {
    /// The `clock_version` of `Scripts` for which the other fields are valid.
    pub clock_version: u64,
    /// What the script's clock shows. It is computed once a frame, because a `set_time_scale` may
    /// be applied later in the frame.
    pub present: Moment,
    /// How many of the script's states have returned in this frame.
    pub returns: u32,
    /// The schedule already lists the script for the next frame.
    pub is_listed_for_next: bool,
}

/// Runs the game's code and catches its panic, so that the panic ends only one script.
#[inline]
pub(crate) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Lets [`Context::switch_to`] choose the running script, until the result is dropped.
#[inline]
pub(crate) fn enter_any_script() -> Entered {
    Entered::new(None, &ScriptObserver)
}

/// The executor's panic handler, which cancels the other coroutines of the state at once. The
/// runtime still raises the panic when the step is over.
pub(crate) fn end_running_state(report: &crate::PanicReport) {
    if let Some(context) = context::running() {
        context.panics.borrow_mut().push(report.clone());
        context.end_state();
    }
}

impl<S: Saveable> Script<S> {
    /// `site` stands in for `started_at`, if that is not known.
    pub fn new(
        id: ScriptId,
        state: State<S>,
        started_at: Option<Site>,
        executor: &ManualExecutor,
        site: Site,
    ) -> Box<Self> {
        let site = started_at.unwrap_or(site);
        Box::new(Self {
            context: Rc::new(Context::new(id, ScriptScope::new(executor, site))),
            state,
            main: None,
            clock: ScriptClock::default(),
            controls: Controls::default(),
            is_in_scene: false,
            is_listed_as_changed: false,
            hurry: None,
            has_long_journal: false,
            ended_targets: Vec::new(),
            journaled: Moment::START,
            began_in_format_1: false,
            is_late: false,
            heard: Vec::new(),
            unread: VecDeque::new(),
            work: Work::READY,
            lone_closure: None,
            alarm: Alarm::NONE,
            this_frame: ThisFrame {
                clock_version: 0,
                present: Moment::START,
                returns: 0,
                is_listed_for_next: false,
            },
            saved: OnceCell::new(),
            started_at,
        })
    }

    #[inline]
    pub fn id(&self) -> ScriptId {
        self.context.id
    }

    /// Such as `#3 Guard::Chase`.
    pub fn name(&self) -> String {
        format!("{} {}", self.id(), S::name(&self.state.value))
    }

    /// Makes this script the running script, until the result is dropped. The script's code,
    /// including its destructors, must run only during that time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter(&self) -> Entered {
        Entered::new(Some(&self.context), &ScriptObserver)
    }

    /// A state's first trigger: sets the clock, spawns `Saveable::run`, and resumes that coroutine.
    pub fn begin(&mut self, executor: &mut ManualExecutor, present: Moment) -> Stepped {
        self.context.scope.set_clock(present);
        let site = self.context.scope.node().site();
        let (scope, cx) = (
            Scope::unobserved_below(self.context.scope.node(), site),
            Cx::new(self.id()),
        );
        let state = self.context.in_closure(|| S::clone(&self.state.value));
        let main = async move {
            let next = state.run(cx).await;
            // End the state now, so that no child coroutine runs after the state has returned.
            context::running().inspect(|context| context.end_state());
            next
        };
        let main = executor.spawn(self.context.scope.node(), scope.node(), main, site);
        self.main = Some(Handle::new(main));
        (self.context).begin_state(scope);
        self.context.scope.flush(executor)
    }

    /// The trigger that moves the clock to `present`, and runs the waits that are then due.
    /// `before_due_waits` may give other triggers first. If it panics, the state ends before any due
    /// wait has its turn.
    #[inline]
    pub fn step(
        &mut self,
        executor: &mut ManualExecutor,
        present: Moment,
        mut before_due_waits: impl FnMut(&mut Self, &mut OpenStep),
    ) -> Stepped {
        let (context, mut panic) = (Rc::clone(&self.context), None);
        let mut without_panic = |step: &mut OpenStep| {
            if let Err(payload) = catch(|| before_due_waits(self, step)) {
                panic = Some(payload);
                _ = catch(|| context.end_state());
            }
        };
        let stepped = (context.scope).step(executor, present, Some(&mut without_panic));
        panic.map_or(stepped, |payload| panic::resume_unwind(payload))
    }

    /// The trigger that gives an event to `listeners`. The caller then runs the woken coroutines.
    pub fn hear(&mut self, listeners: Vec<Rc<AnyListener>>, event: S::Event) {
        for listener in listeners {
            self.context.in_closure(|| listener.body.hear(&event));
            listener.wake();
        }
        self.heard.push(event);
    }

    /// The trigger that wakes a `cx.until`, a `cx.each_frame` or a `cx.join`. The caller then runs
    /// the woken coroutine. `watcher` is dropped here, so that the wait's future is its only owner
    /// by then. A future leaves the registry only when the last owner is gone.
    pub fn wake(&self, watcher: Rc<AnyWatcher>) {
        watcher.body.before_wake(&self.context, watcher.number);
        watcher.wake();
    }

    pub fn set_began_in_format_1(&mut self, began_in_format_1: bool) {
        self.began_in_format_1 = began_in_format_1;
        self.context.scope.set_format_1_rules(began_in_format_1);
    }

    /// Whether a wait may have come due between the last step of the script's scope and `present`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn may_have_overslept(&self, present: Moment) -> bool {
        let Work {
            is_ready,
            frame,
            time,
        } = self.work;
        let has_work = is_ready || frame <= present.frame || time <= present.now;
        has_work && self.main.is_some() && present.is_after(self.context.scope.shown())
    }

    /// The script as a save holds it. The value is copied only if the script has changed.
    pub fn save(&self) -> &Arc<SavedScript<S>> {
        self.saved.get_or_init(|| {
            Arc::new(SavedScript {
                id: self.id(),
                state: self.state.clone(),
                clock: self.clock,
                controls: self.controls,
                began_in_format_1: self.began_in_format_1,
                journal: self.context.journal.borrow().bytes().into(),
                heard: self.heard.clone(),
                unread: self.unread.iter().cloned().collect(),
                started_at: self.started_at,
            })
        })
    }

    /// Must be called after any change that a save would show.
    #[inline]
    pub fn note_change(&mut self) {
        self.saved.take();
    }
}

/// A script that is dropped in the middle of a state, as by a load, runs no guard and no effect.
impl<S: Saveable> Drop for Script<S> {
    fn drop(&mut self) {
        self.context.journal.borrow_mut().set_mode(Mode::Off);
        let _entered = self.enter();
        // A destructor's panic is ignored: the panic hook has printed it, and the script is ending
        // anyway.
        _ = catch(|| self.context.end_state_from_outside());
    }
}
