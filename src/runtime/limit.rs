//! The resume limit, which makes step 4 end.
//!
//! A coroutine's *ticket* is above the run's base by its number of resumes in step 4. The next run's
//! base is above all of them, so nothing has to be reset.

use std::mem;
use std::rc::Rc;

use super::data::{Core, Node, Task, bit, tasks_of};
use super::ready;
use crate::hint::unlikely;

/// Tickets start again from 0 above this, which leaves room for the largest limit.
pub(super) const LAST_TICKET_BASE: u32 = u32::MAX / 2;

/// A wave of step 4 begins. It resumes each coroutine once at most.
pub(super) fn begin_wave(core: &Core) {
    let run = &core.run;
    let last = run.last_ticket.get().saturating_add(1);
    run.last_ticket
        .set(last.min(run.ticket_base.get() + run.limit.get()));
}

/// Whether it has had as many resumes as the limit allows.
#[inline(always)]
pub(super) fn is_reached(core: &Core, task: &Task) -> bool {
    let (base, ticket) = (core.run.ticket_base.get(), task.ticket.get());
    unlikely(ticket > base) && ticket >= base + core.run.limit.get()
}

#[inline(always)]
pub(super) fn count_resume(core: &Core, task: &Task) {
    task.ticket
        .set(task.ticket.get().max(core.run.ticket_base.get()) + 1);
    core.run.resuming.set(task.id);
}

/// Whether the coroutine that is spawning was itself spawned in this run.
#[inline(always)]
pub(super) fn is_nested(core: &Core) -> bool {
    core.run.resuming.get() >= core.run.first_id.get()
}

/// Counts a nested spawn.
pub(super) fn count_spawn(core: &Core, task: &Task) {
    let run = &core.run;
    let index = |id: u64| (id - run.first_id.get()) as usize;
    let mut depths = run.depths.borrow_mut();
    depths.resize(index(task.id), 1);
    let depth = depths[index(run.resuming.get())] + 1;
    depths.push(depth);
    if depth > run.limit.get() {
        // As if it had used up its resumes.
        task.ticket.set(run.ticket_base.get() + run.limit.get());
        run.last_ticket.set(task.ticket.get());
    }
}

/// Closes a run's accounts, and returns how many coroutines it has deferred.
#[inline]
pub(super) fn end_run(root: &Rc<Node>) -> usize {
    let run = &root.core.run;
    run.depths.borrow_mut().clear();
    if run.last_ticket.get() > LAST_TICKET_BASE {
        restart_tickets(root);
    }
    run.ticket_base.set(run.last_ticket.get());
    if run.held_over.is_empty() && run.deferred.is_empty() {
        return 0;
    }
    requeue_deferred(&root.core)
}

/// Queues those who were held over, and returns how many coroutines were deferred in either way.
#[cold]
fn requeue_deferred(core: &Core) -> usize {
    core.run.held_over.edit(|held_over| {
        for task in held_over.drain(..) {
            task.clear(bit::QUEUED);
            ready::schedule(&task);
            core.run.deferred.push(task);
        }
    });
    let (tick, runaways) = &mut *core.run.runaways.borrow_mut();
    if mem::replace(tick, core.tick.get()) != core.tick.get() {
        runaways.clear();
    }
    let count = core.run.deferred.edit(|deferred| {
        deferred.retain(|task| !task.has(bit::ENDED));
        deferred.sort_unstable_by_key(|task| task.id);
        deferred.dedup();
        let count = deferred.len();
        runaways.extend(deferred.drain(..).map(|task| task.coroutine_id()));
        count
    });
    runaways.sort_unstable();
    runaways.dedup();
    count
}

#[cold]
fn restart_tickets(root: &Rc<Node>) {
    let tasks = tasks_of(&root.subtree(|_| true));
    tasks.iter().for_each(|task| task.ticket.set(0));
    root.core.run.last_ticket.set(0);
}
