//! [`Core`], the state of one executor that is not stored in its scopes or coroutines.
//!
//! Every scope holds an `Rc` of the core, and every coroutine and wait holds an `Rc` of its scope.
//! So a handle or a wait can still be used or dropped after the `Executor` is gone. [`Life`] says
//! how far the executor's shutdown has got.
//!
//! This file also connects the runtime to `crate::raw`, which manages the memory of coroutines and
//! knows nothing of scheduling. `raw` reports its events through the [`Hooks`] impl at the end.
//!
//! A *run* is one call of `tick`, `tick_scope`, `flush` or `run_phase`. A *resume* is one poll of a
//! coroutine. *Parked* work is stored in a scope that is paused, or is not part of the run. `with`
//! is the public function that borrows state which the host has lent, such as its `World`. The
//! destructors of cancelled coroutines wait until `with` returns, because they may need that state.

use std::cell::Cell;
use std::rc::Rc;
use std::thread::LocalKey;
use std::{hint, mem};

use crate::cells::bump;
use crate::raw::{Current, Hooks, Pool, RefusalMask, WakerTable};
use crate::runtime::inspect::Ledgers;
use crate::runtime::lifecycle;
use crate::runtime::lifecycle::Exits;
use crate::runtime::lifecycle::guards::Guards;
use crate::runtime::limits::Limits;
use crate::runtime::limits::budget::Budget;
use crate::runtime::limits::instant::note_interruption;
use crate::runtime::pause::release::Overdue;
use crate::runtime::run::sleep::RealTimers;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Node;
use crate::runtime::task::panics::Panics;
use crate::runtime::task::queue::ReadyQueue;
use crate::runtime::task::{Coroutines, Record, Task, bit};
use crate::runtime::wait::list::Phases;
use crate::runtime::wait::next_frame::list_marked_wait;
use crate::runtime::wait::target::{Target, wake};
use crate::runtime::wait::{State, WaitData, order};
use crate::values::{AnyOutput, UnclaimedOutput, WaitKind};

/// The state of each part of the runtime, and the few flags that several parts share.
#[derive(Default)]
pub(crate) struct Core {
    /// Allocates coroutines and waits. It also has the inbox, which receives wakes and dropped
    /// `ThreadBound` values from other threads.
    pub pool: Pool<Record>,
    pub slow_paths: SlowPaths,
    pub life: Cell<Life>,
    /// True from the start of a run to its end.
    pub is_running: Cell<bool>,
    /// True while some caller is responsible for running the destructors of ended coroutines. That
    /// caller is either running them further up the stack, or will when a `with` returns. A cancel
    /// then only queues its coroutine in [`Exits`].
    pub is_destroying: Cell<bool>,
    /// True if the next tick may have work besides deadlines, waits for the next frame, the ready
    /// queue and the inbox. Examples are a waiting exit guard, parked work and a skip.
    ///
    /// While the flag is false, an idle tick returns after a few comparisons. So any code that
    /// leaves such work must set the flag. Each run recomputes it at its end, in
    /// `Runner::find_housekeeping`.
    pub has_housekeeping: Cell<bool>,
    pub coroutines: Coroutines,
    pub panics: Panics,
    /// What all scopes share.
    pub tree: Tree,
    pub queue: ReadyQueue,
    /// Work that a pause interrupted and has now released. It runs before all other work.
    pub overdue: Overdue,
    /// For each phase, the queue of waits for that phase.
    pub phases: Phases,
    pub limits: Limits,
    pub budget: Budget,
    pub exits: Exits,
    pub guards: Guards,
    pub real_timers: RealTimers,
    pub ledgers: Ledgers,
    /// How often [`Self::note_silent_change`] has been called. Always 0 without the feature `save`.
    pub silent_changes: Cell<u64>,
}

/// How far the executor's shutdown has got. It only moves forward.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Life {
    /// The `Executor` exists.
    #[default]
    Open,
    /// The executor has been dropped, and the destructors of its coroutines have not all run.
    /// Inside `with`, this lasts until the `with` returns.
    Closing,
    /// Those destructors have run, and the core has let go of its queues and closures. An exit
    /// guard that is dropped now never runs.
    Gone,
}

