//! A queue of deadlines whose storage grows with its contents. Most scopes have one timer or none,
//! and should not pay for a timer wheel.

use std::mem;

use super::wheel::{Grid, Wheel};
use super::{NEVER, Placed};

/// The most entries that are stored in a plain list. Up to here, scanning the list is cheaper than
/// a wheel, which takes 12 KiB for each level.
const FEW: usize = 128;

/// A wheel with this many chunks is *crowded*: moving a whole bucket down a level at once could
/// make a frame noticeably longer.
const CROWD: usize = 64;

/// Where the entries are. A queue moves to a larger store when it must, and back only in
/// [`Queue::shrink_to_fit`].
#[expect(clippy::box_collection, reason = "each scope holds one of these")]
enum Store<T> {
    /// At most one entry, whose deadline is the queue's `earliest`.
    One(Option<T>),
    /// Up to [`FEW`] entries, unsorted. An entry's position is its index.
    Few(Box<Vec<(u64, T)>>),
    /// Any number of entries.
    Many(Box<Wheel<T>>),
}

/// Items with deadlines. Each item is told its position, by which the item can be removed.
pub(crate) struct Queue<T> {
    store: Store<T>,
    /// A lower bound on all deadlines: see [`Self::earliest`].
    earliest: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            store: Store::One(None),
            earliest: NEVER,
        }
    }
}

