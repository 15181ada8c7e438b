//! `Semaphore`: so many at a time, in the order they asked.

use std::sync::Arc;

use corotick::*;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::memory::assert_nothing_grows;
use crate::pause::start_with_scope;
use crate::support::*;

/// Holds a permit for one frame.
fn attack(turns: &Semaphore, name: &'static str) -> impl Future<Output = ()> + use<> {
    let turns = turns.clone();
    async move {
        let _turn = turns.acquire().await;
        log(name);
        next_frame().await;
    }
}

/// A semaphore of one, and its permit.
fn taken() -> (Semaphore, Permit) {
    let semaphore = Semaphore::new(1);
    let permit = semaphore.try_acquire().unwrap();
    (semaphore, permit)
}

#[test]
fn so_many_go_at_a_time_in_the_order_they_asked() {
    let (mut executor, turns) = (start(), Semaphore::new(2));
    for name in ["a", "b", "c", "d", "e"] {
        executor.spawn(attack(&turns, name));
    }
    for (expected, available) in [("a b", 0), ("c d", 0), ("e", 1), ("", 2)] {
        executor.tick(DT);
        assert_trace(expected);
        assert_eq!(turns.available(), available);
    }
}

#[test]
fn try_acquire_takes_a_free_permit_and_needs_no_executor() {
    let (semaphore, permit) = taken();
    assert!(semaphore.clone().try_acquire().is_none());
    drop(permit);
    assert!(semaphore.try_acquire().is_some());
    assert!(Semaphore::new(0).try_acquire().is_none());
}

#[test]
fn a_waiter_costs_no_resume() {
    let (mut executor, never) = (start(), Semaphore::new(0));
    executor.spawn(never.acquire());
    executor.flush();
    assert_eq!(executor.next_wake(), NextWake::Idle);
    assert_eq!((executor.tick(DT).resumed, executor.len()), (0, 1));
}

#[test]
fn the_line_is_joined_at_the_first_poll_and_not_at_the_call() {
    let (mut executor, (semaphore, permit)) = (start(), taken());
    let (early, late) = (semaphore.acquire(), semaphore.acquire());
    executor.spawn(say_after(late, "polled"));
    executor.spawn(say_after(early, "built"));
    executor.flush();
    drop(permit);
    executor.flush();
    assert_trace("polled built");
}

#[test]
fn nobody_jumps_the_line() {
    let (mut executor, (semaphore, permit)) = (start(), taken());
    executor.spawn(attack(&semaphore, "waiter"));
    executor.flush();
    executor.spawn(attack(&semaphore, "newcomer"));
    drop(permit);
    assert!(semaphore.try_acquire().is_none());
    tick_times(&mut executor, 2, DT);
    assert_trace("waiter newcomer");
}

#[test]
fn a_paused_waiter_is_passed_over_and_keeps_its_place() {
    let ((mut executor, parent), (semaphore, permit)) = (start_with_scope(), taken());
    let scope = parent.new_child();
    scope.spawn(attack(&semaphore, "paused"));
    executor.spawn(attack(&semaphore, "second"));
    executor.spawn(attack(&semaphore, "third"));
    executor.flush();
    parent.pause();
    drop(permit);
    executor.flush();
    parent.resume();
    tick_times(&mut executor, 2, DT);
    assert_trace("second paused third");
}

#[test]
fn a_waiter_takes_a_free_permit_when_its_pause_ends_whatever_wraps_it() {
    for is_wrapped in [false, true] {
        let ((mut executor, scope), (semaphore, permit)) = (start_with_scope(), taken());
        let script = attack(&semaphore, "paused");
        if is_wrapped {
            scope.spawn(FuturesUnordered::from_iter([script]).count());
        } else {
            scope.spawn(script);
        }
        executor.flush();
        let menu = scope.hold_pause();
        drop(permit);
        executor.tick(DT);
        assert_eq!(semaphore.available(), 1);
        assert!(semaphore.try_acquire().is_some());
        drop(menu);
        executor.flush();
        assert_trace("paused");
    }
}

#[test]
fn a_waiter_whose_pause_has_ended_is_not_jumped_before_it_resumes() {
    let ((mut executor, scope), (semaphore, permit)) = (start_with_scope(), taken());
    scope.spawn(attack(&semaphore, "waiter"));
    executor.flush();
    scope.pause();
    drop(permit);
    executor.spawn(attack(&semaphore, "newcomer"));
    scope.resume();
    assert!(semaphore.try_acquire().is_none());
    executor.flush();
    assert_trace("waiter");
}

