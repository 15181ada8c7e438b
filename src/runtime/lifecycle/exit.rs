//! The one way out for a coroutine, whether it returns, panics or is cancelled.
//!
//! An end is *recorded* when the coroutine's status and its scope's count show it. A coroutine is
//! *destroyed* when its future, or an output that no handle can take, is dropped.
//!
//! | Ending | Entry point | Order |
//! |---|---|---|
//! | Return | [`finish`] | The poll has dropped the future. Record, wake the joiners, drop an unclaimed output. |
//! | Panic | [`fail`] | Drop the future, record, wake the joiners, call the panic handler. |
//! | Cancel | [`cancel`] | Record, drop the future, wake the joiners. |
//!
//! Destructors can cancel other coroutines. So the first cancel sets `Core::is_destroying`, and the
//! cancels inside it only add to the queue in [`Exits`]. Whoever sets the flag must see that the
//! queue is emptied and the flag cleared, which [`destroy_ended`] does.
//!
//! The cold functions take a clone of the `Task` by value. Passing them a reference would force the
//! usual path to store the task on the stack.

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
use crate::runtime::skip::{Engine, end_skips_of_emptied};
use crate::runtime::task::current::enter_span;
use crate::runtime::task::{Task, bit, current, panics};
use crate::runtime::wait::next_frame::unlist_frame_wait;
use crate::runtime::wait::order;
use crate::runtime::wait::target::fire_all;
use crate::values::{Site, Status, UnclaimedOutput};

type OutputHandler = Rc<dyn Fn(UnclaimedOutput, Site)>;

/// One executor's queue of coroutines to destroy.
#[derive(Default)]
pub(crate) struct Exits {
    /// How many coroutines have ever returned. A run reports how much this grew during the run.
    finished: Cell<u64>,
    /// Ended coroutines whose future or output is still to be dropped, oldest first.
    to_destroy: RefCell<VecDeque<Task>>,
    /// The engines of skips that have ended. An *engine* is the user's closure for `skip_with`, so
    /// dropping it runs user code. Engines are dropped whenever `to_destroy` is empty.
    engines: RefCell<VecDeque<Engine>>,
    /// True while `to_destroy` or `engines` may have entries, and for good once the executor has
    /// been dropped. While it is false, a cancel is done as soon as its own coroutine is destroyed.
    has_more: Cell<bool>,
    /// While this executor's destructors wait for a `with` to return: the next executor in the
    /// thread's list of such executors. See [`postpone`].
    pub(in crate::runtime) next_postponed: Cell<Option<Rc<Core>>>,
    /// While set, this sees each output that no handle can take, just before the output is dropped.
    pub output_handler: Cell<Option<OutputHandler>>,
}

impl Exits {
    #[inline]
    pub fn finished(&self) -> u64 {
        self.finished.get()
    }

    /// Notes that the executor is being dropped. From now on, emptying the queue also calls
    /// [`let_go_of_everything`].
    pub fn begin_closing(&self, core: &Core) {
        core.life.set(Life::Closing);
        self.has_more.set(true);
    }

    pub(in crate::runtime) fn has_any_to_destroy(&self) -> bool {
        !self.to_destroy.borrow().is_empty() || !self.engines.borrow().is_empty()
    }

    pub fn shrink_to_fit(&self) {
        self.to_destroy.borrow_mut().shrink_to_fit();
        self.engines.borrow_mut().shrink_to_fit();
    }
}

/// Records how a live coroutine ended, and takes it out of its scope. This can run user code, by
/// waking another crate's waker for a `wait_empty`.
///
/// `outcome` is one of the three endings in [`bit`]. `stamp` says when the end happened. A
/// coroutine that awaits the handle of `task` uses the stamp to tell whether its own present poll
/// caused the end. If so, the await counts toward the limit on waits that end without suspending.
#[cfg_attr(not(debug_assertions), inline(always))]
fn record_end(task: &Task, outcome: u8, stamp: u32) {
    task.set(outcome);
    task.end_stamp().set(stamp);
    if task.scope().remove_task(task) {
        became_empty(task.clone());
    }
}

