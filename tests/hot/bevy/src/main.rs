//! The fight of `examples/live` in Bevy. Bevy patches the system that ticks the scripts, so here the
//! caller of `tick` is new code too.

mod bats;
mod boss;
mod game;
mod hero;
mod pace;

use bevy_app::hotpatch::HotPatchPlugin;
use bevy_app::{App, Update};
use bevy_ecs::prelude::{NonSendMut, Res, Resource};
use corotick::Executor;
use corotick::save::{Cx, Saveable, Scripts};
use serde::{Deserialize, Serialize};

use crate::game::{Event, Game};
use crate::pace::Pace;

#[derive(Clone, Serialize, Deserialize)]
enum Enemy {
    Boss { round: u32 },
    Bat,
}

impl Saveable for Enemy {
    type World = Game;
    type Event = Event;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Boss { round } => {
                boss::fight(cx, round).await;
                Some(Self::Boss { round: round + 1 })
            }
            Self::Bat => {
                bats::circle(cx).await;
                Some(Self::Bat)
            }
        }
    }
}

#[derive(Resource)]
struct Dt(f32);

fn play(
    dt: Res<Dt>,
    mut game: NonSendMut<Game>,
    mut executor: NonSendMut<Executor>,
    mut scripts: NonSendMut<Scripts<Enemy>>,
) {
    executor.tick_with(dt.0, &mut *game);
    for event in game.events.drain(..) {
        scripts.broadcast(event);
    }
    scripts.tick(dt.0, &mut game);
}

fn main() {
    let executor = Executor::new();
    executor.spawn(hero::fight());
    let mut scripts = Scripts::new();
    scripts.start(Enemy::Boss { round: 1 });
    for _ in 0..bats::COUNT {
        scripts.start(Enemy::Bat);
    }

    let mut app = App::new();
    app.add_plugins(HotPatchPlugin)
        .insert_non_send(Game::default())
        .insert_non_send(executor)
        .insert_non_send(scripts)
        .add_systems(Update, play);
    let mut pace = Pace::new();
    loop {
        app.insert_resource(Dt(pace.next_frame())).update();
    }
}
