//! A sorted list whose items can be set aside, and later come back to their old places.
//!
//! The runtime uses an [`Agenda`] to find the first of many waits that is not paused. A wait that is
//! found to be paused is set aside, and the paused scope gets a *ticket* for that wait. When the pause
//! ends, the scope returns its [`Tickets`]. So a search meets a paused wait only once, and the end of
//! one pause touches no wait of another paused scope.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use crate::cells::sweep_and_push;

/// An item's place in an agenda. No two items have the same key.
pub(crate) type Key = (u64, u64);

/// Items in the order of their keys. Each item is either *listed* or *set aside*.
pub(crate) struct Agenda<T> {
    listed: RefCell<BTreeMap<Key, T>>,
    set_aside: RefCell<BTreeMap<Key, SetAside<T>>>,
}

struct SetAside<T> {
    item: T,
    /// The only strong reference to the ticket. So all copies of the ticket expire when the item
    /// comes back or is removed.
    _ticket: Rc<Ticket<T>>,
}

/// Names one item that is set aside.
struct Ticket<T> {
    agenda: Weak<Agenda<T>>,
    key: Key,
}

/// The tickets of one holder, for items of any agendas. Some tickets may have expired.
pub(crate) struct Tickets<T>(RefCell<Vec<Weak<Ticket<T>>>>);

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self {
            listed: RefCell::default(),
            set_aside: RefCell::default(),
        }
    }
}

impl<T> Default for Tickets<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Agenda<T> {
    /// Adds a listed item.
    pub fn insert(&self, key: Key, item: T) {
        self.listed.borrow_mut().insert(key, item);
    }

    /// The key of the first listed item.
    pub fn first_key(&self) -> Option<Key> {
        self.listed.borrow().keys().next().copied()
    }

    /// Takes out the first listed item.
    pub fn pop(&self) -> Option<(Key, T)> {
        self.listed.borrow_mut().pop_first()
    }

    /// Adds an item that is set aside. The item becomes listed when any of `holders` returns its
    /// tickets.
    pub fn set_aside<'a>(
        self: &Rc<Self>,
        key: Key,
        item: T,
        holders: impl IntoIterator<Item = &'a Tickets<T>>,
    ) where
        T: 'a,
    {
        let agenda = Rc::downgrade(self);
        let _ticket = Rc::new(Ticket { agenda, key });
        for Tickets(tickets) in holders {
            let is_valid = |ticket: &Weak<Ticket<T>>| ticket.strong_count() != 0;
            sweep_and_push(&mut tickets.borrow_mut(), Rc::downgrade(&_ticket), is_valid);
        }
        (self.set_aside.borrow_mut()).insert(key, SetAside { item, _ticket });
    }

    /// Lists the item with this key, if that item is set aside.
    pub fn bring_back(&self, key: Key) {
        if let Some(SetAside { item, .. }) = self.set_aside.borrow_mut().remove(&key) {
            self.insert(key, item);
        }
    }

    /// Takes out the item with this key, whether it is listed or set aside.
    pub fn remove(&self, key: Key) -> Option<T> {
        self.bring_back(key);
        self.listed.borrow_mut().remove(&key)
    }

    /// Takes out one item for which `is_over` is true. Only the first listed item and the first item
    /// that is set aside are tested.
    pub fn remove_first_if(&self, is_over: impl Fn(&T) -> bool) -> Option<T> {
        let (mut listed, mut set_aside) = (self.listed.borrow_mut(), self.set_aside.borrow_mut());
        if let Some(first) = listed.first_entry().filter(|first| is_over(first.get())) {
            return Some(first.remove());
        }
        let first = set_aside.first_entry()?;
        is_over(&first.get().item).then(|| first.remove().item)
    }
}

impl<T> Tickets<T> {
    /// Lists all items that are still set aside under these tickets.
    #[inline]
    pub fn return_all(&self) {
        #[cold]
        #[inline(never)]
        fn slow<T>(tickets: &Tickets<T>) {
            for ticket in tickets.0.take().iter().filter_map(Weak::upgrade) {
                (ticket.agenda.upgrade()).inspect(|agenda| agenda.bring_back(ticket.key));
            }
        }

        if !self.0.borrow().is_empty() {
            slow(self);
        }
    }
}
