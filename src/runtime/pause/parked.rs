//! Stores work that may not run now, because its scope is stopped or the pass is for other scopes.
//!
//! The work is parked in the scope that blocks it. That scope is then *linked*: entered in a list
//! in its parent. The parent is linked in turn, and so on upwards. The chain ends at the first
//! stopped scope, which is not linked to its parent.
//!
//! A run follows the links down from its highest scope, and the end of a pause follows them down
//! from the unpaused scope. Each finds only work that it can take, and never meets the work below a
//! scope that is still paused. A scope with its own frame list is linked too while that list has
//! waits, so that a tick finds those waits in the same walk.

use std::cell::{Cell, RefCell};
use std::iter;
use std::rc::Rc;

use crate::cells::{bump, sweep_and_push};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::permission::{Permission, blocker_in_queue};
use crate::runtime::scope::deadlines::file_as_frame_deadline;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::ParkedScene;
use crate::runtime::task::queue::call_wake_hook;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::State;
use crate::runtime::wait::list::{Entry, WaitList};
use crate::runtime::wait::next_frame::FrameList;

/// One piece of parked work, with all that is needed to put it back in order.
pub(crate) struct Parked {
    pub item: ParkedItem,
    /// The key that sorts items into the order in which they would have run.
    ///
    /// The first number is a position in the ready queue, counted over all wakes ever queued. An
    /// item that is parked without a place gets the position that the next queued wake will have.
    /// The second number orders the items with the same position. A wake that is taken from the
    /// queue at that position gets `u64::MAX`, because it was queued after those items were parked.
    /// For example, `(5, 0)` and `(5, 1)` run after wake 4, and before wake 5, which has
    /// `(5, u64::MAX)`.
    pub place: (u64, u64),
    /// True if the item belongs to a frame that its scope has already begun. The item must then run
    /// before the scope's clock moves again. Always true for a turn.
    pub is_overdue: bool,
    /// The logical time from which a pause has held the item, or `None` if the item was parked for
    /// another reason. It tells whether a wake has missed a pass because of a pause.
    pub paused_since: Option<u64>,
    /// The clock version at which the item was parked, if its scope was `Interrupted` then, and
    /// otherwise 0. See [`Node::return_to_last_frame`].
    pub interrupted_in: u64,
}

/// The kinds of work that can be parked.
pub(crate) enum ParkedItem {
    /// A coroutine that was spawned or woken. Its `QUEUED` bit stays set, so further wakes add
    /// nothing.
    Wake(Task),
    /// The turn of a timer or a frame wait that is due.
    Turn(Entry),
    /// A wait that was taken out of the queue for a phase or for the budget. On release it goes
    /// back to its old place in that queue.
    QueuedWait(Entry),
    /// A reminder that the scope is skipping or fast-forwarding. On release, the run checks whether
    /// the scope should get extra frames.
    Scene(ParkedScene),
}

impl Parked {
    /// False once the coroutine has ended, or the wait has ended, been dropped or moved to another
    /// list. Such an item is discarded whenever it is met.
    pub fn is_live(&self) -> bool {
        match &self.item {
            ParkedItem::Wake(task) => !task.has(bit::ENDED),
            ParkedItem::Turn(entry) | ParkedItem::QueuedWait(entry) => entry.is_live(),
            ParkedItem::Scene(note) => note.scope().is_some(),
        }
    }
}

/// The parked work of one scope, and the links to parked work below that scope.
#[derive(Default)]
pub(in crate::runtime) struct ParkedWork {
    /// The work that is parked in this scope itself, in no particular order.
    items: RefCell<Vec<Parked>>,
    /// The children through which parked work or a frame list can be reached. A child may have been
    /// stopped, or have lost all its work, since it was linked.
    linked: RefCell<Vec<Rc<Node>>>,
    /// True while this scope is in its parent's `linked`.
    is_linked: Cell<bool>,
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

/// The executor's scratch memory for [`Node::take_parked`].
#[derive(Default)]
pub(crate) struct ParkedSearch {
    /// Empty between calls. Only its capacity is reused.
    to_visit: Cell<Vec<Rc<Node>>>,
}

impl ParkedSearch {
    pub fn shrink_to_fit(&self) {
        self.to_visit.take();
    }
}

/// The test for `retain` on a `linked` list: whether the child still has parked work or a frame
/// list. If not, this clears the child's `is_linked`, and the caller must remove the child.
fn stays_linked(node: &Rc<Node>) -> bool {
    let store = node.parked_work();
    store
        .is_linked
        .set(node.has_parked() || node.has_own_frame_list());
    store.is_linked.get()
}

impl Node {
    /// This scope's [`ParkedWork`], which is allocated if there is none.
    #[inline]
    fn parked_work(&self) -> &ParkedWork {
        self.parked.get_or_init(Box::default)
    }

