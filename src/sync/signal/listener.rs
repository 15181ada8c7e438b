//! How a signal's wait or subscription suspends.

use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use super::channel::{Channel, Stamped};
use crate::raw::WakerRef;
use crate::runtime::limits::instant;
use crate::runtime::poller::Poller;
use crate::runtime::task::bit;
use crate::runtime::wait::order;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// The part that a `SignalWait` and a `Subscription` have in common.
pub(super) struct Listener<T> {
    /// Idle while the listener is not suspended.
    waiter: Waiter,
    pub channel: Rc<Channel<T>>,
    /// The listener's place in the order of wakes, taken when the listener was made. So listeners
    /// are woken in the order in which they were made, however late they are first polled.
    number: u64,
    site: Site,
}

impl<T> Listener<T> {
    #[inline]
    pub fn new(channel: &Rc<Channel<T>>, site: Site) -> Self {
        Self {
            waiter: Waiter::IDLE,
            channel: Rc::clone(channel),
            number: order::next(),
            site,
        }
    }

    #[inline]
    pub fn waiter(&self) -> &Waiter {
        &self.waiter
    }

    /// Whether this poll can simply return `Pending`. This is the usual case for a signal that
    /// interrupts other work, as in `unless(stunned.wait(), ..)`, which is polled at every resume.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_asleep_for(&self, waker: &Waker) -> bool {
        self.waiter.is_asleep_for(waker)
    }

    /// Is `Ready` once the cell `awaited` has been filled, or the signal is closed.
    ///
    /// This handles the two usual polls of a wait of the kind `Signal`, and returns `None` if the
    /// caller must use [`Self::poll_slow`]. It begins a wait only if `may_listen` gives true.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll(
        &mut self,
        waker: &Waker,
        awaited: &Rc<impl Stamped>,
        may_listen: impl FnOnce() -> bool,
    ) -> Option<Poll<()>> {
        let must_wait = |this: &Self| awaited.stamp().is_none() && !this.channel.is_closed();
        match (self.waiter.is_idle(), must_wait(self)) {
            (true, true) if may_listen() => Some(self.listen(waker, WaitKind::Signal)),
            // This end need not be counted as instant. If the current resume had emitted or closed
            // the signal, the resume would have `PollCounters`, and `end_if_fired_in_header` would
            // fail.
            (false, false) if self.waiter.end_if_fired_in_header() => Some(Poll::Ready(())),
            _ => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn listen(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let list = &self.channel.waiting;
        (self.waiter).start(Waiter::listen(waker, kind, self.site, list, self.number));
        self.waiter.tell_skips(kind);
        Poll::Pending
    }

    #[cold]
    #[inline(never)]
    pub fn poll_slow(
        &mut self,
        waker: WakerRef,
        awaited: &dyn Stamped,
        kind: WaitKind,
    ) -> Poll<()> {
        let has_waited = !self.waiter.is_idle();
        if has_waited {
            ready!(self.waiter.poll(&waker, kind));
        }
        let (poller, stamp) = (Poller::new(&waker, kind, self.site), awaited.stamp());
        if stamp.is_none() && !self.channel.is_closed() {
            return self.listen(&waker, kind);
        }
        if has_waited && !poller.task.has(bit::HAS_COUNTERS) {
            return Poll::Ready(());
        }
        let is_own = |stamp| instant::is_from_this_resume(&poller.task, stamp);
        let ended_at = stamp.or(has_waited.then(|| self.channel.closed_at.get()));
        poller.end_at_once(&mut self.waiter, ended_at.is_none_or(is_own), has_waited)
    }

    /// Gives up the wait, if one has begun. The next poll begins another.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn stop_waiting(&mut self) {
        if !self.waiter.is_idle() {
            self.waiter.leave(&self.channel.waiting);
        }
    }
}

impl<T> Drop for Listener<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.stop_waiting();
    }
}
