//! Calls for a plugin that gives each [saveable script](crate::save) to one of its engine's entities.

pub use crate::save::host::{
    EndedScript, RefusedType, add_to_snapshot, halt, keep_ended, root_script, stop_now, take_ended,
};
