//! Files deadlines in the scope tree.
//!
//! A scope keeps its waits on its own clock, and has one entry in its parent's queue, for the moment
//! when the first of them is due. So a pause or a change of scale moves that one entry.
//!
//! A scope with few members whose clock keeps pace with its parent's *lifts* its waits straight into
//! the parent's queue, and so needs no queue and no entry. They are lowered before the clocks part.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::Tree;
use super::node::Node;
use crate::hint::unlikely;
use crate::runtime::coroutine::bit;
use crate::runtime::wait::{Place, State, Wait};
use crate::time::{Grid, NEVER, Placed, Queue, Reading};

/// A scope lifts only while it has no more members than this. So all its lifted waits are among
/// that many of its oldest coroutines and pooled waits, however large it has grown since.
const FEW_MEMBERS: u32 = 8;

/// How many epochs pass between two looks for a cascade, while none is going on.
const LOOKOUT_EPOCHS: u64 = 64;
/// More crowded queues than this cascade in every other epoch, since visiting them is most of the cost.
const FEW_CROWDS: usize = 16;

/// A skip of a slow scope may never reach a deadline from here on, which is over a year. So no early
/// entry may stand for it, or the skip would give frames that lead nowhere.
const FAR: u64 = 1 << 55;

/// What a clock counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Time,
    Frames,
}

impl Axis {
    pub const BOTH: [Self; 2] = [Self::Time, Self::Frames];

    /// A reading's position on this axis, and its last step.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(self, reading: Reading) -> (u64, u64) {
        match self {
            Self::Time => (reading.now, reading.delta),
            Self::Frames => (reading.frame, 1),
        }
    }

    /// The wheel's finest slots are about a frame wide: 2^24 ns is 16.8 ms.
    #[inline]
    fn grid(self, node: &Node) -> Grid {
        let grain = if self == Self::Time { 24 } else { 0 };
        Grid::staggered(grain, node.id().0)
    }
}

/// A scope's deadlines on one axis, on its own clock.
#[repr(C)]
pub(super) struct Deadlines {
    pub(super) waits: RefCell<Queue<Wait>>,
    /// One entry for each child that has a deadline, at the moment when the first is due.
    pub(super) children: RefCell<Queue<Child>>,
    /// Its own entry among its parent's `children`, unless this is [`NEVER`].
    pub(super) filed_at: Cell<u64>,
    position: Cell<u32>,
    /// Whether it is in the tree's `crowded`.
    is_crowded: Cell<bool>,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self {
            waits: RefCell::default(),
            children: RefCell::default(),
            filed_at: Cell::new(NEVER),
            position: Cell::new(0),
            is_crowded: Cell::new(false),
        }
    }
}

impl Deadlines {
    #[inline]
    pub fn earliest(&self) -> u64 {
        let own = self.waits.borrow().earliest();
        own.min(self.children.borrow().earliest())
    }
}

pub(super) struct Child(pub Rc<Node>, Axis);

impl Placed for Child {
    #[inline]
    fn set_position(&self, position: u32) {
        self.0.deadlines(self.1).position.set(position);
    }
}

pub(super) struct Shared {
    /// For each axis, nothing is due before the real clock shows this.
    first_due: [Cell<u64>; 2],
    /// The same without real timers. The real clock has one child, and needs no queue for that.
    root_due: [Cell<u64>; 2],
    /// The queues that have so many deadlines that their cascades are spread out.
    crowded: RefCell<Vec<(Weak<Node>, Axis)>>,
    /// The epoch in which those are next to be looked at.
    next_cascade: Cell<u64>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            first_due: [Cell::new(NEVER), Cell::new(NEVER)],
            root_due: [Cell::new(NEVER), Cell::new(NEVER)],
            crowded: RefCell::default(),
            next_cascade: Cell::new(NEVER),
        }
    }
}

impl Tree {
    /// Nothing is due before the real clock shows this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn first_due(&self, axis: Axis) -> u64 {
        self.deadlines.first_due[axis as usize].get()
    }

    /// The same for the scopes' own clocks alone.
    #[inline]
    pub fn root_due(&self, axis: Axis) -> u64 {
        self.deadlines.root_due[axis as usize].get()
    }

    /// The epoch in which [`cascade_ahead`] is next needed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_cascade(&self) -> u64 {
        self.deadlines.next_cascade.get()
    }
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn deadlines(&self, axis: Axis) -> &Deadlines {
        &self.detail().deadlines[axis as usize]
    }

    /// Nothing in or below it is due before its clock shows this. Lifted waits are left out.
    fn earliest(&self, axis: Axis) -> u64 {
        self.deadlines(axis).earliest()
    }

    /// The same, which for the real clock may be earlier still.
    #[inline]
    pub fn first_due(&self, axis: Axis) -> u64 {
        match self.is_real_clock() {
            true => self.core().tree.first_due(axis),
            false => self.earliest(axis),
        }
    }

    /// Visits the timers in its own queue, in no particular order.
    pub fn for_each_timer(&self, visit: impl FnMut(u64, &Wait)) {
        self.deadlines(Axis::Time).waits.borrow().for_each(visit);
    }
}

