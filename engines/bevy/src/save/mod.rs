//! Saveable scripts that belong to entities.
//!
//! # Ground rules
//!
//! - **A script belongs to an [`EntityKey`], and not to an `Entity`.** So a load needs no map from old
//!   entities to new ones. Whichever entity has the key gets the script's [`SavedScript`].
//! - **Hooks and commands only write requests**, into the [`Roster`](roster::Roster). They may run on any
//!   thread, and in the middle of a tick. The [`Runner`] turns the requests into orders, on the main
//!   thread, before each tick and each save.
//! - **A load drops the requests.** That is why a despawn before a load runs no guard.
//! - **A rollback must be able to repeat everything.** So for a schedule of the game's own, scripts and
//!   guards run only in that schedule. The one exception is a despawn in a change of state.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | `add_saveable`, and the calls that the rest of the plugin makes for all script types |
//! | `key.rs` | `EntityKey`, and the index of the entities that have one |
//! | `component.rs` | `SavedScript`, and how it follows its entity's key |
//! | `roster.rs` | Which script belongs to which key, and the requests |
//! | `runner.rs` | Ticks, and what follows a script's end |
//! | `load.rs` | `ScriptSave`, and the time after a load in which the game restores its entities |
//! | `ext.rs` | The methods that `World`, `Commands` and `Cx` gain |

mod component;
mod ext;
mod key;
mod load;
mod roster;
mod runner;

use std::any::type_name;
use std::rc::Rc;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use corotick::Snapshot;
use corotick::save::Saveable;

pub use self::component::SavedScript;
pub use self::ext::{CommandsSaveExt, CxEntityExt, EntitySaveExt, WorldSaveExt};
pub use self::key::{EntityKey, EntityKeys};
pub use self::load::ScriptSave;
use self::roster::Roster;
use self::runner::{AnyRunner, Runner};
use crate::clock::Clock;
use crate::frame::{self, StepSystems};
use crate::plugin::{ClockSystems, ScriptSystems};
use crate::runtime::Runtime;

/// A [`Saveable`] whose world is Bevy's `World`, and which can be stored in a component. Every such
/// type has this trait.
pub trait BevySaveable: Saveable<World = World, Event: Send + Sync> + Send + Sync {}

impl<S: Saveable<World = World, Event: Send + Sync> + Send + Sync> BevySaveable for S {}

/// Adds [`add_saveable`](Self::add_saveable) to `App`.
pub trait AppSaveExt {
    /// Runs the [`SavedScript`]s of type `S` in `schedule`. Each run of the schedule is one frame of those
    /// scripts, as long as the delta of `Res<Time>` there. They do not run while `Time<Virtual>` is paused.
    ///
    /// Any schedule will do, also one that a rollback runs again. The system is in [`ScriptSystems`], and
    /// in the [`ClockSystems`] of the virtual and the fixed clock. It comes after plain scripts, and after
    /// the types that were added earlier.
    ///
    /// # Panics
    ///
    /// If the app has no `CorotickPlugin` yet, or if `S` has been added before.
    fn add_saveable<S: BevySaveable>(&mut self, schedule: impl ScheduleLabel) -> &mut Self;
}

/// The system of the script type with this index in [`Runners`].
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct TypeSystems(usize);

impl AppSaveExt for App {
    #[track_caller]
    fn add_saveable<S: BevySaveable>(&mut self, schedule: impl ScheduleLabel) -> &mut Self {
        let (world, schedule) = (self.world_mut(), schedule.intern());
        Runtime::of(world);
        assert!(
            !world.contains_resource::<Roster<S>>(),
            "`add_saveable` was called twice for `{}`: a script type runs in one schedule",
            type_name::<S>()
        );
        let runner = Rc::new(Runner::<S>::new(world));
        world.insert_resource(Roster::<S>::new(schedule));
        world.insert_non_send(Rc::clone(&runner));
        let runners = &mut world.non_send_mut::<Runners>().into_inner().0;
        let index = runners.len();
        runners.push(runner);
        (world.resource_mut::<Listeners>().0).push(Listener {
            key_found: component::key_found::<S>,
            key_lost: component::key_lost::<S>,
            follow: component::follow::<S>,
        });
        component::start_existing::<S>(world);

        for earlier in 0..index {
            self.configure_sets(schedule, TypeSystems(index).after(TypeSystems(earlier)));
        }
        if index == 0 {
            self.add_systems(Main, end_frame.after(Main::run_main).ambiguous_with_all());
        }
        let tick = (tick_system(index).in_set(TypeSystems(index)))
            .in_set(ScriptSystems)
            .in_set(ClockSystems(Clock::Virtual))
            .in_set(ClockSystems(Clock::Fixed))
            .after(StepSystems)
            .before(frame::run_fixed_phase);
        self.add_systems(schedule, tick)
    }
}

