//! Patches to scripts that chase, tween, stream events, join and have children.

use std::future::pending;

use corotick::{frame, wait_frames};
use futures::StreamExt;

use super::steps::*;
use super::*;

/// A save of three generations, and of a script that joins the oldest. Only that one has a mark.
fn saved_family(mark: &'static str) -> Play {
    let mut play = Play::of(move |act, cx| async move {
        let _guard = cx.on_exit(move |stage| stage.log.push(format!("{} ends", cx.id())));
        match act {
            Act::First => cx.mark(mark),
            Act::Second => {
                cx.join(nth_id(0)).await;
                return None;
            }
            Act::Count(_) => {}
        }
        pending().await
    });
    let parent = play.start();
    play.scripts.start(Act::Second);
    let child = play.scripts.start_under(parent, Act::Count(0));
    play.scripts.start_under(child, Act::Count(0));
    play.tick();
    play
}

#[test]
fn if_load_with_drops_a_script_its_children_stop_and_its_joiners_go_on_in_the_next_tick() {
    for saves_again in [false, true] {
        let save = saved_family("old").file();
        let mut play = saved_family("new");
        play.scripts.load_with(&save, |_| None).unwrap();
        if saves_again {
            play.reload();
        }
        assert_eq!((play.hear(0).len(), play.scripts.len()), (0, 3));
        assert_eq!(play.hear(1), ["#2 ends", "#3 ends", "#1 ends"]);
    }
}

#[test]
fn a_script_that_is_begun_anew_keeps_its_children_and_its_joiners() {
    for is_anyway in [false, true] {
        let save = saved_family("old").file();
        let mut play = saved_family("new");
        match is_anyway {
            true => assert_eq!(play.scripts.load_anyway(&save).unwrap().len(), 1),
            false => (play.scripts.load_with(&save, |_| Some(Act::First))).unwrap(),
        }
        assert_eq!(play.hear(2), SILENCE);
        play.scripts.stop(nth_id(0));
        assert_eq!(play.hear(1), ["#0 ends", "#2 ends", "#3 ends", "#1 ends"]);
    }
}

#[test]
fn a_running_tween_keeps_its_saved_length_and_a_later_one_has_the_new_length() {
    let code = |secs: f32| {
        move |cx: Cx<Act>| async move {
            for _ in 0..2 {
                (cx.tween(secs, |stage, share| stage.log.push(share.to_string()))).await;
            }
        }
    };
    assert_eq!(
        saved_after(2, code(4.0 * DT)).ending(code(2.0 * DT)),
        "0 0.25 | 0.5 0.75 1 0 0.5 1"
    );
}

/// Uses each of the waits that only saveable scripts have. A patch may add a step before each.
async fn hunt(cx: Cx<Act>, is_patched: bool) {
    let step = |name| is_patched.then(|| grant(cx, name));
    step("a");
    let mut clicks = cx.events(|_| true);
    let found = cx.each_frame(|_| (frame() == 3).then_some(7)).await;
    step("b");
    cx.tween(2.0 * DT, |_, _| {}).await;
    step("c");
    cx.join(nth_id(9)).await;
    step("d");
    wait_frames(5).await;
    let clicks = [clicks.next().await, clicks.next().await];
    say(cx, format!("{found} {clicks:?}"));
}

#[test]
fn load_anyway_keeps_the_place_and_the_values_of_the_new_waits() {
    let saved = saved_after(8, |cx| hunt(cx, false));
    saved.refusal(|cx| hunt(cx, true));
    let (mut play, mismatches) = saved.load_anyway(|cx| hunt(cx, true));
    assert!(!mismatches[0].went_back());
    play.reload();
    assert_eq!(play.finish(), "| 7 [Some(3), Some(7)]");
}

#[test]
fn another_kind_of_wait_is_a_mismatch_and_load_anyway_goes_back_to_it() {
    let saved = saved_after(8, |cx| hunt(cx, false));
    let patched = async |cx: Cx<Act>| {
        let _clicks = cx.events(|_| true);
        let found = cx.each_frame(|_| (frame() >= 3).then_some(7)).await;
        say(cx, cx.event(|_| true).await + found);
    };
    assert_mentions(saved.refusal(patched), &["tween", "cx.event"]);
    let (mut play, mismatches) = saved.load_anyway(patched);
    assert!(mismatches[0].went_back());
    play.reload();
    assert!(play.finish().starts_with("| "));
}
