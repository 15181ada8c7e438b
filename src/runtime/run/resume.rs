//! One resume and what follows it, and the loops that resume queued coroutines.
//!
//! After each poll, [`follow_up`] lists the coroutine for the next frame, leaves it to its new
//! wait, or ends it.
//!
//! Stages 3 and 4 empty the ready queue in *batches*. A [`Batch`] is all that was queued at one
//! moment, and whatever it wakes or spawns forms the next batch.
//!
//! A coroutine could find `core` through its scope. The functions here take it as a parameter all
//! the same, so that it stays in a register during a loop.

use crate::hint::unlikely;
use crate::raw::{Payload, Polled, RefusalMask, drain_ahead};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle;
use crate::runtime::limits::budget;
use crate::runtime::limits::instant::close_counters;
use crate::runtime::pause::parked::{ParkedItem, park_interrupted_wake};
use crate::runtime::pause::release::next_overdue;
use crate::runtime::run::turns;
use crate::runtime::run::turns::FrameWaitAhead;
use crate::runtime::task::current::{enter_span, is_tracing};
use crate::runtime::task::{Task, bit, panics};
use crate::runtime::wait::next_frame::{
    FrameList, IN_FRAME_LIST, add_to_nearest_frame_list, frame_list_entry, list_marked_wait,
};
use crate::runtime::wait::{Place, State, Wait};

/// The state of the slot in a coroutine's header after the usual poll. The coroutine has awaited
/// `next_frame()`, and [`follow_up`] is to put that wait in a frame list.
pub(in crate::runtime) const MARKED: State = State::Waiting(Place::Marked);

/// Resumes a coroutine outside the fast loops, and counts the resume. The caller has checked that
/// its scope may run.
#[inline(never)]
pub(in crate::runtime) fn resume(core: &Core, task: Task) {
    task.scope().recheck_skips();
    let span = enter_span(&task);
    // A `tracing` subscriber is user code, and may have cancelled the coroutine just now.
    let count = |_: &Task| core.limits.resumes.add(1);
    let ended = RefusalMask::new(bit::ENDED);
    if let Ok((task, polled)) = task.into_slot().resume(&ended, 0, MARKED, count) {
        follow_up(core, task, polled, None);
    }
    span.exit();
}

