//! The life of a wait that looks at something once a frame.

use std::panic::Location;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::limits::instant;
use crate::runtime::poller::Poller;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::runtime::wait::State;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// It keeps one wait from frame to frame, and with it the clock of its first poll.
pub(super) struct EachFrame {
    /// `None` once it has begun.
    site: Option<Site>,
    waiter: Waiter,
}

/// How such a wait begins.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub kind: WaitKind,
    /// Whether its first look may end it.
    pub may_be_instant: bool,
    /// Its clock, if not that of the coroutine.
    pub clock: Option<&'a Rc<Node>>,
}

impl Start<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn new(kind: WaitKind, may_be_instant: bool) -> Self {
        Self {
            kind,
            may_be_instant,
            clock: None,
        }
    }
}

impl EachFrame {
    #[inline]
    #[track_caller]
    pub fn new() -> Self {
        Self {
            site: Some(Location::caller()),
            waiter: Waiter::IDLE,
        }
    }

    /// Calls `look` with its clock, at the first poll and then once a frame, until it finds something.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll<T>(
        &mut self,
        waker: &Waker,
        start: Start,
        look: impl FnOnce(&Node) -> Option<T>,
    ) -> Poll<T> {
        let is_instant = ready!(self.before_look(waker, start));
        let found = self.waiter.wait().and_then(|wait| look(wait.scope()));
        self.after_look(waker, found, is_instant)
    }

    /// The first half of [`Self::poll`]. Unlike that, the halves are not compiled anew for each
    /// closure. Gives whether the wait would end at once, if the look finds something.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn before_look(&mut self, waker: &Waker, start: Start) -> Poll<bool> {
        let mut is_instant = false;
        if unlikely(!self.waiter.has_fired_in_header()) {
            is_instant = start.may_be_instant && self.is_fresh();
            ready!(self.may_look(waker.into(), start.kind, is_instant, start.clock));
        }
        Poll::Ready(is_instant)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn after_look<T>(&mut self, waker: &Waker, found: Option<T>, is_instant: bool) -> Poll<T> {
        let Some(found) = found else {
            self.waiter.wait_another_frame(waker);
            return Poll::Pending;
        };
        self.waiter.end();
        if is_instant {
            count_instant();
        }
        Poll::Ready(found)
    }

    #[inline(never)]
    fn may_look(
        &mut self,
        waker: WakerRef,
        kind: WaitKind,
        is_instant: bool,
        clock: Option<&Rc<Node>>,
    ) -> Poll<()> {
        let Some(site) = self.site else {
            return self.waiter.look(&waker, kind);
        };
        let usual = || Waiter::in_header_unless_counted(&waker, kind, site, State::Fired);
        let Some(waiter) = clock.is_none().then(usual).flatten() else {
            return self.begin_slow(Poller::new(&waker, kind, site), is_instant, clock);
        };
        self.site = None;
        self.waiter.start(waiter);
        Poll::Ready(())
    }

    #[inline(never)]
    fn begin_slow(
        &mut self,
        poller: Poller,
        is_instant: bool,
        clock: Option<&Rc<Node>>,
    ) -> Poll<()> {
        let clock = clock.unwrap_or(poller.scope());
        self.site = None;
        if instant::must_suspend(&poller.task, is_instant) {
            self.waiter.start(poller.next_frame(clock));
            return Poll::Pending;
        }
        self.waiter.start(poller.begin(clock, |_| {}));
        (self.waiter.wait()).inspect(|wait| wait.set_state(State::Fired));
        Poll::Ready(())
    }

    /// Whether it has not been polled yet.
    #[inline]
    pub fn is_fresh(&self) -> bool {
        self.site.is_some()
    }

    pub fn end(&mut self) {
        (self.site, self.waiter) = (None, Waiter::IDLE);
    }

    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.site.is_none() && self.waiter.is_idle()
    }
}

#[inline(never)]
fn count_instant() {
    current::task().inspect(instant::count);
}
