//! The clock of the game loop.

use std::thread;
use std::time::{Duration, Instant};

pub struct Pace {
    last_frame: Instant,
}

impl Pace {
    pub fn new() -> Self {
        let last_frame = Instant::now();
        Self { last_frame }
    }

    /// Sleeps until the next frame, and returns that frame's `dt`.
    pub fn next_frame(&mut self) -> f32 {
        thread::sleep(Duration::from_millis(16));
        let before = std::mem::replace(&mut self.last_frame, Instant::now());
        (self.last_frame - before).as_secs_f32().min(0.1)
    }
}
