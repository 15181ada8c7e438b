//! Starts a script in a scope of its own, and says when that scope is empty.

use bevy_ecs::prelude::*;
use corotick::{Handle, Scope, ScopeHandle, ScopeId, plugin};

use crate::clock::Clock;
use crate::failure::{self, Origin, Site};
use crate::output::{RunOnOutput, ScriptOutput};
use crate::runtime::Runtime;
use crate::world::with_world;

/// Has a script's owner let go of its scope, which is now empty.
pub(crate) type Release = fn(&mut World, Option<Entity>, ScopeId);

/// Lives in a script's first coroutine, and so is dropped however that ends.
pub(crate) struct Launch {
    scope: ScopeHandle,
    root: ScopeHandle,
    site: Site,
    release: Release,
}

impl Launch {
    /// The scope is for the script's owner to keep until `release` is called.
    #[track_caller]
    pub fn new(world: &World, clock: Clock, origin: Origin, release: Release) -> (Self, Scope) {
        let runtime = Runtime::of(world);
        let mut scope = runtime.scope(clock).new_child_at(origin.site);
        if let Some(entity) = origin.entity {
            scope = scope.named(failure::entity_name(world, entity));
        }
        runtime.failures.register(scope.id(), origin);
        let launch = Self {
            scope: scope.handle(),
            root: runtime.root.clone(),
            site: origin.site,
            release,
        };
        (launch, scope)
    }

    pub fn spawn<F>(self, script: impl FnOnce() -> F + 'static) -> Handle<()>
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let (scope, site) = (self.scope.clone(), self.site);
        let future = async move {
            if let Err(error) = script().await.into_result() {
                // So that a joiner gets an `Err` too.
                plugin::fail(self.report(error)).await;
            }
        };
        scope.spawn_at(future, site)
    }

    /// Stores `error` for Bevy's error handler, and returns its text.
    fn report(&self, error: BevyError) -> String {
        let text = error.to_string().trim_end().to_owned();
        with_world(|world| Runtime::of(world).failures.push(&[self.scope.id()], error));
        text
    }
}

impl Drop for Launch {
    /// What the script spawned may outlive it. Waiting for that only from now on spares each
    /// running script a second coroutine.
    fn drop(&mut self) {
        let (scope, release) = (self.scope.clone(), self.release);
        self.root.spawn(async move {
            scope.wait_empty().await;
            with_world(|world| {
                if let Some(origin) = Runtime::of(world).failures.unregister(scope.id()) {
                    release(world, origin.entity, scope.id());
                }
            });
        });
    }
}
