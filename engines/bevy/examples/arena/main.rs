//! A small game without a window: `cargo run --example arena --all-features`.
//!
//! It loads a level, plays a cutscene, and has a fight with three gladiators, which is saved and
//! loaded. A script stands in for the player, and checks what happens. Add `-- arena.html` to the
//! command to get a page that shows what each script did.
//!
//! With the crate `bevy`, import
//! `bevy::prelude::*` instead of the small crates, and add `DefaultPlugins`.

mod cutscene;
mod enemies;
mod fight;
mod level;
mod menu;
mod player;
mod quick_save;
#[cfg(test)]
mod tests;

use std::env;
use std::ffi::OsString;

use bevy_app::ScheduleRunnerPlugin;
use bevy_corotick::RecorderPlugin;
use bevy_input::InputPlugin;
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

use crate::prelude::*;
use crate::quick_save::SaveSlot;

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
    if with_world(|world| world.contains_resource::<SaveSlot>()) {
        enter_state(Screen::Fight).await;
        with_world(quick_save::load)?;
    } else {
        let level = load_asset::<level::Level>("arena.ron").await?;
        enter_state(Screen::Intro).await;
        cutscene::skippable(cutscene::intro()).await;
        enter_state(Screen::Fight).await;
        let () = try_system(fight::spawn_fighters, level)?;
    }
    poll_system(fight::is_won, ()).await;
    println!("Victory!");
    enter_state(Screen::Victory).await;
    Ok(())
}

fn game() -> App {
    let assets = AssetPlugin {
        file_path: concat!(env!("CARGO_MANIFEST_DIR"), "/examples/arena/assets").into(),
        ..AssetPlugin::default()
    };
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), ScheduleRunnerPlugin::default()))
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
            quick_save::plugin,
        ))
        // One fixed step in each frame, and as many frames as can be run.
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .init_state::<Screen>()
        .add_systems(Startup, |mut commands: Commands| {
            commands.run_script(director);
            commands.run_script_on(Clock::Real, menu::pause_menu);
        });
    app
}

fn play(page: Option<OsString>) -> AppExit {
    let mut app = game();
    if let Some(page) = page {
        app.add_plugins(RecorderPlugin::writing_to(page));
    }
    app.world_mut().run_script_on(Clock::Real, player::play);
    app.run()
}

fn main() -> AppExit {
    play(env::args_os().nth(1))
}
