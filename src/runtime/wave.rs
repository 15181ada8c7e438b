//! Empties the ready queue in *waves*: each is all that the one before has queued.

use std::mem;

use super::data::{Core, Task, bit};
use super::ready::{self, Reason};
use super::{limit, resume, turns};
use crate::raw::drain_ahead;

/// Entries that have been taken from the ready queue.
#[derive(Default)]
pub(super) struct Wave {
    tasks: Vec<Task>,
    /// The place after the last of them, among all that were ever queued.
    end: u64,
}

impl Wave {
    /// Takes all that is queued. The last wave must have been run.
    #[inline]
    pub fn gather(&mut self, core: &Core) {
        let taken = &core.ready.taken;
        core.ready.queue.swap(&mut self.tasks);
        self.end = taken.get() + self.tasks.len() as u64;
        taken.set(self.end);
    }

    /// Step 3, if that has been gathered and not run yet, and step 4.
    pub fn run_all(&mut self, core: &Core) {
        self.run::<false>(core);
        while !core.ready.queue.is_empty() {
            self.gather(core);
            limit::begin_wave(core);
            self.run::<true>(core);
        }
        core.run.resuming.set(0);
        // Both lists are empty. Spawns between runs get the larger, so that only one has to be large.
        core.ready.queue.edit(|queue| {
            if queue.capacity() < self.tasks.capacity() {
                mem::swap(queue, &mut self.tasks);
            }
        });
    }

    #[inline(never)]
    fn run<const IS_LIMITED: bool>(&mut self, core: &Core) {
        core.run.count_resumes(self.tasks.len());
        drain_ahead(
            &mut self.tasks,
            |_| {},
            |task, left| {
                if resume::is_plain(core, &task) && !(IS_LIMITED && limit::is_reached(core, &task))
                {
                    if let Some(begun) = task.begin_poll(bit::ENDED, bit::QUEUED) {
                        if IS_LIMITED {
                            limit::count_resume(core, &task);
                        }
                        let polled = begun.poll();
                        return resume::follow_up(core, task, polled);
                    }
                }
                run_slow(core, task, self.end - left.count() as u64, IS_LIMITED);
            },
        );
    }
}

/// Sees to any entry, which had `place` in the queue.
#[cold]
#[inline(never)]
fn run_slow(core: &Core, task: Task, place: u64, is_limited: bool) {
    core.run.take_back_resume();
    if task.has(bit::TURN) {
        let slot = core.ready.turns.borrow_mut().pop_front();
        core.run.resuming.set(0);
        return turns::take_any(
            core,
            slot.expect("it stands for one"),
            Reason::QueuedTurn(place),
        );
    }
    if task.has(bit::ENDED) || ready::hold_if_frozen(&task.scope, &task, Reason::QueuedWake(place))
    {
        return;
    }
    if is_limited {
        if limit::is_reached(core, &task) {
            return core.run.held_over.push(task);
        }
        limit::count_resume(core, &task);
    }
    task.clear(bit::QUEUED);
    resume::resume(core, task);
}
