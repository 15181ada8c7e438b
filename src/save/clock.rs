//! A script's clock, which is computed from the clock of `Scripts` whenever it is read.
//!
//! A sleeping script therefore needs no update in a tick. In this file, *outer* means the clock of
//! `Scripts`. For example, a script is given scale 2 at outer time 10 s, when its own time is also
//! 10 s. Those values become its [`Anchor`]. At outer time 13 s, its clock reads 10 + 2 × 3 = 16 s.

use serde::{Deserialize, Serialize};

use crate::runtime::manual::Work;
use crate::save::orders::is_time_scale;
use crate::time::{Advance, ClockFormula, Dt, END_OF_TIME, NEVER, Reading, as_f32};

/// The highest frame number that the clock of `Scripts` can reach. It is also the most frames by
/// which skips can put a script's clock ahead of that clock. So sums of frames cannot overflow.
///
/// Only a forged save gets near the limit. The clock then stops, as it does at `END_OF_TIME`,
/// because a save from a later frame would not load.
pub(super) const FRAME_LIMIT: u64 = 1 << 62;

/// All that a script can read of its clock: `frame()`, `now()` and `delta()`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moment {
    pub frame: u64,
    /// The time in nanoseconds.
    pub now: u64,
    /// The length of the current frame in nanoseconds. It is 0 between frames.
    pub delta: u64,
    /// What `delta()` returns. It can differ from `delta` by rounding, as it keeps the host's
    /// `f32`.
    pub seconds: f32,
}

impl Moment {
    pub const START: Self = Self {
        frame: 0,
        now: 0,
        delta: 0,
        seconds: 0.0,
    };

    /// The moment `frames` frames later. The last of those frames took `delta`, and the earlier
    /// ones took `idle` together. Returns `None` if no clock can move like that.
    #[inline]
    pub fn after(self, frames: u64, idle: u64, delta: u64, seconds: f32) -> Option<Self> {
        let elapsed = idle.checked_add(delta)?;
        let after = Self {
            frame: self.frame.checked_add(frames)?,
            now: self.now.checked_add(elapsed)?,
            delta,
            seconds,
        };
        let is_length = seconds.is_finite() && seconds >= 0.0;
        (after.now <= END_OF_TIME && is_length && (frames != 0 || elapsed == 0)).then_some(after)
    }

    /// This moment once its frame is over: the frame and the time stay, and the delta is 0.
    #[inline]
    pub fn at_rest(self) -> Self {
        Self {
            delta: 0,
            seconds: 0.0,
            ..self
        }
    }

    #[inline]
    pub fn is_after(self, other: Self) -> bool {
        self.frame > other.frame || self.now > other.now
    }

    /// What moves a scope's clock from this moment to `later`.
    #[inline]
    pub fn advance_to(self, later: Self) -> Advance {
        Advance {
            frames: later.frame - self.frame,
            elapsed: later.now - self.now,
            delta: later.delta,
            seconds: later.seconds,
            carry: 0,
        }
    }

    #[inline]
    pub fn reading(self) -> Reading {
        let Self {
            frame, now, delta, ..
        } = self;
        Reading { now, delta, frame }
    }
}

/// When a sleeping script may next have work: at this outer frame or this outer time, whichever
/// comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Alarm {
    pub frame: u64,
    pub time: u64,
}

impl Alarm {
    /// An alarm that never arrives.
    pub const NONE: Self = Self {
        frame: NEVER,
        time: NEVER,
    };

    #[inline]
    pub fn has_arrived(self, present: Moment) -> bool {
        self.frame <= present.frame || self.time <= present.now
    }
}

/// A script's clock. It holds `None` while the script has never been paused, scaled or skipped, and
/// then it reads the same as the outer clock. A child starts with a copy of its parent's clock. This type
/// is part of the save format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct ScriptClock(Option<Anchor>);

/// What both clocks showed when the script was last paused, scaled or skipped, and the script's
/// speed since then.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Anchor {
    outer_frame: u64,
    outer_now: u64,
    frame: u64,
    now: u64,
    /// The fraction of a nanosecond beyond `now`, in 2^-64ths.
    carry: u64,
    scale: f32,
    is_paused: bool,
}

impl Anchor {
    /// [`ScriptClock::advance`] for the commonest extra frame: one that follows another in the same tick,
    /// at a scale of 1, and far from the limits of a clock. In any other case this changes nothing, and
    /// returns `None`.
    #[inline]
    fn next_at_scale_1(&mut self, outer: Moment, (delta, seconds): Dt) -> Option<Moment> {
        let (frame, now) = (self.frame.saturating_add(1), self.now.saturating_add(delta));
        let applies = (self.outer_frame, self.outer_now) == (outer.frame, outer.now)
            && self.scale == 1.0
            && !self.is_paused
            && frame <= FRAME_LIMIT
            && now <= END_OF_TIME;
        applies.then(|| {
            (self.frame, self.now) = (frame, now);
            Moment {
                frame,
                now,
                delta,
                seconds,
            }
        })
    }
}

