//! When a skip hurries, and when it plays at normal speed.

use corotick::*;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::skipping::start_with_scene;
use crate::support::*;

type Script = LocalBoxFuture<'static, ()>;

/// One endless wait of each kind that waits on the game. The first three test a condition.
const WAITS_ON_GAME: [fn() -> Script; 7] = [
    || wait_until(|| false).boxed_local(),
    || wait_while(|| true).boxed_local(),
    || wait_for(|| None).boxed_local(),
    || poll_every_frame(hold(())).boxed_local(),
    || wait_real_seconds(1_000.0).boxed_local(),
    || wait_phase(Phase::LATE).boxed_local(),
    || work_for_ever().boxed_local(),
];

async fn work_for_ever() {
    loop {
        yield_if_over_budget().await;
    }
}

async fn wait_for_click() {
    let click = Signal::<()>::new();
    click.wait().await;
}

/// A scene whose main coroutine waits for 100 frames' time, in a game whose budget is always spent.
fn start_with_timer() -> (Executor, Scope) {
    let (mut executor, scene) = start_with_scene();
    executor.set_budget(0.0);
    scene.spawn(wait_seconds(1.0).map(|()| current_scope().cancel_all()));
    (executor, scene)
}

/// Skips the scene, and gives the number of its frames after the next tick.
fn frames_after_skip(executor: &mut Executor, scene: &Scope) -> u64 {
    executor.flush();
    scene.skip();
    executor.tick(DT);
    scene.frame()
}

#[test]
fn each_wait_on_the_scenes_own_time_is_hurried() {
    let waits: [fn() -> Script; 9] = [
        || wait_seconds(1.0).boxed_local(),
        || wait_until_time(1.0).boxed_local(),
        || wait_frames(100).boxed_local(),
        || (futures::stream::iter(0..100).for_each(|_| next_frame())).boxed_local(),
        || tween(1.0, drop).boxed_local(),
        || timeout(1.0, hold(())).map(drop).boxed_local(),
        || async { _ = interval(1.0).tick().await }.boxed_local(),
        || async { _ = timeline().wait(1.0).await }.boxed_local(),
        || async { _ = timeline().tween(1.0, drop).await }.boxed_local(),
    ];
    for (index, wait) in waits.into_iter().enumerate() {
        for script in [wait(), wrapped(wait())] {
            let (mut executor, scene) = start_with_scene();
            scene.spawn(script);
            let frames = frames_after_skip(&mut executor, &scene);
            assert_eq!((frames, scene.len()), (100, 0), "wait {index}");
        }
    }
}

/// Polls `script` with another crate's waker.
fn wrapped(script: Script) -> Script {
    let set = FuturesUnordered::from_iter([script]);
    set.collect().boxed_local()
}

#[test]
fn each_wait_on_the_game_holds_a_skip_back_from_anywhere_in_the_scene_and_adds_no_resumes() {
    for (index, wait) in WAITS_ON_GAME.into_iter().enumerate() {
        for (is_below, is_wrapped) in [(false, false), (false, true), (true, false), (true, true)] {
            let begin = |is_skipped: bool| {
                let (mut executor, scene) = start_with_timer();
                let child = scene.new_child();
                let script = if is_wrapped { wrapped(wait()) } else { wait() };
                let waiter = if is_below { &child } else { &scene }.spawn(script);
                executor.flush();
                if is_skipped {
                    scene.skip();
                }
                let reports = [(); 5].map(|()| counts(executor.tick(DT)));
                (reports, executor, [scene, child], waiter)
            };
            let (reports, mut executor, [scene, _child], waiter) = begin(true);
            assert_eq!(reports, begin(false).0, "wait {index}");
            assert_eq!((scene.frame(), scene.is_skipping()), (5, true), "{index}");
            waiter.cancel();
            executor.tick(DT);
            assert_eq!((scene.frame(), scene.len()), (100, 0), "wait {index}");
        }
    }
}

