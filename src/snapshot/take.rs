//! Copies an executor's state into a snapshot.

use std::rc::Rc;
use std::time::Duration;

use super::info::{CoroutineInfo, ScopeInfo, Snapshot, WaitInfo};
use crate::runtime::data::{Node, Task, bit, tasks_of};
use crate::runtime::inspect::{self, OpenWait};
use crate::values::{ScopeId, WaitKind};

pub(crate) fn take(root: &Rc<Node>) -> Snapshot {
    let core = &root.core;
    let mut nodes = root.subtree(|_| true);
    nodes.sort_unstable_by_key(|node| node.id);
    let tasks = tasks_of(&nodes);
    let mut waits = inspect::open_waits(core, &tasks).into_iter().peekable();
    let coroutines = tasks.iter().map(|task| {
        let own = std::iter::from_fn(|| waits.next_if(|wait| wait.owner == task.coroutine_id()));
        coroutine(task, own.map(wait).collect())
    });
    Snapshot {
        frame: core.tick.get(),
        now: Duration::from_nanos(core.now.get()),
        scopes: nodes.iter().map(|node| scope(node)).collect(),
        coroutines: coroutines.collect(),
        deferred: inspect::runaways(core),
    }
}

fn scope(node: &Node) -> ScopeInfo {
    let id = ScopeId(node.id);
    let parent = node.parent.as_ref().filter(|_| id != ScopeId::ROOT);
    ScopeInfo {
        id,
        parent: parent.map(|parent| ScopeId(parent.id)),
        name: node.name(),
        created_at: node.site,
        is_paused: node.is_paused(),
        time_scale: node.gear.get().scale(),
        now: Duration::from_nanos(node.read().now),
    }
}

fn coroutine(task: &Task, mut waits: Vec<WaitInfo>) -> CoroutineInfo {
    if task.has_wakers() {
        waits.push(WaitInfo {
            kind: WaitKind::External,
            location: None,
            time_left: None,
            frames_left: None,
            joins: None,
            phase: None,
            is_endless: false,
        });
    }
    CoroutineInfo {
        id: task.coroutine_id(),
        name: task.name(),
        spawned_at: task.spawned_at(),
        scope: ScopeId(task.scope.id),
        status: task.status(),
        is_paused: task.scope.is_frozen(),
        is_woken: task.has(bit::QUEUED),
        age: Duration::from_nanos(task.core().now.get() - task.born),
        waits,
    }
}

fn wait(wait: OpenWait) -> WaitInfo {
    WaitInfo {
        kind: wait.kind,
        location: Some(wait.site),
        time_left: wait.nanos_left.map(Duration::from_nanos),
        frames_left: wait.frames_left,
        joins: wait.joins,
        phase: wait.phase,
        is_endless: wait.is_endless,
    }
}
