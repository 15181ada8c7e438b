//! How much a skip does: 100,000 units of work in a tick, and an hour of extra frames in all.

use std::time::Duration;

use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::pause::start_with_scope;
use crate::support::*;

const HOUR: Duration = Duration::from_secs(3_600);

/// Makes `waits` waits that end at once in every frame.
async fn instant_waits_each_frame(waits: u32) {
    loop {
        next_frame().await;
        for _ in 0..waits {
            wait_until(|| true).await;
        }
    }
}

/// Ticks once, and gives how many extra frames `scope` had.
fn extra_frames(executor: &mut Executor, scope: &Scope) -> u64 {
    let before = scope.frame();
    executor.tick_with(DT, &mut ());
    scope.frame() - before - 1
}

#[test]
fn a_fast_forward_over_1_000_instant_waits_a_frame_makes_100_frames_a_tick_and_loses_none() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(instant_waits_each_frame(1_000));
    scope.fast_forward(DT * 250);
    let frames = [(); 4].map(|()| extra_frames(&mut executor, &scope));
    assert_eq!(frames, [100, 100, 50, 0]);
}

#[test]
fn a_resume_and_a_wait_that_ends_at_once_are_one_unit_each() {
    for (waits, frames) in [(999, 100), (998, 101)] {
        let (mut executor, scene) = start_with_scope();
        scene.spawn(instant_waits_each_frame(waits));
        scene.skip();
        assert_eq!(extra_frames(&mut executor, &scene), frames);
    }
}

#[test]
fn a_call_of_an_engine_is_100_units() {
    // A frame with a resume is 101 units, and the 991st such frame passes the limit.
    for (script, frames) in [
        (wait_seconds(60.0).boxed_local(), 1_000),
        (wait_until(|| false).boxed_local(), 991),
    ] {
        let (mut executor, scene) = start_with_scope();
        scene.spawn(script);
        scene.skip_with(|(): &mut (), _| ());
        for _ in 0..2 {
            assert_eq!(extra_frames(&mut executor, &scene), frames);
            assert_eq!(executor.next_wake(), NextWake::NextFrame);
        }
    }
}

#[test]
fn all_scenes_share_the_limit_and_the_work_of_scripts_outside_counts() {
    let ((mut executor, first), cue) = (start_with_scope(), Signal::new());
    let second = executor.new_scope();
    executor.spawn(cue.subscribe().for_each(async |()| ()));
    first.spawn(tween(60.0, move |_| cue.emit(())));
    second.spawn(instant_waits_each_frame(997));
    first.skip();
    second.skip();
    // A frame has three resumes and 997 instant waits. Without the script outside, there would be 101.
    assert_eq!(extra_frames(&mut executor, &first), 100);
    assert_eq!(second.frame(), first.frame());
}

/// Skips a scene that has begun `script`. The tick of no time leaves all of the script to extra
/// frames of [`DT`].
fn skipped(script: impl Future + 'static) -> (Executor, Scope, TickReport) {
    let (mut executor, scene) = crate::skipping::start_with_scene();
    scene.spawn(script);
    scene.skip();
    let report = executor.tick(0.0);
    (executor, scene, report)
}

#[test]
fn a_skip_gives_up_after_an_hour_is_reported_once_and_the_scene_plays_on() {
    let (mut executor, scene, report) = skipped(wait_until_time(HOUR + DT * 2));
    assert_eq!((report.skips_given_up, scene.now()), (1, HOUR));
    assert!(!scene.is_skipping());
    let reports = [(); 2].map(|()| executor.tick(DT));
    let seen = reports.map(|report| (report.skips_given_up, report.finished));
    assert_eq!(seen, [(0, 0), (0, 1)]);
}

#[test]
fn a_scene_of_exactly_an_hour_is_skipped_to_its_end() {
    let (_executor, scene, report) = skipped(wait_seconds(HOUR));
    assert_eq!((report.skips_given_up, scene.len()), (0, 0));
}

#[test]
fn a_skip_whose_hour_is_over_gives_up_only_when_it_would_hurry_again() {
    let key = Signal::new();
    let pressed = key.wait();
    let (mut executor, scene, report) = skipped(async {
        wait_seconds(HOUR).await;
        pressed.await;
        wait_seconds(1.0).await;
    });
    assert_eq!((report.skips_given_up, scene.is_skipping()), (0, true));
    key.emit(());
    assert_eq!(executor.tick(0.0).skips_given_up, 1);
    assert_eq!((scene.now(), scene.is_skipping()), (HOUR, false));
}

#[test]
fn the_hour_counts_only_extra_frames_and_a_second_call_of_skip_does_not_renew_it() {
    let (mut executor, scene, _) = skipped(async {
        wait_seconds(HOUR / 2).await;
        wait_real_seconds(HOUR * 2).await;
        wait_seconds(HOUR).await;
    });
    scene.skip();
    assert_eq!(executor.tick(HOUR * 2).skips_given_up, 1);
    assert_eq!(scene.now(), HOUR * 3);
}

#[test]
fn the_next_skip_has_an_hour_of_its_own() {
    let (mut executor, scene, _) = skipped(wait_seconds(HOUR * 2));
    scene.skip();
    assert_eq!(executor.tick(0.0).skips_given_up, 0);
    assert!(scene.is_empty());
}

#[test]
fn the_hour_is_measured_before_the_scenes_scale_and_each_skip_that_gives_up_is_counted() {
    let (mut executor, slow) = crate::skipping::start_with_scene();
    let quick = executor.new_scope();
    for (scene, scale) in [(&slow, 0.5), (&quick, 2.0)] {
        scene.set_time_scale(scale);
        scene.spawn(interval(600.0).for_each(async |_| ()));
        scene.skip();
    }
    assert_eq!(executor.tick(0.0).skips_given_up, 2);
    assert_eq!((slow.now(), quick.now()), (HOUR / 2, HOUR * 2));
}

#[test]
fn a_skip_that_gives_up_drops_its_engine() {
    let ((mut executor, scene), alive) = (start_with_scope(), log_on_drop("dropped"));
    executor.set_skip_step(HOUR / 2);
    scene.spawn(wait_until(|| false));
    scene.skip_with(move |(): &mut (), dt| {
        let _ = &alive;
        log(dt);
    });
    assert_eq!(executor.tick_with(DT, &mut ()).skips_given_up, 1);
    assert_trace("1800 1800 dropped");
}

#[test]
fn a_fast_forward_never_gives_up_and_does_not_use_the_hour_of_a_skip() {
    let (mut executor, scene) = crate::skipping::start_with_scene();
    scene.spawn(wait_seconds(HOUR * 9));
    scene.skip();
    scene.fast_forward(HOUR * 8);
    assert_eq!(executor.tick(0.0).skips_given_up, 0);
    assert!(scene.is_empty());
}

/// The ambient loop has the scene searched for a main coroutine in every frame.
#[test]
fn sleepers_that_nobody_joins_add_no_allocations_to_a_frame_of_a_waiting_skip() {
    let allocations = |sleepers: u32| {
        let (mut executor, scene) = start_with_scope();
        let ambient = scene.new_child();
        for _ in 0..sleepers {
            ambient.spawn(wait_seconds(HOUR));
        }
        ambient.spawn(instant_waits_each_frame(0));
        scene.spawn(ambient.spawn(forever()));
        scene.skip();
        let mut tick = || assert_eq!(extra_frames(&mut executor, &scene), 0);
        (0..3).for_each(|_| tick());
        allocation_counter::measure(tick).count_total
    };
    assert_eq!(allocations(1_000), allocations(10));
}
