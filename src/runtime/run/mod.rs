//! Runs frames: moves a clock, finds what is due, and resumes coroutines in the promised order.
//!
//! # Words
//!
//! - A **resume** is one poll of a coroutine. A `Task` is a counted reference to a coroutine.
//! - A **wait** is one thing that a coroutine waits for. Its memory is a **slot**, which is usually
//!   the one in the coroutine's header. An `Entry` refers to a wait from a list, and is *stale*
//!   once the wait has been dropped or filed elsewhere.
//! - A **turn** is the point in a frame at which one due wait ends and its coroutine is resumed at
//!   once, without being queued.
//! - A **run** is one call of `tick`, `tick_scope`, `flush` or `run_phase`.
//! - A **pass** is one go through the stages of a frame. A run has one pass, and more for catching
//!   up after a pause and for the extra frames of a scope that is being skipped.
//! - A **step** is one frame of one scope, as by `tick_scope`.
//! - **Parked** work could not run because its scope was paused or not part of the run, and is
//!   stored in that scope. Parked work is **overdue** if it belongs to a frame that its scope has
//!   already begun.
//!
//! [`Core`] is the state that all parts of one executor share. A [`Node`] is a scope, or the *real
//! clock* above the root scope, which no pause or scale affects. A *manual* scope runs only when it
//! is stepped. A `FrameList` holds waits for the next frame: the executor has a main one, and a
//! scope that is stepped has its own.
//!
//! # The stages of a frame
//!
//! | Stage | Who is resumed | In what order |
//! |---|---|---|
//! | 1 | Frame waits that are due, each in a turn | As the waits began |
//! | 2 | Timers that are due, each in a turn | Earliest deadline first |
//! | 3 | Coroutines that were queued when the frame began | As they were queued |
//! | 4 | Coroutines that this frame spawns or wakes | As they were queued, until none is left |
//! | 5 | Coroutines that wait for the time budget; then stage 4 again | As the waits began |
//!
//! Before stage 1 come the housekeeping ([`Runner::do_housekeeping`]) and the *delayed* wakes:
//! those that missed a pass because their scope was paused. Extra frames come before stage 5. A
//! flush has only the housekeeping and stages 3 and 4.
//!
//! # Ground rules
//!
//! - A tick and a step use the same code. Each pass has a *base*, the highest node that it runs:
//!   the real clock for a tick, and the scope for a step. The pass's [`ScopeFilter`] names the
//!   base, and says which pauses are overridden.
//! - The due waits are taken out before any of the frame's user code runs. So a wait that begins in
//!   a frame is never due in that frame.
//! - Any resume may pause a scope, end a pause or cancel a coroutine. So each entry is checked just
//!   before its coroutine would be resumed. If a resume ends a pause, the overdue work of that
//!   pause runs before the next entry.
//! - No `RefCell` is borrowed while user code runs. The loops work on lists that they have swapped
//!   out of the shared state.
//! - A save is loaded by replaying it, so the order of resumes is part of the save format.
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `mod.rs` | [`Runner`], and the four kinds of run |
//! | [`frame`] | How a pass begins and ends, and the stages in order |
//! | [`turns`] | The turns of stages 1, 2 and 5, and of phases; which memory those loops prefetch |
//! | [`resume`] | One resume and what follows it; the loops of stages 3 and 4 |
//! | [`sleep`] | When the executor next has work, for a host that sleeps |
//!
//! # A worked case
//!
//! The time is 0. Coroutine A loops on `next_frame()`. B waits for 0.2 s. C waits for 0.1 s, and
//! will then emit a signal that E waits for. The host spawns D, and calls `tick(0.25)`.
//!
//! 1. [`Runner::tick`] moves the real clock to 0.25 s, and [`Runner::has_work`] finds that the
//!    frame is not empty. [`Runner::run`] begins the run, and [`Runner::begin_pass`] its only pass.
//! 2. [`Buffers::take_due_waits`] takes A's wait out of the main frame list. It takes the two
//!    timers out of their queue, and sorts them: C, then B.
//! 3. [`Runner::run_frame`] moves the ready queue, which holds D, into a [`resume::Batch`].
//! 4. Stage 1: [`turns::of_main_frame_list`] resumes A. A awaits `next_frame()` again, and
//!    [`resume::follow_up`] puts the new wait in the main frame list, for the next tick.
//! 5. Stage 2: [`turns::of_any`] resumes C, whose signal queues E. Then it resumes B.
//! 6. Stages 3 and 4: [`resume::Batch::run_all`] resumes D, and then takes E from the ready queue
//!    as a second batch. The queue is now empty, and the tick reports 5 resumes.

