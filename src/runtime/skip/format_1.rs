//! The rules by which saves of format 1 were made.
//!
//! A save is loaded by replaying it, so the order of its resumes is part of its format. A saveable
//! script runs as a series of *states*, and is replayed from the start of its present state. A
//! state that began in format 1 therefore keeps these rules until it returns:
//!
//! - Every timer ends a millionth of its length early, however long it is.
//! - A skip of a scope inside the script hurries while anything in that scope has a timer or a frame
//!   wait. It never gives up.
//! - Such scopes take turns, with one frame of work each, in the order in which they began to skip.
//!   Coroutines outside them run only when no scope can have another frame.
//! - An extra frame is always 1/60 s long.
//!
//! Nothing here may change. `tests/save/version_1` has the saves that pin it.

use std::ptr;
use std::rc::Rc;

use super::Listed;
use super::extra_frames::{Group, Work, end_finished_fast_forward, frames_until, has_queued_work};
use crate::runtime::core::Core;
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::Runner;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::time::{Advance, Dt, END_OF_TIME, NEVER};

const DT: Dt = (16_666_667, 1.0 / 60.0);

/// A step begins no more extra frames once they have made this many resumes, or after this many frames.
const MOST_RESUMES: usize = 100_000;

/// Whether the scope that `core` is stepping follows the rules of format 1.
#[inline]
pub(crate) fn is_in_force(core: &Core) -> bool {
    cfg!(feature = "save") && core.tree.skips.has_format_1_rules.get()
}

/// Whether the running coroutine follows the rules of format 1.
#[inline]
pub(crate) fn is_in_force_here() -> bool {
    current::task().is_some_and(|task| is_in_force(task.core()))
}

impl Work {
    /// All that a step of `scope` would do: its waits, its queued coroutines and its waiting
    /// `on_exit` guards. The executor's [`ScopeFilter`] must be set as for a step of `scope`.
    pub fn of_step(scope: &Rc<Node>) -> Self {
        let (core, mut work) = (scope.core(), Self::of_waits(scope));
        let is_inside = |inner: &Node| inner.path_to_root().any(|above| ptr::eq(above, &**scope));
        work.is_ready = work.is_ready
            || has_queued_work(core)
            || (core.guards).any_can_run(|guard| is_inside(guard.task().scope()));
        work
    }
}

/// How far to move a scene's clock to reach its next extra frame that may have work, or the end of
/// its fast-forward.
struct Plan {
    advance: Advance,
    /// How many nanoseconds of the fast-forward this uses up.
    forwarded: u64,
    /// The frame is to be run even if no deadline falls in it.
    is_needed: bool,
}

/// Plans the scene's next extra frame, if it can have one. The executor's [`ScopeFilter`] must be
/// set as for a step of `scope`.
fn plan(scope: &Rc<Node>) -> Option<Plan> {
    if !scope.is_scene() || !scope.may_run() || scope.own_time_scale() == 0.0 {
        return None;
    }
    let (work, now, formula) = (Work::of_step(scope), scope.read(), scope.own_formula());
    let to_work = work.frames_away(&formula, now.frame, DT);
    let left = scope.scene().fast_forward_left.get().unwrap_or(0);
    let end = now.now.saturating_add(left).min(END_OF_TIME);
    match frames_until(&formula, end, DT) {
        to_end if left != 0 && to_end != NEVER && to_end <= to_work => Some(Plan {
            advance: formula.advance(to_end, DT).cut_to(end - now.now),
            forwarded: left,
            is_needed: true,
        }),
        _ if to_work == NEVER => None,
        _ => Some(formula.advance(to_work, DT)).map(|advance| Plan {
            advance,
            forwarded: advance.elapsed,
            is_needed: work.is_ready,
        }),
    }
}

/// Whether a scene can have an extra frame in a run with this filter. It leaves the filter changed.
pub(crate) fn is_due(listed: &Listed, filter: ScopeFilter) -> bool {
    let scope = &listed.scope;
    scope.core().set_filter(filter);
    listed.is_live() && scope.may_run() && {
        scope.core().set_filter(filter.narrowed_to(scope));
        plan(scope).is_some()
    }
}

/// The first scene in the list that can have an extra frame. The list is rotated so that this scene
/// comes last, and the next search begins with the scene after it. Under these rules, all scenes
/// stay in the list until they end.
fn next_in_turn(core: &Core, filter: ScopeFilter) -> Option<Rc<Node>> {
    let mut list = core.tree.skips.to_check.borrow_mut();
    let index = list.iter().position(|listed| is_due(listed, filter))?;
    let scope = Rc::clone(&list[index].scope);
    list.rotate_left(index + 1);
    Some(scope)
}

impl Runner {
    /// [`Self::extra_frames`] under the rules of format 1.
    pub(super) fn extra_frames_of_format_1(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let core = &**base.core();
        let (mut resumes_left, mut frames_left) = (MOST_RESUMES, MOST_RESUMES);
        loop {
            let frames_before = frames_left;
            while resumes_left != 0 && frames_left != 0 {
                let Some(scope) = next_in_turn(core, filter) else {
                    break;
                };
                let before = core.limits.resumes.work_of_format_1();
                self.extra_frame_of_format_1(&scope, filter.narrowed_to(&scope));
                let resumed = core.limits.resumes.work_of_format_1().wrapping_sub(before);
                resumes_left = resumes_left.saturating_sub(resumed);
                frames_left -= 1;
            }
            if frames_left == frames_before {
                break;
            }
            // Now the coroutines outside run. Those that a limit has deferred stay deferred.
            let deferred = core.limits.resumes.take_deferred_wakes();
            self.begin_pass(base, filter);
            core.limits.resumes.put_deferred_wakes(deferred);
            self.buffers.batch.run_all(core);
        }
        core.set_filter(filter);
        self.gather(base);
    }

    fn extra_frame_of_format_1(&mut self, scope: &Rc<Node>, filter: ScopeFilter) {
        let scene = scope.scene();
        self.core.note_silent_change();
        // A group that never has a frame moves no clock. It only makes `is_in_extra_frame` true.
        scene.frames_followed.set(0);
        scene.group.set(Some(Group::new(DT)));
        self.catch_up(scope, filter);
        loop {
            let Some(plan) = plan(scope) else {
                self.buffers.batch.run_all(&self.core);
                break;
            };
            scope.advance(plan.advance);
            self.buffers.take_due_waits(scope);
            let left = scene.fast_forward_left.get();
            (scene.fast_forward_left).set(left.map(|left| left.saturating_sub(plan.forwarded)));
            // The planned frame may come before any wait is due. Such an empty frame does not count
            // as the scene's one frame of work, so the loop goes on.
            let has_work = plan.is_needed || self.buffers.has_deadlines_due();
            if has_work {
                self.run_frame(scope, false);
            }
            end_finished_fast_forward(scope);
            if has_work {
                break;
            }
        }
        scene.group.take();
    }
}
