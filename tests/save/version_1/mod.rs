//! Saves of format version 1 load for good. Never write these files again.

mod by_hand;
pub mod game;
pub mod known_end;
pub mod random_games;

use corotick::save::{FORMAT_VERSION, Save, Scripts};
use serde_json::Value;

use game::Role;
use known_end::known_end;

pub const POSTCARD: &[u8] = include_bytes!("save.postcard");
pub const JSON: &str = include_str!("save.json");

pub fn assert_plays_to_the_known_end(save: &Save<Role>) {
    let mut scripts = Scripts::new();
    scripts.load(save).unwrap();
    assert_eq!(scripts.frame(), game::SAVED_AFTER);
    assert_eq!(game::ending(&mut scripts), known_end());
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
fn a_game_that_is_never_loaded_differs_only_in_the_skip_that_the_save_replays() {
    let (today, known) = (game::ending(&mut game::beginning()), known_end());
    let differing: Vec<_> = today
        .lines()
        .zip(known.lines())
        .filter(|(a, b)| a != b)
        .collect();
    assert_eq!(
        (differing.len(), today.lines().count()),
        (1, known.lines().count())
    );
    assert!(differing[0].1.ends_with("Some((1621, 9.02000042s)) false"));
}

#[test]
fn a_save_that_is_loaded_and_saved_again_in_the_current_format_has_that_end_too() {
    let old: Save<Role> = postcard::from_bytes(POSTCARD).unwrap();
    let mut scripts = Scripts::new();
    scripts.load(&old).unwrap();
    let bytes = postcard::to_allocvec(&scripts.save()).unwrap();
    assert_eq!(u32::from(bytes[0]), FORMAT_VERSION);
    assert_eq!(bytes, postcard::to_allocvec(&old).unwrap());
    assert_plays_to_the_known_end(&postcard::from_bytes(&bytes).unwrap());
}

#[test]
fn the_game_has_the_known_end_if_it_is_saved_and_loaded_in_every_frame() {
    let (mut save, mut town) = (POSTCARD.to_vec(), game::Town::default());
    loop {
        let mut scripts = Scripts::new();
        scripts.load(&postcard::from_bytes(&save).unwrap()).unwrap();
        if scripts.is_empty() || scripts.frame() == 10_000 {
            break;
        }
        game::play_frame(&mut scripts, &mut town);
        save = postcard::to_allocvec(&scripts.save()).unwrap();
    }
    assert_eq!(town.log.join("\n") + "\n", known_end());
}

#[test]
fn the_same_history_still_gives_the_same_states_and_events() {
    let today = serde_json::to_string(&game::beginning().save()).unwrap();
    let [today, committed] = [&today, JSON].map(|it| serde_json::from_str::<Value>(it).unwrap());
    for field in ["states", "events"] {
        assert_eq!(today[field], committed[field]);
    }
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

    let save: Save<Role> = postcard::from_bytes(POSTCARD).unwrap();
    for bytes in [rmp_serde::to_vec(&save), rmp_serde::to_vec_named(&save)] {
        assert_plays_to_the_known_end(&rmp_serde::from_slice(&bytes.unwrap()).unwrap());
    }
    assert_plays_to_the_known_end(&ron::from_str(&ron::to_string(&save).unwrap()).unwrap());
    let text = serde_json::to_string(&File::Quick { save, level: 3 }).unwrap();
    let File::Quick { save, level } = serde_json::from_str(&text).unwrap();
    assert_eq!(level, 3);
    assert_plays_to_the_known_end(&save);
}
