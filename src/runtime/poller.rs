//! What each kind of wait is built on.
//!
//! Its future holds a [`Waiter`]. At the first poll it makes a [`Poller`], and asks that to file a
//! wait: for a frame, a time, or an event. Later polls go to the waiter. Pauses, order, foreign
//! wakers, moves, drops and snapshots are then taken care of.
//!
//! A poll that begins a wait, and the ways in which it can file one.

use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use crate::raw::WakerRef;
use crate::runtime::limits::instant;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Task, bit, current};
use crate::runtime::wait::list::{WaitList, join_phase_queue, join_queue};
use crate::runtime::wait::next_frame::{list_for_next_frame, list_marked_wait};
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{Lease, Place, State, Wait, order};
use crate::values::{Phase, Site, WaitKind};

const UNFILED: State = State::Waiting(Place::Nowhere);
const TIMER: State = State::Waiting(Place::Timers);

pub(crate) struct Poller<'a> {
    pub task: Task,
    pub waker: &'a Waker,
    pub kind: WaitKind,
    pub site: Site,
}

impl<'a> Poller<'a> {
    /// The poll that is going on, which must be inside a coroutine.
    #[inline]
    pub fn new(waker: &'a Waker, kind: WaitKind, site: Site) -> Self {
        let Some(task) = current::task() else {
            current::outside(kind)
        };
        Self {
            task,
            waker,
            kind,
            site,
        }
    }

    /// The scope of the coroutine that is polling.
    #[inline]
    pub fn scope(&self) -> &Rc<Node> {
        self.task.scope()
    }

