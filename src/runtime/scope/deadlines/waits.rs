//! Files one wait under its deadline, and takes it out again.
//!
//! A wait usually goes into the queue of the scope whose clock it is on. But a game may have
//! 100,000 entity scopes with one timer each, and a queue and an entry for each of them would make
//! timers much slower. So a scope with few members, whose clock keeps pace with its parent's clock,
//! files its waits directly in the parent's queue, with deadlines on the parent's clock.
//!
//! Before such a scope is paused, scaled or stepped, [`leave_parents_pace`] moves those waits into
//! the scope's own queue. The `Place` in a wait's state always says which queue holds the wait.

use std::rc::Rc;

use crate::hint::unlikely;
use crate::runtime::scope::deadlines::due::note_crowd;
use crate::runtime::scope::deadlines::{
    Axis, FAR, file_earlier_upwards, refile_upwards, unfile_upwards,
};
use crate::runtime::scope::node::Node;
use crate::runtime::task::bit;
use crate::runtime::wait::{Place, State, Wait};
use crate::time::{HALF_OF_TIME, NEVER};

/// A scope files a wait in its parent's queue only while it has at most this many coroutines and
/// pooled waits.
///
/// New members join the end of the scope's lists. So all waits in the parent's queue are among the
/// first 8 of each list, however large the scope has grown since, and are quick to find again.
const FEW_MEMBERS: u32 = 8;

/// Only a deadline before this, on the parent's clock, is filed in the parent's queue.
///
/// Every clock stops at `END_OF_TIME`. A scope that keeps pace is ahead of its parent by less than
/// half of `PARENT_QUEUE_BEFORE`. So the scope's own clock cannot stop before such a deadline.
/// Filing the wait therefore need not read the scope's clock, which is rarely in the processor's
/// cache. A queue's `try_insert` takes no later deadline either, so [`try_insert_timer`] needs no
/// test of its own.
const PARENT_QUEUE_BEFORE: u64 = HALF_OF_TIME;

/// The parent of the wait's scope, if the wait may be filed in that parent's queue. In that case
/// this also sets the scope's `has_filed_in_parent`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn parent_to_file_in(wait: &Wait) -> Option<&Rc<Node>> {
    let scope = wait.scope();
    // A wait can outlive the coroutine in whose header it is stored. That coroutine is no longer in
    // its scope's list, so `leave_parents_pace` could not find the wait again.
    if !scope.keeps_parents_pace.get()
        || scope.count.members() > FEW_MEMBERS
        || unlikely(wait.bits().get() & bit::ENDED != 0)
    {
        return None;
    }
    scope.has_filed_in_parent.set(true);
    scope.parent()
}

/// The fast path of [`insert`] for a timer. It succeeds if the clock is up to date, the queue has
/// room ready, and the timer is not the queue's first, so that no scope needs refiling.
///
/// The wait's state must already say [`Place::Timers`]. If the result is false, the timer is in no
/// queue, whatever its state says, and the caller must call [`insert`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn try_insert_timer(wait: &Wait, ahead: u64) -> bool {
    let mut node = wait.scope();
    debug_assert!(wait.has_state(State::Waiting(Place::Timers)));
    if let Some(parent) = parent_to_file_in(wait) {
        wait.set_state(State::Waiting(Place::ParentTimers));
        node = parent;
    }
    let (Some(detail), Some(reading)) = (node.any_detail(), node.read_if_fresh()) else {
        return false;
    };
    let Some(deadline) = reading.now.checked_add(ahead) else {
        return false;
    };
    let waits = detail.deadlines[Axis::Time as usize].waits.try_borrow_mut();
    waits.is_ok_and(|mut waits| waits.try_insert(deadline, || wait.clone()))
}

/// Files a wait, to be due when its scope's clock has advanced by `ahead` nanoseconds or frames.
#[inline(never)]
pub(crate) fn insert(wait: &Wait, axis: Axis, ahead: u64) {
    let scope = wait.scope();
    let has_room =
        |parent: &&Rc<Node>| axis.of(parent.read()).0.saturating_add(ahead) < PARENT_QUEUE_BEFORE;
    let parent = parent_to_file_in(wait).filter(has_room);
    let place = match (axis, parent) {
        (Axis::Time, None) => Place::Timers,
        (Axis::Time, Some(_)) => Place::ParentTimers,
        (Axis::Frames, None) => Place::FrameCounts,
        (Axis::Frames, Some(_)) => Place::ParentFrameCounts,
    };
    insert_in(parent.unwrap_or(scope), wait, axis, ahead, place);
}

/// Files a timer, to be due when the real clock has advanced by `ahead` nanoseconds.
pub(crate) fn insert_real(wait: &Wait, ahead: u64) {
    let real_clock = wait.scope().core().tree.real_clock();
    insert_in(&real_clock, wait, Axis::Time, ahead, Place::RealTimers);
    real_clock.core().real_timers.note(wait);
}

/// Files a wait in the queue of `node`, which `place` must describe, and refiles the node if
/// necessary. A wait whose deadline is past the end of time is filed nowhere, and never ends.
fn insert_in(node: &Rc<Node>, wait: &Wait, axis: Axis, ahead: u64, place: Place) {
    let now = axis.of(node.read()).0;
    let deadline = now.saturating_add(ahead);
    if deadline == NEVER {
        return wait.set_state(State::Waiting(Place::Nowhere));
    }
    wait.set_state(State::Waiting(place));
    let deadlines = node.deadlines(axis);
    let mut waits = deadlines.waits.borrow_mut();
    if axis == Axis::Frames && waits.try_insert(deadline, || wait.clone()) {
        return;
    }
    let is_first = deadline < waits.earliest();
    waits.insert(deadline, wait.clone(), now, axis.grid(node));
    if !deadlines.is_crowded.get() && waits.is_crowded() {
        note_crowd(node, axis);
    }
    drop(waits);
    if is_first {
        file_earlier_upwards(node, axis);
    }
}