impl<T: Placed> Queue<T> {
    /// A lower bound on all deadlines, or [`NEVER`] if the queue is empty. The bound is exact,
    /// except after a removal from a wheel. It may then be too early, until [`Self::expire`] has
    /// been called with a time at or after the bound.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn earliest(&self) -> u64 {
        self.earliest
    }

    /// Whether the queue is so large that [`Self::cascade_ahead`] should be called regularly.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_crowded(&self) -> bool {
        matches!(&self.store, Store::Many(wheel) if wheel.chunks_in_use() >= CROWD)
    }

    /// Adds an item with a deadline from `now` up to, but not including, [`NEVER`].
    ///
    /// Other items may be overdue. For example, a saveable script that is stopped gets the present
    /// time for its guards, and its timers are removed only afterwards. A wheel must not move past an
    /// overdue item, so it is never told of a time after `earliest`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert(&mut self, deadline: u64, item: T, now: u64, grid: Grid) {
        debug_assert!(now <= deadline && deadline < NEVER);
        match &mut self.store {
            Store::One(entry @ None) => {
                item.set_position(0);
                *entry = Some(item);
            }
            Store::Many(wheel) => wheel.insert(deadline, item, now.min(self.earliest)),
            _ => self.insert_among_few(deadline, item, now, grid),
        }
        self.earliest = self.earliest.min(deadline);
    }

    #[inline(never)]
    fn insert_among_few(&mut self, deadline: u64, item: T, now: u64, grid: Grid) {
        match &mut self.store {
            Store::Few(entries) if entries.len() < FEW => {
                item.set_position(entries.len() as u32);
                entries.push((deadline, item));
            }
            _ => self.outgrow(deadline, item, now, grid),
        }
    }

    /// The fast path of [`Self::insert`]. It succeeds only if the queue is a wheel with room ready
    /// for the item, and `earliest` need not change. Returns whether the item was inserted.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_insert(&mut self, deadline: u64, item: impl FnOnce() -> T) -> bool {
        match &mut self.store {
            Store::Many(wheel) if deadline >= self.earliest => wheel.try_insert(deadline, item),
            _ => false,
        }
    }

    /// Moves all entries to the next larger store, and then inserts the item.
    #[cold]
    fn outgrow(&mut self, deadline: u64, item: T, now: u64, grid: Grid) {
        let now = now.min(self.earliest);
        let larger = match self.store {
            Store::One(_) => Store::Few(Box::default()),
            _ => Store::Many(Box::new(Wheel::new(grid, now))),
        };
        let smaller = mem::replace(
            self,
            Self {
                store: larger,
                earliest: NEVER,
            },
        );
        self.take_over(smaller, now, grid);
        self.insert(deadline, item, now, grid);
    }

    fn take_over(&mut self, mut other: Self, now: u64, grid: Grid) {
        other.expire(NEVER - 1, |at, item| self.insert(at, item, now, grid));
    }

    /// Takes out the item whose latest [`Placed::set_position`] gave it `position`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove(&mut self, position: u32) -> Option<T> {
        match &mut self.store {
            Store::One(entry) => {
                self.earliest = NEVER;
                entry.take()
            }
            Store::Few(entries) => Some(remove_among_few(entries, position, &mut self.earliest)),
            Store::Many(wheel) => {
                let item = wheel.remove(position);
                if wheel.chunks_in_use() == 0 {
                    self.earliest = NEVER;
                }
                item
            }
        }
    }

    /// The fast path of [`Self::remove`]. It succeeds only if the queue is a wheel in which no
    /// chunk becomes empty. On `None`, nothing has changed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_remove(&mut self, position: u32) -> Option<T> {
        let Store::Many(wheel) = &mut self.store else {
            return None;
        };
        wheel.try_remove(position)
    }

    /// Passes each entry that is due at `now` to `take`, in no particular order.
    #[inline]
    pub fn expire(&mut self, now: u64, mut take: impl FnMut(u64, T)) {
        if self.earliest > now {
            return;
        }
        let first = mem::replace(&mut self.earliest, NEVER);
        match &mut self.store {
            Store::One(entry) => entry.take().into_iter().for_each(|item| take(first, item)),
            Store::Few(entries) => {
                let mut index = 0;
                while let Some(&(deadline, _)) = entries.get(index) {
                    if deadline <= now {
                        take(deadline, swap_out(entries, index).1);
                    } else {
                        self.earliest = self.earliest.min(deadline);
                        index += 1;
                    }
                }
            }
            Store::Many(wheel) => {
                wheel.expire(now, take);
                self.earliest = wheel.earliest();
            }
        }
    }

    /// Moves some far entries down the wheel before they have to move. The caller calls this once
    /// in each `period`, and no deadline may be before `now`. Returns whether there was anything to
    /// move.
    pub fn cascade_ahead(&mut self, now: u64, period: u64) -> bool {
        match &mut self.store {
            Store::Many(wheel) => wheel.cascade_ahead(now, period),
            _ => false,
        }
    }

    pub fn deadline(&self, position: u32) -> u64 {
        match &self.store {
            Store::One(_) => self.earliest,
            Store::Few(entries) => entries[position as usize].0,
            Store::Many(wheel) => wheel.deadline(position),
        }
    }

    #[cfg(debug_assertions)]
    pub fn get(&self, position: u32) -> Option<&T> {
        match &self.store {
            Store::One(entry) => entry.as_ref(),
            Store::Few(entries) => entries.get(position as usize).map(|(_, item)| item),
            Store::Many(wheel) => wheel.get(position),
        }
    }

    /// Visits every entry, in no particular order.
    pub fn for_each(&self, mut visit: impl FnMut(u64, &T)) {
        match &self.store {
            Store::One(entry) => entry.iter().for_each(|item| visit(self.earliest, item)),
            Store::Few(entries) => entries.iter().for_each(|(at, item)| visit(*at, item)),
            Store::Many(wheel) => wheel.iter().for_each(|(at, item)| visit(at, item)),
        }
    }

    /// Gives back spare memory, by building the queue anew.
    pub fn shrink_to_fit(&mut self, now: u64, grid: Grid) {
        let now = now.min(self.earliest);
        let old = mem::take(self);
        self.take_over(old, now, grid);
    }
}

#[inline(never)]
fn remove_among_few<T: Placed>(
    entries: &mut Vec<(u64, T)>,
    position: u32,
    earliest: &mut u64,
) -> T {
    let (deadline, item) = swap_out(entries, position as usize);
    if deadline == *earliest {
        *earliest = entries.iter().map(|entry| entry.0).min().unwrap_or(NEVER);
    }
    item
}

fn swap_out<T: Placed>(entries: &mut Vec<(u64, T)>, index: usize) -> (u64, T) {
    let entry = entries.swap_remove(index);
    if let Some((_, moved)) = entries.get(index) {
        moved.set_position(index as u32);
    }
    entry
}
