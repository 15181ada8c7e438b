//! The table of states. A state is stored once, for as long as any span refers to it.
//!
//! A state is a flat list of numbers and texts. `describe/` decides what they mean, and
//! `page/states.js` reads them in the same order.

use std::collections::HashMap;
use std::fmt::Write;
use std::mem;
use std::sync::Arc;

use slab::Slab;

use super::encoding::{Sink, read_number, write_list, write_text};

/// A state that is being written, and the readings that go with it. One draft is reused for all
/// coroutines, so that describing a coroutine allocates nothing.
#[derive(Default)]
pub(super) struct Draft {
    /// The values. Each begins with a number: twice the value, or for a text, twice its length
    /// plus 1. The bytes of the text follow.
    bytes: Vec<u8>,
    pub readings: Vec<u64>,
}

impl Draft {
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.readings.clear();
    }

    #[inline]
    pub fn number(&mut self, number: u64) {
        self.bytes.number(number << 1);
    }

    /// Adds several numbers. This is quicker than adding each, if all of them fit in one byte.
    #[inline]
    pub fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        if numbers.iter().fold(0, |all, number| all | number) < 0x40 {
            (self.bytes).extend_from_slice(&numbers.map(|number| (number << 1) as u8));
        } else {
            numbers.into_iter().for_each(|number| self.number(number));
        }
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    #[inline]
    pub fn optional(&mut self, number: Option<u64>) {
        self.number(number.map_or(0, |number| number + 1));
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.bytes.number(((text.len() as u64) << 1) | 1);
        if !text.is_empty() {
            self.bytes.extend_from_slice(text.as_bytes());
        }
    }

    /// Ends the state with the number of its readings, which the page needs to find the end of a
    /// span.
    #[inline]
    pub fn finish(&mut self) {
        self.count(self.readings.len());
    }
}

struct State {
    bytes: Arc<[u8]>,
    /// How many readings a span with this state has.
    readings: usize,
    /// How many spans have this state.
    uses: usize,
    /// The number of the state that last came after this one in a track. Scripts go round in loops,
    /// so trying that state first saves most of the hashing. It may be out of date.
    successor: usize,
}

#[derive(Default)]
pub(super) struct States {
    /// A state's number is its key here.
    all: Slab<State>,
    numbers: HashMap<Arc<[u8]>, usize>,
}

impl States {
    #[inline]
    pub fn is_same(&self, number: usize, draft: &Draft) -> bool {
        *self.all[number].bytes == *draft.bytes
    }

    #[inline]
    pub fn readings_of(&self, number: usize) -> usize {
        self.all[number].readings
    }

    /// Counts one more span with the state of `draft`, and returns the state's number.
    pub fn add(&mut self, draft: &Draft) -> usize {
        if let Some(&number) = self.numbers.get(&*draft.bytes) {
            return self.add_again(number);
        }
        let bytes = Arc::<[u8]>::from(&*draft.bytes);
        let number = self.all.insert(State {
            bytes: Arc::clone(&bytes),
            readings: draft.readings.len(),
            uses: 1,
            successor: 0,
        });
        if self.numbers.len() == self.numbers.capacity() {
            self.rebuild_numbers();
        }
        self.numbers.insert(bytes, number);
        number
    }

    /// Moves `numbers` to a new map with room for a quarter more. Removed entries use up a map's room
    /// too. Left to itself, a map that is over half full would then double, although the number of
    /// states has not grown.
    #[cold]
    fn rebuild_numbers(&mut self) {
        let len = self.numbers.len();
        let old = mem::replace(&mut self.numbers, HashMap::with_capacity(len + len / 4 + 1));
        self.numbers.extend(old);
    }

    /// As [`Self::add`], for a span that follows one with the state `earlier`.
    #[inline]
    pub fn add_after(&mut self, earlier: usize, draft: &Draft) -> usize {
        let guess = self.all[earlier].successor;
        if self.all.contains(guess) && self.is_same(guess, draft) {
            return self.add_again(guess);
        }
        let number = self.add(draft);
        self.all[earlier].successor = number;
        number
    }

    /// Counts one more span with a state that is in the table, and returns `number`.
    #[inline]
    pub fn add_again(&mut self, number: usize) -> usize {
        self.all[number].uses += 1;
        number
    }

    /// Counts one span fewer with this state. The state goes with its last span.
    #[inline]
    pub fn release(&mut self, number: usize) {
        self.all[number].uses -= 1;
        if self.all[number].uses == 0 {
            self.numbers.remove(&self.all.remove(number).bytes);
        }
    }

    /// Adds the values of one state, as a JSON array.
    pub fn write_json(&self, number: usize, json: &mut String) {
        let mut bytes = self.all[number].bytes.iter().copied().peekable();
        let values = std::iter::from_fn(|| {
            bytes.peek()?;
            let first = read_number(&mut bytes);
            let text = || bytes.by_ref().take((first >> 1) as usize).collect();
            Some((first >> 1, (first & 1 == 1).then(text)))
        });
        write_list(
            json,
            values,
            |json, value: (_, Option<Vec<u8>>)| match value {
                (_, Some(text)) => write_text(json, &String::from_utf8_lossy(&text)),
                (number, None) => _ = write!(json, "{number}"),
            },
        );
    }
}
