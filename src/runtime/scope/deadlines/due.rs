//! Finds the waits that are due in this frame, in a scope and below it, and puts them in order.
//!
//! Has each crowded queue move its far deadlines down its wheel a little at a time, so that no one
//! frame pays for a whole cascade.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::{Rc, Weak};

use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::{State, Wait};
use crate::time::{NEVER, Queue, SpreadSorter};

/// A wait that is due `offset / span` of the way through this frame.
struct Due {
    offset: u64,
    span: u64,
    wait: Option<Wait>,
}

/// Its lists are empty between calls, and kept for their capacity.
#[derive(Default)]
pub(crate) struct Collector {
    walk: Walk,
    due: Vec<Due>,
    /// For each of `due`, its rounded share of the frame above its index: plain numbers sort fast.
    order: Vec<u64>,
    /// The numbers in the order of beginning of some of `order`, with those entries.
    ties: Vec<(u64, u64)>,
    sorter: SpreadSorter,
}

const INDEX_BITS: u32 = 32;
const WHOLE_FRAME: f64 = u32::MAX as f64;
/// Adding this to a small float leaves it in the low bits, rounded.
const ROUNDER: f64 = (1_u64 << 52) as f64;

impl Collector {
    /// Takes out all that is due on `axis` in and below `base`, and adds it to `turns`, in order.
    /// If `base` is a scope, the caller must refile it.
    #[inline(never)]
    pub fn collect(&mut self, base: &Rc<Node>, axis: Axis, turns: &mut Vec<Entry>) {
        match axis {
            Axis::Time => self.collect_timers(base, turns),
            Axis::Frames => {
                self.walk.visit(base, axis, |waits, now, _| {
                    waits.expire(now, |_, wait| turns.push(turn_of(wait)));
                });
                turns.sort_unstable_by_key(|entry| entry.number);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn collect_timers(&mut self, base: &Rc<Node>, turns: &mut Vec<Entry>) {
        let Self { due, order, .. } = self;
        self.walk.visit(base, Axis::Time, |waits, now, step| {
            let (before, span) = (now - step, step.max(1));
            // Both fit an `i64` then, which is quicker to make a float of.
            let halvings = u32::from(span > i64::MAX as u64);
            let to_share = WHOLE_FRAME / (span >> halvings) as i64 as f64;
            let first = due.len();
            waits.expire(
                now,
                #[cfg_attr(not(debug_assertions), inline(always))]
                |deadline, wait| {
                    wait.prefetch::<2>();
                    let (offset, wait) = (deadline.saturating_sub(before), Some(wait));
                    due.push(Due { offset, span, wait });
                },
            );
            order.extend((due[first..].iter().enumerate()).map(|(index, due)| {
                let share = (due.offset >> halvings) as i64 as f64 * to_share;
                (share + ROUNDER).to_bits() << INDEX_BITS | (first + index) as u64
            }));
        });
        // The waits' memory is on its way meanwhile.
        self.sorter.sort(&mut self.order);
        self.order_near_ties();
        turns.extend(self.order.iter().map(|&key| {
            let wait = self.due[index(key)].wait.take();
            turn_of(wait.expect("each is in the order once"))
        }));
        self.order.clear();
        self.due.clear();
    }

    /// Where rounding may have blurred the moments, compares them exactly, and then by the order in
    /// which the waits began.
    fn order_near_ties(&mut self) {
        let is_near = |a: &u64, b: &u64| (b >> INDEX_BITS) - (a >> INDEX_BITS) <= 1;
        if !self
            .order
            .windows(2)
            .any(|pair| is_near(&pair[0], &pair[1]))
        {
            return;
        }
        let Self {
            due, order, ties, ..
        } = self;
        let begun = |key| due[index(key)].wait.as_ref().map_or(0, |wait| wait.order());
        let compare_moments = |a, b| {
            let (a, b) = (&due[index(a)], &due[index(b)]);
            let moment = |of: &Due, other: &Due| u128::from(of.offset) * u128::from(other.span);
            moment(a, b).cmp(&moment(b, a))
        };
        for keys in order.chunk_by_mut(is_near).filter(|keys| keys.len() > 1) {
            // Timers that began together with one length are in order already.
            let (first, mut last_begun) = (&due[index(keys[0])], 0);
            if keys.iter().all(|&key| {
                let Due { offset, span, .. } = due[index(key)];
                (offset, span) == (first.offset, first.span)
                    && mem::replace(&mut last_begun, begun(key)) <= last_begun
            }) {
                continue;
            }
            ties.extend(keys.iter().map(|&key| (begun(key), key)));
            if keys
                .iter()
                .all(|&key| compare_moments(key, keys[0]).is_eq())
            {
                ties.sort_unstable_by_key(|tie| tie.0);
            } else {
                ties.sort_unstable_by(|a, b| compare_moments(a.1, b.1).then(a.0.cmp(&b.0)));
            }
            keys.iter_mut()
                .zip(ties.drain(..))
                .for_each(|(key, tie)| *key = tie.1);
        }
    }
}

/// A walk through the scopes that have something due.
#[derive(Default)]
struct Walk {
    to_visit: Vec<Rc<Node>>,
    to_refile: Vec<Rc<Node>>,
}

impl Walk {
    /// Gives `take` each queue in which a wait is due, with what its clock shows and its last step.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit(
        &mut self,
        base: &Rc<Node>,
        axis: Axis,
        mut take: impl FnMut(&mut Queue<Wait>, u64, u64),
    ) {
        self.to_visit.push(Rc::clone(base));
        while let Some(node) = self.to_visit.pop() {
            let (now, step) = axis.of(node.read());
            let deadlines = node.deadlines(axis);
            if deadlines.waits.borrow().earliest() <= now {
                take(&mut deadlines.waits.borrow_mut(), now, step);
            }
            let waiting = self.to_visit.len();
            deadlines.children.borrow_mut().expire(now, |_, child| {
                child.0.deadlines(axis).filed_at.set(NEVER);
                self.to_visit.push(child.0);
            });
            let tree = &node.core().tree;
            if node.is_real_clock() && tree.root_due(axis) <= now {
                self.to_visit.push(tree.root());
            }
            // The root keeps its entry until it is refiled.
            let is_filed = node.parent().is_none_or(|parent| parent.is_real_clock());
            let has_more = self.to_visit.len() != waiting || deadlines.earliest() != NEVER;
            if is_filed || has_more && !Rc::ptr_eq(&node, base) {
                self.to_refile.push(node);
            }
        }
        // Children first, since each gives its parent an entry.
        while let Some(node) = self.to_refile.pop() {
            deadlines::refile(&node, axis);
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn turn_of(wait: Wait) -> Entry {
    wait.set_state(State::Due);
    wait.into_entry()
}

fn index(key: u64) -> usize {
    key as u32 as usize
}

/// How many epochs pass between two looks for a cascade, while none is going on.
const FRAMES_BETWEEN_CHECKS: u64 = 64;
/// More crowded queues than this cascade in every other epoch, since visiting them is most of the cost.
const FEW_CROWDS: usize = 16;

pub(in crate::runtime) struct Cascades {
    /// The queues that have so many deadlines that their cascades are spread out.
    crowded: RefCell<Vec<(Weak<Node>, Axis)>>,
    /// The epoch in which those are next to be looked at.
    next_cascade: Cell<u64>,
}

impl Default for Cascades {
    fn default() -> Self {
        Self {
            crowded: RefCell::default(),
            next_cascade: Cell::new(NEVER),
        }
    }
}

impl Tree {
    /// The epoch in which [`cascade_ahead`] is next needed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_cascade(&self) -> u64 {
        self.deadlines.cascade.next_cascade.get()
    }
}

#[cold]
pub(in crate::runtime) fn note_crowd(node: &Rc<Node>, axis: Axis) {
    node.deadlines(axis).is_crowded.set(true);
    let shared = &node.core().tree.deadlines.cascade;
    (shared.crowded.borrow_mut()).push((Rc::downgrade(node), axis));
    shared.next_cascade.set(0);
}

/// Does this epoch's share. All that is due must have been taken out.
pub(crate) fn cascade_ahead(tree: &Tree) {
    let mut crowded = tree.deadlines.cascade.crowded.borrow_mut();
    let (mut is_busy, versions) = (false, if crowded.len() > FEW_CROWDS { 2 } else { 1 });
    crowded.retain(|(node, axis)| {
        let Some(node) = node.upgrade() else {
            return false;
        };
        let (now, step) = axis.of(node.read());
        let period = step.saturating_mul(versions);
        let deadlines = node.deadlines(*axis);
        let mut waits = deadlines.waits.borrow_mut();
        let mut children = deadlines.children.borrow_mut();
        is_busy |= waits.cascade_ahead(now, period) | children.cascade_ahead(now, period);
        (deadlines.is_crowded).set(waits.is_crowded() || children.is_crowded());
        deadlines.is_crowded.get()
    });
    tree.deadlines.cascade.next_cascade.set(match is_busy {
        _ if crowded.is_empty() => NEVER,
        true => tree.clock_version() + versions,
        false => tree.clock_version() + FRAMES_BETWEEN_CHECKS,
    });
}
