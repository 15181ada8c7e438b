//! Saving and loading, and the time after a load in which the game restores its entities.
//!
//! A game despawns its old entities and spawns the saved ones around the call of `load_scripts`, in any
//! order. Those despawns must stop no script. But a rollback goes on with the game right after its load,
//! and a despawn there must stop a script just as it did the first time. The two are told apart by the
//! schedules that are running: what happens in a run of the scripts' schedule or of `FixedMain` that has
//! begun since the load is the game, and not the restoring.

use std::collections::BTreeSet;
use std::fmt;

use bevy_app::{FixedMain, Main};
use bevy_ecs::prelude::*;
use corotick::save::{LoadError, Save, ScriptId, Scripts};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::roster::{Owner, Request, Roster};
use super::runner::Runner;
use super::{
    BevySaveable, EntityKey, EntityKeys, SavedScript, component, entities_with, is_running,
};
use crate::runtime::Runtime;

/// All scripts of type `S`, and the keys of their entities: see
/// [`save_scripts`](crate::WorldSaveExt::save_scripts).
///
/// Keep it as it is for a rollback, or write it in any serde format, as a [`Save`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ScriptSave<S: BevySaveable> {
    next_key: u64,
    #[serde(deserialize_with = "read_owners")]
    owners: Vec<SavedOwner>,
    /// The last field, so that postcard too can refuse a save from a newer corotick.
    scripts: Save<S>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedOwner {
    script: ScriptId,
    /// The script has been ordered to stop.
    is_ending: bool,
    owner: Owner,
}

fn read_owners<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<SavedOwner>, D::Error> {
    let (owners, mut keys) = (
        Vec::<SavedOwner>::deserialize(deserializer)?,
        BTreeSet::new(),
    );
    let is_sound = owners.is_sorted_by(|a, b| a.script < b.script)
        && (owners.iter()).all(|it| it.is_ending || keys.insert(it.owner.key));
    let damage = "the save is damaged: it gives a script two entities, or an entity two scripts";
    is_sound
        .then_some(owners)
        .ok_or_else(|| D::Error::custom(damage))
}

impl<S: BevySaveable> fmt::Debug for ScriptSave<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptSave")
            .field("entities", &self.owners.len())
            .field("scripts", &self.scripts)
            .finish_non_exhaustive()
    }
}

#[track_caller]
pub(super) fn save<S: BevySaveable>(world: &mut World) -> ScriptSave<S> {
    let runner = Runner::<S>::of(world);
    let mut scripts = runner.scripts("`save_scripts`");
    world.flush();
    Roster::give_orders(world, &mut scripts);
    let roster = Roster::<S>::of(world);
    let owners = roster.owners.iter().map(|(&script, &owner)| SavedOwner {
        script,
        is_ending: roster.ending.contains(&script),
        owner: Owner {
            entity: None,
            is_lost: false,
            ..owner
        },
    });
    ScriptSave {
        next_key: EntityKeys::of(world).next,
        owners: owners.collect(),
        scripts: scripts.save(),
    }
}

/// `load_scripts` is one of the load methods of `Scripts`. If it fails, nothing has changed.
#[track_caller]
pub(super) fn load<S: BevySaveable, R>(
    world: &mut World,
    save: &ScriptSave<S>,
    load_scripts: impl FnOnce(&mut Scripts<S>, &Save<S>) -> Result<R, LoadError>,
) -> Result<R, LoadError> {
    let runner = Runner::<S>::of(world);
    let mut scripts = runner.scripts("a load");
    world.flush();
    let result = load_scripts(&mut scripts, &save.scripts)?;

    let mut roster = Roster::<S>::new(Roster::<S>::of(world).schedule);
    roster.restoring = Some(Restoring {
        at_load: Running::now::<S>(world),
        has_frame_ended: false,
    });
    for saved in &save.owners {
        roster.owners.insert(saved.script, saved.owner);
        if saved.is_ending || scripts.state(saved.script).is_none() {
            roster.ending.insert(saved.script);
        } else {
            roster.current.insert(saved.owner.key, saved.script);
        }
    }
    drop(scripts);
    let keys = Vec::from_iter(roster.current.keys().copied());
    *Roster::of_mut(world) = roster;
    world.resource_mut::<EntityKeys>().next = save.next_key;

    for entity in entities_with::<SavedScript<S>>(world) {
        let key = world.get::<EntityKey>(entity);
        if key.is_none_or(|key| keys.binary_search(key).is_err()) {
            component::remove_quietly::<S>(world, entity);
        }
    }
    (keys.into_iter()).for_each(|key| component::key_found::<S>(world, key));
    Ok(result)
}

