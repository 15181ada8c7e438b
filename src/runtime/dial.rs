//! Files deadlines in the scope tree.
//!
//! A node keeps its waits on its own clock, and has one entry in its parent's queue, for the moment
//! when the first of them is due. So a pause or a change of scale moves that one entry.

use std::rc::Rc;

use super::data::{Axis, Branch, Core, Dial, Node, Task, WaitState};
use crate::time::{NEVER, Reading};

/// How many ticks pass between two steps of a cascade, and between two looks for one.
const CASCADE_TICKS: u64 = 8;
const LOOKOUT_TICKS: u64 = 64;

impl Axis {
    /// A reading's position on this axis, and its step in this tick.
    #[inline]
    pub fn of(self, reading: Reading) -> (u64, u64) {
        match self {
            Self::Time => (reading.now, reading.delta),
            Self::Frames => (reading.frame, 1),
        }
    }

    /// The wheel's finest slots are about a frame wide: 2^24 ns is 16.8 ms.
    #[inline]
    fn grain(self) -> u32 {
        match self {
            Self::Time => 24,
            Self::Frames => 0,
        }
    }
}

impl Dial {
    #[inline]
    pub fn earliest(&self) -> u64 {
        let own = self.waits.borrow().earliest();
        (self.branches.get()).map_or(own, |branches| own.min(branches.borrow().earliest()))
    }

    fn is_crowded(&self) -> bool {
        self.waits.borrow().is_crowded()
            || (self.branches.get()).is_some_and(|branches| branches.borrow().is_crowded())
    }
}

/// Puts a timer among those of `node`, if that takes only a few writes and no call.
#[inline(always)]
pub(super) fn try_insert(node: &Node, slot: &Task, deadline: u64) -> bool {
    let waits = node.timers.waits.try_borrow_mut();
    waits.is_ok_and(|mut waits| waits.try_insert(deadline, || slot.clone()))
}

/// Takes a timer out of its own scope's queue, on the same terms.
#[inline(always)]
pub(super) fn try_remove(slot: &Task) -> Option<Task> {
    let mut waits = slot.scope.timers.waits.try_borrow_mut().ok()?;
    waits.try_remove(slot.position.get())
}

/// Puts a wait among the deadlines of `node`, whose clock shows `now`. `state` says on which axis.
#[inline(always)]
pub(super) fn insert(node: &Rc<Node>, slot: &Task, state: WaitState, deadline: u64, now: u64) {
    if deadline == NEVER {
        slot.set_wait_state(WaitState::Endless);
        return;
    }
    slot.set_wait_state(state);
    let axis = match state {
        WaitState::AmongFrames => Axis::Frames,
        _ => Axis::Time,
    };
    let dial = node.dial(axis);
    let mut waits = dial.waits.borrow_mut();
    if waits.try_insert(deadline, || slot.clone()) {
        return;
    }
    let is_first = deadline < waits.earliest();
    waits.insert(deadline, slot.clone(), now, axis.grain());
    if !dial.crowded.get() && waits.is_crowded() {
        note_crowd(node, axis);
    }
    drop(waits);
    if is_first {
        file_earlier_upwards(node, axis);
    }
}

pub(super) fn remove(node: &Rc<Node>, slot: &Task, axis: Axis) {
    let mut waits = node.dial(axis).waits.borrow_mut();
    waits.remove(slot.position.get());
    let is_empty = waits.earliest() == NEVER;
    drop(waits);
    if is_empty {
        unfile_upwards(node, axis);
    }
}

/// Moves the entries that have become too late. Others stay, early as they may be: moving them would
/// make cancelling a deep chain of scopes take quadratic time.
#[inline(never)]
fn file_earlier_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.parent.is_none() || node.dial(axis).filed_at.get() > first_due(node, axis) {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Removes the entries of nodes that have no deadline left, and leaves the others likewise.
#[inline(never)]
fn unfile_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.dial(axis).earliest() == NEVER {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Brings the entries of `node` and its ancestors up to date.
pub(super) fn refile_upwards(mut node: &Rc<Node>, axis: Axis) {
    while let Some(parent) = refile(node, axis) {
        node = parent;
    }
}

/// When the node's first deadline is, on its parent's clock.
#[inline(always)]
fn first_due(node: &Node, axis: Axis) -> u64 {
    let (gear, earliest) = (node.gear.get(), node.dial(axis).earliest());
    match axis {
        Axis::Time => gear.parent_time(earliest),
        Axis::Frames => gear.parent_frame(earliest),
    }
}

/// Brings the entry of `node` up to date, and returns its parent if that must do so too.
#[inline(always)]
pub(super) fn refile(node: &Rc<Node>, axis: Axis) -> Option<&Rc<Node>> {
    let dial = node.dial(axis);
    let Some(parent) = &node.parent else {
        node.core.waits.first_due[axis as usize].set(dial.earliest());
        return None;
    };
    let now = axis.of(parent.read()).0;
    let due = now.max(first_due(node, axis));
    let filed_at = dial.filed_at.replace(due);
    if filed_at == due {
        return None;
    }
    let above = parent.dial(axis);
    let mut branches = above.branches.get_or_init(Box::default).borrow_mut();
    let earliest = branches.earliest();
    if filed_at != NEVER {
        branches.remove(dial.position.get());
    }
    let branch = || Branch(Rc::clone(node), axis);
    if due != NEVER && !branches.try_insert(due, branch) {
        branches.insert(due, branch(), now, axis.grain());
        if !above.crowded.get() && branches.is_crowded() {
            note_crowd(parent, axis);
        }
    }
    (branches.earliest() != earliest).then_some(parent)
}

#[cold]
fn note_crowd(node: &Rc<Node>, axis: Axis) {
    node.dial(axis).crowded.set(true);
    let mut crowded = node.core.waits.crowded.borrow_mut();
    crowded.push((Rc::downgrade(node), axis));
    node.core.waits.next_cascade.set(0);
}

/// Lets each crowded dial prepare for its far deadlines, so that no one frame has to.
/// All that is due in this tick must have been taken out.
pub(super) fn cascade_ahead(core: &Core) {
    let mut crowded = core.waits.crowded.borrow_mut();
    let mut is_busy = false;
    crowded.retain(|(node, axis)| {
        let Some(node) = node.upgrade() else {
            return false;
        };
        let (now, step) = axis.of(node.read());
        let period = step.saturating_mul(CASCADE_TICKS);
        let dial = node.dial(*axis);
        is_busy |= dial.waits.borrow_mut().cascade_ahead(now, period);
        if let Some(branches) = dial.branches.get() {
            is_busy |= branches.borrow_mut().cascade_ahead(now, period);
        }
        dial.crowded.set(dial.is_crowded());
        dial.crowded.get()
    });
    let rest = if is_busy {
        CASCADE_TICKS
    } else {
        LOOKOUT_TICKS
    };
    let next = if crowded.is_empty() {
        NEVER
    } else {
        core.tick.get() + rest
    };
    core.waits.next_cascade.set(next);
}

/// Gives back the spare memory of a node's queues.
pub(super) fn shrink_to_fit(node: &Rc<Node>, axis: Axis) {
    let (dial, now) = (node.dial(axis), axis.of(node.read()).0);
    dial.waits.borrow_mut().shrink_to_fit(now, axis.grain());
    if let Some(branches) = dial.branches.get() {
        branches.borrow_mut().shrink_to_fit(now, axis.grain());
    }
    refile_upwards(node, axis);
}
