//! A damaged save is refused with its cause, or loads. Nothing panics, hangs or eats the memory.

use corotick::save::{Cx, LoadError, Save, Saveable, Scripts};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::random::dice::Dice;
use crate::random::forge::{load_forged, load_resealed};
use crate::support::*;
use crate::version_1::game::{Role, beginning};
use crate::version_1::{JSON, POSTCARD};
use crate::version_2;

fn edited(edit: impl FnOnce(&mut Value)) -> Result<(), String> {
    let mut value = serde_json::from_str(JSON).unwrap();
    edit(&mut value);
    let save: Save<Role> = serde_json::from_str(&value.to_string()).map_err(|e| e.to_string())?;
    Scripts::new().load(&save).map_err(|e| e.to_string())
}

#[test]
fn a_save_cut_short_anywhere_is_refused() {
    for len in 0..POSTCARD.len() {
        assert!(postcard::from_bytes::<Save<Role>>(&POSTCARD[..len]).is_err());
    }
    let json = JSON.trim_end().as_bytes();
    for len in 0..json.len() {
        assert!(serde_json::from_slice::<Save<Role>>(&json[..len]).is_err());
    }
}

#[test]
fn any_flipped_bit_of_the_journals_is_noticed_and_others_do_no_harm() {
    let ((_, journals), rest) = postcard::take_from_bytes::<(u32, &[u8])>(POSTCARD).unwrap();
    let end = POSTCARD.len() - rest.len();
    let mut scripts = beginning();
    let before = postcard::to_allocvec(&scripts.save()).unwrap();
    for bit in 0..8 * POSTCARD.len() {
        let mut bytes = POSTCARD.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let save = postcard::from_bytes::<Save<Role>>(&bytes);
        if (end - journals.len()..end).contains(&(bit / 8)) {
            assert_mentions(
                scripts.load(&save.unwrap()).unwrap_err(),
                &["damaged", "checksum"],
            );
        } else if let Ok(save) = save {
            let error = Scripts::new().load(&save).err();
            assert!(!error.is_some_and(|error| error.to_string().contains("panics")));
        }
    }
    assert_eq!(postcard::to_allocvec(&scripts.save()).unwrap(), before);
}

#[test]
fn each_kind_of_edit_to_json_is_named() {
    let list = |value: &mut Value, key| value[key].as_array().unwrap().clone();
    let grow = |key| {
        move |save: &mut Value| save[key] = json!([list(save, key), list(save, key)].concat())
    };
    let shrink = |key| move |save: &mut Value| _ = save[key].as_array_mut().unwrap().pop();
    let cut = |len| {
        move |save: &mut Value| save["journals"] = save["journals"].as_str().unwrap()[..len].into()
    };
    let remove = |key| move |save: &mut Value| _ = save.as_object_mut().unwrap().remove(key);
    let first_state =
        |state: &'static str| move |save: &mut Value| save["states"][0] = state.into();
    for (outcome, cause) in [
        (edited(grow("states")), "more states"),
        (edited(grow("events")), "more events"),
        (edited(shrink("states")), "fewer states"),
        (edited(shrink("events")), "fewer events"),
        (edited(cut(400)), "checksum"),
        (edited(cut(0)), "checksum"),
        (edited(cut(401)), "base64"),
        (edited(remove("journals")), "missing field `journals`"),
        (
            edited(remove("corotick_save_version")),
            "corotick_save_version",
        ),
        (
            edited(|save| save["corotick_save_version"] = 0.into()),
            "version is 0",
        ),
        (edited(|save| *save = 7.into()), "a corotick save"),
        (edited(first_state("Jester")), "unknown variant `Jester`"),
        (edited(first_state("Director")), "does not match"),
    ] {
        assert_mentions(outcome.unwrap_err(), &[cause]);
    }
    let twice = JSON.replacen('{', "{\"states\":[],", 1);
    let error = serde_json::from_str::<Save<Role>>(&twice).unwrap_err();
    assert_mentions(error, &["duplicate field `states`"]);
}

#[test]
fn a_newer_version_is_refused_by_name_whatever_follows_it() {
    let json = r#"{"corotick_save_version": 3, "journals": [1, 2], "states": {}, "more": null}"#;
    let saves: [Save<Role>; 4] = [
        ron::from_str("(corotick_save_version: 3, journals: [1], more: Some(New(a: 1)))").unwrap(),
        serde_json::from_str(json).unwrap(),
        postcard::from_bytes(&[3, 0xff, 0xff]).unwrap(),
        rmp_serde::from_slice(&rmp_serde::to_vec(&(3, "a", 1.5, (), 9)).unwrap()).unwrap(),
    ];
    for save in saves {
        let error = Scripts::new().load_with(&save, |_| None).unwrap_err();
        assert!(matches!(error, LoadError::NewerVersion { version: 3, .. }));
        assert_mentions(error, &["version 3", "newer", "version 2"]);
        assert_mentions(serde_json::to_string(&save).unwrap_err(), &["version 3"]);
    }
}

