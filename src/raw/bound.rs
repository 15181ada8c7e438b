//! A value that may travel between threads, but is only used and dropped on its home thread.

use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::sync::Arc;

use super::hooks::Hooks;
use super::inbox::Inbox;
use super::pool::Pool;

pub(crate) struct Bound<T: 'static> {
    value: ManuallyDrop<T>,
    /// Knows the home thread, and takes the value back there after a drop on another thread.
    inbox: Arc<Inbox>,
    /// Where the value was bound, for the report if its destructor panics.
    made_at: &'static Location<'static>,
}

// SAFETY: on any thread but the home thread, the value's bytes are moved, and nothing else is done
// with the value.
unsafe impl<T> Send for Bound<T> {}
// SAFETY: on any thread but the home thread, a `&Bound` gives no access to the value.
unsafe impl<T> Sync for Bound<T> {}

/// The value is never pinned.
impl<T> Unpin for Bound<T> {}

impl<T> Bound<T> {
    /// Binds `value` to the current thread. A pool is not `Send`, so the current thread is also the
    /// home thread of the pool's inbox.
    pub fn new<H: Hooks>(value: T, pool: &Pool<H>, made_at: &'static Location<'static>) -> Self {
        Self {
            value: ManuallyDrop::new(value),
            inbox: Arc::clone(pool.inbox()),
            made_at,
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.inbox.is_home().then(|| &*self.value)
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.inbox.is_home().then(|| &mut *self.value)
    }
}

impl<T> Drop for Bound<T> {
    fn drop(&mut self) {
        if self.inbox.is_home() {
            // SAFETY: this is the value's home thread, and the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        } else if mem::needs_drop::<T>() {
            // SAFETY: the value is not used again here, and it belongs to the inbox's home thread.
            unsafe {
                let value = ManuallyDrop::take(&mut self.value);
                self.inbox.post_drop(Box::new(value), self.made_at);
            }
        }
    }
}
