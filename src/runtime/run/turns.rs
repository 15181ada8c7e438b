//! Gives due waits their turns. In its turn a wait ends, and the coroutine that last polled it is
//! resumed at once, without being queued.
//!
//! A turn takes the first of three paths that applies. All three have the same effect.
//!
//! 1. [`take`]: the wait is in the header of the coroutine that it wakes, and nothing unusual is
//!    going on. One test of a [`RefusalMask`] tells both. The mask refuses a *pooled* slot (one
//!    that is in no coroutine's header), a coroutine with one of the [`UNUSUAL_BITS`], and every
//!    coroutine while a [`SlowPath`] is on.
//! 2. [`take_with_checks`]: a slow path is on, as when some scope is paused, but this coroutine's
//!    scope may run.
//! 3. [`take_slow`]: any other case, such as a stale entry, a paused scope or another crate's
//!    waker.

use crate::hint::unlikely;
use crate::raw::{AHEAD, Lookahead, RefusalMask, drain_ahead};
use crate::runtime::core::{Core, SlowPath, SlowPaths, UNUSUAL_BITS};
use crate::runtime::pause::parked::park_turn;
use crate::runtime::pause::permission::blocker_of_turn;
use crate::runtime::run::resume;
use crate::runtime::run::resume::run_overdue;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current::is_tracing;
use crate::runtime::task::{Record, Task, bit};
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::next_frame::FrameList;
use crate::runtime::wait::target::{Wakes, wake_foreign};
use crate::runtime::wait::{State, Wait};
use crate::values::WaitKind;

/// Stage 1, for waits that were taken from the main frame list.
///
/// Waits of paused scopes were removed from the list before it was taken. So no scope is asked
/// whether it may run, unless one is paused during this frame: [`SlowPath::ChangedInFrame`] then
/// makes the mask refuse.
#[inline]
pub(in crate::runtime) fn of_main_frame_list(core: &Core, turns: &mut Vec<Entry>) {
    take_in_main_frame_list(core, turns, FrameWaitAhead, |slow_paths| {
        &slow_paths.of_unblocked
    });
}

/// Like [`of_main_frame_list`], for waits that were taken from a scope's own `frame_list`. If the
/// list has waits afterwards, the caller must call `Node::link`, so that a tick finds them.
#[inline(never)]
pub(in crate::runtime) fn of_own_frame_list(
    core: &Core,
    turns: &mut Vec<Entry>,
    frame_list: &FrameList,
) {
    if unlikely(turns.len() > FEW_TURNS && are_guarded_by_engine(turns)) {
        return take_engine_scripts(core, turns, frame_list);
    }
    if unlikely(are_many_and_guarded(core, turns)) {
        return take_guarded(core, turns, Some(frame_list));
    }
    take_all(
        core,
        turns,
        FrameWaitAhead,
        Some(frame_list),
        &core.slow_paths.of_unblocked,
    );
}

/// Gives turns to waits that may be in any scope at or below `base`: the timers of stage 2, and the
/// frame waits of stage 1 that did not all come from one frame list.
#[inline]
pub(in crate::runtime) fn of_any(core: &Core, base: &Node, turns: &mut Vec<Entry>) {
    // A due wait usually shows that its scope may run, since the scope's clock has just moved. The
    // mask `SlowPaths::of_unblocked` is then enough. Two cases need the stricter mask
    // `SlowPaths::of_any`. In a tick, waits for real time fall due in paused scopes too. And while
    // `has_watched_scenes` is true, some skip must be told of each resume in its scope, which only
    // the slow paths do.
    if base.is_real_clock() || core.tree.has_watched_scenes() {
        take_in_main_frame_list(core, turns, TimerAhead, |slow_paths| &slow_paths.of_any);
    } else {
        take_in_nearest_frame_lists(core, turns);
    }
}

/// Takes the turns of coroutines whose scopes could run when the frame began, and that may belong to
/// any frame list.
#[inline(never)]
fn take_in_nearest_frame_lists(core: &Core, turns: &mut Vec<Entry>) {
    if unlikely(are_guarded_by_engine(turns)) {
        prefetch_first_scripts(turns);
        return take_guarded(core, turns, None);
    }
    if unlikely(are_many_and_guarded(core, turns)) {
        return take_guarded(core, turns, None);
    }
    take_all(core, turns, TimerAhead, None, &core.slow_paths.of_unblocked);
}

