//! The journal of one state. Live play writes it, and a replay compares the script's calls with it.

use std::mem;

use crate::save::format::entry::Entry;
use crate::values::Site;

/// The longest that a journal may get: 16 MiB, as [`journal_len`](crate::save::Scripts::journal_len)
/// counts. A script that runs in every frame takes many hours in one state to get there.
///
/// A state that goes beyond it panics, with its name in the message, which ends that script.
pub const JOURNAL_LIMIT: usize = 16 << 20;

/// What a heard event adds to a journal's length. An event's real size differs between platforms.
const EVENT_LEN: usize = 16;

/// How many bytes of a journal's allocation are reused for the next state.
const REUSED_CAPACITY: usize = 512;

pub(crate) fn journal_len(bytes: usize, events: usize) -> usize {
    bytes.saturating_add(events.saturating_mul(EVENT_LEN))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Mode {
    /// Calls are written down, and effects happen.
    #[default]
    Live,
    /// Calls are compared with the journal, which answers them. Effects are off.
    Replaying,
    /// The replay has diverged, or the script is being dropped. Calls do nothing.
    Off,
}

#[derive(Default)]
pub(crate) struct Journal {
    mode: Mode,
    /// The encoded entries. In a replay, these are all the entries of the save.
    bytes: Vec<u8>,
    /// How many `Event` entries `bytes` has.
    events: usize,
    /// How many bytes the replay has read.
    position: usize,
    /// How many effects have run since the last entry. Consecutive effects share one entry, which
    /// is written or compared when the next call is made or the trigger ends.
    effects: u64,
    /// The line of the latest of those effects. It is `Some` while `effects` is not 0.
    effect_site: Option<Site>,
    /// Where the replay diverged.
    difference: Option<Box<str>>,
}

impl Journal {
    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn len(&self) -> usize {
        journal_len(self.bytes.len(), self.events)
    }

    #[inline]
    pub fn is_over_limit(&self) -> bool {
        self.len() > JOURNAL_LIMIT
    }

    /// Empties the journal for the next state, which is live.
    pub fn clear(&mut self) {
        let mut bytes = mem::take(&mut self.bytes);
        bytes.clear();
        bytes.shrink_to(REUSED_CAPACITY);
        *self = Self {
            bytes,
            ..Self::default()
        };
    }

    pub fn turn_off(&mut self) {
        self.mode = Mode::Off;
    }

    /// Writes a trigger.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn write(&mut self, entry: Entry) {
        self.end_effects();
        self.events += usize::from(matches!(entry, Entry::Event));
        entry.append_to(&mut self.bytes);
    }

    /// Removes the latest triggers, which changed nothing.
    #[inline]
    pub fn truncate(&mut self, bytes: usize) {
        self.bytes.truncate(bytes);
    }

    /// Writes a call. In a replay, compares the call with the next entry.
    pub fn note(&mut self, call: Entry, site: Site) {
        self.end_effects();
        self.note_alone(call, site);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn note_alone(&mut self, call: Entry, site: Site) {
        match self.mode {
            Mode::Live => call.append_to(&mut self.bytes),
            _ => _ = self.read(call, site, |found| (found == call).then_some(())),
        }
    }

    #[inline]
    pub fn note_effect(&mut self, site: Site) {
        self.effects += 1;
        self.effect_site = Some(site);
    }

    /// Writes or compares the effects that have been counted since the last entry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_effects(&mut self) {
        if let Some(site) = self.effect_site.take() {
            match mem::take(&mut self.effects) {
                1 => self.note_alone(Entry::Effect, site),
                count => self.note_alone(Entry::Effects(count), site),
            }
        }
    }
}

/// Replaying.
impl Journal {
    pub fn begin_replay(&mut self, bytes: &[u8], events: usize) {
        self.bytes.extend_from_slice(bytes);
        (self.mode, self.events) = (Mode::Replaying, events);
    }

    pub fn end_replay(&mut self) {
        self.mode = Mode::Live;
    }

    /// Returns the answer that `accept` finds in the next entry. If `accept` finds none, the replay
    /// has diverged at `call`.
    pub fn answer<T>(
        &mut self,
        call: Entry,
        site: Site,
        accept: impl FnOnce(Entry) -> Option<T>,
    ) -> Option<T> {
        self.end_effects();
        self.read(call, site, accept)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read<T>(
        &mut self,
        call: Entry,
        site: Site,
        accept: impl FnOnce(Entry) -> Option<T>,
    ) -> Option<T> {
        if self.mode != Mode::Replaying {
            return None;
        }
        let answer = self.read_if(accept);
        if answer.is_none() {
            self.differ_at(call, site);
        }
        answer
    }

    /// Moves past the next entry, if `accept` returns `Some` for that entry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read_if<T>(&mut self, accept: impl FnOnce(Entry) -> Option<T>) -> Option<T> {
        let (entry, rest) = Entry::split_from(&self.bytes[self.position..])?;
        let answer = accept(entry)?;
        self.position = self.bytes.len() - rest.len();
        Some(answer)
    }

    /// How many bytes the replay has read.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves past a trigger, which the replay has read from the save's own copy of the bytes.
    #[inline]
    pub fn seek(&mut self, position: usize) {
        self.position = position;
    }

    #[cold]
    fn differ_at(&mut self, call: Entry, site: Site) {
        let difference = match Entry::split_from(&self.bytes[self.position..]) {
            Some((found, _)) if !found.is_trigger() => {
                format!("the save has {found} where the code has {call}, at {site}")
            }
            _ => format!("the save has no more calls where the code has {call}, at {site}"),
        };
        self.diverge(difference);
    }

    /// Stops the replay. Only the first difference is kept.
    #[cold]
    pub fn diverge(&mut self, difference: String) {
        if self.mode == Mode::Replaying {
            (self.mode, self.difference) = (Mode::Off, Some(difference.into()));
        }
    }

    #[inline]
    pub fn take_difference(&mut self) -> Option<String> {
        self.difference.take().map(String::from)
    }
}
