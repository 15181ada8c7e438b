//! `load_anyway`.

use std::future::pending;

use corotick::{frame, next_frame, timeout, tween, wait_seconds};
use futures::future::LocalBoxFuture;

use super::steps::*;
use super::*;

/// A script from a list of words. A number is a wait, and the first letter of any other word says
/// what kind of step it is.
fn script(words: &'static str) -> impl Fn(Cx<Act>) -> LocalBoxFuture<'static, ()> + Copy {
    move |cx| {
        Box::pin(async move {
            let mut guards = Vec::new();
            for word in words.split(' ') {
                match word.split_at(1) {
                    ("+", name) => grant(cx, name),
                    ("!", name) => say(cx, name),
                    (">", name) => line(cx, name).await,
                    ("~", name) => guards.push(say_on_exit(cx, name)),
                    ("?", _) => cx.record(|_| ()).await,
                    ("@", _) => say(cx, frame()),
                    ("*", secs) => tween(secs.parse::<f32>().unwrap(), drop).await,
                    _ => wait_seconds(word.parse::<f32>().unwrap()).await,
                }
            }
        })
    }
}

/// The log of a game that has one mismatch, and whether the script went back. A save that is made
/// straight after the load must load, and end alike.
#[track_caller]
fn outcome<F: Future + 'static>(
    saved: &Saved,
    code: impl Fn(Cx<Act>) -> F + Copy + 'static,
) -> (String, bool) {
    let (mut play, mismatches) = saved.load_anyway(code);
    assert_eq!(mismatches.len(), 1);
    assert_eq!(mismatches[0].to_string(), saved.refusal(code));
    let ending = play.finish();
    let (mut reloaded, _) = saved.load_anyway(code);
    while !reloaded.scripts.is_empty() {
        reloaded.reload();
        reloaded.tick_and_click();
    }
    assert_eq!(reloaded.finish(), ending);
    (ending, mismatches[0].went_back())
}

#[track_caller]
fn keeps_its_place(old: &'static str, ticks: u32, new: &'static str, ending: &str) {
    let outcome = outcome(&saved_after(ticks, script(old)), script(new));
    assert_eq!(outcome, (ending.into(), false));
}

#[track_caller]
fn goes_back(old: &'static str, ticks: u32, new: &'static str, ending: &str) {
    let outcome = outcome(&saved_after(ticks, script(old)), script(new));
    assert_eq!(outcome, (ending.into(), true));
}

#[test]
fn a_save_that_fits_has_no_mismatch() {
    let (mut play, mismatches) = saved_after(2, script("+a 1 @")).load_anyway(script("+a 2 @"));
    assert_eq!((mismatches.len(), play.finish()), (0, "a | 9".into()));
}

#[test]
fn new_effects_marks_and_guards_are_passed_and_the_guards_are_armed() {
    keeps_its_place("!a 1 @", 2, "!new !a !newer 1 @", "a | 9");
    keeps_its_place("1 @", 2, "!new 1 @", "| 9");
    keeps_its_place("+a 1 +b 1 @", 10, "+x +a 1 +y +b +z 1 @", "a b | 17");
    keeps_its_place("+a 1 @", 2, "~guard +a 1 @", "a | 9 guard");
    keeps_its_place(">a >b >c", 5, "!x >a !y >b >c", "a b | c");
}

#[test]
fn a_new_effect_in_every_frame_of_a_long_tween_is_passed() {
    let fade = |effects: u32| {
        move |cx: Cx<Act>| async move {
            tween(200.0, |_| (0..effects).for_each(|_| cx.with(|_| {}))).await;
            say(cx, frame());
        }
    };
    for (old, new) in [(0, 1), (1, 0), (1, 2)] {
        let (mut play, mismatches) = saved_after(1_000, fade(old)).load_anyway(fade(new));
        assert_eq!(
            (mismatches[0].went_back(), play.finish()),
            (false, "| 1601".into())
        );
    }
}

#[test]
fn a_new_wait_seconds_is_passed_and_the_running_wait_keeps_its_time() {
    keeps_its_place("!a 1 @", 2, "3 !a 1 @", "a | 9");
    keeps_its_place("+a 1 +b 1 @", 10, "1 +a 1 +b 1 @", "a b | 17");
    keeps_its_place("!a 1 !b 1 @", 10, "!a 1 1 !b 1 @", "a b | 17");
    keeps_its_place("1 2 @", 10, "0.5 1 2 @", "| 25");
    keeps_its_place(">a >b", 2, "+x 5 >a >b", "a | b");
}

#[test]
fn a_passed_wait_can_be_removed_again() {
    let saved = saved_after(2, script("!a *1 2 @"));
    let (mut play, _) = saved.load_anyway(script("!a 5 *1 2 @"));
    play.hear(9);
    let (save, stage) = (play.file(), play.stage);
    let saved = Saved { save, stage };
    assert_eq!(outcome(&saved, script("!a *1 2 @")), ("25".into(), false));
}

