//! A copy of what an executor is doing, for people and tools.

mod activity;
mod deadlocks;
mod display;
#[cfg(feature = "save")]
mod graft;
mod info;
mod resources;
#[cfg(feature = "save")]
mod scripts;
mod take;
mod words;

#[cfg(feature = "save")]
pub(crate) use graft::{graft, put_before_name};
#[cfg(feature = "save")]
pub use info::ScriptInfo;
pub use info::{CoroutineInfo, GuardInfo, ScopeInfo, Snapshot, WaitInfo};
pub use resources::{HoldInfo, PermitInfo, SubscriptionInfo};
#[cfg(feature = "save")]
pub(crate) use scripts::{ScriptReport, take_of_scripts};
pub(crate) use take::take;
pub(crate) use words::describe_waits;
#[cfg(feature = "recorder")]
pub(crate) use words::fold;
