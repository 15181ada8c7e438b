//! What the runtime keeps in the header of each block.
//!
//! A header is a coroutine and also one *wait slot*, so that the usual wait needs no memory of its
//! own. Further waits get a header without a body, which counts as an ended coroutine.

use std::cell::Cell;
use std::rc::Rc;

use super::node::Node;
use super::swept::Expiring;
use crate::raw;
use crate::time::Placed;
use crate::values::{CoroutineId, Site, Status};

pub(crate) type Task = raw::Task<Record>;
pub(crate) type Claim<T> = raw::Claim<Record, T>;

/// Fields that every resume touches come last.
#[repr(C)]
pub(crate) struct Record {
    /// The first wait that joins this coroutine. Later ones are in its `Extra`.
    pub joiner: Cell<Option<Task>>,
    /// The executor's time at the spawn.
    pub born: u64,
    /// 0 for a header without a body.
    pub id: u64,
    /// Above the run's `ticket_base` by the number of resumes in step 4.
    pub ticket: Cell<u32>,
    /// The wait's place in its timer queue, or the index of its phase.
    pub position: Cell<u32>,
    /// The wait's number in the order of beginning, or the id that it joins, or the tick in which
    /// its beat came. If it is `ROUTED`, this is the index of the route, which holds that value.
    pub key: Cell<u64>,
    /// The coroutine's scope, and the wait's clock.
    pub scope: Rc<Node>,
    pub site: Cell<Site>,
}

impl Record {
    #[inline(always)]
    pub fn new(scope: Rc<Node>, id: u64, born: u64, site: Site) -> Self {
        Self {
            born,
            id,
            joiner: Cell::new(None),
            ticket: Cell::new(0),
            position: Cell::new(0),
            key: Cell::new(0),
            site: Cell::new(site),
            scope,
        }
    }
}

/// The meanings of [`Task::bits`].
pub(crate) mod bit {
    pub const FINISHED: u8 = 1;
    pub const CANCELLED: u8 = 2;
    pub const PANICKED: u8 = 3;
    /// Any of the three above. An ended coroutine is in no scope's list, and is never polled.
    pub const ENDED: u8 = 3;
    /// It has one entry in the ready queue, or among the held or the deferred.
    pub const QUEUED: u8 = 1 << 2;
    /// The wait wakes what its `Route` says, rather than this coroutine.
    pub const ROUTED: u8 = 1 << 3;
    /// It has an `Extra`.
    pub const EXTRA: u8 = 1 << 4;
    /// The poll that is going on has left `AfterPoll` work.
    pub const AFTER_POLL: u8 = 1 << 5;
    /// In the ready queue, it stands for the next of `turns`.
    pub const TURN: u8 = 1 << 6;
}

impl Task {
    /// A header that is only a wait slot, and counts as an ended coroutine.
    pub fn without_body(scope: &Rc<Node>, site: Site) -> Self {
        let task = scope
            .core
            .pool
            .bare(Record::new(Rc::clone(scope), 0, 0, site));
        task.set(bit::CANCELLED);
        task
    }

    #[inline(always)]
    pub fn has(&self, bits: u8) -> bool {
        self.bits().get() & bits != 0
    }

    #[inline(always)]
    pub fn set(&self, bits: u8) {
        let cell = self.bits();
        cell.set(cell.get() | bits);
    }

    #[inline(always)]
    pub fn clear(&self, bits: u8) {
        let cell = self.bits();
        cell.set(cell.get() & !bits);
    }

    pub fn coroutine_id(&self) -> CoroutineId {
        CoroutineId(self.id)
    }

    #[inline(always)]
    pub fn status(&self) -> Status {
        match self.bits().get() & bit::ENDED {
            bit::FINISHED => Status::Finished,
            bit::CANCELLED => Status::Cancelled,
            bit::PANICKED => Status::Panicked,
            _ if self.is_fresh() => Status::Ready,
            _ => Status::Running,
        }
    }
}

impl Placed for Task {
    #[inline(always)]
    fn set_position(&self, position: u32) {
        self.position.set(position);
    }
}

impl Expiring for Task {
    #[inline(always)]
    fn expire(&self) -> bool {
        self.free_if_abandoned()
    }
}