/// The time from a load to the next tick.
#[derive(Clone, Copy)]
pub(super) struct Restoring {
    /// The schedules that were running at the load, and have not ended since.
    at_load: Running,
    has_frame_ended: bool,
}

#[derive(Clone, Copy, Default)]
struct Running {
    frame: bool,
    fixed_step: bool,
    scripts_schedule: bool,
}

impl Running {
    fn now<S: BevySaveable>(world: &World) -> Self {
        Self {
            frame: is_running(world, Main),
            fixed_step: is_running(world, FixedMain),
            scripts_schedule: is_running(world, Roster::<S>::of(world).schedule),
        }
    }
}

/// Whether the caller is taken to be restoring the entities of a load.
pub(super) fn is_restoring<S: BevySaveable>(world: &World) -> bool {
    (Roster::<S>::of(world).restoring).is_some_and(|Restoring { at_load, .. }| {
        let now = Running::now::<S>(world);
        (at_load.fixed_step || !now.fixed_step)
            && (at_load.scripts_schedule || !now.scripts_schedule)
    })
}

/// Whether an entity that is despawned now may be an old one, whose successor is yet to be spawned. After
/// a load between two frames, the despawns of the next frame are the game's own.
pub(super) fn may_come_back<S: BevySaveable>(world: &World) -> bool {
    let restoring = Roster::<S>::of(world).restoring;
    restoring.is_some_and(|it| it.at_load.frame || !is_running(world, Main))
        && is_restoring::<S>(world)
}

/// Call this before a tick. Returns false if the tick is to be left out, because some entities of a load
/// are missing, and may still be spawned in this frame.
pub(super) fn finish_restoring<S: BevySaveable>(world: &mut World) -> bool {
    let Some(restoring) = Roster::<S>::of(world).restoring else {
        return true;
    };
    let can_wait = !restoring.has_frame_ended && is_running(world, Main);
    let must_wait = can_wait && missing::<S>(world).next().is_some();
    if !must_wait {
        give_up_missing::<S>(world);
    }
    !must_wait
}

pub(super) fn end_frame<S: BevySaveable>(world: &mut World) {
    match &mut Roster::<S>::of_mut(world).restoring {
        None => {}
        Some(restoring) if restoring.has_frame_ended => give_up_missing::<S>(world),
        Some(restoring) => {
            restoring.has_frame_ended = true;
            (
                restoring.at_load.fixed_step,
                restoring.at_load.scripts_schedule,
            ) = (false, false);
        }
    }
}

/// The owners of the loaded scripts that have no entity, and are not about to stop anyway.
fn missing<S: BevySaveable>(world: &World) -> impl Iterator<Item = Owner> {
    let (roster, keys) = (Roster::<S>::of(world), EntityKeys::of(world));
    let owners = roster.current.values().map(|id| roster.owners[id]);
    owners.filter(|owner| !owner.is_lost && keys.entity_of(owner.key).is_none())
}

/// Ends the restoring. The scripts whose entities have not come back are stopped.
fn give_up_missing<S: BevySaveable>(world: &mut World) {
    let missing = Vec::from_iter(missing::<S>(world));
    let roster = Roster::<S>::of_mut(world);
    roster.restoring = None;
    (roster.requests).extend(missing.iter().map(|owner| Request::Lose(owner.key)));
    if let Some(first) = missing.first() {
        let text = format!(
            "after a load, no entity has the `EntityKey` of {} of the scripts of type `{}`, so they are \
             stopped. The first is {}. Save each entity's key, and insert it when you spawn the entity again",
            missing.len(),
            std::any::type_name::<S>(),
            first.key,
        );
        (Runtime::of(world).failures).push(&[], BevyError::warning(text));
    }
}
