//! What snapshots and checks read of an executor. Nothing here changes what the executor will do.
//!
//! - [`open_waits`] tells a snapshot what each coroutine is waiting for. It reads only what the waits
//!   store anyway, so it costs nothing until a snapshot is taken.
//! - A [`Ledger`] lists what a snapshot shows but the runtime does not otherwise keep track of: holds,
//!   permits and subscriptions. Each such value adds an entry when it is made, and removes the entry
//!   when it is dropped.
//! - In debug builds, `check_invariants` checks what must hold between runs.
//!
//! A *wait* is one thing that a coroutine waits for, and a *slot* is the memory of one wait. Each
//! coroutine has one slot in its header. Further slots come from a pool, and are listed in the
//! scope whose clock the wait is on.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use slab::Slab;

use crate::runtime::core::Core;
use crate::runtime::lifecycle::joiners;
#[cfg(debug_assertions)]
use crate::runtime::pause::parked::{Parked, ParkedItem};
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::{Place, State, Wait, order};
use crate::values::{CoroutineId, HoldKind, Name, Phase, ScopeId, Site, WaitKind};

/// A description of a wait that has begun and not ended.
pub(crate) struct OpenWait {
    /// The coroutine that last polled the wait. A snapshot shows the wait under this coroutine.
    pub coroutine: CoroutineId,
    pub kind: WaitKind,
    /// Where the user's code made the wait.
    pub site: Site,
    /// For a timer, the time to its deadline, on the timer's own clock.
    pub nanos_left: Option<u64>,
    /// For a wait that counts frames, how many are left.
    pub frames_left: Option<u64>,
    /// For a join, the coroutine whose end it waits for, if that coroutine is in the snapshot.
    pub joins: Option<CoroutineId>,
    /// For `wait_phase`, the phase.
    pub phase: Option<Phase>,
    /// True if the wait can never end, like `wait_seconds(f32::INFINITY)`.
    pub is_endless: bool,
    /// See [`Wait::number`].
    pub number: u64,
}

impl Wait {
    /// A number that tells this wait from the other waits of the thread. As a rule, the number
    /// stays the same while the wait goes on, and a wait that began later has a higher number.
    /// There are three exceptions:
    ///
    /// - A wait that is polled in every frame, such as `wait_until`, may be renumbered each time.
    /// - A signal's wait gets its number when its future or subscription is made, and not when the
    ///   wait begins. So all the waits of one subscription have the same number.
    /// - The first join of a coroutine has a very high number, which is made from the address of
    ///   that coroutine: see `number_of_first` in `lifecycle/joiners.rs`.
    #[inline]
    pub fn number(&self) -> u64 {
        order::unrevised(self.order())
    }
}

/// The open waits whose poller is one of `tasks`. A wait's *poller* is the coroutine that most
/// recently polled it. The result is sorted by coroutine and then by source location.
/// `tasks` must be the live coroutines of `scopes`.
///
/// Each wait is found in exactly one of three places: among the pooled waits of its poller's scope,
/// in its poller's header, or else in its poller's list of adopted waits.
pub(crate) fn open_waits(scopes: &[Rc<Node>], tasks: &[Task]) -> Vec<OpenWait> {
    // A join does not know which coroutine it waits for, so ask each coroutine for its joiners.
    let mut joined_ids = BTreeMap::new();
    for task in tasks {
        joiners::for_each(task, |wait| {
            joined_ids.insert(wait.address(), task.coroutine_id());
        });
    }
    let mut waits = Vec::with_capacity(tasks.len());
    let mut add = |wait: &Wait, poller: &Task| {
        let joins = joined_ids.get(&wait.address()).copied();
        waits.extend(describe(wait, poller.coroutine_id(), joins));
    };
    for wait in scopes.iter().flat_map(|scope| scope.pooled_waits()) {
        (wait
            .live_poller()
            .filter(|poller| wait.is_at_home_with(poller)))
        .inspect(|it| add(&wait, it));
    }
    for task in tasks {
        // The wait in this header may have been moved to another coroutine, which has adopted it.
        if !task.has(bit::REDIRECTED) || task.slot().live_poller().as_ref() == Some(task) {
            add(task.slot(), task);
        }
        if !task.has(bit::EXTRA) {
            continue;
        }
        task.adopted_waits().iter().for_each(|wait| add(wait, task));
    }
    waits.sort_by_key(|wait| (wait.coroutine, wait.site));
    waits
}

