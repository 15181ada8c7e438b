//! The trial replays of `load_anyway`, which get past small differences and note them as edits.
//!
//! Everything here runs only after a call has failed to match, so an ordinary replay pays nothing.
//! A trial replay never becomes a live script: `repair.rs` applies the edits to a copy of the
//! journal, and an ordinary replay then loads that copy.
//!
//! To *pass* a call that is new in the code is to go on although the save lacks it. A
//! `wait_seconds` that is passed ends at once, and gets the entry `PassedWait`.
//!
//! An *instant call* is one that a script makes without waiting or learning anything: an effect, a
//! mark, a guard, or a wait that an earlier `load_anyway` has passed. Such a call can be added to a
//! journal, or taken out, without changing what the other entries mean.

use std::ops::Range;

use super::Journal;
use crate::observer::Call;
use crate::save::format::entry::{Entry, entries};

/// How many new calls in a row a trial replay passes. Without a limit, a new endless loop in the
/// code would hang the trial.
const PASS_LIMIT: usize = 10_000;

/// Replaces a range of the journal's bytes. Edits are made in order, and never overlap.
pub(crate) struct Edit {
    pub removed: Range<usize>,
    pub inserted: Vec<u8>,
}

/// The setting and the results of one trial replay.
#[derive(Default)]
pub(crate) struct Leniency {
    /// Chooses between two guesses. Suppose that the save has an effect and then a wait, where the
    /// code has a wait. If this is set, the trial guesses that the effect was removed from the
    /// code. If not, it guesses that the code's wait is new.
    pub prefers_removal: bool,
    /// The trial has had to make that guess, so the other setting would give another result.
    pub had_doubt: bool,
    pub edits: Vec<Edit>,
    /// The position of each wait whose length has changed.
    pub retuned_at: Vec<usize>,
    /// How many of the save's marks the edits remove.
    pub removed_marks: usize,
    /// Set when [`Journal::tolerate_shift`] has guessed that a wait was added to the code. That
    /// guess stands only if the saved wait at this position then matches exactly.
    shifted_at: Option<usize>,
}

/// How a trial replay has got past a call that did not match.
pub(super) enum Tolerated {
    /// The save had calls that the code has lost. The entry that matches is next now.
    BySkipping,
    /// The call is new, and has been given an entry of its own.
    AsNew,
    /// The replay must diverge.
    No,
}

fn is_instant(entry: Entry) -> bool {
    entry.effect_count() != 0
        || matches!(entry, Entry::Mark(_) | Entry::OnExit | Entry::PassedWait(_))
}

impl Journal {
    /// Makes the coming replay a trial.
    pub fn set_lenient(&mut self, prefers_removal: bool) {
        self.findings().leniency = Some(Leniency {
            prefers_removal,
            ..Leniency::default()
        });
    }

    pub fn take_leniency(&mut self) -> Option<Leniency> {
        self.findings.as_mut()?.leniency.take()
    }

    pub(super) fn is_lenient(&self) -> bool {
        (self.findings.as_ref()).is_some_and(|findings| findings.leniency.is_some())
    }

    fn leniency(&mut self) -> Option<&mut Leniency> {
        self.findings.as_mut()?.leniency.as_mut()
    }

    /// Gets past a `call` that the next entry does not match, if this replay is a trial and can.
    /// `matches` tells which entries would match.
    pub(super) fn tolerate(&mut self, call: Entry, matches: &dyn Fn(Entry) -> bool) -> Tolerated {
        let Some(leniency) = self.leniency() else {
            return Tolerated::No;
        };
        let prefers_removal = leniency.prefers_removal;
        let (removed, inserted) = match call {
            Entry::Effect | Entry::Effects(_) => {
                let saved = entries(self.unread()).next();
                let saved = saved.filter(|(_, entry)| entry.effect_count() != 0);
                (saved.map_or(0, |(range, _)| range.end), Some(call))
            }
            Entry::OnExit => (0, Some(call)),
            Entry::Mark(_) => match self.find_past_instant_calls(matches) {
                Some(distance) => (distance, None),
                None => {
                    self.findings().new_mark_at = Some(self.position);
                    (0, Some(call))
                }
            },
            Entry::Call(Call::Seconds(nanos)) => {
                let distance = self.distance_to_unmarked_call(matches);
                if let Some(leniency) = self.leniency() {
                    leniency.had_doubt |= distance.is_some();
                }
                match distance.filter(|_| prefers_removal) {
                    Some(distance) => (distance, None),
                    None => (0, Some(Entry::PassedWait(nanos))),
                }
            }
            _ => match self.distance_to_unmarked_call(matches) {
                Some(distance) => (distance, None),
                None => return Tolerated::No,
            },
        };
        match (self.edit(removed, inserted), inserted) {
            (true, None) => Tolerated::BySkipping,
            (true, Some(_)) => Tolerated::AsNew,
            (false, _) => Tolerated::No,
        }
    }

