//! Whom a wait wakes.
//!
//! A wait in a coroutine's own slot, polled with that coroutine's waker, needs to store nothing.
//! Every other wait has a [`Route`].

use std::ptr;
use std::task::Waker;

use super::data::{Core, Expiring, Route, Task, WaitState, bit};
use super::{panics, ready};
use crate::hint::unlikely;

/// Makes `slot` wake `waker`, which `poller` has polled it with.
#[inline(never)]
pub(super) fn point_at(slot: &Task, poller: Option<&Task>, waker: &Waker) {
    let core = slot.core();
    let owner = poller.filter(|poller| std::rc::Rc::ptr_eq(poller.core(), core));
    let is_direct = owner.is_some_and(|owner| owner.is_woken_by(waker));
    let is_unchanged = read(slot, |route| {
        let same_waker = (route.waker.as_ref()).map_or(is_direct, |old| old.will_wake(waker));
        same_waker && route.owner.as_ref() == owner
    });
    if is_unchanged == Some(true) {
        return;
    }
    let waker = (!is_direct).then(|| waker.clone());
    // That clone was user code, and may have ended the wait, which then woke the old waker.
    if slot.wait_state() == WaitState::Fired {
        return waker.into_iter().for_each(Waker::wake);
    }
    let old = take(slot);
    let route = Route {
        slot: slot.clone(),
        key: slot.key.get(),
        owner: owner.cloned(),
        waker,
    };
    slot.key
        .set(core.waits.routes.borrow_mut().insert(route) as u64);
    slot.set(bit::ROUTED);
    drop(old);
}

/// Removes the route, if there is one. Dropping it may run user code.
#[inline]
pub(super) fn take(slot: &Task) -> Option<Route> {
    slot.has(bit::ROUTED).then(|| {
        slot.clear(bit::ROUTED);
        let index = slot.key.get() as usize;
        let route = slot.core().waits.routes.borrow_mut().remove(index);
        slot.key.set(route.key);
        route
    })
}

#[inline]
fn read<R>(slot: &Task, f: impl FnOnce(&Route) -> R) -> Option<R> {
    let index = slot.key.get() as usize;
    (slot.has(bit::ROUTED)).then(|| f(&slot.core().waits.routes.borrow()[index]))
}

/// The slot's `key`, wherever it is kept.
#[inline]
pub(super) fn key(slot: &Task) -> u64 {
    read(slot, |route| route.key).unwrap_or(slot.key.get())
}

/// The live coroutine that polled the wait last.
pub(super) fn owner(slot: &Task) -> Option<Task> {
    let owner = read(slot, |route| route.owner.clone()).unwrap_or_else(|| Some(slot.clone()));
    owner.filter(|owner| !owner.has(bit::ENDED))
}

pub(super) fn is_foreign(slot: &Task) -> bool {
    read(slot, |route| route.waker.is_some()) == Some(true)
}

pub(super) fn is_owner_frozen(slot: &Task) -> bool {
    slot.core().ready.is_any_paused() && owner(slot).is_some_and(|owner| owner.scope.is_frozen())
}

/// [`fire`], made quick for a wait in the header of one of `core`'s coroutines.
#[inline(always)]
pub(super) fn fire_nearby(core: &Core, slot: Task) {
    if unlikely(slot.has(bit::ENDED | bit::QUEUED | bit::ROUTED))
        || unlikely(slot.wait_state() != WaitState::Listed)
        || unlikely(!ptr::eq(&**slot.core(), core))
    {
        return fire(slot);
    }
    slot.set_wait_state(WaitState::Fired);
    slot.set(bit::QUEUED);
    ready::enqueue(core, slot);
}

/// Ends a wait that has just left its list, and wakes whoever polled it last.
#[inline(never)]
pub(crate) fn fire(slot: Task) {
    if slot.expire() {
        return;
    }
    slot.set_wait_state(WaitState::Fired);
    match take(&slot) {
        None => ready::schedule(&slot),
        Some(route) => wake(&slot, route),
    }
}

#[inline(never)]
pub(super) fn wake(slot: &Task, route: Route) {
    match (route.owner, route.waker) {
        (Some(owner), None) => ready::schedule(&owner),
        (Some(owner), Some(waker)) => drop(panics::guard_task(&owner, || waker.wake())),
        (None, waker) => panics::guard_site(slot.core(), slot.site.get(), || {
            waker.into_iter().for_each(Waker::wake);
        }),
    }
}

#[inline]
pub(super) fn set_key(slot: &Task, key: u64) {
    if slot.has(bit::ROUTED) {
        slot.core().waits.routes.borrow_mut()[slot.key.get() as usize].key = key;
    } else {
        slot.key.set(key);
    }
}
