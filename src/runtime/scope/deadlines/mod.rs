//! The deadlines of the scope tree. Each scope has them on its own clock, in a queue for each [`Axis`].

mod cascade;
mod entries;
mod waits;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) use self::cascade::cascade_ahead;
pub(super) use self::entries::refile;
pub(crate) use self::entries::refile_upwards;
pub(super) use self::waits::leave_step;
pub(crate) use self::waits::{
    insert, insert_real, left, lower, remove, try_insert_timer, try_remove_timer,
};
use super::node::Node;
use crate::runtime::wait::Wait;
use crate::time::{Grid, NEVER, Placed, Queue, Reading};

/// What a clock counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Time,
    Frames,
}

impl Axis {
    pub const BOTH: [Self; 2] = [Self::Time, Self::Frames];

    /// A reading's position on this axis, and its last step.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(self, reading: Reading) -> (u64, u64) {
        match self {
            Self::Time => (reading.now, reading.delta),
            Self::Frames => (reading.frame, 1),
        }
    }

    /// The wheel's finest slots are about a frame wide: 2^24 ns is 16.8 ms.
    #[inline]
    fn grid(self, node: &Node) -> Grid {
        let grain = if self == Self::Time { 24 } else { 0 };
        Grid::staggered(grain, node.id().0)
    }
}

/// A scope's deadlines on one axis, on its own clock.
#[repr(C)]
pub(super) struct Deadlines {
    pub(super) waits: RefCell<Queue<Wait>>,
    /// One entry for each child that has a deadline, at the moment when the first is due.
    pub(super) children: RefCell<Queue<Child>>,
    /// Its own entry among its parent's `children`, unless this is [`NEVER`].
    pub(super) filed_at: Cell<u64>,
    position: Cell<u32>,
    /// Whether it is in the tree's `crowded`.
    is_crowded: Cell<bool>,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self {
            waits: RefCell::default(),
            children: RefCell::default(),
            filed_at: Cell::new(NEVER),
            position: Cell::new(0),
            is_crowded: Cell::new(false),
        }
    }
}

impl Deadlines {
    #[inline]
    pub fn earliest(&self) -> u64 {
        let own = self.waits.borrow().earliest();
        own.min(self.children.borrow().earliest())
    }
}

pub(super) struct Child(pub Rc<Node>, Axis);

impl Placed for Child {
    #[inline]
    fn set_position(&self, position: u32) {
        self.0.deadlines(self.1).position.set(position);
    }
}

#[derive(Default)]
pub(super) struct Shared {
    entries: entries::Shared,
    cascade: cascade::Shared,
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn deadlines(&self, axis: Axis) -> &Deadlines {
        &self.detail().deadlines[axis as usize]
    }

    /// Nothing in or below it is due before its clock shows this. Lifted waits are left out.
    fn earliest(&self, axis: Axis) -> u64 {
        self.deadlines(axis).earliest()
    }

    /// The same, which for the real clock may be earlier still.
    #[inline]
    pub fn first_due(&self, axis: Axis) -> u64 {
        match self.is_real_clock() {
            true => self.core().tree.first_due(axis),
            false => self.earliest(axis),
        }
    }

    /// Visits the timers in its own queue, in no particular order.
    pub fn for_each_timer(&self, visit: impl FnMut(u64, &Wait)) {
        self.deadlines(Axis::Time).waits.borrow().for_each(visit);
    }
}

pub(super) fn shrink_to_fit(node: &Rc<Node>) {
    for axis in Axis::BOTH {
        let (deadlines, now) = (node.deadlines(axis), axis.of(node.read()).0);
        (deadlines.waits.borrow_mut()).shrink_to_fit(now, axis.grid(node));
        (deadlines.children.borrow_mut()).shrink_to_fit(now, axis.grid(node));
    }
    refile_upwards(node);
}

/// Panics unless the tree above would find the node's deadlines in time.
#[cfg(debug_assertions)]
pub(crate) fn check(node: &Node) {
    entries::check(node);
    waits::check(node);
}
