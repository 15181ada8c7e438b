//! The waits for a coroutine's end. The first is in its header, and later ones in its `Extra`.

use std::mem;
use std::task::Waker;

use crate::cells::look;
use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::core::Core;
use crate::runtime::poller::Poller;
use crate::runtime::task::{Task, bit, current};
use crate::runtime::wait::target::{fire_all, fire_in};
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{Place, State, Wait};
use crate::values::{Site, WaitKind};

const LISTED: State = State::Waiting(Place::List);

/// The header has no room for an entry's number. So the first joiner takes this one, which only its
/// target gives, and which the order never reaches.
#[cfg_attr(not(debug_assertions), inline(always))]
fn number_of_first(target: &Task) -> u64 {
    !(target.slot().address() as u64)
}

/// Begins to wait for the end of `target`. Any executor on this thread may be polling.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn join(target: &Task, waker: &Waker, site: Site) -> Waiter {
    if !unlikely(look(&target.joiner, |first| first.is_some())) && !unlikely(target.has(bit::EXTRA))
    {
        if let Some(waiter) = Waiter::in_header(waker, WaitKind::Join, site, LISTED) {
            waiter.wait().inspect(|wait| set_first(target, wait));
            return waiter;
        }
    }
    join_slow(target, waker.into(), site)
}

#[cold]
#[inline(never)]
fn join_slow(target: &Task, waker: WakerRef, site: Site) -> Waiter {
    let (kind, waker, file) = (WaitKind::Join, &*waker, |wait: &Wait| add(target, wait));
    let Some(task) = current::task() else {
        return Waiter::detached(None, waker, kind, site, target.scope(), file);
    };
    let poller = Poller {
        task,
        waker,
        kind,
        site,
    };
    poller.begin(poller.scope(), file)
}

/// For a target that has no first joiner.
#[cfg_attr(not(debug_assertions), inline(always))]
fn set_first(target: &Task, wait: &Wait) {
    wait.set_order(number_of_first(target));
    mem::forget(target.joiner.replace(Some(wait.clone())));
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn take_first(target: &Task) -> Option<Wait> {
    (target.joiner.take()).filter(|first| first.order() == number_of_first(target))
}

fn add(target: &Task, wait: &Wait) {
    wait.set_state(LISTED);
    let first = take_first(target);
    let has_later = (target.any_extra()).is_some_and(|extra| !extra.later_joiners.is_empty());
    if first.is_none() && !has_later {
        return set_first(target, wait);
    }
    target.joiner.set(first);
    // Out of the `Extra`, since a sweep can release coroutines.
    let joiners = mem::take(&mut target.extra().later_joiners);
    joiners.push(wait.clone().into_entry());
    target.extra().later_joiners = joiners;
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn wake_all(target: &Task) {
    wake_first(target.core(), target);
    if target.has(bit::EXTRA) {
        wake_later(target.clone());
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn wake_first(core: &Core, target: &Task) {
    if look(&target.joiner, |first| first.is_some()) {
        if let Some(first) = take_first(target) {
            fire_in(core, first);
        }
    }
}

/// Also lets go of the waits that it has adopted, which could keep it alive in turn.
#[cold]
#[inline(never)]
pub(in crate::runtime) fn wake_later(target: Task) {
    let Some(mut extra) = target.any_extra() else {
        return;
    };
    let joiners = mem::take(&mut extra.later_joiners);
    let _adopted = mem::take(&mut extra.adopted);
    drop(extra);
    fire_all(&joiners);
}

/// Visits the waits that join `target`.
#[inline]
pub(crate) fn for_each(target: &Task, mut visit: impl FnMut(&Wait)) {
    look(&target.joiner, |first| {
        (first.filter(|first| first.order() == number_of_first(target))).map(&mut visit)
    });
    if let Some(extra) = target.any_extra() {
        extra.later_joiners.for_each(|entry| visit(&entry.slot));
    }
}
