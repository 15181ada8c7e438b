//! One change among many of its kind, which should not have to visit the others.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use corotick::{NextWake, Semaphore, wait_real_seconds};

use super::compared::IDLE;
use super::level::Level;
use super::scripts::{YEAR, add_work, count, mover};
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{COROTICK, DT};

pub const ALL: [&Workload; 5] = [
    &RUNAWAY_STEPS,
    &PAUSED_PERMITS,
    &PAUSED_REAL_WAKE,
    &PAUSED_REAL_REPEAT,
    &SCALE_HOLDS,
];

/// Each of `size` manual scopes has a script at the resume limit. They are stepped in turn.
pub const RUNAWAY_STEPS: Workload = Workload {
    name: "runaway-steps",
    size: 100,
    unit: Unit::Flat("step"),
    work: Work::Exactly(|size, frames| size + frames),
    entrants: &[(COROTICK, runaway_steps)],
    ..IDLE
};

/// A semaphore has passed over `size` paused waiters. One is unpaused, gets the permit, queues up
/// again, and is paused and passed over again.
pub const PAUSED_PERMITS: Workload = Workload {
    name: "paused-permits",
    unit: Unit::Flat("permit"),
    work: Work::Exactly(|_, frames| frames),
    entrants: &[(COROTICK, paused_permits)],
    ..IDLE
};

pub const PAUSED_REAL_WAKE: Workload = Workload {
    name: "paused-real-wake",
    unit: Unit::Flat("tick and next_wake"),
    entrants: &[(COROTICK, |size| {
        paused_real_timers(size).stage(|level| {
            level.tick();
            assert_eq!(level.executor.next_wake(), NextWake::Idle);
        })
    })],
    ..IDLE
};

/// The same, beside one real timer that is not paused, and that ends and begins again in each frame.
pub const PAUSED_REAL_REPEAT: Workload = Workload {
    name: "paused-real-repeat",
    work: Work::Exactly(|size, frames| size + frames),
    entrants: &[(COROTICK, |size| {
        let level = paused_real_timers(size);
        let beat = || wait_real_seconds(Duration::from_millis(10));
        level.executor.spawn(mover(beat, count));
        level.stage(|level| {
            level.tick();
            assert!(matches!(level.executor.next_wake(), NextWake::After(_)));
        })
    })],
    ..PAUSED_REAL_WAKE
};

/// One scope has `size` holds on its scale. A new one is taken and set, and the oldest is dropped.
pub const SCALE_HOLDS: Workload = Workload {
    name: "scale-holds",
    unit: Unit::Flat("hold, set, drop and tick"),
    work: Work::Exactly(|_, frames| 1 + frames),
    entrants: &[(COROTICK, scale_holds)],
    ..IDLE
};

fn runaway_steps(size: u64) -> Box<dyn Stage> {
    let mut level = Level::new(size);
    for scope in &level.children {
        scope.set_manual(true);
        scope.spawn(poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
    }
    let mut turns = (0..size as usize).cycle();
    let mut step_next = move || {
        let level = &mut level;
        let scope = &level.children[turns.next().expect("a cycle has no end")];
        add_work(level.executor.tick_scope(scope, DT).deferred as u64);
    };
    step_next.run(size);
    Box::new(step_next)
}

fn paused_permits(size: u64) -> Box<dyn Stage> {
    let (mut level, semaphore) = (Level::new(0), Semaphore::new(1));
    let taken = Rc::new(Cell::new(semaphore.try_acquire()));
    for _ in 0..size {
        let (semaphore, taken) = (semaphore.clone(), Rc::clone(&taken));
        level.add_entity(async move {
            loop {
                taken.set(Some(semaphore.acquire().await));
                count();
            }
        });
    }
    level.tick();
    level.children.iter().for_each(|scope| scope.pause());
    taken.take();
    let mut turns = (0..size as usize).cycle();
    Box::new(move || {
        let level = &mut level;
        let scope = &level.children[turns.next().expect("a cycle has no end")];
        scope.resume();
        level.executor.flush();
        scope.pause();
        taken.take();
    })
}

/// A paused level of `size` scripts that wait for a year of real time.
fn paused_real_timers(size: u64) -> Level {
    let mut level = Level::new(0);
    for _ in 0..size {
        level.add_entity(async {
            count();
            wait_real_seconds(YEAR).await;
            count();
        });
    }
    level.tick();
    level.scope.pause();
    level
}

fn scale_holds(size: u64) -> Box<dyn Stage> {
    let mut level = Level::of_timers(1);
    let mut holds: VecDeque<_> = (0..size)
        .map(|_| level.scope.hold_time_scale(1.0))
        .collect();
    level.tick();
    Box::new(move || {
        let hold = level.scope.hold_time_scale(0.5);
        add_work(u64::from(level.scope.effective_time_scale() == 0.5));
        hold.set(1.0);
        holds.pop_front();
        holds.push_back(hold);
        level.tick();
    })
}
