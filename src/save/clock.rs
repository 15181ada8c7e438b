//! A script's clock, worked out from that of `Scripts`. So it is not touched while the script sleeps.

use serde::{Deserialize, Serialize};

use crate::runtime::manual::Work;
use crate::save::orders::is_time_scale;
use crate::time::{Advance, ClockFormula, Dt, END_OF_TIME, NEVER, Reading, as_f32};

/// No skip and no save takes a count of frames beyond this, so sums of counts cannot overflow.
const MOST_FRAMES: u64 = 1 << 62;

/// The `dt` of a skip's extra frames. It is part of every history, and so is fixed.
const SKIP_DT: Dt = (16_666_667, 1.0 / 60.0);

/// All that a script can read of its clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::save) struct Moment {
    pub frame: u64,
    pub now: u64,
    pub delta: u64,
    /// What `delta()` gives.
    pub seconds: f32,
}

impl Moment {
    pub const START: Self = Self {
        frame: 0,
        now: 0,
        delta: 0,
        seconds: 0.0,
    };

    /// So many frames later, of which the last took `delta` and the others `idle` in all. `None` if
    /// no clock can move like that.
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

    /// The same frame and time, once the frame is over.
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
    fn reading(self) -> Reading {
        let Self {
            frame, now, delta, ..
        } = self;
        Reading { now, delta, frame }
    }
}

/// The frame and the time of `Scripts` at which a sleeper may have work, whichever comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::save) struct Alarm {
    pub frame: u64,
    pub time: u64,
}

impl Alarm {
    pub const NONE: Self = Self {
        frame: NEVER,
        time: NEVER,
    };

    #[inline]
    pub fn has_arrived(self, present: Moment) -> bool {
        self.frame <= present.frame || self.time <= present.now
    }
}

/// `None` while it has always shown the same as `Scripts`. This is part of the save format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::save) struct ScriptClock(Option<Anchor>);

/// What both clocks showed when the script was last paused, scaled or skipped, and its pace since.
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

/// In each method, `outer` is the present of `Scripts`.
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

    /// It must not have been changed during `outer`'s last step.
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

    /// The same for a clock from a save. `None` if no history leads to it.
    pub fn checked_read(&self, outer: Moment) -> Option<Moment> {
        let is_possible = |anchor: Anchor| {
            anchor.outer_frame <= outer.frame
                && anchor.outer_now <= outer.now
                && anchor.frame <= 2 * MOST_FRAMES
                && anchor.now <= END_OF_TIME
                && is_time_scale(anchor.scale)
        };
        (outer.frame <= MOST_FRAMES && self.0.is_none_or(is_possible)).then(|| self.read(outer))
    }

    /// Gives it another pace from the next frame on.
    pub fn set(&mut self, outer: Moment, scale: f32, is_paused: bool) {
        if (scale, is_paused) != (self.scale(), self.is_paused()) {
            self.anchor(outer, 0);
            (self.0.iter_mut()).for_each(|it| (it.scale, it.is_paused) = (scale, is_paused));
        }
    }

    /// Moves its anchor to the present, and then on by so many extra frames.
    pub fn anchor(&mut self, outer: Moment, extra_frames: u64) -> Moment {
        let before = self.read(outer.at_rest());
        let advance = (self.formula().detached(outer.reading())).advance(extra_frames, SKIP_DT);
        let now = before.now.saturating_add(advance.elapsed).min(END_OF_TIME);
        let frame = before.frame + extra_frames;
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

    /// How many extra frames it is from `work`, unless none would bring that.
    pub fn extra_frames_to(&self, outer: Moment, work: &Work) -> Option<u64> {
        if self.is_paused() || self.scale() == 0.0 {
            return None;
        }
        let frame = self.read(outer.at_rest()).frame;
        let to_time = match self
            .formula()
            .detached(outer.reading())
            .parent_time(work.time)
        {
            _ if work.is_ready => 1,
            NEVER => NEVER,
            elapsed => elapsed.div_ceil(SKIP_DT.0),
        };
        let frames = to_time.min(work.frame.saturating_sub(frame)).max(1);
        (frames <= MOST_FRAMES.saturating_sub(frame)).then_some(frames)
    }

    /// When the deadlines of `work` come, on the clock of `Scripts`.
    #[inline]
    pub fn alarm_for(&self, work: &Work) -> Alarm {
        let formula = self.formula();
        Alarm {
            frame: formula.parent_frame(work.frame),
            time: formula.parent_time(work.time),
        }
    }
}
