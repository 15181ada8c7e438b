//! Lists of deadlines, stored side by side in chunks that all lists share.
//!
//! A `Vec` for each list would keep its largest size for ever; a chunk goes back when it is empty.
//! A `Slab` would write a whole chunk each time one is taken; here an empty one is ready for use.

use std::mem;

use super::{NEVER, Placed};
use crate::raw::prefetch_all;

const CHUNK_LEN: usize = 32;
/// How many deadlines are compared at once.
const GROUP_LEN: usize = 8;
const NONE: u32 = u32::MAX;

/// A list of chunks. Its entries keep the order in which they were pushed.
#[derive(Clone, Copy)]
pub(super) struct List {
    head: u32,
    tail: u32,
    pub chunk_count: u32,
    /// The position after the last entry that was filled. At the start of a chunk, there is no room.
    end: u32,
    /// No deadline in the list is earlier. Removing an entry does not raise it.
    pub earliest: u64,
}

impl List {
    pub const EMPTY: Self = Self {
        head: NONE,
        tail: NONE,
        chunk_count: 0,
        end: 0,
        earliest: NEVER,
    };

    pub fn is_empty(&self) -> bool {
        self.head == NONE
    }

    /// How many entries of the last chunk have not been filled. The others are full.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&self) -> usize {
        self.end.wrapping_neg() as usize % CHUNK_LEN
    }
}

/// An entry without an item has the deadline [`NEVER`].
type Entry<T> = (u64, Option<T>);

/// What is known of a chunk. It is kept apart, so that a position is an index into the entries.
struct Chunk {
    previous: u32,
    /// In its list, or among the free chunks.
    next: u32,
    /// The caller's name for the list that this is in.
    list: u16,
    /// How many entries have not been taken out, counting those that have not been filled.
    left: u8,
}

pub(super) struct Chunks<T> {
    entries: Vec<Entry<T>>,
    all: Vec<Chunk>,
    first_free: u32,
    in_use: usize,
}

