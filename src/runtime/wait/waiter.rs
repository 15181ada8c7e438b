//! [`Waiter`], the owner of a wait. Each of the crate's wait futures holds one.
//!
//! Most methods have a shortcut for the usual case: the wait is in the header of the coroutine that
//! is polling it, and the poll is not *flagged*. A poll is flagged when a limit or a cancel might
//! have to stop it. It has then *opened* its `PollCounters`, which means that it has begun to count
//! toward the limits in `limits::instant`. The waits of a flagged poll take the slow paths, which
//! check for a limit and for a cancel.
//!
//! # Guards
//!
//! A *guard* is a wait for an event, raced against other work. Its coroutine polls it at every resume,
//! but it seldom fires. In `loop { unless(hits.next(), attack()).await }`, the guard is `hits.next()`.
//! The code treats any wait as a guard that has a pooled slot and is in an event's list.
//!
//! With thousands of coroutines, neither that slot nor that list is in the processor's cache.
//! `EngineStream` uses two shortcuts to leave them unread:
//!
//! - At each resume, an [`AsleepNote`] shows that the guard has not fired, without a look at its slot.
//! - When `attack()` wins, the guard is *muted* and not given up: it stays in the event's list, but
//!   has no poller. It then wakes nobody, shows in no snapshot, and holds no skip back. The next
//!   `hits.next()` unmutes the guard, without a look at the list.

use std::mem;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use crate::hint::unlikely;
use crate::raw::WakerRef;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::pace::{note_wait, waits_on_game};
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::task::{Task, bit, current};
use crate::runtime::wait::list::{WaitList, join_queue};
use crate::runtime::wait::next_frame::{has_arrived, list_for_next_frame, list_marked_wait};
use crate::runtime::wait::{Lease, Place, State, Wait};
use crate::values::{Site, WaitKind};

/// Owns one wait, or is *idle*: its wait has not begun, or has ended. Dropping a waiter gives its
/// wait up, which is safe even after the executor is gone.
pub(crate) struct Waiter(pub(in crate::runtime) Option<Lease>);

impl Waiter {
    /// A waiter that has no wait.
    pub const IDLE: Self = Self(None);

