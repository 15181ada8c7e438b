//! Finds the clocks whose system a run condition has stopped, as `run_if(in_state(Playing))` may. Phases,
//! such as `Phase::LATE`, pass over those clocks. A change of the condition is noticed when the system's
//! schedule next runs.
//!
//! Bevy does not report that it has passed over a system. So each clock's system notes when it runs. A
//! clock is *open* if its system ran the last time that its schedule ran.

use std::cell::Cell;

use corotick::Phase;

use crate::clock::Clock;

#[derive(Default)]
pub(super) struct Gates {
    /// How many of Bevy's frames have ended.
    frame: Cell<u64>,
    /// For each clock: the frame in which its system last ran, or `None` if the clock has been closed since.
    ran_in: [Cell<Option<u64>>; 3],
}

impl Gates {
    /// Notes that the clock's system is running.
    pub fn open(&self, clock: Clock) {
        self.ran_in[clock.index()].set(Some(self.frame.get()));
    }

    /// Closes the fixed clock until its system runs. Call this at the start of each fixed step. A frame has
    /// any number of fixed steps, so a frame's number cannot show whether the system ran in the latest
    /// step.
    pub fn close_fixed(&self) {
        self.ran_in[Clock::Fixed.index()].set(None);
    }

    pub fn end_frame(&self) {
        self.frame.set(self.frame.get() + 1);
    }

    /// Whether `clock` is open at the place of `phase` in the frame.
    pub fn is_open(&self, clock: Clock, phase: Phase) -> bool {
        // `Phase::FIXED` comes before `Update`, so `Update` last ran in the frame before.
        let frames_back = u64::from(phase == Phase::FIXED);
        (self.ran_in[clock.index()].get())
            .is_some_and(|frame| clock == Clock::Fixed || frame + frames_back >= self.frame.get())
    }
}
