//! `cx.show`, `cx.mark` and `cx.patched`, apart from the table of edits.

use corotick::{current_scope, frame, new_scope, wait_seconds};

use super::steps::*;
use super::*;

#[test]
fn a_show_adds_nothing_to_a_save() {
    let bytes = |sounds: u32| {
        let mut play = play_of(move |cx| async move {
            say(cx, 1);
            (0..sounds).for_each(|_| sound(cx, "ding"));
            say(cx, 2);
            wait_seconds(1.0).await;
        });
        play.start();
        assert_eq!(play.hear(2).len() as u32, 2 + sounds);
        play.bytes()
    };
    assert_eq!(bytes(3), bytes(0));
}

async fn chimes(cx: Cx<Act>) {
    for _ in 0..3 {
        sound(cx, &format!("chime-{}", frame()));
        wait_seconds(1.0).await;
    }
    say(cx, "done");
}

#[test]
fn a_show_is_silent_in_extra_frames_also_in_a_script_that_those_frames_wake() {
    let mut play = Play::of(async |act, cx| {
        if act == Act::First {
            chimes(cx).await;
            cx.broadcast(0);
        } else {
            cx.event(|_| true).await;
            sound(cx, "outside");
            say(cx, "woken");
        }
        None
    });
    let scene = play.start();
    play.scripts.start(Act::Second);
    play.scripts.skip(scene);
    assert_eq!(play.hear(1), ["chime-1", "done", "woken"]);
}

#[test]
fn a_show_is_heard_while_a_skip_plays_at_normal_speed() {
    let mut play = play_of(async |cx| {
        cx.until(|_| frame() == 3).await;
        sound(cx, "arrived");
        wait_seconds(1.0).await;
        sound(cx, "hurried");
    });
    let scene = play.start();
    play.scripts.skip(scene);
    assert_eq!(play.hear(3), ["arrived"]);
    assert!(play.scripts.is_empty());
}

#[test]
fn a_show_is_heard_again_once_the_skip_has_stopped() {
    let mut play = play_of(async |cx| {
        wait_seconds(1.0).await;
        sound(cx, "skipped");
        current_scope().stop_skipping();
        sound(cx, "choice");
    });
    let scene = play.start();
    play.scripts.skip(scene);
    assert_eq!(play.hear(1), ["choice"]);
}

#[test]
fn a_show_is_silent_in_the_extra_frames_of_an_inner_scope() {
    let mut play = play_of(async |cx| {
        let scope = new_scope();
        scope.spawn(chimes(cx));
        wait_seconds(DT).await;
        scope.skip();
        sound(cx, "director");
        scope.wait_empty().await;
    });
    play.start();
    assert_eq!(play.finish(), "chime-1 director done");
}

#[test]
fn muting_silences_shows_alone_and_is_no_part_of_a_save() {
    let mut play = play_of(chimes);
    play.start();
    let (save, bytes) = (play.scripts.save(), play.bytes());
    play.scripts.set_muted(true);
    assert_eq!(play.bytes(), bytes);
    play.scripts.load(&save).unwrap();
    assert_eq!(play.hear(10), SILENCE);
    play.scripts.set_muted(false);
    assert_eq!(play.hear(10), ["chime-17"]);
    play.scripts.set_muted(true);
    assert_eq!(play.finish(), "done");
}

#[test]
fn patched_may_stand_between_two_effects() {
    let effects = |has_patch| {
        move |cx: Cx<Act>| async move {
            say(cx, "a");
            let is_new = has_patch && cx.patched("tip");
            say(cx, "b");
            wait_seconds(1.0).await;
            say(cx, is_new);
        }
    };
    assert_eq!(
        saved_after(2, effects(false)).ending(effects(true)),
        "a b | false"
    );
    assert_eq!(
        saved_after(2, effects(true)).ending(effects(true)),
        "a b | true"
    );
}

#[test]
fn a_mark_that_has_moved_past_an_effect_is_a_mismatch() {
    let saved = saved_after(2, async |cx| {
        say(cx, "a");
        grant(cx, "b");
        wait_seconds(1.0).await;
    });
    let moved = async |cx| {
        grant(cx, "b");
        say(cx, "a");
        wait_seconds(1.0).await;
    };
    assert_mentions(saved.refusal(moved), &["one effect", "\"b\""]);
}

#[test]
fn a_loop_takes_the_new_code_in_its_next_lap() {
    let laps = |has_patch| {
        move |cx: Cx<Act>| async move {
            for _ in 0..4 {
                say(cx, has_patch && cx.patched("fast"));
                wait_seconds(1.0).await;
            }
        }
    };
    let mut play = saved_after(10, laps(false)).load(laps(true)).unwrap();
    play.hear(10);
    play.reload();
    assert_eq!(play.finish(), "true");
    let ending = saved_after(10, laps(false)).ending(laps(true));
    assert_eq!(ending, "false false | true true");
}

#[test]
fn a_line_that_is_cut_carelessly_is_refused_and_one_cut_under_patched_is_not() {
    let talk = |cut: u32| {
        move |cx: Cx<Act>| async move {
            if cut == 0 || (cut == 2 && !cx.patched("no ogre")) {
                line(cx, "ogre").await;
            }
            line(cx, "ore").await;
            line(cx, "bye").await;
        }
    };
    let saved = saved_after(5, talk(0));
    saved.refusal(talk(1));
    assert_eq!(saved.ending(talk(2)), "ogre ore | bye");
    assert_eq!(saved_after(0, talk(0)).ending(talk(2)), "| ore bye");
}

#[test]
fn a_loop_whose_only_wait_is_patched_in_does_not_hang_a_load() {
    let forever = |name| {
        move |cx| async move {
            loop {
                line(cx, name).await;
            }
        }
    };
    let refusal = saved_after(2, forever("old")).refusal(forever("new"));
    assert_mentions(refusal, &["loops without a wait", "\"new\""]);
}

#[test]
fn these_calls_are_refused_inside_a_closure() {
    let calls: [fn(Cx<Act>); 3] = [
        |cx| cx.show(|_| {}),
        |cx| cx.mark(""),
        |cx| _ = cx.patched(""),
    ];
    for (call, name) in calls.into_iter().zip(["cx.show", "cx.mark", "cx.patched"]) {
        let mut play = play_of(move |cx| async move { cx.show(|_| call(cx)) });
        play.start();
        assert_mentions(panic_of(|| play.tick()), &[name, "closure"]);
    }
}

#[test]
fn an_order_inside_a_show_is_refused_because_a_skip_would_lose_it() {
    let orders: [fn(Cx<Act>); 2] = [|cx| cx.stop(cx.id()), |cx| cx.skip(cx.id())];
    for (order, name) in orders.into_iter().zip(["cx.stop", "cx.skip"]) {
        let mut play = play_of(move |cx| async move { cx.show(|_| order(cx)) });
        play.start();
        assert_mentions(panic_of(|| play.tick()), &[name, "cx.show", "marks.rs"]);
    }
}
