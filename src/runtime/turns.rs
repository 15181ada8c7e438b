//! A wait's *turn*: it ends, and whoever waits is resumed at once, without being queued.

use super::data::{Core, Expiring, Task, WaitState, bit};
use super::ready::{self, Reason};
use super::{budget, resume, route, timers};
use crate::hint::unlikely;
use crate::raw::drain_ahead;
use crate::values::WaitKind;

/// Step 1.
#[inline(never)]
pub(super) fn of_frames(core: &Core, slots: &mut Vec<Task>) {
    core.run.count_resumes(slots.len());
    drain_ahead(slots, |_| {}, |slot, _| take(core, slot));
}

/// Step 2.
#[inline(never)]
pub(super) fn of_timers(core: &Core, slots: &mut Vec<Task>) {
    core.run.count_resumes(slots.len());
    drain_ahead(slots, timers::prefetch_for, |slot, _| {
        // An interval wants to know in which tick its turn came.
        if unlikely(slot.wait_kind() == WaitKind::Interval) {
            take_slow(core, slot);
        } else {
            take(core, slot);
        }
    });
}

/// Leaves the waits of paused coroutines in `slots`: released with the wakes, they would miss their
/// phase.
pub(super) fn of_phase(core: &Core, slots: &mut Vec<Task>) {
    slots.retain(|slot| {
        let stays = route::is_owner_frozen(slot);
        if !stays {
            take_any(core, slot.clone(), Reason::Turn);
        }
        stays
    });
}

/// Resumes those who were queued for budget before this tick, while some is left. `paused` is an
/// empty list to work in.
pub(super) fn of_budget(core: &Core, paused: &mut Vec<Task>) {
    let queue = &core.budget.queue;
    let next = || queue.borrow_mut().pop_front();
    let mut has_resumed = false;
    while !has_resumed || budget::is_left(core) {
        let Some(slot) = next() else { break };
        if slot.expire() {
            continue;
        }
        if route::key(&slot) >= core.waits.begun_before_tick.get() {
            queue.borrow_mut().push_front(slot);
            break;
        }
        if route::is_owner_frozen(&slot) {
            paused.push(slot);
        } else {
            has_resumed = true;
            take_any(core, slot, Reason::Turn);
        }
    }
    for slot in paused.drain(..).rev() {
        queue.borrow_mut().push_front(slot);
    }
}

#[inline(always)]
fn take(core: &Core, slot: Task) {
    if resume::is_plain(core, &slot) {
        if let Some(begun) = slot.begin_turn(bit::ENDED | bit::ROUTED) {
            let polled = begun.poll();
            return resume::follow_up(core, slot, polled);
        }
    }
    take_slow(core, slot);
}

#[cold]
#[inline(never)]
fn take_slow(core: &Core, slot: Task) {
    core.run.take_back_resume();
    take_any(core, slot, Reason::Turn);
}

/// The turn of any wait that is due and has left its list.
#[inline(never)]
pub(super) fn take_any(core: &Core, slot: Task, reason: Reason) {
    if slot.expire() {
        return;
    }
    let mut owner = route::owner(&slot);
    let hold = |owner: &Task| ready::hold_if_frozen(&owner.scope, &slot, reason);
    // A foreign waker may serve coroutines that are not paused, as that of `Shared` does.
    if core.ready.is_any_paused() && !route::is_foreign(&slot) && owner.as_ref().is_some_and(hold) {
        if slot.wait_state() == WaitState::Listed {
            slot.set_wait_state(WaitState::Kept);
        }
        return;
    }
    slot.set_wait_state(WaitState::Fired);
    let foreign = route::take(&slot).filter(|route| route.waker.is_some());
    slot.key.set(core.tick.get());
    if let Some(route) = foreign {
        // The waker belongs to something like `FuturesUnordered`. If it passes the wake on to the
        // coroutine, that runs now, or a later timer could be ready first.
        let was_queued = owner.as_ref().is_some_and(|owner| owner.has(bit::QUEUED));
        route::wake(&slot, route);
        owner = owner.filter(|owner| {
            owner.has(bit::QUEUED) && !owner.has(bit::ENDED) && !owner.scope.is_frozen()
        });
        if !was_queued {
            owner.iter().for_each(ready::unqueue);
        }
    }
    if let Some(owner) = owner {
        resume::resume(core, owner);
    }
}
