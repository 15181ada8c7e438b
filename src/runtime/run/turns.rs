//! A wait's *turn*: it ends, and whoever waits is resumed at once, without being queued.

use crate::hint::unlikely;
use crate::raw::{Lookahead, RefusalMask, drain_ahead};
use crate::runtime::core::{Core, SlowPath, SlowPaths, UNUSUAL_BITS};
use crate::runtime::pause::parked::park_turn;
use crate::runtime::pause::permission::blocker_of_turn;
use crate::runtime::run::prefetch::{Guarded, Mover, Sleeper, are_guarded};
use crate::runtime::run::resume;
use crate::runtime::run::resume::run_overdue;
use crate::runtime::task::current::is_tracing;
use crate::runtime::task::{Record, Task, bit};
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::next_frame::FrameList;
use crate::runtime::wait::target::{Wakes, wake_foreign};
use crate::runtime::wait::{State, Wait};

/// Step 1, for waits that were taken from the executor's own lane. All were admitted then, and until
/// something disturbs that, no scope needs to be asked.
#[inline]
pub(in crate::runtime) fn of_main_frame_list(core: &Core, turns: &mut Vec<Entry>) {
    take_in_main_frame_list(core, turns, Mover, |slow_paths| &slow_paths.of_unblocked);
}

/// The same for a scope's lane, which the caller must link afterwards.
#[inline(never)]
pub(in crate::runtime) fn of_own_frame_list(
    core: &Core,
    turns: &mut Vec<Entry>,
    frame_list: &FrameList,
) {
    take_all(
        core,
        turns,
        Mover,
        frame_list,
        &core.slow_paths.of_unblocked,
    );
}

/// Step 2, and step 1 for waits of any lanes.
#[inline]
pub(in crate::runtime) fn of_any(core: &Core, turns: &mut Vec<Entry>) {
    take_in_main_frame_list(core, turns, Sleeper, |slow_paths| &slow_paths.of_any);
}

/// For turns whose coroutines usually belong to the executor's own lane. `obstacles` is a function,
/// so that the loop reaches them from `core` and needs no register for them.
#[inline]
fn take_in_main_frame_list(
    core: &Core,
    turns: &mut Vec<Entry>,
    usual: impl Lookahead<Record>,
    refusals: impl Fn(&SlowPaths) -> &RefusalMask,
) {
    #[inline(never)]
    fn with(
        ahead: impl Lookahead<Record>,
        core: &Core,
        turns: &mut Vec<Entry>,
        refusals: impl Fn(&SlowPaths) -> &RefusalMask,
    ) {
        let frame_list = core.tree.main_frame_list();
        take_all(core, turns, ahead, frame_list, refusals(&core.slow_paths));
    }

    match are_guarded(core, turns) {
        true => with(Guarded, core, turns, refusals),
        false => with(usual, core, turns, refusals),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn take_all(
    core: &Core,
    turns: &mut Vec<Entry>,
    ahead: impl Lookahead<Record>,
    frame_list: &FrameList,
    refusals: &RefusalMask,
) {
    core.limits.resumes.add(turns.len());
    drain_ahead(
        turns,
        ahead,
        #[cfg_attr(not(debug_assertions), inline(always))]
        |entry| take(core, entry, frame_list, refusals),
    );
}

/// The turn of the first in a line, which is known to be admitted.
pub(in crate::runtime) fn take_first_in(core: &Core, queue: &WaitList) {
    if let Some(entry) = queue.pop() {
        // A wait that has changed hands has an old entry for each time.
        entry.slot.leave_lists_for_good();
        take_unblocked(core, entry.slot);
    }
    run_overdue(core);
}

/// For an entry that has been counted as a resume. Without any of `obstacles`, it is in `lane`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take(core: &Core, entry: Entry, frame_list: &FrameList, refusals: &RefusalMask) {
    if unlikely(!entry.is_live()) || unlikely(is_tracing()) {
        return take_slow(core, entry);
    }
    take_in_header(core, entry, Some(frame_list), refusals, take_with_checks);
}

#[cold]
#[inline(never)]
fn take_with_checks(core: &Core, entry: Entry) {
    if core.slow_paths.has(SlowPath::Overdue) || !entry.slot.scope().may_run() {
        return take_slow(core, entry);
    }
    take_in_header(
        core,
        entry,
        None,
        &RefusalMask::new(UNUSUAL_BITS),
        take_slow,
    );
}

/// The usual turn: that of a live wait in the header of the coroutine that it wakes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take_in_header(
    core: &Core,
    Entry { number, slot }: Entry,
    frame_list: Option<&FrameList>,
    refusals: &RefusalMask,
    otherwise: impl FnOnce(&Core, Entry),
) {
    let fire = |task: &Task| task.slot().set_state(State::Fired);
    match slot.resume(refusals, 0, resume::MARKED, fire) {
        Ok((task, polled)) => resume::follow_up(core, task, polled, frame_list),
        Err(slot) => otherwise(core, Entry { number, slot }),
    }
}

#[cold]
#[inline(never)]
fn take_slow(core: &Core, entry: Entry) {
    core.limits.resumes.take_back();
    run_overdue(core);
    if !entry.is_live() {
        return;
    }
    core.note_silent_change();
    match blocker_of_turn(&entry.slot) {
        Some(scope) => park_turn(&scope, entry),
        None => take_unblocked(core, entry.slot),
    }
}

/// The turn of any wait that has left its list, and that nothing blocks.
#[inline]
pub(in crate::runtime) fn take_unblocked(core: &Core, wait: Wait) {
    wait.set_state(State::Fired);
    let Wakes {
        mut live_poller,
        foreign,
    } = wait.take_wakes();
    if let Some(waker) = foreign {
        // The waker belongs to something like `FuturesUnordered`. If it passes the wake on to the
        // coroutine, that runs now, or a later timer could be ready first.
        let was_queued = live_poller
            .as_ref()
            .is_some_and(|live_poller| live_poller.has(bit::QUEUED));
        wake_foreign(&wait, live_poller.as_ref(), waker);
        live_poller = live_poller
            .filter(|live_poller| live_poller.has(bit::QUEUED) && live_poller.scope().may_run());
        if let Some(live_poller) = live_poller.as_ref().filter(|_| !was_queued) {
            core.queue.remove(live_poller);
        }
    }
    drop(wait);
    if let Some(live_poller) = live_poller.filter(|live_poller| !live_poller.has(bit::ENDED)) {
        resume::resume(core, live_poller);
    }
}