    /// Stores an item in this scope, and links the scope so that the item can be found.
    pub fn park(self: &Rc<Self>, parked: Parked) {
        let items = &self.parked_work().items;
        sweep_and_push(&mut items.borrow_mut(), parked, Parked::is_live);
        self.core().note_silent_change();
        self.link();
    }

    /// Discards the wakes that are parked in a scope whose coroutines are about to be cancelled.
    /// Parked waits stay, because they may have moved to coroutines that live on.
    ///
    /// Call this for children before their parent, so that the parent can unlink the emptied
    /// children.
    pub fn drop_parked_wakes(&self) {
        if let Some(store) = self.parked.get() {
            let is_wait =
                |parked: &Parked| parked.is_live() && !matches!(parked.item, ParkedItem::Wake(_));
            store.items.borrow_mut().retain(is_wait);
            store.linked.borrow_mut().retain(stays_linked);
        }
    }

    /// Links this scope to its parent, and so on upwards, as far as the first scope that is stopped
    /// or already linked. If the chain reaches the real clock, the next tick is told to look for
    /// parked work.
    pub fn link(self: &Rc<Self>) {
        let mut node = self;
        while let Some(parent) = node.parent().filter(|_| !node.is_stopped()) {
            if node.parked_work().is_linked.replace(true) {
                return;
            }
            let linked = &mut parent.parked_work().linked.borrow_mut();
            sweep_and_push(linked, Rc::clone(node), stays_linked);
            node = parent;
        }
        if node.is_real_clock() {
            self.core().has_housekeeping.set(true);
        }
    }

    /// Whether this scope has parked items or linked children. If not, [`Self::take_parked`] would
    /// find nothing. The scope's own frame list does not count.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_parked(&self) -> bool {
        (self.parked.get()).is_some_and(|store| {
            !store.linked.borrow().is_empty() || !store.items.borrow().is_empty()
        })
    }

    /// Moves the live parked work of this scope and its linked descendants to `items`, in no
    /// particular order. Stopped descendants, and all below them, keep their work.
    ///
    /// `on_frame_list` is called with the frame list of each visited descendant that has one. Empty
    /// lists are included, because a wait in `items` may be about to rejoin one.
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
            let store = node.parked_work();
            // Most scopes have either items or links, and an empty `drain` is not free.
            if !store.items.borrow().is_empty() {
                items.extend(store.items.borrow_mut().drain(..).filter(Parked::is_live));
            }
            if !store.linked.borrow().is_empty() {
                for child in store.linked.borrow_mut().drain(..) {
                    child.parked_work().is_linked.set(false);
                    if !child.is_stopped() {
                        nodes.push(child);
                    }
                }
            }
            index += 1;
        }
        for node in nodes.drain(..).skip(1) {
            if let Some(frame_list) = node.own_frame_list() {
                // The walk has unlinked the scope, but later runs must still find these waits.
                if !frame_list.is_empty() {
                    node.link();
                }
                on_frame_list(frame_list);
            }
        }
        spare.set(nodes);
    }

    /// The scopes that [`Self::take_parked`] would visit. Nothing is taken or unlinked.
    fn scopes_with_parked_work(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        let mut to_visit = Vec::new();
        iter::successors(self.has_parked().then(|| Rc::clone(self)), move |node| {
            let linked = node.parked_work().linked.borrow();
            to_visit.extend(linked.iter().filter(|child| !child.is_stopped()).cloned());
            to_visit.pop()
        })
    }

    /// Whether [`Self::take_parked`] would find a wake, a turn, a descendant's frame list for which
    /// `has_work` is true, or a skipping scope for which `hurries` is true.
    pub fn any_parked(
        self: &Rc<Self>,
        has_work: impl Fn(&FrameList) -> bool,
        hurries: impl Fn(&Rc<Self>) -> bool,
    ) -> bool {
        let is_work = |parked: &Parked| match &parked.item {
            ParkedItem::Wake(_) | ParkedItem::Turn(_) => parked.is_live(),
            ParkedItem::QueuedWait(_) => false,
            ParkedItem::Scene(note) => note.scope().is_some_and(|scope| hurries(&scope)),
        };
        self.scopes_with_parked_work().any(|node| {
            let frame_list = node.own_frame_list().filter(|_| !Rc::ptr_eq(&node, self));
            let has_items = node.parked_work().items.borrow().iter().any(is_work);
            has_items || frame_list.is_some_and(|frame_list| has_work(&frame_list))
        })
    }

    /// Records that the work parked in and below this manual scope is missing a step because of a
    /// pause. The wakes among that work then count as delayed when they are released.
    pub fn note_pause_in_parked(self: &Rc<Self>) {
        let logical_time = self.core().tree.logical_time();
        for node in self.scopes_with_parked_work() {
            for parked in node.parked_work().items.borrow_mut().iter_mut() {
                parked.paused_since.get_or_insert(logical_time);
            }
        }
    }

    /// Visits the items that are parked in this scope. Panics if the scope should be linked and is
    /// not, because then no run would find its work.
    #[cfg(debug_assertions)]
    pub fn check_parked(&self, visit: impl FnMut(&Parked)) {
        let store = self.parked.get();
        let has_waits = self
            .own_frame_list()
            .is_some_and(|frame_list| !frame_list.is_empty());
        let needs_link = (self.has_parked() || has_waits) && !self.is_stopped();
        let is_linked = store.is_some_and(|store| store.is_linked.get());
        assert!(is_linked || !needs_link, "parked work is lost");
        if let Some(store) = store {
            store.items.borrow().iter().for_each(visit);
        }
    }
}

