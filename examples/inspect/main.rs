//! Why is this script stuck? A snapshot finds four bugs in a level.
//!
//! ```text
//! cargo run --example inspect
//! cargo run --example inspect --features recorder    # Also writes inspect.html, which shows them.
//! ```

mod level;
#[path = "../common/output.rs"]
mod output;
#[path = "../common/recording.rs"]
mod recording;
mod report;

use std::mem;

use corotick::Executor;

use output::print;
use recording::Recording;

fn main() {
    let mut executor = Executor::new();
    let mut level = level::start(&executor);
    let mut recording = Recording::start();
    for _ in 0..600 {
        executor.tick_with(1.0 / 60.0, &mut level);
        recording.add_frame(&executor, &mem::take(&mut level.log));
    }

    print(
        "Ten seconds in, the gate is shut, both guards stand in the doorway, and nobody speaks.\n\n",
    );
    let snapshot = executor.snapshot();
    print(&format!("{snapshot}\n\n"));

    print("A snapshot is data too, for a test or an overlay to search:\n\n");
    for finding in report::findings(&snapshot) {
        print(&format!("- {finding}\n"));
    }

    print("\nPull the lever, cancel one guard, the quest and the echo, and look again:\n\n");
    level.lever.emit(());
    level.guards[0].cancel();
    level.quest.cancel();
    level.echo.cancel();
    executor.tick_with(1.0 / 60.0, &mut level);
    print(&format!("{}\n", executor.snapshot()));
    recording.finish("inspect.html");
}
