//! `tick_scope`: one frame of one scope.

use std::cell::Cell;
use std::rc::Rc;

use corotick::*;
use futures::{FutureExt, future};

use crate::pause::start_with_scope;
use crate::support::*;

pub fn step_times(executor: &mut Executor, scope: &Scope, times: u64, dt: impl Seconds + Copy) {
    for _ in 0..times {
        executor.tick_scope(scope, dt);
    }
}

#[test]
fn a_step_moves_the_scope_and_those_below_and_no_other_clock() {
    let (mut executor, parent) = start_with_scope();
    let (scope, sibling) = (parent.new_child(), parent.new_child());
    let child = scope.new_child();
    executor.tick(0.5);
    executor.tick_scope(&scope, 0.25);
    executor.tick_scope(&scope.handle(), 0.25);
    let clock = |it: &Scope| (it.frame(), it.now(), it.delta());
    assert_eq!([&scope, &child].map(clock), [(3, ms(1_000), 0.25); 2]);
    assert_eq!([&parent, &sibling].map(clock), [(1, ms(500), 0.5); 2]);
    assert_eq!((executor.frame(), executor.now()), (1, ms(500)));
    assert_eq!(executor.delta(), 0.5);
}

#[test]
fn a_step_has_the_order_of_a_tick() {
    let (mut executor, scope) = start_with_scope();
    let child = scope.new_child();
    scope.spawn(say_after(wait_seconds(0.2), "late"));
    child.spawn(say_after(wait_seconds(0.1), "early"));
    child.spawn(next_frame().map(|()| drop(spawn(say("spawned")))));
    child.spawn(say_after(next_frame(), "first"));
    scope.spawn(say_after(next_frame(), "second"));
    executor.flush();
    scope.spawn(say("queued"));
    assert_eq!(counts(executor.tick_scope(&scope, 1.0)), (7, 7, 0));
    assert_trace("first second early late queued spawned");
}

#[test]
fn the_scopes_own_scale_and_holds_apply_and_those_above_do_not() {
    let (mut executor, parent) = start_with_scope();
    let scope = parent.new_child();
    let child = scope.new_child();
    executor.set_time_scale(0.0);
    parent.set_time_scale(7.0);
    scope.set_time_scale(0.5);
    child.set_time_scale(3.0);
    let _hold = scope.hold_time_scale(0.5);
    executor.tick_scope(&scope, 1.0);
    assert_eq!((scope.now(), child.now()), (ms(250), ms(750)));
}

#[test]
fn time_is_as_exact_as_in_ticks() {
    let ((mut stepped, scope), (mut ticked, twin)) = (start_with_scope(), start_with_scope());
    let waits = [&scope, &twin].map(|scope| {
        scope.set_time_scale(0.3);
        scope.spawn(wait_seconds(9.0).map(|()| frame()))
    });
    step_times(&mut stepped, &scope, 2_000, 1.0_f32 / 60.0);
    tick_times(&mut ticked, 2_000, 1.0_f32 / 60.0);
    assert_eq!((scope.now(), waits.map(output)), (twin.now(), [1_801; 2]));
}

#[test]
fn real_time_stands_still() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(say_after(wait_real_seconds(0.0), "real"));
    scope.spawn(next_frame().map(|()| log(real_delta())));
    executor.tick(DT);
    executor.tick_scope(&scope, 10.0);
    assert_trace("0");
    executor.tick(DT);
    assert_trace("real");
}

#[test]
fn waits_outside_are_not_due_and_those_inside_are_not_due_twice() {
    let (mut executor, scope) = start_with_scope();
    executor.spawn(say_every_frame("outside"));
    scope.spawn(say_every_frame("inside"));
    executor.spawn(say_after(wait_seconds(0.0), "timer"));
    executor.flush();
    step_times(&mut executor, &scope, 2, DT);
    assert_trace("inside inside");
    executor.tick(DT);
    assert_trace("outside inside timer");
}

#[test]
fn ticks_go_on_from_where_steps_left_a_scope() {
    let (mut executor, scope) = start_with_scope();
    let child = scope.new_child();
    child.spawn(say_frame_after(wait_seconds(DT * 5), "timer"));
    child.spawn(say_frame_after(wait_frames(5), "frames"));
    executor.flush();
    step_times(&mut executor, &scope, 3, DT);
    executor.tick(DT);
    assert_trace("");
    executor.tick(DT);
    assert_trace("frames@5 timer@5");
}

