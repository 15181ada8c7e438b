//! Names for entities that outlast a save, and the index of the entities that have one.

use std::collections::BTreeMap;
use std::fmt;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_platform::collections::HashMap;
use bevy_reflect::{Reflect, ReflectDeserialize, ReflectSerialize};
use serde::{Deserialize, Serialize};

use super::{entities_with, tell_listeners};
use crate::failure::entity_name;
use crate::main_thread::NO_PLUGIN;
use crate::runtime::Runtime;

/// Names an entity across saves. After a load, an `Entity` would name another entity, or none.
///
/// [`key_of`](crate::WorldSaveExt::key_of) gives an entity its key, and an entity with a
/// [`SavedScript`](crate::SavedScript) gets one by itself. Save the key with the entity, and insert it when
/// you spawn the entity again. [`entity_of`](crate::WorldSaveExt::entity_of) then finds the new entity.
///
/// ```
/// # use {bevy_app::App, bevy_corotick::prelude::*};
/// # let mut app = App::new();
/// # let world = app.add_plugins(CorotickPlugin).world_mut();
/// let old = world.spawn_empty().id();
/// let key = world.key_of(old);
/// world.despawn(old);
/// assert_eq!(world.entity_of(key), None);
/// let new = world.spawn(key).id();
/// assert_eq!(world.entity_of(key), Some(new));
/// ```
///
/// Keys compare in the order in which they were given out, so sorting by key gives an order that a load
/// does not change. A clone of an entity does not get its key. If two entities have one key, it names the
/// one that got it last; if that lasts beyond the next frame, Bevy's error handler is told.
#[derive(
    Component,
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Reflect,
)]
#[component(immutable, clone_behavior = Ignore, on_insert = add, on_discard = remove)]
#[reflect(opaque, Component, Clone, Debug, PartialEq, Hash)]
#[reflect(Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntityKey(u64);

impl fmt::Display for EntityKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key {}", self.0)
    }
}

/// Finds entities by their [`EntityKey`]s, for a system that does not have the whole `World`.
#[derive(Resource, Debug)]
pub struct EntityKeys {
    /// The number of the next key. A load sets it back, so that a rollback gives out the same keys again.
    pub(super) next: u64,
    entities: HashMap<EntityKey, Entity>,
    /// The keys that several entities have, as when a load spawns the new ones before it despawns the old.
    shared: BTreeMap<EntityKey, Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    /// All entities with the key but the one that it names, oldest first.
    earlier: Vec<Entity>,
    /// How many frames have ended since the key became shared.
    frames: u32,
}

impl EntityKeys {
    /// The entity that has this key, if there is one.
    pub fn entity_of(&self, key: EntityKey) -> Option<Entity> {
        self.entities.get(&key).copied()
    }

    #[track_caller]
    pub(super) fn of(world: &World) -> &Self {
        world.get_resource().expect(NO_PLUGIN)
    }

    /// Lets `key`, which has only just been given out and is not in use, be given out again.
    pub(super) fn take_back(&mut self, key: EntityKey) {
        if self.next.checked_sub(1) == Some(key.0) {
            self.next = key.0;
        }
    }

    fn add(&mut self, key: EntityKey, entity: Entity) {
        self.next = self.next.max(key.0.saturating_add(1));
        if let Some(earlier) = self.entities.insert(key, entity) {
            self.shared.entry(key).or_default().earlier.push(earlier);
        }
    }

    fn remove(&mut self, key: EntityKey, entity: Entity) {
        let Some(mut shared) = self.shared.remove(&key) else {
            self.entities.remove(&key);
            return;
        };
        shared.earlier.extend(self.entity_of(key));
        shared.earlier.retain(|&it| it != entity);
        self.entities
            .extend(shared.earlier.pop().map(|it| (key, it)));
        if !shared.earlier.is_empty() {
            self.shared.insert(key, shared);
        }
    }
}

impl FromWorld for EntityKeys {
    /// Finds the keys that are older than the plugin.
    fn from_world(world: &mut World) -> Self {
        let mut keys = Self {
            next: 0,
            entities: HashMap::new(),
            shared: BTreeMap::new(),
        };
        for entity in entities_with::<EntityKey>(world) {
            keys.add(*world.get(entity).expect("it has a key"), entity);
        }
        keys
    }
}

#[track_caller]
pub(super) fn key_of(world: &mut World, entity: Entity) -> EntityKey {
    if let Some(&key) = world.get(entity) {
        return key;
    }
    assert!(
        world.get_entity(entity).is_ok(),
        "`key_of` was given the entity {entity}, which is gone"
    );
    let keys = EntityKeys::of(world);
    // An entity that a load has left alone may have a key beyond `next`.
    let candidates = (keys.next..=u64::MAX).chain(0..).map(EntityKey);
    let key = (candidates
        .into_iter()
        .find(|&key| keys.entity_of(key).is_none()))
    .expect("there are more keys than entities");
    world.entity_mut(entity).insert(key);
    key
}

fn add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let key = *world.get::<EntityKey>(entity).expect("it is there");
    // A world without the plugin, such as a scene's, has no index.
    if let Some(mut keys) = world.get_resource_mut::<EntityKeys>() {
        keys.add(key, entity);
        world.commands().queue(move |world: &mut World| {
            tell_listeners(world, |it, world| (it.key_found)(world, key));
        });
    }
}

fn remove(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let key = *world.get::<EntityKey>(entity).expect("it is still there");
    if let Some(mut keys) = world.get_resource_mut::<EntityKeys>() {
        keys.remove(key, entity);
        world.commands().queue(move |world: &mut World| {
            tell_listeners(world, |it, world| (it.key_lost)(world, key, entity));
        });
    }
}

/// Call this at the end of each frame. A change of state may despawn the old entities one frame after a
/// load, so a shared key is reported only at the end of its second frame.
pub(super) fn report_shared_keys(world: &mut World) {
    let mut due = Vec::new();
    let mut keys = world.resource_mut::<EntityKeys>();
    let keys = keys.bypass_change_detection();
    for (key, shared) in &mut keys.shared {
        shared.frames = shared.frames.saturating_add(1);
        if shared.frames == 2 {
            due.push((*key, shared.earlier[0], keys.entities[key]));
        }
    }
    for (key, old, new) in due {
        let (old, new) = (entity_name(world, old), entity_name(world, new));
        let text = format!(
            "the entities {old} and {new} both have the `EntityKey` {}, which now names {new}: \
             despawn the old entities when you load",
            key.0
        );
        (Runtime::of(world).failures).push(&[], BevyError::error(text));
    }
}
