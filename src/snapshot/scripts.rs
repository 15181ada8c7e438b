//! A snapshot of saveable scripts, whose clocks and pauses are stored outside the runtime.

use std::rc::Rc;
use std::time::Duration;

use super::info::Snapshot;
use super::take::{describe_wait, take};
use crate::runtime::scope::node::Node;
use crate::runtime::wait::Wait;
use crate::values::ScopeId;

/// What to show for the scope of one saveable script. The runtime knows only a manual scope, and
/// the script's own settings replace that scope's in the snapshot.
pub(crate) struct ScriptInfo {
    pub scope: ScopeId,
    pub name: String,
    /// The script itself is paused.
    pub is_paused: bool,
    /// The script or one of its ancestors is paused.
    pub is_under_pause: bool,
    pub time_scale: f32,
    pub is_skipping: bool,
    pub skip_gave_up: bool,
    pub skip_held_back_by: Option<Wait>,
    pub has_long_journal: bool,
}

pub(crate) fn take_of_scripts(
    root: &Rc<Node>,
    frame: u64,
    now: Duration,
    scripts: Vec<ScriptInfo>,
) -> Snapshot {
    let mut snapshot = take(root);
    (snapshot.frame, snapshot.now, snapshot.scopes[0].now) = (frame, now, now);
    let mut is_paused = vec![false; snapshot.scopes.len()];
    for script in scripts {
        if let Some(index) = snapshot.index_of_scope(script.scope) {
            let scope = &mut snapshot.scopes[index];
            (scope.name, scope.is_manual) = (Some(script.name.into()), false);
            (scope.is_paused, scope.is_skipping) = (script.is_paused, script.is_skipping);
            (scope.time_scale, is_paused[index]) = (script.time_scale, script.is_under_pause);
            scope.skip_gave_up = script.skip_gave_up;
            scope.skip_held_back_by = script.skip_held_back_by.and_then(|it| describe_wait(&it));
            scope.has_long_journal = script.has_long_journal;
        }
    }
    // A pause reaches all scopes below. One loop is enough, because parents come before their
    // children.
    for (index, scope) in snapshot.scopes.iter().enumerate() {
        let parent = scope.parent.and_then(|id| snapshot.index_of_scope(id));
        is_paused[index] |= parent.is_some_and(|parent| is_paused[parent]);
    }
    for index in 0..snapshot.coroutines.len() {
        let scope = snapshot.index_of_scope(snapshot.coroutines[index].scope);
        snapshot.coroutines[index].is_paused |= scope.is_some_and(|scope| is_paused[scope]);
    }
    snapshot
}
