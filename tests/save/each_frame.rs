//! `cx.each_frame`, and the rules that its closure shares with the closure of `cx.tween`.

use std::cell::Cell;
use std::future::pending;

use corotick::save::Cx;
use corotick::{delta, frame, new_scope, now, wait_frames, wait_seconds};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::support::*;

/// Calls `effect` in each frame: through `cx.each_frame` in `Act::First`, and otherwise through a tween.
async fn call_for_long(act: Act, cx: Cx<Act>, effect: impl Fn(&mut Stage) + Send + 'static) {
    let seek = move |stage: &mut Stage| {
        effect(stage);
        None
    };
    match act {
        Act::First => cx.each_frame(seek).await,
        _ => cx.tween(500.0, move |stage, _| _ = seek(stage)).await,
    }
}

const BOTH: [Act; 2] = [Act::First, Act::Second];

#[test]
fn it_is_called_at_the_first_poll_and_then_once_a_frame_and_its_value_is_replayed() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let chase = cx.each_frame(|stage| {
            stage.log.push(frame().to_string());
            stage.number += 10;
            (stage.number == 30).then(|| format!("caught at {}", stage.number))
        });
        wait_frames(1).await;
        let found = chase.await;
        wait_frames(2).await;
        say(cx, found);
        None
    });
    for mut play in games {
        let id = play.start();
        for _ in 0..6 {
            // An event gives the script a second visit in the frame.
            play.scripts.send(id, 0);
            play.tick();
        }
        assert_eq!(play.hear(0), ["2", "3", "4", "caught at 30"]);
    }
}

#[test]
fn calls_that_end_at_once_cannot_freeze_a_frame() {
    let games = Play::plain_and_loaded(async |_, cx| {
        loop {
            let count = |stage: &mut Stage| {
                stage.number += 1;
                Some(())
            };
            cx.each_frame(count).await;
        }
    });
    for mut play in games {
        play.start();
        for ticks in 1..=3 {
            assert_eq!(play.tick().deferred, 1);
            assert!((1_024 * ticks..=1_025 * ticks).contains(&play.stage.number));
        }
    }
}

#[test]
fn the_frames_resume_nothing_and_add_nothing_to_the_journal_also_in_futures_unordered() {
    let mut play = Play::of(async |_, cx| {
        let count = move |act| call_for_long(act, cx, |stage| stage.number += 1).boxed_local();
        let wrapped = FuturesUnordered::from_iter(BOTH.map(count)).count();
        futures::join!(wrapped, count(Act::First), count(Act::Second));
        None
    });
    let id = play.start();
    play.hear(2);
    let len = play.scripts.journal_len(id);
    assert!((0..300).all(|_| play.tick().resumed == 0));
    play.reload();
    assert_eq!(
        (play.scripts.journal_len(id), play.stage.number),
        (len, 4 * 302)
    );
}

#[test]
fn a_closure_reads_the_clock_and_gives_orders() {
    for act in BOTH {
        let games = Play::plain_and_loaded(async |act, cx| {
            while act == Act::Count(0) {
                say(cx, cx.event(|_| true).await);
            }
            let effect = move |stage: &mut Stage| {
                stage.log.push(format!("{:?} {}", now(), delta()));
                cx.send(nth_id(0), frame() as u32);
            };
            call_for_long(act, cx, effect).await;
            None
        });
        for mut play in games {
            let [_, id] = [Act::Count(0), act].map(|act| play.scripts.start(act));
            play.scripts.set_time_scale(id, 2.0);
            assert_eq!(play.hear(2), ["250ms 0.25", "1", "500ms 0.25", "2"]);
        }
    }
}

