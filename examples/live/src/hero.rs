//! The hero, a plain coroutine. A plain coroutine that is running keeps its old code.

use corotick::{hot_call, wait_seconds, with};

use crate::game::{Event, Game};

/// This loop never ends, so an edit of it needs a restart. Each `attack` gets the newest code.
pub async fn fight() {
    loop {
        hot_call(attack, ()).await;
    }
}

/// Try a kick. The attack that is under way stays a sword blow.
async fn attack() {
    wait_seconds(3.0).await;
    let blow = ("The hero swings a sword", Event::Sword);
    with(|game: &mut Game| {
        game.say(blow.0);
        game.events.push(blow.1);
    });
}
