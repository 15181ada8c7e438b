//! Waits for the next frame, and the frame lists that hold them.
//!
//! These are the commonest waits, so they have no deadline to sort by. Each is pushed onto a
//! [`FrameList`], and a frame takes the whole list at once.
//!
//! # Which list
//!
//! The executor has one *main* frame list. A scope that is stepped or skipped gets a list of its
//! own, so that a step costs only what is in that scope. A wait goes in the list of the nearest
//! scope at or above its own that has one, and otherwise in the main list.
//!
//! A scope whose own list has waits must be *linked*: `Node::link` records it in its ancestors, so
//! that a tick finds the list without visiting every scope. While any scope has its own list,
//! resumes take a slower path. So a list that no step uses any more is closed again.
//!
//! # Marks
//!
//! The usual `next_frame()` does not push an entry itself. It sets the slot in its coroutine's
//! header to [`Place::Marked`]. When the poll returns, the run loop has the list and a reference to
//! the coroutine at hand, and pushes the entry.
//!
//! # Waits that are filed as deadlines
//!
//! In two cases, a wait for the next frame is filed among its scope's deadlines, one frame ahead:
//!
//! - Its scope may not run, for example because it is paused. As a deadline, the wait costs nothing
//!   until the scope has its next frame.
//! - Its scope is closed, or it is in the header of a coroutine that has ended. A scope that gets
//!   its own list collects its waits by visiting its open scopes and live coroutines, and would
//!   miss this one.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::cells::{cloned, look, sweep_and_push};
use crate::raw::CellVec;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::take_out_stopped_frame_waits;
use crate::runtime::pause::permission::count_own_frame_list;
use crate::runtime::scope::deadlines::{Axis, file_as_frame_deadline};
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::list::{Entry, WaitList, join_queue, rejoin_queue};
use crate::runtime::wait::{Place, State, Wait, order};
use crate::values::WaitKind;

/// Every this many ticks, the scopes' own frame lists that no step has used since the last check
/// are closed.
const IDLE_TICKS: u64 = 64;

/// The waits for the next frame and for the time budget, of the whole executor or of one scope and
/// those below it.
#[derive(Default)]
pub(crate) struct FrameList {
    /// The waits for the next frame, in the order of their numbers.
    next_frame: CellVec<Entry>,
    /// The [`order`] number at which a frame last took this list. A wait of this list with a lower
    /// number was taken then, so its frame has begun.
    pub frame_began: Cell<u64>,
    /// What `Tree::stop_count` gave when the list was last cleared of the waits of paused and manual
    /// scopes. While that count is unchanged, the list needs no new search.
    pub checked_at: Cell<u64>,
    /// The turn queue of the waits for the time budget.
    budget: WaitList,
    /// The scope whose own list this is. For the main list it points to nothing.
    scope: Weak<Node>,
    /// A step has used this list since the last check for idle lists.
    is_in_use: Cell<bool>,
    /// This list is among those that are checked for being idle.
    is_watched: Cell<bool>,
}

/// Where a scope stores its own frame list, if it has one.
pub(in crate::runtime) type OwnFrameList = Cell<Option<Rc<FrameList>>>;

/// The main frame list, and what one executor knows of the others.
#[derive(Default)]
pub(crate) struct FrameLists {
    main: FrameList,
    /// The lists that are to be closed once they are idle. A manual scope or a skipping scope keeps
    /// its list, so the next check removes that list from `watched` without closing it.
    watched: RefCell<Vec<Weak<FrameList>>>,
    /// `watched` is not empty.
    is_watching: Cell<bool>,
    /// The frame has taken its waits, but they do not count as ready yet. This is set at the start
    /// of a frame: during `Runner::do_housekeeping`, and while the frame resumes the coroutines
    /// whose wakes a pause has delayed. Those wakes are older than the frame, and must win a race
    /// against `next_frame()`.
    are_held: Cell<bool>,
    /// At some time, a wait for the budget was polled by a coroutine outside the scope in which the
    /// wait began. From then on, a scope that gets its own frame list cannot find all of its budget
    /// waits by visiting its members.
    pub has_moved_budget_waits: Cell<bool>,
}

