//! Waits that have begun: their states, the lists that they wait in, and whom they wake.
//!
//! # Words
//!
//! - A **wait** is one thing that a coroutine waits for, from its first poll to its end. A *frame
//!   wait* counts frames, and a *timer* counts time.
//! - A **slot** is the memory of one wait. Each coroutine's allocation begins with a *header*,
//!   which has one slot. Further slots, as for the second wait of a race, come from a pool.
//! - A **resume** is one poll of a coroutine. A [`Task`] is a counted reference to a coroutine.
//! - To **fire** a wait is to end it, and queue the coroutine that last polled it. Events such as
//!   signals do that.
//! - A **turn** is the point in a frame at which one due wait ends and its coroutine is resumed at
//!   once, without being queued. Waits for frames, times, phases and the budget have turns.
//! - A **run** is one call of `tick`, `tick_scope`, `flush` or `run_phase`, and a **step** is one
//!   frame of one scope, as by `tick_scope`. A *manual* scope runs only when it is stepped.
//! - Work is **parked** if it could not run because its scope was paused or not part of the run. It
//!   is then stored in that scope.
//!
//! A [`Node`] is a scope, and `Core` is the state that all parts of one executor share.
//!
//! # Ground rules
//!
//! - One [`Waiter`](waiter::Waiter), inside the user's future, owns each wait. Lists and queues
//!   only refer to the wait. [`State`] has its life cycle.
//! - A wait wakes whoever polled it last. That can change, since a future can be moved to another
//!   coroutine or be wrapped by another crate. The wait stays on the clock where it began.
//! - Each wait has a number that gives its place in the [`order`] of beginning. A list's [`Entry`]
//!   has a copy of the number, and is *live* only while the two are equal. So a wait leaves any
//!   list by changing its number, and need not know which list it is in.
//! - A wait may be dropped at any time, even after its executor. So a wait reaches its executor
//!   through its scope, and never through the coroutine that happens to be running.
//! - Cloning, waking or dropping another crate's waker runs user code. No `RefCell` is borrowed
//!   then.
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `mod.rs` | The states of a wait, and the data in its slot |
//! | [`waiter`] | The owner of a wait: polling it and giving it up |
//! | [`target`] | Whom a wait wakes, and firing it |
//! | [`list`] | Lists of waits for events, phases and the budget |
//! | [`next_frame`] | Lists of waits for the next frame |
//! | [`order`] | The numbers that order waits |
//!
//! Waits begin in `runtime/poller.rs`. Those with a deadline are filed in
//! `runtime/scope/deadlines/`, and `runtime/run/` gives the turns.
//!
//! # A worked case
//!
//! A coroutine waits for a signal or for `next_frame()`, in `futures::select_biased!`.
//!
//! 1. The signal's wait begins. It takes the slot in the header, with the state `Waiting(List)`.
//!    Say that its number is 512. The signal's [`WaitList`](list::WaitList) gets an entry with 512.
//! 2. The frame wait begins. The header is taken, so it gets a pooled slot.
//!    [`next_frame::list_for_next_frame`] gives it a later number, say 1024, and the state
//!    `Waiting(NextFrame)`, and adds an entry with 1024 to the executor's frame list.
//! 3. The host emits the signal. [`target::fire_all`] makes the first wait `Fired`, and queues the
//!    coroutine.
//! 4. The host calls `flush`, which resumes the coroutine. [`Waiter::poll`](waiter::Waiter::poll)
//!    finds the first wait `Fired`, and makes its slot `Free`.
//! 5. The select drops the loser. Its waiter sets the wait's number to 0, and makes the slot `Free`.
//! 6. The next tick takes the frame list. The entry has 1024 and the slot has 0, so the entry is
//!    *stale*. It is dropped with no turn, and the slot goes back to the pool.

pub(crate) mod list;
pub(crate) mod next_frame;
pub(crate) mod order;
pub(crate) mod target;
pub(crate) mod waiter;

use std::cell::Cell;
use std::rc::Rc;

