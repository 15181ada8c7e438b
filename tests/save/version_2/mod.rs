//! Saves of format version 2 load for good. Never write these files again: when a test here fails,
//! players' saves would break too, so mend the library.
//!
//! | File | Holds |
//! |---|---|
//! | `save.postcard`, `save.ron`, `save.json` | One save of `game.rs`, in three of serde's formats |
//! | `ending.txt` | How that game ended when it was played on with no load |
//! | `carried_over.postcard` | The save of version 1, which was loaded, played on and saved in version 2 |
//! | `random_games.postcard` | 200 games of the random script of version 1, begun under the rules of version 2 |
//!
//! `src/save/format/tests.rs` checks that these saves use every part of the format.

pub mod game;

use corotick::save::{Save, Saveable, Scripts};

use crate::version_1::{self, random_games};
use game::Role;

pub const POSTCARD: &[u8] = include_bytes!("save.postcard");
pub const CARRIED_OVER: &[u8] = include_bytes!("carried_over.postcard");
const RON: &str = include_str!("save.ron");
const JSON: &str = include_str!("save.json");
const ENDING: &str = include_str!("ending.txt");
const RANDOM_GAMES: &[u8] = include_bytes!("random_games.postcard");

/// The frame after which `carried_over.postcard` was saved.
const CARRIED_OVER_AFTER: u64 = 50;

fn loaded<S: Saveable>(save: &Save<S>) -> Scripts<S> {
    let mut scripts = Scripts::new();
    scripts.load(save).unwrap();
    scripts
}

#[test]
fn each_file_has_the_format_2_and_plays_to_the_known_end() {
    assert_eq!([POSTCARD[0], CARRIED_OVER[0]], [2, 2]);
    let saves: [Save<Role>; 3] = [
        postcard::from_bytes(POSTCARD).unwrap(),
        ron::from_str(RON).unwrap(),
        serde_json::from_str(JSON).unwrap(),
    ];
    for save in saves {
        let mut scripts = loaded(&save);
        assert_eq!(scripts.frame(), game::SAVED_AFTER);
        assert_eq!(game::ending(&mut scripts, |_| {}), ENDING);
    }
}

#[test]
fn a_game_that_is_played_from_its_beginning_has_the_known_end() {
    assert_eq!(game::ending(&mut game::beginning(), |_| {}), ENDING);
}

#[test]
fn the_game_has_the_known_end_if_it_is_saved_and_loaded_in_every_frame() {
    let reload = |scripts: &mut Scripts<Role>| {
        let file = postcard::to_allocvec(&scripts.save()).unwrap();
        *scripts = loaded(&postcard::from_bytes(&file).unwrap());
    };
    let mut scripts = loaded(&postcard::from_bytes(POSTCARD).unwrap());
    assert_eq!(game::ending(&mut scripts, reload), ENDING);
}

#[test]
fn the_save_that_was_carried_over_from_version_1_plays_the_rest_of_that_game() {
    let mut town = version_1::game::Town::default();
    let mut original = loaded(&postcard::from_bytes(version_1::POSTCARD).unwrap());
    while original.frame() < CARRIED_OVER_AFTER {
        version_1::game::play_frame(&mut original, &mut town);
    }
    let mut carried_over = loaded(&postcard::from_bytes(CARRIED_OVER).unwrap());
    assert_eq!(carried_over.frame(), CARRIED_OVER_AFTER);
    let rest = version_1::game::ending(&mut carried_over);
    assert_eq!(
        town.log.join("\n") + "\n" + &rest,
        version_1::known_end::known_end()
    );
}

#[test]
fn each_replay_of_a_random_game_sees_what_the_saved_script_saw() {
    random_games::check_replays(RANDOM_GAMES, 200);
}

#[test]
fn each_closed_random_game_plays_to_its_known_end() {
    random_games::check_endings(RANDOM_GAMES, 100);
}
