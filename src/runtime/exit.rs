//! The one way out for a coroutine, whether it finishes, panics or is cancelled.
//!
//! First it is *marked*: its status and its scope's counts show that it has ended. Then it is
//! *destroyed*: its future or unclaimed output is dropped, and its joiners are woken. Destructors
//! can cancel others, so destroying goes through a queue, and needs no deep stack.

use std::rc::Rc;

use super::data::{Core, Node, Task, bit};
use super::{current, lists, panics, postpone, shutdown, timers};
use crate::hint::unlikely;
use crate::raw::Payload;
use crate::values::Status;

/// Records how a live coroutine ended, and takes it out of its scope.
#[inline(always)]
fn mark(core: &Core, task: &Task, outcome: u8) {
    let scope = &*task.scope;
    task.set(outcome);
    scope.tasks.remove(task);
    let count = if outcome == bit::FINISHED {
        &core.finished
    } else {
        &core.stopped
    };
    count.set(count.get() + 1);
    scope.busy.set(scope.busy.get() - 1);
    if scope.busy.get() == 0 {
        became_empty(scope);
    }
}

#[cold]
#[inline(never)]
fn became_empty(scope: &Node) {
    let (mut node, mut emptied) = (scope, 0);
    while let Some(parent) = &node.parent {
        parent.busy.set(parent.busy.get() - 1);
        if parent.busy.get() != 0 {
            break;
        }
        (node, emptied) = (parent, emptied + 1);
    }
    lists::wake_empty_waiters(scope, emptied);
}

/// Ends a coroutine whose poll has returned its output.
#[inline(always)]
pub(super) fn finish(core: &Core, task: Task) {
    mark(core, &task, bit::FINISHED);
    lists::wake_first_joiner(core, &task);
    if unlikely(task.has(bit::EXTRA)) || task.has_unclaimed_output() {
        return finish_slow(task);
    }
    task.drop_likely_last();
}

#[cold]
#[inline(never)]
fn finish_slow(task: Task) {
    lists::wake_later_joiners(&task);
    if task.has_unclaimed_output() {
        discard_output(&task);
    }
}

#[cold]
#[inline(never)]
pub(super) fn discard_output(task: &Task) {
    destroy_soon(task.core(), task);
}

/// Ends a coroutine whose poll has panicked.
#[cold]
pub(super) fn fail(task: &Task, payload: Payload) {
    current::enter(task, || {
        let (core, report) = (task.core(), panics::describe(task, &payload));
        task.extra().panic = Some(report.clone());
        panics::record(core, report, payload);
        // If it was the future's destructor that panicked, the body is the output.
        if task.can_be_polled() {
            if let Err(second) = panics::catch(|| task.drop_body()) {
                panics::record(core, panics::describe(task, &second), second);
            }
        }
        // The time source or a payload's destructor may have cancelled it since its poll.
        if !task.has(bit::ENDED) {
            timers::lower(task);
            mark(core, task, bit::PANICKED);
        }
        lists::wake_joiners(core, task);
        panics::call_handler(core);
    });
    if task.has_unclaimed_output() {
        discard_output(task);
    }
}

#[inline]
pub(crate) fn cancel(task: &Task) {
    let core = &**task.core();
    if mark_cancelled(core, task) {
        destroy_soon(core, task);
    }
}

/// Cancels coroutines of one core. All have ended before the first destructor runs.
pub(super) fn cancel_each(core: &Rc<Core>, tasks: impl IntoIterator<Item = Task>) {
    let was_in_hand = core.exits.in_hand.replace(true);
    for task in tasks {
        if mark_cancelled(core, &task) {
            doom(core, task);
        }
    }
    if !was_in_hand {
        destroy_doomed_soon(core);
    }
}

/// Returns whether the caller is to have it destroyed.
#[inline(always)]
fn mark_cancelled(core: &Core, task: &Task) -> bool {
    if task.has(bit::ENDED) {
        return false;
    }
    if unlikely(!task.can_be_polled()) {
        // Otherwise it has returned or panicked, and whoever resumed it is about to say so.
        if task.is_being_polled() {
            cancel_after_poll(task);
        }
        return false;
    }
    timers::lower(task);
    mark(core, task, bit::CANCELLED);
    true
}

#[cold]
fn cancel_after_poll(task: &Task) {
    task.after_poll(|notes| notes.is_cancelled = true);
}

/// Destroys an ended coroutine now, or as soon as other destructors and `with` allow.
#[inline(always)]
fn destroy_soon(core: &Core, task: &Task) {
    if core.exits.in_hand.get() || postpone::is_needed() {
        return destroy_later(task);
    }
    core.exits.in_hand.set(true);
    destroy(core, task);
    destroy_doomed(core);
    panics::raise_due(core);
}

#[cold]
#[inline(never)]
fn destroy_later(task: &Task) {
    let core = task.core();
    doom(core, task.clone());
    if !core.exits.in_hand.replace(true) {
        postpone::add(core);
    }
}

fn doom(core: &Core, task: Task) {
    core.exits.doomed.borrow_mut().push_back(task);
    core.exits.has_more.set(true);
}

fn destroy_doomed_soon(core: &Rc<Core>) {
    if postpone::is_needed() {
        postpone::add(core);
    } else {
        destroy_doomed(core);
        panics::raise_due(core);
    }
}

#[inline(always)]
pub(super) fn destroy_doomed(core: &Core) {
    if core.exits.has_more.get() {
        destroy_queued(core);
    }
    core.exits.in_hand.set(false);
}

#[cold]
#[inline(never)]
fn destroy_queued(core: &Core) {
    let next = || core.exits.doomed.borrow_mut().pop_front();
    loop {
        while let Some(task) = next() {
            destroy(core, &task);
        }
        if !core.closing.get() {
            return core.exits.has_more.set(false);
        }
        shutdown::let_go_of_everything(core);
        if core.exits.doomed.borrow().is_empty() {
            return;
        }
    }
}

#[inline(always)]
fn destroy(core: &Core, task: &Task) {
    match current::enter(
        task,
        #[inline(always)]
        || panics::catch(|| task.drop_body()),
    ) {
        Ok(()) => lists::wake_joiners(core, task),
        Err(payload) => current::enter(task, || destructor_panicked(task, payload)),
    }
}

#[cold]
fn destructor_panicked(task: &Task, payload: Payload) {
    let report = panics::describe(task, &payload);
    if task.status() == Status::Cancelled {
        task.extra().panic = Some(report.clone());
        task.set(bit::PANICKED);
    }
    panics::record(task.core(), report, payload);
    lists::wake_joiners(task.core(), task);
    panics::call_handler(task.core());
}
