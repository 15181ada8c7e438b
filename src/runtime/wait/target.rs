//! Whom a wait wakes, and the functions that fire waits and queue coroutines.
//!
//! A wait remembers two things about its latest poll:
//!
//! - The *poller* is the coroutine that last polled the wait.
//! - A *foreign* waker is any waker but the poller's own. It usually comes from another crate: for
//!   example, `FuturesUnordered` polls each of its futures with a waker of its own. If there is a
//!   foreign waker, the wait wakes that and not the poller.
//!
//! A pooled slot stores both in its [`Target`]. The slot in a header has no room for a target, and
//! normally needs none, since it wakes the coroutine whose header it is. If such a wait is polled
//! by another coroutine or with a foreign waker, its target is allocated separately. That is a
//! *redirect*. It is stored in the `Extra` (the rarely needed data) of the header's coroutine,
//! which has the bit `REDIRECTED` meanwhile.

use std::cell::Cell;
use std::rc::Rc;
use std::task::Waker;
use std::{mem, ptr};

use crate::cells::{bump, cloned, look, sweep_and_push};
use crate::runtime::core::Core;
use crate::runtime::pause::parked::queue_or_park;
use crate::runtime::skip::pace::note_wait;
use crate::runtime::task::{Task, bit, panics};
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::{State, Wait};

/// Whom a wait wakes.
#[derive(Default)]
pub(crate) struct Target {
    /// The coroutine that last polled the wait. It may have ended since. This is `None` if the poll
    /// came from outside the wait's executor.
    poller: Cell<Option<Task>>,
    /// The waker of the last poll, unless that was the poller's own.
    foreign: Cell<Option<Waker>>,
    /// The poller's address if it polled with its own waker, and otherwise 0. A coroutine's waker
    /// has that address as its data, so one comparison shows that a poll changes nothing here.
    direct: Cell<usize>,
}

/// The contents of a [`Target`], taken out so that they can be woken or dropped. Wake `foreign` if
/// there is one, and otherwise `poller`.
pub(crate) struct Wakes {
    pub poller: Option<Task>,
    pub foreign: Option<Waker>,
}

/// The value for [`Target::direct`].
#[cfg_attr(not(debug_assertions), inline(always))]
fn address_of(poller: Option<&Task>) -> usize {
    poller.map_or(0, |poller| poller.slot().address())
}

impl Target {
    /// The target of a wait that `poller` has polled with its own waker.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(poller: Option<Task>) -> Self {
        Self {
            direct: Cell::new(address_of(poller.as_ref())),
            poller: Cell::new(poller),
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
            poller: self.poller.take(),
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

    /// Calls `f` with the wait's target. Returns `None` for a wait in a header that has no
    /// redirect, and so wakes that header's coroutine.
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

    /// The coroutine that last polled the wait, unless it has ended.
    #[inline]
    pub fn live_poller(&self) -> Option<Task> {
        self.last_poller().filter(|poller| !poller.has(bit::ENDED))
    }

    /// The coroutine that last polled the wait, even if it has ended.
    #[inline]
    pub fn last_poller(&self) -> Option<Task> {
        let poller = self.with_target(|target| cloned(&target.poller));
        poller.unwrap_or_else(|| self.as_task().cloned())
    }

    /// Whether the wait wakes a foreign waker, such as that of `FuturesUnordered`.
    #[inline]
    pub fn is_foreign(&self) -> bool {
        self.with_target(Target::is_foreign) == Some(true)
    }

    /// Empties the wait's target, and returns what it held. Dropping the result may run user code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_target(&self) -> Wakes {
        match self.target() {
            Some(target) => target.take(),
            None if self.bits().get() & bit::REDIRECTED == 0 => Wakes {
                poller: self.as_task().cloned(),
                foreign: None,
            },
            None => self.take_redirect(),
        }
    }

