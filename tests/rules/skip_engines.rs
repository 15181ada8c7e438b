//! `skip_with`: the game moves on before each extra frame.

use corotick::*;
use futures::FutureExt;

use crate::pause::start_with_scope;
use crate::support::*;

/// An engine that logs `name` at each call, and `name dropped` when it is dropped.
fn engine(name: &'static str) -> impl FnMut(&mut (), f32) {
    let alive = log_on_drop(format!("{name} dropped"));
    move |(), _| {
        let _ = &alive;
        log(name);
    }
}

fn tick(executor: &mut Executor) -> TickReport {
    executor.tick_with(DT, &mut ())
}

/// A scene that has begun to wait, and logs its end in frame `frames`.
fn start_with_scene_of(frames: u64) -> (Executor, Scope) {
    let (mut executor, scene) = start_with_scope();
    scene.spawn(say_frame_after(wait_frames(frames), "end"));
    executor.flush();
    (executor, scene)
}

#[test]
fn the_engine_is_called_before_each_extra_frame_also_an_empty_one_and_dropped_at_the_end() {
    let (mut executor, scene) = start_with_scene_of(4);
    scene.spawn(say_frame_after(wait_frames(2), "middle"));
    executor.flush();
    scene.skip_with(engine("move"));
    assert_trace("");
    tick(&mut executor);
    assert_trace("move middle@2 move move end@4 move dropped");
}

#[test]
fn the_engine_gets_the_lent_state_and_the_dt_without_the_scenes_scale() {
    let (mut executor, scene) = start_with_scene_of(3);
    let mut steps = Vec::<f32>::new();
    scene.set_time_scale(0.5);
    scene.handle().skip_with(Vec::<f32>::push);
    executor.tick_with(0.02, &mut steps);
    assert_eq!(steps, [0.02, 0.02]);
}

#[test]
fn each_condition_ends_in_the_frame_in_which_the_engine_makes_it_true() {
    let ((mut executor, scene), mut walked) = (start_with_scope(), 0_u32);
    let has_reached = |goal| with(|walked: &mut u32| *walked >= goal);
    scene.spawn(async move {
        say_frame_after(wait_until(|| has_reached(10)), "until").await;
        say_frame_after(wait_while(|| !has_reached(20)), "while").await;
        say_frame_after(wait_for(|| has_reached(30).then_some(())), "for").await;
    });
    scene.skip_with(|walked: &mut u32, _| *walked += 1);
    executor.tick_with(DT, &mut walked);
    assert_trace("until@11 while@21 for@31");
    assert_eq!(walked, 30);
}

#[test]
fn a_condition_in_an_ambient_scope_does_not_keep_a_skip_with_an_engine_going() {
    let (mut executor, scene) = start_with_scope();
    let ambient = scene.new_child();
    scene.spawn(hold(()));
    ambient.spawn(wait_until(|| false));
    scene.skip_with(engine("move"));
    tick(&mut executor);
    assert_trace("");
    assert_eq!((scene.frame(), scene.is_skipping()), (1, true));
}

#[test]
fn only_the_engine_of_the_oldest_skip_is_called_and_then_that_of_the_next() {
    let (mut executor, young) = start_with_scene_of(5);
    let old = executor.new_scope();
    old.spawn(wait_frames(3));
    executor.flush();
    old.skip_with(engine("old"));
    young.skip_with(engine("young"));
    tick(&mut executor);
    assert_trace("old old old dropped young young end@5 young dropped");
}

#[test]
fn an_older_skip_that_has_no_engine_or_does_not_hurry_leaves_the_call_to_a_younger_one() {
    let (mut executor, scene) = start_with_scene_of(3);
    let (plain, resting) = (executor.new_scope(), executor.new_scope());
    plain.spawn(wait_frames(10));
    resting.spawn(hold(()));
    plain.skip();
    resting.skip_with(engine("resting"));
    scene.skip_with(engine("move"));
    tick(&mut executor);
    assert_trace("move move end@3 move dropped");
    assert!(plain.is_empty());
}

