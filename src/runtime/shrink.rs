//! Gives back the memory that is kept for reuse.

use std::rc::Rc;

use super::data::{Axis, Core, Expiring, Node, Task, bit};
use super::{dial, next_frame};

pub(super) fn shrink_to_fit(root: &Rc<Node>) {
    let core = &root.core;
    for node in root.subtree(|_| true).iter().chain([&core.real()]) {
        dial::shrink_to_fit(node, Axis::Time);
        let Some(rare) = node.rare.get() else {
            continue;
        };
        dial::shrink_to_fit(node, Axis::Frames);
        rare.held.borrow_mut().shrink_to_fit();
        rare.empty_waiters.borrow_mut().shrink_to_fit();
        rare.children.borrow_mut().compact(|child, _, key| {
            child.upgrade().inspect(|child| child.key.set(key as u32));
            true
        });
    }
    shrink_core(core);
}

/// The lists first, and then the pool, which they may add to.
fn shrink_core(core: &Core) {
    let is_live = |task: &Task| !task.has(bit::ENDED) || task.has(bit::TURN);
    // What a pause holds is ordered by places in this queue, which must then stay as they are.
    if !core.ready.is_any_paused() {
        core.ready.queue.edit(|queue| queue.retain(is_live));
    }
    core.ready.queue.edit(Vec::shrink_to_fit);
    core.ready.turns.borrow_mut().shrink_to_fit();
    next_frame::shrink_to_fit(core);
    for (_, waits) in core.waits.phases.borrow_mut().iter_mut() {
        waits.shrink_to_fit();
    }
    core.waits.routes.borrow_mut().compact(|route, _, index| {
        route.slot.key.set(index as u64);
        true
    });
    core.budget.queue.borrow_mut().retain(|slot| !slot.expire());
    core.budget.queue.borrow_mut().shrink_to_fit();
    core.run.depths.borrow_mut().shrink_to_fit();
    core.run.held_over.edit(Vec::shrink_to_fit);
    core.run.deferred.edit(Vec::shrink_to_fit);
    core.run.runaways.borrow_mut().1.shrink_to_fit();
    core.exits.doomed.borrow_mut().shrink_to_fit();
    core.exits.cleanups.edit(Vec::shrink_to_fit);
    core.extras.borrow_mut().shrink_to_fit();
    core.spare_nodes.take();
    core.pool.inbox().shrink_to_fit();
    core.pool.shrink_to_fit();
}
