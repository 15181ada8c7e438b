//! Saves of 400 random games, which show whether the order of resumes in a replay has changed.
//!
//! corotick 0.2.0 wrote `saves.postcard`, and **the file is never written again**. When a test here
//! fails, players' saves would break too: mend the library.
//!
//! The scripts pause, scale, skip and fast-forward scopes of their own, and some wait for more than
//! ten minutes. Before its save, each game was ticked by floats (1/30, 1/60 or 1/144 s), by
//! `Duration`s, or by both.
//!
//! A replay that goes differently may still make the calls that its journal has, and so load with
//! no error. Therefore each state keeps a hash of all that it sees, and reveals it when it ends.
//!
//! Half of the games are *closed*: they have no events, `cx.until`, orders or next states. How a
//! closed game plays on depends only on states that were loaded from format 1, so its ending is
//! pinned too. How the other games play on may change with the rules.

mod game;
mod script;

use corotick::save::Scripts;
use serde::{Deserialize, Serialize};

use crate::support::number_from_env;
use game::{Game, Revealed, World};

const SAVES: &[u8] = include_bytes!("saves.postcard");

/// One game. `saves.postcard` is a list of these.
#[derive(Serialize, Deserialize)]
struct SavedGame {
    /// The `Save`, in postcard.
    save: Vec<u8>,
    world: World,
    /// What `Game::reveal` gave at the moment of the save, in a game that was never loaded.
    revealed: Revealed,
    /// For a closed game, what `Game::ending` gave in a game that was never loaded.
    ending: Option<u64>,
}

fn load(save: &[u8], world: &World) -> Result<Game, String> {
    let save = postcard::from_bytes(save).map_err(|error| error.to_string())?;
    let (mut scripts, world) = (Scripts::new(), world.clone());
    scripts.load(&save).map_err(|error| error.to_string())?;
    Ok(Game { scripts, world })
}

fn compare<T: PartialEq + std::fmt::Debug>(found: T, expected: &T) -> Result<(), String> {
    match found == *expected {
        true => Ok(()),
        false => Err(format!("found {found:?}, expected {expected:?}")),
    }
}

/// Loads and checks each of the `count` games in `file` that are wanted, and reports how many fail.
fn check_games(
    file: &[u8],
    count: usize,
    is_wanted: impl Fn(&SavedGame) -> bool,
    check: impl Fn(Game, &SavedGame) -> Result<(), String>,
) {
    let games: Vec<SavedGame> = postcard::from_bytes(file).unwrap();
    let wanted = || (games.iter().enumerate()).filter(|(_, saved)| is_wanted(saved));
    assert_eq!(wanted().count(), count);
    let failures: Vec<_> = wanted()
        .filter_map(|(index, saved)| {
            let outcome = load(&saved.save, &saved.world).and_then(|game| check(game, saved));
            outcome.err().map(|why| format!("game {index}: {why}"))
        })
        .collect();
    assert!(
        failures.is_empty(),
        "{} of {count} games fail, beginning with:\n{}",
        failures.len(),
        failures[..failures.len().min(5)].join("\n")
    );
}

/// Checks that each replay of the `count` games in `file` sees what the saved script saw.
pub fn check_replays(file: &[u8], count: usize) {
    let check = |mut game: Game, saved: &SavedGame| compare(game.reveal(), &saved.revealed);
    check_games(file, count, |_| true, check);
}

/// Checks that each of the `count` closed games in `file` plays to its known end.
pub fn check_endings(file: &[u8], count: usize) {
    let check = |mut game: Game, saved: &SavedGame| compare(Some(game.ending()), &saved.ending);
    check_games(file, count, |saved| saved.ending.is_some(), check);
}

#[test]
fn each_replay_sees_what_the_saved_script_saw() {
    check_replays(SAVES, 400);
}

/// Plays each game on for 100 ticks, with its dice changed by `luck`. The game is saved
/// `loads` times on the way. Each save must load, and the last replay must see what the game has seen.
fn play_on_and_load_again(luck: u64, loads: u32) {
    let check = |mut game: Game, saved: &SavedGame| {
        game.world.luck ^= luck;
        let mut loaded = None;
        for _ in 0..loads {
            for _ in 0..50 / loads {
                if saved.ending.is_none() {
                    game.give_orders();
                }
                game.tick_exactly();
                game.scripts.tick(1.0_f32 / 60.0, &mut game.world);
            }
            let save = postcard::to_allocvec(&game.scripts.save()).unwrap();
            loaded = Some(load(&save, &game.world).map_err(|why| format!("luck {luck}: {why}"))?);
        }
        compare(loaded.unwrap().reveal(), &game.reveal())
    };
    check_games(SAVES, 400, |_| true, check);
}

#[test]
fn each_game_plays_on_and_then_saves_and_loads_again() {
    play_on_and_load_again(0, 1);
}

/// These scripts pause and skip their own scopes far more often than those of `tests/save/random`.
#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_playing_on() {
    let first = number_from_env("COROTICK_SAVE_SEED", 0) / 4_000;
    let count = number_from_env("COROTICK_SAVE_CASES", 4_000).div_ceil(4_000);
    (first..first + count).for_each(|luck| play_on_and_load_again(luck, 5));
    println!("{} games of format 1 have played on", 400 * count);
}

#[test]
fn each_closed_game_plays_to_its_known_end() {
    check_endings(SAVES, 200);
}
