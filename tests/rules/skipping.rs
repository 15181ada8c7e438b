//! `skip`: the rest of a scene in no time, with the result of playing it.

use std::time::Duration;

use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::support::*;

/// An executor whose extra frames last [`DT`], and a scope.
pub fn start_with_scene() -> (Executor, Scope) {
    let mut executor = start();
    executor.set_skip_step(DT);
    let scene = executor.new_scope();
    (executor, scene)
}

type Effects = Vec<(String, u64, Duration)>;

fn effect(what: impl ToString) {
    with(|effects: &mut Effects| effects.push((what.to_string(), frame(), now())));
}

async fn busy_scene() {
    let _bars = on_exit(|effects: &mut Effects| effects.push(("bars".into(), 0, ms(0))));
    let (ambient, cue) = (new_scope(), Signal::new());
    ambient.set_time_scale(0.7);
    ambient.spawn(interval(0.045).for_each(async |late| effect(late.as_nanos())));
    spawn(cue.wait().map(|_| effect("cue")));
    tween(0.1, effect).await;
    let winner = race(
        wait_seconds(0.209).map(|()| 1),
        wait_seconds(0.201).map(|()| 2),
    );
    effect(winner.await);
    cue.emit(());
    effect(timeout(0.15, wait_frames(20)).await.is_ok());
    spawn(wait_until_time(0.6)).await.unwrap();
    effect("end");
}

#[test]
fn a_scene_skipped_in_any_frame_has_the_effects_of_one_that_is_watched() {
    let watch = |skip_at| {
        let ((mut executor, scene), mut effects) = (start_with_scene(), Effects::new());
        scene.spawn(busy_scene());
        while !scene.is_empty() {
            if executor.frame() == skip_at {
                scene.skip();
            }
            executor.tick_with(DT, &mut effects);
        }
        ((effects, scene.frame(), scene.now()), executor.frame())
    };
    let (watched, length) = watch(u64::MAX);
    assert_eq!((length, watched.0.len()), (60, 25));
    for skip_at in 0..length {
        assert_eq!(watch(skip_at), (watched.clone(), skip_at + 1));
    }
}

#[test]
fn the_call_only_sets_a_flag_and_flushes_and_phases_give_no_frames() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(say_frame_after(wait_seconds(1.0), "end"));
    scene.skip();
    executor.flush();
    executor.run_phase(Phase::LATE);
    assert!(scene.is_skipping() && scene.frame() == 0);
    assert_eq!(counts(executor.tick(DT)), (1, 1, 0));
    assert_trace("end@100");
    assert!(!scene.is_skipping());
    assert_eq!((scene.now(), executor.now()), (ms(1_000), DT));
}

#[test]
fn an_extra_frame_after_a_tick_of_no_time_is_a_sixtieth_of_a_second() {
    let (mut executor, scene) = crate::pause::start_with_scope();
    scene.spawn(wait_frames(3));
    scene.skip();
    executor.tick(0.0);
    assert_eq!(scene.now().as_nanos(), 3 * 16_666_667);
}

#[test]
fn a_bad_step_panics_and_leaves_the_old_one() {
    let (mut executor, scene) = start_with_scene();
    for bad in [0.0, -1.0, 1e-10, f64::NAN, f64::INFINITY] {
        assert_panics(&["skip", "step"], || executor.set_skip_step(bad));
    }
    scene.fast_forward(DT * 3);
    executor.tick(0.0);
    assert_eq!(scene.frame(), 4);
}

#[test]
fn skipping_an_empty_scope_does_nothing_to_what_comes_later() {
    let (mut executor, scene) = start_with_scene();
    scene.skip();
    assert!(!scene.is_skipping());
    scene.spawn(wait_seconds(1.0));
    executor.tick(DT);
    assert_eq!((scene.len(), scene.frame()), (1, 1));
}

#[test]
fn a_skip_ends_the_moment_the_scope_is_empty() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(hold(()));
    scene.skip();
    scene.cancel_all();
    scene.spawn(wait_seconds(1.0));
    assert!(!scene.is_skipping());
    executor.tick(DT);
    assert_eq!(scene.len(), 1);
}

