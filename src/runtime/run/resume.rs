//! Polls one coroutine, and sees to what that leaves.
//!
//! The loops' functions are passed `core`, so that it stays in a register.
//!
//! Empties the ready queue in *batches*: each is all that the one before has queued.

use crate::hint::unlikely;
use crate::raw::{Payload, Polled, RefusalMask, drain_ahead};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle;
use crate::runtime::limits::budget;
use crate::runtime::limits::instant::close_counters;
use crate::runtime::pause::parked::{ParkedItem, park_interrupted_wake};
use crate::runtime::pause::release::next_overdue;
use crate::runtime::run::prefetch::Mover;
use crate::runtime::run::turns;
use crate::runtime::task::current::{enter_span, is_tracing};
use crate::runtime::task::{Task, bit, panics};
use crate::runtime::wait::next_frame::{
    FrameList, IN_FRAME_LIST, add_to_nearest_frame_list, frame_list_entry, list_marked_wait,
};
use crate::runtime::wait::{Place, State, Wait};

/// What the usual poll leaves in its slot.
pub(in crate::runtime) const MARKED: State = State::Waiting(Place::Marked);

/// Resumes a coroutine that is admitted, off the usual path, and counts that.
#[inline(never)]
pub(in crate::runtime) fn resume(core: &Core, task: Task) {
    let span = enter_span(&task);
    // A subscriber to the span is user code, and may have cancelled it.
    let count = |_: &Task| core.limits.resumes.add(1);
    let ended = RefusalMask::new(bit::ENDED);
    if let Ok((task, polled)) = task.into_slot().resume(&ended, 0, MARKED, count) {
        follow_up(core, task, polled, None);
    }
    span.exit();
}

/// `lane` is the coroutine's, if the caller knows it and will link it. This takes the reference,
/// since a coroutine that waits for the next frame needs one again.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn follow_up(
    core: &Core,
    task: Task,
    polled: Polled,
    frame_list: Option<&FrameList>,
) {
    let has_counters = || unlikely(task.has(bit::HAS_COUNTERS));
    // With one arm for all of the slow cases, every resume would work out which it is.
    match polled {
        Polled::Usual => {
            debug_assert!(!has_counters());
            task.slot().set_state(IN_FRAME_LIST);
            match frame_list {
                Some(frame_list) => frame_list.push_frame_wait_unlinked(frame_list_entry(task)),
                None => add_to_nearest_frame_list(core, task),
            }
        }
        Polled::Pending => {}
        Polled::Flagged => after_counted_poll(core, task),
        Polled::Finished if has_counters() || unlikely(task.slot().lease_state().is_some()) => {
            finish_slow(core, task);
        }
        Polled::Finished => lifecycle::finish(core, task),
        Polled::Panicked(payload) => fail(core, task, payload),
    }
}

#[cold]
#[inline(never)]
fn after_counted_poll(core: &Core, task: Task) {
    if tidy_up(core, &task) {
        lifecycle::cancel(&task);
    }
}

#[cold]
#[inline(never)]
fn finish_slow(core: &Core, task: Task) {
    tidy_up(core, &task);
    lifecycle::finish(core, task.clone());
    lifecycle::settle_own_wait(&task);
}

#[cold]
#[inline(never)]
fn fail(core: &Core, task: Task, payload: Payload) {
    tidy_up(core, &task);
    lifecycle::fail(&task, payload);
}

/// Sees to the mark and the notes that a poll has left. Returns whether it was cancelled meanwhile.
fn tidy_up(core: &Core, task: &Task) -> bool {
    list_marked_wait(task);
    let is_halted = task.has(bit::HALTED);
    task.clear(bit::HALTED);
    if close_counters(task).is_some_and(|counters| counters.is_timed) {
        panics::guard_task(task, || budget::take_reading(core, true));
    }
    is_halted
}

/// Entries that have been taken from the ready queue.
#[derive(Default)]
pub(crate) struct Batch(pub Vec<Task>);

impl Batch {
    /// Takes all that is queued. The last batch must have been run.
    #[inline]
    pub fn gather(&mut self, core: &Core) {
        core.queue.take_into(&mut self.0);
    }

    /// Step 3, if that has been gathered and not run yet, and step 4.
    pub fn run_all(&mut self, core: &Core) {
        if !self.0.is_empty() {
            self.run::<false>(core);
        }
        loop {
            run_overdue(core);
            if core.queue.is_empty() {
                break;
            }
            self.gather(core);
            core.limits.resumes.begin_batch();
            self.run::<true>(core);
        }
        core.limits.resumes.leave_stage_four();
        core.queue.use_larger(&mut self.0);
    }

    #[inline(never)]
    fn run<const IS_LIMITED: bool>(&mut self, core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.add(self.0.len());
        drain_ahead(&mut self.0, Mover, |task| {
            if unlikely(is_tracing()) || IS_LIMITED && resumes.is_reached(&task) {
                return run_slow(core, task.into_slot(), IS_LIMITED);
            }
            let charge = |task: &Task| {
                if IS_LIMITED {
                    resumes.charge(task);
                }
            };
            let (slot, in_queue) = (task.into_slot(), bit::QUEUED | bit::DELAYED);
            match slot.resume(&core.slow_paths.of_any, in_queue, MARKED, charge) {
                Ok((task, polled)) => {
                    follow_up(core, task, polled, Some(core.tree.main_frame_list()))
                }
                Err(slot) => run_slow(core, slot, IS_LIMITED),
            }
        });
    }
}

/// For the slot in a queued coroutine's header.
#[cold]
#[inline(never)]
fn run_slow(core: &Core, slot: Wait, is_limited: bool) {
    core.limits.resumes.take_back();
    run_overdue(core);
    if let Some(task) = slot.into_task() {
        run_any(core, task, is_limited);
    }
}

/// Sees to any entry of the ready queue.
#[inline]
pub(in crate::runtime) fn run_any(core: &Core, task: Task, is_limited: bool) {
    let resumes = &core.limits.resumes;
    if task.has(bit::ENDED) {
        return;
    }
    task.clear(bit::DELAYED);
    if !task.scope().may_run() {
        return park_interrupted_wake(task);
    }
    if is_limited {
        if resumes.is_reached(&task) {
            return resumes.defer(task);
        }
        resumes.charge(&task);
    }
    task.clear(bit::QUEUED);
    resume(core, task);
}

/// Runs the overdue work that pauses have released, if there is any.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn run_overdue(core: &Core) {
    #[cold]
    fn slow(core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.leave_stage_four();
        while let Some(item) = next_overdue(core) {
            match item {
                ParkedItem::Wake(task) => {
                    resumes.begin_batch();
                    run_any(core, task, true);
                    resumes.leave_stage_four();
                }
                ParkedItem::Turn(entry) | ParkedItem::TurnQueue(entry) => {
                    turns::take_unblocked(core, entry.slot);
                }
            }
        }
    }

    if core.slow_paths.has(SlowPath::Overdue) {
        slow(core);
    }
}

impl Batch {
    /// Step 0: those of step 3 that a pause has made miss a run.
    #[cold]
    pub fn run_delayed(&mut self, core: &Core) {
        self.0.retain(|task| {
            let is_delayed = task.has(bit::DELAYED);
            if is_delayed {
                run_overdue(core);
                run_any(core, task.clone(), false);
            }
            !is_delayed
        });
    }
}
