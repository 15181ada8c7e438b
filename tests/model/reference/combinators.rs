//! Futures made of other futures.

use super::bounds::{count_work, enter};
use super::clock::Seconds;
use super::waits::{next_frame_on, own_clock, wait_seconds};
use super::world::Nature;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use std::future::poll_fn;
use std::task::Poll;

pub struct TimedOut;

/// Polls the futures in order, and drops them all before it gives the winner's output.
pub async fn first_of<T>(mut futures: Vec<LocalBoxFuture<'_, T>>) -> T {
    enter().await;
    let mut poll_count = 0;
    let output = poll_fn(|cx| {
        poll_count += 1;
        let mut polls = futures.iter_mut().map(|future| future.poll_unpin(cx));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await;
    count_work(poll_count == 1);
    output
}

/// Only for futures that give `()`, and arms that neither await nor jump.
macro_rules! race_with_arms {
    ($(() = $future:expr => $arm:expr,)+) => {
        $crate::reference::first_of(vec![$($future.map(|()| $arm).boxed_local()),+]).await
    };
}
pub(crate) use race_with_arms;

pub async fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> T {
    first_of(vec![first.boxed_local(), second.boxed_local()]).await
}

pub async fn timeout<T>(
    secs: impl Seconds,
    future: impl Future<Output = T>,
) -> Result<T, TimedOut> {
    race(future.map(Ok), wait_seconds(secs).map(|()| Err(TimedOut))).await
}

pub async fn unless<T>(stop: impl Future, future: impl Future<Output = T>) -> Option<T> {
    race(stop.map(|_| None), future.map(Some)).await
}

pub async fn poll_every_frame<T>(future: impl Future<Output = T>) -> T {
    let clock = own_clock();
    race(future, async {
        loop {
            next_frame_on(clock, Nature::Polling).await;
        }
    })
    .await
}
