//! The boss, a saveable script. It keeps its place when you edit this file.

use corotick::save::Cx;
use corotick::{spawn, wait_seconds};

use crate::Enemy;
use crate::game::Event;

pub async fn fight(cx: Cx<Enemy>, round: u32) {
    cx.with(|game| {
        game.say(&format!(
            "Round {round}, after {} wingbeats",
            game.wingbeats
        ))
    });
    wait_seconds(1.0).await;
    hit(cx, "Claw", 5);
    wait_seconds(1.0).await;
    hit(cx, "Tail", 8);

    // Try adding a `hit` here while the boss draws breath. It is passed now, and lands in the next round.
    let anger = cx.record(|game| game.wounds % 10).await;
    cx.with(|game| game.say("The boss raises a shield, and draws breath"));
    let _shield = cx.on_exit(|game| game.say("The shield drops"));
    spawn(block(cx));
    spawn(cx.tween(10.0, |game, share| game.heat = 40.0 * share));
    // Try another length. A wait that is running keeps the time that it has left.
    wait_seconds(10.0).await;

    // Try changing the third attack while the boss draws breath, or add waits and attacks after it.
    hit(cx, "Fire", 20 + anger);
    wait_seconds(2.0).await;
    cx.with(|game| game.heat = 0.0);
}

/// Try doubling all damage.
#[track_caller]
fn hit(cx: Cx<Enemy>, attack: &str, damage: u32) {
    cx.mark(attack);
    cx.with(|game| {
        game.wounds += damage;
        game.say(&format!("{attack} hits for {damage}"));
    });
}

/// Try having the shield block kicks instead.
async fn block(cx: Cx<Enemy>) {
    for count in 1.. {
        cx.event(|event| *event == Event::Sword).await;
        cx.with(|game| game.say(&format!("The shield blocks blow {count}")));
    }
}
