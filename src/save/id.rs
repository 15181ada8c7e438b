//! The id of a script.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Identifies a script among all that its [`Scripts`](crate::save::Scripts) has started.
///
/// Ids compare in the order in which their scripts were started. An id is not reused, except that a
/// load sets the counter of ids back to the save's. An id that was given out after the save may
/// then go to another script. So keep ids in the world, which is saved and loaded along with the
/// scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScriptId(pub(super) u64);

impl ScriptId {
    /// Every id is below this limit, so a JavaScript number holds any id exactly.
    pub(super) const LIMIT: Self = Self(1 << 53);
}

impl fmt::Display for ScriptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}
