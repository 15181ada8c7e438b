//! `next_wake`: never late, and seldom early.

use std::time::Duration;

use corotick::NextWake::{After, Idle, NextFrame};
use corotick::*;
use futures::FutureExt;

use crate::support::*;

fn outlook_with(script: impl Future + 'static) -> NextWake {
    let mut executor = start();
    executor.set_budget(0.0);
    executor.spawn(script);
    assert_eq!(executor.next_wake(), NextFrame);
    executor.flush();
    executor.next_wake()
}

/// How long a wait of `length` really is.
fn shortened(length: Duration) -> Duration {
    length - length / 1_000_000
}

/// Sleeps as advised until something is resumed, and returns how many ticks came too early.
///
/// Each sleep stops a nanosecond short first. If anything ran then, the advice was late.
#[track_caller]
fn sleep_until_a_resume(executor: &mut Executor) -> usize {
    const NANOSECOND: Duration = Duration::from_nanos(1);
    (0..1_000)
        .find(|_| {
            let After(dt) = executor.next_wake() else {
                panic!("{:?}, with only timers waiting", executor.next_wake());
            };
            assert_eq!(executor.tick(dt - NANOSECOND).resumed, 0, "late");
            executor.tick(NANOSECOND).resumed > 0
        })
        .expect("the timer never fired")
}

#[test]
fn whatever_needs_frames_asks_for_the_next() {
    assert_eq!(outlook_with(next_frame()), NextFrame);
    assert_eq!(outlook_with(wait_frames(1_000)), NextFrame);
    assert_eq!(outlook_with(wait_seconds(0.0)), NextFrame);
    assert_eq!(outlook_with(wait_until(|| false)), NextFrame);
    assert_eq!(outlook_with(tween(9.0, |_| ())), NextFrame);
    assert_eq!(outlook_with(wait_phase(Phase::LATE)), NextFrame);
    assert_eq!(outlook_with(yield_if_over_budget()), NextFrame);
    assert_eq!(
        outlook_with(race(wait_seconds(9.0), next_frame())),
        NextFrame
    );
}

#[test]
fn what_no_tick_can_end_is_idle() {
    let signal = Signal::<()>::new();
    assert_eq!(start().next_wake(), Idle);
    assert_eq!(outlook_with(async {}), Idle);
    assert_eq!(outlook_with(signal.wait()), Idle);
    assert_eq!(outlook_with(wait_seconds(f32::INFINITY)), Idle);
    assert_eq!(outlook_with(async { spawn(hold(())).await }), Idle);
}

#[test]
fn dropped_waits_and_cancelled_spawns_ask_for_nothing() {
    let dropped = async {
        drop(begun(race(next_frame(), wait_frames(9))).await);
        drop(begun(race(wait_seconds(9.0), wait_phase(Phase::LATE))).await);
        drop(begun(yield_if_over_budget()).await);
        hold(()).await;
    };
    assert_eq!(outlook_with(dropped), Idle);
    let executor = start();
    executor.spawn(async {}).cancel();
    assert_eq!(executor.next_wake(), Idle);
}

#[test]
fn a_wake_from_any_thread_asks_for_the_next_frame() {
    let (mut executor, bell) = (start(), Bell::default());
    executor.spawn(bell.echo("woken"));
    let from_abroad = |waker: std::task::Waker| std::thread::spawn(|| waker.wake()).join().unwrap();
    for wake in [std::task::Waker::wake, from_abroad] {
        executor.flush();
        assert_eq!(executor.next_wake(), Idle);
        wake(bell.waker());
        assert_eq!(executor.next_wake(), NextFrame);
    }
}

#[test]
fn scales_change_the_dt_of_game_time_but_not_of_real_time() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(wait_seconds(8.0));
    executor.flush();
    let length = shortened(ms(8_000));
    assert_eq!(executor.next_wake(), After(length));
    scope.set_time_scale(4.0);
    assert_eq!(executor.next_wake(), After(length / 4));
    executor.set_time_scale(0.5);
    assert_eq!(executor.next_wake(), After(length / 2));
    scope.set_time_scale(0.0);
    assert_eq!(executor.next_wake(), Idle);
    scope.spawn(wait_real_seconds(8.0));
    executor.flush();
    assert_eq!(executor.next_wake(), After(length));
}

#[test]
fn a_paused_scope_counts_only_once_it_is_resumed() {
    let mut executor = start();
    let outer = executor.new_scope();
    let inner = outer.new_child();
    inner.spawn(race(wait_seconds(1.0), wait_real_seconds(1.0)));
    inner.spawn(race(next_frame(), wait_frames(5)));
    inner.spawn(wait_phase(Phase::LATE));
    let outside = executor.spawn(wait_seconds(9.0));
    executor.flush();
    inner.spawn(async {});
    outer.pause();
    assert_eq!(sleep_until_a_resume(&mut executor), 0);
    assert_eq!(
        (outside.status(), executor.next_wake()),
        (Status::Finished, Idle)
    );
    outer.resume();
    assert_eq!(executor.next_wake(), NextFrame);
}

