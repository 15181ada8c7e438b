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

use game::{Game, Revealed, World};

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

/// Loads and checks each of the `count` games that are wanted, and reports how many fail.
fn check_games(
    count: usize,
    is_wanted: impl Fn(&SavedGame) -> bool,
    check: impl Fn(Game, &SavedGame) -> Result<(), String>,
) {
    let games: Vec<SavedGame> = postcard::from_bytes(include_bytes!("saves.postcard")).unwrap();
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

#[test]
fn each_replay_sees_what_the_saved_script_saw() {
    let check = |mut game: Game, saved: &SavedGame| compare(game.reveal(), &saved.revealed);
    check_games(400, |_| true, check);
}

#[test]
fn each_game_plays_on_and_then_saves_and_loads_again() {
    let check = |mut game: Game, saved: &SavedGame| {
        for _ in 0..50 {
            if saved.ending.is_none() {
                game.give_orders();
            }
            game.tick_exactly();
            game.scripts.tick(1.0_f32 / 60.0, &mut game.world);
        }
        let save = postcard::to_allocvec(&game.scripts.save()).unwrap();
        compare(load(&save, &game.world)?.reveal(), &game.reveal())
    };
    check_games(400, |_| true, check);
}

#[test]
fn each_closed_game_plays_to_its_known_end() {
    let check = |mut game: Game, saved: &SavedGame| compare(Some(game.ending()), &saved.ending);
    check_games(200, |saved| saved.ending.is_some(), check);
}
