//! One scope, and the shape of the tree: making scopes, closing them, and walking up and down.
//!
//! A scope's state is split in two. [`Node`] is the small part that every scope needs. [`Detail`]
//! is allocated only when the scope first gets a child, or first needs a clock, a queue or a
//! setting of its own.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::{iter, slice};

use slab::Slab;

use crate::cells::{bump, look};
use crate::raw;
use crate::raw::List;
use crate::runtime::core::Core;
use crate::runtime::pause::Settings;
use crate::runtime::pause::parked::ParkedWork;
use crate::runtime::pause::permission::CachedPermission;
use crate::runtime::scope::clock::Clock;
use crate::runtime::scope::deadlines::Deadlines;
use crate::runtime::scope::members::Count;
use crate::runtime::skip::Skip;
use crate::runtime::task::{Record, Task};
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::next_frame::OwnFrameList;
use crate::values::{Name, ScopeId, Site};

/// The `key` of a closed scope: one that the user has dropped, or that is below a dropped scope.
const CLOSED: u32 = u32::MAX;
/// The id of the top node. No scope has this id.
pub(in crate::runtime) const REAL_CLOCK_ID: u64 = u64::MAX;

/// A scope, or the real clock at the top of the tree.
///
/// A game may have a scope for each entity, so this type must stay small. The order of the fields
/// is fixed, to keep those that each resume reads close together: see [`Self::prefetch`].
#[repr(C)]
pub(crate) struct Node {
    core: Rc<Core>,
    /// `None` for the real clock, and for a spare node that awaits reuse.
    parent: Option<Rc<Node>>,
    /// Empty while the scope is plain. Once set, it stays until the node is recycled.
    detail: OnceCell<Box<Detail>>,
    /// Grows whenever an event fires a pooled wait of this scope, and may grow for other waits too. So
    /// while the count is unchanged, no such wait has fired. An `AsleepNote` relies on that.
    pub(in crate::runtime) fired_waits: Cell<u64>,
    /// How many coroutines and pooled waits the scope has.
    pub(in crate::runtime) count: Count,
    /// While true, this scope's clock advances exactly as its parent's does, so its waits may be
    /// filed in the parent's deadline queues. Only `leave_parents_pace` may clear the flag.
    pub(in crate::runtime) keeps_parents_pace: Cell<bool>,
    /// While false, none of this scope's waits is in the parent's deadline queues.
    pub(in crate::runtime) has_filed_in_parent: Cell<bool>,
    /// The scope's index in its parent's `children`, or [`CLOSED`]. The root and the real clock are
    /// in no such list, and start with 0.
    key: Cell<u32>,
    /// The live coroutines of this scope itself, oldest first.
    pub(in crate::runtime) tasks: List<Record>,
    /// The pooled waits on this scope's clock, oldest first.
    pub(in crate::runtime) waits: List<Record>,
    /// Unique within the executor. A recycled node gets a new id.
    id: u64,
    /// The place in the user's source at which the scope was made.
    site: Site,
    name: Cell<Option<Box<Name>>>,
    /// The work that is parked here, and the links that lead to descendants with parked work. Empty until
    /// there is such work.
    ///
    /// It is not part of the `Detail`, because a scope with a `Detail` has to compute a clock of
    /// its own in each frame. Many plain scopes would pay that cost: below a manual scope, every
    /// spawn and wake between two steps is parked.
    pub(in crate::runtime) parked: OnceCell<Box<ParkedWork>>,
}

/// The state that a scope needs once it has children or differs from its parent.
///
/// Every parent has a `Detail`. So a plain scope finds the one that applies to it at most one level
/// up.
#[derive(Default)]
pub(in crate::runtime) struct Detail {
    pub clock: Clock,
    /// One set of queues for time and one for frames, indexed by `Axis`.
    pub deadlines: [Deadlines; 2],
    /// Whether the scope may run, as last computed.
    pub cached_permission: CachedPermission,
    /// The scope's own frame list, which it has only if it has been stepped or skipped.
    pub frame_list: OwnFrameList,
    /// The user's settings: pause, scale, and whether the scope is manual.
    pub settings: Settings,
    /// Whether the scope is skipping or fast-forwarding.
    pub skip: Skip,
    /// The children that are not closed, each at its `key`.
    children: RefCell<Slab<Weak<Node>>>,
    /// The waits of `wait_empty` on this scope.
    empty_waiters: WaitList,
}

