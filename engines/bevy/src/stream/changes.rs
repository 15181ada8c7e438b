//! Streams of a component's values.

use std::panic::Location;

use bevy_ecs::prelude::*;
use corotick::{Signal, wait_until};

use super::listener::ScriptStream;
use crate::world;

/// A stream of an entity's `C`, whenever that has been changed or inserted from now on.
///
/// While it is awaited it looks once a frame, and gives a clone of the latest value. So of several
/// changes between two looks, it gives only the last. It ends with the entity, and not when `C` is
/// removed.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// #[derive(Component, Clone)]
/// struct Health(u32);
///
/// async fn health_bar(boss: Entity) {
///     let mut health = changes::<Health>(boss);
///     while let Some(Health(left)) = health.next().await {
///         println!("{left}");
///     }
/// }
/// ```
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn changes<C: Component + Clone>(entity: Entity) -> ScriptStream<C> {
    // Each look moves the world's tick on, so that a change straight after it counts as later.
    let mut last_look = world::borrow("changes", World::increment_change_tick);
    let signal = Signal::new();
    let stream = ScriptStream::new(&signal, Location::caller());
    stream.fed_by(wait_until(move || {
        world::borrow("changes", |world| {
            let this_look = world.increment_change_tick();
            let Ok(entity) = world.get_entity(entity) else {
                return true;
            };
            if let Some(value) = entity.get_ref::<C>()
                && value.last_changed().is_newer_than(last_look, this_look)
            {
                signal.emit(C::clone(&value));
            }
            last_look = this_look;
            false
        })
    }))
}