#[test]
fn a_skip_that_is_begun_again_is_the_youngest() {
    let (mut executor, first) = start_with_scene_of(2);
    let second = executor.new_scope();
    second.spawn(wait_frames(2));
    executor.flush();
    first.skip();
    second.skip_with(|(): &mut (), _| log("second"));
    first.stop_skipping();
    first.skip_with(|(): &mut (), _| log("first"));
    tick(&mut executor);
    assert_trace("second end@2");
}

#[test]
fn during_a_skip_another_skip_with_replaces_the_engine_and_a_plain_skip_keeps_it() {
    let (mut executor, scene) = start_with_scene_of(2);
    scene.skip_with(engine("first"));
    scene.skip_with(engine("second"));
    scene.skip();
    assert_trace("first dropped");
    tick(&mut executor);
    assert_trace("second end@2 second dropped");
}

#[test]
fn the_engine_is_dropped_however_the_skip_ends() {
    type Ending = fn(&mut Option<Executor>, &mut Option<Scope>);
    let endings: [Ending; 5] = [
        |_, scene| scene.as_ref().unwrap().stop_skipping(),
        |_, scene| drop(scene.as_ref().unwrap().hold_skip()),
        |_, scene| scene.as_ref().unwrap().cancel_all(),
        |_, scene| drop(scene.take()),
        |executor, _| drop(executor.take()),
    ];
    for end in endings {
        let (executor, scene) = start_with_scene_of(5);
        scene.skip_with(engine("move"));
        let (mut executor, mut scene) = (Some(executor), Some(scene));
        end(&mut executor, &mut scene);
        assert_trace("move dropped");
    }
}

#[test]
fn the_engine_of_a_skip_that_is_ignored_is_dropped_at_once() {
    let (executor, scene) = start_with_scene_of(5);
    let _choice = scene.hold_skip();
    scene.skip_with(engine("held"));
    executor.new_scope().skip_with(engine("empty"));
    assert_trace("held dropped empty dropped");
}

#[test]
fn a_panic_of_the_engine_ends_the_skip_is_raised_by_the_tick_and_spares_the_scene() {
    let (mut executor, scene) = start_with_scene_of(5);
    let mut calls = engine("move");
    scene.skip_with(move |state: &mut (), dt| {
        calls(state, dt);
        panic!("no floor");
    });
    assert_panics(&["no floor"], || tick(&mut executor));
    assert_trace("move move dropped");
    assert!(!scene.is_skipping());
    let frames_left = 5 - scene.frame();
    tick_times(&mut executor, frames_left, DT);
    assert_trace("end@5");
}

#[test]
fn the_panic_handler_gets_the_panic_of_an_engine_with_the_line_of_skip_with() {
    let (mut executor, scene) = start_with_scene_of(5);
    executor.on_panic(|it| log(format!("{} {}", it.message(), it.spawned_at().line())));
    let line = line!() + 1;
    scene.skip_with(|(): &mut (), _| panic!("no floor"));
    tick(&mut executor);
    assert_trace(&format!("no floor {line}"));
}

#[test]
fn an_engine_whose_state_is_not_lent_panics_with_the_type_and_ends_the_skip() {
    struct Physics;
    let (mut executor, scene) = start_with_scene_of(5);
    scene.skip_with(|_: &mut Physics, _| log("move"));
    assert_panics(&["Physics", "lent"], || executor.tick_with(DT, &mut 0_u8));
    assert_trace("");
    assert_eq!((scene.is_skipping(), scene.len()), (false, 1));
}

#[test]
fn what_the_engine_wakes_runs_in_the_frame_that_follows_its_call() {
    let ((mut executor, scene), landed) = (start_with_scene_of(3), Signal::new());
    scene.spawn(landed.wait().map(|_| log_frame("landed")));
    scene.skip_with(move |(): &mut (), _| landed.emit(()));
    tick(&mut executor);
    assert_trace("landed@2 end@3");
}

#[test]
fn skip_with_panics_on_the_root() {
    let executor = start();
    executor.spawn(hold(()));
    let skip = || executor.root_scope().skip_with(|(): &mut (), _| ());
    assert_panics(&["root"], skip);
    assert!(!executor.root_scope().is_skipping());
}
