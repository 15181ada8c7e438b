//! Scripts as people write them. Each coroutine has a scope of its own under one level scope, and
//! adds 1 to a counter in lent state for each unit of work.

use corotick::{
    Signal, interval, next_frame, race, timeout, tween, unless, wait_seconds, wait_until,
};
use futures::StreamExt;

use super::level::{Level, change_world};
use super::scripts::HOUR;
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{COROTICK, Script};

pub const ALL: [&Workload; 10] = [
    &MOVER,
    &GUARDED,
    &RACED,
    &TWEEN,
    &UNTIL,
    &INTERVAL,
    &TIMEOUT,
    &SIGNAL,
    &SIGNAL_MANUAL,
    &STREAM,
];

pub const MOVER: Workload = Workload {
    name: "mover",
    size: 1_000,
    warm_up: 400,
    frames: 300,
    unit: Unit::Each("resume"),
    work: Work::Exactly(|size, frames| size * frames),
    entrants: &[(COROTICK, |size| crowd(size, keep_moving, || {}))],
};

const GUARDED: Workload = Workload {
    name: "guarded",
    entrants: &[(COROTICK, guarded)],
    ..MOVER
};

const RACED: Workload = Workload {
    name: "raced",
    entrants: &[(COROTICK, |size| crowd(size, raced, || {}))],
    ..MOVER
};

const TWEEN: Workload = Workload {
    name: "tween",
    unit: Unit::Each("step"),
    // The first call comes with the first poll.
    work: Work::Exactly(|size, frames| size * (frames + 1)),
    entrants: &[(COROTICK, |size| crowd(size, long_tween, || {}))],
    ..MOVER
};

const UNTIL: Workload = Workload {
    name: "until",
    unit: Unit::Each("look"),
    entrants: &[(COROTICK, |size| crowd(size, never_true, || {}))],
    ..TWEEN
};

const INTERVAL: Workload = Workload {
    name: "interval",
    unit: Unit::Frame("beat"),
    work: Work::Exactly(|size, frames| size * (frames / 6)),
    entrants: &[(COROTICK, |size| crowd(size, keep_beating, || {}))],
    ..MOVER
};

const TIMEOUT: Workload = Workload {
    name: "timeout",
    entrants: &[(COROTICK, |size| crowd(size, keep_timing_out, || {}))],
    ..MOVER
};

const SIGNAL: Workload = Workload {
    name: "signal",
    entrants: &[(COROTICK, |size| audience(size, keep_waiting))],
    ..MOVER
};

/// `signal`, in a manual scope that `tick_scope` steps. The signal is emitted between the steps.
const SIGNAL_MANUAL: Workload = Workload {
    name: "signal-manual",
    entrants: &[(COROTICK, audience_in_manual_scope)],
    ..MOVER
};

const STREAM: Workload = Workload {
    name: "stream",
    entrants: &[(COROTICK, |size| audience(size, keep_reading))],
    ..MOVER
};

/// The coroutines start in a first frame. In each later one, `game_loop` comes before the tick.
fn crowd<S: Script>(
    size: u64,
    mut script: impl FnMut() -> S,
    game_loop: impl Fn() + 'static,
) -> Box<dyn Stage> {
    let mut level = Level::new(0);
    for _ in 0..size {
        level.add_entity(script());
    }
    level.tick_with_world();
    Box::new(move || {
        game_loop();
        level.tick_with_world();
    })
}

/// A crowd that listens to one signal, which is emitted in each frame.
fn audience<S: Script>(size: u64, script: impl Fn(Signal<()>) -> S) -> Box<dyn Stage> {
    let signal = Signal::new();
    let sender = signal.clone();
    crowd(size, || script(signal.clone()), move || sender.emit(()))
}

fn audience_in_manual_scope(size: u64) -> Box<dyn Stage> {
    let (mut level, signal) = (Level::new(0), Signal::new());
    level.scope.set_manual(true);
    for _ in 0..size {
        level.add_entity(keep_waiting(signal.clone()));
    }
    level.step_with_world();
    Box::new(move || {
        signal.emit(());
        level.step_with_world();
    })
}

async fn keep_moving() {
    loop {
        next_frame().await;
        change_world();
    }
}

fn guarded(size: u64) -> Box<dyn Stage> {
    let script = || async {
        let stun = Signal::<()>::new();
        unless(stun.wait(), keep_moving()).await;
    };
    crowd(size, script, || {})
}

async fn raced() {
    race(keep_moving(), wait_seconds(f32::from(HOUR))).await;
}

async fn long_tween() {
    tween(f32::from(HOUR), |_| change_world()).await;
}

async fn never_true() {
    wait_until(|| {
        change_world();
        false
    })
    .await;
}

async fn keep_beating() {
    let mut beats = interval(0.1);
    loop {
        beats.tick().await;
        change_world();
    }
}

async fn keep_timing_out() {
    while timeout(1.0, next_frame()).await.is_ok() {
        change_world();
    }
}

async fn keep_waiting(signal: Signal<()>) {
    while signal.wait().await.is_some() {
        change_world();
    }
}

async fn keep_reading(signal: Signal<()>) {
    let mut values = signal.subscribe();
    while values.next().await.is_some() {
        change_world();
    }
}
