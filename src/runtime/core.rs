//! The state of one executor that is not in its scopes or coroutines.
//!
//! Scopes keep the core alive, and coroutines and waits their scopes, so handles and waits can
//! outlive the executor.

use std::cell::Cell;

use super::bounds::{Budget, Limits};
use super::coroutine::{Coroutines, Record, bit};
use super::panics::Panics;
use super::ready::{Phases, Ready};
use super::scope::Tree;
use super::task::{Exits, Guards};
use crate::raw::{Obstacles, Pool};

#[derive(Default)]
pub(crate) struct Core {
    pub pool: Pool<Record>,
    pub detours: Detours,
    pub life: Cell<Life>,
    /// A tick, step, flush or phase is going on.
    pub is_running: Cell<bool>,
    /// A caller further up the stack is running destructors, or will when its `with` returns.
    pub is_destroying: Cell<bool>,
    /// The next tick has more to look at than deadlines, frame waits, the ready queue and mail.
    /// Whatever leaves such work sets this, and the end of each run works it out anew.
    pub has_chores: Cell<bool>,
    pub coroutines: Coroutines,
    pub panics: Panics,
    pub tree: Tree,
    pub ready: Ready,
    pub phases: Phases,
    pub limits: Limits,
    pub budget: Budget,
    pub exits: Exits,
    pub guards: Guards,
    /// See [`Self::note_trace`].
    #[cfg(feature = "save")]
    pub traces: Cell<u64>,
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
    pub fn note_trace(&self) {
        #[cfg(feature = "save")]
        self.traces.set(self.traces.get() + 1);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_open(&self) -> bool {
        self.life.get() == Life::Open
    }
}

/// A reason why queueing or resuming a coroutine takes more than the usual steps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detour {
    /// Some scope is paused, manual or stepped by itself.
    Gates = 1,
    /// A pause has released work that must go first.
    Overdue = 2,
    /// The wake hook is to be called for the next wake.
    Hook = 4,
    /// Since this frame took its waits, a scope has been stopped or has lost its lane.
    Disturbed = 8,
}

/// They share a byte, so that the usual path tests for all of them at once.
pub(crate) struct Detours {
    set: Cell<u8>,
    /// What stands in the way of the usual resume: any detour, or one of [`UNUSUAL_BITS`].
    pub of_any: Obstacles,
    /// The same for a coroutine that is known to be admitted, which gates do not concern.
    pub of_admitted: Obstacles,
}

/// A coroutine with one of these has no usual resume.
pub(crate) const UNUSUAL_BITS: u8 = bit::ENDED | bit::REDIRECTED;

impl Default for Detours {
    fn default() -> Self {
        Self {
            set: Cell::new(0),
            of_any: Obstacles::new(UNUSUAL_BITS),
            of_admitted: Obstacles::new(UNUSUAL_BITS),
        }
    }
}

impl Detours {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn are_none(&self) -> bool {
        self.set.get() == 0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has(&self, detour: Detour) -> bool {
        self.set.get() & detour as u8 != 0
    }

    #[inline]
    pub fn set(&self, detour: Detour, is_on: bool) {
        if self.has(detour) != is_on {
            let set = self.set.get() ^ detour as u8;
            self.set.set(set);
            self.of_any.refuse_all(set != 0);
            if detour != Detour::Gates {
                (self.of_admitted).refuse_all(set & !(Detour::Gates as u8) != 0);
            }
        }
    }
}
