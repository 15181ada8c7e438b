//! The coroutine that this thread is running, and the panics for polls at the wrong time.

use std::task::Waker;

use super::data::{Record, Task};
use crate::raw::Current;

/// Runs `f` as `task`: its body, or a destructor of its.
#[inline(always)]
pub(super) fn enter<R>(task: &Task, f: impl FnOnce() -> R) -> R {
    Current::enter(Some(task), f)
}

/// Runs `f`, which polls coroutines, outside any that is running now.
#[inline(always)]
pub(super) fn leave<R>(f: impl FnOnce() -> R) -> R {
    Current::<Record>::enter(None, f)
}

#[inline(always)]
pub(crate) fn try_with<R>(f: impl FnOnce(Option<&Task>) -> R) -> R {
    Current::with(f)
}

/// Calls `f` with the running coroutine, if it is being polled and `waker` is its own.
#[inline(always)]
pub(super) fn with_waker_owner<R>(waker: &Waker, f: impl FnOnce(&Task) -> Option<R>) -> Option<R> {
    Current::<Record>::with_waker_owner(waker, f)
}

/// Calls `f` with the running coroutine, which the user's call to `function` needs.
#[inline(always)]
#[track_caller]
pub(crate) fn with<R>(function: &str, f: impl FnOnce(&Task) -> R) -> R {
    match try_with(|task| task.map(f)) {
        Some(result) => result,
        None => outside(function),
    }
}

#[cold]
#[track_caller]
pub(crate) fn outside(function: &str) -> ! {
    panic!("`{function}` needs a running corotick `Executor`: use it inside a coroutine")
}

#[cold]
pub(crate) fn polled_after_its_end(function: impl std::fmt::Display) -> ! {
    panic!("`{function}` was polled again after it had ended")
}
