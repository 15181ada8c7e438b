//! The kinds of hold.

use std::fmt;

/// What a hold does to its scope. A kind displays as the name of the method that takes the hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum HoldKind {
    /// [`hold_pause`](crate::Scope::hold_pause).
    Pause,
    /// [`hold_time_scale`](crate::Scope::hold_time_scale).
    TimeScale,
    /// [`hold_skip`](crate::Scope::hold_skip).
    Skip,
}

impl HoldKind {
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::Pause => "hold_pause",
            Self::TimeScale => "hold_time_scale",
            Self::Skip => "hold_skip",
        }
    }
}

impl fmt::Display for HoldKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function())
    }
}
