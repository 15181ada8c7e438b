//! A hierarchical timer wheel that keeps exact deadlines.
//!
//! A *bucket* holds the entries whose deadlines fall in one span of time. A bucket of one *level*
//! is as wide as 256 buckets of the level below. An entry goes to the lowest level that reaches its
//! deadline, and *cascades* to lower levels as the deadline comes near.
//!
//! Each level is a ring of 512 buckets. So a level has room for two buckets of the level above: the
//! one that holds the present time, *and* the next one. [`Wheel::cascade_ahead`] can therefore move
//! the next one down a little at a time, and no frame pays for a whole cascade.
//!
//! A bucket's *number* is its start divided by its width, and grows without end. Its *index* is its
//! place in the ring. Numbers are taken from *skewed* time, which is time plus [`Grid::skew`].

use super::chunks::{Chunks, List};
use super::{HALF_OF_TIME, NEVER, Placed};

const LEVEL_BITS: u32 = 8;
const RING: usize = 2 << LEVEL_BITS;
const WORDS: usize = RING / 64;

/// The width and the offset of a wheel's buckets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    /// A bucket of the lowest level is `1 << grain` wide, which should be about one frame's `dt`.
    pub grain: u32,
    /// Added to each time before its bucket is found, which shifts the borders between buckets.
    pub skew: u64,
}

impl Grid {
    /// A grid whose skew is a hash of `seed`. Wheels with different seeds cascade at different
    /// times, so that no single frame pays for the cascades of all wheels.
    #[inline]
    pub fn staggered(grain: u32, seed: u64) -> Self {
        let buckets = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - 2 * LEVEL_BITS);
        let skew = buckets << grain;
        Self { grain, skew }
    }
}

/// One ring of buckets.
struct Level {
    /// One bit for each bucket, which is set while the bucket holds an entry.
    occupied: [u64; WORDS],
    buckets: [List; RING],
}

impl Level {
    fn new() -> Self {
        Self {
            occupied: [0; WORDS],
            buckets: [List::EMPTY; RING],
        }
    }

    /// The number (not the index) of the first bucket that holds an entry, searching once round the
    /// ring from the bucket number `from`.
    fn first_occupied(&self, from: u64) -> Option<u64> {
        let mut bucket = from;
        for _ in 0..=WORDS {
            let bits = self.occupied[ring_index(bucket) / 64] >> (bucket % 64);
            if bits != 0 {
                return Some(bucket + u64::from(bits.trailing_zeros()));
            }
            bucket = (bucket | 63).checked_add(1)?;
        }
        None
    }

    fn unmark_if_empty(&mut self, index: usize) {
        if self.buckets[index].is_empty() {
            self.occupied[index / 64] &= !(1 << (index % 64));
        }
    }
}

fn ring_index(bucket: u64) -> usize {
    (bucket % RING as u64) as usize
}

/// The value for [`Wheel::lowest_ends`]. `cursor` is in skewed time, and the result is not.
fn lowest_ends(grain: u32, cursor: u64, skew: u64) -> u64 {
    let width = 1 << (grain + LEVEL_BITS);
    ((cursor & !(width - 1)).saturating_add(2 * width) - skew).min(HALF_OF_TIME)
}

pub(super) struct Wheel<T> {
    /// The levels, lowest first. A level is added when a deadline first needs it.
    levels: Vec<Level>,
    chunks: Chunks<T>,
    /// The present as the wheel last saw it, in skewed time. No deadline is earlier. On every level
    /// but the lowest, the bucket that spans the cursor is empty.
    cursor: u64,
    /// The first deadline that the lowest level does not reach, or [`HALF_OF_TIME`] if that is
    /// sooner. This time is not skewed.
    lowest_ends: u64,
    /// See [`Grid::grain`].
    grain: u32,
    /// See [`Grid::skew`].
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

    /// A measure of the wheel's size, which is 0 only if the wheel is empty.
    pub fn chunks_in_use(&self) -> usize {
        self.chunks.in_use()
    }

