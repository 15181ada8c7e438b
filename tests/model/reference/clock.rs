//! Lengths of time, and a clock that follows its parent at a scale.

use crate::coverage::Feature;
use std::time::Duration;

/// Where clocks stop.
pub const END_OF_TIME: u64 = u64::MAX - 1;

/// Longer than any clock can count, yet safe to add up in a `u128`.
pub const FOREVER: u128 = 1 << 80;

pub trait Seconds: Copy {
    /// `None` if negative or NaN.
    fn nanos(self) -> Option<u128>;

    /// The length of a frame.
    fn step(self) -> Option<u128> {
        self.nanos()
    }

    /// The length of a wait, for which negative means zero.
    fn length(self) -> u128 {
        self.nanos().unwrap_or(0)
    }
}

impl Seconds for Duration {
    fn nanos(self) -> Option<u128> {
        let nanos = self.as_nanos();
        Some(u64::try_from(nanos).map_or(FOREVER, u128::from))
    }
}

impl Seconds for f64 {
    fn nanos(self) -> Option<u128> {
        if self.is_nan() || self < 0.0 {
            return None;
        }
        let whole = Duration::from_secs(self as u64);
        let fraction = Duration::from_nanos((self.fract() * 1e9).round() as u64);
        whole.saturating_add(fraction).nanos()
    }

    /// 1/n s, as an `f64` or an `f32`, is rounded up.
    fn step(self) -> Option<u128> {
        let rate = self.recip().round();
        let is_whole = self == rate.recip() || self == f64::from((rate as f32).recip());
        if is_whole && (1.0..=500.0).contains(&rate) {
            Feature::WholeRate.reach();
            return Some((1e9 / rate).ceil() as u128);
        }
        self.nanos()
    }
}

impl Seconds for f32 {
    fn nanos(self) -> Option<u128> {
        f64::from(self).nanos()
    }

    fn step(self) -> Option<u128> {
        f64::from(self).step()
    }
}

pub fn deadline(start: u64, length: u128) -> u128 {
    timeline_deadline(start, length, length)
}

/// For a wait of `length` on a timeline whose waits add up to `total`, this one included.
pub fn timeline_deadline(start: u64, total: u128, length: u128) -> u128 {
    const TEN_MINUTES: u128 = 600_000_000_000;
    let allowance = match length {
        ..=TEN_MINUTES => total.min(TEN_MINUTES) / 1_000_000,
        _ => 0,
    };
    u128::from(start) + total - allowance
}

/// The least number in `0..=limit` that passes a test which, once true, stays true.
pub fn least(limit: u128, passes: impl Fn(u128) -> bool) -> Option<u128> {
    let (mut low, mut high) = (0, limit);
    while low < high {
        let middle = (low + high) / 2;
        if passes(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    passes(low).then_some(low)
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub frame: u64,
    pub now: u64,
    /// What its last frame added to `now`.
    pub step: u64,
    /// The part of a nanosecond that scaling left over, in units of 2^-64.
    pub fraction: u64,
}

impl Clock {
    /// The whole nanoseconds and the fraction that a step of the parent comes to.
    pub fn scaled(&self, parent_step: u128, scale: f32) -> (u128, u64) {
        const ONE: f64 = (1u128 << 64) as f64;
        let scale = f64::from(scale) * ONE;
        // Many holds can make a scale finer than a clock's fraction, and then it is rounded down.
        let gain = (scale as u128)
            .saturating_mul(parent_step)
            .saturating_add(self.fraction.into());
        (gain >> 64, gain as u64)
    }

    /// Any number of frames, in which the parent's time goes on by `parent_step` in all.
    pub fn advance(&mut self, frames: u64, parent_step: u128, scale: f32) {
        let (step, fraction) = self.scaled(parent_step, scale);
        let now = self.now.saturating_add(step as u64).min(END_OF_TIME);
        *self = Clock {
            frame: self.frame.saturating_add(frames).min(END_OF_TIME),
            now,
            step: now - self.now,
            fraction,
        };
    }

    pub fn before_tick(&self) -> u64 {
        self.now - self.step
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    pub fn delta(&self) -> f32 {
        (self.step as f64 / 1e9) as f32
    }

    /// How far into the last tick a deadline that has passed fell, as a numerator and denominator.
    pub fn moment(&self, deadline: u128) -> (u128, u128) {
        let into_tick = deadline.saturating_sub(self.before_tick().into());
        (into_tick, self.step.max(1).into())
    }
}
