//! A snapshot of saveable scripts, whose clocks, pauses and names are stored outside the runtime.
//!
//! In the runtime, a script is a manual scope. In that scope is the scope of the script's current
//! state, and in that is the *main* coroutine, which runs the state. The snapshot merges the two
//! scopes, and the display and the recorder's page draw the result and the main coroutine as one row.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::rc::Rc;
use std::time::Duration;

use super::info::{ScopeInfo, ScriptInfo, Snapshot, WaitInfo};
use super::take::{describe_wait, take};
use crate::runtime::scope::node::Node;
use crate::runtime::wait::Wait;
use crate::values::{CoroutineId, ScopeId, Site, WaitKind};

/// What `Scripts` knows about one script. These settings replace those of the script's scope.
pub(crate) struct ScriptReport {
    pub info: ScriptInfo,
    pub scope: ScopeId,
    /// The script itself is paused.
    pub is_paused: bool,
    /// The script or one of its ancestors is paused.
    pub is_under_pause: bool,
    pub time_scale: f32,
    pub is_skipping: bool,
    pub skip_gave_up: bool,
    pub skip_held_back_by: Option<Wait>,
    pub has_long_journal: bool,
    /// For each `cx.join`, the number of its wait, and the main coroutine of the joined script.
    pub joins: Vec<(u64, CoroutineId)>,
    /// The script's `cx.until`s and `cx.tween`s, which have the kinds of `wait_until` and `tween`.
    pub waits_of_cx: Vec<(WaitKind, Site)>,
}

pub(crate) fn take_of_scripts(
    root: &Rc<Node>,
    frame: u64,
    now: Duration,
    scripts: Vec<ScriptReport>,
) -> Snapshot {
    let mut snapshot = take(root);
    (snapshot.frame, snapshot.now) = (frame, now);
    (snapshot.scopes[0].frame, snapshot.scopes[0].now) = (frame, now);
    let mut is_paused = vec![false; snapshot.scopes.len()];
    let (mut joins, mut waits_of_cx) = (HashMap::new(), HashSet::new());
    for script in scripts {
        if let Some(index) = snapshot.index_of_scope(script.scope) {
            let scope = &mut snapshot.scopes[index];
            let name = format!("#{} {}", script.info.id, script.info.state);
            (scope.name, scope.is_manual) = (Some(name.into()), false);
            (scope.is_paused, scope.is_skipping) = (script.is_paused, script.is_skipping);
            (scope.time_scale, is_paused[index]) = (script.time_scale, script.is_under_pause);
            scope.skip_gave_up = script.skip_gave_up;
            scope.skip_held_back_by = script.skip_held_back_by.and_then(|it| describe_wait(&it));
            scope.has_long_journal = script.has_long_journal;
            scope.script = Some(Box::new(script.info));
            joins.extend(script.joins);
            waits_of_cx.extend(script.waits_of_cx);
        }
    }
    pass_on_pauses(&mut snapshot, is_paused);
    merge_scopes_of_states(&mut snapshot);

    let complete = |wait: &mut WaitInfo| match (wait.kind, wait.location) {
        (WaitKind::ScriptEnd, _) => wait.joins = joins.get(&wait.number.0).copied(),
        (kind @ (WaitKind::Until | WaitKind::Tween), Some(site)) => {
            wait.is_of_cx = waits_of_cx.contains(&(kind, site));
        }
        _ => {}
    };
    let of_coroutines = snapshot.coroutines.iter_mut().flat_map(|it| &mut it.waits);
    let of_skips = (snapshot.scopes.iter_mut()).flat_map(|it| &mut it.skip_held_back_by);
    of_coroutines.chain(of_skips).for_each(complete);
    snapshot
}

/// Marks the coroutines in and below the scopes at whose indices `is_paused` is set.
fn pass_on_pauses(snapshot: &mut Snapshot, mut is_paused: Vec<bool>) {
    // One loop is enough, because parents come before their children.
    for (index, scope) in snapshot.scopes.iter().enumerate() {
        let parent = scope.parent.and_then(|id| snapshot.index_of_scope(id));
        is_paused[index] |= parent.is_some_and(|parent| is_paused[parent]);
    }
    for index in 0..snapshot.coroutines.len() {
        let scope = snapshot.index_of_scope(snapshot.coroutines[index].scope);
        snapshot.coroutines[index].is_paused |= scope.is_some_and(|scope| is_paused[scope]);
    }
}

/// Names each main coroutine after its script, and moves all that is in a state's scope to the
/// script's scope.
fn merge_scopes_of_states(snapshot: &mut Snapshot) {
    // For each scope's index, the scope that takes its place.
    let mut replacements = vec![None; snapshot.scopes.len()];
    for outer in 0..snapshot.scopes.len() {
        let script = snapshot.scopes[outer].script.as_ref();
        let Some(main) = script.and_then(|it| snapshot.index_of(it.main?)) else {
            continue;
        };
        snapshot.coroutines[main].name = snapshot.scopes[outer].name.clone();
        let inner = snapshot.index_of_scope(snapshot.coroutines[main].scope);
        if let Some(inner) = inner.filter(|&inner| !has_settings(&snapshot.scopes[inner])) {
            snapshot.scopes[outer].holds = mem::take(&mut snapshot.scopes[inner].holds);
            snapshot.coroutines[main].stands_for_script = true;
            replacements[inner] = Some(snapshot.scopes[outer].id);
        }
    }
    let replace = |snapshot: &Snapshot, id| {
        (snapshot.index_of_scope(id))
            .and_then(|index| replacements[index])
            .unwrap_or(id)
    };
    for index in 0..snapshot.coroutines.len() {
        snapshot.coroutines[index].scope = replace(snapshot, snapshot.coroutines[index].scope);
    }
    for index in 0..snapshot.scopes.len() {
        let parent = snapshot.scopes[index].parent;
        snapshot.scopes[index].parent = parent.map(|id| replace(snapshot, id));
    }
    let mut replacements = replacements.into_iter();
    snapshot
        .scopes
        .retain(|_| replacements.next().flatten().is_none());
}

/// Whether a state has changed its own scope, as by `current_scope().set_time_scale(0.5)`. That scope
/// is then not merged, because its settings are not the script's, and end with the state.
fn has_settings(scope: &ScopeInfo) -> bool {
    let is_scaled = scope.time_scale != 1.0 || scope.held_time_scale.is_some();
    is_scaled || scope.is_paused || scope.is_manual || scope.is_skipping || scope.skip_gave_up
}
