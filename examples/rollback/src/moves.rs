//! The moves. Each is a state of a script, and reads from top to bottom.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use corotick::save::{Cx, Saveable};
use corotick::{delta, now, race, timeout, unless, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use crate::ring::{Button, Ring, Sound};

/// Makes the jab break the rule, for `--cheat`.
pub static CHEAT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Serialize, Deserialize)]
pub enum Script {
    Fighter(usize, Move),
    Fireball {
        victim: usize,
        from: f32,
        speed: f32,
    },
    Referee,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Move {
    Press(Button),
    Reel { frames: u64 },
}

/// A fighter has been hit, and reels for so many frames.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hit(u64);

impl Saveable for Script {
    type World = Ring;
    type Event = Hit;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Fighter(me, what) => {
                // A hit cuts any move short.
                let next = race! {
                    Hit(frames) = cx.event(|_| true) => Move::Reel { frames },
                    () = perform(cx, me, what) => {
                        Move::Press(cx.record(|ring| ring.fighters[me].button).await)
                    },
                };
                Some(Self::Fighter(me, next))
            }
            Self::Fireball {
                victim,
                from,
                speed,
            } => {
                _ = timeout(1.5, fly(cx, victim, from, speed)).await;
                None
            }
            Self::Referee => {
                referee(cx).await;
                Some(self)
            }
        }
    }
}

async fn perform(cx: Cx<Script>, me: usize, what: Move) {
    // With `each_frame` in place of `until`, a rollback need not replay a fighter who only waits.
    let button_other_than =
        |button| cx.each_frame(move |ring| (ring.fighters[me].button != button).then_some(()));
    match what {
        Move::Press(Button::None) => button_other_than(Button::None).await,
        Move::Press(Button::Forward) => slide(cx, me, 3.0, 0.1).await,
        Move::Press(Button::Back) => slide(cx, me, -2.0, 0.1).await,
        Move::Press(Button::Block) => {
            cx.with(|ring| ring.fighters[me].is_blocking = true);
            let _drop_guard = cx.on_exit(move |ring| ring.fighters[me].is_blocking = false);
            button_other_than(Button::Block).await;
            wait_frames(3).await;
        }
        Move::Press(Button::Jab) => {
            wait_frames(4).await;
            strike(cx, me, 1.2, 4 + jab_bonus(cx).await).await;
            wait_frames(7).await;
        }
        Move::Press(Button::Lunge) => {
            wait_frames(10).await;
            slide(cx, me, 9.0, 0.2).await;
            strike(cx, me, 1.5, 14).await;
            wait_frames(18).await;
        }
        Move::Press(Button::Fireball) => {
            wait_frames(14).await;
            cx.show(|ring| ring.sounds.push(Sound::Fireball));
            cx.with(|ring| {
                ring.fireballs += 1;
                let fireball = Script::Fireball {
                    victim: 1 - me,
                    from: ring.fighters[me].x,
                    speed: 7.0 * ring.facing(me),
                };
                // As the fighter's child, the fireball shares the fighter's slow motion.
                cx.start_under(cx.id(), fireball);
            });
            wait_frames(20).await;
        }
        Move::Reel { frames } => {
            slide(cx, me, -6.0, 0.1).await;
            wait_frames(frames).await;
        }
    }
}

async fn jab_bonus(cx: Cx<Script>) -> u32 {
    if CHEAT.load(Relaxed) {
        // Neither in the world nor in the journal, so a rollback does not rewind it.
        static JABS: AtomicU32 = AtomicU32::new(0);
        return JABS.fetch_add(1, Relaxed) % 4;
    }
    cx.record(|ring| ring.roll(4)).await
}

async fn slide(cx: Cx<Script>, me: usize, speed: f32, secs: f32) {
    cx.tween(secs, move |ring, _| ring.advance(me, speed * delta()))
        .await;
}

/// The blow is live for three frames, and lands once.
async fn strike(cx: Cx<Script>, me: usize, reach: f32, damage: u32) {
    let touches = cx.until(|ring| ring.is_in_reach(1 - me, ring.fighters[me].x, reach));
    if unless(wait_frames(3), touches).await.is_some() {
        land(cx, 1 - me, damage);
    }
}

async fn fly(cx: Cx<Script>, victim: usize, from: f32, speed: f32) {
    let thrown = now();
    cx.each_frame(move |ring| {
        let x = from + speed * (now() - thrown).as_secs_f32();
        ring.is_in_reach(victim, x, 0.4).then_some(())
    })
    .await;
    land(cx, victim, 8);
}

fn land(cx: Cx<Script>, victim: usize, damage: u32) {
    cx.with(|ring| {
        if let Some(script) = ring.hit(victim, damage) {
            cx.send(script, Hit(damage.into()));
        }
    });
}

async fn referee(cx: Cx<Script>) {
    cx.with(Ring::begin_round);
    let loser = |ring: &Ring| ring.fighters.iter().position(|it| it.health == 0);
    cx.until(|ring| loser(ring).is_some()).await;
    let set_speed = |scale| {
        cx.with(|ring| {
            let scripts = ring.fighters.iter().filter_map(|fighter| fighter.script);
            scripts.for_each(|id| cx.set_time_scale(id, scale));
        });
    };
    // The knockout plays in slow motion.
    set_speed(0.3);
    wait_seconds(1.0).await;
    set_speed(1.0);
    cx.with(|ring| {
        let winner = usize::from(loser(ring) == Some(0));
        ring.fighters[winner].wins += 1;
    });
}
