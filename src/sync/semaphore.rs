//! Lets a limited number of coroutines through at a time.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use futures::future::FusedFuture;

use crate::observer::{self, Call};
use crate::runtime::core::Core;
use crate::runtime::inspect::{Ledger, PermitWait, TakenPermit};
use crate::runtime::limits::instant;
use crate::runtime::limits::instant::task_being_resumed;
use crate::runtime::pause::permission::pause_that_denies_permits;
use crate::runtime::poller::Poller;
use crate::runtime::task::current::{self, polled_after_its_end};
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::target::{fire, wake_without_ending};
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{State, Wait};
use crate::time::{Agenda, Key};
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
    /// The waits that have reached the front of `queue` while their coroutines were paused. Each is set
    /// aside until that pause ends, and then has its old place in the order again. This is made when
    /// the first wait is passed over.
    passed_over: OnceCell<Rc<Agenda<Entry>>>,
    /// Who took each live [`Permit`], and where. Snapshots show this for the waits in the queue.
    permits: Rc<Ledger<TakenPermit>>,
}

/// The key in [`Shared::passed_over`] of the wait with this number.
fn key(number: u64) -> Key {
    (0, number)
}

impl Shared {
    /// Takes out the oldest wait that is not set aside.
    fn pop(&self) -> Option<Entry> {
        let queued = self.queue.pop();
        let is_older = |back| (queued.as_ref()).is_none_or(|queued| back < key(queued.number));
        match self.passed_over.get() {
            Some(passed_over) if passed_over.first_key().is_some_and(is_older) => {
                queued.into_iter().for_each(|entry| self.queue.unpop(entry));
                passed_over.pop().map(|(_, entry)| entry)
            }
            _ => queued,
        }
    }

    /// Gives the free permits to the first waits whose coroutines are not paused. A wait is given
    /// its permit by being fired.
    fn hand_out(&self) {
        while self.free.get() != 0 {
            let Some(entry) = self.pop() else {
                return;
            };
            let wait = entry.slot.clone();
            // Use the coroutine that last polled the wait even if that coroutine has ended. Its end
            // does not bring a wait back from `passed_over`, so its end must not keep a wait from
            // going there either.
            let poller = wait.last_poller();
            let scope = poller.as_ref().map(|poller| poller.scope());
            if let Some(pause) =
                scope.and_then(|it| pause_that_denies_permits(it, task_being_resumed))
            {
                let passed_over = self.passed_over.get_or_init(Rc::default);
                passed_over.set_aside(key(entry.number), entry, [pause]);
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
            passed_over: OnceCell::new(),
            permits: Rc::default(),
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
            in_queue: None,
            site: Location::caller(),
        }
    }

    /// A permit, if one is free and no coroutine in the queue can take it.
    #[track_caller]
    pub fn try_acquire(&self) -> Option<Permit> {
        let site = Location::caller();
        (self.0.try_take()).then(|| Permit::new(Rc::clone(&self.0), site))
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
pub struct Permit {
    semaphore: Rc<Shared>,
    /// The permit's key in [`Shared::permits`].
    key: usize,
}

impl Permit {
    fn new(semaphore: Rc<Shared>, site: Site) -> Self {
        let key = (semaphore.permits).add(TakenPermit::new(current::task().as_ref(), site));
        Self { semaphore, key }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.semaphore.permits.remove(self.key);
        self.semaphore.give_back();
    }
}

/// A wait's entry in its executor's ledger, by which a snapshot finds the wait's semaphore.
struct InQueue {
    core: Rc<Core>,
    key: usize,
}

impl InQueue {
    fn new(wait: &Wait, shared: &Shared) -> Self {
        let core = Rc::clone(wait.scope().core());
        let key = core.ledgers.permit_waits.add(PermitWait {
            wait: wait.clone(),
            permits: Rc::clone(&shared.permits),
        });
        Self { core, key }
    }
}

impl Drop for InQueue {
    fn drop(&mut self) {
        self.core.ledgers.permit_waits.remove(self.key);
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
    in_queue: Option<InQueue>,
    site: Site,
}

impl Acquire {
    /// Is `Ready` once this wait owns a permit.
    fn poll_in(&mut self, shared: &Shared, waker: &Waker) -> Poll<()> {
        let poller = Poller::new(waker, WaitKind::Semaphore, self.site);
        let is_instant = (self.waiter.wait())
            .is_none_or(|wait| instant::began_in_this_resume(&poller.task, wait.order()));
        if self.in_queue.is_some() {
            if !self.has_permit() && !self.waiter.is_asleep_for(waker) {
                // The wait may have moved from a paused coroutine to one that is not paused.
                self.waiter.keep_waiting(Some(&poller.task), waker);
                if let Some((passed_over, key)) = self.place_if_passed_over(shared) {
                    passed_over.bring_back(key);
                }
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
                self.in_queue = self.waiter.wait().map(|wait| InQueue::new(wait, shared));
                return Poll::Pending;
            }
        }
        if is_instant {
            poller.count_instant();
        }
        Poll::Ready(())
    }

    /// Where this wait is stored, in case the semaphore has passed it over.
    fn place_if_passed_over<'a>(&self, shared: &'a Shared) -> Option<(&'a Agenda<Entry>, Key)> {
        Some((shared.passed_over.get()?, key(self.waiter.wait()?.order())))
    }

    /// Whether `hand_out` has given this wait a permit, which has not become a [`Permit`] yet.
    fn has_permit(&self) -> bool {
        let has_ended = |state| matches!(state, State::Fired | State::Arrived);
        self.in_queue.is_some() && (self.waiter.wait()).is_some_and(|wait| has_ended(wait.state()))
    }
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Some(shared) = self.semaphore.clone() else {
            polled_after_its_end(WaitKind::Semaphore)
        };
        ready!(self.poll_in(&shared, cx.waker()));
        (self.semaphore, self.in_queue) = (None, None);
        Poll::Ready(Permit::new(shared, self.site))
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        let Some(shared) = self.semaphore.take() else {
            return;
        };
        let _unused = self
            .has_permit()
            .then(|| Permit::new(Rc::clone(&shared), self.site));
        self.in_queue = None;
        if let Some((passed_over, key)) = self.place_if_passed_over(&shared) {
            passed_over.remove(key);
        }
        self.waiter.leave(&shared.queue);
    }
}

impl FusedFuture for Acquire {
    fn is_terminated(&self) -> bool {
        self.semaphore.is_none()
    }
}

opaque_debug!(Acquire);
opaque_debug!(Permit);
