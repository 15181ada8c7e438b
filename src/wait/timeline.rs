//! Sequences of waits that do not drift. One wait of such a sequence is called a *leg*.

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures::future::FusedFuture;

use super::tolerance::{shortened_beginning, shortened_total};
use crate::observer::{self, Call};
use crate::runtime::poller::Poller;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;
use crate::time::{NEVER, Reading, Seconds, length_of};
use crate::values::{Site, WaitKind};

/// A sequence of waits, each of which counts from the deadline of the one before.
///
/// A chain of [`wait_seconds`](crate::wait_seconds) loses part of a frame at each wait. A timeline
/// loses nothing. If a long frame puts a timeline behind, its waits end at once until it has caught
/// up.
///
/// ```
/// # use corotick::{Executor, now, timeline};
/// let mut executor = Executor::new();
/// let mut song = executor.spawn(async {
///     let (start, mut beats) = (now(), timeline());
///     for _ in 0..100 {
///         beats.wait(0.11).await;
///     }
///     (now() - start).as_millis()
/// });
/// while !executor.is_empty() {
///     executor.tick(0.1);
/// }
/// assert_eq!(song.try_take(), Some(Ok(11_000)));
/// ```
pub fn timeline() -> Timeline {
    Timeline {
        start: None,
        total: 0,
    }
}

/// See [`timeline`]. It starts at the first poll of its first wait, on that coroutine's clock.
pub struct Timeline {
    /// The scope whose clock the timeline follows, and that clock's time at the start. `None` until
    /// the first wait is polled.
    start: Option<(Rc<Node>, u64)>,
    /// The sum of the lengths of the legs that have ended, in nanoseconds.
    pub(super) total: u64,
}

impl Timeline {
    /// Waits until `secs` after the previous deadline, and gives how long ago the new deadline was.
    ///
    /// A zero or negative length waits a frame. A wait that is dropped does not move the timeline.
    ///
    /// # Panics
    ///
    /// If `secs` is NaN.
    #[track_caller]
    pub fn wait(&mut self, secs: impl Seconds) -> TimelineWait<'_> {
        TimelineWait {
            length: observer::note_length(Call::TimelineWait, length_of(secs, "Timeline::wait")),
            site: Location::caller(),
            timeline: self,
            leg: Some(Leg::IDLE),
        }
    }

    /// Starts the timeline on the polling coroutine's clock, unless it has started already. Returns
    /// the reading of the timeline's clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn start(&mut self, kind: WaitKind) -> Reading {
        #[cold]
        fn at_callers_time(kind: WaitKind) -> (Rc<Node>, u64) {
            let clock = Rc::clone(current::task_for(kind.function()).scope());
            let now = clock.read().now;
            (clock, now)
        }

        let (clock, _) = self.start.get_or_insert_with(|| at_callers_time(kind));
        clock.read()
    }

    #[inline]
    pub(super) fn clock(&self) -> Option<&Rc<Node>> {
        self.start.as_ref().map(|(clock, _)| clock)
    }

    #[inline]
    pub(super) fn started_at(&self) -> u64 {
        self.start.as_ref().map_or(NEVER, |(_, start)| *start)
    }

    /// The deadline of the next leg, if that leg has this `length`.
    #[inline]
    pub(super) fn deadline(&self, length: u64) -> u64 {
        let total = self.total.saturating_add(length);
        self.started_at()
            .saturating_add(shortened_total(total, length))
    }

    /// When a wait of `length` would begin: at the last deadline, with this wait's allowance for rounding.
    #[inline]
    pub(super) fn beginning(&self, length: u64) -> u64 {
        self.started_at()
            .saturating_add(shortened_beginning(self.total, length))
    }

    /// Adds a leg of `length` that has ended to the total, and gives how long ago its deadline was.
    #[inline]
    pub(super) fn add_ended_leg(&mut self, length: u64) -> Duration {
        let now = self.clock().map_or(0, |clock| clock.read().now);
        let lateness = now.saturating_sub(self.deadline(length));
        self.total = self.total.saturating_add(length);
        Duration::from_nanos(lateness)
    }

    /// The fast path of [`Self::begin_leg`], which takes 8% off the cost of an interval's beat. It
    /// applies if the timeline has started on the polling coroutine's clock, and the leg's deadline
    /// is still ahead.
    ///
    /// Returns the clock's reading if the timer has begun. On `None`, nothing has changed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_begin_leg(
        &self,
        leg: &mut Leg,
        (waker, kind, site): (&Waker, WaitKind, Site),
        length: u64,
    ) -> Option<Reading> {
        let clock = self.clock().filter(|_| leg.waiter.is_idle())?;
        let (now, deadline) = (clock.read(), self.deadline(length));
        if deadline <= now.now || !Waiter::is_usual_timer(waker, clock) {
            return None;
        }
        (leg.waiter).start(Waiter::timer(waker, kind, site, deadline - now.now));
        (leg.is_timer, leg.deadline) = (true, deadline);
        Some(now)
    }

    /// Begins a leg of `length` at the time `now`. The leg ends at once if its deadline has passed.
    /// If the limit on instant waits has been reached, the leg first sleeps for a frame, and the
    /// caller then calls this again.
    ///
    /// `skip` lets an interval drop missed beats. It is given the leg's deadline, may add to
    /// `total`, and returns true if the deadline must be computed again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn begin_leg(
        &mut self,
        leg: &mut Leg,
        (waker, kind, site): (&Waker, WaitKind, Site),
        (length, now): (u64, u64),
        skip: impl FnOnce(&mut Self, &Poller, u64) -> bool,
    ) -> Poll<Duration> {
        let is_first_poll = leg.waiter.is_idle();
        if !is_first_poll {
            ready!(leg.waiter.poll(waker, kind));
        }
        let poller = Poller::new(waker, kind, site);
        ready!(poller.may_check(&mut leg.waiter, is_first_poll));
        leg.deadline = self.deadline(length);
        if skip(self, &poller, leg.deadline) {
            leg.deadline = self.deadline(length);
        }
        if leg.deadline > now || length == 0 {
            let ahead = leg.deadline.saturating_sub(now);
            let clock = self.clock().unwrap_or(poller.scope());
            leg.waiter.start(poller.timer(clock, ahead));
            leg.is_timer = true;
            return Poll::Pending;
        }
        if is_first_poll {
            poller.count_instant();
        }
        Poll::Ready(self.end_leg(leg, length, now))
    }

    /// Ends a leg whose deadline has passed, and gives how long ago the deadline was.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end_leg(&mut self, leg: &mut Leg, length: u64, now: u64) -> Duration {
        leg.is_timer = false;
        self.total = self.total.saturating_add(length);
        Duration::from_nanos(now.saturating_sub(leg.deadline))
    }
}

