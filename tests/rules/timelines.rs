//! Timelines and intervals: deadlines that count from the one before.

use std::time::Duration;

use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::bad_input::assert_needs_executor;
use crate::pause::{pause_for_ticks, start_with_scope};
use crate::support::*;

async fn walk(steps: u32, length: impl Seconds + Copy) {
    let mut line = timeline();
    for _ in 0..steps {
        line.wait(length).await;
    }
}

#[test]
fn a_timeline_does_not_drift_where_plain_waits_do() {
    let plain = async {
        for _ in 0..100 {
            wait_seconds(0.025).await;
        }
    };
    assert_eq!(ticks_to_end(1.0 / 60.0, plain), 200);
    assert_eq!(ticks_to_end(1.0 / 60.0, walk(100, 0.025)), 150);
    assert_eq!(ticks_to_end(1.0_f32 / 144.0, walk(600, 0.1_f32)), 8_640);
}

#[test]
fn lateness_counts_from_the_running_total_less_its_millionth() {
    let lateness = play(&mut start(), DT, async {
        let mut line = timeline();
        let mut lateness = Vec::new();
        for nanos in [600_000, 600_000, 23_800_000] {
            lateness.push(line.wait(Duration::from_nanos(nanos)).await.as_nanos());
        }
        lateness
    });
    assert_eq!(lateness, [9_400_000, 8_800_001, 5_000_025]);
}

#[test]
fn a_timeline_starts_at_the_first_poll_of_its_first_wait_even_if_that_is_dropped() {
    let mut line = timeline();
    let script = async move {
        let first = line.wait(1.0);
        wait_frames(10).await;
        drop(begun(first).await);
        wait_frames(2).await;
        line.wait(ms(50)).await;
    };
    assert_eq!(ticks_to_end(DT, script), 15);
}

#[test]
fn a_dropped_wait_consumes_nothing_even_if_it_came_due() {
    let script = async {
        let mut line = timeline();
        line.wait(DT).await;
        let abandoned = begun(line.wait(DT)).await;
        wait_frames(2).await;
        drop(abandoned);
        line.wait(ms(50)).await;
    };
    assert_eq!(ticks_to_end(DT, script), 6);
}

#[test]
fn a_timeline_that_is_behind_catches_up_without_yielding() {
    let mut executor = start();
    executor.spawn(walk(50, DT));
    executor.flush();
    assert_eq!(counts(executor.tick(5.0)), (1, 1, 0));
}

#[test]
fn a_timeline_or_interval_far_behind_yields_after_1024_waits() {
    let beats = interval(ms(1)).take(1_500).for_each(async |_| ());
    for script in [walk(1_500, ms(1)).boxed_local(), beats.boxed_local()] {
        let mut executor = start();
        executor.spawn(script);
        executor.flush();
        assert_eq!(counts(executor.tick(5.0)), (1, 0, 1));
        assert_eq!(counts(executor.tick(5.0)), (1, 1, 0));
    }
}

#[test]
fn a_zero_or_negative_length_always_yields() {
    for length in [0.0, -1.0] {
        assert_eq!(ticks_to_end(5.0, walk(3, length)), 3);
        assert_eq!(ticks_to_end(5.0, interval(length).take(3).count()), 3);
    }
}

#[test]
fn timelines_and_intervals_treat_bad_input_as_other_waits_do() {
    assert_panics(&["NaN"], || drop(timeline().wait(f32::NAN)));
    assert_panics(&["NaN"], || interval(f32::NAN));
    assert_needs_executor("wait", || timeline().wait(1.0).now_or_never());
    assert_needs_executor("tick", || interval(1.0).tick().now_or_never());

    let mut executor = start();
    executor.spawn(walk(1, f32::INFINITY));
    executor.spawn(interval(1e30).into_future());
    tick_times(&mut executor, 3, 1e9);
    assert_eq!(executor.len(), 2);
}

#[test]
fn a_timeline_runs_on_its_scopes_clock() {
    let (mut executor, scope) = start_with_scope();
    scope.set_time_scale(0.5);
    let walker = scope.spawn(walk(4, DT));
    executor.flush();
    pause_for_ticks(&mut executor, &scope, 10);
    play(&mut executor, DT, walker).unwrap();
    assert_eq!(executor.frame(), 18);
}

#[test]
fn an_interval_is_a_stream_of_lateness_with_its_first_beat_after_one_period() {
    let beats = interval(ms(25)).map(|late| (frame(), late.as_micros()));
    let seen: Vec<_> = play(&mut start(), DT, beats.take(3).collect());
    assert_eq!(seen, [(3, 5_000), (5, 0), (8, 5_000)]);
}

#[test]
fn a_hundred_hertz_interval_beats_a_hundred_times_a_second_at_any_frame_rate() {
    for rate in [1, 30, 60, 144, 1_000] {
        let (mut executor, (shots, inside)) = (start(), shared(0));
        executor.spawn(interval(0.01).for_each(move |_| {
            inside.set(inside.get() + 1);
            async {}
        }));
        executor.flush();
        tick_times(&mut executor, 3 * rate, 1.0 / rate as f32);
        assert_eq!(shots.get(), 300, "{rate} Hz");
    }
}

/// Takes a beat, looks away for three ticks of 25 ms, then logs `lateness@frame` of five more.
fn log_beats_after_looking_away(mut beats: Interval) {
    play(&mut start(), ms(25), async move {
        beats.tick().await;
        wait_frames(3).await;
        for _ in 0..5 {
            log_frame(beats.tick().await.as_millis());
        }
    });
}

#[test]
fn by_default_an_interval_owes_only_the_beats_of_the_current_tick() {
    log_beats_after_looking_away(interval(DT));
    assert_trace("20@4 10@4 0@4 15@5 5@5");
}

#[test]
fn catch_up_owes_every_beat() {
    log_beats_after_looking_away(interval(DT).catch_up());
    assert_trace("80@4 70@4 60@4 50@4 40@4");
}

#[test]
fn skip_missed_owes_at_most_one_beat_of_the_current_tick() {
    log_beats_after_looking_away(interval(DT).skip_missed());
    assert_trace("20@4 15@5 20@6 15@7 20@8");
}

#[test]
fn an_interval_keeps_its_rhythm_while_nobody_asks() {
    let script = async {
        let mut beats = interval(ms(100));
        beats.tick().await;
        wait_frames(25).await;
        drop(begun(beats.tick()).await);
        beats.tick().await;
    };
    assert_eq!(ticks_to_end(DT, script), 40);
}

#[test]
fn an_interval_taken_from_a_paused_coroutine_skips_the_beat_that_was_kept_for_it() {
    let (mut executor, scope) = start_with_scope();
    let (slot, inside) = shared(None);
    executor.spawn(async move {
        let mut beats = interval(ms(100));
        drop(begun(beats.tick()).await);
        inside.set(Some(beats));
    });
    executor.flush();
    let (mut beats, inside) = (slot.take().unwrap(), slot.clone());
    scope.spawn(async move {
        drop(begun(beats.next()).await);
        inside.set(Some(beats));
        hold(()).await;
    });
    executor.flush();
    scope.pause();
    tick_times(&mut executor, 15, DT);

    let mut beats = slot.take().unwrap();
    let next_beat = async move { log_frame(beats.tick().await.as_millis()) };
    play(&mut executor, DT, next_beat);
    assert_trace("0@20");
}
