//! A pause only delays: what it kept comes before anything that falls due later.

use corotick::*;
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::endless_loops::repeat;
use crate::pause::start_with_scope;
use crate::support::*;

type Script = LocalBoxFuture<'static, ()>;

/// Ways to await a script: with the coroutine's own waker, or with another crate's.
const WRAPPERS: [fn(Script) -> Script; 4] = [
    |script| script,
    |script| {
        // Of more than 30 futures, `join_all` gives each a waker of its own.
        let others = (1..40).map(|_| async {}.boxed_local());
        join_all(others.chain([script])).map(drop).boxed_local()
    },
    |script| (FuturesUnordered::from_iter([script]).count().map(drop)).boxed_local(),
    |script| script.shared().boxed_local(),
];

/// Pauses `scope` from a script outside it, as `wait` ends.
fn pause_after(executor: &Executor, scope: &Scope, wait: impl Future + 'static) {
    let scope = scope.handle();
    executor.spawn(wait.map(move |_| scope.pause()));
}

async fn say_clock_after(wait: impl Future, label: &str) {
    wait.await;
    log(format!("{label}@{}/{:?}/{}", frame(), now(), delta()));
}

#[test]
fn the_earlier_timer_wins_a_race_that_a_pause_interrupts_whatever_wraps_it() {
    for wrap in WRAPPERS {
        let (mut executor, scope) = start_with_scope();
        let long = say_after(wait_seconds(0.9), "long");
        let short = say_clock_after(wait_seconds(0.2), "short");
        scope.spawn(wrap(race(long, short).boxed_local()));
        pause_after(&executor, &scope, next_frame());
        executor.flush();
        tick_times(&mut executor, 3, 0.5);
        assert_trace("");
        scope.resume();
        executor.tick(1.0);
        assert_trace("short@1/500ms/0.5");
    }
}

#[test]
fn so_it_does_if_each_timer_has_a_wrapper_of_its_own() {
    for wrap in &WRAPPERS[..3] {
        let (mut executor, scope) = start_with_scope();
        let timer = |secs: f64| wrap(say_after(wait_seconds(secs), secs).boxed_local());
        scope.spawn(race(timer(0.4), timer(0.2)));
        pause_after(&executor, &scope, next_frame());
        executor.flush();
        executor.tick(0.5);
        scope.resume();
        executor.tick(1.0);
        assert_trace("0.2");
    }
}

#[test]
fn a_real_timer_that_ran_out_in_a_pause_beats_a_timer_that_falls_due_after_it() {
    for wrap in WRAPPERS {
        let (mut executor, scope) = start_with_scope();
        let scaled = say_after(wait_seconds(0.01), "scaled");
        let real = say_after(wait_real_seconds(1.0), "real");
        scope.spawn(wrap(race(scaled, real).boxed_local()));
        executor.flush();
        scope.pause();
        tick_times(&mut executor, 5, 1.0);
        scope.resume();
        executor.tick(0.1);
        assert_trace("real");
    }
}

#[test]
fn an_interval_that_is_paused_in_mid_tick_loses_no_beat() {
    for wrap in WRAPPERS {
        for pause_at in [0.0, 0.005, 0.015, 0.1] {
            let ((mut executor, scope), (beats, inside)) = (start_with_scope(), shared(0));
            let mut beat = interval(0.01);
            let script = repeat(inside, async move || _ = beat.tick().await);
            scope.spawn(wrap(script.boxed_local()));
            pause_after(&executor, &scope, wait_seconds(pause_at));
            executor.flush();
            tick_times(&mut executor, 2, 0.105);
            scope.resume();
            tick_times(&mut executor, 2, 0.1);
            assert_eq!((beats.get(), scope.now()), (30, ms(305)));
        }
    }
}