#[test]
fn the_next_scene_that_a_joiner_starts_in_the_same_scope_is_not_skipped() {
    let (mut executor, scene) = start_with_scene();
    let (first, handle) = (scene.spawn(wait_seconds(1.0)), scene.handle());
    executor.spawn(first.map(move |_| drop(handle.spawn(wait_seconds(1.0)))));
    scene.skip();
    executor.tick(DT);
    assert_eq!((scene.len(), scene.frame()), (1, 101));
}

#[test]
fn skipping_the_root_panics_and_names_fast_forward() {
    let executor = start();
    executor.spawn(hold(()));
    assert_panics(&["fast_forward"], || executor.root_scope().skip());
    assert!(!executor.root_scope().is_skipping());
}

#[test]
fn a_script_may_skip_its_own_scene_in_the_current_tick() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(async {
        log(current_scope().is_skipping());
        current_scope().skip();
        next_frame().await;
        log(current_scope().is_skipping());
        log(format!("{}/{}", delta(), real_delta()));
    });
    assert_eq!(counts(executor.tick(0.5)), (2, 1, 0));
    assert_trace("false true 0.01/0");
}

#[test]
fn scopes_below_are_skipping_and_those_above_and_beside_are_not() {
    let (executor, parent) = start_with_scene();
    let (scene, sibling) = (parent.new_child(), parent.new_child());
    let child = scene.new_child();
    child.spawn(hold(()));
    scene.skip();
    let skipping = [&parent, &sibling, &scene, &child].map(Scope::is_skipping);
    assert_eq!(skipping, [false, false, true, true]);
    assert!(scene.new_child().is_skipping() && !executor.root_scope().is_skipping());
}

#[test]
fn extra_frames_come_after_the_ticks_own_work_and_before_the_budget_and_resume_joiners() {
    let (mut executor, scene) = start_with_scene();
    executor.set_budget(0.0);
    executor.spawn(say_after(yield_if_over_budget(), "budget"));
    let script = scene.spawn(say_after(wait_seconds(1.0), "first"));
    scene.spawn(say_after(wait_seconds(2.0), "second"));
    executor.spawn(script.map(|_| log(format!("joiner {}/{}", frame(), real_delta()))));
    executor.flush();
    scene.skip();
    executor.spawn(async { drop(spawn(say("spawned"))) });
    executor.tick(0.5);
    assert_trace("spawned first joiner 1/0 second budget");
}

#[test]
fn a_skip_that_a_joiner_begins_runs_in_the_same_tick() {
    let mut executor = start();
    executor.spawn(async {
        for act in ["one", "two", "three"] {
            let scene = new_scope();
            scene.spawn(say_after(wait_seconds(60.0), act));
            scene.skip();
            scene.wait_empty().await;
        }
    });
    executor.tick(DT);
    assert_trace("one two three");
    assert!(executor.is_empty());
}

#[test]
fn a_step_gives_extra_frames_only_to_the_scopes_that_it_covers() {
    let (mut executor, parent) = start_with_scene();
    let (stepped, beside) = (parent.new_child(), parent.new_child());
    let below = stepped.new_child();
    below.spawn(say_after(wait_seconds(1.0), "below"));
    beside.spawn(say_after(wait_seconds(1.0), "beside"));
    [&parent, &beside, &below].into_iter().for_each(Scope::skip);
    executor.tick_scope(&stepped, DT);
    assert_trace("below");
    assert_eq!([&parent, &beside, &stepped].map(Scope::frame), [0, 0, 1]);
}

#[test]
fn frames_with_nothing_due_are_counted_and_resume_nobody() {
    const HALF_HOUR: Duration = Duration::from_secs(1_800);
    const FRAMES: u64 = 1_000_000_000_000;
    let (mut executor, scene) = start_with_scene();
    // With frames of a nanosecond there are so many that the test would not end if they were run.
    executor.set_skip_step(Duration::from_nanos(1));
    scene.spawn(async {
        wait_until_time(HALF_HOUR).await;
        wait_frames(FRAMES).await;
    });
    executor.flush();
    scene.skip();
    assert_eq!(counts(executor.tick(0.0)), (2, 1, 0));
    let length = HALF_HOUR + Duration::from_nanos(FRAMES);
    assert_eq!(scene.now(), length);
    assert_eq!(u128::from(scene.frame()), 1 + length.as_nanos());
}

