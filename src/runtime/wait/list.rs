//! Lists of waits, which give their waits back in the order in which those began.
//!
//! A [`WaitList`] is used in two ways:
//!
//! - An event, such as a signal or the end of a coroutine, has a list of the waits for it, and
//!   fires them.
//! - A phase or the time budget has a *turn queue*: a list whose waits get their turns one by one.
//!   A wait that reaches the front while its coroutine may not run is parked in that coroutine's
//!   scope. When the scope may run again, the wait comes back, and its number gives it its old
//!   place.
//!
//! A wait does not know which list it is in. It leaves by changing its number, which makes its
//! entry stale. Stale entries are dropped when they are met, and before a list grows.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::rc::Rc;

use crate::cells::sweep_and_push;
use crate::hint::unlikely;
use crate::raw::{CellVec, HeaderAhead, Numbered, drain_ahead};
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::task::Record;
use crate::runtime::wait::{Place, State, Wait};
use crate::time::Placed;
use crate::values::{Phase, WaitKind};

/// A reference to a wait, and the number that the wait had when the entry was made.
pub(crate) type Entry = Numbered<Record>;

impl Entry {
    /// Whether the entry still stands for its wait. If not, it is stale: the wait has been given up
    /// or filed elsewhere, and the slot may have another wait by now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_live(&self) -> bool {
        self.slot.order() == self.number
    }
}

/// Gives its waits back in the order of their numbers, in whatever order they were pushed.
///
/// It is a queue made of two stacks. Entries are pushed onto `newer`, and popped from `older`. A
/// list that is only ever drained never uses `older`.
#[derive(Default)]
pub(crate) struct WaitList {
    /// The entries that have not been moved to `older`, in the order in which they were pushed.
    newer: CellVec<Entry>,
    /// The highest number that has been pushed since the list was last drained.
    highest: Cell<u64>,
    /// An entry has been pushed with a number below `highest`, so the list must be sorted before it
    /// is next popped or drained.
    is_unsorted: Cell<bool>,
    /// The entries that [`Self::pop`] has moved out of `newer`, with the lowest number last.
    older: RefCell<Vec<Entry>>,
}

impl WaitList {
    /// Whether the list has no entries at all. A list that is not empty may have only stale ones.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.newer.is_empty() && self.older.borrow().is_empty()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&self, entry: Entry) {
        if unlikely(entry.number < self.highest.get()) {
            self.is_unsorted.set(true);
        } else {
            self.highest.set(entry.number);
        }
        (self.newer).push_or(entry, |entries, entry| {
            // Most lists never have a second wait, so the first allocation has room for only one.
            entries.reserve_exact(usize::from(entries.capacity() == 0));
            sweep_and_push(entries, entry, Entry::is_live);
        });
    }

    /// Takes out the live entry with the lowest number.
    pub fn pop(&self) -> Option<Entry> {
        let mut older = self.older.borrow_mut();
        loop {
            if older.is_empty() || self.is_unsorted.get() {
                self.newer.edit(|newer| older.extend(newer.drain(..).rev()));
                if self.is_unsorted.take() {
                    older.sort_unstable_by_key(|entry| Reverse(entry.number));
                }
            }
            let entry = older.pop()?;
            if entry.is_live() {
                return Some(entry);
            }
        }
    }

    /// Puts back the entry that [`Self::pop`] has just returned.
    pub fn unpop(&self, entry: Entry) {
        self.older.borrow_mut().push(entry);
    }

    /// Empties the list, and passes each entry that is still live to `f`, in order. `f` may run
    /// user code. Entries that it pushes stay in the list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn drain(&self, mut f: impl FnMut(Entry)) {
        if self.is_empty() {
            return;
        }
        let mut taken = self.take_in_order();
        // Looking ahead needs spare room, which a list of one entry would have to allocate.
        if taken.len() == 1 {
            taken.pop().filter(Entry::is_live).map(f);
        } else {
            drain_ahead(&mut taken, HeaderAhead, |entry| {
                if entry.is_live() {
                    f(entry);
                }
            });
        }
        // Reuse the allocation, unless `f` has pushed an entry and so given the list a new
        // allocation.
        if self.newer.capacity() == 0 {
            self.newer.swap(&mut taken);
        }
    }

    /// Takes out all entries, stale ones included, sorted by number.
    fn take_in_order(&self) -> Vec<Entry> {
        let (mut taken, mut older) = (self.newer.take(), self.older.borrow_mut());
        if self.is_unsorted.take() || !older.is_empty() {
            taken.append(&mut older);
            taken.sort_unstable_by_key(|entry| entry.number);
        }
        self.highest.set(0);
        taken
    }

    /// Visits the live entries, in no particular order. `visit` must not touch the list.
    pub fn for_each(&self, visit: impl FnMut(&Entry)) {
        let older = self.older.borrow();
        self.newer.edit(|newer| {
            let entries = newer.iter().chain(older.iter());
            entries.filter(|entry| entry.is_live()).for_each(visit);
        });
    }

    /// Drops the stale entries at the front and the back that can be reached without a search. A
    /// stale entry may be all that holds an ended coroutine's allocation.
    pub fn trim(&self) {
        let trim = |entries: &mut Vec<Entry>| {
            while entries.last().is_some_and(|last| !last.is_live()) {
                entries.pop();
            }
        };
        self.newer.edit(trim);
        trim(&mut self.older.borrow_mut());
    }

    pub fn clear(&self) {
        self.newer.take();
        self.older.take();
    }

    pub fn shrink_to_fit(&self) {
        let shrink = |entries: &mut Vec<Entry>| {
            entries.retain(Entry::is_live);
            entries.shrink_to_fit();
        };
        self.newer.edit(shrink);
        shrink(&mut self.older.borrow_mut());
    }
}

