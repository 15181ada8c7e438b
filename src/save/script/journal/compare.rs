//! Compares the calls of a replay with the saved journal.
//!
//! Two kinds of change in the game's code are accepted here: a wait with another length, and a
//! `cx.patched` whose mark the save does not have. Any other change makes the replay diverge.

use super::lenient::{Leniency, Tolerated};
use super::{Journal, Mode};
use crate::observer::Call;
use crate::save::format::entry::{Entry, entries};
use crate::values::Site;

/// How many times in a row `cx.patched` may return false while the replay reads nothing. Without a
/// limit, `loop { if cx.patched("new") { wait().await } }` would hang the load of an older save.
const DECLINE_LIMIT: u32 = 100_000;

/// Where and how a replay has diverged.
pub(crate) struct Difference {
    pub text: String,
    /// The line of the call that differs, or else of the last call that matched.
    pub site: Option<Site>,
    /// Where in the journal the first entry that did not match begins.
    pub position: usize,
    /// Where in the journal the trigger that was being replayed begins.
    pub trigger_start: usize,
    /// The code has made a mark that the save lacks, and nothing but effects has matched since
    /// then.
    pub follows_new_mark: bool,
}

/// What a replay must remember once the code has differed from the save in any way. A replay of
/// unchanged code never allocates this.
#[derive(Default)]
pub(super) struct Findings {
    /// The last wait with a length, if its length has changed and no mark has come since.
    retuned: Option<Retuned>,
    /// The position in the journal at which the code last had a mark that the save lacks.
    pub new_mark_at: Option<usize>,
    /// How many times `cx.patched` has returned false since the replay last made progress.
    declines: u32,
    /// That progress: the position in the journal, and how many effects of the next entry have run.
    declined_at: (usize, u64),
    difference: Option<Difference>,
    /// Set only in the trial replays of `load_anyway`.
    pub leniency: Option<Leniency>,
}

/// A wait whose length in the code differs from its length in the save.
#[derive(Clone, Copy)]
struct Retuned {
    saved: Call,
    in_code: Call,
}

impl Journal {
    pub fn begin_replay(&mut self, bytes: &[u8], events: usize) {
        self.bytes.extend_from_slice(bytes);
        (self.mode, self.events) = (Mode::Replaying, events);
    }

    pub fn end_replay(&mut self) {
        (self.mode, self.findings) = (Mode::Live, None);
    }

    /// How many bytes the replay has read.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves past a trigger that ends at `end`. The replay reads triggers from the save's own copy
    /// of the bytes.
    #[inline]
    pub fn pass_trigger(&mut self, end: usize) {
        (self.trigger_start, self.position) = (self.position, end);
    }

    #[inline]
    pub(super) fn unread(&self) -> &[u8] {
        &self.bytes[self.position..]
    }

    /// Where the trigger that is being replayed begins.
    #[inline]
    pub fn trigger_start(&self) -> usize {
        self.trigger_start
    }

    /// Counts the calls that follow as part of the earlier trigger that begins at `start`.
    #[inline]
    pub fn return_to_trigger(&mut self, start: usize) {
        self.trigger_start = start;
    }

    /// Whether a replay is going on, and the save has `entry` at this point. Nothing is read.
    #[inline]
    pub fn is_next(&self, entry: Entry) -> bool {
        let mut next = entries(self.unread()).map(|(_, entry)| entry);
        // The effects so far have not been compared yet. If the saved entry counts more effects,
        // this point is between two of them, and the save has no other entry here.
        self.mode == Mode::Replaying
            && (self.effects == 0 || next.next() == Some(Entry::of_effects(self.effects)))
            && next.next() == Some(entry)
    }

    pub(super) fn findings(&mut self) -> &mut Findings {
        self.findings.get_or_insert_default()
    }

    /// Returns the answer that `accept` finds in the next entry. If `accept` finds none, the replay
    /// has diverged at `call`.
    pub fn answer<T>(
        &mut self,
        call: Entry,
        site: Site,
        accept: impl Fn(Entry) -> Option<T>,
    ) -> Option<T> {
        self.end_effects();
        self.read(call, site, accept)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn read<T>(
        &mut self,
        call: Entry,
        site: Site,
        accept: impl Fn(Entry) -> Option<T>,
    ) -> Option<T> {
        if self.mode != Mode::Replaying {
            return None;
        }
        self.last_site = Some(site);
        self.read_if(&accept)
            .or_else(|| self.read_after_difference(call, site, &accept))
    }

    #[cold]
    #[inline(never)]
    fn read_after_difference<T>(
        &mut self,
        call: Entry,
        site: Site,
        accept: &dyn Fn(Entry) -> Option<T>,
    ) -> Option<T> {
        match self.tolerate(call, &|found| accept(found).is_some()) {
            Tolerated::BySkipping => return self.read_if(accept),
            Tolerated::AsNew => return None,
            Tolerated::No => {}
        }
        let text = match entries(self.unread()).next() {
            Some((_, found)) if !found.is_trigger() => {
                format!("the save has {found} where the code has {call}, at {site}")
            }
            _ => format!("the save has no more calls where the code has {call}, at {site}"),
        };
        self.diverge(text);
        None
    }

    /// Moves past the next entry, if `accept` returns `Some` for that entry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read_if<T>(&mut self, accept: impl FnOnce(Entry) -> Option<T>) -> Option<T> {
        let (entry, rest) = Entry::split_from(self.unread())?;
        let answer = accept(entry)?;
        let end = self.bytes.len() - rest.len();
        (self.entry_start, self.position) = (self.position, end);
        Some(answer)
    }

