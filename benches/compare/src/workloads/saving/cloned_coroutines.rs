//! The game with the crate `diapause`, whose macro turns a coroutine into an enum that can be cloned.
//!
//! That crate has no clock, no races and no guards. So the game resumes every coroutine in every frame,
//! and each wait is a loop that counts time and looks for a stun.

use diapause::{Coroutine, CoroutineState};

use super::arena::{Arena, FLIGHT_SECONDS, Game, STRIKE_FRAMES, STUN_SECONDS, WIND_UP_SECONDS};

/// What an enemy is resumed with.
pub struct Frame<'a> {
    dt: f32,
    is_stunned: bool,
    arena: &'a mut Arena,
    bullets: &'a mut Vec<bullet::State>,
}

#[diapause::coroutine(yield = (), resume = Frame<'_>)]
#[derive(Clone)]
fn enemy(me: usize, first_rest: f32) {
    let mut seconds_left: f32 = first_rest;
    loop {
        'attacks: loop {
            while seconds_left > 0.0 {
                let frame = yield_!(());
                if frame.is_stunned {
                    break 'attacks;
                }
                seconds_left -= frame.dt;
                if seconds_left <= 0.0 {
                    frame.arena.bodies[me].position = 0.0;
                }
            }
            let mut seconds_passed: f32 = 0.0;
            while seconds_passed < WIND_UP_SECONDS {
                let frame = yield_!(());
                if frame.is_stunned {
                    break 'attacks;
                }
                seconds_passed += frame.dt;
                frame.arena.bodies[me].position = (seconds_passed / WIND_UP_SECONDS).min(1.0);
                if seconds_passed >= WIND_UP_SECONDS {
                    frame.arena.strike(me, |it| frame.bullets.push(fired(it)));
                }
            }
            let mut frames_left: u32 = STRIKE_FRAMES;
            while frames_left > 0 {
                let frame = yield_!(());
                if frame.is_stunned {
                    break 'attacks;
                }
                frames_left -= 1;
                if frames_left == 0 {
                    frame.arena.bodies[me].hitbox_is_open = false;
                    seconds_left = frame.arena.roll_rest(me);
                }
            }
        }
        let mut stun_left: f32 = STUN_SECONDS;
        while stun_left > 0.0 {
            let frame = yield_!(());
            stun_left -= frame.dt;
            if stun_left <= 0.0 {
                seconds_left = frame.arena.roll_rest(me);
            }
        }
    }
}

#[diapause::coroutine(yield = (), resume = (f32, &mut Arena))]
#[derive(Clone)]
fn bullet(me: usize) {
    let mut flown: f32 = 0.0;
    while flown < FLIGHT_SECONDS {
        let frame = yield_!(());
        flown += frame.0;
        frame.1.bullets[me] = (flown / FLIGHT_SECONDS).min(1.0);
    }
}

fn fired(me: usize) -> bullet::State {
    let mut bullet = bullet(me);
    _ = bullet.start();
    bullet
}

#[derive(Clone)]
pub struct ClonedCoroutines {
    arena: Arena,
    /// Each enemy, and whether it has been stunned since its last resume.
    enemies: Vec<(enemy::State, bool)>,
    bullets: Vec<bullet::State>,
}

impl Game for ClonedCoroutines {
    type Save = Self;

    fn new(size: u64) -> Self {
        let mut arena = Arena::new(size);
        let enemies = (0..size as usize).map(|me| {
            let mut enemy = enemy(me, arena.roll_rest(me));
            _ = enemy.start();
            (enemy, false)
        });
        Self {
            enemies: enemies.collect(),
            bullets: Vec::new(),
            arena,
        }
    }

    fn tick(&mut self) {
        let Self {
            arena,
            enemies,
            bullets,
        } = self;
        let dt = arena.begin_frame(|victim, body| {
            body.hitbox_is_open = false;
            enemies[victim].1 = true;
        });
        bullets.retain_mut(|bullet| bullet.resume((dt, arena)) == CoroutineState::Yielded(()));
        for (enemy, is_stunned) in enemies {
            _ = enemy.resume(Frame {
                dt,
                is_stunned: std::mem::take(is_stunned),
                arena,
                bullets,
            });
        }
    }

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, save: &Self) {
        self.clone_from(save);
    }

    fn strikes(&self) -> u64 {
        self.arena.strikes
    }
}
