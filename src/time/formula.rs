//! How one clock follows another. A clock is computed from its parent's, never ticked.

use super::seconds::as_f32;
use super::{Dt, END_OF_TIME, NEVER};

/// What a clock shows during one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    pub now: u64,
    /// How far `now` moved in this tick.
    pub delta: u64,
    pub frame: u64,
}

/// How far a clock goes when it is stepped by itself, in one frame or over many.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Advance {
    pub frames: u64,
    pub elapsed: u64,
    /// The part of `elapsed` that falls in the last frame, and the same in seconds.
    pub delta: u64,
    pub seconds: f32,
    /// The fraction of a nanosecond that is left over afterwards, in 2^-64ths.
    pub carry: u64,
}

impl Advance {
    /// With its last frame shortened, so that it is `elapsed` long in all.
    pub fn cut_to(self, elapsed: u64) -> Self {
        if elapsed >= self.elapsed {
            return self;
        }
        let delta = self.delta.saturating_sub(self.elapsed - elapsed);
        Self {
            frames: self.frames,
            elapsed,
            delta,
            seconds: as_f32(delta),
            carry: 0,
        }
    }
}

/// `time = anchor + floor(carry + (parent's time - parent_anchor) * scale)`, in exact integers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ClockFormula {
    /// If so, the other fields need not be read.
    is_direct: bool,
    is_stopped: bool,
    scale: f32,
    anchor: u64,
    parent_anchor: u64,
    /// The fraction of a nanosecond that was left over at the anchor, in 2^-64ths.
    carry: u64,
    /// The frames that it and its parent showed at the anchor.
    frame: u64,
    parent_frame: u64,
}

impl Default for ClockFormula {
    fn default() -> Self {
        Self::DIRECT
    }
}

impl ClockFormula {
    /// Shows the same as its parent.
    pub const DIRECT: Self = Self {
        is_direct: true,
        anchor: 0,
        parent_anchor: 0,
        carry: 0,
        frame: 0,
        parent_frame: 0,
        scale: 1.0,
        is_stopped: false,
    };

    /// Whether it has always shown the same as its parent.
    #[inline]
    pub fn is_direct(&self) -> bool {
        self.is_direct
    }

    /// Whether it keeps pace with its parent.
    #[inline]
    pub fn is_level(&self) -> bool {
        !self.is_stopped && self.scale == 1.0
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// The gear that carries on from this one, at the parent's present, with other settings.
    pub fn shifted(&self, parent: Reading, scale: f32, is_stopped: bool) -> Self {
        let (time, carry) = self.time_and_carry(parent.now);
        let frame = self.frame(parent.frame);
        Self {
            is_direct: false,
            anchor: time,
            parent_anchor: parent.now,
            carry,
            frame,
            parent_frame: parent.frame,
            scale,
            is_stopped,
        }
    }

    /// The same settings, for a clock that has been moved to `own` while its parent stood still.
    pub fn moved_to(&self, own: Reading, carry: u64, parent: Reading) -> Self {
        Self {
            is_direct: false,
            anchor: own.now,
            parent_anchor: parent.now,
            carry,
            frame: own.frame,
            parent_frame: parent.frame,
            ..*self
        }
    }

    /// The gear that carries on from this one, running, below a parent that starts from 0.
    pub fn detached(&self, parent: Reading) -> Self {
        let formula = self.shifted(parent, self.scale, false);
        Self {
            anchor: formula.anchor.min(END_OF_TIME),
            parent_anchor: 0,
            parent_frame: 0,
            ..formula
        }
    }

    /// How far a detached gear goes in so many steps of its parent's.
    pub fn advance(&self, frames: u64, (nanos, seconds): Dt) -> Advance {
        let before = self.time(nanos.saturating_mul(frames.saturating_sub(1)));
        let (after, carry) = self.time_and_carry(nanos.saturating_mul(frames));
        let delta = after - before;
        Advance {
            frames,
            elapsed: after - self.anchor,
            delta,
            seconds: if delta == nanos {
                seconds
            } else {
                as_f32(delta)
            },
            carry,
        }
    }

    /// The reading for a tick that began after the last shift.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self, parent: Reading) -> Reading {
        if self.is_direct {
            return parent;
        }
        let time = |parent_now| self.time_and_carry(parent_now).0.min(END_OF_TIME);
        let (now, before) = (time(parent.now), time(parent.now - parent.delta));
        Reading {
            now,
            delta: now - before,
            frame: self.frame(parent.frame),
        }
    }

    /// The time when the parent shows `parent_now`, or [`NEVER`] if that overflows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn time(&self, parent_now: u64) -> u64 {
        if self.is_direct {
            return parent_now;
        }
        self.time_and_carry(parent_now).0
    }

    /// The parent's first time at which this clock has reached `time`, or an earlier one if that
    /// is before the last shift.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parent_time(&self, time: u64) -> u64 {
        if self.is_direct {
            return time;
        }
        if self.is_stopped || time == NEVER {
            return NEVER;
        }
        let ahead = time.saturating_sub(self.anchor);
        let elapsed = if self.scale == 1.0 || ahead == 0 {
            ahead
        } else {
            self.unscale(ahead)
        };
        self.parent_anchor.saturating_add(elapsed)
    }

    /// The parent's frame in which this clock reaches `frame`.
    pub fn parent_frame(&self, frame: u64) -> u64 {
        if self.is_stopped || frame == NEVER {
            NEVER
        } else {
            (self.parent_frame).saturating_add(frame.saturating_sub(self.frame))
        }
    }

    #[inline]
    fn frame(&self, parent_frame: u64) -> u64 {
        if self.is_stopped {
            self.frame
        } else {
            (self.frame.saturating_add(parent_frame - self.parent_frame)).min(END_OF_TIME)
        }
    }

    #[inline]
    fn time_and_carry(&self, parent_now: u64) -> (u64, u64) {
        let elapsed = parent_now - self.parent_anchor;
        let (whole, carry) = if self.is_stopped {
            (0, self.carry)
        } else if self.scale == 1.0 {
            (elapsed, self.carry)
        } else {
            self.apply_scale(elapsed)
        };
        (self.anchor.saturating_add(whole), carry)
    }

    fn apply_scale(&self, elapsed: u64) -> (u64, u64) {
        let scaled = self
            .fixed_scale()
            .saturating_mul(elapsed.into())
            .saturating_add(self.carry.into());
        ((scaled >> 64) as u64, scaled as u64)
    }

    fn unscale(&self, ahead: u64) -> u64 {
        let needed = (u128::from(ahead) << 64) - u128::from(self.carry);
        match self.fixed_scale() {
            0 => NEVER,
            scale => u64::try_from(needed.div_ceil(scale)).unwrap_or(NEVER),
        }
    }

    /// The scale in 2^-64ths, which is exact for every `f32` from 2^-41 to 2^64.
    fn fixed_scale(&self) -> u128 {
        // By its bits, since converting a float to a `u128` is a long call.
        let bits = self.scale.to_bits();
        let mantissa = u128::from(bits & 0x7f_ffff | 0x80_0000);
        match (bits >> 23 & 0xff) as i32 - 86 {
            105.. => u128::MAX,
            up @ 0.. => mantissa << up,
            down => mantissa >> down.unsigned_abs(),
        }
    }
}
