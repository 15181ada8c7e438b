//! Keeps the work that a scope cannot take now, and releases it so that a pause only delays.
//!
//! Work that belongs to a frame which its scope has already had is *overdue*: turns, and the wakes
//! that a pause interrupted. It is released ahead of all else, and runs before the scope's clock
//! moves on. Other wakes go to the back of the ready queue.

use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::pause::parked::Item;
use crate::runtime::pause::parked::Kept;
use crate::runtime::pause::parked::keep_at;
use crate::runtime::pause::permission::Admission;
use crate::runtime::pause::permission::blocker;
use crate::runtime::scope::node::Node;
use crate::runtime::task::Task;
use crate::runtime::task::bit;
use crate::runtime::task::queue::call_wake_hook;
use crate::runtime::task::queue::enqueue;
use crate::runtime::wait::list::rejoin_queue;
use crate::runtime::wait::next_frame::Lane;
use std::cell::Cell;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;




/// The overdue work that has been released.
#[derive(Default)]
pub(crate) struct Overdue {
    items: RefCell<VecDeque<Kept>>,
    is_unsorted: Cell<bool>,
    /// How many items have ever been kept. It orders those with the same place in the queue.
    pub kept: Cell<u64>,
    /// Empty between calls, and kept for their capacity.
    spare_items: Cell<Vec<Kept>>,
    spare_tasks: Cell<Vec<Task>>,
}

impl Overdue {
    /// Whether any of it could run now.
    pub fn has_work(&self) -> bool {
        let items = self.items.borrow();
        (items.iter()).any(|kept| kept.is_live() && blocker(&kept.item).is_none())
    }

    pub(in crate::runtime) fn clear(&self) {
        self.items.take();
        self.shrink_to_fit();
    }

    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.items.borrow_mut().retain(Kept::is_live);
        self.items.borrow_mut().shrink_to_fit();
        self.spare_items.take();
        self.spare_tasks.take();
    }

    #[cfg(debug_assertions)]
    pub fn for_each(&self, visit: impl FnMut(&Kept)) {
        self.items.borrow().iter().for_each(visit);
    }
}










/// For a scope whose pause has ended, or that is manual no more.
#[inline]
pub(crate) fn release_parked(scope: &Rc<Node>) {
    if scope.has_kept() || scope.has_own_lane() {
        release_kept(scope);
    }
}

#[inline(never)]
fn release_kept(scope: &Rc<Node>) {
    if scope.is_held_by_pause() {
        // The end of that other pause is to find it.
        return scope.link();
    }
    let core = scope.core();
    let mut items = core.overdue.spare_items.take();
    scope.take_kept(&mut items, |_| {});
    if scope.has_own_lane() {
        scope.link();
    }
    deliver(core, items, Some(scope.stopped_at()));
}

/// Starts a pass for `base`. Afterwards the ready queue and the overdue work have all that the pass
/// can take, and the queue has nothing else. The lanes below `base` that have waits go to `lanes`.
#[inline(never)]
pub(crate) fn gather_parked(base: &Rc<Node>, lanes: &mut Vec<Rc<Lane>>) {
    let core = base.core();
    let mut items = core.overdue.spare_items.take();
    match base.is_held_by_pause() {
        // Nothing is released, so nothing may change its place or become overdue.
        true => base.note_pause_in_kept(),
        false => base.take_kept(&mut items, |lane| lanes.push(lane)),
    }
    let must_merge = !items.is_empty();
    sort_out_queue(core, |task, place| match must_merge {
        false => core.queue.push(task),
        true => items.push(Kept {
            item: Item::Wake(task),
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
fn sort_out_queue(core: &Core, mut admit: impl FnMut(Task, (u64, u64))) {
    if core.queue.is_empty() {
        return;
    }
    let mut tasks = core.overdue.spare_tasks.take();
    let first = core.queue.take_into(&mut tasks);
    for (task, place) in tasks.drain(..).zip(first..) {
        // After all that was kept before it was queued.
        let place = (place, u64::MAX);
        // One that was interrupted in this pass becomes overdue when its place comes.
        if task.scope().admission() != Admission::Shut {
            admit(task, place);
        } else if !task.has(bit::ENDED) {
            keep_at(&Rc::clone(task.scope()), Item::Wake(task), place, false, 0);
        }
    }
    core.overdue.spare_tasks.set(tasks);
}

/// Passes on items that have been taken from their scopes. A pause that has just ended, and began
/// at `paused_at`, may have stopped them.
fn deliver(core: &Core, mut items: Vec<Kept>, paused_at: Option<u64>) {
    items.sort_unstable_by_key(|kept| kept.place);
    // What was kept before something overdue must not run after it.
    let overdue = (items.iter().rposition(|kept| kept.is_overdue)).map_or(0, |last| last + 1);
    // The hook is user code, and must not release more in the middle of this.
    let has_hook = core.detours.has(Detour::Hook);
    core.detours.set(Detour::Hook, false);
    let mut has_work = false;
    for (index, kept) in items.drain(..).enumerate() {
        let since = kept.paused_since.or(paused_at);
        match kept.item {
            Item::Line(entry) => rejoin_queue(entry),
            _ if index < overdue => has_work |= push_overdue(core, kept),
            Item::Turn(_) => unreachable!("a turn is overdue"),
            Item::Wake(task) => {
                if task.has(bit::DELAYED) || since.is_some_and(|since| since < core.tree.moment()) {
                    core.queue.mark_delayed(&task);
                }
                has_work |= task.scope().is_admitted();
                enqueue(core, task);
            }
        }
    }
    core.overdue.spare_items.set(items);
    core.detours.set(Detour::Hook, has_hook);
    if has_work {
        call_wake_hook(core);
    }
}

/// Returns false if it had to be kept again.
fn push_overdue(core: &Core, kept: Kept) -> bool {
    let Some(kept) = keep_again_if_blocked(kept) else {
        return false;
    };
    let overdue = &core.overdue;
    let mut items = overdue.items.borrow_mut();
    if items.back().is_some_and(|last| last.place > kept.place) {
        overdue.is_unsorted.set(true);
    }
    items.push_back(kept);
    core.detours.set(Detour::Overdue, true);
    core.has_chores.set(true);
    true
}

fn keep_again_if_blocked(kept: Kept) -> Option<Kept> {
    let Some(scope) = blocker(&kept.item) else {
        return Some(kept);
    };
    keep_at(&scope, kept.item, kept.place, true, kept.interrupted_in);
    None
}

/// The first overdue item that can run now. Its coroutine's scope goes back to the item's frame.
pub(crate) fn next_overdue(core: &Core) -> Option<Item> {
    let overdue = &core.overdue;
    if overdue.is_unsorted.take() {
        let mut items = overdue.items.borrow_mut();
        (items.make_contiguous()).sort_unstable_by_key(|kept| kept.place);
    }
    let items = std::iter::from_fn(|| overdue.items.borrow_mut().pop_front());
    let next = items.filter(Kept::is_live).find_map(keep_again_if_blocked);
    core.detours.set(Detour::Overdue, next.is_some());
    let kept = next?;
    core.tree.begin_finishing();
    let task = match &kept.item {
        Item::Wake(task) => Some(task.clone()),
        Item::Turn(entry) | Item::Line(entry) => entry.slot.owner(),
    };
    task.inspect(|task| task.scope().return_to_last_frame(kept.interrupted_in));
    Some(kept.item)
}
