//! Lets a task's code find out which task it is in.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use std::ptr::{self, NonNull};
use std::task::Waker;

use super::task::{Host, Task};
use crate::hint::rarely;

/// Set in the address of a task that is running outside a poll. A header is more aligned than this.
const NOT_POLLED: usize = 1;

/// What the thread-local holds: null, or a task that a call further up this thread's stack borrows.
/// It has no destructor, so it also works while the thread exits.
pub(crate) struct Current<H>(Cell<*const ()>, PhantomData<fn(H) -> H>);

impl<H: Host> Current<H> {
    pub const fn new() -> Self {
        Self(Cell::new(ptr::null()), PhantomData)
    }

    /// Unlike `with`, `try_with` is always inlined.
    #[inline(always)]
    fn get() -> *const () {
        H::CURRENT
            .try_with(|current| current.0.get())
            .unwrap_or(ptr::null())
    }

    #[inline(always)]
    pub(super) fn set(task: *const ()) {
        let _ = H::CURRENT.try_with(|current| current.0.set(task));
    }

    /// Calls `f` with the running task.
    #[inline(always)]
    pub fn with<R>(f: impl FnOnce(Option<&Task<H>>) -> R) -> R {
        let block = Self::get().map_addr(|address| address & !NOT_POLLED);
        // SAFETY: the call that borrows the task returns after this one. The uncounted task is not
        // dropped, and cannot leave `f`.
        let task =
            NonNull::new(block.cast_mut().cast()).map(|block| unsafe { Task::from_raw(block) });
        f(task.map(ManuallyDrop::new).as_deref())
    }

    /// Calls `f` with the task that is being polled, if `waker` is its own.
    #[inline(always)]
    pub fn with_waker_owner<R>(waker: &Waker, f: impl FnOnce(&Task<H>) -> Option<R>) -> Option<R> {
        if !ptr::eq(waker.vtable(), H::waker_table().raw()) || waker.data() != Self::get() {
            rarely();
            return None;
        }
        // SAFETY: one of our wakers has a block for its data, and as that is the running task, the
        // same holds as in `with`.
        let task =
            unsafe { Task::from_raw(NonNull::new_unchecked(waker.data().cast_mut().cast())) };
        f(&ManuallyDrop::new(task))
    }

    /// Runs `f` as `task`, outside a poll, or as no task. Then puts back what was running.
    #[inline(always)]
    pub fn enter<R>(task: Option<&Task<H>>, f: impl FnOnce() -> R) -> R {
        struct Restore<H: Host>(*const (), PhantomData<H>);

        impl<H: Host> Drop for Restore<H> {
            #[inline(always)]
            fn drop(&mut self) {
                Current::<H>::set(self.0);
            }
        }

        Self::with(|running| running.map(H::set_aside));
        let _restore = Restore::<H>(Self::get(), PhantomData);
        Self::set(task.map_or(ptr::null(), |task| {
            task.block
                .as_ptr()
                .map_addr(|address| address | NOT_POLLED)
                .cast()
        }));
        f()
    }
}
