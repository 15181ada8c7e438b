//! The `until`s and the listeners of one state, as `Scripts` finds them.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::fire_all;

/// A `cx.event` that has heard nothing yet. Its events are those of its script.
pub(in crate::save) trait Listener {
    fn wants(&self, event: &dyn Any) -> bool;
    /// Keeps the event, and wakes whoever waits for it.
    fn hear(&self, event: &dyn Any);
}

#[derive(Default)]
pub(in crate::save) struct Registry {
    /// How many of both kinds the state has made.
    made: Cell<u64>,
    /// The `until`s that have looked in this frame, and those that have yet to.
    looked: WaitList,
    due: WaitList,
    /// How many of the `until`s that were woken have not looked since.
    looks_owed: Cell<usize>,
    /// In the order of their numbers. Those that have been dropped are swept out now and then.
    listeners: RefCell<Vec<(u64, Weak<dyn Listener>)>>,
}

impl Registry {
    pub fn clear(&self) {
        self.made.set(0);
        self.looked.trim();
        self.due.trim();
        self.listeners.borrow_mut().clear();
    }

    /// What the journal knows the next `until` or listener by.
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.made.replace(self.made.get() + 1)
    }

    /// Where an `until` waits once it has looked.
    #[inline]
    pub fn looked(&self) -> &WaitList {
        &self.looked
    }

    #[inline]
    pub fn has_untils(&self) -> bool {
        let has_any = |list: &WaitList| {
            !list.is_empty() && {
                list.trim();
                !list.is_empty()
            }
        };
        has_any(&self.looked) || has_any(&self.due)
    }

    #[inline]
    pub fn begin_frame(&self) {
        self.looked.drain(|entry| self.due.push(entry));
    }

    /// Wakes the `until`s that have not looked in this frame. Returns whether there are any.
    #[inline]
    pub fn wake_untils(&self) -> bool {
        let mut count = 0;
        self.due.for_each(|_| count += 1);
        self.looks_owed.set(count);
        fire_all(&self.due);
        count != 0
    }

    /// For an `until` that has been woken.
    #[inline]
    pub fn count_look(&self) {
        self.looks_owed.set(self.looks_owed.get().saturating_sub(1));
    }

    /// If not, one is paused or is no longer polled, and so stays woken.
    #[inline]
    pub fn have_all_looked(&self) -> bool {
        self.looks_owed.get() == 0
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

    /// Takes out the listeners that `pick` chooses, which may run user code but adds none.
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