    /// Adds an item, if its bucket is on the lowest level and has a chunk with room. Returns
    /// whether the item was added.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_insert(&mut self, deadline: u64, item: impl FnOnce() -> T) -> bool {
        let Some(lowest) = self
            .levels
            .first_mut()
            .filter(|_| deadline < self.lowest_ends)
        else {
            return false;
        };
        let list = &mut lowest.buckets[ring_index((deadline + self.skew) >> self.grain)];
        self.chunks.try_push(list, deadline, item)
    }

    /// Adds an item. Neither `deadline` nor any deadline in the wheel may be before `now`.
    pub fn insert(&mut self, deadline: u64, item: T, now: u64) {
        if (self.skewed(now) ^ self.cursor) >> self.shift(1) != 0 {
            self.catch_up(now);
        }
        self.place(deadline, item);
    }

    /// Moves the cursor up to `now`. The cursor lags while nothing is due, and near deadlines would
    /// then go to needlessly high levels.
    #[cold]
    fn catch_up(&mut self, now: u64) {
        if self.skewed(now) > self.cursor {
            self.advance(now, Self::place);
        }
    }

    /// Removes an item, unless its chunk might then have to be freed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_remove(&mut self, position: u32) -> Option<T> {
        self.chunks.take_unless_last(position)
    }

    pub fn remove(&mut self, position: u32) -> Option<T> {
        let name = usize::from(self.chunks.list_of(position));
        let level = &mut self.levels[name / RING];
        let item = self.chunks.take(&mut level.buckets[name % RING], position);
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

    /// Passes each entry that is due at `now` to `take`, in no particular order.
    #[inline]
    pub fn expire(&mut self, now: u64, mut take: impl FnMut(u64, T)) {
        let mut from = self.cursor >> self.grain;
        while let Some(level) = self.levels.first_mut() {
            let Some(bucket) = level.first_occupied(from) else {
                break;
            };
            let list = &mut level.buckets[ring_index(bucket)];
            if list.earliest > now {
                break;
            }
            self.chunks.take_due(list, now, &mut take);
            level.unmark_if_empty(ring_index(bucket));
            from = bucket;
        }
        self.advance(now, |wheel, deadline, item| {
            if deadline <= now {
                take(deadline, item);
            } else {
                wheel.place(deadline, item);
            }
        });
    }

    /// A lower bound on all deadlines. The bound is exact unless entries have been removed.
    pub fn earliest(&self) -> u64 {
        let firsts = self.levels.iter().enumerate().filter_map(|(index, level)| {
            let bucket = level.first_occupied(self.cursor >> self.shift(index))?;
            Some(level.buckets[ring_index(bucket)].earliest)
        });
        firsts.min().unwrap_or(NEVER)
    }

    /// On each upper level, moves down a share of the bucket that follows the cursor. If this is
    /// called once in each `period`, that bucket is empty before the cursor reaches it. No deadline
    /// may be before `now`. Returns whether there was anything to move.
    pub fn cascade_ahead(&mut self, now: u64, period: u64) -> bool {
        self.catch_up(now);
        let mut is_busy = false;
        for level in 1..self.levels.len() {
            let shift = self.shift(level);
            let index = ring_index((self.cursor >> shift) + 1);
            let left = (1 << shift) - self.cursor % (1 << shift);
            let chunks = u128::from(self.levels[level].buckets[index].chunk_count);
            if chunks == 0 {
                continue;
            }
            is_busy = true;
            // The last call may come up to one `period` before the bucket begins, and the bucket
            // must be empty after that call.
            let left = left.saturating_sub(period).max(1);
            let share = (chunks * u128::from(period)).div_ceil(left.into());
            for _ in 0..share.min(chunks) {
                self.move_chunk(level, index, &mut Self::place);
            }
        }
        is_busy
    }

    /// Moves the cursor to `now`. Each bucket of an upper level that has begun by then is emptied
    /// into `sink`.
    fn advance(&mut self, now: u64, mut sink: impl FnMut(&mut Self, u64, T)) {
        let now = self.skewed(now);
        let before = std::mem::replace(&mut self.cursor, now);
        self.lowest_ends = lowest_ends(self.grain, now, self.skew);
        // Go from the lowest level up. Entries only move down, and the ring that receives them must
        // have been emptied of its old buckets first.
        for level in 1..self.levels.len() {
            let shift = self.shift(level);
            if before >> shift == now >> shift {
                break;
            }
            while let Some(bucket) = self.levels[level].first_occupied(before >> shift) {
                if bucket > now >> shift {
                    break;
                }
                self.move_chunk(level, ring_index(bucket), &mut sink);
            }
        }
    }

    fn move_chunk(&mut self, level: usize, index: usize, sink: &mut impl FnMut(&mut Self, u64, T)) {
        let level = &mut self.levels[level];
        let entries = self.chunks.pop_chunk(&mut level.buckets[index]);
        level.unmark_if_empty(index);
        for (deadline, item) in entries {
            sink(self, deadline, item);
        }
    }

    /// Puts an item on the lowest level whose ring reaches its deadline.
    #[inline]
    fn place(&mut self, deadline: u64, item: T) {
        let mut bucket = self.skewed(deadline) >> self.grain;
        let mut cursor = self.cursor >> self.grain;
        let mut depth = 0;
        while (bucket >> LEVEL_BITS) - (cursor >> LEVEL_BITS) > 1 {
            bucket >>= LEVEL_BITS;
            cursor >>= LEVEL_BITS;
            depth += 1;
        }
        if depth >= self.levels.len() {
            self.add_levels(depth + 1);
        }
        let (level, index) = (&mut self.levels[depth], ring_index(bucket));
        level.occupied[index / 64] |= 1 << (index % 64);
        let name = (depth * RING + index) as u16;
        self.chunks
            .push(&mut level.buckets[index], name, deadline, item);
    }

    #[cold]
    fn add_levels(&mut self, count: usize) {
        self.levels.reserve_exact(count - self.levels.len());
        self.levels.resize_with(count, Level::new);
    }

    /// A bucket of `level` is `1 << shift` wide.
    fn shift(&self, level: usize) -> u32 {
        self.grain + LEVEL_BITS * level as u32
    }
}