/// Returns `None` if the slot holds no wait, or its wait has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn describe(
    wait: &Wait,
    coroutine: CoroutineId,
    joins: Option<CoroutineId>,
) -> Option<OpenWait> {
    let (nanos_left, frames_left) = match (wait.state(), deadlines::left(wait)) {
        (State::Free | State::Fired, _) => return None,
        (_, Some((Axis::Time, nanos))) => (Some(nanos), None),
        (_, Some((Axis::Frames, frames))) => (None, Some(frames)),
        (State::Waiting(Place::Marked | Place::NextFrame), _) => (None, Some(1)),
        (State::Arrived, _) => (None, Some(0)),
        (State::Due | State::Parked, _) => (Some(0), None),
        (State::Waiting(_), _) => (None, None),
    };
    let phase = || wait.scope().core().phases.phase_of(wait);
    Some(OpenWait {
        coroutine,
        kind: wait.kind(),
        site: wait.site(),
        nanos_left,
        frames_left,
        joins,
        phase: (wait.kind() == WaitKind::Phase).then(phase).flatten(),
        is_endless: wait.state() == State::Waiting(Place::Nowhere),
        number: wait.number(),
    })
}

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
    /// The live guards, such as those of `hold_pause`, on this executor's scopes.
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

/// Panics unless the executor's bookkeeping is consistent. Call it only between runs, as the tests
/// in `tests/model` do after each operation.
#[cfg(debug_assertions)]
pub(crate) fn check_invariants(root: &Rc<Node>) {
    let core = root.core();
    let nodes = root.subtree(|_| true);
    // Collect every pending wake. Also collect every due wait that is *parked*: set aside because
    // its scope could not run.
    let (mut woken_ids, mut parked_turns) = (Vec::new(), Vec::new());
    core.queue.any(|task| {
        woken_ids.push(task.id);
        false
    });
    let mut note = |parked: &Parked| match &parked.item {
        ParkedItem::Wake(task) => woken_ids.push(task.id),
        ParkedItem::Turn(entry) if entry.is_live() => parked_turns.push(entry.slot.clone()),
        ParkedItem::Turn(_) | ParkedItem::QueuedWait(_) | ParkedItem::Scene(_) => {}
    };
    core.overdue.for_each(&mut note);
    nodes.iter().for_each(|node| node.check_parked(&mut note));
    woken_ids.sort_unstable();
    for node in nodes.iter() {
        deadlines::check(node);
        node.tasks().for_each(|task| check_task(&task, &woken_ids));
        node.all_waits().for_each(|wait| check_wait(&wait));
    }
    for wait in parked_turns {
        assert!(matches!(wait.state(), State::Parked | State::Arrived));
    }
    let alive: usize = nodes.iter().map(|node| node.tasks().count()).sum();
    assert_eq!(root.len(), alive, "the counts of coroutines are wrong");
}

/// Checks that a live coroutine has no bit left over from a poll, and that it has exactly one
/// pending wake if it is `QUEUED` and none otherwise.
///
/// `woken_ids` is sorted, and has one id for each wake that is queued, parked or overdue.
#[cfg(debug_assertions)]
fn check_task(task: &Task, woken_ids: &[u64]) {
    assert!(!task.has(bit::ENDED | bit::HAS_COUNTERS | bit::CANCELLED_IN_POLL));
    let up_to = |end| woken_ids.partition_point(|&id| id < end);
    let count = up_to(task.id + 1) - up_to(task.id);
    assert_eq!(count, usize::from(task.has(bit::QUEUED)), "a wake is lost");
}

/// Checks that a wait is in no state that exists only during a run, and that a wait for the next
/// frame is in its frame list.
#[cfg(debug_assertions)]
fn check_wait(wait: &Wait) {
    match wait.state() {
        State::Due | State::Waiting(Place::Marked) => panic!("a run has left a wait half-way"),
        State::Free => assert!(wait.as_task().is_some_and(|it| !it.has(bit::REDIRECTED))),
        State::Waiting(Place::NextFrame) => wait.scope().with_frame_list(|frame_list| {
            let is_listed = frame_list.edit_frame_waits(|entries| {
                assert!(entries.is_sorted_by_key(|entry| entry.number));
                entries.iter().any(|it| it.is_live() && it.slot == *wait)
            });
            assert!(
                is_listed,
                "a wait for the next frame is not in its frame list"
            );
        }),
        _ => {}
    }
}
