//! How one clock follows another. A clock is computed from its parent's, never ticked.

use super::{END_OF_TIME, NEVER};

/// What a clock shows during one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    pub now: u64,
    /// How far `now` moved in this tick.
    pub delta: u64,
    pub frame: u64,
}

/// `time = anchor + floor(carry + (parent's time - parent_anchor) * scale)`, in exact integers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Gear {
    /// If so, the other fields need not be read.
    is_direct: bool,
    paused: bool,
    scale: f32,
    anchor: u64,
    parent_anchor: u64,
    /// The fraction of a nanosecond that was left over at the anchor, in 2^-64ths.
    carry: u64,
    /// While paused, the frame; otherwise, how many frames the parent is ahead.
    frames: u64,
}

impl Gear {
    /// Shows the same as its parent.
    pub const DIRECT: Self = Self {
        is_direct: true,
        anchor: 0,
        parent_anchor: 0,
        carry: 0,
        frames: 0,
        scale: 1.0,
        paused: false,
    };

    /// Whether it has always shown the same as its parent.
    #[inline(always)]
    pub fn is_direct(&self) -> bool {
        self.is_direct
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// The gear that carries on from this one, at the parent's present, with other settings.
    pub fn shifted(&self, parent: Reading, scale: f32, paused: bool) -> Self {
        let (time, carry) = self.time_and_carry(parent.now);
        let frame = self.frame(parent.frame);
        Self {
            is_direct: false,
            anchor: time,
            parent_anchor: parent.now,
            carry,
            frames: if paused { frame } else { parent.frame - frame },
            scale,
            paused,
        }
    }

    /// The reading for a tick that began after the last shift.
    #[inline(always)]
    pub fn read(&self, parent: Reading) -> Reading {
        if self.is_direct {
            return parent;
        }
        let now = self.time(parent.now).min(END_OF_TIME);
        let before = self.time(parent.now - parent.delta).min(END_OF_TIME);
        Reading {
            now,
            delta: now - before,
            frame: self.frame(parent.frame),
        }
    }

    /// The time when the parent shows `parent_now`, or [`NEVER`] if that overflows.
    #[inline]
    pub fn time(&self, parent_now: u64) -> u64 {
        self.time_and_carry(parent_now).0
    }

    /// The parent's first time at which this clock has reached `time`, or an earlier one if that
    /// is before the last shift.
    #[inline(always)]
    pub fn parent_time(&self, time: u64) -> u64 {
        if self.is_direct {
            return time;
        }
        if self.paused || time == NEVER {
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
        if self.paused {
            NEVER
        } else {
            frame.saturating_add(self.frames)
        }
    }

    #[inline]
    fn frame(&self, parent_frame: u64) -> u64 {
        if self.paused {
            self.frames
        } else {
            parent_frame - self.frames
        }
    }

    #[inline]
    fn time_and_carry(&self, parent_now: u64) -> (u64, u64) {
        let elapsed = parent_now - self.parent_anchor;
        let (whole, carry) = if self.paused {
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
        (f64::from(self.scale) * (1_u128 << 64) as f64) as u128
    }
}
