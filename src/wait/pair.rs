//! Two futures that are polled until one ends. `race`, `race!`, `unless` and `timeout` are all
//! built on this.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::Either;
use pin_project_lite::pin_project;

use crate::hint::unlikely;
use crate::runtime::limits::instant;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;

/// Which future may take the slot in the coroutine's header at the first poll. That slot is quicker
/// than a pooled one, and should go to the future that begins waits most often. In `unless`, for
/// example, the stop condition waits once, while the body may wait in every frame.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Favored {
    First,
    Second,
    /// Nobody knows which future waits more often. Neither gets the slot at the first poll, so the
    /// first one to begin a second wait gets it.
    Neither,
}

pin_project! {
    #[project = Projected]
    pub(super) enum Pair<A, B> {
        Running {
            #[pin]
            first: A,
            #[pin]
            second: B,
            // While set, neither future has been polled.
            is_fresh: bool,
        },
        Ended,
    }
}

impl<A: Future, B: Future> Pair<A, B> {
    #[inline]
    pub fn new(
        first: impl IntoFuture<IntoFuture = A>,
        second: impl IntoFuture<IntoFuture = B>,
    ) -> Self {
        Self::Running {
            first: first.into_future(),
            second: second.into_future(),
            is_fresh: true,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Ended)
    }

    /// Polls `first`, and then `second`. Both futures are dropped before the winner's output is
    /// returned. `function` is the public name for a panic's message.
    ///
    /// This function and the `poll`s that call it are `#[track_caller]`, so that a `Handle` in a
    /// race learns the source line of the `await`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        function: &str,
        favored: Favored,
    ) -> Poll<Either<A::Output, B::Output>> {
        let Projected::Running {
            first,
            second,
            is_fresh,
        } = self.as_mut().project()
        else {
            polled_after_its_end(function)
        };
        let (is_first_poll, mut reserved) = (*is_fresh, Waiter::IDLE);
        if unlikely(is_first_poll) {
            if !instant::may_start_combinator(cx.waker()) {
                return Poll::Pending;
            }
            *is_fresh = false;
            if favored != Favored::First {
                reserved.start(Waiter::reserve(cx.waker()));
            }
        }
        let winner = match first.poll(cx) {
            Poll::Ready(output) => Either::Left(output),
            Poll::Pending => {
                if favored == Favored::Second {
                    reserved.end();
                }
                Either::Right(ready!(second.poll(cx)))
            }
        };
        self.set(Self::Ended);
        is_first_poll.then(instant::count_instant_combinator);
        Poll::Ready(winner)
    }
}
