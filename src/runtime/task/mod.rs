//! What the runtime knows about one coroutine. In the code, a coroutine is a [`Task`].
//!
//! A coroutine is one allocation: a *header*, followed by the future. The header holds a
//! [`Record`], a byte of flags (see [`bit`]), and one *slot*. A slot is the memory of one *wait*,
//! and a wait is one thing that a coroutine waits for, such as a timer. A *resume* is one poll of a
//! coroutine. A *run* is one call of `tick`, `tick_scope`, `flush` or `run_phase`. A *pass* is one
//! go through the stages of a frame, and a run has one or more. [`Core`] is the state of one
//! executor, and a [`Node`] is one of its scopes.
//!
//! # Ground rules
//!
//! - Every sleeping coroutine pays for its header, so the header has only what all coroutines need.
//!   Anything else goes in an [`Extra`], which is made on demand.
//! - A coroutine has at most one pending wake, which [`bit::QUEUED`] stands for. So any number of
//!   wakes before a resume make one resume.
//! - A coroutine that has ended is not removed from queues. Whoever takes it out skips it.
//! - A panic in user code never unwinds through a run. The runtime catches it, finishes the run,
//!   and raises it again afterwards.
//!
//! # Files
//!
//! | File | Subject |
//! |---|---|
//! | `mod.rs` | A coroutine's record, flags and `Extra` |
//! | [`queue`] | The ready queue: the coroutines that have been spawned or woken |
//! | [`current`] | Which coroutine this thread is running, and its `tracing` span |
//! | [`panics`] | Catching panics, and handing them to the handler or raising them again |
//!
//! Spawning and ending a coroutine are in `runtime/lifecycle`.
//!
//! # A worked case
//!
//! The host spawns A, which waits on another crate's channel, and then B, which panics at once.
//!
//! 1. [`Coroutines::take_id`] gives A the id 1 and B the id 2. Both start with `QUEUED` set, and
//!    `ReadyQueue::push` gives them places 0 and 1.
//! 2. The host calls `flush`, and `ReadyQueue::take_into` takes both as one batch. The run clears
//!    A's `QUEUED` and resumes A. During that poll, [`current::task`] returns A.
//! 3. B's poll panics. `panics::record_fatal` makes an `Extra` for B, and stores the report there
//!    for B's handle. No handler is set, so it stores the payload in the core. B is marked
//!    [`bit::PANICKED`].
//! 4. At the end of the flush, `panics::raise_after_run` raises the payload, and the host catches
//!    it.
//! 5. The channel wakes A twice. The first wake sets `QUEUED`, and pushes A at place 2. The second
//!    finds `QUEUED` set, and does nothing. The next run resumes A once.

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
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::target::Target;
use crate::time::Tickets;
use crate::values::{CoroutineId, Name, PanicReport, Status};

/// A counted reference to a coroutine. It dereferences to the coroutine's [`Record`]. It keeps the
/// allocation, but does not keep the coroutine from ending.
pub(crate) type Task = raw::Task<Record>;
/// A reference to a coroutine, with the right to take its output. Each `Handle` has one.
pub(crate) type Claim<T> = raw::Claim<Record, T>;

/// The runtime's fields in each coroutine's header. Rarely used fields belong in [`Extra`].
pub(crate) struct Record {
    /// The first wait for this coroutine's end. It may be stale: see `lifecycle::joiners`.
    pub joiner: Cell<Option<Wait>>,
    /// The root scope's time at the spawn, in nanoseconds. Snapshots show the age.
    pub born: u64,
    /// Counts up from 1 in spawn order, within one executor.
    pub id: u64,
}

/// A `label(name, future)` that has not ended. It is stored with the coroutine that most recently
/// polled it. Snapshots show it.
pub(crate) struct OpenLabel {
    pub name: Name,
    /// Identifies the label. A label that was opened later has a higher number.
    pub number: u64,
    /// The number of the label that was being polled when this one was opened. If the coroutine has
    /// no label with that number, this label is outermost.
    pub outer: u64,
}

/// The state that few coroutines need. It is stored in [`Coroutines`] under the coroutine's id,
/// from its first use until the last reference to the coroutine is gone.
#[derive(Default)]
pub(crate) struct Extra {
    /// The name given with `named`.
    pub name: Option<Name>,
    /// Sorted by number, so that a label comes before the labels inside it.
    pub labels: Vec<OpenLabel>,
    /// The waits for this coroutine's end that began after [`Record::joiner`].
    pub later_joiners: WaitList,
    /// Set if the coroutine has ended by a panic. Its handles return this report.
    pub panic: Option<PanicReport>,
    /// True while `run_to_end` is driving this coroutine. That call returns the coroutine's panic
    /// as an error, so the panic is not raised as well.
    pub is_panic_expected: bool,
    /// The coroutine or waker that the wait in the header must wake. It is `None` in the usual
    /// case, in which that wait wakes this coroutine directly. It is `Some` if, for example, the
    /// wait has been moved to another coroutine, or polled inside `FuturesUnordered`.
    pub redirect: Option<Rc<Target>>,
    /// Waits that this coroutine has polled, but that are neither in its header nor on its scope's
    /// clock. A snapshot could not find them otherwise. Entries may be stale or repeated.
    pub adopted: Vec<Wait>,
    /// The last frame of its scope in which the coroutine was *deferred*: put off until a later
    /// pass, because it hit a limit such as the one on resumes (see `runtime/limits`).
    ///
    /// An `Interval` is due once per period, and can skip the periods for which its coroutine comes
    /// late. It reads this field so as not to skip a period that was missed only because of a
    /// limit.
    pub deferred_in: Option<u64>,
    /// The number of the latest tick at the time when a limit last deferred the coroutine. For
    /// example, it is 7 if that happened in tick 7, or in a flush between ticks 7 and 8. Snapshots
    /// read this.
    pub deferred_in_tick: Option<u64>,
    /// `next_wake` ignores a real-time timer while the coroutine that polled it may not run. But a
    /// timer that was polled with another crate's waker, say inside a `Shared`, can outlive that
    /// coroutine and wake others.
    ///
    /// This field lists each such timer that is ignored because of this coroutine. (A *ticket*
    /// names one timer that `next_wake` has set aside.) When the coroutine ends,
    /// `Tickets::return_all` puts those timers back, so that `next_wake` considers them again.
    pub real_timers: Tickets<Entry>,
}