/// The executor's state for making nodes.
#[derive(Default)]
pub(in crate::runtime) struct Nodes {
    /// How many scopes have been made, apart from the root. It is also the newest scope's id.
    made: Cell<u64>,
    /// The allocations of dropped scopes, for new scopes to reuse. Nothing else refers to them.
    spares: RefCell<Vec<Rc<Node>>>,
}

impl Nodes {
    pub fn forget_spares(&self) {
        self.spares.take();
    }
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(core: Rc<Core>, parent: Option<&Rc<Self>>, id: u64, site: Site) -> Self {
        // The real clock is no scope: it counts no coroutines, and takes no scope's deadlines.
        let scope_above = parent.filter(|parent| parent.id != REAL_CLOCK_ID);
        Self {
            count: Count::below(scope_above.map(|parent| &**parent)),
            keeps_parents_pace: Cell::new(scope_above.is_some()),
            has_filed_in_parent: Cell::new(false),
            core,
            parent: parent.cloned(),
            detail: OnceCell::new(),
            fired_waits: Cell::new(0),
            key: Cell::new(0),
            tasks: List::new(),
            waits: List::new(),
            id,
            site,
            name: Cell::new(None),
            parked: OnceCell::new(),
        }
    }

    /// Makes the `Core`, the real clock and the root scope of a new executor, and returns the root.
    pub fn new_root(site: Site) -> Rc<Self> {
        let core = Rc::new(Core::default());
        let real_clock = Rc::new(Self::new(Rc::clone(&core), None, REAL_CLOCK_ID, site));
        core.tree
            .real_clock
            .get_or_init(|| Rc::downgrade(&real_clock));
        real_clock.detail();
        let root = Rc::new(Self::new(core, Some(&real_clock), ScopeId::ROOT.0, site));
        root.core.tree.root.get_or_init(|| Rc::downgrade(&root));
        root.detail();
        root
    }

    /// Makes a plain scope below this one. The child of a closed scope is closed from the start.
    pub fn new_child(self: &Rc<Self>, site: Site) -> Rc<Self> {
        let shared = &self.core.tree.nodes;
        let id = bump(&shared.made) + 1;
        let node = || Self::new(Rc::clone(&self.core), Some(self), id, site);
        let mut spare = shared.spares.borrow_mut().pop();
        if let Some(spare) = spare.as_mut().and_then(Rc::get_mut) {
            *spare = node();
        }
        let child = spare.unwrap_or_else(|| Rc::new(node()));
        let children = &self.detail().children;
        child.key.set(if self.is_closed() {
            CLOSED
        } else {
            let key = children.borrow_mut().insert(Rc::downgrade(&child));
            assert!(key < CLOSED as usize, "too many scopes");
            key as u32
        });
        child
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn core(&self) -> &Rc<Core> {
        &self.core
    }

    /// The parent scope. The root's parent is the real clock, and the real clock has none.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn parent(&self) -> Option<&Rc<Self>> {
        self.parent.as_ref()
    }

    pub fn id(&self) -> ScopeId {
        ScopeId(self.id)
    }

    #[inline]
    pub fn is_real_clock(&self) -> bool {
        self.parent.is_none()
    }

    /// The id of the parent scope, or `None` for the root.
    pub fn parent_id(&self) -> Option<ScopeId> {
        self.path_to_root().nth(1).map(Self::id)
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn name(&self) -> Option<Name> {
        look(&self.name, |name| name.map(|name| Name::clone(name)))
    }

    pub fn set_name(&self, name: Name) {
        self.name.set(Some(Box::new(name)));
    }

    /// This node's own `Detail`, or `None` if the scope is plain.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn any_detail(&self) -> Option<&Detail> {
        self.detail.get().map(|detail| &**detail)
    }

