//! Hooks, futures and outputs that check how they are treated.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::thread::LocalKey;
use std::{panic, ptr};

use super::leases;
use super::world::{Facts, Planned, world};
use crate::raw::{Current, Hooks, Pool, Slot, Task, WakerRef, WakerTable};

/// A numbered value that counts its drops. It owns memory, so that a sanitizer also sees a leak or
/// a use after free.
pub struct Token(Box<usize>);

impl Token {
    pub fn new() -> Self {
        let world = world();
        world.facts.borrow_mut().push(Facts::default());
        Self(Box::new(world.facts.borrow().len() - 1))
    }

    #[track_caller]
    pub fn number(&self) -> usize {
        assert_eq!(world().facts_of(*self.0).drops, 0, "used after its drop");
        *self.0
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        assert!(!world().facts_of(self.number()).is_leased);
        world().note(self.number(), |facts| facts.drops += 1);
    }
}

pub struct Probe(pub Token);

/// The data in each slot. The token's number identifies the slot, and the task whose header
/// contains the slot.
pub struct Wait {
    pub token: Token,
    pub pool: Option<Rc<Pool<Probe>>>,
}

pub fn number_of(task: &Task<Probe>) -> usize {
    task.0.number();
    task.slot().token.number()
}

thread_local!(static CURRENT: Current<Probe> = const { Current::new(0) });

impl Hooks for Probe {
    type Wait = Wait;
    type Kind = bool;
    type State = bool;
    type Target = Token;

    const FIRST_KIND: bool = false;
    const FIRST_BITS: u8 = 0;
    const CURRENT: &'static LocalKey<Current<Self>> = &CURRENT;

    fn waker_table() -> &'static WakerTable<Self> {
        static TABLE: WakerTable<Probe> = WakerTable::new();
        &TABLE
    }

    fn woken(task: &Task<Self>) {
        world().note(number_of(task), |facts| facts.wakes += 1);
        world().held.slots.keep_or_drop(task.slot().clone());
        world().meddle_or_panic();
    }

    fn interrupted(task: &Task<Self>) {
        assert_eq!(world().running.get(), Some(number_of(task)));
        world().meddle_or_panic();
    }

    fn output_unclaimed(task: &Task<Self>) {
        assert!(task.has_unclaimed_output() && world().facts_of(number_of(task)).has_finished);
        world().reach("an output is unclaimed");
        world().meddle_or_panic();
    }

    fn release(self, wait: Wait, _: u8) -> Rc<impl Sized> {
        let world = world();
        world.note(wait.token.number(), |facts| facts.is_released = true);
        world.meddle();
        match (&wait.pool, world.weak_pool.strong_count()) {
            (Some(_), 1) => world.reach("a release drops the pool"),
            (_, 0) => world.reach("a task outlives the pool"),
            _ => {}
        }
        Rc::new(wait.pool)
    }
}

/// What the future and the output of a task do as they are dropped.
fn drop_body_of(task: usize) {
    let world = world();
    let is_fragile = world.fragile.take() == Some(task);
    world.meddle();
    if is_fragile {
        world.reach("a destructor panics");
        panic::resume_unwind(Box::new(Planned));
    }
}

/// An output that tells which task gave it.
pub trait Value: Clone + 'static {
    fn new(task: usize) -> Self;
    fn task(&self) -> usize;
}

impl Value for usize {
    fn new(task: usize) -> Self {
        task
    }

    fn task(&self) -> usize {
        *self
    }
}

pub struct Output(usize, Token);

impl Value for Output {
    fn new(task: usize) -> Self {
        Self(task, Token::new())
    }

    fn task(&self) -> usize {
        self.1.number();
        self.0
    }
}

impl Clone for Output {
    fn clone(&self) -> Self {
        world().reach("a shared output is cloned");
        world().meddle_or_panic();
        Self::new(self.task())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        drop_body_of(self.task());
    }
}

/// A future that gives a `V`. The padding sets the size and alignment of the task's allocation.
pub struct Script<V, Padding> {
    task: usize,
    token: Token,
    make: fn(usize) -> V,
    pinned_at: Cell<Option<usize>>,
    is_being_polled: Cell<bool>,
    /// A reference to another slot, so that releasing one task may release the next.
    _other: Option<Slot<Probe>>,
    _padding: (Padding, PhantomPinned),
}

impl<V: Value, Padding: Default> Script<V, Padding> {
    pub fn new(task: usize) -> Self {
        Self {
            task,
            token: Token::new(),
            make: V::new,
            pinned_at: Cell::new(None),
            is_being_polled: Cell::new(false),
            _other: world().held.slots.take(),
            _padding: Default::default(),
        }
    }
}

impl<V, Padding> Script<V, Padding> {
    fn check_access(&self) {
        self.token.number();
        let address = ptr::from_ref(self).addr();
        assert_eq!(address % align_of::<Self>(), 0);
        let before = self.pinned_at.replace(Some(address));
        assert!(before.is_none_or(|it| it == address), "it has moved");
        assert!(!self.is_being_polled.get(), "it was used during its poll");
    }
}

impl<V, Padding> Future for Script<V, Padding> {
    type Output = V;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<V> {
        let (world, task) = (world(), self.task);
        self.check_access();
        assert!(!world.facts_of(task).has_returned);
        let own = Current::<Probe>::task_of(cx.waker()).expect("the waker is its own");
        assert!(number_of(&own) == task && Current::is_polled(own.slot()));
        world.running.set(Some(task));
        world.held.slots.keep_or_drop(own.into_slot());
        let waker = WakerRef::from(cx.waker()).clone();
        world.held.wakers.keep_or_drop((task, waker));

        self.is_being_polled.set(true);
        leases::try_lease(&world, task, cx.waker());
        world.meddle();
        self.is_being_polled.set(false);
        match world.below(8) {
            0 => panic::resume_unwind(Box::new(Planned)),
            1..4 => Poll::Pending,
            _ => {
                world.note(task, |facts| facts.has_returned = true);
                world.fragile.set(world.one_in(4).then_some(task));
                Poll::Ready((self.make)(task))
            }
        }
    }
}

impl<V, Padding> Drop for Script<V, Padding> {
    fn drop(&mut self) {
        self.check_access();
        let is_released = world().facts_of(self.task).is_released;
        assert!(!is_released, "it has outlived its block");
        drop_body_of(self.task);
    }
}
