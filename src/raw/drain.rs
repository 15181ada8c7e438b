//! Empties a `Vec` of tasks in a loop that keeps its state in registers, which `drain` does not.

use std::ops::Range;

use super::task::{Host, Task};

/// How many tasks ahead of the one that is being seen to their memory is asked for.
const AHEAD: usize = 6;

/// Passes each task to `f`, in order. A panic leaks the rest. `near` sees a task whose header has been
/// asked for a while ago, and may ask for what that points to.
#[inline(always)]
pub(crate) fn drain_ahead<H: Host>(
    tasks: &mut Vec<Task<H>>,
    near: impl Fn(&Task<H>),
    mut f: impl FnMut(Task<H>, Left<H>),
) {
    let Some(last) = tasks.last().map(|task| task.block) else {
        return;
    };
    // Entries beyond the end spare each step a test.
    tasks.reserve(AHEAD);
    let len = tasks.len();
    let (mut next, end) = (tasks.as_mut_ptr(), tasks.as_mut_ptr().wrapping_add(len));
    // SAFETY: there is room for those entries, which are never dropped, and are only looked at
    // before the last task is handed over. The tasks stay where they are, but the `Vec` no longer owns
    // them. It is borrowed until the end, so nothing overwrites or frees them.
    unsafe {
        (0..AHEAD).for_each(|index| end.add(index).write(Task::from_raw(last)));
        tasks.set_len(0);
    }
    while next < end {
        // SAFETY: each task is read once, and those that are looked at have not been handed over.
        let task = unsafe {
            (*next.add(AHEAD)).prefetch();
            near(&*next.add(AHEAD / 2));
            next.read()
        };
        f(task, Left(next..end));
        next = next.wrapping_add(1);
    }
}

/// The task that is being seen to, and those after it.
pub(crate) struct Left<H: Host>(Range<*mut Task<H>>);

impl<H: Host> Left<H> {
    /// Not inlined, or the loop would keep a count for it.
    #[cold]
    #[inline(never)]
    pub fn count(self) -> usize {
        (self.0.end.addr() - self.0.start.addr()) / size_of::<Task<H>>()
    }
}
