//! Turns a snapshot into states and readings. `page/states.js` reads the values of each state in
//! the order in which they are written here.

mod coroutines;
mod scopes;
mod troubles;

use std::ops::Range;

use self::coroutines::{Coroutines, WaitsMemo};
use self::scopes::{ScopeMemo, Scopes};
use self::troubles::{Troubles, cycles};
use super::track::{Tables, Tracks};
use crate::snapshot::Snapshot;

/// All that is stored about coroutines and scopes.
#[derive(Default)]
pub(super) struct History {
    pub tables: Tables,
    pub coroutines: Tracks<WaitsMemo>,
    pub scopes: Tracks<ScopeMemo>,
    /// One track, for the deadlocks, the waiting guards and the subscriptions that have no reader.
    pub troubles: Tracks<usize>,
}

impl History {
    /// Adds the snapshot at the last of `positions`, and forgets what is before the first.
    pub fn record(&mut self, snapshot: &Snapshot, positions: Range<u64>) {
        let tables = &mut self.tables;
        let mut scopes = Scopes {
            snapshot,
            recorded: Vec::with_capacity(snapshot.scopes().len()),
            parent: None,
        };
        self.scopes.record(&mut scopes, &positions, tables);

        let cycles = cycles(snapshot);
        let members = (cycles.iter()).flat_map(|(kind, ids)| ids.iter().map(|&id| (id, *kind)));
        let mut deadlocked: Vec<_> = members.collect();
        deadlocked.sort_unstable_by_key(|member| member.0);
        let mut coroutines = Coroutines {
            snapshot,
            scopes: &scopes.recorded,
            scope: 0,
            deadlocked,
        };
        self.coroutines.record(&mut coroutines, &positions, tables);
        (self.troubles).record(&mut Troubles { snapshot, cycles }, &positions, tables);
    }
}