/// What one executor stores about its coroutines outside their headers.
#[derive(Default)]
pub(crate) struct Coroutines {
    /// How many coroutines have been spawned, which is also the newest id.
    spawned: Cell<u64>,
    /// By coroutine id. A hash map would stall a frame each time that it grew.
    extras: RefCell<BTreeMap<u64, Box<Extra>>>,
}

impl Coroutines {
    /// The id that the next coroutine will get.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_id(&self) -> u64 {
        self.spawned.get() + 1
    }

    /// Gives out the id for a new coroutine.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_id(&self) -> u64 {
        bump(&self.spawned) + 1
    }

    /// Drops the `Extra` of a coroutine whose last reference is gone.
    pub fn forget_extra(&self, id: u64) {
        // Dropped after the borrow has ended: an `Extra` may hold the last reference to another
        // coroutine, whose release calls this function again.
        let extra = self.extras.borrow_mut().remove(&id);
        drop(extra);
    }
}

/// The flags in a coroutine's header. The two lowest bits are one number, which says how the
/// coroutine ended. Use [`Task::status`] to tell the three endings apart.
pub(crate) mod bit {
    /// The coroutine has returned.
    pub const FINISHED: u8 = 1;
    /// The coroutine has been cancelled. Its destructors may still have to run.
    pub const CANCELLED: u8 = 2;
    /// Its poll or a destructor of its future has panicked. This value includes the bit of
    /// `CANCELLED`, so it can be set on a cancelled coroutine whose destructor then panics.
    pub const PANICKED: u8 = 3;
    /// The mask for the three endings. An ended coroutine is not in its scope's list or count, and
    /// is never polled again.
    pub const ENDED: u8 = 3;
    /// The coroutine has exactly one pending wake. The wake is in the ready queue, is held back by
    /// a pause, or has been deferred by a limit. Once the coroutine has ended, this bit means
    /// nothing.
    pub const QUEUED: u8 = 1 << 2;
    /// The pending wake has missed a pass because of a pause. The next frame resumes the coroutine
    /// ahead of the waits that are due in that frame.
    pub const DELAYED: u8 = 1 << 3;
    /// [`Extra::redirect`](super::Extra::redirect) is `Some`.
    pub const REDIRECTED: u8 = 1 << 4;
    /// The coroutine has an [`Extra`](super::Extra). This bit is never cleared.
    pub const EXTRA: u8 = 1 << 5;
    /// The coroutine is in a resume that has opened its `PollCounters`, which count toward the
    /// limits on one resume (see `limits::instant`). Cleared when the poll has returned.
    pub const HAS_COUNTERS: u8 = 1 << 6;
    /// The coroutine has been cancelled during its own poll. Until that poll returns, all of its
    /// waits stay pending. The run then clears this bit and carries out the cancel.
    pub const CANCELLED_IN_POLL: u8 = 1 << 7;
}

impl Task {
    /// Whether any of `bits` is set.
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

    /// The scope that the coroutine was spawned in. The pointer is stored once, in the header's
    /// slot.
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

    /// The coroutine's `Extra`, which is made if there is none.
    ///
    /// The result borrows the map of all `Extra`s. While it lives, do not ask for another `Extra`,
    /// and do not drop a `Wait` or a `Task`: dropping the last reference to a coroutine removes
    /// that coroutine's `Extra` from the map.
    pub fn extra(&self) -> RefMut<'_, Extra> {
        self.set(bit::EXTRA);
        let extras = self.core().coroutines.extras.borrow_mut();
        RefMut::map(extras, |extras| &mut **extras.entry(self.id).or_default())
    }

    /// Like [`Self::extra`], but makes none.
    #[inline]
    pub fn any_extra(&self) -> Option<RefMut<'_, Extra>> {
        self.has(bit::EXTRA).then(|| self.extra())
    }

    /// See [`Extra::deferred_in`].
    #[inline]
    pub fn deferred_in(&self) -> Option<u64> {
        self.any_extra()?.deferred_in
    }

    #[inline]
    pub fn name(&self) -> Option<Name> {
        self.any_extra()?.name.clone()
    }
}
