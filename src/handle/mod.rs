//! Handles: a coroutine's status, its output, and the way to stop it.

mod cancel_on_drop;
mod join;

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures::future::FusedFuture;

pub use self::cancel_on_drop::CancelOnDrop;
pub use self::join::{Join, join};
use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::lifecycle;
use crate::runtime::lifecycle::joiners;
use crate::runtime::limits::instant;
use crate::runtime::poller::Poller;
use crate::runtime::task::{Claim, Task, bit, current};
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{Place, State};
use crate::values::{CoroutineId, JoinError, Site, Status, WaitKind};

/// A coroutine's status and output, and the way to stop it. Dropping it lets the coroutine run on.
///
/// Await it, or pass it to [`join`](fn@join), to wait for the output. That works from any executor on the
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
    waiter: Waiter,
    claim: Claim<T>,
}

impl<T> Handle<T> {
    #[inline]
    pub(crate) fn new(claim: Claim<T>) -> Self {
        let waiter = Waiter::IDLE;
        Self { waiter, claim }
    }

    #[inline]
    pub(crate) fn task(&self) -> &Task {
        self.claim.task()
    }

    /// Stops the coroutine. Its destructors run before this returns, and its joiners get
    /// [`JoinError::Cancelled`]. It does nothing to one that has ended.
    ///
    /// The destructors wait in three cases: for the coroutine's poll to return, if it is running;
    /// for the outermost [`with`](crate::with) to return; and for the destructors of an earlier
    /// cancel, if one of those is the caller. A coroutine that cancels itself runs on to its next
    /// await of anything of corotick's, and stops there.
    ///
    /// # Panics
    ///
    /// If a destructor panics, no run is going on, and there is no
    /// [handler](crate::Executor::on_panic).
    #[inline]
    pub fn cancel(&self) {
        lifecycle::cancel(self.task());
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        if !self.is_done() || self.claim.is_spent() {
            return None;
        }
        if unlikely(!self.waiter.is_idle()) {
            self.waiter = Waiter::IDLE;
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_at(&mut self, waker: &Waker, site: Site) -> Poll<Result<T, JoinError>> {
        if !self.is_done() {
            return self.wait(waker, site);
        }
        // A cancel may be this resume's own doing, and then counts toward its bound.
        let has_waited = self.status() == Status::Finished && self.waiter.end_if_fired_in_header();
        if !has_waited && !self.claim.is_spent() {
            ready!(pass(
                self.claim.task(),
                &mut self.waiter,
                waker.into(),
                site
            ));
        }
        Poll::Ready(self.outcome())
    }

    /// Of a coroutine that has ended.
    #[inline]
    fn outcome(&mut self) -> Result<T, JoinError> {
        self.try_take().unwrap_or_else(|| awaited_when_spent())
    }

    /// For a coroutine that has not ended, whose handle therefore is not spent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wait<R>(&mut self, waker: &Waker, site: Site) -> Poll<R> {
        if self.waiter.is_idle() {
            self.waiter
                .start(joiners::join(self.claim.task(), waker, site));
        } else {
            keep_waiting(&self.waiter, waker.into());
        }
        Poll::Pending
    }
}

#[inline(never)]
fn keep_waiting(waiter: &Waiter, waker: WakerRef) {
    if !waiter.is_asleep_for(&waker) {
        waiter.keep_waiting(current::task().as_ref(), &waker);
    }
}

/// Lets a joiner take the outcome of `target`, which has ended, unless a bound stops it. Taking an
/// outcome that this resume has brought about, or has taken before, counts toward that bound.
#[inline(never)]
fn pass(target: &Task, waiter: &mut Waiter, waker: WakerRef, site: Site) -> Poll<()> {
    let (kind, waker) = (WaitKind::Join, &*waker);
    if current::task().is_none() {
        return Poll::Ready(());
    }
    let is_joining = |state| matches!(state, State::Fired | State::Waiting(Place::List));
    let has_waited = !waiter.is_idle();
    if waiter.wait().is_some_and(|wait| !is_joining(wait.state())) {
        ready!(waiter.poll(waker, kind));
    }
    *waiter = Waiter::IDLE;
    let (poller, stamp) = (Poller::new(waker, kind, site), target.end_stamp());
    ready!(poller.pass(waiter, instant::is_own_doing(&poller.task, stamp.get())));
    // As on the quick path, so that the count does not depend on where the wait was stored.
    if !has_waited {
        stamp.set(instant::stamp());
    }
    Poll::Ready(())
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
