//! A wait that has begun: where it is filed, whom it wakes, and how far it has got.
//!
//! One [`Waiter`](super::suspend::Waiter) holds it, inside the user's future. Lists and queues only
//! refer to it. Its memory is the slot in a coroutine's header if that is free, or a pooled one.
//!
//! The states of a wait.
//!
//! ```text
//!                        an event, or the turn of a frame wait
//!                    ┌────────────────────────────────────────────┐
//!          begins    │     its deadline          its turn         ▼      it is polled
//!   Free ────────▶ Waiting ───────────▶ Due ──────────────────▶ Fired ───────────────▶ Free
//!                    ▲ │                 │ a pause stops its turn ▲ │
//!                    │ │                 ├──────▶ Kept ───────────┤ │
//!                    │ │ its frame       ▼                        │ │
//!                    │ └──────────────▶ Arrived ──────────────────┘ │
//!                    └──────────────────────────────────────────────┘
//!                                 it looks, and goes on waiting
//! ```
//!
//! A wait that is dropped goes to `Free` from any state.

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

pub(crate) type Wait = raw::Slot<Record>;
/// The reference to a wait that its waiter has.
pub(crate) type Lease = raw::Lease<Record>;

#[repr(C)]
pub(crate) struct WaitData {
    /// Its index in the [`Place`] where it waits: among a queue's deadlines, or among the phases.
    position: Cell<u32>,
    /// Fills a gap here for the coroutine whose header this is in: its [`Task::resume_count`] while it
    /// lives, and then its [`Task::end_stamp`].
    resume_count_or_end_stamp: Cell<u32>,
    /// The scope whose clock it is on. In a header, that is the coroutine's scope.
    scope: Rc<Node>,
    site: Cell<Site>,
    /// Its number in the [`order`] of beginning. A list's entry counts only while it has the same.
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

    /// Whether it is plain from the state alone that it is not ready.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_asleep(&self) -> bool {
        matches!(self.lease_state(), Some(State::Waiting(_)))
            & !self.has_state(State::Waiting(Place::NextFrame))
    }

    /// Only the end of its [`Lease`] makes it `Free`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_state(&self, state: State) {
        debug_assert!(self.state().may_become(state));
        self.set_lease_state(state);
    }

    /// Makes its entry in any list stale, and keeps its place in the order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn leave_lists(&self) {
        self.order.set(order::revised(self.order.get()));
    }

    /// The same for a wait that has ended. It gives up its place, since revisions come round again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn leave_lists_for_good(&self) {
        self.order.set(order::NONE);
    }

    /// An entry for a list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_entry(self) -> Entry {
        Entry {
            number: self.order(),
            slot: self,
        }
    }
}

impl Task {
    /// Counts the resumes of a live coroutine: see `bounds::limit`. It is arbitrary once that has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn resume_count(&self) -> u32 {
        self.slot().resume_count_or_end_stamp.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_resume_count(&self, resume_count: u32) {
        debug_assert!(!self.has(bit::ENDED));
        self.slot().resume_count_or_end_stamp.set(resume_count);
    }

    /// Tells when a coroutine that has ended did so, or was last joined: see `bounds::instant`.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    /// No wait has the slot.
    Free,
    Waiting(Place),
    /// Its deadline has passed. It is not ready until its turn, so that the earlier of two wins.
    Due,
    /// A timer whose turn a pause has kept. It is ready for any coroutine but its last poller.
    Parked,
    /// A frame wait that is ready, and still has its turn to come.
    Arrived,
    /// It is ready, and in no list.
    Fired,
}

/// Where a wait is filed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// It will never end.
    Nowhere,
    /// In the list of an event: a signal, a coroutine's end and the like.
    List,
    /// In line for a phase or the budget, or kept from that line by a pause.
    TurnQueue,
    /// Among the deadlines of its scope.
    Timers,
    FrameCounts,
    /// Among those of its scope's parent.
    ParentTimers,
    ParentFrameCounts,
    RealTimers,
    /// It is to be listed for the next frame when the poll that began it returns.
    Marked,
    /// In its lane's list for the next frame, which may have begun since.
    NextFrame,
}

impl State {
    /// The arrows of the drawing, but for those to and from `Free`. A wait may also be filed elsewhere while it is waiting.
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
