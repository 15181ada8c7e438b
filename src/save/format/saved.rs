//! A save in memory.

use std::fmt;
use std::sync::Arc;

use crate::save::Saveable;
use crate::save::clock::ScriptClock;
use crate::save::format::error::LoadError;
use crate::save::id::ScriptId;
use crate::save::orders::{Controls, Orders, State};
use crate::values::Site;

/// All of a [`Scripts`](crate::save::Scripts) between two ticks. Keep it as it is for a rollback, or
/// write it in any serde format.
///
/// Saves share what has not changed from one to the next, and a clone shares everything.
///
/// Deserializing fails only if one of the save's fields cannot be read, as with broken JSON, broken
/// base64, or a state or an event that does not fit its type. A save with other damage, or from a
/// newer corotick, deserializes and is then refused by [`load`](crate::save::Scripts::load). The
/// error comes from `load` because some serde formats cannot carry an error's message.
pub struct Save<S: Saveable>(pub(in crate::save) Result<Arc<Contents<S>>, LoadError>);

/// A save that is known to be well formed.
pub(crate) struct Contents<S: Saveable> {
    /// The frame and the time of `Scripts`.
    pub frame: u64,
    pub now: u64,
    /// In the order of their ids.
    pub scripts: Vec<Arc<SavedScript<S>>>,
    pub orders: Orders<S>,
}

/// One script in a save. Nothing here changes while the script sleeps, so successive saves share
/// the value.
#[derive(Clone)]
pub(crate) struct SavedScript<S: Saveable> {
    pub id: ScriptId,
    pub state: State<S>,
    pub clock: ScriptClock,
    pub controls: Controls,
    /// True if the current state was under way in a save of format 1, so that the start of its
    /// journal follows that format's rules. See the field of this name in `save/script/mod.rs`.
    pub began_in_format_1: bool,
    /// Empty if the state has not begun.
    pub journal: Box<[u8]>,
    /// One event for each of the journal's `Event` entries.
    pub heard: Vec<S::Event>,
    /// Events that were sent to the script, and that have not been offered to its listeners yet.
    pub unread: Vec<S::Event>,
    /// The line of the script's `start`. It is not serialized.
    pub started_at: Option<Site>,
}

impl<S: Saveable> Clone for Save<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Saveable> fmt::Debug for Save<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut save = f.debug_struct("Save");
        match &self.0 {
            Ok(contents) => save
                .field("frame", &contents.frame)
                .field("scripts", &contents.scripts.len())
                .field("orders", &contents.orders.queue().len()),
            Err(error) => save.field("error", error),
        };
        save.finish_non_exhaustive()
    }
}
