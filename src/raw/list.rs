//! A list of tasks, linked through their headers.

use std::cell::Cell;
use std::iter;
use std::mem::ManuallyDrop;

use super::block::Pointer;
use super::task::{Host, Task};

/// Each task in a list has one of its `refs` counted for that, so all links point at live blocks.
/// A task joins only as it is made, and so is in one list at most. Dropping a list leaks its tasks.
pub(crate) struct TaskList<H: Host>(Cell<Option<Pointer<H>>>);

impl<H: Host> TaskList<H> {
    pub fn new() -> Self {
        Self(Cell::new(None))
    }

    /// # Safety
    ///
    /// The block's links are unset, and the caller, on its home thread, hands over one of its
    /// `refs`.
    #[inline(always)]
    pub(super) unsafe fn push_front(&self, block: Pointer<H>) {
        let next = self.0.replace(Some(block));
        // SAFETY: the list's references keep both blocks alive.
        unsafe {
            block.as_ref().next.set(next);
            if let Some(next) = next {
                next.as_ref().previous.set(Some(block));
            }
        }
    }

    /// Takes out a task, which must be in the list.
    #[inline(always)]
    pub fn remove(&self, task: &Task<H>) {
        let header = task.header();
        let (previous, next) = (header.previous.get(), header.next.get());
        // SAFETY: a task with a predecessor is in some list, as is the first of this one. That
        // list's references keep its neighbours alive.
        unsafe {
            match previous {
                Some(previous) => previous.as_ref().next.set(next),
                None => {
                    assert!(self.0.get() == Some(task.block), "the task is in the list");
                    self.0.set(next);
                }
            }
            if let Some(next) = next {
                next.as_ref().previous.set(previous);
            }
        }
        header.previous.set(None);
        // `task` is another reference, so this is not the last.
        header.refs.set(header.refs.get() - 1);
    }

    /// The newest task.
    pub fn first(&self) -> Option<Task<H>> {
        // SAFETY: the list's reference keeps the block alive, and this one is only cloned.
        let first = ManuallyDrop::new(unsafe { Task::from_raw(self.0.get()?) });
        Some(Task::clone(&first))
    }

    /// Adds all its tasks to `tasks`, newest first.
    pub fn copy_into(&self, tasks: &mut Vec<Task<H>>) {
        tasks.extend(iter::successors(self.first(), |task| {
            let header = task.header();
            // A task that has left a list still has its old `next`.
            let is_listed = header.previous.get().is_some() || self.0.get() == Some(task.block);
            Self(Cell::new(header.next.get().filter(|_| is_listed))).first()
        }));
    }
}
