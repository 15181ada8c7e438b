//! The journal of one state. Live play writes it, and a replay compares the script's calls with it.
//!
//! The script's code makes the same calls here in both cases, and the journal's [`Mode`] decides
//! what happens. This file writes. `compare.rs` reads, and `lenient.rs` gets past differences for
//! `load_anyway`.
//!
//! For example, `cx.mark("pay"); cx.with(a); cx.with(b); wait_seconds(2.0)` writes `Mark("pay")`,
//! `Effects(2)` and `Call(Seconds(2 s))`. A patch puts `cx.patched("tip")` between the effects, and
//! shortens the wait. In the replay, `patched` returns false because its mark is not next, and
//! both effects still count toward `Effects(2)`. `wait_seconds` gets the saved 2 s.

pub(super) mod compare;
pub(super) mod lenient;

use std::mem;

use self::compare::Findings;
use crate::observer::Call;
use crate::save::format::entry::Entry;
use crate::values::Site;

/// A journal is *long* once [`Journal::len`] is above this. A long journal is counted in the tick's
/// report, but is not cut, and its script goes on.
const LONG: usize = 64 << 10;

/// What a heard event adds to a journal's length. An event's real size differs between platforms.
const EVENT_LEN: usize = 16;

/// How many bytes of a journal's allocation are reused for the next state.
const REUSED_CAPACITY: usize = 512;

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
    /// Where the trigger that is being replayed begins.
    trigger_start: usize,
    /// Where the entry that the replay read last begins.
    entry_start: usize,
    /// The line of the last call that the replay has compared.
    last_site: Option<Site>,
    /// Set once the replay has found any difference from the save, also a harmless one.
    findings: Option<Box<Findings>>,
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
        self.bytes.len() + self.events * EVENT_LEN
    }

    #[inline]
    pub fn is_long(&self) -> bool {
        self.len() > LONG
    }

    /// Whether effects have run that have no entry yet.
    #[inline]
    pub fn has_open_effects(&self) -> bool {
        self.effects != 0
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

    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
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

    /// Writes or compares a wait that has a length. Returns the length that the wait is to have, or
    /// `None` for a `wait_seconds` that is to end at once.
    pub fn note_length(&mut self, call: fn(u64) -> Call, length: u64, site: Site) -> Option<u64> {
        self.end_effects();
        if self.mode == Mode::Replaying {
            return self.read_length(call, length, site);
        }
        self.note_alone(Entry::Call(call(length)), site);
        Some(length)
    }

    /// Writes or compares a mark.
    pub fn note_mark(&mut self, name: &str, site: Site) {
        self.note(Entry::Mark(name), site);
        self.forget_retuned();
    }

    /// As [`note_mark`](Self::note_mark), and returns true. But a replay whose save does not have
    /// this mark next compares nothing, and returns false.
    pub fn note_patch(&mut self, name: &str, site: Site) -> bool {
        let is_patched = self.mode != Mode::Replaying || self.has_patch(name, site);
        if is_patched {
            self.note_mark(name, site);
        }
        is_patched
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
