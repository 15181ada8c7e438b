//! Catches panics in user code, and hands them to the handler or raises them again later.
//!
//! A panic must not unwind through a run, or the other coroutines would lose their frame. So each
//! caught panic goes one of two ways:
//!
//! - If the user has set a handler with `on_panic`, the handler gets a [`PanicReport`].
//! - Otherwise the [`Payload`], the value that the panic carries, is stored. It is raised again
//!   when the run ends. Outside a run, a destructor can panic during a cancel, and that payload is
//!   raised when the cancel ends. Only one payload can be raised, so later ones are dropped.
//!
//! Reporting has two halves, [`record`] and [`call_handler`]. Between them, the caller finishes
//! ending the coroutine, so that the handler sees the coroutine as ended.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::{mem, panic, thread};

use crate::cells::cloned;
use crate::hint::unlikely;
use crate::raw::Payload;
use crate::runtime::core::Core;
use crate::runtime::task::Task;
use crate::values::{PanicReport, Site};

type Handler = Box<dyn FnMut(&PanicReport)>;
type PayloadHandler = Rc<dyn Fn(&PanicReport, Payload)>;

/// One executor's panic handler, and the panic that it has yet to raise.
#[derive(Default)]
pub(crate) struct Panics {
    /// The panic to raise again. It is the first that was caught, except as [`store_to_raise`]
    /// says.
    first: Cell<Option<Payload>>,
    /// True while `first` is `Some`. Testing `first` itself would mean taking it out of its cell.
    is_pending: Cell<bool>,
    /// True if `first` was caught while another panic was unwinding. Meaningless unless
    /// `is_pending`.
    first_was_during_unwind: Cell<bool>,
    /// True if `first` was caught outside any run or cancel, as when the wake hook panics in a
    /// `spawn`. The next run raises such a panic, and an unrelated cancel before then does not.
    first_waits_for_run: Cell<bool>,
    /// True while a handler is set, even while the handler is running and so is out of its cell.
    has_handler: Cell<bool>,
    /// True if the handler only observes panics, which are then raised as if there were no handler.
    /// Saveable scripts set this.
    pub handler_only_observes: Cell<bool>,
    /// The handler. It is taken out of the cell while it runs.
    handler: Cell<Option<Handler>>,
    /// While set, this gets the payload of each panic that goes to the handler.
    payload_handler: Cell<Option<PayloadHandler>>,
    /// The reports that the handler has yet to get, in the order in which the panics were caught.
    unhandled: RefCell<VecDeque<PanicReport>>,
}

impl Panics {
    /// Replaces the handler. Dropping the old handler runs user code.
    pub fn set_handler(&self, handler: Option<Handler>) {
        self.has_handler.set(handler.is_some());
        self.handler.set(handler);
        self.payload_handler.set(None);
    }

    /// Hands the payloads to `handler` instead of dropping them, until the next `set_handler`.
    pub fn set_payload_handler(&self, handler: PayloadHandler) {
        self.payload_handler.set(Some(handler));
    }

    /// Whether a panic waits to be raised.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_pending(&self) -> bool {
        self.is_pending.get()
    }
}

/// Calls `f`, and returns the payload if `f` panics. The caller must pass the payload on.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Makes the report for a panic of `task`.
pub(in crate::runtime) fn describe(task: &Task, payload: &Payload) -> PanicReport {
    let scopes = task
        .scope()
        .path_to_root()
        .map(|scope| scope.id())
        .collect();
    PanicReport::new(&**payload, task.name(), task.spawned_at(), scopes)
}

/// Runs user code on behalf of `task`. If the code panics, reports the panic under the name of
/// `task` and returns `None`. The coroutine is not ended.
#[inline]
pub(in crate::runtime) fn catch_for_task<R>(task: &Task, f: impl FnOnce() -> R) -> Option<R> {
    let failed = |payload| report(task.core(), describe(task, &payload), payload);
    catch(f).map_err(failed).ok()
}

/// Runs user code that belongs to no coroutine, and reports a panic as coming from the source
/// location `site`.
pub(in crate::runtime) fn catch_for_site(core: &Core, site: Site, f: impl FnOnce()) {
    if let Err(payload) = catch(f) {
        report(
            core,
            PanicReport::new(&*payload, None, site, Vec::new()),
            payload,
        );
    }
}

/// Reports a panic in one go: [`record`], and then [`call_handler`].
#[cold]
pub(in crate::runtime) fn report(core: &Core, report: PanicReport, payload: Payload) {
    record(core, report, payload);
    call_handler(core);
}

