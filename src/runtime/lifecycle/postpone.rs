//! What `with` means for destructors: they wait for it, and run when it returns.
//!
//! Keeps track of the executors whose destructors wait for a `with` to return, because they may
//! want the state that it has borrowed.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;

use crate::raw::loan;
use crate::raw::loan::Refusal;
use crate::runtime::core::Core;
use crate::runtime::lifecycle::exit::destroy_ended;
use crate::runtime::task::panics;

/// Calls `f` with the lent state, and then the destructors that no borrow holds back any more.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn with<S: ?Sized + 'static, R>(f: impl FnOnce(&mut S) -> R) -> Result<R, Refusal> {
    loan::borrow(f, destroy_postponed)
}

/// Calls `run`, a run of `core`, as if no `with` were around it.
///
/// A run that waited for such a `with` could never see a cancelled coroutine's joiners end, and its
/// coroutines cannot reach that state anyway.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ignoring_outer_with<R>(core: &Core, run: impl FnOnce() -> R) -> R {
    let mut fence = Fence::if_needed(core);
    let has_own = fence.as_ref().is_some_and(|fence| fence.had_own);
    loan::lend_if(fence.as_mut(), || {
        if has_own {
            destroy_ended(core);
        }
        run()
    })
}

#[cold]
fn destroy_postponed() {
    if is_needed() {
        return;
    }
    let (mut next, mut due) = (take_all(), None);
    while let Some(core) = next {
        next = take_next(&core);
        destroy_ended(&core);
        match panics::take_due(&core) {
            Some(payload) if due.is_some() => panics::discard(payload),
            payload => due = due.or(payload),
        }
    }
    due.into_iter().for_each(panics::raise);
}

thread_local! {
    /// A chain through `next_postponed`. It is empty outside `with`, and so needs no destructor.
    static FIRST: Cell<ManuallyDrop<Option<Rc<Core>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// Whether a destructor must wait.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_needed() -> bool {
    loan::is_borrowing_within::<Fence>()
}

#[cold]
pub(in crate::runtime) fn add(core: &Rc<Core>) {
    loan::watch_borrows();
    core.has_housekeeping.set(true);
    core.exits
        .next_postponed
        .set(replace(Some(Rc::clone(core))));
}

pub(in crate::runtime) fn take_all() -> Option<Rc<Core>> {
    replace(None)
}

/// The executor after `core` in the chain.
pub(in crate::runtime) fn take_next(core: &Core) -> Option<Rc<Core>> {
    core.exits.next_postponed.take()
}

fn replace(first: Option<Rc<Core>>) -> Option<Rc<Core>> {
    ManuallyDrop::into_inner(FIRST.replace(ManuallyDrop::new(first)))
}

/// While it is lent, the borrows outside it and what they have postponed do not count.
pub(crate) struct Fence {
    others: Option<Rc<Core>>,
    /// The executor about to run had postponed destructors. The caller must run them.
    pub(in crate::runtime) had_own: bool,
}

impl Fence {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn if_needed(runs: &Core) -> Option<Self> {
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
