//! A steady beat.

use std::mem;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use super::timeline::{Leg, Timeline, timeline};
use super::tolerance::longest_total_ended_by;
use crate::observer::{self, Call};
use crate::raw::WakerRef;
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::time::{Reading, Seconds, length_of};
use crate::values::{Site, WaitKind};

const KIND: WaitKind = WaitKind::Interval;

/// Beats once every `secs`, without drift. The first beat comes one period after the first poll.
///
/// The interval delivers the beats that fall within the current tick, and drops earlier ones that
/// nobody asked for. So a fast gun shoots at the same rate whatever the frame rate, and saves up
/// nothing while the trigger is released. [`catch_up`](Interval::catch_up) and
/// [`skip_missed`](Interval::skip_missed) change which beats are delivered.
///
/// ```
/// # use corotick::{Executor, interval, with};
/// struct Shots(u32);
///
/// let (mut executor, mut shots) = (Executor::new(), Shots(0));
/// executor.spawn(async {
///     let mut gun = interval(0.01);
///     loop {
///         gun.tick().await;
///         with(|shots: &mut Shots| shots.0 += 1);
///     }
/// });
/// executor.flush();
/// for _ in 0..30 {
///     executor.tick_with(1.0 / 30.0, &mut shots);
/// }
/// assert_eq!(shots.0, 100);
/// ```
///
/// # Panics
///
/// If `secs` is NaN.
#[track_caller]
pub fn interval(secs: impl Seconds) -> Interval {
    Interval {
        period: observer::note_length(Call::Interval, length_of(secs, "interval")),
        site: Location::caller(),
        timeline: timeline(),
        owes: Owes::ThisTick,
        leg: Leg::IDLE,
        began_in: 0,
        last_poll: (0, 0),
        is_behind: false,
    }
}

/// See [`interval`]. It is also an endless [`Stream`] of its beats.
#[must_use = "an interval does nothing unless you await its `tick()`"]
pub struct Interval {
    /// Its total is the time of the last beat that was delivered or skipped.
    timeline: Timeline,
    /// The nanoseconds between beats.
    period: u64,
    owes: Owes,
    /// The wait for the next beat.
    leg: Leg,
    /// The frame in which the timer in `leg` began.
    began_in: u64,
    /// The time and the frame at which the interval was last asked for a beat.
    last_poll: (u64, u64),
    /// While set, a limit has deferred the coroutine before it could take all its beats. The missed
    /// beats are not the coroutine's fault, so none is skipped until the coroutine has caught up.
    is_behind: bool,
    /// Where the interval was built, which snapshots show when it is polled as a stream.
    site: Site,
}

/// Which of the beats whose time has passed are still delivered.
#[derive(PartialEq)]
enum Owes {
    /// All beats: see [`Interval::catch_up`].
    Everything,
    /// The beats that fall within the current tick. This is the default.
    ThisTick,
    /// The first beat that falls within the current tick: see [`Interval::skip_missed`].
    OneOfThisTick,
}