/// Queues the report for the handler, or stores the payload to be raised. This fixes the panic's
/// place in the order of panics. The caller must call [`call_handler`] afterwards.
pub(in crate::runtime) fn record(core: &Core, report: PanicReport, payload: Payload) {
    if core.panics.has_handler.get() {
        core.panics.unhandled.borrow_mut().push_back(report.clone());
        if core.panics.handler_only_observes.get() {
            return store_to_raise(core, payload);
        }
        match cloned(&core.panics.payload_handler) {
            Some(handler) => catch_and_store(core, move || handler(&report, payload)),
            None => discard(payload),
        }
    } else {
        store_to_raise(core, payload);
    }
}

/// Like [`record`], for the panic that ends `task`. It also stores the report for the coroutine's
/// handles.
pub(in crate::runtime) fn record_fatal(task: &Task, payload: Payload) {
    let (core, report) = (task.core(), describe(task, &payload));
    task.extra().panic = Some(report.clone());
    let is_expected = task.extra().is_panic_expected;
    if is_expected && !core.panics.has_handler.get() {
        discard(payload);
    } else {
        record(core, report, payload);
    }
}

/// Gives the handler all recorded reports. The caller must hold no borrow.
pub(in crate::runtime) fn call_handler(core: &Core) {
    let panics = &core.panics;
    // The cell is empty if there is no handler, or if the handler is running further up the stack
    // and has caused this panic. In the second case, the loop of that outer call delivers the
    // report.
    let Some(mut handler) = panics.handler.take() else {
        return;
    };
    let next = || panics.unhandled.borrow_mut().pop_front();
    while let Some(report) = next() {
        catch_and_store(core, || handler(&report));
    }
    // Put the handler back, unless it has set another handler or dropped the executor.
    match panics.handler.take() {
        None if panics.has_handler.get() => panics.handler.set(Some(handler)),
        newer => {
            panics.handler.set(newer);
            catch_and_store(core, || drop(handler));
        }
    }
}

/// Runs user code whose panic bypasses the handler, and is stored to be raised. Examples are the
/// wake hook and the handler itself.
pub(in crate::runtime) fn catch_and_store(core: &Core, f: impl FnOnce()) {
    if let Err(payload) = catch(f) {
        store_to_raise(core, payload);
    }
}

/// Stores `payload` to be raised, unless an earlier panic is stored already.
///
/// There is one exception. Say that a coroutine panics, the unwinding drops a `cancel_on_drop`
/// guard, and a destructor of the cancelled coroutine panics too. The second panic is caught first,
/// but the user needs to see the cause. So a panic that was caught during an unwinding gives way to
/// one that was not.
fn store_to_raise(core: &Core, payload: Payload) {
    let panics = &core.panics;
    // If this panic was caught while another panic is unwinding, the unwinding panic is the cause.
    let is_during_unwind = thread::panicking();
    if panics.is_pending.replace(true)
        && (is_during_unwind || !panics.first_was_during_unwind.get())
    {
        return discard(payload);
    }
    // An idle tick would otherwise return early, without raising the panic.
    core.has_housekeeping.set(true);
    panics.first_was_during_unwind.set(is_during_unwind);
    panics
        .first_waits_for_run
        .set(!core.is_running.get() && !core.is_destroying.get());
    panics
        .first
        .replace(Some(payload))
        .into_iter()
        .for_each(discard);
}

/// Drops a payload that will not be raised. The standard panic hook has already shown its message.
///
/// A payload's destructor may panic in turn. That second payload is dropped too, and a third is
/// leaked, so that the chain ends.
pub(in crate::runtime) fn discard(payload: Payload) {
    if let Err(second) = catch(|| drop(payload)) {
        catch(|| drop(second)).unwrap_or_else(mem::forget);
    }
}

/// Takes the stored panic, if it is to be raised now. During a run it is not, since the run raises
/// it at its end. A panic that waits for the next run is due only if the executor has been dropped,
/// and so will have no more runs.
#[inline]
pub(in crate::runtime) fn take_due(core: &Core) -> Option<Payload> {
    if !unlikely(core.panics.is_pending.get())
        || core.is_running.get()
        || (core.panics.first_waits_for_run.get() && core.is_open())
    {
        return None;
    }
    core.panics.is_pending.set(false);
    core.panics.first.take()
}

/// Raises the panic that [`take_due`] returns, if there is one.
#[inline]
pub(in crate::runtime) fn raise_due(core: &Core) {
    if let Some(payload) = take_due(core) {
        raise(payload);
    }
}

/// Raises the stored panic at the end of a run, whether it was caught during the run or before. The
/// caller has cleared `Core::is_running`.
#[inline]
pub(in crate::runtime) fn raise_after_run(core: &Core) {
    core.panics.first_waits_for_run.set(false);
    raise_due(core);
}

/// Continues the panic. If the thread is unwinding already, drops the payload instead, since a
/// panic out of a destructor would then abort the process.
#[cold]
pub(in crate::runtime) fn raise(payload: Payload) {
    if thread::panicking() {
        discard(payload);
    } else {
        panic::resume_unwind(payload);
    }
}
