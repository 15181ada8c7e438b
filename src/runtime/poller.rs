//! Begins waits. Every kind of wait in the public API is built on this file.
//!
//! A *wait* is one thing that a coroutine waits for, and its *slot* is its memory. The future of a
//! wait holds a [`Waiter`], which owns the slot. At its first poll, the future makes a [`Poller`],
//! and calls the method for what it waits for: a frame, a time, an event, a phase or the budget.
//! The method does three things, and returns the waiter:
//!
//! 1. It takes a slot: the one in the coroutine's header if it can, and otherwise a pooled one.
//! 2. It gives the wait a number, which is its place in the [`order`] in which waits began.
//! 3. It *files* the wait: puts it in the list or queue from which it will be ended.
//!
//! Later polls go to [`Waiter::poll`]. The future needs no code of its own for pauses, order, other
//! crates' wakers, moves, drops or snapshots.
//!
//! For example, `wait_frames(3)` is first polled in frame 10. [`Poller::frames`] takes the header's
//! slot, and files it among the scope's deadlines, for frame 13. In frame 13 the run loop ends the
//! wait and resumes the coroutine, and `Waiter::poll` frees the slot.
//!
//! The commonest waits have shortcuts that need no `Poller`: [`Waiter::mark_next_frame`],
//! [`Waiter::timer`] and [`Waiter::listen`].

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

/// The state of a wait that has its slot, and is about to be filed.
const UNFILED: State = State::Waiting(Place::Nowhere);
/// The state that `deadlines::try_insert_timer` expects.
const TIMER: State = State::Waiting(Place::Timers);

/// One poll of a wait's future, with all that is needed to begin the wait.
pub(crate) struct Poller<'a> {
    /// The coroutine that is polling.
    pub task: Task,
    /// The waker of this poll. It is the coroutine's own, unless a wrapper such as
    /// `FuturesUnordered` is in between.
    pub waker: &'a Waker,
    /// Which function of the public API made the wait, for snapshots and panic messages.
    pub kind: WaitKind,
    /// Where in the user's source that function was called.
    pub site: Site,
}

impl<'a> Poller<'a> {
    /// Describes the poll that is going on. Panics, naming `kind`, if that is outside a coroutine.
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

