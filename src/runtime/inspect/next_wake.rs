//! Works out when the executor next has work.
//!
//! Waits that it finds paused are moved to their scopes, as the next run would do, so that the next
//! call does not meet them again. Wakes stay in the queue, since they would lose their places.

use std::rc::Rc;
use std::time::Duration;

use crate::runtime::core::{Core, Detour};
use crate::runtime::coroutine::bit;
use crate::runtime::ready::{frames, keep, lines};
use crate::runtime::run::has_extra_frames;
use crate::runtime::scope::{Axis, Lane, Node};
use crate::time::NEVER;
use crate::values::NextWake;

pub(crate) fn next_wake(core: &Core) -> NextWake {
    let top = core.tree.top();
    if wants_a_frame(core, &top) {
        return NextWake::NextFrame;
    }
    match first_timer(core, &top) {
        NEVER => NextWake::Idle,
        due if due <= top.read().now => NextWake::NextFrame,
        due => NextWake::After(Duration::from_nanos(due - top.read().now)),
    }
}

/// On the real clock.
fn first_timer(core: &Core, top: &Node) -> u64 {
    let due = core.tree.first_due(Axis::Time);
    let mut first = core.tree.root_due(Axis::Time);
    if !core.detours.has(Detour::Gates) || first <= due {
        return due;
    }
    // A pause takes a scope's timers out of the tree, but not its waits for real time.
    top.for_each_timer(|deadline, wait| {
        if deadline < first && keep::blocker_of_turn(wait).is_none() {
            first = deadline;
        }
    });
    first
}

fn wants_a_frame(core: &Core, top: &Rc<Node>) -> bool {
    let has_work =
        |lane: &Lane| frames::any_in(core, lane) || lines::first_admitted(lane.budget()).is_some();
    core.pool.inbox().has_mail()
        || core.guards.has_new()
        || core.panics.is_pending()
        || core.tree.first_due(Axis::Frames) != NEVER
        || has_work(core.tree.top_lane())
        || has_queued(core)
        || core.ready.overdue.has_work()
        || top.any_kept(has_work)
        || core.phases.any_admitted()
        || has_extra_frames(core)
}

fn has_queued(core: &Core) -> bool {
    let queue = &core.ready.queue;
    queue.any(|task| !task.has(bit::ENDED) && task.scope().is_admitted())
}
