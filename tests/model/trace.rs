//! What a program observes, in terms that belong to neither executor.

use crate::coverage::Feature;
use std::any::Any;
use std::time::Duration;

#[derive(Default)]
pub struct Trace {
    /// Each with the number of the coroutine behind it, in spawn order from 1, or 0 for the game loop.
    pub events: Vec<(u32, Event)>,
    /// The answers of `next_wake`, from zero for `NextFrame` to the maximum for `Idle`.
    pub sleeps: Vec<Duration>,
    /// The futures, outputs, guards, engines and signal values that were made, and those that were dropped.
    pub made: u32,
    pub dropped: u32,
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The game loop starts the command with this index.
    Command(usize),
    Polled {
        time: Time,
        real_delta: Float,
    },
    Clock(Time),
    Spawned(u32, Status),
    Ended(Feature, Outcome),
    Tested(bool),
    Tweened(Float),
    Dropped(Probe),
    Borrowed(u32),
    Refused(Feature),
    Status(Status),
    Scope {
        len: usize,
        is_paused: bool,
        is_manual: bool,
        is_skipping: bool,
        scale: f32,
        effective_scale: Float,
        time: Time,
    },
    FreePermits(usize),
    Report {
        resumed: usize,
        finished: usize,
        deferred: usize,
        invalid_dt: bool,
        skips_given_up: usize,
    },
    /// How many scopes of a snapshot say that their skips gave up.
    GaveUp(usize),
    EngineCalled(Float),
    Executor {
        len: usize,
        time: Time,
    },
    Alive {
        status: Status,
        is_paused: bool,
    },
    Raised(String),
    Handled(String),
}

#[derive(Debug, PartialEq)]
pub struct Time {
    pub frame: u64,
    pub now: Duration,
    pub delta: Float,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Done,
    Late(Duration),
    Value(Option<u32>),
    Cancelled,
    Panicked(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    Future,
    Output,
    Guard,
    Engine,
}

#[derive(Debug, PartialEq)]
pub enum Status {
    Ready,
    Running,
    Finished,
    Cancelled,
    Panicked,
}

/// Equal within rounding, since no formula is promised. Exactly 1.0 is, at the end of a tween.
#[derive(Debug)]
pub struct Float(pub f32);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        let tolerance = if self.0 == 1.0 || other.0 == 1.0 {
            0.0
        } else {
            2e-6
        };
        (self.0 - other.0).abs() <= tolerance * self.0.max(1e-3)
    }
}

pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    formatted.or(literal).unwrap_or("no message").to_owned()
}
