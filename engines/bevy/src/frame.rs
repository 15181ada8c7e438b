//! The systems that run scripts, at their places in Bevy's frame.
//!
//! | Schedule | What runs |
//! |---|---|
//! | `FixedUpdate` | A step of the fixed clock, and then `Phase::FIXED` |
//! | `Update` | A step of the real clock, and then one of the virtual clock |
//! | [`LatePhase`], just before `PostUpdate` | `Phase::LATE` |
//! | `Last` | `Phase::END_OF_FRAME`, guards, and the tidying of streams |

use std::mem;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_app::{MainScheduleOrder, RunFixedMainLoopSystems};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_time::{Fixed, Real, Time, Virtual};
use corotick::{Phase, plugin};

use crate::clock::Clock;
use crate::entity::{self, SpeedWatcher};
use crate::plugin::{ClockSystems, ScriptBudget, ScriptSystems};
use crate::runtime::Runtime;
use crate::{script, stream};

/// A schedule of its own puts `Phase::LATE` before all of `PostUpdate`. So a camera that a script
/// moves there is in time for the propagation of transforms.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct LatePhase;

/// The systems that step the clocks of plain scripts.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StepSystems;

pub(crate) fn add_systems(app: &mut App) {
    let fixed = (
        step_fixed_clock
            .in_set(ClockSystems(Clock::Fixed))
            .in_set(StepSystems),
        run_fixed_phase,
    );
    let update = (
        step_real_clock.in_set(ClockSystems(Clock::Real)),
        step_virtual_clock.in_set(ClockSystems(Clock::Virtual)),
    );
    let before_update = forget_update_gates.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop);
    app.init_resource::<FrameState>()
        .add_systems(FixedFirst, forget_fixed_gate.ambiguous_with_all())
        .add_systems(FixedUpdate, fixed.chain().in_set(ScriptSystems))
        .add_systems(RunFixedMainLoop, before_update.ambiguous_with_all())
        .add_systems(
            Update,
            update.chain().in_set(ScriptSystems).in_set(StepSystems),
        )
        .add_systems(LatePhase, run_late_phase)
        .edit_schedule(LatePhase, |it| {
            _ = it.set_executor(SingleThreadedExecutor::new())
        })
        .add_systems(Last, end_frame.ambiguous_with_all());
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        order.insert_before(PostUpdate, LatePhase);
    }
}

/// What the systems in this file tell each other.
#[derive(Resource, Default)]
struct FrameState {
    /// True once the executor's real time has been moved in this frame.
    has_moved_real_time: bool,
    /// For each clock: true if no run condition stopped its system at the system's last chance to run.
    is_open: [bool; 3],
    /// The elapsed time of `Time<Virtual>` that the virtual clock has caught up with. It is `None`
    /// before the first frame.
    virtual_elapsed: Option<Duration>,
    /// True if the virtual clock has had a step in this frame.
    has_stepped_virtual: bool,
}

fn forget_fixed_gate(mut state: ResMut<FrameState>) {
    state.is_open[Clock::Fixed.index()] = false;
}

fn forget_update_gates(mut state: ResMut<FrameState>) {
    state.is_open[Clock::Real.index()] = false;
    state.is_open[Clock::Virtual.index()] = false;
}

fn step_fixed_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    enter_set(world, Clock::Fixed);
    step(
        world,
        &mut speeds,
        Clock::Fixed,
        time::<Fixed>(world).delta(),
    );
}

fn step_real_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    enter_set(world, Clock::Real);
    step(world, &mut speeds, Clock::Real, time::<Real>(world).delta());
}

/// The step is the growth of the elapsed time, and not `delta`. So it includes a call of `advance_by`
/// on a paused `Time<Virtual>`, wherever in a frame that call was made.
fn step_virtual_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    enter_set(world, Clock::Virtual);
    let game = *time::<Virtual>(world);
    let mut state = world.resource_mut::<FrameState>();
    let before = state.virtual_elapsed.replace(game.elapsed());
    let dt = (before.and_then(|it| game.elapsed().checked_sub(it))).unwrap_or(game.delta());
    if !game.was_paused() || !dt.is_zero() {
        state.has_stepped_virtual = true;
        step(world, &mut speeds, Clock::Virtual, dt);
    }
}

