//! The coroutines that workloads are made of, and how many resumes each should count.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::contestants::{Contestant, DT};

pub const HOUR: u16 = 3600;
pub const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// Only ever loaded and stored. Whether a thread-local is inlined would vary from build to build.
static WORK: AtomicU64 = AtomicU64::new(0);

pub fn add_work(amount: u64) {
    WORK.store(work_done() + amount, Relaxed);
}

pub fn count() {
    add_work(1);
}

pub fn work_done() -> u64 {
    WORK.load(Relaxed)
}

pub async fn mover<F: Future>(next_frame: impl Fn() -> F, on_resume: impl Fn()) {
    loop {
        next_frame().await;
        on_resume();
    }
}

pub async fn brief<C: Contestant>(on_resume: impl Fn()) {
    C::next_frame().await;
    on_resume();
}

// An `async fn` would store its argument twice, and memory is measured.
#[expect(clippy::manual_async_fn)]
pub fn sleeper<C: Contestant>(mut naps: Naps, on_resume: impl Fn()) -> impl Future<Output = ()> {
    async move {
        loop {
            C::wait_seconds(naps.next_seconds()).await;
            on_resume();
        }
    }
}

/// Counts its start as well as its end, which shows both that it began and that it never got there.
pub async fn waiter<C: Contestant, const SECONDS: u16>() {
    count();
    C::wait_seconds(SECONDS.into()).await;
    count();
}

/// A 32-bit xorshift generator.
#[derive(Clone)]
pub struct Dice(u32);

impl Dice {
    pub fn seeded(index: u64) -> Self {
        // An odd multiplier scatters the seeds, and keeps them from zero.
        Self((index as u32 + 1).wrapping_mul(0x9E37_79B9))
    }

    fn roll(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0
    }

    pub fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (self.roll() >> 8) as f32 * ((most - least) / (1 << 24) as f32)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        ((u64::from(self.roll()) * limit as u64) >> 32) as usize
    }
}

/// One sleeper's waits: 0.1 to 5 s.
pub struct Naps(Dice);

impl Naps {
    pub fn of_sleeper(index: u64) -> Self {
        Self(Dice::seeded(index))
    }

    fn next_seconds(&mut self) -> f32 {
        self.0.between(0.1, 5.0)
    }
}

/// How often `sleepers` resume in `frames`, worked out without an executor.
pub fn sleeper_resumes(sleepers: u64, frames: u64) -> u64 {
    let resumes_of = |index| {
        let mut naps = Naps::of_sleeper(index);
        resumes_in(frames, || naps.next_seconds())
    };
    (0..sleepers).map(resumes_of).sum()
}

/// How many of a row of waits end within `frames`.
pub fn resumes_in(frames: u64, mut next_seconds: impl FnMut() -> f32) -> u64 {
    let mut frame = 0;
    let wake_frames = std::iter::repeat_with(|| {
        frame += (f64::from(next_seconds()) / f64::from(DT)).ceil() as u64;
        frame
    });
    wake_frames.take_while(|&frame| frame <= frames).count() as u64
}
