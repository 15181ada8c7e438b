//! The game of `scripted.rs`, with `cx.tween` in place of a plain `tween` that calls `cx.with`.

use corotick::save::{Cx, Saveable};
use corotick::{tween, unless, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use super::arena::{Arena, FLIGHT_SECONDS, STRIKE_FRAMES, STUN_SECONDS, WIND_UP_SECONDS};
use super::scripted::{Cast, Stun};

/// The wind-up is a `cx.tween`. The bullets are those of `scripted.rs`.
pub struct TweenedWindUp;
/// The wind-up and the flight of a bullet are each a `cx.tween`.
pub struct AllTweened;
/// The wind-up is a `cx.tween`, and no strike fires, as in `brains`.
pub struct Unarmed;

impl Cast for TweenedWindUp {
    type Actor = Fighter;

    fn enemy(me: usize) -> Fighter {
        Fighter::Attacking(me, Some(Flight::Resumed))
    }
}

impl Cast for AllTweened {
    type Actor = Fighter;

    fn enemy(me: usize) -> Fighter {
        Fighter::Attacking(me, Some(Flight::Tweened))
    }
}

impl Cast for Unarmed {
    type Actor = Fighter;

    fn enemy(me: usize) -> Fighter {
        Fighter::Attacking(me, None)
    }
}

/// How a bullet's script moves the bullet.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Flight {
    /// With a plain `tween`, which resumes the script in each frame.
    Resumed,
    /// With a `cx.tween`.
    Tweened,
}

/// An enemy that has no `Flight` fires no bullets.
#[derive(Clone, Serialize, Deserialize)]
pub enum Fighter {
    Attacking(usize, Option<Flight>),
    Stunned(usize, Option<Flight>),
    Bullet(usize, Flight),
}

impl Saveable for Fighter {
    type World = Arena;
    type Event = Stun;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Attacking(me, flight) => {
                match unless(cx.event(|_| true), attack(cx, me, flight)).await {
                    Some(()) => Some(self),
                    None => Some(Self::Stunned(me, flight)),
                }
            }
            Self::Stunned(me, flight) => {
                wait_seconds(STUN_SECONDS).await;
                Some(Self::Attacking(me, flight))
            }
            Self::Bullet(me, Flight::Resumed) => {
                tween(FLIGHT_SECONDS, |t| cx.with(|arena| arena.bullets[me] = t)).await;
                None
            }
            Self::Bullet(me, Flight::Tweened) => {
                cx.tween(FLIGHT_SECONDS, move |arena, t| arena.bullets[me] = t)
                    .await;
                None
            }
        }
    }
}

async fn attack(cx: Cx<Fighter>, me: usize, flight: Option<Flight>) {
    wait_seconds(cx.record(|arena| arena.roll_rest(me)).await).await;
    cx.tween(WIND_UP_SECONDS, move |arena, t| {
        arena.bodies[me].position = t
    })
    .await;
    cx.with(|arena| {
        arena.strike(me, |bullet| {
            if let Some(flight) = flight {
                cx.start(Fighter::Bullet(bullet, flight));
            }
        });
    });
    let _hitbox = cx.on_exit(move |arena| arena.bodies[me].hitbox_is_open = false);
    wait_frames(STRIKE_FRAMES.into()).await;
}
