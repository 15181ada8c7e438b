//! Cuts entries out of a saved journal, for `load_anyway`. The results are well-formed journals.

use std::ops::Range;

use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::entry::{Entry, entries};
use crate::save::format::saved::SavedScript;

fn count(journal: &[u8], is_counted: impl Fn(Entry) -> bool) -> usize {
    (entries(journal).filter(|(_, entry)| is_counted(*entry))).count()
}

/// What the script's clock shows after each of the journal's triggers that move it, with the
/// position of the trigger.
fn moments(journal: &[u8]) -> impl Iterator<Item = (usize, Moment)> {
    let mut moment = Moment::START;
    entries(journal).filter_map(move |(range, entry)| {
        moment = entry.moved(moment)?;
        Some((range.start, moment))
    })
}

impl<S: Saveable> SavedScript<S> {
    /// Goes back to just before the trigger that begins at `trigger_start`. If that trigger is an
    /// event, the event becomes unread again. If the trigger is a frame, the events that were heard
    /// before that frame's due waits become unread again.
    pub fn go_back(&mut self, trigger_start: usize) {
        let (kept, dropped) = self.journal.split_at(trigger_start);
        let mut unheard = (self.heard).drain(count(kept, |entry| entry == Entry::Event)..);
        let mut triggers = entries(dropped)
            .map(|(_, entry)| entry)
            .filter(|it| it.is_trigger());
        let heard_again = match (triggers.next(), triggers.next()) {
            (Some(Entry::Wanted(_)), _) => 1,
            (Some(first), Some(Entry::BeforeDueWaits)) if first.moves_clock() => triggers
                .by_ref()
                .take_while(|entry| !entry.ends_hold_of_due_waits())
                .filter(|entry| *entry == Entry::Event)
                .count(),
            _ => 0,
        };
        self.unread.splice(..0, unheard.by_ref().take(heard_again));
        drop((unheard, triggers));
        self.began_in_format_1 &= !kept.is_empty();
        self.journal = kept.into();
    }

    /// Adds the `DueWaits` that the journal lacks if it has been cut off after a `BeforeDueWaits`.
    /// Otherwise the next triggers of live play would seem to come before those waits.
    pub fn finish_last_frame(&mut self) {
        let is_limit =
            |entry: &Entry| *entry == Entry::BeforeDueWaits || entry.ends_hold_of_due_waits();
        let last = entries(&self.journal)
            .map(|(_, entry)| entry)
            .filter(is_limit)
            .last();
        if last == Some(Entry::BeforeDueWaits) {
            self.append(Entry::DueWaits);
        }
    }

    pub fn append(&mut self, entry: Entry) {
        let mut journal = std::mem::take(&mut self.journal).into_vec();
        entry.append_to(&mut journal);
        self.journal = journal.into();
    }

    /// Whether the clock moves within `range` of the journal.
    pub fn takes_time(&self, range: Range<usize>) -> bool {
        count(&self.journal[range], |entry| entry.moves_clock()) != 0
    }

    /// This script without the `removed` part of its journal, which must end just before a call.
    /// Also returns the position at which the two remaining parts meet.
    ///
    /// If `keeps_timing` is set, the last frame before the removed part is moved to the time of the
    /// last removed frame. The waits after the removed part then begin when they did before. For
    /// example, a patch removes a wait that lasted from 1 s to 3 s. The frame at 1 s moves to 3 s, so
    /// the next wait still begins at 3 s.
    pub fn without(&self, removed: Range<usize>, keeps_timing: bool) -> (Self, usize) {
        let (before, inside) = (
            &self.journal[..removed.start],
            &self.journal[removed.clone()],
        );
        let numbered = |bytes| count(bytes, |it| it.is_numbered()) as u64;
        let (first_number, lost_numbers) = (numbered(before), numbered(inside));
        let renumber = |number: u64| match number.checked_sub(first_number) {
            None => Some(number),
            Some(later) => Some(first_number + later.checked_sub(lost_numbers)?),
        };
        let moved_trigger = moments(before).last().filter(|_| keeps_timing);
        let moved_to = moments(&self.journal[..removed.end]).last();

        let (mut journal, mut heard, mut seam) = (Vec::new(), Vec::new(), 0);
        let (mut saved_moment, mut written_moment) = (Moment::START, Moment::START);
        let mut events = self.heard.iter();
        // The last entry that was written, and its position.
        let mut last: Option<(usize, Entry)> = None;
        for (range, entry) in entries(&self.journal) {
            let event = (entry == Entry::Event).then(|| events.next()).flatten();
            saved_moment = entry.moved(saved_moment).unwrap_or(saved_moment);
            if removed.contains(&range.start) {
                continue;
            }
            let is_at_seam = range.start == removed.end;
            let entry = match (entry, last) {
                _ if entry.moves_clock() => {
                    let to = match moved_trigger.zip(moved_to) {
                        Some(((at, _), (_, to))) if at == range.start => to,
                        _ => saved_moment,
                    };
                    Some(Entry::between(
                        std::mem::replace(&mut written_moment, to),
                        to,
                    ))
                }
                (Entry::Wanted(number), _) => renumber(number).map(Entry::Wanted),
                (Entry::Woken(number), _) => renumber(number).map(Entry::Woken),
                (Entry::UntilEnded(number), _) => renumber(number).map(Entry::UntilEnded),
                (Entry::Event, Some((_, Entry::Wanted(_)))) => {
                    heard.extend(event.cloned());
                    Some(entry)
                }
                // Every listener that wanted this event has been removed.
                (Entry::Event, _) => None,
                // Effects from both sides of the removed part are now consecutive.
                (_, Some((at, earlier)))
                    if is_at_seam && entry.effect_count() != 0 && earlier.effect_count() != 0 =>
                {
                    journal.truncate(at);
                    let total = earlier.effect_count().saturating_add(entry.effect_count());
                    Some(Entry::Effects(total))
                }
                _ => Some(entry),
            };
            if is_at_seam {
                seam = journal.len();
            }
            if let Some(entry) = entry {
                last = Some((journal.len(), entry));
                entry.append_to(&mut journal);
            }
        }
        let mut script = self.clone();
        (script.journal, script.heard) = (journal.into(), heard);
        (script, seam)
    }
}
