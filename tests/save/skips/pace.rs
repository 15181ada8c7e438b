//! When a skip hurries, how long its extra frames are, and what its engine does.

use std::future::pending;

use corotick::{
    WaitKind, current_scope, delta, frame, new_scope, next_frame, poll_every_frame, spawn,
    wait_frames, wait_seconds, wait_until,
};
use futures::FutureExt;

use super::*;

#[test]
fn an_extra_frame_is_as_long_as_dt_from_1_to_50_ms_and_otherwise_a_sixtieth() {
    let sixtieth = 1.0_f32 / 60.0;
    for (dt, extra) in [
        (0.001, 0.001),
        (0.05, 0.05),
        (0.0009, sixtieth),
        (0.051, sixtieth),
        (0.0, sixtieth),
    ] {
        // `First` is skipped whole, and `Second` skips a scope of its own.
        let mut play = Play::of(async |act, cx| {
            let inner = new_scope();
            let actor = inner.spawn(wait_frames(3).map(|()| delta()));
            if act == Act::Second {
                inner.skip();
            }
            say(cx, actor.await.unwrap());
            None
        });
        play.start_skipped(Act::First);
        play.scripts.start(Act::Second);
        play.tick_by(Duration::from_micros((dt * 1e6_f64).round() as u64));
        assert_eq!(play.hear(0), [extra.to_string(), extra.to_string()], "{dt}");
    }
}

#[test]
fn a_skip_hurries_for_what_run_joins_and_for_nothing_else() {
    for (way, hurries) in (0..).zip([true, true, true, false, false, false]) {
        let games = Play::plain_and_loaded(async |act, cx| {
            let (inner, timer) = (new_scope(), wait_seconds(10.0));
            match act {
                Act::Count(0) => _ = spawn(timer).await,
                Act::Count(1) => {
                    inner.spawn(timer);
                    inner.wait_empty().await;
                }
                Act::Count(2) => cx.join(cx.start_under(cx.id(), Act::First)).await,
                Act::Count(3) => cx.join(cx.start(Act::First)).await,
                Act::Count(4) => {
                    let child = cx.start_under(cx.id(), Act::First);
                    cx.set_time_scale(child, 0.0);
                    cx.join(child).await;
                }
                Act::Count(_) => {
                    spawn(timer);
                    cx.event(|_| true).await;
                }
                _ => timer.await,
            }
            None
        });
        for mut play in games {
            let id = play.start_skipped(Act::Count(way));
            (0..3).for_each(|_| _ = play.play_frame());
            assert_eq!(play.scripts.state(id).is_none(), hurries, "way {way}");
            assert!(hurries || play.info(id).now() == 3 * FRAME && play.info(id).is_skipping());
        }
    }
}

/// `First` waits for 10 s. Its child `Count(n)` is in the `n`th of `WAITS_ON_GAME` until frame 20.
fn scenes_with_a_wait_on_the_game(wait: u32) -> [Play; 2] {
    Play::plain_and_loaded(move |act, cx| async move {
        let end = || frame() >= 20;
        match act {
            Act::Count(0) => cx.until(|_| end()).await,
            Act::Count(1) => cx.each_frame(move |_| end().then_some(())).await,
            Act::Count(2) => wait_until(end).await,
            Act::Count(_) => poll_every_frame(wait_frames(19)).await,
            _ => {
                cx.start_under(cx.id(), Act::Count(wait));
                wait_seconds(10.0).await;
            }
        }
        None
    })
}

const WAITS_ON_GAME: [WaitKind; 4] = [
    WaitKind::Until,
    WaitKind::EachFrame,
    WaitKind::Until,
    WaitKind::PollEveryFrame,
];

#[test]
fn a_wait_on_the_game_anywhere_in_the_scene_holds_the_skip_back_and_a_snapshot_names_it() {
    for (wait, kind) in (0..).zip(WAITS_ON_GAME) {
        for mut play in scenes_with_a_wait_on_the_game(wait) {
            let id = play.start_skipped(Act::First);
            assert!((0..10).all(|_| play.play_frame().resumed <= 2));
            let held_back_by = play.info(id).skip_held_back_by().map(|it| it.kind());
            assert_eq!(held_back_by, Some(kind));
            assert_eq!(play.frames_until_end(id), 10);
        }
    }
}

#[test]
fn a_paused_wait_on_the_game_holds_nothing_back() {
    for mut play in scenes_with_a_wait_on_the_game(0) {
        let id = play.start_skipped(Act::First);
        play.play_frame();
        play.scripts.set_paused(nth_id(1), true);
        assert_eq!(play.frames_until_end(id), 1);
    }
}