#[test]
fn with_an_engine_only_the_three_conditions_stop_holding_a_skip_back() {
    for (index, wait) in WAITS_ON_GAME.into_iter().enumerate() {
        let (mut executor, scene) = start_with_timer();
        scene.spawn(wait());
        executor.flush();
        scene.skip_with(|(): &mut (), _| ());
        executor.tick_with(DT, &mut ());
        assert_eq!(scene.frame(), if index < 3 { 100 } else { 1 }, "{index}");
    }
}

#[test]
fn a_fast_forward_hurries_whatever_the_scope_waits_for() {
    for (index, wait) in WAITS_ON_GAME.into_iter().enumerate() {
        let (mut executor, scene) = start_with_timer();
        scene.spawn(wait());
        scene.fast_forward(0.5);
        executor.tick(DT);
        assert_eq!((scene.frame(), scene.len()), (51, 2), "wait {index}");
    }
}

#[test]
fn a_wait_on_the_game_outside_the_scene_or_in_a_paused_or_manual_part_holds_nothing_back() {
    for (index, wait) in WAITS_ON_GAME.into_iter().enumerate() {
        let (mut executor, scene) = start_with_timer();
        let (paused, manual) = (scene.new_child(), scene.new_child());
        let below_paused = paused.new_child();
        executor.spawn(wait());
        for part in [&paused, &below_paused, &manual] {
            part.spawn(wait());
        }
        executor.flush();
        paused.pause();
        manual.set_manual(true);
        assert_eq!(frames_after_skip(&mut executor, &scene), 100, "{index}");
    }
}

#[test]
fn a_skip_slows_down_in_the_frame_in_which_a_wait_on_the_game_begins_and_hurries_when_it_ends() {
    let ((mut executor, scene), (is_open, seen)) = (start_with_scene(), shared(false));
    let child = scene.new_child();
    scene.spawn(say_frame_after(wait_seconds(2.0), "end"));
    child.spawn(wait_seconds(1.0).then(|()| wait_until(move || seen.get())));
    assert_eq!(frames_after_skip(&mut executor, &scene), 100);
    tick_times(&mut executor, 3, DT);
    assert_eq!(scene.frame(), 103);
    is_open.set(true);
    executor.tick(DT);
    assert_trace("end@200");
}

#[test]
fn a_wait_on_the_game_holds_the_skip_back_again_when_its_pause_ends() {
    let (mut executor, scene) = start_with_timer();
    let part = scene.new_child();
    part.spawn(wait_phase(Phase::LATE));
    executor.flush();
    let pause = part.hold_pause();
    scene.spawn(wait_seconds(0.5).map(|()| drop(pause)));
    assert_eq!(frames_after_skip(&mut executor, &scene), 50);
    part.pause();
    executor.tick(DT);
    assert_eq!(scene.frame(), 100);
}

#[test]
fn a_timer_below_does_not_hurry_a_scene_whose_own_coroutine_waits_for_an_event() {
    let events: [fn(&Executor) -> Script; 5] = [
        |_| hold(()).boxed_local(),
        |_| wait_for_click().boxed_local(),
        |_| async { Watch::new(0).until(|&it| it == 1).await }.boxed_local(),
        |_| async { drop(Semaphore::new(0).acquire().await) }.boxed_local(),
        |executor| executor.spawn(wait_seconds(1.0)).map(drop).boxed_local(),
    ];
    for (index, event) in events.into_iter().enumerate() {
        let (mut executor, scene) = start_with_scene();
        let child = scene.new_child();
        child.spawn(wait_seconds(1.0));
        let main = scene.spawn(event(&executor));
        assert_eq!(frames_after_skip(&mut executor, &scene), 1, "{index}");
        assert!(scene.is_skipping() && !main.is_done());
    }
}

#[test]
fn a_wait_for_an_event_does_not_hold_back_a_main_coroutine_that_waits_on_time() {
    let ((mut executor, scene), click) = (start_with_timer(), Signal::<()>::new());
    scene.spawn(click.wait());
    assert_eq!(frames_after_skip(&mut executor, &scene), 100);
}

