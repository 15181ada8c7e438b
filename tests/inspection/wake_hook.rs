//! When the wake hook is called.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread::{self, ThreadId};

use corotick::*;
use futures::FutureExt;

use crate::support::*;

/// The thread of each call.
struct Calls(Receiver<ThreadId>);

impl Calls {
    /// How many there have been since the last count.
    fn count(&self) -> usize {
        self.0.try_iter().count()
    }
}

/// An executor with a hook, and a coroutine that the bell wakes.
fn start_with_hook() -> (Executor, Bell, Calls) {
    let (mut executor, bell, (sender, calls)) = (start(), Bell::default(), channel());
    executor.spawn(bell.echo("woken"));
    executor.flush();
    executor.set_wake_hook(move || sender.send(thread::current().id()).unwrap());
    (executor, bell, Calls(calls))
}

fn ring_from_another_thread(bell: &Bell) -> ThreadId {
    let waker = bell.waker();
    let thread = thread::spawn(|| {
        waker.wake();
        thread::current().id()
    });
    thread.join().unwrap()
}

#[test]
fn only_the_first_wake_or_spawn_after_each_kind_of_run_calls_it() {
    let (mut executor, bell, calls) = start_with_hook();
    let causes: [&dyn Fn(&Executor); 3] = [
        &|executor| drop(executor.spawn(async {})),
        &|_| bell.ring(),
        &|_| _ = ring_from_another_thread(&bell),
    ];
    let runs: [fn(&mut Executor) -> TickReport; 3] = [
        |it| it.tick(DT),
        Executor::flush,
        |it| it.run_phase(Phase::LATE),
    ];
    for run in runs {
        for first in causes {
            first(&executor);
            assert_eq!(calls.count(), 1);
            causes.iter().for_each(|later| later(&executor));
            run(&mut executor);
            assert_eq!(calls.count(), 0);
        }
    }
}

#[test]
fn it_is_called_on_the_thread_that_wakes() {
    let (_executor, bell, calls) = start_with_hook();
    let thread = ring_from_another_thread(&bell);
    assert_eq!(calls.0.try_iter().collect::<Vec<_>>(), [thread]);
}

#[test]
fn emits_and_cancels_call_it_only_if_they_wake_someone() {
    let (mut executor, _, calls) = start_with_hook();
    let signal = Signal::new();
    let [joined, lonely] = [(); 2].map(|()| executor.spawn(hold(())));
    executor.spawn(joined.clone());
    executor.spawn(signal.wait());
    executor.flush();
    assert_eq!(calls.count(), 1);
    let actions: [(&dyn Fn(), usize); 4] = [
        (&|| lonely.cancel(), 0),
        (&|| joined.cancel(), 1),
        (&|| signal.emit(()), 1),
        (&|| signal.emit(()), 0),
    ];
    for (action, expected) in actions {
        action();
        executor.flush();
        assert_eq!(calls.count(), expected);
    }
}

#[test]
fn what_a_run_handles_itself_does_not_call_it() {
    let (mut executor, bell, calls) = start_with_hook();
    executor.spawn(async move {
        next_frame().await;
        spawn(wait_seconds(DT)).await.unwrap();
        bell.ring();
    });
    assert_eq!(calls.count(), 1);
    tick_times(&mut executor, 4, DT);
    assert_trace("woken");
    assert_eq!(calls.count(), 0);
}

#[test]
fn a_run_that_leaves_work_behind_calls_it_once() {
    let (mut executor, bell, calls) = start_with_hook();
    executor.set_resume_limit(1);
    executor.spawn(async move {
        yield_now().await;
        yield_now().await;
        ring_from_another_thread(&bell);
    });
    assert_eq!(calls.count(), 1);
    assert_eq!((executor.tick(DT).deferred, calls.count()), (1, 1));
    assert_eq!((executor.tick(DT).finished, calls.count()), (1, 1));
    assert_eq!((executor.tick(DT).resumed, calls.count()), (1, 0));
    assert_trace("woken");
}

#[test]
fn a_wake_under_a_pause_calls_it_when_resume_releases_it() {
    let (mut executor, _, calls) = start_with_hook();
    let scope = executor.new_scope();
    scope.pause();
    scope.resume();
    scope.pause();
    scope.spawn(say("released"));
    executor.tick(DT);
    assert_eq!(calls.count(), 0);
    scope.resume();
    assert_eq!(calls.count(), 1);
}

#[test]
fn it_runs_under_no_lock_so_it_may_wake_too() {
    let (mut executor, bell, _) = start_with_hook();
    let second = Bell::default();
    executor.set_wake_hook(|| ());
    executor.spawn(second.echo("second"));
    executor.flush();
    let waker = second.waker();
    executor.set_wake_hook(move || waker.wake_by_ref());
    ring_from_another_thread(&bell);
    executor.flush();
    assert_trace("woken second");
}

#[test]
fn it_is_dropped_when_replaced_and_with_the_executor_though_wakers_live_on() {
    let (mut executor, bell, first) = start_with_hook();
    let token = Arc::new(());
    let owned = token.clone();
    executor.set_wake_hook(move || panic!("called, with {owned:?}"));
    assert_eq!(
        first.0.try_recv(),
        Err(std::sync::mpsc::TryRecvError::Disconnected)
    );
    drop(executor);
    assert_eq!(Arc::strong_count(&token), 1);
    bell.ring();
    ring_from_another_thread(&bell);
}

#[test]
fn a_host_that_blocks_on_it_misses_no_message() {
    use futures::{SinkExt, StreamExt};
    let (mut executor, _bell, calls) = start_with_hook();
    let (mut sender, receiver) = futures::channel::mpsc::channel(0);
    let received = executor.spawn(receiver.collect::<Vec<u32>>());
    let thread = thread::spawn(move || {
        (0..1_000).for_each(|number| futures::executor::block_on(sender.send(number)).unwrap());
    });
    while !received.is_done() {
        calls.0.recv().unwrap();
        executor.flush();
    }
    thread.join().unwrap();
    assert_eq!(output(received), Vec::from_iter(0..1_000));
}

#[test]
fn a_run_that_leaves_a_guard_a_wake_outside_or_a_skip_behind_calls_it() {
    let runs: [fn(&mut Executor, &Scope); 3] = [
        |executor, _| _ = executor.flush(),
        |executor, scope| _ = executor.tick_scope(scope, DT),
        |executor, _| _ = executor.flush(),
    ];
    let leftovers: [fn(&Bell); 3] = [
        |_| drop(on_exit(|_: &mut u8| ())),
        Bell::ring,
        |_| current_scope().fast_forward(1.0),
    ];
    for (index, (run, leave)) in runs.into_iter().zip(leftovers).enumerate() {
        let (mut executor, bell, calls) = start_with_hook();
        let scope = executor.new_scope();
        scope.spawn(async move { leave(&bell) });
        calls.count();
        run(&mut executor, &scope);
        assert_eq!(calls.count(), 1, "{index}");
    }
}

#[test]
fn a_turn_that_a_pause_kept_calls_it_when_resume_releases_it() {
    let (mut executor, _, calls) = start_with_hook();
    let scope = executor.new_scope();
    scope.spawn(next_frame().map(|()| current_scope().pause()));
    scope.spawn(next_frame());
    executor.flush();
    calls.count();
    executor.tick(DT);
    assert_eq!(calls.count(), 0);
    scope.resume();
    assert_eq!(calls.count(), 1);
}
