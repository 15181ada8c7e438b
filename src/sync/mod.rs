//! What coroutines share to wait for each other: signals, watches and semaphores. None of these
//! objects belongs to an executor.
//!
//! Each object has a `WaitList` of the waits that are suspended on it. An event fires waits of that
//! list, which only queues their coroutines. So no coroutine runs inside `emit`, `set` or the drop
//! of a permit.
//!
//! Before it fires a wait, an event calls `instant::stamp`. A *stamp* tells when the event
//! happened, so that the runtime can see whether the current resume caused the event. A coroutine
//! that ends its own waits in a loop is then stopped by the limit on instant waits, which
//! `wait/mod.rs` describes.

mod semaphore;
mod signal;
mod watch;

pub use semaphore::{Acquire, Permit, Semaphore};
pub use signal::{EngineStream, NextEvent, Signal, SignalWait, Subscription};
pub use watch::{Watch, WatchUntil};
