//! Waiter lists: for a coroutine's end, a scope's last coroutine, and a phase.

use std::mem;
use std::rc::Rc;
use std::task::Waker;

use super::current;
use super::data::{Core, Expiring, Node, SweptList, Task, WaitState, bit, is_filled};
pub(crate) use super::route::fire;
use super::waiter::{Poller, Waiter};
use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::values::{Phase, Site, WaitKind};

/// Begins to wait for the end of `target`. Any executor on this thread may be polling.
#[inline(always)]
pub(crate) fn join(target: &Task, waker: &Waker, site: Site) -> Waiter {
    let alone = current::with_waker_owner(waker, |task| {
        if unlikely(is_filled(&target.joiner))
            || unlikely(target.has(bit::EXTRA))
            || unlikely(!Rc::ptr_eq(&task.scope, &target.scope))
                && !Rc::ptr_eq(task.core(), target.core())
        {
            return None;
        }
        let waiter = Waiter::own(task, WaitState::Listed, WaitKind::Join, site)?;
        task.key.set(target.id);

        mem::forget(target.joiner.replace(Some(task.clone())));
        Some(waiter)
    });
    alone.unwrap_or_else(|| join_slow(target, waker.into(), site))
}

#[cold]
#[inline(never)]
fn join_slow(target: &Task, waker: WakerRef, site: Site) -> Waiter {
    let (kind, waker) = (WaitKind::Join, &*waker);
    let (waiter, entry) = current::try_with(|task| match task {
        Some(task) => Waiter::for_event(Poller {
            task,
            waker,
            kind,
            site,
        }),
        None => Waiter::routed(None, waker, kind, site, &target.scope).listed(),
    });
    // For snapshots, in which an id means nothing across executors.
    let is_local = Rc::ptr_eq(entry.core(), target.core());
    super::route::set_key(&entry, if is_local { target.id } else { 0 });
    add_joiner(target, entry);
    waiter
}

fn add_joiner(target: &Task, entry: Task) {
    // Cloning a foreign waker is user code, which may have ended the target.
    if target.has(bit::ENDED) {
        return fire(entry);
    }

    let first = target.joiner.take().filter(|first| !first.expire());
    let has_later = target.has(bit::EXTRA) && !target.extra().joiners.0.is_empty();
    if first.is_none() && !has_later {
        return target.joiner.set(Some(entry));
    }
    target.joiner.set(first);
    // Out of the map, since a sweep can release tasks, which look there.
    let mut joiners = mem::take(&mut target.extra().joiners);
    joiners.push(entry);
    target.extra().joiners = joiners;
}

#[inline(always)]
pub(super) fn wake_joiners(core: &Core, target: &Task) {
    wake_first_joiner(core, target);
    if target.has(bit::EXTRA) {
        wake_later_joiners(target);
    }
}

#[inline(always)]
pub(super) fn wake_first_joiner(core: &Core, target: &Task) {
    if is_filled(&target.joiner) {
        if let Some(first) = target.joiner.take() {
            super::route::fire_nearby(core, first);
        }
    }
}

#[cold]
#[inline(never)]
pub(super) fn wake_later_joiners(target: &Task) {
    if target.has(bit::EXTRA) {
        let joiners = mem::take(&mut target.extra().joiners);
        joiners.0.into_iter().for_each(fire);
    }
}

/// Begins to wait until `scope` has no coroutines.
pub(crate) fn emptiness(poller: Poller, scope: &Node) -> Waiter {
    let (waiter, entry) = Waiter::for_event(poller);
    if scope.busy.get() == 0 {
        fire(entry);
    } else {
        scope.rare().empty_waiters.borrow_mut().push(entry);
    }
    waiter
}

/// Wakes those who wait for `node`, and each ancestor that is empty too, to be empty.
pub(super) fn wake_empty_waiters(node: &Node, ancestors: usize) {
    let upwards = std::iter::successors(Some(node), |node| node.parent.as_deref());
    for rare in upwards
        .take(ancestors + 1)
        .filter_map(|node| node.rare.get())
    {
        if !rare.empty_waiters.borrow().0.is_empty() {
            rare.empty_waiters.take().0.into_iter().for_each(fire);
        }
    }
}

/// Begins to wait for the next run of `phase`.
pub(crate) fn phase(poller: Poller, phase: Phase) -> Waiter {
    let (waiter, entry) = Waiter::for_event(poller);
    let waits = &poller.task.core().waits;
    let known = waits.index_of(phase);
    let mut phases = waits.phases.borrow_mut();
    let index = known.unwrap_or_else(|| {
        phases.push((phase, SweptList::default()));
        phases.len() - 1
    });
    entry.position.set(index as u32);
    phases[index].1.push(entry);
    waiter
}
