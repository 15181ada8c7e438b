//! The calls on pools, tasks, slots, lists, claims and wakers.

use std::panic::{self, AssertUnwindSafe, Location};
use std::rc::Rc;
use std::task::Waker;
use std::{iter, thread};

use super::leases::{self, Leased};
use super::loans::{self, and_then};
use super::probes::{Probe, Script, Token, Value, Wait, number_of};
use super::world::{Bag, Facts, Planned, World, world};
use crate::raw::{
    Bound, Claim, Current, Lookahead, Numbered, Payload, Polled, Pool, RefusalMask, Slot, Task,
    drain_ahead,
};

/// Too aligned for the pool, and too large for it.
#[derive(Default)]
#[repr(align(64))]
struct Aligned;
type Large = [[[u64; 32]; 32]; 2];

pub fn make_one() {
    let world = world();
    let Some(left) = world.depth_left.get().checked_sub(1) else {
        return;
    };
    let running = Current::<Probe>::task().map(|task| number_of(&task));
    assert_eq!(running, world.running.get());
    world.depth_left.set(left);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| _ = call(&world)));
    world.depth_left.set(left + 1);
    outcome.unwrap_or_else(assert_planned);
}

fn assert_planned(payload: Payload) {
    if !payload.is::<Planned>() {
        panic::resume_unwind(payload);
    }
}

/// Makes one random call. Gives `None` if the world holds no value that the call needs.
fn call(world: &World) -> Option<()> {
    let (held, pool) = (&world.held, || world.pool.borrow().clone());
    match world.below(35) {
        0 | 1 => spawn_any(world, &pool()?, &held.claims),
        2 => spawn_any(world, &pool()?, &held.plain_claims),
        3 => add_pooled_slot(world, &pool()?),
        4..9 => resume(world, held.slots.take()?),
        9..12 => use_slot(world, held.slots.take()?),
        12..16 => use_list(world),
        16..19 => use_claim(world, &held.claims, held.claims.take()?),
        19 => use_claim(world, &held.plain_claims, held.plain_claims.take()?),
        20 => assert_eq!(held.untyped_claims.take()?.into_value(), Some(())),
        21..24 => use_waker(world, held.wakers.take()?),
        24 => enter(world),
        25 => drain(world),
        26 => loans::lend(world),
        27 => loans::borrow(world),
        28 => pool()?.shrink_to_fit(),
        29 if world.one_in(60) => drop(world.pool.take()),
        30 if world.one_in(8) => use_on_another_thread(world),
        30 if world.one_in(4) => collect_mail(world),
        31 => (held.bound).put(Bound::new(Token::new(), &*pool()?, Location::caller())),
        32.. => leases::use_lease(world, held.leases.take()?),
        _ => drop(held.slots.take()),
    }
    Some(())
}

fn new_wait(world: &World, pool: &Rc<Pool<Probe>>) -> Wait {
    Wait {
        token: Token::new(),
        pool: world.is_pool_kept.then(|| Rc::clone(pool)),
    }
}

fn spawn_any<V: Value>(world: &World, pool: &Rc<Pool<Probe>>, claims: &Bag<Claim<Probe, V>>) {
    claims.keep_or_drop(match world.below(6) {
        0 => spawn::<V, Aligned>(world, pool),
        1 => spawn::<V, Large>(world, pool),
        2 => spawn::<V, [u8; 20]>(world, pool),
        _ => spawn::<V, ()>(world, pool),
    });
}

fn spawn<V: Value, Padding: Default + 'static>(
    world: &World,
    pool: &Rc<Pool<Probe>>,
) -> Claim<Probe, V> {
    let (wait, (list, members)) = (new_wait(world, pool), &world.lists[world.below(2)]);
    let (number, site) = (wait.token.number(), Location::caller());
    let (claim, task) = pool.spawn(Script::<V, Padding>::new(number), list, site, || {
        world.meddle();
        (Probe(Token::new()), wait)
    });
    members.borrow_mut().push(number);
    assert!(task.is_fresh() && !task.has_wakers() && task.spawned_at() == site);
    world.held.slots.put(task.into_slot());
    claim.into_claim()
}

fn add_pooled_slot(world: &World, pool: &Rc<Pool<Probe>>) {
    let (list, members) = &world.lists[world.below(2)];
    let lease = pool.slot(list, (true, true), || {
        world.meddle();
        (new_wait(world, pool), Token::new())
    });
    members.borrow_mut().push(lease.token.number());
    world.held.leases.keep_or_drop(Leased::new(lease));
}

fn resume(world: &World, slot: Slot<Probe>) {
    let (number, bit) = (slot.token.number(), world.below(2) as u8);
    let (refusals, refuses_all) = (RefusalMask::new(bit), world.below(8) == 0);
    refusals.refuse_all(!refuses_all);
    refusals.refuse_all(refuses_all);
    let is_pollable = slot.as_task().is_some_and(|task| task.can_be_polled());
    let may_poll = is_pollable && slot.bits().get() & bit == 0 && !refuses_all;
    let (bits, stale_bits) = (slot.bits().get(), world.below(2) as u8);
    let outcome = slot.resume(&refusals, stale_bits, true, |task| {
        assert_eq!(task.slot().bits().get(), bits & !stale_bits);
        flag_sometimes(world, task);
        world.meddle_or_panic();
    });
    assert_eq!(outcome.is_ok(), may_poll);
    let Ok((task, polled)) = outcome else {
        return world.reach("a poll is refused");
    };
    world.running.set(None);
    let Facts {
        has_returned,
        is_flagged,
        ..
    } = world.facts_of(number);
    world.note(number, |it| {
        (it.has_finished, it.is_flagged) = (has_returned, false)
    });
    assert_eq!(task.can_be_polled(), !has_returned);
    match polled {
        Polled::Usual => assert!(!has_returned && task.slot().lease_state() == Some(true)),
        Polled::Pending => assert!(!has_returned && !is_flagged),
        Polled::Flagged => assert!(!has_returned && is_flagged),
        Polled::Finished => assert!(has_returned),
        Polled::Panicked(payload) => {
            assert_planned(payload);
            world.reach("a poll panics");
        }
    }
    world.held.slots.keep_or_drop(task.into_slot());
}

