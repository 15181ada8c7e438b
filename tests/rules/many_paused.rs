//! What is set aside while a pause lasts comes back in time: waits for a permit, and the real timers
//! that `next_wake` looks at. Also the scale of a scope with many holds.

use std::time::Duration;

use allocation_counter::measure;
use corotick::*;
use futures::FutureExt;

use crate::support::*;

/// Spawns a coroutine that says its name once it has a permit, and then gives the permit back.
fn queue_up(scope: &Scope, turns: &Semaphore, name: impl ToString) {
    let (turn, name) = (turns.acquire(), name.to_string());
    scope.spawn(async move {
        let _turn = turn.await;
        log(name);
    });
}

fn taken() -> (Semaphore, Permit) {
    let turns = Semaphore::new(1);
    let permit = turns.try_acquire().unwrap();
    (turns, permit)
}

#[test]
fn unpaused_waiters_get_their_old_places_back() {
    let (mut executor, (turns, permit)) = (start(), taken());
    let scopes: Vec<_> = (0..5).map(|_| executor.new_scope()).collect();
    for (name, scope) in scopes.iter().enumerate() {
        queue_up(scope, &turns, name);
    }
    executor.flush();
    scopes.iter().for_each(Scope::pause);
    drop(permit);
    let permit = turns.try_acquire().unwrap();
    let late = executor.new_scope();
    queue_up(&late, &turns, "late");
    executor.flush();
    [3, 0, 4].iter().for_each(|&index| scopes[index].resume());
    drop(permit);
    executor.flush();
    assert_trace("0 3 4 late");
    scopes[2].resume();
    scopes[1].resume();
    executor.flush();
    assert_trace("1 2");
}

#[test]
fn a_waiter_under_two_pauses_waits_for_both_in_either_order() {
    for first in 0..2 {
        let (mut executor, (turns, permit)) = (start(), taken());
        let world = executor.new_scope();
        let scopes = [world.new_child(), world];
        queue_up(&scopes[0], &turns, "enemy");
        executor.flush();
        scopes.iter().for_each(Scope::pause);
        drop(permit);
        scopes[first].resume();
        assert!(turns.try_acquire().is_some());
        scopes[1 - first].resume();
        assert!(turns.try_acquire().is_none());
        executor.flush();
        assert_trace("enemy");
    }
}

#[test]
fn a_waiter_in_a_manual_scope_has_its_place_back_before_its_next_step() {
    let (mut executor, (turns, permit)) = (start(), taken());
    let world = executor.new_scope();
    let manual = world.new_child();
    manual.set_manual(true);
    queue_up(&manual, &turns, "manual");
    executor.tick_scope(&manual, DT);
    world.pause();
    drop(permit);
    world.resume();
    assert!(turns.try_acquire().is_none());
    executor.tick_scope(&manual, DT);
    assert_trace("manual");
}

#[test]
fn a_step_that_ignores_a_pause_above_serves_only_the_waiters_in_the_stepped_scope() {
    let (mut executor, (turns, permit)) = (start(), taken());
    let world = executor.new_scope();
    let (other, stepped) = (world.new_child(), world.new_child());
    queue_up(&other, &turns, "other");
    queue_up(&stepped, &turns, "stepped");
    executor.flush();
    world.pause();
    drop(permit);
    executor.tick_scope(&stepped, DT);
    assert_trace("stepped");
    world.resume();
    executor.flush();
    assert_trace("other");
}

fn sleeps_for(executor: &Executor) -> Option<u64> {
    match executor.next_wake() {
        NextWake::After(time) => Some((time + ms(500)).as_secs()),
        NextWake::NextFrame => Some(0),
        _ => None,
    }
}

#[test]
fn next_wake_follows_real_timers_through_pauses_cancels_and_ticks() {
    const SCOPES: usize = 200;
    let mut executor = start();
    let halves = [executor.new_scope(), executor.new_scope()];
    let scopes: Vec<_> = (0..SCOPES).map(|it| halves[it % 2].new_child()).collect();
    let mut deadlines = [None; SCOPES];
    for (now, dice) in (0..).zip(scattered(2_000, 1 << 20)) {
        let (index, choice) = (dice as usize % SCOPES, dice / SCOPES as u64);
        let scope = &scopes[index];
        match choice % 8 {
            0 if halves[index % 2].is_paused() => halves[index % 2].resume(),
            0 => halves[index % 2].pause(),
            1 | 2 => scope.pause(),
            3 => scope.resume(),
            4 => scope.set_manual(!scope.is_manual()),
            _ => {
                scope.cancel_all();
                let length = 2 + choice / 8;
                scope.spawn(wait_real_seconds(Duration::from_secs(length)));
                // The step begins the timer, even in a paused scope.
                let was_manual = scope.is_manual();
                scope.set_manual(false);
                executor.tick_scope(scope, 0.0);
                scope.set_manual(was_manual);
                deadlines[index] = Some(now + length);
            }
        }
        executor.tick(1.0);
        let runs = |&it: &usize| {
            !(scopes[it].is_paused() || scopes[it].is_manual() || halves[it % 2].is_paused())
        };
        let waiting = (0..SCOPES)
            .filter(runs)
            .filter(|&it| !scopes[it].is_empty());
        let first = waiting.filter_map(|it| deadlines[it]).min();
        // With nothing paused, the answer may be early.
        if (0..SCOPES).any(|it| !runs(&it)) {
            assert_eq!(sleeps_for(&executor), first.map(|first| first - (now + 1)));
        }
    }
}

