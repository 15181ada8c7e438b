//! Copies an executor's state into a snapshot.

use std::rc::Rc;
use std::time::Duration;

use super::info::{CoroutineInfo, GuardInfo, ScopeInfo, Snapshot, WaitInfo, WaitNumber};
use super::resources;
use crate::runtime::inspect;
use crate::runtime::inspect::OpenWait;
use crate::runtime::limits::was_lately_deferred;
use crate::runtime::scope::node::{Node, tasks_of};
use crate::runtime::skip::pace::wait_that_holds_back;
use crate::runtime::task::{Extra, Task, bit};
use crate::runtime::wait::Wait;
use crate::values::{ScopeId, WaitKind};

/// Takes a snapshot of `top` and the scopes below it.
pub(crate) fn take(top: &Rc<Node>) -> Snapshot {
    let is_whole = top.id() == ScopeId::ROOT;
    let mut nodes = top.subtree(|_| true).into_owned();
    nodes.sort_unstable_by_key(|node| node.id());
    let tasks = tasks_of(&nodes);
    let waits = inspect::open_waits(&nodes, &tasks);
    let mut waits = waits.chunk_by(|a, b| a.coroutine == b.coroutine).peekable();
    let coroutines = tasks.iter().map(|task| {
        let own = waits.next_if(|waits| waits[0].coroutine == task.coroutine_id());
        let waits = match own.unwrap_or_default() {
            // This usual case is quicker without `collect`.
            [only] => vec![wait(only)],
            all => all.iter().map(wait).collect(),
        };
        coroutine(task, waits)
    });
    let deferred = tasks.iter().filter(|task| was_lately_deferred(task));
    let mut scopes: Vec<_> = nodes.iter().map(scope).collect();
    let mut coroutines: Vec<_> = coroutines.collect();
    resources::add_holds(top.core(), &mut scopes);
    resources::add_permits(top.core(), &mut coroutines);
    Snapshot {
        frame: top.read().frame,
        now: Duration::from_nanos(top.read().now),
        subscriptions: resources::subscriptions(top.core(), &coroutines, is_whole),
        scopes,
        coroutines,
        deferred: deferred.map(Task::coroutine_id).collect(),
        waiting_guards: waiting_guards(top, is_whole),
    }
}

fn scope(node: &Rc<Node>) -> ScopeInfo {
    ScopeInfo {
        id: node.id(),
        parent: node.parent_id(),
        name: node.name(),
        created_at: node.site(),
        is_paused: node.is_paused(),
        time_scale: node.time_scale(),
        held_time_scale: Some(node.own_time_scale()).filter(|&held| held != node.time_scale()),
        now: Duration::from_nanos(node.read().now),
        is_manual: node.is_manual(),
        is_skipping: node.is_scene(),
        skip_gave_up: node.skip_gave_up(),
        skip_held_back_by: wait_that_holds_back(node).and_then(|it| describe_wait(&it)),
        has_long_journal: false,
        holds: Vec::new(),
        script: None,
        frame: node.read().frame,
    }
}

fn waiting_guards(top: &Node, is_whole: bool) -> Vec<GuardInfo> {
    let mut guards = Vec::new();
    top.core().guards.for_each(|number, guard| {
        let mut scopes = guard.task().scope().path_to_root();
        if is_whole || scopes.any(|scope| scope.id() == top.id()) {
            let info = GuardInfo {
                state_type: guard.state_type(),
                location: guard.site(),
                coroutine: guard.task().coroutine_id(),
            };
            guards.push((number, info));
        }
    });
    guards.sort_unstable_by_key(|(number, _)| *number);
    guards.into_iter().map(|(_, info)| info).collect()
}

#[inline]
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
            is_of_cx: false,
            permits: None,
            number: WaitNumber(0),
        });
    }
    let (labels, outer_labels) = task.any_extra().map(|it| labels(&it)).unwrap_or_default();
    CoroutineInfo {
        id: task.coroutine_id(),
        name: task.name(),
        spawned_at: task.spawned_at(),
        scope: task.scope().id(),
        status: task.status(),
        is_paused: task.scope().is_under_pause(),
        is_woken: task.has(bit::QUEUED),
        age: Duration::from_nanos(task.core().tree.root_time() - task.born),
        waits,
        labels,
        outer_labels,
        is_being_polled: task.is_being_polled(),
        stands_for_script: false,
    }
}

/// The names of a coroutine's labels, and for each label the index of the label that encloses it.
fn labels(extra: &Extra) -> (Vec<String>, Vec<Option<usize>>) {
    let labels = &extra.labels;
    let index_of = |number| labels.binary_search_by_key(&number, |it| it.number).ok();
    (labels.iter())
        .map(|label| (label.name.to_string(), index_of(label.outer)))
        .unzip()
}

#[inline]
fn wait(wait: &OpenWait) -> WaitInfo {
    WaitInfo {
        kind: wait.kind,
        location: Some(wait.site),
        time_left: wait.nanos_left.map(Duration::from_nanos),
        frames_left: wait.frames_left,
        joins: wait.joins,
        phase: wait.phase,
        is_endless: wait.is_endless,
        is_of_cx: false,
        permits: None,
        number: WaitNumber(wait.number),
    }
}

/// One wait that has not ended, as a snapshot shows it.
pub(crate) fn describe_wait(held: &Wait) -> Option<WaitInfo> {
    inspect::describe(held, held.live_poller()?.coroutine_id(), None)
        .as_ref()
        .map(wait)
}
