//! What stops, holds back or bounds a skip.

use corotick::*;
use futures::FutureExt;

use crate::endless_loops::repeat;
use crate::skipping::start_with_scene;
use crate::support::*;

const RESUMES_A_TICK: usize = 100_000;

async fn ambient_loop() {
    loop {
        next_frame().await;
    }
}

#[test]
fn stop_skipping_ends_both_kinds_here_and_above_but_not_below() {
    let (_executor, parent) = start_with_scene();
    let scene = parent.new_child();
    let (child, sibling) = (scene.new_child(), parent.new_child());
    child.spawn(hold(()));
    for scope in [&parent, &scene, &child, &sibling] {
        scope.skip();
        scope.fast_forward(1.0);
    }
    scene.stop_skipping();
    let skipping = [&parent, &scene, &child, &sibling].map(Scope::is_skipping);
    assert_eq!(skipping, [false, false, true, true]);
}

#[test]
fn the_frame_in_which_a_skip_is_stopped_is_finished() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(wait_frames(100).map(|()| current_scope().stop_skipping()));
    scene.spawn(say_after(wait_seconds(1.0), "same"));
    scene.spawn(say_after(wait_frames(101), "next"));
    executor.flush();
    scene.skip();
    executor.tick(DT);
    assert_trace("same");
    executor.tick(DT);
    assert_trace("next");
}

#[test]
fn a_skip_stops_at_a_choice_which_then_takes_its_full_time() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(async {
        wait_seconds(1.0).await;
        let choice = current_scope().hold_skip();
        say_frame_after(wait_seconds(DT * 3), "timed out").await;
        drop(choice);
        say_frame_after(wait_seconds(1.0), "end").await;
    });
    executor.flush();
    for expected in ["", "", "", "timed out@103", "end@203"] {
        scene.skip();
        executor.tick(DT);
        assert_trace(expected);
    }
}

#[test]
fn a_skip_hold_refuses_both_calls_here_and_above_until_the_last_is_dropped() {
    let (executor, parent) = start_with_scene();
    let (scene, sibling) = (parent.new_child(), parent.new_child());
    let child = scene.new_child();
    child.spawn(hold(()));
    let (first, second) = (scene.hold_skip(), scene.handle().hold_skip());
    drop(first);
    for scope in [scene.handle(), parent.handle()] {
        scope.skip();
        scope.fast_forward(1.0);
    }
    executor.root_scope().fast_forward(1.0);
    assert!(!scene.is_skipping());
    child.skip();
    sibling.fast_forward(1.0);
    assert!(child.is_skipping() && sibling.is_skipping());

    drop(second);
    assert!(!scene.is_skipping());
    parent.skip();
    assert!(scene.is_skipping());
}

#[test]
fn a_skip_hold_on_a_scope_that_has_been_dropped_holds_nothing_above() {
    let (_executor, parent) = start_with_scene();
    let scene = parent.new_child();
    let stale = scene.hold_skip();
    drop(scene);
    parent.fast_forward(1.0);
    assert!(parent.is_skipping());

    let _choice = parent.hold_skip();
    drop(stale);
    parent.fast_forward(1.0);
    assert!(!parent.is_skipping());
}

#[test]
fn a_pause_here_or_above_or_a_scale_of_zero_holds_a_skip_back() {
    let obstacles: [fn(&Scope, &Scope) -> OnDrop; 3] = [
        |_, scene| keep(scene.hold_pause()),
        |parent, _| keep(parent.hold_pause()),
        |_, scene| keep(scene.hold_time_scale(0.0)),
    ];
    fn keep(hold: impl Sized + 'static) -> OnDrop {
        on_drop(|| drop(hold))
    }
    for obstacle in obstacles {
        let (mut executor, parent) = start_with_scene();
        let scene = parent.new_child();
        scene.spawn(say_after(wait_frames(100), "end"));
        executor.flush();
        let obstacle = obstacle(&parent, &scene);
        scene.skip();
        tick_times(&mut executor, 3, DT);
        assert!(scene.is_skipping() && scene.frame() <= 3);
        drop(obstacle);
        executor.tick(DT);
        assert_trace("end");
    }
}

#[test]
fn a_step_that_overrides_a_pause_also_gives_the_extra_frames() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(say_after(wait_seconds(1.0), "end"));
    scene.pause();
    scene.skip();
    executor.tick_scope(&scene, DT);
    assert_trace("end");
}