    /// Returns whom to wake, for a wait that has just ended. Unlike [`Self::take_target`], this
    /// does not clear the poller of a pooled wait. A wait such as `wait_until` may go on for
    /// another frame, and then still needs its poller.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_wakes(&self) -> Wakes {
        match self.target() {
            Some(target) => Wakes {
                poller: cloned(&target.poller),
                foreign: target.foreign.take(),
            },
            None => self.take_target(),
        }
    }

    /// Returns whom to wake, for a wait that goes on. The wait keeps its poller, and a foreign
    /// waker is replaced by one that does nothing.
    pub fn take_foreign(&self) -> Wakes {
        // With no waker in its place, the wait would count as not foreign. Its next wake would then
        // go straight to the poller, and bypass the wrapper that has to poll the wait.
        let spent = || self.is_foreign().then(|| Waker::noop().clone());
        Wakes {
            poller: self.live_poller(),
            foreign: (self.with_target(|target| target.foreign.replace(spent()))).flatten(),
        }
    }

    /// Removes the redirect of a wait in a header, and returns what it held.
    #[cold]
    fn take_redirect(&self) -> Wakes {
        let redirect = self.as_task().and_then(|task| {
            task.clear(bit::REDIRECTED);
            task.extra().redirect.take()
        });
        redirect.unwrap_or_default().take()
    }

    /// Makes the wait wake `waker`, with which `poller` has just polled it. Returns whether the
    /// poller is another one than before. This may run user code.
    #[inline]
    pub fn retarget(&self, poller: Option<&Task>, waker: &Waker) -> bool {
        !self.wakes_directly(waker) && self.retarget_slow(poller, waker)
    }

    #[inline(never)]
    fn retarget_slow(&self, poller: Option<&Task>, waker: &Waker) -> bool {
        // A coroutine of another executor is reached through its waker, like any outside caller.
        let poller = poller.filter(|poller| Rc::ptr_eq(poller.core(), self.scope().core()));
        let is_same_poller = self.live_poller().as_ref() == poller;
        let wakes_the_same = |old: Option<&Waker>| old.is_some_and(|old| old.will_wake(waker));
        let is_same_waker = self.with_target(|target| look(&target.foreign, wakes_the_same));
        if is_same_poller && is_same_waker == Some(true) {
            return false;
        }
        let is_direct = poller.is_some_and(|poller| poller.slot().is_woken_by(waker));
        let foreign = (!is_direct).then(|| waker.clone());
        // Cloning the waker ran user code, which may have fired the wait. That woke the old target,
        // so the new one would never hear of it.
        if self.state() == State::Fired {
            foreign.into_iter().for_each(Waker::wake);
            return false;
        }
        note_wait(self);
        let old = self.take_target();
        self.store_target(poller, foreign);
        if let Some(poller) = poller.filter(|_| !is_same_poller) {
            poller.core().note_silent_change();
            self.note_adoption(poller);
        }
        self.scope().core().real_timers.note(self);
        note_wait(self);
        // Last, since dropping a foreign waker runs user code too.
        drop(old);
        !is_same_poller
    }

    /// Stores a new target. The caller has taken the old one out. A wait in a header gets a
    /// redirect, unless it wakes that header's coroutine directly.
    #[inline]
    pub(super) fn store_target(&self, poller: Option<&Task>, foreign: Option<Waker>) {
        let store = |target: &Target, foreign: Option<Waker>| {
            (target.direct).set(address_of(poller.filter(|_| foreign.is_none())));
            target.poller.set(poller.cloned());
            target.foreign.set(foreign);
        };
        match (self.target(), self.as_task()) {
            (Some(target), _) => store(target, foreign),
            (_, Some(task)) if foreign.is_some() || poller != Some(task) => {
                let target = Rc::default();
                store(&target, foreign);
                task.set(bit::REDIRECTED);
                task.extra().redirect = Some(target);
            }
            _ => {}
        }
    }

    /// Whether the wait is where a snapshot looks first for the waits of `poller`: in its header,
    /// or among the pooled waits of its scope.
    pub fn is_at_home_with(&self, poller: &Task) -> bool {
        match self.as_task() {
            Some(task) => task == poller,
            None => Rc::ptr_eq(self.scope(), poller.scope()),
        }
    }

    /// Records a wait that was moved to `poller` from elsewhere, so that snapshots can show it as
    /// one of that coroutine's waits.
    fn note_adoption(&self, poller: &Task) {
        if !self.is_at_home_with(poller) && !poller.has(bit::ENDED) {
            // The list is taken out of the `Extra`, since dropping a wait may need to borrow that.
            let mut adopted = mem::take(&mut poller.extra().adopted);
            // A wait that is passed back and forth is added each time. Remove the duplicates before
            // the list has to grow.
            if adopted.len() == adopted.capacity() {
                adopted.sort_unstable_by_key(Wait::address);
                adopted.dedup();
            }
            let is_live = |wait: &Wait| wait.live_poller().as_ref() == Some(poller);
            sweep_and_push(&mut adopted, self.clone(), is_live);
            poller.extra().adopted = adopted;
        }
    }
}

