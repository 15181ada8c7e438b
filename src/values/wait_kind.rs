//! The kinds of wait.

use std::fmt;

/// What a coroutine is waiting on. A kind displays as the name of the function that makes the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum WaitKind {
    /// [`next_frame`](crate::next_frame).
    NextFrame = 1,
    /// [`wait_frames`](crate::wait_frames).
    Frames,
    /// [`wait_seconds`](crate::wait_seconds).
    Seconds,
    /// [`wait_real_seconds`](crate::wait_real_seconds).
    RealSeconds,
    /// The timer of a [`timeout`](crate::timeout).
    Timeout,
    /// [`Timeline::wait`](crate::Timeline::wait).
    Timeline,
    /// A beat of an [`Interval`](crate::Interval).
    Interval,
    /// [`tween`](crate::tween), [`Timeline::tween`](crate::Timeline::tween), or `Cx::tween`.
    Tween,
    /// [`wait_until`](crate::wait_until), or `Cx::until`.
    Until,
    /// [`wait_while`](crate::wait_while).
    While,
    /// [`join`](crate::join), or an awaited [`Handle`](crate::Handle).
    Join,
    /// A [`Signal`](crate::Signal).
    Signal,
    /// [`Scope::wait_empty`](crate::Scope::wait_empty).
    ScopeEmpty,
    /// [`wait_phase`](crate::wait_phase).
    Phase,
    /// [`yield_if_over_budget`](crate::yield_if_over_budget).
    Budget,
    /// [`poll_every_frame`](crate::poll_every_frame).
    PollEveryFrame,
    /// Something that is not corotick's, such as a channel, holds the coroutine's waker.
    External,
    /// [`wait_until_time`](crate::wait_until_time).
    UntilTime,
    /// [`wait_for`](crate::wait_for).
    For,
    /// [`Watch::until`](crate::Watch::until).
    Watch,
    /// [`Semaphore::acquire`](crate::Semaphore::acquire).
    Semaphore,
    /// `Cx::event` or `Cx::events`, of the feature `save`.
    Event,
    /// An event that an engine's plugin waits for, such as a key press: see
    /// [`EngineStream::new`](crate::plugin::EngineStream::new).
    EngineEvent,
    /// `Cx::each_frame`, of the feature `save`.
    EachFrame,
    /// `Cx::join`, of the feature `save`.
    ScriptEnd,
    /// A `Cx::record`, of the feature `save`, that waits because its resume has made too many.
    Record,
    /// [`forever`](crate::forever).
    Forever,
}

impl WaitKind {
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::NextFrame => "next_frame",
            Self::Frames => "wait_frames",
            Self::Seconds => "wait_seconds",
            Self::RealSeconds => "wait_real_seconds",
            Self::Timeout => "timeout",
            Self::Timeline => "Timeline::wait",
            Self::Interval => "Interval::tick",
            Self::Tween => "tween",
            Self::Until => "wait_until",
            Self::While => "wait_while",
            Self::Join => "join",
            Self::Signal => "Signal::wait",
            Self::ScopeEmpty => "wait_empty",
            Self::Phase => "wait_phase",
            Self::Budget => "yield_if_over_budget",
            Self::PollEveryFrame => "poll_every_frame",
            Self::External => "external waker",
            Self::UntilTime => "wait_until_time",
            Self::For => "wait_for",
            Self::Watch => "Watch::until",
            Self::Semaphore => "Semaphore::acquire",
            Self::Forever => "forever",
            Self::Event => "Cx::event",
            Self::EngineEvent => "engine event",
            Self::EachFrame => "Cx::each_frame",
            Self::ScriptEnd => "Cx::join",
            Self::Record => "Cx::record",
        }
    }
}

impl fmt::Display for WaitKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function())
    }
}
