//! Limits the waits that end without suspending, so that a loop around one cannot hang a frame.
//! Such a loop never returns from its poll, so the resume limit cannot stop it.
//!
//! # What counts
//!
//! A wait does not count if its event happened before the resume began, because there is only a
//! finite number of such events. So a coroutine can read 100,000 queued values from a signal in one
//! resume. A wait counts if the resume itself caused the event, as in a loop that emits a value and
//! then reads it. A wait also counts if it can end any number of times with no new event, as in
//! `loop { wait_until(|| true).await }`.
//!
//! To tell whether this resume caused an event, the event stores a [`stamp`], and the wait that it
//! ends passes the stamp to [`is_from_this_resume`]. A wait that could end at once asks
//! [`must_suspend`] first, and calls [`count`] if it does end.
//!
//! Combinators such as `race` have a separate and much higher limit: see [`may_start_combinator`].
//!
//! # The counters
//!
//! Most resumes do nothing that counts. So a resume's [`PollCounters`] are *opened* only when they
//! are first needed. Opening them flags the poll, which turns off the shortcuts by which waits
//! begin and end unchecked. When a flagged poll returns, the run loop calls [`close_counters`].
//!
//! Being *polled* is narrower than being the current coroutine: a coroutine is also current while
//! its destructors run. Only polls have counters.

use std::ptr;
use std::task::Waker;

use crate::cells::cloned;
use crate::raw::WakerRef;
use crate::runtime::core::Core;
use crate::runtime::limits::{note_deferred, use_up_resumes};
use crate::runtime::task::{Task, bit, current};
use crate::runtime::wait::next_frame::list_marked_wait;
use crate::runtime::wait::order;

/// How many waits that count may end at once in one resume.
const INSTANT_WAITS: u32 = 1024;
/// How many combinators may end at their first poll in one resume. A combinator cannot tell whether
/// its futures are reading a finite queue of values, or would be ready for ever. So this is more
/// values than a coroutine has time to read in one frame.
const INSTANT_COMBINATORS: u32 = 1 << 20;

/// What the poll that is going on has done that counts toward a limit or the budget.
#[derive(Clone, Copy, Default)]
pub(crate) struct PollCounters {
    /// A number that was taken from the [`order`] when the counters were opened. A wait with a
    /// higher number began after that.
    pub opened: u64,
    /// How many waits that count have ended without suspending.
    pub instant_waits: u32,
    /// How many combinators have ended at their first poll.
    pub instant_combinators: u32,
    /// How many values have been emitted to subscriptions: see `sync/signal/storm.rs`.
    pub emitted: u64,
    /// The poll has passed a `yield_if_over_budget`, so its time is being charged to the budget.
    pub is_timed: bool,
}

/// The counters of a coroutine that is being polled. Opens them if they are not open yet.
#[inline]
pub(crate) fn counters_of(task: &Task) -> PollCounters {
    let cell = &task.core().limits.counters;
    if !task.has(bit::HAS_COUNTERS) {
        task.set(bit::HAS_COUNTERS);
        task.flag_poll();
        // File a `next_frame()` wait that is only `Place::Marked`. If the poll returned with that
        // mark, the run loop would take its fast path, which does not close the counters.
        list_marked_wait(task);
        cell.set(PollCounters {
            opened: order::next(),
            ..PollCounters::default()
        });
    }
    cell.get()
}

/// Changes the counters of a coroutine that is being polled, opening them if need be.
#[inline]
pub(crate) fn change_counters(task: &Task, change: impl FnOnce(&mut PollCounters)) {
    let mut counters = counters_of(task);
    change(&mut counters);
    task.core().limits.counters.set(counters);
}

/// Whether a wait of this coroutine must suspend even if it is ready. That is so if the coroutine
/// has been cancelled during this poll, or if the wait `counts` and this resume has reached
/// [`INSTANT_WAITS`]. In the second case, the coroutine is reported as deferred.
#[inline]
pub(crate) fn must_suspend(task: &Task, counts: bool) -> bool {
    if !task.has(bit::HAS_COUNTERS) || !task.is_being_polled() {
        return false;
    }
    let is_over = counts && counters_of(task).instant_waits >= INSTANT_WAITS;
    if is_over {
        note_deferred(task);
        task.core().limits.resumes.add_stopped_work(INSTANT_WAITS);
    }
    is_over || task.has(bit::CANCELLED_IN_POLL)
}

