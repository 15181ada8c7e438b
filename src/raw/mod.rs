//! All of the crate's `unsafe` code, behind an interface that no safe caller can misuse.
//!
//! Of scheduling it knows only the states of a wait slot. Start with [`block`], which says who may
//! touch what.

#![allow(unsafe_code)]
#![deny(unsafe_op_in_unsafe_fn)]

mod block;
mod bound;
mod cell_vec;
mod claim;
mod current;
mod drain;
mod free_list;
mod inbox;
mod lease;
mod list;
pub(crate) mod loan;
#[cfg(all(test, corotick_loom))]
mod loom_tests;
mod poll;
mod pool;
mod prefetch;
mod sync;
mod task;
mod waker;
mod waker_ref;

pub(crate) use bound::Bound;
pub(crate) use cell_vec::CellVec;
pub(crate) use claim::{Claim, NewClaim};
pub(crate) use current::Current;
pub(crate) use drain::drain_ahead;
pub(crate) use inbox::Parcel;
pub(crate) use lease::Lease;
pub(crate) use list::TaskList;
pub(crate) use poll::Polled;
pub(crate) use pool::Pool;
pub(crate) use prefetch::{prefetch, prefetch_all};
pub(crate) use task::{Host, Payload, Task};
pub(crate) use waker::WakerTable;
pub(crate) use waker_ref::WakerRef;