    /// Begins a wait on the clock of the scope `clock`. `file` is given the wait once it has its
    /// slot and its number, and must file it and set its state.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(&self, clock: &Rc<Node>, file: impl FnOnce(&Wait)) -> Waiter {
        let (task, kind, site) = (&self.task, self.kind, self.site);
        // The header's slot is always on its coroutine's clock, and by default wakes that
        // coroutine.
        if !task.slot().is_woken_by(self.waker) || !Rc::ptr_eq(task.scope(), clock) {
            return Waiter::detached(Some(task), self.waker, kind, site, clock, file);
        }
        let waiter = Waiter::in_header(self.waker, kind, site, UNFILED)
            .unwrap_or_else(|| Waiter::pooled(clock, Some(task.clone()), kind, site));
        waiter.number_and_file(file);
        waiter.tell_skips(kind);
        waiter
    }

    /// Begins a wait for the next frame of `clock`.
    #[inline(never)]
    pub fn next_frame(&self, clock: &Rc<Node>) -> Waiter {
        list_marked_wait(&self.task);
        self.begin(clock, |wait| list_for_next_frame(wait.clone()))
    }

    /// Begins a wait for `count` frames of the coroutine's scope. A count of 0 is taken as 1.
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

    /// Begins a timer that is due `ahead` nanoseconds from now on `clock`. Even with 0, it ends in
    /// a later frame.
    pub fn timer(&self, clock: &Rc<Node>, ahead: u64) -> Waiter {
        self.begin(clock, |wait| deadlines::insert(wait, Axis::Time, ahead))
    }

    /// Begins a timer that is due after `ahead` nanoseconds of real time, which no pause or scale
    /// affects.
    pub fn real_timer(&self, ahead: u64) -> Waiter {
        self.begin(self.scope(), |wait| deadlines::insert_real(wait, ahead))
    }

    /// Begins a wait for an event. When the event happens, its code must call [`instant::stamp`],
    /// and then pass `list` to [`fire_all`](crate::runtime::wait::target::fire_all). The stamp
    /// shows whether the waiting coroutine caused the event in its present resume. A limit can then
    /// stop a loop that emits a value and reads it, again and again, without ever suspending.
    pub fn listen(&self, list: &WaitList) -> Waiter {
        self.listen_as(list, order::next())
    }

    /// Like [`Self::listen`], but the wait's place in the list is given by `number`, which the
    /// caller took from the [`order`] earlier.
    #[inline]
    pub fn listen_as(&self, list: &WaitList, number: u64) -> Waiter {
        self.begin(self.scope(), |wait| add_to(list, wait, number))
    }

    /// Begins a wait for the next `run_phase` of `phase`.
    pub fn phase(&self, phase: Phase) -> Waiter {
        self.begin(self.scope(), |wait| join_phase_queue(wait, phase))
    }

    /// Begins a wait for a share of the time budget in a later frame.
    pub fn budget(&self) -> Waiter {
        self.begin(self.scope(), join_queue)
    }

    /// Call this before checking whether a wait can end at once. `Ready` means go ahead.
    ///
    /// It returns `Pending` if the coroutine has been cancelled during this poll. It also does if
    /// the wait `counts` toward the limit on waits that end without suspending, and this resume has
    /// reached that limit: see [`instant`]. `waiter` then holds a wait for the next frame, and the
    /// caller must return `Pending` too.
    #[inline]
    pub fn may_check(&self, waiter: &mut Waiter, counts: bool) -> Poll<()> {
        if instant::must_suspend(&self.task, counts) {
            *waiter = self.next_frame(self.scope());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Counts a wait that has ended without suspending toward the limit that [`Self::may_check`]
    /// enforces.
    #[inline]
    pub fn count_instant(&self) {
        instant::count(&self.task);
    }

    /// [`Self::may_check`] and then [`Self::count_instant`], for a wait that is known to be ready.
    /// If `counts` is false, the wait does not count toward the limit. It still counts as one unit
    /// of a skip's work, unless `has_waited` says that this is not the wait's first poll.
    #[inline]
    pub fn end_at_once(&self, waiter: &mut Waiter, counts: bool, has_waited: bool) -> Poll<()> {
        ready!(self.may_check(waiter, counts));
        if counts {
            self.count_instant();
        } else if !has_waited {
            self.task.core().limits.resumes.count_instant_work();
        }
        Poll::Ready(())
    }

    /// The whole poll of a wait that ends once `look` returns `Some`, such as `Watch::until`.
    ///
    /// `look` is called at the first poll, and again after each time that the waits in `list` have
    /// been fired. A limit may put a call off to the next frame, so `look` should change nothing
    /// until it succeeds.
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
        ready!(self.may_check(waiter, is_instant));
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

/// Files a wait in an event's list, at the place that `number` gives.
#[cfg_attr(not(debug_assertions), inline(always))]
fn add_to(list: &WaitList, wait: &Wait, number: u64) {
    wait.set_order(number);
    wait.set_state(State::Waiting(Place::List));
    list.push(wait.clone().into_entry());
}

/// Ways to begin a wait without a [`Poller`]. The shortcuts among them recognise the coroutine by
/// its waker, which takes no call and no counted reference.
impl Waiter {
    /// The shortcut for [`Poller::listen_as`]. It falls back on that method by itself. If a skip's
    /// extra frames might be unable to end a wait of this `kind`, the caller must call
    /// `Waiter::tell_skips` afterwards.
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

    /// The shortcut for [`Poller::timer`] on the coroutine's own clock. `length` is in nanoseconds.
    /// A timer ends slightly early, usually by a millionth of its length, to allow for rounding in
    /// `dt` (see `src/wait/tolerance.rs`). The caller has already taken that allowance off
    /// `length`.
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

    /// Whether [`Self::timer`] can begin a timer on `clock`, with no check of a limit or a cancel.
    /// That is so if `waker` and `clock` are the polled coroutine's own, and the poll has not begun
    /// to count toward a limit (see `PollCounters` in [`instant`]).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_usual_timer(waker: &Waker, clock: &Rc<Node>) -> bool {
        current::task_of(waker)
            .is_some_and(|task| Rc::ptr_eq(task.scope(), clock) && !task.has(bit::HAS_COUNTERS))
    }

    /// Numbers and files a new wait whose state is [`TIMER`], to be due in `length` nanoseconds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn filed_as_timer(mut self, length: u64) -> Self {
        /// Not inlined, or its code would be repeated at each `await`. Its usual path makes no
        /// call. The lease is passed through by value, so that it can stay in a register.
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

    /// Begins a wait in a pooled slot, for any waker and any clock. `poller` is `None` if no
    /// coroutine is polling, as when another runtime awaits a `Handle`.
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
        // File the wait before storing the waker. Cloning another crate's waker runs user code,
        // which may cause the event, and a wait that was not filed yet would miss it.
        waiter.number_and_file(file);
        waiter
            .wait()
            .inspect(|wait| _ = wait.retarget(poller, waker));
        waiter
    }

    /// Gives the wait the next number in the [`order`], and passes it to `file`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number_and_file(&self, file: impl FnOnce(&Wait)) {
        if let Some(wait) = self.wait() {
            wait.set_order(order::next());
            file(wait);
        }
    }
}
