//! The scripts that an entity owns, and how the entity slows, pauses and ends them.
//!
//! The scopes are stored in [`Owners`], and not in a component, so that no removal of components can
//! drop them by accident. Hooks and observers may run on any thread, so each of them only queues a
//! command for the main thread.

mod disabling;
mod speed;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use corotick::{PauseHold, Scope, ScopeId, TimeScaleHold};

pub(crate) use self::disabling::{DisablingObservers, keep_disabling_observers};
pub use self::speed::ScriptSpeed;
pub(crate) use self::speed::SpeedWatcher;
use crate::main_thread;

/// Every entity that has had a script or a [`ScriptSpeed`]. Each of them has the marker [`IsOwner`].
#[derive(Default)]
pub(crate) struct Owners(EntityHashMap<Owner>);

#[derive(Default)]
struct Owner {
    /// In the order of their ids. Dropping one cancels it.
    scripts: Vec<OwnedScript>,
    /// The entity's last speed that was valid.
    speed: ScriptSpeed,
}

/// Holds leave the scope's own pause and scale to the script.
struct OwnedScript {
    scope: Scope,
    pause: Option<PauseHold>,
    scale: Option<TimeScaleHold>,
}

impl OwnedScript {
    fn follow(&mut self, ScriptSpeed(speed): ScriptSpeed, is_disabled: bool) {
        if is_disabled != self.pause.is_some() {
            self.pause = is_disabled.then(|| self.scope.hold_pause());
        }
        match &mut self.scale {
            Some(hold) => hold.set(speed),
            None if speed != 1.0 => self.scale = Some(self.scope.hold_time_scale(speed)),
            None => {}
        }
    }
}

/// Marks an entity that is in [`Owners`], so that its despawn is noticed.
#[derive(Component)]
#[component(storage = "SparseSet", clone_behavior = Ignore, on_remove = marker_removed)]
struct IsOwner;

fn marker_removed(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(main_thread::command(move |world| {
        if lives_on(world, entity) {
            world.entity_mut(entity).insert(IsOwner);
        } else {
            drop(world.non_send_mut::<Owners>().0.remove(&entity));
        }
    }));
}

/// Whether an entity that has just lost one of this crate's markers is still in use, as after
/// `retain`. It is not if it was despawned, or if `clear` has removed all its components.
pub(crate) fn lives_on(world: &World, entity: Entity) -> bool {
    (world.get_entity(entity)).is_ok_and(|entity| entity.archetype().component_count() != 0)
}

/// Makes `entity` the owner of a script's scope, which must be the newest.
pub(crate) fn adopt(world: &mut World, entity: Entity, scope: Scope) {
    let mut script = OwnedScript {
        scope,
        pause: None,
        scale: None,
    };
    let is_disabled = disabling::is_disabled(world, entity);
    let mut owners = world.non_send_mut::<Owners>();
    let is_new_owner = !owners.0.contains_key(&entity);
    let owner = owners.0.entry(entity).or_default();
    script.follow(owner.speed, is_disabled);
    owner.scripts.push(script);
    if is_new_owner {
        world.entity_mut(entity).insert(IsOwner);
        refresh(world, entity);
    }
}

/// Cancels one of the entity's scripts, if both are still there.
pub(crate) fn disown(world: &mut World, entity: Entity, script: ScopeId) {
    if let Some(owner) = world.non_send_mut::<Owners>().0.get_mut(&entity)
        && let Ok(index) = (owner.scripts).binary_search_by_key(&script, |it| it.scope.id())
    {
        drop(owner.scripts.remove(index));
    }
}

/// Has the entity's scripts follow its speed, and pauses them while it is disabled.
fn refresh(world: &mut World, entity: Entity) {
    let old_speed = world.non_send::<Owners>().0.get(&entity).map(|it| it.speed);
    // An entity that has a speed and no script yet becomes an owner, to remember that speed.
    let is_relevant = old_speed.is_some() || world.get::<ScriptSpeed>(entity).is_some();
    if !is_relevant || world.get_entity(entity).is_err() {
        return;
    }
    let speed = speed::valid_speed(world, entity, old_speed.unwrap_or_default());
    let is_disabled = disabling::is_disabled(world, entity);
    let mut owners = world.non_send_mut::<Owners>();
    let owner = owners.0.entry(entity).or_default();
    owner.speed = speed;
    for script in &mut owner.scripts {
        script.follow(speed, is_disabled);
    }
    if old_speed.is_none() {
        world.entity_mut(entity).insert(IsOwner);
    }
    #[cfg(feature = "save")]
    crate::save::follow(world, entity);
}

/// The entity's valid speed, and whether it is disabled. From now on, each change of those is passed to
/// [`save::follow`](crate::save::follow).
#[cfg(feature = "save")]
pub(crate) fn watch(world: &mut World, entity: Entity) -> (ScriptSpeed, bool) {
    let mut owners = world.non_send_mut::<Owners>();
    if !owners.0.contains_key(&entity) {
        owners.0.insert(entity, Owner::default());
        world.entity_mut(entity).insert(IsOwner);
    }
    let old = world.non_send::<Owners>().0.get(&entity).map(|it| it.speed);
    let speed = speed::valid_speed(world, entity, old.unwrap_or_default());
    (speed, disabling::is_disabled(world, entity))
}

fn queue_refresh(commands: &mut Commands, entity: Entity) {
    commands.queue(main_thread::command(move |world| refresh(world, entity)));
}
