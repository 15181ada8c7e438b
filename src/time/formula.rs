//! How a clock follows its parent clock. A clock is computed from the parent's reading on demand,
//! so a tick does no work for a clock that nobody reads.
//!
//! The *anchor* is the last moment at which a clock's scale or pause changed, or at which the clock
//! was moved without its parent. A formula stores what both clocks showed at the anchor, and counts
//! on from there.

use super::seconds::as_f32;
use super::{Dt, END_OF_TIME, NEVER};

/// What a clock shows during one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    /// The time, in nanoseconds.
    pub now: u64,
    /// How far `now` moved in this frame.
    pub delta: u64,
    /// The frame number.
    pub frame: u64,
}

/// How far a clock moves while its parent stands still: in a step, or in one or more extra frames
/// of a skip.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Advance {
    /// How many frames pass.
    pub frames: u64,
    /// How many nanoseconds pass in all those frames together.
    pub elapsed: u64,
    /// The part of `elapsed` that falls in the last frame.
    pub delta: u64,
    /// `delta` in seconds.
    pub seconds: f32,
    /// The fraction of a nanosecond that is left over afterwards, in 2^-64ths.
    pub carry: u64,
}

impl Advance {
    /// Shortens the last frame, so that at most `elapsed` nanoseconds pass in all.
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

/// Computes a clock's reading from its parent's, in exact integers:
///
/// `time = anchor + floor(carry + (parent's time - parent_anchor) * scale)`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ClockFormula {
    /// While set, the clock has always shown what its parent shows, and the other fields need not
    /// be read.
    is_direct: bool,
    /// While set, the clock's time and frame stay as they were at the anchor.
    is_stopped: bool,
    /// How fast the clock runs compared with its parent, unless the clock is stopped.
    scale: f32,
    /// This clock's time at the anchor.
    anchor: u64,
    /// The parent's time at the anchor.
    parent_anchor: u64,
    /// The fraction of a nanosecond that was left over at the anchor, in 2^-64ths.
    carry: u64,
    /// This clock's frame at the anchor.
    frame: u64,
    /// The parent's frame at the anchor.
    parent_frame: u64,
}

impl Default for ClockFormula {
    fn default() -> Self {
        Self::DIRECT
    }
}

impl ClockFormula {
    /// The formula of a clock that shows what its parent shows.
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

    /// Whether the clock has always shown what its parent shows.
    #[inline]
    pub fn is_direct(&self) -> bool {
        self.is_direct
    }

    /// Whether the clock now runs at its parent's speed. The two may still show different times.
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

    /// The formula for this clock after a change of scale or pause. The new anchor is the moment at
    /// which the parent shows `parent`, so the clock does not jump.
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

    /// The formula for this clock after it has been moved to `own` while its parent stood still.
    /// The scale and the pause stay as they are.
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

    /// A formula that goes on from this clock's present reading, is not stopped, and follows an
    /// imaginary parent that starts at time 0 and frame 0. It is the input of [`Self::advance`].
    pub fn detached(&self, parent: Reading) -> Self {
        let formula = self.shifted(parent, self.scale, false);
        Self {
            anchor: formula.anchor.min(END_OF_TIME),
            parent_anchor: 0,
            parent_frame: 0,
            ..formula
        }
    }

    /// How far the clock moves when its parent has `frames` frames of the given `dt`. `self` must
    /// come from [`Self::detached`].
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

    /// The clock's reading, for a frame of the parent that began at the anchor or later.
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

    /// The clock's time when the parent shows `parent_now`, or [`NEVER`] on overflow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn time(&self, parent_now: u64) -> u64 {
        if self.is_direct {
            return parent_now;
        }
        self.time_and_carry(parent_now).0
    }

    /// The parent's first time at which this clock has reached `time`, or [`NEVER`] if the clock
    /// will not get there. For a `time` before the anchor, the result is only some time that has
    /// passed.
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

    /// The parent's frame in which this clock reaches `frame`, or [`NEVER`] if the clock is
    /// stopped.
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

    /// `carry + elapsed * scale`, as whole nanoseconds and a fraction in 2^-64ths.
    fn apply_scale(&self, elapsed: u64) -> (u64, u64) {
        let scaled = self
            .fixed_scale()
            .saturating_mul(elapsed.into())
            .saturating_add(self.carry.into());
        ((scaled >> 64) as u64, scaled as u64)
    }

    /// How much of the parent's time must pass after the anchor for this clock to move by `ahead`.
    fn unscale(&self, ahead: u64) -> u64 {
        let needed = (u128::from(ahead) << 64) - u128::from(self.carry);
        match self.fixed_scale() {
            0 => NEVER,
            scale => u64::try_from(needed.div_ceil(scale)).unwrap_or(NEVER),
        }
    }

    /// The scale in 2^-64ths, which is exact for every `f32` from 2^-41 to 2^64.
    fn fixed_scale(&self) -> u128 {
        // Work on the float's bits, because converting a float to a `u128` is a slow library call.
        let bits = self.scale.to_bits();
        let mantissa = u128::from(bits & 0x7f_ffff | 0x80_0000);
        match (bits >> 23 & 0xff) as i32 - 86 {
            105.. => u128::MAX,
            up @ 0.. => mantissa << up,
            down => mantissa >> down.unsigned_abs(),
        }
    }
}
