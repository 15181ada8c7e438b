//! Empties the ready queue in *batches*: each is all that the one before has queued.

use super::lookahead::Mover;
use super::{resume, turns};
use crate::hint::unlikely;
use crate::raw::drain_ahead;
use crate::runtime::core::{Core, Detour};
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::ready::keep;
use crate::runtime::scope::Item;
use crate::runtime::trace;
use crate::runtime::wait::Wait;

/// Entries that have been taken from the ready queue.
#[derive(Default)]
pub(super) struct Batch(Vec<Task>);

impl Batch {
    /// Takes all that is queued. The last batch must have been run.
    #[inline]
    pub fn gather(&mut self, core: &Core) {
        core.ready.queue.take_into(&mut self.0);
    }

    /// Step 0: those of step 3 that a pause has made miss a run.
    #[cold]
    pub fn run_delayed(&mut self, core: &Core) {
        self.0.retain(|task| {
            let is_delayed = task.has(bit::DELAYED);
            if is_delayed {
                run_overdue(core);
                run_any(core, task.clone(), false);
            }
            !is_delayed
        });
    }

    /// Step 3, if that has been gathered and not run yet, and step 4.
    pub fn run_all(&mut self, core: &Core) {
        if !self.0.is_empty() {
            self.run::<false>(core);
        }
        loop {
            run_overdue(core);
            if core.ready.queue.is_empty() {
                break;
            }
            self.gather(core);
            core.limits.resumes.begin_batch();
            self.run::<true>(core);
        }
        core.limits.resumes.leave_step_four();
        core.ready.queue.use_larger(&mut self.0);
    }

    #[inline(never)]
    fn run<const IS_LIMITED: bool>(&mut self, core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.add(self.0.len());
        drain_ahead(&mut self.0, Mover, |task| {
            if unlikely(trace::is_on()) || IS_LIMITED && resumes.is_reached(&task) {
                return run_slow(core, task.into_slot(), IS_LIMITED);
            }
            let charge = |task: &Task| {
                if IS_LIMITED {
                    resumes.charge(task);
                }
            };
            let (slot, in_queue) = (task.into_slot(), bit::QUEUED | bit::DELAYED);
            match slot.resume(&core.detours.of_any, in_queue, resume::MARKED, charge) {
                Ok((task, polled)) => {
                    resume::follow_up(core, task, polled, Some(core.tree.top_lane()))
                }
                Err(slot) => run_slow(core, slot, IS_LIMITED),
            }
        });
    }
}

/// For the slot in a queued coroutine's header.
#[cold]
#[inline(never)]
fn run_slow(core: &Core, slot: Wait, is_limited: bool) {
    core.limits.resumes.take_back();
    run_overdue(core);
    if let Some(task) = slot.into_task() {
        run_any(core, task, is_limited);
    }
}

/// Sees to any entry of the ready queue.
#[inline]
fn run_any(core: &Core, task: Task, is_limited: bool) {
    let resumes = &core.limits.resumes;
    if task.has(bit::ENDED) {
        return;
    }
    task.clear(bit::DELAYED);
    if !task.scope().is_admitted() {
        return keep::interrupted_wake(task);
    }
    if is_limited {
        if resumes.is_reached(&task) {
            return resumes.hold_over(task);
        }
        resumes.charge(&task);
    }
    task.clear(bit::QUEUED);
    resume::resume(core, task);
}

/// Runs the overdue work that pauses have released, if there is any.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn run_overdue(core: &Core) {
    #[cold]
    fn slow(core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.leave_step_four();
        while let Some(item) = keep::next_overdue(core) {
            match item {
                Item::Wake(task) => {
                    resumes.begin_batch();
                    run_any(core, task, true);
                    resumes.leave_step_four();
                }
                Item::Turn(entry) | Item::Line(entry) => {
                    turns::take_admitted(core, entry.slot);
                }
            }
        }
    }

    if core.detours.has(Detour::Overdue) {
        slow(core);
    }
}
