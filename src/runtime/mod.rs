//! The executor's machinery, in safe code.
//!
//! [`data`] holds the structures, which point at each other. The other modules hold what is done
//! with them, and each uses only those that are listed before it:
//!
//! | Job | Modules |
//! |---|---|
//! | Basics | `current`, `clock`, `panics`, `trace` |
//! | Waiting | `dial`, `timers`, `ready`, `route`, `next_frame`, `waiter`, `lists`, `budget` |
//! | Starting and ending | `limit`, `postpone`, `shutdown`, `exit`, `borrow`, `spawn`, `tree`, `cleanup` |
//! | Running | `resume`, `turns`, `wave`, `due`, `run`, `shrink`, `runner` |
//! | For the outside | `outlook`, `inspect`, `host` |
//!
//! One rule holds throughout: **no `RefCell` is borrowed while user code runs**. That means polls,
//! destructors, `Clone`s, handlers, the time source, and a foreign waker's clone, wake and drop.
//!
//! A function named `.._slow` does in general what its namesake does for the usual case.

pub(crate) mod borrow;
pub(crate) mod budget;
pub(crate) mod cleanup;
pub(crate) mod clock;
pub(crate) mod current;
pub(crate) mod data;
mod dial;
mod due;
pub(crate) mod exit;
mod host;
pub(crate) mod inspect;
mod limit;
pub(crate) mod lists;
mod next_frame;
pub(crate) mod outlook;
mod panics;
pub(crate) mod postpone;
mod ready;
mod resume;
mod route;
mod run;
pub(crate) mod runner;
mod shrink;
mod shutdown;
pub(crate) mod spawn;
mod timers;
mod trace;
pub(crate) mod tree;
mod turns;
pub(crate) mod waiter;
mod wave;

#[cfg(test)]
mod tests;
