//! Status, outputs, clones and joins.

use std::sync::Arc;
use std::task::Poll;

use corotick::*;
use futures::FutureExt;
use futures::future::FusedFuture;

use crate::support::*;

async fn answer_next_frame() -> u32 {
    next_frame().await;
    42
}

#[test]
fn status_is_ready_until_the_first_poll_then_running_then_finished() {
    let mut executor = start();
    let handle = spawn_with_own_handle(&executor, |me| async move {
        assert_eq!(me.status(), Status::Running);
        next_frame().await;
    });
    for expected in [
        (Status::Ready, false),
        (Status::Running, false),
        (Status::Finished, true),
    ] {
        assert_eq!((handle.status(), handle.is_done()), expected);
        executor.tick(DT);
    }
}

#[test]
fn dropping_the_handle_lets_the_coroutine_run_on() {
    let mut executor = start();
    drop(executor.spawn(say_after(next_frame(), "ran")));
    tick_times(&mut executor, 2, DT);
    assert_trace("ran");
}

#[test]
fn one_handle_gives_an_output_that_cannot_be_cloned() {
    #[derive(Debug, PartialEq)]
    struct Unique(u32);
    let both = play(&mut start(), DT, async {
        let (first, second) = (spawn(async { Unique(1) }), spawn(async { Unique(2) }));
        (join(first).await, second.await)
    });
    assert_eq!(both, (Ok(Unique(1)), Ok(Unique(2))));
}

#[test]
fn every_clone_of_a_handle_gets_the_value() {
    let mut executor = start();
    let target = executor.spawn(answer_next_frame().map(|answer| answer.to_string()));
    let joiners: Vec<_> = (0..100).map(|_| executor.spawn(target.clone())).collect();
    tick_times(&mut executor, 2, DT);
    let late = target.clone();
    for joiner in joiners {
        assert_eq!(output(joiner).unwrap(), "42");
    }
    assert_eq!([output(target), output(late)], ["42", "42"]);
}

#[test]
fn joining_a_coroutine_that_has_already_finished_ends_at_once() {
    let mut executor = start();
    let target = executor.spawn(async { 7 });
    tick_times(&mut executor, 3, DT);
    let joiner = executor.spawn(join(target));
    assert_eq!(counts(executor.flush()), (1, 1, 0));
    assert_eq!(output(joiner), Ok(7));
}

#[test]
fn a_joiner_is_not_polled_while_it_waits() {
    let mut executor = start();
    let target = executor.spawn(async {
        for _ in 0..5 {
            next_frame().await;
        }
    });
    play(&mut executor, DT, log_polls("poll", join(target))).unwrap();
    assert_trace("poll poll");
}

#[test]
fn a_joiner_that_gave_up_is_not_woken() {
    let mut executor = start();
    let target = executor.spawn(next_frame());
    executor.spawn(async {
        drop(begun(target).await);
        hold(()).await;
    });
    executor.flush();
    assert_eq!(counts(executor.tick(DT)), (1, 1, 0));
}

#[test]
fn try_take_gives_the_outcome_once() {
    let mut executor = start();
    let mut handle = executor.spawn(answer_next_frame());
    for expected in [None, None, Some(Ok(42)), None] {
        assert_eq!(handle.try_take(), expected);
        executor.tick(DT);
    }
    assert_eq!(handle.status(), Status::Finished);
}

#[test]
fn try_take_gives_an_error_once_too() {
    let executor = start();
    let mut handle = executor.spawn(async {});
    handle.cancel();
    assert_eq!(handle.try_take(), Some(Err(JoinError::Cancelled)));
    assert_eq!(handle.try_take(), None);
}

#[test]
fn a_spent_handle_spends_later_clones_but_not_earlier_ones() {
    let mut executor = start();
    let mut handle = executor.spawn(async { 7 });
    let earlier = handle.clone();
    executor.flush();
    assert_eq!(handle.try_take(), Some(Ok(7)));
    let mut later = handle.clone();
    assert_eq!(later.try_take(), None);
    assert_panics(&["spent"], || later.now_or_never());
    assert_panics(&["spent"], || handle.now_or_never());
    assert_eq!(output(earlier), 7);
}

