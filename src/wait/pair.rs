//! Two futures that are polled until one ends: what every race is made of.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::Either;
use pin_project_lite::pin_project;

use crate::hint::unlikely;
use crate::runtime::limits::instant;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;

/// Which future may take the slot in the coroutine's header at the first poll. That slot is the
/// quickest, and should go to the one that waits most often.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Favored {
    First,
    Second,
    /// It is not known which that is. The first to wait a second time gets it.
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

    /// Both are dropped before it gives the winner. It tracks its caller, as the `poll`s that call it
    /// do, so that a handle learns the line of its `await`.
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
            if !instant::may_enter(cx.waker()) {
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
                    drop(mem::replace(&mut reserved, Waiter::IDLE));
                }
                Either::Right(ready!(second.poll(cx)))
            }
        };
        self.set(Self::Ended);
        is_first_poll.then(instant::count_instant_combinator);
        Poll::Ready(winner)
    }
}
