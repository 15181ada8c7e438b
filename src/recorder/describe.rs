//! Turns a snapshot into states and readings. `page/states.js` reads the values of each state in
//! the order in which they are written here.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use super::states::Draft;
use super::track::{Change, Identity, Subjects, Tables, Tracks};
use crate::snapshot::{ScopeInfo, Snapshot, WaitInfo};
use crate::values::{CoroutineId, ScopeId, WaitKind};

/// By how many nanoseconds a scope's clock may differ from what the page works out, in one frame.
/// Scaled time is rounded, so some difference is usual.
const CLOCK_TOLERANCE: f64 = 16.0;

/// All that is stored about coroutines and scopes.
#[derive(Default)]
pub(super) struct History {
    pub tables: Tables,
    pub coroutines: Tracks<WaitsMemo>,
    pub scopes: Tracks<ClockReading>,
    /// One track, for the deadlocks and the waiting guards.
    pub troubles: Tracks<()>,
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

/// The values are the indices of `DEADLOCKS` in `page/states.js`.
#[derive(Clone, Copy)]
enum Deadlock {
    Joins = 1,
}

fn cycles(snapshot: &Snapshot) -> Vec<(Deadlock, Vec<CoroutineId>)> {
    let joins = snapshot.deadlocks().into_iter();
    joins.map(|ids| (Deadlock::Joins, ids)).collect()
}

/// A scope's time and frame, or the difference of two such readings.
#[derive(Clone, Copy, Default)]
pub(super) struct ClockReading {
    nanos: i64,
    frame: i64,
}

/// What the scopes below a scope, and the coroutines in it, need to know about it.
struct RecordedScope {
    /// The serial of the scope's track.
    serial: u64,
    now: ClockReading,
    /// How far the scope's clock has moved since the snapshot before.
    step: ClockReading,
}

struct Scopes<'a> {
    snapshot: &'a Snapshot,
    /// One item for each scope that has been described. A parent comes before its children.
    recorded: Vec<RecordedScope>,
    /// The index of the parent of the scope that `identity` was last called for.
    parent: Option<usize>,
}

impl Subjects for Scopes<'_> {
    type Memo = ClockReading;

    fn count(&self) -> usize {
        self.snapshot.scopes().len()
    }

    fn id(&self, index: usize) -> u64 {
        self.snapshot.scopes()[index].id().0
    }

    fn identity(&mut self, index: usize) -> Identity {
        let scope = &self.snapshot.scopes()[index];
        let near = self.parent.unwrap_or(0);
        self.parent = (scope.parent()).and_then(|id| index_of_scope(self.snapshot, id, near));
        Identity {
            id: scope.id().0,
            parent: self.parent.map_or(0, |parent| self.recorded[parent].serial),
            site: scope.created_at(),
        }
    }

    fn describe(
        &mut self,
        index: usize,
        serial: u64,
        before: &mut ClockReading,
        Tables { draft, places, .. }: &mut Tables,
    ) -> Change {
        let scope = &self.snapshot.scopes()[index];
        let scale = scope.held_time_scale().unwrap_or(scope.time_scale());
        draft.number(scope.is_paused().into());
        draft.number(scope.is_manual().into());
        draft.number(scope.is_skipping().into());
        draft.number(scope.skip_gave_up().into());
        draft.text(scope.name().unwrap_or_default());
        draft.number(scale.to_bits().into());
        let held_back_by = scope.skip_held_back_by();
        draft.optional(held_back_by.map(|wait| places.of_wait(wait.location(), wait.kind())));
        draft.count(0);

        let now = ClockReading {
            nanos: nanos(scope.now()),
            frame: self.snapshot.frame() as i64,
        };
        draft.readings.push(now.nanos as u64 / 1000);
        draft.readings.push(now.frame as u64);
        let step = ClockReading {
            nanos: now.nanos.wrapping_sub(before.nanos),
            frame: now.frame.wrapping_sub(before.frame),
        };
        *before = now;
        let parent_step = self.parent.map(|parent| self.recorded[parent].step);
        self.recorded.push(RecordedScope { serial, now, step });
        Change {
            begins_span: parent_step.is_some_and(|above| !follows(scope, scale, step, above)),
            old_waits: 0,
        }
    }
}