    /// Begins a wait on `clock`, which `file` puts where it is to wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(&self, clock: &Rc<Node>, file: impl FnOnce(&Wait)) -> Waiter {
        let (task, kind, site) = (&self.task, self.kind, self.site);
        if !task.slot().is_woken_by(self.waker) || !Rc::ptr_eq(task.scope(), clock) {
            return Waiter::detached(Some(task), self.waker, kind, site, clock, file);
        }
        let waiter = Waiter::in_header(self.waker, kind, site, UNFILED)
            .unwrap_or_else(|| Waiter::pooled(clock, Some(task.clone()), kind, site));
        waiter.number_and_file(file);
        waiter
    }

    /// Waits for the next frame of `clock`.
    #[inline(never)]
    pub fn next_frame(&self, clock: &Rc<Node>) -> Waiter {
        list_marked_wait(&self.task);
        self.begin(clock, |wait| list_for_next_frame(wait.clone()))
    }

    /// Waits for `count` frames, and for at least one.
    pub fn frames(&self, count: u64) -> Waiter {
        if count <= 1 {
            return Waiter::mark_next_frame(self.waker, self.kind, self.site)
                .unwrap_or_else(|| self.next_frame(self.scope()));
        }
        list_marked_wait(&self.task);
        self.begin(self.scope(), |wait| {
            deadlines::insert(wait, Axis::Frames, count);
        })
    }

    /// Waits for the first later frame in which `clock` is `ahead` of what it shows now.
    pub fn timer(&self, clock: &Rc<Node>, ahead: u64) -> Waiter {
        self.begin(clock, |wait| deadlines::insert(wait, Axis::Time, ahead))
    }

    pub fn real_timer(&self, ahead: u64) -> Waiter {
        self.begin(self.scope(), |wait| deadlines::insert_real(wait, ahead))
    }

    /// Waits for an event, which calls [`instant::stamp`] and then passes `list` to
    /// [`fire_all`](crate::runtime::ready::fire_all).
    pub fn listen(&self, list: &WaitList) -> Waiter {
        self.listen_as(list, order::next())
    }

    /// The same, with the place in the list that a number from the [`order`] gives.
    #[inline]
    pub fn listen_as(&self, list: &WaitList, number: u64) -> Waiter {
        self.begin(self.scope(), |wait| add_to(list, wait, number))
    }

    pub fn phase(&self, phase: Phase) -> Waiter {
        self.begin(self.scope(), |wait| join_phase_queue(wait, phase))
    }

    pub fn budget(&self) -> Waiter {
        self.begin(self.scope(), join_queue)
    }

    /// For a wait that could end at once. If it must not, because its coroutine has been cancelled or
    /// it `counts` toward a bound that has been reached, this starts `waiter` on a frame's sleep.
    #[inline]
    pub fn may_look(&self, waiter: &mut Waiter, counts: bool) -> Poll<()> {
        if instant::must_suspend(&self.task, counts) {
            *waiter = self.next_frame(self.scope());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Counts a wait that has ended at once.
    #[inline]
    pub fn count_instant(&self) {
        instant::count(&self.task);
    }

    /// Both of those, for a wait that is known to be ready.
    #[inline]
    pub fn pass(&self, waiter: &mut Waiter, counts: bool) -> Poll<()> {
        ready!(self.may_look(waiter, counts));
        if counts {
            self.count_instant();
        }
        Poll::Ready(())
    }

    /// The whole poll of a wait that ends once `look` finds something. It looks at once, and again
    /// after each time that `list` has been fired.
    #[inline]
    pub fn poll_until<'l, T>(
        &self,
        waiter: &mut Waiter,
        list: impl FnOnce() -> &'l WaitList,
        look: impl FnOnce() -> Option<T>,
    ) -> Poll<T> {
        let is_instant = (waiter.wait())
            .is_none_or(|wait| instant::began_in_this_resume(&self.task, wait.order()));
        if !waiter.is_idle() {
            ready!(waiter.poll(self.waker, self.kind));
        }
        ready!(self.may_look(waiter, is_instant));
        let Some(found) = look() else {
            waiter.start(self.listen(list()));
            return Poll::Pending;
        };
        if is_instant {
            self.count_instant();
        }
        Poll::Ready(found)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn add_to(list: &WaitList, wait: &Wait, number: u64) {
    wait.set_order(number);
    wait.set_state(State::Waiting(Place::List));
    list.push(wait.clone().into_entry());
}

/// The waits that are begun most often find their coroutine themselves, with no call.
impl Waiter {
    /// The usual wait for the next frame only leaves a mark, which the run loop finds afterwards.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn mark_next_frame(waker: &Waker, kind: WaitKind, site: Site) -> Option<Self> {
        Self::in_header_unless_counted(waker, kind, site, State::Waiting(Place::Marked))
    }

    /// [`Poller::listen`], with the place in the list that a number from the [`order`] gives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn listen(waker: &Waker, kind: WaitKind, site: Site, list: &WaitList, number: u64) -> Self {
        #[inline(never)]
        fn slow(
            waker: WakerRef,
            kind: WaitKind,
            site: Site,
            list: &WaitList,
            number: u64,
        ) -> Waiter {
            Poller::new(&waker, kind, site).listen_as(list, number)
        }

        let Some(waiter) = Self::in_header(waker, kind, site, UNFILED) else {
            return slow(waker.into(), kind, site, list, number);
        };
        waiter.wait().inspect(|wait| add_to(list, wait, number));
        waiter
    }

    /// [`Poller::timer`] on the caller's clock, for a `length` that has been shortened.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn timer(waker: &Waker, kind: WaitKind, site: Site, length: u64) -> Self {
        #[inline(never)]
        fn slow(waker: WakerRef, kind: WaitKind, site: Site, length: u64) -> Waiter {
            let Some(task) = current::task_of(&waker) else {
                let poller = Poller::new(&waker, kind, site);
                return poller.timer(poller.scope(), length);
            };
            let pooled = Waiter::pooled(task.scope(), Some(task.clone()), kind, site);
            pooled.wait().inspect(|wait| wait.set_state(TIMER));
            pooled.filed_as_timer(length)
        }

        match Self::in_header(waker, kind, site, TIMER) {
            Some(waiter) => waiter.filed_as_timer(length),
            None => slow(waker.into(), kind, site, length),
        }
    }

    /// Whether a timer on `clock` that the polled coroutine begins now is the usual one, which
    /// [`Self::timer`] can begin: `clock` is its own, and no bound can be in the way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_usual_timer(waker: &Waker, clock: &Rc<Node>) -> bool {
        current::task_of(waker)
            .is_some_and(|task| Rc::ptr_eq(task.scope(), clock) && !task.has(bit::HAS_COUNTERS))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn filed_as_timer(mut self, length: u64) -> Self {
        /// Not inlined, or each `await` would repeat it. Its usual path calls nothing.
        #[inline(never)]
        fn file(wait: Lease, length: u64) -> Lease {
            match deadlines::try_insert_timer(&wait, length) {
                true => wait,
                false => slow(wait, length),
            }
        }

        #[cold]
        #[inline(never)]
        fn slow(wait: Lease, length: u64) -> Lease {
            deadlines::insert(&wait, Axis::Time, length);
            wait
        }

        self.number_and_file(|_| {});
        Self(self.0.take().map(|wait| file(wait, length)))
    }

    /// A wait whose waker or clock is not its poller's own, or that no coroutine is polling.
    #[inline]
    pub fn detached(
        poller: Option<&Task>,
        waker: &Waker,
        kind: WaitKind,
        site: Site,
        clock: &Rc<Node>,
        file: impl FnOnce(&Wait),
    ) -> Self {
        let waiter = Self::pooled(clock, None, kind, site);
        // First, since cloning a foreign waker is user code, which may cause the event.
        waiter.number_and_file(file);
        waiter
            .wait()
            .inspect(|wait| _ = wait.retarget(poller, waker));
        waiter
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number_and_file(&self, file: impl FnOnce(&Wait)) {
        if let Some(wait) = self.wait() {
            wait.set_order(order::next());
            file(wait);
        }
    }
}
