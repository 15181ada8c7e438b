//! The limits that make a run end, and the budget that spreads heavy work over frames.

pub(crate) mod budget;
pub(crate) mod instant;
pub(super) mod limit;
pub(crate) mod notes;

pub(crate) use self::budget::Budget;

/// Each file has its own part.
#[derive(Default)]
pub(crate) struct Limits {
    pub resumes: limit::Resumes,
    notes: notes::Shared,
    interrupted: notes::Interrupted,
}
