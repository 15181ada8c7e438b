//! [`join`]: a wait for a coroutine's end that owns the handle, and knows the caller's source line.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, mem};

use futures::future::FusedFuture;

use super::{Handle, awaited_when_spent};
use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::values::{JoinError, Site, Status};

/// Waits for a coroutine to end, and gives its output. It is the same as `handle.await`.
///
/// The joining coroutine resumes in the tick in which the other coroutine ends. If the other has
/// ended already, the joining coroutine goes on at once.
///
/// ```
/// # use corotick::{Executor, join, next_frame};
/// let mut executor = Executor::new();
/// let load = executor.spawn(async {
///     next_frame().await;
///     "level 1"
/// });
/// for system in ["music", "enemies"] {
///     let load = load.clone();
///     executor.spawn(async move { println!("{system} for {}", join(load).await.unwrap()) });
/// }
/// executor.tick(0.1);
/// assert_eq!(executor.tick(0.1).finished, 3);
/// ```
#[inline]
#[track_caller]
pub fn join<T>(handle: Handle<T>) -> Join<T> {
    Join(Some(handle), Location::caller())
}

/// The future of [`join`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Join<T>(Option<Handle<T>>, Site);

impl<T> Future for Join<T> {
    type Output = Result<T, JoinError>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(place, site) = self.get_mut();
        let Some(handle) = place else {
            awaited_when_spent()
        };
        if handle.waiter.is_idle() && !handle.is_done() {
            return handle.wait(cx.waker(), site);
        }
        if unlikely(handle.status() != Status::Finished) || !handle.waiter.end_if_fired_in_header()
        {
            let poll = poll_slow(place, cx.waker().into(), site);
            return poll.map(|outcome| {
                // `poll_slow` has already set `place` to `None`. Doing so again shows the compiler
                // that the `Join` has nothing left to drop.
                mem::forget(place.take());
                outcome
            });
        }
        // Take the handle apart here, which is quicker than dropping it whole: the waiter is known
        // to be idle, and `into_value` reads the output and releases the claim in one go.
        let Some(Handle { waiter, claim }) = place.take() else {
            awaited_when_spent()
        };
        mem::forget(waiter);
        let value = claim.into_value();
        mem::forget(place.take());
        Poll::Ready(Ok(value.unwrap_or_else(|| awaited_when_spent())))
    }
}

#[cold]
#[inline(never)]
fn poll_slow<T>(
    place: &mut Option<Handle<T>>,
    waker: WakerRef,
    site: Site,
) -> Poll<Result<T, JoinError>> {
    let poll = place
        .as_mut()
        .map_or(Poll::Pending, |handle| handle.poll_at(&waker, site));
    if poll.is_ready() {
        *place = None;
    }
    poll
}

impl<T> FusedFuture for Join<T> {
    fn is_terminated(&self) -> bool {
        self.0.as_ref().is_none_or(Handle::is_terminated)
    }
}

impl<T> fmt::Debug for Join<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Join").field(&self.0).finish()
    }
}
