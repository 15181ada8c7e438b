//! The ready queue: the coroutines that have been spawned or woken, first in, first out.
//!
//! A run does not pop entries one by one. It takes the whole queue as a *batch*, and whatever that
//! batch wakes or spawns forms the next batch.
//!
//! Each entry has a *place*, a number that counts up over the executor's life. Work that is parked
//! (stored in its scope, because the scope may not run) remembers a place. When the scope can run
//! again, its work is sorted by place into the order that it would have had.

use std::cell::Cell;

use crate::cells::bump;
use crate::raw::CellVec;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::task::{Task, bit, panics};

#[derive(Default)]
pub(crate) struct ReadyQueue {
    /// Oldest first. An entry may be a coroutine that has ended since it was queued.
    tasks: CellVec<Task>,
    /// The place of `tasks[0]`. It grows by one for each entry that leaves.
    taken: Cell<u64>,
    /// True if a coroutine has been marked [`bit::DELAYED`] since [`Self::take_has_delayed`] was
    /// last called. While it is false, a frame need not search for such entries.
    has_delayed: Cell<bool>,
}

impl ReadyQueue {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Adds `task` at the back, with no checks. The caller has set [`bit::QUEUED`], and sees to
    /// pauses and to the wake hook. `wait::target::enqueue` is the version that checks for both.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&self, task: Task) {
        self.tasks.push(task);
    }

    /// The place that the next entry will get.
    pub(in crate::runtime) fn end(&self) -> u64 {
        self.taken.get() + self.tasks.len() as u64
    }

    /// Moves all entries into `batch`, which must be empty, and returns the place of the first. The
    /// queue takes over the capacity of `batch`.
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

    /// Moves `tasks` to the front of the queue, and leaves `tasks` empty.
    pub fn put_back(&self, tasks: &mut Vec<Task>) {
        self.tasks.edit(|later| tasks.append(later));
        self.tasks.swap(tasks);
    }

    /// Notes that the wake of `task` has missed a pass because of a pause. The caller queues
    /// `task`.
    pub(in crate::runtime) fn mark_delayed(&self, task: &Task) {
        task.set(bit::DELAYED);
        self.has_delayed.set(true);
    }

    /// Whether [`Self::mark_delayed`] has been called since the last call of this function.
    #[inline]
    pub fn take_has_delayed(&self) -> bool {
        self.has_delayed.take()
    }

    /// Takes back the wake of `task`, if that wake is in the queue. The search starts at the back.
    ///
    /// This is for a timer inside a wrapper such as `FuturesUnordered`. The wrapper's waker queues
    /// the coroutine, but the run resumes the coroutine at once, as it would for a bare timer.
    pub fn remove(&self, task: &Task) {
        self.tasks.edit(|tasks| {
            if let Some(index) = tasks.iter().rposition(|entry| entry == task) {
                task.clear(bit::QUEUED);
                tasks.remove(index);
                // Count the removed entry as taken. Otherwise `end` would fall by 1, and a later
                // entry could get a lower place than work that was parked before it.
                bump(&self.taken);
            }
        });
    }

    /// Whether `test` holds for any entry. `test` must not queue a coroutine.
    pub fn any(&self, test: impl FnMut(&Task) -> bool) -> bool {
        self.tasks.edit(|tasks| tasks.iter().any(test))
    }

    /// If the queue is empty, gives it the larger of two buffers: its own and the empty `spare`.
    ///
    /// Each batch swaps the two buffers. Without this call, a host that spawns 10,000 coroutines
    /// before each tick would make both buffers grow to that size.
    #[inline]
    pub fn use_larger(&self, spare: &mut Vec<Task>) {
        if self.is_empty() && self.tasks.capacity() < spare.capacity() {
            self.tasks.swap(spare);
        }
    }

    /// Frees spare capacity, and lets go of ended coroutines, without changing the place of any
    /// live entry.
    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.tasks.edit(|tasks| {
            let ended = tasks.iter().take_while(|task| task.has(bit::ENDED)).count();
            tasks.drain(..ended);
            self.taken.set(self.taken.get() + ended as u64);
            // Removing an entry from the middle would change the places behind it. So all ended
            // entries are made to refer to one ended coroutine, and the others can be freed.
            let mut stand_in = None;
            for task in tasks.iter_mut().filter(|task| task.has(bit::ENDED)) {
                *task = stand_in.get_or_insert_with(|| task.clone()).clone();
            }
            tasks.shrink_to_fit();
        });
    }
}

/// Tells a sleeping host that there is work, by calling the hook of `set_wake_hook` if it is armed.
///
/// The hook is *armed* while `SlowPath::Hook` is on, as after a run that has left no work ready.
/// The call disarms the hook, so a burst of wakes calls it once. The hook is user code, so the
/// caller must hold no borrow. A panic in the hook is stored, and raised later.
#[inline]
pub(crate) fn call_wake_hook(core: &Core) {
    #[cold]
    #[inline(never)]
    fn call(core: &Core) {
        core.slow_paths.set(SlowPath::Hook, false);
        panics::catch_and_store(core, || core.pool.inbox().ring());
    }

    if core.slow_paths.has(SlowPath::Hook) {
        call(core);
    }
}
