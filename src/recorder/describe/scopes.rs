//! The state of a scope, and the readings of its clock.

use std::mem;
use std::time::Duration;

use crate::recorder::track::{Change, Identity, Subjects, Tables};
use crate::snapshot::{ScopeInfo, Snapshot, fold};
use crate::values::ScopeId;

/// By how many nanoseconds a scope's clock may differ from what the page works out, in one frame.
/// Scaled time is rounded, so some difference is usual.
const CLOCK_TOLERANCE: f64 = 16.0;

/// A scope's time and frame, or the difference of two such readings.
#[derive(Clone, Copy, Default)]
pub(super) struct ClockReading {
    pub nanos: i64,
    pub frame: i64,
}

/// What is remembered about a scope from one snapshot to the next.
#[derive(Default)]
pub(in crate::recorder) struct ScopeMemo {
    /// `None` before the first snapshot.
    reading: Option<ClockReading>,
    pace: Pace,
    /// Those of a saveable script.
    unread_events: usize,
}

/// How a scope's clock follows its parent's during a span.
///
/// The pace is observed, and not worked out from the scope's settings. A saveable script's clock,
/// for example, also follows the script that it was started under.
#[derive(Clone, Copy)]
struct Pace {
    /// Set if the scope has a frame for each frame of its parent, and clear if it has none.
    has_frames: bool,
    /// The scope's seconds for each second of its parent.
    scale: f32,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            has_frames: true,
            scale: 1.0,
        }
    }
}

impl Pace {
    fn observed(step: ClockReading, parent_step: ClockReading) -> Self {
        Self {
            has_frames: step.frame != 0,
            scale: match parent_step.nanos {
                0 => 1.0,
                nanos => (step.nanos as f64 / nanos as f64) as f32,
            },
        }
    }

    fn explains(self, step: ClockReading, parent_step: ClockReading) -> bool {
        let error = step.nanos as f64 - parent_step.nanos as f64 * f64::from(self.scale);
        step.frame == parent_step.frame * i64::from(self.has_frames)
            && error.abs() <= CLOCK_TOLERANCE
    }
}

/// What the scopes below a scope, and the coroutines in it, need to know about it.
pub(super) struct RecordedScope {
    /// The serial of the scope's track.
    pub serial: u64,
    pub now: ClockReading,
    /// Set if the scope, or one above it in the snapshot, is paused.
    pub is_under_pause: bool,
    /// How far the scope's clock has moved since the snapshot before.
    step: ClockReading,
}

pub(super) struct Scopes<'a> {
    pub snapshot: &'a Snapshot,
    /// One item for each scope that has been described. A parent comes before its children.
    pub recorded: Vec<RecordedScope>,
    /// The index of the parent of the scope that `identity` was last called for.
    pub parent: Option<usize>,
}

impl Subjects for Scopes<'_> {
    type Memo = ScopeMemo;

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
        before: &mut ScopeMemo,
        Tables { draft, places, .. }: &mut Tables,
    ) -> Change {
        let scope = &self.snapshot.scopes()[index];
        let scale = scope.held_time_scale().unwrap_or(scope.time_scale());
        draft.number(scope.is_paused().into());
        draft.number(scope.is_manual().into());
        draft.number(scope.is_skipping().into());
        draft.number(scope.skip_gave_up().into());
        draft.number(scope.has_long_journal().into());
        draft.text(scope.name().unwrap_or_default());
        draft.number(scale.to_bits().into());
        let held_back_by = scope.skip_held_back_by();
        draft.optional(held_back_by.map(|wait| places.of_wait(wait)));
        let holds = fold(scope.holds().iter(), |hold| *hold);
        draft.count(holds.len());
        for alike in holds {
            draft.text(alike[0].kind().function());
            draft.number(places.of_line(alike[0].location()));
            draft.count(alike.len());
        }
        draft.optional(scope.script.as_ref().map(|script| script.id));
        if let Some(script) = &scope.script {
            draft.optional(script.parent);
            draft.text(&script.state);
            draft.text(&script.fields);
            draft.number(script.is_from_a_save.into());
        }

        let now = ClockReading {
            nanos: nanos(scope.now()),
            frame: scope.frame() as i64,
        };
        let earlier = before.reading.replace(now);
        let step = earlier.map_or_else(ClockReading::default, |earlier| ClockReading {
            nanos: now.nanos.wrapping_sub(earlier.nanos),
            frame: now.frame.wrapping_sub(earlier.frame),
        });
        let parent = self.parent.map(|parent| &self.recorded[parent]);
        let mut change = Change::default();
        if let Some(parent) = parent.filter(|_| earlier.is_some()) {
            if !before.pace.explains(step, parent.step) {
                (before.pace, change.begins_span) = (Pace::observed(step, parent.step), true);
            }
        }
        draft.readings.extend([
            now.nanos as u64 / 1000,
            now.frame as u64,
            before.pace.has_frames.into(),
            before.pace.scale.to_bits().into(),
        ]);
        if let Some(script) = &scope.script {
            let unread = script.unread_events;
            draft.readings.push(unread as u64);
            change.begins_span |= mem::replace(&mut before.unread_events, unread) != unread;
        }
        let is_under_pause = scope.is_paused() || parent.is_some_and(|it| it.is_under_pause);
        self.recorded.push(RecordedScope {
            serial,
            now,
            is_under_pause,
            step,
        });
        change
    }
}

/// Finds a scope. Neighbours in a snapshot mostly have the same scope, or each the next one, so the
/// scopes at `near` and after it are tried first.
#[inline]
pub(super) fn index_of_scope(snapshot: &Snapshot, id: ScopeId, near: usize) -> Option<usize> {
    let scopes = snapshot.scopes();
    let is_at = |index: &usize| scopes.get(*index).is_some_and(|scope| scope.id() == id);
    ([near, near + 1].into_iter().find(is_at))
        .or_else(|| scopes.binary_search_by_key(&id, ScopeInfo::id).ok())
}

#[inline]
pub(super) fn nanos(time: Duration) -> i64 {
    time.as_nanos() as i64
}
