//! A scope's members: its coroutines and pooled waits, and how many there are.
//!
//! A scope's count covers the scopes below it, so each spawn adds to the counts above. To keep that
//! short in a tree of any depth, every 32nd level is a *break*, which tells its parent only whether
//! it is empty.

use std::cell::Cell;
use std::rc::Rc;

use crate::raw::NewClaim;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Record, Task};
use crate::runtime::wait::target::Target;
use crate::runtime::wait::{Lease, Place, State, Wait, WaitData};
use crate::values::{Site, WaitKind};

const LEVELS_BETWEEN_BREAKS: u8 = 32;

pub(in crate::runtime) struct Count {
    coroutines: Cell<u32>,
    pooled_waits: Cell<u32>,
    /// The parent hears of changes up to this count: 0 for the root, and 1 for a break.
    tells_up_to: u32,
    /// 0 for the root, and then from 1 up to a break, over and over.
    level: u8,
}

#[derive(Default)]
pub(in crate::runtime) struct Counts {
    has_breaks: Cell<bool>,
}

impl Count {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn below(parent: Option<&Node>) -> Self {
        let level = parent.map_or(0, |parent| {
            let level = parent.count.level % LEVELS_BETWEEN_BREAKS + 1;
            if level == LEVELS_BETWEEN_BREAKS {
                parent.core().tree.counts.has_breaks.set(true);
            }
            level
        });
        Self {
            coroutines: Cell::new(0),
            pooled_waits: Cell::new(0),
            tells_up_to: match level {
                0 => 0,
                LEVELS_BETWEEN_BREAKS => 1,
                _ => u32::MAX,
            },
            level,
        }
    }

    /// At least as many as the scope has coroutines and pooled waits of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn members(&self) -> u32 {
        self.coroutines.get().wrapping_add(self.pooled_waits.get())
    }

    /// Here and in `take_one`, the result is whether the parent must hear of it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_one(&self) -> bool {
        self.coroutines.replace(self.coroutines.get() + 1) < self.tells_up_to
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_one(&self) -> bool {
        self.coroutines.set(self.coroutines.get() - 1);
        self.coroutines.get() < self.tells_up_to
    }

    fn is_break(&self) -> bool {
        self.level == LEVELS_BETWEEN_BREAKS
    }
}

impl Tree {
    /// Roughly how many coroutines are alive, for choosing what to prefetch. It may be too low.
    pub fn coroutine_count(&self) -> usize {
        self.root().count.coroutines.get() as usize
    }
}

impl Node {
    /// Makes a coroutine in this scope. The caller must queue it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_task<F: Future + 'static>(
        self: &Rc<Self>,
        future: F,
        site: Site,
    ) -> (NewClaim<Record, F::Output>, Task) {
        (self.core().pool).spawn(future, &self.tasks, site, self.new_header(site))
    }

    /// Here, and not in `add_task`, the closure has one type for all futures.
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
    pub fn count_in(&self) {
        if self.count.add_one() {
            self.tell_above(Count::add_one);
        }
    }

    /// Takes out a coroutine. Returns whether that has emptied the scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove_task(&self, task: &Task) -> bool {
        self.tasks.remove(task.slot());
        if self.count.take_one() {
            self.tell_above(Count::take_one);
        }
        self.is_empty()
    }

    #[inline(never)]
    fn tell_above(&self, change: impl Fn(&Count) -> bool) {
        self.upwards().skip(1).all(|node| change(&node.count));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.count.coroutines.get() == 0
    }

    /// How many coroutines are alive in it and below it.
    pub fn len(self: &Rc<Self>) -> usize {
        let counted = self.count.coroutines.get() as usize;
        if !self.core().tree.counts.has_breaks.get() {
            return counted;
        }
        let below = self.subtree(|child| !child.is_empty());
        let breaks = below[1..].iter().filter(|node| node.count.is_break());
        counted + (breaks.map(|node| node.count.coroutines.get() as usize - 1)).sum::<usize>()
    }

    /// Whether it has at most one coroutine, counting those below it.
    pub fn has_at_most_one(&self) -> bool {
        self.count.coroutines.get() <= 1 && !self.has_children()
    }

    /// A slot from the pool, for a wait on this scope's clock that is filed nowhere yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_pooled_wait(
        self: &Rc<Self>,
        kind: WaitKind,
        site: Site,
        live_poller: Option<Task>,
    ) -> Lease {
        let count = &self.count.pooled_waits;
        count.set(count.get() + 1);
        let contents = || {
            (
                WaitData::new(Rc::clone(self), site),
                Target::of(live_poller),
            )
        };
        self.core().pool.slot(
            &self.waits,
            (kind, State::Waiting(Place::Nowhere)),
            contents,
        )
    }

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