#[test]
fn removed_stretches_are_forgotten_and_the_running_wait_keeps_its_time() {
    keeps_its_place("+a 1 +b 2 +c 3 @", 30, "+a 1 +c 3 @", "a b c | 49");
    keeps_its_place("+a 1 +b 2 +c 3 @", 30, "+c 3 @", "a b c | 49");
    keeps_its_place(">a >b >c >d >e", 13, ">a >d >e", "a b c d | e");
    keeps_its_place(">a >b >c >d >e", 13, ">b >d >e", "a b c d | e");
    keeps_its_place("+a 1 +b 2 +c 3 @", 30, "+a 1 +x 5 +c 3 @", "a b c | 49");
    keeps_its_place("!a ~g 2 @", 2, "2 @", "a | 17");
    keeps_its_place("!a 1 !b *2 @", 12, "!a !b *2 @", "a b | 25");
    keeps_its_place("1 2 3 @", 30, "2 3 @", "| 49");
}

#[test]
fn at_any_other_difference_the_script_goes_back_to_its_last_resume_before_it() {
    goes_back(
        "+a 1 +b 1 +c 1 @",
        20,
        "+a 1 +b ? 1 +c 1 @",
        "a b c | b c 37",
    );
    goes_back("+a 1 +b 1 @", 12, "+a 1 +b *1 @", "a b | b 21");
    goes_back("+a 1", 2, "? +a 1 @", "a | a 11");
}

#[test]
fn a_script_that_was_inside_a_removed_stretch_plays_the_step_after_it() {
    goes_back("+a 1 +b 2 +c 3", 12, "+a 1 +c 3 @", "a b | c 37");
    goes_back(">a >b >c", 5, ">a >c +pay >d", "a b | c pay d");
}

#[test]
fn a_script_that_goes_back_to_an_event_hears_it_again_before_a_timeout_that_is_due() {
    let offer = |has_record| {
        move |cx: Cx<Act>| async move {
            let answer = timeout(1.0, cx.event(|_| true)).await;
            if has_record {
                cx.record(|_| ()).await;
            }
            wait_seconds(5.0).await;
            say(cx, format!("{answer:?} {}", frame()));
        }
    };
    let outcome = outcome(&saved_after(20, offer(false)), offer(true));
    assert_eq!(outcome, ("| Ok(3) 61".into(), true));
}

#[test]
fn a_wait_that_the_saved_script_slept_through_ends_in_the_next_tick() {
    let sleeper = |awaits| {
        move |cx| async move {
            say(cx, "once");
            let wait = next_frame();
            if awaits {
                wait.await
            } else {
                pending().await
            }
            say(cx, frame());
        }
    };
    let outcome = outcome(&saved_after(5, sleeper(false)), sleeper(true));
    assert_eq!(outcome, ("once | 6".into(), false));
}

#[test]
fn a_new_endless_loop_of_waits_does_not_hang_the_load() {
    let (mut play, mismatches) = saved_after(2, script("+a *1")).load_anyway(async |cx| {
        loop {
            wait_seconds(DT).await;
            say(cx, frame());
        }
    });
    assert!(mismatches[0].went_back());
    assert_eq!(play.hear(3), ["a", "|", "4", "5"]);
}

#[test]
fn a_script_of_another_version_is_listed_and_goes_on_under_the_new_one() {
    for ticks in [0, 2] {
        let saved = saved_after(ticks, script("1 @"));
        let mut play = play_of(script("1 @"));
        set_version(4);
        let mismatches = play.scripts.load_anyway(&saved.save).unwrap();
        assert_mentions(&mismatches[0], &["version 0", "version 4"]);
        assert_eq!(
            (mismatches[0].went_back(), mismatches[0].location()),
            (false, None)
        );
        play.reload();
        assert_eq!(play.finish(), "9");
    }
}

#[test]
fn a_fresh_save_of_the_running_scripts_moves_them_to_the_new_code() {
    let mut play = play_of(script("+a 1 !old"));
    play.start();
    play.hear(2);
    let line = line!() + 2;
    play_of(async |cx| {
        cx.mark("added");
        script("+a 1 !new")(cx).await;
    });
    let mismatches = play.scripts.load_anyway(&play.scripts.save()).unwrap();
    let location = mismatches[0].location().unwrap();
    assert_eq!((location.file(), location.line()), (file!(), line));
    assert_eq!(play.finish(), "new");
}

#[test]
fn a_damaged_or_newer_save_is_still_refused() {
    let mut play = play_of(script("1"));
    play.start();
    let mut bytes = play.bytes();
    bytes[3] ^= 1;
    let error = play
        .scripts
        .load_anyway(&postcard::from_bytes(&bytes).unwrap());
    assert!(matches!(error, Err(LoadError::Damaged { .. })));
    let error = play
        .scripts
        .load_anyway(&postcard::from_bytes(&[99]).unwrap());
    assert!(matches!(error, Err(LoadError::NewerVersion { .. })));
    assert_eq!(play.scripts.len(), 1);
}
