//! Which script of one type belongs to which key, and what the game has asked of those scripts.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedScheduleLabel;
use corotick::plugin::saveable::halt;
use corotick::save::{ScriptId, Scripts};
use serde::{Deserialize, Serialize};

use super::load::Restoring;
use super::{BevySaveable, EntityKey, EntityKeys};

#[derive(Resource)]
pub(super) struct Roster<S: BevySaveable> {
    pub schedule: InternedScheduleLabel,
    /// Every script that was started for an entity, until it has ended.
    pub owners: BTreeMap<ScriptId, Owner>,
    /// The script of each key. Each script in `owners` is either here or in `ending`.
    pub current: BTreeMap<EntityKey, ScriptId>,
    /// The scripts that have been ordered to stop. Their guards may still ask for their entities.
    pub ending: BTreeSet<ScriptId>,
    /// Oldest first.
    pub requests: Vec<Request<S>>,
    /// The keys whose entities may have another speed, or may have been disabled or enabled.
    pub to_follow: BTreeSet<EntityKey>,
    /// Set from a load until the next tick, or at most until the end of the next frame.
    pub restoring: Option<Restoring>,
    /// A stop has been requested in the schedule `StateTransition`, and its guards have not run yet.
    #[cfg(feature = "state")]
    pub has_stop_in_transition: bool,
}

/// A script's link to its entity. This type is part of a [`ScriptSave`](super::ScriptSave).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Owner {
    pub key: EntityKey,
    /// The entity's speed, as it was last passed on to the script.
    pub speed: f32,
    /// Whether the entity is disabled, as it was last passed on to the script.
    pub is_disabled: bool,
    /// The last entity that had the key. It is `None` if no entity has had the key since a load.
    #[serde(skip)]
    pub entity: Option<Entity>,
    /// A `Request::Lose` is waiting for this script.
    #[serde(skip)]
    pub is_lost: bool,
}

pub(super) enum Request<S: BevySaveable> {
    /// Starts a script for the key, in place of the one that it has.
    Start(EntityKey, S),
    /// As `Start` for the first key, in the state that the script of the second key is in.
    StartLike(EntityKey, EntityKey),
    Stop(EntityKey),
    /// As `Stop`, unless an entity has the key again by then.
    Lose(EntityKey),
    /// Moves the script of the first key to the second key.
    Move(EntityKey, EntityKey),
    Send(EntityKey, S::Event),
    Broadcast(S::Event),
    Skip(EntityKey),
}

impl<S: BevySaveable> Roster<S> {
    pub fn new(schedule: InternedScheduleLabel) -> Self {
        Self {
            schedule,
            owners: BTreeMap::new(),
            current: BTreeMap::new(),
            ending: BTreeSet::new(),
            requests: Vec::new(),
            to_follow: BTreeSet::new(),
            restoring: None,
            #[cfg(feature = "state")]
            has_stop_in_transition: false,
        }
    }

    #[track_caller]
    pub fn of(world: &World) -> &Self {
        match world.get_resource() {
            Some(roster) => roster,
            None => panic!("{}", not_added::<S>()),
        }
    }

    #[track_caller]
    pub fn of_mut(world: &mut World) -> &mut Self {
        match world.get_resource_mut::<Self>() {
            Some(roster) => roster.into_inner(),
            None => panic!("{}", not_added::<S>()),
        }
    }

    pub fn owner_mut(&mut self, key: EntityKey) -> Option<&mut Owner> {
        self.owners.get_mut(self.current.get(&key)?)
    }

    /// Adds a request that ends the present script of `key`. In the middle of a tick, that script is also
    /// halted, so that it does not get its turn without its entity.
    pub fn request_end(world: &mut World, key: EntityKey, request: Request<S>) {
        #[cfg(feature = "state")]
        if super::is_running(world, bevy_state::state::StateTransition) {
            Self::of_mut(world).has_stop_in_transition = true;
        }
        let roster = Self::of_mut(world);
        roster.requests.push(request);
        roster.current.get(&key).inspect(|&&id| halt::<S>(id));
    }

    /// Turns the requests into orders. Returns whether there were any.
    pub fn give_orders(world: &mut World, scripts: &mut Scripts<S>) -> bool {
        let requests = std::mem::take(&mut Self::of_mut(world).requests);
        let has_any = !requests.is_empty();
        for request in requests {
            let entity = match request {
                Request::Start(key, _) | Request::StartLike(key, _) | Request::Lose(key) => {
                    EntityKeys::of(world).entity_of(key)
                }
                _ => None,
            };
            Self::of_mut(world).give_order(request, entity, scripts);
        }
        has_any
    }

    /// For a request to start or to lose a script, `entity` is the one that has the request's key now.
    fn give_order(
        &mut self,
        request: Request<S>,
        entity: Option<Entity>,
        scripts: &mut Scripts<S>,
    ) {
        let script_of = |key| self.current.get(&key).copied();
        match request {
            Request::Start(key, state) => self.start(key, entity, state, scripts),
            Request::StartLike(key, original) => {
                match script_of(original).and_then(|id| scripts.state(id).cloned()) {
                    Some(state) => self.start(key, entity, state, scripts),
                    None => self.stop(key, scripts),
                }
            }
            Request::Lose(_) if entity.is_some() => {}
            Request::Stop(key) | Request::Lose(key) => self.stop(key, scripts),
            Request::Move(old, new) if script_of(new).is_some() => self.stop(old, scripts),
            Request::Move(old, new) => {
                self.owner_mut(old).into_iter().for_each(|it| it.key = new);
                let moved = self.current.remove(&old).map(|id| (new, id));
                self.current.extend(moved);
            }
            Request::Send(key, event) => _ = script_of(key).map(|id| scripts.send(id, event)),
            Request::Broadcast(event) => scripts.broadcast(event),
            Request::Skip(key) => _ = script_of(key).map(|id| scripts.skip(id)),
        }
    }

    fn start(
        &mut self,
        key: EntityKey,
        entity: Option<Entity>,
        state: S,
        scripts: &mut Scripts<S>,
    ) {
        self.stop(key, scripts);
        let id = scripts.start(state);
        let owner = Owner {
            key,
            speed: 1.0,
            is_disabled: false,
            entity,
            is_lost: false,
        };
        self.owners.insert(id, owner);
        self.current.insert(key, id);
        self.to_follow.insert(key);
    }

    fn stop(&mut self, key: EntityKey, scripts: &mut Scripts<S>) {
        if let Some(id) = self.current.remove(&key) {
            scripts.stop(id);
            self.ending.insert(id);
        }
    }

    /// Forgets a script that has ended, and returns its key if it had one.
    pub fn forget(&mut self, id: ScriptId) -> Option<EntityKey> {
        let key = self.owners.remove(&id)?.key;
        if !self.ending.remove(&id) {
            self.current.remove(&key);
        }
        Some(key)
    }
}

pub(super) fn not_added<S>() -> String {
    let name = type_name::<S>();
    format!("scripts of type `{name}` need a schedule: call `app.add_saveable::<{name}>(..)` first")
}
