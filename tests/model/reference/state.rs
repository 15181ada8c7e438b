//! Lent state and cleanup guards. A loan moves the value in and back out, which needs no pointers.

use super::ending::{catch, hold};
use super::world::world;
use crate::coverage::Feature;
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

struct Cleanup {
    /// Whether its state is lent and free.
    can_run: fn() -> bool,
    run: Box<dyn FnOnce()>,
}

thread_local! {
    static LOANS: RefCell<Vec<Rc<dyn Any>>> = RefCell::default();
    static DEFERRED: RefCell<Vec<Cleanup>> = RefCell::default();
}

pub enum StateError {
    NotLent {},
    AlreadyBorrowed {},
}

pub fn lend<S: Default + 'static, R>(state: &mut S, call: impl FnOnce() -> R) -> R {
    struct Loan<'a, S>(&'a mut S, Rc<RefCell<S>>);
    impl<S> Drop for Loan<'_, S> {
        fn drop(&mut self) {
            LOANS.with_borrow_mut(Vec::pop);
            std::mem::swap(self.0, &mut self.1.borrow_mut());
        }
    }
    let lent = Rc::new(RefCell::new(std::mem::take(state)));
    LOANS.with_borrow_mut(|loans| loans.push(lent.clone()));
    let _loan = Loan(state, lent);
    call()
}

fn innermost_loan<S: 'static>() -> Option<Rc<RefCell<S>>> {
    LOANS.with_borrow(|loans| {
        loans
            .iter()
            .rev()
            .find_map(|loan| loan.clone().downcast().ok())
    })
}

pub fn try_with<S: 'static, R>(access: impl FnOnce(&mut S) -> R) -> Result<R, StateError> {
    let state = innermost_loan::<S>().ok_or(StateError::NotLent {})?;
    if state.try_borrow_mut().is_err() {
        return Err(StateError::AlreadyBorrowed {});
    }
    Ok(hold(|| access(&mut state.borrow_mut())))
}

pub fn with<S: 'static, R>(access: impl FnOnce(&mut S) -> R) -> R {
    try_with(access).ok().expect("the state is lent and free")
}

pub struct OnExit(Option<Cleanup>);

pub fn on_exit<S: 'static>(cleanup: impl FnOnce(&mut S) + 'static) -> OnExit {
    OnExit(Some(Cleanup {
        can_run: || innermost_loan::<S>().is_some_and(|state| state.try_borrow_mut().is_ok()),
        run: Box::new(|| with(cleanup)),
    }))
}

impl OnExit {
    pub fn dismiss(mut self) {
        self.0 = None;
    }
}

impl Drop for OnExit {
    fn drop(&mut self) {
        match self.0.take() {
            Some(cleanup) if (cleanup.can_run)() => (cleanup.run)(),
            Some(cleanup) if world(|w| !w.gone) => {
                DEFERRED.with_borrow_mut(|deferred| deferred.push(cleanup));
            }
            _ => {}
        }
    }
}

pub fn run_deferred_exits() {
    let (ready, waiting) = DEFERRED.take().into_iter().partition(|it| (it.can_run)());
    DEFERRED.set(waiting);
    for cleanup in ready {
        Feature::DeferredExitGuard.reach();
        _ = catch(cleanup.run);
    }
}

/// Whether the next frame would run a guard.
pub fn any_exit_can_run() -> bool {
    DEFERRED.with_borrow(|deferred| deferred.iter().any(|cleanup| (cleanup.can_run)()))
}

pub fn discard_deferred_exits() {
    drop(DEFERRED.take());
}
