//! Counts what a subscription has read, so that a snapshot can tell how many values are waiting.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Waker;

use crate::runtime::inspect::{CoroutineKey, Progress, with_subscriptions};
use crate::runtime::task::{Task, current};
use crate::values::Site;

const NO_WAKER: usize = usize::MAX;

/// A subscription's entry among the thread's subscriptions. Dropping the tally removes the entry.
pub(super) struct Tally {
    progress: Rc<Progress>,
    /// `None` if the thread was ending when the subscription was made.
    key: Option<usize>,
    /// The coroutine that polled last. Holding it keeps any other from getting its address.
    reader: Option<Task>,
    /// The address of the data of `reader`'s own waker, if a poll with that waker may take the
    /// listener's quick path. Otherwise it is an address that no waker has.
    usual_waker: usize,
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
            reader: None,
            usual_waker: NO_WAKER,
        }
    }

    /// Whether a poll with `waker` need not call [`Self::note_reader`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_usual(&self, waker: &Waker) -> bool {
        waker.data().addr() == self.usual_waker
    }

    /// Whether `waker` is the own waker of the subscription's reader.
    #[inline]
    pub fn is_reader(&self, waker: &Waker) -> bool {
        (self.reader.as_ref()).is_some_and(|reader| reader.slot().is_woken_by(waker))
    }

    /// Makes the running coroutine the subscription's reader. Unless `has_quick_path` is set, no
    /// later poll is [usual](Self::is_usual).
    pub fn note_reader(&mut self, waker: &Waker, has_quick_path: bool) {
        let Some(task) = current::task() else {
            return;
        };
        let is_usual = has_quick_path && task.slot().is_woken_by(waker);
        self.usual_waker = if is_usual {
            waker.data().addr()
        } else {
            NO_WAKER
        };
        if self.reader.as_ref() != Some(&task) {
            self.progress.reader.replace(Some(CoroutineKey::of(&task)));
            self.reader = Some(task);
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