    /// Takes the slot in the header of the coroutine that is being polled, and gives it `state`.
    /// Returns `None` if the slot is in use, or if `waker` is not that coroutine's own. The caller
    /// must number and file the wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_header(waker: &Waker, kind: WaitKind, site: Site, state: State) -> Option<Self> {
        let lease = current::try_lease(waker, kind, state)?;
        lease.set_site(site);
        Some(Self(Some(lease)))
    }

    /// Like [`Self::in_header`], but also returns `None` if the poll is flagged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_header_unless_counted(
        waker: &Waker,
        kind: WaitKind,
        site: Site,
        state: State,
    ) -> Option<Self> {
        let lease = current::try_lease_unless_counted(waker, kind, state)?;
        lease.set_site(site);
        Some(Self(Some(lease)))
    }

    /// The shortcut for a wait for the next frame. It only marks the header's slot, and the run
    /// loop files the wait when the poll returns.
    ///
    /// Returns `None` if the slot is in use, if `waker` is not the coroutine's own, or if the poll
    /// has opened its `PollCounters`. The caller must then use `Poller::next_frame`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn mark_next_frame(waker: &Waker, kind: WaitKind, site: Site) -> Option<Self> {
        Self::in_header_unless_counted(waker, kind, site, State::Waiting(Place::Marked))
    }

    /// Takes a slot from the pool, for a wait on the clock of the scope `clock` that wakes
    /// `poller`. The caller must number and file the wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn pooled(
        clock: &Rc<Node>,
        poller: Option<Task>,
        kind: WaitKind,
        site: Site,
    ) -> Self {
        Self(Some(clock.add_pooled_wait(kind, site, poller)))
    }

    /// Occupies the slot in the caller's header, if it is free, so that waits which begin while the
    /// result lives get pooled slots.
    ///
    /// The header's slot is the quickest. In `unless(stop, script)` it is better saved for the
    /// script's many waits than taken by the one long wait of `stop`.
    #[inline]
    pub fn reserve(waker: &Waker) -> Self {
        Self(current::try_lease(waker, WaitKind::External, State::Fired))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wait(&self) -> Option<&Wait> {
        self.0.as_deref()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    /// Stores a wait that has just begun in this waiter, which must be idle. Unlike an assignment,
    /// this compiles to no test for an old wait to drop.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start(&mut self, waiter: Self) {
        debug_assert!(self.is_idle());
        mem::forget(mem::replace(self, waiter));
    }

    /// Whether the wait can end with no further check: it is `Fired`, and is in the header of a
    /// coroutine whose poll is going on and is not flagged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_fired_in_header(&self) -> bool {
        (self.0.as_ref()).is_some_and(|lease| lease.is_in_poll_with(State::Fired))
    }

    /// Makes this waiter idle if [`Self::has_fired_in_header`], and returns whether it did.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_if_fired_in_header(&mut self) -> bool {
        Lease::end_in_poll(&mut self.0, State::Fired)
    }

    /// Makes this waiter idle, whatever the state of its wait.
    #[inline]
    pub fn end(&mut self) {
        if !self.end_if_fired_in_header() {
            *self = Self::IDLE;
        }
    }

    /// Whether a poll with `waker` can return `Pending` and do nothing else: the wait is not ready,
    /// and already wakes the coroutine that `waker` belongs to.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_asleep_for(&self, waker: &Waker) -> bool {
        (self.wait()).is_some_and(|wait| wait.is_asleep() && wait.wakes_directly(waker))
    }

    /// Polls the wait. If it is ready, this waiter becomes idle. Panics, naming `kind`, if the
    /// waiter was idle already or the poll is outside a coroutine.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll(&mut self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        if !self.end_if_fired_in_header() {
            ready!(self.poll_slow(waker.into(), kind));
            // `poll_slow` has made the waiter idle. Saying so again lets the compiler leave out the
            // waiter's drop in the caller.
            mem::forget(self.0.take());
        }
        Poll::Ready(())
    }

    #[cold]
    #[inline(never)]
    fn poll_slow(&mut self, waker: WakerRef, kind: WaitKind) -> Poll<()> {
        #[inline(never)]
        fn end_if_ready(waiter: &mut Waiter, waker: WakerRef, kind: WaitKind) -> Poll<()> {
            (waiter.look(&waker, kind)).map(|()| *waiter = Waiter::IDLE)
        }

        if self.is_asleep_for(&waker) {
            return Poll::Pending;
        }
        end_if_ready(self, waker, kind)
    }

    /// Like [`Self::poll`], but a wait that is ready stays in this waiter. A wait that checks a
    /// condition once a frame uses this, and then [`Self::end`] or [`Self::wait_another_frame`].
    #[inline]
    pub fn look(&self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let Some(wait) = self.wait() else {
            polled_after_its_end(kind)
        };
        let Some(poller) = current::task() else {
            current::outside(kind)
        };
        let is_ready = match wait.state() {
            State::Fired | State::Arrived => true,
            // This timer is due, and a pause has parked its turn. The coroutine that last polled it
            // must wait for that turn. Any other coroutine may end the timer now.
            State::Parked => wait.live_poller().as_ref() != Some(&poller),
            State::Waiting(Place::NextFrame) => has_arrived(wait),
            _ => false,
        };
        if !is_ready {
            self.keep_waiting(Some(&poller), waker);
        } else if unlikely(poller.has(bit::CANCELLED_IN_POLL)) {
            // The coroutine has been cancelled during this poll, and must stop here. The wait may
            // be inside a `Shared` future, whose other users now have to poll it themselves.
            waker.wake_by_ref();
        } else {
            return Poll::Ready(());
        }
        Poll::Pending
    }

    /// Gives up a wait that may be in `list`. A plain drop would do, but the stale entry would hold
    /// the coroutine's allocation until the list is next used.
    #[inline(never)]
    pub fn leave(&mut self, list: &WaitList) {
        *self = Self::IDLE;
        list.trim();
    }

    /// Records that `poller` has polled the wait with `waker`, and that the wait goes on. `poller`
    /// is `None` outside a coroutine.
    #[inline]
    pub fn keep_waiting(&self, poller: Option<&Task>, waker: &Waker) {
        let Some(wait) = self.wait() else { return };
        if wait.retarget(poller, waker) && wait.state() == State::Waiting(Place::TurnQueue) {
            // The wait may be parked in the paused scope of the coroutine that polled it before, or
            // be in that scope's queue for the budget. It now follows the new coroutine.
            join_queue(wait);
        }
    }

    /// Makes a wait that is ready wait for the next frame of the same clock, as `wait_until` does
    /// when its condition is still false.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wait_another_frame(&mut self, waker: &Waker) {
        match self.wait() {
            Some(wait) if wait.is_woken_by(waker) && self.has_fired_in_header() => {
                wait.set_state(State::Waiting(Place::Marked));
            }
            _ => self.wait_another_frame_slow(waker.into()),
        }
    }

    #[cold]
    #[inline(never)]
    fn wait_another_frame_slow(&mut self, waker: WakerRef) {
        let (Some(wait), poller) = (self.wait(), current::task()) else {
            return;
        };
        // The wait is likely to go on for many frames, so move it to the header if that is free.
        let is_own_clock =
            (poller.as_ref()).is_some_and(|task| Rc::ptr_eq(task.scope(), wait.scope()));
        let moved = || Self::mark_next_frame(&waker, wait.kind(), wait.site());
        if let Some(moved) = is_own_clock.then(moved).flatten() {
            *self = moved;
            self.wait().inspect(|wait| note_wait(wait));
            return;
        }
        // A frame wait that this poll began earlier must come first in the frame list.
        poller.as_ref().inspect(|task| list_marked_wait(task));
        list_for_next_frame(wait.clone());
        wait.retarget(poller.as_ref(), &waker);
        note_wait(wait);
    }
}

