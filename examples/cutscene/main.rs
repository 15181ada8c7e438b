//! A cutscene that plays itself: a walk, dialogue, timed choices, an ambient loop and a skip key.
//!
//! ```text
//! cargo run --example cutscene
//! ```

#[path = "../common/mod.rs"]
mod common;
mod scripts;

use corotick::Executor;

use common::{FRAME, Screen, bar};
use scripts::Stage;

fn main() {
    let mut executor = Executor::new();
    executor.spawn(scripts::cutscene());
    executor.spawn(scripts::impatient_player());

    let (mut stage, mut screen) = (Stage::new(), Screen::new());
    while !executor.is_empty() {
        stage.move_actors(FRAME.as_secs_f32());
        executor.tick_with(FRAME, &mut stage);
        let picture = draw(&stage);
        screen.present(executor.now(), &mut stage.log, &picture);
    }
}

fn draw(stage: &Stage) -> String {
    const ROAD: usize = 50;
    const GATE: usize = 34;

    let world = &stage.world;
    let mut rows = [[' '; ROAD]; 5];
    rows[0][GATE + (world.sentry_at * (ROAD - GATE - 1) as f32) as usize] = 'S';
    rows[1][GATE..].fill('▀');
    let lowered = ((1.0 - world.gate_raised) * 3.0).round() as usize;
    for row in &mut rows[2..][..lowered] {
        row[GATE] = '#';
    }
    rows[4][GATE - 2] = 'G';
    rows[4][(world.hero_at * (ROAD - 1) as f32) as usize] = '@';

    let scene = rows.map(String::from_iter).join("\n");
    let choice = stage.choice.get().map_or(String::new(), |choice| {
        let [first, second] = choice.options;
        format!("[1] {first}  [2] {second}  {}", bar(choice.time_left, 16))
    });
    let ground = "▔".repeat(ROAD);
    let prompt = if stage.click.has_listeners() {
        " ▼"
    } else {
        ""
    };
    format!("{scene}\n{ground}\n{}{prompt}\n{choice}", stage.speech)
}
