//! Scaled clocks, real time, and the order of timers on different clocks.

use std::time::Duration;

use corotick::*;
use futures::FutureExt;

use crate::bad_input::assert_needs_executor;
use crate::pause::start_with_scope;
use crate::support::*;

fn scaled(scope: Scope, scale: f32) -> Scope {
    scope.set_time_scale(scale);
    scope
}

#[test]
fn scales_multiply_down_the_tree_and_each_scope_reports_its_own() {
    let (mut executor, parent) = start_with_scope();
    assert_eq!((executor.time_scale(), parent.time_scale()), (1.0, 1.0));
    executor.set_time_scale(0.5);
    parent.set_time_scale(3.0);
    let child = scaled(parent.new_child(), 0.25);
    let seen = child.spawn(async { (frame(), now(), delta(), real_delta()) });
    executor.tick(1.0);
    assert_eq!(output(seen), (1, ms(375), 0.375, 1.0));
    assert_eq!(
        (executor.time_scale(), executor.now(), executor.delta()),
        (0.5, ms(500), 0.5)
    );
    assert_eq!(
        (parent.time_scale(), parent.now(), parent.delta()),
        (3.0, ms(1_500), 1.5)
    );
    assert_eq!(
        (child.time_scale(), child.now(), child.delta()),
        (0.25, ms(375), 0.375)
    );
}

#[test]
fn a_new_scope_starts_with_its_parents_time_frame_and_delta() {
    let (mut executor, parent) = start_with_scope();
    crate::pause::pause_for_ticks(&mut executor, &parent, 5);
    parent.set_time_scale(0.5);
    tick_times(&mut executor, 2, 1.0);
    let child = scaled(parent.new_child(), 4.0);
    let seen = child.spawn(async { (frame(), now(), delta()) });
    executor.flush();
    assert_eq!(output(seen), (2, ms(1_000), 0.5));
}

#[test]
fn a_scale_stretches_timers_but_not_frame_waits_or_real_waits() {
    let (mut executor, scope) = start_with_scope();
    executor.set_time_scale(0.5);
    scope.set_time_scale(0.5);
    scope.spawn(say_frame_after(wait_seconds(ms(20)), "timer"));
    scope.spawn(say_frame_after(wait_real_seconds(ms(20)), "real"));
    scope.spawn(say_frame_after(wait_frames(2), "frames"));
    play(&mut executor, DT, scope.wait_empty());
    assert_trace("frames@2 real@2 timer@8");
}

#[test]
fn at_scale_zero_coroutines_still_run_and_zero_waits_still_end() {
    let (mut executor, scope) = start_with_scope();
    scope.set_time_scale(0.0);
    scope.spawn(say_after(wait_seconds(1e-9), "never"));
    let seen = scope.spawn(async {
        next_frame().await;
        wait_seconds(0.0).await;
        (frame(), now(), delta(), real_delta())
    });
    tick_times(&mut executor, 3, 1.0);
    assert_eq!(output(seen), (3, ms(0), 0.0, 1.0));
    assert_trace("");
}

#[test]
fn a_change_of_scale_reaches_the_clock_from_the_next_tick() {
    let (mut executor, scope) = start_with_scope();
    let seen = scope.spawner().spawn(async move {
        scope.set_time_scale(0.5);
        let same_tick = (now(), delta());
        next_frame().await;
        [same_tick, (now(), delta())]
    });
    tick_times(&mut executor, 2, 1.0);
    assert_eq!(output(seen), [(ms(1_000), 1.0), (ms(1_500), 0.5)]);
}

#[test]
fn a_change_of_scale_moves_the_timers_already_waiting_below() {
    for (scale, ticks) in [(4.0, 4), (0.5, 18)] {
        let (mut executor, parent) = start_with_scope();
        let child = parent.new_child();
        let sleeper = child.spawn(wait_seconds(ms(100)));
        executor.flush();
        tick_times(&mut executor, 2, DT);
        parent.set_time_scale(scale);
        play(&mut executor, DT, sleeper).unwrap();
        assert_eq!(executor.frame(), ticks);
    }
}

#[test]
fn scaling_carries_its_fractions_even_when_the_scale_changes_every_frame() {
    let (mut executor, scope) = start_with_scope();
    let mut exact_sum = 0;
    for thousandths in scattered(2_000, 900) {
        let scale = 0.1 + thousandths as f32 / 1_000.0;
        scope.set_time_scale(scale);
        executor.tick(Duration::from_nanos(16_666_667));
        // These scales are whole multiples of 2^-32.
        exact_sum += 16_666_667 * (f64::from(scale) * 2_f64.powi(32)) as u128;
        assert_eq!(scope.now().as_nanos(), exact_sum >> 32);
    }
}

#[test]
fn a_scaled_clock_saturates() {
    let (mut executor, scope) = start_with_scope();
    scope.set_time_scale(f32::MAX);
    tick_times(&mut executor, 2, DT);
    assert_eq!(
        (scope.now(), executor.now()),
        (Duration::from_nanos(u64::MAX - 1), ms(20))
    );
}

