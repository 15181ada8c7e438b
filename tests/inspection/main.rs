//! Snapshots, and what lets a host sleep.

mod accessors;
mod control;
mod deadlocks;
mod display;
mod labels;
mod next_wake;
mod resources;
#[cfg(feature = "save")]
mod saveable;
#[cfg(feature = "serde")]
mod serialized;
mod skips;
mod sleeping_host;
#[cfg(feature = "tracing")]
mod spans;
#[expect(dead_code, reason = "tests/rules uses the rest")]
#[path = "../rules/support.rs"]
mod support;
mod waits;
mod wake_hook;
