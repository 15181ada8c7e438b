//! Plays random scenes in two ways that must look the same to their scripts.
//!
//! `COROTICK_EQUIVALENCE_CASES` sets the number of scenes for each test, or for the four tests of open
//! scenes together, and `COROTICK_EQUIVALENCE_SEED` the seed. With `--nocapture`, the tests print
//! what they reached.

#[path = "../model/cases.rs"]
mod cases;
#[path = "../model/difference.rs"]
mod difference;
mod game;
mod open;
mod pause;
mod perform;
mod scene;
mod skip;
mod stage;
mod step;
mod wrapper;

use proptest::prelude::Strategy;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// Enough for each test to reach all that it lists.
const DEFAULT_CASES: u32 = 400;

thread_local! {
    static REACHED: RefCell<BTreeMap<&'static str, u64>> = RefCell::default();
}

fn reach(what: &'static str) {
    REACHED.with_borrow_mut(|reached| *reached.entry(what).or_default() += 1);
}

/// Also fails unless the cases reach each of `expected`, and the effects that any scene may have.
fn check<S: Strategy>(
    strategy: S,
    expected: &[&str],
    test: impl Fn(&S::Value) -> Result<(), String>,
) {
    check_share(1, strategy, expected, test);
}

/// [`check`] for one of this many `tests`, which divide the number of cases among them.
fn check_share<S: Strategy>(
    tests: u32,
    strategy: S,
    expected: &[&str],
    test: impl Fn(&S::Value) -> Result<(), String>,
) {
    let count = cases::setting("COROTICK_EQUIVALENCE_CASES", DEFAULT_CASES);
    let seed = cases::setting("COROTICK_EQUIVALENCE_SEED", 1);
    let share = count.div_ceil(tests);
    cases::check(seed, share, strategy, test);
    let reached = REACHED.take();
    println!("{share} cases reached {reached:?}");
    for what in expected.iter().chain(perform::EFFECTS) {
        assert!(
            reached.contains_key(what) || count < DEFAULT_CASES,
            "no scene reached {what:?}"
        );
    }
    let left_out = reached.get("not compared").copied().unwrap_or(0);
    assert!(
        left_out <= u64::from(share / 50).max(1),
        "{left_out} cases were not compared"
    );
}
