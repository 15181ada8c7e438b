//! Whom a wait wakes: whoever polled it last.
//!
//! A pooled wait stores that itself. A wait in a header wakes that coroutine, unless it has been
//! moved or wrapped: then the coroutine's `Extra` has a *redirect*.
//!
//! Ends a wait for an event, and wakes whoever polled it last.

use std::cell::Cell;
use std::rc::Rc;
use std::task::Waker;
use std::{mem, ptr};

use crate::cells::{cloned, look, sweep_and_push};
use crate::runtime::core::Core;
use crate::runtime::pause::parked::queue_or_park;
use crate::runtime::task::{Task, bit, panics};
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::{State, Wait};

#[derive(Default)]
pub(crate) struct Target {
    /// The coroutine that polled it last, if that is one of the same executor's.
    live_poller: Cell<Option<Task>>,
    /// The waker that it was polled with, unless that was the owner's.
    foreign: Cell<Option<Waker>>,
    /// The owner's address if there is no foreign waker, or else 0. One comparison with it tells that
    /// a poll has nothing to do.
    direct: Cell<usize>,
}

/// What a wait that ends must wake.
pub(crate) struct Wakes {
    pub live_poller: Option<Task>,
    pub foreign: Option<Waker>,
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn address_of(live_poller: Option<&Task>) -> usize {
    live_poller.map_or(0, |live_poller| live_poller.slot().address())
}

impl Target {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(live_poller: Option<Task>) -> Self {
        Self {
            direct: Cell::new(address_of(live_poller.as_ref())),
            live_poller: Cell::new(live_poller),
            foreign: Cell::new(None),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_foreign(&self) -> bool {
        look(&self.foreign, |waker| waker.is_some())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take(&self) -> Wakes {
        self.direct.set(0);
        Wakes {
            live_poller: self.live_poller.take(),
            foreign: self.foreign.take(),
        }
    }
}

impl Wait {
    /// Whether `waker` is a coroutine's own, and the wait would queue just that coroutine.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wakes_directly(&self, waker: &Waker) -> bool {
        let Some(target) = self.target() else {
            return self.is_woken_by(waker) && self.bits().get() & bit::REDIRECTED == 0;
        };
        target.direct.get() == waker.data().addr() && Self::is_ours(waker)
    }

    /// Calls `f` with its target, unless it simply wakes the coroutine whose header it is in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_target<R>(&self, f: impl FnOnce(&Target) -> R) -> Option<R> {
        match self.target() {
            Some(target) => Some(f(target)),
            None if self.bits().get() & bit::REDIRECTED == 0 => None,
            None => self.redirect().as_deref().map(f),
        }
    }

    #[cold]
    fn redirect(&self) -> Option<Rc<Target>> {
        self.as_task()?.extra().redirect.clone()
    }

    /// The live coroutine that polled it last.
    #[inline]
    pub fn live_poller(&self) -> Option<Task> {
        self.last_poller()
            .filter(|live_poller| !live_poller.has(bit::ENDED))
    }

    /// The same, even if it has ended.
    #[inline]
    pub fn last_poller(&self) -> Option<Task> {
        let live_poller = self.with_target(|target| cloned(&target.live_poller));
        live_poller.unwrap_or_else(|| self.as_task().cloned())
    }

    /// Whether its waker is another crate's, such as that of `FuturesUnordered`.
    #[inline]
    pub fn is_foreign(&self) -> bool {
        self.with_target(Target::is_foreign) == Some(true)
    }

    /// Forgets whom it wakes, and returns that. Dropping a foreign waker may run user code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_target(&self) -> Wakes {
        match self.target() {
            Some(target) => target.take(),
            None if self.bits().get() & bit::REDIRECTED == 0 => Wakes {
                live_poller: self.as_task().cloned(),
                foreign: None,
            },
            None => self.take_redirect(),
        }
    }

    /// The same for a wait that has ended. A pooled one keeps its owner, for which it may wait again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_wakes(&self) -> Wakes {
        match self.target() {
            Some(target) => Wakes {
                live_poller: cloned(&target.live_poller),
                foreign: target.foreign.take(),
            },
            None => self.take_target(),
        }
    }

    /// The same for a wait that goes on, and so keeps its owner wherever it is.
    pub fn take_foreign(&self) -> Wakes {
        // With no waker in its place, the next wake would go past the wrapper to the owner.
        let spent = || self.is_foreign().then(|| Waker::noop().clone());
        Wakes {
            live_poller: self.live_poller(),
            foreign: (self.with_target(|target| target.foreign.replace(spent()))).flatten(),
        }
    }

    #[cold]
    fn take_redirect(&self) -> Wakes {
        let redirect = self.as_task().and_then(|task| {
            task.clear(bit::REDIRECTED);
            task.extra().redirect.take()
        });
        redirect.unwrap_or_default().take()
    }