/// The parent of the wait's scope, if the wait may be filed there.
#[cfg_attr(not(debug_assertions), inline(always))]
fn lifts_to(wait: &Wait) -> Option<&Rc<Node>> {
    let scope = wait.scope();
    // The header of an ended coroutine is in no list, so its scope could not find it again.
    if !scope.is_in_step.get()
        || scope.count.members() > FEW_MEMBERS
        || unlikely(wait.bits().get() & bit::ENDED != 0)
    {
        return None;
    }
    scope.has_lifted.set(true);
    scope.parent()
}

/// [`insert`] for a timer whose state says [`Place::Timers`] already, if that takes only a few
/// writes and no call.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn try_insert_timer(wait: &Wait, ahead: u64) -> bool {
    let mut node = wait.scope();
    debug_assert!(wait.has_state(State::Waiting(Place::Timers)));
    if let Some(parent) = lifts_to(wait) {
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
    let has_room = |node: &Node| axis.of(node.read()).0.saturating_add(ahead) != NEVER;
    let parent = lifts_to(wait).filter(|it| has_room(it) && (scope.is_plain() || has_room(scope)));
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
    let top = wait.scope().core().tree.top();
    insert_in(&top, wait, Axis::Time, ahead, Place::RealTimers);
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
    let top;
    let (node, axis) = match place {
        Place::Timers => (scope, Axis::Time),
        Place::FrameCounts => (scope, Axis::Frames),
        Place::ParentTimers => (scope.parent()?, Axis::Time),
        Place::ParentFrameCounts => (scope.parent()?, Axis::Frames),
        Place::RealTimers => {
            top = scope.core().tree.top();
            (&top, Axis::Time)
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
        let is_lifted = wait.has_state(State::Waiting(Place::ParentTimers));
        node = node.parent().filter(|_| is_lifted)?;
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
pub(crate) fn lower(wait: &Wait) -> bool {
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
pub(super) fn leave_step(node: &Node) {
    #[inline(never)]
    fn lower_all(node: &Node) {
        let few = FEW_MEMBERS as usize;
        let oldest = node
            .tasks
            .iter()
            .take(few)
            .chain(node.waits.iter().take(few));
        if oldest.filter(lower).count() != 0 {
            node.parent().inspect(|parent| refile_upwards(parent));
        }
    }

    node.is_in_step.set(false);
    if node.has_lifted.take() {
        lower_all(node);
    }
}

/// Moves the entries that have become too late. Others stay, early as they may be: moving them would
/// make cancelling a deep chain of scopes take quadratic time.
#[inline(never)]
fn file_earlier_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.parent().is_none() || node.deadlines(axis).filed_at.get() > first_due(node, axis) {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Refiles the nodes that have no deadline left before [`FAR`], and leaves the others likewise.
#[inline(never)]
fn unfile_upwards(mut node: &Rc<Node>, axis: Axis) {
    while node.earliest(axis) >= FAR {
        let Some(parent) = refile(node, axis) else {
            break;
        };
        node = parent;
    }
}

/// Brings the entries of `node` and its ancestors up to date.
#[inline]
pub(crate) fn refile_upwards(node: &Rc<Node>) {
    /// Compiled once for each axis, so that a pause does not test the axis at every turn.
    #[inline(never)]
    fn on_axis<const IS_TIME: bool>(mut node: &Rc<Node>) {
        while let Some(parent) = refile(node, if IS_TIME { Axis::Time } else { Axis::Frames }) {
            node = parent;
        }
    }

    let detail = node.detail();
    let has_any = |deadlines: &Deadlines| {
        deadlines.filed_at.get() != NEVER
            || !detail.clock.gear().is_stopped() && deadlines.earliest() != NEVER
            || node.is_real_clock()
    };
    let [times, frames] = &detail.deadlines;
    if has_any(times) {
        on_axis::<true>(node);
    }
    if has_any(frames) {
        on_axis::<false>(node);
    }
}

/// When the node's first deadline is, on its parent's clock.
#[cfg_attr(not(debug_assertions), inline(always))]
fn first_due(node: &Node, axis: Axis) -> u64 {
    let detail = node.detail();
    let earliest = detail.deadlines[axis as usize].earliest();
    match axis {
        Axis::Time => detail.clock.gear().parent_time(earliest),
        Axis::Frames => detail.clock.gear().parent_frame(earliest),
    }
}

/// Brings the entry of `node` up to date, and returns its parent if that must do so too.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn refile(node: &Rc<Node>, axis: Axis) -> Option<&Rc<Node>> {
    let Some(parent) = node.parent() else {
        update_first_due(node, axis);
        return None;
    };
    let (deadlines, due) = (node.deadlines(axis), first_due(node, axis));
    if parent.is_real_clock() {
        let tree = &node.core().tree;
        let due = due.max(match axis {
            Axis::Time => tree.real_time(),
            Axis::Frames => tree.ticks(),
        });
        deadlines.filed_at.set(due);
        tree.deadlines.root_due[axis as usize].set(due);
        update_first_due(parent, axis);
        return None;
    }
    let now = axis.of(parent.read()).0;
    let due = due.max(now);
    let filed_at = deadlines.filed_at.replace(due);
    if filed_at == due {
        return None;
    }
    let above = parent.deadlines(axis);
    let mut children = above.children.borrow_mut();
    let earliest = children.earliest();
    if filed_at != NEVER {
        children.remove(deadlines.position.get());
    }
    let child = || Child(Rc::clone(node), axis);
    if due != NEVER && !children.try_insert(due, child) {
        children.insert(due, child(), now, axis.grid(parent));
        if !above.is_crowded.get() && children.is_crowded() {
            note_crowd(parent, axis);
        }
    }
    (children.earliest() != earliest).then_some(parent)
}

#[inline]
fn update_first_due(top: &Node, axis: Axis) {
    let tree = &top.core().tree;
    let real = top.deadlines(axis).waits.borrow().earliest();
    tree.deadlines.first_due[axis as usize].set(real.min(tree.root_due(axis)));
}

#[cold]
fn note_crowd(node: &Rc<Node>, axis: Axis) {
    node.deadlines(axis).is_crowded.set(true);
    let shared = &node.core().tree.deadlines;
    (shared.crowded.borrow_mut()).push((Rc::downgrade(node), axis));
    shared.next_cascade.set(0);
}

/// Lets each crowded queue prepare for its far deadlines, so that no one frame has to. All that is
/// due must have been taken out.
pub(crate) fn cascade_ahead(tree: &Tree) {
    let mut crowded = tree.deadlines.crowded.borrow_mut();
    let (mut is_busy, epochs) = (false, if crowded.len() > FEW_CROWDS { 2 } else { 1 });
    crowded.retain(|(node, axis)| {
        let Some(node) = node.upgrade() else {
            return false;
        };
        let (now, step) = axis.of(node.read());
        let period = step.saturating_mul(epochs);
        let deadlines = node.deadlines(*axis);
        let mut waits = deadlines.waits.borrow_mut();
        let mut children = deadlines.children.borrow_mut();
        is_busy |= waits.cascade_ahead(now, period) | children.cascade_ahead(now, period);
        (deadlines.is_crowded).set(waits.is_crowded() || children.is_crowded());
        deadlines.is_crowded.get()
    });
    tree.deadlines.next_cascade.set(match is_busy {
        _ if crowded.is_empty() => NEVER,
        true => tree.epoch() + epochs,
        false => tree.epoch() + LOOKOUT_EPOCHS,
    });
}

pub(super) fn shrink_to_fit(node: &Rc<Node>) {
    for axis in Axis::BOTH {
        let (deadlines, now) = (node.deadlines(axis), axis.of(node.read()).0);
        (deadlines.waits.borrow_mut()).shrink_to_fit(now, axis.grid(node));
        (deadlines.children.borrow_mut()).shrink_to_fit(now, axis.grid(node));
    }
    refile_upwards(node);
}

/// Panics unless the tree above would find the node's deadlines in time.
#[cfg(debug_assertions)]
pub(crate) fn check(node: &Node) {
    for axis in Axis::BOTH.into_iter().filter(|_| !node.is_plain()) {
        let (deadlines, Some(parent)) = (node.deadlines(axis), node.parent()) else {
            continue;
        };
        let due = first_due(node, axis).max(axis.of(parent.read()).0);
        assert!(deadlines.filed_at.get() <= due, "a scope is filed too late");
        assert!(parent.first_due(axis) <= deadlines.filed_at.get());
    }
    for wait in node.all_waits() {
        if let Some((holder, axis)) = with_holder(&wait, |node, axis| (Rc::clone(node), axis)) {
            let waits = holder.deadlines(axis).waits.borrow();
            let is_there = waits.get(wait.position()) == Some(&wait);
            assert!(is_there, "a wait is not in the queue that its state names");
            let is_lifted = node.parent().is_some_and(|it| Rc::ptr_eq(it, &holder));
            assert!(!is_lifted || node.is_in_step.get() || holder.parent().is_none());
        }
    }
}