#[test]
fn a_panic_in_a_closure_ends_that_script_alone_and_runs_its_guards() {
    for act in BOTH {
        let mut play = Play::of(async |act, cx| {
            let _guard = say_on_exit(cx, "guard");
            let is_doomed = cx.id() == nth_id(0);
            let effect = move |stage: &mut Stage| {
                assert!(!is_doomed || frame() < 3, "lost the trail");
                stage.number += 1;
            };
            call_for_long(act, cx, effect).await;
            None
        });
        let ids = [act; 2].map(|act| play.scripts.start(act));
        play.hear(2);
        assert_mentions(panic_of(|| play.tick()), &["lost the trail"]);
        assert_eq!(
            ids.map(|id| play.scripts.state(id).is_some()),
            [false, true]
        );
        assert_eq!((play.hear(1), play.stage.number), (vec!["guard".into()], 6));
    }
}

#[test]
fn a_rollback_keeps_a_script_that_only_had_closures_called_or_unwanted_events() {
    for act in BOTH {
        let mut play = Play::of(async |act, cx| {
            let effect = |stage: &mut Stage| stage.log.push(frame().to_string());
            _ = corotick::unless(cx.event(|&it| it == 1), call_for_long(act, cx, effect)).await;
            pending().await
        });
        let id = play.scripts.start(act);
        play.hear(2);
        let save = play.scripts.save();
        for _ in 0..2 {
            play.scripts.send(id, 0);
            play.scripts.broadcast(2);
            assert_eq!(play.hear(3), ["3", "4", "5"]);
            assert_eq!(play.roll_back(&save), 0);
        }
        play.scripts.send(id, 1);
        assert_eq!(play.hear(1), SILENCE);
        assert_eq!(play.roll_back(&save), 1);
        assert_eq!(play.hear(1), ["3"]);
    }
}

#[test]
fn a_closure_follows_the_pause_and_the_scale_of_an_inner_scope() {
    for act in BOTH {
        let games = Play::plain_and_loaded(async |act, cx| {
            let inner = new_scope();
            let effect = |stage: &mut Stage| stage.log.push(format!("{:?} {}", now(), delta()));
            inner.spawn(call_for_long(act, cx, effect));
            inner.set_time_scale(2.0);
            wait_frames(2).await;
            inner.pause();
            wait_frames(3).await;
            say(cx, "pause over");
            inner.resume();
            pending().await
        });
        for mut play in games {
            play.scripts.start(act);
            assert_eq!(
                play.hear(7)[1..],
                ["375ms 0.25", "625ms 0.25", "pause over", "875ms 0.25"]
            );
        }
    }
}

thread_local! {
    /// How many waits the chasers' code has passed, live or in a replay.
    static WAITS_PASSED: Cell<u32> = const { Cell::new(0) };
}

/// Twenty enemies chase the player, attack, and begin a new state. Every minute the game is loaded.
fn chasers_stay_flat(minutes: usize) {
    let mut play = Play::of(async |act, cx| {
        let Act::Count(number) = act else { return None };
        let reach =
            move |player: &mut Stage| (player.number % (200 + 7 * number) == 0).then_some(());
        cx.each_frame(reach).await;
        WAITS_PASSED.set(WAITS_PASSED.get() + 1);
        cx.tween(0.3, |_, _| {}).await;
        WAITS_PASSED.set(WAITS_PASSED.get() + 1);
        say(cx, "hit");
        wait_seconds(0.5).await;
        Some(act)
    });
    (0..20).for_each(|number| _ = play.scripts.start(Act::Count(number)));
    let mut sizes = Vec::new();
    for _ in 0..minutes {
        for _ in 0..3_600 {
            play.stage.number += 1;
            play.tick_by(1.0_f32 / 60.0);
        }
        assert!(play.hear(0).len() > 200);
        WAITS_PASSED.set(0);
        play.reload();
        assert!(
            WAITS_PASSED.get() <= 2 * 20,
            "a replay is longer than one attack"
        );
        sizes.push(play.bytes().len());
    }
    let (least, most) = (sizes.iter().min().unwrap(), sizes.iter().max().unwrap());
    println!("20 chasers for {minutes} minutes: saves of {least} to {most} bytes");
    assert!(*most <= 64 * 20);
}

#[test]
fn twenty_chasers_keep_a_small_save_and_a_short_replay() {
    chasers_stay_flat(2);
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_twenty_chasers() {
    chasers_stay_flat(120);
}
