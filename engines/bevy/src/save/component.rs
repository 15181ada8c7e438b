//! A saveable script as a component, and how that component follows its entity's key.

use std::any::type_name;
use std::fmt;

use bevy_ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::roster::{Request, Roster, not_added};
use super::{BevySaveable, EntityKey, EntityKeys, entities_with, key, load};
use crate::main_thread::{self, MainThread};
use crate::runtime::Runtime;

/// An entity's behaviour, as a script that can be saved in the middle of any wait.
///
/// It starts in the next run of the schedule that was given to
/// [`add_saveable`](crate::AppSaveExt::add_saveable), or in the same run if a script of its type inserts
/// it. It is removed when the script has ended. Removing or replacing it, or despawning the entity, stops
/// the script and all that were started under it.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Bomb { target: EntityKey }
///
/// impl Saveable for Bomb {
///     type World = World;
///     type Event = ();
///
///     async fn run(self, cx: Cx<Self>) -> Option<Self> {
///         wait_seconds(3.0).await;
///         cx.with(|world| {
///             world.entity_of(self.target).map(|target| world.despawn(target));
///             world.despawn(cx.entity(world));
///         });
///         None
///     }
/// }
///
/// let mut app = App::new();
/// app.add_plugins(CorotickPlugin).add_saveable::<Bomb>(FixedUpdate);
/// let world = app.world_mut();
/// let wall = world.spawn_empty().id();
/// let target = world.key_of(wall);
/// world.spawn(SavedScript::new(Bomb { target }));
/// ```
///
/// - The entity gets an [`EntityKey`]. Save that key with the entity, and not this component:
///   [`load_scripts`](crate::WorldSaveExt::load_scripts) puts the component back.
/// - The entity's `Disabled` and [`ScriptSpeed`](crate::ScriptSpeed) set the script's pause and time
///   scale, whenever they change. `cx.set_paused` and `cx.set_time_scale` set the same two values.
/// - A panic goes to Bevy's error handler, and ends this script and its descendants.
/// - A clone of the entity starts a script of its own, at the beginning of the original's present state.
#[derive(Component)]
#[component(immutable, on_insert = inserted::<S>, on_remove = removed::<S>)]
#[component(clone_behavior = Custom(clone_script::<S>))]
pub struct SavedScript<S: BevySaveable>(Begin<S>);

/// What inserting a [`SavedScript`] starts.
#[derive(Clone)]
enum Begin<S> {
    At(S),
    /// A script in the present state of this entity's script. The state is the fallback, for an entity
    /// whose script has not started.
    Like(Entity, Option<S>),
    /// Nothing, because the entity's key has a script already.
    Nothing,
}

impl<S: BevySaveable> SavedScript<S> {
    /// A script that begins in `state`.
    pub fn new(state: S) -> Self {
        Self(Begin::At(state))
    }
}

impl<S: BevySaveable> fmt::Debug for SavedScript<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SavedScript<{}>", type_name::<S>())
    }
}

fn clone_script<S: BevySaveable>(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    let script = source.read::<SavedScript<S>>().expect("it has this type");
    let fallback = match script.0.clone() {
        Begin::At(state) => Some(state),
        Begin::Like(_, state) => state,
        Begin::Nothing => None,
    };
    // In a move, the original script has been stopped by the time that the new one starts.
    let begin = match fallback {
        Some(state) if context.moving() => Begin::At(state),
        fallback => Begin::Like(context.source(), fallback),
    };
    context.write_target_component(SavedScript(begin));
}

fn inserted<S: BevySaveable>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if world.contains_resource::<Roster<S>>() {
        (world.commands()).queue(move |world: &mut World| start::<S>(world, entity));
    } else if world.contains_resource::<MainThread>() {
        // The app may still be in the making, and about to call `add_saveable`.
        world
            .commands()
            .queue(main_thread::before_next_run(|world| {
                if !world.contains_resource::<Roster<S>>() {
                    (Runtime::of(world).failures).push(&[], not_added::<S>().into());
                }
            }));
    }
}

/// Starts the scripts that are older than the call of `add_saveable`.
pub(super) fn start_existing<S: BevySaveable>(world: &mut World) {
    for entity in entities_with::<SavedScript<S>>(world) {
        start::<S>(world, entity);
    }
}