impl Drop for Waiter {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if let Some(wait) = self.0.take() {
            give_up(wait);
        }
    }
}

/// Takes a wait out of wherever it is filed, and frees its slot. The usual case is a timer that has
/// lost a race, and that path makes no further call.
#[inline(never)]
fn give_up(wait: Lease) {
    // A skip may be running extra frames only to reach this wait. The slow path tells that skip.
    if unlikely(wait.scope().core().tree.has_watched_scenes()) {
        return give_up_slow(wait);
    }
    let Some(reference) = deadlines::try_remove_timer(&wait) else {
        return give_up_slow(wait);
    };
    if wait.is_pooled() || unlikely(wait.bits().get() & bit::REDIRECTED != 0) {
        return give_up_with_target(wait, reference);
    }
    wait.end_and_drop(reference);
}

/// Gives up a wait in any state. A `Fired` wait is in no list, and has nothing to leave.
#[inline(never)]
fn give_up_slow(wait: Lease) {
    if !wait.has_state(State::Fired) {
        note_wait(&wait);
        deadlines::remove(&wait);
        wait.leave_lists_for_good();
    }
    let reference = Wait::clone(&wait);
    give_up_with_target(wait, reference);
}

/// Frees the slot of a wait that is no longer filed, and forgets whom it wakes. `reference` is
/// another reference to the same slot.
#[inline(never)]
fn give_up_with_target(wait: Lease, reference: Wait) {
    // Dropped last, since the destructor of another crate's waker is user code.
    let _target = wait.take_target();
    if wait.target().is_some() {
        wait.scope().remove_pooled_wait(&wait);
    }
    wait.end_and_drop(reference);
}

impl Waiter {
    /// Call this when a wait of this `kind` has just begun. If a skip's extra frames cannot end
    /// such a wait, as with `wait_until`, this reports the wait to the skipping scopes that contain
    /// it. They then check whether to go on running extra frames (see `skip/pace.rs`).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tell_skips(&self, kind: WaitKind) {
        if waits_on_game(kind, false) {
            self.wait().inspect(|wait| note_wait(wait));
        }
    }
}

/// Records that a guard was asleep, and whom it wakes. The note is valid only until the guard is next
/// polled, muted or given up.
pub(crate) struct AsleepNote {
    /// The address of the data of the waker with which the wait was polled. The wait holds that waker's
    /// coroutine, so no other coroutine can get the address.
    waker: usize,
    /// The wait's scope. A resume usually reads its scope anyway, for the clock.
    scope: Rc<Node>,
    /// What [`Node::fired_waits`] was when the note was made.
    fired_waits: u64,
}

impl AsleepNote {
    /// Whether a poll with `waker` can return `Pending` and do nothing else. False means "not known":
    /// the wait that has fired may be another one of the scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn holds_for(&self, waker: &Waker) -> bool {
        self.waker == waker.data().addr()
            && self.scope.fired_waits.get() == self.fired_waits
            && Wait::is_ours(waker)
    }
}

impl Waiter {
    /// The wait, if it has a pooled slot and is in an event's list.
    #[inline]
    fn guard(&self) -> Option<&Wait> {
        (self.wait()).filter(|wait| wait.is_pooled() && wait.has_state(State::Waiting(Place::List)))
    }

    /// Makes a note, if the wait is a guard that wakes the coroutine whose own waker is `waker`.
    #[inline]
    pub fn note_asleep(&self, waker: &Waker) -> Option<AsleepNote> {
        let wait = self.guard().filter(|wait| wait.wakes_directly(waker))?;
        Some(AsleepNote {
            waker: waker.data().addr(),
            scope: Rc::clone(wait.scope()),
            fired_waits: wait.scope().fired_waits.get(),
        })
    }

    /// Mutes the wait. If it is no guard, this returns false, and the caller must give the wait up.
    #[inline]
    pub fn mute(&self) -> bool {
        let guard = self.guard().inspect(|wait| {
            note_wait(wait);
            drop(wait.take_target());
        });
        guard.is_some()
    }

    /// Unmutes the wait, so that it wakes the coroutine that is being polled with `waker`.
    ///
    /// This fails if the event has come meanwhile, if `waker` is not the coroutine's own, or if the
    /// coroutine is in another scope than the wait. The caller must then give the wait up.
    #[inline]
    pub fn unmute(&self, waker: &Waker) -> bool {
        let (Some(wait), Some(task)) = (self.guard(), current::task_of(waker)) else {
            return false;
        };
        let is_at_home = wait.is_at_home_with(&task);
        if is_at_home {
            wait.store_target(Some(&task), None);
            note_wait(wait);
        }
        is_at_home
    }
}
