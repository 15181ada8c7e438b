//! Frames that a scope gets out of step with the rest: after a pause, and beside other skips.

use std::time::Duration;

use corotick::{
    Executor, Phase, Scope, delta, interval, next_frame, wait_phase, wait_seconds,
    yield_if_over_budget,
};
use futures::FutureExt;

use crate::support::{
    DT, assert_trace, begun, counts, log, ms, output, say, say_after, say_every_frame, start,
    yield_now,
};

/// Starts the coroutines, and pauses the scope at the very start of a tick of `dt`. Then it sits out
/// another tick.
fn interrupt(executor: &mut Executor, scope: &Scope, scripts: impl FnOnce(), dt: Duration) {
    let handle = scope.handle();
    executor.spawn(async move {
        next_frame().await;
        handle.pause();
    });
    scripts();
    executor.flush();
    executor.tick(dt);
    executor.tick(0.25);
}

async fn log_next_delta() {
    next_frame().await;
    log(delta());
}

#[test]
fn an_interrupted_frame_is_finished_with_its_own_delta_however_long_the_pause() {
    for resumes_in_mid_tick in [false, true] {
        let mut executor = start();
        let scope = executor.new_scope();
        let child = scope.new_child();
        child.set_time_scale(0.5);
        let scripts = || {
            scope.spawn(log_next_delta());
            child.spawn(log_next_delta());
        };
        interrupt(&mut executor, &scope, scripts, ms(500));
        child.set_time_scale(3.0);
        assert_eq!((scope.delta(), child.delta()), (0.0, 0.0));
        let handle = scope.handle();
        if resumes_in_mid_tick {
            executor.spawn(async move { handle.resume() });
        } else {
            handle.resume();
        }
        executor.tick(1.0);
        assert_trace("0.5 0.25");
    }
}

#[test]
fn an_interrupted_frame_keeps_its_beats_however_long_the_pause() {
    let mut executor = start();
    let scope = executor.new_scope();
    let mut beats = None;
    let count_beats = async {
        let (mut gun, mut count) = (interval(0.01), 0);
        loop {
            gun.tick().await;
            if corotick::frame() > 1 {
                return count;
            }
            count += 1;
        }
    };
    interrupt(
        &mut executor,
        &scope,
        || beats = Some(scope.spawn(count_beats)),
        ms(105),
    );
    scope.resume();
    executor.tick(0.1);
    assert_eq!(beats.map(output), Some(10));
}

#[test]
fn a_step_through_a_pause_first_runs_what_missed_a_tick() {
    let mut executor = start();
    let (scope, other) = (executor.new_scope(), executor.new_scope());
    scope.spawn(say_every_frame("frame"));
    executor.flush();
    scope.spawn(say("delayed"));
    executor.tick_scope(&other, DT);
    scope.pause();
    executor.tick(DT);
    executor.tick_scope(&scope, DT);
    assert_trace("delayed frame");
}

#[test]
fn a_deadline_that_is_gone_does_not_cost_a_skipping_scope_its_turn() {
    let mut executor = start();
    let (first, second) = (executor.new_scope(), executor.new_scope());
    let child = first.new_child();
    child.set_time_scale(2.0);
    let gone = child.spawn(wait_seconds(1.0));
    child.spawn(say_after(wait_seconds(9.0), "first"));
    second.spawn(say_after(wait_seconds(9.0), "second"));
    executor.flush();
    gone.cancel();
    first.skip();
    second.skip();
    executor.tick(DT);
    assert_trace("first second");
}

#[test]
fn the_order_in_which_skips_began_does_not_change_the_order_of_their_timers() {
    let mut executor = start();
    let (first, second) = (executor.new_scope(), executor.new_scope());
    first.spawn(say_after(wait_seconds(9.0), "first"));
    second.spawn(say_after(wait_seconds(9.0), "second"));
    first.skip();
    second.skip();
    first.stop_skipping();
    first.skip();
    executor.tick(DT);
    assert_trace("first second");
}

