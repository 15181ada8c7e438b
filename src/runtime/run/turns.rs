//! A wait's *turn*: it ends, and whoever waits is resumed at once, without being queued.

use crate::hint::unlikely;
use crate::raw::Lookahead;
use crate::raw::Obstacles;
use crate::raw::drain_ahead;
use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::core::Detours;
use crate::runtime::core::UNUSUAL_BITS;
use crate::runtime::pause::catch_up::run_overdue;
use crate::runtime::pause::parked::park_turn;
use crate::runtime::pause::permission::blocker_of_turn;
use crate::runtime::run::prefetch::Guarded;
use crate::runtime::run::prefetch::Mover;
use crate::runtime::run::prefetch::Sleeper;
use crate::runtime::run::prefetch::are_guarded;
use crate::runtime::run::resume;
use crate::runtime::task::Record;
use crate::runtime::task::Task;
use crate::runtime::task::bit;
use crate::runtime::task::current::is_tracing;
use crate::runtime::wait::State;
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::next_frame::Lane;
use crate::runtime::wait::target::Wakes;
use crate::runtime::wait::target::wake_foreign;



/// Step 1, for waits that were taken from the executor's own lane. All were admitted then, and until
/// something disturbs that, no scope needs to be asked.
#[inline]
pub(in crate::runtime) fn of_top_lane(core: &Core, turns: &mut Vec<Entry>) {
    take_in_top_lane(core, turns, Mover, |detours| &detours.of_admitted);
}

/// The same for a scope's lane, which the caller must link afterwards.
#[inline(never)]
pub(in crate::runtime) fn of_lane(core: &Core, turns: &mut Vec<Entry>, lane: &Lane) {
    take_all(core, turns, Mover, lane, &core.detours.of_admitted);
}

/// Step 2, and step 1 for waits of any lanes.
#[inline]
pub(in crate::runtime) fn of_any(core: &Core, turns: &mut Vec<Entry>) {
    take_in_top_lane(core, turns, Sleeper, |detours| &detours.of_any);
}

/// For turns whose coroutines usually belong to the executor's own lane. `obstacles` is a function,
/// so that the loop reaches them from `core` and needs no register for them.
#[inline]
fn take_in_top_lane(
    core: &Core,
    turns: &mut Vec<Entry>,
    usual: impl Lookahead<Record>,
    obstacles: impl Fn(&Detours) -> &Obstacles,
) {
    #[inline(never)]
    fn with(
        ahead: impl Lookahead<Record>,
        core: &Core,
        turns: &mut Vec<Entry>,
        obstacles: impl Fn(&Detours) -> &Obstacles,
    ) {
        let lane = core.tree.top_lane();
        take_all(core, turns, ahead, lane, obstacles(&core.detours));
    }

    match are_guarded(core, turns) {
        true => with(Guarded, core, turns, obstacles),
        false => with(usual, core, turns, obstacles),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn take_all(
    core: &Core,
    turns: &mut Vec<Entry>,
    ahead: impl Lookahead<Record>,
    lane: &Lane,
    obstacles: &Obstacles,
) {
    core.limits.resumes.add(turns.len());
    drain_ahead(
        turns,
        ahead,
        #[cfg_attr(not(debug_assertions), inline(always))]
        |entry| take(core, entry, lane, obstacles),
    );
}

/// The turn of the first in a line, which is known to be admitted.
pub(in crate::runtime) fn take_first_in(core: &Core, line: &WaitList) {
    if let Some(entry) = line.pop() {
        // A wait that has changed hands has an old entry for each time.
        entry.slot.leave_lists_for_good();
        take_admitted(core, entry.slot);
    }
    run_overdue(core);
}

/// For an entry that has been counted as a resume. Without any of `obstacles`, it is in `lane`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take(core: &Core, entry: Entry, lane: &Lane, obstacles: &Obstacles) {
    if unlikely(!entry.is_live()) || unlikely(is_tracing()) {
        return take_slow(core, entry);
    }
    take_in_header(core, entry, Some(lane), obstacles, take_with_detours);
}

#[cold]
#[inline(never)]
fn take_with_detours(core: &Core, entry: Entry) {
    if core.detours.has(Detour::Overdue) || !entry.slot.scope().is_admitted() {
        return take_slow(core, entry);
    }
    take_in_header(core, entry, None, &Obstacles::new(UNUSUAL_BITS), take_slow);
}

/// The usual turn: that of a live wait in the header of the coroutine that it wakes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take_in_header(
    core: &Core,
    Entry { number, slot }: Entry,
    lane: Option<&Lane>,
    obstacles: &Obstacles,
    otherwise: impl FnOnce(&Core, Entry),
) {
    let fire = |task: &Task| task.slot().set_state(State::Fired);
    match slot.resume(obstacles, 0, resume::MARKED, fire) {
        Ok((task, polled)) => resume::follow_up(core, task, polled, lane),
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
    core.note_trace();
    match blocker_of_turn(&entry.slot) {
        Some(scope) => park_turn(&scope, entry),
        None => take_admitted(core, entry.slot),
    }
}

/// The turn of any wait that has left its list, and that nothing blocks.
#[inline]
pub(in crate::runtime) fn take_admitted(core: &Core, wait: Wait) {
    wait.set_state(State::Fired);
    let Wakes { mut owner, foreign } = wait.take_wakes();
    if let Some(waker) = foreign {
        // The waker belongs to something like `FuturesUnordered`. If it passes the wake on to the
        // coroutine, that runs now, or a later timer could be ready first.
        let was_queued = owner.as_ref().is_some_and(|owner| owner.has(bit::QUEUED));
        wake_foreign(&wait, owner.as_ref(), waker);
        owner = owner.filter(|owner| owner.has(bit::QUEUED) && owner.scope().is_admitted());
        if let Some(owner) = owner.as_ref().filter(|_| !was_queued) {
            core.queue.remove(owner);
        }
    }
    drop(wait);
    if let Some(owner) = owner.filter(|owner| !owner.has(bit::ENDED)) {
        resume::resume(core, owner);
    }
}
