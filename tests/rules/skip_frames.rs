//! What an extra frame is: how long it lasts, whose clocks it moves, and who runs in it.

use std::time::Duration;

use corotick::*;
use futures::FutureExt;

use crate::pause::start_with_scope;
use crate::support::*;

const SIXTIETH: Duration = Duration::from_nanos(16_666_667);
const NANOSECOND: Duration = Duration::from_nanos(1);

/// The length of the one extra frame that `run` gives a skipped scene.
fn extra_frame_after(run: impl FnOnce(&mut Executor, &Scope) -> TickReport) -> Duration {
    let (mut executor, scene) = start_with_scope();
    let length = scene.spawn(async {
        let before = now();
        next_frame().await;
        assert_eq!(delta(), (now() - before).as_secs_f64() as f32);
        now() - before
    });
    scene.skip();
    run(&mut executor, &scene);
    output(length)
}

#[test]
fn an_extra_frame_is_as_long_as_a_dt_of_1_to_50_ms_and_otherwise_a_sixtieth() {
    for (dt, extra) in [
        (Duration::ZERO, SIXTIETH),
        (ms(1) - NANOSECOND, SIXTIETH),
        (ms(1), ms(1)),
        (ms(7), ms(7)),
        (ms(50), ms(50)),
        (ms(50) + NANOSECOND, SIXTIETH),
        (ms(5_000), SIXTIETH),
    ] {
        let ticked = extra_frame_after(|executor, _| executor.tick(dt));
        let stepped = extra_frame_after(|executor, scene| executor.tick_scope(scene, dt));
        assert_eq!((ticked, stepped), (extra, extra), "after {dt:?}");
    }
}

#[test]
fn the_edges_hold_for_a_float_dt_too_and_a_rejected_dt_gives_a_sixtieth() {
    for (dt, extra) in [(0.001_f32, ms(1)), (0.05, ms(50)), (f32::NAN, SIXTIETH)] {
        assert_eq!(extra_frame_after(|executor, _| executor.tick(dt)), extra);
    }
}

#[test]
fn a_step_that_was_set_is_used_whatever_the_dt() {
    for dt in [ms(0), ms(20), ms(500)] {
        let extra = extra_frame_after(|executor, _| {
            executor.set_skip_step(ms(125));
            executor.tick(dt)
        });
        assert_eq!(extra, ms(125));
    }
}

#[test]
fn the_scale_of_the_executor_does_not_change_the_length_of_an_extra_frame() {
    let extra = extra_frame_after(|executor, _| {
        executor.set_time_scale(0.5);
        executor.tick(ms(20))
    });
    assert_eq!(extra, ms(20));
}

#[test]
fn only_the_clocks_of_hurrying_scopes_move() {
    let (mut executor, scene) = start_with_scope();
    let (held_back, beside, below) = (
        executor.new_scope(),
        executor.new_scope(),
        scene.new_child(),
    );
    scene.spawn(wait_seconds(1.0));
    held_back.spawn(timeout(0.5, wait_until(|| false)));
    beside.spawn(say_every_frame("beside"));
    executor.flush();
    scene.skip();
    held_back.skip();
    executor.tick(DT);
    assert_trace("beside");
    let frames = [&scene, &below, &held_back, &beside].map(Scope::frame);
    assert_eq!((frames, executor.now()), ([100, 100, 1, 1], DT));
}

#[test]
fn scenes_that_share_a_frame_keep_the_usual_order_of_its_stages() {
    let trace = |is_skipped: bool| {
        let (mut executor, first) = start_with_scope();
        let (second, cue) = (executor.new_scope(), Signal::new());
        executor.spawn(say_after(cue.wait(), "outside"));
        first.spawn(say_after(wait_seconds(0.998), "late timer"));
        second.spawn(say_after(wait_seconds(0.992), "early timer"));
        second.spawn(wait_frames(100).map(move |()| cue.emit(())));
        second.spawn(say_after(wait_frames(100), "old frames"));
        first.spawn(say_after(wait_frames(100), "new frames"));
        executor.flush();
        if is_skipped {
            first.skip();
            second.skip();
        }
        tick_times(&mut executor, if is_skipped { 1 } else { 100 }, DT);
        assert_trace("old frames new frames early timer late timer outside");
    };
    trace(false);
    trace(true);
}

#[test]
fn a_scene_with_nothing_due_has_kept_pace_when_another_scene_reads_its_clock() {
    let (mut executor, reader) = start_with_scope();
    let idle = executor.new_scope();
    let clock = idle.handle();
    idle.spawn(wait_seconds(2.0));
    reader.spawn(wait_seconds(1.0).map(move |()| log(clock.frame())));
    executor.flush();
    idle.skip();
    reader.skip();
    executor.tick(DT);
    assert_trace("100");
    assert_eq!((reader.frame(), idle.frame()), (100, 200));
}

#[test]
fn a_script_outside_runs_in_an_extra_frame_but_its_own_waits_are_not_hurried() {
    let (mut executor, scene) = start_with_scope();
    let outside = executor.spawner();
    scene.spawn(async move {
        wait_seconds(1.0).await;
        outside.spawn(async {
            log_frame(format!("spawned {}/{}", delta(), real_delta()));
            say_frame_after(next_frame(), "outside").await;
        });
        say_frame_after(wait_seconds(1.0), "end").await;
    });
    executor.flush();
    scene.skip();
    executor.tick(DT);
    assert_trace("spawned 0.01/0@1 end@200");
    executor.tick(DT);
    assert_trace("outside@2");
}

#[test]
fn a_skip_inside_a_skipped_scope_gets_all_of_its_frames_first() {
    let (mut executor, outer) = start_with_scope();
    let inner = outer.new_child();
    outer.spawn(say_frame_after(wait_seconds(1.0), "outer"));
    inner.spawn(say_frame_after(wait_seconds(5.0), "inner"));
    executor.flush();
    outer.skip();
    inner.skip();
    executor.tick(DT);
    assert_trace("inner@500 outer@100");
    assert_eq!(inner.frame(), 599);
}
