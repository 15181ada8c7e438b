//! Which scripts to visit in the next round and in the next frame, and when to visit the sleeping
//! scripts.

use std::collections::BTreeSet;
use std::mem;

use crate::save::clock::{Alarm, Moment};
use crate::save::id::ScriptId;
use crate::time::NEVER;

/// The alarms of sleeping scripts, in frames or in nanoseconds. An ordered set is used because,
/// unlike a timer wheel, it stays valid when a load turns the clock back.
struct Deadlines {
    all: BTreeSet<(u64, ScriptId)>,
    /// No deadline in `all` is earlier than this value.
    earliest: u64,
}

impl Deadlines {
    const fn new() -> Self {
        Self {
            all: BTreeSet::new(),
            earliest: NEVER,
        }
    }

    #[inline]
    fn change(&mut self, id: ScriptId, old: u64, new: u64) {
        if old != new && old != NEVER {
            self.all.remove(&(old, id));
        }
        if old != new && new != NEVER {
            self.all.insert((new, id));
            self.earliest = self.earliest.min(new);
        }
    }

    /// Adds to `due` the scripts whose deadlines have arrived. A deadline stays in the set until
    /// the script's alarm is changed.
    #[inline]
    fn list_due(&mut self, present: u64, due: &mut Vec<ScriptId>) {
        if self.earliest <= present {
            let come = self.all.iter().take_while(|entry| entry.0 <= present);
            due.extend(come.map(|entry| entry.1));
            self.earliest = self.all.first().map_or(NEVER, |entry| entry.0);
        }
    }
}

/// A visit to a script that has no work does nothing. So the lists may hold needless ids, and ids
/// of scripts that have ended.
pub(super) struct Schedule {
    by_frame: Deadlines,
    by_time: Deadlines,
    /// The scripts to visit in the first round of the next frame.
    next_frame: Vec<ScriptId>,
    /// The scripts to visit in the next round, which may be in the current frame.
    next_round: Vec<ScriptId>,
}

impl Schedule {
    pub const fn new() -> Self {
        Self {
            by_frame: Deadlines::new(),
            by_time: Deadlines::new(),
            next_frame: Vec::new(),
            next_round: Vec::new(),
        }
    }

    /// Changes `alarm`, which is the field of script `id`, and the schedule's copy of that alarm.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_alarm(&mut self, id: ScriptId, alarm: &mut Alarm, new: Alarm) {
        if *alarm != new {
            self.move_alarm(id, mem::replace(alarm, new), new);
        }
    }

    #[inline(never)]
    fn move_alarm(&mut self, id: ScriptId, old: Alarm, new: Alarm) {
        self.by_frame.change(id, old.frame, new.frame);
        self.by_time.change(id, old.time, new.time);
    }

    #[inline]
    pub fn visit_next_frame(&mut self, id: ScriptId) {
        self.next_frame.push(id);
    }

    #[inline]
    pub fn visit_next_round(&mut self, id: ScriptId) {
        self.next_round.push(id);
    }

    /// Lists for the next round every script that was waiting for this frame, or whose alarm has
    /// arrived.
    #[inline]
    pub fn begin_frame(&mut self, present: Moment) {
        self.next_round.append(&mut self.next_frame);
        self.by_frame.list_due(present.frame, &mut self.next_round);
        self.by_time.list_due(present.now, &mut self.next_round);
    }

    /// Lists for the next round every script that is waiting for the next frame. They also stay listed
    /// for that frame.
    pub fn begin_flush(&mut self) {
        self.tidy();
        self.next_round.extend(&self.next_frame);
    }

    /// Replaces the contents of `round` with the scripts of the next round, in the order of their
    /// ids.
    #[inline]
    pub fn take_round(&mut self, round: &mut Vec<ScriptId>) {
        round.clear();
        mem::swap(round, &mut self.next_round);
        put_in_order(round);
    }

    /// Removes duplicates, which would pile up if many loads or flushes came with no tick between them.
    pub fn tidy(&mut self) {
        put_in_order(&mut self.next_frame);
    }
}

#[inline]
fn put_in_order(ids: &mut Vec<ScriptId>) {
    if !ids.is_sorted_by(|a, b| a < b) {
        // The ids are mostly in order already, and the stable sort is fast on such input.
        ids.sort();
        ids.dedup();
    }
}
