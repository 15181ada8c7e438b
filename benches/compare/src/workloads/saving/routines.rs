//! Saveable scripts that each do one thing over and over, and count it.

use std::time::Duration;

use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::{delta, next_frame, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use crate::contestants::{COROTICK, DT};
use crate::workloads::scripts::{HOUR, count, resumes_in};
use crate::workloads::{Stage, Unit, Work, Workload};

const NAP_SECONDS: f32 = 0.1;

pub const EACH_FRAME: Workload = Workload {
    name: "saving-each-frame",
    size: 500,
    warm_up: 12,
    frames: 120,
    unit: Unit::Each("call"),
    // The first call comes with the first poll.
    work: Work::Exactly(|size, frames| size * (frames + 1)),
    entrants: &[(COROTICK, |size| crowd(size, Routine::EachFrame))],
};

pub const TWEEN: Workload = Workload {
    name: "saving-tween",
    entrants: &[(COROTICK, |size| crowd(size, Routine::Tween))],
    ..EACH_FRAME
};

pub const UNTIL: Workload = Workload {
    name: "saving-until",
    unit: Unit::Each("check"),
    entrants: &[(COROTICK, |size| crowd(size, Routine::Until))],
    ..EACH_FRAME
};

pub const NAPS: Workload = Workload {
    name: "saving-naps",
    unit: Unit::Frame("resume"),
    work: Work::Exactly(|size, frames| size * resumes_in(frames, || NAP_SECONDS)),
    entrants: &[(COROTICK, |size| crowd(size, |_| Routine::Naps))],
    ..EACH_FRAME
};

/// A `usize` is the script's index in the world, which is a list of positions.
#[derive(Clone, Serialize, Deserialize)]
pub enum Routine {
    /// Moves by `delta()` in a `cx.each_frame`.
    EachFrame(usize),
    /// Moves in a `cx.tween` that lasts an hour.
    Tween(usize),
    /// Waits in a `cx.until` that never holds.
    Until(usize),
    /// Loops on `wait_seconds`.
    Naps,
    /// Loops on `next_frame` for this many frames.
    Frames(u64),
    /// Waits once for this long.
    Timer(Duration),
    /// Waits for an event that never comes.
    Listener,
    /// Ends its own skip each time that this many frames have passed.
    StopsSkipping(u64),
}

impl Saveable for Routine {
    type World = Vec<f32>;
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::EachFrame(me) => {
                let advance = move |positions: &mut Vec<f32>| {
                    positions[me] += delta();
                    count();
                    None::<()>
                };
                cx.each_frame(advance).await;
            }
            Self::Tween(me) => {
                let advance = move |positions: &mut Vec<f32>, share| {
                    positions[me] = share;
                    count();
                };
                cx.tween(f32::from(HOUR), advance).await;
            }
            Self::Until(me) => {
                let has_moved = |positions: &Vec<f32>| {
                    count();
                    positions[me] != 0.0
                };
                cx.until(has_moved).await;
            }
            Self::Naps => loop {
                wait_seconds(NAP_SECONDS).await;
                count();
            },
            Self::Frames(frames) => {
                for _ in 0..frames {
                    next_frame().await;
                    count();
                }
            }
            Self::Timer(length) => {
                wait_seconds(length).await;
                count();
            }
            Self::Listener => cx.event(|()| true).await,
            Self::StopsSkipping(frames) => loop {
                wait_frames(frames).await;
                cx.stop_skipping(cx.id());
            },
        }
        None
    }
}

/// Scripts, and their world.
pub struct Troupe {
    pub scripts: Scripts<Routine>,
    positions: Vec<f32>,
}

impl Troupe {
    pub fn new(size: u64) -> Self {
        Self {
            scripts: Scripts::new(),
            positions: vec![0.0; size as usize],
        }
    }

    /// Starts one script for each position, and runs those scripts up to their first waits.
    pub fn begin_all(
        &mut self,
        parent: Option<ScriptId>,
        routine: impl Fn(usize) -> Routine,
    ) -> Vec<ScriptId> {
        let start = |me| match parent {
            Some(parent) => self.scripts.start_under(parent, routine(me)),
            None => self.scripts.start(routine(me)),
        };
        let ids = (0..self.positions.len()).map(start).collect();
        self.scripts.flush(&mut self.positions);
        ids
    }

    /// Returns how many resumes the tick had.
    pub fn tick(&mut self) -> u64 {
        self.scripts.tick(DT, &mut self.positions).resumed as u64
    }
}

fn crowd(size: u64, routine: fn(usize) -> Routine) -> Box<dyn Stage> {
    let mut troupe = Troupe::new(size);
    troupe.begin_all(None, routine);
    Box::new(move || _ = troupe.tick())
}
