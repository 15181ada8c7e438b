//! Saveable scripts beside a `World`: the crowd throws coins, and the game can be saved meanwhile.
//!
//! A `Script` cannot be saved. These can, in the middle of any wait, because they reach the world
//! only through `cx`. They live in a `Scripts`, which an exclusive system ticks.

use bevy_corotick::corotick::save::{Cx, Save, Saveable, Scripts};
use bevy_input::common_conditions::input_just_pressed;
use serde::{Deserialize, Serialize};

use crate::prelude::*;

pub fn plugin(app: &mut App) {
    let systems = (
        save.run_if(input_just_pressed(keys::SAVE)),
        load.run_if(input_just_pressed(keys::LOAD)),
        tick.run_if(|time: Res<Time<Virtual>>| !time.was_paused()),
    );
    // Without a handler, a script's panic would unwind out of `tick`, and take `Scripts` with it.
    let mut scripts = Scripts::<Crowd>::new();
    scripts.on_panic(|report| eprintln!("{report}"));
    app.init_resource::<Purse>()
        .insert_non_send(scripts)
        .add_systems(Update, systems.chain().after(ScriptSystems))
        .add_systems(OnEnter(Screen::Victory), start);
}

#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purse {
    pub coins: u32,
    pub is_open: bool,
}

/// An `Entity` would not survive a restart: in a state, name things by ids of your own.
#[derive(Clone, Serialize, Deserialize)]
enum Crowd {
    Cheer,
    Throw { handfuls: u32 },
}

impl Saveable for Crowd {
    type World = World;
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Cheer => {
                wait_seconds(0.5).await;
                Some(Self::Throw { handfuls: 5 })
            }
            Self::Throw { handfuls } => {
                cx.with(|world| world.resource_mut::<Purse>().is_open = true);
                let _close = cx.on_exit(|world| world.resource_mut::<Purse>().is_open = false);
                for _ in 0..handfuls {
                    let coins = cx.record(|world| world.resource::<Purse>().coins).await;
                    wait_seconds(0.7).await;
                    cx.with(|world| world.resource_mut::<Purse>().coins = 2 * coins + 1);
                }
                None
            }
        }
    }
}

/// The scripts, and the part of the world that they touch, as of the same frame.
#[derive(Serialize, Deserialize)]
struct SavedGame {
    purse: Purse,
    scripts: Save<Crowd>,
}

/// Stands in for a file.
#[derive(Resource)]
struct SaveSlot(String);

fn start(mut scripts: NonSendMut<Scripts<Crowd>>) {
    scripts.start(Crowd::Cheer);
}

/// `Scripts` leaves the world for the tick, so that the world can be lent.
fn tick(world: &mut World) {
    let dt = world.resource::<Time<Virtual>>().delta();
    let mut scripts: Scripts<Crowd> = world.remove_non_send().expect("the plugin added it");
    scripts.tick(dt, world);
    world.insert_non_send(scripts);
}

fn save(scripts: NonSend<Scripts<Crowd>>, purse: Res<Purse>, mut commands: Commands) -> Result {
    let game = SavedGame {
        purse: *purse,
        scripts: scripts.save(),
    };
    commands.insert_resource(SaveSlot(ron::to_string(&game)?));
    println!("Saved with {} coins.", purse.coins);
    Ok(())
}

fn load(
    slot: If<Res<SaveSlot>>,
    mut scripts: NonSendMut<Scripts<Crowd>>,
    mut purse: ResMut<Purse>,
) -> Result {
    let game: SavedGame = ron::from_str(&slot.0.0)?;
    scripts.load(&game.scripts)?;
    *purse = game.purse;
    println!("Loaded with {} coins.", purse.coins);
    Ok(())
}
