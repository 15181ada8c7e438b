//! What saveable scripts cost: in a tick, in a rollback, asleep, and in a load from bytes.

mod arena;
mod by_hand;
mod cloned_coroutines;
pub mod routines;
mod scripted;
pub mod skips;
mod tweened;

use std::collections::VecDeque;

use corotick::save::Scripts;

use super::composed::MOVER;
use super::scripts::{HOUR, add_work};
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{BY_HAND, COROTICK};
use arena::{Arena, Game};
use by_hand::ByHand;
use cloned_coroutines::ClonedCoroutines;
use scripted::{Actor, Scripted};
use tweened::{AllTweened, TweenedWindUp, Unarmed};

pub const ALL: [&Workload; 20] = [
    &TICK,
    &TICK_WIND_UP,
    &TICK_ALL_TWEENS,
    &ROLLBACK,
    &ROLLBACK_WIND_UP,
    &ROLLBACK_ALL_TWEENS,
    &STRIKE,
    &SLEEPERS,
    &COLD_LOAD,
    &routines::EACH_FRAME,
    &routines::TWEEN,
    &routines::UNTIL,
    &routines::NAPS,
    &skips::SKIPS_ON_EVENT,
    &skips::SKIPS_ON_TIMERS,
    &skips::PAUSED_SKIPS,
    &skips::ORDINARY_FRAMES,
    &skips::EXTRA_FRAMES,
    &skips::ORDINARY_TWEENS,
    &skips::EXTRA_TWEENS,
];

pub const DIAPAUSE: &str = "diapause";

const ROLLBACK_FRAMES: usize = 8;

pub const TICK: Workload = Workload {
    name: "saving-tick",
    unit: Unit::Frame("strike"),
    work: Work::Roughly(|size, frames| played::<ByHand>(size, frames).strikes()),
    entrants: &[
        (COROTICK, ticking::<Scripted>),
        (BY_HAND, ticking::<ByHand>),
        (DIAPAUSE, ticking::<ClonedCoroutines>),
    ],
    ..MOVER
};

pub const ROLLBACK: Workload = Workload {
    name: "saving-rollback",
    entrants: &[
        (COROTICK, rolling_back::<Scripted>),
        (BY_HAND, rolling_back::<ByHand>),
        (DIAPAUSE, rolling_back::<ClonedCoroutines>),
    ],
    ..TICK
};

pub const TICK_WIND_UP: Workload = Workload {
    name: "saving-tick-wind-up",
    entrants: &[(COROTICK, ticking::<Scripted<TweenedWindUp>>)],
    ..TICK
};

pub const ROLLBACK_WIND_UP: Workload = Workload {
    name: "saving-rollback-wind-up",
    entrants: &[(COROTICK, rolling_back::<Scripted<TweenedWindUp>>)],
    ..TICK
};

pub const TICK_ALL_TWEENS: Workload = Workload {
    name: "saving-tick-all-tweens",
    entrants: &[(COROTICK, ticking::<Scripted<AllTweened>>)],
    ..TICK
};

pub const ROLLBACK_ALL_TWEENS: Workload = Workload {
    name: "saving-rollback-all-tweens",
    entrants: &[(COROTICK, rolling_back::<Scripted<AllTweened>>)],
    ..TICK
};

/// The enemies of `brains`, which fire no bullets. Each returns a new state after each strike.
pub const STRIKE: Workload = Workload {
    name: "saving-strike",
    size: 500,
    entrants: &[(COROTICK, ticking::<Scripted<Unarmed>>)],
    ..TICK
};

pub const SLEEPERS: Workload = Workload {
    name: "saving-sleepers",
    size: 100_000,
    warm_up: 10,
    frames: 100_000,
    unit: Unit::Flat("tick"),
    work: Work::Exactly(|_, _| 0),
    entrants: &[(COROTICK, sleepers)],
};

pub const COLD_LOAD: Workload = Workload {
    name: "saving-load",
    size: 10_000,
    warm_up: 1,
    frames: 3,
    unit: Unit::Each("enemy"),
    work: Work::Exactly(|_, frames| frames),
    entrants: &[(COROTICK, cold_load)],
};

fn played<G: Game>(size: u64, frames: u64) -> G {
    let mut game = G::new(size);
    (0..frames).for_each(|_| game.tick());
    game
}

/// Counts only the strikes that a frame has added for good.
fn staged<G: Game>(size: u64, mut frame: impl FnMut(&mut G) + 'static) -> Box<dyn Stage> {
    let mut game = G::new(size);
    Box::new(move || {
        let before = game.strikes();
        frame(&mut game);
        add_work(game.strikes() - before);
    })
}

fn ticking<G: Game>(size: u64) -> Box<dyn Stage> {
    staged(size, G::tick)
}

/// Each frame loads the save of 8 frames ago, and saves and ticks 8 times. It then does so once
/// more, so that the game moves on.
fn rolling_back<G: Game>(size: u64) -> Box<dyn Stage> {
    let mut saves = VecDeque::new();
    staged(size, move |game: &mut G| {
        let mut ticks = 1;
        if saves.len() == ROLLBACK_FRAMES {
            game.load(&saves[0]);
            ticks += ROLLBACK_FRAMES;
        }
        for _ in 0..ticks {
            if saves.len() == ROLLBACK_FRAMES {
                saves.pop_front();
            }
            saves.push_back(game.save());
            game.tick();
        }
    })
}

fn sleepers(size: u64) -> Box<dyn Stage> {
    let (mut scripts, mut arena) = (Scripts::new(), Arena::new(0));
    for index in 0..size {
        scripts.start(Actor::Sleeping(f32::from(HOUR) + index as f32));
    }
    scripts.tick(0.0, &mut arena);
    Box::new(move || add_work(scripts.tick(1.0 / 60.0, &mut arena).resumed as u64))
}

/// A save of the game in full swing, in postcard, and the number of scripts in it.
pub fn file(size: u64) -> (Vec<u8>, usize) {
    let scripts = played::<Scripted>(size, MOVER.warm_up).scripts;
    let bytes = postcard::to_allocvec(&scripts.save()).expect("these states serialize");
    (bytes, scripts.len())
}

/// Reads the bytes, loads them into new `Scripts`, and drops those.
fn cold_load(size: u64) -> Box<dyn Stage> {
    let (bytes, len) = file(size);
    Box::new(move || {
        let mut scripts = Scripts::<Actor>::new();
        let save = postcard::from_bytes(&bytes).expect("it has just been written");
        scripts.load(&save).expect("the code has not changed");
        add_work(u64::from(scripts.len() == len));
    })
}