/// Ends the skips and fires the `wait_empty` waits of the scope that `last` has just left empty,
/// and of each ancestor that is now empty too. `last` is passed by value, so that the caller can keep
/// its own reference in a register.
#[inline(never)]
fn became_empty(last: Task) {
    let scope = last.scope();
    // Find all the empty scopes before firing any wait. Firing can call another crate's waker,
    // which may spawn into these scopes and so hide that they were empty.
    let count = scope
        .path_to_root()
        .take_while(|node| node.is_empty())
        .count();
    let engines = end_skips_of_emptied(scope);
    // A scope for which `is_plain` is true has never had a `wait_empty`. Asking for its list of
    // waiters would allocate the list.
    for node in scope
        .path_to_root()
        .take(count)
        .filter(|node| !node.is_plain())
    {
        fire_all(node.empty_waiters());
    }
    match engines {
        None => {}
        // The cancel is about to run destructors, and drops the engines after those.
        Some(engines) if last.status() == Status::Cancelled => queue_engines(scope.core(), engines),
        Some(engines) => drop_engines(scope.core(), engines),
    }
}

/// Refiles the wait in the header of an ended coroutine, if that wait outlives the coroutine's
/// future. Call it once the future has been dropped.
///
/// For example, a coroutine polls a timer once, hands the timer to another coroutine, and returns.
/// The timer still uses the first coroutine's slot. A scope finds such slots through its list of
/// live coroutines, so a later pause or `tick_scope` would miss this one. Filed among the scope's
/// own deadlines, the wait follows the scope's clock without having to be found.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn refile_header_wait(task: &Task) {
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

/// Ends a coroutine whose poll has returned its output. If the slot in its header is still in use,
/// the caller must call [`refile_header_wait`] afterwards.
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

/// The rest of [`finish`], for a coroutine that may have more joiners or an output to drop.
#[cold]
#[inline(never)]
fn finish_slow(task: Task) {
    joiners::wake_later(task.clone());
    if task.has_unclaimed_output() {
        discard_output(&task);
    }
}

/// Drops the output of an ended coroutine, now that no handle can take it. An output may hold
/// handles to further outputs, so it goes through the same queue as a cancel.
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
        // If the poll returned and the future's destructor then panicked, the future is gone
        // already. The coroutine holds its output instead, which is dealt with below.
        if task.can_be_polled() {
            if let Err(second) = panics::catch(|| task.drop_body()) {
                panics::record(core, panics::describe(task, &second), second);
            }
        }
        // The budget's time source or the destructor of a panic's payload may have run since the
        // poll. Both are user code, and may have cancelled the coroutine.
        if !task.has(bit::ENDED) {
            record_end(task, bit::PANICKED, instant::stamp());
            refile_header_wait(task);
        }
        joiners::wake_all(task);
        panics::call_handler(core);
    });
    if task.has_unclaimed_output() {
        discard_output(task);
    }
}

/// Stops a coroutine that is being polled, as a cancel would, and stores a report of `message`. When
/// the poll has returned, [`cancel_halted`] finds the report.
pub(crate) fn fail_without_unwinding(task: &Task, message: String) {
    let report = panics::describe(task, &(Box::new(message) as Payload));
    task.extra().panic = Some(report.into_plain_failure());
    cancel(task);
}

/// Ends a coroutine that was cancelled during its poll, now that the poll has returned. After
/// [`fail_without_unwinding`], the coroutine counts as panicked.
pub(crate) fn cancel_halted(task: &Task) {
    if record_cancel(task) {
        if task.any_extra().is_some_and(|extra| extra.panic.is_some()) {
            task.set(bit::PANICKED);
        }
        destroy_soon(task.core(), task);
    }
}

/// Cancels a coroutine, unless it has ended. Its destructors run before this returns, unless it is
/// being polled, other destructors are running, or a `with` is going on.
#[inline]
pub(crate) fn cancel(task: &Task) {
    if record_cancel(task) {
        destroy_soon(task.core(), task);
    }
}

