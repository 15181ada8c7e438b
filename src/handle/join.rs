//! The wait for a coroutine's end, which owns its handle.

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
/// The joiner resumes in the tick in which the coroutine ends, or goes on at once if it already
/// has.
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
                // It is so already, but the compiler cannot see that.
                mem::forget(place.take());
                outcome
            });
        }
        // The handle's drop is part of a join's cost, and is shorter in here.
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
