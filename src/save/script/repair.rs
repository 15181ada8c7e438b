//! Makes a saved script fit code that has changed, for `load_anyway`.
//!
//! The journal is edited until an ordinary replay accepts it. So the result saves and loads like
//! any other script. There are three means, in this order:
//!
//! 1. A *trial replay* gets past new and removed effects, marks and guards, and past a new
//!    `wait_seconds`. See `journal/lenient.rs`.
//! 2. Where a trial stops, the code may have lost a stretch that includes waits. So the journal is
//!    cut from there to each of its next few marks, and each result is tried.
//! 3. If no cut helps, the script goes back: the journal loses the trigger in which the trial
//!    stopped, and all that follows.
//!
//! For example, a dialogue has the lines "hello", "ogre" and "bye". Each line makes a mark, shows
//! its text with an effect, and listens for a click. A save waits at "bye", and the code has since
//! lost the line "ogre". The first trial stops at the mark "ogre", which the code never makes. The
//! cut up to the mark "bye" removes the line's effect, its listener and its click. The second trial
//! then reaches the end of the journal, and the script is waiting at "bye".

use std::cmp::Reverse;
use std::sync::Arc;

use crate::runtime::manual::ManualExecutor;
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::check_journal;
use crate::save::format::entry::{Entry, entries};
use crate::save::format::saved::SavedScript;
use crate::save::script::Script;
use crate::save::script::journal::compare::Difference;
use crate::save::script::journal::lenient::{Leniency, count_marks};
use crate::save::script::replay::{Failure, replay, replay_as_trial};
use crate::values::Site;

/// No new cut is tried for a script once it has had this many trial replays.
const TRIAL_LIMIT: u32 = 200;

/// How many marks, and how many other calls, are tried as the end of a removed stretch.
const CUT_ENDS: usize = 8;

/// How often an ordinary replay may refuse the edited journal before the state is begun anew. Only
/// a script that differs from one replay to the next comes near this limit.
const RETRY_LIMIT: u32 = 8;

/// A script that is being made to fit.
pub(crate) struct Repair<'a> {
    executor: &'a mut ManualExecutor,
    site: Site,
    /// How many trial replays the script has had.
    trials: u32,
}

/// A journal, and how a trial replay of that journal went.
struct Trial<S: Saveable> {
    saved: Arc<SavedScript<S>>,
    leniency: Leniency,
    /// Where the trial stopped, unless it reached the end of the journal.
    difference: Option<Difference>,
    /// How many of the save's marks the code has made too.
    matched_marks: usize,
}

impl<S: Saveable> Trial<S> {
    /// Higher is better: more marks matched, then less of the journal left, then fewer changes.
    fn rank(&self) -> impl Ord + use<S> {
        let left = (self.difference.as_ref()).map(|it| self.saved.journal.len() - it.position);
        let changes = self.leniency.edits.len() + self.leniency.retuned_at.len();
        (self.matched_marks, Reverse(left), Reverse(changes))
    }

    /// Whether the journal matches exactly, from `position` to its end.
    fn is_exact_from(&self, position: usize) -> bool {
        self.difference.is_none()
            && (self.leniency.edits.iter()).all(|edit| edit.removed.start < position)
            && self.leniency.retuned_at.iter().all(|&at| at < position)
    }

    /// The script with the trial's edits made. It has gone back if the trial stopped early.
    fn into_edited(self) -> SavedScript<S> {
        let mut saved = Arc::unwrap_or_clone(self.saved);
        if let Some(difference) = &self.difference {
            saved.go_back(difference.trigger_start);
        }
        let (mut journal, mut copied) = (Vec::new(), 0);
        let edits = self.leniency.edits.iter();
        for edit in edits.take_while(|edit| edit.removed.end <= saved.journal.len()) {
            journal.extend(&saved.journal[copied..edit.removed.start]);
            journal.extend(&edit.inserted);
            copied = edit.removed.end;
        }
        journal.extend(&saved.journal[copied..]);
        saved.journal = journal.into();
        saved
    }
}

impl<'a> Repair<'a> {
    pub fn new(executor: &'a mut ManualExecutor, site: Site) -> Self {
        Self {
            executor,
            site,
            trials: 0,
        }
    }

