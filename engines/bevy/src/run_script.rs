//! Scripts that are started by a call.

use std::collections::BTreeMap;
use std::panic::Location;

use bevy_ecs::prelude::*;
use corotick::{Scope, ScopeHandle, ScopeId};

use crate::clock::Clock;
use crate::failure::{Origin, Site};
use crate::launch::Launch;
use crate::output::ScriptOutput;
use crate::{ScriptHandle, entity, main_thread};

/// Starts scripts that belong to an entity, from any system.
///
/// An entity may have any number, beside its [`Script`](crate::Script). Each has its own scope,
/// which lasts until it is empty or the entity is despawned.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Shield;
/// fn protect(In(player): In<Entity>, mut commands: Commands) {
///     commands.entity(player).insert(Shield).run_script(|me| async move {
///         wait_seconds(5.0).await;
///         with_world(|world| { world.entity_mut(me).remove::<Shield>(); });
///     });
/// }
/// ```
pub trait EntityCommandsScriptExt {
    /// Starts a script on the virtual clock. `f` is called inside it, with the entity.
    ///
    /// If the entity is gone when the command is applied, nothing happens.
    #[track_caller]
    fn run_script<F>(&mut self, f: impl FnOnce(Entity) -> F + Send + 'static) -> &mut Self
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_on(Clock::Virtual, f)
    }

    /// [`run_script`](Self::run_script) on the given clock.
    #[track_caller]
    fn run_script_on<F>(
        &mut self,
        clock: Clock,
        f: impl FnOnce(Entity) -> F + Send + 'static,
    ) -> &mut Self
    where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl EntityCommandsScriptExt for EntityCommands<'_> {
    fn run_script_on<F>(
        &mut self,
        clock: Clock,
        f: impl FnOnce(Entity) -> F + Send + 'static,
    ) -> &mut Self
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let (entity, site) = (self.id(), Location::caller());
        self.commands().queue(main_thread::command(move |world| {
            if world.get_entity(entity).is_ok() {
                start(world, clock, Some(entity), site, move || f(entity));
            }
        }));
        self
    }
}

/// Starts scripts that belong to no entity, from any system. They last until they end.
pub trait CommandsScriptExt {
    /// Starts a script on the virtual clock. `f` is called inside it.
    #[track_caller]
    fn run_script<F>(&mut self, f: impl FnOnce() -> F + Send + 'static)
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_on(Clock::Virtual, f);
    }

    /// [`run_script`](Self::run_script) on the given clock.
    #[track_caller]
    fn run_script_on<F>(&mut self, clock: Clock, f: impl FnOnce() -> F + Send + 'static)
    where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl CommandsScriptExt for Commands<'_, '_> {
    fn run_script_on<F>(&mut self, clock: Clock, f: impl FnOnce() -> F + Send + 'static)
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let site = Location::caller();
        self.queue(main_thread::command(move |world| {
            start(world, clock, None, site, f);
        }));
    }
}

/// As [`EntityCommandsScriptExt`], on the main thread: `f` need not be `Send`, and you get a handle.
///
/// The handle is that of the script's first coroutine: cancelling it spares what that has spawned.
/// If the script returns an `Err`, that goes to Bevy's error handler, and the handle gives a
/// `JoinError::Panicked` with the error's text. To handle the error yourself, use
/// [`run_on`](crate::run_on) or `spawn`.
pub trait EntityScriptExt {
    /// Starts a script on the virtual clock. `f` is called inside it, with the entity.
    #[track_caller]
    fn run_script<F>(&mut self, f: impl FnOnce(Entity) -> F + 'static) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_on(Clock::Virtual, f)
    }

    /// [`run_script`](Self::run_script) on the given clock.
    #[track_caller]
    fn run_script_on<F>(
        &mut self,
        clock: Clock,
        f: impl FnOnce(Entity) -> F + 'static,
    ) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl EntityScriptExt for EntityWorldMut<'_> {
    fn run_script_on<F>(
        &mut self,
        clock: Clock,
        f: impl FnOnce(Entity) -> F + 'static,
    ) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let (entity, site) = (self.id(), Location::caller());
        self.world_scope(|world| start(world, clock, Some(entity), site, move || f(entity)).0)
    }
}

/// As [`CommandsScriptExt`], on the main thread: `f` need not be `Send`, and you get a handle.
///
/// This is also how a script has another clock do something, and waits for it:
///
/// ```
/// # use bevy_corotick::prelude::*;
/// async fn dash() {
///     let steps = with_world(|world| world.run_script_on(Clock::Fixed, || wait_frames(8)));
///     steps.cancel_on_drop().await.ok();
/// }
/// ```
pub trait WorldScriptExt {
    /// Starts a script on the virtual clock. `f` is called inside it.
    #[track_caller]
    fn run_script<F>(&mut self, f: impl FnOnce() -> F + 'static) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_on(Clock::Virtual, f)
    }

    /// [`run_script`](Self::run_script) on the given clock.
    #[track_caller]
    fn run_script_on<F>(&mut self, clock: Clock, f: impl FnOnce() -> F + 'static) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl WorldScriptExt for World {
    fn run_script_on<F>(&mut self, clock: Clock, f: impl FnOnce() -> F + 'static) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        start(self, clock, None, Location::caller(), f).0
    }
}

/// Owns the scopes of the scripts that have no entity.
#[derive(Default)]
pub(crate) struct WorldScripts(BTreeMap<ScopeId, Scope>);

/// Returns the handle of the script's first coroutine, and the script's scope.
pub(crate) fn start<F>(
    world: &mut World,
    clock: Clock,
    entity: Option<Entity>,
    site: Site,
    script: impl FnOnce() -> F + 'static,
) -> (ScriptHandle, ScopeHandle)
where
    F: IntoFuture<Output: ScriptOutput> + 'static,
{
    let (launch, scope) = Launch::new(world, clock, Origin { entity, site }, release);
    let handles = (launch.spawn(script), scope.handle());
    keep(world, entity, scope);
    handles
}

fn keep(world: &mut World, entity: Option<Entity>, scope: Scope) {
    match entity {
        Some(entity) => entity::adopt(world, entity, scope),
        None => drop((world.non_send_mut::<WorldScripts>().0).insert(scope.id(), scope)),
    }
}

fn release(world: &mut World, entity: Option<Entity>, scope: ScopeId) {
    match entity {
        Some(entity) => entity::disown(world, entity, scope),
        None => drop(world.non_send_mut::<WorldScripts>().0.remove(&scope)),
    }
}
