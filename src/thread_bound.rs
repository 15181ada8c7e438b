//! Lets scopes, handles and signals be ECS components.

use std::any::type_name;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::Location;

use crate::raw::Bound;
use crate::runtime::core::Core;
use crate::runtime::task::current;

/// A value that is `Send + Sync`, and can only be used on its executor's thread.
///
/// An ECS needs its components to be `Send + Sync`. With this wrapper an entity can own a
/// [`Scope`](crate::Scope), so that despawning the entity cancels its scripts. If the wrapper is
/// dropped on another thread, the value is sent back to its executor, and dropped as the next run
/// starts. If the executor is gone by then, the value is leaked.
///
/// ```
/// # use corotick::{Executor, wait_seconds};
/// let mut executor = Executor::new();
/// let scripts = executor.thread_bound(executor.new_scope());
/// scripts.spawn(wait_seconds(60.0));
///
/// std::thread::spawn(move || assert!(scripts.get().is_none())).join().unwrap();
/// executor.tick(0.1);
/// assert!(executor.is_empty());
/// ```
///
/// # Panics
///
/// `Deref` and `DerefMut` panic on any other thread.
pub struct ThreadBound<T: 'static>(Bound<T>);

/// Binds `value` to the thread and executor of the calling coroutine: see [`ThreadBound`].
///
/// # Panics
///
/// Outside a coroutine.
#[track_caller]
pub fn thread_bound<T: 'static>(value: T) -> ThreadBound<T> {
    let task = current::task_for("thread_bound");
    ThreadBound::new(value, task.core())
}

impl<T> ThreadBound<T> {
    #[track_caller]
    pub(crate) fn new(value: T, core: &Core) -> Self {
        Self(Bound::new(value, &core.pool, Location::caller()))
    }

    /// The value, or `None` on any thread but the executor's.
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// The value, or `None` on any thread but the executor's.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.get_mut()
    }
}

#[cold]
#[track_caller]
fn wrong_thread<T>() -> ! {
    let name = type_name::<T>();
    panic!("a `ThreadBound<{name}>` was used on another thread than its executor's")
}

impl<T> Deref for ThreadBound<T> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        let Some(value) = self.get() else {
            wrong_thread::<T>()
        };
        value
    }
}

impl<T> DerefMut for ThreadBound<T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        let Some(value) = self.get_mut() else {
            wrong_thread::<T>()
        };
        value
    }
}

impl<T: fmt::Debug> fmt::Debug for ThreadBound<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Some(value) => f.debug_tuple("ThreadBound").field(value).finish(),
            None => f.write_str("ThreadBound(<on another thread>)"),
        }
    }
}