impl FrameList {
    /// Whether the list has no entries, live or stale, for the next frame or for the budget.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.next_frame.is_empty() && self.budget.is_empty()
    }

    /// Like [`Self::push_frame_wait`], for a loop that pushes many. If this is a scope's own list,
    /// the caller must link the scope after the loop.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_frame_wait_unlinked(&self, entry: Entry) {
        (self.next_frame).push_or(entry, |entries, entry| {
            sweep_and_push(entries, entry, Entry::is_live);
        });
    }

    /// Adds a wait for the next frame. Its number must be above all that are in the list.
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

    /// Whether there are entries for the next frame. They may all be stale.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_frame_waits(&self) -> bool {
        !self.next_frame.is_empty()
    }

    /// Links the list's scope, so that a tick or a step of a scope above finds these waits. Does
    /// nothing for the main list.
    #[inline(never)]
    fn link(&self) {
        self.scope.upgrade().inspect(Node::link);
    }

    /// Moves all waits for the next frame into `entries`, which must be empty. The list takes over
    /// the allocation of `entries`.
    #[inline]
    pub fn swap_frame_waits(&self, entries: &mut Vec<Entry>) {
        self.next_frame.swap(entries);
    }

    /// Calls `f` with the entries for the next frame. `f` must not add a wait to this list.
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

    /// Whether some scope may have a frame list that is to be closed once it is idle.
    pub fn is_watching_frame_lists(&self) -> bool {
        self.frame_lists.is_watching.get()
    }

    /// Whether this tick is to call [`Self::take_idle_frame_lists`].
    #[inline]
    pub fn should_look_for_idle_frame_lists(&self) -> bool {
        self.is_watching_frame_lists() && self.ticks() % IDLE_TICKS == 0
    }

    /// The scopes whose own frame lists no step has used since the last call. They are watched no
    /// longer, and the caller must pass each to [`close_own_frame_list`].
    pub fn take_idle_frame_lists(&self) -> Vec<Rc<Node>> {
        let (mut watched, mut idle) = (self.frame_lists.watched.borrow_mut(), Vec::new());
        watched.retain(|frame_list| {
            let Some(frame_list) = frame_list.upgrade() else {
                return false;
            };
            let scope = frame_list
                .scope
                .upgrade()
                .filter(|scope| !scope.keeps_frame_list());
            let is_used = frame_list.is_in_use.take();
            idle.extend(scope.clone().filter(|_| !is_used));
            frame_list.is_watched.set(scope.is_some() && is_used);
            frame_list.is_watched.get()
        });
        self.frame_lists.is_watching.set(!watched.is_empty());
        idle
    }
}

impl Node {
    /// Whether the scope keeps its own frame list however long no step uses it. A manual scope does,
    /// and so does a scope that is skipping.
    fn keeps_frame_list(&self) -> bool {
        self.is_manual() || self.is_scene()
    }

    #[inline]
    pub fn own_frame_list(&self) -> Option<Rc<FrameList>> {
        cloned(&self.any_detail()?.frame_list)
    }

    #[inline]
    pub fn has_own_frame_list(&self) -> bool {
        (self.any_detail())
            .is_some_and(|detail| look(&detail.frame_list, |frame_list| frame_list.is_some()))
    }

    /// The scope's own frame list, if it has one. Notes that the list is not idle.
    #[inline]
    pub fn use_frame_list(&self) -> Option<Rc<FrameList>> {
        self.own_frame_list()
            .inspect(|frame_list| frame_list.is_in_use.set(true))
    }

    /// Gives the scope an empty frame list of its own. The caller must move the scope's waits
    /// there.
    pub fn add_frame_list(self: &Rc<Self>) -> Rc<FrameList> {
        let frame_list = Rc::new(FrameList {
            scope: Rc::downgrade(self),
            is_in_use: Cell::new(true),
            ..FrameList::default()
        });
        self.detail().frame_list.set(Some(Rc::clone(&frame_list)));
        // This turns off the shortcuts which assume that every wait belongs in the main list.
        count_own_frame_list(self.core(), 1);
        self.update_pace_flag();
        self.watch_frame_list();
        frame_list
    }

