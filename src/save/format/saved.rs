//! A save in memory.

use std::fmt;
use std::sync::Arc;

use crate::save::Saveable;
use crate::save::clock::ScriptClock;
use crate::save::format::error::LoadError;
use crate::save::id::ScriptId;
use crate::save::orders::{Controls, Orders, State};

/// All of a [`Scripts`](crate::save::Scripts) between two ticks. Keep it as it is for a rollback, or
/// write it in any serde format.
///
/// Saves share what has not changed from one to the next, and a clone shares everything.
///
/// Deserializing fails only where serde's format, a state or an event does. A save that is damaged
/// otherwise, or is from a newer corotick, is refused by [`load`](crate::save::Scripts::load), since some
/// formats cannot carry an error's message.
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
    /// See the field of `Script` that has this name.
    pub began_in_format_1: bool,
    /// Empty if the state has not begun.
    pub journal: Box<[u8]>,
    /// One event for each of the journal's `Event` entries.
    pub heard: Vec<S::Event>,
    /// Events that were sent to the script, and that have not been offered to its listeners yet.
    pub unread: Vec<S::Event>,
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
