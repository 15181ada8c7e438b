//! Each scope has one *entry* in its parent's queue, for the moment when its first deadline is due. So
//! a pause or a change of scale moves that one entry, and a frame descends only where something is due.

use std::cell::Cell;
use std::rc::Rc;

use super::{Axis, Child, Deadlines, cascade};
use crate::runtime::scope::{Node, Tree};
use crate::time::NEVER;

/// A skip of a slow scope may never reach a deadline from here on, which is over a year. So no early
/// entry may stand for it, or the skip would give frames that lead nowhere.
pub(super) const FAR: u64 = 1 << 55;

pub(super) struct Shared {
    /// For each axis, nothing is due before the real clock shows this.
    first_due: [Cell<u64>; 2],
    /// The same without real timers. The real clock has one child, and needs no queue for that.
    root_due: [Cell<u64>; 2],
}

impl Default for Shared {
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
pub(super) fn file_earlier_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.parent().is_none() || node.deadlines(axis).filed_at.get() > first_due(node, axis) {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Refiles the nodes that have no deadline left before [`FAR`], and leaves the others likewise.
#[inline(never)]
pub(super) fn unfile_upwards(mut node: &Rc<Node>, axis: Axis) {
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
            || !detail.clock.gear().is_stopped() && deadlines.earliest() != NEVER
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
        Axis::Time => detail.clock.gear().parent_time(earliest),
        Axis::Frames => detail.clock.gear().parent_frame(earliest),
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
            cascade::note_crowd(parent, axis);
        }
    }
    (children.earliest() != earliest).then_some(parent)
}

#[inline]
fn update_first_due(top: &Node, axis: Axis) {
    let tree = &top.core().tree;
    let real = top.deadlines(axis).waits.borrow().earliest();
    tree.deadlines.entries.first_due[axis as usize].set(real.min(tree.root_due(axis)));
}

/// Panics if the node's entry is later than its first deadline.
#[cfg(debug_assertions)]
pub(super) fn check(node: &Node) {
    for axis in Axis::BOTH.into_iter().filter(|_| !node.is_plain()) {
        let (deadlines, Some(parent)) = (node.deadlines(axis), node.parent()) else {
            continue;
        };
        let due = first_due(node, axis).max(axis.of(parent.read()).0);
        assert!(deadlines.filed_at.get() <= due, "a scope is filed too late");
        assert!(parent.first_due(axis) <= deadlines.filed_at.get());
    }
}
