//! Moves a scope's waits into a lane of its own, and out again.

use std::rc::Rc;

use super::{frames, lines};
use crate::runtime::scope::{Lane, Node};
use crate::runtime::wait::{Place, State, Wait};
use crate::values::WaitKind;

/// The lane of a scope that is to be stepped. Making it visits the scope's coroutines once.
#[inline]
pub(crate) fn open(scope: &Rc<Node>) -> Rc<Lane> {
    scope.use_lane().unwrap_or_else(|| add(scope))
}

#[cold]
fn add(scope: &Rc<Node>) -> Rc<Lane> {
    let above = scope.nearest_lane();
    let lane = scope.add_lane();
    let mut entries = Vec::new();
    let nodes = scope.subtree(|child| !child.has_own_lane());
    for wait in nodes.iter().flat_map(|node| node.all_waits()) {
        rejoin_if_for_budget(&wait);
        if wait.has_state(frames::LISTED) {
            wait.leave_lists();
            entries.push(wait.into_entry());
        }
    }
    // A wait that has moved is in the line of its last poller, which may not know of it any more.
    let core = scope.core();
    if core.budget.has_moved_waits.get() {
        let above = above.as_deref().unwrap_or(core.tree.top_lane());
        above.budget().drain(lines::rejoin);
    }
    entries.sort_unstable_by_key(|entry| entry.number);
    for entry in entries {
        lane.push_frame_wait(entry);
    }
    lane
}

fn rejoin_if_for_budget(wait: &Wait) {
    if wait.has_state(State::Waiting(Place::Line)) && wait.kind() == WaitKind::Budget {
        lines::join(wait);
    }
}

/// Gives up a scope's lane, if it has one.
pub(crate) fn close(scope: &Node) {
    let Some(lane) = scope.remove_lane() else {
        return;
    };
    let mut entries = Vec::new();
    lane.swap_frame_waits(&mut entries);
    for entry in entries.iter().filter(|entry| entry.is_live()) {
        frames::park(&entry.slot);
    }
    lane.budget().drain(lines::rejoin);
}
