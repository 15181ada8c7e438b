//! Names for coroutines and scopes that do not keep them alive.

use std::fmt;

/// Identifies a coroutine among all that its executor has ever spawned.
///
/// Ids compare in spawn order, are never reused, and are the same each time a program is started.
/// Two executors give out equal ids, so compare only the ids of one executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CoroutineId(pub(crate) u64);

impl fmt::Display for CoroutineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Identifies a scope among all that its executor has ever had. Ids compare in creation order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ScopeId(pub(crate) u64);

impl ScopeId {
    /// The executor's own scope, above all others.
    pub const ROOT: Self = Self(0);
}
