//! The three structures of an executor: its [`Core`], its tree of [`Node`]s, and its [`Task`]s.

mod core;
mod node;
mod swept;
mod task;

use std::cell::Cell;

pub(crate) use self::core::{Cleanup, Core, Route};
pub(crate) use crate::values::WaitState;
pub(crate) use node::{Axis, Branch, CLOSED, Dial, Held, Node, tasks_of};
pub(crate) use swept::{
    Expiring, SweptList, sweep_and_push, sweep_and_push_back, sweep_and_shrink,
};
pub(crate) use task::{Claim, Record, Task, bit};

/// Whether the cell holds something. Inlined, it writes nothing.
#[inline(always)]
pub(crate) fn is_filled<T>(cell: &Cell<Option<T>>) -> bool {
    let value = cell.take();
    let is_filled = value.is_some();
    std::mem::forget(cell.replace(value));
    is_filled
}

/// A copy of what is in the cell.
#[inline]
pub(crate) fn peek<T: Clone>(cell: &Cell<Option<T>>) -> Option<T> {
    let value = cell.take()?;
    cell.set(Some(value.clone()));
    Some(value)
}