#[test]
fn a_handle_is_terminated_once_it_has_given_its_outcome() {
    let mut executor = start();
    let mut handle = executor.spawn(async { 7 });
    let mut joined = join(handle.clone());
    executor.flush();
    assert!(!handle.is_terminated() && !joined.is_terminated());
    assert_eq!((&mut handle).now_or_never(), Some(Ok(7)));
    assert_eq!((&mut joined).now_or_never(), Some(Ok(7)));
    assert!(handle.is_terminated() && joined.is_terminated());
}

#[test]
fn an_untyped_handle_joins_and_cancels_the_same_coroutine() {
    let mut executor = start();
    let typed = executor.spawn(answer_next_frame());
    let untyped = typed.untyped();
    assert_eq!(untyped.id(), typed.id());
    assert_eq!(play(&mut executor, DT, untyped.clone()), Ok(()));
    assert_eq!((output(untyped), output(typed)), ((), 42));

    let victim = executor.spawn(answer_next_frame());
    victim.untyped().cancel();
    assert_eq!(victim.status(), Status::Cancelled);
}

#[test]
fn an_untyped_handle_does_not_keep_the_output_alive() {
    let mut executor = start();
    let typed = executor.spawn(async { log_on_drop("output") });
    let untyped = typed.untyped();
    executor.flush();
    assert_trace("");
    drop(typed);
    assert_trace("output");
    assert_eq!(untyped.now_or_never(), Some(Ok(())));
}

#[test]
fn an_old_handle_never_points_at_a_later_coroutine() {
    let mut executor = start();
    let old = executor.spawn(answer_next_frame()).untyped();
    tick_times(&mut executor, 2, DT);
    let new = executor.spawn(answer_next_frame());
    old.cancel();
    assert_ne!(old.id(), new.id());
    assert_eq!(
        (old.status(), new.status()),
        (Status::Finished, Status::Ready)
    );
    assert_eq!(play(&mut executor, DT, new), Ok(42));
}

#[test]
fn an_output_outlives_its_executor() {
    let mut executor = start();
    let handle = executor.spawn(async { String::from("kept") });
    executor.flush();
    drop(executor);
    assert_eq!(output(handle), "kept");
}

#[test]
fn a_handle_can_be_awaited_with_any_waker_and_wakes_the_last() {
    let mut executor = start();
    let mut handle = executor.spawn(answer_next_frame());
    let wakers: [Arc<WakeCounter>; 2] = Default::default();
    assert!(
        wakers
            .iter()
            .all(|waker| waker.poll(&mut handle).is_pending())
    );
    tick_times(&mut executor, 2, DT);
    assert_eq!(wakers.each_ref().map(|waker| waker.wakes()), [0, 1]);
    assert_eq!(wakers[1].poll(&mut handle), Poll::Ready(Ok(42)));
}

#[test]
fn a_joiner_on_another_executor_resumes_in_that_executors_next_run() {
    let (mut home, mut other) = (start(), start());
    other.spawn(say_after(home.spawn(async {}), "joined"));
    other.flush();
    home.flush();
    assert_trace("");
    other.flush();
    assert_trace("joined");
}

#[test]
fn assigning_a_new_guard_over_an_old_one_cancels_the_old() {
    let executor = start();
    let mut guard = executor.spawn(hold(log_on_drop("old"))).cancel_on_drop();
    assert_eq!(guard.status(), Status::Ready);
    guard = executor.spawn(hold(log_on_drop("new"))).cancel_on_drop();
    assert_trace("old");
    drop(guard);
    assert_trace("new");
}

#[test]
fn a_guard_can_be_awaited_or_disarmed() {
    let mut executor = start();
    let guard = executor.spawn(answer_next_frame()).cancel_on_drop();
    let disarmed = executor.spawn(answer_next_frame()).cancel_on_drop();
    let watcher = disarmed.untyped();
    drop(disarmed.into_inner());
    assert_eq!(play(&mut executor, DT, guard), Ok(42));
    assert_eq!(watcher.status(), Status::Finished);
}
