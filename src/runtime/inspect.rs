//! Reads what an executor is doing. Nothing here changes what it will do.
//!
//! Reads what each coroutine is waiting on, from what the waits need to keep anyway.
//!
//! What must hold between runs. The model's tests check it after each step.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::runtime::lifecycle::joiners;
#[cfg(debug_assertions)]
use crate::runtime::pause::parked::{Parked, ParkedItem};
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::{Place, State, Wait};
use crate::values::{CoroutineId, Phase, Site, WaitKind};

pub(crate) struct OpenWait {
    pub live_poller: CoroutineId,
    pub kind: WaitKind,
    pub site: Site,
    pub nanos_left: Option<u64>,
    pub frames_left: Option<u64>,
    pub joins: Option<CoroutineId>,
    pub phase: Option<Phase>,
    pub is_endless: bool,
}

/// The waits that have not ended, of `tasks`, which are the coroutines of `scopes`, by owner.
pub(crate) fn open_waits(scopes: &[Rc<Node>], tasks: &[Task]) -> Vec<OpenWait> {
    let mut targets = BTreeMap::new();
    for task in tasks {
        joiners::for_each(task, |wait| {
            targets.insert(wait.address(), task.coroutine_id());
        });
    }
    let mut waits = Vec::with_capacity(tasks.len());
    let mut add = |wait: &Wait, live_poller: &Task| {
        let joins = targets.get(&wait.address()).copied();
        waits.extend(describe(wait, live_poller.coroutine_id(), joins));
    };
    for wait in scopes.iter().flat_map(|scope| scope.pooled_waits()) {
        (wait
            .live_poller()
            .filter(|live_poller| wait.is_at_home_with(live_poller)))
        .inspect(|it| add(&wait, it));
    }
    for task in tasks {
        if !task.has(bit::REDIRECTED) || task.slot().live_poller().as_ref() == Some(task) {
            add(task.slot(), task);
        }
        if !task.has(bit::EXTRA) {
            continue;
        }
        task.adopted_waits().iter().for_each(|wait| add(wait, task));
    }
    waits.sort_by_key(|wait| (wait.live_poller, wait.site));
    waits
}

fn describe(wait: &Wait, live_poller: CoroutineId, joins: Option<CoroutineId>) -> Option<OpenWait> {
    let (nanos_left, frames_left) = match (wait.state(), deadlines::left(wait)) {
        (State::Free | State::Fired, _) => return None,
        (_, Some((Axis::Time, nanos))) => (Some(nanos), None),
        (_, Some((Axis::Frames, frames))) => (None, Some(frames)),
        (State::Waiting(Place::Marked | Place::NextFrame), _) => (None, Some(1)),
        (State::Arrived, _) => (None, Some(0)),
        (State::Due | State::Parked, _) => (Some(0), None),
        (State::Waiting(_), _) => (None, None),
    };
    let phase = || wait.scope().core().phases.phase_of(wait);
    Some(OpenWait {
        live_poller,
        kind: wait.kind(),
        site: wait.site(),
        nanos_left,
        frames_left,
        joins,
        phase: (wait.kind() == WaitKind::Phase).then(phase).flatten(),
        is_endless: wait.state() == State::Waiting(Place::Nowhere),
    })
}

#[cfg(debug_assertions)]
pub(crate) fn check_invariants(root: &Rc<Node>) {
    let core = root.core();
    let nodes = root.subtree(|_| true);
    let (mut entries, mut turns) = (Vec::new(), Vec::new());
    core.queue.any(|task| {
        entries.push(task.id);
        false
    });
    let mut note = |parked: &Parked| match &parked.item {
        ParkedItem::Wake(task) => entries.push(task.id),
        ParkedItem::Turn(entry) if entry.is_live() => turns.push(entry.slot.clone()),
        ParkedItem::Turn(_) | ParkedItem::TurnQueue(_) => {}
    };
    core.overdue.for_each(&mut note);
    nodes.iter().for_each(|node| node.check_parked(&mut note));
    entries.sort_unstable();
    for node in &nodes {
        deadlines::check(node);
        node.tasks().for_each(|task| check_task(&task, &entries));
        node.all_waits().for_each(|wait| check_wait(&wait));
    }
    for wait in turns {
        assert!(matches!(wait.state(), State::Parked | State::Arrived));
    }
    let alive: usize = nodes.iter().map(|node| node.tasks().count()).sum();
    assert_eq!(root.len(), alive, "the counts of coroutines are wrong");
}

/// `entries` has the sorted ids of all that are queued, kept or overdue.
#[cfg(debug_assertions)]
fn check_task(task: &Task, entries: &[u64]) {
    assert!(!task.has(bit::ENDED | bit::HAS_COUNTERS | bit::HALTED));
    let up_to = |end| entries.partition_point(|&id| id < end);
    let count = up_to(task.id + 1) - up_to(task.id);
    assert_eq!(count, usize::from(task.has(bit::QUEUED)), "a wake is lost");
}

#[cfg(debug_assertions)]
fn check_wait(wait: &Wait) {
    match wait.state() {
        State::Due | State::Waiting(Place::Marked) => panic!("a run has left a wait half-way"),
        State::Free => assert!(wait.as_task().is_some_and(|it| !it.has(bit::REDIRECTED))),
        State::Waiting(Place::NextFrame) => wait.scope().with_frame_list(|frame_list| {
            let is_listed = frame_list.edit_frame_waits(|entries| {
                assert!(entries.is_sorted_by_key(|entry| entry.number));
                entries.iter().any(|it| it.is_live() && it.slot == *wait)
            });
            assert!(is_listed, "a wait for the next frame is not in its lane");
        }),
        _ => {}
    }
}
