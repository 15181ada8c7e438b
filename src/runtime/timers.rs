//! Chooses the queue for a timer.
//!
//! That is its scope's, with one exception. Most scopes belong to one entity, have one script, and
//! are never paused or scaled. The timer of such a scope's oldest coroutine is *lifted* into the
//! parent's queue, whose clock is the same, and so spares the scope its entry there. It is lowered
//! before the clocks can part, and before the scope loses sight of it.

use std::rc::Rc;

use super::data::{Axis, Node, Task, WaitState};
use super::dial;
use crate::raw::prefetch;

/// The parent's node, if the slot's timer may go there.
#[inline(always)]
fn lifts_to(slot: &Task) -> Option<&Rc<Node>> {
    let scope = &*slot.scope;
    let may_lift = scope.tasks.is_oldest(slot) && scope.gear.get().is_direct();
    // The real clock's queue is only for waits that no pause can stop.
    scope
        .parent
        .as_ref()
        .filter(|parent| may_lift && parent.parent.is_some())
}

/// Asks the processor for what tells where the slot's next timer goes.
#[inline(always)]
pub(super) fn prefetch_for(slot: &Task) {
    prefetch(&slot.scope.tasks);
    prefetch(&slot.scope.gear);
}

/// The node whose queue has the slot's timer.
#[inline(always)]
pub(super) fn holder(slot: &Task, state: WaitState) -> &Rc<Node> {
    match &slot.scope.parent {
        Some(parent) if state == WaitState::Lifted => parent,
        _ => &slot.scope,
    }
}

/// Starts a timer in a slot that is `AmongTimers`, if that takes only a few writes and no call.
#[inline(always)]
pub(super) fn try_start(slot: &Task, length: u64) -> bool {
    let node = lifts_to(slot).map_or(&slot.scope, |parent| {
        slot.set_wait_state(WaitState::Lifted);
        parent
    });
    let deadline = node
        .read_if_fresh()
        .and_then(|reading| reading.now.checked_add(length));
    deadline.is_some_and(|deadline| dial::try_insert(node, slot, deadline))
}

/// Starts a timer that is due when the slot's clock shows `deadline(now)`.
#[inline(always)]
pub(super) fn start(slot: &Task, deadline: impl FnOnce(u64) -> u64) {
    let state = lifts_to(slot).map_or(WaitState::AmongTimers, |_| WaitState::Lifted);
    let node = holder(slot, state);
    let now = node.read().now;
    dial::insert(node, slot, state, deadline(now), now);
}

/// Moves a timer into its own scope's queue, if it is lifted.
#[inline(always)]
pub(super) fn lower(slot: &Task) {
    #[cold]
    #[inline(never)]
    fn slow(slot: &Task) {
        let (scope, parent) = (&slot.scope, holder(slot, WaitState::Lifted));
        // A closed scope follows its parent for good.
        if !scope.is_closed() {
            let deadline = parent.timers.waits.borrow().deadline(slot.position.get());
            dial::remove(parent, slot, Axis::Time);
            dial::insert(
                scope,
                slot,
                WaitState::AmongTimers,
                deadline,
                scope.read().now,
            );
        }
    }

    if slot.wait_state() == WaitState::Lifted {
        slow(slot);
    }
}
