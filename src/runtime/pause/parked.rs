//! Work that its scope could not take, because of a pause or because a run was for other scopes.
//!
//! It is stored in that scope, which is then *linked* to its parent, and so on up to the first scope
//! that is paused or manual. So a run, or the end of a pause, finds just the work that it can take,
//! and what stays paused costs it nothing.

use std::cell::{Cell, RefCell};
use std::iter;
use std::rc::Rc;

use crate::cells::{bump, sweep_and_push};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::permission::{Permission, blocker_in_queue};
use crate::runtime::scope::deadlines::file_as_frame_deadline;
use crate::runtime::scope::node::Node;
use crate::runtime::task::queue::call_wake_hook;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::State;
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::next_frame::FrameList;

pub(crate) struct Parked {
    pub item: ParkedItem,
    /// Sorts in the order in which the items would have run.
    pub place: (u64, u64),
    /// It belongs to a frame that its scope has already had.
    pub is_overdue: bool,
    /// The tree's moment when it was kept, if that was because of a pause.
    pub paused_since: Option<u64>,
    /// The epoch whose pass was about to run it when its scope was stopped, or else 0.
    pub interrupted_in: u64,
}

pub(crate) enum ParkedItem {
    Wake(Task),
    Turn(Entry),
    /// A wait for a phase or the budget, which goes back into its line.
    TurnQueue(Entry),
}

impl Parked {
    pub fn is_live(&self) -> bool {
        match &self.item {
            ParkedItem::Wake(task) => !task.has(bit::ENDED),
            ParkedItem::Turn(entry) | ParkedItem::TurnQueue(entry) => entry.is_live(),
        }
    }
}

#[derive(Default)]
pub(in crate::runtime) struct ParkedWork {
    items: RefCell<Vec<Parked>>,
    /// Its children that are linked. Some may have nothing left.
    linked: RefCell<Vec<Rc<Node>>>,
    is_linked: Cell<bool>,
}

#[derive(Default)]
pub(crate) struct ParkedSearch {
    /// Empty between walks, and kept for its capacity.
    to_visit: Cell<Vec<Rc<Node>>>,
}

impl ParkedWork {
    pub fn shrink_to_fit(&self) {
        let mut items = self.items.borrow_mut();
        items.retain(Parked::is_live);
        items.shrink_to_fit();
        let mut linked = self.linked.borrow_mut();
        linked.retain(stays_linked);
        linked.shrink_to_fit();
    }
}

impl ParkedSearch {
    pub fn shrink_to_fit(&self) {
        self.to_visit.take();
    }
}

/// Unlinks a child that has nothing left.
fn stays_linked(node: &Rc<Node>) -> bool {
    let store = &node.detail().parked;
    store
        .is_linked
        .set(node.has_parked() || node.has_own_frame_list());
    store.is_linked.get()
}

impl Node {
    pub fn park(self: &Rc<Self>, parked: Parked) {
        let items = &self.detail().parked.items;
        sweep_and_push(&mut items.borrow_mut(), parked, Parked::is_live);
        self.core().note_silent_change();
        self.link();
    }

    /// For a scope whose coroutines are about to be cancelled, after the same for its children.
    pub fn drop_parked_wakes(&self) {
        if let Some(store) = self.any_detail().map(|detail| &detail.parked) {
            let is_wait =
                |parked: &Parked| parked.is_live() && !matches!(parked.item, ParkedItem::Wake(_));
            store.items.borrow_mut().retain(is_wait);
            store.linked.borrow_mut().retain(stays_linked);
        }
    }

    /// Lets the runs that cover it find it.
    pub fn link(self: &Rc<Self>) {
        let mut node = self;
        while let Some(parent) = node.parent().filter(|_| !node.is_stopped()) {
            if node.detail().parked.is_linked.replace(true) {
                return;
            }
            let linked = &mut parent.detail().parked.linked.borrow_mut();
            sweep_and_push(linked, Rc::clone(node), stays_linked);
            node = parent;
        }
        if node.is_real_clock() {
            self.core().has_housekeeping.set(true);
        }
    }

