//! The plugin's systems in Bevy's schedule `StateTransition`.

use std::rc::Rc;

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_state::state::StateTransitionSystems::{
    DependentTransitions, EnterSchedules, ExitSchedules, TransitionSchedules,
};
use bevy_state::state::{StateTransition, setup_state_transitions_in_world};

use crate::main_thread;
use crate::runtime::Runtime;

pub(crate) fn add_systems(app: &mut App) {
    // `StatesPlugin` may be added later, and orders the sets only if it makes the schedule itself.
    setup_state_transitions_in_world(app.world_mut());
    let systems = (
        count_run.after(DependentTransitions).before(ExitSchedules),
        // `DespawnOnExit` is applied in the first of these sets, and `DespawnWhen` in the second.
        (end_old_scripts.after(ExitSchedules)).before(TransitionSchedules),
        (end_old_scripts.after(TransitionSchedules)).before(EnterSchedules),
    );
    app.init_resource::<TransitionRuns>()
        .add_systems(StateTransition, systems.ambiguous_with_all());
}

/// Says when Bevy has applied the pending transitions.
#[derive(Resource, Default)]
pub(super) struct TransitionRuns {
    /// How often Bevy has done so, whether or not a transition was pending.
    pub count: u64,
    last: Tick,
}

fn count_run(mut runs: ResMut<TransitionRuns>, tick: SystemChangeTick) {
    runs.count += 1;
    runs.last = tick.this_run();
}

/// Cancels the scripts of states that have been left, and runs the guards of all scripts that have
/// ended. So no guard of the old state can undo what the next `OnEnter` sets up.
fn end_old_scripts(world: &mut World) {
    let runtime = Rc::clone(Runtime::of(world));
    main_thread::catch_up(world);
    runtime.relays.update(world);
    #[cfg(feature = "save")]
    crate::save::end_scripts_of_old_state(world);
    // A script may run the schedule itself. The guards then run when its `with_world` returns.
    if !runtime.is_running() {
        runtime.run(world, |_| {});
    }
}

/// Whether any state may have a transition pending.
///
/// A sub-state or a computed state is left when its source is, and nothing leads from a state's type to
/// the `NextState` of its sources. So this looks at all resources that Bevy's systems write when they
/// apply transitions, which include every `NextState`. If one has changed since, the answer is yes.
pub(crate) fn may_be_pending(world: &World) -> bool {
    let runs = world.resource::<TransitionRuns>();
    let has_changed = |resource| {
        let ticks = world.get_resource_change_ticks_by_id(resource);
        ticks.is_some_and(|ticks| ticks.is_changed(runs.last, world.read_change_tick()))
    };
    let look = || {
        let schedule = world.get_resource::<Schedules>()?.get(StateTransition)?;
        let appliers = (schedule
            .graph()
            .systems_in_set(DependentTransitions.intern()))
        .ok()?;
        let mut systems = schedule.systems_with_access().ok()?;
        Some(systems.any(|(key, system)| {
            appliers.contains(&key) && {
                let access = system.access().to_filtered_access_set();
                let written = access.combined_access().writes().as_finite_set();
                written.is_some_and(|written| written.iter().any(has_changed))
            }
        }))
    };
    // The look fails if systems have been added to the schedule since it ran. If it has never run,
    // the app has no `StatesPlugin`.
    runs.count != 0 && look().unwrap_or(true)
}
