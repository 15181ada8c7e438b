//! Bounds the waits that end without suspending, so that a loop around one cannot hang a frame.
//!
//! What was ready before a resume began is a finite batch, and passes freely. What the resume has
//! made ready itself, or can take again and again, counts.
//!
//! What the resume that is going on has done that counts toward a bound.
//!
//! Most resumes do nothing of the kind. So the notes are opened only when first needed, and that flags
//! the poll: its waits then take no short cut and leave no mark, and the run loop looks at the notes.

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
/// The same for combinators, which cannot tell a batch from an endless source. It is above any batch
/// that a frame has time for.
const INSTANT_COMBINATORS: u32 = 1 << 20;

/// Whether a wait of this coroutine must suspend without looking: it has been cancelled, or the wait
/// `counts` and this resume has had its fill.
#[inline]
pub(crate) fn must_suspend(task: &Task, counts: bool) -> bool {
    if !task.has(bit::HAS_COUNTERS) || !task.is_being_polled() {
        return false;
    }
    let is_over = counts && counters_of(task).instant_waits >= INSTANT_WAITS;
    if is_over {
        note_deferred(task);
        task.core().limits.resumes.add_instant_work(INSTANT_WAITS);
    }
    is_over || task.has(bit::HALTED)
}

/// Counts a wait that has ended without suspending.
#[inline]
pub(crate) fn count(task: &Task) {
    if task.is_being_polled() {
        change_counters(task, |counters| counters.instant_waits += 1);
    }
}

/// Tells when something became ready. It opens the notes of the resume that is going on, so that
/// [`is_own_doing`] can later see that this resume was the cause.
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

/// Whether a stamp is from the resume that is going on.
#[inline]
pub(crate) fn is_own_doing(task: &Task, stamp: u32) -> bool {
    if !task.is_being_polled() {
        return false;
    }
    let first = order::short(counters_of(task).opened).wrapping_add(1);
    stamp.wrapping_sub(first) <= order::short(order::now()).wrapping_sub(first)
}

/// Whether a wait with this number began in the resume that is going on, after something else in it
/// that counts. So a loop that begins a wait, ends it by hand and polls it again is bounded too.
#[inline]
pub(crate) fn began_in_this_resume(task: &Task, number: u64) -> bool {
    task.has(bit::HAS_COUNTERS) && number > counters_of(task).opened
}

/// Whether a combinator may be polled for the first time. If not, it is polled again in the next run.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn may_enter(waker: &Waker) -> bool {
    !current::has(bit::HAS_COUNTERS) || may_enter_slow(waker.into())
}

#[cold]
fn may_enter_slow(waker: WakerRef) -> bool {
    let Some(task) = &current::task() else {
        return true;
    };
    let counters = counters_of(task);
    let is_over = counters.instant_waits >= INSTANT_WAITS
        || counters.instant_combinators >= INSTANT_COMBINATORS;
    if !task.is_being_polled() || !is_over && !task.has(bit::HALTED) {
        return true;
    }
    use_up_resumes(task);
    (task.core().limits.resumes)
        .add_instant_work(counters.instant_waits + counters.instant_combinators);
    waker.wake_by_ref();
    false
}

/// Counts a combinator that has ended at its first poll.
#[cold]
pub(crate) fn count_instant_combinator() {
    if let Some(task) = current::task().filter(Task::is_being_polled) {
        change_counters(&task, |counters| counters.instant_combinators += 1);
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PollCounters {
    /// Taken from the [`order`] as they were opened.
    pub opened: u64,
    pub instant_waits: u32,
    pub instant_combinators: u32,
    /// It is using up the budget.
    pub is_timed: bool,
}

/// The notes of a coroutine that is being polled, opened if need be.
#[inline]
pub(crate) fn counters_of(task: &Task) -> PollCounters {
    let cell = &task.core().limits.counters;
    if !task.has(bit::HAS_COUNTERS) {
        task.set(bit::HAS_COUNTERS);
        task.flag_poll();
        list_marked_wait(task);
        cell.set(PollCounters {
            opened: order::next(),
            ..PollCounters::default()
        });
    }
    cell.get()
}

#[inline]
pub(crate) fn change_counters(task: &Task, change: impl FnOnce(&mut PollCounters)) {
    let mut counters = counters_of(task);
    change(&mut counters);
    task.core().limits.counters.set(counters);
}

/// For a running coroutine, when others' destructors are about to run inside it.
pub(crate) fn note_interruption(task: &Task) {
    if current::is_polled(task.slot()) {
        // Only a poll that has notes ends in `close`, which forgets this again.
        counters_of(task);
        task.core().limits.interrupted.set(Some(task.clone()));
    }
}

/// The coroutine whose resume is going on, whoever's destructors are running inside that.
pub(crate) fn task_being_resumed(core: &Core) -> Option<Task> {
    let is_it = |task: &Task| current::is_polled(task.slot()) && ptr::eq(&**task.core(), core);
    (current::task().filter(is_it)).or_else(|| cloned(&core.limits.interrupted))
}

/// For a coroutine whose poll has returned.
pub(crate) fn close_counters(task: &Task) -> Option<PollCounters> {
    let counters = task.has(bit::HAS_COUNTERS).then(|| counters_of(task));
    task.clear(bit::HAS_COUNTERS);
    task.core().limits.interrupted.take();
    counters
}
