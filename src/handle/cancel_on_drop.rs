//! Ties a coroutine's life to a value.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::FusedFuture;

use super::Handle;
use crate::runtime::wait::waiter::Waiter;
use crate::values::JoinError;

/// A [`Handle`] that cancels its coroutine when it is dropped. It can be awaited like one.
#[must_use = "dropping this cancels the coroutine: keep it, or `.await` it"]
pub struct CancelOnDrop<T>(pub(super) Option<Handle<T>>);

const HAS_HANDLE: &str = "only `into_inner` takes the handle";

impl<T> CancelOnDrop<T> {
    /// Gives back the plain handle, without cancelling.
    pub fn into_inner(mut self) -> Handle<T> {
        self.0.take().expect(HAS_HANDLE)
    }
}

impl<T> Deref for CancelOnDrop<T> {
    type Target = Handle<T>;

    fn deref(&self) -> &Handle<T> {
        self.0.as_ref().expect(HAS_HANDLE)
    }
}

impl<T> DerefMut for CancelOnDrop<T> {
    fn deref_mut(&mut self) -> &mut Handle<T> {
        self.0.as_mut().expect(HAS_HANDLE)
    }
}

impl<T> Future for CancelOnDrop<T> {
    type Output = Result<T, JoinError>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().poll_at(cx.waker(), Location::caller())
    }
}

impl<T> FusedFuture for CancelOnDrop<T> {
    fn is_terminated(&self) -> bool {
        self.claim.is_spent()
    }
}

impl<T> Drop for CancelOnDrop<T> {
    fn drop(&mut self) {
        if let Some(handle) = &mut self.0 {
            // Give up the join first. Otherwise the cancel would wake the coroutine that last
            // polled this handle, which no longer waits for it.
            handle.waiter = Waiter::IDLE;
            handle.cancel();
        }
    }
}

impl<T> fmt::Debug for CancelOnDrop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancelOnDrop").field(&**self).finish()
    }
}
