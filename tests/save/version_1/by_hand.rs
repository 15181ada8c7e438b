//! Saves of format 1 that are put together here, for what the committed ones do not have.

use std::time::Duration;

use corotick::save::{Cx, Save, Scripts};
use corotick::{frame, new_scope, wait_seconds};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::*;

/// A save, at 1 s, of one script that has made `calls` and then begun `wait_seconds(5.0)`.
fn save_of_format_1(calls: &[u8]) -> Save<Act> {
    const SECOND: u64 = 1_000_000_000;
    let encode = |value: (u8, u8, u64)| postcard::to_allocvec(&value).unwrap();
    let next_frame = &encode((0, 1, SECOND))[1..];
    let journal = [next_frame, calls, &encode((17, 2, 5 * SECOND))].concat();
    let (header, script) = (
        (1_u64, SECOND, 1_u64),
        (0_u8, 0_u64, 0_u32, None::<()>, false),
    );
    let mut journals = postcard::to_allocvec(&(header, script, journal)).unwrap();
    journals.extend(crc32fast::hash(&journals).to_le_bytes());
    let fields = (1_u32, journals, vec![Act::First], Vec::<u32>::new());
    postcard::from_bytes(&postcard::to_allocvec(&fields).unwrap()).unwrap()
}

/// The field `began_in_format_1` of the first script, which must have a plain clock.
fn began_in_format_1(play: &Play) -> bool {
    type Start = ((u64, u64, u64), (u8, u64, u32, Option<()>, bool), bool);
    let (version, journals): (u32, Vec<u8>) = postcard::from_bytes(&play.bytes()).unwrap();
    assert_eq!(version, 2);
    postcard::from_bytes::<Start>(&journals).unwrap().2
}

#[test]
fn a_state_is_known_to_be_from_format_1_until_it_returns_or_is_begun_anew() {
    let mut play = Play::of(async |_, _| {
        wait_seconds(5.0).await;
        Some(Act::Second)
    });
    let save = save_of_format_1(&[]);
    play.scripts.load(&save).unwrap();
    for _ in 0..40 {
        play.reload();
        assert!(began_in_format_1(&play));
        play.tick();
    }
    assert!(!began_in_format_1(&play));

    let other_code = save_of_format_1(&[12]);
    play.scripts
        .load_with(&other_code, |_| Some(Act::First))
        .unwrap();
    assert!(!began_in_format_1(&play));
    assert!(!play.scripts.load_anyway(&other_code).unwrap()[0].went_back());
    assert!(began_in_format_1(&play));
    build(async |_, cx| cx.record(|_| None).await);
    assert!(play.scripts.load_anyway(&save).unwrap()[0].went_back());
    assert!(!began_in_format_1(&play));
}

#[test]
fn a_state_from_format_1_has_the_old_timers_and_skips_only_until_it_returns() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            wait_seconds(5.0).await;
        }
        wait_seconds(1200.0).await;
        say(cx, "long wait");
        wait_seconds(0.02).await;
        let scene = new_scope();
        let frames = scene.spawn(async {
            let start = frame();
            wait_seconds(1.0).await;
            frame() - start
        });
        scene.skip();
        say(cx, frames.await.unwrap());
        Some(Act::Second)
    });
    for mut play in games {
        play.scripts.load(&save_of_format_1(&[])).unwrap();
        let mut hear_after = |micros| {
            play.tick_by(Duration::from_micros(micros));
            play.hear(0)
        };
        hear_after(5_000_000);
        // Format 1 ends a wait a millionth early, and its extra frames take 1/60 s.
        assert_eq!(hear_after(1_199_999_500), ["long wait"]);
        assert_eq!(hear_after(20_000), ["60"]);
        assert_eq!(hear_after(1_199_999_500), SILENCE);
        assert_eq!(hear_after(500), ["long wait"]);
        assert_eq!(hear_after(20_000), ["50"]);
    }
}

#[test]
fn records_of_format_1_are_not_held_back_in_a_replay() {
    let mut play = Play::of(async |_, cx| {
        let mut sum = 0;
        for _ in 0..2_000 {
            sum += cx.record::<u32>(|_| unreachable!()).await;
        }
        wait_seconds(5.0).await;
        say(cx, sum);
        None
    });
    let records_of_3 = [8, 1, 3].repeat(2_000);
    play.scripts.load(&save_of_format_1(&records_of_3)).unwrap();
    play.reload();
    assert_eq!(play.hear(40), ["6000"]);
}

#[test]
fn patched_may_stand_between_two_effects_and_a_wait_may_be_retuned() {
    let mut play = Play::of(async |_, cx| {
        say(cx, "a");
        let is_new = cx.patched("tip");
        say(cx, "b");
        wait_seconds(1.0).await;
        say(cx, is_new);
        None
    });
    play.scripts.load(&save_of_format_1(&[7, 2])).unwrap();
    assert_eq!(
        (play.hear(39).len(), play.hear(1)),
        (0, vec!["false".into()])
    );
}

#[test]
fn a_save_of_format_1_with_a_later_entry_is_damaged() {
    let mark = [19, 1, b'a'];
    let error = Scripts::new().load(&save_of_format_1(&mark)).unwrap_err();
    assert_mentions(error, &["damaged", "its format does not"]);
}

/// What a script that records a `T` gets from the given entry, also after one more save and load.
fn recalled<T>(entry: impl Serialize, show: fn(T) -> String) -> Result<String, String>
where
    T: Serialize + DeserializeOwned + 'static,
{
    let mut play = Play::of(move |_, cx: Cx<Act>| async move {
        let value = cx.record::<T>(|_| unreachable!()).await;
        wait_seconds(5.0).await;
        say(cx, show(value));
        None
    });
    let save = save_of_format_1(&postcard::to_allocvec(&entry).unwrap());
    play.scripts.load(&save).map_err(|it| it.to_string())?;
    play.reload();
    Ok(play.hear(40).concat())
}

fn debug(value: impl std::fmt::Debug) -> String {
    format!("{value:?}")
}

#[test]
fn a_record_with_nested_options_is_never_read_as_another_value() {
    let value = (Some(None::<u8>), 6_u32);
    let message_pack = rmp_serde::to_vec_named(&value).unwrap();
    let entry = (9_u8, message_pack, postcard::to_allocvec(&value).unwrap());
    let widened = recalled::<(Option<Option<u8>>, u64)>(&entry, debug);
    assert_eq!(widened.unwrap(), "(Some(None), 6)");
    let signed = recalled::<(Option<Option<u8>>, i64)>(&entry, debug);
    assert_mentions(signed.unwrap_err(), &["cx.record", "i64"]);
}

#[test]
fn a_record_that_is_nested_too_deeply_is_refused_in_both_encodings() {
    #[derive(Debug, Serialize, Deserialize)]
    enum Tree {
        L,
        N(Box<Tree>),
    }

    let message_pack = |depth| [b"\x81\xa1N".repeat(depth), b"\xa1L".into()].concat();
    assert_eq!(
        recalled::<Tree>((8_u8, message_pack(2)), debug).unwrap(),
        "N(N(L))"
    );
    for outcome in [
        recalled::<Tree>((8_u8, message_pack(1_000_000)), debug),
        recalled::<Tree>((9_u8, message_pack(0), vec![1_u8; 1_000_000]), debug),
    ] {
        assert_mentions(outcome.unwrap_err(), &["nested more than 256"]);
    }
}
