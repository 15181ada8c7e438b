//! The state of one executor that is not in its scopes or coroutines.
//!
//! Scopes keep the core alive, and coroutines and waits their scopes, so handles and waits can
//! outlive the executor.
//!
//! Passes on the events that start in `raw`.

use std::cell::Cell;
use std::rc::Rc;
use std::thread::LocalKey;
use std::{hint, mem};

use crate::cells::bump;
use crate::raw::{Current, Hooks, Pool, RefusalMask, WakerTable};
use crate::runtime::lifecycle;
use crate::runtime::lifecycle::Exits;
use crate::runtime::lifecycle::guards::Guards;
use crate::runtime::limits::Limits;
use crate::runtime::limits::budget::Budget;
use crate::runtime::limits::instant::note_interruption;
use crate::runtime::pause::release::Overdue;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Node;
use crate::runtime::task::panics::Panics;
use crate::runtime::task::queue::ReadyQueue;
use crate::runtime::task::{Coroutines, Record, Task, bit};
use crate::runtime::wait::list::Phases;
use crate::runtime::wait::next_frame::list_marked_wait;
use crate::runtime::wait::target::{Target, wake};
use crate::runtime::wait::{State, WaitData, order};
use crate::values::WaitKind;

#[derive(Default)]
pub(crate) struct Core {
    pub pool: Pool<Record>,
    pub slow_paths: SlowPaths,
    pub life: Cell<Life>,
    /// A tick, step, flush or phase is going on.
    pub is_running: Cell<bool>,
    /// A caller further up the stack is running destructors, or will when its `with` returns.
    pub is_destroying: Cell<bool>,
    /// The next tick has more to look at than deadlines, frame waits, the ready queue and mail.
    /// Whatever leaves such work sets this, and the end of each run works it out anew.
    pub has_housekeeping: Cell<bool>,
    pub coroutines: Coroutines,
    pub panics: Panics,
    pub tree: Tree,
    pub queue: ReadyQueue,
    pub overdue: Overdue,
    pub phases: Phases,
    pub limits: Limits,
    pub budget: Budget,
    pub exits: Exits,
    pub guards: Guards,
    /// See [`Self::note_silent_change`].
    pub silent_changes: Cell<u64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Life {
    #[default]
    Open,
    /// The executor has been dropped, and its coroutines' destructors are still to run.
    Closing,
    Gone,
}

impl Core {
    /// Counts a change that may come with no resume. A saveable script's journal leaves out the
    /// steps that have neither.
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

/// A reason why queueing or resuming a coroutine takes more than the usual steps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SlowPath {
    /// Some scope is paused, manual or stepped by itself.
    MayBeBlocked = 1,
    /// A pause has released work that must go first.
    Overdue = 2,
    /// The wake hook is to be called for the next wake.
    Hook = 4,
    /// Since this frame took its waits, a scope has been stopped or has lost its lane.
    ChangedInFrame = 8,
}

/// They share a byte, so that the usual path tests for all of them at once.
pub(crate) struct SlowPaths {
    set: Cell<u8>,
    /// What stands in the way of the usual resume: any detour, or one of [`UNUSUAL_BITS`].
    pub of_any: RefusalMask,
    /// The same for a coroutine that is known to be admitted, which gates do not concern.
    pub of_unblocked: RefusalMask,
}

/// A coroutine with one of these has no usual resume.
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

thread_local!(static CURRENT: Current<Record> = const { Current::new(order::FIRST) });

impl Hooks for Record {
    type Wait = WaitData;
    type Kind = WaitKind;
    type State = State;
    type Target = Target;

    const FIRST_KIND: WaitKind = WaitKind::External;
    const FIRST_BITS: u8 = bit::QUEUED;
    const CURRENT: &'static LocalKey<Current<Self>> = &CURRENT;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn waker_table() -> &'static WakerTable<Self> {
        static TABLE: WakerTable<Record> = WakerTable::new();
        &TABLE
    }

    #[inline]
    fn woken(task: &Task) {
        wake(task);
    }

    #[inline]
    fn interrupted(task: &Task) {
        list_marked_wait(task);
        note_interruption(task);
    }

    fn output_unclaimed(task: &Task) {
        // Until it has ended, whoever is finishing it has yet to look at the output.
        if task.has(bit::ENDED) {
            lifecycle::discard_output(task);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn release(self, wait: WaitData, bits: u8) -> Rc<impl Sized> {
        // An ended coroutine has no joiner left, and forgetting it spares the test.
        let joiner = self.joiner.into_inner();
        debug_assert!(joiner.is_none());
        mem::forget(joiner);
        if bits & bit::EXTRA != 0 {
            return forget_extra(wait.into_scope(), self.id);
        }
        wait.into_scope()
    }
}

#[cold]
#[inline(never)]
fn forget_extra(scope: Rc<Node>, id: u64) -> Rc<Node> {
    scope.core().coroutines.forget_extra(id);
    // If the compiler saw that it comes back, every release would save a register for it.
    hint::black_box(scope)
}