/// Takes the turns of a step, with [`GuardAhead`].
#[inline(never)]
fn take_guarded(core: &Core, turns: &mut Vec<Entry>, frame_list: Option<&FrameList>) {
    let refusals = &core.slow_paths.of_unblocked;
    take_all(core, turns, GuardAhead, frame_list, refusals);
}

/// Takes the turns of a step, with [`ScriptAhead`].
#[inline(never)]
fn take_engine_scripts(core: &Core, turns: &mut Vec<Entry>, frame_list: &FrameList) {
    let refusals = &core.slow_paths.of_unblocked;
    take_all(core, turns, ScriptAhead, Some(frame_list), refusals);
}

/// Chooses how to prefetch, and takes the turns. A coroutine that `refusals` accepts must belong to
/// the main frame list.
///
/// `refusals` is a function and not a reference, so that the loop reaches the mask through `core`
/// and needs no register for it.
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
        take_all(
            core,
            turns,
            ahead,
            Some(frame_list),
            refusals(&core.slow_paths),
        );
    }

    match are_guarded(core, turns) {
        true => with(GuardAhead, core, turns, refusals),
        false => with(usual, core, turns, refusals),
    }
}

/// Takes the turns in order, and leaves `turns` empty. Each entry is counted as a resume in
/// advance, and [`take_slow`] takes that count back.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take_all(
    core: &Core,
    turns: &mut Vec<Entry>,
    ahead: impl Lookahead<Record>,
    frame_list: Option<&FrameList>,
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

/// Gives the first wait in a queue for a phase or the budget its turn. The caller has found it with
/// `first_that_may_run`.
pub(in crate::runtime) fn take_first_in(core: &Core, queue: &WaitList) {
    if let Some(entry) = queue.pop() {
        // An entry is live while its number equals its wait's number. Each time that another
        // coroutine took this wait over, the wait got a new number and left a stale entry behind.
        // Those numbers repeat after 256 changes, so give the wait a number that no entry has.
        entry.slot.leave_lists_for_good();
        take_unblocked(core, entry.slot);
    }
    run_overdue(core);
}

/// Takes one turn, which has already been counted as a resume. If `refusals` accepts the coroutine,
/// its next frame wait belongs in `frame_list`, or with `None` in the list that its scope uses.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take(core: &Core, entry: Entry, frame_list: Option<&FrameList>, refusals: &RefusalMask) {
    if unlikely(!entry.is_live()) || unlikely(is_tracing()) {
        return take_slow(core, entry);
    }
    take_in_header(core, entry, frame_list, refusals, take_with_checks);
}

/// Takes a turn that the loop's mask has refused. The reason may not concern this coroutine, as
/// when another scope is paused. The turn then still goes through [`take_in_header`].
#[cold]
#[inline(never)]
fn take_with_checks(core: &Core, entry: Entry) {
    if core.slow_paths.has(SlowPath::Overdue) || !entry.slot.scope().may_run() {
        return take_slow(core, entry);
    }
    entry.slot.scope().recheck_skips();
    take_in_header(
        core,
        entry,
        None,
        &RefusalMask::new(UNUSUAL_BITS),
        take_slow,
    );
}

/// The usual turn: that of a live wait in the header of the coroutine that it wakes. If `refusals`
/// refuses, nothing has changed, and the entry goes to `otherwise`.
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

