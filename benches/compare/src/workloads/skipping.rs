//! Stepping one scope, and skipping.

use std::time::Duration;

use corotick::{Executor, Scope, next_frame, wait_frames, wait_seconds};

use super::compared::IDLE;
use super::level::Level;
use super::scripts::{HOUR, YEAR, count, mover};
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{COROTICK, DT};

pub const ALL: [&Workload; 12] = [
    &SKIP_SECOND,
    &SKIP_HALF_HOUR,
    &FORWARD_SECOND,
    &FORWARD_YEAR,
    &STEP_BESIDE,
    &MANUAL_STEPS,
    &SKIP_BESIDE,
    &ORDINARY_FRAMES,
    &EXTRA_FRAMES,
    &SKIPPED_FRAMES,
    &ORDINARY_CROWDED,
    &SKIPPED_CROWDED,
];

const SECOND: Duration = Duration::from_secs(1);
pub const HALF_HOUR: Duration = Duration::from_secs(1_800);
pub const SKIP_STEP: Duration = Duration::from_nanos(16_666_667);

const STEPPED_MOVERS: u64 = 10;
/// How many frames the movers get in one measured frame.
const BATCH: u32 = 50;
/// How many sleepers a crowded scene has beside its movers.
const CROWD: u64 = 10_000;

/// A scene of one wait is made and skipped, beside `size` scopes that sleep.
pub const SKIP_SECOND: Workload = Workload {
    name: "skip-second",
    size: 100,
    unit: Unit::Flat("scene"),
    work: Work::Exactly(|size, frames| size + frames),
    entrants: &[(COROTICK, |size| scenes(size, SECOND, Scope::skip))],
    ..IDLE
};

pub const SKIP_HALF_HOUR: Workload = Workload {
    name: "skip-half-hour",
    entrants: &[(COROTICK, |size| scenes(size, HALF_HOUR, Scope::skip))],
    ..SKIP_SECOND
};

pub const FORWARD_SECOND: Workload = Workload {
    name: "forward-second",
    entrants: &[(COROTICK, |size| {
        scenes(size, SECOND, |scene| scene.fast_forward(SECOND))
    })],
    ..SKIP_SECOND
};

pub const FORWARD_YEAR: Workload = Workload {
    name: "forward-year",
    entrants: &[(COROTICK, |size| {
        scenes(size, YEAR, |scene| scene.fast_forward(YEAR))
    })],
    ..SKIP_SECOND
};

pub const SKIP_BESIDE: Workload = Workload {
    name: "skip-beside",
    ..SKIP_SECOND
};

pub const STEP_BESIDE: Workload = Workload {
    name: "step-beside",
    unit: Unit::Flat("step of 10 movers"),
    work: Work::Exactly(|size, frames| size / 2 + STEPPED_MOVERS * frames),
    entrants: &[(COROTICK, step_beside)],
    ..IDLE
};

/// Each of `size` manual scopes has one mover, and is stepped once. Saveable scripts run so.
pub const MANUAL_STEPS: Workload = Workload {
    name: "manual-steps",
    size: 1_000,
    warm_up: 2,
    frames: 20,
    unit: Unit::Each("step"),
    work: Work::Exactly(|size, frames| size * frames),
    entrants: &[(COROTICK, manual_steps)],
};

pub const ORDINARY_FRAMES: Workload = Workload {
    name: "ordinary-frames",
    size: 1_000,
    warm_up: 2,
    frames: 20,
    unit: Unit::Frame("resume"),
    work: Work::Exactly(|size, frames| size * frames * u64::from(BATCH)),
    entrants: &[(COROTICK, |size| movers(size, 0, play_batch))],
};

pub const EXTRA_FRAMES: Workload = Workload {
    name: "extra-frames",
    entrants: &[(COROTICK, |size| movers(size, 0, fast_forward_batch))],
    ..ORDINARY_FRAMES
};

pub const SKIPPED_FRAMES: Workload = Workload {
    name: "skipped-frames",
    entrants: &[(COROTICK, |size| movers(size, 0, skip_batch))],
    ..ORDINARY_FRAMES
};

pub const ORDINARY_CROWDED: Workload = Workload {
    name: "ordinary-crowded",
    entrants: &[(COROTICK, |size| movers(size, CROWD, play_batch))],
    ..ORDINARY_FRAMES
};

pub const SKIPPED_CROWDED: Workload = Workload {
    name: "skipped-crowded",
    entrants: &[(COROTICK, |size| movers(size, CROWD, skip_batch))],
    ..ORDINARY_FRAMES
};

fn scenes(sleepers: u64, length: Duration, hurry: impl Fn(&Scope) + 'static) -> Box<dyn Stage> {
    let mut level = Level::of_scopes(sleepers);
    level.tick();
    Box::new(move || {
        let scene = level.executor.new_scope();
        scene.spawn(async move {
            wait_seconds(length).await;
            count();
        });
        hurry(&scene);
        level.tick();
    })
}

fn spawn_movers(scope: &Scope, number: u64) {
    for _ in 0..number {
        scope.spawn(mover(next_frame, count));
    }
}

/// Half of the coroutines elsewhere wait for a frame, and half for a timer.
fn step_beside(size: u64) -> Box<dyn Stage> {
    let mut level = Level::of_scopes(size / 2);
    for scope in &level.children {
        spawn_movers(scope, 1);
    }
    let stepped = level.executor.new_scope();
    spawn_movers(&stepped, STEPPED_MOVERS);
    level.tick();
    Box::new(move || {
        // Captures the whole level: dropping its scopes would cancel their coroutines.
        let level = &mut level;
        level.executor.tick_scope(&stepped, DT);
    })
}

fn manual_steps(size: u64) -> Box<dyn Stage> {
    let mut level = Level::new(size);
    for scope in &level.children {
        scope.set_manual(true);
        spawn_movers(scope, 1);
        level.executor.tick_scope(scope, DT);
    }
    level.stage(|level| {
        for scope in &level.children {
            level.executor.tick_scope(scope, DT);
        }
    })
}

fn movers(size: u64, sleepers: u64, batch: fn(&mut Executor, &Scope)) -> Box<dyn Stage> {
    let mut executor = Executor::new();
    let scene = executor.new_scope();
    for _ in 0..sleepers {
        scene.spawn(wait_seconds(f32::from(HOUR)));
    }
    spawn_movers(&scene, size);
    executor.tick(SKIP_STEP);
    Box::new(move || batch(&mut executor, &scene))
}

fn play_batch(executor: &mut Executor, _: &Scope) {
    for _ in 0..BATCH {
        executor.tick(SKIP_STEP);
    }
}

/// One more script in the scene ends the skip in the batch's last frame.
fn skip_batch(executor: &mut Executor, scene: &Scope) {
    let handle = scene.handle();
    scene.spawn(async move {
        wait_frames((BATCH - 1).into()).await;
        handle.stop_skipping();
    });
    scene.skip();
    executor.tick(SKIP_STEP);
}

/// The tick itself is one frame of the batch.
fn fast_forward_batch(executor: &mut Executor, scene: &Scope) {
    scene.fast_forward(SKIP_STEP * (BATCH - 1));
    executor.tick(SKIP_STEP);
}
