//! Ordinary systems, run from scripts.

mod cache;
mod engine;
mod poll;
mod readers;
mod time;

use std::any::type_name;
use std::panic::{self, Location};

use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemError;
use corotick::plugin;

use self::cache::run_cached;
pub use self::engine::skip_engine;
pub use self::poll::poll_system;
use crate::failure::{self, EndedByError, Site};
use crate::runtime::Runtime;
use crate::world;

/// Runs a system at once, applies its commands, and gives its output. Pass `()` for no input.
///
/// The system sees the game as the calling coroutine does:
///
/// - `Res<Time>` has the coroutine's own [`delta`](corotick::delta) and [`now`](corotick::now).
/// - `Changed`, `Added`, `MessageReader` and `RemovedComponents` tell what is new since this
///   coroutine's last call of the system. At its first call everything is new, as for any new system.
///
/// The system is cached, so it cannot capture anything. All its callers share its `Local`s, unless it
/// has one of those two readers. A system that panics starts afresh at its next call.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Health(u32);
/// fn heal(In((who, amount)): In<(Entity, u32)>, mut health: Query<&mut Health>) -> Result {
///     health.get_mut(who)?.0 += amount;
///     Ok(())
/// }
///
/// async fn regenerate(me: Entity) {
///     loop {
///         wait_seconds(1.0).await;
///         // The pattern says that an `Err` is a failure, and not the output.
///         let () = system(heal, (me, 5));
///     }
/// }
/// ```
///
/// # Panics
///
/// If the system is skipped, and where [`with_world`](crate::with_world) does. If the system fails,
/// the script unwinds and ends, and Bevy's error handler gets the error with its own severity.
#[track_caller]
pub fn system<I, O, M, S>(system: S, input: I::Inner<'_>) -> O
where
    I: SystemInput + 'static,
    O: 'static,
    S: IntoSystem<I, O, M> + 'static,
{
    match world::borrow("system", |world| run_cached(world, system, input)) {
        Ok(output) => output,
        Err(error) => end_script(type_name::<S>(), Location::caller(), error),
    }
}

/// Like [`system`], but gives an error if the system fails or is skipped.
///
/// # Errors
///
/// The system's own error, with its severity, or a `SystemParamValidationError`. If Bevy would skip
/// the system in silence, as for a `Single` with no match, the severity is `Severity::Ignore`.
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn try_system<I, O, M, S>(system: S, input: I::Inner<'_>) -> Result<O>
where
    I: SystemInput + 'static,
    O: 'static,
    S: IntoSystem<I, O, M> + 'static,
{
    let outcome = world::borrow("try_system", |world| run_cached(world, system, input));
    outcome.map_err(|error| match error {
        RunSystemError::Failed(error) => error,
        RunSystemError::Skipped(error) => BevyError::ignore(error),
    })
}

/// Ends the calling script, because the system `name` has no output to give it.
#[cold]
#[track_caller]
fn end_script(name: &str, site: Site, error: RunSystemError) -> ! {
    match error {
        RunSystemError::Failed(error) if error.severity() != Severity::Panic => {
            panic::resume_unwind(Box::new(EndedByError(with_name(name, site, error))))
        }
        error => {
            let error = error.to_string();
            panic!("`{name}`, run at {site}, failed: {}", error.trim_end())
        }
    }
}

/// Treats the outcome of a system that runs in every frame as a schedule would. A skip is silent, and
/// an error goes to Bevy's error handler. Only an error of `Severity::Panic` panics.
fn output_or_report<O>(
    world: &World,
    (name, site): (&str, Site),
    outcome: Result<O, RunSystemError>,
) -> Option<O> {
    match outcome {
        Ok(output) => return Some(output),
        Err(RunSystemError::Skipped(_)) => {}
        Err(RunSystemError::Failed(error)) if error.severity() != Severity::Panic => {
            let error = with_name(name, site, error);
            (Runtime::of(world).failures).push(&plugin::current_scopes(), error);
        }
        Err(error) => end_script(name, site, error),
    }
    None
}

fn with_name(name: &str, site: Site, error: BevyError) -> BevyError {
    failure::with_context(error, format!("`{name}`, run at {site}, failed"))
}
