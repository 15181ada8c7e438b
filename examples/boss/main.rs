//! A boss fight on `hecs` that plays itself: phases, stuns, hit-stop, a slowed enemy and a pause.
//!
//! ```text
//! cargo run --example boss
//! cargo run --example boss --features recorder    # Also writes boss.html, a picture of the fight.
//! ```
//!
//! The fight is in `scripts.rs`. These are its scopes:
//!
//! ```text
//! executor               the pause menu
//! `- level               paused by the menu
//!    `- arena            stopped for a moment by each hit
//!       `- each fighter  slowed by frost, and dropped with its entity
//!          `- a volley   dropped by a stun
//! ```

#[path = "../common/mod.rs"]
mod common;
mod game;
#[path = "../common/recording.rs"]
mod recording;
mod scripts;
mod view;

use corotick::Executor;

use common::{FRAME, Screen};
use recording::Recording;

fn main() {
    let mut executor = Executor::new();
    let mut game = scripts::start(&executor);
    let mut screen = Screen::new();
    let mut recording = Recording::start();
    while !executor.is_empty() {
        executor.tick_with(FRAME, &mut game);
        recording.add_frame(&executor, &game.log);
        let picture = view::draw(&game);
        screen.present(executor.now(), &mut game.log, &picture);
    }
    recording.finish("boss.html");
}