/// Cancels `tasks`, which all belong to `core`. Every end is recorded before the first destructor
/// runs, so no destructor sees one of the others alive. A coroutine that is being polled is the
/// exception: see [`halt`].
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

/// Drops the engines of skips that have ended. Their destructors are user code, and run when a
/// cancelled coroutine's would. So call this last, when the scopes are in order again.
pub(crate) fn drop_engines(core: &Rc<Core>, engines: impl IntoIterator<Item = Engine>) {
    queue_engines(core, engines);
    if !core.exits.engines.borrow().is_empty() && !core.is_destroying.replace(true) {
        destroy_ended_soon(core);
    }
}

/// The first half of [`drop_engines`], for a caller that is about to run the queued destructors.
pub(in crate::runtime) fn queue_engines(core: &Core, engines: impl IntoIterator<Item = Engine>) {
    // Dropping any but the last clone of an engine runs no user code.
    for engine in engines
        .into_iter()
        .filter(|it| Rc::strong_count(&it.run) == 1)
    {
        core.exits.engines.borrow_mut().push_back(engine);
        core.exits.has_more.set(true);
    }
}

/// Records a cancel if that is possible now. Returns true if it did, and the caller must then have
/// the coroutine destroyed.
#[cfg_attr(not(debug_assertions), inline(always))]
fn record_cancel(task: &Task) -> bool {
    if task.has(bit::ENDED) {
        return false;
    }
    if unlikely(!task.can_be_polled()) {
        // If the coroutine is not being polled either, it has just returned or panicked, and its
        // future is being dropped. The run is about to record that end.
        if task.is_being_polled() {
            halt(task.clone());
        }
        return false;
    }
    record_end(task, bit::CANCELLED, instant::stamp());
    task.scope().recheck_skips();
    true
}

/// Handles a cancel of a coroutine that is being polled, whose future cannot be dropped yet. The
/// coroutine stops at its next wait, and the run cancels it when the poll returns.
#[cold]
fn halt(task: Task) {
    // `counters_of` is called only to set `bit::HAS_COUNTERS` and start the poll's counters. The
    // waits in the rest of this poll then take their slow paths, which test `CANCELLED_IN_POLL`.
    counters_of(&task);
    task.set(bit::CANCELLED_IN_POLL);
}

/// Destroys an ended coroutine now, or queues it if other destructors are running or a `with` is
/// going on. Outside a run, it raises a destructor's panic once the queue is empty.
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

/// Queues an ended coroutine. If `Core::is_destroying` is set, whoever set it will empty the queue.
/// Otherwise a `with` is going on, and this arranges for the queue to be emptied when that `with`
/// returns.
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

/// Empties the queue now, or when `with` returns. The caller has set `Core::is_destroying`.
fn destroy_ended_soon(core: &Rc<Core>) {
    if postpone::is_needed() {
        postpone::add(core);
    } else {
        destroy_ended_and_raise(core);
    }
}

/// Destroys all queued coroutines, and clears `Core::is_destroying`. It raises no panic.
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
        let engine = core.exits.engines.borrow_mut().pop_front();
        if let Some(engine) = engine {
            panics::catch_for_site(core, engine.site, || drop(engine));
            continue;
        }
        if core.is_open() {
            return core.exits.has_more.set(false);
        }
        // The executor has been dropped. Letting go of its closures may drop handles, which can
        // queue more outputs.
        let_go_of_everything(core);
        if !core.exits.has_any_to_destroy() {
            return;
        }
    }
}

/// Drops the future or the unclaimed output of an ended coroutine, and wakes its joiners. The
/// destructors run as that coroutine, and a panic in them is caught.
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
    refile_header_wait(task);
    joiners::wake_all(task);
}

/// The rest of [`destroy`] after a panic. A cancelled coroutine becomes `Panicked`. If it was the
/// output that panicked, the status stays as it is, and the panic is only reported.
#[cold]
#[inline(never)]
fn destructor_panicked(task: Task, payload: Payload) {
    refile_header_wait(&task);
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
