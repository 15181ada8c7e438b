//! Small helpers for state in cells and lists.

use std::cell::Cell;
use std::mem;

/// Looks into a cell. `f` must not touch the cell, and then no write is left once this is inlined.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn look<T, R>(cell: &Cell<Option<T>>, f: impl FnOnce(Option<&T>) -> R) -> R {
    let value = cell.take();
    let result = f(value.as_ref());
    mem::forget(cell.replace(value));
    result
}

/// A copy of what is in the cell.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn cloned<T: Clone>(cell: &Cell<Option<T>>) -> Option<T> {
    look(cell, |value| value.cloned())
}

/// Adds one, and returns the old value.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn bump(counter: &Cell<u64>) -> u64 {
    counter.replace(counter.get() + 1)
}

/// Pushes to a list whose items go stale without leaving it. A full list is swept, and then gets
/// room for half as many again as are live. So a push takes constant time on average, and stale items
/// do not pile up.
pub(crate) fn sweep_and_push<T>(items: &mut Vec<T>, item: T, is_live: impl FnMut(&T) -> bool) {
    if items.len() == items.capacity() {
        items.retain(is_live);
        items.reserve_exact(items.len() / 2 + 1);
    }
    items.push(item);
}