#[test]
fn no_cancel_loses_a_permit() {
    for victim in 0..3 {
        for runs_before in 0..3 {
            let (mut executor, (semaphore, permit)) = (start(), taken());
            let scripts = ["a", "b", "c"].map(|name| executor.spawn(attack(&semaphore, name)));
            executor.flush();
            drop(permit);
            tick_times(&mut executor, runs_before, DT);
            scripts[victim].cancel();
            tick_times(&mut executor, 4, DT);
            assert_eq!((executor.len(), semaphore.available()), (0, 1));
        }
    }
}

#[test]
fn a_wait_that_loses_a_race_passes_on_the_permit_that_it_was_handed() {
    let (mut executor, (semaphore, permit), stun) = (start(), taken(), Signal::new());
    executor.spawn(unless(stun.wait(), attack(&semaphore, "stunned")));
    executor.spawn(attack(&semaphore, "next"));
    executor.flush();
    drop(permit);
    stun.emit(());
    executor.flush();
    assert_trace("next");
}

#[test]
fn a_panic_or_a_dropped_executor_gives_its_permits_back() {
    let (mut executor, semaphore) = (start(), Semaphore::new(2));
    executor.on_panic(|_| ());
    let turn = semaphore.acquire();
    executor.spawn(async {
        let _turn = turn.await;
        fail("boom").await;
    });
    executor.flush();
    assert_eq!(semaphore.available(), 2);
    (0..5).for_each(|_| drop(executor.spawn(attack(&semaphore, "holder"))));
    executor.flush();
    drop(executor);
    assert_eq!(semaphore.available(), 2);
}

#[test]
fn a_waiter_is_served_though_every_clone_of_the_semaphore_is_gone() {
    let (mut executor, (semaphore, permit)) = (start(), taken());
    executor.spawn(say_after(semaphore.acquire(), "served"));
    executor.flush();
    drop((semaphore, permit));
    executor.flush();
    assert_trace("served");
}

#[test]
fn abandoned_waits_leave_nothing_that_grows() {
    let (mut executor, never) = (start(), Semaphore::new(0));
    executor.spawn(never.acquire());
    assert_nothing_grows(&mut executor, async move || {
        assert!(timeout(DT, never.acquire()).await.is_err());
    });
}

#[test]
fn a_waiter_that_was_passed_over_wakes_only_the_waker_of_its_latest_poll() {
    let ((mut executor, scope), (semaphore, permit)) = (start_with_scope(), taken());
    let (mut turn, wrapper) = (semaphore.acquire(), Arc::new(WakeCounter::default()));
    let inside = wrapper.clone();
    let wrapped = std::future::poll_fn(move |_| inside.poll(&mut turn));
    scope.spawn(log_polls("polled", wrapped));
    executor.flush();
    assert_trace("polled");
    scope.pause();
    drop(permit);
    assert_eq!(wrapper.wakes(), 1);
    scope.resume();
    assert!(semaphore.try_acquire().is_none());
    executor.flush();
    assert_trace("");
}

#[test]
fn a_waiter_that_outlives_its_paused_coroutine_is_passed_over_until_another_polls_it() {
    let ((mut executor, scope), (semaphore, permit)) = (start_with_scope(), taken());
    let waiting = scope.spawn(begun(semaphore.acquire()));
    executor.flush();
    scope.pause();
    drop(permit);
    assert_eq!(semaphore.available(), 1);
    executor.spawn(say_after(output(waiting), "served"));
    executor.flush();
    assert_trace("served");
}

#[test]
fn a_coroutine_that_pauses_its_scope_does_not_overtake_the_waiters_there() {
    for is_freed_by_a_cancel in [false, true] {
        let ((mut executor, scope), (semaphore, permit)) = (start_with_scope(), taken());
        let (slot, inside) = shared(Some(permit));
        let holder = scope.spawn(hold(is_freed_by_a_cancel.then(|| slot.take())));
        scope.spawn(say_after(semaphore.acquire(), "first"));
        scope.spawn(async move {
            current_scope().pause();
            holder.cancel();
            drop(inside.take());
            say_after(semaphore.acquire(), "second").await;
        });
        executor.flush();
        assert_trace("");
        scope.resume();
        executor.flush();
        assert_trace("first second");
    }
}
