//! Polls one coroutine, and sees to what that leaves.
//!
//! The loops' functions are passed `core`, so that it stays in a register.

use crate::hint::unlikely;
use crate::raw::{Obstacles, Payload, Polled};
use crate::runtime::bounds::{budget, notes};
use crate::runtime::core::Core;
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::ready::frames;
use crate::runtime::scope::Lane;
use crate::runtime::wait::{Place, State};
use crate::runtime::{panics, task, trace};

/// What the usual poll leaves in its slot.
pub(super) const MARKED: State = State::Waiting(Place::Marked);

/// Resumes a coroutine that is admitted, off the usual path, and counts that.
#[inline(never)]
pub(super) fn resume(core: &Core, task: Task) {
    let span = trace::span(&task);
    // A subscriber to the span is user code, and may have cancelled it.
    let count = |_: &Task| core.limits.resumes.add(1);
    let ended = Obstacles::new(bit::ENDED);
    if let Ok((task, polled)) = task.into_slot().resume(&ended, 0, MARKED, count) {
        follow_up(core, task, polled, None);
    }
    span.exit();
}

/// `lane` is the coroutine's, if the caller knows it and will link it. This takes the reference,
/// since a coroutine that waits for the next frame needs one again.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn follow_up(core: &Core, task: Task, polled: Polled, lane: Option<&Lane>) {
    let has_notes = || unlikely(task.has(bit::NOTES));
    // With one arm for all of the slow cases, every resume would work out which it is.
    match polled {
        Polled::Usual => {
            debug_assert!(!has_notes());
            task.slot().set_state(frames::LISTED);
            match lane {
                Some(lane) => lane.push_frame_wait_unlinked(frames::entry_for(task)),
                None => frames::list_in_lane(core, task),
            }
        }
        Polled::Pending => {}
        Polled::Flagged => after_notes(core, task),
        Polled::Finished if has_notes() || unlikely(task.slot().lease_state().is_some()) => {
            finish_slow(core, task);
        }
        Polled::Finished => task::finish(core, task),
        Polled::Panicked(payload) => fail(core, task, payload),
    }
}

#[cold]
#[inline(never)]
fn after_notes(core: &Core, task: Task) {
    if tidy_up(core, &task) {
        task::cancel(&task);
    }
}

#[cold]
#[inline(never)]
fn finish_slow(core: &Core, task: Task) {
    tidy_up(core, &task);
    task::finish(core, task.clone());
    task::settle_own_wait(&task);
}

#[cold]
#[inline(never)]
fn fail(core: &Core, task: Task, payload: Payload) {
    tidy_up(core, &task);
    task::fail(&task, payload);
}

/// Sees to the mark and the notes that a poll has left. Returns whether it was cancelled meanwhile.
fn tidy_up(core: &Core, task: &Task) -> bool {
    frames::list_marked(task);
    let is_halted = task.has(bit::HALTED);
    task.clear(bit::HALTED);
    if notes::close(task).is_some_and(|notes| notes.is_timed) {
        panics::guard_task(task, || budget::take_reading(core, true));
    }
    is_halted
}