fn start<S: BevySaveable>(world: &mut World, entity: Entity) {
    let Some(begin) = world.get::<SavedScript<S>>(entity).map(|it| it.0.clone()) else {
        return;
    };
    let key = key::key_of(world, entity);
    // A game may restore an entity with the same bundle that it first spawned the entity with.
    if Roster::<S>::of(world).current.contains_key(&key) && load::is_restoring::<S>(world) {
        return;
    }
    let request = match begin {
        Begin::At(state) => Request::Start(key, state),
        Begin::Like(original, fallback) => {
            let has_script = world.get::<SavedScript<S>>(original).is_some();
            match (world.get(original).filter(|_| has_script), fallback) {
                (Some(&original), _) => Request::StartLike(key, original),
                (None, Some(state)) => Request::Start(key, state),
                (None, None) => Request::Stop(key),
            }
        }
        Begin::Nothing => return,
    };
    Roster::request_end(world, key, request);
}

/// A despawn is left to [`key_lost`].
fn removed<S: BevySaveable>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if world.contains_resource::<Roster<S>>() {
        world.commands().queue(move |world: &mut World| {
            if let Some(&key) = world.get::<EntityKey>(entity)
                && EntityKeys::of(world).entity_of(key) == Some(entity)
            {
                Roster::<S>::request_end(world, key, Request::Stop(key));
            }
        });
    }
}

/// If `key` has a script and an entity, gives that entity the script's component.
pub(super) fn key_found<S: BevySaveable>(world: &mut World, key: EntityKey) {
    let Some(entity) = EntityKeys::of(world).entity_of(key) else {
        return;
    };
    let roster = Roster::<S>::of_mut(world);
    if let Some(owner) = roster.owner_mut(key) {
        (owner.entity, owner.is_lost) = (Some(entity), false);
        roster.to_follow.insert(key);
        if world.get::<SavedScript<S>>(entity).is_none() {
            (world.entity_mut(entity)).insert(SavedScript::<S>(Begin::Nothing));
        }
    }
}

/// `entity` has been despawned, or has lost `key` in another way.
pub(super) fn key_lost<S: BevySaveable>(world: &mut World, key: EntityKey, entity: Entity) {
    if EntityKeys::of(world).entity_of(key).is_some() {
        return key_found::<S>(world, key);
    }
    if world.get::<SavedScript<S>>(entity).is_some() {
        return match world.get::<EntityKey>(entity) {
            Some(&new) => key_replaced::<S>(world, entity, key, new),
            // As after `retain::<SavedScript<S>>()`. The script goes on, and so needs its key.
            None => _ = world.entity_mut(entity).insert(key),
        };
    }
    if load::may_come_back::<S>(world) {
        return;
    }
    let roster = Roster::<S>::of_mut(world);
    let has_script = roster.owner_mut(key).map(|it| it.is_lost = true).is_some();
    // A script that has only been requested has no owner yet.
    if has_script || !roster.requests.is_empty() {
        Roster::<S>::request_end(world, key, Request::Lose(key));
    }
}

fn key_replaced<S: BevySaveable>(
    world: &mut World,
    entity: Entity,
    old: EntityKey,
    new: EntityKey,
) {
    let roster = Roster::<S>::of_mut(world);
    let is_only_requested = !roster.current.contains_key(&old)
        && matches!(roster.requests.last(), Some(Request::Start(key, _)) if *key == old);
    if !is_only_requested {
        return roster.requests.push(Request::Move(old, new));
    }
    // As in `spawn(script).insert(saved_key)`, which must have the same result as one bundle.
    roster.requests.pop();
    world.resource_mut::<EntityKeys>().take_back(old);
    start::<S>(world, entity);
}

pub(super) fn follow<S: BevySaveable>(world: &mut World, key: EntityKey) {
    let roster = Roster::<S>::of_mut(world);
    if roster.current.contains_key(&key) {
        roster.to_follow.insert(key);
    }
}

/// Takes the component off an entity that has no script, without the request that a removal makes.
pub(super) fn remove_quietly<S: BevySaveable>(world: &mut World, entity: Entity) {
    let key = world.get::<EntityKey>(entity).copied();
    let before = Roster::<S>::of(world).requests.len();
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove::<SavedScript<S>>();
    }
    // The game's observers of the removal may have added requests of their own.
    let requests = &mut Roster::<S>::of_mut(world).requests;
    let is_own = |it: &Request<S>| matches!(it, Request::Stop(it) if Some(*it) == key);
    if let Some(index) = requests.iter().skip(before).position(is_own) {
        requests.remove(before + index);
    }
}
