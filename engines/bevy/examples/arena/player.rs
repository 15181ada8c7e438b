//! Stands in for the player: it presses keys, and checks what they do.

use std::fmt::Debug;

use bevy_input::ButtonState;
use bevy_input::keyboard::{Key, KeyboardInput, NativeKey};

use crate::cutscene::{Stage, Walker};
use crate::menu::Menu;
use crate::prelude::*;
use crate::quick_save::entities;

/// Taps a key, as a window would report it. The game sees the press in the next frame.
pub fn tap(world: &mut World, key_code: KeyCode) {
    let tap = [ButtonState::Pressed, ButtonState::Released].map(|state| KeyboardInput {
        key_code,
        logical_key: Key::Unidentified(NativeKey::Unidentified),
        state,
        text: None,
        repeat: false,
        window: Entity::PLACEHOLDER,
    });
    world.write_message_batch(tap);
}

fn press(key_code: KeyCode) {
    with_world(|world| tap(world, key_code));
}

/// The entities of each of the next 100 frames.
async fn watch_fight() -> Vec<impl PartialEq + Debug> {
    let mut seen = Vec::new();
    for _ in 0..100 {
        next_frame().await;
        seen.push(with_world(entities));
    }
    seen
}

pub async fn play() -> Result {
    wait_state(Screen::Intro).await;
    wait_seconds(4.0).await;
    press(keys::SKIP);
    timeout(0.1, wait_state(Screen::Fight)).await?;
    let as_if_watched = Stage {
        has_letterbox: false,
        camera: 1.0,
        gate: 1.0,
    };
    assert_eq!(system(|stage: Single<&Stage>| **stage, ()), as_if_watched);
    assert_eq!(system(|herald: Single<&Walker>| herald.at, ()), 12.0);

    // Pause with an arrow in the air.
    wait_seconds(1.0).await;
    press(keys::FIRE);
    wait_seconds(0.2).await;
    press(keys::PAUSE);
    wait_frames(2).await;
    let frozen = with_world(entities);
    wait_seconds(1.0).await;
    println!("{}", with_world(|world| snapshot(world)));
    assert_eq!((frozen.len(), with_world(entities)), (5, frozen));
    assert_eq!(system(|menu: Single<&Menu>| menu.opacity, ()), 1.0);
    press(keys::PAUSE);

    // Save in the middle of the fight. After the load, the same frames must follow.
    wait_seconds(1.0).await;
    press(keys::SAVE);
    next_frame().await;
    let first_time = watch_fight().await;
    press(keys::LOAD);
    next_frame().await;
    assert_eq!(watch_fight().await, first_time);
    assert_ne!(first_time.first(), first_time.last());

    let shooting = async {
        let mut reload = every(0.5);
        loop {
            reload.tick().await;
            press(keys::FIRE);
        }
    };
    timeout(30.0, unless(wait_state(Screen::Victory), shooting)).await?;

    println!("The game went as expected.");
    with_world(|world| world.write_message(AppExit::Success));
    Ok(())
}
