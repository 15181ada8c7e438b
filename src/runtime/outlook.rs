//! Works out when the executor next has work.

use std::time::Duration;

use super::data::{Axis, Core, Task, WaitState, bit};
use super::route;
use crate::time::NEVER;
use crate::values::NextWake;

pub(crate) fn next_wake(core: &Core) -> NextWake {
    let due = first_timer(core);
    let now = core.real().read().now;
    if due <= now || wants_a_frame(core) {
        NextWake::NextFrame
    } else if due == NEVER {
        NextWake::Idle
    } else {
        NextWake::After(Duration::from_nanos(due - now))
    }
}

/// On the real clock.
fn first_timer(core: &Core) -> u64 {
    if !core.ready.is_any_paused() {
        return core.waits.first_due[Axis::Time as usize].get();
    }
    // A pause takes a scope's timers out of the tree, but not its waits for real time.
    let real = core.real();
    let branches = real.timers.branches.get();
    let mut first = branches.map_or(NEVER, |branches| branches.borrow().earliest());
    real.timers.waits.borrow().for_each(|deadline, slot| {
        if deadline < first && (route::is_foreign(slot) || !route::is_owner_frozen(slot)) {
            first = deadline;
        }
    });
    first
}

fn wants_a_frame(core: &Core) -> bool {
    let waits =
        |slot: &Task| slot.wait_state() != WaitState::Abandoned && !route::is_owner_frozen(slot);
    let counts_frames =
        |slot: &Task| slot.wait_state() != WaitState::Abandoned && !slot.scope.is_frozen();
    let can_run = |task: &Task| !task.has(bit::ENDED) && !task.scope.is_frozen();
    core.pool.inbox().has_mail()
        || core.exits.has_new_cleanup.get()
        || core.panics.is_pending.get()
        || core.waits.first_due[Axis::Frames as usize].get() != NEVER
        || core
            .waits
            .next_frame
            .edit(|slots| slots.iter().any(counts_frames))
        || core.ready.queue.edit(|queue| queue.iter().any(can_run))
        || core.ready.turns.borrow().iter().any(waits)
        || core.budget.queue.borrow().iter().any(waits)
        || (core.waits.phases.borrow().iter()).any(|(_, list)| list.0.iter().any(waits))
}
