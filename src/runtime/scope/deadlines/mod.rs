//! The deadlines of all scopes: where a timer or a `wait_frames` is filed until it is due.
//!
//! # Ground rules
//!
//! 1. A deadline is a value on its scope's own clock, so a pause or a new scale does not change it.
//!    Time and frames are handled alike, in separate queues, one for each [`Axis`].
//! 2. A scope with deadlines has one *entry* in its parent's queue of children. The entry says when
//!    the scope's first deadline falls on the parent's clock. To *refile* a scope is to bring its
//!    entry up to date. A pause or a new scale moves at most one entry for each level of the tree
//!    and each axis, however many timers are below.
//! 3. **An entry may be early, but never late.** An early entry only costs a visit that finds
//!    nothing. So removing a wait usually leaves the entries above it alone.
//! 4. A tick compares the real clock with the first deadline of all, and descends only into the
//!    entries that are due.
//! 5. A small scope that runs at its parent's pace files its waits directly in the parent's queue,
//!    and needs no queue or entry of its own.
//!
//! # Words and types
//!
//! | Word | Meaning |
//! |---|---|
//! | `Node` | A scope, or the *real clock* above the root scope. A *plain* scope is one without a `Detail`, the allocation that holds a clock and queues. |
//! | `Tree` | The state that all scopes of one executor share. |
//! | `Wait` | A reference to one thing that a coroutine waits for. It is stored in the coroutine's header, or else is *pooled*. While it waits, its state has a `Place`, which names its queue. |
//! | `Queue` | A priority queue of deadlines. A large one is a timer wheel, whose buckets are coarser for far deadlines. |
//! | turn | The point in a frame at which one due wait ends and its coroutine is resumed. The run loop gets the turns as a list of `Entry`s, which are unrelated to a scope's entry. |
//! | step | One frame of one scope, as by `tick_scope`. The length of a frame is its `dt`. |
//! | clock version | The number of ticks and steps so far. |
//! | `NEVER` | The deadline that no clock reaches. It also stands for "no deadline". |
//!
//! # Files
//!
//! | File | Job |
//! |---|---|
//! | `mod.rs` | A scope's queues, and its entry in its parent's queue |
//! | `waits.rs` | Filing one wait, and taking it out again |
//! | `due.rs` | Collecting the due waits of a frame in order, and spreading out the upkeep of large wheels |
//!
//! # Worked case: a timer in a slowed scope
//!
//! `world` is a child of the root with scale 0.5, and `enemy` is a plain child of `world`. At time
//! 0, a coroutine in `enemy` begins a timer of 1 s. Each tick is 0.75 s long.
//! The numbers leave out the millionth by which each timer is shortened to allow for rounding.
//!
//! 1. `insert` files the timer at 1.0 in the queue of `world`, because `enemy` runs at that scope's
//!    pace.
//! 2. The timer is the first in that queue, so `file_earlier_upwards` refiles `world`. At half
//!    speed, 1.0 is 2.0 on the root's clock, so the entry is at 2.0. `Tree::first_due` becomes 2.0.
//! 3. The ticks to 0.75 and 1.5 compare the real clock with 2.0, and visit no scope.
//! 4. In the tick to 2.25, `Collector::collect` descends to the root and to `world`. The clock of
//!    `world` has gone from 0.75 to 1.125, so the timer is due two thirds of the way through the
//!    frame. That fraction orders its turn among the timers of all other clocks.
//!
//! If `world` were paused after the first tick, `refile_upwards` would remove its entry. If it were
//! unpaused one tick later, it would get an entry at 2.75. The timer itself would stay at 1.0.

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

/// The two things that a clock counts, and that a deadline can be set in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    /// Nanoseconds, for timers.
    Time,
    /// Frame numbers, for waits that count frames.
    Frames,
}

impl Axis {
    pub const BOTH: [Self; 2] = [Self::Time, Self::Frames];

    /// A reading's position on this axis, and how far the last frame moved that position.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(self, reading: Reading) -> (u64, u64) {
        match self {
            Self::Time => (reading.now, reading.delta),
            Self::Frames => (reading.frame, 1),
        }
    }

    /// The layout of the buckets, for when a queue of `node` grows into a wheel.
    ///
    /// The finest buckets are about one frame wide: 2^24 ns is 16.8 ms. The scope's id shifts the
    /// buckets, so that the wheels of different scopes do their upkeep in different frames.
    #[inline]
    fn grid(self, node: &Node) -> Grid {
        let grain = if self == Self::Time { 24 } else { 0 };
        Grid::staggered(grain, node.id().0)
    }
}

