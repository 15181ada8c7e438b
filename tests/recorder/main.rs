//! The feature `recorder`: what it keeps, how much memory it takes, and what its page contains.
//!
//! What the page *shows* is checked in a browser: see `scenes.rs` and `browser/`.

mod keeping;
mod memory;
#[cfg(feature = "save")]
mod saveable;
mod scenes;

use corotick::{Executor, Recorder};
use serde_json::Value;

const DT: f64 = 1.0 / 60.0;

/// Ticks and records so many frames.
fn play(executor: &mut Executor, recorder: &mut Recorder, frames: u32) {
    for _ in 0..frames {
        executor.tick(DT);
        recorder.record(&executor.snapshot());
    }
}

/// The JSON in a page, found as an HTML parser would find it.
fn json_of(page: &str) -> Value {
    let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
    serde_json::from_str(rest.split_once("</script").unwrap().0).unwrap()
}