/// Acts on the result of a poll.
///
/// `frame_list` is where the coroutine's frame waits belong, if the caller knows that. If it is a
/// scope's own list, the caller must link the scope afterwards. `task` is passed by value so that
/// the reference can become the list's entry, with no change to its count.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn follow_up(
    core: &Core,
    task: Task,
    polled: Polled,
    frame_list: Option<&FrameList>,
) {
    let has_counters = || unlikely(task.has(bit::HAS_COUNTERS));
    // Each slow case has its own arm. With one arm for all of them, the compiler would work out
    // which case it is in every resume.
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

/// Follows a pending poll that *opened* its `PollCounters`: it began to count toward the limits on
/// one resume (see `limits::instant`). If the coroutine was cancelled during the poll, the cancel
/// takes effect here.
#[cold]
#[inline(never)]
fn after_counted_poll(core: &Core, task: Task) {
    if tidy_up(core, &task) {
        lifecycle::cancel_halted(&task);
    }
}

/// Ends a coroutine that has returned, and that has open counters or a wait still in its header.
/// Such a wait has been moved out of the coroutine, for example as its output, and goes on.
#[cold]
#[inline(never)]
fn finish_slow(core: &Core, task: Task) {
    tidy_up(core, &task);
    lifecycle::finish(core, task.clone());
    lifecycle::refile_header_wait(&task);
}

/// Ends a coroutine whose poll has panicked.
#[cold]
#[inline(never)]
fn fail(core: &Core, task: Task, payload: Payload) {
    tidy_up(core, &task);
    lifecycle::fail(&task, payload);
}

/// Files the header's wait for the next frame if that wait is still [`MARKED`], closes the poll's
/// counters, and charges its time to the budget if it was being timed. Returns whether the
/// coroutine was cancelled during the poll.
fn tidy_up(core: &Core, task: &Task) -> bool {
    list_marked_wait(task);
    let is_halted = task.has(bit::CANCELLED_IN_POLL);
    task.clear(bit::CANCELLED_IN_POLL);
    if close_counters(task).is_some_and(|counters| counters.is_timed) {
        panics::catch_for_task(task, || budget::take_reading(core, true));
    }
    is_halted
}

/// Coroutines that have been taken from the ready queue, and are still to be resumed. They keep
/// their `QUEUED` bit until then, so a further wake does not queue them twice.
#[derive(Default)]
pub(crate) struct Batch(pub Vec<Task>);

impl Batch {
    /// Takes all that is queued. The batch must be empty.
    #[inline]
    pub fn gather(&mut self, core: &Core) {
        if !core.queue.is_empty() {
            core.queue.take_into(&mut self.0);
        }
    }

    /// Resumes, ahead of stage 1, the coroutines in this batch whose wakes missed a pass because of
    /// a pause. The others stay for stage 3.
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

    /// Runs this batch, which may be empty, as stage 3. Then runs stage 4: batch after batch, until
    /// the ready queue is empty. The resume limit makes sure that the queue does become empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run_all(&mut self, core: &Core) {
        if !self.0.is_empty() || !core.queue.is_empty() || core.slow_paths.has(SlowPath::Overdue) {
            self.run_all_slow(core);
        }
    }

    #[inline(never)]
    fn run_all_slow(&mut self, core: &Core) {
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

    /// Resumes each coroutine in this batch. `IS_LIMITED` is true in stage 4, whose resumes count
    /// toward the resume limit.
    #[inline]
    fn run<const IS_LIMITED: bool>(&mut self, core: &Core) {
        // While `has_watched_scenes` is true, some skip must be told of each resume in its scope.
        // Only the slow paths do that, so choose the loop that leaves every resume to them.
        match core.slow_paths.has(SlowPath::MayBeBlocked) && !core.tree.has_watched_scenes() {
            true => self.run_each::<IS_LIMITED, true>(core),
            false => self.run_each::<IS_LIMITED, false>(core),
        }
    }

    /// The loop of [`Self::run`]. With `ASKS_SCOPES`, it asks each coroutine's scope whether that scope
    /// may run, and which frame list it uses. Without, it leaves every coroutine to [`run_slow`] while
    /// any slow path is on.
    #[inline(never)]
    fn run_each<const IS_LIMITED: bool, const ASKS_SCOPES: bool>(&mut self, core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.add(self.0.len());
        drain_ahead(&mut self.0, FrameWaitAhead, |task| {
            if unlikely(is_tracing())
                || IS_LIMITED && resumes.is_reached(&task)
                || ASKS_SCOPES && !task.scope().may_run()
            {
                return run_slow(core, task.into_slot(), IS_LIMITED);
            }
            let charge = |task: &Task| {
                if IS_LIMITED {
                    resumes.charge(task);
                }
            };
            let (refusals, frame_list) = match ASKS_SCOPES {
                true => (&core.slow_paths.of_unblocked, None),
                // This mask refuses every coroutine while any scope has a frame list of its own. So
                // a coroutine that it accepts uses the main list.
                false => (&core.slow_paths.of_any, Some(core.tree.main_frame_list())),
            };
            let (slot, in_queue) = (task.into_slot(), bit::QUEUED | bit::DELAYED);
            match slot.resume(refusals, in_queue, MARKED, charge) {
                Ok((task, polled)) => follow_up(core, task, polled, frame_list),
                Err(slot) => run_slow(core, slot, IS_LIMITED),
            }
        });
    }
}

/// Handles an entry that the batch's loop has counted as a resume, but could not resume itself.
/// `slot` is the one in the queued coroutine's header.
#[cold]
#[inline(never)]
fn run_slow(core: &Core, slot: Wait, is_limited: bool) {
    core.limits.resumes.take_back();
    run_overdue(core);
    if let Some(task) = slot.into_task() {
        run_any(core, task, is_limited);
    }
}

/// Handles any entry of the ready queue: drops it if the coroutine has ended, parks it if the scope
/// may not run, defers it if `is_limited` and the resume limit is reached, and otherwise resumes
/// the coroutine.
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

/// Runs the overdue work that the end of a pause has released, if there is any. The loops call this
/// before their next entry, since overdue work comes before all that fell due later.
///
/// Overdue wakes count toward the resume limit, so coroutines that keep pausing and unpausing each
/// other cannot hang the run. Overdue turns do not count.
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
                ParkedItem::Turn(entry) | ParkedItem::QueuedWait(entry) => {
                    turns::take_unblocked(core, entry.slot);
                }
                ParkedItem::Scene(_) => unreachable!("the note of a skip is never overdue"),
            }
        }
    }

    if core.slow_paths.has(SlowPath::Overdue) {
        slow(core);
    }
}
