//! Polls one coroutine, and sees to what that leaves.
//!
//! The loops count all of their entries as resumes beforehand, and take back each that leaves the
//! usual path. Their functions are passed `core`, so that it stays in a register.

use super::data::{Core, Task, WaitState, bit};
use super::{budget, exit, next_frame, panics, timers, trace};
use crate::hint::unlikely;
use crate::raw::Polled;

/// Whether neither a pause nor a trace stands in the way of the usual path.
#[inline(always)]
pub(super) fn is_plain(core: &Core, task: &Task) -> bool {
    let is_frozen = || unlikely(core.ready.is_any_paused()) && task.scope.is_frozen();
    !unlikely(trace::is_on()) && !is_frozen()
}

/// Resumes a coroutine off the usual path, and counts that.
#[inline(never)]
pub(super) fn resume(core: &Core, task: Task) {
    let _span = trace::span(&task);
    // A subscriber to the span is user code, and may have cancelled it.
    if let Some(begun) = task.begin_poll(bit::ENDED, 0) {
        core.run.count_resumes(1);
        let polled = begun.poll();
        follow_up(core, task, polled);
    }
}

/// Takes the reference, since a coroutine that waits for the next frame needs one again.
#[inline(always)]
pub(super) fn follow_up(core: &Core, task: Task, polled: Polled) {
    let has_notes = || unlikely(task.has(bit::AFTER_POLL));
    let has_wait = || unlikely(task.wait_state() != WaitState::Free);
    // With one arm for all of the slow cases, every resume would work out which it is.
    match polled {
        Polled::WantsFrame if has_notes() => follow_up_slow(core, task, Polled::WantsFrame),
        Polled::WantsFrame => next_frame::push(core, task),
        Polled::Pending if has_notes() => follow_up_slow(core, task, Polled::Pending),
        Polled::Pending => {}
        Polled::Finished if has_notes() || has_wait() => {
            follow_up_slow(core, task, Polled::Finished)
        }
        Polled::Finished => exit::finish(core, task),
        Polled::Panicked(payload) => follow_up_slow(core, task, Polled::Panicked(payload)),
    }
}

#[cold]
#[inline(never)]
fn follow_up_slow(core: &Core, task: Task, polled: Polled) {
    if matches!(polled, Polled::WantsFrame) || task.wait_state() == WaitState::WantsFrame {
        next_frame::list(&task);
    }
    task.clear(bit::AFTER_POLL);
    let notes = core.run.after_poll.take();
    if notes.is_timed {
        panics::guard_task(&task, || budget::take_reading(core, true));
    }
    match polled {
        Polled::Panicked(payload) => exit::fail(&task, payload),
        Polled::Finished => {
            timers::lower(&task);
            exit::finish(core, task);
        }
        _ if notes.is_cancelled => exit::cancel(&task),
        _ => {}
    }
}
