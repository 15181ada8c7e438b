//! Work that its scope could not take, because of a pause or because a run was for other scopes.
//!
//! It is stored in that scope, which is then *linked* to its parent, and so on up to the first scope
//! that is paused or manual. So a run, or the end of a pause, finds just the work that it can take,
//! and what stays paused costs it nothing.

use crate::cells::bump;
use crate::cells::sweep_and_push;
use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::pause::permission::Admission;
use crate::runtime::pause::permission::blocker_in_line;
use crate::runtime::scope::node::Node;
use crate::runtime::task::Task;
use crate::runtime::task::bit;
use crate::runtime::wait::State;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::next_frame::Lane;
use crate::runtime::wait::next_frame::file_as_frame_deadline;
use std::cell::Cell;
use std::cell::RefCell;
use std::iter;
use std::rc::Rc;




pub(crate) struct Kept {
    pub item: Item,
    /// Sorts in the order in which the items would have run.
    pub place: (u64, u64),
    /// It belongs to a frame that its scope has already had.
    pub is_overdue: bool,
    /// The tree's moment when it was kept, if that was because of a pause.
    pub paused_since: Option<u64>,
    /// The epoch whose pass was about to run it when its scope was stopped, or else 0.
    pub interrupted_in: u64,
}

pub(crate) enum Item {
    Wake(Task),
    Turn(Entry),
    /// A wait for a phase or the budget, which goes back into its line.
    Line(Entry),
}

impl Kept {
    pub fn is_live(&self) -> bool {
        match &self.item {
            Item::Wake(task) => !task.has(bit::ENDED),
            Item::Turn(entry) | Item::Line(entry) => entry.is_live(),
        }
    }
}

#[derive(Default)]
pub(in crate::runtime) struct Store {
    items: RefCell<Vec<Kept>>,
    /// Its children that are linked. Some may have nothing left.
    linked: RefCell<Vec<Rc<Node>>>,
    is_linked: Cell<bool>,
}

#[derive(Default)]
pub(crate) struct ParkedSearch {
    /// Empty between walks, and kept for its capacity.
    to_visit: Cell<Vec<Rc<Node>>>,
}

impl Store {
    pub fn shrink_to_fit(&self) {
        let mut items = self.items.borrow_mut();
        items.retain(Kept::is_live);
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
    let store = &node.detail().kept;
    store.is_linked.set(node.has_kept() || node.has_own_lane());
    store.is_linked.get()
}

impl Node {
    pub fn keep(self: &Rc<Self>, kept: Kept) {
        let items = &self.detail().kept.items;
        sweep_and_push(&mut items.borrow_mut(), kept, Kept::is_live);
        self.core().note_trace();
        self.link();
    }

    /// For a scope whose coroutines are about to be cancelled, after the same for its children.
    pub fn drop_kept_wakes(&self) {
        if let Some(store) = self.any_detail().map(|detail| &detail.kept) {
            let is_wait = |kept: &Kept| kept.is_live() && !matches!(kept.item, Item::Wake(_));
            store.items.borrow_mut().retain(is_wait);
            store.linked.borrow_mut().retain(stays_linked);
        }
    }

    /// Lets the runs that cover it find it.
    pub fn link(self: &Rc<Self>) {
        let mut node = self;
        while let Some(parent) = node.parent().filter(|_| !node.is_stopped()) {
            if node.detail().kept.is_linked.replace(true) {
                return;
            }
            let linked = &mut parent.detail().kept.linked.borrow_mut();
            sweep_and_push(linked, Rc::clone(node), stays_linked);
            node = parent;
        }
        if node.is_real_clock() {
            self.core().has_chores.set(true);
        }
    }

    /// Whether [`Self::take_kept`] might find anything, but for its own lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_kept(&self) -> bool {
        self.any_detail().is_some_and(|detail| {
            !detail.kept.linked.borrow().is_empty() || !detail.kept.items.borrow().is_empty()
        })
    }

    /// Takes what is kept in it and in the scopes below that are not stopped, in no particular
    /// order. `on_lane` sees the lanes of those scopes that have waits, or may get some from `items`.
    pub fn take_kept(self: &Rc<Self>, items: &mut Vec<Kept>, mut on_lane: impl FnMut(Rc<Lane>)) {
        if !self.has_kept() {
            return;
        }
        let spare = &self.core().tree.kept.to_visit;
        let mut nodes = spare.take();
        nodes.push(Rc::clone(self));
        let mut index = 0;
        while let Some(node) = nodes.get(index).cloned() {
            let store = &node.detail().kept;
            items.extend(store.items.borrow_mut().drain(..).filter(Kept::is_live));
            for child in store.linked.borrow_mut().drain(..) {
                child.detail().kept.is_linked.set(false);
                if !child.is_stopped() {
                    nodes.push(child);
                }
            }
            index += 1;
        }
        for node in nodes.drain(..).skip(1) {
            if let Some(lane) = node.own_lane() {
                if !lane.is_empty() {
                    node.link();
                }
                on_lane(lane);
            }
        }
        spare.set(nodes);
    }

