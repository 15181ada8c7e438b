//! The executor's machinery, in safe code.
//!
//! [`data`] holds the structures, which point at each other. The other modules hold what is done
//! with them, and each uses only those that are listed before it:
//!
//! `current`, `clock`, `dial`, `panics`, `ready`, `route`, `waiter`, `lists`, `budget`, `postpone`,
//! `shutdown`, `exit`, `borrow`, `spawn`, `tree`, `cleanup`, `resume`, `due`, `steps`, `run`,
//! `outlook`, `inspect`, `host`.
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
pub(crate) mod lists;
mod next_frame;
pub(crate) mod outlook;
mod panics;
pub(crate) mod postpone;
mod ready;
mod resume;
mod route;
pub(crate) mod run;
mod shrink;
mod shutdown;
pub(crate) mod spawn;
mod steps;
mod timers;
mod trace;
pub(crate) mod tree;
pub(crate) mod waiter;

#[cfg(test)]
mod tests;
