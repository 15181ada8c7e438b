//! The state of a wait that *looks* once a frame: it tests a condition, or updates a tween.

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

/// One wait is reused from frame to frame, so the wait stays on the clock of its first poll.
pub(super) struct EachFrame {
    /// Where the wait was built. `None` once the wait has begun.
    site: Option<Site>,
    /// Idle before the wait has begun, and after it has ended.
    waiter: Waiter,
}

/// What an [`EachFrame`] needs to know at its first poll.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub kind: WaitKind,
    /// While set, a wait that ends at its first look counts toward the limit on instant waits.
    pub may_be_instant: bool,
    /// The scope whose clock the wait follows. `None` stands for the polling coroutine's scope.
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

    /// Calls `look` at the first poll and then once a frame, until `look` gives `Some`. `look` is
    /// given the scope whose clock the wait follows.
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

    /// The first half of [`Self::poll`]. The two halves do not depend on the closure's type, so
    /// they are not compiled anew for each closure.
    ///
    /// `Pending` means that the caller must not look now. `Ready` holds `is_instant`: whether the
    /// wait counts as instant if this look ends it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn before_look(&mut self, waker: &Waker, start: Start) -> Poll<bool> {
        let mut is_instant = false;
        if unlikely(!self.waiter.has_fired_in_header()) {
            is_instant = start.may_be_instant && self.is_fresh();
            ready!(self.may_check(waker.into(), start.kind, is_instant, start.clock));
        }
        Poll::Ready(is_instant)
    }

    /// The second half of [`Self::poll`]: ends the wait if the look has found something, and
    /// otherwise waits for the next frame.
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

    /// Begins the wait if need be, and is `Ready` if the caller may look now. A new wait begins in
    /// the state `Fired`, so that its first look is handled like every later one.
    #[cold]
    #[inline(never)]
    fn may_check(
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
        waiter.tell_skips(kind);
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

    /// Whether the wait has not been polled yet.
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
