//! Catches panics in user code, and hands them to the handler or raises them again later.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::{mem, panic, thread};

use crate::hint::unlikely;
use crate::raw::Payload;
use crate::runtime::core::Core;
use crate::runtime::task::Task;
use crate::values::{PanicReport, Site};

type Handler = Box<dyn FnMut(&PanicReport)>;

#[derive(Default)]
pub(crate) struct Panics {
    /// The panic to raise again.
    first: Cell<Option<Payload>>,
    /// Whether there is one, which a `Cell` of a box cannot be asked.
    is_pending: Cell<bool>,
    /// Whether it was caught while another panic was unwinding.
    first_is_fallout: Cell<bool>,
    /// Whether it came from neither a run nor a cancel, and so waits for the next run.
    first_is_stray: Cell<bool>,
    has_handler: Cell<bool>,
    /// Panics are raised again although the handler has had them.
    pub is_only_watched: Cell<bool>,
    /// Out of its cell while it runs; meanwhile, reports wait in `unhandled`.
    handler: Cell<Option<Handler>>,
    unhandled: RefCell<VecDeque<PanicReport>>,
}

impl Panics {
    pub fn set_handler(&self, handler: Option<Handler>) {
        self.has_handler.set(handler.is_some());
        self.handler.set(handler);
    }

    /// Whether a panic waits to be raised.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_pending(&self) -> bool {
        self.is_pending.get()
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

pub(in crate::runtime) fn describe(task: &Task, payload: &Payload) -> PanicReport {
    let scopes = task
        .scope()
        .path_to_root()
        .map(|scope| scope.id())
        .collect();
    PanicReport::new(&**payload, task.name(), task.spawned_at(), scopes)
}

/// Runs user code on behalf of `task`, and reports a panic as that task's.
#[inline]
pub(in crate::runtime) fn guard_task<R>(task: &Task, f: impl FnOnce() -> R) -> Option<R> {
    let failed = |payload| report(task.core(), describe(task, &payload), payload);
    catch(f).map_err(failed).ok()
}

/// Runs user code that belongs to no coroutine, and reports a panic as coming from `site`.
pub(in crate::runtime) fn guard_site(core: &Core, site: Site, f: impl FnOnce()) {
    if let Err(payload) = catch(f) {
        report(
            core,
            PanicReport::new(&*payload, None, site, Vec::new()),
            payload,
        );
    }
}

#[cold]
pub(in crate::runtime) fn report(core: &Core, report: PanicReport, payload: Payload) {
    record(core, report, payload);
    call_handler(core);
}

/// The first half of [`report`], which fixes the panic's place in the order.
pub(in crate::runtime) fn record(core: &Core, report: PanicReport, payload: Payload) {
    if core.panics.has_handler.get() {
        core.panics.unhandled.borrow_mut().push_back(report);
        if core.panics.is_only_watched.get() {
            return keep(core, payload);
        }
        discard(payload);
    } else {
        keep(core, payload);
    }
}

/// Like [`record`], for the panic that has ended `task`.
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

/// The second half of [`report`].
pub(in crate::runtime) fn call_handler(core: &Core) {
    let panics = &core.panics;
    // If the handler is out, it caused this panic, and gets the report when it has returned.
    let Some(mut handler) = panics.handler.take() else {
        return;
    };
    let next = || panics.unhandled.borrow_mut().pop_front();
    while let Some(report) = next() {
        keep_panic_of(core, || handler(&report));
    }
    // The handler may have set another, or dropped the executor.
    match panics.handler.take() {
        None if panics.has_handler.get() => panics.handler.set(Some(handler)),
        newer => {
            panics.handler.set(newer);
            keep_panic_of(core, || drop(handler));
        }
    }
}

/// Runs user code whose panic is not for the handler, and will be raised again.
pub(in crate::runtime) fn keep_panic_of(core: &Core, f: impl FnOnce()) {
    if let Err(payload) = catch(f) {
        keep(core, payload);
    }
}

fn keep(core: &Core, payload: Payload) {
    let panics = &core.panics;
    // One that is caught while another unwinds comes first, but the other is the cause.
    let is_fallout = thread::panicking();
    if panics.is_pending.replace(true) && (is_fallout || !panics.first_is_fallout.get()) {
        return discard(payload);
    }
    core.has_housekeeping.set(true);
    panics.first_is_fallout.set(is_fallout);
    panics
        .first_is_stray
        .set(!core.is_running.get() && !core.is_destroying.get());
    panics
        .first
        .replace(Some(payload))
        .into_iter()
        .for_each(discard);
}

/// Drops a payload, whose destructor may panic in turn. The panic hook has shown both.
pub(in crate::runtime) fn discard(payload: Payload) {
    if let Err(second) = catch(|| drop(payload)) {
        catch(|| drop(second)).unwrap_or_else(mem::forget);
    }
}

/// The panic to raise now, unless a run is going on, which will raise it at its end.
#[inline]
pub(in crate::runtime) fn take_due(core: &Core) -> Option<Payload> {
    if !unlikely(core.panics.is_pending.get())
        || core.is_running.get()
        || (core.panics.first_is_stray.get() && core.is_open())
    {
        return None;
    }
    core.panics.is_pending.set(false);
    core.panics.first.take()
}

#[inline]
pub(in crate::runtime) fn raise_due(core: &Core) {
    if let Some(payload) = take_due(core) {
        raise(payload);
    }
}

/// Raises what a run has caught, and what has been waiting for it.
#[inline]
pub(in crate::runtime) fn raise_after_run(core: &Core) {
    core.panics.first_is_stray.set(false);
    raise_due(core);
}

#[cold]
pub(in crate::runtime) fn raise(payload: Payload) {
    if thread::panicking() {
        discard(payload);
    } else {
        panic::resume_unwind(payload);
    }
}
