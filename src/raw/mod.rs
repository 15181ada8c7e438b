//! All of the crate's `unsafe` code, behind an interface that no safe caller can misuse.
//!
//! This folder manages memory, and knows nothing of scheduling. The runtime plugs in its own types
//! and callbacks through the trait [`Hooks`], which is the parameter `H` everywhere here.
//!
//! # The parts
//!
//! - A [`Block`](block::Block) is the one allocation of a coroutine. It has a *header*, and then a
//!   *body* that holds first the future and later the output. A [`Task`] is a counted reference to
//!   that allocation.
//! - A slot is the memory of one wait. Each header contains a slot, and further slots are *pooled*:
//!   they are allocated separately, by the [`Pool`]. A [`Slot`] is a counted reference to either
//!   kind.
//! - A [`Lease`] is the reference by which a wait occupies a slot. A slot has at most one lease.
//! - A [`Claim`] is a handle's right to a coroutine's output.
//! - The *home thread* is the thread that made the `Pool`, and so is the executor's thread.
//! - A *loan* is `&mut` state that a call of `lend` makes available to the code inside the call.
//!
//! # Ground rules
//!
//! - Tasks, slots, leases and claims are not `Send`. They stay on the home thread, and are counted
//!   without atomics. Only clones of a waker are counted atomically, and only they may reach an
//!   allocation from another thread. [`block`] says who may touch each field, so read that first.
//! - A body is touched only as its [`BodyState`](body_state::BodyState) allows. A future never
//!   moves, and is dropped before its memory is reused.
//! - User code may call back into this folder, and may panic. User code includes polls,
//!   destructors, clones and the methods of `Hooks`. So each count and state is brought up to date
//!   before such code runs.
//! - A leak is allowed, and a use after free is not. Where going on could lead to a use after free,
//!   as when a count overflows, the process aborts.
//! - A crate for stackful coroutines can *switch stacks* in the middle of a poll, a `lend` or a
//!   `with`. If such calls then end out of order, the process aborts. If such a call never returns,
//!   `raw` assumes that what the call has borrowed stays valid for ever. See "Limits" in `lib.rs`.
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `block.rs`, `body_state.rs` | The layout of an allocation, and the states of its body |
//! | `slot.rs`, `task.rs` | Counted references, and what the last one does when it is dropped |
//! | `lease.rs`, `claim.rs` | A wait's hold on a slot, and a handle's right to an output |
//! | `pool.rs`, `free_list.rs` | Allocating, reusing and freeing |
//! | `poll.rs`, `current.rs` | Polling a task, and recording which task is running |
//! | `waker.rs`, `waker_ref.rs` | A task's waker, and a cheap way to pass any waker on |
//! | `inbox.rs`, `bound.rs` | Wakes from other threads, and values that travel between threads |
//! | `loan.rs` | `lend` and `with` |
//! | `patches.rs` | The newest version of a function, after a hot patch |
//! | `hooks.rs` | What the runtime supplies |
//! | `list.rs`, `cell_vec.rs`, `action.rs` | A linked list of slots, a `Vec` in a `Cell`, a small closure |
//! | `drain.rs`, `prefetch.rs` | Prefetching memory |
//! | `sync.rs` | Atomics and locks, a thread's identity, and aborts |
//! | `tests/`, `loom_tests.rs` | Random sequences of calls, and races between threads |
//!
//! # A worked case
//!
//! A coroutine gives a clone of its waker to another thread, and that clone outlives the executor.
//!
//! 1. [`Pool::spawn`] takes an allocation from a free list, and writes the header and the future.
//!    The count `refs` is 3: the scope's [`List`], the handle's `Claim`, and a `Task` for the
//!    runtime. Together these own one unit of the atomic count `shared`.
//! 2. [`Slot::resume`] sets the body to `Busy`, and polls the future with a waker that owns no
//!    unit. The future clones that waker, which adds a second unit to `shared`.
//! 3. The other thread wakes its clone. That thread may not touch `refs`, so it posts a waker to
//!    the executor's inbox. The next run wakes the posted waker on the home thread, where
//!    [`Hooks::woken`] queues the coroutine.
//! 4. The next poll returns `Ready`. The future is dropped, and the output is written in its place.
//!    The handle's `Claim` moves the output out, and the body is `Empty`.
//! 5. The last reference on the home thread is dropped, and the header's contents with it. With no
//!    clone of the waker, the allocation would now return to its free list. Since a clone exists,
//!    the allocation becomes an *orphan*, which belongs to the clones alone.
//! 6. The executor is dropped. Later the other thread drops its clone, which gives up the last unit
//!    of `shared` and frees the allocation on that thread.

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
#[cfg(all(feature = "hot", debug_assertions))]
pub(crate) mod patches;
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
pub(crate) use drain::{AHEAD, HeaderAhead, Lookahead, Numbered, drain_ahead};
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
