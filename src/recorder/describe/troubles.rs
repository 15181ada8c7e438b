//! The state of what is about no one coroutine or scope, such as a deadlock.

use std::mem;

use super::coroutines::write_backlogs;
use crate::recorder::track::{Change, Identity, Subjects, Tables};
use crate::snapshot::{Snapshot, fold};
use crate::values::CoroutineId;

/// The values are the indices of `DEADLOCKS` in `page/states.js`.
#[derive(Clone, Copy)]
pub(super) enum Deadlock {
    Joins = 1,
    Permits,
}

pub(super) fn cycles(snapshot: &Snapshot) -> Vec<(Deadlock, Vec<CoroutineId>)> {
    let joins = (snapshot.deadlocks().into_iter()).map(|ids| (Deadlock::Joins, ids));
    let permits = (snapshot.permit_deadlocks().into_iter()).map(|ids| (Deadlock::Permits, ids));
    joins.chain(permits).collect()
}

/// The one subject of the track `troubles`.
pub(super) struct Troubles<'a> {
    pub snapshot: &'a Snapshot,
    pub cycles: Vec<(Deadlock, Vec<CoroutineId>)>,
}

impl Subjects for Troubles<'_> {
    /// What `write_backlogs` returned for the snapshot before.
    type Memo = usize;

    fn count(&self) -> usize {
        1
    }

    fn id(&self, _index: usize) -> u64 {
        0
    }

    fn identity(&mut self, _index: usize) -> Identity {
        Identity {
            id: 0,
            parent: 0,
            site: self.snapshot.scopes()[0].created_at(),
        }
    }

    fn describe(
        &mut self,
        _: usize,
        _: u64,
        unread_before: &mut usize,
        tables: &mut Tables,
    ) -> Change {
        let Tables { draft, places, .. } = tables;
        draft.count(self.cycles.len());
        for (deadlock, ids) in &self.cycles {
            draft.number(*deadlock as u64);
            draft.count(ids.len());
            ids.iter().for_each(|id| draft.number(id.0));
        }

        let guards = fold(self.snapshot.waiting_guards().iter(), |it| it.location());
        draft.count(guards.len());
        for alike in guards {
            draft.text(alike[0].state_type());
            draft.number(places.of_line(alike[0].location()));
            draft.count(alike.len());
            draft.number(alike[0].coroutine().0);
        }
        let unread = write_backlogs(self.snapshot.subscriptions_of(None), draft, places);
        Change {
            begins_span: mem::replace(unread_before, unread) != unread,
            old_waits: 0,
        }
    }
}
