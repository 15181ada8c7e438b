//! All that one sequence of calls owns, and the record of what should be true.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::Waker;

use super::leases::Leased;
use super::loans::Lent;
use super::probes::{Output, Probe, Token};
use crate::raw::inbox::Inbox;
use crate::raw::{Bound, Claim, List, Pool, Slot};
use crate::time::tests::Random;

thread_local!(static WORLD: RefCell<Weak<World>> = const { RefCell::new(Weak::new()) });

pub fn world() -> Rc<World> {
    WORLD.with_borrow(Weak::upgrade).expect("a test is running")
}

/// The payload of a panic that is part of the test.
pub struct Planned;

/// What has happened to a token, and to the task with the token's number, if there is one.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub drops: u32,
    pub wakes: u32,
    pub has_returned: bool,
    /// Set once the poll in which the future returned is over.
    pub has_finished: bool,
    pub is_leased: bool,
    /// Set while the task's current poll is flagged.
    pub is_flagged: bool,
    pub is_released: bool,
}

/// Values to pick from at random. A value is taken out to be used, so that the bag is not borrowed
/// while other values are made and dropped.
pub struct Bag<T>(RefCell<Vec<T>>);

impl<T> Default for Bag<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Bag<T> {
    pub fn put(&self, value: T) {
        self.0.borrow_mut().push(value);
    }

    pub fn take(&self) -> Option<T> {
        let mut values = self.0.borrow_mut();
        let index = (!values.is_empty()).then(|| world().below(values.len()))?;
        Some(values.swap_remove(index))
    }

    /// Puts the value back, or drops it.
    pub fn keep_or_drop(&self, value: T) {
        if !world().one_in(3) {
            self.put(value);
        }
    }

    fn clear(&self) {
        self.0.take();
    }
}

pub struct World {
    random: RefCell<Random>,
    /// Whether tasks and slots keep the pool alive, as the runtime's do.
    pub is_pool_kept: bool,
    pub pool: RefCell<Option<Rc<Pool<Probe>>>>,
    pub weak_pool: Weak<Pool<Probe>>,
    pub inbox: Arc<Inbox>,
    /// Each list, with the numbers of its members, oldest first.
    pub lists: [(List<Probe>, RefCell<Vec<usize>>); 2],
    pub held: Held,
    pub facts: RefCell<Vec<Facts>>,
    pub running: Cell<Option<usize>>,
    pub loans: RefCell<Vec<Lent>>,
    /// How many more calls may be nested in the one that is going on.
    pub depth_left: Cell<u32>,
    /// The task whose body is to panic as it is dropped.
    pub fragile: Cell<Option<usize>>,
    reached: RefCell<BTreeSet<&'static str>>,
}

#[derive(Default)]
pub struct Held {
    pub slots: Bag<Slot<Probe>>,
    pub leases: Bag<Leased>,
    pub claims: Bag<Claim<Probe, Output>>,
    pub plain_claims: Bag<Claim<Probe, usize>>,
    pub untyped_claims: Bag<Claim<Probe, ()>>,
    /// Each waker, with the number of its task.
    pub wakers: Bag<(usize, Waker)>,
    pub bound: Bag<Bound<Token>>,
}

impl World {
    pub fn begin(seed: u64) -> Rc<Self> {
        let pool = Rc::new(Pool::default());
        let world = Rc::new(Self {
            random: RefCell::new(Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))),
            is_pool_kept: seed % 4 != 0,
            inbox: Arc::clone(pool.inbox()),
            weak_pool: Rc::downgrade(&pool),
            pool: RefCell::new(Some(pool)),
            lists: [(); 2].map(|()| (List::new(), RefCell::default())),
            held: Held::default(),
            facts: RefCell::default(),
            running: Cell::new(None),
            loans: RefCell::default(),
            depth_left: Cell::new(4),
            fragile: Cell::new(None),
            reached: RefCell::default(),
        });
        WORLD.set(Rc::downgrade(&world));
        world
    }

    /// Drops everything, checks that nothing is left, and gives the rare cases that were reached.
    pub fn end(&self) -> BTreeSet<&'static str> {
        self.depth_left.set(0);
        self.inbox.close().into_iter().for_each(|it| it.open());
        for (list, _) in &self.lists {
            list.iter().for_each(|slot| list.remove(&slot));
            assert!(list.is_empty());
        }
        self.held.claims.clear();
        self.held.plain_claims.clear();
        self.held.untyped_claims.clear();
        self.held.slots.clear();
        self.held.leases.clear();
        self.held.bound.clear();
        let has_dropped_pool_early = self.pool.take().is_none();
        self.held.wakers.clear();

        let leaked = self.facts.borrow().iter().position(|it| it.drops != 1);
        assert_eq!(leaked, None, "a token was never dropped");
        // Every allocation keeps the inbox alive. An allocation may leak only if it returned to a
        // pool that had been dropped.
        if self.is_pool_kept || !has_dropped_pool_early || cfg!(corotick_no_pool) {
            assert_eq!(Arc::strong_count(&self.inbox), 1, "a block was not freed");
        }
        self.reached.take()
    }

    pub fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().below(bound as u64) as usize
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn facts_of(&self, number: usize) -> Facts {
        self.facts.borrow()[number]
    }

    pub fn note(&self, number: usize, change: impl FnOnce(&mut Facts)) {
        change(&mut self.facts.borrow_mut()[number]);
    }

    pub fn reach(&self, case: &'static str) {
        self.reached.borrow_mut().insert(case);
    }

    /// Makes a few random calls, as any code that `raw` calls may do.
    pub fn meddle(&self) {
        (0..self.below(3)).for_each(|_| super::calls::make_one());
    }

    /// Like [`Self::meddle`], and sometimes panics. This is for places where a panic does not
    /// abort.
    pub fn meddle_or_panic(&self) {
        self.meddle();
        if self.depth_left.get() != 0 && !std::thread::panicking() && self.one_in(8) {
            panic::resume_unwind(Box::new(Planned));
        }
    }
}
