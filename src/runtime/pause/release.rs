//! Keeps the work that a scope cannot take now, and releases it so that a pause only delays.
//!
//! Work that belongs to a frame which its scope has already had is *overdue*: turns, and the wakes
//! that a pause interrupted. It is released ahead of all else, and runs before the scope's clock
//! moves on. Other wakes go to the back of the ready queue.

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

/// The overdue work that has been released.
#[derive(Default)]
pub(crate) struct Overdue {
    items: RefCell<VecDeque<Parked>>,
    is_unsorted: Cell<bool>,
    /// How many items have ever been kept. It orders those with the same place in the queue.
    pub parked: Cell<u64>,
    /// Empty between calls, and kept for their capacity.
    spare_items: Cell<Vec<Parked>>,
    spare_tasks: Cell<Vec<Task>>,
}

impl Overdue {
    /// Whether any of it could run now.
    pub fn has_work(&self) -> bool {
        let items = self.items.borrow();
        (items.iter()).any(|parked| parked.is_live() && blocker(&parked.item).is_none())
    }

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

/// For a scope whose pause has ended, or that is manual no more.
#[inline]
pub(crate) fn release_parked(scope: &Rc<Node>) {
    if scope.has_parked() || scope.has_own_frame_list() {
        release_parked_slow(scope);
    }
}

#[inline(never)]
fn release_parked_slow(scope: &Rc<Node>) {
    if scope.is_held_by_pause() {
        // The end of that other pause is to find it.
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

/// Starts a pass for `base`. Afterwards the ready queue and the overdue work have all that the pass
/// can take, and the queue has nothing else. The lanes below `base` that have waits go to `lanes`.
#[inline(never)]
pub(crate) fn gather_parked(base: &Rc<Node>, frame_lists: &mut Vec<Rc<FrameList>>) {
    let core = base.core();
    let mut items = core.overdue.spare_items.take();
    match base.is_held_by_pause() {
        // Nothing is released, so nothing may change its place or become overdue.
        true => base.note_pause_in_parked(),
        false => base.take_parked(&mut items, |frame_list| frame_lists.push(frame_list)),
    }
    let must_merge = !items.is_empty();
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
    // A step may override pauses that began after something was kept for another reason.
    let pauses = base.path_to_root().filter(|node| node.is_paused());
    let paused_at = must_merge.then(|| pauses.map(Node::stopped_at).min());
    deliver(core, items, paused_at.flatten());
}

/// Empties the ready queue: keeps the entries that are shut out, and gives `admit` the others.
fn sort_out_queue(core: &Core, mut accept: impl FnMut(Task, (u64, u64))) {
    if core.queue.is_empty() {
        return;
    }
    let mut tasks = core.overdue.spare_tasks.take();
    let first = core.queue.take_into(&mut tasks);
    for (task, place) in tasks.drain(..).zip(first..) {
        // After all that was kept before it was queued.
        let place = (place, u64::MAX);
        // One that was interrupted in this pass becomes overdue when its place comes.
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

/// Passes on items that have been taken from their scopes. A pause that has just ended, and began
/// at `paused_at`, may have stopped them.
fn deliver(core: &Core, mut items: Vec<Parked>, paused_at: Option<u64>) {
    items.sort_unstable_by_key(|parked| parked.place);
    // What was kept before something overdue must not run after it.
    let overdue = (items.iter().rposition(|parked| parked.is_overdue)).map_or(0, |last| last + 1);
    // The hook is user code, and must not release more in the middle of this.
    let has_hook = core.slow_paths.has(SlowPath::Hook);
    core.slow_paths.set(SlowPath::Hook, false);
    let mut has_work = false;
    for (index, parked) in items.drain(..).enumerate() {
        let since = parked.paused_since.or(paused_at);
        match parked.item {
            ParkedItem::TurnQueue(entry) => rejoin_queue(entry),
            _ if index < overdue => has_work |= push_overdue(core, parked),
            ParkedItem::Turn(_) => unreachable!("a turn is overdue"),
            ParkedItem::Wake(task) => {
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

/// Returns false if it had to be kept again.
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

/// The first overdue item that can run now. Its coroutine's scope goes back to the item's frame.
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
        ParkedItem::Turn(entry) | ParkedItem::TurnQueue(entry) => entry.slot.live_poller(),
    };
    task.inspect(|task| task.scope().return_to_last_frame(parked.interrupted_in));
    Some(parked.item)
}
