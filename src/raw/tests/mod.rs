//! Seeded random sequences of the safe calls of `raw`, as a careless caller would make them.
//!
//! Each call is checked against a plain record of what should be true. Hooks, polls, clones and
//! destructors make further calls, and panic. AddressSanitizer finds the faults that the record
//! cannot show.

mod actions;
mod calls;
mod leases;
mod loans;
mod probes;
mod world;

use std::collections::BTreeSet;

use self::world::World;

const SEEDS: u64 = 400;
const CALLS: usize = 300;

#[test]
fn random_calls_drop_everything_once_and_free_every_allocation() {
    let mut reached = BTreeSet::new();
    for seed in 1..=SEEDS {
        println!("seed {seed}");
        let world = World::begin(seed);
        (0..CALLS).for_each(|_| calls::make_one());
        reached.extend(world.end());
    }
    let rare = [
        "a destructor panics",
        "a lease ends in a poll",
        "a loan is borrowed twice",
        "a poll is refused",
        "a poll panics",
        "a release drops the pool",
        "a shared output is cloned",
        "a task outlives the pool",
        "a wake comes after the release",
        "an output is unclaimed",
        "mail is delivered",
    ];
    assert_eq!(Vec::from_iter(reached), rare);
}