/// Takes the turn of any entry, or parks the turn if a pause or the scope filter blocks it.
#[cold]
#[inline(never)]
fn take_slow(core: &Core, entry: Entry) {
    core.limits.resumes.take_back();
    // An earlier resume may have ended a pause. The work that it released goes first, and may drop
    // this wait.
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

/// Takes the turn of a wait of any kind. The wait must have left its list, and the caller has
/// checked that nothing blocks the turn.
#[inline]
pub(in crate::runtime) fn take_unblocked(core: &Core, wait: Wait) {
    wait.set_state(State::Fired);
    let Wakes {
        mut poller,
        foreign,
    } = wait.take_wakes();
    if let Some(waker) = foreign {
        // The waker is another crate's, such as that of `FuturesUnordered`. If it passes the wake
        // on, the coroutine is resumed now. Left in the queue, the coroutine would run after later
        // timers had had their turns too, and one of those could win its race.
        let was_queued = poller
            .as_ref()
            .is_some_and(|poller| poller.has(bit::QUEUED));
        wake_foreign(&wait, poller.as_ref(), waker);
        poller = poller.filter(|poller| poller.has(bit::QUEUED) && poller.scope().may_run());
        // This resume replaces the wake just made. An earlier wake keeps its place in the queue.
        if let Some(poller) = poller.as_ref().filter(|_| !was_queued) {
            core.queue.remove(poller);
        }
    }
    drop(wait);
    if let Some(poller) = poller.filter(|poller| !poller.has(bit::ENDED)) {
        resume::resume(core, poller);
    }
}

// Which memory the run loops ask the processor for, a few resumes before they need it.
//
// With many coroutines, a resume spends most of its time waiting for memory. So a loop shows each
// wait to a [`Lookahead`] three times before resuming its coroutine: to `far`, to `midway` and to
// `near`. Each of these may read what the one before it has asked for. Nothing here changes what
// the loop does.

/// Up to this many coroutines stay in the cache from frame to frame, with all that they point to.
const MANY_COROUTINES: usize = 2048;

/// For coroutines that are likely to wait for the next frame, which touches little memory.
pub(in crate::runtime) struct FrameWaitAhead;

/// For coroutines that are likely to begin a timer, which reads their scope too.
struct TimerAhead;

/// For long scripts inside a *guard*: a wait that each resume polls again, such as `stop` in
/// `unless(stop, script)`. Asking for the guard's slot too saves a fifth of the time when there are
/// many such scripts.
struct GuardAhead;

/// For scripts whose guard waits for an engine's event. This prefetches only the coroutine, because a
/// resume does not read such a guard's slot: see "Guards" in `wait/waiter.rs`. It helps even with few
/// scripts, because the engine's own work evicts them from the cache between frames.
struct ScriptAhead;

/// Looking ahead does not help with this many turns or fewer. The step of a saveable script is usually that
/// small, and so need not find out whether its turns are guarded.
const FEW_TURNS: usize = 8;

/// Whether the guards of these turns wait for an engine's event, judging by the scope of the first.
#[inline]
fn are_guarded_by_engine(turns: &[Entry]) -> bool {
    let guard = (turns.first()).and_then(|first| first.slot.scope().waits.oldest());
    guard.is_some_and(|guard| guard.kind() == WaitKind::EngineEvent)
}

/// Prefetches for the first turns, for which the loop does not look ahead. Scripts whose deadlines are due
/// have slept for long, and most frames have only a few of them.
///
/// The guard's slot is prefetched too. A deadline often ends the work that the guard races against, and the
/// guard is then muted.
#[inline(never)]
fn prefetch_first_scripts(turns: &[Entry]) {
    let first = || turns.iter().take(AHEAD).map(|entry| &entry.slot);
    first().for_each(ScriptAhead::far);
    first().for_each(GuardAhead::midway);
    first().for_each(GuardAhead::near);
}

/// Whether [`GuardAhead`] is likely to pay for these turns. A guard usually has a pooled slot, so
/// this tests whether the scope of the first turn has any pooled wait.
#[inline]
fn are_guarded(core: &Core, turns: &[Entry]) -> bool {
    (turns.first()).is_some_and(|first| first.slot.scope().has_pooled_waits())
        && core.tree.coroutine_count() > MANY_COROUTINES
}

/// [`are_guarded`] for a step.
#[inline]
fn are_many_and_guarded(core: &Core, turns: &[Entry]) -> bool {
    turns.len() > FEW_TURNS && are_guarded(core, turns)
}

impl Lookahead<Record> for FrameWaitAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<1>();
    }
}

impl Lookahead<Record> for TimerAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<2>();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(wait: &Wait) {
        wait.scope().prefetch();
    }
}

impl Lookahead<Record> for ScriptAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<6>();
    }
}

impl Lookahead<Record> for GuardAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<5>();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn midway(wait: &Wait) {
        wait.scope().prefetch();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(wait: &Wait) {
        wait.scope().prefetch_oldest_pooled_wait();
    }
}