#[test]
fn an_interrupted_frame_is_finished_on_its_own_clock_with_all_that_it_spawns() {
    let (mut executor, scope) = start_with_scope();
    pause_after(&executor, &scope, next_frame());
    scope.spawn(say_clock_after(wait_frames(2), "later"));
    scope.spawn(async {
        say_clock_after(wait_seconds(0.1), "timer").await;
        spawn(say_clock_after(async {}, "child"));
        say_clock_after(next_frame(), "again").await;
    });
    scope.spawn(say_clock_after(next_frame(), "frame"));
    executor.flush();
    tick_times(&mut executor, 3, 0.25);
    scope.resume();
    executor.spawn(say("queued"));
    executor.tick(0.5);
    assert_trace(
        "frame@1/250ms/0.25 timer@1/250ms/0.25 child@1/250ms/0.25 \
         later@2/750ms/0.5 again@2/750ms/0.5 queued",
    );
}

#[test]
fn a_tween_that_is_paused_in_mid_tick_takes_the_same_steps() {
    for wrap in WRAPPERS {
        let (mut executor, scope) = start_with_scope();
        pause_after(&executor, &scope, next_frame());
        scope.spawn(wrap(tween(1.0, |t| log(format!("{t:.2}"))).boxed_local()));
        executor.flush();
        tick_times(&mut executor, 3, 0.25);
        scope.resume();
        tick_times(&mut executor, 3, 0.25);
        assert_trace("0.00 0.25 0.50 0.75 1.00");
    }
}

#[test]
fn kept_turns_that_are_released_in_mid_tick_come_straight_after_that_resume() {
    let (mut executor, scope) = start_with_scope();
    let handle = scope.handle();
    pause_after(&executor, &scope, next_frame());
    scope.spawn(say_after(wait_seconds(0.1), "kept"));
    executor.spawn(wait_seconds(0.2).map(move |()| handle.resume()));
    executor.spawn(say_after(wait_seconds(0.3), "later"));
    executor.flush();
    executor.tick(1.0);
    assert_trace("kept later");
}

#[test]
fn a_signal_heard_during_a_pause_beats_a_timer_that_falls_due_after_it() {
    let ((mut executor, scope), signal) = (start_with_scope(), Signal::new());
    let heard = say_after(signal.wait(), "signal");
    scope.spawn(race(say_after(wait_seconds(DT), "timer"), heard));
    scope.spawn(say_after(next_frame(), "frame"));
    executor.flush();
    scope.pause();
    signal.emit(());
    executor.tick(DT);
    scope.resume();
    executor.tick(DT);
    assert_trace("signal frame");
}

#[test]
fn a_pause_that_no_run_sees_changes_no_order() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(say_after(next_frame(), "frame"));
    executor.flush();
    scope.pause();
    scope.spawn(say("spawned"));
    scope.resume();
    executor.tick(DT);
    assert_trace("frame spawned");
}

#[test]
fn a_wait_on_a_paused_clock_is_held_also_for_a_coroutine_outside() {
    for wrap in WRAPPERS {
        let (mut executor, scope) = start_with_scope();
        let begins = scope.spawn(begun(wait_seconds(0.2)));
        pause_after(&executor, &scope, next_frame());
        executor.flush();
        executor.spawn(wrap(say_after(output(begins), "timer").boxed_local()));
        executor.flush();
        tick_times(&mut executor, 3, 0.5);
        assert_trace("");
        scope.resume();
        executor.flush();
        assert_trace("timer");
    }
}

#[test]
fn a_scope_that_sat_out_the_interrupted_frame_still_shows_no_delta() {
    for is_interrupted in [false, true] {
        let (mut executor, scene) = start_with_scope();
        let part = scene.new_child();
        executor.tick(DT);
        part.pause();
        part.spawn(async { log(format!("{}@{}", delta(), frame())) });
        let (inner, outer) = (part.handle(), scene.handle());
        scene.spawn(async move {
            inner.resume();
            if is_interrupted {
                outer.pause();
            }
        });
        tick_times(&mut executor, 2, DT);
        scene.resume();
        executor.tick(DT);
        assert_trace("0@1");
    }
}

#[test]
fn a_held_over_coroutine_that_misses_a_run_goes_before_step_one() {
    for (misses_a_run, expected) in [(false, "frame held"), (true, "held frame")] {
        let (mut executor, scope) = start_with_scope();
        executor.set_resume_limit(1);
        scope.spawn(say_after(next_frame(), "frame"));
        scope.spawn(async {
            yield_now().await;
            say_after(yield_now(), "held").await;
        });
        assert_eq!(executor.tick(DT).deferred, 1);
        scope.pause();
        if misses_a_run {
            executor.tick(DT);
        }
        scope.resume();
        executor.tick(DT);
        assert_trace(expected);
    }
}

