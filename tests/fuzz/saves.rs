//! The loader, on saves that libFuzzer alters. Any panic ends the run, even one that a replay catches.
//!
//! Each input is used in two ways. It is a recipe that alters the save of a random game, whose
//! scripts use all of `cx`. It is also a file for the games of the committed saves of formats 1 and 2,
//! and those saves are the first inputs.
//!
//! `.ci/long fuzz_saves` runs it under a cap on memory and on the time for each input.

#![no_main]

#[path = "../save/random/mod.rs"]
mod random;
#[expect(dead_code, reason = "the game is only loaded here")]
#[path = "../save/version_1"]
mod version_1 {
    pub mod game;
}
#[expect(dead_code, reason = "the game is only loaded here")]
#[path = "../save/version_2"]
mod version_2 {
    pub mod game;
}

use corotick::save::{Save, Saveable, Scripts};

use random::forge::{load_forged, load_resealed};

fn load_as_file_of<S: Saveable<World: Default>>(bytes: &[u8]) {
    _ = load_resealed::<S>(bytes);
    if let Ok(save) = serde_json::from_slice::<Save<S>>(bytes) {
        _ = Scripts::new().load(&save);
        _ = Scripts::new().load_anyway(&save);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = load_forged(bytes);
    load_as_file_of::<version_1::game::Role>(bytes);
    load_as_file_of::<version_2::game::Role>(bytes);
});