    /// Arranges for the scope's own frame list to be closed once it is idle. Does nothing if the
    /// scope is manual, is skipping, or has no list.
    pub fn watch_frame_list(&self) {
        let own = self.own_frame_list().filter(|_| !self.keeps_frame_list());
        if let Some(frame_list) = own.filter(|list| !list.is_watched.replace(true)) {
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

    /// Takes the scope's own frame list away. The caller must file the waits in it elsewhere.
    pub fn remove_frame_list(&self) -> Option<Rc<FrameList>> {
        let frame_list = self.any_detail()?.frame_list.take()?;
        count_own_frame_list(self.core(), -1);
        // A loop that is giving turns may still be pushing new waits onto this list, and must stop.
        (self.core().slow_paths).set(SlowPath::ChangedInFrame, self.core().is_running.get());
        self.update_pace_flag();
        Some(frame_list)
    }
}

/// The state of a wait that is in a frame list, or that the present frame has taken from one.
pub(crate) const IN_FRAME_LIST: State = State::Waiting(Place::NextFrame);

/// Gives a wait a new number, and files it for the next frame of its scope: in a frame list if
/// possible, and otherwise as a deadline.
pub(crate) fn list_for_next_frame(wait: Wait) {
    let scope = wait.scope();
    wait.set_order(order::next());
    if !scope.core().is_open() {
        // The executor has been dropped, and nothing would ever empty the list.
        wait.set_state(State::Waiting(Place::Nowhere));
    } else if scope.is_closed() || wait.bits().get() & bit::ENDED != 0 || !scope.may_run() {
        deadlines::insert(&wait, Axis::Frames, 1);
    } else {
        wait.set_state(IN_FRAME_LIST);
        scope.with_frame_list(|frame_list| frame_list.push_frame_wait(wait.clone().into_entry()));
    }
}

/// Files the wait in a coroutine's header now, if it is only marked. A marked wait has no number
/// yet, so call this before the same poll begins another frame wait, which would overtake it.
#[inline]
pub(crate) fn list_marked_wait(task: &Task) {
    if task.slot().state() == State::Waiting(Place::Marked) {
        list_for_next_frame(task.slot().clone());
    }
}

/// Numbers the wait that a poll has marked, and turns the reference to the coroutine into its
/// entry.
///
/// The coroutine must be alive, and its scope must have been allowed to run when the poll began.
/// The caller has set the state to [`IN_FRAME_LIST`], and must push the entry.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn frame_list_entry(task: Task) -> Entry {
    let (slot, number) = (task.into_slot(), order::next());
    slot.set_order(number);
    Entry { number, slot }
}

/// Makes a [`frame_list_entry`], and pushes it onto the list that the coroutine's scope uses.
#[inline]
pub(crate) fn add_to_nearest_frame_list(core: &Core, task: Task) {
    // Try the scope's own list first, or for a plain scope its parent's. `nearest_frame_list` reads
    // the scope's cached permission, which has to be recomputed in each new step.
    let scope = task.scope().detailed();
    let frame_list = scope
        .own_frame_list()
        .or_else(|| scope.nearest_frame_list());
    let frame_list = frame_list.as_deref().unwrap_or(core.tree.main_frame_list());
    frame_list.push_frame_wait(frame_list_entry(task));
}

/// Whether a frame has taken this wait, whose state is [`IN_FRAME_LIST`], out of its list.
fn is_taken(wait: &Wait) -> bool {
    wait.order()
        < wait
            .scope()
            .with_frame_list(|frame_list| frame_list.frame_began.get())
}

/// Whether a wait whose state is [`IN_FRAME_LIST`] is ready.
pub(crate) fn has_arrived(wait: &Wait) -> bool {
    is_taken(wait) && !wait.scope().core().tree.frame_lists.are_held.get()
}

/// Sets [`FrameLists::are_held`].
pub(crate) fn hold_frame_waits(core: &Core, are_held: bool) {
    core.tree.frame_lists.are_held.set(are_held);
}

/// Makes a wait independent of any frame list, because its scope is closing or the coroutine whose
/// header it is in has ended. Does nothing to a wait that is not [`IN_FRAME_LIST`].
///
/// A wait that the present frame has taken keeps its turn. Any other becomes a deadline.
pub(crate) fn unlist_frame_wait(wait: &Wait) {
    match wait.state() {
        IN_FRAME_LIST if is_taken(wait) => wait.set_state(State::Arrived),
        IN_FRAME_LIST => file_as_frame_deadline(wait),
        _ => {}
    }
}

/// Whether the next frame has a wait to end in this list. The list's scope must be allowed to run.
///
/// On the way, the waits of paused and manual scopes are filed as deadlines, and stale entries at
/// the end are dropped.
pub(crate) fn has_live_frame_wait(core: &Core, frame_list: &FrameList) -> bool {
    take_out_stopped_frame_waits(core, frame_list);
    frame_list.edit_frame_waits(|entries| {
        while entries.last().is_some_and(|last| !last.is_live()) {
            entries.pop();
        }
        !entries.is_empty()
    })
}

/// The frame list of a scope that is about to be stepped. If the scope has none, this makes one,
/// which visits all of the scope's waits once.
#[inline]
pub(crate) fn open_own_frame_list(scope: &Rc<Node>) -> Rc<FrameList> {
    scope
        .use_frame_list()
        .unwrap_or_else(|| add_own_frame_list(scope))
}

/// Gives a scope its own frame list, and moves its frame waits and budget waits there from the list
/// above. They keep their order, and their old entries go stale.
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
    // A budget wait belongs in the queue of the coroutine that last polled it. If the wait began in
    // another scope, the loop above has missed it, so refile every wait in the budget queue of the
    // list above.
    let core = scope.core();
    if core.tree.frame_lists.has_moved_budget_waits.get() {
        let above = above.as_deref().unwrap_or(core.tree.main_frame_list());
        above.budget().drain(rejoin_queue);
    }
    entries.sort_unstable_by_key(|entry| entry.number);
    for entry in entries {
        frame_list.push_frame_wait(entry);
    }
    frame_list
}

/// Moves a wait for the budget to the queue of the frame list that its coroutine now uses.
fn rejoin_if_for_budget(wait: &Wait) {
    if wait.has_state(State::Waiting(Place::TurnQueue)) && wait.kind() == WaitKind::Budget {
        join_queue(wait);
    }
}

/// Closes a scope's own frame list, if it has one.
///
/// Its frame waits become deadlines, since pushing them onto the list above would break the order
/// of that list. Its budget waits move to the queue above, which sorts itself.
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
