//! tokio's channels, join handles and cooperative allowance.

use corotick::*;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};
use tokio::task::unconstrained;

use crate::support::*;

fn worker_threads() -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap()
}

#[test]
fn a_coroutine_awaits_a_tokio_task_on_another_thread() {
    let (mut executor, runtime) = (start(), worker_threads());
    let (go, wait_for_go) = oneshot::channel::<u32>();
    let task = runtime.spawn(async { wait_for_go.await.unwrap() * 2 });
    let handle = executor.spawn(task);
    executor.flush();
    go.send(21).unwrap();
    tick_until_done(&mut executor, &handle);
    assert_eq!(output(handle).unwrap(), 42);
}

#[test]
fn tokio_channels_carry_a_conversation_across_threads() {
    let (mut executor, runtime) = (start(), worker_threads());
    let (ask, mut questions) = mpsc::channel::<(u32, oneshot::Sender<u32>)>(1);
    runtime.spawn(async move {
        while let Some((number, reply)) = questions.recv().await {
            reply.send(number * number).unwrap();
        }
    });
    let handle = executor.spawn(async move {
        let mut sum = 0;
        for number in 1..=20 {
            let (reply, answer) = oneshot::channel();
            ask.send((number, reply)).await.unwrap();
            sum += answer.await.unwrap();
        }
        sum
    });
    tick_until_done(&mut executor, &handle);
    assert_eq!(output(handle), 2_870);
}

/// Bounded, so that a lost wake fails the test and does not hang it.
fn tick_until_done<T>(executor: &mut Executor, handle: &Handle<T>) {
    while !handle.is_done() && executor.frame() < 20_000_000 {
        executor.tick(DT);
        std::thread::yield_now();
    }
}

/// Spawns 200 coroutines that each need one tokio operation.
fn start_with_200_receivers() -> Executor {
    let executor = start();
    for _ in 0..200 {
        let (sender, receiver) = oneshot::channel();
        sender.send(()).unwrap();
        executor.spawn(receiver);
    }
    executor
}

fn in_tokio_task<T>(task: impl Future<Output = T>) -> T {
    Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(task)
}

#[test]
fn inside_a_tokio_task_all_coroutines_share_128_operations() {
    let mut executor = start_with_200_receivers();
    in_tokio_task(async {
        assert_eq!(executor.tick(DT).finished, 128);
        tokio::task::yield_now().await;
        assert_eq!(executor.tick(DT).finished, 72);
    });
}

#[test]
fn unconstrained_lifts_the_allowance() {
    let mut executor = start_with_200_receivers();
    let report = in_tokio_task(unconstrained(async { executor.tick(DT) }));
    assert_eq!(report.finished, 200);
}

#[test]
fn outside_a_tokio_task_there_is_no_allowance() {
    assert_eq!(start_with_200_receivers().tick(DT).finished, 200);
}

#[test]
fn on_the_multi_threaded_runtime_those_over_the_allowance_are_deferred() {
    let mut executor = start_with_200_receivers();
    let report = worker_threads().block_on(async { executor.flush() });
    assert_eq!((report.finished, report.deferred), (128, 72));
}
