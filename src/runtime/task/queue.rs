//! The ready queue: the coroutines that have been spawned or woken, in that order.

use std::cell::Cell;

use crate::cells::bump;
use crate::raw::CellVec;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::task::{Task, bit, panics};

#[derive(Default)]
pub(crate) struct ReadyQueue {
    tasks: CellVec<Task>,
    /// How many entries were in `tasks` before those that are now. An entry's *place* counts them.
    taken: Cell<u64>,
    /// Some of `tasks` may be `DELAYED`.
    has_delayed: Cell<bool>,
}

impl ReadyQueue {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// For a coroutine that is known to be admitted, with no host to be told.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&self, task: Task) {
        self.tasks.push(task);
    }

    /// The place of the next entry.
    pub(in crate::runtime) fn end(&self) -> u64 {
        self.taken.get() + self.tasks.len() as u64
    }

    /// Swaps its entries for the empty `batch`, and returns the place of the first.
    #[inline]
    pub fn take_into(&self, batch: &mut Vec<Task>) -> u64 {
        self.tasks.swap(batch);
        self.taken.replace(self.taken.get() + batch.len() as u64)
    }

    pub fn take(&self) -> Vec<Task> {
        let mut batch = Vec::new();
        self.take_into(&mut batch);
        batch
    }

    /// Moves these ahead of its entries.
    pub fn put_back(&self, tasks: &mut Vec<Task>) {
        self.tasks.edit(|later| tasks.append(later));
        self.tasks.swap(tasks);
    }

    pub(in crate::runtime) fn mark_delayed(&self, task: &Task) {
        task.set(bit::DELAYED);
        self.has_delayed.set(true);
    }

    /// Whether any entry may have been `DELAYED` since the last call.
    #[inline]
    pub fn take_has_delayed(&self) -> bool {
        self.has_delayed.take()
    }

    /// Takes back a wake that was just queued.
    pub fn remove(&self, task: &Task) {
        self.tasks.edit(|tasks| {
            if let Some(index) = tasks.iter().rposition(|entry| entry == task) {
                task.clear(bit::QUEUED);
                tasks.remove(index);
                bump(&self.taken);
            }
        });
    }

    /// `test` must not queue a coroutine.
    pub fn any(&self, test: impl FnMut(&Task) -> bool) -> bool {
        self.tasks.edit(|tasks| tasks.iter().any(test))
    }

    /// If it is empty, takes the larger of its list and `spare`, so that only one has to be large.
    #[inline]
    pub fn use_larger(&self, spare: &mut Vec<Task>) {
        if self.is_empty() && self.tasks.capacity() < spare.capacity() {
            self.tasks.swap(spare);
        }
    }

    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.tasks.edit(|tasks| {
            let ended = tasks.iter().take_while(|task| task.has(bit::ENDED)).count();
            tasks.drain(..ended);
            self.taken.set(self.taken.get() + ended as u64);
            // Later entries must keep their places, so one ended coroutine stands in for the rest.
            let mut stand_in = None;
            for task in tasks.iter_mut().filter(|task| task.has(bit::ENDED)) {
                *task = stand_in.get_or_insert_with(|| task.clone()).clone();
            }
            tasks.shrink_to_fit();
        });
    }
}

/// Tells a sleeping host that there is work.
pub(crate) fn call_wake_hook(core: &Core) {
    if core.slow_paths.has(SlowPath::Hook) {
        core.slow_paths.set(SlowPath::Hook, false);
        panics::keep_panic_of(core, || core.pool.inbox().ring());
    }
}
