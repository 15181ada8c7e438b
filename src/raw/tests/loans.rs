//! Calls that lend and borrow state, of a sized and an unsized type.

use std::any::TypeId;
use std::panic::{self, AssertUnwindSafe};

use super::world::World;
use crate::raw::loan::{self, Refusal};

/// The record of one loan. The lent state holds the index of its record in `World::loans`.
pub struct Lent {
    type_id: TypeId,
    is_borrowed: bool,
}

type Array = [usize; 1];
type Slice = [usize];

pub fn lend(world: &World) {
    let mut state = Box::new([world.loans.borrow().len()]);
    match world.one_in(2) {
        true => lend_as::<Array>(world, &mut state),
        false => lend_as::<Slice>(world, &mut *state),
    }
}

pub fn borrow(world: &World) {
    match world.one_in(2) {
        true => borrow_as::<Array>(world),
        false => borrow_as::<Slice>(world),
    }
}

fn lend_as<S: ?Sized + 'static>(world: &World, state: &mut S) {
    world.loans.borrow_mut().push(Lent {
        type_id: TypeId::of::<S>(),
        is_borrowed: false,
    });
    let inside = || {
        borrow(world);
        world.meddle_or_panic();
    };
    and_then(
        || loan::lend(state, inside),
        || _ = world.loans.borrow_mut().pop(),
    );
}

fn borrow_as<S: ?Sized + AsMut<[usize]> + 'static>(world: &World) {
    let is_of_type = |lent: &Lent| lent.type_id == TypeId::of::<S>();
    let place = world.loans.borrow().iter().rposition(is_of_type);
    let is_borrowed = place.map(|place| world.loans.borrow()[place].is_borrowed);
    assert_eq!(loan::is_available::<S>(), is_borrowed == Some(false));
    assert_eq!(loan::lent_types::<()>().len(), world.loans.borrow().len());
    let has_borrow = world.loans.borrow().iter().any(|lent| lent.is_borrowed);
    assert_eq!(loan::is_borrowing_within::<()>(), has_borrow);

    let outcome = loan::borrow(
        |state: &mut S| {
            assert_eq!((Some(state.as_mut()[0]), is_borrowed), (place, Some(false)));
            let index = state.as_mut()[0];
            let mark = |is_on| world.loans.borrow_mut()[index].is_borrowed = is_on;
            mark(true);
            and_then(|| world.meddle_or_panic(), || mark(false));
        },
        || {},
    );
    match outcome {
        Ok(()) => {}
        Err(Refusal::NotLent) => assert_eq!(is_borrowed, None),
        Err(Refusal::AlreadyBorrowed) => {
            assert_eq!(is_borrowed, Some(true));
            world.reach("a loan is borrowed twice");
        }
    }
}

/// Calls `first` and then `second`, even if `first` panics.
pub fn and_then(first: impl FnOnce(), second: impl FnOnce()) {
    let outcome = panic::catch_unwind(AssertUnwindSafe(first));
    second();
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
}
