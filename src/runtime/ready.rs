//! The ready queue, and what a pause keeps out of it.

use std::mem;
use std::rc::Rc;

use super::data::{Core, Expiring, Held, Node, Task, bit};
use super::panics;

/// Queues a coroutine, unless it is queued already or has ended.
#[inline(always)]
pub(super) fn schedule(task: &Task) {
    if !task.has(bit::ENDED | bit::QUEUED) {
        task.set(bit::QUEUED);
        enqueue(task.core(), task.clone());
    }
}

/// Gives a live coroutine the entry that its `QUEUED` bit stands for.
#[inline(always)]
pub(super) fn enqueue(core: &Core, task: Task) {
    #[cold]
    #[inline(never)]
    fn slow(core: &Core, task: Task) {
        if !hold_if_frozen(&task.scope, &task, Reason::Wake) {
            core.ready.queue.push(task);
            ring(core);
        }
    }

    if core.ready.is_plain() {
        core.ready.queue.push(task);
    } else {
        slow(core, task);
    }
}

/// Tells a sleeping host that there is work.
pub(super) fn ring(core: &Core) {
    if core.ready.should_ring() {
        core.ready.set_should_ring(false);
        panics::keep_panic_of(core, || core.pool.inbox().ring());
    }
}

/// Takes back a wake that was just queued.
pub(super) fn unqueue(task: &Task) {
    let core = task.core();
    let index = core
        .ready
        .queue
        .edit(|queue| queue.iter().rposition(|entry| entry == task));
    let Some(index) = index else { return };
    task.clear(bit::QUEUED);
    if !core.ready.is_any_paused() {
        core.ready.queue.edit(|queue| queue.remove(index));
    } else {
        // What a pause holds is ordered by places in the queue, so something must keep this one.
        let filler = Task::without_body(&task.scope, task.site.get());
        core.ready.queue.edit(|queue| queue[index] = filler);
    }
}

/// Why something was about to run.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Wake,
    Turn,
    /// It had this place in the queue.
    QueuedWake(u64),
    QueuedTurn(u64),
}

/// If `scope` is frozen, leaves `task` with the node whose pause that is due to.
#[inline(never)]
pub(super) fn hold_if_frozen(scope: &Rc<Node>, task: &Task, reason: Reason) -> bool {
    let Some(paused) = scope.nearest_paused() else {
        return false;
    };
    // The order of waking is the place that it had, or would have had, in the queue.
    let ready = &scope.core.ready;
    let order = match reason {
        Reason::QueuedWake(place) | Reason::QueuedTurn(place) => (place, u64::MAX),
        Reason::Wake | Reason::Turn => (
            ready.taken.get() + ready.queue.len() as u64,
            ready.holds.replace(ready.holds.get() + 1),
        ),
    };
    paused.rare().held.borrow_mut().push(Held {
        order,
        task: task.clone(),
        is_turn: matches!(reason, Reason::Turn | Reason::QueuedTurn(_)),
    });
    true
}

impl Expiring for Held {
    fn expire(&self) -> bool {
        if self.is_turn {
            self.task.expire()
        } else {
            self.task.has(bit::ENDED)
        }
    }
}

/// Queues what nodes that are no longer paused have held, or passes it to one that still is.
/// `scope_of` gives the scope of the coroutine that an entry would resume.
pub(super) fn release(nodes: &[Rc<Node>], scope_of: impl Fn(&Held) -> Option<Rc<Node>>) {
    let mut lists = nodes.iter().filter_map(|node| Some(&node.rare.get()?.held));
    let Some(home) = lists.next() else { return };
    let mut held = mem::take(&mut home.borrow_mut().0);
    lists.for_each(|list| held.append(&mut list.borrow_mut().0));
    held.sort_unstable_by_key(|entry| entry.order);
    let core = &nodes[0].core;
    let mut queued = false;
    for entry in held.drain(..).filter(|entry| !entry.expire()) {
        if let Some(paused) = scope_of(&entry).and_then(|scope| scope.nearest_paused()) {
            paused.rare().held.borrow_mut().push(entry);
            continue;
        }
        queued = true;
        let queue = &core.ready.queue;
        if entry.is_turn {
            let stand_in = Task::without_body(&entry.task.scope, entry.task.site.get());
            stand_in.set(bit::TURN);
            core.ready.turns.borrow_mut().push_back(entry.task);
            queue.push(stand_in);
        } else {
            queue.push(entry.task);
        }
    }
    home.borrow_mut().0 = held;
    if queued {
        ring(core);
    }
}
