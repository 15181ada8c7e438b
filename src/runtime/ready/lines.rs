//! The *lines* for phases and for the budget: lists whose waits get their turns one by one.
//!
//! A waiter that is found paused leaves its line, and is kept by its scope. When the pause ends it
//! comes back, and its number gives it its old place.

use std::cell::RefCell;
use std::rc::Rc;

use super::keep;
use crate::runtime::scope::Item;
use crate::runtime::wait::{Entry, Place, State, Wait, WaitList};
use crate::time::Placed;
use crate::values::{Phase, WaitKind};

#[derive(Default)]
pub(crate) struct Phases(RefCell<Vec<(Phase, Rc<WaitList>)>>);

impl Phases {
    pub fn line(&self, phase: Phase) -> Option<Rc<WaitList>> {
        let phases = self.0.borrow();
        let (_, line) = phases.iter().find(|(known, _)| *known == phase)?;
        Some(Rc::clone(line))
    }

    /// For a wait that is in line for a phase.
    pub fn phase_of(&self, wait: &Wait) -> Option<Phase> {
        Some(self.0.borrow().get(wait.position() as usize)?.0)
    }

    pub fn any_admitted(&self) -> bool {
        (self.0.borrow().iter()).any(|(_, line)| first_admitted(line).is_some())
    }

    pub fn let_go(&self) {
        self.0.take();
    }

    pub fn shrink_to_fit(&self) {
        (self.0.borrow().iter()).for_each(|(_, line)| line.shrink_to_fit());
    }
}

pub(crate) fn join_for_phase(wait: &Wait, phase: Phase) {
    let mut phases = wait.scope().core().phases.0.borrow_mut();
    let known = phases.iter().position(|(known, _)| *known == phase);
    let index = known.unwrap_or_else(|| {
        phases.push((phase, Rc::default()));
        phases.len() - 1
    });
    drop(phases);
    wait.set_position(index as u32);
    join(wait);
}

/// Puts a wait in the line that its kind and position name, and takes it from wherever it was.
pub(crate) fn join(wait: &Wait) {
    wait.set_state(State::Waiting(Place::Line));
    wait.leave_lists();
    rejoin(wait.clone().into_entry());
}

pub(super) fn rejoin(entry: Entry) {
    // A wait that has moved takes its turn in a run that covers its last poller.
    let poller = entry.slot.last_poller();
    let scope = Rc::clone(poller.as_ref().map_or(entry.slot.scope(), |it| it.scope()));
    if !scope.core().is_open() {
        // Nobody would ever empty the line.
    } else if entry.slot.kind() == WaitKind::Budget {
        if !Rc::ptr_eq(&scope, entry.slot.scope()) {
            scope.core().budget.has_moved_waits.set(true);
        }
        scope.with_lane(|lane| lane.push_budget_wait(entry));
        scope.core().has_chores.set(true);
    } else {
        let phases = scope.core().phases.0.borrow();
        phases[entry.slot.position() as usize].1.push(entry);
    }
}

/// The number of the first waiter that may run now. Those before it leave the line.
pub(crate) fn first_admitted(line: &WaitList) -> Option<u64> {
    loop {
        let entry = line.pop()?;
        let Some(scope) = keep::blocker_in_line(&entry.slot) else {
            let number = entry.number;
            line.unpop(entry);
            return Some(number);
        };
        keep::keep(&scope, Item::Line(entry), false);
    }
}
