//! The coroutine that this thread is running, and the panics for polls at the wrong time.
//!
//! The span in which a coroutine's code runs, with the feature `tracing`.

use std::panic;
use std::task::Waker;

use crate::raw::Current;
#[cfg(feature = "tracing")]
use crate::runtime::task::panics::guard_task;
use crate::runtime::task::{Record, Task};
use crate::runtime::wait::{Lease, State, Wait};
use crate::values::WaitKind;

/// Runs `f` as `task`, outside a poll: for its destructors and guards.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn enter<R>(task: &Task, f: impl FnOnce() -> R) -> R {
    Current::enter(Some(task), f)
}

/// Runs `f`, which polls coroutines, outside any that is running now.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn leave<R>(f: impl FnOnce() -> R) -> R {
    Current::<Record>::enter(None, f)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn task() -> Option<Task> {
    Current::task()
}

/// Whether a coroutine is running.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_any() -> bool {
    Current::<Record>::is_any()
}

/// The running coroutine, if it is being polled and `waker` is its own.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn task_of(waker: &Waker) -> Option<Task> {
    Current::task_of(waker)
}

/// Leases the slot in that coroutine's header, if it is free.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn try_lease(waker: &Waker, kind: WaitKind, state: State) -> Option<Lease> {
    Current::try_lease(waker, kind, state)
}

/// The same, unless its poll has left notes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn try_lease_unless_counted(
    waker: &Waker,
    kind: WaitKind,
    state: State,
) -> Option<Lease> {
    Current::try_lease_unless_flagged(waker, kind, state)
}

/// Whether a coroutine is running that has one of these bits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn has(bits: u8) -> bool {
    Current::<Record>::bits() & bits != 0
}

/// Whether the wait is in the header of the coroutine that is being polled.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_polled(wait: &Wait) -> bool {
    Current::is_polled(wait)
}

/// The running coroutine, which the user's call to `function` needs.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn task_for(function: &str) -> Task {
    let Some(task) = task() else {
        outside(function)
    };
    task
}

#[cold]
#[track_caller]
pub(crate) fn outside(function: impl std::fmt::Display) -> ! {
    panic!("`{function}` needs a running corotick `Executor`: use it inside a coroutine")
}

#[cold]
pub(crate) fn polled_after_its_end(function: impl std::fmt::Display) -> ! {
    panic!("`{function}` was polled again after it had ended")
}

/// False if no subscriber wants the spans. It runs no user code.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_tracing() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::level_filters::LevelFilter::current() >= tracing::Level::INFO;
    #[cfg(not(feature = "tracing"))]
    false
}

#[must_use]
pub(in crate::runtime) struct Span(
    #[cfg(feature = "tracing")] Option<(Task, tracing::span::EnteredSpan)>,
);

#[cfg(not(feature = "tracing"))]
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn enter_span(_: &Task) -> Span {
    Span()
}

/// Enters a span for `task`, unless it is running already. A panic in the subscriber counts as the
/// coroutine's.
#[cfg(feature = "tracing")]
pub(in crate::runtime) fn enter_span(task: &Task) -> Span {
    let running = self::task();
    if !is_tracing() || running.as_ref() == Some(task) {
        return Span(None);
    }
    let span = guard_task(task, || {
        // A destructor that one coroutine sets off in another is not part of the first one's work.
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
            guard_task(&task, || drop(span));
        }
    }
}
