//! Changes to the scope tree: new scopes, pause, scale, cancelling and closing.

use std::panic::Location;
use std::rc::Rc;
use std::slice;

use super::data::{Axis, CLOSED, Core, Held, Node, WaitState, tasks_of};
use super::{dial, exit, ready, route, timers};
use crate::values::{ScopeId, Site};

/// A new executor's own scope, under a new real clock.
#[track_caller]
pub(crate) fn new_root() -> Rc<Node> {
    let (core, site) = (Rc::new(Core::new()), Location::caller());
    let real = Rc::new(Node::new(Rc::clone(&core), None, u64::MAX, site));
    core.real.get_or_init(|| Rc::downgrade(&real));
    Rc::new(Node::new(core, Some(real), ScopeId::ROOT.0, site))
}

pub(crate) fn new_child(parent: &Rc<Node>, site: Site) -> Rc<Node> {
    let core = &parent.core;
    let id = core.next_scope_id.replace(core.next_scope_id.get() + 1);
    let node = || Node::new(Rc::clone(core), Some(Rc::clone(parent)), id, site);
    let mut spare = core.spare_nodes.borrow_mut().pop();
    if let Some(spare) = spare.as_mut().and_then(Rc::get_mut) {
        *spare = node();
    }
    let child = spare.unwrap_or_else(|| Rc::new(node()));
    child.reading.set(parent.read());
    child.key.set(if parent.is_closed() {
        CLOSED
    } else {
        let key = (parent.rare().children.borrow_mut()).insert(Rc::downgrade(&child));
        assert!(key < CLOSED as usize, "too many scopes");
        key as u32
    });
    child
}

#[track_caller]
pub(crate) fn set_time_scale(node: &Rc<Node>, scale: f32) {
    assert!(
        scale.is_finite() && scale >= 0.0,
        "`set_time_scale` needs a finite scale that is not negative, and was given {scale}"
    );
    if !node.is_closed() {
        shift(node, scale, node.is_paused());
    }
}

pub(crate) fn set_paused(node: &Rc<Node>, paused: bool) {
    if !node.is_closed() && node.is_paused() != paused {
        shift(node, node.gear.get().scale(), paused);
        if !paused {
            ready::release(slice::from_ref(node), scope_of);
        }
    }
}

fn scope_of(held: &Held) -> Option<Rc<Node>> {
    if held.is_turn {
        route::owner(&held.task).map(|owner| Rc::clone(&owner.scope))
    } else {
        Some(Rc::clone(&held.task.scope))
    }
}

/// Gives the clock other settings, from the next tick on.
fn shift(node: &Rc<Node>, scale: f32, paused: bool) {
    let (gear, Some(parent)) = (node.gear.get(), &node.parent) else {
        return;
    };
    if gear.scale() == scale && gear.is_paused() == paused {
        return;
    }
    let lifted = (node.tasks.oldest()).filter(|task| task.wait_state() == WaitState::Lifted);
    lifted.as_ref().inspect(|task| timers::lower(task));
    // This tick's reading must come from the old gear.
    node.read();
    node.gear.set(gear.shifted(parent.read(), scale, paused));
    dial::refile_upwards(node, Axis::Time);
    if lifted.is_some() {
        dial::refile_upwards(parent, Axis::Time);
    }
    if gear.is_paused() != paused {
        node.core.ready.count_pause(paused);
        if node.rare.get().is_some() {
            dial::refile_upwards(node, Axis::Frames);
        }
    }
}

fn busy_subtree(node: &Rc<Node>) -> Vec<Rc<Node>> {
    node.subtree(|child| child.busy.get() != 0)
}

/// How many coroutines are alive in the node and below it.
pub(crate) fn len(node: &Rc<Node>) -> usize {
    let busy = node.busy.get() as usize;
    // Each busy child counts for one in its parent's `busy`.
    let below = |child: &Rc<Node>| child.busy.get() as usize - 1;
    if has_children(node) {
        busy + busy_subtree(node)[1..].iter().map(below).sum::<usize>()
    } else {
        busy
    }
}

fn has_children(node: &Node) -> bool {
    (node.rare.get()).is_some_and(|rare| !rare.children.borrow().is_empty())
}

pub(crate) fn cancel_all(node: &Rc<Node>) {
    if has_children(node) {
        exit::cancel_each(&node.core, tasks_of(&busy_subtree(node)));
    } else {
        cancel_own(node);
    }
}

fn cancel_own(node: &Rc<Node>) {
    // An entity's scope has one coroutine or none, and should not need a list for that.
    if node.busy.get() <= 1 {
        exit::cancel_each(&node.core, node.tasks.oldest());
    } else {
        exit::cancel_each(&node.core, tasks_of(slice::from_ref(node)));
    }
}

/// Drops a scope: it and all below it take no more coroutines, and follow their parents' clocks.
pub(crate) fn close(node: &Rc<Node>) {
    if node.is_closed() {
        return;
    }
    let subtree = has_children(node).then(|| node.subtree(|_| true));
    let nodes = subtree.as_deref().unwrap_or(slice::from_ref(node));
    for node in nodes {
        if !node.gear.get().is_direct() {
            shift(node, 1.0, false);
        }
        let key = node.key.replace(CLOSED) as usize;
        if let Some(siblings) = node.parent.as_ref().and_then(|parent| parent.rare.get()) {
            siblings.children.borrow_mut().try_remove(key);
        }
    }
    if node.busy.get() == 0 && node.rare.get().is_none() && !node.core.closing.get() {
        return;
    }
    let tasks = subtree.as_deref().map(tasks_of);
    // Their own wakes are about to be void, so only turns of waits that were moved out remain.
    for rare in nodes.iter().filter_map(|node| node.rare.get()) {
        rare.held.borrow_mut().0.retain(|held| held.is_turn);
    }
    ready::release(nodes, scope_of);
    match tasks {
        Some(tasks) => exit::cancel_each(&node.core, tasks),
        None => cancel_own(node),
    }
}

/// Keeps a closed node for a new scope, unless something still refers to it.
pub(crate) fn recycle(mut node: Rc<Node>) {
    let Some(unshared) = Rc::get_mut(&mut node).filter(|node| !node.core.closing.get()) else {
        return;
    };
    unshared.paused_above.take();
    unshared.rare.take();
    unshared.parent = None;
    Rc::clone(&unshared.core)
        .spare_nodes
        .borrow_mut()
        .push(node);
}

/// Drops the executor.
pub(crate) fn shut_down(root: &Rc<Node>) {
    root.core.closing.set(true);
    root.core.exits.has_more.set(true);
    root.core.ready.set_should_ring(false);
    close(root);
}
