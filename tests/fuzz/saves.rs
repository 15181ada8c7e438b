//! The loader, on saves that libFuzzer alters. Any panic ends the run, even one that a replay catches.
//!
//! `.ci/long fuzz_saves` runs it under a cap on memory and on the time for each input.

#![no_main]

#[path = "../save/random/mod.rs"]
mod random;

use corotick::save::{Save, Scripts};

use random::Random;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = random::forge::load_forged(bytes);
    let as_postcard = postcard::from_bytes::<Save<Random>>(bytes).ok();
    let as_json = serde_json::from_slice(bytes).ok();
    for save in as_postcard.into_iter().chain(as_json) {
        _ = Scripts::new().load(&save);
        _ = Scripts::new().load_anyway(&save);
    }
});
