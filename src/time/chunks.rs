//! The memory of a wheel's buckets. Each bucket is a [`List`]: a doubly linked list of *chunks*,
//! which are arrays of [`CHUNK_LEN`] entries. All lists of a wheel take their chunks from one
//! [`Chunks`].
//!
//! A `Vec` for each list would keep its largest size for ever, whereas an empty chunk can go to any
//! other list. A `Slab` of chunks would write a whole chunk each time one is taken, whereas a free
//! chunk here is ready for use.
//!
//! A chunk's *key* is its index among the chunks. An entry's *position* is its index among all
//! entries, so the key of its chunk is `position / CHUNK_LEN`. A chunk is filled from front to
//! back. A removed entry leaves a hole, which is not filled again until the whole chunk has been
//! freed.

use std::mem;

use super::{NEVER, Placed};
use crate::raw::prefetch_all;

const CHUNK_LEN: usize = 32;
/// How many deadlines [`Chunks::take_due`] compares in one unrolled loop.
const GROUP_LEN: usize = 8;
/// The key of no chunk, which ends a linked list.
const NONE: u32 = u32::MAX;

/// The entries of one bucket, in the order in which they were pushed.
#[derive(Clone, Copy)]
pub(super) struct List {
    /// The key of the first chunk, or [`NONE`] while the list is empty.
    head: u32,
    /// The key of the last chunk, or [`NONE`] while the list is empty.
    tail: u32,
    pub chunk_count: u32,
    /// The position that the next push fills. While this is a multiple of [`CHUNK_LEN`], the list
    /// has no room, and the next push needs a new chunk.
    end: u32,
    /// A lower bound on the list's deadlines. Removing an entry does not raise the bound.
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

    /// How many entries of the last chunk have not been filled yet. No other chunk has room.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&self) -> usize {
        self.end.wrapping_neg() as usize % CHUNK_LEN
    }
}

/// A deadline and its item. An entry without an item has the deadline [`NEVER`].
type Entry<T> = (u64, Option<T>);

/// The links and the count of one chunk. They are stored apart from the chunk's entries, so that a
/// position is a plain index into [`Chunks::entries`].
struct Chunk {
    /// The key of the previous chunk in the list, or [`NONE`].
    previous: u32,
    /// The key of the next chunk in the list, or [`NONE`]. In a free chunk, the next free chunk.
    next: u32,
    /// The wheel's number for the list that holds this chunk.
    list: u16,
    /// [`CHUNK_LEN`] minus the entries that have been taken out. Entries that have not been filled
    /// yet are included.
    left: u8,
}

/// The chunks of all lists of one wheel, and the free chunks.
pub(super) struct Chunks<T> {
    /// [`CHUNK_LEN`] entries for each chunk, indexed by position.
    entries: Vec<Entry<T>>,
    /// Every chunk, whether free or in use, indexed by key.
    all: Vec<Chunk>,
    /// The key of the first free chunk, or [`NONE`].
    first_free: u32,
    /// How many chunks are in a list.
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

    /// Pushes an item if the list's last chunk has room, and returns whether the item was pushed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_push(&mut self, list: &mut List, deadline: u64, item: impl FnOnce() -> T) -> bool {
        list.end as usize % CHUNK_LEN != 0 && self.fill(list, deadline, item)
    }

    /// Pushes an item. `name` is the number that [`Self::list_of`] will give for the entry.
    #[inline]
    pub fn push(&mut self, list: &mut List, name: u16, deadline: u64, item: T) {
        if list.room() == 0 {
            self.append_chunk(list, name);
        }
        self.fill(list, deadline, || item);
    }

    /// Stores an item at the list's `end`, where there must be room. A position out of range gives
    /// false and not a panic, because the fast path must contain no call.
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
        // The old entry holds no item. Forgetting the entry saves the test that a drop would make.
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
            // Grow by an eighth. Doubling would waste up to 17 bytes for each timer.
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

    /// The wheel's number for the list that holds the entry at `position`.
    pub fn list_of(&self, position: u32) -> u16 {
        self.all[key_of(position)].list
    }

    /// Takes an entry out, unless its chunk might then have to be freed. So this gives `None` for
    /// the last entry of a chunk, and for any entry in the last chunk of a list.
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

    /// Frees the first chunk of a list that is not empty, and gives the chunk's entries.
    pub fn pop_chunk(&mut self, list: &mut List) -> impl Iterator<Item = (u64, T)> + use<T> {
        let key = list.head as usize;
        self.free(list, key);
        let entries = self.entries_of(key).expect("the list has a chunk");
        mem::replace(entries, [const { (NEVER, None) }; CHUNK_LEN])
            .into_iter()
            .filter_map(|(deadline, item)| Some((deadline, item?)))
    }

    /// Passes each entry that is due at `now` to `take`. The other entries keep their positions,
    /// and the list's `earliest` becomes exact.
    #[inline]
    pub fn take_due(&mut self, list: &mut List, now: u64, mut take: impl FnMut(u64, T)) {
        // One subtraction, `deadline - later`, serves two ends. It overflows exactly if the entry
        // is due. The wrapped result is then above `NEVER - later`, so the minimum in `nearest` is
        // the distance to the earliest entry that is not due.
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
            // Gather the due entries in a bit mask first, because the processor could not predict a
            // branch on each deadline.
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

    /// Records that `count` entries leave a chunk, and frees the chunk if no item remains in it.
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
