//! Compares the queue with a sorted list, and counts how often the queue moves its entries.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::Random;
use crate::time::*;

struct Item {
    id: usize,
    position: Cell<u32>,
    /// How often any item of this item's queue has been given a position.
    moves: Rc<Cell<u32>>,
}

impl Placed for Rc<Item> {
    fn set_position(&self, position: u32) {
        self.position.set(position);
        self.moves.set(self.moves.get() + 1);
    }
}

/// A queue, and the sorted list of `(deadline, id)` that it must agree with.
#[derive(Default)]
struct Pair {
    queue: Queue<Rc<Item>>,
    sorted: BTreeSet<(u64, usize)>,
    items: Vec<(u64, Rc<Item>)>,
    now: u64,
    grid: Grid,
    moves: Rc<Cell<u32>>,
}

impl Pair {
    fn with_grain(grain: u32) -> Self {
        Self {
            grid: Grid { grain, skew: 0 },
            ..Self::default()
        }
    }

    /// Inserts by the fast path if possible, as the runtime does. Returns whether the fast path was
    /// taken.
    fn insert(&mut self, length: u64) -> bool {
        let deadline = self.now.saturating_add(length).min(END_OF_TIME);
        let item = Rc::new(Item {
            id: self.items.len(),
            position: Cell::new(0),
            moves: Rc::clone(&self.moves),
        });
        let is_fast = self.queue.try_insert(deadline, || Rc::clone(&item));
        if !is_fast {
            (self.queue).insert(deadline, Rc::clone(&item), self.now, self.grid);
        }
        self.sorted.insert((deadline, item.id));
        self.items.push((deadline, item));
        is_fast
    }

    fn fill(&mut self, count: u32, length: u64) {
        (0..count).for_each(|_| _ = self.insert(length));
    }

    /// Removes an item, unless it has left the queue already. Returns whether the fast path removed
    /// the item.
    fn remove(&mut self, id: usize) -> bool {
        let (deadline, item) = &self.items[id];
        if !self.sorted.remove(&(*deadline, id)) {
            return false;
        }
        let position = item.position.get();
        assert_eq!(self.queue.deadline(position), *deadline);
        let fast = self.queue.try_remove(position);
        let is_fast = fast.is_some();
        let removed = fast.or_else(|| self.queue.remove(position));
        assert_eq!(removed.map(|item| item.id), Some(id));
        is_fast
    }

    fn advance(&mut self, dt: u64) {
        self.now = self.now.saturating_add(dt).min(END_OF_TIME);
        let mut due = BTreeSet::new();
        self.queue.expire(self.now, |deadline, item| {
            assert!(due.insert((deadline, item.id)))
        });
        let later = self.sorted.split_off(&(self.now + 1, 0));
        assert_eq!(due, std::mem::replace(&mut self.sorted, later));
        assert!(self.queue.earliest() > self.now);
    }

    fn first(&self) -> u64 {
        self.sorted.first().map_or(NEVER, |first| first.0)
    }

    /// How many entries have been placed or moved since the last call.
    fn moves(&self) -> u32 {
        self.moves.take()
    }
}

#[test]
fn the_queue_agrees_with_a_sorted_list() {
    for seed in 1..=120 {
        let mut random = Random(seed * 0x9E37_79B9);
        let grain = [0, 24][seed as usize % 2];
        let bits = [4, 12, 20, 30, 36, 44, 52, 63][random.below(8) as usize];
        let mut pair = Pair {
            grid: Grid::staggered(grain, seed / 2),
            ..Pair::default()
        };
        for _ in 0..150 {
            let burst = random.sized(seed % 8);
            match random.below(20) {
                0..8 => (0..=burst).for_each(|_| _ = pair.insert(random.sized(bits))),
                8..12 if !pair.items.is_empty() => {
                    (0..=burst)
                        .for_each(|_| _ = pair.remove(random.next() as usize % pair.items.len()));
                }
                12 => _ = pair.queue.cascade_ahead(pair.now, random.sized(bits)),
                13 if burst == 0 => pair.queue.shrink_to_fit(pair.now, pair.grid),
                14 if pair.first() != NEVER => pair.advance(pair.first() - pair.now),
                _ => pair.advance(random.sized(bits)),
            }
            assert!(pair.queue.earliest() <= pair.first());
            assert_eq!(pair.queue.earliest() == NEVER, pair.sorted.is_empty());
        }
        let mut listed = BTreeSet::new();
        pair.queue
            .for_each(|deadline, item| assert!(listed.insert((deadline, item.id))));
        assert_eq!(listed, pair.sorted);
        pair.advance(NEVER);
        assert!(
            pair.items
                .iter()
                .all(|(_, item)| Rc::strong_count(item) == 1)
        );
    }
}

