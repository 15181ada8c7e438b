//! How the game of the committed saves ends. The wasm32 program in `portable/` uses this too.

use std::time::Duration;

/// How the saved game ends today. `ending.txt` is how it ended in 0.2.0, whose extra frames all took
/// 1/60 s. Scripts #4 and #5 are skipped after the save, in a tick of 20 ms. So their timeouts of 3 s now
/// take 150 frames of that length, and all other lines are as they were.
pub fn known_end() -> String {
    let (mut timeouts, mut text) = ([0, 0], String::new());
    for line in include_str!("ending.txt").lines() {
        let skipped = [("#4", 21, 355_709_837), ("#5", 41, 698_857_925)];
        let index = (skipped.iter())
            .position(|it| line.starts_with(it.0) && line.ends_with("Err(TimedOut)"));
        text += &index.map_or(format!("{line}\n"), |index| {
            timeouts[index] += 1;
            let ((id, frame, nanos), count) = (skipped[index], timeouts[index]);
            let (frame, now) = (frame + 150 * count, Duration::new(3 * count, nanos));
            format!("{id} in {frame} at {now:?} by 0.02: Err(TimedOut)\n")
        });
    }
    text
}
