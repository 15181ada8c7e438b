//! The deadlines of the scope tree. Each scope has them on its own clock, in a queue for each [`Axis`].
//!
//! Each scope has one *entry* in its parent's queue, for the moment when its first deadline is due. So
//! a pause or a change of scale moves that one entry, and a frame descends only where something is due.

pub(crate) mod due;
mod waits;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) use self::waits::{
    file_as_frame_deadline, insert, insert_real, leave_parents_pace, left, move_to_own_queue,
    remove, try_insert_timer, try_remove_timer,
};
use crate::runtime::scope::Tree;
use crate::runtime::scope::deadlines::due::{Cascades, note_crowd};
use crate::runtime::scope::node::Node;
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
pub(in crate::runtime) struct Deadlines {
    pub(in crate::runtime) waits: RefCell<Queue<Wait>>,
    /// One entry for each child that has a deadline, at the moment when the first is due.
    pub(in crate::runtime) children: RefCell<Queue<Child>>,
    /// Its own entry among its parent's `children`, unless this is [`NEVER`].
    pub(in crate::runtime) filed_at: Cell<u64>,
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

pub(in crate::runtime) struct Child(pub Rc<Node>, Axis);

impl Placed for Child {
    #[inline]
    fn set_position(&self, position: u32) {
        self.0.deadlines(self.1).position.set(position);
    }
}

#[derive(Default)]
pub(in crate::runtime) struct TreeDeadlines {
    entries: FirstDue,
    cascade: Cascades,
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn deadlines(&self, axis: Axis) -> &Deadlines {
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

pub(in crate::runtime) fn shrink_to_fit(node: &Rc<Node>) {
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
    check_entry(node);
    waits::check_waits(node);
}

/// A skip of a slow scope may never reach a deadline from here on, which is over a year. So no early
/// entry may stand for it, or the skip would give frames that lead nowhere.
pub(in crate::runtime) const FAR: u64 = 1 << 55;

pub(in crate::runtime) struct FirstDue {
    /// For each axis, nothing is due before the real clock shows this.
    first_due: [Cell<u64>; 2],
    /// The same without real timers. The real clock has one child, and needs no queue for that.
    root_due: [Cell<u64>; 2],
}

impl Default for FirstDue {
    fn default() -> Self {
        Self {
            first_due: [Cell::new(NEVER), Cell::new(NEVER)],
            root_due: [Cell::new(NEVER), Cell::new(NEVER)],
        }
    }
}

impl Tree {
    /// Nothing is due before the real clock shows this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn first_due(&self, axis: Axis) -> u64 {
        self.deadlines.entries.first_due[axis as usize].get()
    }

    /// The same for the scopes' own clocks alone.
    #[inline]
    pub fn root_due(&self, axis: Axis) -> u64 {
        self.deadlines.entries.root_due[axis as usize].get()
    }
}

/// Moves the entries that have become too late. Others stay, early as they may be: moving them would
/// make cancelling a deep chain of scopes take quadratic time.
#[inline(never)]
pub(in crate::runtime) fn file_earlier_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.parent().is_none() || node.deadlines(axis).filed_at.get() > first_due(node, axis) {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Refiles the nodes that have no deadline left before [`FAR`], and leaves the others likewise.
#[inline(never)]
pub(in crate::runtime) fn unfile_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.earliest(axis) >= FAR {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Brings the entries of `node` and its ancestors up to date.
#[inline]
pub(crate) fn refile_upwards(node: &Rc<Node>) {
    /// Compiled once for each axis, so that a pause does not test the axis at every turn.
    #[inline(never)]
    fn on_axis<const IS_TIME: bool>(mut node: &Rc<Node>) {
        while let Some(parent) = refile(node, if IS_TIME { Axis::Time } else { Axis::Frames }) {
            node = parent;
        }
    }

    let detail = node.detail();
    let has_any = |deadlines: &Deadlines| {
        deadlines.filed_at.get() != NEVER
            || !detail.clock.formula().is_stopped() && deadlines.earliest() != NEVER
            || node.is_real_clock()
    };
    let [times, frames] = &detail.deadlines;
    if has_any(times) {
        on_axis::<true>(node);
    }
    if has_any(frames) {
        on_axis::<false>(node);
    }
}

/// When the node's first deadline is, on its parent's clock.
#[cfg_attr(not(debug_assertions), inline(always))]
fn first_due(node: &Node, axis: Axis) -> u64 {
    let detail = node.detail();
    let earliest = detail.deadlines[axis as usize].earliest();
    match axis {
        Axis::Time => detail.clock.formula().parent_time(earliest),
        Axis::Frames => detail.clock.formula().parent_frame(earliest),
    }
}

/// Brings the entry of `node` up to date, and returns its parent if that must do so too.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn refile(node: &Rc<Node>, axis: Axis) -> Option<&Rc<Node>> {
    let Some(parent) = node.parent() else {
        update_first_due(node, axis);
        return None;
    };
    let (deadlines, due) = (node.deadlines(axis), first_due(node, axis));
    if parent.is_real_clock() {
        let tree = &node.core().tree;
        let due = due.max(match axis {
            Axis::Time => tree.real_time(),
            Axis::Frames => tree.ticks(),
        });
        deadlines.filed_at.set(due);
        tree.deadlines.entries.root_due[axis as usize].set(due);
        update_first_due(parent, axis);
        return None;
    }
    let now = axis.of(parent.read()).0;
    let due = due.max(now);
    let filed_at = deadlines.filed_at.replace(due);
    if filed_at == due {
        return None;
    }
    let above = parent.deadlines(axis);
    let mut children = above.children.borrow_mut();
    let earliest = children.earliest();
    if filed_at != NEVER {
        children.remove(deadlines.position.get());
    }
    let child = || Child(Rc::clone(node), axis);
    if due != NEVER && !children.try_insert(due, child) {
        children.insert(due, child(), now, axis.grid(parent));
        if !above.is_crowded.get() && children.is_crowded() {
            note_crowd(parent, axis);
        }
    }
    (children.earliest() != earliest).then_some(parent)
}

#[inline]
fn update_first_due(real_clock: &Node, axis: Axis) {
    let tree = &real_clock.core().tree;
    let real = real_clock.deadlines(axis).waits.borrow().earliest();
    tree.deadlines.entries.first_due[axis as usize].set(real.min(tree.root_due(axis)));
}

/// Panics if the node's entry is later than its first deadline.
#[cfg(debug_assertions)]
pub(in crate::runtime) fn check_entry(node: &Node) {
    for axis in Axis::BOTH.into_iter().filter(|_| !node.is_plain()) {
        let (deadlines, Some(parent)) = (node.deadlines(axis), node.parent()) else {
            continue;
        };
        let due = first_due(node, axis).max(axis.of(parent.read()).0);
        assert!(deadlines.filed_at.get() <= due, "a scope is filed too late");
        assert!(parent.first_due(axis) <= deadlines.filed_at.get());
    }
}
