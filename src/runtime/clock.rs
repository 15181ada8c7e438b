//! Reads a node's clock and its pause. Both are worked out when asked for, and then remembered, so
//! a scope that nobody asks about costs nothing.

use std::cell::Cell;
use std::iter;
use std::rc::Rc;

use super::data::{Node, is_filled, peek};
use crate::time::{self, Reading};

impl Node {
    #[inline]
    pub fn read(&self) -> Reading {
        let tick = self.core.tick.get();
        if self.read_in.get() != tick {
            self.refresh(tick);
        }
        self.reading.get()
    }

    #[inline(always)]
    pub(super) fn read_if_fresh(&self) -> Option<Reading> {
        (self.read_in.get() == self.core.tick.get()).then(|| self.reading.get())
    }

    /// This tick's step in seconds. Unscaled, it is the very `f32` that the host gave.
    pub fn delta_seconds(&self) -> f32 {
        let (real, given) = self.core.step.get();
        match self.read().delta {
            delta if delta == real => given,
            delta => time::as_f32(delta),
        }
    }

    fn refresh(&self, tick: u64) {
        // The top two nodes are read in every tick, so a stale node has a parent.
        let Some(parent) = &self.parent else { return };
        if parent.read_in.get() != tick {
            parent.refresh_with_ancestors(tick);
        }
        self.set_reading(self.gear.get().read(parent.reading.get()), tick);
    }

    /// Top down, and without recursion or allocation unless the chain is long.
    #[cold]
    fn refresh_with_ancestors(&self, tick: u64) {
        let stale = self.upwards().take_while(|node| node.read_in.get() != tick);
        top_down(stale, |node| node.refresh(tick));
    }

    #[inline]
    pub(super) fn set_reading(&self, reading: Reading, tick: u64) {
        self.reading.set(reading);
        self.read_in.set(tick);
    }

    fn upwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |node| node.parent.as_deref())
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.gear.get().is_paused()
    }

    /// Whether it or a node above it is paused.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.core.ready.is_any_paused() && (self.is_paused() || is_filled(self.paused_above()))
    }

    /// It or the nearest node above it that is paused.
    pub(super) fn nearest_paused(self: &Rc<Self>) -> Option<Rc<Self>> {
        if self.is_paused() {
            return Some(Rc::clone(self));
        }
        peek(self.paused_above())
    }

    #[inline(always)]
    fn paused_above(&self) -> &Cell<Option<Rc<Self>>> {
        let epoch = self.core.ready.pause_epoch.get();
        if self.paused_above_in.get() != epoch {
            self.find_paused_above(epoch);
        }
        &self.paused_above
    }

    #[cold]
    fn find_paused_above(&self, epoch: u64) {
        let stale = self
            .upwards()
            .take_while(|node| node.paused_above_in.get() != epoch);
        top_down(stale, |node| {
            node.paused_above.set(match &node.parent {
                Some(parent) if parent.is_paused() => Some(Rc::clone(parent)),
                Some(parent) => peek(&parent.paused_above),
                None => None,
            });
            node.paused_above_in.set(epoch);
        });
    }
}

/// Visits a chain of ancestors in reverse.
fn top_down<'a>(mut upwards: impl Iterator<Item = &'a Node>, visit: impl FnMut(&'a Node)) {
    let mut near = [None; 16];
    for (place, node) in near.iter_mut().zip(upwards.by_ref()) {
        *place = Some(node);
    }
    let far: Vec<_> = upwards.collect();
    let near = near.into_iter().flatten();
    near.chain(far).rev().for_each(visit);
}
