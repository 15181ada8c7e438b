//! A small game without a window: `cargo run --example arena --all-features`.
//!
//! It loads a level, plays a cutscene, has a fight with two archers, and pays a prize. A script
//! stands in for the player, and checks what happens. With the crate `bevy`, import
//! `bevy::prelude::*` instead of the small crates, and add `DefaultPlugins`.

mod cutscene;
mod enemies;
mod fight;
mod level;
mod menu;
mod player;
mod prize;

use std::time::Duration;

use bevy_app::ScheduleRunnerPlugin;
use bevy_input::InputPlugin;
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

use crate::prelude::*;

mod prelude {
    pub use bevy_app::prelude::*;
    pub use bevy_asset::prelude::*;
    pub use bevy_corotick::prelude::*;
    pub use bevy_curve::prelude::*;
    pub use bevy_ecs::prelude::*;
    pub use bevy_input::prelude::*;
    pub use bevy_state::prelude::*;
    pub use bevy_time::prelude::*;

    pub use crate::{Screen, keys};
}

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Loading,
    Intro,
    Fight,
    Victory,
}

pub mod keys {
    use bevy_input::keyboard::KeyCode;

    pub const FIRE: KeyCode = KeyCode::Space;
    pub const PAUSE: KeyCode = KeyCode::Escape;
    pub const SKIP: KeyCode = KeyCode::Enter;
    pub const SAVE: KeyCode = KeyCode::F5;
    pub const LOAD: KeyCode = KeyCode::F9;
}

/// The whole game, from top to bottom. An error, such as a missing file, ends the app.
async fn director() -> Result {
    let level = load_asset::<level::Level>("arena.ron").await?;
    enter_state(Screen::Intro).await;
    cutscene::skippable(cutscene::intro()).await;

    enter_state(Screen::Fight).await;
    let archers: Vec<Entity> = try_system(enemies::spawn_archers, level)?;
    for archer in archers {
        despawned(archer).await;
    }

    println!("Victory!");
    enter_state(Screen::Victory).await;
    Ok(())
}

fn main() -> AppExit {
    let assets = AssetPlugin {
        file_path: concat!(env!("CARGO_MANIFEST_DIR"), "/examples/arena/assets").into(),
        ..AssetPlugin::default()
    };
    // Frames of 1/60 s, as fast as they can be run.
    let frame = TimeUpdateStrategy::ManualDuration(Duration::from_nanos(16_666_667));
    App::new()
        .add_plugins((TaskPoolPlugin::default(), ScheduleRunnerPlugin::default()))
        .add_plugins((
            TimePlugin,
            StatesPlugin,
            InputPlugin,
            assets,
            CorotickPlugin,
        ))
        .add_plugins((
            level::plugin,
            cutscene::plugin,
            fight::plugin,
            prize::plugin,
        ))
        .insert_resource(frame)
        .init_state::<Screen>()
        .add_systems(Startup, |mut commands: Commands| {
            commands.run_script(director);
            commands.run_script_on(Clock::Real, menu::pause_menu);
            commands.run_script_on(Clock::Real, player::play);
        })
        .run()
}
