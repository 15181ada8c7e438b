//! Timelines and intervals.

use super::bounds::{count_instant_end, throttle};
use super::clock::{Seconds, least, timeline_deadline};
use super::waits::{Listed, fraction, look_each_frame, own_clock, time_on};
use super::world::{Nature, Until, world};
use crate::coverage::Feature;
use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::time::Duration;

#[derive(Default)]
pub struct Timeline {
    /// The clock and the time of the first poll.
    origin: Option<(usize, u64)>,
    total: u128,
}

pub fn timeline() -> Timeline {
    Timeline::default()
}

fn frame_on(clock: usize) -> u64 {
    world(|w| w.clock(clock).frame)
}

impl Timeline {
    pub async fn wait(&mut self, secs: impl Seconds) -> Duration {
        self.origin();
        let has_waited = throttle(true).await;
        self.reach(secs.length(), has_waited).await;
        self.consume(secs.length())
    }

    pub async fn tween(&mut self, secs: impl Seconds, mut apply: impl FnMut(f32)) -> Duration {
        let ((clock, start), length) = (self.origin(), secs.length());
        let (from, to) = (
            timeline_deadline(start, self.total, length),
            timeline_deadline(start, self.total + length, length),
        );
        let mut may_end = length > 0;
        let look = || {
            let now = time_on(clock);
            let has_ended = std::mem::replace(&mut may_end, true) && to <= now.into();
            apply(if has_ended {
                1.0
            } else {
                fraction(now.saturating_sub(from as u64), length)
            });
            has_ended.then_some(())
        };
        look_each_frame(clock, Nature::Tween, look).await;
        self.consume(length)
    }

    fn origin(&mut self) -> (usize, u64) {
        let here = own_clock();
        *self.origin.get_or_insert((here, time_on(here)))
    }

    /// Returns false if the wait was polled neither in the frame in which it came up, nor between
    /// then and a turn that a pause had kept.
    async fn reach(&mut self, length: u128, has_waited: bool) -> bool {
        let (clock, start) = self.origin();
        let deadline = timeline_deadline(start, self.total + length, length);
        if length == 0 || deadline > time_on(clock).into() {
            let (listed, mut last_poll) = (Listed::new(Until::Time { clock, deadline }), None);
            return poll_fn(|cx| {
                let now = frame_on(clock);
                let before = last_poll.replace(now);
                listed
                    .poll(cx)
                    .map(|frame| frame == now || Some(frame) <= before)
            })
            .await;
        }
        Feature::TimelineCatchesUp.reach_if(!has_waited);
        count_instant_end(!has_waited);
        true
    }

    /// Returns the lateness.
    fn consume(&mut self, length: u128) -> Duration {
        let (clock, start) = self.origin();
        self.total += length;
        let deadline = timeline_deadline(start, self.total, length);
        Feature::LongTimeline.reach_if(self.total > 600_000_000_000);
        Duration::from_nanos(time_on(clock) - deadline as u64)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owes {
    ThisTick,
    Every,
    OneOfThisTick,
}

pub struct Interval {
    timeline: Timeline,
    period: u128,
    owes: Owes,
    /// The frame of the last poll.
    asked_in: Rc<Cell<u64>>,
    /// A bound has kept it from giving its beats, so it drops none until it has caught up.
    is_behind: bool,
}

pub fn interval(secs: impl Seconds) -> Interval {
    Interval {
        timeline: timeline(),
        period: secs.length(),
        owes: Owes::ThisTick,
        asked_in: Rc::default(),
        is_behind: false,
    }
}

impl Interval {
    pub fn catch_up(mut self) -> Self {
        self.owes = Owes::Every;
        self
    }

    pub fn skip_missed(mut self) -> Self {
        self.owes = Owes::OneOfThisTick;
        self
    }

    pub async fn tick(&mut self) -> Duration {
        let (clock, _) = self.timeline.origin();
        let (asked_in, asked_before) = (self.asked_in.clone(), Cell::new(0));
        let mut beat = std::pin::pin!(self.next_beat(clock, &asked_before));
        poll_fn(|cx| {
            asked_before.set(asked_in.replace(frame_on(clock)));
            beat.as_mut().poll(cx)
        })
        .await
    }

    async fn next_beat(&mut self, clock: usize, asked_before: &Cell<u64>) -> Duration {
        loop {
            let has_waited = throttle(true).await;
            let before_tick = world(|w| w.clock(clock).before_tick());
            if self.owes != Owes::Every && self.next_deadline() <= before_tick.into() {
                let deferred_in = world(|w| w.coroutines[w.current()].deferred_in);
                self.is_behind |= deferred_in >= Some(asked_before.get());
                self.is_behind &= frame_on(clock) <= asked_before.get() + 1;
                Feature::IntervalOwes.reach_if(self.is_behind);
                if !self.is_behind {
                    self.skip_through(before_tick);
                }
            }
            self.is_behind &= self.period > 0 && self.next_deadline() <= time_on(clock).into();
            // A beat that is not polled for in its own frame is no longer owed.
            if self.timeline.reach(self.period, has_waited).await || self.owes == Owes::Every {
                break;
            }
        }
        let lateness = self.timeline.consume(self.period);
        if self.owes == Owes::OneOfThisTick {
            self.skip_through(time_on(clock));
        }
        lateness
    }

    fn next_deadline(&mut self) -> u128 {
        timeline_deadline(
            self.timeline.origin().1,
            self.timeline.total + self.period,
            self.period,
        )
    }

    fn skip_through(&mut self, time: u64) {
        if self.period == 0 {
            return;
        }
        let (_, start) = self.timeline.origin();
        let next = self.timeline.total + self.period;
        let is_ahead = |skipped| {
            timeline_deadline(start, next + skipped * self.period, self.period) > time.into()
        };
        let skipped = least(2 * u128::from(time) / self.period, is_ahead).expect("far enough");
        Feature::IntervalSkips.reach_if(skipped > 0);
        self.timeline.total += skipped * self.period;
    }
}
