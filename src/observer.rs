//! Reports the calls that a saveable script makes to the rest of corotick, such as `wait_seconds`
//! or `spawn`.
//!
//! While a saveable script runs, a thread-local holds an [`Observer`]. The observer writes each
//! call into the script's journal, or compares the call with the journal in a replay. While plain
//! coroutines run, the thread-local is empty, and each function here costs one test. Without the
//! feature `save`, the functions compile to nothing.

#![cfg_attr(not(feature = "save"), expect(dead_code))]

use std::cell::Cell;
use std::panic::Location;
use std::rc::Rc;

use crate::hint::unlikely;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::values::Site;

/// A call that a replay must repeat. Lengths are in nanoseconds, and scales are the bits of an
/// `f32`.
///
/// This enum is part of the save format, which identifies a variant by its position. Add new
/// variants at the end. Never make an existing function report a different call, or an extra one:
/// old saves would no longer load.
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

/// A function that a saveable script must not call, because a replay could not repeat its result.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unsaveable {
    With,
    TryWith,
    OnExit,
    RealSeconds,
    RealDelta,
    Phase,
    Budget,
    SkipWith,
}

/// The receiver of a saveable script's calls. `site` is the line of the script that made the call.
pub(crate) trait Observer {
    /// The script has built a wait.
    fn note(&self, call: Call, site: Site);
    /// The script has built the wait `call(length)`. Returns the length that the wait is to have,
    /// which in a replay is the saved one. `None` makes a `wait_seconds` end at once.
    fn note_length(&self, call: fn(u64) -> Call, length: u64, site: Site) -> Option<u64>;
    /// The script has spawned into `scope` or changed it. The scope may belong to another executor.
    fn note_on(&self, scope: &Node, call: Call, site: Site);
    /// Panics, unless `function` is allowed in the place where the script has called it.
    #[track_caller]
    fn refuse(&self, function: Unsaveable);
    /// Whether `scope` belongs to the running script, and `Scripts::skip` is skipping that script.
    fn is_skipping(&self, scope: &Node, site: Site) -> bool;
    /// What the closure that `Scripts` is calling may read of its clock, if there is such a closure.
    fn closure_clock(&self, part: ClockPart) -> Option<u64>;
    /// The scope of the closure that `Scripts` is calling, if there is such a closure.
    fn closure_scope(&self) -> Option<Rc<Node>>;
}

/// One number from the clock of a closure. A single number is returned in a register, which a whole clock is not.
#[derive(Clone, Copy)]
pub(crate) enum ClockPart {
    Frame,
    Now,
    /// The bits of the `f32` that `delta()` returns.
    DeltaBits,
}

crate::hot::thread_local_for_patches! {
    static OBSERVER: Cell<Option<&'static dyn Observer>> = const { Cell::new(None) };
}

/// Sets this thread's observer, and returns the previous observer.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn replace(observer: Option<&'static dyn Observer>) -> Option<&'static dyn Observer> {
    // Unlike `LocalKey::replace`, `try_with` is always inlined.
    OBSERVER.try_with(|it| it.replace(observer)).unwrap_or(None)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn get() -> Option<&'static dyn Observer> {
    OBSERVER.try_with(Cell::get).unwrap_or(None)
}

/// Whether a saveable script is running. This test is all that plain coroutines pay for saving.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_observed() -> bool {
    cfg!(feature = "save") && unlikely(OBSERVER.try_with(Cell::get).is_ok_and(|it| it.is_some()))
}

/// Reports that a wait has been built.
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

/// Reports that the wait `call(length)` has been built. Returns the length that the wait is to
/// have, which in a replay is the saved one.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note_length(call: fn(u64) -> Call, length: u64) -> u64 {
    note_passable_length(call, length).unwrap_or(length)
}

/// As [`note_length`], for `wait_seconds`. Returns `None` if the wait is to end at once, because
/// `load_anyway` has passed it.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note_passable_length(call: fn(u64) -> Call, length: u64) -> Option<u64> {
    #[cold]
    #[inline(never)]
    fn slow(call: fn(u64) -> Call, length: u64, site: Site) -> Option<u64> {
        (OBSERVER.get()).map_or(Some(length), |observer| {
            observer.note_length(call, length, site)
        })
    }

    match is_observed() {
        true => slow(call, length, Location::caller()),
        false => Some(length),
    }
}

/// Reports a spawn into `scope`, or a change to `scope`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn note_on(scope: &Node, call: Call) {
    note_on_at(scope, call, Location::caller());
}

/// As [`note_on`], for a caller that already has the source line.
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

/// Panics if a saveable script has called `function`.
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

/// A part of the clock, for a public `function` that has found no running coroutine. Panics, and names `function`,
/// unless `Scripts` is calling a closure.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn closure_clock(function: &str, part: ClockPart) -> u64 {
    let Some(clock) = get().and_then(|observer| observer.closure_clock(part)) else {
        current::outside(function)
    };
    clock
}

/// As [`closure_clock`], for the closure's scope.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn closure_scope(function: &str) -> Rc<Node> {
    let Some(scope) = get().and_then(|observer| observer.closure_scope()) else {
        current::outside(function)
    };
    scope
}