use crate::raw;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Record, Task, bit};
use crate::runtime::wait::list::Entry;
use crate::time::Placed;
use crate::values::Site;

/// A counted reference to a wait's slot. It derefs to the [`WaitData`]. A reference to the slot in
/// a header keeps that coroutine's allocation alive.
pub(crate) type Wait = raw::Slot<Record>;
/// The reference by which a `Waiter` owns a slot. A slot has at most one lease. The slot is
/// [`State::Free`] exactly while it has no lease.
pub(crate) type Lease = raw::Lease<Record>;

/// How far a wait has got.
///
/// ```text
///                         an event, or its turn if it has no deadline
///                    ┌─────────────────────────────────────────────────┐
///          begins    │   its deadline passes           its turn        ▼    it is polled
///   Free ────────▶ Waiting ───────────────▶ Due ───────────────────▶ Fired ─────────────▶ Free
///                    ▲ │                     │ a timer's turn          ▲ │
///                    │ │                     │ is blocked              │ │
///                    │ │                     ├────────▶ Parked ────────┤ │
///                    │ │                     │ a frame wait            │ │
///                    │ │ its frame begins    ▼              its turn   │ │
///                    │ └────────────────▶ Arrived ─────────────────────┘ │
///                    └───────────────────────────────────────────────────┘
///                       a wait that checks once a frame, and has to go on
/// ```
///
/// A wait is *ready* if a poll would end it. A wait that is dropped goes to `Free` from any state,
/// and so does a wait that is polled while it is ready and before its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    /// No wait has the slot.
    Free,
    /// The wait is filed in this place. It is not ready, except as [`Place::NextFrame`] says.
    Waiting(Place),
    /// The deadline has passed, and the wait's turn comes later in this frame. It is not ready
    /// before then. So if one long tick passes both timers of a race, the earlier one still wins:
    /// in its turn, the later one is only `Due`.
    Due,
    /// A timer that was `Due`, and whose turn is parked because a scope may not run. It is not
    /// ready for the coroutine that last polled it, which keeps the order of that coroutine's
    /// timers. If the timer is moved to another coroutine, it is ready for that coroutine, which
    /// should not have to wait for the pause to end.
    Parked,
    /// A frame wait whose frame has begun. It is ready, and its turn is still to come.
    Arrived,
    /// The wait is ready, and is in no list or queue.
    Fired,
}

/// Where a wait is filed while it is [`State::Waiting`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// In no list. Either the wait is just beginning, or it will never end, as when its length is
    /// infinite.
    Nowhere,
    /// In the list of an event: a signal, a coroutine's end and the like.
    List,
    /// In the queue for a phase or the budget, or parked until it may go back into that queue.
    TurnQueue,
    /// Among its scope's deadlines in time.
    Timers,
    /// Among its scope's deadlines in frames.
    FrameCounts,
    /// Among the deadlines in time of its scope's parent. A small scope whose clock keeps pace with
    /// its parent's files its waits there, and so needs no queue of its own.
    ParentTimers,
    /// Among the deadlines in frames of its scope's parent, for the reason given at `ParentTimers`.
    ParentFrameCounts,
    /// Among the deadlines in real time, which no pause or scale affects.
    RealTimers,
    /// A wait for the next frame, in the header of the coroutine that is being polled. It is in no
    /// list yet, and is put in a frame list when the poll returns, if not before.
    Marked,
    /// In a frame list, or taken from one by the frame that is going on. A frame takes a whole list
    /// without touching its waits, so [`next_frame::has_arrived`] tells whether it is ready.
    NextFrame,
}

impl State {
    /// Whether [`Wait::set_state`] may make this change. It allows the arrows of the drawing, and
    /// filing a wait anew. Only the start and the end of a [`Lease`] lead from and to `Free`.
    pub(in crate::runtime) fn may_become(self, next: Self) -> bool {
        match next {
            Self::Free => false,
            Self::Fired | Self::Waiting(_) => self != Self::Free,
            Self::Due => matches!(self, Self::Waiting(_)),
            Self::Parked => matches!(self, Self::Due | Self::Parked),
            Self::Arrived => matches!(self, Self::Waiting(_) | Self::Due | Self::Arrived),
        }
    }
}