pub(crate) mod frame;
pub(crate) mod resume;
pub(crate) mod sleep;
pub(crate) mod turns;

use std::rc::Rc;

use crate::hint::unlikely;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle::postpone::ignoring_outer_with;
use crate::runtime::limits::end_resume_accounts;
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::frame::Buffers;
use crate::runtime::run::resume::run_overdue;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{current, panics};
use crate::runtime::wait::next_frame::close_own_frame_list;
use crate::runtime::wait::order;
use crate::time::{Advance, Dt, END_OF_TIME};
use crate::values::{Phase, Site, TickReport};

/// The private state of an `Executor`, with the methods that start runs. Scopes and handles share
/// the [`Core`] but cannot reach the runner, so a coroutine cannot start a run of its own executor.
pub(crate) struct Runner {
    pub core: Rc<Core>,
    /// The executor's own scope.
    pub root: Rc<Node>,
    /// The node above the root. It counts every tick and its unscaled `dt`, and has no coroutines.
    real_clock: Rc<Node>,
    /// The host has set a wake hook: see [`sleep`].
    has_hook: bool,
    /// The length of an extra frame of a skip, if the host has set one.
    pub skip_dt: Option<Dt>,
    /// The `dt` of the last `tick_scope`. Without `skip_dt`, the length of that step's extra frames
    /// is derived from this `dt`.
    pub step_dt: Option<Dt>,
    /// While true, `real_delta()` in a step is that of the last tick, and not 0.
    pub keeps_real_delta_in_steps: bool,
    pub buffers: Buffers,
}

impl Runner {
    /// Makes an empty executor. `site` is the source location that snapshots show for its root
    /// scope.
    pub fn new(site: Site) -> Self {
        let root = Node::new_root(site);
        Self {
            core: Rc::clone(root.core()),
            real_clock: root.core().tree.real_clock(),
            root,
            has_hook: false,
            skip_dt: None,
            step_dt: None,
            keeps_real_delta_in_steps: false,
            buffers: Buffers::default(),
        }
    }

    /// Runs one frame of the whole executor. `dt` is `None` if the host gave an invalid value: the
    /// frame then counts, but takes no time.
    ///
    /// A tick in which nothing is due only moves the clock, and sets up no run.
    #[inline]
    pub fn tick(&mut self, dt: Option<Dt>) -> TickReport {
        if unlikely(self.core.has_housekeeping.get()) {
            return self.catch_up_and_tick(dt);
        }
        let is_valid = self.advance(dt);
        let mut report = match self.has_work() {
            true => self.tick_advanced(),
            false => TickReport::default(),
        };
        report.invalid_dt = !is_valid;
        report
    }