/// Calls `f` with the node and the axis of the queue that holds the wait. Returns `None` if the
/// wait is in no deadline queue.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_holder<R>(wait: &Wait, f: impl FnOnce(&Rc<Node>, Axis) -> R) -> Option<R> {
    let (scope, State::Waiting(place)) = (wait.scope(), wait.state()) else {
        return None;
    };
    let real_clock;
    let (node, axis) = match place {
        Place::Timers => (scope, Axis::Time),
        Place::FrameCounts => (scope, Axis::Frames),
        Place::ParentTimers => (scope.parent()?, Axis::Time),
        Place::ParentFrameCounts => (scope.parent()?, Axis::Frames),
        Place::RealTimers => {
            real_clock = scope.core().tree.real_clock();
            (&real_clock, Axis::Time)
        }
        _ => return None,
    };
    Some(f(node, axis))
}

/// How many nanoseconds or frames are left until the wait's deadline, or `None` if the wait is in
/// no deadline queue.
#[inline]
pub(crate) fn left(wait: &Wait) -> Option<(Axis, u64)> {
    with_holder(wait, |node, axis| {
        let waits = node.deadlines(axis).waits.borrow();
        let deadline = waits.deadline(wait.position());
        // A wait can be overdue while a saveable script is being stopped.
        (axis, deadline.saturating_sub(axis.of(node.read()).0))
    })
}

/// The fast path of [`remove`] for a timer. It succeeds if the removal frees no memory and leaves
/// other deadlines in the queue. Returns the reference to the wait that the queue held. After
/// `None`, nothing has changed.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn try_remove_timer(wait: &Wait) -> Option<Wait> {
    let mut node = &**wait.scope();
    if !wait.has_state(State::Waiting(Place::Timers)) {
        let is_in_parents_queue = wait.has_state(State::Waiting(Place::ParentTimers));
        node = node.parent().filter(|_| is_in_parents_queue)?;
    }
    let waits = &node.any_detail()?.deadlines[Axis::Time as usize].waits;
    waits.try_borrow_mut().ok()?.try_remove(wait.position())
}

/// Takes a wait out of its deadline queue, if it is in one. The wait's state still names that
/// queue, so the caller must change the state.
pub(crate) fn remove(wait: &Wait) {
    with_holder(wait, |node, axis| {
        if node.is_real_clock() {
            node.core().real_timers.remove(wait);
        }
        let mut waits = node.deadlines(axis).waits.borrow_mut();
        waits.remove(wait.position());
        let is_far = waits.earliest() >= FAR;
        drop(waits);
        if is_far {
            unfile_upwards(node, axis);
        }
    });
}

/// Moves a wait from the queue of its scope's parent to its scope's own queue, with the same
/// distance left to its deadline. Returns false if the wait was not in the parent's queue.
pub(crate) fn move_to_own_queue(wait: &Wait) -> bool {
    let place = match wait.state() {
        State::Waiting(Place::ParentTimers) => Place::Timers,
        State::Waiting(Place::ParentFrameCounts) => Place::FrameCounts,
        _ => return false,
    };
    if let Some((axis, ahead)) = left(wait) {
        remove(wait);
        insert_in(wait.scope(), wait, axis, ahead, place);
    }
    true
}

/// Moves all of the scope's waits out of its parent's queues, and files no more of them there.
///
/// Call this before the scope's clock is stopped, scaled or stepped. A timer that stayed in the
/// parent's queue would go on counting the parent's time.
#[inline]
pub(crate) fn leave_parents_pace(node: &Node) {
    #[inline(never)]
    fn move_all_to_own_queue(node: &Node) {
        let few = FEW_MEMBERS as usize;
        let oldest = node
            .tasks
            .iter()
            .take(few)
            .chain(node.waits.iter().take(few));
        if oldest.filter(move_to_own_queue).count() != 0 {
            node.parent().inspect(|parent| refile_upwards(parent));
        }
    }

    node.keeps_parents_pace.set(false);
    if node.has_filed_in_parent.take() {
        move_all_to_own_queue(node);
    }
}

/// Panics unless each of the node's waits is in the queue that its state names.
#[cfg(debug_assertions)]
pub(in crate::runtime) fn check_waits(node: &Node) {
    for wait in node.all_waits() {
        if let Some((holder, axis)) = with_holder(&wait, |node, axis| (Rc::clone(node), axis)) {
            let waits = holder.deadlines(axis).waits.borrow();
            let is_there = waits.get(wait.position()) == Some(&wait);
            assert!(is_there, "a wait is not in the queue that its state names");
            let is_in_parents_queue = node
                .parent()
                .is_some_and(|parent| Rc::ptr_eq(parent, &holder));
            assert!(
                !is_in_parents_queue || node.keeps_parents_pace.get() || holder.parent().is_none()
            );
        }
    }
}

/// Turns a wait for the next frame into a deadline one frame ahead on its scope's clock.
///
/// Such a wait is usually in a frame list, a plain list that each frame empties. That does not do
/// for a scope that will miss frames, as a paused scope does. The wait's entry in the list becomes
/// stale, and the wait keeps its place in the order of turns.
pub(crate) fn file_as_frame_deadline(wait: &Wait) {
    wait.leave_lists();
    insert(wait, Axis::Frames, 1);
}
