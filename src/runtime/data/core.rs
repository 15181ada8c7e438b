//! The state of one executor that is not in its scopes or coroutines.
//!
//! Nodes keep the core alive, and tasks their nodes, so handles and waits can outlive the executor.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

use super::node::{Axis, Node};
use super::swept::SweptList;
use super::task::{Record, Task, bit};
use crate::raw::{CellVec, Payload, Pool};
use crate::time::NEVER;
use crate::values::{CoroutineId, Name, PanicReport, Phase};

const DEFAULT_RESUME_LIMIT: u32 = 64;
const DEFAULT_BUDGET_NANOS: u64 = 2_000_000;
/// Above every id and tick, which a slot's key may also hold.
const FIRST_WAIT_NUMBER: u64 = 1 << 63;

pub(crate) struct Core {
    pub pool: Pool<Record>,
    /// The top of the scope tree, which every node keeps alive.
    pub real: OnceCell<Weak<Node>>,
    pub tick: Cell<u64>,
    /// The time of the executor's own scope.
    pub now: Cell<u64>,
    /// This tick's `dt`, in nanoseconds and as it was given.
    pub step: Cell<(u64, f32)>,
    /// How many coroutines have returned, and how many have ended otherwise.
    pub finished: Cell<u64>,
    pub stopped: Cell<u64>,
    pub next_id: Cell<u64>,
    pub next_scope_id: Cell<u64>,
    /// The executor has been dropped; once its destructors have run, it is `gone`.
    pub closing: Cell<bool>,
    pub gone: Cell<bool>,
    /// Nodes of dropped scopes, which nothing else refers to, for new scopes to use.
    pub spare_nodes: RefCell<Vec<Rc<Node>>>,
    pub waits: Waits,
    pub ready: Ready,
    pub run: Run,
    pub exits: Exits,
    pub panics: Panics,
    pub budget: Budget,
    /// By coroutine id. It is never iterated, so its order does not matter.
    pub extras: RefCell<HashMap<u64, Extra, BuildHasherDefault<DefaultHasher>>>,
}

/// What few coroutines need.
#[derive(Default)]
pub(crate) struct Extra {
    pub name: Option<Name>,
    pub joiners: SweptList<Task>,
    pub panic: Option<PanicReport>,
}

#[derive(Default)]
pub(crate) struct Waits {
    /// The number for the next wait that begins.
    pub begun: Cell<u64>,
    pub begun_before_tick: Cell<u64>,
    pub next_frame: CellVec<Task>,
    /// How many of those have their numbers.
    pub numbered: Cell<usize>,
    /// For each axis, nothing is due before the real clock shows this.
    pub first_due: [Cell<u64>; 2],
    /// The dials that have so many deadlines that their cascades are spread out.
    pub crowded: RefCell<Vec<(Weak<Node>, Axis)>>,
    /// The tick in which they are next to be looked at.
    pub next_cascade: Cell<u64>,
    pub phases: RefCell<Vec<(Phase, SweptList<Task>)>>,
    pub routes: RefCell<Slab<Route>>,
}

impl Waits {
    /// Numbers the waits in the order in which they begin.
    #[inline(always)]
    pub fn next_number(&self) -> u64 {
        self.begun.replace(self.begun.get() + 1)
    }

    pub fn index_of(&self, phase: Phase) -> Option<usize> {
        self.phases
            .borrow()
            .iter()
            .position(|(known, _)| *known == phase)
    }
}

/// Whom a wait wakes, if not the coroutine whose header it is in.
pub(crate) struct Route {
    pub slot: Task,
    /// The slot's `key`.
    pub key: u64,
    /// The coroutine that polled it last, if that is one of this executor's.
    pub owner: Option<Task>,
    /// The waker that it was polled with, unless that was the owner's.
    pub waker: Option<Waker>,
}

#[derive(Default)]
pub(crate) struct Ready {
    pub queue: CellVec<Task>,
    /// Waits whose turns a pause had kept.
    pub turns: RefCell<VecDeque<Task>>,
    /// How many entries were in `queue` before those that are now.
    pub taken: Cell<u64>,
    pub holds: Cell<u64>,
    /// Twice the number of paused scopes, plus [`Self::should_ring`], so that one test covers both.
    obstacles: Cell<usize>,
    /// Changes with each pause and resume, and is 0 until the first.
    pub pause_epoch: Cell<u64>,
    pub has_hook: Cell<bool>,
}

impl Ready {
    /// Whether queueing a coroutine takes a push and no more.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.obstacles.get() == 0
    }

    #[inline(always)]
    pub fn is_any_paused(&self) -> bool {
        self.obstacles.get() >= 2
    }

    /// Counts a scope that has been paused, or resumed.
    pub fn count_pause(&self, is_paused: bool) {
        let obstacles = self.obstacles.get();
        self.obstacles.set(if is_paused {
            obstacles + 2
        } else {
            obstacles - 2
        });
        self.pause_epoch.set(self.pause_epoch.get() + 1);
    }

    /// There is a hook, no run is going on, and this thread has woken nothing since the last.
    #[inline(always)]
    pub fn should_ring(&self) -> bool {
        self.obstacles.get() % 2 == 1
    }

    pub fn set_should_ring(&self, should_ring: bool) {
        self.obstacles
            .set(self.obstacles.get() & !1 | usize::from(should_ring));
    }
}

