//! Numbers that tell which of two things on this thread came first, such as the beginnings of two
//! waits.
//!
//! The counter belongs to the thread and not to an executor, since a signal or a join can have
//! waiters in several executors. Only the order of the numbers matters, so it does no harm that
//! other executors take some.
//!
//! The numbers go up by 256: 256, 512, 768 and so on. The values in between are *revisions*. A wait
//! that changes its number from 512 to 513 makes its list entries stale, and still sorts between
//! the waits 256 and 768.

use std::cell::Cell;

use crate::raw::Hooks;
use crate::runtime::task::Record;

/// The distance from one number to the next, and so how many revisions each has.
const REVISIONS: u64 = 256;
/// The number of a wait that has left its lists for good. No entry has this number.
pub(in crate::runtime) const NONE: u64 = 0;
/// The first number that a thread gives out.
pub(crate) const FIRST: u64 = REVISIONS;

// Unlike `with`, `try_with` is always inlined. It cannot fail, since the thread-local has no
// destructor.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_next(f: impl FnOnce(&Cell<u64>) -> u64) -> u64 {
    (Record::CURRENT.try_with(|current| f(&current.counter))).unwrap_or(NONE)
}

/// Takes a new number, which is above all earlier ones.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn next() -> u64 {
    with_next(|next| next.replace(next.get() + REVISIONS))
}

/// The number that [`next`] will give. Whatever has a lower number began before this call.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn now() -> u64 {
    with_next(Cell::get)
}

/// The next revision of `number`: a different value with the same place in the order. After the
/// last revision comes the first again, so 767 is followed by 512.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn revised(number: u64) -> u64 {
    number - number % REVISIONS + number.wrapping_add(1) % REVISIONS
}

/// `number` as it was before any revision.
#[inline]
pub(in crate::runtime) fn unrevised(number: u64) -> u64 {
    number - number % REVISIONS
}

/// `number` in 32 bits, without its revision. The result wraps round after 2^32 numbers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn short(number: u64) -> u32 {
    (number / REVISIONS) as u32
}
