//! A wait that has begun: where it is filed, whom it wakes, and how far it has got.
//!
//! One [`Waiter`](super::suspend::Waiter) holds it, inside the user's future. Lists and queues only
//! refer to it. Its memory is the slot in a coroutine's header if that is free, or a pooled one.

mod list;
pub(crate) mod order;
mod state;
mod target;

use std::cell::Cell;
use std::rc::Rc;

pub(crate) use self::list::{Entry, WaitList};
pub(crate) use self::state::{Place, State};
pub(crate) use self::target::{Target, Wakes};
use super::coroutine::{Record, Task, bit};
use super::scope::Node;
use crate::raw;
use crate::time::Placed;
use crate::values::Site;

pub(crate) type Wait = raw::Slot<Record>;
/// The reference to a wait that its waiter has.
pub(crate) type Lease = raw::Lease<Record>;

#[repr(C)]
pub(crate) struct WaitData {
    /// Its index in the [`Place`] where it waits: among a queue's deadlines, or among the phases.
    position: Cell<u32>,
    /// Fills a gap here for the coroutine whose header this is in: its [`Task::ticket`] while it
    /// lives, and then its [`Task::end_stamp`].
    bound_mark: Cell<u32>,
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
            bound_mark: Cell::new(0),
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
    pub fn ticket(&self) -> u32 {
        self.slot().bound_mark.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_ticket(&self, ticket: u32) {
        debug_assert!(!self.has(bit::ENDED));
        self.slot().bound_mark.set(ticket);
    }

    /// Tells when a coroutine that has ended did so, or was last joined: see `bounds::instant`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_stamp(&self) -> &Cell<u32> {
        debug_assert!(self.has(bit::ENDED));
        &self.slot().bound_mark
    }
}

impl Placed for Wait {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set_position(&self, position: u32) {
        self.position.set(position);
    }
}
