//! A boss fight whose scripts can be edited while it runs. In this folder, run
//!
//! ```sh
//! dx serve --hot-patch --features hot
//! ```
//!
//! and then change one of the lines of `boss.rs` that are marked "Try". `cargo run` plays the same
//! fight without patches. `docs/guide/hot-reloading.md` says how to get `dx`.

mod bats;
mod boss;
mod game;
mod hero;
mod pace;

use corotick::Executor;
use corotick::save::{Cx, Saveable, Scripts};
use serde::{Deserialize, Serialize};

use crate::game::{Event, Game};
use crate::pace::Pace;

/// The states of all saveable scripts. An edit of this type needs a restart.
#[derive(Clone, Serialize, Deserialize)]
enum Enemy {
    Boss { round: u32 },
    Bat,
}

impl Saveable for Enemy {
    type World = Game;
    type Event = Event;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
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

fn main() {
    #[cfg(feature = "hot")]
    dioxus_devtools::connect_subsecond();

    let mut game = Game::default();
    let mut executor = Executor::new();
    executor.spawn(hero::fight());
    let mut scripts = Scripts::new();
    scripts.start(Enemy::Boss { round: 1 });
    for _ in 0..bats::COUNT {
        scripts.start(Enemy::Bat);
    }

    let mut pace = Pace::new();
    loop {
        let dt = pace.next_frame();
        executor.tick_with(dt, &mut game);
        for event in game.events.drain(..) {
            scripts.broadcast(event);
        }
        scripts.tick(dt, &mut game);
    }
}
