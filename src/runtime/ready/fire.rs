//! Ends a wait for an event, and wakes whoever polled it last.

use std::ptr;
use std::rc::Rc;
use std::task::Waker;

use super::queue::{enqueue, wake};
use crate::runtime::core::Core;
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::panics;
use crate::runtime::wait::{State, Wait, WaitList, Wakes};

/// For a wait that has just been taken from its list. It is likely to be one of `core`'s.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn fire_in(core: &Core, wait: Wait) {
    let is_usual = |task: &Task| {
        !task.has(bit::ENDED | bit::QUEUED | bit::REDIRECTED) && ptr::eq(&**task.core(), core)
    };
    if !wait.as_task().is_some_and(is_usual) {
        return fire(wait);
    }
    if let Some(task) = wait.into_task() {
        task.slot().set_state(State::Fired);
        task.set(bit::QUEUED);
        enqueue(core, task);
    }
}

/// The same for any wait.
#[inline(never)]
pub(crate) fn fire(wait: Wait) {
    wait.set_state(State::Fired);
    wake_target(&wait, wait.take_wakes());
}

/// Has a wait that goes on polled again, by whoever polled it last.
pub(crate) fn nudge(wait: &Wait) {
    wake_target(wait, wait.take_foreign());
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn wake_target(wait: &Wait, Wakes { owner, foreign }: Wakes) {
    match (foreign, owner) {
        (Some(waker), owner) => wake_foreign(wait, owner.as_ref(), waker),
        (None, Some(owner)) => wake(&owner),
        (None, None) => {}
    }
}

/// Ends all waits in the list, in order.
#[inline(never)]
pub(crate) fn fire_all(list: &WaitList) {
    let mut first_core = None;
    list.drain(|entry| {
        let core = first_core.get_or_insert_with(|| Rc::clone(entry.slot.scope().core()));
        // A listener that keeps its number from wait to wait may have two entries.
        entry.slot.leave_lists();
        fire_in(core, entry.slot);
    });
}

/// That is user code, and a panic in it counts as the owner's.
#[cold]
pub(crate) fn wake_foreign(wait: &Wait, owner: Option<&Task>, waker: Waker) {
    match owner {
        Some(owner) => drop(panics::guard_task(owner, || waker.wake())),
        None => panics::guard_site(wait.scope().core(), wait.site(), || waker.wake()),
    }
}