/// Whether a scope's clock has moved as the page will assume from its parent's clock. It has not in
/// a skip, for example, or when a manual scope is stepped.
fn follows(scope: &ScopeInfo, scale: f32, step: ClockReading, parent_step: ClockReading) -> bool {
    let expected = match scope.is_paused() || scope.is_manual() {
        true => ClockReading::default(),
        false => parent_step,
    };
    let difference = step.nanos as f64 - expected.nanos as f64 * f64::from(scale);
    step.frame == expected.frame && difference.abs() <= CLOCK_TOLERANCE
}

/// Finds a scope. Neighbours in a snapshot mostly have the same scope, or each the next one, so the
/// scopes at `near` and after it are tried first.
#[inline]
fn index_of_scope(snapshot: &Snapshot, id: ScopeId, near: usize) -> Option<usize> {
    let scopes = snapshot.scopes();
    let is_at = |index: &usize| scopes.get(*index).is_some_and(|scope| scope.id() == id);
    ([near, near + 1].into_iter().find(is_at))
        .or_else(|| scopes.binary_search_by_key(&id, ScopeInfo::id).ok())
}

#[inline]
fn nanos(time: Duration) -> i64 {
    time.as_nanos() as i64
}

/// What is remembered about a coroutine's waits, to tell at the next snapshot whether they are
/// still the same waits.
#[derive(Default)]
pub(super) struct WaitsMemo {
    /// The wrapping sum of the deadlines of the waits. It stays the same while they count down as
    /// the page will assume.
    deadlines: i64,
}

/// What a wait's reading counts. The values are the indices of `COUNTDOWNS` in `page/states.js`.
#[derive(Clone, Copy)]
enum Countdown {
    None,
    /// Milliseconds, which pass with the time of the coroutine's scope.
    ScopeTime,
    /// Milliseconds, which pass with the time of the snapshot's first scope. This stands in for
    /// real time.
    TopTime,
    /// Frames of the coroutine's scope.
    Frames,
    /// There is no reading, since the wait never ends.
    Endless,
}

struct Coroutines<'a> {
    snapshot: &'a Snapshot,
    scopes: &'a [RecordedScope],
    /// The index of the scope of the coroutine that `identity` was last called for.
    scope: usize,
    /// The members of all deadlocks, sorted by id.
    deadlocked: Vec<(CoroutineId, Deadlock)>,
}

impl Subjects for Coroutines<'_> {
    type Memo = WaitsMemo;

    fn count(&self) -> usize {
        self.snapshot.coroutines().len()
    }

    fn id(&self, index: usize) -> u64 {
        self.snapshot.coroutines()[index].id().0
    }

    #[inline]
    fn identity(&mut self, index: usize) -> Identity {
        let coroutine = &self.snapshot.coroutines()[index];
        self.scope = index_of_scope(self.snapshot, coroutine.scope(), self.scope).unwrap_or(0);
        Identity {
            id: coroutine.id().0,
            parent: self.scopes[self.scope].serial,
            site: coroutine.spawned_at(),
        }
    }

    fn describe(
        &mut self,
        index: usize,
        _serial: u64,
        before: &mut WaitsMemo,
        Tables { draft, places, .. }: &mut Tables,
    ) -> Change {
        let coroutine = &self.snapshot.coroutines()[index];
        let deadlock = (self.deadlocked).binary_search_by_key(&coroutine.id(), |member| member.0);
        draft.number(self.snapshot.activity_of(coroutine) as u64);
        draft.number(deadlock.map_or(0, |found| self.deadlocked[found].1 as u64));
        draft.text(coroutine.name().unwrap_or_default());
        draft.count(coroutine.labels().len());
        for (name, outer) in coroutine.labels().iter().zip(coroutine.outer_labels()) {
            draft.optional(outer.map(|outer| outer as u64));
            draft.text(name);
        }

        // Waits that are alike are stored as one. Otherwise a `join_all` of a thousand handles
        // would make a state of a thousand waits each time that one of them ended.
        let groups = || coroutine.waits().chunk_by(are_alike);
        let (mut now, change) = (WaitsMemo::default(), Change::default());
        draft.count(groups().count());
        for alike in groups() {
            let first = &alike[0];
            draft.number(places.of_wait(first.location(), first.kind()));
            draft.count(alike.len());
            now.deadlines = (now.deadlines).wrapping_add(self.write_countdown(alike, draft));
            draft.optional(first.joins().map(|id| id.0));
            draft.text(first.phase().map_or("", |phase| phase.name()));
            draft.count(0);
        }
        draft.count(0);
        let begins_span = now.deadlines != before.deadlines;
        *before = now;
        Change {
            begins_span,
            ..change
        }
    }
}

