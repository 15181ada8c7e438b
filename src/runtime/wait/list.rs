//! The one list of waits, for joins, signals, phases, the budget, semaphores and watches.
//!
//! A wait does not know which list it is in. It leaves by changing its number, which makes its entry
//! stale, and stale entries are dropped as they are met.
//!
//! The *lines* for phases and for the budget: lists whose waits get their turns one by one.
//!
//! A waiter that is found paused leaves its line, and is kept by its scope. When the pause ends it
//! comes back, and its number gives it its old place.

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

pub(crate) type Entry = Numbered<Record>;

impl Entry {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_live(&self) -> bool {
        self.slot.order() == self.number
    }
}

/// Gives its waits in the order of their numbers, however they were pushed.
#[derive(Default)]
pub(crate) struct WaitList {
    newer: CellVec<Entry>,
    /// The highest number that has been pushed since it was last empty.
    highest: Cell<u64>,
    is_unsorted: Cell<bool>,
    /// Those that were pushed before `newer`, in reverse, once any has been popped.
    older: RefCell<Vec<Entry>>,
}

impl WaitList {
    /// It may hold only stale entries even if this is false.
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
            // Most lists never have a second wait.
            entries.reserve_exact(usize::from(entries.capacity() == 0));
            sweep_and_push(entries, entry, Entry::is_live);
        });
    }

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

    /// Puts back what [`Self::pop`] has just given.
    pub fn unpop(&self, entry: Entry) {
        self.older.borrow_mut().push(entry);
    }

    /// Takes out all that are in it now. `f` may run user code, and push more.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn drain(&self, mut f: impl FnMut(Entry)) {
        if self.is_empty() {
            return;
        }
        let mut taken = self.take_in_order();
        drain_ahead(&mut taken, HeaderAhead, |entry| {
            if entry.is_live() {
                f(entry);
            }
        });
        if self.newer.capacity() == 0 {
            self.newer.swap(&mut taken);
        }
    }

    fn take_in_order(&self) -> Vec<Entry> {
        let (mut taken, mut older) = (self.newer.take(), self.older.borrow_mut());
        if self.is_unsorted.take() || !older.is_empty() {
            taken.append(&mut older);
            taken.sort_unstable_by_key(|entry| entry.number);
        }
        self.highest.set(0);
        taken
    }

    /// Its live entries, in no particular order. `visit` must not touch the list.
    pub fn for_each(&self, visit: impl FnMut(&Entry)) {
        let older = self.older.borrow();
        self.newer.edit(|newer| {
            let entries = newer.iter().chain(older.iter());
            entries.filter(|entry| entry.is_live()).for_each(visit);
        });
    }

    /// Lets go of stale entries, and so of their coroutines' memory, if they are at an end.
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

#[derive(Default)]
pub(crate) struct Phases(RefCell<Vec<(Phase, Rc<WaitList>)>>);

impl Phases {
    pub fn queue(&self, phase: Phase) -> Option<Rc<WaitList>> {
        let phases = self.0.borrow();
        let (_, queue) = phases.iter().find(|(known, _)| *known == phase)?;
        Some(Rc::clone(queue))
    }

    /// For a wait that is in line for a phase.
    pub fn phase_of(&self, wait: &Wait) -> Option<Phase> {
        Some(self.0.borrow().get(wait.position() as usize)?.0)
    }

    pub fn any_may_run(&self) -> bool {
        (self.0.borrow().iter()).any(|(_, queue)| first_that_may_run(queue).is_some())
    }

    pub fn let_go(&self) {
        self.0.take();
    }

    pub fn shrink_to_fit(&self) {
        (self.0.borrow().iter()).for_each(|(_, queue)| queue.shrink_to_fit());
    }
}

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

/// Puts a wait in the line that its kind and position name, and takes it from wherever it was.
pub(crate) fn join_queue(wait: &Wait) {
    wait.set_state(State::Waiting(Place::TurnQueue));
    wait.leave_lists();
    rejoin_queue(wait.clone().into_entry());
}

pub(in crate::runtime) fn rejoin_queue(entry: Entry) {
    // A wait that has moved takes its turn in a run that covers its last poller.
    let poller = entry.slot.last_poller();
    let scope = Rc::clone(poller.as_ref().map_or(entry.slot.scope(), |it| it.scope()));
    if !scope.core().is_open() {
        // Nobody would ever empty the line.
    } else if entry.slot.kind() == WaitKind::Budget {
        if !Rc::ptr_eq(&scope, entry.slot.scope()) {
            scope.core().budget.has_moved_waits.set(true);
        }
        scope.with_frame_list(|frame_list| frame_list.push_budget_wait(entry));
        scope.core().has_housekeeping.set(true);
    } else {
        let phases = scope.core().phases.0.borrow();
        phases[entry.slot.position() as usize].1.push(entry);
    }
}
