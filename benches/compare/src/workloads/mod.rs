//! What is measured. A workload builds a stage for a contestant; running the stage runs frames.

pub mod brains;
pub mod compared;
pub mod composed;
pub mod crowds;
mod level;
pub mod many_skips;
pub mod own;
pub mod recording;
#[cfg(feature = "save")]
pub mod saving;
pub mod scripts;
pub mod skipping;
pub mod spikes;
pub mod waiting;

/// Five minutes of game time.
pub const FIVE_MINUTES: u64 = 18_000;

pub struct Workload {
    pub name: &'static str,
    /// The usual number of coroutines, scopes or calls.
    pub size: u64,
    pub warm_up: u64,
    /// The usual number of measured frames.
    pub frames: u64,
    pub unit: Unit,
    pub work: Work,
    pub entrants: &'static [Entrant],
}

/// A contestant's name, and how to build its stage at a given size.
pub type Entrant = (&'static str, fn(u64) -> Box<dyn Stage>);

#[derive(Clone, Copy)]
pub enum Unit {
    /// A frame handles `size` of these.
    Each(&'static str),
    /// A whole frame, which takes longer at a greater size. Instructions are given for each of
    /// these, which the work counter counts.
    Frame(&'static str),
    /// A step whose cost should not depend on the size.
    Flat(&'static str),
}

/// What the work counter must read, given the size and the frames run since the stage was built.
#[derive(Clone, Copy)]
pub enum Work {
    Exactly(fn(u64, u64) -> u64),
    /// Within 0.01%: contestants round time differently, so a few waits end one frame apart.
    Nearly(fn(u64, u64) -> u64),
    /// Within 3%: a wait that ends a frame apart may meet a stun that the other's misses.
    Roughly(fn(u64, u64) -> u64),
}

pub trait Stage {
    fn run(&mut self, frames: u64);
}

impl<F: FnMut()> Stage for F {
    fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            self();
        }
    }
}

pub fn all() -> impl Iterator<Item = &'static Workload> {
    let all = steady()
        .chain(spikes::ALL)
        .chain([&waiting::BURST, &recording::RECORD_HOUR]);
    #[cfg(feature = "save")]
    let all = all.chain(saving::ALL);
    all
}

/// Those that are judged by what an average frame costs.
pub fn steady() -> impl Iterator<Item = &'static Workload> {
    let scripts = composed::ALL.into_iter().chain(brains::ALL);
    let alone = own::ALL
        .into_iter()
        .chain(recording::ALL)
        .chain(waiting::ALL)
        .chain(crowds::ALL)
        .chain(skipping::ALL)
        .chain(many_skips::ALL);
    scripts.chain(compared::ALL).chain(alone)
}

impl Unit {
    /// The factor from nanoseconds a frame to the figure shown.
    pub fn scale(self, size: u64) -> f64 {
        match self {
            Self::Each(_) => 1.0 / size as f64,
            Self::Frame(_) => 1e-3,
            Self::Flat(_) => 1.0,
        }
    }

    /// How many units there are in `frames` that counted `work`, and what one is called.
    pub fn count(self, size: u64, frames: u64, work: u64) -> (u64, &'static str) {
        match self {
            Self::Each(name) => (size * frames, name),
            Self::Frame(name) => (work, name),
            Self::Flat(name) => (frames, name),
        }
    }

    pub fn label(self) -> String {
        match self {
            Self::Each(name) | Self::Flat(name) => format!("ns a {name}"),
            Self::Frame(_) => "µs a frame".into(),
        }
    }
}

impl Work {
    pub fn check(self, size: u64, frames: u64, counted: u64) -> Result<(), String> {
        let (Self::Exactly(expected) | Self::Nearly(expected) | Self::Roughly(expected)) = self;
        let expected = expected(size, frames);
        let allowed = match self {
            Self::Exactly(_) => 0,
            Self::Nearly(_) => expected.div_ceil(10_000),
            Self::Roughly(_) => expected * 3 / 100,
        };
        if counted.abs_diff(expected) > allowed {
            return Err(format!(
                "counted {counted} units of work, not {expected} ± {allowed}"
            ));
        }
        Ok(())
    }
}
