//! Notices when an entity is disabled or enabled, by Bevy's `Disabled` or by any component that was
//! given to `World::register_disabling_component`.

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::{IsOwner, Owners, queue_refresh, refresh};

/// The two observers, of adding and of removing, and the components that they watch.
#[derive(Resource, Default)]
pub(crate) struct DisablingObservers {
    observers: Vec<Entity>,
    components: Vec<ComponentId>,
}

fn disabling_components(world: &World) -> impl Iterator<Item = ComponentId> {
    let filters = world.get_resource::<DefaultQueryFilters>();
    filters.into_iter().flat_map(|it| it.disabling_ids())
}

pub(super) fn is_disabled(world: &World, entity: Entity) -> bool {
    let is_on_entity = |id| world.get_entity(entity).is_ok_and(|it| it.contains_id(id));
    disabling_components(world).any(is_on_entity)
}

/// Spawns the observers anew if the game has despawned them, as `despawn_all` does, or has registered
/// another disabling component. Every owner is then refreshed, since changes may have been missed.
pub(crate) fn keep_disabling_observers(world: &mut World) {
    let old = world.resource::<DisablingObservers>();
    let are_alive = old.observers.iter().all(|&it| world.get_entity(it).is_ok());
    if are_alive && disabling_components(world).eq(old.components.iter().copied()) {
        return;
    }
    for observer in old.observers.clone() {
        world.try_despawn(observer).ok();
    }
    let components = Vec::from_iter(disabling_components(world));
    let observers = [
        Observer::new(refresh_target::<Add<()>>),
        Observer::new(refresh_target::<Remove<()>>),
    ];
    let observers = observers.map(|it| world.spawn(it.with_components(components.clone())).id());
    world.insert_resource(DisablingObservers {
        observers: observers.into(),
        components,
    });
    let mut owners = Vec::from_iter(world.non_send::<Owners>().0.keys().copied());
    owners.sort_unstable();
    owners.into_iter().for_each(|owner| refresh(world, owner));
}

fn refresh_target<E: EventPattern<Event: EntityEvent>>(on: On<E>, mut world: DeferredWorld) {
    let entity = on.event().event_target();
    if world.get::<IsOwner>(entity).is_some() {
        queue_refresh(&mut world.commands(), entity);
    }
}