impl Task {
    /// The waits that this coroutine was the last to poll, and that began in another coroutine's
    /// header or in another scope. They are in the order in which they began.
    pub fn adopted_waits(&self) -> Vec<Wait> {
        let adopted = self.any_extra().map(|extra| extra.adopted.clone());
        let mut adopted = adopted.unwrap_or_default();
        adopted.sort_unstable_by_key(|wait| (wait.order(), wait.address()));
        adopted.dedup();
        adopted.retain(|wait| wait.live_poller().as_ref() == Some(self));
        adopted
    }
}

/// Like [`fire`], with a shortcut for a wait in the header of a coroutine of `core`. The wait may
/// belong to any executor.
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

/// Ends a wait, and wakes whoever polled it last. The caller has taken the wait out of its list. A
/// foreign waker runs user code here.
#[inline(never)]
pub(crate) fn fire(wait: Wait) {
    wait.set_state(State::Fired);
    bump(&wait.scope().fired_waits);
    wake_target(&wait, wait.take_wakes());
}

/// Wakes whoever polled a wait last, without ending the wait. A semaphore uses this for a paused
/// waiter, which then polls again when its pause ends.
pub(crate) fn wake_without_ending(wait: &Wait) {
    wake_target(wait, wait.take_foreign());
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn wake_target(wait: &Wait, Wakes { poller, foreign }: Wakes) {
    match (foreign, poller) {
        (Some(waker), poller) => wake_foreign(wait, poller.as_ref(), waker),
        (None, Some(poller)) => wake(&poller),
        (None, None) => {}
    }
}

/// Fires all waits that are in the list now, in the order of their numbers.
#[inline(never)]
pub(crate) fn fire_all(list: &WaitList) {
    let mut first_core = None;
    list.drain(|entry| {
        let core = first_core.get_or_insert_with(|| Rc::clone(entry.slot.scope().core()));
        // A signal's listener uses one number for all of its waits. If it gave up a wait and began
        // another in the same slot, both entries are live. Leaving the lists here makes the second
        // entry stale, so that the wait is fired only once.
        entry.slot.leave_lists();
        fire_in(core, entry.slot);
    });
}

/// Wakes a foreign waker, which is user code. A panic in it is caught, and reported as a panic of
/// the poller, or with the wait's source location if there is no poller.
#[cold]
pub(crate) fn wake_foreign(wait: &Wait, poller: Option<&Task>, waker: Waker) {
    // A skip must be checked again when a wait in its scope ends. Usually the resume asks for that
    // check, but this waker might not wake the coroutine.
    poller.inspect(|poller| poller.scope().recheck_skips());
    match poller {
        Some(poller) => drop(panics::catch_for_task(poller, || waker.wake())),
        None => panics::catch_for_site(wait.scope().core(), wait.site(), || waker.wake()),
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

/// Adds a coroutine to the ready queue, or parks it if its scope is `Permission::Blocked`. The
/// caller has set its `QUEUED` bit, which stands for exactly one such entry.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn enqueue(core: &Core, task: Task) {
    if core.slow_paths.are_none() {
        core.queue.push(task);
    } else {
        queue_or_park(core, task);
    }
}
