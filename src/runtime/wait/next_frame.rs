//! The lists of waits that have no deadline, and that each frame takes.
//!
//! One *lane* serves the whole executor, so that a frame takes all of them at once, in order. A scope
//! that is stepped by itself gets a lane of its own, so that a step costs only what is in the scope.
//!
//! Waits for the next frame.
//!
//! Such a wait is listed in its lane. If its scope is stopped, or could not find it again, it is
//! *parked* instead: filed as a deadline one frame ahead, where it costs nothing until then.
//!
//! Moves a scope's waits into a lane of its own, and out again.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::cells::{cloned, look, sweep_and_push};
use crate::raw::CellVec;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::take_out_stopped_frame_waits;
use crate::runtime::pause::permission::count_blocking_scope;
use crate::runtime::scope::deadlines::{Axis, file_as_frame_deadline};
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::list::{Entry, WaitList, join_queue, rejoin_queue};
use crate::runtime::wait::{Place, State, Wait, order};
use crate::values::WaitKind;

/// A lane that no step has used for this many ticks is given up, and its scope is as fast as before.
const IDLE_TICKS: u64 = 64;

#[derive(Default)]
pub(crate) struct FrameList {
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

pub(in crate::runtime) type OwnFrameList = Cell<Option<Rc<FrameList>>>;

#[derive(Default)]
pub(crate) struct FrameLists {
    main: FrameList,
    /// The lanes that are given up once they are idle: those of scopes that are not manual.
    watched: RefCell<Vec<Weak<FrameList>>>,
    is_watching: Cell<bool>,
    /// The waits that this frame has taken are not ready yet: the wakes that a pause delayed go first.
    are_held: Cell<bool>,
}

impl FrameList {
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

    pub(in crate::runtime) fn clear(&self) {
        self.next_frame.take();
        self.budget.clear();
    }

    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.next_frame.edit(|entries| {
            entries.retain(Entry::is_live);
            entries.shrink_to_fit();
        });
        self.budget.shrink_to_fit();
    }
}

impl Tree {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn main_frame_list(&self) -> &FrameList {
        &self.frame_lists.main
    }

    pub fn is_watching_frame_lists(&self) -> bool {
        self.frame_lists.is_watching.get()
    }

    /// Whether this tick is to call [`Self::take_idle_frame_lists`].
    #[inline]
    pub fn should_look_for_idle_frame_lists(&self) -> bool {
        self.is_watching_frame_lists() && self.ticks() % IDLE_TICKS == 0
    }

    /// The scopes whose lanes have not been used since the last call.
    pub fn take_idle_frame_lists(&self) -> Vec<Rc<Node>> {
        let (mut watched, mut idle) = (self.frame_lists.watched.borrow_mut(), Vec::new());
        watched.retain(|frame_list| {
            let Some(frame_list) = frame_list.upgrade() else {
                return false;
            };
            let scope = frame_list
                .scope
                .upgrade()
                .filter(|scope| !scope.is_manual());
            let is_used = frame_list.is_in_use.take();
            idle.extend(scope.clone().filter(|_| !is_used));
            scope.is_some() && is_used
        });
        self.frame_lists.is_watching.set(!watched.is_empty());
        idle
    }
}

impl Node {
    #[inline]
    pub fn own_frame_list(&self) -> Option<Rc<FrameList>> {
        cloned(&self.any_detail()?.frame_list)
    }

    #[inline]
    pub fn has_own_frame_list(&self) -> bool {
        (self.any_detail())
            .is_some_and(|detail| look(&detail.frame_list, |frame_list| frame_list.is_some()))
    }

    /// Its own lane, if it has one, which a step is about to use.
    #[inline]
    pub fn use_frame_list(&self) -> Option<Rc<FrameList>> {
        self.own_frame_list()
            .inspect(|frame_list| frame_list.is_in_use.set(true))
    }

    /// Gives it an empty lane. The caller must move its waits there.
    pub fn add_frame_list(self: &Rc<Self>) -> Rc<FrameList> {
        let frame_list = Rc::new(FrameList {
            scope: Rc::downgrade(self),
            is_in_use: Cell::new(true),
            ..FrameList::default()
        });
        self.detail().frame_list.set(Some(Rc::clone(&frame_list)));
        count_blocking_scope(self.core(), 1);
        self.update_pace_flag();
        self.watch_frame_list();
        frame_list
    }

    /// Has its lane given up once it is idle, unless it is manual.
    pub fn watch_frame_list(&self) {
        if let Some(frame_list) = self.own_frame_list().filter(|_| !self.is_manual()) {
            let frame_lists = &self.core().tree.frame_lists;
            let is_live = |frame_list: &Weak<FrameList>| frame_list.strong_count() != 0;
            sweep_and_push(
                &mut frame_lists.watched.borrow_mut(),
                Rc::downgrade(&frame_list),
                is_live,
            );
            frame_lists.is_watching.set(true);
            self.core().has_housekeeping.set(true);
        }
    }

    /// Takes its lane away. The caller must find other places for the waits in it.
    pub fn remove_frame_list(&self) -> Option<Rc<FrameList>> {
        let frame_list = self.any_detail()?.frame_list.take()?;
        count_blocking_scope(self.core(), -1);
        (self.core().slow_paths).set(SlowPath::ChangedInFrame, self.core().is_running.get());
        self.update_pace_flag();
        Some(frame_list)
    }
}