impl Coroutines<'_> {
    /// Writes the countdown and the reading of the first of `waits` to end. Returns that wait's
    /// deadline on the clock that the page will use, or 0 if there is none.
    #[inline]
    fn write_countdown(&self, waits: &[WaitInfo], draft: &mut Draft) -> i64 {
        let first = &waits[0];
        if first.kind() == WaitKind::Frames {
            if let Some(frames) = waits.iter().filter_map(WaitInfo::frames_left).min() {
                draft.number(Countdown::Frames as u64);
                draft.readings.push(frames);
                return (self.scopes[self.scope].now.frame).wrapping_add(frames as i64);
            }
        } else if let Some(time) = waits.iter().filter_map(WaitInfo::time_left).min() {
            let (countdown, clock) = match first.kind() {
                WaitKind::RealSeconds => (Countdown::TopTime, 0),
                _ => (Countdown::ScopeTime, self.scope),
            };
            draft.number(countdown as u64);
            draft
                .readings
                .push((nanos(time) as u64).saturating_add(500_000) / 1_000_000);
            return self.scopes[clock].now.nanos.wrapping_add(nanos(time));
        }
        draft.number(match first.is_endless() {
            true => Countdown::Endless as u64,
            false => Countdown::None as u64,
        });
        0
    }
}

#[inline]
fn are_alike(a: &WaitInfo, b: &WaitInfo) -> bool {
    let appearance = |it: &WaitInfo| (it.kind(), it.is_endless(), it.location(), it.phase());
    appearance(a) == appearance(b)
}

/// The one subject of the track `troubles`.
struct Troubles<'a> {
    snapshot: &'a Snapshot,
    cycles: Vec<(Deadlock, Vec<CoroutineId>)>,
}

impl Subjects for Troubles<'_> {
    type Memo = ();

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

    fn describe(&mut self, _: usize, _: u64, (): &mut (), tables: &mut Tables) -> Change {
        let Tables { draft, places, .. } = tables;
        draft.count(self.cycles.len());
        for (deadlock, ids) in &self.cycles {
            draft.number(*deadlock as u64);
            draft.count(ids.len());
            ids.iter().for_each(|id| draft.number(id.0));
        }

        // The oldest guard from each line, and how many guards that line has.
        let (mut guards, mut indices) = (Vec::new(), HashMap::new());
        for guard in self.snapshot.waiting_guards() {
            let index = *indices
                .entry(places.of_line(guard.location()))
                .or_insert_with(|| {
                    guards.push((guard, 0));
                    guards.len() - 1
                });
            guards[index].1 += 1;
        }
        draft.count(guards.len());
        for (oldest, count) in guards {
            draft.text(oldest.state_type());
            draft.number(places.of_line(oldest.location()));
            draft.count(count);
            draft.number(oldest.coroutine().0);
        }
        Change::default()
    }
}
