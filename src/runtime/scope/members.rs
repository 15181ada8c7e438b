//! A scope's members, which are its coroutines and its pooled waits, and their counts.
//!
//! A scope's count of coroutines includes its descendants, so that `is_empty` is a single
//! comparison. Each spawn and each end must therefore update the counts of the ancestors.
//!
//! To keep that cheap in a very deep tree, the scopes at every 32nd level are *boundaries*. A
//! boundary tells its parent only whether it is empty: with 500 coroutines in and below it, it adds
//! 1 to the counts above. So most updates end within 32 levels, and only [`Node::len`] has to add
//! up the rest.

use std::cell::Cell;
use std::rc::Rc;

use crate::raw::NewClaim;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Record, Task};
use crate::runtime::wait::target::Target;
use crate::runtime::wait::{Lease, Place, State, Wait, WaitData};
use crate::values::{Site, WaitKind};

const LEVELS_BETWEEN_BOUNDARIES: u8 = 32;

/// The counts of one scope.
pub(in crate::runtime) struct Count {
    /// The live coroutines in this scope and its descendants. A boundary below that is not empty
    /// counts as 1.
    coroutines: Cell<u32>,
    /// The pooled waits of this scope alone.
    pooled_waits: Cell<u32>,
    /// The most that this scope adds to its parent's `coroutines`. It is 0 for the root, 1 for a
    /// boundary, and `u32::MAX` for any other scope.
    reports_up_to: u32,
    /// 0 for the root. Below the root it counts the depth from 1 to 32, and then starts at 1 again.
    level: u8,
}

/// The executor-wide state for counting.
#[derive(Default)]
pub(in crate::runtime) struct Counts {
    /// True once any scope has been made at a boundary's depth. While false, every count is exact.
    has_boundaries: Cell<bool>,
}

impl Count {
    /// The counts of a new, empty scope. `parent` is `None` for the root and the real clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn below(parent: Option<&Node>) -> Self {
        let level = parent.map_or(0, |parent| {
            let level = parent.count.level % LEVELS_BETWEEN_BOUNDARIES + 1;
            if level == LEVELS_BETWEEN_BOUNDARIES {
                parent.core().tree.counts.has_boundaries.set(true);
            }
            level
        });
        Self {
            coroutines: Cell::new(0),
            pooled_waits: Cell::new(0),
            reports_up_to: match level {
                0 => 0,
                LEVELS_BETWEEN_BOUNDARIES => 1,
                _ => u32::MAX,
            },
            level,
        }
    }

    /// An upper limit on the number of coroutines and pooled waits in this scope itself.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn members(&self) -> u32 {
        self.coroutines.get().wrapping_add(self.pooled_waits.get())
    }

    /// Counts one more coroutine. Returns whether the parent's count must change too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_one(&self) -> bool {
        self.coroutines.replace(self.coroutines.get() + 1) < self.reports_up_to
    }

    /// Counts one coroutine less. Returns whether the parent's count must change too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_one(&self) -> bool {
        self.coroutines.set(self.coroutines.get() - 1);
        self.coroutines.get() < self.reports_up_to
    }

    fn is_boundary(&self) -> bool {
        self.level == LEVELS_BETWEEN_BOUNDARIES
    }
}

impl Tree {
    /// Roughly how many coroutines are alive, for choosing what to prefetch. The result is too low
    /// if the tree has boundaries.
    pub fn coroutine_count(&self) -> usize {
        self.root().count.coroutines.get() as usize
    }
}

impl Node {
    /// Makes a coroutine in this scope, and returns the claim on its output and a reference to it.
    /// The caller must count the coroutine with [`Self::count_new_task`], and queue it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_task<F: Future + 'static>(
        self: &Rc<Self>,
        future: F,
        site: Site,
    ) -> (NewClaim<Record, F::Output>, Task) {
        (self.core().pool).spawn(future, &self.tasks, site, self.new_header(site))
    }

    /// Returns the closure that fills in a new coroutine's header. Inside the generic `add_task`,
    /// the closure would have a different type for each future, and be compiled once for each.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new_header(self: &Rc<Self>, site: Site) -> impl FnOnce() -> (Record, WaitData) {
        let core = &**self.core();
        move || {
            let record = Record {
                joiner: Cell::new(None),
                born: core.tree.root_time(),
                id: core.coroutines.take_id(),
            };
            (record, WaitData::new(Rc::clone(self), site))
        }
    }

    /// Counts a coroutine that has just been added.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count_new_task(&self) {
        if self.count.add_one() {
            self.report_upwards(Count::add_one);
        }
    }

    /// Removes a coroutine from this scope's list and from the counts. Returns whether the scope is
    /// now empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove_task(&self, task: &Task) -> bool {
        self.tasks.remove(task.slot());
        if self.count.take_one() {
            self.report_upwards(Count::take_one);
        }
        self.is_empty()
    }

    /// Applies `change` to the counts of the ancestors, from the parent up, until it returns false.
    #[inline(never)]
    fn report_upwards(&self, change: impl Fn(&Count) -> bool) {
        self.upwards().skip(1).all(|node| change(&node.count));
    }

    /// Whether no coroutine is alive in this scope or its descendants.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.count.coroutines.get() == 0
    }

    /// The exact number of live coroutines in this scope and its descendants.
    pub fn len(self: &Rc<Self>) -> usize {
        let counted = self.count.coroutines.get() as usize;
        if !self.core().tree.counts.has_boundaries.get() {
            return counted;
        }
        let below = self.subtree(|child| !child.is_empty());
        let boundaries = below[1..].iter().filter(|node| node.count.is_boundary());
        counted + (boundaries.map(|node| node.count.coroutines.get() as usize - 1)).sum::<usize>()
    }

    /// Whether the scope has no children, and at most one coroutine.
    pub fn has_at_most_one(&self) -> bool {
        self.count.coroutines.get() <= 1 && !self.has_children()
    }

    /// Takes a slot from the pool for a new wait on this scope's clock. `poller` is the coroutine
    /// that the wait will wake. The caller must file the wait in a list or a queue, or it never
    /// ends.
    ///
    /// The returned `Lease` is the reference that the user's future holds. Call
    /// [`Self::remove_pooled_wait`] before giving it up.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_pooled_wait(
        self: &Rc<Self>,
        kind: WaitKind,
        site: Site,
        poller: Option<Task>,
    ) -> Lease {
        let count = &self.count.pooled_waits;
        count.set(count.get() + 1);
        let contents = || (WaitData::new(Rc::clone(self), site), Target::of(poller));
        self.core().pool.slot(
            &self.waits,
            (kind, State::Waiting(Place::Nowhere)),
            contents,
        )
    }

    /// Undoes [`Self::add_pooled_wait`] in this scope's list and count.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove_pooled_wait(&self, wait: &Wait) {
        let count = &self.count.pooled_waits;
        count.set(count.get() - 1);
        self.waits.remove(wait);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_pooled_waits(&self) -> bool {
        !self.waits.is_empty()
    }
}
