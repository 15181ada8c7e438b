//! What a `Recorder` costs, beside the snapshots that it is given.
//!
//! The workloads that time recording take their snapshots beforehand, so that neither the ticks nor
//! the snapshots are in the figure. Their recorders are full, so each frame also forgets one.

use std::hint::black_box;

use corotick::{
    Executor, Recorder, label, new_scope, next_frame, spawn, wait_frames, wait_seconds,
};

use super::compared::GameMix;
use super::own::SNAPSHOT;
use super::scripts::{Naps, add_work, mover, sleeper};
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{COROTICK, DT};

pub const ALL: [&Workload; 3] = [&RECORD, &SNAPSHOT_BUSY, &RECORD_BUSY];

/// How many snapshots are taken beforehand, and how many the recorder keeps.
const LOOP: u64 = 30;
const MINUTE: u64 = 3_600;

/// The coroutines of `snapshot`, most of which sleep.
pub const RECORD: Workload = Workload {
    name: "record",
    warm_up: LOOP,
    frames: LOOP,
    entrants: &[(COROTICK, |size| record(game(size)))],
    ..SNAPSHOT
};

pub const SNAPSHOT_BUSY: Workload = Workload {
    name: "snapshot-busy",
    size: 2_000,
    entrants: &[(COROTICK, snapshot_busy)],
    ..RECORD
};

/// The worst case: every coroutine begins another wait in every frame.
pub const RECORD_BUSY: Workload = Workload {
    name: "record-busy",
    entrants: &[(COROTICK, |size| record(busy(size)))],
    ..SNAPSHOT_BUSY
};

/// An hour in which no name, label or note is used twice. It is judged by its memory.
pub const RECORD_HOUR: Workload = Workload {
    name: "record-hour",
    size: 20,
    warm_up: 2 * MINUTE,
    frames: 60 * MINUTE,
    unit: Unit::Frame("frame"),
    work: Work::Exactly(|_, frames| frames),
    entrants: &[(COROTICK, churn)],
};

/// The game mix, with scripts that count no work.
fn game(size: u64) -> Executor {
    let (executor, mix) = (Executor::new(), GameMix(size));
    for index in 0..mix.sleepers() {
        executor.spawn(sleeper::<Executor>(Naps::of_sleeper(index), || ()));
    }
    for _ in 0..mix.movers() {
        executor.spawn(mover(next_frame, || ()));
    }
    executor
}

fn busy(size: u64) -> Executor {
    let executor = Executor::new();
    for _ in 0..size {
        executor.spawn(async {
            loop {
                wait_seconds(0.01).await;
                next_frame().await;
                wait_frames(1).await;
            }
        });
    }
    executor
}

fn snapshot_busy(size: u64) -> Box<dyn Stage> {
    let mut executor = busy(size);
    executor.tick(DT);
    Box::new(move || add_work(black_box(executor.snapshot()).coroutines().len() as u64))
}

fn record(mut executor: Executor) -> Box<dyn Stage> {
    let snapshots = Vec::from_iter((0..LOOP).map(|_| (executor.tick(DT), executor.snapshot()).1));
    let (mut recorder, mut frame) = (Recorder::with_capacity(LOOP as usize), 0);
    Box::new(move || {
        let snapshot = &snapshots[frame % snapshots.len()];
        recorder.record(snapshot);
        add_work(snapshot.coroutines().len() as u64);
        frame += 1;
    })
}

/// Each of `size` scripts keeps making scopes and short scripts, with new names and labels.
fn churn(size: u64) -> Box<dyn Stage> {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    for index in 0..size {
        executor.spawn(async move {
            for lap in 0_u64.. {
                let name = |what| format!("{what} {index} {lap:06}");
                let scope = new_scope().named(name("scope"));
                scope.spawn(wait_seconds(60.0));
                let child = spawn(wait_frames(1 + (index + lap) % 20)).named(name("script"));
                _ = label(name("label"), child).await;
            }
        });
    }
    Box::new(move || {
        executor.tick(DT);
        recorder.record(&executor.snapshot());
        recorder.note(format!("frame {:06}", executor.frame()));
        add_work(1);
    })
}