impl Interval {
    /// Waits for the next beat, and gives how long ago the beat was due.
    #[inline]
    #[track_caller]
    pub fn tick(&mut self) -> IntervalTick<'_> {
        IntervalTick {
            interval: Some(self),
            site: Location::caller(),
        }
    }

    /// Delivers every beat, however long nobody has asked: for income, or damage over time.
    #[cfg_attr(feature = "save", track_caller)]
    pub fn catch_up(mut self) -> Self {
        observer::note(Call::CatchUp);
        self.owes = Owes::Everything;
        self
    }

    /// Gives at most one beat in a tick: for an autosave, or planning a path.
    #[cfg_attr(feature = "save", track_caller)]
    pub fn skip_missed(mut self) -> Self {
        observer::note(Call::SkipMissed);
        self.owes = Owes::OneOfThisTick;
        self
    }

    #[inline]
    fn poll_beat(&mut self, cx: &Context<'_>, site: Site) -> Poll<Duration> {
        match self.leg.is_timer {
            true => self.poll_timer(cx.waker().into(), site),
            false => self.ask(cx.waker().into(), site),
        }
    }

    #[inline(never)]
    fn poll_timer(&mut self, waker: WakerRef, site: Site) -> Poll<Duration> {
        let now = self.timeline.start(KIND);
        let polled = self.leg.waiter.poll(&waker, KIND);
        if polled.is_ready() && self.owes != Owes::Everything && self.has_missed_its_beat(now) {
            self.leg = Leg::IDLE;
            return self.ask(waker, site);
        }
        self.last_poll = (now.now, now.frame);
        ready!(polled);
        let lateness = self.timeline.end_leg(&mut self.leg, self.period, now.now);
        self.give(lateness, now.now)
    }

    /// Gives a beat that is already owed, or starts the timer for the next beat.
    #[inline(never)]
    fn ask(&mut self, waker: WakerRef, site: Site) -> Poll<Duration> {
        let poll = (&*waker, KIND, site);
        let Some(now) = (self.timeline).try_begin_leg(&mut self.leg, poll, self.period) else {
            return self.ask_slow(waker, site);
        };
        self.last_poll = (now.now, now.frame);
        (self.began_in, self.is_behind) = (now.frame, false);
        Poll::Pending
    }

    #[inline(never)]
    fn ask_slow(&mut self, waker: WakerRef, site: Site) -> Poll<Duration> {
        let (now, period) = (self.timeline.start(KIND), self.period);
        let (_, last_frame) = mem::replace(&mut self.last_poll, (now.now, now.frame));
        let skip = |timeline: &mut Timeline, poller: &Poller, deadline| {
            let before = now.now - now.delta;
            if deadline > before || self.owes == Owes::Everything {
                return false;
            }
            let was_deferred = (poller.task.deferred_in()).is_some_and(|frame| frame >= last_frame);
            self.is_behind = (self.is_behind || was_deferred) && now.frame <= last_frame + 1;
            if !self.is_behind {
                skip_beats(timeline, period, before);
            }
            true
        };
        let poll = (&*waker, KIND, site);
        match (self.timeline).begin_leg(&mut self.leg, poll, (period, now.now), skip) {
            Poll::Ready(lateness) => self.give(lateness, now.now),
            Poll::Pending => {
                self.began_in = now.frame;
                self.is_behind &= !self.leg.is_timer;
                Poll::Pending
            }
        }
    }

    /// Delivers a beat. With `skip_missed`, the other beats up to `now` are dropped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn give(&mut self, lateness: Duration, now: u64) -> Poll<Duration> {
        if self.owes == Owes::OneOfThisTick {
            skip_beats(&mut self.timeline, self.period, now);
        }
        Poll::Ready(lateness)
    }

    /// Whether the beat of a timer that has fired is too old to deliver.
    ///
    /// Dropping a stream's `next()` leaves the timer going, so the timer may have fired many frames
    /// ago. Such a beat is dropped, with one exception: the interval was polled in the frame in
    /// which the beat fell due, but before the timer's turn.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_missed_its_beat(&self, now: Reading) -> bool {
        let deadline = self.leg.deadline;
        let came_now = deadline > now.now - now.delta || now.frame == self.began_in + 1;
        let was_asked_for = self.last_poll.0 >= deadline && self.last_poll.1 > self.began_in;
        !came_now && !was_asked_for
    }
}

/// Drops the beats that are due at the time `until`, by moving the timeline past them.
#[cold]
fn skip_beats(timeline: &mut Timeline, period: u64, until: u64) {
    if period != 0 && timeline.deadline(period) <= until {
        let passed = longest_total_ended_by(until - timeline.started_at(), period);
        timeline.total = timeline.total.max(passed / period * period);
    }
}

impl Stream for Interval {
    type Item = Duration;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Duration>> {
        let site = self.site;
        self.poll_beat(cx, site).map(Some)
    }
}

impl FusedStream for Interval {
    fn is_terminated(&self) -> bool {
        false
    }
}

/// The future of [`Interval::tick`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct IntervalTick<'a> {
    /// `None` once the wait has ended.
    interval: Option<&'a mut Interval>,
    site: Site,
}

impl Future for IntervalTick<'_> {
    type Output = Duration;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Duration> {
        let this = self.get_mut();
        let Some(interval) = &mut this.interval else {
            polled_after_its_end(KIND)
        };
        let lateness = ready!(interval.poll_beat(cx, this.site));
        this.interval = None;
        Poll::Ready(lateness)
    }
}

impl FusedFuture for IntervalTick<'_> {
    fn is_terminated(&self) -> bool {
        self.interval.is_none()
    }
}

impl Drop for IntervalTick<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(interval) = &mut self.interval {
            interval.leg = Leg::IDLE;
        }
    }
}

opaque_debug!(Interval);
opaque_debug!(IntervalTick<'a>);
