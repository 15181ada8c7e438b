//! Takes parked work out of its scopes and puts it back in order, so that a pause only delays.
//!
//! Work is released when a pause ends ([`release_parked`]), and when a pass begins for scopes that
//! earlier passes left out ([`gather_parked`]). Both end in [`deliver`], which sends each item
//! one of these ways:
//!
//! | Item | Goes to | Runs |
//! |---|---|---|
//! | Overdue work, and each wake whose place is before that of an overdue item | The [`Overdue`] queue | Before all other work, and before the scope's clock moves |
//! | Any other wake | The back of the ready queue | When it reaches the front of that queue, or before stage 1 of a frame if a pause made it miss a pass |
//! | A wait for a phase or the budget | Its old place in its queue | At its turn |
//! | A reminder that a scope is skipping or fast-forwarding | The scopes to check for extra frames | Resumes no coroutine itself |

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::{Parked, ParkedItem, park_at, queue_or_park};
use crate::runtime::pause::permission::{Permission, blocker};
use crate::runtime::scope::node::Node;
use crate::runtime::task::queue::call_wake_hook;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::list::rejoin_queue;
use crate::runtime::wait::next_frame::FrameList;

/// The executor's queue of overdue work that has been released and has not run yet.
/// `SlowPath::Overdue` is on while the queue may have items, which makes the run loop call
/// [`next_overdue`] before any other resume.
#[derive(Default)]
pub(crate) struct Overdue {
    /// In the order of their places, unless `is_unsorted` is true.
    items: RefCell<VecDeque<Parked>>,
    /// True while `items` must be sorted before the next item is taken. That happens when two
    /// pauses end one after the other, and the second releases earlier work than the first.
    is_unsorted: Cell<bool>,
    /// How many items have been given a new place so far. It supplies the second number of
    /// [`Parked::place`].
    pub parked_count: Cell<u64>,
    /// Scratch memory for the items that are being released. Empty between calls.
    spare_items: Cell<Vec<Parked>>,
    /// Scratch memory for [`sort_out_queue`]. Empty between calls.
    spare_tasks: Cell<Vec<Task>>,
}

impl Overdue {
    /// Whether the queue has an item that could run now.
    #[inline]
    pub fn has_work(&self) -> bool {
        let items = self.items.borrow();
        !items.is_empty()
            && (items.iter()).any(|parked| parked.is_live() && blocker(&parked.item).is_none())
    }

    /// Discards all items, for an executor that has been dropped.
    pub(in crate::runtime) fn clear(&self) {
        self.items.take();
        self.shrink_to_fit();
    }

    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.items.borrow_mut().retain(Parked::is_live);
        self.items.borrow_mut().shrink_to_fit();
        self.spare_items.take();
        self.spare_tasks.take();
    }

    #[cfg(debug_assertions)]
    pub fn for_each(&self, visit: impl FnMut(&Parked)) {
        self.items.borrow().iter().for_each(visit);
    }
}

/// Releases the work that is parked in and below a scope that has just ceased to be paused or
/// manual. Work that is still blocked for another reason stays parked, or is parked again.
#[inline]
pub(crate) fn release_parked(scope: &Rc<Node>) {
    if scope.has_parked() || scope.has_own_frame_list() {
        release_parked_slow(scope);
    }
}

#[inline(never)]
fn release_parked_slow(scope: &Rc<Node>) {
    if scope.is_held_by_pause() {
        // Another pause still holds the scope. Link the scope, so that the end of that pause finds
        // the work.
        return scope.link();
    }
    let core = scope.core();
    let mut items = core.overdue.spare_items.take();
    scope.take_parked(&mut items, |_| {});
    if scope.has_own_frame_list() {
        scope.link();
    }
    deliver(core, items, Some(scope.stopped_at()));
}

/// Prepares a pass for `base` and its descendants. The caller must have set the pass's filter.
///
/// Afterwards the ready queue and the overdue queue hold all the wakes and turns that the pass can
/// take, and the wakes of `Blocked` scopes have moved from the ready queue to their scopes. The
/// frame lists of the linked descendants of `base` are added to `frame_lists`.
#[inline(never)]
pub(crate) fn gather_parked(base: &Rc<Node>, frame_lists: &mut Vec<Rc<FrameList>>) {
    let core = base.core();
    let mut items = core.overdue.spare_items.take();
    match base.is_held_by_pause() {
        // This is a step of a manual scope under a pause. Its work stays where it is, because
        // taking the work out and parking it again could change its order or make it overdue.
        true => base.note_pause_in_parked(),
        false => base.take_parked(&mut items, |frame_list| frame_lists.push(frame_list)),
    }
    // Released work and queued wakes must run in one common order, so they are sorted together.
    // A `ParkedItem::Scene` resumes no coroutine, so it alone is no reason to sort.
    let must_merge = (items.iter()).any(|parked| !matches!(parked.item, ParkedItem::Scene(_)));
    sort_out_queue(core, |task, place| match must_merge {
        false => core.queue.push(task),
        true => items.push(Parked {
            item: ParkedItem::Wake(task),
            place,
            is_overdue: false,
            paused_since: None,
            interrupted_in: 0,
        }),
    });
    // A step can ignore a pause on `base` or an ancestor, and then treats that pause as ended. An
    // item that was parked before the pause began, say because its scope is manual, has no
    // `paused_since`. The pause has held that item too, so `deliver` needs the pause's start.
    let pauses = base.path_to_root().filter(|node| node.is_paused());
    let paused_at = must_merge.then(|| pauses.map(Node::stopped_at).min());
    deliver(core, items, paused_at.flatten());
}

