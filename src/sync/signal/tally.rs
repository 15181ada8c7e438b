//! Counts what a subscription has read, so that a snapshot can tell how many values are waiting.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::runtime::ledger::{CoroutineKey, Progress, with_subscriptions};
use crate::runtime::task::current;
use crate::values::Site;

/// A subscription's entry among the thread's subscriptions. Dropping the tally removes the entry.
pub(super) struct Tally {
    progress: Rc<Progress>,
    /// `None` if the thread was ending when the subscription was made.
    key: Option<usize>,
    /// The id of the coroutine that polled last, or 0 before the first poll. Comparing with this
    /// is quicker than storing the reader at every poll.
    last_poller: u64,
}

impl Tally {
    pub fn new(emitted: Rc<Cell<u64>>, site: Site) -> Self {
        let progress = Rc::new(Progress {
            read: Cell::new(emitted.get()),
            emitted,
            reader: RefCell::new(current::task().as_ref().map(CoroutineKey::of)),
            site,
        });
        Self {
            key: with_subscriptions(|all| all.add(Rc::clone(&progress))),
            progress,
            last_poller: 0,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn note_poll(&mut self) {
        if current::task().is_some_and(|task| task.id != self.last_poller) {
            self.note_reader();
        }
    }

    #[cold]
    #[inline(never)]
    fn note_reader(&mut self) {
        if let Some(task) = current::task() {
            self.last_poller = task.id;
            self.progress.reader.replace(Some(CoroutineKey::of(&task)));
        }
    }

    /// Counts a poll that was ready. That includes the polls that give `None` at the end of the
    /// stream, so `read` can pass `emitted`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count_read(&self) {
        self.progress.read.set(self.progress.read.get() + 1);
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        with_subscriptions(|all| {
            self.key.inspect(|&key| all.remove(key));
            // No executor would free the list's memory, so its last entry does.
            all.free_if_empty(0);
        });
    }
}
