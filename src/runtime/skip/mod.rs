//! Which scopes want extra frames, and what forbids them.

pub(crate) mod extra_frames;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Node;
use crate::runtime::task::queue::call_wake_hook;

/// Asks for extra frames: for this much of its own time, or until it is empty.
pub(crate) fn begin_skip(scope: &Rc<Node>, nanos: Option<u64>) {
    let is_needed = nanos.map_or(!scope.is_empty(), |nanos| nanos != 0);
    if is_needed && !scope.is_closed() && scope.ask_for_extra_frames(nanos) {
        scope.core().has_housekeeping.set(true);
        call_wake_hook(scope.core());
    }
}

pub(crate) fn stop_skips_here_and_above(scope: &Node) {
    if !scope.is_closed() {
        scope.path_to_root().for_each(Node::stop_own_skipping);
    }
}

/// Counts a hold that forbids extra frames, or one that has been let go.
pub(crate) fn count_skip_hold(scope: &Node, change: i32) {
    if !scope.is_closed() {
        scope.count_skip_holds(change);
    }
}

#[derive(Default)]
pub(in crate::runtime) struct Skip {
    is_until_empty: Cell<bool>,
    /// How much of its own time `fast_forward` still owes it.
    fast_forward_left: Cell<u64>,
    /// It is in an extra frame that `fast_forward` has asked for, which may be the last.
    is_in_fast_forward_frame: Cell<bool>,
    /// How many holds there are on it and below it.
    holds: Cell<u32>,
    is_listed: Cell<bool>,
}

#[derive(Default)]
pub(crate) struct Skips {
    /// In the order in which they get their next frames. Some may have stopped skipping.
    pub listed: RefCell<VecDeque<Rc<Node>>>,
}

impl Skips {
    pub fn clear(&self) {
        self.listed.take();
    }

    pub fn shrink_to_fit(&self) {
        let mut listed = self.listed.borrow_mut();
        listed.retain(stays_listed);
        listed.shrink_to_fit();
    }
}

pub(in crate::runtime) fn stays_listed(node: &Rc<Node>) -> bool {
    let skip = &node.detail().skip;
    (skip.is_listed).set(node.wants_extra_frames() || skip.is_in_fast_forward_frame.get());
    skip.is_listed.get()
}

impl Tree {
    /// At least as many as there are scopes that want extra frames.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn skip_count(&self) -> usize {
        self.skips.listed.borrow().len()
    }

    /// The first scope in line that `is_due` for an extra frame. The line goes round until that one is
    /// at the back.
    pub fn next_skipping(&self, is_due: impl Fn(&Rc<Node>) -> bool) -> Option<Rc<Node>> {
        let go_round = |_| {
            let mut listed = self.skips.listed.borrow_mut();
            let node = listed.pop_front().filter(stays_listed)?;
            listed.push_back(Rc::clone(&node));
            Some(node)
        };
        (0..self.skip_count()).filter_map(go_round).find(is_due)
    }

    /// All that want extra frames.
    pub fn skipping(&self) -> Vec<Rc<Node>> {
        let mut listed = self.skips.listed.borrow_mut();
        listed.retain(stays_listed);
        listed.iter().cloned().collect()
    }
}

impl Node {
    fn skip(&self) -> Option<&Skip> {
        self.any_detail().map(|detail| &detail.skip)
    }

    /// Whether it is itself skipping or fast-forwarding.
    pub fn wants_extra_frames(&self) -> bool {
        (self.skip())
            .is_some_and(|skip| skip.is_until_empty.get() || skip.fast_forward_left.get() != 0)
    }

    /// Whether it or a scope above it is.
    pub fn is_skipping(&self) -> bool {
        let is_in_fast_forward_frame = |node: &Self| {
            node.skip()
                .is_some_and(|skip| skip.is_in_fast_forward_frame.get())
        };
        self.core().tree.skip_count() != 0
            && (self.path_to_root())
                .any(|node| node.wants_extra_frames() || is_in_fast_forward_frame(node))
    }

    pub fn fast_forward_left(&self) -> u64 {
        self.skip().map_or(0, |skip| skip.fast_forward_left.get())
    }

    /// Runs an extra frame that gives it this much time.
    pub fn run_fast_forward_frame(&self, nanos: u64, frame: impl FnOnce()) {
        let skip = &self.detail().skip;
        let owed = skip.fast_forward_left.get();
        skip.fast_forward_left.set(owed.saturating_sub(nanos));
        skip.is_in_fast_forward_frame.set(owed != 0);
        frame();
        skip.is_in_fast_forward_frame.set(false);
    }

    /// Asks for extra frames: until it is empty, or for this much time. Returns false if a hold
    /// forbids them.
    pub fn ask_for_extra_frames(self: &Rc<Self>, nanos: Option<u64>) -> bool {
        let skip = &self.detail().skip;
        if skip.holds.get() != 0 {
            return false;
        }
        if !self.wants_extra_frames() && !skip.is_in_fast_forward_frame.get() {
            let mut listed = self.core().tree.skips.listed.borrow_mut();
            if skip.is_listed.replace(true) {
                listed.retain(|node| !Rc::ptr_eq(node, self));
            }
            listed.push_back(Rc::clone(self));
        }
        match nanos {
            Some(nanos) => {
                (skip.fast_forward_left).set(skip.fast_forward_left.get().saturating_add(nanos))
            }
            None => skip.is_until_empty.set(true),
        }
        true
    }

    /// It has become empty, which ends its `skip` even if it is filled again.
    pub fn end_skip(&self) {
        self.skip().inspect(|skip| skip.is_until_empty.set(false));
    }

    /// Ends both kinds of extra frames, in this scope alone.
    pub fn stop_own_skipping(&self) {
        if let Some(skip) = self.skip() {
            skip.is_until_empty.set(false);
            skip.fast_forward_left.set(0);
            skip.is_in_fast_forward_frame.set(false);
        }
    }

    /// How many holds there are on it and below it.
    pub fn skip_holds(&self) -> u32 {
        self.skip().map_or(0, |skip| skip.holds.get())
    }

    /// Counts holds that have been taken or let go, here and above.
    pub fn count_skip_holds(&self, change: i32) {
        for node in self.path_to_root() {
            let holds = &node.detail().skip.holds;
            holds.set(holds.get().wrapping_add_signed(change));
        }
    }
}
