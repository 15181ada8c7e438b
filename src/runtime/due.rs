//! Finds the waits that are due in this tick, across all scopes, and puts them in order.

use std::rc::Rc;

use super::data::{Axis, Node, Task, WaitState};
use super::{dial, route};
use crate::time::{NEVER, SpreadSorter};

/// A wait that is due `offset / span` of the way through this tick.
struct Due {
    offset: u64,
    span: u64,
    slot: Option<Task>,
}

/// Its lists are empty between calls, and kept for their capacity.
#[derive(Default)]
pub(super) struct Collector {
    to_visit: Vec<Rc<Node>>,
    to_refile: Vec<Rc<Node>>,
    due: Vec<Due>,
    /// For each of `due`, its rounded share of the tick above its index: plain numbers sort fast.
    order: Vec<u64>,
    /// The numbers in the order of beginning of some of `order`, with those entries.
    ties: Vec<(u64, u64)>,
    sorter: SpreadSorter,
}

/// How many visits ahead a node's memory is asked for.
const NODES_AHEAD: usize = 8;
const INDEX_BITS: u32 = 32;
const WHOLE_TICK: f64 = u32::MAX as f64;

impl Collector {
    /// Takes out of the tree all that is due on `axis`, and adds it to `slots`, in order.
    #[inline(always)]
    pub fn collect(&mut self, real: &Rc<Node>, axis: Axis, slots: &mut Vec<Task>) {
        self.take_from_tree(real, axis);
        // The slots' memory is on its way meanwhile.
        self.sorter.sort(&mut self.order);
        let state = match axis {
            Axis::Time => WaitState::Listed,
            Axis::Frames => WaitState::FrameCame,
        };
        self.order_near_ties();
        slots.extend(self.order.iter().map(|&key| {
            let slot = self.due[index(key)]
                .slot
                .take()
                .expect("each is in the order once");
            slot.set_wait_state(state);
            slot
        }));
        self.order.clear();
        self.due.clear();
    }

    #[inline(always)]
    fn take_from_tree(&mut self, real: &Rc<Node>, axis: Axis) {
        let Self {
            to_visit,
            to_refile,
            due,
            order,
            ..
        } = self;
        to_visit.push(Rc::clone(real));
        while let Some(node) = to_visit.pop() {
            if let Some(later) = to_visit.len().checked_sub(NODES_AHEAD) {
                to_visit[later].prefetch();
            }
            let (now, step) = axis.of(node.read());
            let (before, span) = (now - step, step.max(1));
            let dial = node.dial(axis);
            dial.filed_at.set(NEVER);
            dial.waits.borrow_mut().expire(
                now,
                #[inline(always)]
                |deadline, slot| {
                    slot.prefetch();
                    let (offset, slot) = (deadline - before, Some(slot));
                    due.push(Due { offset, span, slot });
                },
            );
            let to_share = WHOLE_TICK / span as f64;
            let added = order.len()..due.len();
            order.extend(due[added.clone()].iter().zip(added).map(|(due, index)| {
                (u64::from((due.offset as f64 * to_share) as u32) << INDEX_BITS) | index as u64
            }));
            if let Some(branches) = dial.branches.get() {
                branches
                    .borrow_mut()
                    .expire(now, |_, child| to_visit.push(child.0));
            }
            if dial.branches.get().is_some() || dial.earliest() != NEVER || node.parent.is_none() {
                to_refile.push(node);
            }
        }
        // Children first, since each gives its parent an entry.
        while let Some(node) = to_refile.pop() {
            dial::refile(&node, axis);
        }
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
        let begun = |key| due[index(key)].slot.as_ref().map_or(0, route::key);
        let compare_moments = |a, b| {
            let (a, b) = (&due[index(a)], &due[index(b)]);
            let moment = |of: &Due, other: &Due| u128::from(of.offset) * u128::from(other.span);
            moment(a, b).cmp(&moment(b, a))
        };
        for keys in order.chunk_by_mut(is_near).filter(|keys| keys.len() > 1) {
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

fn index(key: u64) -> usize {
    key as u32 as usize
}
