//! Steps, skips, holds and the waits that go with them: no allocation when warm, and no leak.

use allocation_counter::measure;
use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::memory::assert_nothing_grows;
use crate::skipping::start_with_scene;
use crate::support::*;

/// Spawns endless scripts that between them use every word.
fn spawn_busy_scripts(scope: &Scope) {
    let (watch, turns) = (Watch::new(0_u64), Semaphore::new(2));
    for frames in scattered(10, 8) {
        let (watch, turns) = (watch.clone(), turns.clone());
        scope.spawn(async move {
            let mut line = timeline();
            loop {
                let turn = turns.acquire().await;
                label("attack", label("slam", wait_frames(frames))).await;
                drop(turn);
                watch.set(frame());
                let seen = watch.get();
                race! {
                    () = watch.until(move |&it| it != seen) => {},
                    () = wait_until_time(now() + DT * 3) => {},
                    _ = wait_for(|| (frame() % 16 == 0).then_some(1)) => {},
                }
                line.tween(DT * 30, |_| ()).await;
                spawn(next_frame()).await.unwrap();
            }
        });
    }
}

#[cfg(not(corotick_no_pool))]
#[test]
fn warm_frames_allocate_nothing_however_they_are_run() {
    type Run = fn(&mut Executor, &Scope);
    let ways: [(&str, Run); 6] = [
        ("ticks", |executor, _| _ = executor.tick(DT)),
        ("steps", |executor, scope| {
            executor.tick_scope(scope, DT);
            executor.tick(DT);
        }),
        ("manual", |executor, scope| {
            scope.set_manual(true);
            executor.tick_scope(scope, DT);
            executor.tick(DT);
        }),
        ("extra frames", |executor, scope| {
            drop(scope.hold_skip());
            scope.fast_forward(DT * 3);
            executor.tick(DT);
        }),
        ("pauses", |executor, scope| {
            let pause = scope.hold_pause();
            scope.spawn(async {});
            executor.tick(DT);
            drop(pause);
            executor.tick(DT);
        }),
        ("pauses in mid-tick", |executor, scope| {
            scope.resume();
            scope.spawn(wait_seconds(0.0).map(|()| current_scope().pause()));
            tick_times(executor, 3, DT);
        }),
    ];
    for (way, run) in ways {
        let (mut executor, scope) = start_with_scene();
        spawn_busy_scripts(&scope);
        let slow = scope.hold_time_scale(1.0);
        let mut frames = |count| {
            for index in 0..count {
                slow.set([0.5, 1.0][index % 2]);
                run(&mut executor, &scope);
            }
        };
        frames(1_500);
        assert_eq!(measure(|| frames(500)).count_total, 0, "{way}");
        assert!(scope.frame() >= 2_000, "{way}");
    }
}

#[test]
fn holds_and_skipped_scenes_leave_nothing_that_grows() {
    let (mut executor, arena) = start_with_scene();
    let _lasting = arena.hold_time_scale(0.5);
    assert_nothing_grows(&mut executor, async move || {
        let _holds = (arena.hold_pause(), arena.hold_time_scale(2.0));
        let (played, abandoned) = (new_scope(), new_scope());
        for scene in [&played, &abandoned] {
            scene.spawn(label("scene", wait_seconds(60.0)));
            scene.skip();
        }
        abandoned.pause();
        next_frame().await;
    });
}

#[test]
fn scripts_that_come_and_go_in_a_manual_scope_leave_nothing_that_grows() {
    let (mut executor, scope) = start_with_scene();
    scope.set_manual(true);
    assert_nothing_grows(&mut executor, async move || {
        let _script = scope.spawn(async {}).cancel_on_drop();
        next_frame().await;
    });
}

#[test]
fn scopes_that_come_and_go_below_a_pause_leave_nothing_that_grows() {
    let (mut executor, level) = start_with_scene();
    level.pause();
    assert_nothing_grows(&mut executor, async move || {
        let enemy = level.new_child();
        enemy.spawn(async {});
        next_frame().await;
    });
}

