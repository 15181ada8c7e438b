//! An enemy's behaviour, as a script and as the state machine that a script replaces.
//!
//! Each enemy rests, winds up, and opens a hitbox for a few frames, over and over. A stun
//! interrupts any of that, and must close the hitbox.

use corotick::{Signal, next_frame, on_exit, tween, unless, wait_frames, wait_seconds, with};

use super::composed::MOVER;
use super::level::Level;
use super::scripts::{Dice, add_work, mover};
use super::{Stage, Unit, Work, Workload};
use crate::contestants::{BY_HAND, COROTICK, DT};

const WIND_UP_SECONDS: f32 = 0.3;
const STRIKE_FRAMES: u32 = 6;
const STUN_SECONDS: f32 = 0.5;
/// One enemy in so many is stunned in each frame.
const STUN_ODDS: usize = 1_000;

pub const ALL: [&Workload; 2] = [&BRAINS, &BRAINS_MANUAL];

pub const BRAINS: Workload = Workload {
    name: "brains",
    unit: Unit::Frame("strike"),
    work: Work::Roughly(strikes_by_hand),
    entrants: &[
        (COROTICK, |size| scripted(size, Level::new(0), tick)),
        (BY_HAND, by_hand),
    ],
    ..MOVER
};

/// The enemies are in a manual scope that `tick_scope` steps, as in Bevy. Like the scopes of Bevy's other
/// clocks, two more manual scopes are beside that scope.
pub const BRAINS_MANUAL: Workload = Workload {
    name: "brains-manual",
    entrants: &[(COROTICK, under_manual_scope)],
    ..BRAINS
};

#[derive(Clone, Default)]
struct Body {
    position: f32,
    hitbox_is_open: bool,
}

struct Arena {
    bodies: Vec<Body>,
    strikes: u64,
}

impl Arena {
    fn new(size: u64) -> Self {
        Self {
            bodies: vec![Body::default(); size as usize],
            strikes: 0,
        }
    }

    fn strike(&mut self, enemy: usize) {
        self.bodies[enemy].hitbox_is_open = true;
        self.strikes += 1;
    }

    fn end_strike(&mut self, enemy: usize) {
        self.bodies[enemy].hitbox_is_open = false;
    }

    fn report_strikes(&mut self) {
        add_work(std::mem::take(&mut self.strikes));
    }
}

fn rest_seconds(dice: &mut Dice) -> f32 {
    dice.between(1.0, 5.0)
}

/// Picks each frame's victims, the same for both contestants.
struct Stunner {
    dice: Dice,
    enemies: usize,
    owed: usize,
}

impl Stunner {
    fn new(size: u64) -> Self {
        Self {
            dice: Dice::seeded(size),
            enemies: size as usize,
            owed: 0,
        }
    }

    fn stun_some(&mut self, mut stun: impl FnMut(usize)) {
        self.owed += self.enemies;
        while self.owed >= STUN_ODDS {
            self.owed -= STUN_ODDS;
            stun(self.dice.below(self.enemies));
        }
    }
}

async fn brain(me: usize, stun: Signal<()>) {
    let mut dice = Dice::seeded(me as u64);
    loop {
        unless(stun.wait(), keep_attacking(me, &mut dice)).await;
        wait_seconds(STUN_SECONDS).await;
    }
}

async fn keep_attacking(me: usize, dice: &mut Dice) {
    loop {
        wait_seconds(rest_seconds(dice)).await;
        tween(WIND_UP_SECONDS, |t| {
            with(|arena: &mut Arena| arena.bodies[me].position = t)
        })
        .await;
        with(|arena: &mut Arena| arena.strike(me));
        let _hitbox = on_exit(move |arena: &mut Arena| arena.end_strike(me));
        wait_frames(STRIKE_FRAMES.into()).await;
    }
}

fn tick(level: &mut Level, arena: &mut Arena) {
    level.executor.tick_with(DT, arena);
}

