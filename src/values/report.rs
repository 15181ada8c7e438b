//! What an executor tells its host.

use std::time::Duration;

/// What one run did. A run is one call of `tick`, `tick_scope`, `flush` or `run_phase`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TickReport {
    /// How many times a coroutine was polled.
    pub resumed: usize,
    /// How many coroutines returned.
    pub finished: usize,
    /// How many coroutines were deferred to the next run, because they would have kept this run
    /// from ending.
    pub deferred: usize,
    /// Whether `dt` was negative, NaN or infinite, or would have overflowed the clock. The frame
    /// was then counted, and no time passed.
    pub invalid_dt: bool,
    /// How many [skips](crate::Scope::skip) gave up, because an hour of extra frames did not end them.
    pub skips_given_up: usize,
    /// How many states of saveable scripts have just got a journal of more than 64 KiB. Each state
    /// counts once. Such a state makes saves larger and loads slower, until it returns.
    pub long_journals: usize,
}

/// When an executor next has work: see [`next_wake`](crate::Executor::next_wake).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextWake {
    /// In the next frame.
    NextFrame,
    /// Not until the `dt`s of the coming ticks add up to this duration.
    After(Duration),
    /// Not until something is spawned or woken.
    Idle,
}
