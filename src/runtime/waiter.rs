//! A wait that has begun: the one thing that every kind of wait is built on.

use std::rc::Rc;
use std::task::{Poll, Waker};

use super::data::{Axis, Node, Record, Task, WaitState, bit};
use super::{current, dial, next_frame, route, timers};
use crate::raw::{Lease, WakerRef};
use crate::values::{Site, WaitKind};

/// How many waits may end without suspending in one resume.
const INSTANT_WAITS: u32 = 1024;

/// A poll that begins a wait.
#[derive(Clone, Copy)]
pub(crate) struct Poller<'a> {
    pub task: &'a Task,
    pub waker: &'a Waker,
    pub kind: WaitKind,
    pub site: Site,
}

impl Poller<'_> {
    /// Calls `f` with the poll that is going on, which must be inside a coroutine.
    #[inline(always)]
    pub fn with<R>(waker: &Waker, kind: WaitKind, site: Site, f: impl FnOnce(Poller) -> R) -> R {
        current::try_with(|task| match task {
            Some(task) => f(Poller {
                task,
                waker,
                kind,
                site,
            }),
            None => current::outside(kind.function()),
        })
    }

    /// For a wait that can end without suspending: the frame that it must wait before it looks, if
    /// this resume has had too many of those.
    #[inline]
    pub fn forced_pause(self) -> Option<Waiter> {
        let run = &self.task.core().run;
        let has_had_enough = run.after_poll.get().instant_waits >= INSTANT_WAITS;
        (has_had_enough && self.task.is_being_polled()).then(|| {
            run.deferred.push(self.task.clone());
            Waiter::next_frame(self, &self.task.scope)
        })
    }

    /// Counts a wait that ended at its first poll.
    #[inline]
    pub fn count_instant_wait(self) {
        if self.task.is_being_polled() {
            self.task
                .after_poll(|notes| notes.instant_waits = notes.instant_waits.saturating_add(1));
        }
    }
}

/// Owns a wait slot, and [gives it up](give_up) when dropped, which needs no running executor.
pub(crate) type Waiter = Lease<Record>;

impl Waiter {
    /// Takes the slot in a coroutine's header, if it is free, for a wait with its waker and clock.
    #[inline(always)]
    pub(super) fn own(task: &Task, state: WaitState, kind: WaitKind, site: Site) -> Option<Self> {
        let lease = task.try_lease(kind, state)?;
        task.site.set(site);
        Some(lease)
    }

    /// Keeps the caller's own slot, if it is free, from the waits that begin while this lives.
    #[inline(always)]
    pub fn reserve(waker: &Waker) -> Option<Self> {
        current::with_waker_owner(waker, |task| {
            task.try_lease(WaitKind::External, WaitState::Fired)
        })
    }

    /// Takes a slot on `clock` that is in no list yet.
    fn new(poller: Poller, clock: &Rc<Node>) -> Self {
        let Poller {
            task,
            waker,
            kind,
            site,
        } = poller;
        if task.is_woken_by(waker) && Rc::ptr_eq(&task.scope, clock) {
            if let Some(waiter) = Self::own(task, WaitState::Endless, kind, site) {
                task.key.set(task.core().waits.next_number());
                return waiter;
            }
        }
        Self::routed(Some(task), waker, kind, site, clock)
    }

    #[inline(never)]
    pub(super) fn routed(
        poller: Option<&Task>,
        waker: &Waker,
        kind: WaitKind,
        site: Site,
        clock: &Rc<Node>,
    ) -> Self {
        poller.inspect(|task| next_frame::list_mark(task));
        let slot = Task::without_body(clock, site);
        slot.key.set(clock.core.waits.next_number());
        let waiter = Self::own(&slot, WaitState::Endless, kind, site).expect("a new slot is free");
        route::point_at(&waiter, poller, waker);
        waiter
    }

    /// The usual `next_frame` only leaves a mark, which the run loop finds when the poll returns.
    #[inline(always)]
    pub fn next_frame_of_caller(waker: &Waker, site: Site) -> Self {
        #[cold]
        #[inline(never)]
        fn slow(waker: WakerRef, site: Site) -> Waiter {
            Poller::with(&waker, WaitKind::NextFrame, site, |poller| {
                Waiter::next_frame_slow(poller, &poller.task.scope)
            })
        }

        Self::mark(waker, WaitKind::NextFrame, site).unwrap_or_else(|| slow(waker.into(), site))
    }

    #[inline(always)]
    fn mark(waker: &Waker, kind: WaitKind, site: Site) -> Option<Self> {
        current::with_waker_owner(waker, |task| {
            Self::own(task, WaitState::WantsFrame, kind, site)
        })
    }

    #[inline]
    pub fn next_frame(poller: Poller, clock: &Rc<Node>) -> Self {
        let is_own_clock = Rc::ptr_eq(&poller.task.scope, clock);
        let mark = is_own_clock.then(|| Self::mark(poller.waker, poller.kind, poller.site));
        mark.flatten()
            .unwrap_or_else(|| Self::next_frame_slow(poller, clock))
    }

    fn next_frame_slow(poller: Poller, clock: &Rc<Node>) -> Self {
        let waiter = Self::new(poller, clock);
        // Nobody would ever empty the list of an executor that is gone.
        if !clock.core.closing.get() {
            next_frame::list(&waiter);
        }
        waiter
    }