/// Counts a wait that has ended without suspending.
#[inline]
pub(crate) fn count(task: &Task) {
    if task.is_being_polled() {
        change_counters(task, |counters| counters.instant_waits += 1);
        task.core().limits.resumes.count_instant_work();
    }
}

/// Returns a value for "now", which an event stores for [`is_from_this_resume`].
///
/// It also opens the counters of the resume that is going on, if there is one. A resume recognises
/// only the stamps that were made after its counters were opened.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stamp() -> u32 {
    if current::is_any() {
        open_counters();
    }
    order::short(order::now())
}

#[inline(never)]
fn open_counters() {
    if let Some(task) = current::task().filter(Task::is_being_polled) {
        counters_of(&task);
    }
}

/// Whether `stamp` was made during the resume of `task` that is going on.
#[inline]
pub(crate) fn is_from_this_resume(task: &Task, stamp: u32) -> bool {
    if !task.is_being_polled() {
        return false;
    }
    // Stamps wrap round, so this tests `first <= stamp <= now` by distances from `first`.
    let first = order::short(counters_of(task).opened).wrapping_add(1);
    stamp.wrapping_sub(first) <= order::short(order::now()).wrapping_sub(first)
}

/// Whether the wait with this [`order`] number began in the resume that is going on, after its
/// counters were opened.
///
/// Such a wait counts although it has returned `Pending` once. Otherwise a loop could poll a wait
/// by hand, cause its event, await it, and never be stopped.
#[inline]
pub(crate) fn began_in_this_resume(task: &Task, number: u64) -> bool {
    task.has(bit::HAS_COUNTERS) && number > counters_of(task).opened
}

/// Whether a combinator may have its first poll. It may not once this resume has reached either
/// limit, or if the coroutine has been cancelled during this poll.
///
/// If this returns false, `waker` has been woken, and the combinator must return `Pending` without
/// polling any of its futures. If it polled them, a limit that suspends one future would let
/// another win the race.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn may_start_combinator(waker: &Waker) -> bool {
    !current::has(bit::HAS_COUNTERS) || may_start_combinator_slow(waker.into())
}

#[cold]
fn may_start_combinator_slow(waker: WakerRef) -> bool {
    let Some(task) = &current::task() else {
        return true;
    };
    let counters = counters_of(task);
    let is_over = counters.instant_waits >= INSTANT_WAITS
        || counters.instant_combinators >= INSTANT_COMBINATORS;
    if !task.is_being_polled() || !is_over && !task.has(bit::CANCELLED_IN_POLL) {
        return true;
    }
    // With its resumes used up, the coroutine is deferred when this wake reaches stage 4.
    use_up_resumes(task);
    (task.core().limits.resumes)
        .add_stopped_work(counters.instant_waits + counters.instant_combinators);
    waker.wake_by_ref();
    false
}

/// Counts a combinator that has ended at its first poll.
#[cold]
pub(crate) fn count_instant_combinator() {
    if let Some(task) = current::task().filter(Task::is_being_polled) {
        change_counters(&task, |counters| counters.instant_combinators += 1);
        task.core().limits.resumes.count_instant_work();
    }
}

/// Call this before other code runs inside the current coroutine: another coroutine's destructors,
/// or a nested run. It lets [`task_being_resumed`] still find the coroutine.
pub(crate) fn note_interruption(task: &Task) {
    if current::is_polled(task.slot()) {
        // Only a poll with open counters ends in `close_counters`, which clears `interrupted`.
        counters_of(task);
        task.core().limits.interrupted.set(Some(task.clone()));
    }
}

/// The coroutine of `core` whose resume is going on, even while another coroutine's destructors are
/// running inside that resume.
pub(crate) fn task_being_resumed(core: &Core) -> Option<Task> {
    let is_being_resumed =
        |task: &Task| current::is_polled(task.slot()) && ptr::eq(&**task.core(), core);
    (current::task().filter(is_being_resumed)).or_else(|| cloned(&core.limits.interrupted))
}

/// Call this when a poll has returned. Returns its counters, if it opened them.
pub(crate) fn close_counters(task: &Task) -> Option<PollCounters> {
    let counters = task.has(bit::HAS_COUNTERS).then(|| counters_of(task));
    task.clear(bit::HAS_COUNTERS);
    task.core().limits.interrupted.take();
    counters
}