    /// This node's own `Detail`, which is allocated if the scope is plain. Code that only reads
    /// should use [`Self::any_detail`] or [`Self::nearest_detail`], so that the scope stays plain.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn detail(&self) -> &Detail {
        self.any_detail().unwrap_or_else(|| self.add_detail())
    }

    #[cold]
    fn add_detail(&self) -> &Detail {
        let detail = self.detail.get_or_init(Box::default);
        if let Some(parent) = &self.parent {
            detail.clock.start_as(parent);
        }
        detail
    }

    /// The node whose `Detail` applies to this scope: the parent if this scope is plain, and
    /// otherwise this node.
    #[inline]
    pub(in crate::runtime) fn detailed(&self) -> &Self {
        (self.parent.as_deref().filter(|_| self.is_plain())).unwrap_or(self)
    }

    /// The `Detail` of [`Self::detailed`]. The result is always `Some`. It is an `Option` so that
    /// fast paths contain no call to allocate or to panic.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn nearest_detail(&self) -> Option<&Detail> {
        (self.any_detail()).or_else(|| self.parent.as_ref()?.any_detail())
    }

    /// Whether the scope has no `Detail`. It then has no children, and shares its parent's clock
    /// and its parent's permission to run.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_plain(&self) -> bool {
        self.any_detail().is_none()
    }

    /// Whether the user has dropped this scope or an ancestor.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_closed(&self) -> bool {
        self.key.get() == CLOSED
    }

    /// Marks this one scope as closed, and removes it from its parent's children. The scope keeps
    /// its own reference to the parent, because waits that were moved out of it still use its
    /// clock. The caller must close the descendants and cancel the coroutines.
    pub fn mark_closed(&self) {
        let key = self.key.replace(CLOSED) as usize;
        if let Some(parent) = &self.parent {
            parent.detail().children.borrow_mut().try_remove(key);
        }
    }

    /// Saves the allocation of a closed scope for a later [`Self::new_child`]. Does nothing if
    /// something else still refers to the node, or if the executor has been dropped.
    pub fn recycle(mut self: Rc<Self>) {
        let Some(node) = Rc::get_mut(&mut self).filter(|node| node.core.is_open()) else {
            return;
        };
        node.detail.take();
        node.name.take();
        node.parked.take();
        node.parent = None;
        let core = Rc::clone(&node.core);
        core.tree.nodes.spares.borrow_mut().push(self);
    }

    /// This node and its ancestors, ending with the real clock.
    pub(in crate::runtime) fn upwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |node| node.parent.as_deref())
    }

    /// This scope and its ancestors, ending with the root.
    pub fn path_to_root(&self) -> impl Iterator<Item = &Self> {
        self.upwards().take_while(|node| node.id != REAL_CLOCK_ID)
    }

    /// Calls `visit` on the unbroken chain of stale ancestors above this node, from the top down,
    /// and then on this node. It serves to update a cached value that is computed from the parent's
    /// value.
    ///
    /// The nearest levels are handled inline and the next few by recursion. Only a longer chain is
    /// collected in a `Vec`, so that a deep tree cannot overflow the stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn refresh_downwards(
        &self,
        is_stale: impl Fn(&Self) -> bool + Copy,
        visit: impl Fn(&Self) + Copy,
    ) {
        if let Some(parent) = self.stale_parent(is_stale) {
            if let Some(grandparent) = parent.stale_parent(is_stale) {
                grandparent.refresh_within(8, is_stale, visit);
            }
            visit(parent);
        }
        visit(self);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stale_parent(&self, is_stale: impl Fn(&Self) -> bool) -> Option<&Self> {
        self.parent.as_deref().filter(|parent| is_stale(parent))
    }

    /// [`Self::refresh_downwards`], with at most `depth` more levels of recursion.
    #[inline(never)]
    fn refresh_within(
        &self,
        depth: u32,
        is_stale: impl Fn(&Self) -> bool + Copy,
        visit: impl Fn(&Self) + Copy,
    ) {
        match self.stale_parent(is_stale) {
            Some(parent) if depth != 0 => parent.refresh_within(depth - 1, is_stale, visit),
            Some(parent) => {
                let far: Vec<_> = parent.upwards().take_while(|node| is_stale(node)).collect();
                far.into_iter().rev().for_each(visit);
            }
            None => {}
        }
        visit(self);
    }

    /// Whether the scope has a child that is not closed.
    pub fn has_children(&self) -> bool {
        (self.any_detail()).is_some_and(|detail| !detail.children.borrow().is_empty())
    }

    /// This node and its descendants that are not closed, parents before children. A descendant for
    /// which `enter` returns false is left out, with all below it.
    #[inline]
    pub fn subtree<'a>(self: &'a Rc<Self>, enter: impl Fn(&Self) -> bool) -> Cow<'a, [Rc<Self>]> {
        match self.has_children() {
            true => Cow::Owned(self.subtree_slow(enter)),
            false => Cow::Borrowed(slice::from_ref(self)),
        }
    }

    #[inline(never)]
    fn subtree_slow(self: &Rc<Self>, enter: impl Fn(&Self) -> bool) -> Vec<Rc<Self>> {
        let mut nodes = vec![Rc::clone(self)];
        let mut index = 0;
        while let Some(node) = nodes.get(index).cloned() {
            node.for_each_child(&enter, |child| nodes.push(child));
            index += 1;
        }
        nodes
    }

    /// Whether `is_wanted` holds for any node that [`Self::subtree`] would list. This allocates only
    /// where the search enters more than one child of a node.
    pub fn any_in_subtree(
        self: &Rc<Self>,
        enter: impl Fn(&Self) -> bool,
        mut is_wanted: impl FnMut(&Self) -> bool,
    ) -> bool {
        let (mut next, mut later) = (Some(Rc::clone(self)), Vec::new());
        while let Some(node) = next.take().or_else(|| later.pop()) {
            if is_wanted(&node) {
                return true;
            }
            node.for_each_child(&enter, |child| later.extend(next.replace(child)));
        }
        false
    }

    /// Calls `visit` with each child for which `enter` returns true.
    #[inline]
    fn for_each_child(&self, enter: impl Fn(&Self) -> bool, visit: impl FnMut(Rc<Self>)) {
        if let Some(detail) = self.any_detail() {
            let children = detail.children.borrow();
            let children = children.iter().filter_map(|(_, child)| child.upgrade());
            children.filter(|child| enter(child)).for_each(visit);
        }
    }

    /// The live coroutines of this scope itself, oldest first.
    #[inline]
    pub fn tasks(&self) -> impl Iterator<Item = Task> + use<> {
        self.tasks.iter().filter_map(Wait::into_task)
    }

    /// The pooled waits on this scope's clock, oldest first.
    pub fn pooled_waits(&self) -> impl Iterator<Item = Wait> + use<> {
        self.waits.iter()
    }

    /// The slots in the headers of this scope's live coroutines, and then its pooled waits. A slot
    /// in a header is included even if no wait is using it.
    pub fn all_waits(&self) -> impl Iterator<Item = Wait> + use<> {
        self.tasks.iter().chain(self.waits.iter())
    }

    /// The list of the waits that end when this scope has no coroutines left.
    pub fn empty_waiters(&self) -> &WaitList {
        &self.detail().empty_waiters
    }

    /// Asks the processor to load the fields that are read to begin a timer or to read the clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch(&self) {
        raw::prefetch(&self.core);
        raw::prefetch(&self.waits);
    }

    /// Asks the processor to load the scope's oldest pooled wait. That wait is likely to belong to
    /// a `timeout` or a race around a whole script, and is then polled in each of the script's
    /// resumes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch_oldest_pooled_wait(&self) {
        self.waits.prefetch_oldest();
    }

    /// Frees spare capacity. Compacting `children` moves them, so each moved child gets its new
    /// key.
    pub(in crate::runtime) fn shrink_to_fit(&self) {
        self.empty_waiters().shrink_to_fit();
        self.detail()
            .children
            .borrow_mut()
            .compact(|child, _, key| {
                child.upgrade().inspect(|child| child.key.set(key as u32));
                true
            });
    }
}

/// The live coroutines of these nodes, in spawn order.
pub(crate) fn tasks_of(nodes: &[Rc<Node>]) -> Vec<Task> {
    let mut tasks = Vec::new();
    for node in nodes {
        node.tasks().for_each(|task| tasks.push(task));
    }
    tasks.sort_unstable_by_key(|task| task.id);
    tasks
}

impl Drop for Node {
    /// Frees the ancestors that only this node keeps alive. It uses a loop, because the default
    /// recursive drop would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(node) = parent.filter(|node| Rc::strong_count(node) == 1) {
            parent = Rc::into_inner(node).and_then(|mut node| node.parent.take());
        }
    }
}