/// What the runtime stores in each slot. The state and the kind of the wait are beside it, in
/// `raw`.
#[repr(C)]
pub(crate) struct WaitData {
    /// For a wait with a deadline, its index in the queue of deadlines. For a phase wait, the index
    /// of its phase in [`list::Phases`].
    position: Cell<u32>,
    /// Not about the wait: it uses four bytes that would be padding. In a header, it is the
    /// coroutine's [`Task::resume_count`] while that lives, and its [`Task::end_stamp`] afterwards.
    resume_count_or_end_stamp: Cell<u32>,
    /// The scope whose clock the wait is on. In a header, this is also the coroutine's scope.
    scope: Rc<Node>,
    /// Where in the user's source the wait was built, for snapshots.
    site: Cell<Site>,
    /// The wait's number in the [`order`] of beginning. An [`Entry`] for this slot is live only
    /// while it has this number.
    order: Cell<u64>,
}

impl WaitData {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(scope: Rc<Node>, site: Site) -> Self {
        Self {
            position: Cell::new(0),
            resume_count_or_end_stamp: Cell::new(0),
            scope,
            site: Cell::new(site),
            order: Cell::new(0),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scope(&self) -> &Rc<Node> {
        &self.scope
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_scope(self) -> Rc<Node> {
        self.scope
    }

    pub fn site(&self) -> Site {
        self.site.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_site(&self, site: Site) {
        self.site.set(site);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn position(&self) -> u32 {
        self.position.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn order(&self) -> u64 {
        self.order.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_order(&self, order: u64) {
        self.order.set(order);
    }
}

impl Wait {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn state(&self) -> State {
        self.lease_state().unwrap_or(State::Free)
    }

    /// Whether the state alone shows that the wait is not ready. False means only that a closer
    /// look is needed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_asleep(&self) -> bool {
        matches!(self.lease_state(), Some(State::Waiting(_)))
            & !self.has_state(State::Waiting(Place::NextFrame))
    }

    /// Changes the state of a slot that has a wait. It cannot set `Free`: only the end of the
    /// [`Lease`] does that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_state(&self, state: State) {
        debug_assert!(self.state().may_become(state));
        self.set_lease_state(state);
    }

    /// Makes the wait's entries in all lists stale. The wait keeps its place in the order, so it
    /// can join another list without losing its rank.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn leave_lists(&self) {
        self.order.set(order::revised(self.order.get()));
    }

    /// Makes the entries of a wait that has ended stale for ever. [`Self::leave_lists`] is not
    /// enough for that: after 256 calls the number is back where it was, and an old entry would be
    /// live again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn leave_lists_for_good(&self) {
        self.order.set(order::NONE);
    }

    /// Makes an entry for a list, which is live until the wait's number changes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_entry(self) -> Entry {
        Entry {
            number: self.order(),
            slot: self,
        }
    }
}

impl Task {
    /// The count by which `limits::Resumes` limits the resumes of a live coroutine. It means
    /// nothing once the coroutine has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn resume_count(&self) -> u32 {
        self.slot().resume_count_or_end_stamp.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_resume_count(&self, resume_count: u32) {
        debug_assert!(!self.has(bit::ENDED));
        self.slot().resume_count_or_end_stamp.set(resume_count);
    }

    /// For a coroutine that has ended: the `limits::instant::stamp` of its end, or of the last time
    /// that it was joined. If the stamp was made in the joiner's present resume, the join counts
    /// toward the limit on waits that end without suspending.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_stamp(&self) -> &Cell<u32> {
        debug_assert!(self.has(bit::ENDED));
        &self.slot().resume_count_or_end_stamp
    }
}

impl Placed for Wait {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set_position(&self, position: u32) {
        self.position.set(position);
    }
}