/// This is not generic, so a hot patch has no copy of it. Only `Scripts` moves on to a patch's code, and
/// only once it has checked that the patch has not changed the script's types.
fn tick_system(index: usize) -> impl Fn(&mut World) {
    move |world| Rc::clone(&world.non_send::<Runners>().0[index]).tick(world)
}

/// The runner of each script type, in the order of the calls of `add_saveable`.
#[derive(Default)]
struct Runners(Vec<Rc<dyn AnyRunner>>);

/// What one script type does when something happens to an entity. These may be called on any thread.
#[derive(Clone, Copy)]
struct Listener {
    key_found: fn(&mut World, EntityKey),
    key_lost: fn(&mut World, EntityKey, Entity),
    follow: fn(&mut World, EntityKey),
}

#[derive(Resource, Default)]
struct Listeners(Vec<Listener>);

fn tell_listeners(world: &mut World, tell: impl Fn(Listener, &mut World)) {
    for index in 0..world.resource::<Listeners>().0.len() {
        tell(world.resource::<Listeners>().0[index], world);
    }
}

pub(crate) fn set_up(app: &mut App) {
    app.register_type::<EntityKey>()
        .register_type::<crate::ScriptSpeed>()
        .init_resource::<EntityKeys>()
        .init_resource::<Listeners>()
        .init_non_send::<Runners>();
}

/// Has the entity's saveable scripts take on its speed, and whether it is disabled, at their next tick.
pub(crate) fn follow(world: &mut World, entity: Entity) {
    if let Some(&key) = world.get::<EntityKey>(entity) {
        tell_listeners(world, |listener, world| (listener.follow)(world, key));
    }
}

/// Runs the guards of the scripts that the present change of state has stopped.
#[cfg(feature = "state")]
pub(crate) fn end_scripts_of_old_state(world: &mut World) {
    for runner in world.non_send::<Runners>().0.clone() {
        runner.end_scripts_of_old_state(world);
    }
}

pub(crate) fn add_to_snapshot(world: &World, snapshot: &mut Snapshot) {
    for runner in &world.non_send::<Runners>().0 {
        runner.add_to_snapshot(world, snapshot);
    }
}

/// Runs after `Last`, so that a load in any schedule is a load in this frame.
fn end_frame(world: &mut World) {
    for runner in world.non_send::<Runners>().0.clone() {
        runner.end_frame(world);
    }
    key::report_shared_keys(world);
    Runtime::of(world).failures.report(world);
}

/// Whether the caller is inside a run of `schedule`. Bevy takes a schedule out of the `World` to run it.
fn is_running(world: &World, schedule: impl ScheduleLabel) -> bool {
    (world.get_resource::<Schedules>()).is_some_and(|all| !all.contains(schedule))
}

/// All entities that have a `C`, in the order of their indices. A query would leave out disabled ones.
fn entities_with<C: Component>(world: &World) -> Vec<Entity> {
    let id = world.component_id::<C>();
    let archetypes = (world.archetypes().iter()).filter(|it| id.is_some_and(|id| it.contains(id)));
    let mut entities = Vec::from_iter(archetypes.flat_map(|it| it.entities()).map(|it| it.id()));
    entities.sort_unstable_by_key(|entity| entity.index_u32());
    entities
}
