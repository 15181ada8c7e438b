//! The time budget: how much wall time the callers of `yield_if_over_budget` have used in this
//! tick. The crate reads the wall clock nowhere else.
//!
//! Only the time from passing a `yield_if_over_budget` to the end of that resume is charged. For
//! example, the budget is 2 ms, and a loop does 0.8 ms of work after each call. [`try_spend`] lets
//! it through with 0, 0.8 and 1.6 ms used. The fourth call finds 2.4 ms used, so the coroutine
//! waits for a later tick.
//!
//! The waiting coroutines are not stored here. Each `FrameList` has a queue of them, which
//! `Runner::serve_budget` works through.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::cells::{cloned, look};
use crate::runtime::core::Core;
use crate::runtime::limits::instant::{change_counters, counters_of};
use crate::runtime::task::Task;

/// The budget, unless the host sets another: 2 ms.
const DEFAULT_NANOS: u64 = 2_000_000;

/// True on the target where `Instant::now()` panics. Until the host sets a time source there, the
/// budget is always spent.
const HAS_NO_CLOCK: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Gives the wall time since any fixed moment. It may be user code.
type Source = Rc<dyn Fn() -> Duration>;

/// One executor's budget, and how much of it is spent.
pub(crate) struct Budget {
    /// How many nanoseconds may be used from the start of one tick to the start of the next.
    nanos: Cell<u64>,
    /// The number of a tick, and the nanoseconds used since it began. In any later tick this reads
    /// as 0, so a tick need not reset it.
    used: Cell<(u64, u64)>,
    /// The last reading of the wall clock. A resume that is being timed has been charged up to
    /// here.
    since: Cell<Duration>,
    /// `None` until the host sets a source, or the first reading installs the system's clock.
    source: Cell<Option<Source>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            nanos: Cell::new(DEFAULT_NANOS),
            used: Cell::default(),
            since: Cell::default(),
            source: Cell::default(),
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

    /// Reads the wall clock, or gives `None` if there is none. This may run user code.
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

/// The nanoseconds that have been charged since the last tick began.
fn used(core: &Core) -> u64 {
    match core.budget.used.get() {
        (tick, used) if tick == core.tree.ticks() => used,
        _ => 0,
    }
}

/// Whether some budget is left, as of the last reading of the wall clock.
pub(crate) fn is_left(core: &Core) -> bool {
    let has_clock = !HAS_NO_CLOCK || look(&core.budget.source, |source| source.is_some());
    has_clock && used(core) < core.budget.nanos.get()
}

/// Starts timing the resume that is going on. If it is being timed already, charges its time so
/// far. The run loop charges the rest when the poll returns.
pub(crate) fn charge(task: &Task) {
    // A destructor is not timed, since no end of a poll would follow to stop the timing.
    if task.is_being_polled() {
        take_reading(task.core(), counters_of(task).is_timed);
        change_counters(task, |counters| counters.is_timed = true);
    }
}

/// Reads the wall clock. If `was_timed`, charges the time since the last reading.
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

/// Whether the coroutine may go on with heavy work. If so, the rest of its resume is charged.
pub(crate) fn try_spend(task: &Task) -> bool {
    if is_left(task.core()) {
        charge(task);
    }
    // Asked again, since `charge` may have used up the rest.
    is_left(task.core())
}