    /// Whether [`Self::take_parked`] might find anything, but for its own lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_parked(&self) -> bool {
        self.any_detail().is_some_and(|detail| {
            !detail.parked.linked.borrow().is_empty() || !detail.parked.items.borrow().is_empty()
        })
    }

    /// Takes what is kept in it and in the scopes below that are not stopped, in no particular
    /// order. `on_frame_list` sees the lanes of those scopes that have waits, or may get some from `items`.
    pub fn take_parked(
        self: &Rc<Self>,
        items: &mut Vec<Parked>,
        mut on_frame_list: impl FnMut(Rc<FrameList>),
    ) {
        if !self.has_parked() {
            return;
        }
        let spare = &self.core().tree.parked.to_visit;
        let mut nodes = spare.take();
        nodes.push(Rc::clone(self));
        let mut index = 0;
        while let Some(node) = nodes.get(index).cloned() {
            let store = &node.detail().parked;
            items.extend(store.items.borrow_mut().drain(..).filter(Parked::is_live));
            for child in store.linked.borrow_mut().drain(..) {
                child.detail().parked.is_linked.set(false);
                if !child.is_stopped() {
                    nodes.push(child);
                }
            }
            index += 1;
        }
        for node in nodes.drain(..).skip(1) {
            if let Some(frame_list) = node.own_frame_list() {
                if !frame_list.is_empty() {
                    node.link();
                }
                on_frame_list(frame_list);
            }
        }
        spare.set(nodes);
    }

    /// Itself and the linked scopes below it that are not stopped, if it has kept anything.
    fn scopes_with_parked_work(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        let mut to_visit = Vec::new();
        iter::successors(self.has_parked().then(|| Rc::clone(self)), move |node| {
            let linked = node.detail().parked.linked.borrow();
            to_visit.extend(linked.iter().filter(|child| !child.is_stopped()).cloned());
            to_visit.pop()
        })
    }

    /// Whether a wake or a turn is kept in it or below it, or `has_work` holds for a lane below it.
    pub fn any_parked(self: &Rc<Self>, has_work: impl Fn(&FrameList) -> bool) -> bool {
        let is_work =
            |parked: &Parked| parked.is_live() && !matches!(parked.item, ParkedItem::TurnQueue(_));
        self.scopes_with_parked_work().any(|node| {
            let frame_list = node.own_frame_list().filter(|_| !Rc::ptr_eq(&node, self));
            let has_items = node.detail().parked.items.borrow().iter().any(is_work);
            has_items || frame_list.is_some_and(|frame_list| has_work(&frame_list))
        })
    }

    /// For a step that a pause denies it: all that is kept in it and below it misses that run.
    pub fn note_pause_in_parked(self: &Rc<Self>) {
        let logical_time = self.core().tree.logical_time();
        for node in self.scopes_with_parked_work() {
            for parked in node.detail().parked.items.borrow_mut().iter_mut() {
                parked.paused_since.get_or_insert(logical_time);
            }
        }
    }

    /// Visits what is kept in it, and panics unless a run or the end of a pause would find that.
    #[cfg(debug_assertions)]
    pub fn check_parked(&self, visit: impl FnMut(&Parked)) {
        let Some(store) = self.any_detail().map(|detail| &detail.parked) else {
            return;
        };
        let has_waits = self
            .own_frame_list()
            .is_some_and(|frame_list| !frame_list.is_empty());
        let needs_link = (self.has_parked() || has_waits) && !self.is_stopped();
        assert!(store.is_linked.get() || !needs_link, "kept work is lost");
        store.items.borrow().iter().for_each(visit);
    }
}

/// Keeps an item as the latest in `scope`.
pub(in crate::runtime) fn park(scope: &Rc<Node>, item: ParkedItem, is_overdue: bool) {
    let core = scope.core();
    let place = (core.queue.end(), bump(&core.overdue.parked));
    let interrupted_in = match scope.permission() {
        Permission::Interrupted => scope.core().tree.clock_version(),
        _ => 0,
    };
    park_at(scope, item, place, is_overdue, interrupted_in);
}

pub(in crate::runtime) fn park_at(
    scope: &Rc<Node>,
    item: ParkedItem,
    place: (u64, u64),
    is_overdue: bool,
    interrupted_in: u64,
) {
    scope.park(Parked {
        item,
        place,
        is_overdue,
        paused_since: (scope.is_held_by_pause()).then(|| scope.core().tree.logical_time()),
        interrupted_in,
    });
}

pub(in crate::runtime) fn park_wake(task: Task) {
    park(&Rc::clone(task.scope()), ParkedItem::Wake(task), false);
}

/// For a coroutine whose place in the queue has come, and whose scope has been interrupted.
pub(crate) fn park_interrupted_wake(task: Task) {
    park(&Rc::clone(task.scope()), ParkedItem::Wake(task), true);
}

pub(crate) fn park_turn(scope: &Rc<Node>, entry: Entry) {
    entry.slot.set_state(match entry.slot.state() {
        State::Due | State::Parked => State::Parked,
        _ => State::Arrived,
    });
    park(scope, ParkedItem::Turn(entry), true);
}

/// Parks the waits of stopped scopes in a lane that the present cover includes.
#[inline]
pub(crate) fn take_out_stopped_frame_waits(core: &Core, frame_list: &FrameList) {
    #[cold]
    fn slow(frame_list: &FrameList) {
        frame_list.edit_frame_waits(|entries| {
            entries.retain(|entry| {
                if entry.is_live() && !entry.slot.scope().may_run() {
                    file_as_frame_deadline(&entry.slot);
                }
                entry.is_live()
            });
        });
    }

    let stops = core.tree.stops();
    if frame_list.checked_at.replace(stops) != stops && core.slow_paths.has(SlowPath::MayBeBlocked)
    {
        slow(frame_list);
    }
}

/// The number of the first waiter that may run now. Those before it leave the line.
pub(crate) fn first_that_may_run(queue: &WaitList) -> Option<u64> {
    loop {
        let entry = queue.pop()?;
        let Some(scope) = blocker_in_queue(&entry.slot) else {
            let number = entry.number;
            queue.unpop(entry);
            return Some(number);
        };
        park(&scope, ParkedItem::TurnQueue(entry), false);
    }
}

#[inline(never)]
pub(crate) fn queue_or_park(core: &Core, task: Task) {
    // If its scope was interrupted, it is kept when its place comes, and so stays in order with
    // the rest of that scope's frame.
    if task.scope().permission() == Permission::Blocked {
        return park_wake(task);
    }
    core.queue.push(task);
    call_wake_hook(core);
}
