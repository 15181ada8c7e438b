//! The life of a wait that suspends once.

use std::mem;
use std::panic::Location;
use std::task::{Poll, Waker};

use crate::raw::WakerRef;
use crate::runtime::poller::Poller;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// With an argument of up to 8 bytes this takes 16, in every sleeping coroutine.
pub(super) enum Once<A> {
    Built(A, Site),
    /// Idle once it has ended.
    Begun(Waiter),
}

impl<A: Copy> Once<A> {
    #[inline]
    #[track_caller]
    pub fn new(argument: A) -> Self {
        Self::Built(argument, Location::caller())
    }

    /// `begin` gives an idle waiter to end the wait at its first poll.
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
        // There is nothing to drop, and this spares the test for it.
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
    /// For a timer on the caller's clock, whose argument is its shortened length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll_timer(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let &mut Self::Built(length, site) = self else {
            return self.poll_begun(waker, kind);
        };
        self.begin_with(Waiter::timer(waker, kind, site, length));
        Poll::Pending
    }
}
