//! The state of a wait that suspends one time, such as a timer.

use std::mem;
use std::panic::Location;
use std::task::{Poll, Waker};

use crate::raw::WakerRef;
use crate::runtime::poller::Poller;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// A wait with an argument `A`. With an argument of up to 8 bytes, this enum takes 16 bytes. The
/// size matters, because every sleeping coroutine holds one.
pub(super) enum Once<A> {
    /// The wait has not been polled yet.
    Built(A, Site),
    /// The wait has been polled. The waiter is idle once the wait has ended.
    Begun(Waiter),
}

impl<A: Copy> Once<A> {
    #[inline]
    #[track_caller]
    pub fn new(argument: A) -> Self {
        Self::Built(argument, Location::caller())
    }

    /// Polls the wait. The first poll calls `begin`, which registers the wait and returns its
    /// waiter. If `begin` returns an idle waiter, the wait ends at once.
    #[inline]
    pub fn poll(
        &mut self,
        waker: &Waker,
        kind: WaitKind,
        begin: impl FnOnce(Poller, A) -> Waiter,
    ) -> Poll<()> {
        let &mut Self::Built(argument, site) = self else {
            return self.poll_begun(waker, kind);
        };
        let waker = WakerRef::from(waker);
        let waiter = begin(Poller::new(&waker, kind, site), argument);
        if self.begin_with(waiter).is_idle() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_with(&mut self, waiter: Waiter) -> &mut Waiter {
        // The old value is `Built`, which has nothing to drop. Forgetting the value saves the test
        // that a drop would make.
        mem::forget(mem::replace(self, Self::Begun(waiter)));
        match self {
            Self::Begun(waiter) => waiter,
            Self::Built(..) => unreachable!("it has just begun"),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_begun(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        match self {
            Self::Begun(waiter) => waiter.poll(waker, kind),
            Self::Built(..) => Poll::Pending,
        }
    }

    #[inline]
    pub fn is_terminated(&self) -> bool {
        matches!(self, Self::Begun(waiter) if waiter.is_idle())
    }
}

impl Once<u64> {
    /// A quicker [`Self::poll`] for a timer on the polling coroutine's clock. The argument is the
    /// timer's length, already [shortened](crate::time::shortened).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll_timer(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let &mut Self::Built(length, site) = self else {
            return self.poll_begun(waker, kind);
        };
        self.begin_with(Waiter::timer(waker, kind, site, length));
        Poll::Pending
    }
}
