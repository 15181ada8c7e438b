//! The shared budget, measured on a clock that only the test moves.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use corotick::*;
use futures::FutureExt;

use crate::bad_input::assert_needs_executor;
use crate::support::*;

#[derive(Clone, Default)]
struct Clock(Rc<Cell<Duration>>);

impl Clock {
    fn spend(&self, time: Duration) {
        self.0.set(self.0.get() + time);
    }

    /// Does `jobs` pieces of work of 1 ms, asking the budget before each.
    async fn work(self, label: &'static str, jobs: u32) {
        for _ in 0..jobs {
            yield_if_over_budget().await;
            self.spend(ms(1));
            log(label);
        }
    }
}

fn start_with_clock() -> (Executor, Clock) {
    let (mut executor, clock) = (start(), Clock::default());
    let source = clock.clone();
    executor.set_time_source(move || source.0.get());
    (executor, clock)
}

#[track_caller]
fn assert_ticks(executor: &mut Executor, traces: &[&str]) {
    for expected in traces {
        executor.tick(DT);
        assert_trace(expected);
    }
}

#[test]
fn the_default_budget_is_two_milliseconds_a_tick() {
    let (mut executor, clock) = start_with_clock();
    executor.spawn(clock.work("a", 5));
    assert_ticks(&mut executor, &["a a", "a a", "a"]);
}

#[test]
fn a_caller_passes_without_suspending_while_budget_is_left() {
    let (mut executor, clock) = start_with_clock();
    executor.set_budget(0.0031);
    executor.spawn(clock.work("a", 4));
    assert_eq!(counts(executor.tick(DT)), (1, 1, 0));
}

#[test]
fn the_budget_is_shared_and_callers_take_turns() {
    let (mut executor, clock) = start_with_clock();
    for (label, jobs) in [("a", 5), ("b", 1), ("c", 3)] {
        executor.spawn(clock.clone().work(label, jobs));
    }
    assert_ticks(&mut executor, &["a a", "a a", "b c", "a c", "c"]);
}

#[test]
fn only_time_from_a_pass_to_the_end_of_that_resume_is_counted() {
    let (mut executor, clock) = start_with_clock();
    let (first, bystander) = (clock.clone(), clock.clone());
    executor.spawn(async move {
        first.spend(ms(50));
        first.clone().work("a", 1).await;
        yield_now().await;
        first.spend(ms(50));
        first.work("c", 1).await;
    });
    executor.spawn(async move { bystander.spend(ms(50)) });
    executor.spawn(clock.work("b", 1));
    assert_ticks(&mut executor, &["a b", "c"]);
}

#[test]
fn queued_callers_are_the_last_step_and_what_they_spawn_runs_in_that_tick() {
    let (mut executor, clock) = start_with_clock();
    executor.spawn(
        clock
            .work("work", 3)
            .map(|()| drop(spawn(say("from-work")))),
    );
    assert_ticks(&mut executor, &["work work"]);
    executor.spawn(async { drop(spawn(say("step-four"))) });
    assert_ticks(&mut executor, &["step-four work from-work"]);
}

#[test]
fn one_queued_caller_passes_in_each_tick_even_when_newcomers_spent_it_all() {
    let (mut executor, clock) = start_with_clock();
    executor.spawn(clock.clone().work("old", 9));
    assert_ticks(&mut executor, &["old old"]);
    executor.spawn(clock.work("new", 2));
    assert_ticks(&mut executor, &["new new old"]);
}

#[test]
fn a_zero_or_negative_budget_lets_one_queued_caller_pass_in_each_later_tick() {
    for budget in [0.0, -1.0] {
        let (mut executor, clock) = start_with_clock();
        executor.set_budget(budget);
        executor.spawn(clock.clone().work("a", 2));
        executor.spawn(clock.work("b", 2));
        assert_ticks(&mut executor, &["", "a", "b", "a", "b"]);
    }
}

#[test]
fn an_infinite_budget_is_never_spent_and_a_nan_one_panics() {
    let (mut executor, clock) = start_with_clock();
    executor.set_budget(f32::INFINITY);
    assert_panics(&["NaN"], || executor.set_budget(f32::NAN));
    executor.spawn(clock.work("a", 5_000));
    assert_eq!(counts(executor.tick(DT)), (1, 1, 0));
}

#[test]
fn flush_and_run_phase_share_the_ticks_budget_and_serve_no_queue() {
    let (mut executor, clock) = start_with_clock();
    executor.spawn(clock.clone().work("tick", 1));
    executor.tick(DT);
    executor.spawn(clock.clone().work("flush", 2));
    executor.flush();
    executor.spawn(clock.work("phase", 1));
    executor.run_phase(Phase::LATE);
    assert_trace("tick flush");
    assert_ticks(&mut executor, &["flush phase"]);
}

