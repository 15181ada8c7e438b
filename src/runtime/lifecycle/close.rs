//! The changes that users make to a scope: pause, scale, skip, cancel and close.
//!
//! A closed scope ignores them all.
//!
//! Lets go of all that a dropped executor's core still holds.

use std::rc::Rc;
use std::slice;

use crate::raw::ReturnedValue;
use crate::runtime::core::{Core, Life, SlowPath};
use crate::runtime::lifecycle::exit::cancel_each;
use crate::runtime::pause::Settings;
use crate::runtime::pause::release::release_parked;
use crate::runtime::scope::node::{Node, tasks_of};
use crate::runtime::task::panics;
use crate::runtime::wait::next_frame::{close_own_frame_list, unlist_frame_wait};

pub(crate) fn cancel_all(scope: &Rc<Node>) {
    // An entity's scope has one coroutine or none, and should not need a list for that.
    if scope.has_at_most_one() {
        cancel_each(scope.core(), scope.tasks().next());
    } else {
        let busy = scope.subtree(|child| !child.is_empty());
        cancel_each(scope.core(), tasks_of(&busy));
    }
}

/// Drops a scope: it and all below it take no more coroutines, and follow their parents' clocks.
pub(crate) fn close_scope(scope: &Rc<Node>) {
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
    let has_frame_lists = nodes.iter().any(|node| node.has_own_frame_list());
    nodes
        .iter()
        .for_each(|node| close_one(node, has_frame_lists));
    for node in nodes.iter().filter(|node| !node.is_plain()) {
        node.stop_own_skipping();
        close_own_frame_list(node);
        if node.change_settings(Settings::reset) && node.has_parked() {
            node.link();
        }
    }
    let tasks = tasks_of(nodes);
    if scope.has_parked() {
        // A pause further up may keep the rest for long, and would keep each closed scope with it.
        nodes.iter().rev().for_each(|node| node.drop_parked_wakes());
        // Waits that were moved out of it go on.
        release_parked(scope);
    }
    cancel_each(scope.core(), tasks);
}

/// Takes a node out of the tree, through which a step would look for its waits for the next frame.
fn close_one(node: &Node, has_frame_lists: bool) {
    node.mark_closed();
    if has_frame_lists {
        node.all_waits().for_each(|wait| unlist_frame_wait(&wait));
    } else if node.has_pooled_waits() {
        node.pooled_waits()
            .for_each(|wait| unlist_frame_wait(&wait));
    }
}

/// Drops the executor.
pub(crate) fn shut_down(root: &Rc<Node>) {
    let core = root.core();
    core.exits.begin_closing(core);
    core.slow_paths.set(SlowPath::Hook, false);
    close_scope(root);
}

/// Empties a dropped executor's core. Its lists hold tasks, and its closures may hold handles,
/// both of which would keep it alive for ever.
#[cold]
pub(in crate::runtime) fn let_go_of_everything(core: &Core) {
    drop_returned_values(core, core.pool.inbox().close());
    if core.exits.has_any_to_destroy() {
        return;
    }
    core.life.set(Life::Gone);
    core.queue.take();
    core.overdue.clear();
    core.phases.let_go();
    core.tree.let_go();
    core.guards.let_go();
    panics::keep_panic_of(core, || core.panics.set_handler(None));
    panics::keep_panic_of(core, || core.budget.set_source(None));
    panics::keep_panic_of(core, || drop(core.pool.inbox().replace_hook(None)));
    core.pool.shrink_to_fit();
}

/// Drops values that came home from other threads.
pub(crate) fn drop_returned_values(core: &Core, returned_values: Vec<ReturnedValue>) {
    for returned in returned_values {
        panics::guard_site(core, returned.made_at, || returned.open());
    }
}
