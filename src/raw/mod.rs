//! All of the crate's `unsafe` code, behind an interface that no safe caller can misuse.
//!
//! It assumes that a call which never returns keeps its borrows for good: see "Limits" in `lib.rs`.
//!
//! It manages memory, and knows nothing of scheduling. Start with [`block`], which says who may
//! touch what, and [`body_state`].

#![allow(unsafe_code)]
#![deny(unsafe_op_in_unsafe_fn)]

mod action;
mod block;
mod body_state;
mod bound;
mod cell_vec;
mod claim;
mod current;
mod drain;
mod free_list;
mod hooks;
mod inbox;
mod lease;
mod list;
pub(crate) mod loan;
#[cfg(all(test, corotick_loom))]
mod loom_tests;
mod poll;
mod pool;
mod prefetch;
mod slot;
mod sync;
mod task;
#[cfg(all(test, not(corotick_loom)))]
mod tests;
mod waker;
mod waker_ref;

pub(crate) use action::Action;
pub(crate) use bound::Bound;
pub(crate) use cell_vec::CellVec;
pub(crate) use claim::{Claim, NewClaim};
pub(crate) use current::Current;
pub(crate) use drain::{HeaderAhead, Lookahead, Numbered, drain_ahead};
pub(crate) use hooks::Hooks;
pub(crate) use inbox::ReturnedValue;
pub(crate) use lease::Lease;
pub(crate) use list::List;
pub(crate) use poll::{Payload, Polled, RefusalMask};
pub(crate) use pool::Pool;
pub(crate) use prefetch::{prefetch, prefetch_all};
pub(crate) use slot::Slot;
pub(crate) use task::Task;
pub(crate) use waker::WakerTable;
pub(crate) use waker_ref::WakerRef;
