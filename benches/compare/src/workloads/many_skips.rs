//! Many scopes that skip or fast-forward at once.

use corotick::{Scope, Signal, next_frame, wait_seconds, wait_until};

use super::compared::IDLE;
use super::level::Level;
use super::scripts::{add_work, count};
use super::skipping::{HALF_HOUR, SKIP_STEP};
use super::{Unit, Work, Workload};
use crate::contestants::{COROTICK, DT, Script};

pub const ALL: [&Workload; 7] = [
    &SKIPS_ON_SIGNAL,
    &SKIPS_ON_UNTIL,
    &SKIPS_ON_TIMERS,
    &FORWARD_MANY,
    &SKIP_AGAIN,
    &MANUAL_SKIPS,
    &PAUSED_SKIPS,
];

/// `size` skipping scopes wait, beside one that works through `size` frames. So the cost for each
/// scope would grow with the size if every extra frame visited every scope.
pub const SKIPS_ON_SIGNAL: Workload = Workload {
    name: "skips-on-signal",
    size: 1_000,
    warm_up: 1,
    frames: 3,
    unit: Unit::Each("scope"),
    work: Work::Exactly(|size, frames| size * frames),
    entrants: &[(COROTICK, |size| {
        let level = skipping_on_signal(size, |_| {});
        level.stage(move |level| work_beside(level, size))
    })],
};

pub const SKIPS_ON_UNTIL: Workload = Workload {
    name: "skips-on-until",
    entrants: &[(COROTICK, |size| {
        let level = skipping(size, || wait_until(|| false), |_| {});
        level.stage(move |level| work_beside(level, size))
    })],
    ..SKIPS_ON_SIGNAL
};

/// These scopes hurry too, and are empty by the end of the tick. So each frame begins them anew.
pub const SKIPS_ON_TIMERS: Workload = Workload {
    name: "skips-on-timers",
    entrants: &[(COROTICK, |size| {
        Level::new(size).stage(move |level| {
            for scope in &level.children {
                scope.spawn(wait_seconds(HALF_HOUR));
                scope.skip();
            }
            work_beside(level, size);
            assert!(level.scope.is_empty());
        })
    })],
    ..SKIPS_ON_SIGNAL
};

/// All `size` scopes fast-forward at once, and each has a timer that ends in a frame of its own.
pub const FORWARD_MANY: Workload = Workload {
    name: "forward-many",
    entrants: &[(COROTICK, |size| {
        Level::new(size).stage(move |level| {
            for (frames, scope) in (1..).zip(&level.children) {
                scope.spawn(async move {
                    wait_seconds(SKIP_STEP * frames).await;
                    count();
                });
                scope.fast_forward(SKIP_STEP * size as u32);
            }
            level.executor.tick(SKIP_STEP);
        })
    })],
    ..SKIPS_ON_SIGNAL
};

/// Each of `size` waiting scopes gets `stop_skipping` and then `skip`.
pub const SKIP_AGAIN: Workload = Workload {
    name: "skip-again",
    entrants: &[(COROTICK, |size| {
        skipping_on_signal(size, |_| {}).stage(|level| {
            level.children.iter().for_each(Scope::stop_skipping);
            level.children.iter().for_each(Scope::skip);
            level.tick();
            add_work(level.children.iter().filter(|it| it.is_skipping()).count() as u64);
        })
    })],
    ..SKIPS_ON_SIGNAL
};

/// Each of `size` manual scopes has a skip that waits, and is stepped once.
pub const MANUAL_SKIPS: Workload = Workload {
    name: "manual-skips",
    unit: Unit::Each("step"),
    entrants: &[(COROTICK, |size| {
        skipping_on_signal(size, |scope| scope.set_manual(true)).stage(|level| {
            for scope in &level.children {
                level.executor.tick_scope(scope, DT);
                add_work(u64::from(scope.is_skipping()));
            }
        })
    })],
    ..SKIPS_ON_SIGNAL
};

/// `size` paused scopes would skip a timer if they could.
pub const PAUSED_SKIPS: Workload = Workload {
    name: "paused-skips",
    entrants: &[(COROTICK, |size| {
        let level = skipping(size, || wait_seconds(HALF_HOUR), Scope::pause);
        add_work(level.children.iter().filter(|it| it.is_skipping()).count() as u64);
        level.stage(|level| add_work(level.executor.tick(DT).resumed as u64))
    })],
    ..IDLE
};

/// A level of `size` scopes that each begin a script, are given to `prepare`, and then skip.
fn skipping<S: Script>(size: u64, script: impl Fn() -> S, prepare: fn(&Scope)) -> Level {
    let mut level = Level::new(0);
    (0..size).for_each(|_| level.add_entity(script()));
    level.tick();
    level.children.iter().for_each(prepare);
    level.children.iter().for_each(Scope::skip);
    level
}

fn skipping_on_signal(size: u64, prepare: fn(&Scope)) -> Level {
    let never = Signal::<()>::new();
    let script = || {
        let never = never.clone();
        async move { _ = never.wait().await }
    };
    skipping(size, script, prepare)
}

/// One tick, in which a new scene is skipped that has work in each of `frames` frames.
fn work_beside(level: &mut Level, frames: u64) {
    let scene = level.executor.new_scope();
    scene.spawn(async move {
        for _ in 0..frames {
            next_frame().await;
            count();
        }
    });
    scene.skip();
    level.tick();
}
