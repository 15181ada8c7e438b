//! Each frame's work on the deadline queues: collecting the waits that are due, and keeping large
//! wheels in shape.
//!
//! [`Collector`] takes the due waits out of their queues and sorts them into the order of their
//! turns. Waits that count frames are ordered by when they began. Timers may be on different
//! clocks, whose deadlines cannot be compared directly. So timers are ordered by the fraction of
//! the frame at which they fall due, and then by when they began. For example, a tick is 40 ms
//! long, and a slowed scope gets 4 ms from it. An unscaled timer that is due after 10 ms (1/4 of
//! the frame) comes before a slowed timer that is due after 3 ms (3/4).
//!
//! A wheel holds far deadlines in coarse buckets. As their time comes closer it must move them to
//! finer buckets, which is called a *cascade*. [`cascade_ahead`] does that a little at a time for
//! the *crowded* queues, those so large that a whole cascade would show in one frame.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::{Rc, Weak};

use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::{State, Wait};
use crate::time::{NEVER, Queue, SpreadSorter};

/// A timer that falls due `offset / span` of the way through this frame.
struct Due {
    /// The nanoseconds from the start of the frame to the deadline, on the queue's clock.
    offset: u64,
    /// The frame's `dt` on that clock, but at least 1.
    span: u64,
    /// `None` once the wait has been moved to the list of turns.
    wait: Option<Wait>,
}

/// Collects and sorts the due waits of a frame. Its lists are empty between calls, and only their
/// capacity is reused.
#[derive(Default)]
pub(crate) struct Collector {
    walk: Walk,
    /// The due timers, in the order in which they were found.
    due: Vec<Due>,
    /// One sort key for each of `due`. The high 32 bits are the fraction of the frame, rounded, and
    /// the low 32 bits are the index in `due`. Plain integers sort much faster than exact
    /// fractions.
    order: Vec<u64>,
    /// Scratch memory for a group of keys so close that rounding may have decided their order. Each
    /// pair is a wait's number, which says when the wait began, and the wait's key.
    ties: Vec<(u64, u64)>,
    sorter: SpreadSorter,
}

/// How many low bits of a sort key hold the index.
const INDEX_BITS: u32 = 32;
/// The fraction 1, as the high bits of a sort key show it.
const WHOLE_FRAME: f64 = u32::MAX as f64;
/// Adding 2^52 to a float below 2^32 rounds it to an integer, and leaves that integer in the low
/// bits of the sum. That is quicker than a conversion.
const ROUNDER: f64 = (1_u64 << 52) as f64;

