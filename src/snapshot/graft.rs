//! Puts the snapshots of two executors together, for a plugin that has both plain and saveable scripts.

use super::info::Snapshot;
use crate::values::{CoroutineId, Name, ScopeId};

/// The ids of each executor get a range of this length. A game that spawns a million coroutines in each
/// second takes eleven days to use it up.
const IDS_OF_A_PART: u64 = 1_000_000_000_000;

/// Adds `part` below the top scope of `whole`, and gives the top scope of `part` this `name`.
pub(crate) fn graft(whole: &mut Snapshot, mut part: Snapshot, name: &str) {
    let last_scope = whole.scopes.last().map_or(0, |scope| scope.id.0);
    let offset = (last_scope / IDS_OF_A_PART + 1) * IDS_OF_A_PART;
    let raise_scope = |id: &mut ScopeId| id.0 += offset;
    let raise = |id: &mut CoroutineId| id.0 += offset;
    for scope in &mut part.scopes {
        raise_scope(&mut scope.id);
        scope.parent.iter_mut().for_each(raise_scope);
        (scope.script.iter_mut()).for_each(|script| script.main.iter_mut().for_each(raise));
        (scope.skip_held_back_by.iter_mut()).for_each(|wait| wait.joins.iter_mut().for_each(raise));
    }
    (part.scopes[0].parent, part.scopes[0].name) =
        (Some(whole.scopes[0].id), Some(name.to_owned().into()));
    for coroutine in &mut part.coroutines {
        raise(&mut coroutine.id);
        raise_scope(&mut coroutine.scope);
        for wait in &mut coroutine.waits {
            wait.joins.iter_mut().for_each(raise);
            (wait.permits.iter_mut()).for_each(|permits| permits.change_ids(raise));
        }
    }
    part.deferred.iter_mut().for_each(raise);
    (part.waiting_guards.iter_mut()).for_each(|guard| raise(&mut guard.coroutine));
    // Those without a reader belong to the thread, and not to the executor of `part`.
    part.subscriptions.retain(|it| it.reader.is_some());
    (part.subscriptions.iter_mut()).for_each(|it| it.reader.iter_mut().for_each(raise));

    whole.scopes.append(&mut part.scopes);
    whole.coroutines.append(&mut part.coroutines);
    whole.deferred.append(&mut part.deferred);
    whole.waiting_guards.append(&mut part.waiting_guards);
    whole.subscriptions.append(&mut part.subscriptions);
}

/// Puts `text` and a space before the name of a saveable script, which its scope and its main
/// coroutine both have.
pub(crate) fn put_before_name(snapshot: &mut Snapshot, scope: ScopeId, text: &str) {
    let Some(index) = snapshot.index_of_scope(scope) else {
        return;
    };
    let scope = &snapshot.scopes[index];
    let name = Name::from(format!("{text} {}", scope.name().unwrap_or_default()));
    if let Some(main) = (scope.script.as_ref()).and_then(|it| snapshot.index_of(it.main?)) {
        snapshot.coroutines[main].name = Some(name.clone());
    }
    snapshot.scopes[index].name = Some(name);
}