#[test]
fn what_is_woken_or_spawned_outside_waits_for_a_run_that_covers_it() {
    let (mut executor, scope) = start_with_scope();
    let (other, root) = (executor.new_scope(), executor.root_scope());
    let inner = scope.spawn(next_frame().map(move |()| drop(root.spawn(say("spawned")))));
    other.spawn(say_after(inner, "joiner"));
    executor.flush();
    executor.spawn(say("queued"));
    assert_eq!(counts(executor.tick_scope(&scope, DT)), (1, 1, 0));
    executor.tick_scope(&other, DT);
    assert_trace("joiner");
    executor.flush();
    assert_trace("queued spawned");
}

#[test]
fn a_step_overrides_the_pauses_of_the_scope_and_above_but_not_below() {
    let (mut executor, parent) = start_with_scope();
    let scope = parent.new_child();
    let (running, paused) = (scope.new_child(), scope.new_child());
    scope.spawn(async {
        loop {
            next_frame().await;
            log(delta());
        }
    });
    paused.spawn(say_every_frame("paused"));
    executor.flush();
    let _hold = parent.hold_pause();
    scope.pause();
    paused.pause();
    running.spawn(say("kept"));
    parent.spawn(say("parent"));
    executor.tick(1.0);

    executor.tick_scope(&scope, 0.25);
    assert_trace("kept 0.25");
    assert_eq!([running.frame(), paused.frame()], [1, 0]);
    assert!(scope.is_paused());
    executor.tick(1.0);
    assert_trace("");
    assert_eq!((scope.now(), scope.delta()), (ms(250), 0.0));
}

#[test]
fn a_step_first_finishes_the_frame_that_a_pause_interrupted() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(next_frame().map(|()| current_scope().pause()));
    scope.spawn(async {
        say_frame_after(wait_seconds(DT), "kept").await;
        say_frame_after(next_frame(), "next").await;
    });
    executor.flush();
    tick_times(&mut executor, 3, DT);
    executor.tick_scope(&scope, DT);
    assert_trace("kept@1 next@2");
}

#[test]
fn a_step_does_the_chores_of_a_run() {
    let ((mut executor, scope), bell) = (start_with_scope(), Bell::default());
    let guarded = executor.spawn(async { hold(on_exit(|count: &mut u8| *count += 1)).await });
    scope.spawn(bell.echo("woken"));
    executor.flush();
    guarded.cancel();
    let (waker, bound) = (bell.waker(), executor.thread_bound(log_on_drop("home")));
    let abroad = std::thread::spawn(|| (waker.wake(), drop(bound)));
    abroad.join().unwrap();
    let mut count = 0_u8;
    executor.tick_scope_with(&scope, DT, &mut count);
    assert_eq!(count, 1);
    assert_trace("home woken");
}

#[test]
fn a_step_is_a_run_for_the_bounds() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(async {
        loop {
            yield_now().await;
        }
    });
    for _ in 0..2 {
        assert_eq!(counts(executor.tick_scope(&scope, DT)), (65, 0, 1));
    }
}

#[test]
fn a_step_draws_on_the_budget_that_the_last_tick_left_and_serves_one_caller_at_least() {
    let ((mut executor, scope), clock) = (start_with_scope(), Rc::new(Cell::new(ms(0))));
    let source = clock.clone();
    executor.set_time_source(move || source.get());
    executor.set_budget(ms(3));
    let work = async move |name, jobs| {
        for _ in 0..jobs {
            yield_if_over_budget().await;
            clock.set(clock.get() + ms(1));
            log(name);
        }
    };
    let work_too = work.clone();
    executor.spawn(async move { work("outside", 1).await });
    executor.tick(DT);
    scope.spawn(async move { work_too("inside", 9).await });
    executor.tick_scope(&scope, DT);
    assert_trace("outside inside inside");
    executor.spawn(say_after(yield_if_over_budget(), "queued outside"));
    executor.flush();
    step_times(&mut executor, &scope, 2, DT);
    assert_trace("inside inside");
}

