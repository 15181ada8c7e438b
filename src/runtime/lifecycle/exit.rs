//! The one way out for a coroutine, whether it finishes, panics or is cancelled.
//!
//! First its end is *recorded*: its status and its scope's counts show that it has ended. Then it is
//! *destroyed*: its future or unclaimed output is dropped, and its joiners are woken. Destructors
//! can cancel others, so destroying goes through a queue, and needs no deep stack.
//!
//! The rare paths take a clone of the task, so that the usual one can keep it in a register.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::cells::bump;
use crate::hint::unlikely;
use crate::raw::Payload;
use crate::runtime::core::{Core, Life};
use crate::runtime::lifecycle::close::let_go_of_everything;
use crate::runtime::lifecycle::{joiners, postpone};
use crate::runtime::limits::instant;
use crate::runtime::limits::instant::counters_of;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current::enter_span;
use crate::runtime::task::{Task, bit, current, panics};
use crate::runtime::wait::next_frame::unlist_frame_wait;
use crate::runtime::wait::order;
use crate::runtime::wait::target::fire_all;
use crate::values::Status;

#[derive(Default)]
pub(crate) struct Exits {
    /// How many coroutines have returned.
    finished: Cell<u64>,
    /// Ended coroutines whose future or output is still to be dropped.
    to_destroy: RefCell<VecDeque<Task>>,
    /// `doomed` may not be empty, or the executor is closing.
    has_more: Cell<bool>,
    /// The next executor whose destructors wait for the same `with`.
    pub(in crate::runtime) next_postponed: Cell<Option<Rc<Core>>>,
}

impl Exits {
    #[inline]
    pub fn finished(&self) -> u64 {
        self.finished.get()
    }

    /// After the next destructors, the core is to let go of everything.
    pub fn begin_closing(&self, core: &Core) {
        core.life.set(Life::Closing);
        self.has_more.set(true);
    }

    pub(in crate::runtime) fn has_any_to_destroy(&self) -> bool {
        !self.to_destroy.borrow().is_empty()
    }

    pub fn shrink_to_fit(&self) {
        self.to_destroy.borrow_mut().shrink_to_fit();
    }
}

/// Records how a live coroutine ended, and takes it out of its scope.
#[cfg_attr(not(debug_assertions), inline(always))]
fn record_end(task: &Task, outcome: u8, stamp: u32) {
    task.set(outcome);
    task.end_stamp().set(stamp);
    if task.scope().remove_task(task) {
        became_empty(task.scope());
    }
}

#[inline(never)]
fn became_empty(scope: &Node) {
    // Counted first, since a foreign waker may fill them again.
    let emptied = scope.path_to_root().take_while(|node| node.is_empty());
    let count = emptied.inspect(|node| node.end_skip()).count();
    for node in scope
        .path_to_root()
        .take(count)
        .filter(|node| !node.is_plain())
    {
        fire_all(node.empty_waiters());
    }
}

/// For an ended coroutine whose header holds a wait that has been moved elsewhere. Its scope will
/// not find that again, so it must be filed where no pause or step needs to.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn settle_own_wait(task: &Task) {
    #[cold]
    #[inline(never)]
    fn slow(task: Task) {
        unlist_frame_wait(task.slot());
        deadlines::move_to_own_queue(task.slot());
    }

    if unlikely(task.slot().lease_state().is_some()) {
        slow(task.clone());
    }
}

/// Ends a coroutine whose poll has returned its output. The caller must settle its own wait.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn finish(core: &Core, task: Task) {
    bump(&core.exits.finished);
    record_end(&task, bit::FINISHED, order::short(order::now()));
    joiners::wake_first(core, &task);
    if unlikely(task.has(bit::EXTRA)) || task.has_unclaimed_output() {
        return finish_slow(task);
    }
    task.drop_likely_last();
}

#[cold]
#[inline(never)]
fn finish_slow(task: Task) {
    joiners::wake_later(task.clone());
    if task.has_unclaimed_output() {
        discard_output(&task);
    }
}

#[cold]
#[inline(never)]
pub(crate) fn discard_output(task: &Task) {
    destroy_soon(task.core(), task);
}

