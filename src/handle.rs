//! Handles: a coroutine's status, its output, and the way to stop it.

use std::borrow::Cow;
use std::fmt;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures::future::FusedFuture;

use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::data::{Claim, Task, bit};
use crate::runtime::waiter::Waiter;
use crate::runtime::{current, exit, lists};
use crate::values::{CoroutineId, JoinError, Site, Status};

/// A coroutine's status and output, and the way to stop it. Dropping it lets the coroutine run on.
///
/// Await it, or pass it to [`join`], to wait for the output. That works from any executor on the
/// same thread whose wakers work. The game loop uses [`try_take`](Self::try_take) instead.
///
/// If the output is `Clone`, so is the handle, and each clone gets the value.
///
/// ```
/// # use corotick::{Executor, JoinError, Status, wait_seconds};
/// let mut executor = Executor::new();
/// let mut fuse = executor.spawn(wait_seconds(3.0)).named("fuse");
/// executor.tick(1.0);
/// assert_eq!(fuse.status(), Status::Running);
/// fuse.cancel();
/// assert_eq!(fuse.try_take(), Some(Err(JoinError::Cancelled)));
/// ```
///
/// Clones read one value, so a handle cannot be turned into one for a supertype:
///
/// ```compile_fail
/// # use corotick::Handle;
/// fn shorten<'a>(handle: Handle<&'static str>) -> Handle<&'a str> {
///     handle
/// }
/// ```
pub struct Handle<T> {
    /// First, so that it has left the list of joiners before user code can run.
    waiter: Option<Waiter>,
    claim: Claim<T>,
}

impl<T> Handle<T> {
    #[inline]
    pub(crate) fn new(claim: Claim<T>) -> Self {
        let waiter = None;
        Self { waiter, claim }
    }

    #[inline]
    fn task(&self) -> &Task {
        self.claim.task()
    }

    /// Stops the coroutine. Its destructors run before this returns, and its joiners get
    /// [`JoinError::Cancelled`]. It does nothing to one that has ended.
    ///
    /// The destructors wait in three cases: for the coroutine's poll to return, if it is running;
    /// for the outermost [`with`](crate::with) to return; and for the destructors of an earlier
    /// cancel, if one of those is the caller.
    ///
    /// # Panics
    ///
    /// If a destructor panics, no run is going on, and there is no
    /// [handler](crate::Executor::on_panic).
    #[inline]
    pub fn cancel(&self) {
        exit::cancel(self.task());
    }

    /// Where the coroutine is in its life.
    #[inline]
    pub fn status(&self) -> Status {
        self.task().status()
    }

    /// Whether it has finished, been cancelled or panicked.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.task().has(bit::ENDED)
    }

    /// Identifies the coroutine, as [snapshots](crate::Executor::snapshot) do.
    pub fn id(&self) -> CoroutineId {
        self.task().coroutine_id()
    }

    /// Names the coroutine, for snapshots, panic reports and traces.
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Self {
        let name = Some(name.into());
        self.task().extra().name = name;
        self
    }

    /// Another handle on the coroutine, whatever its output. It does not keep the output alive.
    pub fn untyped(&self) -> Handle<()> {
        Handle::new(Claim::untyped(self.task().clone()))
    }

    /// Takes the outcome, if the coroutine has ended.
    ///
    /// The handle is then *spent*, and so are later clones of it: this gives `None`, and awaiting
    /// it panics. Awaiting a handle to its end spends it too.
    #[inline(always)]
    pub fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        if !self.is_done() || self.claim.is_spent() {
            return None;
        }
        if unlikely(self.waiter.is_some()) {
            self.waiter = None;
        }
        if unlikely(self.status() != Status::Finished) {
            self.claim.spend();
            return Some(Err(failure(self.task())));
        }
        self.claim.take().map(Ok)
    }

    /// A guard that cancels the coroutine when it is dropped.
    ///
    /// Assigning a new guard over an old one lets the latest win:
    ///
    /// ```
    /// # use corotick::{Executor, wait_seconds};
    /// let executor = Executor::new();
    /// let mut camera_move = executor.spawn(wait_seconds(2.0)).cancel_on_drop();
    /// camera_move = executor.spawn(wait_seconds(0.5)).cancel_on_drop();
    /// assert_eq!(executor.len(), 1);
    /// ```
    pub fn cancel_on_drop(self) -> CancelOnDrop<T> {
        CancelOnDrop(Some(self))
    }

    #[inline(always)]
    fn poll_at(&mut self, waker: &Waker, site: Site) -> Poll<Result<T, JoinError>> {
        if !self.is_done() {
            return self.wait(waker, site);
        }
        Waiter::end_if_usual(&mut self.waiter);
        Poll::Ready(self.outcome())
    }

    /// Of a coroutine that has ended.
    #[inline]
    fn outcome(&mut self) -> Result<T, JoinError> {
        self.try_take().unwrap_or_else(|| awaited_when_spent())
    }

    /// For a coroutine that has not ended, whose handle therefore is not spent.
    #[inline(always)]
    fn wait<R>(&mut self, waker: &Waker, site: Site) -> Poll<R> {
        match &self.waiter {
            Some(waiter) => current::try_with(|task| waiter.keep_waiting(task, waker.into())),
            None => {
                let waiter = lists::join(self.task(), waker, site);
                mem::forget(self.waiter.replace(waiter));
            }
        }
        Poll::Pending
    }
}

#[cold]
fn awaited_when_spent() -> ! {
    panic!("a spent `Handle` was awaited: its outcome has already been taken")
}

#[cold]
fn failure(task: &Task) -> JoinError {
    let report = (task.status() == Status::Panicked).then(|| task.extra().panic.clone());
    report
        .flatten()
        .map_or(JoinError::Cancelled, JoinError::Panicked)
}

impl<T> Unpin for Handle<T> {}

impl<T: Clone> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self::new(self.claim.clone())
    }
}

impl<T> Future for Handle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().poll_at(cx.waker(), Location::caller())
    }
}

impl<T> FusedFuture for Handle<T> {
    fn is_terminated(&self) -> bool {
        self.claim.is_spent()
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("id", &self.id())
            .field("name", &self.task().name())
            .field("status", &self.status())
            .finish()
    }
}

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

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(place, site) = self.get_mut();
        let Some(handle) = place else {
            awaited_when_spent()
        };
        let has_waited = handle.waiter.is_some();
        if !has_waited && !handle.is_done() {
            return handle.wait(cx.waker(), site);
        }
        if !Waiter::end_if_usual(&mut handle.waiter)
            || unlikely(handle.status() != Status::Finished)
        {
            let poll = poll_slow(place, cx.waker().into(), site);
            return poll.map(|outcome| {
                // It is so already, but the compiler cannot see that.
                mem::forget(place.take());
                outcome
            });
        }
        // The handle's drop is part of a join's cost, and is shorter in here.
        let value = place.take().and_then(|Handle { waiter, claim }| {
            mem::forget(waiter);
            claim.into_value()
        });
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

/// A [`Handle`] that cancels its coroutine when it is dropped. It can be awaited like one.
#[must_use = "dropping this cancels the coroutine: keep it, or `.await` it"]
pub struct CancelOnDrop<T>(Option<Handle<T>>);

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
            // The owner is not to be woken by a cancel of its own making.
            handle.waiter = None;
            handle.cancel();
        }
    }
}

impl<T> fmt::Debug for CancelOnDrop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancelOnDrop").field(&**self).finish()
    }
}
