//! A hierarchical timer wheel that keeps exact deadlines.
//!
//! A slot of one level is as wide as 256 slots of the level below. Each level is a ring of 512
//! slots, so it has room for the slot above that the cursor is in *and* for the next one. That
//! lets [`Wheel::cascade_ahead`] move the next one down a little at a time, before it is needed.

use super::chunks::{Chunks, List};
use super::{HALF_OF_TIME, NEVER, Placed};

const LEVEL_BITS: u32 = 8;
const RING: usize = 2 << LEVEL_BITS;
const WORDS: usize = RING / 64;

/// Where a wheel's slots lie.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    /// A slot of the lowest level is `1 << grain` wide, which should be about one frame's step.
    pub grain: u32,
    /// How far the slots are shifted.
    pub skew: u64,
}

impl Grid {
    /// Wheels with different `seed`s cascade at different times, so that no frame pays for all.
    #[inline]
    pub fn staggered(grain: u32, seed: u64) -> Self {
        let slots = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - 2 * LEVEL_BITS);
        let skew = slots << grain;
        Self { grain, skew }
    }
}

struct Level {
    occupied: [u64; WORDS],
    slots: [List; RING],
}

impl Level {
    fn new() -> Self {
        Self {
            occupied: [0; WORDS],
            slots: [List::EMPTY; RING],
        }
    }

    /// The number of the first occupied slot, counting as `from` does, not round the ring.
    fn first_occupied(&self, from: u64) -> Option<u64> {
        let mut slot = from;
        for _ in 0..=WORDS {
            let bits = self.occupied[ring_index(slot) / 64] >> (slot % 64);
            if bits != 0 {
                return Some(slot + u64::from(bits.trailing_zeros()));
            }
            slot = (slot | 63).checked_add(1)?;
        }
        None
    }

    fn unmark_if_empty(&mut self, index: usize) {
        if self.slots[index].is_empty() {
            self.occupied[index / 64] &= !(1 << (index % 64));
        }
    }
}

fn ring_index(slot: u64) -> usize {
    (slot % RING as u64) as usize
}

/// Unlike `cursor`, it is on the clock of the deadlines.
fn lowest_ends(grain: u32, cursor: u64, skew: u64) -> u64 {
    let width = 1 << (grain + LEVEL_BITS);
    ((cursor & !(width - 1)).saturating_add(2 * width) - skew).min(HALF_OF_TIME)
}

pub(super) struct Wheel<T> {
    /// Levels are added as deadlines reach them.
    levels: Vec<Level>,
    chunks: Chunks<T>,
    /// No deadline is earlier. Above the lowest level, the slot that holds it is empty. Like the
    /// numbers of slots, it is on the skewed clock.
    cursor: u64,
    /// Where the ring of the lowest level ends, or [`HALF_OF_TIME`] if that is sooner.
    lowest_ends: u64,
    /// A slot of the lowest level is `1 << grain` wide.
    grain: u32,
    skew: u64,
}

impl<T: Placed> Wheel<T> {
    pub fn new(Grid { grain, skew }: Grid, now: u64) -> Self {
        let now = now.saturating_add(skew);
        Self {
            levels: Vec::new(),
            lowest_ends: lowest_ends(grain, now, skew),
            chunks: Chunks::new(),
            cursor: now,
            grain,
            skew,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skewed(&self, time: u64) -> u64 {
        time.saturating_add(self.skew)
    }

    /// A measure of its size, which is 0 only if it is empty.
    pub fn chunks_in_use(&self) -> usize {
        self.chunks.in_use()
    }

    /// Adds an item, if its slot is on the lowest level and has a chunk with room.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_insert(&mut self, deadline: u64, item: impl FnOnce() -> T) -> bool {
        let Some(lowest) = self
            .levels
            .first_mut()
            .filter(|_| deadline < self.lowest_ends)
        else {
            return false;
        };
        let list = &mut lowest.slots[ring_index((deadline + self.skew) >> self.grain)];
        self.chunks.try_push(list, deadline, item)
    }

    /// Adds an item. No deadline, this one included, may be before `now`.
    pub fn insert(&mut self, deadline: u64, item: T, now: u64) {
        if (self.skewed(now) ^ self.cursor) >> self.shift(1) != 0 {
            self.catch_up(now);
        }
        self.place(deadline, item);
    }

    /// A cursor that was left behind would send near deadlines to high levels.
    #[cold]
    fn catch_up(&mut self, now: u64) {
        if self.skewed(now) > self.cursor {
            self.advance(now, Self::place);
        }
    }

    /// Removes an item, unless it may be the last of its chunk.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_remove(&mut self, position: u32) -> Option<T> {
        self.chunks.take_unless_last(position)
    }