#[test]
fn a_long_skip_takes_no_more_memory_than_a_short_one() {
    let peak = |secs: f64| {
        let (mut executor, scene) = start_with_scene();
        spawn_busy_scripts(&scene);
        scene.fast_forward(secs);
        let peak = measure(|| _ = executor.tick(DT)).bytes_max;
        assert!(!scene.is_skipping());
        peak
    };
    let (short, long) = (peak(5.0), peak(50.0));
    assert!(long <= 2 * short, "{short} bytes, then {long}");
}

#[test]
fn a_subscription_gives_back_the_memory_of_a_burst_once_it_has_read_it() {
    let (mut executor, signal) = (start(), Signal::new());
    executor.spawn(signal.subscribe().for_each(async |_| {}));
    executor.flush();
    let usage = measure(|| {
        (0..100_000_u64).for_each(|value| signal.emit(value));
        executor.tick(DT);
    });
    assert!(usage.bytes_max >= 800_000, "{usage:?}");
    assert!(usage.bytes_current <= 16 << 10, "{usage:?}");
}

#[test]
fn a_subscription_to_a_steady_trickle_allocates_nothing() {
    let (mut executor, signal) = (start(), Signal::new());
    executor.spawn(signal.subscribe().for_each(async |_| {}));
    let mut frames = || {
        for _ in 0..10 {
            (0..100_u64).for_each(|value| signal.emit(value));
            executor.tick(DT);
        }
    };
    frames();
    assert_eq!(measure(frames).count_total, 0);
}

/// Leaves an executor in some state, and may give something that outlives it.
type State = fn(&mut Executor, &Scope) -> Option<OnDrop>;

const STATES: [(&str, State); 9] = [
    ("running", |_, _| None),
    ("queued", |_, scope| {
        scope.spawn(async {});
        None
    }),
    ("manual", |executor, scope| {
        scope.set_manual(true);
        executor.tick_scope(scope, DT);
        scope.spawn(hold(scope.handle()));
        executor.tick(1.0);
        None
    }),
    ("paused", |executor, scope| {
        scope.spawn(hold(scope.hold_pause()));
        executor.tick(1.0);
        None
    }),
    ("paused in mid-tick", |executor, scope| {
        scope.spawn(next_frame().map(|()| current_scope().pause()));
        executor.flush();
        executor.tick(1.0);
        None
    }),
    ("released", |executor, scope| {
        scope.pause();
        scope.spawn(hold(scope.handle()));
        executor.tick(1.0);
        scope.resume();
        None
    }),
    ("skipping", |executor, scope| {
        scope.fast_forward(0.5);
        executor.tick(DT);
        scope.skip();
        executor.root_scope().fast_forward(1.0);
        None
    }),
    ("held from outside", |executor, scope| {
        let root = executor.root_scope();
        let holds = (root.hold_pause(), scope.hold_time_scale(0.5));
        let choice = scope.hold_skip();
        executor.tick(1.0);
        Some(on_drop(|| drop((root, holds, choice))))
    }),
    ("guards waiting", |executor, scope| {
        let held = (scope.handle(), executor.root_scope().hold_time_scale(0.5));
        scope.spawn(async { drop(on_exit(|_: &mut u8| drop(held))) });
        executor.tick(DT);
        None
    }),
];

#[test]
fn an_executor_that_is_dropped_in_any_state_leaves_no_memory() {
    let live = |state: State, is_scope_first| {
        let (mut executor, scope) = start_with_scene();
        executor.set_budget(0.0);
        let child = scope.new_child().named(String::from("child"));
        spawn_busy_scripts(&child);
        child.spawn(wait_real_seconds(0.5));
        child.spawn(wait_phase(Phase::LATE));
        child.spawn(yield_if_over_budget().then(|()| yield_if_over_budget()));
        child.spawn(wait_seconds(0.5).shared());
        executor.spawn(hold((executor.root_scope(), scope.wait_empty())));
        executor.flush();
        let survivor = state(&mut executor, &scope);
        if is_scope_first {
            drop((scope, executor, survivor));
        } else {
            drop((executor, survivor, scope));
        }
    };
    for (name, state) in STATES {
        for is_scope_first in [false, true] {
            live(state, is_scope_first); // What the thread itself keeps is not a leak.
            let usage = measure(|| live(state, is_scope_first));
            assert_eq!(usage.bytes_current, 0, "{name}");
        }
    }
}
