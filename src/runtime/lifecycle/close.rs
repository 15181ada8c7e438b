//! Ends many coroutines at once: cancels all in a scope, closes a scope, or shuts the executor
//! down.
//!
//! A scope is *closed* once the user has dropped it or a scope above it. A closed scope takes no
//! more coroutines, and ignores pauses, scales and skips. Its `Node` may live on, because a wait
//! that began in the scope can have been moved to a coroutine elsewhere. Such a wait must still
//! end, so a closed scope's clock follows its parent's.

use std::rc::Rc;

use crate::raw::ReturnedValue;
use crate::runtime::core::{Core, Life, SlowPath};
use crate::runtime::lifecycle::exit::{cancel_each, queue_engines};
use crate::runtime::pause::Settings;
use crate::runtime::pause::release::release_parked;
use crate::runtime::scope::node::{Node, tasks_of};
use crate::runtime::task::panics;
use crate::runtime::wait::next_frame::{close_own_frame_list, unlist_frame_wait};

/// Cancels the coroutines of `scope` and of the scopes below it, in spawn order.
pub(crate) fn cancel_all(scope: &Rc<Node>) {
    // The scope of a game entity often has just one coroutine. That case allocates no list.
    if scope.has_at_most_one() {
        cancel_each(scope.core(), scope.tasks().next());
    } else {
        let busy = scope.subtree(|child| !child.is_empty());
        cancel_each(scope.core(), tasks_of(&busy));
    }
}

/// Closes `scope` and all scopes below it, and cancels their coroutines.
///
/// The cancels come last, so that destructors find every one of these scopes closed.
pub(crate) fn close_scope(scope: &Rc<Node>) {
    if scope.is_closed() {
        return;
    }
    // A plain scope has never had children, a pause, a scale or a skip, so there is nothing to
    // undo unless work is parked in it.
    if scope.is_plain() && !scope.has_parked() {
        close_one(scope, false);
        if !scope.is_empty() {
            cancel_all(scope);
        }
        return;
    }
    // Each `hold_skip` in or below this scope is also counted in every ancestor. Subtract those
    // holds, or the ancestors could never skip again.
    if scope.skip_holds() != 0 {
        scope.count_skip_holds(-(scope.skip_holds() as i32));
    }
    let nodes = &*scope.subtree(|_| true);
    let has_frame_lists = nodes.iter().any(|node| node.has_own_frame_list());
    nodes
        .iter()
        .for_each(|node| close_one(node, has_frame_lists));
    let mut engines = Vec::new();
    for node in nodes.iter().filter(|node| !node.is_plain()) {
        engines.extend(node.end_scene().map(|engine| (node.id(), engine)));
        close_own_frame_list(node);
        // If this ends a pause, link the scope to its parent, so that `release_parked` below finds
        // the work that was parked (stored) in the scope during the pause.
        if node.change_settings(Settings::reset) && node.has_parked() {
            node.link();
        }
    }
    let tasks = tasks_of(nodes);
    if scope.has_parked() {
        // The parked wakes are of coroutines that are about to be cancelled. Drop them now,
        // children first. Under a paused ancestor they would stay parked, and keep the closed
        // scopes in memory, for as long as that pause lasts.
        nodes.iter().rev().for_each(|node| node.drop_parked_wakes());
        // What is still parked are waits, which may have been moved to coroutines that live on.
        release_parked(scope);
    }
    // Drop the engines (the closures of `skip_with`) in the order in which their scopes were made,
    // just as coroutines are cancelled in spawn order.
    engines.sort_unstable_by_key(|&(id, _)| id);
    queue_engines(scope.core(), engines.into_iter().map(|(_, engine)| engine));
    cancel_each(scope.core(), tasks);
}

/// Marks one scope as closed, which takes it out of its parent's children, and takes its waits out
/// of the frame list (the list of waits for the next frame).
///
/// When an ancestor is first given to `tick_scope`, it gets a frame list of its own, and searches
/// its descendants for the waits that belong there. That search would miss a closed scope, so these
/// waits are filed as deadlines instead.
///
/// Usually this handles only the *pooled* waits, those that are in no coroutine's header.
/// `refile_header_wait` handles a wait in a header later, once its coroutine has been destroyed.
/// But `has_frame_lists` says that one of the closing scopes is about to lose its own frame list.
/// Only that list records whether a wait's frame has begun, so all waits are then handled now.
fn close_one(node: &Node, has_frame_lists: bool) {
    node.mark_closed();
    if has_frame_lists {
        node.all_waits().for_each(|wait| unlist_frame_wait(&wait));
    } else if node.has_pooled_waits() {
        node.pooled_waits()
            .for_each(|wait| unlist_frame_wait(&wait));
    }
}

/// Called when the executor is dropped. Closes the root scope, and so cancels every coroutine.
/// [`let_go_of_everything`] follows once their destructors have run.
pub(crate) fn shut_down(root: &Rc<Node>) {
    let core = root.core();
    core.exits.begin_closing(core);
    core.slow_paths.set(SlowPath::Hook, false);
    close_scope(root);
}

/// Empties the core of a dropped executor, to break reference cycles. The core's lists hold
/// coroutines, its closures may hold handles, and each of those holds the core.
#[cold]
pub(in crate::runtime) fn let_go_of_everything(core: &Core) {
    drop_returned_values(core, core.pool.inbox().close());
    // Dropping those values may have queued more destructors. The caller runs them, and calls
    // again.
    if core.exits.has_any_to_destroy() {
        return;
    }
    core.life.set(Life::Gone);
    core.queue.take();
    core.overdue.clear();
    core.phases.clear_for_shutdown();
    core.tree.clear_for_shutdown();
    core.guards.clear_for_shutdown();
    core.real_timers.forget();
    panics::catch_and_store(core, || core.panics.set_handler(None));
    panics::catch_and_store(core, || core.exits.output_handler.set(None));
    panics::catch_and_store(core, || core.budget.set_source(None));
    panics::catch_and_store(core, || drop(core.pool.inbox().replace_hook(None)));
    core.pool.shrink_to_fit();
}

/// Drops `ThreadBound` values that other threads have sent back to be dropped on this thread. A
/// panic in a destructor is reported with the location at which the value was made.
pub(crate) fn drop_returned_values(core: &Core, returned_values: Vec<ReturnedValue>) {
    for returned in returned_values {
        panics::catch_for_site(core, returned.made_at, || returned.open());
    }
}