#[test]
fn a_timer_on_a_clock_that_has_stopped_does_not_end_by_its_parents() {
    let (mut executor, scope) = start_with_scope();
    scope.set_time_scale((1_u64 << 31) as f32);
    executor.tick(Duration::from_nanos(1 << 30));
    scope.set_time_scale(1.0);
    executor.tick(Duration::from_nanos(u64::MAX - (1 << 60)));
    // Enough to fill a wheel, which has a quicker way in.
    (0..200).for_each(|_| _ = executor.spawn(wait_seconds(1.0)));
    executor.flush();
    let stuck = scope.spawn(wait_seconds(1.0));
    executor.flush();
    assert_eq!(executor.tick(2.0).finished, 200);
    assert!(!stuck.is_done());
}

#[test]
fn frames_beyond_a_scopes_last_do_not_come_by_its_parents() {
    let (mut executor, scope) = start_with_scope();
    executor.set_skip_step(Duration::from_nanos(1));
    scope.set_time_scale(0.125);
    scope.fast_forward(Duration::from_nanos((1 << 61) - 1_000));
    executor.tick(0.0);
    scope.set_time_scale(1.0);
    tick_times(&mut executor, 200, 0.0);
    assert!(u64::MAX - scope.frame() < 9_000);
    let stuck = scope.spawn(wait_frames(10_000));
    tick_times(&mut executor, 10_010, 0.0);
    assert!(!stuck.is_done());
}

#[test]
fn timers_of_different_clocks_fire_as_their_moments_fall_within_the_tick() {
    let mut executor = start();
    let fast = scaled(executor.new_scope(), 4.0);
    let slow = scaled(fast.new_child(), 0.125);
    executor.tick(0.3);
    // Each label is the moment, in real milliseconds after the start.
    fast.spawn(say_after(wait_seconds(ms(2_400)), 600));
    slow.spawn(say_after(wait_seconds(ms(250)), 500));
    slow.spawn(say_after(wait_real_seconds(ms(400)), 400));
    executor.spawn(say_after(wait_seconds(ms(300)), 300));
    fast.spawn(say_after(wait_seconds(ms(800)), 200));
    slow.spawn(say_after(wait_seconds(ms(50)), 100));
    slow.spawn(say_after(wait_seconds(0.0), 0));
    executor.flush();
    executor.tick(1.0);
    assert_trace("0 100 200 300 400 500 600");
}

#[test]
fn timers_of_different_clocks_that_tie_fire_in_the_order_they_began() {
    let mut executor = start();
    let fast = scaled(executor.new_scope(), 2.0);
    let slow = scaled(executor.new_scope(), 0.5);
    slow.spawn(say_after(wait_seconds(ms(50)), "a"));
    executor.spawn(say_after(wait_seconds(ms(100)), "b"));
    fast.spawn(say_after(wait_seconds(ms(200)), "c"));
    fast.spawn(say_after(wait_real_seconds(ms(100)), "d"));
    slow.spawn(say_after(wait_seconds(ms(50)), "e"));
    executor.flush();
    executor.tick(1.0);
    assert_trace("a b c d e");
}

#[test]
fn a_bad_scale_panics_and_changes_nothing() {
    let (mut executor, scope) = start_with_scope();
    executor.set_time_scale(2.0);
    scope.set_time_scale(3.0);
    for bad in [-1.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_panics(&["scale"], || executor.set_time_scale(bad));
        assert_panics(&["scale"], || scope.set_time_scale(bad));
    }
    executor.tick(DT);
    assert_eq!(
        (executor.time_scale(), scope.time_scale(), scope.now()),
        (2.0, 3.0, ms(60))
    );
}

#[test]
fn real_waits_treat_bad_input_as_other_waits_do() {
    assert_eq!(ticks_to_end(0.0, wait_real_seconds(-1.0)), 1);
    assert_panics(&["NaN"], || wait_real_seconds(f32::NAN));
    assert_needs_executor("wait_real_seconds", || {
        wait_real_seconds(1.0).now_or_never()
    });
    assert_needs_executor("real_delta", real_delta);

    let mut executor = start();
    executor.tick(DT);
    let seen = executor.spawn(async { real_delta() });
    executor.tick(f32::NAN);
    assert_eq!(output(seen), 0.0);
}

#[test]
fn the_faster_clock_fires_first_even_in_a_tick_of_one_nanosecond() {
    let (mut executor, nanosecond) = (start(), Duration::from_nanos(1));
    let fast = scaled(executor.new_scope(), 2.0);
    executor.spawn(say_after(wait_seconds(nanosecond), "plain"));
    fast.spawn(say_after(wait_seconds(nanosecond), "fast"));
    executor.flush();
    executor.tick(nanosecond);
    assert_trace("fast plain");
}

#[test]
fn an_unscaled_delta_is_the_very_float_that_the_host_gave() {
    let (mut executor, dt) = (start(), 1.0_f32 / 3_000.0);
    let seen = executor.spawn(async { delta() });
    executor.tick(dt);
    assert_eq!(output(seen), dt);
}