/// Notes that the clock's set is not gated off.
fn enter_set(world: &mut World, clock: Clock) {
    world.resource_mut::<FrameState>().is_open[clock.index()] = true;
    move_real_time(world);
}

/// Moves the executor's real time, unless that has been done in this frame.
///
/// If real time waited for `Update`, a real-time wait begun in a fixed step would be credited with time
/// that had already passed.
fn move_real_time(world: &mut World) {
    let mut state = world.resource_mut::<FrameState>();
    if mem::replace(&mut state.has_moved_real_time, true) {
        return;
    }
    let dt = time::<Real>(world).delta();
    let budget = world.get_resource::<ScriptBudget>().copied();
    Runtime::run(world, |executor, _| {
        executor.set_budget(budget.unwrap_or_default().0);
        executor.tick(dt);
    });
}

fn step(world: &mut World, speeds: &mut SpeedWatcher, clock: Clock, dt: Duration) {
    stream::update_relays(world);
    entity::keep_disabling_observers(world);
    speeds.apply_changes(world);
    script::start_new(world, clock);
    Runtime::run(world, |executor, runtime| {
        executor.set_skip_step(extra_frame_dt(clock, dt));
        runtime.warn_of(executor.tick_scope(runtime.scope(clock), dt));
    });
    report_failures(world);
}

/// The length of a skip's extra frames, after a step of `dt`. It is corotick's usual choice, except
/// that the fixed clock keeps its step however long or short that is.
fn extra_frame_dt(clock: Clock, dt: Duration) -> Duration {
    let is_usual = (Duration::from_millis(1)..=Duration::from_millis(50)).contains(&dt);
    match is_usual || clock == Clock::Fixed && !dt.is_zero() {
        true => dt,
        false => Duration::from_nanos(16_666_667),
    }
}

pub(crate) fn run_fixed_phase(world: &mut World) {
    move_real_time(world);
    run_phase(world, Phase::FIXED);
    report_failures(world);
}

fn run_late_phase(world: &mut World) {
    run_phase(world, Phase::LATE);
    report_failures(world);
}

/// Outside [`ScriptSystems`], so that no gate holds up `on_exit` guards or loses a message.
fn end_frame(world: &mut World) {
    run_phase(world, Phase::END_OF_FRAME);
    stream::end_frame_of_relays(world);
    let elapsed = time::<Virtual>(world).elapsed();
    let mut state = world.resource_mut::<FrameState>();
    (state.has_moved_real_time, state.has_stepped_virtual) = (false, false);
    if !state.is_open[Clock::Virtual.index()] {
        // The time that passes while the clock is gated off is not made up for later.
        state.virtual_elapsed = Some(elapsed);
    }
    report_failures(world);
}

/// Runs `phase` for each clock that is neither gated off nor paused.
fn run_phase(world: &mut World, phase: Phase) {
    let state = world.resource::<FrameState>();
    let game_goes_on = !time::<Virtual>(world).was_paused() || state.has_stepped_virtual;
    let runs =
        |clock: &Clock| state.is_open[clock.index()] && (*clock == Clock::Real || game_goes_on);
    let clocks = Clock::ALL.map(|clock| Some(clock).filter(runs));
    entity::keep_disabling_observers(world);
    Runtime::run(world, |executor, runtime| {
        for clock in clocks.into_iter().flatten() {
            runtime.warn_of(plugin::run_phase_in(executor, runtime.scope(clock), phase));
        }
    });
}

fn report_failures(world: &World) {
    Runtime::of(world).failures.report(world);
}

pub(crate) fn time<T: Default + Send + Sync + 'static>(world: &World) -> &Time<T> {
    (world.get_resource()).expect("`CorotickPlugin` needs Bevy's `TimePlugin`: add it to the app")
}
