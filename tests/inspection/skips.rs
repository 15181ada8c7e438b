//! What a snapshot and a sleeping host learn of a skip that does not hurry, or that has given up.

use std::sync::Arc;
use std::task::Waker;

use corotick::*;

use crate::support::*;

fn info<T>(scene: &Scope, read: impl FnOnce(&ScopeInfo) -> T) -> T {
    read(scene.snapshot().scope(scene.id()).unwrap())
}

/// The kind and line of the wait that holds the skip of `scene` back.
fn held_back_by(scene: &Scope) -> Option<(WaitKind, u32)> {
    let describe = |wait: &WaitInfo| (wait.kind(), wait.location().unwrap().line());
    info(scene, |info| info.skip_held_back_by().map(describe))
}

/// The row of the scope named "scene" in the display of the whole executor.
fn row(executor: &Executor) -> String {
    let text = executor.snapshot().to_string();
    let (_, rest) = text.split_once("scope \"scene\"").expect(&text);
    rest.lines().next().unwrap().to_owned()
}

/// A scene that waits for a minute.
fn start_with_scene() -> (Executor, Scope) {
    let mut executor = start();
    executor.set_budget(0.0);
    let scene = executor.new_scope().named("scene");
    scene.spawn(wait_until_time(60.0));
    (executor, scene)
}

#[track_caller]
fn assert_holds_back(kind: WaitKind, wait: impl Future + 'static) {
    let line = std::panic::Location::caller().line();
    let (mut executor, scene) = start_with_scene();
    let child = scene.new_child();
    child.spawn(wait);
    scene.skip();
    executor.tick(DT);
    assert_eq!(held_back_by(&scene), Some((kind, line)));
    assert_eq!(held_back_by(&child), None);
    let place = format!("{}:{line}", file!());
    let expected = format!(", skipping at normal speed because of {kind} at {place}");
    assert_eq!(row(&executor), expected);
}

#[test]
fn a_snapshot_names_each_kind_of_wait_that_holds_a_skip_back_with_its_line() {
    assert_holds_back(WaitKind::Until, wait_until(|| false));
    assert_holds_back(WaitKind::While, wait_while(|| true));
    assert_holds_back(WaitKind::For, wait_for(|| None::<u8>));
    assert_holds_back(WaitKind::PollEveryFrame, poll_every_frame(hold(())));
    assert_holds_back(WaitKind::RealSeconds, wait_real_seconds(1.0));
    assert_holds_back(WaitKind::Phase, wait_phase(Phase::LATE));
    assert_holds_back(WaitKind::Budget, yield_if_over_budget());
}

#[test]
fn it_names_the_oldest_wait_that_is_not_paused_and_only_during_a_plain_skip() {
    let (mut executor, scene) = start_with_scene();
    let child = scene.new_child();
    child.spawn(wait_phase(Phase::LATE));
    scene.spawn(wait_real_seconds(100.0));
    executor.flush();
    let kind = || held_back_by(&scene).map(|(kind, _)| kind);
    assert_eq!(kind(), None);
    scene.skip();
    assert_eq!(kind(), Some(WaitKind::Phase));
    child.pause();
    assert_eq!(kind(), Some(WaitKind::RealSeconds));
    scene.fast_forward(1.0);
    assert_eq!(kind(), None);
}

#[test]
fn it_names_no_condition_under_an_engine_and_no_wait_for_an_event() {
    let ((mut executor, scene), click) = (start_with_scene(), Signal::<()>::new());
    scene.spawn(wait_until(|| false));
    scene.spawn(click.wait());
    executor.flush();
    scene.skip_with(|(): &mut (), _| ());
    assert_eq!(held_back_by(&scene), None);
    assert_eq!(row(&executor), ", skipping");
}

#[test]
fn a_skip_that_gave_up_shows_until_the_next_skip() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(wait_seconds(5_000.0));
    let has_given_up = || info(&scene, ScopeInfo::skip_gave_up);
    scene.skip();
    assert!(!has_given_up());
    tick_times(&mut executor, 3, DT);
    assert_eq!(row(&executor), ", its skip gave up");
    scene.fast_forward(1.0);
    executor.tick(DT);
    assert!(has_given_up());
    scene.skip();
    assert!(!has_given_up());
    executor.tick(DT);
    assert!(scene.is_empty() && !has_given_up());
}

/// Ticks, and then counts the calls of the wake hook.
fn fall_asleep(executor: &mut Executor) -> Arc<WakeCounter> {
    let calls = Arc::new(WakeCounter::default());
    let waker = Waker::from(calls.clone());
    executor.set_wake_hook(move || waker.wake_by_ref());
    executor.tick(DT);
    calls
}

#[test]
fn a_host_sleeps_through_a_skip_that_is_held_back_as_if_there_were_no_skip() {
    for (secs, sleep) in [(100.0, ms(59_990)), (1.0, deadline_of(ms(1_000)))] {
        let (mut executor, scene) = start_with_scene();
        scene.spawn(wait_real_seconds(secs));
        scene.skip();
        let calls = fall_asleep(&mut executor);
        assert_eq!(executor.next_wake(), NextWake::After(sleep));
        assert_eq!(executor.tick(0.0).resumed, 0);
        assert_eq!(executor.next_wake(), NextWake::After(sleep));
        assert_eq!((calls.wakes(), scene.is_skipping()), (0, true));
    }
}

#[test]
fn a_host_sleeps_until_an_ambient_timer_while_the_scene_waits_for_a_click() {
    let (mut executor, click) = (start(), Signal::<()>::new());
    let scene = executor.new_scope();
    let ambient = scene.new_child();
    scene.spawn(click.wait());
    ambient.spawn(wait_until_time(60.0));
    scene.skip();
    let calls = fall_asleep(&mut executor);
    assert_eq!(executor.next_wake(), NextWake::After(ms(59_990)));
    assert_eq!(calls.wakes(), 0);
}

#[test]
fn the_hook_is_called_when_a_cancel_a_pause_or_a_drop_lets_a_skip_hurry_again() {
    type Release = fn(&mut Option<Scope>, Handle<()>);
    let releases: [Release; 4] = [
        |_, waiter| waiter.cancel(),
        |part, _| part.as_ref().unwrap().pause(),
        |part, _| part.as_ref().unwrap().set_manual(true),
        |part, _| drop(part.take()),
    ];
    for (index, release) in releases.into_iter().enumerate() {
        let (mut executor, scene) = start_with_scene();
        let part = scene.new_child();
        let waiter = part.spawn(wait_real_seconds(100.0));
        scene.skip();
        let (calls, mut part) = (fall_asleep(&mut executor), Some(part));
        assert_eq!(calls.wakes(), 0);
        release(&mut part, waiter);
        let seen = (calls.wakes(), executor.next_wake());
        assert_eq!(seen, (1, NextWake::NextFrame), "release {index}");
        executor.tick(DT);
        assert_eq!(scene.now(), ms(60_000));
    }
}

#[test]
fn the_hook_is_called_when_the_end_of_a_pause_lets_a_skip_hurry_again() {
    let mut executor = start();
    let scene = executor.new_scope();
    let part = scene.new_child();
    scene.spawn(part.spawn(wait_seconds(60.0)));
    executor.flush();
    part.pause();
    scene.skip();
    let calls = fall_asleep(&mut executor);
    assert_eq!((calls.wakes(), executor.next_wake()), (0, NextWake::Idle));
    part.resume();
    let seen = (calls.wakes(), executor.next_wake());
    assert_eq!(seen, (1, NextWake::NextFrame));
    executor.tick(DT);
    assert!(scene.is_empty());
}