#[test]
fn a_flush_before_the_first_tick_is_a_run_that_a_paused_spawn_misses() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(say_after(next_frame(), "frame"));
    executor.flush();
    scope.pause();
    scope.spawn(say("spawned"));
    executor.flush();
    scope.resume();
    executor.tick(DT);
    assert_trace("spawned frame");
}

#[test]
fn the_kept_turns_of_two_scopes_keep_their_order_whichever_pause_ends_first() {
    let (mut executor, early) = start_with_scope();
    let late = executor.new_scope();
    for (scope, secs) in [(&early, 0.1), (&late, 0.2)] {
        pause_after(&executor, scope, next_frame());
        scope.spawn(say_after(wait_seconds(secs), secs));
    }
    executor.flush();
    executor.tick(1.0);
    late.resume();
    early.resume();
    executor.flush();
    assert_trace("0.1 0.2");
}

#[test]
fn shrinking_keeps_a_spawn_from_before_a_pause_ahead_of_one_from_during_it() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(say("before"));
    scope.pause();
    scope.spawn(say("during"));
    executor.shrink_to_fit();
    executor.tick_scope(&scope, DT);
    assert_trace("before during");
}

#[test]
fn shrinking_away_a_cancelled_spawn_moves_no_wake_behind_a_kept_one() {
    for shrinks in [false, true] {
        let (mut executor, scope) = start_with_scope();
        scope.spawn(say("before"));
        scope.pause();
        scope.spawn(say("during"));
        (0..3).for_each(|_| executor.spawn(async {}).cancel());
        if shrinks {
            executor.shrink_to_fit();
        }
        executor.tick_scope(&scope, DT);
        log(shrinks);
        assert_trace(&format!("before during {shrinks}"));
    }
}

#[test]
fn a_pause_below_still_interrupts_a_frame_that_is_finished_later() {
    // How often the scene is paused between the pause of its part and the wake.
    for (pauses, ends_in_tick) in [(0, false), (1, false), (1, true), (2, false), (2, true)] {
        let (mut executor, scene) = start_with_scope();
        let part = scene.new_child();
        let (inner, outer) = (part.handle(), scene.handle());
        scene.spawn(async move {
            inner.pause();
            for _ in 0..pauses {
                outer.pause();
                spawn(async {}).await.unwrap();
            }
            inner.spawn(async { log(format!("{}@{}", delta(), frame())) });
            next_frame().await;
            inner.resume();
        });
        executor.tick(0.5);
        for _ in 0..pauses {
            let outer = scene.handle();
            match ends_in_tick {
                true => drop(executor.spawn(async move { outer.resume() })),
                false => outer.resume(),
            }
            executor.tick(0.25);
        }
        executor.tick(0.25);
        assert_trace("0.5@1");
    }
}

#[test]
fn an_event_that_has_missed_a_flush_wins_a_race_against_the_next_frame() {
    let ((mut executor, scope), watch) = (start_with_scope(), Watch::new(false));
    let event = say_after(watch.until(|&it| it), "event");
    scope.spawn(race(say_after(next_frame(), "frame"), event));
    executor.flush();
    scope.pause();
    watch.set(true);
    executor.flush();
    scope.resume();
    executor.tick(DT);
    assert_trace("event");
}

#[test]
fn a_pause_below_from_an_earlier_frame_interrupts_no_frame_that_is_finished_later() {
    for pauses in [0, 1] {
        let (mut executor, scene) = start_with_scope();
        let part = scene.new_child();
        let (inner, outer) = (part.handle(), scene.handle());
        scene.spawn(async move {
            next_frame().await;
            inner.pause();
            next_frame().await;
            for _ in 0..pauses {
                outer.pause();
                spawn(async {}).await.unwrap();
            }
            inner.spawn(async { log(format!("{}@{}", delta(), frame())) });
            next_frame().await;
            inner.resume();
        });
        tick_times(&mut executor, 3, 0.5);
        scene.resume();
        executor.tick(0.25);
        assert_trace("0@2");
    }
}
