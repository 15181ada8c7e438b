//! The methods that `World`, `Commands` and `Cx` gain for saveable scripts.

use bevy_ecs::prelude::*;
use corotick::plugin::saveable::root_script;
use corotick::save::{Cx, LoadError, Mismatch, ScriptId, Scripts};

use super::roster::{Owner, Request, Roster};
use super::runner::{Runner, raw_entity};
use super::{BevySaveable, EntityKey, EntityKeys, ScriptSave, key, load};
use crate::failure;

/// Keys, saves and loads.
///
/// # Panics
///
/// A method for a script type `S` panics if [`add_saveable`](crate::AppSaveExt::add_saveable) has not been
/// called for `S`. Those that save, load, flush or lend the scripts also panic off the main thread, and
/// inside a script of type `S`. A system that takes `&mut World` is always on the main thread.
pub trait WorldSaveExt {
    /// The entity's key. If it has none yet, it gets one.
    ///
    /// # Panics
    ///
    /// If the entity is gone.
    fn key_of(&mut self, entity: Entity) -> EntityKey;

    /// The entity that has this key, if there is one. An ordinary system asks [`EntityKeys`].
    fn entity_of(&self, key: EntityKey) -> Option<Entity>;

    /// Saves all scripts of type `S`, with the events that they have yet to hear. Save the entities at the
    /// same moment, each with its [`EntityKey`].
    ///
    /// ```
    /// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*, serde::{Deserialize, Serialize}};
    /// # #[derive(Clone, Serialize, Deserialize)] struct Enemy;
    /// # impl Saveable for Enemy {
    /// #     type World = World;
    /// #     type Event = ();
    /// #     async fn run(self, _: Cx<Self>) -> Option<Self> { None }
    /// # }
    /// # #[derive(Component, Clone, Copy, Serialize, Deserialize)] struct Health(u32);
    /// #[derive(Serialize, Deserialize)]
    /// struct SavedGame { enemies: Vec<(EntityKey, Health)>, scripts: ScriptSave<Enemy> }
    ///
    /// fn save(world: &mut World) -> SavedGame {
    ///     let mut query = world.query::<(&EntityKey, &Health)>();
    ///     let enemies = query.iter(world).map(|(key, health)| (*key, *health)).collect();
    ///     SavedGame { enemies, scripts: world.save_scripts() }
    /// }
    ///
    /// fn load(world: &mut World, game: &SavedGame) -> Result {
    ///     world.load_scripts(&game.scripts)?; // First, since a failed load changes nothing.
    ///     let mut query = world.query_filtered::<Entity, With<Health>>();
    ///     for old in query.iter(world).collect::<Vec<_>>() {
    ///         world.despawn(old);
    ///     }
    ///     world.spawn_batch(game.enemies.clone());
    ///     Ok(())
    /// }
    /// ```
    fn save_scripts<S: BevySaveable>(&mut self) -> ScriptSave<S>;

    /// Replaces all scripts of type `S` with those of `save`. Each goes to the entity that has its key, and
    /// that entity gets a [`SavedScript`](crate::SavedScript).
    ///
    /// - Despawn the old entities and spawn the saved ones in the same frame, before or after this call.
    ///   That stops no loaded script, and runs no old guard. Entities may also stay, as in a rollback.
    /// - If a saved entity is spawned with a `SavedScript` of its own, it still gets the loaded script.
    /// - While an entity is missing, the scripts wait, up to the end of the frame. Then its script is
    ///   stopped, and Bevy's error handler gets a warning.
    /// - A run of the scripts' schedule that begins after this call is taken to be the game, as it is in a
    ///   rollback. A despawn or a new `SavedScript` there has its usual effect.
    /// - The keys that were given out since the save will be given out again. So load all script types
    ///   together, and with all that refers to their entities.
    ///
    /// # Errors
    ///
    /// As [`Scripts::load`]. Then nothing has changed.
    fn load_scripts<S: BevySaveable>(&mut self, save: &ScriptSave<S>) -> Result<(), LoadError>;

    /// [`load_scripts`](Self::load_scripts) for a save from an older build: see [`Scripts::load_with`].
    ///
    /// # Errors
    ///
    /// If the save is damaged, or is from a newer corotick.
    fn load_scripts_with<S: BevySaveable>(
        &mut self,
        save: &ScriptSave<S>,
        mend: impl FnMut(&Mismatch<S>) -> Option<S>,
    ) -> Result<(), LoadError>;