#[test]
fn timers_from_nanoseconds_to_years_are_never_late_and_early_at_most_8_times() {
    for count in [1, 20, 400, 3_000] {
        let mut executor = start();
        let outer = executor.new_scope();
        let scopes = [executor.new_scope(), outer.new_child(), outer.new_child()];
        outer.set_time_scale(0.3);
        scopes[2].set_time_scale(7.7);
        for (index, digits) in scattered(count, 999).into_iter().enumerate() {
            let length = Duration::from_nanos(digits << (index % 46));
            match index % 7 {
                0 => scopes[0].spawn(wait_real_seconds(length)),
                _ => scopes[index % 3].spawn(wait_seconds(length)),
            };
        }
        executor.flush();
        while !executor.is_empty() {
            let early = sleep_until_a_resume(&mut executor);
            assert!(early <= 8, "early {early} times, among {count} timers");
        }
        assert_eq!(executor.next_wake(), Idle);
    }
}

#[test]
fn cancelled_timers_do_not_keep_waking_the_host() {
    for (cancelled, kept) in [(100, 1), (1_000, 1), (1_000, 2_000)] {
        let mut executor = start();
        for _ in 0..kept {
            executor.spawn(wait_seconds(3_600.0));
        }
        let handles: Vec<_> = (1..=cancelled)
            .map(|secs| executor.spawn(wait_seconds(f64::from(secs))))
            .collect();
        executor.flush();
        handles.iter().for_each(Handle::cancel);
        let early = sleep_until_a_resume(&mut executor);
        assert!(
            early <= 8,
            "early {early} times, after {cancelled} cancels beside {kept} timers"
        );
    }
}

#[test]
fn the_timer_of_a_paused_scope_does_not_wake_the_host_ahead_of_its_parents() {
    let mut executor = start();
    executor.spawn(wait_seconds(100.0));
    executor.flush();
    let without_the_scope = executor.next_wake();

    let scope = executor.new_scope();
    scope.spawn(wait_seconds(1.0));
    executor.flush();
    scope.pause();
    assert_eq!(executor.next_wake(), without_the_scope);
}

#[test]
fn the_timer_of_a_paused_scope_does_not_wake_the_host_ahead_of_its_siblings() {
    let mut executor = start();
    let scopes = [100.0, 1.0].map(|secs| {
        let scope = executor.new_scope();
        scope.set_time_scale(2.0);
        scope.spawn(wait_seconds(secs));
        scope
    });
    executor.flush();
    scopes[1].pause();
    assert_eq!(
        executor.next_wake(),
        After(Duration::from_micros(49_999_950))
    );
}

#[test]
fn asking_during_a_pause_does_not_change_the_order() {
    for asks in [false, true] {
        let mut executor = start();
        let scope = executor.new_scope();
        scope.spawn(say("first"));
        scope.pause();
        if asks {
            assert_eq!(executor.next_wake(), Idle);
        }
        executor.spawn(say("second"));
        scope.resume();
        executor.tick(DT);
        assert_trace("first second");
    }
}

#[test]
fn a_released_turn_asks_for_no_frame_once_it_is_paused_again_or_cancelled() {
    for undo in [Scope::pause, Scope::cancel_all] {
        let mut executor = start();
        let scope = executor.new_scope();
        scope.spawn(next_frame().map(|()| current_scope().pause()));
        scope.spawn(next_frame());
        executor.flush();
        executor.tick(DT);
        scope.resume();
        assert_eq!(executor.next_wake(), NextFrame);
        undo(&scope);
        assert_eq!(executor.next_wake(), Idle);
    }
}

#[test]
fn a_spawn_that_a_step_left_outside_asks_for_no_frame_once_it_is_cancelled() {
    let mut executor = start();
    let (scope, outside) = (executor.new_scope(), executor.spawn(async {}));
    executor.tick_scope(&scope, DT);
    assert_eq!(executor.next_wake(), NextFrame);
    outside.cancel();
    assert_eq!(executor.next_wake(), Idle);
}

#[test]
fn pausing_the_scope_with_the_first_timer_lets_the_host_sleep_until_the_second() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(wait_until_time(1.0));
    executor.spawn(wait_until_time(2.0));
    executor.flush();
    scope.pause();
    assert_eq!(executor.next_wake(), After(ms(2_000)));
}
