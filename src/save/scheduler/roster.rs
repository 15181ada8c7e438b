//! A map from script ids to values, in the order of the ids. It is a sorted list, because a new id
//! is always the highest.

use std::cell::Cell;

use crate::save::id::ScriptId;

pub(super) struct Roster<T> {
    /// Sorted by id. A removed value leaves a `None`, until the `None`s outnumber the values.
    entries: Vec<(ScriptId, Option<T>)>,
    /// How many entries have a value.
    len: usize,
    /// For the id that the last search has found: that id minus its index in `entries`. Consecutive
    /// ids have the same difference, so it gives a good guess at the index of the next id.
    last_offset: Cell<u64>,
}

impl<T> Roster<T> {
    pub const fn new() -> Self {
        Self {
            entries: Vec::new(),
            len: 0,
            last_offset: Cell::new(0),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn guess_for(&self, id: ScriptId) -> usize {
        id.0.wrapping_sub(self.last_offset.get()) as usize
    }

    #[inline]
    fn place_of(&self, id: ScriptId) -> Option<usize> {
        let guess = self.guess_for(id);
        match self.entries.get(guess) {
            Some(entry) if entry.0 == id => Some(guess),
            _ => self.search_for(id),
        }
    }

    #[inline(never)]
    fn search_for(&self, id: ScriptId) -> Option<usize> {
        let place = (self.entries.binary_search_by_key(&id, |entry| entry.0)).ok()?;
        self.last_offset.set(id.0 - place as u64);
        Some(place)
    }

    #[inline]
    pub fn get(&self, id: ScriptId) -> Option<&T> {
        self.entries[self.place_of(id)?].1.as_ref()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get_mut(&mut self, id: ScriptId) -> Option<&mut T> {
        // This does not call `place_of`, so that a correct guess costs only one bounds check.
        let guess = self.guess_for(id);
        if self.entries.get(guess).is_some_and(|entry| entry.0 == id) {
            return self.entries[guess].1.as_mut();
        }
        let place = self.search_for(id)?;
        self.entries.get_mut(place)?.1.as_mut()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|entry| entry.1.as_ref())
    }

    /// `id` must be higher than every id that has been pushed since `new` or `take_all`.
    pub fn push(&mut self, id: ScriptId, thing: T) {
        debug_assert!(self.entries.last().is_none_or(|last| last.0 < id));
        self.entries.push((id, Some(thing)));
        self.len += 1;
    }

    pub fn remove(&mut self, id: ScriptId) -> Option<T> {
        let place = self.place_of(id)?;
        let thing = self.entries[place].1.take()?;
        self.len -= 1;
        if self.entries.len() > 2 * self.len {
            self.entries.retain(|entry| entry.1.is_some());
            self.entries.shrink_to(4 * self.len);
        }
        Some(thing)
    }

    /// Removes and returns all values. The roster keeps room for as many values again.
    pub fn take_all(&mut self) -> impl Iterator<Item = (ScriptId, T)> + use<T> {
        let room = Vec::with_capacity(std::mem::take(&mut self.len));
        let entries = std::mem::replace(&mut self.entries, room);
        (entries.into_iter()).filter_map(|(id, thing)| Some((id, thing?)))
    }
}
