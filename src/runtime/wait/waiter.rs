//! The owner of a wait, inside the user's future.

use std::mem;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::task::{Task, bit, current};
use crate::runtime::wait::list::{WaitList, join_queue};
use crate::runtime::wait::next_frame::{has_arrived, list_for_next_frame, list_marked_wait};
use crate::runtime::wait::{Lease, Place, State, Wait};
use crate::values::{Site, WaitKind};

/// Has a wait, or is idle. Dropping it gives the wait up, which needs no running executor.
pub(crate) struct Waiter(pub(in crate::runtime) Option<Lease>);

impl Waiter {
    pub const IDLE: Self = Self(None);

    /// Takes the slot in the header of the coroutine that is polling with its own waker, if it is free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_header(waker: &Waker, kind: WaitKind, site: Site, state: State) -> Option<Self> {
        let lease = current::try_lease(waker, kind, state)?;
        lease.set_site(site);
        Some(Self(Some(lease)))
    }

    /// The same, unless the poll has left notes, as it has if a bound or a cancel could be in the way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_header_unless_counted(
        waker: &Waker,
        kind: WaitKind,
        site: Site,
        state: State,
    ) -> Option<Self> {
        let lease = current::try_lease_unless_counted(waker, kind, state)?;
        lease.set_site(site);
        Some(Self(Some(lease)))
    }

    /// Takes a slot from the pool. The wait is filed nowhere yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn pooled(
        clock: &Rc<Node>,
        live_poller: Option<Task>,
        kind: WaitKind,
        site: Site,
    ) -> Self {
        Self(Some(clock.add_pooled_wait(kind, site, live_poller)))
    }

    /// Keeps the slot in the caller's header from the waits that begin while this lives.
    #[inline]
    pub fn reserve(waker: &Waker) -> Self {
        Self(current::try_lease(waker, WaitKind::External, State::Fired))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wait(&self) -> Option<&Wait> {
        self.0.as_deref()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    /// For one that is idle. Unlike an assignment, it has no old wait to test for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start(&mut self, waiter: Self) {
        debug_assert!(self.is_idle());
        mem::forget(mem::replace(self, waiter));
    }

    /// The usual end: it has fired, and is in the header of a coroutine whose poll has no notes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_fired_in_header(&self) -> bool {
        (self.0.as_ref()).is_some_and(|lease| lease.is_in_poll_with(State::Fired))
    }

    /// Ends it if [`Self::has_fired_in_header`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_if_fired_in_header(&mut self) -> bool {
        Lease::end_in_poll(&mut self.0, State::Fired)
    }

    /// Makes it idle, most quickly if [`Self::has_fired_in_header`].
    #[inline]
    pub fn end(&mut self) {
        if !self.end_if_fired_in_header() {
            *self = Self::IDLE;
        }
    }

    /// Whether this poll can simply return `Pending`: the wait is not ready, and wakes its poller.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_asleep_for(&self, waker: &Waker) -> bool {
        (self.wait()).is_some_and(|wait| wait.is_asleep() && wait.wakes_directly(waker))
    }

    /// Polls the wait, inside a coroutine. When it is ready, this is idle again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        if !self.end_if_fired_in_header() {
            ready!(self.poll_slow(waker.into(), kind));
            // It is idle already, but the compiler cannot see that.
            mem::forget(self.0.take());
        }
        Poll::Ready(())
    }

    #[cold]
    #[inline(never)]
    fn poll_slow(&mut self, waker: WakerRef, kind: WaitKind) -> Poll<()> {
        #[inline(never)]
        fn end_if_ready(waiter: &mut Waiter, waker: WakerRef, kind: WaitKind) -> Poll<()> {
            (waiter.look(&waker, kind)).map(|()| *waiter = Waiter::IDLE)
        }

        if self.is_asleep_for(&waker) {
            return Poll::Pending;
        }
        end_if_ready(self, waker, kind)
    }

    /// The same, but it keeps a wait that is ready.
    #[inline]
    pub fn look(&self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let Some(wait) = self.wait() else {
            polled_after_its_end(kind)
        };
        let Some(poller) = current::task() else {
            current::outside(kind)
        };
        let is_ready = match wait.state() {
            State::Fired | State::Arrived => true,
            // This timer is due, and was held back only because of its last poller's pause. Any
            // other coroutine may finish it.
            State::Parked => wait.live_poller().as_ref() != Some(&poller),
            State::Waiting(Place::NextFrame) => has_arrived(wait),
            _ => false,
        };
        if !is_ready {
            self.keep_waiting(Some(&poller), waker);
        } else if unlikely(poller.has(bit::HALTED)) {
            // The poller stops here. Others may share the wait, and must look for themselves.
            waker.wake_by_ref();
        } else {
            return Poll::Ready(());
        }
        Poll::Pending
    }

    /// Gives up a wait that may be in `list`, which then lets go of its coroutine's memory.
    #[inline(never)]
    pub fn leave(&mut self, list: &WaitList) {
        *self = Self::IDLE;
        list.trim();
    }

    /// Notes who has polled the wait, and found that it must go on.
    #[inline]
    pub fn keep_waiting(&self, poller: Option<&Task>, waker: &Waker) {
        let Some(wait) = self.wait() else { return };
        if wait.retarget(poller, waker) && wait.state() == State::Waiting(Place::TurnQueue) {
            // The pause of its last owner may have taken it out of its line.
            join_queue(wait);
        }
    }

    /// Makes a wait that is ready wait for the next frame of the same clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wait_another_frame(&mut self, waker: &Waker) {
        match self.wait() {
            Some(wait) if wait.is_woken_by(waker) && self.has_fired_in_header() => {
                wait.set_state(State::Waiting(Place::Marked));
            }
            _ => self.wait_another_frame_slow(waker.into()),
        }
    }

    #[inline(never)]
    fn wait_another_frame_slow(&mut self, waker: WakerRef) {
        let (Some(wait), poller) = (self.wait(), current::task()) else {
            return;
        };
        // It is likely to go on for many frames, and the slot in the header is quicker.
        let is_own_clock = (poller.as_ref()).is_some_and(|it| Rc::ptr_eq(it.scope(), wait.scope()));
        let moved = || Self::mark_next_frame(&waker, wait.kind(), wait.site());
        if let Some(moved) = is_own_clock.then(moved).flatten() {
            *self = moved;
            return;
        }
        poller.as_ref().inspect(|task| list_marked_wait(task));
        list_for_next_frame(wait.clone());
        wait.retarget(poller.as_ref(), &waker);
    }
}

impl Drop for Waiter {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if let Some(wait) = self.0.take() {
            give_up(wait);
        }
    }
}

/// Its usual path, that of a timer, calls nothing.
#[inline(never)]
fn give_up(wait: Lease) {
    let Some(reference) = deadlines::try_remove_timer(&wait) else {
        return give_up_slow(wait);
    };
    if wait.target().is_some() || unlikely(wait.bits().get() & bit::REDIRECTED != 0) {
        return give_up_with_target(wait, reference);
    }
    wait.end_and_drop(reference);
}

#[inline(never)]
fn give_up_slow(wait: Lease) {
    if !wait.has_state(State::Fired) {
        deadlines::remove(&wait);
        wait.leave_lists_for_good();
    }
    let reference = Wait::clone(&wait);
    give_up_with_target(wait, reference);
}

/// For a wait that is filed nowhere any more.
#[inline(never)]
fn give_up_with_target(wait: Lease, reference: Wait) {
    // Dropped last, since a foreign waker's destructor is user code.
    let _target = wait.take_target();
    if wait.target().is_some() {
        wait.scope().remove_pooled_wait(&wait);
    }
    wait.end_and_drop(reference);
}