#[test]
fn a_pause_in_an_extra_frame_stops_the_skip_there_and_keeps_the_rest_of_the_frame() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(wait_frames(100).map(|()| current_scope().pause()));
    scene.spawn(say_frame_after(wait_seconds(1.0), "kept"));
    scene.spawn(say_frame_after(wait_seconds(2.0), "end"));
    executor.flush();
    scene.skip();
    tick_times(&mut executor, 2, DT);
    assert_trace("");
    scene.resume();
    executor.tick(DT);
    assert_trace("kept@100 end@200");
}

#[test]
fn a_skip_stays_on_and_gives_no_frames_while_nothing_can_come_due() {
    let (mut executor, scene) = start_with_scene();
    let (paused, stopped, door) = (scene.new_child(), scene.new_child(), Signal::new());
    let opened = door.wait();
    scene.spawn(async {
        say_frame_after(wait_real_seconds(DT * 2), "real").await;
        say_frame_after(wait_phase(Phase::LATE), "phase").await;
        say_frame_after(opened, "signal").await;
        say_frame_after(wait_seconds(1.0), "timer").await;
    });
    scene.spawn(wait_seconds(f32::INFINITY));
    paused.spawn(ambient_loop());
    stopped.spawn(wait_seconds(1.0));
    executor.flush();
    paused.pause();
    stopped.set_time_scale(0.0);
    scene.skip();
    tick_times(&mut executor, 3, DT);
    executor.run_phase(Phase::LATE);
    assert!(scene.is_skipping());
    assert_eq!(executor.next_wake(), NextWake::Idle);
    door.emit(());
    executor.tick(DT);
    assert_trace("real@2 phase@3 signal@4 timer@104");
    assert_eq!(scene.frame(), 104);
}

#[test]
fn extra_frames_have_no_budget_step_and_take_no_wakes_from_other_threads() {
    let ((mut executor, scene), bell) = (start_with_scene(), Bell::default());
    executor.set_budget(0.0);
    scene.spawn(say_after(bell.wait(), "woken"));
    executor.spawn(say_after(yield_if_over_budget(), "budget"));
    scene.spawn(async move {
        next_frame().await;
        let waker = bell.waker();
        std::thread::spawn(|| waker.wake()).join().unwrap();
        say_after(wait_frames(5), "frames").await;
    });
    scene.skip();
    executor.tick(DT);
    assert_trace("frames");
    executor.tick(DT);
    assert_trace("woken budget");
}

#[test]
fn each_extra_frame_is_a_run_for_the_resume_limit() {
    let (mut executor, scene) = start_with_scene();
    executor.set_resume_limit(1);
    scene.spawn(async {
        for _ in 0..9 {
            yield_now().await;
        }
        log_frame("end");
    });
    scene.skip();
    assert_eq!(counts(executor.tick(DT)), (10, 1, 0));
    assert_trace("end@5");
}

#[test]
fn an_endless_skip_makes_100_000_resumes_a_tick_and_goes_on_in_the_next() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(ambient_loop());
    scene.skip();
    for _ in 0..2 {
        assert_eq!(executor.tick(DT).resumed, 1 + RESUMES_A_TICK);
        assert_eq!(executor.next_wake(), NextWake::NextFrame);
    }
    assert!(scene.is_skipping());
}

#[test]
fn the_frame_that_passes_the_bound_is_finished_and_a_sleeping_host_is_told_of_the_rest() {
    let (mut executor, scene) = start_with_scene();
    for _ in 0..7 {
        scene.spawn(repeat(shared(0).0, async || wait_seconds(0.1).await));
    }
    executor.flush();
    scene.skip();
    assert_eq!(
        executor.tick(DT).resumed,
        RESUMES_A_TICK.next_multiple_of(7)
    );
    assert_eq!(executor.next_wake(), NextWake::NextFrame);
}

#[test]
fn scopes_that_skip_at_once_share_their_frames_so_their_timers_end_in_order() {
    let (mut executor, slow) = start_with_scene();
    let quick = executor.new_scope();
    for (scope, name, secs) in [(&quick, "quick", 40.0), (&slow, "slow", 70.0)] {
        scope.spawn(async move {
            for _ in 0..3 {
                say_after(wait_seconds(secs), name).await;
            }
        });
        scope.skip();
    }
    executor.tick(DT);
    assert_trace("quick slow quick quick slow slow");
}

#[test]
fn an_endless_skip_starves_no_other() {
    let (mut executor, endless) = start_with_scene();
    let scene = executor.new_scope();
    endless.spawn(ambient_loop());
    let script = scene.spawn(tween(1.0, |_| ()));
    executor.spawn(say_after(script, "joiner"));
    endless.skip();
    scene.skip();
    executor.tick(DT);
    assert_trace("joiner");
}