    /// Skips the instant calls that the save still has when the code has gone to sleep. Returns
    /// false if this replay is no trial, or if the save has other calls before its next trigger.
    pub fn tolerate_leftover_calls(&mut self) -> bool {
        if !self.is_lenient() {
            return false;
        }
        let distance = match entries(self.unread()).find(|(_, entry)| !is_instant(*entry)) {
            Some((range, entry)) => entry.is_trigger().then_some(range.start),
            None => Some(self.unread().len()),
        };
        distance.is_some_and(|distance| self.may_skip(distance) && self.edit(distance, None))
    }

    /// Notes that the wait at `position` has a new length. Returns false if it must not have one.
    pub(super) fn tolerate_new_length(&mut self, position: usize) -> bool {
        self.leniency().is_none_or(|leniency| {
            leniency.retuned_at.push(position);
            leniency.shifted_at != Some(position)
        })
    }

    /// Passes a wait whose length in the code is the saved length of the previous wait.
    ///
    /// For example, the save has waits of 2 s and 3 s, and the code has 1 s, 2 s and 3 s. The new
    /// wait of 1 s has already been matched with the saved 2 s, as a change of length. So the
    /// code's 2 s is passed in its place, and the two waits of 3 s then match.
    pub(super) fn tolerate_shift(&mut self, in_code: Call) -> bool {
        let position = self.position;
        let (Call::Seconds(nanos), Some(leniency)) = (in_code, self.leniency()) else {
            return false;
        };
        leniency.shifted_at = Some(position);
        self.edit(0, Some(Entry::PassedWait(nanos)))
    }

    /// Skips a wait that an earlier `load_anyway` passed, if the code has lost that wait again.
    /// Otherwise the code's next `wait_seconds` would take the entry, and be passed in its place.
    pub(super) fn skip_removed_passed_wait(&mut self, in_code: Call) {
        let is_other_wait = matches!(
            entries(self.unread()).next(),
            Some((_, Entry::PassedWait(nanos))) if Call::Seconds(nanos) != in_code
        );
        if is_other_wait && self.is_lenient() {
            let distance = self.distance_to_unmarked_call(&|it| it == Entry::Call(in_code));
            distance.inspect(|&distance| _ = self.edit(distance, None));
        }
    }

    /// How many bytes ahead the first entry that `matches` is, if only instant calls come before it.
    pub(super) fn find_past_instant_calls(&self, matches: &dyn Fn(Entry) -> bool) -> Option<usize> {
        let (range, entry) =
            entries(self.unread()).find(|(_, entry)| matches(*entry) || !is_instant(*entry))?;
        matches(entry).then_some(range.start)
    }

    fn distance_to_unmarked_call(&self, matches: &dyn Fn(Entry) -> bool) -> Option<usize> {
        (self.find_past_instant_calls(matches)).filter(|&distance| self.may_skip(distance))
    }

    /// Whether the next `distance` bytes may be skipped to reach an entry that is not a mark.
    ///
    /// Suppose that the save has the mark "ore" and a wait, and the code has the mark "flux" and a
    /// wait. Those are two different steps, so the waits must not be matched with each other.
    fn may_skip(&self, distance: usize) -> bool {
        !self.follows_new_mark() || count_marks(&self.unread()[..distance]) == 0
    }

    /// Skips `removed` bytes, and notes that `inserted` takes their place. Returns false if too
    /// many calls in a row have been passed.
    fn edit(&mut self, removed: usize, inserted: Option<Entry>) -> bool {
        let removed = self.position..self.position + removed;
        let marks = count_marks(&self.bytes[removed.clone()]);
        self.position = removed.end;
        let Some(leniency) = self.leniency() else {
            return false;
        };
        let long_ago = leniency.edits.iter().nth_back(PASS_LIMIT);
        if removed.is_empty() && long_ago.is_some_and(|edit| edit.removed == removed) {
            return false;
        }
        let mut bytes = Vec::new();
        inserted.inspect(|entry| entry.append_to(&mut bytes));
        leniency.removed_marks += marks;
        leniency.edits.push(Edit {
            removed,
            inserted: bytes,
        });
        true
    }
}

pub(crate) fn count_marks(journal: &[u8]) -> usize {
    (entries(journal).filter(|(_, entry)| matches!(entry, Entry::Mark(_)))).count()
}
