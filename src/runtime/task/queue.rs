//! The ready queue: the coroutines that have been spawned or woken, in that order.

use crate::cells::bump;
use crate::raw::CellVec;
use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::pause::parked::park_wake;
use crate::runtime::pause::permission::Admission;
use crate::runtime::task::Task;
use crate::runtime::task::bit;
use crate::runtime::task::panics;
use std::cell::Cell;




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

/// Queues a coroutine, unless it is queued already or has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn wake(task: &Task) {
    if !task.has(bit::ENDED | bit::QUEUED) {
        task.set(bit::QUEUED);
        enqueue(task.core(), task.clone());
    }
}

/// Gives a live coroutine the entry that its `QUEUED` bit stands for.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn enqueue(core: &Core, task: Task) {
    if core.detours.are_none() {
        core.queue.push(task);
    } else {
        enqueue_slow(core, task);
    }
}

#[inline(never)]
fn enqueue_slow(core: &Core, task: Task) {
    // If its scope was interrupted, it is kept when its place comes, and so stays in order with
    // the rest of that scope's frame.
    if task.scope().admission() == Admission::Shut {
        return park_wake(task);
    }
    core.queue.push(task);
    call_wake_hook(core);
}


/// Tells a sleeping host that there is work.
pub(crate) fn call_wake_hook(core: &Core) {
    if core.detours.has(Detour::Hook) {
        core.detours.set(Detour::Hook, false);
        panics::keep_panic_of(core, || core.pool.inbox().ring());
    }
}

