//! Files a wait under its deadline, and takes it out again.
//!
//! A scope with few members whose clock keeps pace with its parent's *lifts* its waits straight into
//! the parent's queue, and so needs no queue of its own. They are lowered before the clocks part.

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

/// A scope lifts only while it has no more members than this. So all its lifted waits are among
/// that many of its oldest coroutines and pooled waits, however large it has grown since.
const FEW_MEMBERS: u32 = 8;

/// A scope in step is less than half of this ahead of its parent, so its own clock reaches a deadline
/// that is before this on the parent's. That spares a look at its clock, which is rarely in the cache.
/// A queue's `try_insert` takes no later deadline either.
const PARENT_QUEUE_BEFORE: u64 = HALF_OF_TIME;

/// The parent of the wait's scope, if the wait may be filed there.
#[cfg_attr(not(debug_assertions), inline(always))]
fn parent_to_file_in(wait: &Wait) -> Option<&Rc<Node>> {
    let scope = wait.scope();
    // The header of an ended coroutine is in no list, so its scope could not find it again.
    if !scope.keeps_parents_pace.get()
        || scope.count.members() > FEW_MEMBERS
        || unlikely(wait.bits().get() & bit::ENDED != 0)
    {
        return None;
    }
    scope.has_filed_in_parent.set(true);
    scope.parent()
}

/// [`insert`] for a timer whose state says [`Place::Timers`] already, if that takes only a few
/// writes and no call.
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

/// Files a wait, to be due when its scope's clock has gone `ahead` on `axis`.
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

/// Files a timer on the real clock.
pub(crate) fn insert_real(wait: &Wait, ahead: u64) {
    let real_clock = wait.scope().core().tree.real_clock();
    insert_in(&real_clock, wait, Axis::Time, ahead, Place::RealTimers);
}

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

/// Calls `f` with the node in whose queue a wait is, if it is in one.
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

/// How far its clock is from its deadline, if it has one.
#[inline]
pub(crate) fn left(wait: &Wait) -> Option<(Axis, u64)> {
    with_holder(wait, |node, axis| {
        let waits = node.deadlines(axis).waits.borrow();
        (
            axis,
            waits.deadline(wait.position()) - axis.of(node.read()).0,
        )
    })
}

/// Takes out a timer, if that takes only a few writes and no call. Returns the queue's reference.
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

/// Takes out a wait, if it has a deadline. The caller must change its state.
pub(crate) fn remove(wait: &Wait) {
    with_holder(wait, |node, axis| {
        let mut waits = node.deadlines(axis).waits.borrow_mut();
        waits.remove(wait.position());
        let is_far = waits.earliest() >= FAR;
        drop(waits);
        if is_far {
            unfile_upwards(node, axis);
        }
    });
}

/// Moves a wait into its own scope's queue, if it is lifted. Returns whether it was.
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

/// For a scope whose clock is about to part from its parent's.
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
            let is_in_parents_queue = node.parent().is_some_and(|it| Rc::ptr_eq(it, &holder));
            assert!(
                !is_in_parents_queue || node.keeps_parents_pace.get() || holder.parent().is_none()
            );
        }
    }
}

pub(crate) fn file_as_frame_deadline(wait: &Wait) {
    wait.leave_lists();
    insert(wait, Axis::Frames, 1);
}
