//! The joiners of a coroutine: the waits for its end. The awaited coroutine is the *target*.
//!
//! Most coroutines have at most one joiner, which is stored in the target's header
//! (`Record::joiner`). Later joiners go in a list in the target's `Extra`, where rarely used state
//! lives. All are fired in the order in which they began.
//!
//! A joiner that is dropped does not remove itself. Each wait has a number, and an entry for a wait
//! counts only while the wait still has the entry's number. Dropping the wait changes its number,
//! which makes the entry *stale*.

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

/// The state of a joiner until its target ends.
const LISTED: State = State::Waiting(Place::List);

/// The number that a wait has while it is the first joiner of `target`.
///
/// The header has no room to store an entry's number, so the number is derived from the target's
/// address. No other target gives the same number. Inverting the bits puts it far above the numbers
/// that `wait::order` counts out.
#[cfg_attr(not(debug_assertions), inline(always))]
fn number_of_first(target: &Task) -> u64 {
    !(target.slot().address() as u64)
}

/// Begins a wait for the end of `target`, which must not have ended. The returned [`Waiter`] holds
/// the wait, and belongs in the joining future.
///
/// The poll may come from any executor on this thread, even another crate's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn join(target: &Task, waker: &Waker, site: Site) -> Waiter {
    // Without an `Extra`, the target has no later joiners that this wait could overtake.
    if !unlikely(look(&target.joiner, |first| first.is_some())) && !unlikely(target.has(bit::EXTRA))
    {
        if let Some(waiter) = Waiter::in_header(waker, WaitKind::Join, site, LISTED) {
            waiter.wait().inspect(|wait| set_first(target, wait));
            return waiter;
        }
    }
    join_slow(target, waker.into(), site)
}

/// Also handles a target with other joiners, a slot that is in use, and another crate's waker.
#[cold]
#[inline(never)]
fn join_slow(target: &Task, waker: WakerRef, site: Site) -> Waiter {
    let (kind, waker, file) = (WaitKind::Join, &*waker, |wait: &Wait| add(target, wait));
    let Some(task) = current::task() else {
        // No corotick coroutine is polling, so the wait is stored in the target's scope.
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

/// Stores `wait` in the header of `target`. `Record::joiner` must be `None`: an old value would
/// leak.
#[cfg_attr(not(debug_assertions), inline(always))]
fn set_first(target: &Task, wait: &Wait) {
    wait.set_order(number_of_first(target));
    mem::forget(target.joiner.replace(Some(wait.clone())));
}

/// Takes the wait out of the `Record::joiner` of `target`, and returns that wait unless it is
/// stale.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take_first(target: &Task) -> Option<Wait> {
    (target.joiner.take()).filter(|first| first.order() == number_of_first(target))
}

/// Adds `wait` behind all other joiners of `target`.
fn add(target: &Task, wait: &Wait) {
    wait.set_state(LISTED);
    let first = take_first(target);
    let has_later = (target.any_extra()).is_some_and(|extra| !extra.later_joiners.is_empty());
    if first.is_none() && !has_later {
        return set_first(target, wait);
    }
    target.joiner.set(first);
    // Push with the `Extra` not borrowed. A push may drop stale entries, and dropping the last
    // reference to a coroutine borrows the map of all `Extra`s.
    let joiners = mem::take(&mut target.extra().later_joiners);
    joiners.push(wait.clone().into_entry());
    target.extra().later_joiners = joiners;
}

/// Fires all joiners of `target`, which has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn wake_all(target: &Task) {
    wake_first(target.core(), target);
    if target.has(bit::EXTRA) {
        wake_later(target.clone());
    }
}

/// Fires the joiner in the header of `target`, if there is one. `core` is the target's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn wake_first(core: &Core, target: &Task) {
    if look(&target.joiner, |first| first.is_some()) {
        if let Some(first) = take_first(target) {
            fire_in(core, first);
        }
    }
}

/// Fires the joiners in the `Extra` of `target`, which has ended.
///
/// It also drops the target's list of adopted waits (`Extra::adopted`). Those waits refer back to
/// the target, and the cycle would leak both.
///
/// `next_wake` may also be ignoring real-time timers because the target could not run. Such a
/// timer can still wake other coroutines, so this hands it back (see `Extra::real_timers`).
#[cold]
#[inline(never)]
pub(in crate::runtime) fn wake_later(target: Task) {
    let Some(mut extra) = target.any_extra() else {
        return;
    };
    let joiners = mem::take(&mut extra.later_joiners);
    let _adopted = mem::take(&mut extra.adopted);
    extra.real_timers.return_all();
    drop(extra);
    fire_all(&joiners);
}

/// Whether `target` has a live joiner.
#[inline]
pub(crate) fn has_any(target: &Task) -> bool {
    let mut has_any = false;
    for_each(target, |_| has_any = true);
    has_any
}

/// Visits the live joiners of `target`. `visit` must not use any `Extra`, or drop a wait.
#[inline]
pub(crate) fn for_each(target: &Task, mut visit: impl FnMut(&Wait)) {
    look(&target.joiner, |first| {
        (first.filter(|first| first.order() == number_of_first(target))).map(&mut visit)
    });
    if let Some(extra) = target.any_extra() {
        extra.later_joiners.for_each(|entry| visit(&entry.slot));
    }
}
