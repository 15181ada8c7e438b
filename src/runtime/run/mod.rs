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

use crate::hint::unlikely;
use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::limits::end_resume_accounts;
use crate::runtime::pause::catch_up::run_overdue;
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::pause::permission::Cover;
use crate::runtime::run::frame::Buffers;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::extra_frames::DEFAULT_SKIP_DT;
use crate::runtime::task::current;
use crate::runtime::task::panics;
use crate::runtime::task::postpone::ignoring_outer_with;
use crate::runtime::wait::next_frame::close_own_frame_list;
use crate::runtime::wait::order;
use crate::time::END_OF_TIME;
use crate::time::Step;
use crate::time::Stride;
use crate::values::Phase;
use crate::values::Site;
use crate::values::TickReport;
use std::rc::Rc;





/// What only the owner of the executor touches.
pub(crate) struct Runner {
    pub core: Rc<Core>,
    pub root: Rc<Node>,
    /// The real clock.
    top: Rc<Node>,
    has_hook: bool,
    pub skip_step: Step,
    pub buffers: Buffers,
}

impl Runner {
    pub fn new(site: Site) -> Self {
        let root = Node::new_root(site);
        Self {
            core: Rc::clone(root.core()),
            top: root.core().tree.top(),
            root,
            has_hook: false,
            skip_step: DEFAULT_SKIP_DT,
            buffers: Buffers::default(),
        }
    }

    /// `step` is `None` if the host's `dt` was invalid.
    #[inline]
    pub fn tick(&mut self, step: Option<Step>) -> TickReport {
        if unlikely(self.core.has_chores.get()) {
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

    /// What [`Core::has_chores`] stands for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_chores(&self) -> bool {
        let core = &*self.core;
        core.detours.has(Detour::Overdue)
            || core.is_destroying.get()
            || self.top.has_kept()
            || !core.tree.top_lane().budget().is_empty()
            || core.guards.has_any()
            || self.has_hook
            || core.tree.skip_count() != 0
            || core.tree.is_watching_lanes()
    }

    /// Starts a frame on the real clock. Returns whether the step was valid.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&self, step: Option<Step>) -> bool {
        let advance = |step| self.core.tree.advance(&self.top, &self.root, step);
        let is_valid = step.is_some_and(advance);
        if !is_valid {
            self.stand_still();
        }
        is_valid
    }

    #[cold]
    fn stand_still(&self) {
        self.core.tree.advance(&self.top, &self.root, (0, 0.0));
    }

    /// For a tick whose clocks have moved.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_work(&self) -> bool {
        let core = &*self.core;
        core.tree.first_due(Axis::Time) <= core.tree.real_time()
            || core.tree.first_due(Axis::Frames) <= core.tree.ticks()
            || core.tree.top_lane().has_frame_waits()
            || !core.queue.is_empty()
            || core.pool.inbox().has_mail()
            || core.tree.next_cascade() <= core.tree.epoch()
    }

    #[inline(never)]
    fn tick_advanced(&mut self) -> TickReport {
        self.run(|runner, top| {
            runner.begin_pass(top, Cover::EVERYTHING);
            runner.finish_tick(top);
        })
    }

    #[inline(never)]
    fn catch_up_and_tick(&mut self, step: Option<Step>) -> TickReport {
        let mut is_valid = true;
        let mut report = self.run(|runner, top| {
            runner.catch_up(top, Cover::EVERYTHING);
            is_valid = runner.advance(step);
            runner.finish_tick(top);
        });
        report.invalid_dt = !is_valid;
        report
    }

    fn finish_tick(&mut self, top: &Rc<Node>) {
        self.whole_frame(top, Cover::EVERYTHING);
        if self.core.tree.should_look_for_idle_lanes() {
            for scope in self.core.tree.take_idle_lanes() {
                close_own_frame_list(&scope);
            }
        }
    }

    /// One frame of `scope` and those below it.
    pub fn tick_scope(&mut self, scope: &Rc<Node>, step: Option<Step>) -> TickReport {
        let mut is_valid = true;
        let mut report = self.step(scope, |scope| {
            let gear = scope.own_gear();
            let step = step.filter(|&(nanos, _)| gear.time(nanos) <= END_OF_TIME);
            is_valid = step.is_some();
            gear.stride(1, step.unwrap_or_default())
        });
        report.invalid_dt = !is_valid;
        report
    }



    /// `stride` is asked once the scope has caught up, which may change its scale.
    pub(in crate::runtime) fn step(&mut self, scope: &Rc<Node>, stride: impl FnOnce(&Node) -> Stride) -> TickReport {
        if scope.is_closed() {
            return TickReport::default();
        }
        let heeds_pauses = scope.is_manual();
        let cover = match heeds_pauses {
            true => Cover::EVERYTHING.narrowed_to(scope),
            false => Cover::overriding(scope),
        };
        self.run(|runner, _| {
            let real_delta = runner.core.tree.replace_real_delta(0.0);
            runner.catch_up(scope, cover);
            let stride = stride(scope);
            if scope.is_closed() || stride.frames == 0 {
                runner.chores_and_queue();
                if runner.core.tree.skip_count() != 0 {
                    runner.extra_frames(scope, cover);
                }
            } else if heeds_pauses && scope.path_to_root().any(Node::is_paused) {
                scope.sit_out();
                runner.chores_and_queue();
            } else {
                scope.advance(stride);
                runner.whole_frame(scope, cover);
            }
            runner.core.tree.replace_real_delta(real_delta);
        })
    }

    pub fn flush(&mut self) -> TickReport {
        self.run(|runner, top| {
            runner.begin_pass(top, Cover::EVERYTHING);
            runner.chores_and_queue();
        })
    }

    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        let (line, end) = (self.core.phases.line(phase), order::now());
        self.run(|runner, top| {
            runner.begin_pass(top, Cover::EVERYTHING);
            runner.chores(true);
            let (core, batch) = (&*runner.core, &mut runner.buffers.batch);
            batch.gather(core);
            if let Some(line) = line {
                run_overdue(core);
                while first_that_may_run(&line).is_some_and(|first| first < end) {
                    turns::take_first_in(core, &line);
                }
            }
            batch.run_all(core);
        })
    }

    /// What every run does before and after its passes. `passes` is given the real clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(&mut self, passes: impl FnOnce(&mut Self, &Rc<Node>)) -> TickReport {
        let top = Rc::clone(&self.top);
        let core = &**top.core();
        let finished_before = core.exits.finished();
        core.is_running.set(true);
        self.disarm_hook();
        current::leave(|| ignoring_outer_with(core, || passes(self, &top)));
        self.end_passes();
        let (resumed, deferred) = end_resume_accounts(core);
        let report = TickReport {
            resumed,
            finished: (core.exits.finished() - finished_before) as usize,
            deferred,
            invalid_dt: false,
        };
        self.arm_hook_after_run();
        core.has_chores.set(self.find_chores());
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
