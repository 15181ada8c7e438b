//! The extra frames of scopes that skip or fast-forward.
//!
//! Frames in which nothing is due are jumped over: one stride counts them all, and only its last
//! frame is run.

use crate::runtime::core::Core;
use crate::runtime::pause::permission::Cover;
use crate::runtime::run::Runner;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::bit;
use crate::runtime::wait::next_frame::has_live_frame_wait;
use crate::runtime::wait::next_frame::open_own_frame_list;
use crate::time::END_OF_TIME;
use crate::time::NEVER;
use crate::time::Step;
use crate::time::Stride;
use std::ptr;
use std::rc::Rc;




pub(in crate::runtime) const DEFAULT_SKIP_DT: Step = (16_666_667, 1.0 / 60.0);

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
            || scope.any_kept(|lane| has_live_frame_wait(core, lane))
            || (core.queue).any(|task| !task.has(bit::ENDED) && task.scope().is_admitted())
            || core.overdue.has_work()
            || core.limits.resumes.has_admitted_held_over()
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
    stride: Stride,
    /// How much of a fast-forward it pays off.
    paid: u64,
    /// The frame is to be run even if no deadline falls in it.
    is_needed: bool,
}

/// The cover must be that of a pass for `scope`.
fn plan(scope: &Rc<Node>, step: Step) -> Option<Plan> {
    if !scope.wants_extra_frames() || !scope.is_admitted() || scope.own_time_scale() == 0.0 {
        return None;
    }
    let (work, now, gear) = (Work::of(scope), scope.read(), scope.own_gear());
    let frames_until = |time| match gear.parent_time(time) {
        NEVER => NEVER,
        elapsed => elapsed.div_ceil(step.0).max(1),
    };
    let to_work = match work.frame {
        _ if work.is_ready => 1,
        NEVER => frames_until(work.time),
        frame => frames_until(work.time).min(frame.saturating_sub(now.frame).max(1)),
    };
    let owed = scope.nanos_owed();
    let end = now.now.saturating_add(owed).min(END_OF_TIME);
    match frames_until(end) {
        to_end if owed != 0 && to_end != NEVER && to_end <= to_work => Some(Plan {
            stride: gear.stride(to_end, step).cut_to(end - now.now),
            paid: owed,
            is_needed: true,
        }),
        _ if to_work == NEVER => None,
        _ => Some(gear.stride(to_work, step)).map(|stride| Plan {
            stride,
            paid: stride.elapsed,
            is_needed: work.is_ready,
        }),
    }
}

/// Whether `scope` can have an extra frame in a run with this cover. If so, the cover is left
/// narrowed to it.
pub(in crate::runtime) fn is_due(scope: &Rc<Node>, cover: Cover, step: Step) -> bool {
    scope.core().set_cover(cover);
    scope.is_admitted() && {
        scope.core().set_cover(cover.narrowed_to(scope));
        plan(scope, step).is_some()
    }
}

/// Whether the next tick would give an extra frame. No pass may be going on.
pub(crate) fn has_extra_frames(core: &Core) -> bool {
    let is_due = |scope| is_due(scope, Cover::EVERYTHING, DEFAULT_SKIP_DT);
    let has_any = core.tree.skipping().iter().any(is_due);
    core.set_cover(Cover::EVERYTHING);
    has_any
}

impl Runner {
    pub fn set_skip_step(&mut self, step: Step) {
        self.skip_step = step;
    }


    /// Gives the skipping scopes in a run their frames, and resumes whom those wake outside. It ends
    /// in a pass for `base`.
    #[cold]
    pub(in crate::runtime) fn extra_frames(&mut self, base: &Rc<Node>, cover: Cover) {
        let mut left = Allowance {
            resumes: MOST_RESUMES,
            frames: MOST_RESUMES,
        };
        while self.take_turns(cover, &mut left) {
            // Those who were held over stay so: for them this is still the same run.
            let held_over = self.core.limits.resumes.take_held_over();
            self.begin_pass(base, cover);
            self.core.limits.resumes.put_held_over(held_over);
            // No chores: a guard that the last extra frame left belongs to the scope's next frame.
            self.core.limits.resumes.begin_spawns(&self.core);
            self.buffers.batch.run_all(&self.core);
        }
        // Asking a scope whether it is due narrows the cover, and may give it a lane.
        self.core.set_cover(cover);
        self.gather(base);
    }

    /// Gives each a frame in turn, until none can have one or the resumes or frames that are `left`
    /// are used up. Returns whether there was any.
    fn take_turns(&mut self, cover: Cover, left: &mut Allowance) -> bool {
        let (real_delta, step) = (self.core.tree.replace_real_delta(0.0), self.skip_step);
        let mut has_had_any = false;
        while left.resumes != 0 && left.frames != 0 {
            let Some(scope) = self.core.tree.next_skipping(|it| is_due(it, cover, step)) else {
                break;
            };
            let before = self.core.limits.resumes.work_so_far();
            self.extra_frame(&scope, cover.narrowed_to(&scope));
            let resumed = self.core.limits.resumes.work_so_far().wrapping_sub(before);
            left.resumes = left.resumes.saturating_sub(resumed);
            left.frames -= 1;
            has_had_any = true;
        }
        self.core.tree.replace_real_delta(real_delta);
        has_had_any
    }

    fn extra_frame(&mut self, scope: &Rc<Node>, cover: Cover) {
        self.core.note_trace();
        self.catch_up(scope, cover);
        while let Some(plan) = plan(scope, self.skip_step) {
            scope.advance(plan.stride);
            self.buffers.take_due_waits(scope);
            if plan.is_needed || self.buffers.has_deadlines_due() {
                return scope.pay(plan.paid, || self.run_frame(scope, false));
            }
            // The deadline that it made for is gone. An empty frame must not cost it its turn.
            scope.pay(plan.paid, || {});
        }
        self.buffers.batch.run_all(&self.core);
    }
}
