//! Lists of what a snapshot shows but the runtime does not otherwise keep track of: holds, permits
//! and subscriptions.
//!
//! Each such value adds an entry to a [`Ledger`] when it is made, and removes the entry when it is
//! dropped. Only snapshots read the entries, so no entry affects what the executor does.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use slab::Slab;

use crate::runtime::core::Core;
use crate::runtime::task::Task;
use crate::runtime::wait::{Wait, order};
use crate::values::{CoroutineId, HoldKind, Name, ScopeId, Site};

/// An empty ledger keeps room for so many entries, so that steady use does not allocate.
const SPARE_ROOM: usize = 64;

/// A list from which any entry can be removed in constant time, by the key that `add` gave.
pub(crate) struct Ledger<T>(RefCell<Slab<(u64, T)>>);

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Ledger<T> {
    pub fn add(&self, entry: T) -> usize {
        self.0.borrow_mut().insert((order::next(), entry))
    }

    pub fn remove(&self, key: usize) {
        // Dropped after the borrow has ended: an entry may hold the last reference to a coroutine.
        let entry = self.0.borrow_mut().remove(key);
        self.free_if_empty(SPARE_ROOM);
        drop(entry);
    }

    /// Frees the memory of an empty ledger, if it has room for more than `spare_room` entries.
    pub fn free_if_empty(&self, spare_room: usize) {
        let mut entries = self.0.borrow_mut();
        if entries.is_empty() && entries.capacity() > spare_room {
            *entries = Slab::new();
        }
    }

    /// Copies of the entries, oldest first.
    pub fn entries(&self) -> Vec<T> {
        let entries = self.0.borrow();
        let mut numbered: Vec<_> = entries.iter().map(|(_, entry)| entry).collect();
        numbered.sort_unstable_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, it)| it.clone()).collect()
    }
}

/// The ledgers of one executor.
#[derive(Default)]
pub(crate) struct Ledgers {
    /// The holds on this executor's scopes.
    pub holds: Ledger<Hold>,
    /// The waits in a semaphore's queue, and those that have been given a permit and have not been
    /// polled since.
    pub permit_waits: Ledger<PermitWait>,
}

#[derive(Clone)]
pub(crate) struct Hold {
    pub scope: ScopeId,
    pub kind: HoldKind,
    pub site: Site,
}

#[derive(Clone)]
pub(crate) struct PermitWait {
    pub wait: Wait,
    /// The semaphore's ledger of its live `Permit`s.
    pub permits: Rc<Ledger<TakenPermit>>,
}

#[derive(Clone)]
pub(crate) struct TakenPermit {
    /// `None` if the permit was taken outside a coroutine. The permit may have been moved since.
    pub taker: Option<CoroutineKey>,
    /// The taker's name when it took the permit, for the case that the permit outlives the taker.
    pub name: Option<Name>,
    pub site: Site,
}

impl TakenPermit {
    pub fn new(taker: Option<&Task>, site: Site) -> Self {
        Self {
            taker: taker.map(CoroutineKey::of),
            name: taker.and_then(Task::name),
            site,
        }
    }
}

/// Names a coroutine of any executor, without keeping the coroutine or its executor alive.
#[derive(Clone)]
pub(crate) struct CoroutineKey {
    core: Weak<Core>,
    id: CoroutineId,
}

impl CoroutineKey {
    pub fn of(task: &Task) -> Self {
        Self {
            core: Rc::downgrade(task.core()),
            id: task.coroutine_id(),
        }
    }

    /// The coroutine's id, if the coroutine is of the executor that has `core`.
    pub fn id_in(&self, core: &Rc<Core>) -> Option<CoroutineId> {
        (self.core.as_ptr() == Rc::as_ptr(core)).then_some(self.id)
    }
}

/// How far one `Subscription` has read.
pub(crate) struct Progress {
    /// How many values the signal has given to its subscriptions. They all share this counter.
    pub emitted: Rc<Cell<u64>>,
    /// What `emitted` was when the subscription was made, plus the values that it has read.
    pub read: Cell<u64>,
    /// The coroutine that last polled the subscription, or else the coroutine that made it. `None`
    /// if the subscription was made outside a coroutine, and has not been polled.
    pub reader: RefCell<Option<CoroutineKey>>,
    pub site: Site,
}

crate::hot::thread_local_for_patches! {
    /// The live subscriptions. A subscription belongs to no executor, so this list is the thread's.
    static SUBSCRIPTIONS: Ledger<Rc<Progress>> = Ledger::default();
}

/// Calls `f` with the thread's subscriptions, unless the thread is ending and has dropped the list.
pub(crate) fn with_subscriptions<R>(f: impl FnOnce(&Ledger<Rc<Progress>>) -> R) -> Option<R> {
    SUBSCRIPTIONS.try_with(f).ok()
}
