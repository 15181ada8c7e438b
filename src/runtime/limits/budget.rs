//! The accounts of the frame budget, and the crate's only reading of the wall clock.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::cells::{cloned, look};
use crate::runtime::core::Core;
use crate::runtime::limits::instant::{change_counters, counters_of};
use crate::runtime::task::Task;

const DEFAULT_NANOS: u64 = 2_000_000;

/// There, `Instant::now()` traps.
const HAS_NO_CLOCK: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

type Source = Rc<dyn Fn() -> Duration>;

pub(crate) struct Budget {
    nanos: Cell<u64>,
    /// A tick, and the nanoseconds that have been used since it began.
    used: Cell<(u64, u64)>,
    /// When the resume that is being timed was let through.
    since: Cell<Duration>,
    source: Cell<Option<Source>>,
    /// A wait for it has been polled outside the scope in which it began.
    pub has_moved_waits: Cell<bool>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            nanos: Cell::new(DEFAULT_NANOS),
            used: Cell::default(),
            since: Cell::default(),
            source: Cell::default(),
            has_moved_waits: Cell::new(false),
        }
    }
}

impl Budget {
    pub fn set_nanos(&self, nanos: u64) {
        self.nanos.set(nanos);
    }

    pub fn set_source(&self, source: Option<Source>) {
        self.source.set(source);
    }

    fn wall_time(&self) -> Option<Duration> {
        if let Some(source) = cloned(&self.source) {
            return Some(source());
        }
        if HAS_NO_CLOCK {
            return None;
        }
        let start = Instant::now();
        self.source.set(Some(Rc::new(move || start.elapsed())));
        Some(Duration::ZERO)
    }
}

fn used(core: &Core) -> u64 {
    match core.budget.used.get() {
        (tick, used) if tick == core.tree.ticks() => used,
        _ => 0,
    }
}

/// Whether some is left, between resumes.
pub(crate) fn is_left(core: &Core) -> bool {
    let has_clock = !HAS_NO_CLOCK || look(&core.budget.source, |source| source.is_some());
    has_clock && used(core) < core.budget.nanos.get()
}

/// Counts the time of this resume from now on, and up to now if that had begun.
pub(crate) fn charge(task: &Task) {
    // A destructor has no resume whose end would stop the count.
    if task.is_being_polled() {
        take_reading(task.core(), counters_of(task).is_timed);
        change_counters(task, |counters| counters.is_timed = true);
    }
}

/// Reads the wall clock, and adds the time since the last reading if that was being counted.
pub(crate) fn take_reading(core: &Core, was_timed: bool) {
    let Some(now) = core.budget.wall_time() else {
        return;
    };
    let since = core.budget.since.replace(now);
    if was_timed {
        let spent = u64::try_from(now.saturating_sub(since).as_nanos()).unwrap_or(u64::MAX);
        let used = used(core).saturating_add(spent);
        core.budget.used.set((core.tree.ticks(), used));
    }
}

/// Whether the coroutine may go on with heavy work. If so, the time for that is charged.
pub(crate) fn try_pass(task: &Task) -> bool {
    if is_left(task.core()) {
        charge(task);
    }
    is_left(task.core())
}
