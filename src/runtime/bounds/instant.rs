//! Bounds the waits that end without suspending, so that a loop around one cannot hang a frame.
//!
//! What was ready before a resume began is a finite batch, and passes freely. What the resume has
//! made ready itself, or can take again and again, counts.

use std::task::Waker;

use super::{limit, notes};
use crate::raw::WakerRef;
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::current;
use crate::runtime::wait::order;

/// How many waits that count may end at once in one resume.
const INSTANT_WAITS: u32 = 1024;
/// The same for combinators, which cannot tell a batch from an endless source. It is above any batch
/// that a frame has time for.
const OPAQUE_PASSES: u32 = 1 << 20;

/// Whether a wait of this coroutine must suspend without looking: it has been cancelled, or the wait
/// `counts` and this resume has had its fill.
#[inline]
pub(crate) fn must_suspend(task: &Task, counts: bool) -> bool {
    if !task.has(bit::NOTES) || !task.is_being_polled() {
        return false;
    }
    let is_over = counts && notes::of(task).instant_waits >= INSTANT_WAITS;
    if is_over {
        limit::note_deferred(task);
        task.core().limits.resumes.add_spins(INSTANT_WAITS);
    }
    is_over || task.has(bit::HALTED)
}

/// Counts a wait that has ended without suspending.
#[inline]
pub(crate) fn count(task: &Task) {
    if task.is_being_polled() {
        notes::change(task, |notes| notes.instant_waits += 1);
    }
}

/// Tells when something became ready. It opens the notes of the resume that is going on, so that
/// [`is_own_doing`] can later see that this resume was the cause.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stamp() -> u32 {
    if current::is_any() {
        open_notes();
    }
    order::short(order::now())
}

#[inline(never)]
fn open_notes() {
    if let Some(task) = current::task().filter(Task::is_being_polled) {
        notes::of(&task);
    }
}

/// Whether a stamp is from the resume that is going on.
#[inline]
pub(crate) fn is_own_doing(task: &Task, stamp: u32) -> bool {
    if !task.is_being_polled() {
        return false;
    }
    let first = order::short(notes::of(task).opened).wrapping_add(1);
    stamp.wrapping_sub(first) <= order::short(order::now()).wrapping_sub(first)
}

/// Whether a wait with this number began in the resume that is going on, after something else in it
/// that counts. So a loop that begins a wait, ends it by hand and polls it again is bounded too.
#[inline]
pub(crate) fn began_in_this_resume(task: &Task, number: u64) -> bool {
    task.has(bit::NOTES) && number > notes::of(task).opened
}

/// Whether a combinator may be polled for the first time. If not, it is polled again in the next run.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn may_enter(waker: &Waker) -> bool {
    !current::has(bit::NOTES) || may_enter_slow(waker.into())
}

#[cold]
fn may_enter_slow(waker: WakerRef) -> bool {
    let Some(task) = &current::task() else {
        return true;
    };
    let notes = notes::of(task);
    let is_over = notes.instant_waits >= INSTANT_WAITS || notes.opaque_passes >= OPAQUE_PASSES;
    if !task.is_being_polled() || !is_over && !task.has(bit::HALTED) {
        return true;
    }
    limit::use_up_resumes(task);
    (task.core().limits.resumes).add_spins(notes.instant_waits + notes.opaque_passes);
    waker.wake_by_ref();
    false
}

/// Counts a combinator that has ended at its first poll.
#[cold]
pub(crate) fn count_opaque() {
    if let Some(task) = current::task().filter(Task::is_being_polled) {
        notes::change(&task, |notes| notes.opaque_passes += 1);
    }
}