#[test]
fn a_skip_that_gets_no_frame_does_not_renew_the_resume_limit() {
    let reports = [false, true].map(|is_skipping| {
        let mut executor = start();
        executor.set_resume_limit(1);
        executor.set_budget(0.0);
        let stuck = executor.new_scope();
        stuck.spawn(std::future::pending::<()>());
        executor.spawn(futures::future::join(
            async {
                next_frame().await;
                yield_now().await;
            },
            async {
                yield_if_over_budget().await;
                yield_now().await;
            },
        ));
        executor.flush();
        if is_skipping {
            stuck.skip();
        }
        counts(executor.tick(DT))
    });
    assert_eq!(reports, [(3, 0, 1); 2]);
}

#[test]
fn a_scope_that_is_resumed_in_mid_tick_has_its_share_of_the_budget_though_it_was_stepped() {
    let mut executor = start();
    executor.set_budget(0.0);
    let scope = executor.new_scope();
    scope.spawn(say_after(yield_if_over_budget(), "served"));
    executor.tick_scope(&scope, DT);
    scope.pause();
    executor.tick(DT);
    let handle = scope.handle();
    executor.spawn(async move { handle.resume() });
    executor.tick(DT);
    assert_trace("served");
}

#[test]
fn a_wait_for_the_budget_that_moves_into_a_manual_scope_is_served_by_its_steps() {
    let mut executor = start();
    executor.set_budget(0.0);
    let scope = executor.new_scope();
    scope.set_manual(true);
    executor.tick_scope(&scope, DT);
    let handle = scope.handle();
    executor.spawn(async move {
        handle.spawn(say_after(begun(yield_if_over_budget()).await, "served"));
    });
    executor.flush();
    executor.tick_scope(&scope, DT);
    executor.tick_scope(&scope, DT);
    assert_trace("served");
}

#[test]
fn a_scopes_first_step_serves_who_queued_for_the_budget_before_it() {
    let mut executor = start();
    executor.set_budget(0.0);
    let scope = executor.new_scope();
    scope.spawn(say_after(wait_seconds(1.0), "timer"));
    scope.spawn(say_after(wait_phase(Phase::LATE), "phase"));
    scope.spawn(say_after(yield_if_over_budget(), "served"));
    executor.flush();
    executor.tick_scope(&scope, DT);
    assert_trace("served");
    executor.run_phase(Phase::LATE);
    executor.tick(1.0);
    assert_trace("phase timer");
}

#[test]
fn a_shared_wait_for_the_budget_is_served_by_steps_after_its_last_poller_has_ended() {
    let mut executor = start();
    executor.set_budget(0.0);
    let (scope, wait) = (executor.new_scope(), yield_if_over_budget().shared());
    executor.spawn(wait.clone());
    scope.spawn(say_after(wait.clone(), "served"));
    let last = scope.spawn(wait);
    executor.flush();
    last.cancel();
    executor.tick_scope(&scope, DT);
    assert_trace("served");
}

#[test]
fn a_clock_that_has_stopped_at_its_end_still_takes_a_step_of_zero() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.set_time_scale(1e9);
    executor.tick(100.0);
    assert!(!executor.tick_scope(&scope, 0.0).invalid_dt);
    assert!(executor.tick_scope(&scope, 1.0).invalid_dt);
}

#[test]
fn scales_that_cancel_out_give_the_same_delta_in_a_tick_and_in_a_step() {
    let mut executor = start();
    let scope = executor.new_scope();
    let child = scope.new_child();
    scope.set_time_scale(2.0);
    child.set_time_scale(0.5);
    let dt = Duration::from_micros(138_515);
    executor.tick(dt);
    let in_a_tick = child.delta();
    executor.tick_scope(&scope, dt);
    assert_eq!(child.delta(), in_a_tick);
}