    /// Works out [`Core::has_housekeeping`]: whether the next tick may have work that
    /// [`Self::has_work`] does not look for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_housekeeping(&self) -> bool {
        let core = &*self.core;
        core.slow_paths.has(SlowPath::Overdue)
            || core.is_destroying.get()
            || self.real_clock.has_parked()
            || !core.tree.main_frame_list().budget().is_empty()
            || core.guards.has_any()
            || self.has_hook
            || core.tree.has_skips_to_check()
            || core.tree.is_watching_frame_lists()
    }

    /// Starts a frame on the real clock. Returns false if `dt` is `None` or would overflow a clock.
    /// The frame then takes no time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&self, dt: Option<Dt>) -> bool {
        let advance = |dt| self.core.tree.advance(&self.real_clock, &self.root, dt);
        let is_valid = dt.is_some_and(advance);
        if !is_valid {
            self.stand_still();
        }
        is_valid
    }

    /// Starts a frame of length 0.
    #[cold]
    fn stand_still(&self) {
        self.core
            .tree
            .advance(&self.real_clock, &self.root, (0, 0.0));
    }

    /// Whether the frame that has just started has a due deadline, a frame wait, a queued
    /// coroutine, something from another thread, or a timer wheel to tidy.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_work(&self) -> bool {
        let core = &*self.core;
        core.tree.first_due(Axis::Time) <= core.tree.real_time()
            || core.tree.first_due(Axis::Frames) <= core.tree.ticks()
            || core.tree.main_frame_list().has_frame_waits()
            || !core.queue.is_empty()
            || core.pool.inbox().has_mail()
            || core.tree.next_cascade() <= core.tree.clock_version()
    }

    /// The rest of a tick that has work, and whose clock has already moved.
    #[inline(never)]
    fn tick_advanced(&mut self) -> TickReport {
        self.run(|runner, real_clock| {
            runner.begin_pass(real_clock, ScopeFilter::EVERYTHING);
            runner.finish_tick(real_clock);
        })
    }

    /// A tick while [`Core::has_housekeeping`] is set. There may be overdue work, which must see
    /// the time of its own frame, so the clock moves only after the catch-up.
    #[inline(never)]
    fn catch_up_and_tick(&mut self, dt: Option<Dt>) -> TickReport {
        let mut is_valid = true;
        let mut report = self.run(|runner, real_clock| {
            runner.catch_up(real_clock, ScopeFilter::EVERYTHING);
            is_valid = runner.advance(dt);
            runner.finish_tick(real_clock);
        });
        report.invalid_dt = !is_valid;
        report
    }

    /// Runs the frame of a tick. Now and then it also closes the frame lists of scopes that are no
    /// longer being stepped.
    fn finish_tick(&mut self, real_clock: &Rc<Node>) {
        self.run_all_stages(real_clock, ScopeFilter::EVERYTHING, |_| {});
        if self.core.tree.should_look_for_idle_frame_lists() {
            for scope in self.core.tree.take_idle_frame_lists() {
                close_own_frame_list(&scope);
            }
        }
    }

    /// Steps `scope`: runs one frame of it and of the scopes below it. `dt` is the time before the
    /// scope's own scale is applied, or `None` if the host gave an invalid value.
    pub fn tick_scope(&mut self, scope: &Rc<Node>, dt: Option<Dt>) -> TickReport {
        let mut is_valid = true;
        self.step_dt = Some(dt.unwrap_or_default());
        let advance = |scope: &Node| {
            let formula = scope.own_formula();
            let dt = dt.filter(|&(nanos, _)| formula.time(nanos) <= END_OF_TIME);
            is_valid = dt.is_some();
            formula.advance(1, dt.unwrap_or_default())
        };
        let mut report = self.step(scope, advance, |_| {});
        report.invalid_dt = !is_valid;
        report
    }

    /// Moves the clock of `scope` by what `advance` returns, and runs what is then due or queued in
    /// the scope and below it. All other clocks stand still.
    ///
    /// `advance` is called after the scope's overdue work has run, since that work may change the
    /// scope's scale. If it returns 0 frames, only queued coroutines and extra frames run.
    ///
    /// `before_due_waits` is called once the clock has moved and the due waits are fixed, and
    /// before any of those waits has its turn.
    ///
    /// The step of an ordinary scope overrides pauses on the scope and above it. The step of a
    /// manual scope heeds them.
    pub(in crate::runtime) fn step(
        &mut self,
        scope: &Rc<Node>,
        advance: impl FnOnce(&Node) -> Advance,
        before_due_waits: impl FnOnce(&mut Self),
    ) -> TickReport {
        if scope.is_closed() {
            return TickReport::default();
        }
        let heeds_pauses = scope.is_manual();
        let filter = match heeds_pauses {
            true => ScopeFilter::EVERYTHING.narrowed_to(scope),
            false => {
                scope.return_passed_over_waits();
                ScopeFilter::overriding(scope)
            }
        };
        self.run(|runner, _| {
            let real_delta = runner.core.tree.real_delta();
            if !runner.keeps_real_delta_in_steps {
                runner.core.tree.replace_real_delta(0.0);
            }
            runner.catch_up(scope, filter);
            let advance = advance(scope);
            // The overdue work may have dropped the scope.
            if scope.is_closed() || advance.frames == 0 {
                before_due_waits(runner);
                runner.do_housekeeping_and_run_queue();
                if runner.core.tree.has_skips_to_check() {
                    runner.extra_frames(scope, filter);
                }
            } else if heeds_pauses && scope.path_to_root().any(Node::is_paused) {
                // The scope gets no frame, and its `delta()` becomes 0.
                scope.sit_out();
                runner.do_housekeeping_and_run_queue();
            } else {
                scope.advance(advance);
                // A skip must be checked again after each resume in its scope. The waits in this
                // scope's own frame list are resumed on a fast path, which does not ask for that
                // check. So ask for it here, in advance.
                scope.recheck_skips();
                runner.run_all_stages(scope, filter, before_due_waits);
            }
            runner.core.tree.replace_real_delta(real_delta);
        })
    }

    /// Runs the queued coroutines, and moves no clock. A flush with nothing to do sets up no run.
    pub fn flush(&mut self) -> TickReport {
        let core = &*self.core;
        if !core.has_housekeeping.get() && core.queue.is_empty() && !core.pool.inbox().has_mail() {
            // The pass still counts: a wake in a paused scope is delayed once it has missed any pass.
            core.tree.begin_pass();
            core.tree.end_pass();
            return TickReport::default();
        }
        self.run(|runner, real_clock| {
            runner.begin_pass(real_clock, ScopeFilter::EVERYTHING);
            runner.do_housekeeping_and_run_queue();
        })
    }

    /// Gives a turn to each wait for `phase` that began before this call, and then flushes. Later
    /// waits are left for the next call, so a coroutine that loops on a phase wait is resumed once
    /// per call.
    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        let (queue, end) = (self.core.phases.queue(phase), order::now());
        self.run(|runner, real_clock| {
            runner.begin_pass(real_clock, ScopeFilter::EVERYTHING);
            runner.do_housekeeping(true);
            let (core, batch) = (&*runner.core, &mut runner.buffers.batch);
            batch.gather(core);
            if let Some(queue) = queue {
                run_overdue(core);
                while first_that_may_run(&queue).is_some_and(|first| first < end) {
                    turns::take_first_in(core, &queue);
                }
            }
            batch.run_all(core);
        })
    }

    /// Like [`Self::run_phase`], for `scope` and the scopes below it. The coroutines that are
    /// already queued are set aside meanwhile, and so wait for the scope's next step.
    pub fn run_phase_in(&mut self, scope: &Rc<Node>, phase: Phase) -> TickReport {
        let (queue, end) = (self.core.phases.queue(phase), order::now());
        let Some(queue) = queue.filter(|_| !scope.is_closed()) else {
            return TickReport::default();
        };
        self.run(|runner, _| {
            runner.begin_pass(scope, ScopeFilter::EVERYTHING.narrowed_to(scope));
            let (core, buffers) = (&*runner.core, &mut runner.buffers);
            core.queue.take_into(&mut buffers.set_aside);
            run_overdue(core);
            while first_that_may_run(&queue).is_some_and(|first| first < end) {
                turns::take_first_in(core, &queue);
            }
            buffers.batch.run_all(core);
            core.queue.put_back(&mut buffers.set_aside);
        })
    }

    /// Does what every run needs before and after its passes, and makes the report. `passes` is
    /// given the real clock.
    ///
    /// The host may start a run inside a coroutine of another executor, or inside a call of `with`,
    /// which borrows state that the host has lent. While `passes` runs, that coroutine does not
    /// count as running, and that `with` postpones no destructors.
    ///
    /// A panic that the run has caught is raised last, when the executor is in order again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(&mut self, passes: impl FnOnce(&mut Self, &Rc<Node>)) -> TickReport {
        let real_clock = Rc::clone(&self.real_clock);
        let core = &**real_clock.core();
        let finished_before = core.exits.finished();
        core.is_running.set(true);
        self.disarm_hook();
        current::leave(|| ignoring_outer_with(core, || passes(self, &real_clock)));
        self.end_passes();
        let (resumed, deferred) = end_resume_accounts(core);
        let report = TickReport {
            resumed,
            finished: (core.exits.finished() - finished_before) as usize,
            deferred,
            skips_given_up: core.tree.skips.given_up.take(),
            ..TickReport::default()
        };
        self.arm_hook_after_run();
        core.has_housekeeping.set(self.find_housekeeping());
        core.is_running.set(false);
        panics::raise_after_run(core);
        report
    }

    /// Frees the memory that is held for reuse. The pool comes last, because shrinking a list may
    /// release coroutines, whose allocations go to the pool.
    pub fn shrink_to_fit(&mut self) {
        let core = &*self.core;
        self.buffers = Buffers::default();
        core.queue.shrink_to_fit();
        core.overdue.shrink_to_fit();
        core.phases.shrink_to_fit();
        core.limits.resumes.shrink_to_fit();
        core.exits.shrink_to_fit();
        core.guards.shrink_to_fit();
        core.real_timers.forget();
        core.tree.shrink_to_fit(&self.root);
        core.pool.inbox().shrink_to_fit();
        core.pool.shrink_to_fit();
    }
}
