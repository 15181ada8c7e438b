//! Numbers that tell which of two things on this thread came first.
//!
//! They are the thread's and not an executor's, since signals and joins reach across executors. Only
//! their order is ever used, so other executors on the thread change nothing.

use std::cell::Cell;

use crate::raw::Hooks;
use crate::runtime::task::Record;

/// Each number has this many revisions, which all sort between it and the next.
const REVISIONS: u64 = 256;
/// No entry in any list has this number.
pub(in crate::runtime) const NONE: u64 = 0;
pub(crate) const FIRST: u64 = REVISIONS;

// Unlike `with`, `try_with` is always inlined. It cannot fail without a destructor.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_next(f: impl FnOnce(&Cell<u64>) -> u64) -> u64 {
    (Record::CURRENT.try_with(|current| f(&current.counter))).unwrap_or(NONE)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn next() -> u64 {
    with_next(|next| next.replace(next.get() + REVISIONS))
}

/// Above all numbers so far, and not above any to come.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn now() -> u64 {
    with_next(Cell::get)
}

/// Another number with the same place in the order.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn revised(number: u64) -> u64 {
    number - number % REVISIONS + number.wrapping_add(1) % REVISIONS
}

/// A form of `number` for where there are only 32 bits. It comes round again after 2^32 numbers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn short(number: u64) -> u32 {
    (number / REVISIONS) as u32
}
