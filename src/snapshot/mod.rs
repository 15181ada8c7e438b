//! A copy of what an executor is doing, for people and tools.

mod activity;
mod deadlocks;
mod display;
mod info;
#[cfg(feature = "save")]
mod scripts;
mod take;

pub(crate) use display::describe_waits;
pub use info::{CoroutineInfo, GuardInfo, ScopeInfo, Snapshot, WaitInfo};
#[cfg(feature = "save")]
pub(crate) use scripts::ScriptInfo;
#[cfg(feature = "save")]
pub(crate) use scripts::take_of_scripts;
pub(crate) use take::take;
