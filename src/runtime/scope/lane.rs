//! The lists of waits that have no deadline, and that each frame takes.
//!
//! One *lane* serves the whole executor, so that a frame takes all of them at once, in order. A scope
//! that is stepped by itself gets a lane of its own, so that a step costs only what is in the scope.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::node::Node;
use super::{Tree, gate};
use crate::raw::CellVec;
use crate::runtime::cells::{cloned, look, sweep_and_push};
use crate::runtime::core::Detour;
use crate::runtime::wait::{Entry, WaitList};

/// A lane that no step has used for this many ticks is given up, and its scope is as fast as before.
const IDLE_TICKS: u64 = 64;

#[derive(Default)]
pub(crate) struct Lane {
    /// The waits for the next frame, in the order of their numbers.
    next_frame: CellVec<Entry>,
    /// A wait that was listed there is ready if its number is below this.
    pub frame_began: Cell<u64>,
    /// The tree's `stops` when it was last seen that none of those is in a stopped scope.
    pub checked_at: Cell<u64>,
    budget: WaitList,
    /// Dangling for the executor's own lane.
    scope: Weak<Node>,
    is_in_use: Cell<bool>,
}

pub(super) type LaneSlot = Cell<Option<Rc<Lane>>>;

#[derive(Default)]
pub(super) struct Shared {
    top: Lane,
    /// The lanes that are given up once they are idle: those of scopes that are not manual.
    watched: RefCell<Vec<Weak<Lane>>>,
    is_watching: Cell<bool>,
}

impl Lane {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.next_frame.is_empty() && self.budget.is_empty()
    }

    /// The caller must have it linked before the pass ends, unless it is the executor's own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_frame_wait_unlinked(&self, entry: Entry) {
        (self.next_frame).push_or(entry, |entries, entry| {
            sweep_and_push(entries, entry, Entry::is_live);
        });
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_frame_wait(&self, entry: Entry) {
        if self.next_frame.is_empty() {
            self.link();
        }
        self.push_frame_wait_unlinked(entry);
    }

    pub fn push_budget_wait(&self, entry: Entry) {
        self.link();
        self.budget.push(entry);
    }

    pub fn budget(&self) -> &WaitList {
        &self.budget
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_frame_waits(&self) -> bool {
        !self.next_frame.is_empty()
    }

    /// Lets the runs that cover its scope find its waits.
    #[inline(never)]
    fn link(&self) {
        self.scope.upgrade().inspect(Node::link);
    }

    /// Swaps the waits for the next frame for the empty `entries`.
    #[inline]
    pub fn swap_frame_waits(&self, entries: &mut Vec<Entry>) {
        self.next_frame.swap(entries);
    }

    /// `f` must not list a wait.
    pub fn edit_frame_waits<R>(&self, f: impl FnOnce(&mut Vec<Entry>) -> R) -> R {
        self.next_frame.edit(f)
    }

    pub(super) fn clear(&self) {
        self.next_frame.take();
        self.budget.clear();
    }

    pub(super) fn shrink_to_fit(&self) {
        self.next_frame.edit(|entries| {
            entries.retain(Entry::is_live);
            entries.shrink_to_fit();
        });
        self.budget.shrink_to_fit();
    }
}

impl Tree {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn top_lane(&self) -> &Lane {
        &self.lanes.top
    }

    pub fn is_watching_lanes(&self) -> bool {
        self.lanes.is_watching.get()
    }

    /// Whether this tick is to call [`Self::take_idle_lanes`].
    #[inline]
    pub fn should_look_for_idle_lanes(&self) -> bool {
        self.is_watching_lanes() && self.ticks() % IDLE_TICKS == 0
    }

    /// The scopes whose lanes have not been used since the last call.
    pub fn take_idle_lanes(&self) -> Vec<Rc<Node>> {
        let (mut watched, mut idle) = (self.lanes.watched.borrow_mut(), Vec::new());
        watched.retain(|lane| {
            let Some(lane) = lane.upgrade() else {
                return false;
            };
            let scope = lane.scope.upgrade().filter(|scope| !scope.is_manual());
            let is_used = lane.is_in_use.take();
            idle.extend(scope.clone().filter(|_| !is_used));
            scope.is_some() && is_used
        });
        self.lanes.is_watching.set(!watched.is_empty());
        idle
    }
}

impl Node {
    #[inline]
    pub fn own_lane(&self) -> Option<Rc<Lane>> {
        cloned(&self.any_detail()?.lane)
    }

    #[inline]
    pub fn has_own_lane(&self) -> bool {
        (self.any_detail()).is_some_and(|detail| look(&detail.lane, |lane| lane.is_some()))
    }

    /// Its own lane, if it has one, which a step is about to use.
    #[inline]
    pub fn use_lane(&self) -> Option<Rc<Lane>> {
        self.own_lane().inspect(|lane| lane.is_in_use.set(true))
    }

    /// Gives it an empty lane. The caller must move its waits there.
    pub fn add_lane(self: &Rc<Self>) -> Rc<Lane> {
        let lane = Rc::new(Lane {
            scope: Rc::downgrade(self),
            is_in_use: Cell::new(true),
            ..Lane::default()
        });
        self.detail().lane.set(Some(Rc::clone(&lane)));
        gate::count(self.core(), 1);
        self.update_in_step();
        self.watch_lane();
        lane
    }

    /// Has its lane given up once it is idle, unless it is manual.
    pub fn watch_lane(&self) {
        if let Some(lane) = self.own_lane().filter(|_| !self.is_manual()) {
            let lanes = &self.core().tree.lanes;
            let is_live = |lane: &Weak<Lane>| lane.strong_count() != 0;
            sweep_and_push(
                &mut lanes.watched.borrow_mut(),
                Rc::downgrade(&lane),
                is_live,
            );
            lanes.is_watching.set(true);
            self.core().has_chores.set(true);
        }
    }

    /// Takes its lane away. The caller must find other places for the waits in it.
    pub fn remove_lane(&self) -> Option<Rc<Lane>> {
        let lane = self.any_detail()?.lane.take()?;
        gate::count(self.core(), -1);
        (self.core().detours).set(Detour::Disturbed, self.core().is_running.get());
        self.update_in_step();
        Some(lane)
    }
}