/// In each method, `outer` is what the clock of `Scripts` shows now.
impl ScriptClock {
    #[inline]
    fn formula(&self) -> ClockFormula {
        let Some(anchor) = &self.0 else {
            return ClockFormula::DIRECT;
        };
        let at = |frame, now| Reading {
            frame,
            now,
            delta: 0,
        };
        let (own, outer) = (
            at(anchor.frame, anchor.now),
            at(anchor.outer_frame, anchor.outer_now),
        );
        let formula = ClockFormula::DIRECT.shifted(outer, anchor.scale, anchor.is_paused);
        formula.moved_to(own, anchor.carry, outer)
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.0.is_some_and(|anchor| anchor.is_paused)
    }

    pub fn scale(&self) -> f32 {
        self.0.map_or(1.0, |anchor| anchor.scale)
    }

    /// What the script's clock shows. The delta is right only if the scale and the pause have not
    /// changed since `outer`'s frame began.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self, outer: Moment) -> Moment {
        if self.0.is_none() {
            return outer;
        }
        let Reading { now, delta, frame } = self.formula().read(outer.reading());
        let seconds = match delta {
            _ if self.is_paused() => 0.0,
            _ if delta == outer.delta => outer.seconds,
            _ => as_f32(delta),
        };
        Moment {
            frame,
            now,
            delta,
            seconds,
        }
    }

    /// As [`read`](Self::read), for a clock from a save. Returns `None` if no game could have
    /// produced the clock.
    pub fn checked_read(&self, outer: Moment) -> Option<Moment> {
        let is_possible = |anchor: Anchor| {
            anchor.outer_frame <= outer.frame
                && anchor.outer_now <= outer.now
                && anchor.frame.saturating_sub(anchor.outer_frame) <= FRAME_LIMIT
                && anchor.now <= END_OF_TIME
                && is_time_scale(anchor.scale)
        };
        (outer.frame <= FRAME_LIMIT && self.0.is_none_or(is_possible)).then(|| self.read(outer))
    }

    /// Changes the scale and the pause, from the next frame on.
    pub fn set(&mut self, outer: Moment, scale: f32, is_paused: bool) {
        if (scale, is_paused) != (self.scale(), self.is_paused()) {
            self.advance(outer, 0, Dt::default());
            (self.0.iter_mut()).for_each(|it| (it.scale, it.is_paused) = (scale, is_paused));
        }
    }

    /// Moves the anchor to the present, and then moves the script's clock on by `frames` extra frames
    /// of length `dt`. Returns what the clock then shows.
    #[inline]
    pub fn advance(&mut self, outer: Moment, frames: u64, dt: Dt) -> Moment {
        let next =
            (self.0.as_mut().filter(|_| frames == 1)).and_then(|it| it.next_at_scale_1(outer, dt));
        next.unwrap_or_else(|| self.advance_by_formula(outer, frames, dt))
    }

    fn advance_by_formula(&mut self, outer: Moment, frames: u64, dt: Dt) -> Moment {
        let before = self.read(outer.at_rest());
        let frames = frames.min(FRAME_LIMIT - before.frame.saturating_sub(outer.frame));
        let advance = (self.formula().detached(outer.reading())).advance(frames, dt);
        let now = before.now.saturating_add(advance.elapsed).min(END_OF_TIME);
        let frame = before.frame + frames;
        self.0 = Some(Anchor {
            outer_frame: outer.frame,
            outer_now: outer.now,
            frame,
            now,
            carry: advance.carry,
            scale: self.scale(),
            is_paused: self.is_paused(),
        });
        Moment {
            frame,
            now,
            delta: advance.delta.min(now - before.now),
            seconds: advance.seconds,
        }
    }

    /// How many extra frames of length `dt` it takes to reach `work`, or [`NEVER`].
    pub fn extra_frames_to(&self, outer: Moment, work: &Work, dt: Dt) -> u64 {
        if self.is_paused() {
            return NEVER;
        }
        let frame = self.read(outer.at_rest()).frame;
        work.frames_away(&self.formula().detached(outer.reading()), frame, dt)
    }

    /// Converts the deadlines of `work` from the script's clock to the outer clock.
    #[inline]
    pub fn alarm_for(&self, work: &Work) -> Alarm {
        let formula = self.formula();
        Alarm {
            frame: formula.parent_frame(work.frame),
            time: formula.parent_time(work.time),
        }
    }
}
