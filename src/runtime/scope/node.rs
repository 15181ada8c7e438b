//! One scope, and the shape of the tree.

use std::cell::{Cell, OnceCell, RefCell};
use std::iter;
use std::rc::{Rc, Weak};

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

/// The `key` of a node that has been dropped, or is below one that has.
const CLOSED: u32 = u32::MAX;
pub(in crate::runtime) const REAL_CLOCK_ID: u64 = u64::MAX;

/// Most scopes belong to one entity, and are never paused or scaled. They need no more than this.
#[repr(C)]
pub(crate) struct Node {
    core: Rc<Core>,
    parent: Option<Rc<Node>>,
    detail: OnceCell<Box<Detail>>,
    pub(in crate::runtime) count: Count,
    /// Whether its clock keeps pace with its parent's, and so its deadlines may be filed there.
    pub(in crate::runtime) keeps_parents_pace: Cell<bool>,
    /// Whether any has been, since they were last lowered.
    pub(in crate::runtime) has_filed_in_parent: Cell<bool>,
    /// Its place among its parent's children, or [`CLOSED`].
    key: Cell<u32>,
    /// Its live coroutines.
    pub(in crate::runtime) tasks: List<Record>,
    /// The pooled waits on its clock.
    pub(in crate::runtime) waits: List<Record>,
    id: u64,
    site: Site,
    name: Cell<Option<Box<Name>>>,
}

/// What a scope needs once it has children, or differs from its parent. Every parent has one.
#[derive(Default)]
pub(in crate::runtime) struct Detail {
    pub clock: Clock,
    pub deadlines: [Deadlines; 2],
    pub cached_permission: CachedPermission,
    pub frame_list: OwnFrameList,
    pub settings: Settings,
    pub parked: ParkedWork,
    pub skip: Skip,
    children: RefCell<Slab<Weak<Node>>>,
    empty_waiters: WaitList,
}

#[derive(Default)]
pub(in crate::runtime) struct Nodes {
    made: Cell<u64>,
    /// Nodes of dropped scopes, which nothing else refers to, for new scopes to use.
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
            key: Cell::new(0),
            tasks: List::new(),
            waits: List::new(),
            id,
            site,
            name: Cell::new(None),
        }
    }

    /// A new executor's own scope, under a new real clock.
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

    /// The scope above it, or the real clock.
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

    /// `None` for the root.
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn any_detail(&self) -> Option<&Detail> {
        self.detail.get().map(|detail| &**detail)
    }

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

    /// Itself if it has a detail, and otherwise its parent, from which it differs in nothing.
    #[inline]
    pub(in crate::runtime) fn detailed(&self) -> &Self {
        (self.parent.as_deref().filter(|_| self.is_plain())).unwrap_or(self)
    }

    /// The detail of that node. It is always there, but callers take no call to make sure.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn nearest_detail(&self) -> Option<&Detail> {
        (self.any_detail()).or_else(|| self.parent.as_ref()?.any_detail())
    }

    /// Whether it has never had children, nor anything else that sets it apart from its parent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_plain(&self) -> bool {
        self.any_detail().is_none()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_closed(&self) -> bool {
        self.key.get() == CLOSED
    }

    /// Takes it from among its parent's children. It takes no more coroutines.
    pub fn mark_closed(&self) {
        let key = self.key.replace(CLOSED) as usize;
        if let Some(parent) = &self.parent {
            parent.detail().children.borrow_mut().try_remove(key);
        }
    }

    /// Keeps a closed node for a new scope, unless something still refers to it.
    pub fn recycle(mut self: Rc<Self>) {
        let Some(node) = Rc::get_mut(&mut self).filter(|node| node.core.is_open()) else {
            return;
        };
        node.detail.take();
        node.name.take();
        node.parent = None;
        let core = Rc::clone(&node.core);
        core.tree.nodes.spares.borrow_mut().push(self);
    }

    /// Itself and the nodes above it, with the real clock last.
    pub(in crate::runtime) fn upwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |node| node.parent.as_deref())
    }

    /// Itself and the scopes above it.
    pub fn path_to_root(&self) -> impl Iterator<Item = &Self> {
        self.upwards().take_while(|node| node.id != REAL_CLOCK_ID)
    }

    /// Visits itself and the nodes above it as long as they are stale, from the top down. It
    /// allocates only for a long chain.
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

    pub fn has_children(&self) -> bool {
        (self.any_detail()).is_some_and(|detail| !detail.children.borrow().is_empty())
    }

    /// This node and the open ones below it, parents first, but for the branches that `enter`
    /// refuses.
    pub fn subtree(self: &Rc<Self>, enter: impl Fn(&Self) -> bool) -> Vec<Rc<Self>> {
        let mut nodes = vec![Rc::clone(self)];
        let mut index = 0;
        while let Some(node) = nodes.get(index).cloned() {
            if let Some(detail) = node.any_detail() {
                let children = detail.children.borrow();
                let children = children.iter().filter_map(|(_, child)| child.upgrade());
                nodes.extend(children.filter(|child| enter(child)));
            }
            index += 1;
        }
        nodes
    }

    /// Its own live coroutines, oldest first.
    #[inline]
    pub fn tasks(&self) -> impl Iterator<Item = Task> + use<> {
        self.tasks.iter().filter_map(Wait::into_task)
    }

    /// The pooled waits on its clock, oldest first.
    pub fn pooled_waits(&self) -> impl Iterator<Item = Wait> + use<> {
        self.waits.iter()
    }

    /// Those, and the slots in the headers of its live coroutines.
    pub fn all_waits(&self) -> impl Iterator<Item = Wait> + use<> {
        self.tasks.iter().chain(self.waits.iter())
    }

    /// Who waits for it to be empty.
    pub fn empty_waiters(&self) -> &WaitList {
        &self.detail().empty_waiters
    }

    /// Asks the processor for what a new timer and a look at the clock read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch(&self) {
        raw::prefetch(&self.core);
        raw::prefetch(&self.waits);
    }

    /// Asks the processor for its oldest pooled wait, which is likely to be a script's guard.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch_guard(&self) {
        self.waits.prefetch_oldest();
    }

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
    /// Frees a chain of parents in a loop, since it may be too long for the stack.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(node) = parent.filter(|node| Rc::strong_count(node) == 1) {
            parent = Rc::into_inner(node).and_then(|mut node| node.parent.take());
        }
    }
}
