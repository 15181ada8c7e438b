//! Waits that end when an entity is despawned.

use std::panic::Location;

use bevy_ecs::prelude::*;
use corotick::plugin::EngineStream;
use corotick::{Signal, unless};
use futures::future::{FusedFuture, FutureExt};

use super::events::entity_stream;
use crate::failure::Site;
use crate::output::RunOnOutput;
use crate::world;

/// Waits until `entity` is gone, which may be at once. The wait costs nothing meanwhile.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// async fn open_gate(boss: Entity) {
///     despawned(boss).await;
///     println!("The gate opens.");
/// }
/// ```
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn despawned(entity: Entity) -> impl FusedFuture<Output = ()> {
    until_gone("despawned", entity, EngineStream::new, Location::caller()).fuse()
}

/// Runs `f(entity)` as part of the calling script, for as long as `entity` lives, and gives its result.
///
/// So it is paused, slowed, skipped and cancelled with the caller, and what it spawns belongs to the
/// caller's scope. Once the entity is gone, `f` is not resumed again. For a script that belongs to the
/// entity instead, see [`run_script`](crate::EntityScriptExt).
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Greed(u32);
/// async fn haggle(keeper: Entity) -> Result<u32> {
///     wait_seconds(2.0).await;
///     read_component(keeper, |greed: &Greed| 10 * greed.0)
/// }
///
/// async fn cross_bridge(keeper: Entity) {
///     let toll = run_on(keeper, haggle).await.unwrap_or(0);
///     println!("You pay {toll} coins.");
/// }
/// ```
///
/// # Errors
///
/// If `f` gives an error, or if the entity is despawned first. The error goes only to the caller.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn run_on<F: IntoFuture<Output: RunOnOutput>>(
    entity: Entity,
    f: impl FnOnce(Entity) -> F,
) -> impl FusedFuture<Output = Result<<F::Output as RunOnOutput>::Value>> {
    let site = Location::caller();
    let run = async move {
        // This wait only guards `f`, so it must not hold a skip back.
        let gone = until_gone("run_on", entity, EngineStream::interrupting, site);
        match unless(gone, async move { f(entity).await }).await {
            Some(output) => output.into_result(),
            None => Err(format!("the entity {entity} of `run_on` at {site} was despawned").into()),
        }
    };
    run.fuse()
}

/// An event that is never triggered. A stream of it does nothing but end with its entity.
#[derive(EntityEvent, Clone)]
struct NoEvent(Entity);

async fn until_gone(
    caller: &str,
    entity: Entity,
    subscribe: fn(&Signal<NoEvent>, Site) -> EngineStream<NoEvent>,
    site: Site,
) {
    loop {
        let mut stream = entity_stream::<NoEvent>(caller, entity, |it| subscribe(it, site));
        stream.next().await;
        // A stream also ends if `clear` removes all of the entity's components.
        if world::borrow(caller, |world| world.get_entity(entity).is_err()) {
            return;
        }
    }
}
