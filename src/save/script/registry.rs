//! The waiting `cx.until`s and the listeners of one state, so that a visit can find them.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::fire_all;

/// A `cx.event` that has not heard an event yet. `event` is always of the script's event type.
pub(crate) trait Listener {
    fn wants(&self, event: &dyn Any) -> bool;
    /// Stores the event, and wakes the coroutine that waits for the event.
    fn hear(&self, event: &dyn Any);
}

#[derive(Default)]
pub(crate) struct Registry {
    /// How many `until`s and listeners the state has made.
    made: Cell<u64>,
    /// The `until`s that have checked their condition in this frame.
    checked: WaitList,
    /// The `until`s that have yet to check their condition in this frame.
    due: WaitList,
    /// How many of the `until`s that `wake_untils` woke have not checked their condition since.
    checks_owed: Cell<usize>,
    /// Each listener with its number, in the order of the numbers. Dropped listeners are removed
    /// when the list is full, or when an event is offered.
    listeners: RefCell<Vec<(u64, Weak<dyn Listener>)>>,
}

impl Registry {
    pub fn clear(&self) {
        self.made.set(0);
        self.checked.trim();
        self.due.trim();
        self.listeners.borrow_mut().clear();
    }

    /// The number by which the journal identifies the next `until` or listener.
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.made.replace(self.made.get() + 1)
    }

    /// The list in which an `until` waits after a check.
    #[inline]
    pub fn checked(&self) -> &WaitList {
        &self.checked
    }

    #[inline]
    pub fn has_untils(&self) -> bool {
        let has_any = |list: &WaitList| {
            !list.is_empty() && {
                list.trim();
                !list.is_empty()
            }
        };
        has_any(&self.checked) || has_any(&self.due)
    }

    /// Makes every waiting `until` due for a check.
    #[inline]
    pub fn begin_frame(&self) {
        self.checked.drain(|entry| self.due.push(entry));
    }

    /// Wakes the `until`s that are due for a check. Returns whether there were any.
    #[inline]
    pub fn wake_untils(&self) -> bool {
        let mut count = 0;
        self.due.for_each(|_| count += 1);
        self.checks_owed.set(count);
        fire_all(&self.due);
        count != 0
    }

    /// Called by a woken `until` when it checks its condition.
    #[inline]
    pub fn count_check(&self) {
        self.checks_owed
            .set(self.checks_owed.get().saturating_sub(1));
    }

    /// Whether every woken `until` has checked its condition. An `until` that is paused, or is no
    /// longer polled, has not: it stays woken, and a replay must wake it too.
    #[inline]
    pub fn have_all_checked(&self) -> bool {
        self.checks_owed.get() == 0
    }

    pub fn add_listener(&self, listener: Weak<dyn Listener>) {
        let mut listeners = self.listeners.borrow_mut();
        if listeners.len() == listeners.capacity() {
            listeners.retain(|(_, listener)| listener.strong_count() != 0);
            let live = listeners.len();
            listeners.reserve(live);
        }
        listeners.push((self.next_number(), listener));
    }

    /// Removes and returns the listeners that `pick` chooses. `pick` may run the game's code, but
    /// must not add a listener.
    pub fn take_listeners(
        &self,
        mut pick: impl FnMut(u64, &dyn Listener) -> bool,
    ) -> Vec<(u64, Rc<dyn Listener>)> {
        let (mut listeners, mut picked) = (self.listeners.take(), Vec::new());
        listeners.retain(|(number, listener)| match listener.upgrade() {
            Some(listener) if pick(*number, &*listener) => {
                picked.push((*number, listener));
                false
            }
            other => other.is_some(),
        });
        self.listeners.replace(listeners);
        picked
    }
}
