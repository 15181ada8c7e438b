//! Many saveable scripts that are skipped at once, and what an extra frame costs.

use std::time::Duration;

use super::routines::{Routine, Troupe};
use crate::contestants::{COROTICK, DT};
use crate::workloads::compared::IDLE;
use crate::workloads::scripts::add_work;
use crate::workloads::skipping::HALF_HOUR;
use crate::workloads::{Stage, Unit, Work, Workload};

/// How many frames of the scripts make one measured frame, where extra frames are compared with
/// ordinary ones.
const BATCH: u64 = 200;

/// `size` skipping scripts wait for an event, beside one that works through `size` frames. So the cost
/// for each script would grow with the size if every extra frame visited every script.
pub const SKIPS_ON_EVENT: Workload = Workload {
    name: "saving-skips-on-event",
    size: 1_000,
    warm_up: 1,
    frames: 3,
    unit: Unit::Each("script"),
    work: Work::Exactly(|size, frames| size * frames),
    entrants: &[(COROTICK, |size| {
        let mut troupe = Troupe::new(size);
        for id in troupe.begin_all(None, |_| Routine::Listener) {
            troupe.scripts.skip(id);
        }
        Box::new(move || {
            let worker = troupe.scripts.start(Routine::Frames(size));
            troupe.scripts.skip(worker);
            troupe.tick();
        })
    })],
};

/// All `size` scripts hurry at once, and each has a timer that ends in an extra frame of its own.
pub const SKIPS_ON_TIMERS: Workload = Workload {
    name: "saving-skips-on-timers",
    entrants: &[(COROTICK, |size| {
        let mut troupe = Troupe::new(size);
        let timer = |me| Routine::Timer(Duration::from_secs_f32(DT) * (me as u32 + 2));
        Box::new(move || {
            for id in troupe.begin_all(None, timer) {
                troupe.scripts.skip(id);
            }
            troupe.tick();
        })
    })],
    ..SKIPS_ON_EVENT
};

/// `size` paused scripts would skip a timer if they could.
pub const PAUSED_SKIPS: Workload = Workload {
    name: "saving-paused-skips",
    entrants: &[(COROTICK, |size| {
        let mut troupe = Troupe::new(size);
        for id in troupe.begin_all(None, |_| Routine::Timer(HALF_HOUR)) {
            troupe.scripts.set_paused(id, true);
            troupe.scripts.skip(id);
        }
        troupe.tick();
        add_work(troupe.scripts.len() as u64);
        Box::new(move || add_work(troupe.tick()))
    })],
    ..IDLE
};

/// `size` scripts loop on `next_frame`.
pub const ORDINARY_FRAMES: Workload = Workload {
    name: "saving-ordinary-frames",
    size: 100,
    warm_up: 1,
    frames: 3,
    unit: Unit::Frame("resume"),
    work: Work::Exactly(|size, frames| size * frames * BATCH),
    entrants: &[(COROTICK, |size| batches(size, mover, false))],
};

pub const EXTRA_FRAMES: Workload = Workload {
    name: "saving-extra-frames",
    entrants: &[(COROTICK, |size| batches(size, mover, true))],
    ..ORDINARY_FRAMES
};

/// `size` scripts are in a `cx.tween`.
pub const ORDINARY_TWEENS: Workload = Workload {
    name: "saving-ordinary-tweens",
    unit: Unit::Frame("call"),
    // The first call comes with the first poll.
    work: Work::Exactly(|size, frames| size * (frames * BATCH + 1)),
    entrants: &[(COROTICK, |size| batches(size, Routine::Tween, false))],
    ..ORDINARY_FRAMES
};

pub const EXTRA_TWEENS: Workload = Workload {
    name: "saving-extra-tweens",
    entrants: &[(COROTICK, |size| batches(size, Routine::Tween, true))],
    ..ORDINARY_TWEENS
};

fn mover(_: usize) -> Routine {
    Routine::Frames(u64::MAX)
}

/// A scene of `size` scripts. A measured frame is either `BATCH` ticks, or one tick that skips as far.
fn batches(size: u64, routine: fn(usize) -> Routine, is_skipped: bool) -> Box<dyn Stage> {
    let mut troupe = Troupe::new(size);
    let scene = troupe.scripts.start(Routine::StopsSkipping(BATCH));
    troupe.begin_all(Some(scene), routine);
    Box::new(move || {
        if is_skipped {
            troupe.scripts.skip(scene);
            troupe.tick();
        } else {
            (0..BATCH).for_each(|_| _ = troupe.tick());
        }
    })
}