pub(crate) const IN_FRAME_LIST: State = State::Waiting(Place::NextFrame);

/// Lists a wait that begins now.
pub(crate) fn list_for_next_frame(wait: Wait) {
    let scope = wait.scope();
    wait.set_order(order::next());
    if !scope.core().is_open() {
        // Nobody would ever empty the list.
        wait.set_state(State::Waiting(Place::Nowhere));
    } else if scope.is_closed() || wait.bits().get() & bit::ENDED != 0 || !scope.may_run() {
        deadlines::insert(&wait, Axis::Frames, 1);
    } else {
        wait.set_state(IN_FRAME_LIST);
        scope.with_frame_list(|frame_list| frame_list.push_frame_wait(wait.clone().into_entry()));
    }
}

/// Lists the wait in a coroutine's header if it is only marked, before a later one can be listed.
#[inline]
pub(crate) fn list_marked_wait(task: &Task) {
    if task.slot().state() == State::Waiting(Place::Marked) {
        list_for_next_frame(task.slot().clone());
    }
}

/// For a live coroutine whose poll has left a mark, and that was admitted when that poll began.
/// The caller has made its wait [`IN_FRAME_LIST`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn frame_list_entry(task: Task) -> Entry {
    let (slot, number) = (task.into_slot(), order::next());
    slot.set_order(number);
    Entry { number, slot }
}

/// Lists that entry, in whichever lane it belongs.
#[inline]
pub(crate) fn add_to_nearest_frame_list(core: &Core, task: Task) {
    let frame_list = task.scope().nearest_frame_list();
    let frame_list = frame_list.as_deref().unwrap_or(core.tree.main_frame_list());
    frame_list.push_frame_wait(frame_list_entry(task));
}

/// Whether a frame has taken a wait that was listed.
fn is_taken(wait: &Wait) -> bool {
    wait.order()
        < wait
            .scope()
            .with_frame_list(|frame_list| frame_list.frame_began.get())
}

/// Whether a wait that was listed is ready.
pub(crate) fn has_arrived(wait: &Wait) -> bool {
    is_taken(wait) && !wait.scope().core().tree.frame_lists.are_held.get()
}

pub(crate) fn hold_frame_waits(core: &Core, are_held: bool) {
    core.tree.frame_lists.are_held.set(are_held);
}

/// For a wait that its scope or its lane is about to lose sight of.
pub(crate) fn unlist_frame_wait(wait: &Wait) {
    match wait.state() {
        IN_FRAME_LIST if is_taken(wait) => wait.set_state(State::Arrived),
        IN_FRAME_LIST => file_as_frame_deadline(wait),
        _ => {}
    }
}

/// Whether the next frame of such a lane has a wait to end.
pub(crate) fn has_live_frame_wait(core: &Core, frame_list: &FrameList) -> bool {
    take_out_stopped_frame_waits(core, frame_list);
    frame_list.edit_frame_waits(|entries| {
        while entries.last().is_some_and(|last| !last.is_live()) {
            entries.pop();
        }
        !entries.is_empty()
    })
}

/// The lane of a scope that is to be stepped. Making it visits the scope's coroutines once.
#[inline]
pub(crate) fn open_own_frame_list(scope: &Rc<Node>) -> Rc<FrameList> {
    scope
        .use_frame_list()
        .unwrap_or_else(|| add_own_frame_list(scope))
}

#[cold]
fn add_own_frame_list(scope: &Rc<Node>) -> Rc<FrameList> {
    let above = scope.nearest_frame_list();
    let frame_list = scope.add_frame_list();
    let mut entries = Vec::new();
    let nodes = scope.subtree(|child| !child.has_own_frame_list());
    for wait in nodes.iter().flat_map(|node| node.all_waits()) {
        rejoin_if_for_budget(&wait);
        if wait.has_state(IN_FRAME_LIST) {
            wait.leave_lists();
            entries.push(wait.into_entry());
        }
    }
    // A wait that has moved is in the line of its last poller, which may not know of it any more.
    let core = scope.core();
    if core.budget.has_moved_waits.get() {
        let above = above.as_deref().unwrap_or(core.tree.main_frame_list());
        above.budget().drain(rejoin_queue);
    }
    entries.sort_unstable_by_key(|entry| entry.number);
    for entry in entries {
        frame_list.push_frame_wait(entry);
    }
    frame_list
}

fn rejoin_if_for_budget(wait: &Wait) {
    if wait.has_state(State::Waiting(Place::TurnQueue)) && wait.kind() == WaitKind::Budget {
        join_queue(wait);
    }
}

/// Gives up a scope's lane, if it has one.
pub(crate) fn close_own_frame_list(scope: &Node) {
    let Some(frame_list) = scope.remove_frame_list() else {
        return;
    };
    let mut entries = Vec::new();
    frame_list.swap_frame_waits(&mut entries);
    for entry in entries.iter().filter(|entry| entry.is_live()) {
        file_as_frame_deadline(&entry.slot);
    }
    frame_list.budget().drain(rejoin_queue);
}
