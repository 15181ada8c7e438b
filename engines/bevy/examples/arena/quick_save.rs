//! Saves the fight at any moment, and loads it in this app or in a new one.

use serde::{Deserialize, Serialize};

use crate::enemies::Action;
use crate::fight::Body;
use crate::prelude::*;

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Screen::Fight), |mut commands: Commands| {
        commands.run_script_while_on(Clock::Real, Screen::Fight, listen_to_keys);
    });
}

/// Stands in for a file.
#[derive(Resource, Clone)]
pub struct SaveSlot(pub String);

#[derive(Serialize, Deserialize)]
pub struct SavedGame {
    pub entities: Vec<(EntityKey, Name, Body, ScriptSpeed)>,
    scripts: ScriptSave<Action>,
}

async fn listen_to_keys() -> Result {
    loop {
        race! {
            () = just_pressed(keys::SAVE) => with_world(save)?,
            () = just_pressed(keys::LOAD) => with_world(load)?,
        }
    }
}

pub fn entities(world: &mut World) -> Vec<(EntityKey, Name, Body, ScriptSpeed)> {
    let mut query = world.query::<(&EntityKey, &Name, &Body, &ScriptSpeed)>();
    let copies = (query.iter(world))
        .map(|(key, name, body, speed)| (*key, name.clone(), body.clone(), *speed));
    let mut copies = Vec::from_iter(copies);
    copies.sort_by_key(|it| it.0);
    copies
}

fn save(world: &mut World) -> Result {
    let game = SavedGame {
        entities: entities(world),
        scripts: world.save_scripts(),
    };
    world.insert_resource(SaveSlot(ron::to_string(&game)?));
    println!("Saved.");
    Ok(())
}

pub fn load(world: &mut World) -> Result {
    let Some(SaveSlot(file)) = world.get_resource() else {
        println!("Nothing has been saved yet.");
        return Ok(());
    };
    let game: SavedGame = ron::from_str(file)?;
    world.load_scripts(&game.scripts)?;
    world.despawn_all::<With<Body>>();
    world.spawn_batch(game.entities);
    println!("Loaded.");
    Ok(())
}
