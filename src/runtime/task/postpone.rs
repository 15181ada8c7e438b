//! Keeps track of the executors whose destructors wait for a `with` to return, because they may
//! want the state that it has borrowed.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;

use crate::raw::loan;
use crate::runtime::core::Core;

thread_local! {
    /// A chain through `next_postponed`. It is empty outside `with`, and so needs no destructor.
    static FIRST: Cell<ManuallyDrop<Option<Rc<Core>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// Whether a destructor must wait.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_needed() -> bool {
    loan::is_borrowing_within::<Fence>()
}

#[cold]
pub(super) fn add(core: &Rc<Core>) {
    loan::watch_borrows();
    core.has_chores.set(true);
    core.exits
        .next_postponed
        .set(replace(Some(Rc::clone(core))));
}

pub(super) fn take_all() -> Option<Rc<Core>> {
    replace(None)
}

/// The executor after `core` in the chain.
pub(super) fn take_next(core: &Core) -> Option<Rc<Core>> {
    core.exits.next_postponed.take()
}

fn replace(first: Option<Rc<Core>>) -> Option<Rc<Core>> {
    ManuallyDrop::into_inner(FIRST.replace(ManuallyDrop::new(first)))
}

/// While it is lent, the borrows outside it and what they have postponed do not count.
pub(crate) struct Fence {
    others: Option<Rc<Core>>,
    /// The executor about to run had postponed destructors. The caller must run them.
    pub(super) had_own: bool,
}

impl Fence {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn if_needed(runs: &Core) -> Option<Self> {
        is_needed().then(|| {
            let (mut next, mut others, mut had_own) = (take_all(), None, false);
            while let Some(core) = next {
                next = take_next(&core);
                if ptr::eq(&*core, runs) {
                    had_own = true;
                } else {
                    core.exits.next_postponed.set(others);
                    others = Some(core);
                }
            }
            Self { others, had_own }
        })
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        replace(self.others.take());
    }
}