/// The state of one wait on a timeline.
pub(super) struct Leg {
    pub waiter: Waiter,
    /// While set, `waiter` is the timer for `deadline`. Otherwise `waiter` is idle, or sleeps for a
    /// frame because the limit on instant waits was reached.
    pub is_timer: bool,
    /// When the leg ends, on the timeline's clock.
    pub deadline: u64,
}

impl Leg {
    pub const IDLE: Self = Self {
        waiter: Waiter::IDLE,
        is_timer: false,
        deadline: 0,
    };
}

/// The future of [`Timeline::wait`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct TimelineWait<'a> {
    timeline: &'a mut Timeline,
    length: u64,
    site: Site,
    /// `None` once the wait has ended.
    leg: Option<Leg>,
}

impl Future for TimelineWait<'_> {
    type Output = Duration;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Duration> {
        let (this, kind) = (self.get_mut(), WaitKind::Timeline);
        let Some(leg) = &mut this.leg else {
            polled_after_its_end(kind)
        };
        let now = this.timeline.start(kind).now;
        let lateness = if leg.is_timer {
            ready!(leg.waiter.poll(cx.waker(), kind));
            this.timeline.end_leg(leg, this.length, now)
        } else {
            let poll = (cx.waker(), kind, this.site);
            if (this.timeline.try_begin_leg(leg, poll, this.length)).is_some() {
                return Poll::Pending;
            }
            ready!((this.timeline).begin_leg(leg, poll, (this.length, now), |_, _, _| false))
        };
        this.leg = None;
        Poll::Ready(lateness)
    }
}

impl FusedFuture for TimelineWait<'_> {
    fn is_terminated(&self) -> bool {
        self.leg.is_none()
    }
}

opaque_debug!(Timeline);
opaque_debug!(TimelineWait<'a>);
