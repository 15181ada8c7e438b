//! Empties a `Vec` of tasks in a loop that keeps its state in registers, which `drain` does not.

use std::ops::Range;

use super::task::{Host, Task};
use crate::hint::unlikely;

/// How many tasks ahead of the one that is being seen to their memory is asked for.
const AHEAD: usize = 6;

/// Passes each task to `f`, in order. A panic leaks the rest.
#[inline(always)]
pub(crate) fn drain_ahead<H: Host>(
    tasks: &mut Vec<Task<H>>,
    near: impl Fn(&Task<H>),
    mut f: impl FnMut(Task<H>, Left<H>),
) {
    let Range {
        start: mut next,
        end,
    } = tasks.as_ptr_range();
    let last_ahead = end.wrapping_sub(tasks.len().min(AHEAD));
    // SAFETY: the tasks stay where they are, but the `Vec` no longer owns them. It is borrowed
    // until the end, so nothing overwrites or frees them.
    unsafe { tasks.set_len(0) };
    while next < end {
        // SAFETY: both places are among those of the tasks, and have not been read yet.
        let task = unsafe {
            if !unlikely(next >= last_ahead) {
                (*next.add(AHEAD)).prefetch();
                near(&*next.add(AHEAD / 2));
            }
            next.read()
        };
        f(task, Left(next..end));
        next = next.wrapping_add(1);
    }
}

/// The task that is being seen to, and those after it.
pub(crate) struct Left<H: Host>(Range<*const Task<H>>);

impl<H: Host> Left<H> {
    /// Not inlined, or the loop would keep a count for it.
    #[cold]
    #[inline(never)]
    pub fn count(self) -> usize {
        (self.0.end.addr() - self.0.start.addr()) / size_of::<Task<H>>()
    }
}
