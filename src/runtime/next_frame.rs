//! The list of waits for the next frame.
//!
//! Its order is that of beginning, so the waits in it get their numbers only when something needs
//! them. Until then a slot's key is left from an earlier wait, and so is below every later number.

use super::data::{Core, Expiring, Task, WaitState, sweep_and_push, sweep_and_shrink};
use super::{dial, route};

/// Lists a wait that has begun.
pub(super) fn list(slot: &Task) {
    slot.set_wait_state(WaitState::NextFrame);
    push(slot.core(), slot.clone());
}

/// Lists a wait that has so far only marked its slot, before a later one can be listed.
#[inline]
pub(super) fn list_mark(slot: &Task) {
    if slot.wait_state() == WaitState::WantsFrame {
        list(slot);
    }
}

/// Lists a wait whose state the caller has set.
#[inline(always)]
pub(super) fn push(core: &Core, slot: Task) {
    core.waits.next_frame.push_or(slot, |slots, slot| {
        number(core, slots);
        sweep_and_push(slots, slot);
        core.waits.numbered.set(slots.len() - 1);
    });
}

/// Numbers all that are listed.
pub(super) fn number_all(core: &Core) {
    if core.waits.numbered.get() != core.waits.next_frame.len() {
        core.waits.next_frame.edit(|slots| number(core, slots));
    }
}

fn number(core: &Core, slots: &[Task]) {
    for slot in &slots[core.waits.numbered.replace(slots.len())..] {
        route::set_key(slot, core.waits.next_number());
    }
}

/// Whether a wait that was listed began before this tick.
pub(super) fn has_come(slot: &Task) -> bool {
    number_all(slot.core());
    route::key(slot) < slot.core().waits.begun_before_tick.get()
}

/// Starts a tick: swaps the list for the empty `slots`.
pub(super) fn take_all(core: &Core, slots: &mut Vec<Task>) {
    let waits = &core.waits;
    waits.next_frame.swap(slots);
    if core.ready.is_any_paused() && slots.iter().any(|slot| slot.scope.is_frozen()) {
        number(core, slots);
        park_frozen(slots);
    }
    waits.numbered.set(0);
    waits.begun_before_tick.set(waits.begun.get());
}

/// Moves those whose scope is paused to that scope's frame waits, where they cost nothing until it
/// has a frame again.
fn park_frozen(slots: &mut Vec<Task>) {
    slots.retain(|slot| {
        if slot.expire() {
            return false;
        }
        if !slot.scope.is_frozen() {
            return true;
        }
        let frame = slot.scope.read().frame;
        dial::insert(&slot.scope, slot, WaitState::AmongFrames, frame + 1, frame);
        false
    });
}

/// For an executor that is gone. These waits never end.
pub(super) fn clear(core: &Core) {
    number_all(core);
    core.waits.numbered.set(0);
    core.waits.next_frame.take();
}

pub(super) fn shrink_to_fit(core: &Core) {
    core.waits.next_frame.edit(|slots| {
        number(core, slots);
        sweep_and_shrink(slots);
        core.waits.numbered.set(slots.len());
    });
}