#[test]
fn next_wake_sees_a_paused_real_timer_that_another_coroutine_takes_over() {
    let mut executor = start();
    let (paused, (place, same_place)) = (executor.new_scope(), shared(None));
    paused.spawn(async move {
        place.set(Some(begun(wait_real_seconds(7.0)).await));
        hold(()).await;
    });
    executor.flush();
    paused.pause();
    assert_eq!(sleeps_for(&executor), None);
    executor.spawn(same_place.take().unwrap());
    executor.flush();
    assert_eq!(sleeps_for(&executor), Some(7));
}

#[test]
fn next_wake_sees_a_shared_real_timer_once_its_paused_user_is_cancelled() {
    let mut executor = start();
    let (paused, timer) = (executor.new_scope(), wait_real_seconds(7.0).shared());
    executor.spawn(timer.clone());
    let last_to_poll = paused.spawn(timer);
    executor.flush();
    paused.pause();
    assert_eq!(sleeps_for(&executor), None);
    last_to_poll.cancel();
    assert_eq!(sleeps_for(&executor), Some(7));
}

fn assert_nothing_grows(mut round: impl FnMut()) {
    (0..100).for_each(|_| round());
    let growth = measure(|| (0..2_000).for_each(|_| round())).bytes_current;
    assert!(growth < 4_000, "grew by {growth} bytes");
}

#[test]
fn waits_that_end_while_they_are_set_aside_leave_nothing_behind() {
    let (mut executor, turns) = (start(), Semaphore::new(1));
    let paused = executor.new_scope();
    paused.pause();
    assert_nothing_grows(|| {
        let permit = turns.try_acquire();
        paused.spawn(turns.acquire());
        paused.spawn(wait_real_seconds(0.005));
        paused.spawn(wait_real_seconds(100.0));
        executor.tick_scope(&paused, DT);
        drop(permit);
        assert_eq!(executor.next_wake(), NextWake::Idle);
        executor.tick(DT);
        paused.cancel_all();
    });
}

#[test]
fn a_host_that_only_steps_keeps_nothing_of_deferred_coroutines_that_have_ended() {
    let mut executor = start();
    let scope = executor.new_scope();
    assert_nothing_grows(|| {
        let runaway = scope.spawn(async {
            loop {
                yield_now().await;
            }
        });
        assert_eq!(executor.tick_scope(&scope, DT).deferred, 1);
        assert_eq!(executor.snapshot().deferred(), [runaway.id()]);
        runaway.cancel();
    });
}

#[test]
fn the_scale_follows_hundreds_of_holds_and_is_the_product_in_order_for_up_to_64() {
    let executor = start();
    let (scope, mut holds) = (executor.new_scope(), Vec::new());
    scope.set_time_scale(1.7);
    for (round, dice) in scattered(6_000, 1 << 20).into_iter().enumerate() {
        let factor = 0.9 + (dice % 211) as f32 / 1_000.0;
        let index = dice as usize % holds.len().max(1);
        // The number of holds rises and falls twice.
        let odds_of_new = if round / 1_500 % 2 == 0 { 4 } else { 2 };
        match dice / 211 % 7 {
            choice if choice < odds_of_new || holds.is_empty() => {
                holds.push((scope.hold_time_scale(factor), factor));
            }
            6 => {
                holds[index].0.set(factor);
                holds[index].1 = factor;
            }
            _ => drop(holds.remove(index)),
        }
        let in_order = holds.iter().fold(1.7, |scale, hold| scale * hold.1);
        let allowed = if holds.len() <= 64 { 0.0 } else { 1e-5 };
        assert!((scope.effective_time_scale() / in_order - 1.0).abs() <= allowed);
    }
}

#[test]
fn one_hold_of_zero_among_many_huge_ones_stops_the_clock() {
    let executor = start();
    let scope = executor.new_scope();
    let holds: Vec<_> = (0..200).map(|_| scope.hold_time_scale(f32::MAX)).collect();
    assert_eq!(scope.effective_time_scale(), f32::MAX);
    holds[150].set(0.0);
    assert_eq!(scope.effective_time_scale(), 0.0);
    drop(holds);
    assert_eq!(scope.effective_time_scale(), 1.0);
}