#[test]
fn an_ambient_loop_in_a_scope_that_the_script_owns_ends_with_it() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(async {
        let ambient = new_scope();
        ambient.spawn(ambient_loop());
        wait_seconds(1.0).await;
    });
    scene.skip();
    executor.tick(DT);
    assert_eq!((scene.len(), scene.frame()), (0, 101));
}

#[test]
fn a_director_that_skips_scene_after_scene_cannot_hang_a_tick() {
    let mut executor = start();
    executor.spawn(repeat(shared(0).0, async || {
        let scene = new_scope();
        for _ in 0..100 {
            scene.spawn(tween(DT * 50, drop));
        }
        scene.skip();
        scene.wait_empty().await;
    }));
    assert!(executor.tick(DT).resumed < 2 * RESUMES_A_TICK);
    assert_eq!(executor.next_wake(), NextWake::NextFrame);
}

#[test]
fn a_loop_that_hits_a_bound_in_every_extra_frame_cannot_hang_a_tick() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(repeat(shared(0).0, async || wait_until(|| true).await));
    scene.skip();
    assert_eq!(executor.tick(DT).deferred, 1);
}

#[test]
fn a_resume_whose_combinator_is_held_over_counts_as_the_waits_that_it_made() {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(async {
        for _ in 0..200 {
            for _ in 0..1_024 {
                wait_until(|| true).await;
            }
            label("rest", next_frame()).await;
        }
    });
    scene.skip();
    assert_eq!(counts(executor.tick(DT)).1, 0);
    assert!(scene.is_skipping());
}

#[test]
fn a_tick_gives_100_000_extra_frames_at_most_even_if_they_resume_nobody() {
    fn leave_guard() {
        drop(on_exit(|left: &mut usize| {
            *left -= 1;
            if *left != 0 {
                leave_guard();
            }
        }));
    }
    let ((mut executor, scene), mut left) = (start_with_scene(), RESUMES_A_TICK + 10);
    scene.spawn(async { with(|_: &mut usize| leave_guard()) });
    scene.spawn(wait_seconds(3_000.0));
    scene.skip();
    executor.tick_with(DT, &mut left);
    assert_eq!(left, 10);
}

/// A pause keeps `overdue` from a scene's frame 1. Another scope's extra frame resumes the scene, has
/// it skip, and calls `meanwhile`. Returns the scene's frame after that tick.
fn catch_up_in_an_extra_frame(
    overdue: impl FnOnce() + 'static,
    meanwhile: impl FnOnce(&ScopeHandle) + 'static,
) -> u64 {
    let (mut executor, scene) = start_with_scene();
    scene.spawn(next_frame().map(|()| current_scope().pause()));
    scene.spawn(next_frame().map(|()| overdue()));
    scene.spawn(hold(()));
    executor.flush();
    executor.tick(DT);
    let (director, handle) = (executor.new_scope(), scene.handle());
    director.spawn(next_frame().map(move |()| {
        handle.resume();
        handle.skip();
        meanwhile(&handle);
    }));
    director.skip();
    executor.tick(DT);
    scene.frame()
}

#[test]
fn overdue_work_that_stops_a_skip_does_so_before_its_next_frame() {
    let stop = || {
        spawn(next_frame());
        current_scope().stop_skipping();
        log("stopped");
    };
    assert_eq!(catch_up_in_an_extra_frame(stop, |_| ()), 1);
    assert_trace("stopped");
}

#[test]
fn a_spawn_that_overdue_work_cancels_earns_no_extra_frame() {
    let (spawned, inside) = shared(None::<Handle<()>>);
    let cancel = move || inside.take().unwrap().cancel();
    let frame = catch_up_in_an_extra_frame(cancel, move |scene| {
        spawned.set(Some(scene.spawn(say("spawned"))));
    });
    assert_eq!(frame, 1);
    assert_trace("");
}

#[test]
fn a_deferred_coroutine_outside_a_skip_goes_on_in_each_extra_frame_and_adds_no_frame() {
    let (mut executor, scene) = start_with_scene();
    executor.spawn(async {
        loop {
            yield_now().await;
        }
    });
    scene.spawn(wait_frames(3).then(hold));
    scene.skip();
    assert_eq!(counts(executor.tick(DT)), (4 * 65 + 2, 0, 1));
    assert_eq!(scene.frame(), 4);
    assert_eq!(executor.flush().resumed, 65);
}
