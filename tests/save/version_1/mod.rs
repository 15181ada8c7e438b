//! Saves of format version 1 load for good. Never write these files again.

pub mod game;
mod random_games;

use corotick::save::{Save, Scripts};
use serde_json::Value;

use game::Role;

pub const POSTCARD: &[u8] = include_bytes!("save.postcard");
pub const JSON: &str = include_str!("save.json");

pub fn assert_plays_to_the_known_end(save: &Save<Role>) {
    let mut scripts = Scripts::new();
    scripts.load(save).unwrap();
    assert_eq!(scripts.frame(), game::SAVED_AFTER);
    assert_eq!(game::ending(&mut scripts), include_str!("ending.txt"));
}

#[test]
fn the_postcard_save_plays_to_the_known_end() {
    assert_plays_to_the_known_end(&postcard::from_bytes(POSTCARD).unwrap());
}

#[test]
fn the_json_save_plays_to_the_known_end() {
    assert_plays_to_the_known_end(&serde_json::from_str(JSON).unwrap());
}

#[test]
fn a_game_that_is_never_loaded_has_that_end_too() {
    assert_eq!(
        game::ending(&mut game::beginning()),
        include_str!("ending.txt")
    );
}

#[test]
fn the_same_history_still_gives_the_same_bytes() {
    let save = game::beginning().save();
    assert_eq!(postcard::to_allocvec(&save).unwrap(), POSTCARD);
    assert_eq!(serde_json::to_string(&save).unwrap(), JSON.trim_end());
}

#[test]
fn json_loads_after_it_has_been_reformatted() {
    let value: Value = serde_json::from_str(JSON).unwrap();
    let fields: Vec<_> = (value.as_object().unwrap().iter())
        .map(|(key, value)| format!("{key:?}:{value}"))
        .collect();
    assert!(fields.is_sorted());
    let reversed: Vec<_> = fields.iter().rev().map(String::as_str).collect();
    let pretty = serde_json::to_string_pretty(&value).unwrap();
    for text in [
        format!("{{{}}}", reversed.join(",")),
        format!("{{\"note\":[1],{}}}", fields.join(",")),
        pretty.replace('\n', "\r\n"),
        pretty.replace('/', "\\/").replace('ü', "\\u00fc"),
        pretty,
    ] {
        assert_plays_to_the_known_end(&serde_json::from_str(&text).unwrap());
        assert_plays_to_the_known_end(&serde_json::from_reader(text.as_bytes()).unwrap());
    }
}

#[test]
fn a_save_loads_from_other_formats_and_from_inside_other_types() {
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(tag = "kind")]
    enum File {
        Quick {
            #[serde(flatten)]
            save: Save<Role>,
            level: u8,
        },
    }

    let save = game::beginning().save();
    for bytes in [rmp_serde::to_vec(&save), rmp_serde::to_vec_named(&save)] {
        assert_plays_to_the_known_end(&rmp_serde::from_slice(&bytes.unwrap()).unwrap());
    }
    let text = serde_json::to_string(&File::Quick { save, level: 3 }).unwrap();
    let File::Quick { save, level } = serde_json::from_str(&text).unwrap();
    assert_eq!(level, 3);
    assert_plays_to_the_known_end(&save);
}
