//! A list whose items leave by being marked, without knowing where they are.

use std::collections::VecDeque;

pub(crate) trait Expiring {
    /// Whether the item can go. If so, it is about to be dropped.
    fn expire(&self) -> bool;
}

/// Sweeps out expired items when it is full, and grows only if half of them remain. So a push takes
/// constant time on average, and the list stays within four times the most that were ever live.
pub(crate) struct SweptList<T>(pub Vec<T>);

impl<T> Default for SweptList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Expiring> SweptList<T> {
    pub fn push(&mut self, item: T) {
        sweep_and_push(&mut self.0, item);
    }

    pub fn shrink_to_fit(&mut self) {
        sweep_and_shrink(&mut self.0);
    }
}

/// The push of a [`SweptList`], for a plain `Vec`.
pub(crate) fn sweep_and_push<T: Expiring>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.retain(|item| !item.expire());
        items.reserve(items.len());
    }
    items.push(item);
}

/// The push of a [`SweptList`], for a list that is also popped from the front.
pub(crate) fn sweep_and_push_back<T: Expiring>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == queue.capacity() {
        queue.retain(|item| !item.expire());
        queue.reserve(queue.len());
    }
    queue.push_back(item);
}

/// The shrinking of a [`SweptList`], for a plain `Vec`.
pub(crate) fn sweep_and_shrink<T: Expiring>(items: &mut Vec<T>) {
    items.retain(|item| !item.expire());
    items.shrink_to_fit();
}