/// Ends a coroutine whose poll has panicked.
#[cold]
pub(crate) fn fail(task: &Task, payload: Payload) {
    current::enter(task, || {
        let core = task.core();
        panics::record_fatal(task, payload);
        // If it was the future's destructor that panicked, the body is the output.
        if task.can_be_polled() {
            if let Err(second) = panics::catch(|| task.drop_body()) {
                panics::record(core, panics::describe(task, &second), second);
            }
        }
        // The time source or a payload's destructor may have cancelled it since its poll.
        if !task.has(bit::ENDED) {
            record_end(task, bit::PANICKED, instant::stamp());
            settle_own_wait(task);
        }
        joiners::wake_all(task);
        panics::call_handler(core);
    });
    if task.has_unclaimed_output() {
        discard_output(task);
    }
}

#[inline]
pub(crate) fn cancel(task: &Task) {
    if record_cancel(task) {
        destroy_soon(task.core(), task);
    }
}

/// Cancels coroutines of one core. All have ended before the first destructor runs.
pub(crate) fn cancel_each(core: &Rc<Core>, tasks: impl IntoIterator<Item = Task>) {
    let was_destroying = core.is_destroying.replace(true);
    for task in tasks {
        if record_cancel(&task) {
            queue_for_destruction(core, task);
        }
    }
    if !was_destroying {
        destroy_ended_soon(core);
    }
}

/// Returns whether the caller is to have it destroyed.
#[cfg_attr(not(debug_assertions), inline(always))]
fn record_cancel(task: &Task) -> bool {
    if task.has(bit::ENDED) {
        return false;
    }
    if unlikely(!task.can_be_polled()) {
        // Otherwise it has returned or panicked, and whoever resumed it is about to say so.
        if task.is_being_polled() {
            halt(task.clone());
        }
        return false;
    }
    record_end(task, bit::CANCELLED, instant::stamp());
    true
}

/// Makes a coroutine that is being polled stop at its next wait. The run loop then cancels it.
#[cold]
fn halt(task: Task) {
    counters_of(&task);
    task.set(bit::HALTED);
}

/// Destroys an ended coroutine now, or as soon as other destructors and `with` allow.
#[cfg_attr(not(debug_assertions), inline(always))]
fn destroy_soon(core: &Core, task: &Task) {
    if core.is_destroying.get() || postpone::is_needed() {
        return destroy_later(task.clone());
    }
    core.is_destroying.set(true);
    destroy(task);
    if unlikely(core.exits.has_more.get() | core.panics.is_pending()) {
        return destroy_ended_and_raise(core);
    }
    core.is_destroying.set(false);
}

#[inline(never)]
fn destroy_ended_and_raise(core: &Core) {
    destroy_ended(core);
    panics::raise_due(core);
}

#[cold]
#[inline(never)]
fn destroy_later(task: Task) {
    let core = task.core();
    queue_for_destruction(core, task.clone());
    if !core.is_destroying.replace(true) {
        postpone::add(core);
    }
}

fn queue_for_destruction(core: &Core, task: Task) {
    core.exits.to_destroy.borrow_mut().push_back(task);
    core.exits.has_more.set(true);
}

fn destroy_ended_soon(core: &Rc<Core>) {
    if postpone::is_needed() {
        postpone::add(core);
    } else {
        destroy_ended_and_raise(core);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn destroy_ended(core: &Core) {
    if core.exits.has_more.get() {
        destroy_queued(core);
    }
    core.is_destroying.set(false);
}

#[cold]
#[inline(never)]
fn destroy_queued(core: &Core) {
    let next = || core.exits.to_destroy.borrow_mut().pop_front();
    loop {
        while let Some(task) = next() {
            destroy(&task);
        }
        if core.is_open() {
            return core.exits.has_more.set(false);
        }
        let_go_of_everything(core);
        if !core.exits.has_any_to_destroy() {
            return;
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn destroy(task: &Task) {
    let span = enter_span(task);
    let dropped = panics::catch(
        #[cfg_attr(not(debug_assertions), inline(always))]
        || current::enter(task, || task.drop_body()),
    );
    span.exit();
    if let Err(payload) = dropped {
        return destructor_panicked(task.clone(), payload);
    }
    settle_own_wait(task);
    joiners::wake_all(task);
}

#[cold]
#[inline(never)]
fn destructor_panicked(task: Task, payload: Payload) {
    settle_own_wait(&task);
    current::enter(&task, || {
        if task.status() == Status::Cancelled {
            task.set(bit::PANICKED);
            panics::record_fatal(&task, payload);
        } else {
            panics::record(task.core(), panics::describe(&task, &payload), payload);
        }
        joiners::wake_all(&task);
        panics::call_handler(task.core());
    });
}