#[test]
fn the_scenes_own_scale_applies_and_those_above_do_not() {
    let (mut executor, scene) = start_with_scene();
    executor.set_time_scale(0.0);
    scene.set_time_scale(0.5);
    scene.spawn(say_frame_after(wait_seconds(1.0), "end"));
    scene.skip();
    executor.tick(DT);
    assert_trace("end@201");
}

#[test]
fn a_panic_in_an_extra_frame_is_raised_by_the_tick_once_the_skip_is_done() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(wait_seconds(1.0).then(|()| fail("boom")));
    scene.spawn(say_after(wait_seconds(2.0), "rest"));
    scene.skip();
    assert_panics(&["boom"], || executor.tick(DT));
    assert_trace("rest");
}

#[test]
fn a_guard_dropped_inside_with_runs_before_the_next_extra_frame() {
    let ((mut executor, scene), mut count) = (start_with_scene(), 0_u8);
    scene.spawn(async {
        next_frame().await;
        let guard = on_exit(|count: &mut u8| *count += 1);
        with(|_: &mut u8| drop(guard));
        next_frame().await;
        log(with(|count: &mut u8| *count));
    });
    scene.skip();
    executor.tick_with(DT, &mut count);
    assert_trace("1");
}

#[test]
fn one_that_the_last_extra_frame_leaves_runs_in_the_next_frame_as_when_played() {
    let ((mut executor, scene), mut count) = (start_with_scene(), 0_u8);
    let signal = Signal::new();
    scene.spawn(signal.wait().map(|_| log(frame())));
    scene.spawn(async move {
        wait_frames(3).await;
        let guard = on_exit(move |_: &mut u8| signal.emit(()));
        with(|_: &mut u8| drop(guard));
    });
    scene.fast_forward(DT * 3);
    executor.tick_with(DT, &mut count);
    assert_trace("");
    executor.tick_with(DT, &mut count);
    assert_trace("5");
}

#[test]
fn one_from_a_paused_part_of_the_scene_runs_in_the_next_extra_frame_too() {
    let ((mut executor, scene), mut count) = (start_with_scene(), 0_u8);
    let (signal, part) = (Signal::new(), scene.new_child());
    scene.spawn(signal.wait().map(|_| log(frame())));
    scene.spawn(wait_frames(50));
    part.spawn(async move {
        wait_frames(3).await;
        current_scope().pause();
        let guard = on_exit(move |_: &mut u8| signal.emit(()));
        with(|_: &mut u8| drop(guard));
    });
    scene.skip();
    executor.tick_with(DT, &mut count);
    assert_trace("5");
}

#[test]
fn a_scene_may_be_dropped_in_one_of_its_extra_frames() {
    let (mut executor, scene) = start_with_scene();
    let handle = scene.handle();
    handle.spawn(say_after(wait_seconds(2.0), "cancelled"));
    handle.spawn(wait_seconds(1.0).map(|()| drop(scene)));
    handle.skip();
    executor.tick(DT);
    assert_trace("");
    assert!(executor.is_empty() && !handle.is_skipping());
    assert_eq!(executor.next_wake(), NextWake::Idle);
}

#[test]
fn an_outside_loop_on_wait_hears_every_value_as_a_subscription_does() {
    let ((mut executor, scene), signal) = (start_with_scene(), Signal::new());
    let listened = signal.clone();
    executor.spawn(async move {
        while let Some(value) = listened.wait().await {
            log(format!("wait {value}"));
        }
    });
    executor.spawn(signal.subscribe().for_each(say));
    scene.spawn(async move {
        for value in 1..=3 {
            wait_seconds(1.0).await;
            signal.emit(value);
        }
    });
    scene.skip();
    executor.tick(DT);
    assert_trace("1 wait 1 2 wait 2 3 wait 3");
}

#[test]
fn a_skip_gives_no_frames_for_a_dropped_timer_when_the_other_timers_are_endless() {
    let mut executor = start();
    let scene = executor.new_scope();
    let part = scene.new_child();
    scene.set_time_scale(0.25);
    part.set_time_scale(2.0);
    part.spawn(wait_seconds(f32::INFINITY));
    let dropped = part.spawn(wait_seconds(10.0));
    executor.flush();
    dropped.cancel();
    scene.skip();
    executor.tick(DT);
    assert_eq!(scene.frame(), 1);
}
