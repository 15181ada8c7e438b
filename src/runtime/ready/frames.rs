//! Waits for the next frame.
//!
//! Such a wait is listed in its lane. If its scope is stopped, or could not find it again, it is
//! *parked* instead: filed as a deadline one frame ahead, where it costs nothing until then.

use std::cell::Cell;

use crate::runtime::core::{Core, Detour};
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::scope::{Axis, Lane, deadlines};
use crate::runtime::wait::{Entry, Place, State, Wait, order};

pub(crate) const LISTED: State = State::Waiting(Place::NextFrame);

#[derive(Default)]
pub(super) struct Shared {
    /// The waits that this frame has taken are not ready yet: the wakes that a pause delayed go first.
    are_held: Cell<bool>,
}

/// Lists a wait that begins now.
pub(crate) fn list(wait: Wait) {
    let scope = wait.scope();
    wait.set_order(order::next());
    if !scope.core().is_open() {
        // Nobody would ever empty the list.
        wait.set_state(State::Waiting(Place::Nowhere));
    } else if scope.is_closed() || wait.bits().get() & bit::ENDED != 0 || !scope.is_admitted() {
        deadlines::insert(&wait, Axis::Frames, 1);
    } else {
        wait.set_state(LISTED);
        scope.with_lane(|lane| lane.push_frame_wait(wait.clone().into_entry()));
    }
}

/// Lists the wait in a coroutine's header if it is only marked, before a later one can be listed.
#[inline]
pub(crate) fn list_marked(task: &Task) {
    if task.slot().state() == State::Waiting(Place::Marked) {
        list(task.slot().clone());
    }
}

/// For a live coroutine whose poll has left a mark, and that was admitted when that poll began.
/// The caller has made its wait [`LISTED`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn entry_for(task: Task) -> Entry {
    let (slot, number) = (task.into_slot(), order::next());
    slot.set_order(number);
    Entry { number, slot }
}

/// Lists that entry, in whichever lane it belongs.
#[inline]
pub(crate) fn list_in_lane(core: &Core, task: Task) {
    let lane = task.scope().nearest_lane();
    let lane = lane.as_deref().unwrap_or(core.tree.top_lane());
    lane.push_frame_wait(entry_for(task));
}

/// Whether a frame has taken a wait that was listed.
fn is_taken(wait: &Wait) -> bool {
    wait.order() < wait.scope().with_lane(|lane| lane.frame_began.get())
}

/// Whether a wait that was listed is ready.
pub(crate) fn has_arrived(wait: &Wait) -> bool {
    is_taken(wait) && !wait.scope().core().ready.frames.are_held.get()
}

pub(crate) fn set_held(core: &Core, are_held: bool) {
    core.ready.frames.are_held.set(are_held);
}

/// For a wait that its scope or its lane is about to lose sight of.
pub(crate) fn unlist(wait: &Wait) {
    match wait.state() {
        LISTED if is_taken(wait) => wait.set_state(State::Arrived),
        LISTED => park(wait),
        _ => {}
    }
}

pub(super) fn park(wait: &Wait) {
    wait.leave_lists();
    deadlines::insert(wait, Axis::Frames, 1);
}

/// Parks the waits of stopped scopes in a lane that the present cover includes.
#[inline]
pub(crate) fn park_stopped(core: &Core, lane: &Lane) {
    #[cold]
    fn slow(lane: &Lane) {
        lane.edit_frame_waits(|entries| {
            entries.retain(|entry| {
                if entry.is_live() && !entry.slot.scope().is_admitted() {
                    park(&entry.slot);
                }
                entry.is_live()
            });
        });
    }

    let stops = core.tree.stops();
    if lane.checked_at.replace(stops) != stops && core.detours.has(Detour::Gates) {
        slow(lane);
    }
}

/// Whether the next frame of such a lane has a wait to end.
pub(crate) fn any_in(core: &Core, lane: &Lane) -> bool {
    park_stopped(core, lane);
    lane.edit_frame_waits(|entries| {
        while entries.last().is_some_and(|last| !last.is_live()) {
            entries.pop();
        }
        !entries.is_empty()
    })
}

/// Whether the lane is sure to have a wait for its next frame. If not, [`any_in`] must be asked.
/// That saves a twentieth of a saveable script's step.
#[cfg(feature = "save")]
#[inline]
pub(crate) fn is_surely_busy(core: &Core, lane: &Lane) -> bool {
    lane.checked_at.get() == core.tree.stops()
        && lane.edit_frame_waits(|entries| entries.last().is_some_and(Entry::is_live))
}