    /// Makes it wake `waker`, with which `poller` has polled it. Returns whether its owner changed.
    #[inline]
    pub fn retarget(&self, poller: Option<&Task>, waker: &Waker) -> bool {
        !self.wakes_directly(waker) && self.retarget_slow(poller, waker)
    }

    #[inline(never)]
    fn retarget_slow(&self, poller: Option<&Task>, waker: &Waker) -> bool {
        let live_poller = poller.filter(|poller| Rc::ptr_eq(poller.core(), self.scope().core()));
        let is_same_poller = self.live_poller().as_ref() == live_poller;
        let wakes_the_same = |old: Option<&Waker>| old.is_some_and(|old| old.will_wake(waker));
        let is_same_waker = self.with_target(|target| look(&target.foreign, wakes_the_same));
        if is_same_poller && is_same_waker == Some(true) {
            return false;
        }
        let is_direct =
            live_poller.is_some_and(|live_poller| live_poller.slot().is_woken_by(waker));
        let foreign = (!is_direct).then(|| waker.clone());
        // That clone was user code, and may have ended the wait, which then woke the old target.
        if self.state() == State::Fired {
            foreign.into_iter().for_each(Waker::wake);
            return false;
        }
        let old = self.take_target();
        self.store_target(live_poller, foreign);
        if let Some(live_poller) = live_poller.filter(|_| !is_same_poller) {
            live_poller.core().note_silent_change();
            self.note_adoption(live_poller);
        }
        drop(old);
        !is_same_poller
    }

    /// For a wait whose target has been taken.
    fn store_target(&self, live_poller: Option<&Task>, foreign: Option<Waker>) {
        let store = |target: &Target, foreign: Option<Waker>| {
            (target.direct).set(address_of(live_poller.filter(|_| foreign.is_none())));
            target.live_poller.set(live_poller.cloned());
            target.foreign.set(foreign);
        };
        match (self.target(), self.as_task()) {
            (Some(target), _) => store(target, foreign),
            (_, Some(task)) if foreign.is_some() || live_poller != Some(task) => {
                let target = Rc::default();
                store(&target, foreign);
                task.set(bit::REDIRECTED);
                task.extra().redirect = Some(target);
            }
            _ => {}
        }
    }

    /// Whether a snapshot finds it in the header of `owner`, or among the waits of its scope.
    pub fn is_at_home_with(&self, live_poller: &Task) -> bool {
        match self.as_task() {
            Some(task) => task == live_poller,
            None => Rc::ptr_eq(self.scope(), live_poller.scope()),
        }
    }

    fn note_adoption(&self, live_poller: &Task) {
        if !self.is_at_home_with(live_poller) && !live_poller.has(bit::ENDED) {
            let mut adopted = mem::take(&mut live_poller.extra().adopted);
            if adopted.len() == adopted.capacity() {
                adopted.sort_unstable_by_key(Wait::address);
                adopted.dedup();
            }
            let is_live = |wait: &Wait| wait.live_poller().as_ref() == Some(live_poller);
            sweep_and_push(&mut adopted, self.clone(), is_live);
            live_poller.extra().adopted = adopted;
        }
    }
}

impl Task {
    /// The waits that it has polled last, and that are neither in its header nor in its scope, in the
    /// order in which they began.
    pub fn adopted_waits(&self) -> Vec<Wait> {
        let adopted = self.any_extra().map(|extra| extra.adopted.clone());
        let mut adopted = adopted.unwrap_or_default();
        adopted.sort_unstable_by_key(|wait| (wait.order(), wait.address()));
        adopted.dedup();
        adopted.retain(|wait| wait.live_poller().as_ref() == Some(self));
        adopted
    }
}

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
pub(crate) fn wake_without_ending(wait: &Wait) {
    wake_target(wait, wait.take_foreign());
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn wake_target(
    wait: &Wait,
    Wakes {
        live_poller,
        foreign,
    }: Wakes,
) {
    match (foreign, live_poller) {
        (Some(waker), live_poller) => wake_foreign(wait, live_poller.as_ref(), waker),
        (None, Some(live_poller)) => wake(&live_poller),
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
pub(crate) fn wake_foreign(wait: &Wait, live_poller: Option<&Task>, waker: Waker) {
    match live_poller {
        Some(live_poller) => drop(panics::guard_task(live_poller, || waker.wake())),
        None => panics::guard_site(wait.scope().core(), wait.site(), || waker.wake()),
    }
}

/// Queues a coroutine, unless it is queued already or has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn wake(task: &Task) {
    if !task.has(bit::ENDED | bit::QUEUED) {
        task.set(bit::QUEUED);
        enqueue(task.core(), task.clone());
    }
}

/// Gives a live coroutine the entry that its `QUEUED` bit stands for.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn enqueue(core: &Core, task: Task) {
    if core.slow_paths.are_none() {
        core.queue.push(task);
    } else {
        queue_or_park(core, task);
    }
}