    /// [`load_scripts`](Self::load_scripts) while you develop: see [`Scripts::load_anyway`].
    ///
    /// # Errors
    ///
    /// If the save is damaged, or is from a newer corotick.
    fn load_scripts_anyway<S: BevySaveable>(
        &mut self,
        save: &ScriptSave<S>,
    ) -> Result<Vec<Mismatch<S>>, LoadError>;

    /// Runs the guards of stopped scripts, starts new scripts and delivers events now, without a frame:
    /// see [`Scripts::flush`].
    fn flush_scripts<S: BevySaveable>(&mut self);

    /// The id of the entity's script, for [`with_scripts`](Self::with_scripts) or for `cx.join`.
    ///
    /// Inside a script of type `S`, an entity that has only just been given its script has no id yet.
    fn script_of<S: BevySaveable>(&mut self, entity: Entity) -> Option<ScriptId>;

    /// Calls `f` with the [`Scripts`] of type `S`: to start a script that has no entity, read a state, mute
    /// a rollback's frames or set the engine of skips. Do not save, load or tick them there.
    fn with_scripts<S: BevySaveable, R>(&mut self, f: impl FnOnce(&mut Scripts<S>) -> R) -> R;

    /// Sends an event to every script of type `S`.
    fn broadcast_to_scripts<S: BevySaveable>(&mut self, event: S::Event);
}

impl WorldSaveExt for World {
    #[track_caller]
    fn key_of(&mut self, entity: Entity) -> EntityKey {
        key::key_of(self, entity)
    }

    #[track_caller]
    fn entity_of(&self, key: EntityKey) -> Option<Entity> {
        EntityKeys::of(self).entity_of(key)
    }

    #[track_caller]
    fn save_scripts<S: BevySaveable>(&mut self) -> ScriptSave<S> {
        load::save(self)
    }

    #[track_caller]
    fn load_scripts<S: BevySaveable>(&mut self, save: &ScriptSave<S>) -> Result<(), LoadError> {
        load::load(self, save, Scripts::load)
    }

    #[track_caller]
    fn load_scripts_with<S: BevySaveable>(
        &mut self,
        save: &ScriptSave<S>,
        mend: impl FnMut(&Mismatch<S>) -> Option<S>,
    ) -> Result<(), LoadError> {
        load::load(self, save, |scripts, save| scripts.load_with(save, mend))
    }

    #[track_caller]
    fn load_scripts_anyway<S: BevySaveable>(
        &mut self,
        save: &ScriptSave<S>,
    ) -> Result<Vec<Mismatch<S>>, LoadError> {
        load::load(self, save, Scripts::load_anyway)
    }

    #[track_caller]
    fn flush_scripts<S: BevySaveable>(&mut self) {
        Runner::<S>::of(self).run(self, Scripts::flush);
    }

    #[track_caller]
    fn script_of<S: BevySaveable>(&mut self, entity: Entity) -> Option<ScriptId> {
        if let Some(mut scripts) = Runner::<S>::of(self).idle_scripts() {
            Roster::give_orders(self, &mut scripts);
        }
        Roster::<S>::of(self)
            .current
            .get(self.get(entity)?)
            .copied()
    }

    #[track_caller]
    fn with_scripts<S: BevySaveable, R>(&mut self, f: impl FnOnce(&mut Scripts<S>) -> R) -> R {
        let runner = Runner::<S>::of(self);
        let mut scripts = runner.scripts("`with_scripts`");
        Roster::give_orders(self, &mut scripts);
        f(&mut scripts)
    }

    #[track_caller]
    fn broadcast_to_scripts<S: BevySaveable>(&mut self, event: S::Event) {
        if is_saveable(self, &event) {
            (Roster::<S>::of_mut(self).requests).push(Request::Broadcast(event));
        }
    }
}

/// Tells Bevy's error handler if the event has a raw `Entity`.
fn is_saveable(world: &World, event: &impl serde::Serialize) -> bool {
    let check = raw_entity().check("the event", event);
    (check.map_err(|text| failure::call_handler(world, text.into()))).is_ok()
}

/// Events for saveable scripts, from any system on any thread.
pub trait CommandsSaveExt {
    /// Sends an event to every script of type `S`. They hear it in their next tick.
    fn broadcast_to_scripts<S: BevySaveable>(&mut self, event: S::Event);
}

