//! Shows the calls that a saveable script makes to whoever keeps its journal.
//!
//! Without the feature `save` there is never an observer, and all of this compiles to nothing.

#![cfg_attr(not(feature = "save"), expect(dead_code))]

use std::cell::Cell;
use std::panic::Location;

use crate::hint::unlikely;
use crate::runtime::scope::node::Node;
use crate::values::Site;

/// A call that a replay must repeat. Lengths are in nanoseconds, and scales are the bits of an `f32`.
///
/// This is part of the save format, in which a variant is known by its place. Add new ones at the
/// end, and never make an old function note another call, or one more: old saves would not load.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Call {
    NextFrame,
    Frames(u64),
    Seconds(u64),
    UntilTime(u64),
    Timeout(u64),
    Tween(u64),
    Until,
    While,
    For,
    PollEveryFrame,
    TimelineWait(u64),
    TimelineTween(u64),
    Interval(u64),
    CatchUp,
    SkipMissed,
    SignalWait,
    Subscribe,
    WatchUntil,
    Acquire,
    WaitEmpty,
    Spawn,
    NewScope,
    CancelAll,
    Pause,
    Resume,
    HoldPause,
    SetTimeScale(u32),
    HoldTimeScale(u32),
    SetManual(bool),
    Skip,
    FastForward(u64),
    StopSkipping,
    HoldSkip,
}

/// A function whose result no replay could repeat.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unsaveable {
    With,
    TryWith,
    OnExit,
    RealSeconds,
    RealDelta,
    Phase,
    Budget,
}

pub(crate) trait Observer {
    fn note(&self, call: Call, site: Site);
    fn note_on(&self, scope: &Node, call: Call, site: Site);
    #[track_caller]
    fn refuse(&self, function: Unsaveable);
    fn is_skipping(&self, scope: &Node, site: Site) -> bool;
}

thread_local!(static OBSERVER: Cell<Option<&'static dyn Observer>> = const { Cell::new(None) });

/// Returns the one before.
#[inline]
pub(crate) fn replace(observer: Option<&'static dyn Observer>) -> Option<&'static dyn Observer> {
    OBSERVER.replace(observer)
}

/// Keeps all but one test out of the paths of plain coroutines.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_observed() -> bool {
    cfg!(feature = "save") && unlikely(OBSERVER.try_with(Cell::get).is_ok_and(|it| it.is_some()))
}

/// For a function that builds a wait.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note(call: Call) {
    #[cold]
    #[inline(never)]
    fn slow(call: Call, site: Site) {
        OBSERVER.get().inspect(|observer| observer.note(call, site));
    }

    if is_observed() {
        slow(call, Location::caller());
    }
}

/// The same for one that is given a length, which this passes on.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note_length(call: fn(u64) -> Call, nanos: u64) -> u64 {
    note(call(nanos));
    nanos
}

/// For a function that spawns into a scope, or changes it.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note_on(scope: &Node, call: Call) {
    note_on_at(scope, call, Location::caller());
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn note_on_at(scope: &Node, call: Call, site: Site) {
    #[cold]
    #[inline(never)]
    fn slow(scope: &Node, call: Call, site: Site) {
        OBSERVER
            .get()
            .inspect(|observer| observer.note_on(scope, call, site));
    }

    if is_observed() {
        slow(scope, call, site);
    }
}

/// Panics inside a saveable script.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn refuse(function: Unsaveable) {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn slow(function: Unsaveable) {
        if let Some(observer) = OBSERVER.get() {
            observer.refuse(function);
        }
    }

    if is_observed() {
        slow(function);
    }
}

/// Whether the scope belongs to a saveable script that is being skipped as a whole.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn is_skipping(scope: &Node) -> bool {
    let site = Location::caller();
    is_observed()
        && OBSERVER
            .get()
            .is_some_and(|observer| observer.is_skipping(scope, site))
}
