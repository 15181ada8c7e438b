//! A queue of deadlines that is as small as its contents: most scopes have one timer or none.

use std::mem;

use super::wheel::{Grid, Wheel};
use super::{NEVER, Placed};

/// Up to this many entries, a scan is cheaper than a wheel's 12 KiB a level.
const FEW: usize = 128;

/// From this many chunks, a cascade done all at once could show in a frame.
const CROWD: usize = 64;

#[expect(clippy::box_collection, reason = "each scope holds one of these")]
enum Store<T> {
    /// Its deadline is the queue's `earliest`.
    One(Option<T>),
    Few(Box<Vec<(u64, T)>>),
    Many(Box<Wheel<T>>),
}

pub(crate) struct Queue<T> {
    store: Store<T>,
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
    /// No deadline is earlier than this; [`NEVER`] if there is none. After a removal from a wheel it
    /// may be too early, until [`Self::expire`] has passed it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn earliest(&self) -> u64 {
        self.earliest
    }

    /// Whether it is worth calling [`Self::cascade_ahead`] now and then.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_crowded(&self) -> bool {
        matches!(&self.store, Store::Many(wheel) if wheel.chunks_in_use() >= CROWD)
    }

    /// Adds an item with a deadline from `now` up to, but not including, [`NEVER`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert(&mut self, deadline: u64, item: T, now: u64, grid: Grid) {
        debug_assert!(now <= deadline && deadline < NEVER);
        match &mut self.store {
            Store::One(entry @ None) => {
                item.set_position(0);
                *entry = Some(item);
            }
            Store::Many(wheel) => wheel.insert(deadline, item, now),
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

    /// Inserts, if there is a place ready for it and it is not the earliest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_insert(&mut self, deadline: u64, item: impl FnOnce() -> T) -> bool {
        match &mut self.store {
            Store::Many(wheel) if deadline >= self.earliest => wheel.try_insert(deadline, item),
            _ => false,
        }
    }

    /// Moves to the next larger store.
    #[cold]
    fn outgrow(&mut self, deadline: u64, item: T, now: u64, grid: Grid) {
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

    /// Takes out the item that was last given this position.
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

    /// Removes, if that frees no memory and leaves other entries.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_remove(&mut self, position: u32) -> Option<T> {
        let Store::Many(wheel) = &mut self.store else {
            return None;
        };
        wheel.try_remove(position)
    }

    /// Takes out all that is due at `now`, in no particular order.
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

    /// Does one `period`'s share of the work that far deadlines will need. None may be before
    /// `now`. Returns whether there was any.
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