    /// Returns the loaded script, and whether it went back. `outer` is the saved clock of `Scripts`.
    pub fn run<S: Saveable>(
        mut self,
        saved: &SavedScript<S>,
        outer: Moment,
    ) -> (Box<Script<S>>, bool) {
        let mut saved = saved.clone();
        saved.state = saved.state.at_current_version();
        let mut best = self.try_journal(saved);
        while let Some(better) = self.try_cuts(&best) {
            best = better;
        }
        let mut went_back = best.difference.is_some();
        let mut saved = best.into_edited();
        let mut retries = 0;
        loop {
            saved.finish_last_frame();
            let is_well_formed = check_journal(&saved.journal, saved.clock.read(outer)).is_ok();
            if !is_well_formed || retries > RETRY_LIMIT {
                saved.go_back(0);
                went_back = true;
            }
            let shared = Arc::new(saved);
            let Failure {
                difference,
                has_overslept,
                ..
            } = match replay(&shared, outer, self.executor, self.site) {
                Ok(script) => return (script, went_back),
                Err(failure) => *failure,
            };
            saved = Arc::unwrap_or_clone(shared);
            if has_overslept {
                saved.append(Entry::Late);
            } else {
                saved.go_back(difference.trigger_start);
                went_back = true;
            }
            retries += 1;
        }
    }

    /// Gives a journal a trial replay. If the trial had to guess, also tries the other guess: see
    /// `Leniency::prefers_removal`.
    fn try_journal<S: Saveable>(&mut self, saved: SavedScript<S>) -> Trial<S> {
        let saved = Arc::new(saved);
        let first = self.trial(&saved, false);
        let second = first.leniency.had_doubt.then(|| self.trial(&saved, true));
        second
            .filter(|it| it.rank() > first.rank())
            .unwrap_or(first)
    }

    fn trial<S: Saveable>(
        &mut self,
        saved: &Arc<SavedScript<S>>,
        prefers_removal: bool,
    ) -> Trial<S> {
        self.trials += 1;
        let (leniency, difference) =
            replay_as_trial(saved, prefers_removal, self.executor, self.site);
        let reached = (difference.as_ref()).map_or(saved.journal.len(), |it| it.position);
        Trial {
            saved: Arc::clone(saved),
            matched_marks: count_marks(&saved.journal[..reached]) - leniency.removed_marks,
            leniency,
            difference,
        }
    }

    /// The best way to cut a stretch out of the journal where `stopped` stopped, if any cut helps.
    ///
    /// A cut up to a mark helps if more marks match afterwards. A cut up to any other call has no
    /// name to confirm it, and so helps only if all the rest of the journal then matches exactly.
    fn try_cuts<S: Saveable>(&mut self, stopped: &Trial<S>) -> Option<Trial<S>> {
        let difference = stopped.difference.as_ref()?;
        let (saved, start) = (&stopped.saved, difference.position);
        let calls = |wants_marks: bool| {
            (entries(&saved.journal[start..]).skip(1))
                .filter(move |(_, it)| {
                    !it.is_trigger() && matches!(it, Entry::Mark(_)) == wants_marks
                })
                .map(move |(range, _)| (start + range.start, wants_marks))
                .take(CUT_ENDS)
        };
        // If the code has just made a mark that the save lacks, the code's next calls belong to a
        // new step of the script. They must not be matched with later calls in the save, so only
        // cuts up to a mark are tried.
        let unmarked = calls(false).filter(|_| !difference.follows_new_mark);
        let mut ends: Vec<_> = calls(true).chain(unmarked).collect();
        ends.sort_unstable();

        let mut best: Option<Trial<S>> = None;
        for (end, is_mark) in ends {
            let timings: &[bool] = match saved.takes_time(start..end) {
                true => &[true, false],
                false => &[false],
            };
            for &keeps_timing in timings {
                if self.trials >= TRIAL_LIMIT {
                    return best;
                }
                let (shorter, seam) = saved.without(start..end, keeps_timing);
                let trial = self.try_journal(shorter);
                let helps = match is_mark {
                    true => trial.matched_marks > stopped.matched_marks,
                    false => trial.is_exact_from(seam),
                };
                if helps && best.as_ref().is_none_or(|best| trial.rank() > best.rank()) {
                    // A longer cut could only lose more of the journal.
                    if trial.difference.is_none() {
                        return Some(trial);
                    }
                    best = Some(trial);
                }
            }
        }
        best
    }
}
