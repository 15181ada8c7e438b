//! The steps of a frame, for the whole executor or for one scope.
//!
//! A *run* is one call of the host's: a tick, a step, a flush or a phase. It has one *pass* over the
//! scopes that it covers, and one more for each catch-up after a pause and each extra frame of a skip.
//!
//! The steps of a frame have their numbers from `docs/rules.md`: 1 is the frame waits, 2 the
//! timers, 3 what was queued before, and 4 what all of those queue. The wakes that a pause has delayed
//! go before them, as step 0.

pub(crate) mod frame;
pub(crate) mod prefetch;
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
use crate::runtime::skip::extra_frames::DEFAULT_SKIP_DT;
use crate::runtime::task::{current, panics};
use crate::runtime::wait::next_frame::close_own_frame_list;
use crate::runtime::wait::order;
use crate::time::{Advance, Dt, END_OF_TIME};
use crate::values::{Phase, Site, TickReport};

/// What only the owner of the executor touches.
pub(crate) struct Runner {
    pub core: Rc<Core>,
    pub root: Rc<Node>,
    /// The real clock.
    real_clock: Rc<Node>,
    has_hook: bool,
    pub skip_dt: Dt,
    pub buffers: Buffers,
}

impl Runner {
    pub fn new(site: Site) -> Self {
        let root = Node::new_root(site);
        Self {
            core: Rc::clone(root.core()),
            real_clock: root.core().tree.real_clock(),
            root,
            has_hook: false,
            skip_dt: DEFAULT_SKIP_DT,
            buffers: Buffers::default(),
        }
    }

    /// `step` is `None` if the host's `dt` was invalid.
    #[inline]
    pub fn tick(&mut self, step: Option<Dt>) -> TickReport {
        if unlikely(self.core.has_housekeeping.get()) {
            return self.catch_up_and_tick(step);
        }
        let is_valid = self.advance(step);
        let mut report = match self.has_work() {
            true => self.tick_advanced(),
            false => TickReport::default(),
        };
        report.invalid_dt = !is_valid;
        report
    }

    /// What [`Core::has_housekeeping`] stands for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_housekeeping(&self) -> bool {
        let core = &*self.core;
        core.slow_paths.has(SlowPath::Overdue)
            || core.is_destroying.get()
            || self.real_clock.has_parked()
            || !core.tree.main_frame_list().budget().is_empty()
            || core.guards.has_any()
            || self.has_hook
            || core.tree.skip_count() != 0
            || core.tree.is_watching_frame_lists()
    }

    /// Starts a frame on the real clock. Returns whether the step was valid.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&self, step: Option<Dt>) -> bool {
        let advance = |step| self.core.tree.advance(&self.real_clock, &self.root, step);
        let is_valid = step.is_some_and(advance);
        if !is_valid {
            self.stand_still();
        }
        is_valid
    }

    #[cold]
    fn stand_still(&self) {
        self.core
            .tree
            .advance(&self.real_clock, &self.root, (0, 0.0));
    }

    /// For a tick whose clocks have moved.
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

    #[inline(never)]
    fn tick_advanced(&mut self) -> TickReport {
        self.run(|runner, real_clock| {
            runner.begin_pass(real_clock, ScopeFilter::EVERYTHING);
            runner.finish_tick(real_clock);
        })
    }

    #[inline(never)]
    fn catch_up_and_tick(&mut self, step: Option<Dt>) -> TickReport {
        let mut is_valid = true;
        let mut report = self.run(|runner, real_clock| {
            runner.catch_up(real_clock, ScopeFilter::EVERYTHING);
            is_valid = runner.advance(step);
            runner.finish_tick(real_clock);
        });
        report.invalid_dt = !is_valid;
        report
    }

    fn finish_tick(&mut self, real_clock: &Rc<Node>) {
        self.whole_frame(real_clock, ScopeFilter::EVERYTHING);
        if self.core.tree.should_look_for_idle_frame_lists() {
            for scope in self.core.tree.take_idle_frame_lists() {
                close_own_frame_list(&scope);
            }
        }
    }

    /// One frame of `scope` and those below it.
    pub fn tick_scope(&mut self, scope: &Rc<Node>, step: Option<Dt>) -> TickReport {
        let mut is_valid = true;
        let mut report = self.step(scope, |scope| {
            let formula = scope.own_formula();
            let step = step.filter(|&(nanos, _)| formula.time(nanos) <= END_OF_TIME);
            is_valid = step.is_some();
            formula.advance(1, step.unwrap_or_default())
        });
        report.invalid_dt = !is_valid;
        report
    }

    /// `stride` is asked once the scope has caught up, which may change its scale.
    pub(in crate::runtime) fn step(
        &mut self,
        scope: &Rc<Node>,
        advance: impl FnOnce(&Node) -> Advance,
    ) -> TickReport {
        if scope.is_closed() {
            return TickReport::default();
        }
        let heeds_pauses = scope.is_manual();
        let filter = match heeds_pauses {
            true => ScopeFilter::EVERYTHING.narrowed_to(scope),
            false => ScopeFilter::overriding(scope),
        };
        self.run(|runner, _| {
            let real_delta = runner.core.tree.replace_real_delta(0.0);
            runner.catch_up(scope, filter);
            let advance = advance(scope);
            if scope.is_closed() || advance.frames == 0 {
                runner.do_housekeeping_and_run_queue();
                if runner.core.tree.skip_count() != 0 {
                    runner.extra_frames(scope, filter);
                }
            } else if heeds_pauses && scope.path_to_root().any(Node::is_paused) {
                scope.sit_out();
                runner.do_housekeeping_and_run_queue();
            } else {
                scope.advance(advance);
                runner.whole_frame(scope, filter);
            }
            runner.core.tree.replace_real_delta(real_delta);
        })
    }

    pub fn flush(&mut self) -> TickReport {
        self.run(|runner, real_clock| {
            runner.begin_pass(real_clock, ScopeFilter::EVERYTHING);
            runner.do_housekeeping_and_run_queue();
        })
    }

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

    /// What every run does before and after its passes. `passes` is given the real clock.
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
            invalid_dt: false,
        };
        self.arm_hook_after_run();
        core.has_housekeeping.set(self.find_housekeeping());
        core.is_running.set(false);
        panics::raise_after_run(core);
        report
    }

    /// Gives back the memory that is kept for reuse: the lists first, and then the pool, which they
    /// may add to.
    pub fn shrink_to_fit(&mut self) {
        let core = &*self.core;
        self.buffers = Buffers::default();
        core.queue.shrink_to_fit();
        core.overdue.shrink_to_fit();
        core.phases.shrink_to_fit();
        core.limits.resumes.shrink_to_fit();
        core.exits.shrink_to_fit();
        core.guards.shrink_to_fit();
        core.tree.shrink_to_fit(&self.root);
        core.pool.inbox().shrink_to_fit();
        core.pool.shrink_to_fit();
    }
}
