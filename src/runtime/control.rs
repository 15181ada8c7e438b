//! The changes that users make to a scope: pause, scale, skip, cancel and close.
//!
//! A closed scope ignores them all.

use std::rc::Rc;
use std::slice;

use super::core::Detour;
use super::ready::{self, frames, keep, lanes};
use super::scope::{Node, Settings, tasks_of};
use super::task;

/// Changes a scope's pause, scale or holds, or whether it is manual.
pub(crate) fn change(scope: &Rc<Node>, change: impl FnOnce(&Settings)) {
    let was_manual = scope.is_manual();
    if !scope.is_closed() && scope.change_settings(change) {
        if was_manual {
            scope.watch_lane();
        }
        keep::release(scope);
    }
}

/// Asks for extra frames: for this much of its own time, or until it is empty.
pub(crate) fn skip(scope: &Rc<Node>, nanos: Option<u64>) {
    let is_needed = nanos.map_or(!scope.is_empty(), |nanos| nanos != 0);
    if is_needed && !scope.is_closed() && scope.ask_for_extra_frames(nanos) {
        scope.core().has_chores.set(true);
        ready::ring(scope.core());
    }
}

pub(crate) fn stop_skipping(scope: &Node) {
    if !scope.is_closed() {
        scope.path_to_root().for_each(Node::stop_own_skipping);
    }
}

/// Counts a hold that forbids extra frames, or one that has been let go.
pub(crate) fn count_skip_holds(scope: &Node, change: i32) {
    if !scope.is_closed() {
        scope.count_skip_holds(change);
    }
}

pub(crate) fn cancel_all(scope: &Rc<Node>) {
    // An entity's scope has one coroutine or none, and should not need a list for that.
    if scope.has_at_most_one() {
        task::cancel_each(scope.core(), scope.tasks().next());
    } else {
        let busy = scope.subtree(|child| !child.is_empty());
        task::cancel_each(scope.core(), tasks_of(&busy));
    }
}

/// Drops a scope: it and all below it take no more coroutines, and follow their parents' clocks.
pub(crate) fn close(scope: &Rc<Node>) {
    if scope.is_closed() {
        return;
    }
    if scope.is_plain() {
        close_one(scope, false);
        if !scope.is_empty() {
            cancel_all(scope);
        }
        return;
    }
    if scope.skip_holds() != 0 {
        scope.count_skip_holds(-(scope.skip_holds() as i32));
    }
    let subtree = scope.has_children().then(|| scope.subtree(|_| true));
    let nodes = subtree.as_deref().unwrap_or(slice::from_ref(scope));
    let has_lanes = nodes.iter().any(|node| node.has_own_lane());
    nodes.iter().for_each(|node| close_one(node, has_lanes));
    for node in nodes.iter().filter(|node| !node.is_plain()) {
        node.stop_own_skipping();
        lanes::close(node);
        if node.change_settings(Settings::reset) && node.has_kept() {
            node.link();
        }
    }
    let tasks = tasks_of(nodes);
    if scope.has_kept() {
        // A pause further up may keep the rest for long, and would keep each closed scope with it.
        nodes.iter().rev().for_each(|node| node.drop_kept_wakes());
        // Waits that were moved out of it go on.
        keep::release(scope);
    }
    task::cancel_each(scope.core(), tasks);
}

/// Takes a node out of the tree, through which a step would look for its waits for the next frame.
fn close_one(node: &Node, has_lanes: bool) {
    node.mark_closed();
    if has_lanes {
        node.all_waits().for_each(|wait| frames::unlist(&wait));
    } else if node.has_pooled_waits() {
        node.pooled_waits().for_each(|wait| frames::unlist(&wait));
    }
}

/// Drops the executor.
pub(crate) fn shut_down(root: &Rc<Node>) {
    let core = root.core();
    core.exits.begin_closing(core);
    core.detours.set(Detour::Hook, false);
    close(root);
}
