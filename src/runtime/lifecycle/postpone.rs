//! Makes the destructors of cancelled coroutines wait until `with` returns.
//!
//! Take `with(|world: &mut World| handle.cancel())`. A destructor of the cancelled coroutine may
//! call `with` for the `World` too, and would find it borrowed. So the cancel is recorded at once,
//! and the destructors run when the outermost `with` returns.
//!
//! State is lent to a thread and not to an executor, so one `with` can hold up the destructors of
//! several executors. This file keeps the thread's list of those executors. Each executor has its
//! own queue of coroutines, in `Exits`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;

use crate::raw::loan;
use crate::raw::loan::Refusal;
use crate::runtime::core::Core;
use crate::runtime::lifecycle::exit::destroy_ended;
use crate::runtime::task::panics;

/// Calls `f` with the lent state of type `S`. Afterwards, if this was the outermost borrow, runs
/// the destructors that were postponed. Fails if `S` is not lent, or is borrowed already.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn with<S: ?Sized + 'static, R>(f: impl FnOnce(&mut S) -> R) -> Result<R, Refusal> {
    loan::borrow(f, destroy_postponed)
}

/// Calls `run`, which drives the executor `core`, as if no `with` were around the call. If that
/// `with` has postponed destructors of `core`, they run first.
///
/// For example, a mini-game's executor is stored in the `World` and is ticked inside `with`. If its
/// cancels waited for that `with`, their joiners could not resume during the tick. Waiting would
/// also gain nothing, since the mini-game's coroutines cannot borrow the `World` anyway.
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

/// Called at the end of each borrow during which destructors were postponed. Unless an outer borrow
/// is still going on, runs the destructors of every listed executor, and then raises the first of
/// their panics.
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

crate::hot::thread_local_for_patches! {
    /// The head of the list of executors with postponed destructors, linked through
    /// `Exits::next_postponed`. The list is empty outside `with`, so this needs no destructor, and
    /// can still be used while the thread exits.
    static FIRST: Cell<ManuallyDrop<Option<Rc<Core>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// Whether destructors must wait: some lent state is borrowed, and no [`Fence`] hides the borrow.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn is_needed() -> bool {
    loan::is_borrowing_within::<Fence>()
}

/// Lists `core`, so that its queued destructors run when the outermost `with` returns.
///
/// The caller has just set `Core::is_destroying`. The flag stays set until the destructors have
/// run, which keeps `core` from being listed twice.
#[cold]
pub(in crate::runtime) fn add(core: &Rc<Core>) {
    loan::watch_borrows();
    // A tick inside the `with` must run these destructors, even if it has no other work.
    core.has_housekeeping.set(true);
    core.exits
        .next_postponed
        .set(replace(Some(Rc::clone(core))));
}

/// Empties the thread's list, and returns its head.
pub(in crate::runtime) fn take_all() -> Option<Rc<Core>> {
    replace(None)
}

/// Unlinks and returns the executor after `core` in the list.
pub(in crate::runtime) fn take_next(core: &Core) -> Option<Rc<Core>> {
    core.exits.next_postponed.take()
}

/// Makes `first` the head of the thread's list, and returns the old head.
fn replace(first: Option<Rc<Core>>) -> Option<Rc<Core>> {
    ManuallyDrop::into_inner(FIRST.replace(ManuallyDrop::new(first)))
}

/// Hides the enclosing calls of `with` from a run.
///
/// The fence is lent like a user's state, and so takes a position in the thread's stack of loans.
/// [`is_needed`] looks no further out than the innermost fence.
pub(crate) struct Fence {
    /// The other executors that were listed when the fence was made. They are off the thread's list
    /// until the fence is dropped, or a `with` inside the run would run their destructors too
    /// early.
    others: Option<Rc<Core>>,
    /// True if the executor that is about to run was listed. Making the fence took that executor
    /// off the list, so the maker of the fence must run the executor's postponed destructors.
    pub(in crate::runtime) had_own: bool,
}

impl Fence {
    /// Makes a fence for a run of the executor `about_to_run`, if a `with` is going on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn if_needed(about_to_run: &Core) -> Option<Self> {
        is_needed().then(|| {
            let (mut next, mut others, mut had_own) = (take_all(), None, false);
            while let Some(core) = next {
                next = take_next(&core);
                if ptr::eq(&*core, about_to_run) {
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
