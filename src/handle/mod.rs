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
/// Await the handle, or pass it to [`join`](fn@join), to wait for the output. Awaiting also works
/// in another crate's executor on the same thread, if that executor's wakers work. The game loop
/// uses [`try_take`](Self::try_take) instead.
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
    /// The wait for the coroutine's end, which is idle unless the handle is being awaited. This
    /// field is dropped first, so that the wait has left the list of joiners before the drop of
    /// `claim` can run the output's destructor.
    waiter: Waiter,
    /// The reference to the coroutine, and the right to its output.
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
    /// [`JoinError::Cancelled`]. A coroutine that has already ended is left alone.
    ///
    /// The destructors run later in three cases:
    ///
    /// - If the coroutine is running, they wait for its poll to return.
    /// - Inside [`with`](crate::with), they wait for the outermost `with` to return.
    /// - If the caller is a destructor of an earlier cancel, they wait for that cancel's
    ///   destructors.
    ///
    /// A coroutine that cancels itself runs on until it next awaits one of corotick's futures, and
    /// stops there.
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

    /// Whether the coroutine has finished, been cancelled or panicked.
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
    /// The handle is then *spent*, and so are later clones of it: `try_take` gives `None`, and
    /// awaiting the handle panics. Awaiting a handle to its end spends it too.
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
        // Only a coroutine that finished takes the fast path. The current resume may itself have
        // cancelled the coroutine, and such a join counts toward the limit on instant waits.
        let has_waited = self.status() == Status::Finished && self.waiter.end_if_fired_in_header();
        if !has_waited && !self.claim.is_spent() {
            ready!(may_take_outcome(
                self.claim.task(),
                &mut self.waiter,
                waker.into(),
                site
            ));
        }
        Poll::Ready(self.outcome())
    }

    /// Takes the outcome of a coroutine that has ended. Panics if the handle is spent.
    #[inline]
    fn outcome(&mut self) -> Result<T, JoinError> {
        self.try_take().unwrap_or_else(|| awaited_when_spent())
    }

    /// Begins or continues the wait for a coroutine that has not ended. The handle of such a
    /// coroutine cannot be spent.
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

/// Is `Ready` if the polling coroutine may now take the outcome of `target`, which has ended.
///
/// The join counts toward the limit on instant waits if the current resume has ended `target`, or
/// has taken its outcome before. At that limit, or if the polling coroutine has been cancelled,
/// `waiter` sleeps for a frame instead.
#[inline(never)]
fn may_take_outcome(target: &Task, waiter: &mut Waiter, waker: WakerRef, site: Site) -> Poll<()> {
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
    ready!(poller.end_at_once(
        waiter,
        instant::is_from_this_resume(&poller.task, stamp.get()),
        has_waited
    ));
    // A join that has waited leaves the stamp alone, as the fast path in `poll_at` does. So the
    // count does not depend on whether the wait's slot was in the header or from the pool.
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