/// The accounts of the run that is going on.
#[derive(Default)]
pub(crate) struct Run {
    pub active: Cell<bool>,
    pub resumed: Cell<usize>,
    pub limit: Cell<u32>,
    pub ticket_base: Cell<u32>,
    pub last_ticket: Cell<u32>,
    /// The spawn depths of this run's coroutines, the first of which has `first_id`. Those
    /// beyond its end have depth 1.
    pub depths: RefCell<Vec<u32>>,
    pub first_id: Cell<u64>,
    /// The coroutine that step 4 is resuming, or 0.
    pub resuming: Cell<u64>,
    pub after_poll: Cell<AfterPoll>,
    /// Coroutines to queue again when the run ends.
    pub held_over: CellVec<Task>,
    /// Those, and the ones that had too many instant waits.
    pub deferred: CellVec<Task>,
    /// Who has been deferred since the start of a tick, and which tick.
    pub runaways: RefCell<(u64, Vec<CoroutineId>)>,
}

impl Run {
    #[inline(always)]
    pub fn count_resumes(&self, count: usize) {
        self.resumed.set(self.resumed.get() + count);
    }

    pub fn take_back_resume(&self) {
        self.resumed.set(self.resumed.get() - 1);
    }
}

/// What the resume that is going on has done, and the run loop must see to when it returns.
#[derive(Clone, Copy, Default)]
pub(crate) struct AfterPoll {
    /// How many waits have ended without suspending.
    pub instant_waits: u32,
    /// It is using up the budget.
    pub is_timed: bool,
    pub is_cancelled: bool,
}

#[derive(Default)]
pub(crate) struct Exits {
    /// Ended coroutines whose future or output is still to be dropped.
    pub doomed: RefCell<VecDeque<Task>>,
    /// `doomed` may not be empty, or the executor is closing.
    pub has_more: Cell<bool>,
    /// Someone further up the stack is emptying `doomed`, or will when the outermost `with` ends.
    pub in_hand: Cell<bool>,
    /// The next core that is waiting for that `with`.
    pub next_postponed: Cell<Option<Rc<Core>>>,
    pub cleanups: CellVec<Cleanup>,
    /// One of them has not yet been offered to a run.
    pub has_new_cleanup: Cell<bool>,
}

/// The work of an `on_exit` guard.
pub(crate) struct Cleanup {
    pub task: Task,
    pub can_run: fn() -> bool,
    pub run: Box<dyn FnOnce()>,
}

type PanicHandler = Box<dyn FnMut(&PanicReport)>;

#[derive(Default)]
pub(crate) struct Panics {
    /// The panic to raise again.
    pub first: Cell<Option<Payload>>,
    /// Whether there is one, which a `Cell` of a box cannot be asked.
    pub is_pending: Cell<bool>,
    /// Whether it was caught while another panic was unwinding.
    pub first_is_fallout: Cell<bool>,
    /// Whether it came from neither a run nor a cancel, and so waits for the next run.
    pub first_is_stray: Cell<bool>,
    pub has_handler: Cell<bool>,
    /// Out of its cell while it runs; meanwhile, reports wait in `unhandled`.
    pub handler: Cell<Option<PanicHandler>>,
    pub unhandled: RefCell<VecDeque<PanicReport>>,
}

#[derive(Default)]
pub(crate) struct Budget {
    pub nanos: Cell<u64>,
    /// A tick, and the nanoseconds that were used in it.
    pub used: Cell<(u64, u64)>,
    /// When the resume that is being timed was let through.
    pub since: Cell<Duration>,
    pub source: Cell<Option<Rc<dyn Fn() -> Duration>>>,
    pub queue: RefCell<VecDeque<Task>>,
}

impl Core {
    pub fn new() -> Self {
        Self {
            pool: Pool::new(),
            real: OnceCell::new(),
            tick: Cell::new(0),
            now: Cell::new(0),
            step: Cell::default(),
            finished: Cell::new(0),
            stopped: Cell::new(0),
            next_id: Cell::new(1),
            next_scope_id: Cell::new(1),
            closing: Cell::new(false),
            gone: Cell::new(false),
            spare_nodes: RefCell::default(),
            waits: Waits {
                begun: Cell::new(FIRST_WAIT_NUMBER),
                begun_before_tick: Cell::new(FIRST_WAIT_NUMBER),
                first_due: [Cell::new(NEVER), Cell::new(NEVER)],
                next_cascade: Cell::new(NEVER),
                ..Waits::default()
            },
            ready: Ready::default(),
            run: Run {
                limit: Cell::new(DEFAULT_RESUME_LIMIT),
                first_id: Cell::new(1),
                ..Run::default()
            },
            exits: Exits::default(),
            panics: Panics::default(),
            budget: Budget {
                nanos: Cell::new(DEFAULT_BUDGET_NANOS),
                ..Budget::default()
            },
            extras: RefCell::default(),
        }
    }

    /// How many coroutines are alive.
    pub fn len(&self) -> usize {
        (self.next_id.get() - 1 - self.finished.get() - self.stopped.get()) as usize
    }

    pub fn real(&self) -> Rc<Node> {
        let real = self.real.get().and_then(Weak::upgrade);
        real.expect("a core is reached through a node, which keeps the tree's top alive")
    }
}

impl Task {
    #[inline]
    pub fn core(&self) -> &Rc<Core> {
        &self.scope.core
    }

    /// Notes something for the end of its poll, which must be going on.
    pub fn after_poll(&self, note: impl FnOnce(&mut AfterPoll)) {
        let cell = &self.core().run.after_poll;
        let mut notes = cell.get();
        note(&mut notes);
        cell.set(notes);
        self.set(bit::AFTER_POLL);
    }

    /// Its `Extra`, made if need be.
    pub fn extra(&self) -> RefMut<'_, Extra> {
        self.set(bit::EXTRA);
        let extras = self.core().extras.borrow_mut();
        RefMut::map(extras, |extras| extras.entry(self.id).or_default())
    }

    pub fn name(&self) -> Option<Name> {
        self.has(bit::EXTRA).then(|| self.extra().name.clone())?
    }
}
