//! A list of tasks, linked through their headers.

use std::cell::Cell;
use std::iter;

use super::block::Pointer;
use super::sync::abort;
use super::task::{Host, Task};

/// Each task in a list has one of its `refs` counted for that, so all links point at live blocks.
/// A task joins only as it is made, and so is in one list at most. Dropping a list leaks its tasks.
#[repr(C)]
pub(crate) struct TaskList<H: Host> {
    newest: Cell<Option<Pointer<H>>>,
    oldest: Cell<Option<Pointer<H>>>,
}

impl<H: Host> TaskList<H> {
    pub fn new() -> Self {
        Self {
            newest: Cell::new(None),
            oldest: Cell::new(None),
        }
    }

    /// Returns what the block's `next` must be. Its `previous` must be `None`.
    ///
    /// # Safety
    ///
    /// The caller, on the block's home thread, writes those links before anything uses the list, and
    /// counts one of its `refs` for it.
    #[inline(always)]
    pub(super) unsafe fn push_front(&self, block: Pointer<H>) -> Option<Pointer<H>> {
        let next = self.newest.replace(Some(block));
        match next {
            // SAFETY: the list's reference keeps that block alive.
            Some(next) => unsafe { next.as_ref() }.previous.set(Some(block)),
            None => self.oldest.set(Some(block)),
        }
        next
    }

    /// Takes out a task, which must be in the list. Otherwise this may abort.
    #[inline(always)]
    pub fn remove(&self, task: &Task<H>) {
        let header = task.header();
        let (previous, next) = (header.previous.get(), header.next.get());
        // Half a removal must not be unwound.
        let move_end = |end: &Cell<_>, to| {
            if end.get() != Some(task.block) {
                abort();
            }
            end.set(to);
        };
        // SAFETY: a task that has a predecessor, or is this list's newest, is in a list, whose
        // references keep its neighbours alive.
        unsafe {
            match previous {
                Some(previous) => previous.as_ref().next.set(next),
                None => move_end(&self.newest, next),
            }
            match next {
                Some(next) => next.as_ref().previous.set(previous),
                None => move_end(&self.oldest, previous),
            }
        }
        header.previous.set(None);
        // `task` is another reference, or a lease's, and its end releases the block.
        header.refs.set(header.refs.get() - 1);
    }

    #[inline(always)]
    pub fn is_oldest(&self, task: &Task<H>) -> bool {
        self.oldest.get() == Some(task.block)
    }

    pub fn oldest(&self) -> Option<Task<H>> {
        // SAFETY: the list's reference keeps the block alive.
        self.oldest
            .get()
            .map(|block| unsafe { Task::cloned_from(block) })
    }

    /// Adds all its tasks to `tasks`, oldest first.
    pub fn copy_into(&self, tasks: &mut Vec<Task<H>>) {
        tasks.extend(iter::successors(self.oldest(), |task| {
            // SAFETY: only a task that is in a list has a predecessor, which that list keeps alive.
            (task.header().previous.get()).map(|block| unsafe { Task::cloned_from(block) })
        }));
    }
}
