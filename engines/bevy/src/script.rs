//! A script as a component.

use std::cell::RefCell;
use std::panic::Location;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, mem};

use bevy_ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use corotick::ScopeId;

use crate::clock::Clock;
use crate::failure::{self, Origin, Site};
use crate::launch::Launch;
use crate::main_thread::MainThread;
use crate::output::ScriptOutput;
use crate::runtime::Runtime;
use crate::{entity, main_thread};

/// An entity's behaviour, as an `async` function of that entity.
///
/// Any system may insert one, on any thread. It starts in its [clock](Self::with_clock)'s next run,
/// in a scope of its own, and is removed once it and all that it spawned have ended. Removing or
/// replacing it, or despawning the entity, cancels them. In a `World` without the plugin, such as a
/// scene's, it waits and does not start.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Bomb;
/// fn plant(mut commands: Commands) {
///     commands.spawn((Bomb, Script::new(|me| async move {
///         wait_seconds(3.0).await;
///         with_world(|world| world.despawn(me));
///     })));
/// }
/// ```
///
/// An entity has one `Script`. For more, see [`run_script`](crate::EntityCommandsScriptExt).
#[derive(Component)]
#[component(immutable, on_insert = queue_start, on_discard = cancel)]
#[component(clone_behavior = Custom(clone_script))]
pub struct Script {
    clock: Clock,
    site: Site,
    stage: Mutex<Stage>,
    /// `Some` if the script is [cloneable](Self::cloneable). It copies the script's function.
    copy_start: Option<Arc<dyn Fn() -> Start + Send + Sync>>,
}

/// Spawns a script's first coroutine.
type Start = Box<dyn FnOnce(Entity, Launch) + Send>;

fn start_of<F>(f: impl FnOnce(Entity) -> F + Send + 'static) -> Start
where
    F: IntoFuture<Output: ScriptOutput> + 'static,
{
    Box::new(|entity, launch| drop(launch.spawn(move || f(entity))))
}

enum Stage {
    New(Start),
    Started(ScopeId),
    /// It was taken off its entity after it had started.
    Spent,
}

impl Script {
    /// A script on the virtual clock. `f` is called inside it, and its future need not be `Send`.
    ///
    /// `f` can be called only once, so cloning the entity sends an error to Bevy's error handler. For
    /// an entity that is to be cloned, use [`cloneable`](Self::cloneable).
    #[track_caller]
    pub fn new<F>(f: impl FnOnce(Entity) -> F + Send + 'static) -> Self
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        Self {
            clock: Clock::default(),
            site: Location::caller(),
            stage: Mutex::new(Stage::New(start_of(f))),
            copy_start: None,
        }
    }

    /// Like [`new`](Self::new), for an entity that may be cloned, such as a prefab. Each clone runs
    /// a clone of `f` from its beginning.
    ///
    /// ```
    /// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
    /// # async fn goblin(_: Entity) {}
    /// fn spawn_two(mut commands: Commands) {
    ///     commands.spawn(Script::cloneable(goblin)).clone_and_spawn();
    /// }
    /// ```
    #[track_caller]
    pub fn cloneable<F>(f: impl FnOnce(Entity) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let script = Self::new(f.clone());
        Self {
            copy_start: Some(Arc::new(move || start_of(f.clone()))),
            ..script
        }
    }

    /// Puts it on another clock.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// The clock that it runs on.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the function of a script that has not started.
    fn take_start(&self) -> Option<Start> {
        let mut stage = self.stage();
        match mem::replace(&mut *stage, Stage::Spent) {
            Stage::New(start) => Some(start),
            other => {
                *stage = other;
                None
            }
        }
    }

    fn scope(&self) -> Option<ScopeId> {
        match *self.stage() {
            Stage::Started(scope) => Some(scope),
            Stage::New(_) | Stage::Spent => None,
        }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script")
            .field("clock", &self.clock)
            .field("site", &format_args!("{}", self.site))
            .finish_non_exhaustive()
    }
}

/// Gives the target of a clone, or of a move of components, a script that has not started.
fn clone_script(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    let script = source.read::<Script>().expect("it is a `Script`");
    let start = match &script.copy_start {
        Some(copy_start) => Some(copy_start()),
        None if context.moving() => script.take_start(),
        None => None,
    };
    let (site, source) = (script.site, context.source());
    let Some(start) = start else {
        return context.queue_deferred(move |world, _| {
            let name = failure::entity_name(world, source);
            let text = format!(
                "the script of {name} at {site} cannot be copied to another entity: make it with \
                 `Script::cloneable`"
            );
            failure::call_handler(world, BevyError::error(text));
        });
    };
    context.write_target_component(Script {
        clock: script.clock,
        site,
        stage: Mutex::new(Stage::New(start)),
        copy_start: script.copy_start.clone(),
    });
}

/// For each clock, the entities that were given a `Script` since its last run.
pub(crate) struct NewScripts([RefCell<Vec<Entity>>; 3]);

impl NewScripts {
    /// Finds the scripts that are older than the plugin. A query would leave out disabled entities.
    pub fn find(world: &World) -> Self {
        let mut entities = Vec::from_iter(world.iter_entities());
        entities.sort_unstable_by_key(|entity| entity.id().index_u32());
        let new = Self(Default::default());
        for entity in entities {
            if let Some(script) = entity.get::<Script>() {
                new.add(entity.id(), script.clock);
            }
        }
        new
    }

    fn add(&self, entity: Entity, clock: Clock) {
        self.0[clock.index()].borrow_mut().push(entity);
    }

    pub fn has_any(&self, clock: Clock) -> bool {
        !self.0[clock.index()].borrow().is_empty()
    }

    pub fn start(&self, world: &mut World, clock: Clock) {
        for entity in self.0[clock.index()].take() {
            start(world, entity, clock);
        }
    }
}

fn queue_start(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let clock = world.get::<Script>(entity).expect("it is there").clock;
    if let Some(mut main) = world.get_resource_mut::<MainThread>() {
        main.push(move |world| Runtime::of(world).new_scripts.add(entity, clock));
    }
}

fn cancel(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let script = world.get::<Script>(entity).expect("it is still there");
    if let Some(scope) = script.scope() {
        *script.stage() = Stage::Spent;
        let disown = move |world: &mut World| entity::disown(world, entity, scope);
        world.commands().queue(main_thread::command(disown));
    }
}

fn start(world: &mut World, entity: Entity, clock: Clock) {
    // It may have been removed or replaced while it waited.
    let Some(script) = world.get::<Script>(entity) else {
        return;
    };
    if script.clock != clock || script.scope().is_some() {
        return;
    }
    let Some(spawn) = script.take_start() else {
        world.entity_mut(entity).remove::<Script>();
        return;
    };
    let origin = Origin {
        entity: Some(entity),
        site: script.site,
    };
    let (launch, scope) = Launch::new(world, clock, origin, remove_ended);
    *script.stage() = Stage::Started(scope.id());
    spawn(entity, launch);
    entity::adopt(world, entity, scope);
}

fn remove_ended(world: &mut World, entity: Option<Entity>, scope: ScopeId) {
    if let Some(entity) = entity
        && world.get::<Script>(entity).and_then(Script::scope) == Some(scope)
    {
        world.entity_mut(entity).remove::<Script>();
    }
}
