//! Scenes that depend on the game around them end the same way, watched or skipped.

use std::future::pending;

use corotick::{
    current_scope, frame, interval, new_scope, next_frame, now, spawn, timeout, tween, unless,
    wait_frames, wait_seconds,
};

use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Viewing {
    Watched,
    Skipped,
    SkippedWithEngine,
}

use Viewing::*;

/// Runs `check` on a game of `code` for each viewing, plain and loaded. `Act::First` has been started.
fn in_each_viewing<F: Future<Output = Option<Act>> + 'static>(
    code: impl Fn(Act, corotick::save::Cx<Act>) -> F + Copy + 'static,
    check: impl Fn(&mut Play, ScriptId, Viewing),
) {
    for viewing in [Watched, Skipped, SkippedWithEngine] {
        for mut play in Play::plain_and_loaded(code) {
            if viewing == SkippedWithEngine {
                play.scripts.set_skip_engine(move_hero);
            }
            let id = match viewing {
                Watched => play.start(),
                _ => play.start_skipped(Act::First),
            };
            check(&mut play, id, viewing);
        }
    }
}

#[test]
fn poison_takes_2_hp_while_the_hero_walks_for_two_and_a_half_seconds() {
    in_each_viewing(
        async |_, cx| {
            spawn(async move {
                loop {
                    wait_seconds(1.0).await;
                    say(cx, "hurt");
                }
            });
            cx.until(|stage| stage.number > 125).await;
            None
        },
        |play, id, viewing| {
            let frames = if viewing == SkippedWithEngine { 1 } else { 126 };
            assert_eq!(play.frames_until_end(id), frames);
            assert_eq!((play.hear(0).len(), play.stage.number), (2, 126));
        },
    );
}

#[test]
fn an_ambient_loop_and_a_looping_tween_do_not_hurry_a_scene_that_waits_for_a_key() {
    in_each_viewing(
        async |act, cx| {
            if act == Act::Second {
                loop {
                    cx.tween(0.5, |_, _| {}).await;
                }
            }
            cx.start_under(cx.id(), Act::Second);
            let ambient = new_scope();
            ambient.spawn(async move {
                loop {
                    wait_seconds(3_600.0).await;
                    say(cx, "bell");
                }
            });
            spawn(async move {
                loop {
                    tween(0.5, |_| cx.with(|_| {})).await;
                }
            });
            cx.event(|_| true).await;
            wait_seconds(1.0).await;
            say(cx, format!("{:?}", now()));
            None
        },
        |play, id, viewing| {
            (0..99).for_each(|_| _ = play.play_frame());
            assert!(play.scripts.journal_len(id) < 500);
            play.scripts.send(id, 0);
            let frames = if viewing == Watched { 51 } else { 1 };
            assert_eq!(play.frames_until_end(id), frames);
            assert_eq!(play.hear(0), ["3s"]);
        },
    );
}

#[test]
fn a_timeout_does_not_run_out_on_a_helper_outside_that_answers_at_once() {
    in_each_viewing(
        async |act, cx| {
            if act == Act::Second {
                cx.send(nth_id(0), cx.event(|_| true).await + 1);
                return None;
            }
            let helper = cx.start(Act::Second);
            wait_seconds(1.0).await;
            cx.send(helper, 1);
            say(cx, format!("{:?}", timeout(30.0, cx.event(|_| true)).await));
            say(cx, timeout(30.0, cx.join(helper)).await.is_ok());
            say(cx, frame());
            None
        },
        |play, id, _| {
            play.frames_until_end(id);
            assert_eq!(play.hear(0), ["Ok(2)", "true", "51"]);
        },
    );
}

#[test]
fn a_fast_forward_of_a_child_scope_counts_all_its_minutes() {
    in_each_viewing(
        async |_, cx| {
            let child = new_scope();
            child.spawn(async move {
                let mut minutes = interval(60.0);
                loop {
                    minutes.tick().await;
                    say(cx, "minute");
                }
            });
            child.fast_forward(8.0 * 3_600.0);
            wait_seconds(0.2).await;
            None
        },
        |play, id, _| {
            play.frames_until_end(id);
            assert_eq!(play.hear(0).len(), 480);
        },
    );
}

#[test]
fn two_scenes_share_their_extra_frames() {
    in_each_viewing(
        async |act, cx| {
            let (secs, door) = if act == Act::First {
                (10.0, "open")
            } else {
                (1.0, "shut")
            };
            wait_seconds(secs).await;
            say(cx, door);
            None
        },
        |play, id, viewing| {
            match viewing {
                Watched => play.scripts.start(Act::Second),
                _ => play.start_skipped(Act::Second),
            };
            play.frames_until_end(id);
            assert_eq!(play.hear(0), ["shut", "open"]);
        },
    );
}

#[test]
fn a_walk_of_one_unit_a_frame_is_as_long_at_30_hz() {
    in_each_viewing(
        async |_, cx| {
            cx.tween(2.0, |stage, _| stage.log.push("step".into()))
                .await;
            None
        },
        |play, _, viewing| {
            while !play.scripts.is_empty() {
                play.tick_by(1.0_f32 / 30.0);
            }
            assert_eq!(
                play.scripts.frame(),
                if viewing == Watched { 61 } else { 1 }
            );
            assert_eq!(play.hear(0).len(), 61);
        },
    );
}

#[test]
fn a_line_that_waits_for_a_click_is_passed_by_a_skip() {
    in_each_viewing(
        async |_, cx| {
            for line in ["hello", "bye"] {
                say(cx, line);
                let skip_key = cx.until(|_| current_scope().is_skipping());
                _ = unless(skip_key, cx.event(|_| true)).await;
                wait_frames(20).await;
            }
            None
        },
        |play, id, viewing| {
            if viewing == Watched {
                (0..40).for_each(|_| _ = play.play_frame());
                assert_eq!(play.stage.log, ["hello"]);
                play.scripts.skip(id);
            }
            assert_eq!(play.frames_until_end(id), 1);
            assert_eq!(play.hear(0), ["hello", "bye"]);
        },
    );
}

#[test]
fn a_skip_takes_in_the_descendants_and_leaves_other_scripts_alone() {
    in_each_viewing(
        async |act, cx| match act {
            Act::First => {
                cx.start(Act::Count(0));
                cx.join(cx.start_under(cx.id(), Act::Second)).await;
                None
            }
            Act::Second => {
                cx.start_under(cx.id(), Act::Count(1));
                wait_frames(30).await;
                None
            }
            Act::Count(number) => {
                for _ in 0..20 {
                    next_frame().await;
                }
                say(cx, number);
                pending().await
            }
        },
        |play, id, viewing| {
            let expected = match viewing {
                Watched => (31, "0 1"),
                _ => (1, "1"),
            };
            assert_eq!(
                (play.frames_until_end(id), &*play.hear(0).join(" ")),
                expected
            );
        },
    );
}