#[test]
fn a_paused_caller_keeps_its_place_and_a_cancelled_one_gives_it_up() {
    let (mut executor, clock) = start_with_clock();
    executor.set_budget(0.0);
    let scope = executor.new_scope();
    scope.spawn(clock.clone().work("paused", 1));
    let cancelled = executor.spawn(clock.clone().work("cancelled", 1));
    executor.spawn(clock.work("other", 2));
    executor.tick(DT);
    scope.pause();
    cancelled.cancel();
    assert_ticks(&mut executor, &["other"]);
    scope.resume();
    assert_ticks(&mut executor, &["paused", "other"]);
}

#[test]
fn the_clock_is_not_read_unless_somebody_asks_the_budget() {
    let mut executor = start();
    executor.set_time_source(|| {
        log("read");
        Duration::ZERO
    });
    play(&mut executor, DT, wait_seconds(ms(30)));
    assert_trace("");
}

#[test]
fn a_clock_that_runs_backwards_spends_nothing() {
    let (mut executor, clock) = start_with_clock();
    clock.spend(ms(100));
    executor.spawn(async move {
        yield_if_over_budget().await;
        clock.0.set(ms(0));
        yield_if_over_budget().await;
    });
    assert_eq!(counts(executor.tick(DT)), (1, 1, 0));
}

#[test]
fn asking_the_budget_needs_a_coroutine() {
    assert_needs_executor("yield_if_over_budget", || {
        yield_if_over_budget().now_or_never()
    });
}

#[test]
fn a_step_that_overrides_a_pause_serves_a_caller_in_a_stepped_scope_below() {
    let (mut executor, _clock) = start_with_clock();
    executor.set_budget(0.0);
    let outer = executor.new_scope();
    let inner = outer.new_child();
    inner.spawn(say_after(yield_if_over_budget(), "served"));
    executor.tick_scope(&inner, DT);
    let pauser = outer.handle();
    executor.spawn(async move { pauser.pause() });
    assert_ticks(&mut executor, &[""]);
    executor.tick_scope(&outer, DT);
    assert_trace("served");
}

#[test]
fn a_spawn_that_a_pause_stops_in_step_five_is_overdue_though_another_pause_has_ended() {
    let (mut executor, clock) = start_with_clock();
    let (scope, other) = (executor.new_scope(), executor.new_scope());
    let inside = scope.handle();
    other.pause();
    executor.spawn(clock.work("spent", 2));
    executor.spawn(async move {
        yield_if_over_budget().await;
        other.resume();
        inside.spawn(async { log_frame("spawned") });
        inside.pause();
    });
    assert_ticks(&mut executor, &["spent spent", ""]);
    scope.resume();
    assert_ticks(&mut executor, &["spawned@2"]);
}

#[test]
fn with_no_time_source_a_caller_passes_on_the_wall_clock() {
    let mut executor = start();
    executor.set_budget(f32::INFINITY);
    executor.spawn(Clock::default().work("a", 3));
    assert_ticks(&mut executor, &["a a a"]);
}

#[test]
fn a_caller_that_queued_in_this_tick_waits_however_often_its_wait_has_changed_hands() {
    // The numbers that a wait is given come round again after 256 changes.
    for hands in 250..260 {
        let (mut executor, (place, _)) = (start(), shared(Some(yield_if_over_budget())));
        executor.set_budget(0.0);
        for _ in 0..hands {
            executor.spawn(poll_and_hand_on(place.clone()));
        }
        assert_eq!(executor.tick(DT).resumed, hands);
        assert_eq!(executor.tick(DT).resumed, 1);
    }
}

#[test]
fn callers_in_a_scope_that_was_once_stepped_keep_taking_turns() {
    let (mut executor, scope) = crate::pause::start_with_scope();
    executor.set_budget(0.0);
    for label in 0..7 {
        scope.spawn(async move {
            loop {
                say_after(yield_if_over_budget(), label).await;
            }
        });
    }
    executor.tick_scope(&scope, DT);
    for _ in 0..30 {
        tick_times(&mut executor, 7, DT);
        assert_trace("0 1 2 3 4 5 6");
    }
}

#[test]
fn a_wait_left_by_a_paused_coroutine_sits_a_tick_out_whether_or_not_it_had_missed_one() {
    for missed in [0, 1] {
        let (mut executor, _clock) = start_with_clock();
        executor.set_budget(0.0);
        let (scope, (place, inside)) = (executor.new_scope(), shared(Some(yield_if_over_budget())));
        let first = scope.spawn(poll_and_hand_on(inside));
        executor.flush();
        scope.pause();
        tick_times(&mut executor, missed, DT);
        first.cancel();
        executor.tick(DT);
        executor.spawn(say_after(place.take().unwrap(), "ended"));
        executor.flush();
        assert_trace("");
        assert_ticks(&mut executor, &["ended"]);
    }
}

#[test]
fn the_first_step_of_a_scope_serves_a_wait_that_has_moved_there() {
    let (mut executor, _clock) = start_with_clock();
    executor.set_budget(0.0);
    let (scope, (place, inside)) = (executor.new_scope(), shared(Some(yield_if_over_budget())));
    executor.spawn(poll_and_hand_on(inside));
    executor.flush();
    scope.spawn(say_after(place.take().unwrap(), "ended"));
    executor.flush();
    executor.tick_scope(&scope, DT);
    assert_trace("ended");
}
