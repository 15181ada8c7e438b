//! A script's clock is that of a scope: scales, pauses and skips.

use std::future::pending;
use std::time::Duration;

use corotick::{
    Executor, current_scope, delta, frame, interval, new_scope, next_frame, now, race, tween,
    wait_frames, wait_seconds, with,
};

use crate::random::dice::Dice;
use crate::support::*;

fn clock() -> String {
    format!("{} {:?} {:?}", frame(), now(), delta())
}

async fn busy(say: impl Fn(String) + Copy + 'static) {
    let slow = new_scope();
    slow.set_time_scale(0.3);
    slow.spawn(async move {
        let mut beats = interval(0.07);
        loop {
            say(format!("late by {:?} at {}", beats.tick().await, clock()));
        }
    });
    for _ in 0..6 {
        wait_seconds(0.4).await;
        tween(0.1, |share| say(format!("{share} at {}", clock()))).await;
        race(wait_frames(9), wait_seconds(0.15)).await;
        say(clock());
    }
}

#[test]
fn a_script_keeps_the_time_of_a_scope_under_the_same_orders() {
    for seed in 0..40 {
        let mut play = Play::of(async |_, cx| {
            busy(move |line| say(cx, line)).await;
            None
        });
        let (mut executor, mut log) = (Executor::new(), Vec::<String>::new());
        let (id, scope) = (play.start(), executor.new_scope());
        scope.spawn(busy(|line| with(|log: &mut Vec<String>| log.push(line))));
        // Both begin in the first tick, before any order.
        let (mut dice, mut dt) = (Dice(seed), 0.01);
        for frame in 0..300 {
            executor.tick_with(dt, &mut log);
            play.scripts.tick(dt, &mut play.stage);
            assert_eq!(play.stage.log, log, "seed {seed}");
            dt = 1.0 / (20 + dice.below(200)) as f32;
            match (dice.below(30), dice.scale()) {
                (0, scale) => {
                    scope.set_time_scale(scale);
                    play.scripts.set_time_scale(id, scale);
                }
                (1, _) => {
                    scope.pause();
                    play.scripts.set_paused(id, true);
                }
                (2..=6, _) => {
                    scope.resume();
                    play.scripts.set_paused(id, false);
                }
                (7, _) if frame > 200 => {
                    scope.skip();
                    play.scripts.skip(id);
                }
                (8, _) => play.reload(),
                _ => {}
            }
        }
        assert!(log.len() > 10);
    }
}

#[test]
fn a_clock_starts_at_that_of_the_scripts_and_outlives_a_state() {
    let mut play = Play::of(async |act, cx| {
        say(cx, clock());
        next_frame().await;
        (act == Act::First).then_some(Act::Second)
    });
    play.hear(8);
    let id = play.start();
    play.scripts.set_time_scale(id, 2.0);
    assert_eq!(play.hear(5), ["9 1.25s 0.25", "10 1.5s 0.25"]);
}

#[test]
fn a_guard_reads_the_present_time_although_a_cancelled_timer_was_due_earlier() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let _guard = cx.on_exit(|stage| stage.log.push(clock()));
        race(wait_seconds(0.5), next_frame()).await;
        pending().await
    });
    for mut play in games {
        let id = play.start();
        play.hear(8);
        play.scripts.stop(id);
        assert_eq!(play.hear(1), ["8 1s 0.0"]);
    }
}

/// At `rate` frames a second, a wait and two beats of an interval take `secs` each, to the frame.
fn assert_long_timers_are_exact(secs: u64, rate: u64) {
    let mut play = Play::of(move |_, cx| async move {
        wait_seconds(secs as f32).await;
        say(cx, frame());
        let mut beats = corotick::interval(secs as f32);
        for _ in 0..2 {
            beats.tick().await;
            say(cx, frame());
        }
        None
    });
    play.start();
    while !play.scripts.is_empty() {
        play.tick_by(1.0 / rate as f32);
        if play.scripts.frame() % 100_000 == 0 {
            play.reload();
        }
    }
    assert_eq!(
        play.hear(0),
        [1, 2, 3].map(|n| (1 + n * secs * rate).to_string())
    );
}