/// One scope's deadlines on one axis. Both queues are on that scope's clock.
#[repr(C)]
pub(in crate::runtime) struct Deadlines {
    /// The scope's own waits, and those that small children have filed here. For the real clock,
    /// these are the waits for real time.
    pub(in crate::runtime) waits: RefCell<Queue<Wait>>,
    /// One entry for each child that has a deadline in its queues and whose clock is running. The
    /// entry is no later than that child's first deadline.
    pub(in crate::runtime) children: RefCell<Queue<Child>>,
    /// When this scope's entry is due, on the parent's clock. [`NEVER`] while it has no entry.
    pub(in crate::runtime) filed_at: Cell<u64>,
    /// The index of that entry in the parent's `children`. Valid only while the entry is there.
    position: Cell<u32>,
    /// True while this scope and axis are in the list of crowded queues in [`Cascades`].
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
    /// No wait or child entry here is due before this. The true first deadline may be later.
    #[inline]
    pub fn earliest(&self) -> u64 {
        let own = self.waits.borrow().earliest();
        own.min(self.children.borrow().earliest())
    }
}

/// A child scope's entry in its parent's queue. It holds the axis, so that the queue can tell the
/// right [`Deadlines`] when the entry's index changes.
pub(in crate::runtime) struct Child(pub Rc<Node>, Axis);

impl Placed for Child {
    #[inline]
    fn set_position(&self, position: u32) {
        self.0.deadlines(self.1).position.set(position);
    }
}

/// The executor-wide state of the deadlines.
#[derive(Default)]
pub(in crate::runtime) struct TreeDeadlines {
    first: FirstDue,
    cascade: Cascades,
}

impl Node {
    /// This node's queues on one axis. A plain scope gets a `Detail` for them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn deadlines(&self, axis: Axis) -> &Deadlines {
        &self.detail().deadlines[axis as usize]
    }

    /// Nothing in this node's queues is due before its clock shows this. Waits that the scope has
    /// filed in its parent's queue are left out.
    fn earliest(&self, axis: Axis) -> u64 {
        self.deadlines(axis).earliest()
    }

    /// Nothing in this node's queues or below them is due before its clock shows this. Unlike
    /// [`Self::earliest`], this also works for the real clock, whose queues have no entry for the
    /// root.
    #[inline]
    pub fn first_due(&self, axis: Axis) -> u64 {
        match self.is_real_clock() {
            true => self.core().tree.first_due(axis),
            false => self.earliest(axis),
        }
    }

    /// Visits the timers in this node's own queue with their deadlines, in no particular order.
    pub fn for_each_timer(&self, visit: impl FnMut(u64, &Wait)) {
        self.deadlines(Axis::Time).waits.borrow().for_each(visit);
    }
}

/// Rebuilds the node's queues without their spare memory.
pub(in crate::runtime) fn shrink_to_fit(node: &Rc<Node>) {
    for axis in Axis::BOTH {
        let (deadlines, now) = (node.deadlines(axis), axis.of(node.read()).0);
        (deadlines.waits.borrow_mut()).shrink_to_fit(now, axis.grid(node));
        (deadlines.children.borrow_mut()).shrink_to_fit(now, axis.grid(node));
    }
    refile_upwards(node);
}

/// Panics if the node's entry is late, or if one of its waits is not in the queue that the wait's
/// state names.
#[cfg(debug_assertions)]
pub(crate) fn check(node: &Node) {
    check_entry(node);
    waits::check_waits(node);
}

/// Deadlines from here on, which is about 417 days, count as out of reach. When a removal leaves a
/// scope with only such deadlines, or with none, the scope is refiled at once.
///
/// The reason is that a skip jumps a scope's clock ahead to the first entry in its queues. Say that
/// a child with a tiny scale has two timers: a near one, and one so far off that the child's clock
/// can never reach it. If the near timer is dropped and the child's entry stays, a skip of the
/// parent would jump to that entry, although no wait can ever fall due.
pub(in crate::runtime) const FAR: u64 = 1 << 55;