#[test]
fn a_bad_step_counts_a_frame_adds_no_time_and_is_reported() {
    let (mut executor, scope) = start_with_scope();
    for dt in [-1.0, f64::NAN, f64::INFINITY, 1e30] {
        assert!(executor.tick_scope(&scope, dt).invalid_dt);
    }
    assert_eq!((scope.frame(), scope.now()), (4, ms(0)));
}

#[test]
fn a_panic_in_a_step_is_raised_once_the_step_is_whole() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(fail("boom"));
    scope.spawn(say("rest"));
    assert_panics(&["boom"], || executor.tick_scope(&scope, DT));
    executor.spawn(say("outside"));
    executor.tick(DT);
    assert_trace("rest outside");
}

#[test]
fn a_scope_of_another_executor_panics_and_nothing_moves() {
    let ((_other, scope), mut executor) = (start_with_scope(), start());
    assert_panics(&["tick_scope", "another"], || {
        executor.tick_scope(&scope, DT)
    });
    assert_eq!((scope.frame(), executor.frame()), (0, 0));
    assert_eq!(play(&mut executor, DT, next_frame().map(|()| frame())), 1);
}

#[test]
fn the_root_can_be_stepped_also_while_it_is_paused() {
    let mut executor = start();
    let root = executor.root_scope();
    executor.spawn(say_after(wait_seconds(DT), "timer"));
    executor.spawn(say_after(wait_real_seconds(DT), "real"));
    executor.flush();
    root.pause();
    executor.tick_scope(&root, DT);
    assert_eq!((executor.frame(), executor.now()), (1, DT));
    assert_trace("timer");
}

#[test]
fn a_scope_may_be_dropped_in_its_own_step() {
    let (mut executor, scope) = start_with_scope();
    let handle = scope.handle();
    handle.spawn(next_frame().map(|()| drop(scope)));
    handle.spawn(say_after(next_frame(), "cancelled"));
    executor.spawn(say_after(next_frame(), "outside"));
    executor.flush();
    assert_eq!(counts(executor.tick_scope(&handle, DT)), (1, 1, 0));
    executor.tick(DT);
    assert_trace("outside");
}

#[test]
fn the_earlier_timer_wins_in_a_stepped_scope_after_a_frame_wait_was_dropped() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(async {
        let dropped = begun(next_frame()).await;
        yield_now().await;
        drop(dropped);
        let timer = |secs: f64| say_after(wait_seconds(secs), secs);
        race(timer(0.2), timer(0.1)).await;
    });
    executor.tick_scope(&scope, DT);
    executor.tick(1.0);
    assert_trace("0.1");
}

#[test]
fn steps_reach_a_deadline_that_is_past_the_end_of_the_parents_clock() {
    let (mut executor, scope) = start_with_scope();
    let end = std::time::Duration::from_nanos(u64::MAX - 1);
    crate::pause::pause_for_ticks(&mut executor, &scope, 1);
    scope.spawn(say_after(wait_until_time(end), "end"));
    executor.flush();
    executor.tick_scope(&scope, end);
    assert_trace("end");
}

#[test]
fn a_scope_that_is_stepped_inside_another_has_every_frame_of_both() {
    let (mut executor, outer) = start_with_scope();
    let inner = outer.new_child();
    outer.spawn(say_every_frame("outer"));
    inner.spawn(say_every_frame("inner"));
    executor.flush();
    for _ in 0..2 {
        executor.tick_scope(&inner, DT);
        executor.tick_scope(&outer, DT);
        assert_trace("inner outer inner");
    }
}

#[test]
fn the_earlier_timer_wins_in_a_stepped_scope_whose_frame_wait_was_dropped() {
    let ((mut executor, scope), bell) = (start_with_scope(), Bell::default());
    let rung = bell.wait();
    scope.spawn(async {
        future::select(next_frame(), rung).await;
        let [late, early] = [0.2, 0.1].map(|secs| wait_seconds(secs).map(move |()| log(secs)));
        future::select(late, early).await;
    });
    executor.tick_scope(&scope, DT);
    bell.ring();
    executor.flush();
    executor.tick(1.0);
    assert_trace("0.1");
}