/// The turn queue of each phase that has ever been waited for. A phase keeps its index, which its
/// waits store as their position.
#[derive(Default)]
pub(crate) struct Phases(RefCell<Vec<(Phase, Rc<WaitList>)>>);

impl Phases {
    /// The turn queue of `phase`, or `None` if nothing has waited for that phase yet.
    pub fn queue(&self, phase: Phase) -> Option<Rc<WaitList>> {
        let phases = self.0.borrow();
        let (_, queue) = phases.iter().find(|(known, _)| *known == phase)?;
        Some(Rc::clone(queue))
    }

    /// The phase that `wait` waits for. It must be a phase wait.
    pub fn phase_of(&self, wait: &Wait) -> Option<Phase> {
        Some(self.0.borrow().get(wait.position() as usize)?.0)
    }

    /// Whether any phase has a wait whose coroutine may run. Blocked waits that are met on the way
    /// are parked.
    pub fn any_may_run(&self) -> bool {
        (self.0.borrow().iter()).any(|(_, queue)| first_that_may_run(queue).is_some())
    }

    /// Drops all queues, when the executor is gone. Their waits would keep its `Core` alive for
    /// ever.
    pub fn clear_for_shutdown(&self) {
        self.0.take();
    }

    pub fn shrink_to_fit(&self) {
        (self.0.borrow().iter()).for_each(|(_, queue)| queue.shrink_to_fit());
    }
}

/// Files a new wait in the turn queue of `phase`, and makes that queue if need be.
pub(crate) fn join_phase_queue(wait: &Wait, phase: Phase) {
    let mut phases = wait.scope().core().phases.0.borrow_mut();
    let known = phases.iter().position(|(known, _)| *known == phase);
    let index = known.unwrap_or_else(|| {
        phases.push((phase, Rc::default()));
        phases.len() - 1
    });
    drop(phases);
    wait.set_position(index as u32);
    join_queue(wait);
}

/// Files a phase or budget wait in its turn queue. Any entry that the wait had before, in a queue
/// or parked, becomes stale.
pub(crate) fn join_queue(wait: &Wait) {
    wait.set_state(State::Waiting(Place::TurnQueue));
    wait.leave_lists();
    rejoin_queue(wait.clone().into_entry());
}

/// Pushes the entry of a phase or budget wait onto the turn queue where it now belongs. The entry
/// must be in no other list.
pub(in crate::runtime) fn rejoin_queue(entry: Entry) {
    // Each frame list has its own queue for the budget. A wait that has been moved to another
    // coroutine must be in the queue that is served when that coroutine's scope runs.
    let poller = entry.slot.last_poller();
    let scope = Rc::clone(
        poller
            .as_ref()
            .map_or(entry.slot.scope(), |poller| poller.scope()),
    );
    if !scope.core().is_open() {
        // The executor has been dropped, and nothing would ever empty the queue.
    } else if entry.slot.kind() == WaitKind::Budget {
        if !Rc::ptr_eq(&scope, entry.slot.scope()) {
            scope
                .core()
                .tree
                .frame_lists
                .has_moved_budget_waits
                .set(true);
        }
        scope.with_frame_list(|frame_list| frame_list.push_budget_wait(entry));
        scope.core().has_housekeeping.set(true);
    } else {
        let phases = scope.core().phases.0.borrow();
        phases[entry.slot.position() as usize].1.push(entry);
    }
}