    /// Stops the replay. Only the first difference is kept.
    #[cold]
    pub fn diverge(&mut self, text: String) {
        if self.mode == Mode::Replaying {
            self.mode = Mode::Off;
            self.findings().difference = Some(Difference {
                text,
                site: self.last_site,
                position: self.position,
                trigger_start: self.trigger_start,
                follows_new_mark: self.follows_new_mark(),
            });
        }
    }

    /// As [`diverge`](Self::diverge), for a difference that is not a call of the code's. The
    /// message gets the line of the code's last call.
    #[cold]
    pub fn diverge_between_calls(&mut self, text: &str) {
        self.diverge(match self.last_site {
            Some(site) => format!("{text}, after the call at {site}"),
            None => text.into(),
        });
    }

    pub fn take_difference(&mut self) -> Option<Difference> {
        self.findings.as_mut()?.difference.take()
    }

    /// See [`Difference::follows_new_mark`].
    pub(super) fn follows_new_mark(&self) -> bool {
        let new_mark_at = self.findings.as_ref().and_then(|it| it.new_mark_at);
        new_mark_at.is_some_and(|at| {
            entries(&self.bytes[at..self.position]).all(|(_, entry)| entry.effect_count() != 0)
        })
    }
}

/// Lengths.
impl Journal {
    /// Compares a wait that has a length, and returns the saved length. Returns `None` for a
    /// `wait_seconds` that is to end at once.
    pub(super) fn read_length(
        &mut self,
        call: fn(u64) -> Call,
        length: u64,
        site: Site,
    ) -> Option<u64> {
        let in_code = call(length);
        if self.findings.is_some() {
            self.skip_removed_passed_wait(in_code);
        }
        let accept = |found: Entry| {
            let (saved, is_passed) = match found {
                Entry::Call(saved) => (saved, false),
                Entry::PassedWait(nanos) => (Call::Seconds(nanos), true),
                _ => return None,
            };
            let saved_length = saved.length().filter(|&it| call(it) == saved)?;
            Some((saved_length, is_passed))
        };
        let Some((saved_length, is_passed)) = self.read(Entry::Call(in_code), site, accept) else {
            self.forget_retuned();
            // If the replay is still going on, it is a trial replay that has found this wait to be
            // new. Such a wait ends at once.
            return (self.mode != Mode::Replaying).then_some(length);
        };
        if saved_length == length {
            self.forget_retuned();
        } else {
            let saved = call(saved_length);
            if !self.accept_retuned(Retuned { saved, in_code }, site) {
                return (self.mode != Mode::Replaying).then_some(length);
            }
        }
        (!is_passed).then_some(saved_length)
    }

    #[inline]
    pub(super) fn forget_retuned(&mut self) {
        if let Some(findings) = &mut self.findings {
            findings.retuned = None;
        }
    }

    /// Decides whether the entry that has just been read is the same wait as the code's, with a new
    /// length. If not, the replay's position moves back to the start of that entry.
    ///
    /// Suppose that the save has waits of 1 s and 2 s, and the code has 2 s and 3 s. Most likely
    /// the wait of 1 s has been removed from the code. If both waits were accepted as having new
    /// lengths, the script would go on one wait away from its saved place. So that case is refused.
    #[cold]
    fn accept_retuned(&mut self, this: Retuned, site: Site) -> bool {
        let previous = self.findings().retuned.replace(this);
        let shifted = previous.filter(|it| it.in_code == this.saved || it.saved == this.in_code);
        let start = self.entry_start;
        if shifted.is_none() && self.tolerate_new_length(start) {
            return true;
        }
        self.position = start;
        if shifted.is_some_and(|it| it.saved == this.in_code) && self.tolerate_shift(this.in_code) {
            self.forget_retuned();
            return false;
        }
        let (saved, in_code) = (this.saved, this.in_code);
        self.diverge(match shifted {
            Some(previous) => format!(
                "the save has `{}` and then `{saved}` where the code has `{}` and then \
                 `{in_code}`, at {site}, so a wait seems to have been added or cut",
                previous.saved, previous.in_code
            ),
            None => format!("the save has `{saved}` where the code has `{in_code}`, at {site}"),
        });
        false
    }
}

/// Marks.
impl Journal {
    /// Whether `cx.patched(name)` is to return true in this replay.
    pub(super) fn has_patch(&mut self, name: &str, site: Site) -> bool {
        let mark = Entry::Mark(name);
        let has_mark = match self.is_lenient() {
            true => self.find_past_instant_calls(&|it| it == mark).is_some(),
            false => self.is_next(mark),
        };
        has_mark || !self.decline_patch(name, site)
    }

    /// Counts a `cx.patched` that returns false. Returns false if the replay has diverged instead.
    fn decline_patch(&mut self, name: &str, site: Site) -> bool {
        let saved_effects = entries(self.unread()).next();
        let saved_effects = saved_effects.map_or(0, |(_, entry)| entry.effect_count());
        let progress = (self.position, self.effects.min(saved_effects));
        let findings = self.findings();
        if findings.declined_at != progress {
            (findings.declined_at, findings.declines) = (progress, 0);
        }
        findings.new_mark_at = Some(progress.0);
        findings.declines += 1;
        if findings.declines > DECLINE_LIMIT {
            self.last_site = Some(site);
            self.diverge(format!(
                "the code loops without a wait around `cx.patched({name:?})`, at {site}, because \
                 the save does not have that mark"
            ));
        }
        self.mode == Mode::Replaying
    }
}