#[test]
fn with_an_engine_only_poll_every_frame_holds_a_skip_back() {
    for (wait, frames) in (0..).zip([1, 1, 1, 20]) {
        for mut play in scenes_with_a_wait_on_the_game(wait) {
            play.scripts.set_skip_engine(move_hero);
            let id = play.start_skipped(Act::First);
            assert_eq!(
                (play.frames_until_end(id), play.stage.number),
                (frames, 501)
            );
        }
    }
}

#[test]
fn the_engine_is_called_once_before_each_extra_frame_however_many_scenes_skip() {
    let games = Play::plain_and_loaded(async |_, cx| {
        wait_frames(2).await;
        let walk = |stage: &mut Stage| {
            stage.log.push(frame().to_string());
            (frame() == 4).then_some(())
        };
        cx.each_frame(walk).await;
        None
    });
    for mut play in games {
        (play.scripts).set_skip_engine(|stage, dt| stage.log.push(format!("by {dt}")));
        _ = [Act::First; 2].map(|act| play.start_skipped(act));
        play.play_frame();
        assert_eq!(
            play.hear(0),
            ["by 0.02", "by 0.02", "3", "3", "by 0.02", "4", "4"]
        );
    }
}

#[test]
fn a_panic_of_the_engine_ends_the_skip_and_no_script() {
    let games = Play::plain_and_loaded(async |_, _| wait_frames(30).map(|()| None).await);
    for mut play in games {
        play.scripts.set_skip_engine(|stage, dt| {
            move_hero(stage, dt);
            assert!(stage.number < 12, "stuck in a wall");
        });
        let id = play.start_skipped(Act::First);
        assert_mentions(panic_of(|| play.play_frame()), &["stuck in a wall"]);
        assert!(!play.info(id).is_skipping() && !play.info(id).skip_gave_up());
        assert_eq!(play.frames_until_end(id), 20);
    }
}

#[test]
fn skip_with_is_refused_inside_a_saveable_script() {
    let mut play = Play::of(async |_, _| {
        new_scope().skip_with(move_hero);
        None
    });
    play.start();
    assert_mentions(panic_of(|| play.tick()), &["skip_with", "set_skip_engine"]);
}

#[test]
fn a_skip_inside_a_skipped_scene_gets_all_its_frames_first() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            next_frame().await;
            cx.skip(cx.start_under(cx.id(), Act::Second));
            next_frame().await;
        } else {
            wait_seconds(60.0).await;
        }
        say(cx, format!("{act:?}"));
        None
    });
    for mut play in games {
        let id = play.start_skipped(Act::First);
        assert_eq!(play.frames_until_end(id), 1);
        assert_eq!(play.hear(0), ["Second", "First"]);
    }
}

#[test]
fn a_hold_in_a_child_ends_the_skip_of_its_parent_and_shows_are_heard_from_then_on() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            cx.join(cx.start_under(cx.id(), Act::Second)).await;
            return None;
        }
        wait_seconds(1.0).await;
        cx.show(|stage| stage.log.push("hurried".into()));
        let _choice = current_scope().hold_skip();
        cx.show(|stage| stage.log.push("choice".into()));
        wait_seconds(1.0).await;
        pending().await
    });
    for mut play in games {
        let id = play.start_skipped(Act::First);
        play.play_frame();
        play.scripts.skip(id);
        play.play_frame();
        assert_eq!(play.hear(0), ["choice"]);
        assert_eq!(
            (play.info(id).is_skipping(), play.info(id).now()),
            (false, 52 * FRAME)
        );
    }
}

#[test]
fn a_skip_finds_the_one_timer_among_many_joined_scripts() {
    for actor in 0..4 {
        let games = Play::plain_and_loaded(move |act, cx| async move {
            let join_new = |act| cx.join(cx.start_under(cx.id(), act));
            match act {
                Act::First => {
                    // Neither a join that is dropped nor one that is not awaited makes a script main.
                    drop(join_new(Act::Second));
                    let _kept = join_new(Act::Second);
                    let joins = (0..3).map(|number| join_new(Act::Count(number)));
                    futures::future::select_all(joins).await;
                }
                Act::Second => wait_seconds(20.0).await,
                Act::Count(number) if number == actor => join_new(Act::Second).await,
                Act::Count(_) => cx.join(nth_id(0)).await,
            }
            None
        });
        for mut play in games {
            play.start_skipped(Act::First);
            play.play_frame();
            assert_eq!(play.scripts.is_empty(), actor < 3, "{actor}");
        }
    }
}

#[test]
fn poll_every_frame_lets_another_script_answer_during_the_skip_of_an_inner_scope() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            let inner = new_scope();
            inner.spawn(async move {
                let helper = poll_every_frame(cx.join(cx.start(Act::Second)));
                say(cx, corotick::timeout(30.0, helper).await.is_ok());
            });
            inner.skip();
            inner.wait_empty().await;
        }
        None
    });
    for mut play in games {
        play.start();
        assert_eq!(play.hear(2), ["true"]);
    }
}
