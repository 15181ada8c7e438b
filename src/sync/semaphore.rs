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

/// A number of permits that coroutines wait in line for: "three enemies attack at a time", or "one
/// dialogue at once". Clones share the permits.
///
/// A waiter that is paused keeps its place, and is passed over. No cancel loses a permit.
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
    free: Cell<usize>,
    queue: WaitList,
    /// Waiters that were found paused. They are not looked at again until some pause has been lifted.
    passed_over: WaitList,
    /// [`pauses_ended`] as of when all of those were paused.
    passed_over_at: Cell<Option<u64>>,
}

impl Shared {
    /// Gives the free permits to the first waiters that are not paused. A wait that has fired owns one.
    fn hand_out(&self) {
        while self.free.get() != 0 {
            if self.passed_over_at.replace(Some(pauses_ended())) != Some(pauses_ended()) {
                self.passed_over.drain(|entry| self.queue.push(entry));
            }
            let Some(entry) = self.queue.pop() else {
                return;
            };
            let wait = entry.slot.clone();
            // One that has ended counts too, since its end would not bring it out of `passed_over`.
            if (wait.last_poller())
                .is_some_and(|poller| is_paused_for_permits(poller.scope(), task_being_resumed))
            {
                self.passed_over.push(entry);
                // Its pause keeps this wake, so that it looks for a permit when that ends.
                wake_without_ending(&wait);
            } else {
                self.free.set(self.free.get() - 1);
                fire(wait);
            }
        }
    }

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
    /// One with this many permits. It belongs to no executor.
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

    /// Waits for a permit, which may be at once. It joins the line at its first poll.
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

    /// A permit, if one is free and nobody in line can take it.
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

/// One of a [`Semaphore`]'s permits. Dropping it passes it on.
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
    /// `None` once it has ended.
    semaphore: Option<Rc<Shared>>,
    waiter: Waiter,
    /// If not, and it is waiting, a bound makes it sleep a frame before it looks.
    is_in_queue: bool,
    site: Site,
}

impl Acquire {
    /// Ready once it owns a permit.
    fn poll_in(&mut self, shared: &Shared, waker: &Waker) -> Poll<()> {
        let poller = Poller::new(waker, WaitKind::Semaphore, self.site);
        let is_instant = (self.waiter.wait())
            .is_none_or(|wait| instant::began_in_this_resume(&poller.task, wait.order()));
        if self.is_in_queue {
            if !self.has_permit() && !self.waiter.is_asleep_for(waker) {
                // It may have moved to a coroutine that is not paused.
                self.waiter.keep_waiting(Some(&poller.task), waker);
                shared.passed_over_at.set(None);
            }
            shared.hand_out();
            ready!(self.waiter.poll(waker, poller.kind));
        } else {
            if !self.waiter.is_idle() {
                ready!(self.waiter.poll(waker, poller.kind));
            }
            ready!(poller.may_look(&mut self.waiter, is_instant));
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
