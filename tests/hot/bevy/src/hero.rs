//! The example's hero, as a plain `Script`.

use bevy_corotick::prelude::*;
use corotick::hot_call;

use crate::Enemy;
use crate::game::{Event, Game};

pub async fn fight() {
    loop {
        hot_call(attack, ()).await;
    }
}

async fn attack() {
    wait_seconds(3.0).await;
    let blow = ("The hero swings a sword", Event::Sword);
    with_world(|world| {
        world.non_send::<Game>().say(blow.0);
        world.broadcast_to_scripts::<Enemy>(blow.1);
    });
}

pub async fn taunt() {
    wait_seconds(0.5).await;
    with_world(|world| world.non_send::<Game>().say("The hero laughs"));
}
