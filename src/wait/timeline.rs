//! Sequences of waits that do not drift.

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;

use crate::runtime::current::polled_after_its_end;
use crate::runtime::data::Node;
use crate::runtime::waiter::{Poller, Waiter};
use crate::time::{Reading, Seconds, length_of, shortened};
use crate::values::{Site, WaitKind};

/// A sequence of waits, each of which counts from the deadline of the one before.
///
/// A chain of [`wait_seconds`](crate::wait_seconds) loses part of a frame at each step. A timeline
/// loses nothing, and if a long frame puts it behind, its waits end at once until it has caught up.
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
    /// The clock, and its time at the start.
    start: Option<(Rc<Node>, u64)>,
    /// The sum of the waits that have ended.
    pub(super) total: u64,
}

impl Timeline {
    /// Waits until `secs` after the previous deadline, and gives how late it then is.
    ///
    /// A zero or negative length waits a frame. A wait that is dropped leaves the timeline where
    /// it was.
    ///
    /// # Panics
    ///
    /// If `secs` is NaN.
    #[track_caller]
    pub fn wait(&mut self, secs: impl Seconds) -> TimelineWait<'_> {
        TimelineWait {
            length: length_of(secs, "Timeline::wait"),
            site: Location::caller(),
            timeline: self,
            leg: Some(Leg::Built),
        }
    }

    /// Its start, and what its clock shows, once it has started.
    pub(super) fn reading(&self) -> Option<(u64, Reading)> {
        let (clock, start) = self.start.as_ref()?;
        Some((*start, clock.read()))
    }

    /// Polls one wait of `length`. `skip` may add to the total just before the wait looks.
    pub(super) fn poll_leg(
        &mut self,
        leg: &mut Leg,
        poller: Poller,
        length: u64,
        skip: impl FnOnce(&mut Self),
    ) -> Poll<Duration> {
        let scope = &poller.task.scope;
        let (clock, start) = (self.start)
            .get_or_insert_with(|| (Rc::clone(scope), scope.read().now))
            .clone();
        let is_first_poll = matches!(leg, Leg::Built);
        match leg {
            Leg::Built => {
                if let Some(pause) = poller.forced_pause() {
                    *leg = Leg::Paused(pause);
                    return Poll::Pending;
                }
            }
            Leg::Paused(waiter) | Leg::Waiting(waiter) => {
                ready!(waiter.poll(poller.waker, poller.kind));
            }
        }
        let has_waited = matches!(std::mem::replace(leg, Leg::Built), Leg::Waiting(_));
        if !has_waited {
            skip(self);
        }
        let total = self.total.saturating_add(length);
        let (deadline, now) = (start.saturating_add(shortened(total)), clock.read().now);
        if !has_waited && (deadline > now || length == 0) {
            *leg = Leg::Waiting(Waiter::timer(poller, &clock, |now| deadline.max(now)));
            return Poll::Pending;
        }
        if is_first_poll {
            poller.count_instant_wait();
        }
        self.total = total;
        Poll::Ready(Duration::from_nanos(now - deadline))
    }
}

/// The state of one wait on a timeline.
pub(super) enum Leg {
    Built,
    /// It must let a frame pass before it looks at the clock.
    Paused(Waiter),
    Waiting(Waiter),
}

/// The future of [`Timeline::wait`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct TimelineWait<'a> {
    timeline: &'a mut Timeline,
    length: u64,
    site: Site,
    /// `None` once it has ended.
    leg: Option<Leg>,
}

impl Future for TimelineWait<'_> {
    type Output = Duration;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Duration> {
        let (this, kind) = (self.get_mut(), WaitKind::Timeline);
        let Some(leg) = &mut this.leg else {
            polled_after_its_end(kind)
        };
        let lateness = ready!(Poller::with(cx.waker(), kind, this.site, |poller| {
            this.timeline.poll_leg(leg, poller, this.length, |_| {})
        }));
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
