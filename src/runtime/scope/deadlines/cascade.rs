//! Has each crowded queue move its far deadlines down its wheel a little at a time, so that no one
//! frame pays for a whole cascade.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::Axis;
use crate::runtime::scope::{Node, Tree};
use crate::time::NEVER;

/// How many epochs pass between two looks for a cascade, while none is going on.
const LOOKOUT_EPOCHS: u64 = 64;
/// More crowded queues than this cascade in every other epoch, since visiting them is most of the cost.
const FEW_CROWDS: usize = 16;

pub(super) struct Shared {
    /// The queues that have so many deadlines that their cascades are spread out.
    crowded: RefCell<Vec<(Weak<Node>, Axis)>>,
    /// The epoch in which those are next to be looked at.
    next_cascade: Cell<u64>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            crowded: RefCell::default(),
            next_cascade: Cell::new(NEVER),
        }
    }
}

impl Tree {
    /// The epoch in which [`cascade_ahead`] is next needed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_cascade(&self) -> u64 {
        self.deadlines.cascade.next_cascade.get()
    }
}

#[cold]
pub(super) fn note_crowd(node: &Rc<Node>, axis: Axis) {
    node.deadlines(axis).is_crowded.set(true);
    let shared = &node.core().tree.deadlines.cascade;
    (shared.crowded.borrow_mut()).push((Rc::downgrade(node), axis));
    shared.next_cascade.set(0);
}

/// Does this epoch's share. All that is due must have been taken out.
pub(crate) fn cascade_ahead(tree: &Tree) {
    let mut crowded = tree.deadlines.cascade.crowded.borrow_mut();
    let (mut is_busy, epochs) = (false, if crowded.len() > FEW_CROWDS { 2 } else { 1 });
    crowded.retain(|(node, axis)| {
        let Some(node) = node.upgrade() else {
            return false;
        };
        let (now, step) = axis.of(node.read());
        let period = step.saturating_mul(epochs);
        let deadlines = node.deadlines(*axis);
        let mut waits = deadlines.waits.borrow_mut();
        let mut children = deadlines.children.borrow_mut();
        is_busy |= waits.cascade_ahead(now, period) | children.cascade_ahead(now, period);
        (deadlines.is_crowded).set(waits.is_crowded() || children.is_crowded());
        deadlines.is_crowded.get()
    });
    tree.deadlines.cascade.next_cascade.set(match is_busy {
        _ if crowded.is_empty() => NEVER,
        true => tree.epoch() + epochs,
        false => tree.epoch() + LOOKOUT_EPOCHS,
    });
}
