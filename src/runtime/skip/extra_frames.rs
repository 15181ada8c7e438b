//! The extra frames of scopes that skip or fast-forward.
//!
//! Frames in which nothing is due are jumped over: one stride counts them all, and only its last
//! frame is run.

use std::ptr;
use std::rc::Rc;

use crate::runtime::core::Core;
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::Runner;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::bit;
use crate::runtime::wait::next_frame::{has_live_frame_wait, open_own_frame_list};
use crate::time::{Advance, Dt, END_OF_TIME, NEVER};

pub(in crate::runtime) const DEFAULT_SKIP_DT: Dt = (16_666_667, 1.0 / 60.0);

/// A run begins no more extra frames once they have made this many resumes. It bounds their number
/// too, since guards and foreign wakers can ask for frames that resume nobody.
const MOST_RESUMES: usize = 100_000;

/// What a run may still spend on extra frames.
struct Allowance {
    resumes: usize,
    frames: usize,
}

/// When a scope next has something to do. It is never late, and may be early.
pub(crate) struct Work {
    /// Something is queued, or waits for the next frame.
    pub is_ready: bool,
    /// The first frame and the first time on its own clock at which a wait may be due, or [`NEVER`].
    pub frame: u64,
    pub time: u64,
}

impl Work {
    /// The cover must be that of a pass for `scope`.
    pub(in crate::runtime) fn of(scope: &Rc<Node>) -> Self {
        let core = scope.core();
        let is_ready = has_live_frame_wait(core, &open_own_frame_list(scope))
            || scope.any_parked(|frame_list| has_live_frame_wait(core, frame_list))
            || (core.queue).any(|task| !task.has(bit::ENDED) && task.scope().may_run())
            || core.overdue.has_work()
            || core.limits.resumes.has_deferred_that_may_run()
            // No pause stops a guard.
            || (core.guards).any_can_run(|guard| {
                (guard.task().scope().path_to_root()).any(|above| ptr::eq(above, &**scope))
            });
        Self {
            is_ready,
            frame: scope.first_due(Axis::Frames),
            time: scope.first_due(Axis::Time),
        }
    }
}

/// The way to the next extra frame that may have work, or to the end of a fast-forward.
struct Plan {
    advance: Advance,
    /// How much of a fast-forward it pays off.
    forwarded: u64,
    /// The frame is to be run even if no deadline falls in it.
    is_needed: bool,
}

/// The cover must be that of a pass for `scope`.
fn plan(scope: &Rc<Node>, step: Dt) -> Option<Plan> {
    if !scope.wants_extra_frames() || !scope.may_run() || scope.own_time_scale() == 0.0 {
        return None;
    }
    let (work, now, formula) = (Work::of(scope), scope.read(), scope.own_formula());
    let frames_until = |time| match formula.parent_time(time) {
        NEVER => NEVER,
        elapsed => elapsed.div_ceil(step.0).max(1),
    };
    let to_work = match work.frame {
        _ if work.is_ready => 1,
        NEVER => frames_until(work.time),
        frame => frames_until(work.time).min(frame.saturating_sub(now.frame).max(1)),
    };
    let owed = scope.fast_forward_left();
    let end = now.now.saturating_add(owed).min(END_OF_TIME);
    match frames_until(end) {
        to_end if owed != 0 && to_end != NEVER && to_end <= to_work => Some(Plan {
            advance: formula.advance(to_end, step).cut_to(end - now.now),
            forwarded: owed,
            is_needed: true,
        }),
        _ if to_work == NEVER => None,
        _ => Some(formula.advance(to_work, step)).map(|advance| Plan {
            advance,
            forwarded: advance.elapsed,
            is_needed: work.is_ready,
        }),
    }
}

/// Whether `scope` can have an extra frame in a run with this cover. If so, the cover is left
/// narrowed to it.
pub(in crate::runtime) fn is_due(scope: &Rc<Node>, filter: ScopeFilter, step: Dt) -> bool {
    scope.core().set_filter(filter);
    scope.may_run() && {
        scope.core().set_filter(filter.narrowed_to(scope));
        plan(scope, step).is_some()
    }
}

/// Whether the next tick would give an extra frame. No pass may be going on.
pub(crate) fn has_extra_frames(core: &Core) -> bool {
    let is_due = |scope| is_due(scope, ScopeFilter::EVERYTHING, DEFAULT_SKIP_DT);
    let has_any = core.tree.skipping().iter().any(is_due);
    core.set_filter(ScopeFilter::EVERYTHING);
    has_any
}

impl Runner {
    pub fn set_skip_step(&mut self, step: Dt) {
        self.skip_dt = step;
    }

    /// Gives the skipping scopes in a run their frames, and resumes whom those wake outside. It ends
    /// in a pass for `base`.
    #[cold]
    pub(in crate::runtime) fn extra_frames(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let mut left = Allowance {
            resumes: MOST_RESUMES,
            frames: MOST_RESUMES,
        };
        while self.take_turns(filter, &mut left) {
            // Those who were held over stay so: for them this is still the same run.
            let deferred_wakes = self.core.limits.resumes.take_deferred_wakes();
            self.begin_pass(base, filter);
            self.core.limits.resumes.put_deferred_wakes(deferred_wakes);
            // No chores: a guard that the last extra frame left belongs to the scope's next frame.
            self.core.limits.resumes.begin_spawns(&self.core);
            self.buffers.batch.run_all(&self.core);
        }
        // Asking a scope whether it is due narrows the cover, and may give it a lane.
        self.core.set_filter(filter);
        self.gather(base);
    }

    /// Gives each a frame in turn, until none can have one or the resumes or frames that are `left`
    /// are used up. Returns whether there was any.
    fn take_turns(&mut self, filter: ScopeFilter, left: &mut Allowance) -> bool {
        let (real_delta, step) = (self.core.tree.replace_real_delta(0.0), self.skip_dt);
        let mut has_had_any = false;
        while left.resumes != 0 && left.frames != 0 {
            let Some(scope) = self.core.tree.next_skipping(|it| is_due(it, filter, step)) else {
                break;
            };
            let before = self.core.limits.resumes.work_so_far();
            self.extra_frame(&scope, filter.narrowed_to(&scope));
            let resumed = self.core.limits.resumes.work_so_far().wrapping_sub(before);
            left.resumes = left.resumes.saturating_sub(resumed);
            left.frames -= 1;
            has_had_any = true;
        }
        self.core.tree.replace_real_delta(real_delta);
        has_had_any
    }

    fn extra_frame(&mut self, scope: &Rc<Node>, filter: ScopeFilter) {
        self.core.note_silent_change();
        self.catch_up(scope, filter);
        while let Some(plan) = plan(scope, self.skip_dt) {
            scope.advance(plan.advance);
            self.buffers.take_due_waits(scope);
            if plan.is_needed || self.buffers.has_deadlines_due() {
                return scope
                    .run_fast_forward_frame(plan.forwarded, || self.run_frame(scope, false));
            }
            // The deadline that it made for is gone. An empty frame must not cost it its turn.
            scope.run_fast_forward_frame(plan.forwarded, || {});
        }
        self.buffers.batch.run_all(&self.core);
    }
}