impl Collector {
    /// Takes out all waits that are due on `axis` in and below `bases`, makes them `Due`, and adds
    /// them to `turns` in the order of their turns.
    ///
    /// No base may be below another. The caller must refile each base that is a scope afterwards.
    #[inline(never)]
    pub fn collect(&mut self, bases: &[Rc<Node>], axis: Axis, turns: &mut Vec<Entry>) {
        match axis {
            Axis::Time => self.collect_timers(bases, turns),
            Axis::Frames => {
                self.walk.visit(bases, axis, |waits, now, _| {
                    waits.expire(now, |_, wait| turns.push(turn_of(wait)));
                });
                turns.sort_unstable_by_key(|entry| entry.number);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn collect_timers(&mut self, bases: &[Rc<Node>], turns: &mut Vec<Entry>) {
        let Self { due, order, .. } = self;
        self.walk.visit(bases, Axis::Time, |waits, now, dt| {
            let (before, span) = (now - dt, dt.max(1));
            // A signed integer converts to a float faster. If `span` does not fit an `i64`, both
            // `span` and the offsets are halved.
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
        // The sort touches only the keys, which gives the prefetches above time to finish.
        self.sorter.sort(&mut self.order);
        self.order_near_ties();
        turns.extend(self.order.iter().map(|&key| {
            let wait = self.due[index(key)].wait.take();
            turn_of(wait.expect("each is in the order once"))
        }));
        self.order.clear();
        self.due.clear();
    }

    /// Corrects the order of the sorted keys wherever rounding may have decided it. Each group of
    /// keys whose neighbours' fractions differ by at most 1 is sorted by exact fraction, and then
    /// by the order in which the waits began.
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
        // Compares two fractions exactly, by cross-multiplying.
        let compare_moments = |a, b| {
            let (a, b) = (&due[index(a)], &due[index(b)]);
            let moment = |of: &Due, other: &Due| u128::from(of.offset) * u128::from(other.span);
            moment(a, b).cmp(&moment(b, a))
        };
        for keys in order.chunk_by_mut(is_near).filter(|keys| keys.len() > 1) {
            // The usual tie is between timers of one length that began in one frame. Those are
            // often in order already.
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

/// A walk down the tree through the entries that are due. Both lists are empty between walks.
#[derive(Default)]
struct Walk {
    /// The nodes whose entries were due, and whose queues have not been looked at yet.
    to_visit: Vec<Rc<Node>>,
    /// The visited nodes that need a new entry, parents before children.
    to_refile: Vec<Rc<Node>>,
}

impl Walk {
    /// Calls `take` with each queue in and below `bases` that may have a due wait. `take` also gets
    /// the position of that queue's clock, and how far this frame has moved the clock. `take` must
    /// remove the due waits. Afterwards the visited descendants of `bases` are refiled.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit(
        &mut self,
        bases: &[Rc<Node>],
        axis: Axis,
        mut take: impl FnMut(&mut Queue<Wait>, u64, u64),
    ) {
        let mut bases = bases.iter();
        while let Some((node, is_base)) = (self.to_visit.pop().map(|node| (node, false)))
            .or_else(|| Some((Rc::clone(bases.next()?), true)))
        {
            let (now, dt) = axis.of(node.read());
            let deadlines = node.deadlines(axis);
            if deadlines.waits.borrow().earliest() <= now {
                take(&mut deadlines.waits.borrow_mut(), now, dt);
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
            // The root and the real clock must always be refiled, because the `Tree` still holds
            // their old deadlines. Any other descendant has just lost its entry, and needs a new
            // one only if it may have more deadlines.
            let is_filed = node.parent().is_none_or(|parent| parent.is_real_clock());
            let has_more = self.to_visit.len() != waiting || deadlines.earliest() != NEVER;
            if is_filed || has_more && !is_base {
                self.to_refile.push(node);
            }
        }
        // Children come first, because a child's new entry can change its parent's first deadline.
        while let Some(node) = self.to_refile.pop() {
            deadlines::refile(&node, axis);
        }
    }
}

/// Makes the entry for a wait's turn. The wait becomes `Due`, which is not ready yet: it becomes
/// ready only at its turn, so that the earlier of two timers wins a race.
#[cfg_attr(not(debug_assertions), inline(always))]
fn turn_of(wait: Wait) -> Entry {
    wait.set_state(State::Due);
    wait.into_entry()
}

/// The index in `Collector::due` that a sort key holds.
fn index(key: u64) -> usize {
    key as u32 as usize
}

/// How many ticks or steps pass between two calls of [`cascade_ahead`] while no cascade is going
/// on.
const VERSIONS_BETWEEN_CHECKS: u64 = 64;
/// With more crowded queues than this, [`cascade_ahead`] does twice the work in every other frame,
/// because visiting the queues is most of the cost.
const FEW_CROWDED_QUEUES: usize = 16;

/// The executor's schedule for cascading crowded queues.
pub(in crate::runtime) struct Cascades {
    /// The scopes and axes whose `is_crowded` flag is set.
    crowded: RefCell<Vec<(Weak<Node>, Axis)>>,
    /// The clock version from which [`cascade_ahead`] must be called again. [`NEVER`] while
    /// `crowded` is empty.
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
    /// The clock version from which [`cascade_ahead`] must be called again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_cascade(&self) -> u64 {
        self.deadlines.cascade.next_cascade.get()
    }
}

/// Adds a queue that has just become crowded to the schedule. It must not be there already.
#[cold]
pub(in crate::runtime) fn note_crowd(node: &Rc<Node>, axis: Axis) {
    node.deadlines(axis).is_crowded.set(true);
    let shared = &node.core().tree.deadlines.cascade;
    (shared.crowded.borrow_mut()).push((Rc::downgrade(node), axis));
    shared.next_cascade.set(0);
}

/// Does this frame's share of the cascades of all crowded queues, drops the queues that are no
/// longer crowded from the schedule, and schedules the next call.
///
/// The caller must have collected all due waits first, because a wheel cannot cascade while it
/// holds a deadline in the past.
pub(crate) fn cascade_ahead(tree: &Tree) {
    let mut crowded = tree.deadlines.cascade.crowded.borrow_mut();
    let are_many = crowded.len() > FEW_CROWDED_QUEUES;
    let (mut is_busy, versions) = (false, if are_many { 2 } else { 1 });
    crowded.retain(|(node, axis)| {
        let Some(node) = node.upgrade() else {
            return false;
        };
        let (now, dt) = axis.of(node.read());
        let period = dt.saturating_mul(versions);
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
        false => tree.clock_version() + VERSIONS_BETWEEN_CHECKS,
    });
}
