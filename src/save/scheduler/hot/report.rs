//! What the developer is told of a hot patch.

use std::fmt;

use crate::save::format::error::Mismatch;

/// How many mismatches a report displays. One edit can affect a whole crowd.
const DISPLAY_LIMIT: usize = 10;

/// What a hot patch has done to the scripts: see [`Scripts::on_patch`](crate::save::Scripts::on_patch).
///
/// It displays one line, and then a line for each of the first ten mismatches.
pub struct PatchReport<S> {
    outcome: Outcome,
    mismatches: Vec<Mismatch<S>>,
}

#[derive(Debug)]
enum Outcome {
    Applied { scripts: usize },
    Refused { reason: String },
    LoadedOlderSave,
}

impl<S> PatchReport<S> {
    pub(super) fn applied(scripts: usize, mismatches: Vec<Mismatch<S>>) -> Self {
        let outcome = Outcome::Applied { scripts };
        Self {
            outcome,
            mismatches,
        }
    }

    pub(super) fn refused(reason: String, mismatches: Vec<Mismatch<S>>) -> Self {
        let outcome = Outcome::Refused { reason };
        Self {
            outcome,
            mismatches,
        }
    }

    pub(super) fn of_older_save(mismatches: Vec<Mismatch<S>>) -> Self {
        let outcome = Outcome::LoadedOlderSave;
        Self {
            outcome,
            mismatches,
        }
    }

    /// Whether the scripts go on with their old code, because the patch has changed the type of their
    /// state, their events or their world.
    pub fn is_refused(&self) -> bool {
        matches!(self.outcome, Outcome::Refused { .. })
    }

    /// The scripts that did not replay exactly. Each goes on, as after
    /// [`load_anyway`](crate::save::Scripts::load_anyway).
    pub fn mismatches(&self) -> &[Mismatch<S>] {
        &self.mismatches
    }
}

impl<S> fmt::Display for PatchReport<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Applied { scripts: 1 } => f.write_str("1 script runs the new code"),
            Outcome::Applied { scripts } => write!(f, "{scripts} scripts run the new code"),
            Outcome::Refused { reason } => {
                write!(f, "the scripts cannot use the patch, because {reason}")
            }
            Outcome::LoadedOlderSave => f.write_str("a save from before the patch was loaded"),
        }?;
        for mismatch in self.mismatches.iter().take(DISPLAY_LIMIT) {
            let outcome = match mismatch.went_back() {
                true => "went back to where it last resumed before that",
                false => "kept its place",
            };
            write!(f, "\n  {mismatch}; it {outcome}")?;
        }
        match self.mismatches.len().saturating_sub(DISPLAY_LIMIT) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl<S> fmt::Debug for PatchReport<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PatchReport")
            .field("outcome", &self.outcome)
            .field("mismatches", &self.mismatches)
            .finish()
    }
}
