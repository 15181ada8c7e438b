//! One feature used inside another.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use corotick::{
    Executor, NextWake, Semaphore, interval, lend, next_frame, on_exit, wait_seconds, with,
};
use futures::{FutureExt, StreamExt};

use crate::support::*;

#[test]
fn an_interval_polled_once_a_frame_gives_every_beat() {
    let mut executor = start();
    let (beats, counted) = shared(0);
    executor.spawn(async move {
        let mut beat = interval(0.1);
        loop {
            counted.set(counted.get() + beat.next().now_or_never().iter().count());
            next_frame().await;
        }
    });
    executor.flush();
    tick_times(&mut executor, 601, 1.0 / 60.0);
    assert_eq!(beats.get(), 100);
}

#[test]
fn a_run_inside_with_does_not_postpone_its_own_destructors() {
    let (outer, mut inner) = (start(), Executor::new());
    let outside = outer.spawn(hold(log_on_drop("outer")));
    let before = inner.spawn(hold(log_on_drop("before")));
    let during = inner.spawn(hold(log_on_drop("during")));
    inner.spawn(say_after(during.clone(), "joined"));
    inner.spawn(async move { during.cancel() });
    lend(&mut inner, || {
        with(|inner: &mut Executor| {
            outside.cancel();
            before.cancel();
            log("tick");
            inner.tick(DT);
            log("ticked");
        });
    });
    assert_trace("tick before during joined ticked outer");
}

#[test]
fn with_drops_its_result_if_a_postponed_destructor_panics() {
    let executor = start();
    let bomb = executor.spawn(hold(on_drop(|| panic!("bomb"))));
    let cancel = |_: &mut ()| {
        bomb.cancel();
        log_on_drop("result")
    };
    assert_panics(&["bomb"], || lend(&mut (), || with(cancel)));
    assert_trace("result");
}

#[test]
fn a_shared_wait_ends_though_its_last_poller_is_paused() {
    let mut executor = start();
    let (scope, wait) = (executor.new_scope(), wait_seconds(1.0).shared());
    executor.spawn(say_after(wait.clone(), "free"));
    scope.spawn(say_after(wait, "paused"));
    executor.flush();
    scope.pause();
    executor.tick(1.0);
    assert_trace("free");
    scope.resume();
    executor.flush();
    assert_trace("paused");
}

#[test]
fn a_kept_exit_guard_asks_a_sleeping_host_for_one_frame() {
    let mut executor = start();
    let rings = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&rings);
    let script = executor.spawn(async { hold(on_exit(|_: &mut u8| log("exit"))).await });
    executor.set_wake_hook(move || _ = counted.fetch_add(1, Ordering::Relaxed));
    executor.flush();
    script.cancel();
    assert_eq!(rings.load(Ordering::Relaxed), 1);
    assert_eq!(executor.next_wake(), NextWake::NextFrame);
    executor.tick(DT);
    assert_eq!(executor.next_wake(), NextWake::Idle);
    executor.tick_with(DT, &mut 0_u8);
    assert_trace("exit");
}

#[test]
fn a_wake_hooks_panic_is_raised_by_the_next_run_and_not_by_a_cancel() {
    let mut executor = start();
    executor.set_wake_hook(|| panic!("hook"));
    executor.spawn(async {}).cancel();
    assert_panics(&["hook"], || executor.tick(DT));
}

#[test]
fn shrinking_keeps_the_order_of_what_a_pause_holds() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.pause();
    executor.spawn(async {}).cancel();
    scope.spawn(say("first"));
    executor.shrink_to_fit();
    scope.spawn(say("second"));
    scope.resume();
    executor.flush();
    assert_trace("first second");
}

#[test]
fn destructors_that_wait_for_a_with_have_run_after_a_tick_in_it_whatever_ran_before() {
    let (inner, mut outer) = (Rc::new(RefCell::new(start())), Executor::new());
    let victim = inner.borrow().spawn(hold(log_on_drop("dropped")));
    let nested = Rc::clone(&inner);
    outer.spawn(async move { nested.borrow_mut().flush() });
    lend(&mut 0_u8, || {
        with(|_: &mut u8| {
            victim.cancel();
            outer.flush();
            inner.borrow_mut().tick(DT);
            log("ticked");
        });
    });
    assert_trace("dropped ticked");
}

#[test]
fn a_run_inside_another_executors_leaves_postponed_destructors_to_the_with() {
    let (inner, mut outer) = (Rc::new(RefCell::new(start())), Executor::new());
    let victim = inner.borrow().spawn(hold(log_on_drop("dropped")));
    let nested = Rc::clone(&inner);
    outer.spawn(async move { nested.borrow_mut().flush() });
    lend(&mut 0_u8, || {
        with(|_: &mut u8| {
            victim.cancel();
            outer.flush();
            log("flushed");
        });
    });
    assert_trace("flushed dropped");
}

#[test]
fn a_permit_that_a_cancel_frees_passes_over_a_waiter_that_the_canceller_has_paused() {
    let (mut executor, turns) = (start(), Semaphore::new(1));
    let scope = executor.new_scope();
    let holder = scope.spawn(turns.acquire().then(hold));
    scope.spawn(say_after(turns.acquire(), "paused"));
    executor.spawn(say_after(turns.acquire(), "running"));
    let handle = scope.handle();
    executor.spawn(async move {
        handle.pause();
        holder.cancel();
    });
    executor.flush();
    assert_trace("running");
}

#[test]
fn a_step_through_a_pause_gives_a_free_permit_to_a_waiter_that_was_passed_over() {
    let (mut executor, turns) = (start(), Semaphore::new(1));
    let (scope, permit) = (executor.new_scope(), turns.try_acquire());
    scope.spawn(say_after(turns.acquire(), "acquired"));
    executor.flush();
    scope.pause();
    drop(permit);
    executor.tick_scope(&scope, DT);
    assert_trace("acquired");
}
