//! The coroutine that this thread is running, and the panics for polls at the wrong time.

use std::task::Waker;

use super::coroutine::{Record, Task};
use super::wait::{Lease, State, Wait};
use crate::raw::Current;
use crate::values::WaitKind;

/// Runs `f` as `task`, outside a poll: for its destructors and guards.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn enter<R>(task: &Task, f: impl FnOnce() -> R) -> R {
    Current::enter(Some(task), f)
}

/// Runs `f`, which polls coroutines, outside any that is running now.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn leave<R>(f: impl FnOnce() -> R) -> R {
    Current::<Record>::enter(None, f)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn task() -> Option<Task> {
    Current::task()
}

/// Whether a coroutine is running.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_any() -> bool {
    Current::<Record>::is_any()
}

/// The running coroutine, if it is being polled and `waker` is its own.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn task_of(waker: &Waker) -> Option<Task> {
    Current::task_of(waker)
}

/// Leases the slot in that coroutine's header, if it is free.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn try_lease(waker: &Waker, kind: WaitKind, state: State) -> Option<Lease> {
    Current::try_lease(waker, kind, state)
}

/// The same, unless its poll has left notes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn try_lease_unless_noted(waker: &Waker, kind: WaitKind, state: State) -> Option<Lease> {
    Current::try_lease_unless_flagged(waker, kind, state)
}

/// Whether a coroutine is running that has one of these bits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn has(bits: u8) -> bool {
    Current::<Record>::bits() & bits != 0
}

/// Whether the wait is in the header of the coroutine that is being polled.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_polled(wait: &Wait) -> bool {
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