    pub fn remove(&mut self, position: u32) -> Option<T> {
        let name = usize::from(self.chunks.list_of(position));
        let level = &mut self.levels[name / RING];
        let item = self.chunks.take(&mut level.slots[name % RING], position);
        level.unmark_if_empty(name % RING);
        item
    }

    pub fn deadline(&self, position: u32) -> u64 {
        self.chunks.deadline(position)
    }

    #[cfg(debug_assertions)]
    pub fn get(&self, position: u32) -> Option<&T> {
        self.chunks.get(position)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.chunks.iter()
    }

    /// Takes out all that is due at `now`, in no particular order.
    #[inline]
    pub fn expire(&mut self, now: u64, mut take: impl FnMut(u64, T)) {
        let mut from = self.cursor >> self.grain;
        while let Some(level) = self.levels.first_mut() {
            let Some(slot) = level.first_occupied(from) else {
                break;
            };
            let list = &mut level.slots[ring_index(slot)];
            if list.earliest > now {
                break;
            }
            self.chunks.take_due(list, now, &mut take);
            level.unmark_if_empty(ring_index(slot));
            from = slot;
        }
        self.advance(now, |wheel, deadline, item| {
            if deadline <= now {
                take(deadline, item);
            } else {
                wheel.place(deadline, item);
            }
        });
    }

    /// No deadline is earlier than this. It is exact unless entries were removed.
    pub fn earliest(&self) -> u64 {
        let firsts = self.levels.iter().enumerate().filter_map(|(index, level)| {
            let slot = level.first_occupied(self.cursor >> self.shift(index))?;
            Some(level.slots[ring_index(slot)].earliest)
        });
        firsts.min().unwrap_or(NEVER)
    }

    /// Moves down a share of each level's next slot, at a pace that empties it before it begins
    /// if this is called once a `period`. No deadline may be before `now`. Returns whether
    /// there was anything to move.
    pub fn cascade_ahead(&mut self, now: u64, period: u64) -> bool {
        self.catch_up(now);
        let mut is_busy = false;
        for level in 1..self.levels.len() {
            let shift = self.shift(level);
            let index = ring_index((self.cursor >> shift) + 1);
            let left = (1 << shift) - self.cursor % (1 << shift);
            let chunks = u128::from(self.levels[level].slots[index].chunk_count);
            if chunks == 0 {
                continue;
            }
            is_busy = true;
            // The last call before the slot begins comes up to `period` early: finish by then.
            let left = left.saturating_sub(period).max(1);
            let share = (chunks * u128::from(period)).div_ceil(left.into());
            for _ in 0..share.min(chunks) {
                self.move_chunk(level, index, &mut Self::place);
            }
        }
        is_busy
    }

    /// Sets the cursor, and hands over the upper slots that have begun by then.
    fn advance(&mut self, now: u64, mut sink: impl FnMut(&mut Self, u64, T)) {
        let now = self.skewed(now);
        let before = std::mem::replace(&mut self.cursor, now);
        self.lowest_ends = lowest_ends(self.grain, now, self.skew);
        // From the bottom up, since entries only move down, into rings that must be up to date.
        for level in 1..self.levels.len() {
            let shift = self.shift(level);
            if before >> shift == now >> shift {
                break;
            }
            while let Some(slot) = self.levels[level].first_occupied(before >> shift) {
                if slot > now >> shift {
                    break;
                }
                self.move_chunk(level, ring_index(slot), &mut sink);
            }
        }
    }

    fn move_chunk(&mut self, level: usize, index: usize, sink: &mut impl FnMut(&mut Self, u64, T)) {
        let level = &mut self.levels[level];
        let entries = self.chunks.pop_chunk(&mut level.slots[index]);
        level.unmark_if_empty(index);
        for (deadline, item) in entries {
            sink(self, deadline, item);
        }
    }

    /// Puts an item on the lowest level whose ring reaches its deadline.
    #[inline]
    fn place(&mut self, deadline: u64, item: T) {
        let mut slot = self.skewed(deadline) >> self.grain;
        let mut cursor = self.cursor >> self.grain;
        let mut depth = 0;
        while (slot >> LEVEL_BITS) - (cursor >> LEVEL_BITS) > 1 {
            slot >>= LEVEL_BITS;
            cursor >>= LEVEL_BITS;
            depth += 1;
        }
        if depth >= self.levels.len() {
            self.add_levels(depth + 1);
        }
        let (level, index) = (&mut self.levels[depth], ring_index(slot));
        level.occupied[index / 64] |= 1 << (index % 64);
        let name = (depth * RING + index) as u16;
        self.chunks
            .push(&mut level.slots[index], name, deadline, item);
    }

    #[cold]
    fn add_levels(&mut self, count: usize) {
        self.levels.reserve_exact(count - self.levels.len());
        self.levels.resize_with(count, Level::new);
    }

    fn shift(&self, level: usize) -> u32 {
        self.grain + LEVEL_BITS * level as u32
    }
}
