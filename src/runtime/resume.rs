//! Resumes one coroutine: for the turn of a wait, or from the ready queue.

use super::data::{Core, Expiring, Record, Task, WaitState, bit};
use super::ready::{self, Reason};
use super::{budget, exit, next_frame, panics, route, timers, trace};
use crate::hint::unlikely;
use crate::raw::{Begun, Payload, Polled};
use crate::values::{TickReport, WaitKind};

/// Polls the coroutines of one run, and keeps its tally.
///
/// Methods that are inlined into loops are passed `core` as well, so that it stays in a register,
/// and do not count their resume: the loop has counted all of its entries beforehand.
pub(super) struct Resumer<'a> {
    pub core: &'a Core,

    pub report: TickReport,
}

impl Resumer<'_> {
    /// Ends a wait that is due and has left its list, and resumes whoever waits.
    #[inline(always)]
    pub fn take_turn(&mut self, core: &Core, slot: Task) {
        if is_plain(core, &slot) {
            if let Some(poll) = slot.begin_turn(bit::ENDED | bit::ROUTED) {
                let outcome = poll_and_suspend(poll, &slot);
                return self.follow_up(core, slot, outcome);
            }
        }
        self.take_counted_turn(slot);
    }

    /// A timer's turn. An interval wants to know in which tick that came.
    #[inline(always)]
    pub fn take_timer_turn(&mut self, core: &Core, slot: Task) {
        if unlikely(slot.wait_kind() == WaitKind::Interval) {
            self.take_counted_turn(slot);
        } else {
            self.take_turn(core, slot);
        }
    }

    #[cold]
    #[inline(never)]
    fn take_counted_turn(&mut self, slot: Task) {
        self.report.resumed -= 1;
        self.take_any_turn(slot, Reason::Turn);
    }

    #[inline(never)]
    pub fn take_any_turn(&mut self, slot: Task, reason: Reason) {
        if slot.expire() {
            return;
        }
        let mut owner = route::owner(&slot);
        let is_any_paused = self.core.ready.is_any_paused();
        let hold = |owner: &Task| ready::hold_if_frozen(&owner.scope, &slot, reason);
        // A foreign waker may serve coroutines that are not paused, as that of `Shared` does.
        if is_any_paused && !route::is_foreign(&slot) && owner.as_ref().is_some_and(hold) {
            if slot.wait_state() == WaitState::Listed {
                slot.set_wait_state(WaitState::Kept);
            }
            return;
        }
        slot.set_wait_state(WaitState::Fired);
        let foreign = route::take(&slot).filter(|route| route.waker.is_some());
        slot.key.set(self.core.tick.get());
        if let Some(route) = foreign {
            // The waker belongs to something like `FuturesUnordered`. If it passes the wake on to
            // the coroutine, that runs now, or a later timer could be ready first.
            let was_queued = owner.as_ref().is_some_and(|owner| owner.has(bit::QUEUED));
            route::wake(&slot, route);
            owner = owner.filter(|owner| {
                owner.has(bit::QUEUED) && !owner.has(bit::ENDED) && !owner.scope.is_frozen()
            });
            owner
                .iter()
                .filter(|_| !was_queued)
                .for_each(ready::unqueue);
        }
        if let Some(owner) = owner {
            self.resume(owner);
        }
    }

    /// Resumes a live coroutine, and counts that.
    #[inline(never)]
    pub fn resume(&mut self, task: Task) {
        let _span = trace::span(&task);
        // A subscriber to the span is user code, and may have cancelled it.
        if let Some(poll) = task.begin_poll(bit::ENDED) {
            self.report.resumed += 1;
            let outcome = poll_and_suspend(poll, &task);
            self.follow_up(self.core, task, outcome);
        }
    }

    /// Takes the reference, since a coroutine that waits for the next frame needs one again.
    #[inline(always)]
    pub fn follow_up(&mut self, core: &Core, task: Task, outcome: Outcome) {
        match outcome {
            Outcome::WantsFrame => next_frame::push(core, task),
            Outcome::Waits => {}
            Outcome::Finished => self.finish(core, task),
            Outcome::Noted => self.settle(task, false, None),
            Outcome::FinishedUnusually => self.settle(task, true, None),
            Outcome::Panicked(payload) => self.settle(task, false, Some(payload)),
        }
    }

    #[inline(always)]
    fn finish(&mut self, core: &Core, task: Task) {
        self.report.finished += 1;
        exit::finish(core, task);
    }

    #[cold]
    #[inline(never)]
    fn settle(&mut self, task: Task, has_finished: bool, panic: Option<Payload>) {
        if task.wait_state() == WaitState::WantsFrame {
            next_frame::list(task.clone());
        }
        task.clear(bit::AFTER_POLL);
        let notes = self.core.run.after_poll.take();
        if notes.is_timed {
            panics::guard_task(&task, || budget::take_reading(self.core, true));
        }
        match panic {
            Some(payload) => exit::fail(&task, payload),
            None if has_finished => {
                timers::lower(&task);
                self.finish(self.core, task);
            }
            None if notes.is_cancelled => exit::cancel(&task),
            None => {}
        }
    }
}

/// Whether neither a pause nor a trace stands in the way of the usual path.
#[inline(always)]
pub(super) fn is_plain(core: &Core, task: &Task) -> bool {
    !unlikely(trace::is_on()) && !(unlikely(core.ready.is_any_paused()) && task.scope.is_frozen())
}

/// What is left to do after a poll.
pub(super) enum Outcome {
    WantsFrame,
    Waits,
    Finished,
    /// It is pending, and has left `AfterPoll` work.
    Noted,
    /// With such work, or with its slot in use.
    FinishedUnusually,
    Panicked(Payload),
}

#[inline(always)]
pub(super) fn poll_and_suspend(poll: Begun<Record>, task: &Task) -> Outcome {
    let has_notes = || unlikely(task.has(bit::AFTER_POLL));
    match poll.poll() {
        Polled::Pending(poll, WaitState::WantsFrame) if !has_notes() => {
            task.set_wait_state(WaitState::NextFrame);
            poll.suspend();
            Outcome::WantsFrame
        }
        Polled::Pending(poll, _) => {
            poll.suspend();
            if has_notes() {
                Outcome::Noted
            } else {
                Outcome::Waits
            }
        }
        Polled::Finished if has_notes() || unlikely(task.wait_state() != WaitState::Free) => {
            Outcome::FinishedUnusually
        }
        Polled::Finished => Outcome::Finished,
        Polled::Panicked(payload) => Outcome::Panicked(payload),
    }
}