fn flag_sometimes(world: &World, task: &Task<Probe>) {
    if world.one_in(4) {
        task.flag_poll();
        world.note(number_of(task), |it| it.is_flagged = task.is_being_polled());
    }
}

fn use_slot(world: &World, slot: Slot<Probe>) {
    let number = slot.token.number();
    assert_ne!(
        slot.target().map(Token::number).is_some(),
        slot.as_task().is_some()
    );
    slot.bits().set(world.one_in(4).into());
    world.held.slots.keep_or_drop(slot.clone());
    let Some(task) = slot.into_task() else { return };
    flag_sometimes(world, &task);
    match world.below(3) {
        0 => world.held.untyped_claims.put(Claim::untyped(task)),
        1 => task.drop_likely_last(),
        _ => {
            world.fragile.set(world.one_in(3).then_some(number));
            and_then(|| task.drop_body(), || world.fragile.set(None));
            assert!(!task.can_be_polled());
        }
    }
}

fn use_list(world: &World) {
    let (list, members) = &world.lists[world.below(2)];
    let numbers: Vec<_> = list.iter().map(|slot| slot.token.number()).collect();
    assert_eq!(numbers, *members.borrow());
    assert_eq!(list.is_empty(), numbers.is_empty());
    let index = world.below(numbers.len().max(1));
    if let Some(slot) = list.iter().nth(index) {
        if !world.one_in(4) {
            list.remove(&slot);
            members.borrow_mut().remove(index);
        }
        world.held.slots.keep_or_drop(slot);
    }
}

fn use_claim<V: Value>(world: &World, claims: &Bag<Claim<Probe, V>>, mut claim: Claim<Probe, V>) {
    let number = number_of(claim.task());
    let has_value = world.facts_of(number).has_finished && !claim.is_spent();
    let check = |value: Option<V>| {
        assert_eq!(value.map(|it| it.task()), has_value.then_some(number));
    };
    match world.below(if has_value { 6 } else { 16 }) {
        0 => return check(claim.into_value()),
        1 | 2 => check(claim.take()),
        3 => claim.spend(),
        4..8 => claims.put(claim.clone()),
        _ => world.held.slots.put(claim.task().slot().clone()),
    }
    claims.keep_or_drop(claim);
}

fn use_waker(world: &World, (number, waker): (usize, Waker)) {
    let before = world.facts_of(number);
    if before.is_released {
        world.reach("a wake comes after the release");
    }
    if let Some(task) = Current::<Probe>::task_of(&waker) {
        assert!(number_of(&task) == number && task.has_wakers());
    }
    if world.one_in(2) {
        waker.wake();
    } else {
        world.held.wakers.put((number, waker.clone()));
        waker.wake_by_ref();
    }
    let was_woken = world.facts_of(number).wakes > before.wakes;
    // A task that only its lease keeps alive is not woken.
    assert!(was_woken != before.is_released || before.is_leased);
}

fn enter(world: &World) {
    let task = world.held.slots.take().and_then(Slot::into_task);
    let outer = world.running.get();
    let inside = || {
        world.running.set(task.as_ref().map(number_of));
        assert!(task.iter().all(|task| !Current::is_polled(task.slot())));
        world.meddle_or_panic();
    };
    and_then(
        || Current::enter(task.as_ref(), inside),
        || world.running.set(outer),
    );
}

/// Reads what the runtime would only prefetch, so that a sanitizer sees it.
struct Touch;

impl Lookahead<Probe> for Touch {
    fn far(slot: &Slot<Probe>) {
        _ = slot.clone().token.number();
    }

    fn midway(slot: &Slot<Probe>) {
        Self::far(slot);
    }

    fn near(slot: &Slot<Probe>) {
        Self::far(slot);
    }
}

fn drain(world: &World) {
    let slots = iter::from_fn(|| world.held.slots.take()).take(world.below(14));
    let mut items: Vec<_> = (slots.zip(0..))
        .map(|(slot, number)| Numbered { number, slot })
        .collect();
    let (count, mut next) = (items.len() as u64, 0);
    drain_ahead(&mut items, Touch, |Numbered { number, slot }| {
        assert_eq!(number, next);
        next += 1;
        world.held.slots.keep_or_drop(slot);
    });
    assert!(next == count && items.is_empty());
}

/// Uses and drops wakers and a `Bound` value on another thread.
fn use_on_another_thread(world: &World) {
    let wakers = [(); 3].map(|()| world.held.wakers.take());
    let bound = world.held.bound.take();
    assert!(bound.iter().all(|bound| bound.get().is_some()));
    let other_thread = thread::spawn(move || {
        assert!(bound.is_none_or(|bound| bound.get().is_none()));
        for (_, waker) in wakers.into_iter().flatten() {
            waker.wake_by_ref();
            waker.wake();
        }
    });
    other_thread.join().unwrap();
}

fn collect_mail(world: &World) {
    let mut wakes = Vec::new();
    let returned_values = world.inbox.collect(&mut wakes);
    assert!(!world.inbox.has_mail());
    returned_values
        .into_iter()
        .for_each(|returned| returned.open());
    for waker in wakes {
        world.reach("mail is delivered");
        waker.wake();
    }
}