    /// Itself and the linked scopes below it that are not stopped, if it has kept anything.
    fn keepers(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        let mut to_visit = Vec::new();
        iter::successors(self.has_kept().then(|| Rc::clone(self)), move |node| {
            let linked = node.detail().kept.linked.borrow();
            to_visit.extend(linked.iter().filter(|child| !child.is_stopped()).cloned());
            to_visit.pop()
        })
    }

    /// Whether a wake or a turn is kept in it or below it, or `has_work` holds for a lane below it.
    pub fn any_kept(self: &Rc<Self>, has_work: impl Fn(&Lane) -> bool) -> bool {
        let is_work = |kept: &Kept| kept.is_live() && !matches!(kept.item, Item::Line(_));
        self.keepers().any(|node| {
            let lane = node.own_lane().filter(|_| !Rc::ptr_eq(&node, self));
            let has_items = node.detail().kept.items.borrow().iter().any(is_work);
            has_items || lane.is_some_and(|lane| has_work(&lane))
        })
    }

    /// For a step that a pause denies it: all that is kept in it and below it misses that run.
    pub fn note_pause_in_kept(self: &Rc<Self>) {
        let moment = self.core().tree.moment();
        for node in self.keepers() {
            for kept in node.detail().kept.items.borrow_mut().iter_mut() {
                kept.paused_since.get_or_insert(moment);
            }
        }
    }

    /// Visits what is kept in it, and panics unless a run or the end of a pause would find that.
    #[cfg(debug_assertions)]
    pub fn check_kept(&self, visit: impl FnMut(&Kept)) {
        let Some(store) = self.any_detail().map(|detail| &detail.kept) else {
            return;
        };
        let has_waits = self.own_lane().is_some_and(|lane| !lane.is_empty());
        let needs_link = (self.has_kept() || has_waits) && !self.is_stopped();
        assert!(store.is_linked.get() || !needs_link, "kept work is lost");
        store.items.borrow().iter().for_each(visit);
    }
}

/// Keeps an item as the latest in `scope`.
pub(in crate::runtime) fn park(scope: &Rc<Node>, item: Item, is_overdue: bool) {
    let core = scope.core();
    let place = (core.queue.end(), bump(&core.overdue.kept));
    let interrupted_in = match scope.admission() {
        Admission::Interrupted => scope.core().tree.epoch(),
        _ => 0,
    };
    keep_at(scope, item, place, is_overdue, interrupted_in);
}

pub(in crate::runtime) fn keep_at(scope: &Rc<Node>, item: Item, place: (u64, u64), is_overdue: bool, interrupted_in: u64) {
    scope.keep(Kept {
        item,
        place,
        is_overdue,
        paused_since: (scope.is_held_by_pause()).then(|| scope.core().tree.moment()),
        interrupted_in,
    });
}

pub(in crate::runtime) fn park_wake(task: Task) {
    park(&Rc::clone(task.scope()), Item::Wake(task), false);
}

/// For a coroutine whose place in the queue has come, and whose scope has been interrupted.
pub(crate) fn park_interrupted_wake(task: Task) {
    park(&Rc::clone(task.scope()), Item::Wake(task), true);
}

pub(crate) fn park_turn(scope: &Rc<Node>, entry: Entry) {
    entry.slot.set_state(match entry.slot.state() {
        State::Due | State::Kept => State::Kept,
        _ => State::Arrived,
    });
    park(scope, Item::Turn(entry), true);
}


/// Parks the waits of stopped scopes in a lane that the present cover includes.
#[inline]
pub(crate) fn take_out_stopped_frame_waits(core: &Core, lane: &Lane) {
    #[cold]
    fn slow(lane: &Lane) {
        lane.edit_frame_waits(|entries| {
            entries.retain(|entry| {
                if entry.is_live() && !entry.slot.scope().is_admitted() {
                    file_as_frame_deadline(&entry.slot);
                }
                entry.is_live()
            });
        });
    }

    let stops = core.tree.stops();
    if lane.checked_at.replace(stops) != stops && core.detours.has(Detour::Gates) {
        slow(lane);
    }
}

/// The number of the first waiter that may run now. Those before it leave the line.
pub(crate) fn first_that_may_run(line: &WaitList) -> Option<u64> {
    loop {
        let entry = line.pop()?;
        let Some(scope) = blocker_in_line(&entry.slot) else {
            let number = entry.number;
            line.unpop(entry);
            return Some(number);
        };
        park(&scope, Item::Line(entry), false);
    }
}

