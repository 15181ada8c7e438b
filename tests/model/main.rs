//! Runs random programs on corotick and on a reference executor, and compares all that they observe.
//!
//! `COROTICK_MODEL_CASES` sets the number of programs and `COROTICK_MODEL_SEED` the seed. With
//! `--nocapture`, the test prints how many programs reached each feature.

mod cases;
mod compare;
mod coverage;
mod difference;
mod found;
mod generate;
mod on_corotick;
mod on_reference;
mod program;
mod reference;
mod skip_changes;
mod trace;

use cases::setting;
use coverage::Feature;
use generate::{Dice, MAX_SCRIPTS, Taste};
use program::{Action, Command, Place, Program, ScopeChange, Secs, Spawn, Step, Wait};
use proptest::collection::vec;
use proptest::prelude::*;
use std::cell::{Cell, RefCell};

/// Enough for every feature to be reached.
const DEFAULT_CASES: u32 = 2000;

#[test]
fn random_programs_match_the_reference() {
    let cases = setting("COROTICK_MODEL_CASES", DEFAULT_CASES);
    let reached = RefCell::new(vec![0; Feature::ALL.len()]);
    let events = Cell::new(0);
    cases::check(seed(), cases, programs(), |program| {
        events.set(events.get() + compare::compare(program)?);
        coverage::take_reached().for_each(|feature| reached.borrow_mut()[feature as usize] += 1);
        Ok(())
    });
    println!("{cases} programs, {} events", events.get());
    for (feature, programs) in Feature::ALL.iter().zip(reached.take()) {
        println!("{programs:>9} {feature:?}");
        assert!(
            programs > 0 || cases < DEFAULT_CASES,
            "no program reached {feature:?}"
        );
    }
}

/// Keeps the fuzzer's way in working, on machines that have no fuzzer.
#[test]
fn programs_from_bytes_match_the_reference() {
    let programs = vec(any::<u8>(), 0..400).prop_map(|bytes| generate::from_bytes(&bytes));
    cases::check(seed(), 300, programs, |program| {
        compare::compare(program).map(drop)
    });
}

/// Random programs stop their skips long before they use up a tick's work with resumes alone.
#[test]
fn endless_skips_match_the_reference() {
    let start = |slot| {
        let place = Place::Scope(slot);
        let spawn = Spawn {
            script: 0,
            place,
            handle: None,
            on_future_drop: [].into(),
            on_output_drop: [].into(),
        };
        [
            Action::Spawn(spawn),
            Action::Scope(place, ScopeChange::Skip),
        ]
        .map(Command::Act)
    };
    let play = [Command::Ticks(2, Secs::F32(0.01)), Command::Inspect];
    let program = Program {
        has_panic_handler: false,
        has_engines: false,
        skip_patience: u32::MAX,
        scripts: vec![[Step::Wait(Wait::Tween(Secs::F32(1e6)))].into()],
        commands: [start(0), start(2), play].into_iter().flatten().collect(),
    };
    compare::compare(&program).unwrap_or_else(|difference| panic!("{difference}"));
    assert!(coverage::take_reached().any(|feature| feature == Feature::SkipGoesOnLater));
}

fn seed() -> u32 {
    setting("COROTICK_MODEL_SEED", 1)
}

/// Each step and command has bytes of its own, so that shrinking can remove it and leave the rest.
fn programs() -> impl Strategy<Value = Program> {
    let list = |longest| vec(any::<[u128; 2]>().no_shrink(), 0..=longest);
    let taste = any::<([u64; 2], bool)>().prop_map(|([a, b], favors_skips)| Taste {
        muted: a & b,
        favors_skips,
    });
    let parts = (
        taste.no_shrink(),
        any::<[bool; 2]>(),
        any::<u8>(),
        list(50),
        list(12),
        vec(list(12), 1..=MAX_SCRIPTS),
    );
    parts.prop_map(
        |(taste, [has_panic_handler, has_engines], patience, later, spawns, scripts)| {
            let scripts = scripts
                .iter()
                .map(|script| decode(script, taste, |dice| dice.step()).into());
            let mut commands = decode(&spawns, taste, |dice| Command::Act(dice.spawn()));
            commands.extend(decode(&later, taste, |dice| dice.command()));
            Program {
                has_panic_handler,
                has_engines,
                skip_patience: Dice::new(&[patience], Taste::default()).skip_patience(),
                scripts: scripts.collect(),
                commands,
            }
        },
    )
}

fn decode<T>(list: &[[u128; 2]], taste: Taste, item: fn(&mut Dice) -> T) -> Vec<T> {
    let bytes = list.iter().map(|words| words.map(u128::to_be_bytes));
    bytes
        .map(|bytes| item(&mut Dice::new(bytes.as_flattened(), taste)))
        .collect()
}