#[test]
fn overdue_items_stay_due_while_the_queue_grows_and_shrinks() {
    for count in [1, 128, 300] {
        let mut pair = Pair::with_grain(24);
        pair.fill(count, 1 << 34);
        pair.now = 1 << 40;
        pair.fill(2, 5);
        pair.queue.shrink_to_fit(pair.now, pair.grid);
        pair.advance(0);
        assert_eq!(pair.sorted.len(), 2);
        pair.advance(5);
    }
}

#[test]
fn without_removals_the_earliest_deadline_is_exact() {
    let (mut random, mut pair) = (Random(7), Pair::with_grain(24));
    (0..2000).for_each(|_| _ = pair.insert(random.sized(62)));
    while pair.first() != NEVER {
        assert_eq!(pair.queue.earliest(), pair.first());
        pair.advance(pair.first() - pair.now);
    }
}

#[test]
fn one_jump_to_any_power_of_two_finds_what_is_due() {
    for (start, bit) in (0..2).flat_map(|start| (1..64).map(move |bit| (start, bit))) {
        let mut pair = Pair::default();
        pair.advance(start);
        pair.fill(130, (1 << bit) - start);
        pair.advance((1 << bit) - start);
    }
}

#[test]
fn shrinking_makes_the_earliest_deadline_exact_again() {
    let mut pair = Pair::default();
    pair.fill(1, 1);
    pair.fill(200, 2);
    pair.remove(0);
    assert_eq!(pair.queue.earliest(), 1);
    pair.queue.shrink_to_fit(pair.now, pair.grid);
    assert_eq!(pair.queue.earliest(), 2);
}

#[test]
fn a_growing_queue_is_rebuilt_only_for_its_second_entry_and_to_become_a_wheel() {
    let mut pair = Pair::default();
    let rebuilt_at = (1..400).filter(|_| {
        pair.insert(5);
        pair.moves() > 1
    });
    assert_eq!(Vec::from_iter(rebuilt_at), [2, 129]);
}

#[test]
fn the_fast_insert_reaches_to_the_end_of_the_lowest_ring_and_no_further() {
    const RING: u64 = 512 << 4;
    let mut pair = Pair::with_grain(4);
    pair.advance(3 * RING / 2 + 6);
    pair.fill(200, 0);
    pair.fill(1, RING - 7);
    assert!(pair.insert(RING - 7));
    // This deadline is one turn of the ring after the first 200, so its bucket has their index.
    // Their last chunk has room, and the fast path must still refuse.
    assert!(!pair.insert(RING - 6));
    pair.advance(RING);
}

#[test]
fn the_fast_removal_takes_all_but_the_last_entry_of_a_full_chunk() {
    let mut pair = Pair::default();
    pair.fill(200, 5);
    let slow = (160..200).filter(|&id| !pair.remove(id));
    assert!(slow.eq(191..200));
}

#[test]
fn near_deadlines_are_never_moved_even_after_a_long_idle_time() {
    let mut pair = Pair::with_grain(24);
    pair.fill(200, 1 << 60);
    pair.advance(1 << 50);
    pair.moves();
    (1..=256).for_each(|buckets| pair.fill(1, buckets << 24));
    (0..256).for_each(|_| pair.advance(1 << 24));
    assert_eq!((pair.sorted.len(), pair.moves()), (200, 256));
}

#[test]
fn a_crowd_with_a_far_deadline_is_moved_down_a_little_at_a_time() {
    const CROWD: u32 = 4096;
    const PERIOD: u64 = 1 << 27;
    let mut pair = Pair::with_grain(24);
    pair.fill(CROWD, (2 << 40) + (3 << 32) + 5);
    assert!(pair.queue.is_crowded());
    pair.moves();
    let mut total = 0;
    while pair.now + PERIOD < pair.first() {
        pair.advance(PERIOD);
        let is_busy = pair.queue.cascade_ahead(pair.now, PERIOD);
        let moves = pair.moves();
        assert!(moves <= CROWD / 12, "{moves} moves in one step");
        assert_eq!(is_busy, moves > 0);
        total += moves;
    }
    assert_eq!(total, 2 * CROWD);
    pair.advance(PERIOD);
    assert!(!pair.queue.is_crowded());
    assert!(!Pair::default().queue.cascade_ahead(0, PERIOD));
}

#[test]
fn a_cascade_goes_at_the_pace_that_ends_one_period_early() {
    let mut pair = Pair::default();
    pair.fill(16 * 100, 5 * 256);
    pair.advance(5 * 256 - 60);
    pair.moves();
    pair.queue.cascade_ahead(pair.now, 6);
    assert_eq!(pair.moves(), 16 * 100_u32.div_ceil(9));
}
