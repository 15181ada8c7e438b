//! Named points in a frame.

/// A point in the frame at which the host calls [`run_phase`](crate::Executor::run_phase), and
/// for which coroutines [wait](crate::wait_phase).
///
/// Phases with the same name are the same phase.
///
/// ```
/// # use corotick::Phase;
/// const AFTER_PHYSICS: Phase = Phase::new("after physics");
/// assert_eq!(AFTER_PHYSICS, Phase::new("after physics"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Phase(&'static str);

impl Phase {
    /// For each update of a simulation that has a fixed `dt`.
    pub const FIXED: Self = Self("fixed");
    /// For after the game's own update, as a camera wants.
    pub const LATE: Self = Self("late");
    /// For after drawing.
    pub const END_OF_FRAME: Self = Self("end of frame");

    /// A phase of your own.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// The name that the phase was made with.
    pub const fn name(self) -> &'static str {
        self.0
    }
}
