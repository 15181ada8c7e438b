//! Which coroutine this thread is running.
//!
//! Free functions such as `spawn` and `now` take no executor, and find theirs through the running
//! coroutine. A coroutine is *running* while it is being polled, and also while its destructors or
//! exit guards run (see [`enter`]). It is *being polled* only in the first case.
//!
//! The thread-local itself is `raw::Current`, and most functions here only give it the runtime's
//! types. The file also has the panics for calls at the wrong time, and the `tracing` span in which
//! a coroutine's code runs.

use std::panic;
use std::task::Waker;

use crate::raw::Current;
#[cfg(feature = "tracing")]
use crate::runtime::task::panics::catch_for_task;
use crate::runtime::task::{Record, Task};
use crate::runtime::wait::{Lease, State, Wait};
use crate::values::WaitKind;

/// Calls `f` with `task` as the running coroutine, though `task` is not being polled. So a
/// destructor that calls `spawn` or `now` gets the scope of its own coroutine, whoever cancelled
/// that coroutine.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn enter<R>(task: &Task, f: impl FnOnce() -> R) -> R {
    Current::enter(Some(task), f)
}

/// Calls `f` with no running coroutine, and then restores the one that was running.
///
/// Every run is wrapped in this. A poll leaves no coroutine running when it returns, so a coroutine
/// that ticks an executor of its own would otherwise be forgotten.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn leave<R>(f: impl FnOnce() -> R) -> R {
    Current::<Record>::enter(None, f)
}

/// The running coroutine, if there is one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn task() -> Option<Task> {
    Current::task()
}

/// Whether a coroutine is running.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_any() -> bool {
    Current::<Record>::is_any()
}

/// The running coroutine, if it is being polled and `waker` is its own. Inside a wrapper such as
/// `FuturesUnordered`, the waker is the wrapper's, and the result is `None`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn task_of(waker: &Waker) -> Option<Task> {
    Current::task_of(waker)
}

/// Begins a wait in the header's slot of the coroutine that [`task_of`] would return. The [`Lease`]
/// reserves the slot until it is dropped.
///
/// Returns `None` if there is no such coroutine, or if another wait has the slot.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn try_lease(waker: &Waker, kind: WaitKind, state: State) -> Option<Lease> {
    Current::try_lease(waker, kind, state)
}

/// Like [`try_lease`], but also returns `None` if the coroutine has `bit::HAS_COUNTERS`. Such a
/// coroutine may have reached a limit or been cancelled, which only the slow path checks.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn try_lease_unless_counted(
    waker: &Waker,
    kind: WaitKind,
    state: State,
) -> Option<Lease> {
    Current::try_lease_unless_flagged(waker, kind, state)
}

/// Whether a coroutine is running, and has any of `bits`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn has(bits: u8) -> bool {
    Current::<Record>::bits() & bits != 0
}

/// Whether `wait` is the slot in the header of the running coroutine, and that coroutine is being
/// polled.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_polled(wait: &Wait) -> bool {
    Current::is_polled(wait)
}

/// The running coroutine. If there is none, panics with a message that names the public `function`
/// that the user called.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn task_for(function: &str) -> Task {
    let Some(task) = task() else {
        outside(function)
    };
    task
}

/// Panics because the user called or polled `function` outside a coroutine.
#[cold]
#[track_caller]
pub(crate) fn outside(function: impl std::fmt::Display) -> ! {
    panic!("`{function}` needs a running corotick `Executor`: use it inside a coroutine")
}

/// Panics because the user polled the future of `function` after it had returned `Ready`.
#[cold]
pub(crate) fn polled_after_its_end(function: impl std::fmt::Display) -> ! {
    panic!("`{function}` was polled again after it had ended")
}

/// Whether a `tracing` subscriber may want the spans of coroutines. If so, every resume takes the
/// slow path, which enters a span. This test runs no user code.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_tracing() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::level_filters::LevelFilter::current() >= tracing::Level::INFO;
    #[cfg(not(feature = "tracing"))]
    false
}

/// A coroutine's entered span, if it has one. End it with [`Span::exit`], since a plain drop would
/// not catch a panic of the subscriber. Without the feature `tracing`, it is empty.
#[must_use]
pub(in crate::runtime) struct Span(
    #[cfg(feature = "tracing")] Option<(Task, tracing::span::EnteredSpan)>,
);

#[cfg(not(feature = "tracing"))]
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn enter_span(_: &Task) -> Span {
    Span()
}

/// Enters a span for `task`, unless `task` is running already and so is inside its span.
///
/// The subscriber is user code. A panic in it is reported as a panic of `task`.
#[cfg(feature = "tracing")]
pub(in crate::runtime) fn enter_span(task: &Task) -> Span {
    let running = self::task();
    if !is_tracing() || running.as_ref() == Some(task) {
        return Span(None);
    }
    let span = catch_for_task(task, || {
        // If coroutine A cancels B, then B's destructors run inside A's poll. They are not A's
        // work, so B's span gets no parent.
        let parent = tracing::Span::current().id().filter(|_| running.is_none());
        tracing::info_span!(
            target: "corotick",
            parent: parent,
            "coroutine",
            name = task.name().as_deref(),
            id = task.id,
            spawned_at = %task.spawned_at(),
        )
        .entered()
    });
    Span(span.map(|span| (task.clone(), span)))
}

impl Span {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exit(self) {
        #[cfg(feature = "tracing")]
        if let Some((task, span)) = self.0 {
            catch_for_task(&task, || drop(span));
        }
    }
}
