//! What a signal and its listeners share. A *listener* is a `SignalWait` or a `Subscription`.
//!
//! An emitted value is stored once, and each listener clones the value when it reads. So `emit`
//! never calls `Clone`, and a `Clone` that panics or emits cannot make another listener lose a
//! value or get values out of order.
//!
//! A listener holds an empty cell for the next value before that value is emitted. For a wait, the
//! cell is a [`Value`]. For a subscription it is a [`Link`], and the links form a chain that each
//! subscription reads at its own pace. A link is freed when the slowest subscription has read it.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem;
use std::rc::Rc;

use super::storm;
use crate::runtime::limits::instant;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::fire_all;

/// How many emptied values, and how many emptied links, are stored for reuse, so that a signal in
/// steady use does not allocate.
const SPARES: usize = 128;

/// A cell for one value and the [`instant::stamp`] of its `emit`. The cell is empty until that
/// `emit`.
pub(super) type Value<T> = OnceCell<(T, u32)>;

/// A cell for one value and the next link of the chain. The cell is empty until the value is
/// emitted.
pub(super) struct Link<T>(OnceCell<ValueAndNext<T>>);

type ValueAndNext<T> = (Rc<Value<T>>, Rc<Link<T>>);

pub(super) struct Channel<T> {
    /// How many clones of the `Signal` exist. At 0, the signal is closed.
    senders: Cell<usize>,
    /// The [`instant::stamp`] of the moment at which the signal closed. It is set only if the
    /// closing fired a wait.
    pub closed_at: Cell<u32>,
    /// The listeners that are suspended until the next `emit`.
    pub waiting: WaitList,
    /// The empty cell that the next `emit` fills, of which each wait for that `emit` holds a clone.
    /// `None` until a cell is needed.
    next_value: Cell<Option<Rc<Value<T>>>>,
    /// The empty link at the end of the chain, of which each subscription that has read everything
    /// holds a clone. `None` until the first subscription.
    last_link: RefCell<Option<Rc<Link<T>>>>,
    /// How many values have been given to subscriptions. It is made for the first subscription.
    pub emitted: OnceCell<Rc<Cell<u64>>>,
    spare_values: RefCell<Vec<Rc<Value<T>>>>,
    spare_links: RefCell<Vec<Rc<Link<T>>>>,
}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

/// A cell for a value: a [`Value`] or a [`Link`].
pub(super) trait Stamped {
    /// The [`instant::stamp`] of the `emit` that filled the cell, or `None` while the cell is
    /// empty.
    fn stamp(&self) -> Option<u32>;
}

impl<T> Stamped for Value<T> {
    #[inline]
    fn stamp(&self) -> Option<u32> {
        self.get().map(|(_, stamp)| *stamp)
    }
}

impl<T> Stamped for Link<T> {
    #[inline]
    fn stamp(&self) -> Option<u32> {
        self.0.get().and_then(|(value, _)| value.stamp())
    }
}

impl<T> Drop for Link<T> {
    /// Frees the chain in a loop, because recursion over a long chain could overflow the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some((value, link)) = next {
            drop(value);
            next = Rc::into_inner(link).and_then(|mut link| link.0.take());
        }
    }
}

impl<T> Channel<T> {
    pub fn new() -> Self {
        Self {
            senders: Cell::new(1),
            closed_at: Cell::new(0),
            waiting: WaitList::default(),
            next_value: Cell::default(),
            last_link: RefCell::default(),
            emitted: OnceCell::new(),
            spare_values: RefCell::default(),
            spare_links: RefCell::default(),
        }
    }

    pub fn add_sender(&self) {
        self.senders.set(self.senders.get() + 1);
    }

    pub fn remove_sender(&self) {
        self.senders.set(self.senders.get() - 1);
        if self.is_closed() && !self.waiting.is_empty() {
            self.closed_at.set(instant::stamp());
            fire_all(&self.waiting);
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.senders.get() == 0
    }

    #[inline]
    pub fn next_value(&self) -> Rc<Value<T>> {
        let value = self.next_value.take().unwrap_or_else(|| self.empty_value());
        mem::forget(self.next_value.replace(Some(Rc::clone(&value))));
        value
    }

    #[inline(never)]
    fn empty_value(&self) -> Rc<Value<T>> {
        self.spare_values.borrow_mut().pop().unwrap_or_default()
    }

    pub fn last_link(&self) -> Rc<Link<T>> {
        Rc::clone(self.last_link.borrow_mut().get_or_insert_default())
    }

    fn has_subscriptions(&self) -> bool {
        (self.last_link.borrow().as_ref()).is_some_and(|link| Rc::strong_count(link) > 1)
    }

    fn has_waits(&self) -> bool {
        // Two references are no listener's: the channel's own, and the one that `next_value()` has
        // just made.
        Rc::strong_count(&self.next_value()) > 2
    }

    pub fn has_listeners(&self) -> bool {
        self.has_waits() || self.has_subscriptions()
    }

    #[track_caller]
    pub fn emit(&self, value: T) {
        let has_subscriptions = self.has_subscriptions();
        if has_subscriptions {
            storm::count_value();
        } else if !self.has_waits() {
            return;
        }
        let shared = self.next_value.take().unwrap_or_else(|| self.empty_value());
        shared.get_or_init(|| (value, instant::stamp()));
        if has_subscriptions {
            self.emitted
                .get()
                .inspect(|count| count.set(count.get() + 1));
            let next = self.spare_links.borrow_mut().pop().unwrap_or_default();
            let last = self.last_link.replace(Some(Rc::clone(&next)));
            last.inspect(|last| _ = last.0.get_or_init(|| (shared, next)));
        } else {
            drop(shared);
        }
        fire_all(&self.waiting);
    }
}

impl<T: Clone> Channel<T> {
    /// The last listener to read a value takes it, and the others clone it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self, shared: Rc<Value<T>>) -> Option<T> {
        match Rc::strong_count(&shared) {
            1 => self.take(shared),
            _ => clone_of(&shared),
        }
    }

    #[inline(never)]
    fn take(&self, mut shared: Rc<Value<T>>) -> Option<T> {
        let taken = Rc::get_mut(&mut shared).and_then(OnceCell::take);
        // Reuse the emptied cell directly if possible, so that a signal with one listener never
        // allocates a list of spares.
        let mut next = self.next_value.take();
        match next {
            Some(_) => keep_spare(&self.spare_values, shared),
            None => next = Some(shared),
        }
        self.next_value.set(next);
        taken.map(|(value, _)| value)
    }

    /// Reads the value of `link` and moves `link` along the chain. Gives `None` if the link is
    /// empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read_link(&self, link: &mut Rc<Link<T>>) -> Option<T> {
        if Rc::strong_count(link) == 1 {
            return self.take_link(link);
        }
        let read = mem::replace(link, Rc::clone(&link.0.get()?.1));
        clone_of(&read.0.get()?.0)
    }

    #[inline(never)]
    fn take_link(&self, link: &mut Rc<Link<T>>) -> Option<T> {
        let (value, next) = Rc::get_mut(link)?.0.take()?;
        keep_spare(&self.spare_links, mem::replace(link, next));
        self.read(value)
    }
}

#[inline]
fn clone_of<T: Clone>(value: &Value<T>) -> Option<T> {
    value.get().map(|(value, _)| value.clone())
}

fn keep_spare<T>(spares: &RefCell<Vec<T>>, spare: T) {
    let mut spares = spares.borrow_mut();
    if spares.len() < SPARES {
        spares.push(spare);
    }
}