impl CommandsSaveExt for Commands<'_, '_> {
    fn broadcast_to_scripts<S: BevySaveable>(&mut self, event: S::Event) {
        self.queue(|world: &mut World| world.broadcast_to_scripts::<S>(event));
    }
}

/// Orders for an entity's [`SavedScript`](crate::SavedScript), on `EntityCommands` and on
/// `EntityWorldMut`. Any system may give them, on any thread.
///
/// They apply in the script's next tick, or in the same tick if a script of its type gives them. If the
/// entity is gone, or has no such script, they do nothing.
pub trait EntitySaveExt {
    /// Sends an event, which the script hears with `cx.event` or `cx.events`.
    ///
    /// ```
    /// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
    /// fn stun<Enemy: BevySaveable<Event = f32>>(In(victim): In<Entity>, mut commands: Commands) {
    ///     commands.entity(victim).send_to_script::<Enemy>(2.5);
    /// }
    /// ```
    fn send_to_script<S: BevySaveable>(&mut self, event: S::Event) -> &mut Self;

    /// Skips the script to its end: see [`Scripts::skip`].
    fn skip_script<S: BevySaveable>(&mut self) -> &mut Self;
}

#[track_caller]
fn request<S: BevySaveable>(
    world: &mut World,
    entity: Entity,
    f: impl FnOnce(EntityKey) -> Request<S>,
) {
    let key = world.get::<EntityKey>(entity).copied();
    Roster::of_mut(world).requests.extend(key.map(f));
}

#[track_caller]
fn send<S: BevySaveable>(world: &mut World, entity: Entity, event: S::Event) {
    if is_saveable(world, &event) {
        request::<S>(world, entity, |key| Request::Send(key, event));
    }
}

impl EntitySaveExt for EntityWorldMut<'_> {
    fn send_to_script<S: BevySaveable>(&mut self, event: S::Event) -> &mut Self {
        let entity = self.id();
        self.world_scope(|world| send::<S>(world, entity, event));
        self
    }

    fn skip_script<S: BevySaveable>(&mut self) -> &mut Self {
        let entity = self.id();
        self.world_scope(|world| request::<S>(world, entity, Request::Skip));
        self
    }
}

impl EntitySaveExt for EntityCommands<'_> {
    fn send_to_script<S: BevySaveable>(&mut self, event: S::Event) -> &mut Self {
        let entity = self.id();
        (self.commands()).queue(move |world: &mut World| send::<S>(world, entity, event));
        self
    }

    fn skip_script<S: BevySaveable>(&mut self) -> &mut Self {
        let entity = self.id();
        (self.commands())
            .queue(move |world: &mut World| request::<S>(world, entity, Request::Skip));
        self
    }
}

/// A saveable script's own entity. A script that was started under another has that script's entity.
///
/// # Panics
///
/// If the script has no entity, as when `cx.start` has started it.
pub trait CxEntityExt {
    /// The script's entity. Call this inside a closure, as in
    /// `cx.with(|world| _ = world.despawn(cx.entity(world)))`.
    ///
    /// Only a guard, or a script that has despawned its own entity, can find that the entity is gone.
    fn entity(self, world: &World) -> Entity;

    /// The key of the script's entity, to put into a state or an event. It is a `cx.record`.
    fn key(self) -> impl Future<Output = EntityKey>;
}

#[track_caller]
fn owner<S: BevySaveable>(cx: Cx<S>, world: &World, function: &str) -> Owner {
    let root = root_script(cx.id(), function);
    match Roster::<S>::of(world).owners.get(&root) {
        Some(owner) => *owner,
        None => panic!(
            "`{function}` was called in script {}, which has no entity: start the script with a \
             `SavedScript`, or with `cx.start_under`",
            cx.id()
        ),
    }
}

impl<S: BevySaveable> CxEntityExt for Cx<S> {
    #[track_caller]
    fn entity(self, world: &World) -> Entity {
        let owner = owner(self, world, "cx.entity");
        (world.entity_of(owner.key).or(owner.entity)).unwrap_or(Entity::PLACEHOLDER)
    }

    #[track_caller]
    fn key(self) -> impl Future<Output = EntityKey> {
        self.record(move |world| owner(self, world, "cx.key").key)
    }
}
