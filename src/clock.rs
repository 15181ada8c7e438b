//! The time, as a coroutine sees it.

use std::time::Duration;

use crate::observer::{self, ClockPart, Unsaveable};
use crate::runtime::task::current;

/// The frame number of the calling coroutine's scope. Frames stand still while the scope is paused.
///
/// # Panics
///
/// Outside a coroutine.
#[inline]
#[track_caller]
pub fn frame() -> u64 {
    match current::task() {
        Some(task) => task.scope().read().frame,
        None => observer::closure_clock("frame", ClockPart::Frame),
    }
}

/// The game time of the calling coroutine's scope. It is the same throughout a tick.
///
/// # Panics
///
/// Outside a coroutine.
#[inline]
#[track_caller]
pub fn now() -> Duration {
    Duration::from_nanos(match current::task() {
        Some(task) => task.scope().read().now,
        None => observer::closure_clock("now", ClockPart::Now),
    })
}

/// This frame's `dt` in seconds, after the time scales of the calling coroutine's scope.
///
/// # Panics
///
/// Outside a coroutine.
#[inline]
#[track_caller]
pub fn delta() -> f32 {
    match current::task() {
        Some(task) => task.scope().delta_seconds(),
        None => f32::from_bits(observer::closure_clock("delta", ClockPart::DeltaBits) as u32),
    }
}

/// This frame's `dt` in seconds as the host gave it, whatever the time scales.
///
/// The result is 0 if the host's `dt` was invalid, in a [step](crate::Executor::tick_scope) of one
/// scope, and in the extra frames of a [skip](crate::Scope::skip).
///
/// # Panics
///
/// Outside a coroutine.
#[inline]
#[track_caller]
pub fn real_delta() -> f32 {
    observer::refuse(Unsaveable::RealDelta);
    current::task_for("real_delta").core().tree.real_delta()
}
