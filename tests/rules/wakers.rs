//! A coroutine's `Waker`, on its own thread and on others.

use std::task::Waker;
use std::thread;

use corotick::*;
use futures::future;

use crate::support::*;

/// An executor with one coroutine that logs `resumed`, and that coroutine's waker.
fn start_with_sleeper() -> (Executor, Handle<()>, Waker) {
    let (mut executor, bell) = (start(), Bell::default());
    let handle = executor.spawn(bell.echo("resumed"));
    executor.flush();
    (executor, handle, bell.waker())
}

fn wake_from_another_thread(waker: Waker) {
    let use_every_way = move || {
        let clone = waker.clone();
        waker.wake_by_ref();
        clone.wake();
    };
    thread::spawn(use_every_way).join().unwrap();
}

#[test]
fn waking_only_queues_and_many_wakes_make_one_resume() {
    let (mut executor, _handle, waker) = start_with_sleeper();
    waker.wake_by_ref();
    waker.wake_by_ref();
    wake_from_another_thread(waker);
    assert_trace("");
    tick_times(&mut executor, 2, DT);
    assert_trace("resumed");
}

#[test]
fn a_wake_from_another_thread_enters_only_as_a_run_starts() {
    let (mut executor, _handle, waker) = start_with_sleeper();
    executor.spawn(async {
        wake_from_another_thread(waker);
        say_after(yield_now(), "sent").await;
    });
    executor.tick(DT);
    assert_trace("sent");
    executor.flush();
    assert_trace("resumed");
}

#[test]
fn a_wake_finds_its_own_executor_whichever_is_running() {
    let (mut home, _handle, waker) = start_with_sleeper();
    play(&mut Executor::new(), DT, async { waker.wake() });
    assert_trace("");
    home.flush();
    assert_trace("resumed");
}

#[test]
fn a_stale_waker_never_resumes_a_later_coroutine() {
    let (mut executor, handle, stale) = start_with_sleeper();
    stale.wake_by_ref();
    drop(handle.cancel_on_drop());
    executor.spawn(Bell::default().echo("later"));
    assert_eq!(executor.flush().resumed, 1);
    stale.wake_by_ref();
    wake_from_another_thread(stale);
    assert_eq!(executor.tick(DT).resumed, 0);
}

#[test]
fn a_waker_keeps_neither_the_future_nor_the_output_alive() {
    let (mut executor, sleeper, finisher) = (start(), Bell::default(), Bell::default());
    executor.spawn(future::join(sleeper.wait(), hold(log_on_drop("future"))));
    executor.spawn(future::join(finisher.wait(), async {
        log_on_drop("output")
    }));
    executor.flush();
    let wakers = [sleeper.waker(), finisher.waker()];
    finisher.ring();
    executor.flush();
    assert_trace("output");
    drop(executor);
    assert_trace("future");
    wakers.into_iter().for_each(wake_from_another_thread);
}

#[test]
fn a_waker_is_harmless_once_its_executor_and_thread_are_gone() {
    let orphan = thread::spawn(|| start_with_sleeper().2).join().unwrap();
    let (mut executor, _handle, _waker) = start_with_sleeper();
    orphan.wake_by_ref();
    wake_from_another_thread(orphan);
    assert_eq!(executor.tick(DT).resumed, 0);
}

#[test]
fn wakes_from_many_threads_at_once_are_never_lost() {
    let mut executor = start();
    let bells: Vec<Bell> = (0..400).map(|_| Bell::default()).collect();
    for bell in &bells {
        executor.spawn(bell.wait());
    }
    executor.flush();
    thread::scope(|threads| {
        for share in bells.chunks(100) {
            let wakers: Vec<Waker> = share.iter().map(Bell::waker).collect();
            threads.spawn(|| wakers.into_iter().for_each(Waker::wake));
            executor.tick(DT);
        }
    });
    executor.tick(DT);
    assert!(executor.is_empty());
}

#[test]
fn a_wait_polled_with_its_last_pollers_waker_stays_that_coroutines() {
    let (mut executor, bell, (slot, inside)) = (start(), Bell::default(), shared(None));
    let echo = bell.echo("first");
    executor.spawn(async move {
        inside.set(Some(begun(wait_seconds(DT)).await));
        echo.await;
    });
    executor.spawn(async move {
        let (mut timer, waker) = (slot.take().unwrap(), bell.waker());
        let mut cx = std::task::Context::from_waker(&waker);
        assert!(futures::FutureExt::poll_unpin(&mut timer, &mut cx).is_pending());
        hold(timer).await;
    });
    executor.spawn(say_after(wait_seconds(DT), "later"));
    executor.flush();
    executor.tick(DT);
    assert_trace("first later");
}
