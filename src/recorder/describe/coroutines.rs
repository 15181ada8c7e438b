//! The state of a coroutine, and the readings of its waits and subscriptions.

use super::scopes::{RecordedScope, index_of_scope, nanos};
use super::troubles::Deadlock;
use crate::recorder::places::{Places, is_every_frame};
use crate::recorder::states::Draft;
use crate::recorder::track::{Change, Identity, Subjects, Tables};
use crate::snapshot::{Snapshot, SubscriptionInfo, WaitInfo, fold};
use crate::values::{CoroutineId, WaitKind};

/// A wait for a semaphore lists at most so many of the permits that are out.
const MOST_PERMITS: usize = 6;

/// What is remembered about a coroutine's waits, to tell at the next snapshot whether they are
/// still the same waits.
#[derive(Default)]
pub(in crate::recorder) struct WaitsMemo {
    /// The wrapping sum of the deadlines of the waits, and of the counts of unread values. It stays
    /// the same while the readings move as the page will assume.
    deadlines: i64,
    /// The highest number of any wait so far. A wait with a higher number has begun since. Only the
    /// waits for which [`is_numbered_in_order`] holds count.
    newest: u64,
    /// The coroutines that are being joined, sorted. A join of any other coroutine has begun since.
    joined: Vec<CoroutineId>,
    /// The wrapping sum of how far the coroutine's subscriptions have read.
    values_read: u64,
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

pub(super) struct Coroutines<'a> {
    pub snapshot: &'a Snapshot,
    pub scopes: &'a [RecordedScope],
    /// The index of the scope of the coroutine that `identity` was last called for.
    pub scope: usize,
    /// The members of all deadlocks, sorted by id.
    pub deadlocked: Vec<(CoroutineId, Deadlock)>,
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
        draft.numbers([
            self.snapshot.activity_of(coroutine) as u64,
            deadlock.map_or(0, |found| self.deadlocked[found].1 as u64),
            // A pause that the scopes show is stored only with them, and not with each sleeper.
            (coroutine.is_paused() && !self.scopes[self.scope].is_under_pause).into(),
            coroutine.stands_for_script.into(),
        ]);
        draft.text(coroutine.name().unwrap_or_default());
        draft.count(coroutine.labels().len());
        for (name, outer) in coroutine.labels().iter().zip(coroutine.outer_labels()) {
            draft.optional(outer.map(|outer| outer as u64));
            draft.text(name);
        }

        let subscriptions = self.snapshot.subscriptions_of(Some(coroutine.id()));
        let mut now = WaitsMemo {
            deadlines: 0,
            newest: before.newest,
            joined: Vec::new(),
            values_read: (subscriptions.iter()).fold(0, |sum, it| sum.wrapping_add(it.read)),
        };
        let mut change = Change::default();
        // Waits that are alike are stored as one. Otherwise a `join_all` of a thousand handles
        // would make a state of a thousand waits each time that one of them ended.
        draft.count(groups(coroutine.waits()).count());
        for (index, alike) in groups(coroutine.waits()).enumerate() {
            let first = &alike[0];
            draft.number(places.of_wait(first));
            draft.count(alike.len());
            now.deadlines = (now.deadlines).wrapping_add(self.write_countdown(alike, draft));
            draft.optional(first.joins().map(|id| id.0));
            draft.text(first.phase().map_or("", |phase| phase.name()));
            write_permits(first, draft, places);

            let numbers = alike.iter().filter(|it| is_numbered_in_order(it.kind()));
            let newest = numbers.map(|it| it.number.0).max().unwrap_or(0);
            now.newest = now.newest.max(newest);
            let mut has_new_join = false;
            if first.kind() == WaitKind::Join {
                for target in alike.iter().filter_map(WaitInfo::joins) {
                    has_new_join |= before.joined.binary_search(&target).is_err();
                    now.joined.push(target);
                }
            }
            // A subscription's waits all have one number, so its new wait shows by what it has read.
            let has_read = now.values_read != before.values_read
                && (subscriptions.iter()).any(|it| Some(it.location()) == first.location());
            if newest > before.newest || has_new_join || has_read {
                change.begins_span = true;
            } else {
                change.old_waits |= 1_u32.checked_shl(index as u32).unwrap_or(0);
            }
        }
        let unread = write_backlogs(subscriptions, draft, places);
        now.deadlines = now.deadlines.wrapping_add(unread as i64);
        change.begins_span |= now.deadlines != before.deadlines;
        now.joined.sort_unstable();
        *before = now;
        change
    }
}

/// Whether a wait of this `kind` keeps its number, and has a higher one than the waits that began
/// before it. `Wait::number` explains the exceptions.
#[inline]
fn is_numbered_in_order(kind: WaitKind) -> bool {
    !is_every_frame(kind) && kind != WaitKind::Join
}

#[inline]
fn write_permits(wait: &WaitInfo, draft: &mut Draft, places: &mut Places) {
    draft.count(wait.permits().len());
    if wait.permits().is_empty() {
        return;
    }
    let listed = wait.own_permits_first().take(MOST_PERMITS);
    draft.count(listed.clone().count());
    for permit in listed {
        draft.optional(permit.taken_by().map(|id| id.0));
        draft.text(permit.name().unwrap_or_default());
        draft.number(places.of_line(permit.location()));
    }
}

/// Writes the lines of the subscriptions that have unread values, and for each line the longest
/// backlog as a reading. Returns the sum of these readings.
#[inline]
pub(super) fn write_backlogs(
    all: &[SubscriptionInfo],
    draft: &mut Draft,
    places: &mut Places,
) -> usize {
    if all.iter().all(|it| it.unread() == 0) {
        draft.count(0);
        return 0;
    }
    let behind = all.iter().filter(|it| it.unread() > 0);
    let by_line = fold(behind, SubscriptionInfo::location);
    draft.count(by_line.len());
    let mut sum = 0;
    for alike in by_line {
        let unread = alike.iter().map(|it| it.unread()).max().unwrap_or(0);
        draft.number(places.of_line(alike[0].location()));
        draft.readings.push(unread as u64);
        sum += unread;
    }
    sum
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

/// The runs of waits that are alike. Unlike `chunk_by`, this is inlined for the usual single wait.
#[inline]
fn groups(mut waits: &[WaitInfo]) -> impl Iterator<Item = &[WaitInfo]> {
    std::iter::from_fn(move || {
        let (first, others) = waits.split_first()?;
        let group;
        (group, waits) =
            waits.split_at(1 + others.iter().take_while(|it| are_alike(first, it)).count());
        Some(group)
    })
}

#[inline(never)]
fn are_alike(a: &WaitInfo, b: &WaitInfo) -> bool {
    let appearance = |it: &WaitInfo| (it.kind(), it.is_endless(), it.location(), it.phase());
    appearance(a) == appearance(b)
}
