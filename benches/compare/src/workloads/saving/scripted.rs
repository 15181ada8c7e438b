//! The game as saveable scripts.

use corotick::save::{Cx, Save, Saveable, ScriptId, Scripts};
use corotick::{tween, unless, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use super::arena::{Arena, FLIGHT_SECONDS, Game, STRIKE_FRAMES, STUN_SECONDS, WIND_UP_SECONDS};

#[derive(Clone, Serialize, Deserialize)]
pub enum Actor {
    Attacking(usize),
    Stunned(usize),
    Bullet(usize),
    Sleeping(f32),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stun;

impl Saveable for Actor {
    type World = Arena;
    type Event = Stun;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Attacking(me) => match unless(cx.event(|_| true), attack(cx, me)).await {
                Some(()) => Some(self),
                None => Some(Self::Stunned(me)),
            },
            Self::Stunned(me) => {
                wait_seconds(STUN_SECONDS).await;
                Some(Self::Attacking(me))
            }
            Self::Bullet(me) => {
                tween(FLIGHT_SECONDS, |t| cx.with(|arena| arena.bullets[me] = t)).await;
                None
            }
            Self::Sleeping(secs) => {
                wait_seconds(secs).await;
                unreachable!("no measurement lasts that long")
            }
        }
    }
}

async fn attack(cx: Cx<Actor>, me: usize) {
    wait_seconds(cx.record(|arena| arena.roll_rest(me)).await).await;
    tween(WIND_UP_SECONDS, |t| {
        cx.with(|arena| arena.bodies[me].position = t)
    })
    .await;
    cx.with(|arena| arena.strike(me, |bullet| _ = cx.start(Actor::Bullet(bullet))));
    let _hitbox = cx.on_exit(move |arena| arena.bodies[me].hitbox_is_open = false);
    wait_frames(STRIKE_FRAMES.into()).await;
}

/// Says which scripts play the game.
pub trait Cast: 'static {
    type Actor: Saveable<World = Arena, Event = Stun>;

    /// The first state of an enemy.
    fn enemy(me: usize) -> Self::Actor;
}

impl Cast for Actor {
    type Actor = Self;

    fn enemy(me: usize) -> Self {
        Self::Attacking(me)
    }
}

pub struct Scripted<C: Cast = Actor> {
    arena: Arena,
    pub scripts: Scripts<C::Actor>,
    enemies: Vec<ScriptId>,
}

impl<C: Cast> Game for Scripted<C> {
    type Save = (Arena, Save<C::Actor>);

    fn new(size: u64) -> Self {
        let (mut arena, mut scripts) = (Arena::new(size), Scripts::new());
        let enemies = (0..size as usize).map(|me| scripts.start(C::enemy(me)));
        let enemies = enemies.collect();
        scripts.tick(0.0, &mut arena);
        Self {
            arena,
            scripts,
            enemies,
        }
    }

    fn tick(&mut self) {
        let dt =
            (self.arena).begin_frame(|victim, _| self.scripts.send(self.enemies[victim], Stun));
        self.scripts.tick(dt, &mut self.arena);
    }

    fn save(&self) -> Self::Save {
        (self.arena.clone(), self.scripts.save())
    }

    fn load(&mut self, (arena, save): &Self::Save) {
        self.scripts.load(save).expect("the code has not changed");
        self.arena.clone_from(arena);
    }

    fn strikes(&self) -> u64 {
        self.arena.strikes
    }
}