    #[inline]
    pub fn frames(poller: Poller, count: u64) -> Self {
        let clock = &poller.task.scope;
        if count <= 1 {
            return Self::next_frame(poller, clock);
        }
        let waiter = Self::new(poller, clock);
        // If a pause parks one of those beside this, their numbers decide.
        next_frame::number_all(&clock.core);
        route::set_key(&waiter, clock.core.waits.next_number());
        let frame = clock.read().frame;
        let (state, deadline) = (WaitState::AmongFrames, frame.saturating_add(count));
        dial::insert(clock, &waiter, state, deadline, frame);
        waiter
    }

    /// Waits for the first later tick in which `clock` has reached `deadline(now)`.
    pub fn timer(poller: Poller, clock: &Rc<Node>, deadline: impl FnOnce(u64) -> u64) -> Self {
        let waiter = Self::new(poller, clock);
        timers::start(&waiter, deadline);
        waiter
    }

    /// A [`Self::timer`] on the caller's clock, for a `length` that has been shortened.
    #[inline(always)]
    pub fn timer_of_caller(waker: &Waker, kind: WaitKind, length: u64, site: Site) -> Self {
        #[cold]
        #[inline(never)]
        fn slow(waker: WakerRef, kind: WaitKind, length: u64, site: Site) -> Waiter {
            Poller::with(&waker, kind, site, |poller| {
                Waiter::timer(poller, &poller.task.scope, |now| now.saturating_add(length))
            })
        }

        let own = |task: &Task| Self::own(task, WaitState::AmongTimers, kind, site);
        match current::with_waker_owner(waker, own) {
            Some(waiter) => waiter.start_own_timer(length),
            None => slow(waker.into(), kind, length, site),
        }
    }

    /// Not inlined, or each `await` would repeat it. Its usual path calls nothing.
    #[inline(never)]
    fn start_own_timer(self, length: u64) -> Self {
        #[cold]
        #[inline(never)]
        fn slow(waiter: Waiter, length: u64) -> Waiter {
            timers::start(&waiter, |now| now.saturating_add(length));
            waiter
        }

        let slot = &*self;
        slot.key.set(slot.core().waits.next_number());
        if timers::try_start(slot, length) {
            self
        } else {
            slow(self, length)
        }
    }

    /// Waits for an event. The caller lists the entry, and later passes it to
    /// [`fire`](super::lists::fire).
    #[inline]
    pub fn for_event(poller: Poller) -> (Self, Task) {
        Self::new(poller, &poller.task.scope).listed()
    }

    #[inline]
    pub(super) fn listed(self) -> (Self, Task) {
        self.set_wait_state(WaitState::Listed);
        let entry = Task::clone(&self);
        (self, entry)
    }

    /// The tick in which it ended, if it has. Only an interval's wait notes that.
    pub fn fired_in(&self) -> Option<u64> {
        (self.wait_state() == WaitState::Fired).then(|| self.key.get())
    }

    /// Polls the wait, inside a coroutine.
    pub fn poll(&self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        current::with(kind.function(), |task| self.poll_as(task, waker))
    }

    fn poll_as(&self, poller: &Task, waker: &Waker) -> Poll<()> {
        let slot = &**self;
        let has_ended = match slot.wait_state() {
            WaitState::Fired | WaitState::FrameCame => true,
            // The pause was its last poller's, and does not hold up another.
            WaitState::Kept => route::owner(slot).as_ref() != Some(poller),
            WaitState::NextFrame => next_frame::has_come(slot),
            _ => false,
        };
        if has_ended {
            return Poll::Ready(());
        }
        self.keep_waiting(Some(poller), waker.into());
        Poll::Pending
    }

    /// Notes who has polled it, and found that it must go on.
    #[inline(never)]
    pub fn keep_waiting(&self, poller: Option<&Task>, waker: WakerRef) {
        let slot = &**self;
        if slot.has(bit::ROUTED) || poller != Some(slot) || !slot.is_woken_by(&waker) {
            // The run loop lists only marks that have no route.
            next_frame::list_mark(slot);
            route::point_at(slot, poller, &waker);
        }
    }
}

/// The usual cases of [`give_up`], which call nothing. Returns the slot if it is in no list now.
#[inline(always)]
pub(super) fn try_give_up(slot: &Task) -> Option<Task> {
    if slot.wait_state() == WaitState::AmongTimers && !slot.has(bit::ROUTED) {
        return dial::try_remove(slot);
    }
    (slot.wait_state() == WaitState::Fired).then(|| slot.clone())
}

/// Frees the slot of a wait that was dropped in `state`, unless it is in a list that it cannot leave.
pub(super) fn give_up(slot: &Task, state: WaitState) {
    use WaitState::{AmongFrames, AmongTimers, Endless, Fired, Lifted, WantsFrame};
    match state {
        AmongTimers | Lifted => dial::remove(timers::holder(slot, state), slot, Axis::Time),
        AmongFrames => dial::remove(&slot.scope, slot, Axis::Frames),
        _ => {}
    }
    if matches!(
        state,
        AmongTimers | Lifted | AmongFrames | Fired | Endless | WantsFrame
    ) {
        slot.free_if_abandoned();
    }
    drop(route::take(slot));
}
