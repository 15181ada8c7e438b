//! Which scripts have work, and when the others may. A sleeper is not looked at until then.

use std::collections::BTreeSet;
use std::mem;

use crate::save::clock::{Alarm, Moment};
use crate::save::id::ScriptId;
use crate::time::NEVER;

/// Ordered sets, unlike timer wheels, stay valid when a load turns the clock back.
struct Deadlines {
    all: BTreeSet<(u64, ScriptId)>,
    /// None is earlier than this.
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

    /// Lists those that have come. They stay until their scripts' alarms are changed.
    #[inline]
    fn list_due(&mut self, present: u64, due: &mut Vec<ScriptId>) {
        if self.earliest <= present {
            let come = self.all.iter().take_while(|entry| entry.0 <= present);
            due.extend(come.map(|entry| entry.1));
            self.earliest = self.all.first().map_or(NEVER, |entry| entry.0);
        }
    }
}

/// A script that is visited for nothing does nothing, so the lists may hold more than they must.
pub(in crate::save) struct Schedule {
    by_frame: Deadlines,
    by_time: Deadlines,
    next_frame: Vec<ScriptId>,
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

    #[inline]
    pub fn set_alarm(&mut self, id: ScriptId, alarm: &mut Alarm, new: Alarm) {
        let old = mem::replace(alarm, new);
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

    /// Adds all that this frame brings to the next round.
    #[inline]
    pub fn begin_frame(&mut self, present: Moment) {
        self.next_round.append(&mut self.next_frame);
        self.by_frame.list_due(present.frame, &mut self.next_round);
        self.by_time.list_due(present.now, &mut self.next_round);
    }

    /// Replaces `round` with the scripts of the next one, in order.
    #[inline]
    pub fn take_round(&mut self, round: &mut Vec<ScriptId>) {
        round.clear();
        mem::swap(round, &mut self.next_round);
        put_in_order(round);
    }

    /// Keeps loads with no tick between them from piling up entries.
    pub fn tidy(&mut self) {
        put_in_order(&mut self.next_frame);
    }
}

#[inline]
fn put_in_order(ids: &mut Vec<ScriptId>) {
    // Most are in order already, which this sort makes use of.
    ids.sort();
    ids.dedup();
}
