//! What a signal and its listeners share.
//!
//! An emitted value is stored once, and cloned by each listener as it reads. So `emit` calls no
//! `Clone`, and one that panics or emits cannot cost another listener its value or its order.
//!
//! Listeners hold the place for the next value before it is there. For subscriptions those places
//! form a chain, which each reads at its own pace, and whose start is freed as the last moves on.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem;
use std::rc::Rc;

use crate::runtime::limits::instant;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::fire_all;

/// How many emptied values and links are kept, so that a warm signal does not allocate.
const SPARES: usize = 128;

/// One value, and the [`instant::stamp`] of its `emit`.
pub(super) type Value<T> = OnceCell<(T, u32)>;

/// A value and the link after it, once that has been emitted.
pub(super) struct Link<T>(OnceCell<ValueAndNext<T>>);

type ValueAndNext<T> = (Rc<Value<T>>, Rc<Link<T>>);

pub(super) struct Channel<T> {
    senders: Cell<usize>,
    /// The [`instant::stamp`] of its closing, if any wait was there to be woken by that.
    pub closed_at: Cell<u32>,
    pub waiting: WaitList,
    /// What waits hold, and what subscriptions that have read everything hold.
    next_value: Cell<Option<Rc<Value<T>>>>,
    last_link: RefCell<Option<Rc<Link<T>>>>,
    spare_values: RefCell<Vec<Rc<Value<T>>>>,
    spare_links: RefCell<Vec<Rc<Link<T>>>>,
}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

/// The place for a value.
pub(super) trait Stamped {
    /// The [`instant::stamp`] of its `emit`, once there has been one.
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
    /// Frees the chain in a loop, since it may be too long for the stack.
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

    pub fn has_listeners(&self) -> bool {
        // Besides this copy and the channel's own.
        Rc::strong_count(&self.next_value()) > 2 || self.has_subscriptions()
    }

    pub fn emit(&self, value: T) {
        if !self.has_listeners() {
            return;
        }
        let shared = self.next_value.take().unwrap_or_default();
        shared.get_or_init(|| (value, instant::stamp()));
        if self.has_subscriptions() {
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
        // A signal with one listener needs no list of spares.
        let mut next = self.next_value.take();
        match next {
            Some(_) => keep_spare(&self.spare_values, shared),
            None => next = Some(shared),
        }
        self.next_value.set(next);
        taken.map(|(value, _)| value)
    }

    /// Reads the value of a link, if it has one, and moves on to the next.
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
