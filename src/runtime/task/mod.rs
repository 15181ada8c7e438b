//! A coroutine's life: spawning, ending, those who wait for its end, and its guards.
//!
//! What the runtime knows of a coroutine.
//!
//! Starts coroutines.

pub(crate) mod current;
pub(crate) mod panics;
pub(crate) mod queue;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::cells::bump;
use crate::raw;
use crate::runtime::core::Core;
use crate::runtime::scope::node::Node;
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::Target;
use crate::values::{CoroutineId, Name, PanicReport, Status};

pub(crate) type Task = raw::Task<Record>;
pub(crate) type Claim<T> = raw::Claim<Record, T>;

/// In each coroutine's header, which every sleeper pays for. The rest is in its [`Extra`].
pub(crate) struct Record {
    /// The first wait that joins this coroutine.
    pub joiner: Cell<Option<Wait>>,
    /// The executor's time at the spawn.
    pub born: u64,
    pub id: u64,
}

/// A label that a coroutine is inside.
pub(crate) struct OpenLabel {
    pub name: Name,
    pub number: u64,
    /// The number of the label around it. If the coroutine has no such label, it is outermost.
    pub outer: u64,
}

/// What few coroutines need.
#[derive(Default)]
pub(crate) struct Extra {
    pub name: Option<Name>,
    /// In the order of their numbers, and so outermost first.
    pub labels: Vec<OpenLabel>,
    pub later_joiners: WaitList,
    pub panic: Option<PanicReport>,
    /// `run_to_end` returns its panic, which is therefore not raised.
    pub is_panic_expected: bool,
    /// Whom the wait in its header wakes, if not this coroutine.
    pub redirect: Option<Rc<Target>>,
    /// Waits that it has polled, and that a snapshot would not find in its header or its scope.
    pub adopted: Vec<Wait>,
    /// The last frame of its scope in which a bound stopped it.
    pub deferred_in: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Coroutines {
    spawned: Cell<u64>,
    /// By id. Unlike a hash map, it never stalls a frame to grow.
    extras: RefCell<BTreeMap<u64, Box<Extra>>>,
}

impl Coroutines {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_id(&self) -> u64 {
        self.spawned.get() + 1
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_id(&self) -> u64 {
        bump(&self.spawned) + 1
    }

    pub fn forget_extra(&self, id: u64) {
        let extra = self.extras.borrow_mut().remove(&id);
        drop(extra);
    }
}

/// The meanings of a coroutine's bits.
pub(crate) mod bit {
    pub const FINISHED: u8 = 1;
    pub const CANCELLED: u8 = 2;
    pub const PANICKED: u8 = 3;
    /// Any of the three above. An ended coroutine is in no scope's list, and is never polled.
    pub const ENDED: u8 = 3;
    /// It has one entry: in the ready queue, kept by its scope, overdue or held over.
    pub const QUEUED: u8 = 1 << 2;
    /// That entry has missed a run because of a pause.
    pub const DELAYED: u8 = 1 << 3;
    /// Its `Extra` has a `redirect`.
    pub const REDIRECTED: u8 = 1 << 4;
    /// It has an `Extra`.
    pub const EXTRA: u8 = 1 << 5;
    /// The poll that is going on has left `PollCounters`.
    pub const HAS_COUNTERS: u8 = 1 << 6;
    /// It has been cancelled during the poll that is going on.
    pub const HALTED: u8 = 1 << 7;
}

impl Task {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has(&self, bits: u8) -> bool {
        self.slot().bits().get() & bits != 0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set(&self, bits: u8) {
        let cell = self.slot().bits();
        cell.set(cell.get() | bits);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clear(&self, bits: u8) {
        let cell = self.slot().bits();
        cell.set(cell.get() & !bits);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scope(&self) -> &Rc<Node> {
        self.slot().scope()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn core(&self) -> &Rc<Core> {
        self.scope().core()
    }

    pub fn coroutine_id(&self) -> CoroutineId {
        CoroutineId(self.id)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn status(&self) -> Status {
        match self.slot().bits().get() & bit::ENDED {
            bit::FINISHED => Status::Finished,
            bit::CANCELLED => Status::Cancelled,
            bit::PANICKED => Status::Panicked,
            _ if self.is_fresh() => Status::Ready,
            _ => Status::Running,
        }
    }

    /// Its `Extra`, made if need be. No wait or task may be dropped while this is borrowed, since
    /// the release of a task looks here.
    pub fn extra(&self) -> RefMut<'_, Extra> {
        self.set(bit::EXTRA);
        let extras = self.core().coroutines.extras.borrow_mut();
        RefMut::map(extras, |extras| &mut **extras.entry(self.id).or_default())
    }

    /// Its `Extra`, if it has one.
    #[inline]
    pub fn any_extra(&self) -> Option<RefMut<'_, Extra>> {
        self.has(bit::EXTRA).then(|| self.extra())
    }

    /// The last frame of its scope in which a bound stopped it.
    #[inline]
    pub fn deferred_in(&self) -> Option<u64> {
        self.any_extra()?.deferred_in
    }

    #[inline]
    pub fn name(&self) -> Option<Name> {
        self.any_extra()?.name.clone()
    }
}
