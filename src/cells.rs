//! Small helpers for state that lives in a `Cell` or a `Vec`.
//!
//! The runtime uses `Cell` on its hot paths, because a `RefCell` would write a borrow count at each
//! access. A `Cell` gives no reference to its contents, so [`look`] and [`cloned`] fill that gap.

use std::cell::Cell;
use std::mem;

/// Calls `f` with a reference to the value in `cell`.
///
/// The value is out of the cell while `f` runs, so `f` must not touch the cell: it would read
/// `None`, and a value that it stored would leak. When `f` obeys that rule, the compiler removes
/// both writes to the cell.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn look<T, R>(cell: &Cell<Option<T>>, f: impl FnOnce(Option<&T>) -> R) -> R {
    let value = cell.take();
    let result = f(value.as_ref());
    mem::forget(cell.replace(value));
    result
}

/// A clone of the value in `cell`. As for [`look`], `T::clone` must not touch the cell.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn cloned<T: Clone>(cell: &Cell<Option<T>>) -> Option<T> {
    look(cell, |value| value.cloned())
}

/// Adds one to `counter`, and returns the old value.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn bump(counter: &Cell<u64>) -> u64 {
    counter.replace(counter.get() + 1)
}

/// Pushes `item` to a list whose items go stale without being removed, such as a list of waits some
/// of which have been dropped.
///
/// A full list is first swept of its stale items, and then gets spare room for half as many items
/// as are left. So a push takes constant time on average, and stale items do not pile up.
pub(crate) fn sweep_and_push<T>(items: &mut Vec<T>, item: T, is_live: impl FnMut(&T) -> bool) {
    if items.len() == items.capacity() {
        items.retain(is_live);
        items.reserve_exact(items.len() / 2 + 1);
    }
    items.push(item);
}