/// Parks an item in `scope`, with a place after all work that has been queued or parked so far.
pub(in crate::runtime) fn park(scope: &Rc<Node>, item: ParkedItem, is_overdue: bool) {
    let core = scope.core();
    let place = (core.queue.end(), bump(&core.overdue.parked_count));
    let interrupted_in = match scope.permission() {
        Permission::Interrupted => scope.core().tree.clock_version(),
        _ => 0,
    };
    park_at(scope, item, place, is_overdue, interrupted_in);
}

/// Parks an item that already has a place. The arguments become the fields of [`Parked`].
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

/// Parks the wake of a coroutine whose scope is `Blocked`. The wake is not overdue.
pub(in crate::runtime) fn park_wake(task: Task) {
    // The coroutine may be new, and so change which coroutines a skip is waiting for.
    task.scope().recheck_skips();
    park(&Rc::clone(task.scope()), ParkedItem::Wake(task), false);
}

/// Parks a wake that has reached the front of the ready queue while its scope may not run. Without
/// the stop, the coroutine would have run in this frame, so the wake is overdue.
pub(crate) fn park_interrupted_wake(task: Task) {
    park(&Rc::clone(task.scope()), ParkedItem::Wake(task), true);
}

/// Parks the turn of a due wait in `scope`, which [`blocker_of_turn`] has named.
///
/// A timer becomes `Parked`, and stays unready for the coroutine that last polled it. That is how a
/// race between two timers keeps its winner. A frame wait becomes `Arrived`, which is ready,
/// because a frame wait is ready from the start of its frame with or without a pause.
///
/// [`blocker_of_turn`]: super::permission::blocker_of_turn
pub(crate) fn park_turn(scope: &Rc<Node>, entry: Entry) {
    entry.slot.set_state(match entry.slot.state() {
        State::Due | State::Parked => State::Parked,
        _ => State::Arrived,
    });
    park(scope, ParkedItem::Turn(entry), true);
}

/// Removes the waits of stopped scopes from a frame list, so that the next frame does not end them.
/// The current filter must include the scope that the list belongs to.
///
/// Such a wait is not due yet, so it is not parked. It becomes a deadline one frame ahead on its
/// scope's clock, where it costs nothing while that clock stands still. The list is searched only
/// if some scope has been stopped since the last call.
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

    let stops = core.tree.stop_count();
    if frame_list.checked_at.replace(stops) != stops && core.slow_paths.has(SlowPath::MayBeBlocked)
    {
        slow(frame_list);
    }
}

/// Parks the blocked waits at the front of the queue for a phase or for the budget. Returns the
/// number of the first wait that may run, and leaves that wait at the front. Waits are numbered in
/// the order in which they began.
pub(crate) fn first_that_may_run(queue: &WaitList) -> Option<u64> {
    loop {
        let entry = queue.pop()?;
        let Some(scope) = blocker_in_queue(&entry.slot) else {
            let number = entry.number;
            queue.unpop(entry);
            return Some(number);
        };
        park(&scope, ParkedItem::QueuedWait(entry), false);
    }
}

/// Adds a wake to the ready queue and calls the host's wake hook, or parks the wake if its scope is
/// `Blocked`. The caller has set the coroutine's `QUEUED` bit.
#[inline(never)]
pub(crate) fn queue_or_park(core: &Core, task: Task) {
    // The wake of an `Interrupted` scope is queued, and is parked only when it reaches the front of
    // the queue. Parking it now would put it ahead of the scope's turns that this frame has yet to
    // reach.
    if task.scope().permission() == Permission::Blocked {
        return park_wake(task);
    }
    core.queue.push(task);
    call_wake_hook(core);
}
