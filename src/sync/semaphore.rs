//! Lets a limited number of coroutines through at a time.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use futures::future::FusedFuture;

use crate::observer::{
    Call, {self},
};
use crate::runtime::limits::instant;
use crate::runtime::limits::instant::task_being_resumed;
use crate::runtime::pause::permission::{is_paused_for_permits, pauses_ended};
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::State;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::{fire, wake_without_ending};
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};
use crate::wait::opaque_debug;

/// A number of permits that coroutines queue for: "three enemies attack at a time", or "one
/// dialogue at once". Clones share the permits.
///
/// A waiting coroutine that is paused keeps its place in the queue, and permits go to the
/// coroutines behind it meanwhile. No cancel loses a permit.
///
/// ```
/// # use corotick::{Executor, Semaphore, wait_seconds};
/// let (mut executor, attackers) = (Executor::new(), Semaphore::new(3));
/// for _enemy in 0..5 {
///     let attackers = attackers.clone();
///     executor.spawn(async move {
///         let _turn = attackers.acquire().await;
///         wait_seconds(1.0).await;
///     });
/// }
/// executor.flush();
/// assert_eq!(executor.tick(1.0).finished, 3);
/// assert_eq!(attackers.available(), 1);
/// ```
#[derive(Clone)]
pub struct Semaphore(Rc<Shared>);

struct Shared {
    /// How many permits belong neither to a [`Permit`] nor to a wait that has fired.
    free: Cell<usize>,
    /// The waits for a permit, in the order in which they began.
    queue: WaitList,
    /// The waits that reached the front of `queue` while their coroutines were paused. They go back
    /// to their places in `queue` when any pause on this thread has ended.
    passed_over: WaitList,
    /// The value of [`pauses_ended`] at which all waits in `passed_over` were known to be paused.
    /// `None` makes the next `hand_out` check them again.
    passed_over_at: Cell<Option<u64>>,
}

impl Shared {
    /// Gives the free permits to the first waits whose coroutines are not paused. A wait is given
    /// its permit by being fired.
    fn hand_out(&self) {
        while self.free.get() != 0 {
            if self.passed_over_at.replace(Some(pauses_ended())) != Some(pauses_ended()) {
                self.passed_over.drain(|entry| self.queue.push(entry));
            }
            let Some(entry) = self.queue.pop() else {
                return;
            };
            let wait = entry.slot.clone();
            // Use the coroutine that last polled the wait even if that coroutine has ended. Its end
            // does not bring a wait back from `passed_over`, so its end must not keep a wait from
            // going there either.
            if (wait.last_poller())
                .is_some_and(|poller| is_paused_for_permits(poller.scope(), task_being_resumed))
            {
                self.passed_over.push(entry);
                // The pause parks this wake. So when the pause ends, the coroutine is resumed and
                // looks for a free permit.
                wake_without_ending(&wait);
            } else {
                self.free.set(self.free.get() - 1);
                fire(wait);
            }
        }
    }

    /// Takes a permit, if one is still free after the queue has been served.
    fn try_take(&self) -> bool {
        self.hand_out();
        let free = self.free.get().checked_sub(1);
        free.inspect(|&free| self.free.set(free)).is_some()
    }

    fn give_back(&self) {
        instant::stamp();
        self.free.set(self.free.get() + 1);
        self.hand_out();
    }
}

impl Semaphore {
    /// A semaphore with this many permits. It belongs to no executor.
    pub fn new(permits: usize) -> Self {
        Self(Rc::new(Shared {
            free: Cell::new(permits),
            queue: WaitList::default(),
            passed_over: WaitList::default(),
            passed_over_at: Cell::new(None),
        }))
    }

    /// How many permits nobody has.
    pub fn available(&self) -> usize {
        self.0.free.get()
    }

    /// Waits for a permit, which may be at once. The wait joins the queue at its first poll.
    #[track_caller]
    pub fn acquire(&self) -> Acquire {
        observer::note(Call::Acquire);
        Acquire {
            semaphore: Some(Rc::clone(&self.0)),
            waiter: Waiter::IDLE,
            is_in_queue: false,
            site: Location::caller(),
        }
    }

    /// A permit, if one is free and no coroutine in the queue can take it.
    pub fn try_acquire(&self) -> Option<Permit> {
        self.0.try_take().then(|| Permit(Rc::clone(&self.0)))
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("available", &self.available())
            .finish_non_exhaustive()
    }
}

/// One of a [`Semaphore`]'s permits. Dropping the permit passes it to the next coroutine in the
/// queue.
#[must_use = "a permit is given back when it is dropped: keep it, as in `let _permit = ..`"]
pub struct Permit(Rc<Shared>);

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.give_back();
    }
}

/// The future of [`Semaphore::acquire`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Acquire {
    /// `None` once the wait has ended.
    semaphore: Option<Rc<Shared>>,
    waiter: Waiter,
    /// Set once the wait has joined the semaphore's queue. Before that, `waiter` is idle, or sleeps
    /// for a frame because the limit on instant waits was reached.
    is_in_queue: bool,
    site: Site,
}

impl Acquire {
    /// Is `Ready` once this wait owns a permit.
    fn poll_in(&mut self, shared: &Shared, waker: &Waker) -> Poll<()> {
        let poller = Poller::new(waker, WaitKind::Semaphore, self.site);
        let is_instant = (self.waiter.wait())
            .is_none_or(|wait| instant::began_in_this_resume(&poller.task, wait.order()));
        if self.is_in_queue {
            if !self.has_permit() && !self.waiter.is_asleep_for(waker) {
                // The wait may have moved from a paused coroutine to one that is not paused, so
                // `passed_over` must be checked again.
                self.waiter.keep_waiting(Some(&poller.task), waker);
                shared.passed_over_at.set(None);
            }
            shared.hand_out();
            ready!(self.waiter.poll(waker, poller.kind));
        } else {
            if !self.waiter.is_idle() {
                ready!(self.waiter.poll(waker, poller.kind));
            }
            ready!(poller.may_check(&mut self.waiter, is_instant));
            if !shared.try_take() {
                self.waiter.start(poller.listen(&shared.queue));
                self.is_in_queue = true;
                return Poll::Pending;
            }
        }
        if is_instant {
            poller.count_instant();
        }
        Poll::Ready(())
    }

    /// Whether `hand_out` has given this wait a permit, which has not become a [`Permit`] yet.
    fn has_permit(&self) -> bool {
        let has_ended = |state| matches!(state, State::Fired | State::Arrived);
        self.is_in_queue && (self.waiter.wait()).is_some_and(|wait| has_ended(wait.state()))
    }
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Some(shared) = self.semaphore.clone() else {
            polled_after_its_end(WaitKind::Semaphore)
        };
        ready!(self.poll_in(&shared, cx.waker()));
        self.semaphore = None;
        Poll::Ready(Permit(shared))
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        let Some(shared) = self.semaphore.take() else {
            return;
        };
        let _unused = self.has_permit().then(|| Permit(Rc::clone(&shared)));
        self.waiter.leave(&shared.queue);
        shared.passed_over.trim();
    }
}

impl FusedFuture for Acquire {
    fn is_terminated(&self) -> bool {
        self.semaphore.is_none()
    }
}

opaque_debug!(Acquire);
opaque_debug!(Permit);
