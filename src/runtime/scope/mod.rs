//! The tree of scopes: who is in each, its clock, its deadlines, and what stops it.
//!
//! The top node is the real clock, which has no coroutines. Its one child is the executor's own
//! scope, the root.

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

/// What the scopes of one executor share. Each file has its own part.
#[derive(Default)]
pub(crate) struct Tree {
    /// Every node keeps it alive.
    real_clock: OnceCell<Weak<Node>>,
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
    pub fn real_clock(&self) -> Rc<Node> {
        let real_clock = self.real_clock.get().and_then(Weak::upgrade);
        real_clock.expect("a core is reached through a node, which keeps the top alive")
    }

    /// For a run, whose executor keeps it alive.
    fn root(&self) -> Rc<Node> {
        let root = self.root.get().and_then(Weak::upgrade);
        root.expect("the executor has its root")
    }

    /// For an executor that is gone, whose lists would keep it alive for ever.
    pub fn let_go(&self) {
        self.nodes.forget_spares();
        self.main_frame_list().clear();
        self.skips.clear();
        // An executor that was dropped inside `with` gets here later, and may have no node left.
        if let Some(real_clock) = self.real_clock.get().and_then(Weak::upgrade) {
            real_clock.take_parked(&mut Vec::new(), |_| {});
        }
    }

    /// Gives back the memory that is kept for reuse, in all scopes.
    pub fn shrink_to_fit(&self, root: &Rc<Node>) {
        for node in root.subtree(|_| true).iter().chain([&self.real_clock()]) {
            if let Some(detail) = node.any_detail() {
                deadlines::shrink_to_fit(node);
                detail.parked.shrink_to_fit();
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
