//! The executor's machinery, in safe code. `docs/architecture.md` is the tour.
//!
//! Each part owns its state, and calls only the parts above it. [`core`] puts those states side by
//! side, and `hooks` passes on the events that start in `raw`.
//!
//! | Part | Owns |
//! |---|---|
//! | `coroutine`, `current`, `panics`, `trace` | A coroutine's record; which one is running; what went wrong |
//! | `wait/` | The wait, its states, whom it wakes, and lists of waits |
//! | `scope/` | The tree, clocks, deadlines, pauses, and what a pause keeps |
//! | `ready/` | The way from "due" to "queued": the ready queue, frame lists and lines |
//! | `bounds/` | The limits that make a run end, and the budget |
//! | `suspend/` | What each kind of wait calls to begin, to look and to end |
//! | `task/` | Spawning, ending, joiners and guards |
//! | `control` | The changes that users make to a scope |
//! | `run/` | The steps of a frame, for the executor or for one scope |
//! | `inspect/` | Snapshots, `next_wake` and the invariants |
//!
//! One rule holds throughout: **no `RefCell` is borrowed while user code runs**. That means polls,
//! destructors, `Clone`s, handlers, the time source, and a foreign waker's clone, wake and drop.
//!
//! A function named `.._slow` does in general what its namesake does for the usual case.

pub(crate) mod core;
pub(crate) mod inspect;
pub(crate) mod lifecycle;
pub(crate) mod limits;
#[cfg(feature = "save")]
pub(crate) mod manual;
pub(crate) mod pause;
pub(crate) mod poller;
pub(crate) mod run;
pub(crate) mod scope;
pub(crate) mod skip;
pub(crate) mod task;
pub(crate) mod wait;

#[cfg(test)]
mod tests;
