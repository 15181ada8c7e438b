//! A node of the scope tree.
//!
//! The top node is the real clock, which has no coroutines. Its one child is the executor's own
//! scope. An empty node must stay within 256 bytes, so what few nodes need is boxed.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::offset_of;
use std::rc::{Rc, Weak};

use slab::Slab;

use super::core::Core;
use super::swept::SweptList;
use super::task::{Record, Task};
use crate::raw::{self, TaskList};
use crate::time::{Gear, NEVER, Placed, Queue, Reading};
use crate::values::{Name, Site};

/// The `key` of a node that has been dropped, or is below one that has.
pub(crate) const CLOSED: u32 = u32::MAX;

/// A lifted timer touches only `tasks`, `core`, `parent` and the start of `gear`.
#[repr(C)]
pub(crate) struct Node {
    /// The tick that `reading` is for.
    pub read_in: Cell<u64>,
    pub reading: Cell<Reading>,
    pub timers: Dial,
    /// Its live coroutines.
    pub tasks: TaskList<Record>,
    pub core: Rc<Core>,
    pub parent: Option<Rc<Node>>,
    pub gear: Cell<Gear>,
    /// Its live coroutines, plus its children that are busy themselves.
    pub busy: Cell<u32>,
    /// Its place among its parent's children, or [`CLOSED`].
    pub key: Cell<u32>,
    /// The nearest paused node above it, as of the core's `pause_epoch` of `paused_above_in`.
    pub paused_above: Cell<Option<Rc<Node>>>,
    pub paused_above_in: Cell<u64>,
    pub rare: OnceCell<Box<Rare>>,
    pub id: u64,
    pub site: Site,
}

#[derive(Default)]
pub(crate) struct Rare {
    pub name: RefCell<Option<Name>>,
    pub children: RefCell<Slab<Weak<Node>>>,
    /// What its pause keeps from running.
    pub held: RefCell<SweptList<Held>>,
    pub empty_waiters: RefCell<SweptList<Task>>,
    pub frames: Dial,
}

/// A wake, or the turn of a wait, that is kept for after a pause.
pub(crate) struct Held {
    /// Sorts in the order of waking.
    pub order: (u64, u64),
    pub task: Task,
    pub is_turn: bool,
}

/// What a clock counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Time,
    Frames,
}

/// A node's deadlines on one axis, on its own clock.
#[repr(C)]
pub(crate) struct Dial {
    pub waits: RefCell<Queue<Task>>,
    /// One entry for each child that has a deadline, at the moment when the first is due.
    pub branches: OnceCell<Box<RefCell<Queue<Branch>>>>,
    /// Its own entry among its parent's `branches`, unless this is [`NEVER`].
    pub filed_at: Cell<u64>,
    pub position: Cell<u32>,
    /// Whether it is in the core's `crowded`.
    pub crowded: Cell<bool>,
}

impl Default for Dial {
    fn default() -> Self {
        Self {
            waits: RefCell::default(),
            branches: OnceCell::new(),
            filed_at: Cell::new(NEVER),
            position: Cell::new(0),
            crowded: Cell::new(false),
        }
    }
}

/// A child in its parent's queue. The axis is a parameter of its position only.
pub(crate) struct Branch(pub Rc<Node>, pub Axis);

impl Placed for Branch {
    #[inline]
    fn set_position(&self, position: u32) {
        self.0.dial(self.1).position.set(position);
    }
}

impl Node {
    #[inline(always)]
    pub fn new(core: Rc<Core>, parent: Option<Rc<Node>>, id: u64, site: Site) -> Self {
        Self {
            read_in: Cell::new(core.tick.get()),
            core,
            parent,
            reading: Cell::default(),
            timers: Dial::default(),
            gear: Cell::new(Gear::DIRECT),
            tasks: TaskList::new(),
            busy: Cell::new(0),
            key: Cell::new(0),
            paused_above: Cell::new(None),
            paused_above_in: Cell::new(0),
            rare: OnceCell::new(),
            id,
            site,
        }
    }

    /// Asks the processor for what a timer touches: the `Rc`'s counts, and the fields up to `gear`.
    #[inline(always)]
    pub fn prefetch(&self) {
        for offset in [-16, 48, 112, offset_of!(Self, gear) as isize] {
            raw::prefetch(std::ptr::from_ref(self).wrapping_byte_offset(offset));
        }
    }

    pub fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }

    #[inline]
    pub fn dial(&self, axis: Axis) -> &Dial {
        match axis {
            Axis::Time => &self.timers,
            Axis::Frames => &self.rare().frames,
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.key.get() == CLOSED
    }

    pub fn name(&self) -> Option<Name> {
        self.rare.get()?.name.borrow().clone()
    }

    /// This node and the open ones below it, parents first, but for the branches that `enter`
    /// refuses.
    pub fn subtree(self: &Rc<Self>, enter: impl Fn(&Self) -> bool) -> Vec<Rc<Self>> {
        let mut nodes = vec![Rc::clone(self)];
        let mut index = 0;
        while let Some(node) = nodes.get(index).cloned() {
            if let Some(rare) = node.rare.get() {
                let children = rare.children.borrow();
                let children = children.iter().filter_map(|(_, child)| child.upgrade());
                nodes.extend(children.filter(|child| enter(child)));
            }
            index += 1;
        }
        nodes
    }
}

/// The live coroutines of these nodes, in spawn order.
pub(crate) fn tasks_of(nodes: &[Rc<Node>]) -> Vec<Task> {
    let mut tasks = Vec::new();
    nodes
        .iter()
        .for_each(|node| node.tasks.copy_into(&mut tasks));
    tasks.sort_unstable_by_key(|task| task.id);
    tasks
}

impl Drop for Node {
    /// Frees a chain of parents in a loop, since it may be too long for the stack.
    fn drop(&mut self) {
        self.paused_above.take();
        let mut parent = self.parent.take();
        while let Some(node) = parent.filter(|node| Rc::strong_count(node) == 1) {
            parent = Rc::into_inner(node).and_then(|mut node| node.parent.take());
        }
    }
}