fn key_of(position: u32) -> usize {
    position as usize / CHUNK_LEN
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn empty_out<T>(entry: &mut Entry<T>) -> Entry<T> {
    mem::replace(entry, (NEVER, None))
}

impl<T: Placed> Chunks<T> {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            all: Vec::new(),
            first_free: NONE,
            in_use: 0,
        }
    }

    /// How many chunks hold an entry.
    pub fn in_use(&self) -> usize {
        self.in_use
    }

    /// Pushes if the list's last chunk has room.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_push(&mut self, list: &mut List, deadline: u64, item: impl FnOnce() -> T) -> bool {
        list.end as usize % CHUNK_LEN != 0 && self.fill(list, deadline, item)
    }

    #[inline]
    pub fn push(&mut self, list: &mut List, name: u16, deadline: u64, item: T) {
        if list.room() == 0 {
            self.append_chunk(list, name);
        }
        self.fill(list, deadline, || item);
    }

    /// Returns false rather than panic, since the fast path must call nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fill(&mut self, list: &mut List, deadline: u64, item: impl FnOnce() -> T) -> bool {
        let position = list.end;
        let Some(entry) = self.entries.get_mut(position as usize) else {
            return false;
        };
        list.end = position + 1;
        list.earliest = list.earliest.min(deadline);
        let item = item();
        item.set_position(position);
        // It holds no item, and this spares the test for one.
        mem::forget(mem::replace(entry, (deadline, Some(item))));
        true
    }

    fn append_chunk(&mut self, list: &mut List, name: u16) {
        if self.first_free == NONE {
            self.add_free_chunk();
        }
        let key = self.first_free;
        let chunk = &mut self.all[key as usize];
        self.first_free = mem::replace(&mut chunk.next, NONE);
        (chunk.previous, chunk.list, chunk.left) = (list.tail, name, CHUNK_LEN as u8);
        match self.all.get_mut(list.tail as usize) {
            Some(tail) => tail.next = key,
            None => list.head = key,
        }
        (list.tail, list.end) = (key, key * CHUNK_LEN as u32);
        list.chunk_count += 1;
        self.in_use += 1;
    }

    #[cold]
    fn add_free_chunk(&mut self) {
        let count = self.all.len();
        assert!(count < NONE as usize / CHUNK_LEN, "too many timers");
        if count == self.all.capacity() {
            // Doubling would waste up to 17 bytes for each timer.
            let more = count / 8 + 16;
            self.all.reserve_exact(more);
            self.entries.reserve_exact(more * CHUNK_LEN);
        }
        self.first_free = count as u32;
        self.entries.extend([const { (NEVER, None) }; CHUNK_LEN]);
        self.all.push(Chunk {
            previous: NONE,
            next: NONE,
            list: 0,
            left: 0,
        });
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn entries_of(&mut self, key: usize) -> Option<&mut [Entry<T>; CHUNK_LEN]> {
        self.entries
            .get_mut(key.checked_mul(CHUNK_LEN)?..)?
            .first_chunk_mut()
    }

    pub fn deadline(&self, position: u32) -> u64 {
        self.entries[position as usize].0
    }

    #[cfg(debug_assertions)]
    pub fn get(&self, position: u32) -> Option<&T> {
        self.entries.get(position as usize)?.1.as_ref()
    }

    /// The name of the list that holds an entry.
    pub fn list_of(&self, position: u32) -> u16 {
        self.all[key_of(position)].list
    }

    /// Takes an entry out, unless that might empty its chunk.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_unless_last(&mut self, position: u32) -> Option<T> {
        let entry = self.entries.get_mut(position as usize)?;
        let chunk = self.all.get_mut(key_of(position))?;
        if chunk.left <= 1 || chunk.next == NONE {
            return None;
        }
        chunk.left -= 1;
        empty_out(entry).1
    }

    pub fn take(&mut self, list: &mut List, position: u32) -> Option<T> {
        self.count_out(list, key_of(position), 1);
        empty_out(&mut self.entries[position as usize]).1
    }

    /// Takes out the first chunk's entries, from a list that is not empty.
    pub fn pop_chunk(&mut self, list: &mut List) -> impl Iterator<Item = (u64, T)> + use<T> {
        let key = list.head as usize;
        self.free(list, key);
        let entries = self.entries_of(key).expect("the list has a chunk");
        mem::replace(entries, [const { (NEVER, None) }; CHUNK_LEN])
            .into_iter()
            .filter_map(|(deadline, item)| Some((deadline, item?)))
    }

    /// Takes out the entries that are due at `now`, and leaves the others where they are.
    #[inline]
    pub fn take_due(&mut self, list: &mut List, now: u64, mut take: impl FnMut(u64, T)) {
        // Counted from just after `now`, those that are due wrap around to beyond `NEVER`.
        let later = now + 1;
        let mut nearest = NEVER - later;
        let mut key = list.head as usize;
        while let Some(next) = self.all.get(key).map(|chunk| chunk.next as usize) {
            if let Some(entries) = self.entries_of(next) {
                prefetch_all(entries);
            }
            let filled = CHUNK_LEN
                - if key == list.tail as usize {
                    list.room()
                } else {
                    0
                };
            let entries = self.entries_of(key).expect("each chunk has its entries");
            // A mask first, since a branch on each deadline could not be predicted.
            let mut due = 0_u32;
            let groups = entries
                .chunks_exact(GROUP_LEN)
                .take(filled.div_ceil(GROUP_LEN));
            for group in groups.rev() {
                for &(deadline, _) in group.iter().rev() {
                    let (ahead, is_due) = deadline.overflowing_sub(later);
                    due = due + due + u32::from(is_due);
                    nearest = nearest.min(ahead);
                }
            }
            let mut count = 0;
            while due != 0 {
                let entry = &mut entries[due.trailing_zeros() as usize % CHUNK_LEN];
                if let (deadline, Some(item)) = empty_out(entry) {
                    take(deadline, item);
                }
                (due, count) = (due & (due - 1), count + 1);
            }
            self.count_out(list, key, count);
            key = next;
        }
        list.earliest = nearest + later;
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        (self.entries.iter()).filter_map(|(deadline, item)| Some((*deadline, item.as_ref()?)))
    }

    /// Notes that `count` entries leave a chunk, and frees it if they are the last.
    fn count_out(&mut self, list: &mut List, key: usize, count: u8) {
        let chunk = &mut self.all[key];
        chunk.left -= count;
        if usize::from(chunk.left) == if chunk.next == NONE { list.room() } else { 0 } {
            self.free(list, key);
        }
    }

    fn free(&mut self, list: &mut List, key: usize) {
        let chunk = &mut self.all[key];
        let (previous, next) = (chunk.previous, chunk.next);
        chunk.next = mem::replace(&mut self.first_free, key as u32);
        self.in_use -= 1;
        match self.all.get_mut(previous as usize) {
            Some(previous) => previous.next = next,
            None => list.head = next,
        }
        match self.all.get_mut(next as usize) {
            Some(next) => next.previous = previous,
            None => (list.tail, list.end) = (previous, 0),
        }
        list.chunk_count -= 1;
        if list.is_empty() {
            list.earliest = NEVER;
        }
    }
}