/// The first deadlines of the whole executor, on the real clock, indexed by [`Axis`].
pub(in crate::runtime) struct FirstDue {
    /// Nothing at all is due before the real clock shows this.
    first_due: [Cell<u64>; 2],
    /// The root's entry: like `first_due`, but without the waits for real time. The real clock has
    /// only this one child, so it does not use its queue of children.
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
        self.deadlines.first.first_due[axis as usize].get()
    }

    /// No wait on a scope's clock is due before the real clock shows this. Waits for real time are
    /// left out.
    #[inline]
    pub fn root_due(&self, axis: Axis) -> u64 {
        self.deadlines.first.root_due[axis as usize].get()
    }
}

/// Refiles `node` and its ancestors for as long as their entries are late. Call this when a node
/// has got a new first deadline.
///
/// An entry that is early stays. Keeping all entries exact would make cancelling a deep chain of
/// scopes take quadratic time.
#[inline(never)]
pub(in crate::runtime) fn file_earlier_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.parent().is_none()
        || node.deadlines(axis).filed_at.get() > first_due_on_parent_clock(node, axis)
    {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Refiles `node` and its ancestors for as long as they have no deadline before [`FAR`]. Call this
/// after a removal. A scope with no deadline left loses its entry. A scope that still has a near
/// deadline keeps its entry, even if that entry is now early.
#[inline(never)]
pub(in crate::runtime) fn unfile_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.earliest(axis) >= FAR {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Refiles `node` on both axes, and each ancestor whose first deadline changes as a result. Call
/// this when the node's clock has been stopped, restarted, scaled or stepped.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn refile_upwards(node: &Rc<Node>) {
    /// Compiled once for each axis, so that the loop does not test the axis at every level.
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

/// When the first deadline in the node's queues falls on its parent's clock. [`NEVER`] if there is
/// no deadline, or if the node's clock is stopped.
#[cfg_attr(not(debug_assertions), inline(always))]
fn first_due_on_parent_clock(node: &Node, axis: Axis) -> u64 {
    let detail = node.detail();
    let earliest = detail.deadlines[axis as usize].earliest();
    match axis {
        Axis::Time => detail.clock.formula().parent_time(earliest),
        Axis::Frames => detail.clock.formula().parent_frame(earliest),
    }
}

/// Adds, moves or removes the entry of `node`, to match the node's first deadline. Returns the
/// parent if that has changed the parent's first deadline, so that the parent needs refiling too.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn refile(node: &Rc<Node>, axis: Axis) -> Option<&Rc<Node>> {
    let Some(parent) = node.parent() else {
        update_first_due(node, axis);
        return None;
    };
    let (deadlines, due) = (node.deadlines(axis), first_due_on_parent_clock(node, axis));
    if parent.is_real_clock() {
        let tree = &node.core().tree;
        let due = due.max(match axis {
            Axis::Time => tree.real_time(),
            Axis::Frames => tree.ticks(),
        });
        deadlines.filed_at.set(due);
        tree.deadlines.first.root_due[axis as usize].set(due);
        update_first_due(parent, axis);
        return None;
    }
    let now = axis.of(parent.read()).0;
    // A queue takes no deadline in the past. An entry at `now` is due in the next frame.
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

/// Recomputes [`Tree::first_due`] from the root's entry and the waits for real time.
#[inline]
fn update_first_due(real_clock: &Node, axis: Axis) {
    let tree = &real_clock.core().tree;
    let real = real_clock.deadlines(axis).waits.borrow().earliest();
    tree.deadlines.first.first_due[axis as usize].set(real.min(tree.root_due(axis)));
}

/// Panics if the node's entry is later than its first deadline.
#[cfg(debug_assertions)]
pub(in crate::runtime) fn check_entry(node: &Node) {
    for axis in Axis::BOTH.into_iter().filter(|_| !node.is_plain()) {
        let (deadlines, Some(parent)) = (node.deadlines(axis), node.parent()) else {
            continue;
        };
        let due = first_due_on_parent_clock(node, axis).max(axis.of(parent.read()).0);
        assert!(deadlines.filed_at.get() <= due, "a scope is filed too late");
        assert!(parent.first_due(axis) <= deadlines.filed_at.get());
    }
}
