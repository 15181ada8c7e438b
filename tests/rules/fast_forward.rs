//! `fast_forward`: more of a scope's own time, in extra frames.

use std::time::Duration;

use corotick::*;
use futures::FutureExt;

use crate::skipping::start_with_scene;
use crate::support::*;

async fn say_deltas() {
    loop {
        next_frame().await;
        log(delta());
    }
}

#[test]
fn the_last_frame_is_shortened_to_land_exactly() {
    let (mut executor, scope) = start_with_scene();
    scope.spawn(say_deltas());
    scope.fast_forward(ms(25));
    assert!(scope.is_skipping() && scope.now() == ms(0));
    executor.tick(1.0);
    assert_trace("0.01 0.01 0.005");
    assert_eq!((scope.frame(), scope.now()), (4, ms(1_025)));
    assert!(!scope.is_skipping());
}

#[test]
fn calls_add_up_and_an_empty_scope_gets_its_time_too() {
    let (mut executor, scope) = start_with_scene();
    scope.fast_forward(ms(15));
    scope.handle().fast_forward(3_600.0);
    scope.fast_forward(ms(15));
    executor.tick(0.0);
    assert_eq!((scope.frame(), scope.now()), (360_004, ms(3_600_030)));
}

#[test]
fn it_goes_on_when_the_scope_empties() {
    let (mut executor, scope) = start_with_scene();
    scope.spawn(say_frame_after(wait_seconds(0.5), "end"));
    scope.fast_forward(1.0);
    executor.tick(0.0);
    assert_trace("end@51");
    assert_eq!(scope.now(), ms(1_000));
}

#[test]
fn the_time_is_the_scopes_own_at_any_scale() {
    for scale in [0.3, 1.0 / 3.0, 0.5, 1.7, 1_000.0] {
        for is_busy in [false, true] {
            let (mut executor, scope) = start_with_scene();
            scope.set_time_scale(scale);
            if is_busy {
                scope.spawn(wait_until(|| false));
            }
            scope.fast_forward(Duration::from_nanos(1_234_567_891));
            executor.tick(0.0);
            assert_eq!(scope.now().as_nanos(), 1_234_567_891, "scale {scale}");
            let frames = (1.234_567_891 / (0.01 * f64::from(scale))).ceil() as u64;
            assert_eq!(scope.frame(), 1 + frames, "scale {scale}");
        }
    }
}

#[test]
fn it_lands_exactly_though_the_scale_changes_on_the_way() {
    let (mut executor, scope) = start_with_scene();
    let child = scope.new_child();
    child.set_time_scale(2.0);
    scope.spawn(wait_seconds(0.5).map(|()| current_scope().set_time_scale(0.25)));
    scope.fast_forward(1.0);
    executor.tick(0.0);
    assert_eq!((scope.frame(), scope.now()), (251, ms(1_000)));
    assert_eq!((child.frame(), child.now()), (251, ms(2_000)));
}

#[test]
fn it_comes_before_the_frames_of_a_skip() {
    let (mut executor, scope) = start_with_scene();
    scope.spawn(timeout(ms(35), say_deltas()));
    scope.skip();
    scope.fast_forward(ms(15));
    executor.tick(0.0);
    assert_trace("0.01 0.005 0.01 0.01");
}

#[test]
fn a_negative_or_zero_time_is_nothing_and_takes_nothing_back() {
    let (mut executor, scope) = start_with_scene();
    scope.fast_forward(0.0);
    scope.fast_forward(-1.0);
    assert!(!scope.is_skipping());
    scope.fast_forward(1.0);
    scope.fast_forward(-0.5);
    executor.tick(0.0);
    assert_eq!(scope.now(), ms(1_000));
}

#[test]
fn a_nan_or_endless_time_panics_and_changes_nothing() {
    let (mut executor, scope) = start_with_scene();
    scope.fast_forward(1.0);
    assert_panics(&["fast_forward", "NaN"], || scope.fast_forward(f32::NAN));
    assert_panics(&["fast_forward"], || scope.fast_forward(f32::INFINITY));
    assert_panics(&["fast_forward"], || scope.fast_forward(Duration::MAX));
    executor.tick(0.0);
    assert_eq!(scope.now(), ms(1_000));
}

#[test]
fn calls_that_add_up_to_more_than_the_clock_holds_stop_at_its_end() {
    let (mut executor, scope) = start_with_scene();
    (0..3).for_each(|_| scope.fast_forward(Duration::from_nanos(u64::MAX / 2)));
    executor.tick(1.0);
    assert_eq!(scope.now().as_nanos(), u128::from(u64::MAX - 1));
    assert!(!scope.is_skipping());
}

#[test]
fn a_scale_too_small_to_ever_arrive_cannot_hang_a_tick() {
    let (mut executor, scope) = start_with_scene();
    scope.set_time_scale(1e-30);
    scope.spawn(say_after(wait_seconds(1.0), "timer"));
    scope.fast_forward(1.0);
    scope.skip();
    tick_times(&mut executor, 2, DT);
    assert!(scope.now() < ms(1_000));
    assert_trace("");
}

#[test]
fn the_root_can_be_hurried_but_real_time_is_not() {
    let (mut executor, scope) = start_with_scene();
    scope.spawn(say_after(wait_seconds(30.0), "timer"));
    executor.spawn(say_after(wait_real_seconds(30.0), "real"));
    executor.root_scope().fast_forward(60.0);
    executor.tick(0.0);
    assert_trace("timer");
    assert_eq!((executor.frame(), executor.now()), (6_001, ms(60_000)));
}

#[test]
fn a_pause_keeps_the_time_for_later_and_stop_skipping_forgets_it() {
    let (mut executor, scope) = start_with_scene();
    scope.spawn(wait_seconds(0.2).map(|()| current_scope().pause()));
    scope.spawn(wait_seconds(0.5).map(|()| current_scope().stop_skipping()));
    scope.fast_forward(1.0);
    tick_times(&mut executor, 2, 0.0);
    assert_eq!(scope.now(), ms(200));
    scope.resume();
    tick_times(&mut executor, 2, 0.0);
    assert_eq!(scope.now(), ms(500));
}

#[test]
fn a_scope_and_one_below_it_each_get_their_own() {
    let (mut executor, scope) = start_with_scene();
    let child = scope.new_child();
    child.spawn(wait_until(|| false));
    scope.fast_forward(1.0);
    child.fast_forward(0.5);
    executor.tick(0.0);
    assert_eq!((scope.now(), child.now()), (ms(1_000), ms(1_500)));
}

#[test]
fn an_extra_frame_at_the_end_of_the_clock_shows_only_the_time_that_was_left() {
    let (mut executor, scene) = start_with_scene();
    executor.tick_scope(&scene, Duration::from_nanos(u64::MAX - 1) - ms(4));
    scene.spawn(say_deltas());
    scene.spawn(wait_frames(2).map(|()| current_scope().stop_skipping()));
    scene.skip();
    executor.tick(0.0);
    assert_trace("0.004 0");
}

#[test]
fn delta_in_an_extra_frame_is_the_ticks_dt_by_default() {
    let (mut executor, scope) = crate::pause::start_with_scope();
    let step = scope.spawn(async {
        next_frame().await;
        delta()
    });
    scope.fast_forward(1.0);
    executor.tick(DT);
    assert_eq!(output(step), 0.01);
}
