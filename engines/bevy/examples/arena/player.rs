//! Stands in for the player: it presses keys, and checks what they do.

use bevy_input::ButtonState;
use bevy_input::keyboard::{Key, KeyboardInput, NativeKey};

use crate::cutscene::{Stage, Walker};
use crate::fight::{Health, Hero, Missile, Position};
use crate::menu::Menu;
use crate::prelude::*;
use crate::prize::Purse;

/// Taps a key, as a window would report it. The game sees the press in the next frame.
fn press(key_code: KeyCode) {
    let tap = [ButtonState::Pressed, ButtonState::Released].map(|state| KeyboardInput {
        key_code,
        logical_key: Key::Unidentified(NativeKey::Unidentified),
        state,
        text: None,
        repeat: false,
        window: Entity::PLACEHOLDER,
    });
    with_world(|world| _ = world.write_message_batch(tap));
}

fn missiles(missiles: Query<&Position, With<Missile>>) -> Vec<Position> {
    missiles.iter().copied().collect()
}

async fn watch_purse() -> Vec<Purse> {
    let mut seen = Vec::new();
    for _ in 0..240 {
        next_frame().await;
        seen.push(with_world(|world| *world.resource()));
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

    // Pause with both arrows in the air.
    wait_seconds(1.7).await;
    press(keys::PAUSE);
    wait_frames(2).await;
    let frozen = system(missiles, ());
    wait_seconds(5.0).await;
    println!("{}", with_world(|world| snapshot(world)));
    assert_eq!((frozen.len(), system(missiles, ())), (2, frozen));
    assert_eq!(system(|menu: Single<&Menu>| menu.opacity, ()), 1.0);
    press(keys::PAUSE);

    let shooting = spawn(async {
        let mut reload = every(1.0);
        loop {
            reload.tick().await;
            press(keys::FIRE);
        }
    });
    timeout(10.0, wait_state(Screen::Victory)).await?;
    shooting.cancel();
    let health = system(|health: Single<&Health, With<Hero>>| health.0, ());
    assert!((1..10).contains(&health));

    // Save in the middle of a wait. After the load, the same frames must follow.
    wait_seconds(1.5).await;
    press(keys::SAVE);
    next_frame().await;
    let first_time = watch_purse().await;
    press(keys::LOAD);
    next_frame().await;
    assert_eq!(watch_purse().await, first_time);
    let coins = Vec::from_iter(first_time.iter().map(|purse| purse.coins));
    assert_eq!((coins.first(), coins.last()), (Some(&1), Some(&31)));

    println!("The game went as expected.");
    with_world(|world| world.write_message(AppExit::Success));
    Ok(())
}