#[test]
fn a_length_that_a_save_claims_costs_neither_time_nor_memory() {
    /// Neither this nor its event takes any bytes in postcard.
    #[derive(Clone, Serialize, Deserialize)]
    struct Nothing;

    impl Saveable for Nothing {
        type World = ();
        type Event = ();

        async fn run(self, _: Cx<Self>) -> Option<Self> {
            std::future::pending().await
        }
    }

    let mut scripts = Scripts::new();
    let id = scripts.start(Nothing);
    scripts.set_paused(id, true);
    (0..100).for_each(|_| scripts.send(id, ()));
    scripts.tick(0.1, &mut ());
    let honest = postcard::to_allocvec(&scripts.save()).unwrap();
    scripts
        .load(&postcard::from_bytes(&honest).unwrap())
        .unwrap();

    let huge = postcard::to_allocvec(&(usize::MAX / 2)).unwrap();
    for place in [1, honest.len() - 2, honest.len() - 1] {
        let bytes = [&honest[..place], &huge, &honest[place + 1..]].concat();
        let read = || assert!(postcard::from_bytes::<Save<Nothing>>(&bytes).is_err());
        assert!(allocation_counter::measure(read).bytes_total < 1_000);
    }
}

/// A save whose header and one unbegun script have these numbers. With `own_frame`, the script has
/// a clock of its own, which showed that frame when `Scripts` was in frame 0.
fn save_with(frame: u64, next_id: u64, own_frame: Option<u64>) -> Save<Act> {
    let clock = own_frame.map(|own| (0_u64, 0_u64, own, 0_u64, 0_u64, 1.0_f32, false));
    let script = (0_u8, 0_u64, 0_u32, clock, false, false, Vec::<u8>::new());
    let mut journals = postcard::to_allocvec(&((frame, 0_u64, next_id), script)).unwrap();
    journals.extend(crc32fast::hash(&journals).to_le_bytes());
    let fields = (2_u32, journals, vec![Act::First], Vec::<u32>::new());
    postcard::from_bytes(&postcard::to_allocvec(&fields).unwrap()).unwrap()
}

#[test]
fn a_forged_frame_count_is_refused_or_leaves_every_later_save_readable() {
    let near = |limit: u64| [limit - 3, limit - 1, limit, limit.saturating_add(1)];
    let frames = [[0, 1, 2, 3], near(1 << 62), near(1 << 63), near(u64::MAX)].concat();
    let own_frames = || frames.iter().copied().map(Some).chain([None]);
    let mut loaded = 0;
    for (&frame, own_frame) in frames
        .iter()
        .flat_map(|it| own_frames().map(move |own| (it, own)))
    {
        let mut play = Play::of(async |_, _| {
            corotick::wait_frames(20).await;
            Some(Act::First).filter(|_| !corotick::current_scope().is_skipping())
        });
        if let Err(error) = play.scripts.load(&save_with(frame, 1, own_frame)) {
            assert_mentions(error, &["damaged", "clock is impossible"]);
            continue;
        }
        loaded += 1;
        let id = serde_json::from_str("0").unwrap();
        for tick in 0..6 {
            play.scripts.set_time_scale(id, tick as f32);
            if tick == 4 {
                play.scripts.skip(id);
            }
            assert_eq!(play.tick().invalid_dt, frame + tick >= 1 << 62);
            play.reload();
        }
    }
    assert_eq!(loaded, 7 * 8);
}

#[test]
fn a_forged_count_of_ids_leaves_every_later_save_readable() {
    let mut play = Play::of(async |_, _| std::future::pending().await);
    play.scripts
        .load(&save_with(0, (1 << 53) - 2, None))
        .unwrap();
    play.start();
    assert_mentions(panic_of(|| play.start()), &["ids have been used"]);
    play.reload();
    assert_eq!(play.scripts.len(), 2);
}

#[test]
fn forged_saves_are_refused_or_play_on() {
    let mut counts = [0; 3];
    for seed in 0..number_from_env("COROTICK_FORGED_SAVES", 400) {
        let mut dice = Dice(seed);
        let recipe: Vec<_> = (0..7 + 4 * (seed % 2)).map(|_| dice.next() as u8).collect();
        counts[match load_forged(&recipe) {
            Ok(()) => 0,
            Err(LoadError::Mismatch { .. }) => 1,
            Err(_) => 2,
        }] += 1;
    }
    println!("forged random saves that load, mismatch, are damaged: {counts:?}");
    assert!(counts.iter().all(|&count| count > 15), "{counts:?}");
}

/// These saves have entries that no random game writes, such as those of `load_anyway` and of format 1.
#[test]
fn forged_copies_of_the_committed_saves_are_refused_or_play_on() {
    let mut counts = [0; 3];
    for seed in 0..number_from_env("COROTICK_FORGED_SAVES", 400) / 4 {
        let mut dice = Dice(seed);
        let mut forge = |file: &[u8]| {
            let mut file = file.to_vec();
            let place = dice.below(file.len() as u32) as usize;
            // Low numbers are those of items, entries and tokens.
            let bound = dice.pick(&[32, 256]);
            file[place] = dice.below(bound) as u8;
            file
        };
        let outcome = match seed % 4 {
            0 => load_resealed::<Role>(&forge(POSTCARD)),
            1 => load_resealed::<Role>(&forge(version_2::CARRIED_OVER)),
            _ => load_resealed::<version_2::game::Role>(&forge(version_2::POSTCARD)),
        };
        counts[match outcome {
            Some(Ok(())) => 0,
            Some(Err(LoadError::Mismatch { .. })) => 1,
            Some(Err(_)) | None => 2,
        }] += 1;
    }
    println!("forged committed saves that load, mismatch, are damaged: {counts:?}");
    assert!(counts.iter().all(|&count| count > 5), "{counts:?}");
}