fn under_manual_scope(size: u64) -> Box<dyn Stage> {
    let mut level = Level::new(0);
    level.scope.set_manual(true);
    for _ in 0..2 {
        let beside = level.executor.new_scope();
        beside.set_manual(true);
        beside.spawn(mover(next_frame, || {}));
        level.executor.tick_scope(&beside, DT);
        level.children.push(beside);
    }
    scripted(size, level, |level, arena| {
        level.executor.tick_scope_with(&level.scope, DT, arena);
    })
}

fn scripted(
    size: u64,
    mut level: Level,
    frame: impl Fn(&mut Level, &mut Arena) + 'static,
) -> Box<dyn Stage> {
    let (mut arena, mut stunner) = (Arena::new(size), Stunner::new(size));
    let mut stuns = Vec::new();
    for me in 0..size as usize {
        stuns.push(Signal::new());
        level.add_entity(brain(me, stuns[me].clone()));
    }
    frame(&mut level, &mut arena);
    Box::new(move || {
        stunner.stun_some(|victim| stuns[victim].emit(()));
        frame(&mut level, &mut arena);
        arena.report_strikes();
    })
}

enum State {
    Resting { seconds_left: f32 },
    WindingUp { seconds_passed: f32 },
    Striking { frames_left: u32 },
    Stunned { seconds_left: f32 },
}

impl State {
    fn resting(dice: &mut Dice) -> Self {
        Self::Resting {
            seconds_left: rest_seconds(dice),
        }
    }
}

struct Machine {
    state: State,
    dice: Dice,
}

impl Machine {
    fn new(me: u64) -> Self {
        let mut dice = Dice::seeded(me);
        let state = State::resting(&mut dice);
        Self { state, dice }
    }

    fn stun(&mut self, me: usize, arena: &mut Arena) {
        match self.state {
            State::Stunned { .. } => return,
            State::Striking { .. } => arena.end_strike(me),
            State::Resting { .. } | State::WindingUp { .. } => {}
        }
        self.state = State::Stunned {
            seconds_left: STUN_SECONDS,
        };
    }

    fn step(&mut self, me: usize, arena: &mut Arena) {
        match &mut self.state {
            State::Resting { seconds_left } => {
                *seconds_left -= DT;
                if *seconds_left <= 0.0 {
                    arena.bodies[me].position = 0.0;
                    self.state = State::WindingUp {
                        seconds_passed: 0.0,
                    };
                }
            }
            State::WindingUp { seconds_passed } => {
                *seconds_passed += DT;
                arena.bodies[me].position = (*seconds_passed / WIND_UP_SECONDS).min(1.0);
                if *seconds_passed >= WIND_UP_SECONDS {
                    arena.strike(me);
                    self.state = State::Striking {
                        frames_left: STRIKE_FRAMES,
                    };
                }
            }
            State::Striking { frames_left } => {
                *frames_left -= 1;
                if *frames_left == 0 {
                    arena.end_strike(me);
                    self.state = State::resting(&mut self.dice);
                }
            }
            State::Stunned { seconds_left } => {
                *seconds_left -= DT;
                if *seconds_left <= 0.0 {
                    self.state = State::resting(&mut self.dice);
                }
            }
        }
    }
}

struct Machines {
    machines: Vec<Machine>,
    arena: Arena,
    stunner: Stunner,
}

impl Machines {
    fn new(size: u64) -> Self {
        Self {
            machines: (0..size).map(Machine::new).collect(),
            arena: Arena::new(size),
            stunner: Stunner::new(size),
        }
    }

    fn frame(&mut self) {
        let Self {
            machines,
            arena,
            stunner,
        } = self;
        stunner.stun_some(|victim| machines[victim].stun(victim, arena));
        for (me, machine) in machines.iter_mut().enumerate() {
            machine.step(me, arena);
        }
    }
}

fn by_hand(size: u64) -> Box<dyn Stage> {
    let mut machines = Machines::new(size);
    Box::new(move || {
        machines.frame();
        machines.arena.report_strikes();
    })
}

fn strikes_by_hand(size: u64, frames: u64) -> u64 {
    let mut machines = Machines::new(size);
    (0..frames).for_each(|_| machines.frame());
    machines.arena.strikes
}
