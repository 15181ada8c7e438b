//! An ordinary system as the engine of a skip.

use std::any::type_name;
use std::panic::Location;
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::Time;

use super::output_or_report;
use super::time::{self, Reading};

/// Makes an engine for [`Scope::skip_with`](corotick::Scope::skip_with) out of a system.
///
/// Bevy's schedules stand still while a skip hurries. The engine runs `system` before each extra
/// frame, with that frame's length in `Res<Time>`. So a scene can wait for an actor whom the system
/// moves, and still be skipped at once. For several systems, give one that runs a schedule of them.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # fn walk() {}
/// # fn has_arrived() -> bool { true }
/// async fn entrance() {
///     let scene = new_scope();
///     scene.spawn(wait_until(|| system(has_arrived, ())));
///     scene.skip_with(skip_engine(walk));
///     scene.wait_empty().await;
/// }
/// ```
#[track_caller]
pub fn skip_engine<M, S: IntoSystem<(), (), M>>(
    system: S,
) -> impl FnMut(&mut World, f32) + use<M, S> {
    let (mut system, site) = (IntoSystem::into_system(system), Location::caller());
    // What the system is shown as elapsed. It is `None` until the first call.
    let mut elapsed: Option<Duration> = None;
    move |world, delta| {
        let elapsed = elapsed.get_or_insert_with(|| {
            system.initialize(world);
            (world.get_resource::<Time>()).map_or(Duration::ZERO, Time::elapsed)
        });
        *elapsed += Duration::from_secs_f32(delta);
        let reading = Reading {
            elapsed: *elapsed,
            delta,
        };
        let outcome = time::run_at(Some(reading), &mut system, (), world);
        world.flush();
        output_or_report(world, (type_name::<S>(), site), outcome);
    }
}
