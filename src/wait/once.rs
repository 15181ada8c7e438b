//! The life of a wait that suspends once.

use std::mem;
use std::panic::Location;
use std::task::{Context, Poll, Waker, ready};

use crate::raw::WakerRef;
use crate::runtime::current::polled_after_its_end;
use crate::runtime::waiter::{Poller, Waiter};
use crate::values::{Site, WaitKind};

/// With an argument of up to 8 bytes this takes 16, in every sleeping coroutine.
pub(super) enum Once<A> {
    Built(A, Site),
    /// `None` once it has ended.
    Begun(Option<Waiter>),
}

impl<A: Copy> Once<A> {
    #[inline]
    #[track_caller]
    pub fn new(argument: A) -> Self {
        Self::Built(argument, Location::caller())
    }

    /// `begin` gives `None` to end the wait at its first poll.
    #[inline(always)]
    pub fn poll(
        &mut self,
        cx: &Context<'_>,
        kind: WaitKind,
        begin: impl FnOnce(Poller, A) -> Option<Waiter>,
    ) -> Poll<()> {
        self.poll_from(cx.waker(), kind, |argument, site| {
            Poller::with(cx.waker(), kind, site, |poller| begin(poller, argument))
        })
    }

    /// For waits that find their coroutine themselves.
    #[inline(always)]
    fn poll_from(
        &mut self,
        waker: &Waker,
        kind: WaitKind,
        begin: impl FnOnce(A, Site) -> Option<Waiter>,
    ) -> Poll<()> {
        match self {
            &mut Self::Built(argument, site) => {
                let waiter = begin(argument, site);
                let poll = if waiter.is_some() {
                    Poll::Pending
                } else {
                    Poll::Ready(())
                };
                // There is nothing to drop, and this spares the test for it.
                mem::forget(mem::replace(self, Self::Begun(waiter)));
                poll
            }
            Self::Begun(state) => {
                if Waiter::end_if_usual(state, waker) {
                    Poll::Ready(())
                } else {
                    poll_unusual(state, waker, kind)
                }
            }
        }
    }

    #[inline]
    pub fn is_terminated(&self) -> bool {
        matches!(self, Self::Begun(None))
    }
}

impl Once<u64> {
    /// For a timer on the caller's clock, whose argument is its shortened length.
    #[inline(always)]
    pub fn poll_timer(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        self.poll_from(waker, kind, |length, site| {
            Some(Waiter::timer_of_caller(waker, kind, length, site))
        })
    }
}

/// Polls a wait that has begun, and leaves `None` if it ends.
#[inline(always)]
pub(super) fn poll_unusual(state: &mut Option<Waiter>, waker: &Waker, kind: WaitKind) -> Poll<()> {
    ready!(poll_slow(state, waker.into(), kind));
    // It is so already, but the compiler cannot see that.
    mem::forget(state.take());
    Poll::Ready(())
}

#[cold]
#[inline(never)]
fn poll_slow(state: &mut Option<Waiter>, waker: WakerRef, kind: WaitKind) -> Poll<()> {
    let Some(waiter) = state else {
        polled_after_its_end(kind)
    };
    waiter.poll(&waker, kind).map(|()| *state = None)
}
