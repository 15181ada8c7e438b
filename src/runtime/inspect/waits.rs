//! Reads what each coroutine is waiting on, from what the waits need to keep anyway.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::runtime::coroutine::{Task, bit};
use crate::runtime::scope::{Axis, Node, deadlines};
use crate::runtime::task::joiners;
use crate::runtime::wait::{Place, State, Wait};
use crate::values::{CoroutineId, Phase, Site, WaitKind};

pub(crate) struct OpenWait {
    pub owner: CoroutineId,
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
    let mut add = |wait: &Wait, owner: &Task| {
        let joins = targets.get(&wait.address()).copied();
        waits.extend(describe(wait, owner.coroutine_id(), joins));
    };
    for wait in scopes.iter().flat_map(|scope| scope.pooled_waits()) {
        (wait.owner().filter(|owner| wait.is_at_home_with(owner))).inspect(|it| add(&wait, it));
    }
    for task in tasks {
        if !task.has(bit::REDIRECTED) || task.slot().owner().as_ref() == Some(task) {
            add(task.slot(), task);
        }
        if !task.has(bit::EXTRA) {
            continue;
        }
        task.adopted_waits().iter().for_each(|wait| add(wait, task));
    }
    waits.sort_by_key(|wait| (wait.owner, wait.site));
    waits
}

fn describe(wait: &Wait, owner: CoroutineId, joins: Option<CoroutineId>) -> Option<OpenWait> {
    let (nanos_left, frames_left) = match (wait.state(), deadlines::left(wait)) {
        (State::Free | State::Fired, _) => return None,
        (_, Some((Axis::Time, nanos))) => (Some(nanos), None),
        (_, Some((Axis::Frames, frames))) => (None, Some(frames)),
        (State::Waiting(Place::Marked | Place::NextFrame), _) => (None, Some(1)),
        (State::Arrived, _) => (None, Some(0)),
        (State::Due | State::Kept, _) => (Some(0), None),
        (State::Waiting(_), _) => (None, None),
    };
    let phase = || wait.scope().core().phases.phase_of(wait);
    Some(OpenWait {
        owner,
        kind: wait.kind(),
        site: wait.site(),
        nanos_left,
        frames_left,
        joins,
        phase: (wait.kind() == WaitKind::Phase).then(phase).flatten(),
        is_endless: wait.state() == State::Waiting(Place::Nowhere),
    })
}