/// Empties the ready queue. Parks the wakes of `Blocked` scopes, and passes each other wake to
/// `accept` with its place.
fn sort_out_queue(core: &Core, mut accept: impl FnMut(Task, (u64, u64))) {
    if core.queue.is_empty() {
        return;
    }
    let mut tasks = core.overdue.spare_tasks.take();
    let first = core.queue.take_into(&mut tasks);
    for (task, place) in tasks.drain(..).zip(first..) {
        // This wake sorts after all items that were parked before it was queued.
        let place = (place, u64::MAX);
        // The wake of an `Interrupted` scope is accepted. It is parked as overdue when it reaches
        // the front of the queue.
        if task.scope().permission() != Permission::Blocked {
            accept(task, place);
        } else if !task.has(bit::ENDED) {
            park_at(
                &Rc::clone(task.scope()),
                ParkedItem::Wake(task),
                place,
                false,
                0,
            );
        }
    }
    core.overdue.spare_tasks.set(tasks);
}

/// Sorts items that have been taken from their scopes, and sends each to its queue, as in the table
/// at the top of this file. Calls the host's wake hook if a wake or a turn can now run.
///
/// `paused_at` is the logical time at which the pause that is now ending began. It stands in for
/// `paused_since` in the items that were already parked by then.
fn deliver(core: &Core, mut items: Vec<Parked>, paused_at: Option<u64>) {
    items.sort_unstable_by_key(|parked| parked.place);
    // Every item up to the last overdue item is treated as overdue. Otherwise a wake would be
    // overtaken by a turn that was parked after it.
    let overdue_end =
        (items.iter().rposition(|parked| parked.is_overdue)).map_or(0, |last| last + 1);
    // The wake hook is user code, and could end another pause. Turn it off until all of these items
    // are in their queues, so that two releases cannot interleave.
    let has_hook = core.slow_paths.has(SlowPath::Hook);
    core.slow_paths.set(SlowPath::Hook, false);
    let mut has_work = false;
    for (index, parked) in items.drain(..).enumerate() {
        let since = parked.paused_since.or(paused_at);
        match parked.item {
            ParkedItem::QueuedWait(entry) => rejoin_queue(entry),
            ParkedItem::Scene(note) => {
                has_work |= note.scope().inspect(Node::list_to_check).is_some()
            }
            _ if index < overdue_end => has_work |= push_overdue(core, parked),
            ParkedItem::Turn(_) => unreachable!("a turn is overdue"),
            ParkedItem::Wake(task) => {
                // A wake that has missed a pass because of a pause is marked `DELAYED`, and runs
                // before stage 1 of the next frame. Without the pause it would have run before that
                // frame, so it must not lose a race to that frame's waits.
                if task.has(bit::DELAYED)
                    || since.is_some_and(|since| since < core.tree.logical_time())
                {
                    core.queue.mark_delayed(&task);
                }
                has_work |= task.scope().may_run();
                queue_or_park(core, task);
            }
        }
    }
    core.overdue.spare_items.set(items);
    core.slow_paths.set(SlowPath::Hook, has_hook);
    if has_work {
        call_wake_hook(core);
    }
}

/// Adds an item to the overdue queue. Returns false if the item is still blocked, and has been
/// parked again instead.
fn push_overdue(core: &Core, parked: Parked) -> bool {
    let Some(parked) = park_again_if_blocked(parked) else {
        return false;
    };
    let overdue = &core.overdue;
    let mut items = overdue.items.borrow_mut();
    if items.back().is_some_and(|last| last.place > parked.place) {
        overdue.is_unsorted.set(true);
    }
    items.push_back(parked);
    core.slow_paths.set(SlowPath::Overdue, true);
    core.has_housekeeping.set(true);
    true
}

/// Returns the item if it may run now. Otherwise parks it as overdue, with its old place, in the
/// scope that blocks it.
fn park_again_if_blocked(parked: Parked) -> Option<Parked> {
    let Some(scope) = blocker(&parked.item) else {
        return Some(parked);
    };
    park_at(
        &scope,
        parked.item,
        parked.place,
        true,
        parked.interrupted_in,
    );
    None
}

/// Takes the first overdue item that can run now. The caller must run the item at once.
///
/// Items are checked one at a time, because an earlier item may have paused a scope again or
/// dropped a wait. The scope of the item's coroutine is set back to its last frame, so that the
/// coroutine sees that frame's `delta()`.
pub(crate) fn next_overdue(core: &Core) -> Option<ParkedItem> {
    let overdue = &core.overdue;
    if overdue.is_unsorted.take() {
        let mut items = overdue.items.borrow_mut();
        (items.make_contiguous()).sort_unstable_by_key(|parked| parked.place);
    }
    let items = std::iter::from_fn(|| overdue.items.borrow_mut().pop_front());
    let next = items
        .filter(Parked::is_live)
        .find_map(park_again_if_blocked);
    core.slow_paths.set(SlowPath::Overdue, next.is_some());
    let parked = next?;
    core.tree.begin_finishing();
    let task = match &parked.item {
        ParkedItem::Wake(task) => Some(task.clone()),
        ParkedItem::Turn(entry) | ParkedItem::QueuedWait(entry) => entry.slot.live_poller(),
        ParkedItem::Scene(_) => None,
    };
    task.inspect(|task| task.scope().return_to_last_frame(parked.interrupted_in));
    Some(parked.item)
}
