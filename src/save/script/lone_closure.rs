//! A fast path for the commonest frame of a busy script: one call of a closure, and nothing else.
//!
//! A goblin that awaits `cx.each_frame(chase)` has the same work in every frame. A full visit finds that
//! out anew each time: it searches the registry, and follows the wait to its scope and its clock. None
//! of that can change until one of the script's coroutines runs. So each full visit ends by noting the
//! answer as a [`LoneClosure`], and the following frames call the closure straight from that note.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use crate::runtime::manual::keeps_pace_inside;
use crate::runtime::scope::node::Node;
use crate::save::Saveable;
use crate::save::script::Script;
use crate::save::script::context::ClosureClock;
use crate::save::script::registry::AnyWatcher;
use crate::values::WaitKind;

/// A `cx.each_frame` or a `cx.tween` whose clock is the script's. The script has no other
/// `cx.each_frame`, `cx.tween` or `cx.until` waiting. No coroutine of that script waits for the
/// next frame.
pub(crate) struct LoneClosure {
    watcher: Weak<AnyWatcher>,
    /// The scope of the closure's wait. It is `None` only while the closure is being called.
    scope: Cell<Option<Rc<Node>>>,
    /// The last frame in which the wait has been polled, or the script's scope has been stepped.
    stepped_in: u64,
}

/// The result of [`Script::call_lone_closure`].
pub(crate) enum Called {
    /// The script has no lone closure, or has other work too. It needs a full visit.
    No,
    /// The closure has been called, and its wait goes on. The script has no other work in this frame.
    AndGoesOn,
    /// The closure has been called, and has ended its wait. A full visit must wake this watcher.
    AndEnded(Rc<AnyWatcher>),
}

impl<S: Saveable> Script<S> {
    /// The script's lone closure, if it has one.
    #[inline]
    pub(super) fn find_lone_closure(&self) -> Option<LoneClosure> {
        let (context, watcher) = (&*self.context, self.context.registry.only_watcher()?);
        let scope = watcher.look_at_open_wait(|wait| {
            let is_closure = wait.kind() != WaitKind::Until;
            (is_closure && keeps_pace_inside(wait.scope(), context.scope.node()))
                .then(|| Rc::clone(wait.scope()))
        })??;
        (self.is_under_way() && !self.work.is_ready).then(|| LoneClosure {
            watcher: Rc::downgrade(&watcher),
            scope: Cell::new(Some(scope)),
            stepped_in: watcher.polled_in.get().max(context.scope.shown().frame),
        })
    }

    /// Calls the script's lone closure, if that is all the work of the script's new frame. The script
    /// must be running and not paused, and its `this_frame` must be up to date.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call_lone_closure(&self) -> Called {
        let (Some(lone), present) = (&self.lone_closure, &self.this_frame.present) else {
            return Called::No;
        };
        let has_other_work = self.work.frame <= present.frame
            || self.work.time <= present.now
            || !self.unread.is_empty()
            || !self.ended_targets.is_empty();
        if has_other_work || present.frame <= lone.stepped_in {
            return Called::No;
        }
        let Some(watcher) = lone.watcher.upgrade() else {
            return Called::No;
        };
        let clock = ClosureClock {
            reading: present.reading(),
            seconds: present.seconds,
        };
        let look = || watcher.body.look(clock.reading.frame, clock.reading.now);
        match self.context.in_closure_with(&lone.scope, clock, look) {
            true => Called::AndEnded(watcher),
            false => Called::AndGoesOn,
        }
    }
}
