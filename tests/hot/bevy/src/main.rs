//! The fight of `examples/live` in Bevy, with an entity for each script.

mod bats;
mod boss;
mod cx;
mod game;
mod hero;
mod pace;

use std::time::Duration;

use bevy_app::hotpatch::HotPatchPlugin;
use bevy_app::{App, Update};
use bevy_corotick::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use serde::{Deserialize, Serialize};

use crate::game::{Event, Game};
use crate::pace::Pace;

#[derive(Clone, Serialize, Deserialize)]
enum Enemy {
    Boss { round: u32 },
    Bat,
}

impl Saveable for Enemy {
    type World = World;
    type Event = Event;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let cx = cx::Cx(cx);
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

#[derive(Component)]
struct Boss;

/// Does nothing until a patch. Then it is new code that despawns one entity and spawns others.
fn replace_boss(mut commands: Commands, boss: Single<Entity, With<Boss>>) {
    let is_due = false;
    if is_due {
        commands.entity(*boss).despawn();
        commands.spawn(SavedScript::new(Enemy::Boss { round: 10 }));
        commands.spawn(Script::new(|_| hero::taunt()));
    }
}

/// Prints the plugin's log in the way that corotick prints its reports outside Bevy.
struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let text = record.args().to_string();
        eprintln!("corotick: {}", text.trim_start_matches("`live::Enemy`: "));
    }

    fn flush(&self) {}
}

fn main() {
    log::set_logger(&Logger).expect("this is the only logger");
    log::set_max_level(log::LevelFilter::Info);

    let mut app = App::new();
    app.add_plugins((HotPatchPlugin, TimePlugin, CorotickPlugin))
        .add_saveable::<Enemy>(Update)
        .insert_non_send(Game::default())
        .add_systems(Update, replace_boss.before(ScriptSystems));
    let world = app.world_mut();
    world.spawn(Script::new(|_| hero::fight()));
    world.spawn((Boss, SavedScript::new(Enemy::Boss { round: 1 })));
    for _ in 0..bats::COUNT {
        world.spawn(SavedScript::new(Enemy::Bat));
    }

    let mut pace = Pace::new();
    loop {
        let dt = Duration::from_secs_f32(pace.next_frame());
        app.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
        app.update();
    }
}
