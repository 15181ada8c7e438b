//! What the resume that is going on has done that counts toward a bound.
//!
//! Most resumes do nothing of the kind. So the notes are opened only when first needed, and that flags
//! the poll: its waits then take no short cut and leave no mark, and the run loop looks at the notes.

use std::cell::Cell;
use std::ptr;

use crate::runtime::cells::cloned;
use crate::runtime::core::Core;
use crate::runtime::coroutine::{Task, bit};
use crate::runtime::current;
use crate::runtime::ready::frames;
use crate::runtime::wait::order;

#[derive(Clone, Copy, Default)]
pub(crate) struct Notes {
    /// Taken from the [`order`] as they were opened.
    pub opened: u64,
    pub instant_waits: u32,
    pub opaque_passes: u32,
    /// It is using up the budget.
    pub is_timed: bool,
}

pub(super) type Shared = Cell<Notes>;
/// The coroutine that is being resumed, if other code has run inside its poll.
pub(super) type Interrupted = Cell<Option<Task>>;

/// The notes of a coroutine that is being polled, opened if need be.
#[inline]
pub(crate) fn of(task: &Task) -> Notes {
    let cell = &task.core().limits.notes;
    if !task.has(bit::NOTES) {
        task.set(bit::NOTES);
        task.flag_poll();
        frames::list_marked(task);
        cell.set(Notes {
            opened: order::next(),
            ..Notes::default()
        });
    }
    cell.get()
}

#[inline]
pub(crate) fn change(task: &Task, change: impl FnOnce(&mut Notes)) {
    let mut notes = of(task);
    change(&mut notes);
    task.core().limits.notes.set(notes);
}

/// For a running coroutine, when others' destructors are about to run inside it.
pub(crate) fn interrupt(task: &Task) {
    if current::is_polled(task.slot()) {
        // Only a poll that has notes ends in `close`, which forgets this again.
        of(task);
        task.core().limits.interrupted.set(Some(task.clone()));
    }
}

/// The coroutine whose resume is going on, whoever's destructors are running inside that.
pub(crate) fn resumed(core: &Core) -> Option<Task> {
    let is_it = |task: &Task| current::is_polled(task.slot()) && ptr::eq(&**task.core(), core);
    (current::task().filter(is_it)).or_else(|| cloned(&core.limits.interrupted))
}

/// For a coroutine whose poll has returned.
pub(crate) fn close(task: &Task) -> Option<Notes> {
    let notes = task.has(bit::NOTES).then(|| of(task));
    task.clear(bit::NOTES);
    task.core().limits.interrupted.take();
    notes
}
