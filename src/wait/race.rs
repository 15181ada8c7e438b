//! Waits for the first of two futures.

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::{Either, FusedFuture};
use pin_project_lite::pin_project;

use super::once::Once;
use super::pair::{Favored, Pair};
use super::tolerance::shortened;
use crate::observer::{self, Call};
use crate::time::{Seconds, length_of};
use crate::values::WaitKind;

/// Gives the output of whichever future ends first, or of `a` if both are ready.
///
/// The loser is dropped before the result is seen. Of two timers, the earlier deadline wins at any
/// frame rate, provided that the race is waiting when the first falls due and that neither is
/// wrapped in `futures::future::Shared`. Tweens, joins and signals are not ranked by when in a tick
/// they end.
///
/// A [`Handle`](crate::Handle) that loses lets its coroutine run on, unless it is
/// [`cancel_on_drop`](crate::Handle::cancel_on_drop). For more futures, or outputs of different
/// types, there is [`race!`](crate::race!).
///
/// ```
/// # use corotick::{Executor, race, wait_seconds};
/// let mut executor = Executor::new();
/// let mut duel = executor.spawn(race(
///     async { wait_seconds(0.31).await; "bandit" },
///     async { wait_seconds(0.30).await; "sheriff" },
/// ));
/// executor.flush();
/// executor.tick(5.0); // Even after a hitch.
/// assert_eq!(duel.try_take(), Some(Ok("sheriff")));
/// ```
pub fn race<A, B>(a: A, b: B) -> Race<A::IntoFuture, B::IntoFuture>
where
    A: IntoFuture,
    B: IntoFuture<Output = A::Output>,
{
    let pair = Pair::new(a, b);
    Race { pair }
}

/// Runs `future`, unless `stop` ends first. Gives `None` if `stop` ends first, or if both are
/// ready.
///
/// Any end of `stop` counts, also the `None` of a [`Signal`](crate::Signal) that has been dropped.
/// Timers rank as in [`race`](fn@race).
///
/// ```
/// # use corotick::{Executor, Signal, unless, wait_seconds};
/// let (mut executor, stunned) = (Executor::new(), Signal::new());
/// let mut attack = executor.spawn(unless(stunned.wait(), async {
///     wait_seconds(0.5).await;
///     "hit"
/// }));
/// executor.tick(0.1);
/// stunned.emit(());
/// executor.tick(0.1);
/// assert_eq!(attack.try_take(), Some(Ok(None)));
/// ```
pub fn unless<S, F>(stop: S, future: F) -> Unless<S::IntoFuture, F::IntoFuture>
where
    S: IntoFuture,
    F: IntoFuture,
{
    let pair = Pair::new(stop, future);
    Unless { pair }
}

/// Runs `future` for at most `secs` on the clock of the coroutine's scope.
///
/// `future` is polled first, and wins if both are ready. Timers rank as in [`race`](fn@race), and
/// equal deadlines rank in the order in which their waits began. So in `timeout(1.0, ..)`, one wait
/// of 1 s is in time. Two waits of 0.5 s in a row are not, because the second began after the
/// timeout.
///
/// ```
/// # use corotick::{Executor, Signal, TimedOut, timeout};
/// let (mut executor, choice) = (Executor::new(), Signal::<u8>::new());
/// let mut answer = executor.spawn(timeout(3.0, choice.wait()));
/// while !executor.is_empty() {
///     executor.tick(1.0);
/// }
/// assert_eq!(answer.try_take(), Some(Ok(Err(TimedOut))));
/// ```
///
/// # Panics
///
/// If `secs` is NaN.
#[track_caller]
pub fn timeout<F: IntoFuture>(secs: impl Seconds, future: F) -> Timeout<F::IntoFuture> {
    let pair = Pair::new(
        future,
        Limit(Once::new(shortened(observer::note_length(
            Call::Timeout,
            length_of(secs, "timeout"),
        )))),
    );
    Timeout { pair }
}

/// The error of a [`timeout`] whose time ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the wait timed out")
    }
}

impl Error for TimedOut {}

/// The timer of a [`timeout`].
struct Limit(Once<u64>);

impl Future for Limit {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll_timer(cx.waker(), WaitKind::Timeout)
    }
}

pin_project! {
    /// The future of [`race`].
    #[must_use = "a wait does nothing unless you `.await` it"]
    pub struct Race<A, B> {
        #[pin]
        pair: Pair<A, B>,
    }
}

pin_project! {
    /// The future of [`unless`].
    #[must_use = "a wait does nothing unless you `.await` it"]
    pub struct Unless<S, F> {
        #[pin]
        pair: Pair<S, F>,
    }
}

pin_project! {
    /// The future of [`timeout`].
    #[must_use = "a wait does nothing unless you `.await` it"]
    pub struct Timeout<F> {
        #[pin]
        pair: Pair<F, Limit>,
    }
}

impl<A: Future, B: Future<Output = A::Output>> Future for Race<A, B> {
    type Output = A::Output;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        self.project()
            .pair
            .poll(cx, "race", Favored::Neither)
            .map(Either::into_inner)
    }
}

impl<S: Future, F: Future> Future for Unless<S, F> {
    type Output = Option<F::Output>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(
            match ready!(self.project().pair.poll(cx, "unless", Favored::Second)) {
                Either::Left(_) => None,
                Either::Right(output) => Some(output),
            },
        )
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(
            match ready!(self.project().pair.poll(cx, "timeout", Favored::First)) {
                Either::Left(output) => Ok(output),
                Either::Right(()) => Err(TimedOut),
            },
        )
    }
}

impl<A: Future, B: Future<Output = A::Output>> FusedFuture for Race<A, B> {
    fn is_terminated(&self) -> bool {
        self.pair.has_ended()
    }
}

impl<S: Future, F: Future> FusedFuture for Unless<S, F> {
    fn is_terminated(&self) -> bool {
        self.pair.has_ended()
    }
}

impl<F: Future> FusedFuture for Timeout<F> {
    fn is_terminated(&self) -> bool {
        self.pair.has_ended()
    }
}

opaque_debug!(Race<A, B>);
opaque_debug!(Unless<S, F>);
opaque_debug!(Timeout<F>);
