//! Calls on leases, which keep a slot alive without being counted.

use std::task::Waker;

use super::probes::Probe;
use super::world::{World, world};
use crate::raw::{Current, Lease, Slot};

/// A lease and its slot's number. The slot's `Facts::is_leased` is set for as long as this lives.
pub struct Leased(Option<Lease<Probe>>, usize);

impl Leased {
    pub fn new(lease: Lease<Probe>) -> Self {
        let number = lease.token.number();
        world().note(number, |facts| facts.is_leased = true);
        Self(Some(lease), number)
    }
}

impl Drop for Leased {
    fn drop(&mut self) {
        world().note(self.1, |facts| facts.is_leased = false);
    }
}

/// Tries to lease the slot of the task that is being polled with `waker`.
pub fn try_lease(world: &World, task: usize, waker: &Waker) {
    let (facts, heeds_flag, state) = (world.facts_of(task), world.one_in(2), world.one_in(2));
    let lease = match heeds_flag {
        true => Current::<Probe>::try_lease_unless_flagged(waker, true, state),
        false => Current::<Probe>::try_lease(waker, true, state),
    };
    assert_eq!(
        lease.is_none(),
        facts.is_leased || heeds_flag && facts.is_flagged
    );
    if let Some(lease) = lease {
        use_lease(world, Leased::new(lease));
    }
}

pub fn use_lease(world: &World, mut leased: Leased) {
    let (number, lease) = (leased.1, leased.0.as_ref().expect("it has not ended"));
    assert_eq!(lease.token.number(), number);
    let state = lease.lease_state().expect("it is leased");
    match world.below(8) {
        0 => lease.set_lease_state(!state),
        1 => world.held.slots.put(Slot::clone(lease)),
        2 => {
            // Take the slot out of its list, so that the lease may be all that keeps the slot
            // alive.
            for (list, members) in &world.lists {
                if members.borrow().contains(&number) {
                    list.remove(lease);
                    members.borrow_mut().retain(|&member| member != number);
                }
            }
        }
        3 => {
            let other = world.one_in(2).then(|| world.held.slots.take()).flatten();
            let reference = other.unwrap_or_else(|| Slot::clone(lease));
            let lease = leased.0.take().expect("it has not ended");
            drop(leased);
            return lease.end_and_drop(reference);
        }
        4 | 5 => {
            let is_in_poll = lease.as_task().is_some_and(|task| task.is_being_polled())
                && !world.facts_of(number).is_flagged;
            assert!(!Lease::end_in_poll(&mut leased.0, !state));
            assert_eq!(Lease::end_in_poll(&mut leased.0, state), is_in_poll);
            if leased.0.is_none() {
                return world.reach("a lease ends in a poll");
            }
        }
        _ => {}
    }
    world.held.leases.keep_or_drop(leased);
}