impl Core {
    /// Counts a change of state that may come without any resume, as when a wake is parked.
    ///
    /// A saveable script is loaded by replaying its *journal*, which leaves out each frame in which
    /// nothing happened. A frame with no resume but with such a change must stay in the journal, or
    /// the replay would differ.
    #[inline]
    pub fn note_silent_change(&self) {
        if cfg!(feature = "save") {
            bump(&self.silent_changes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_open(&self) -> bool {
        self.life.get() == Life::Open
    }
}

/// A reason why queueing or resuming a coroutine needs checks that the usual path leaves out. Each
/// value is one bit of [`SlowPaths`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SlowPath {
    /// On while some scope may be unable to run, or has its own list of waits for the next frame.
    /// That is so while a scope is paused or manual, or has lately been skipped or given to
    /// `tick_scope`, and while only some scopes are being run. While it is off, every scope may
    /// run.
    MayBeBlocked = 1,
    /// On while [`Core::overdue`] may hold work, which must run before the next ordinary resume.
    Overdue = 2,
    /// On while the host's wake hook is armed: the next wake or spawn must call the hook. It is off
    /// during a run.
    Hook = 4,
    /// On if, since this frame took its due waits, a scope has been paused, been made manual or
    /// lost its own frame list. The scopes of those waits could run when the waits were taken, and
    /// must now be checked again.
    ChangedInFrame = 8,
}

/// The [`SlowPath`] reasons that are on.
///
/// The reasons are also folded into two masks. Before each poll, `raw` tests the coroutine's state
/// against a [`RefusalMask`], and refuses to poll if they overlap. So one test covers the coroutine
/// and the whole executor, and a refusal sends the caller to its slow path.
pub(crate) struct SlowPaths {
    /// One bit for each reason that is on.
    set: Cell<u8>,
    /// Refuses every coroutine while any reason is on. Otherwise it refuses only a coroutine that
    /// has one of [`UNUSUAL_BITS`].
    pub of_any: RefusalMask,
    /// Like `of_any`, but ignores [`SlowPath::MayBeBlocked`]. It is for coroutines whose scopes are
    /// already known to be able to run.
    pub of_unblocked: RefusalMask,
}

/// A coroutine with one of these bits is never resumed on the usual path. Either it has ended, or
/// the wait in its header must wake something other than the coroutine itself.
pub(crate) const UNUSUAL_BITS: u8 = bit::ENDED | bit::REDIRECTED;

impl Default for SlowPaths {
    fn default() -> Self {
        Self {
            set: Cell::new(0),
            of_any: RefusalMask::new(UNUSUAL_BITS),
            of_unblocked: RefusalMask::new(UNUSUAL_BITS),
        }
    }
}

impl SlowPaths {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn are_none(&self) -> bool {
        self.set.get() == 0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has(&self, reason: SlowPath) -> bool {
        self.set.get() & reason as u8 != 0
    }

    /// Turns `reason` on or off, and updates both masks.
    #[inline]
    pub fn set(&self, reason: SlowPath, is_on: bool) {
        if self.has(reason) != is_on {
            let set = self.set.get() ^ reason as u8;
            self.set.set(set);
            self.of_any.refuse_all(set != 0);
            if reason != SlowPath::MayBeBlocked {
                (self.of_unblocked).refuse_all(set & !(SlowPath::MayBeBlocked as u8) != 0);
            }
        }
    }
}

// The coroutine that this thread is running, and the counter behind `wait::order`.
crate::hot::thread_local_for_patches! {
    static CURRENT: Current<Record> = const { Current::new(order::FIRST) };
}

/// Tells `raw` which types to store with each coroutine and wait, and handles its events.
impl Hooks for Record {
    type Wait = WaitData;
    type Kind = WaitKind;
    type State = State;
    type Target = Target;

    const FIRST_KIND: WaitKind = WaitKind::External;
    /// `lifecycle::spawn` queues each new coroutine, so the bit is set from the start.
    const FIRST_BITS: u8 = bit::QUEUED;
    const CURRENT: &'static LocalKey<Current<Self>> = &CURRENT;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn waker_table() -> &'static WakerTable<Self> {
        static TABLE: WakerTable<Record> = WakerTable::new();
        &TABLE
    }

    /// The coroutine's waker has been woken on the executor's thread.
    #[inline]
    fn woken(task: &Task) {
        wake(task);
    }

    /// `task` is running, and other code is about to run inside it: a destructor of a coroutine
    /// that it has cancelled, or a run of another executor.
    #[inline]
    fn interrupted(task: &Task) {
        // A `next_frame()` that this poll has begun is normally listed when the poll returns. List
        // it now, so that it stays ahead of the waits that the other code begins.
        list_marked_wait(task);
        note_interruption(task);
    }

    /// The last handle that could take the coroutine's output is gone.
    fn output_unclaimed(task: &Task) {
        // If the end is not recorded yet, `lifecycle::finish` or `lifecycle::fail` is about to
        // record it, and will find the unclaimed output.
        if task.has(bit::ENDED) {
            lifecycle::discard_output(task);
        }
    }

    fn dropping_output(task: &Task, output: &mut dyn AnyOutput) {
        if let Some(handler) = crate::cells::cloned(&task.core().exits.output_handler) {
            handler(UnclaimedOutput(output), task.spawned_at());
        }
    }

    /// The last reference to the coroutine is gone. Returns its scope, which keeps the core and so
    /// the pool alive until `raw` has given the coroutine's memory back.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn release(self, wait: WaitData, bits: u8) -> Rc<impl Sized> {
        // The joiner was taken when the coroutine ended. Forgetting the `None` saves the test that
        // dropping it would make.
        let joiner = self.joiner.into_inner();
        debug_assert!(joiner.is_none());
        mem::forget(joiner);
        if bits & bit::EXTRA != 0 {
            return forget_extra(wait.into_scope(), self.id);
        }
        wait.into_scope()
    }
}

/// Removes the `Extra` of the coroutine `id`, and returns `scope` unchanged.
#[cold]
#[inline(never)]
fn forget_extra(scope: Rc<Node>, id: u64) -> Rc<Node> {
    scope.core().coroutines.forget_extra(id);
    // If the compiler saw that `scope` is returned unchanged, it would hold `scope` in a saved
    // register across this call, and every release would pay for saving that register.
    hint::black_box(scope)
}