#[test]
fn when_a_scene_has_no_coroutines_of_its_own_those_of_the_scopes_below_are_main() {
    let (mut executor, scene) = start_with_scene();
    let (act, other_act) = (scene.new_child(), scene.new_child());
    let (part, ambient) = (act.new_child(), other_act.new_child());
    scene.spawn(wait_seconds(0.5));
    part.spawn(wait_seconds(1.0));
    other_act.spawn(hold(()));
    ambient.spawn(wait_seconds(2.0));
    assert_eq!(frames_after_skip(&mut executor, &scene), 100);
    assert_eq!((part.len(), ambient.len()), (0, 1));
}

#[test]
fn a_coroutine_that_a_main_one_joins_is_main_also_through_a_chain_of_joins() {
    let (mut executor, scene) = start_with_scene();
    let child = scene.new_child();
    let last = child.spawn(wait_seconds(1.0));
    child.spawn(wait_seconds(2.0));
    scene.spawn(wrapped(child.spawn(last).map(drop).boxed_local()).then(hold));
    assert_eq!(frames_after_skip(&mut executor, &scene), 100);
}

#[test]
fn a_join_that_has_lost_a_race_makes_no_coroutine_main() {
    let (mut executor, scene) = start_with_scene();
    let child = scene.new_child();
    scene.spawn(timeout(0.5, child.spawn(wait_seconds(1.0))).then(hold));
    assert_eq!(frames_after_skip(&mut executor, &scene), 50);
}

#[test]
fn joins_among_coroutines_that_are_not_main_or_from_outside_hurry_nothing() {
    let (mut executor, scene) = start_with_scene();
    let child = scene.new_child();
    let sleeper = child.spawn(wait_seconds(1.0));
    child.spawn(sleeper.clone());
    scene.spawn(executor.spawn(sleeper));
    assert_eq!(frames_after_skip(&mut executor, &scene), 1);
}

#[test]
fn the_main_coroutines_of_a_scope_that_a_main_one_waits_to_empty_are_main() {
    let (mut executor, scene) = start_with_scene();
    let (crowd, ambient) = (scene.new_child(), scene.new_child());
    let below = crowd.new_child();
    crowd.spawn(wait_seconds(0.5));
    below.spawn(wait_seconds(1.0));
    ambient.spawn(wait_seconds(2.0));
    scene.spawn(crowd.wait_empty().then(hold));
    assert_eq!(frames_after_skip(&mut executor, &scene), 100);
}

#[test]
fn waiting_for_a_scope_to_empty_does_not_make_its_ambient_loop_main() {
    let (mut executor, scene) = start_with_scene();
    let dialogue = scene.new_child();
    let ambient = dialogue.new_child();
    dialogue.spawn(hold(()));
    ambient.spawn(wait_seconds(1.0));
    scene.spawn(dialogue.wait_empty());
    assert_eq!(frames_after_skip(&mut executor, &scene), 1);
}

#[test]
fn a_joined_coroutine_whose_clock_stands_still_hurries_nothing_until_it_moves() {
    type Stop = fn(&Scope, bool);
    let stops: [Stop; 3] = [
        |part, is_on| if is_on { part.pause() } else { part.resume() },
        |part, is_on| part.set_manual(is_on),
        |part, is_on| part.set_time_scale(if is_on { 0.0 } else { 1.0 }),
    ];
    for stop in stops {
        for script in [
            wait_seconds(1.0).boxed_local(),
            tween(1.0, drop).boxed_local(),
        ] {
            let (mut executor, scene) = start_with_scene();
            let part = scene.new_child();
            scene.spawn(part.spawn(script));
            executor.flush();
            stop(&part, true);
            assert_eq!(frames_after_skip(&mut executor, &scene), 1);
            stop(&part, false);
            executor.tick(DT);
            assert_eq!((scene.frame(), scene.len()), (101, 0));
        }
    }
}

#[test]
fn a_timer_that_began_on_a_clock_outside_the_scene_is_not_the_scenes_own_time() {
    let (mut executor, scene) = start_with_scene();
    let timer = play(&mut executor, DT, begun(wait_seconds(1.0)));
    scene.spawn(timer);
    assert_eq!(frames_after_skip(&mut executor, &scene), 1);
}
