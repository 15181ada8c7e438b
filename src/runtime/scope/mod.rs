//! The tree of scopes: its shape, and each scope's members, clock and deadlines.
//!
//! A scope is a group of coroutines with a clock. The type [`Node`] is one scope. The top node is
//! the exception: it is the *real clock*, which has no coroutines, and which no pause or scale
//! affects. Its only child is the *root*, the executor's own scope.
//!
//! # Ground rules
//!
//! 1. **A tick does not visit the scopes.** It moves only the real clock. Any other clock is
//!    computed from its parent's clock when someone reads it, so an idle scope costs nothing.
//! 2. Clocks count whole nanoseconds. A new scale or a pause applies from the next frame, so a
//!    clock shows one reading throughout a frame.
//! 3. Most scopes belong to one game entity, and have no children, pause or scale. Such a scope is
//!    *plain*: it has no `Detail`, the allocation with a clock and deadline queues, and uses its
//!    parent's.
//! 4. A child keeps its parent alive, and every node keeps the executor's `Core` alive. So a wait
//!    or a handle can outlive both its scope's public handle and the executor.
//! 5. The tree may be of any depth, so nothing recurses over it without a limit.
//!
//! # Words and types
//!
//! | Word | Meaning |
//! |---|---|
//! | wait | One thing that a coroutine waits for, such as a timer. `Wait` is a counted reference to it, as `Task` is to a coroutine. |
//! | slot | The memory of one wait. Each coroutine has one slot in its *header*, the start of its allocation. A wait that cannot use that slot gets one from a pool, and is a *pooled wait*. |
//! | run | One call of `tick`, `tick_scope`, `flush` or `run_phase`. |
//! | step | One frame of one scope and its descendants, as by `tick_scope`, while all other clocks stand still. |
//! | `dt` | The length of a frame. |
//! | clock version | The number of ticks and steps so far. An extra frame that a skip runs counts as a step. A cached reading is valid for one version. |
//! | stopped | Paused, or *manual*, which means moved only by its own steps. A stopped clock does not follow its parent's. |
//! | closed | Dropped by the user, or below such a scope. A closed scope takes no more coroutines. |
//! | frame list | A list of waits for the next frame. The executor has one, and so has each scope that is being stepped or skipped. |
//! | parked | Work that could not run because its scope was paused or not part of the run, and is stored in that scope. |
//!
//! `Core` is the state of one executor, and [`Tree`] is the part of it that all scopes share.
//!
//! # Files
//!
//! | File | Job |
//! |---|---|
//! | `mod.rs` | `Tree` |
//! | `node.rs` | `Node` and `Detail`: making, closing and walking scopes |
//! | `members.rs` | Adding, removing and counting a scope's coroutines and pooled waits |
//! | `clock.rs` | Reading a clock, moving it, and changing its scale |
//! | `deadlines/` | The queues of timers and frame counts, and finding what is due |
//!
//! # Worked case: reading a slowed clock
//!
//! At time 0, `world` is a child of the root with scale 0.5, and `enemy` is a plain child of
//! `world`.
//!
//! 1. Three ticks of 0.1 s pass. Each calls `Tree::advance`, which moves the real clock and raises
//!    the clock version. The real clock shows 0.3 s at version 3. Nothing has touched `world`.
//! 2. A coroutine in `enemy` calls `now()`, which calls `Node::read`. `enemy` is plain, so
//!    `nearest_detail` gives the clock of `world`. That clock was last read at version 0, and is
//!    stale.
//! 3. `refresh_clock` calls `follow_parent` for each stale node from the top down. The root copies
//!    the real clock's reading. `world` applies its formula, and shows 0.15 s, frame 3 and a `dt`
//!    of 0.05 s.
//! 4. Until the next tick or step, any further read in `world` or `enemy` finds version 3, and
//!    returns the cached reading.

pub(crate) mod clock;
pub(crate) mod deadlines;
pub(crate) mod members;
pub(crate) mod node;

use std::cell::OnceCell;
use std::rc::{Rc, Weak};

use crate::runtime::pause::parked::ParkedSearch;
use crate::runtime::pause::permission::Permissions;
use crate::runtime::scope::clock::Clocks;
use crate::runtime::scope::deadlines::TreeDeadlines;
use crate::runtime::scope::members::Counts;
use crate::runtime::scope::node::{Node, Nodes};
use crate::runtime::skip::Skips;
use crate::runtime::wait::next_frame::FrameLists;

/// The state that all scopes of one executor share. Each field from `nodes` on belongs to the
/// module that defines its type.
#[derive(Default)]
pub(crate) struct Tree {
    /// The top node. The reference is weak because every node keeps the `Core`, and so this `Tree`,
    /// alive. Every node also keeps the top node alive, through its parent.
    real_clock: OnceCell<Weak<Node>>,
    /// The executor's own scope, which the executor keeps alive.
    root: OnceCell<Weak<Node>>,
    nodes: Nodes,
    counts: Counts,
    pub clocks: Clocks,
    deadlines: TreeDeadlines,
    pub permissions: Permissions,
    pub frame_lists: FrameLists,
    pub parked: ParkedSearch,
    pub skips: Skips,
}

impl Tree {
    /// The top node. The caller must hold some node of this tree.
    pub fn real_clock(&self) -> Rc<Node> {
        let real_clock = self.real_clock.get().and_then(Weak::upgrade);
        real_clock.expect("a core is reached through a node, which keeps the top alive")
    }

    /// The root scope. Call this only during a run, when the executor is sure to be alive.
    fn root(&self) -> Rc<Node> {
        let root = self.root.get().and_then(Weak::upgrade);
        root.expect("the executor has its root")
    }

    /// Empties the tree's lists after the executor has been dropped. The lists refer to nodes, and
    /// nodes refer to the `Core` that holds the lists, so the memory would otherwise never be
    /// freed.
    pub fn clear_for_shutdown(&self) {
        self.nodes.forget_spares();
        self.main_frame_list().clear();
        self.skips.clear();
        // If the executor was dropped inside `with`, this call is postponed until `with` returns.
        // By then all nodes may be gone.
        if let Some(real_clock) = self.real_clock.get().and_then(Weak::upgrade) {
            real_clock.take_parked(&mut Vec::new(), |_| {});
        }
    }

    /// Frees the spare capacity of all scopes and of the tree's own lists.
    pub fn shrink_to_fit(&self, root: &Rc<Node>) {
        for node in root.subtree(|_| true).iter().chain([&self.real_clock()]) {
            node.parked.get().inspect(|parked| parked.shrink_to_fit());
            if !node.is_plain() {
                deadlines::shrink_to_fit(node);
                node.own_frame_list()
                    .inspect(|frame_list| frame_list.shrink_to_fit());
                node.shrink_to_fit();
            }
        }
        self.main_frame_list().shrink_to_fit();
        self.parked.shrink_to_fit();
        self.skips.shrink_to_fit();
        self.nodes.forget_spares();
    }
}