#[test]
fn timers_of_twenty_minutes_end_in_their_exact_frame() {
    assert_long_timers_are_exact(1_200, 60);
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_timers_that_take_a_day_together() {
    [24, 60]
        .into_iter()
        .for_each(|rate| assert_long_timers_are_exact(86_400 / 3, rate));
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_an_interval_on_exact_steps() {
    let mut play = Play::of(async |_, cx| {
        let (mut beats, start) = (corotick::interval(1.0), frame());
        for beat in 1..=25_000 {
            beats.tick().await;
            assert_eq!(frame(), start + 50 * beat);
        }
        say(cx, "on time");
        None
    });
    play.start();
    while !play.scripts.is_empty() {
        play.tick_by(std::time::Duration::from_millis(20));
        if play.scripts.frame() % 400_000 == 0 {
            play.reload();
        }
    }
    assert_eq!(play.hear(0), ["on time"]);
}

#[test]
fn a_rejected_dt_counts_a_frame_and_no_time() {
    let mut play = Play::of(async |_, cx| {
        loop {
            say(cx, clock());
            next_frame().await;
        }
    });
    play.start();
    for dt in [1.0, -1.0, f64::NAN, 1e30] {
        let report = play.scripts.tick(dt, &mut play.stage);
        assert_eq!(report.invalid_dt, dt != 1.0);
    }
    assert_eq!(
        play.hear(0),
        ["1 1s 1.0", "2 1s 0.0", "3 1s 0.0", "4 1s 0.0"]
    );
}

#[test]
fn a_clock_that_has_reached_its_end_still_saves_and_loads() {
    let mut play = Play::of(async |_, cx| {
        loop {
            wait_frames(2).await;
            say(cx, now() > Duration::from_secs(500 * 365 * 86_400));
        }
    });
    let id = play.start();
    play.scripts.set_time_scale(id, f32::MAX);
    play.hear(3);
    play.scripts.set_time_scale(id, 3.0);
    play.reload();
    assert_eq!(play.hear(2), ["true"]);
    play.reload();
}

#[test]
fn sleeping_resumes_nothing_and_grows_nothing() {
    let mut play = Play::of(async |_, cx| {
        // So many timers are kept in a wheel, which may report work early.
        futures::future::join_all((0..200).map(|n| wait_seconds(3_600.0 + n as f32))).await;
        say(cx, "awake");
        None
    });
    let id = play.start();
    play.tick();
    let len = play.scripts.journal_len(id);
    assert!((0..28_000).all(|_| play.tick().resumed == 0));
    assert_eq!(play.scripts.journal_len(id), len);
    play.reload();
    assert_eq!(play.hear(2_400), ["awake"]);
}

#[test]
fn a_skip_plays_all_states_in_one_tick_and_jumps_over_long_waits() {
    let mut play = Play::of(async |act, cx| {
        let _guard = say_on_exit(cx, "guard");
        say(cx, current_scope().is_skipping());
        wait_seconds(1500.0).await;
        tween(0.5, |share| {
            cx.with(|stage| stage.number = (share * 10.0) as u32)
        })
        .await;
        (act == Act::First).then_some(Act::Second)
    });
    let id = play.start();
    play.tick();
    play.scripts.skip(id);
    assert_eq!(play.hear(1), ["false", "guard", "true", "guard"]);
    assert_eq!((play.stage.number, play.scripts.len()), (10, 0));
}

#[test]
fn a_skip_stays_on_while_only_an_event_can_help() {
    let mut play = Play::of(async |_, cx| {
        _ = corotick::timeout(5.0, wait_frames(1)).await;
        cx.event(|_| true).await;
        say(cx, frame());
        wait_seconds(60.0).await;
        say(cx, "done");
        None
    });
    let id = play.start();
    play.scripts.skip(id);
    play.hear(3);
    play.reload();
    play.scripts.send(id, 0);
    assert_eq!(play.hear(1), ["5", "done"]);
}

#[test]
fn an_endless_skip_is_bounded_starves_no_other_and_can_be_stopped() {
    let mut play = Play::of(async |act, _| {
        if act == Act::First {
            loop {
                wait_frames(1).await;
            }
        }
        tween(100.0, |_| {}).await;
        None
    });
    let ids = [Act::First, Act::Second].map(|act| play.scripts.start(act));
    ids.into_iter().for_each(|id| play.scripts.skip(id));
    assert!((100_000..100_010).contains(&play.tick().resumed));
    assert_eq!(play.scripts.len(), 1);
    play.scripts.stop_skipping(ids[0]);
    assert_eq!(play.tick().resumed, 1);
}

#[test]
fn a_choice_ends_a_skip_and_holds_off_another() {
    let mut play = Play::of(async |_, cx| {
        wait_seconds(60.0).await;
        let choice = current_scope().hold_skip();
        say(
            cx,
            corotick::timeout(10.0, cx.event(|_| true)).await.is_ok(),
        );
        drop(choice);
        wait_seconds(60.0).await;
        say(cx, "after");
        pending().await
    });
    let id = play.start();
    play.scripts.skip(id);
    play.tick();
    play.reload();
    play.scripts.skip(id);
    assert_eq!(play.hear(2), SILENCE);
    play.scripts.send(id, 0);
    assert_eq!(play.hear(2), ["true"]);
    play.scripts.skip(id);
    assert_eq!(play.hear(1), ["after"]);
}

#[test]
fn a_scope_that_a_state_skips_at_its_start_ends_in_that_tick() {
    let mut play = Play::of(async |act, cx| {
        if act == Act::First {
            next_frame().await;
            return Some(Act::Second);
        }
        let scene = new_scope();
        scene.spawn(wait_seconds(60.0));
        scene.skip();
        scene.wait_empty().await;
        say(cx, "skipped");
        None
    });
    play.start();
    assert_eq!(play.hear(2), ["skipped"]);
}
