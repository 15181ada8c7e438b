//! The systems that run scripts, at their places in Bevy's frame.
//!
//! | Schedule | What runs |
//! |---|---|
//! | `FixedUpdate` | A step of the fixed clock, and then `Phase::FIXED` |
//! | `Update` | A step of the real clock, and then one of the virtual clock |
//! | [`LatePhase`], just before `PostUpdate` | `Phase::LATE` |
//! | `Last` | `Phase::END_OF_FRAME`, guards, and the tidying of streams |

mod gates;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use bevy_app::MainScheduleOrder;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_time::{Fixed, Real, Time, Virtual};
use corotick::{Phase, plugin};

use self::gates::Gates;
use crate::clock::Clock;
use crate::entity::{self, SpeedWatcher};
use crate::main_thread;
use crate::plugin::{ClockSystems, ScriptBudget, ScriptSystems};
use crate::runtime::Runtime;
use crate::world::apply_commands;

/// A schedule of its own puts `Phase::LATE` before all of `PostUpdate`. So a camera that a script
/// moves there is in time for the propagation of transforms.
///
/// Bevy passes over a schedule that does not exist. So this one is made only once a script has waited
/// for the phase, and a game that does not use the phase does not pay for it.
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
    let before_fixed = close_fixed_clock.before(ScriptSystems);
    app.add_systems(FixedUpdate, before_fixed.ambiguous_with_all())
        .add_systems(FixedUpdate, fixed.chain().in_set(ScriptSystems))
        .add_systems(
            Update,
            update.chain().in_set(ScriptSystems).in_set(StepSystems),
        )
        .add_systems(Last, end_frame.ambiguous_with_all());
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        order.insert_before(PostUpdate, LatePhase);
    }
}

/// What the systems in this file tell each other. It is a part of [`Runtime`].
#[derive(Default)]
pub(crate) struct FrameState {
    /// True once the executor's real time has been moved in this frame.
    has_moved_real_time: Cell<bool>,
    gates: Gates,
    /// The elapsed time of `Time<Virtual>` that the virtual clock has caught up with. It is `None`
    /// before the first frame.
    virtual_elapsed: Cell<Option<Duration>>,
    /// True if the virtual clock has had a step in this frame.
    has_stepped_virtual: Cell<bool>,
    /// True once the schedule [`LatePhase`] has been made.
    has_late_phase: Cell<bool>,
}

fn close_fixed_clock(runtime: NonSend<Rc<Runtime>>) {
    runtime.frame.gates.close_fixed();
}

fn step_fixed_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    let runtime = enter_set(world);
    runtime.frame.gates.open(Clock::Fixed);
    let dt = time::<Fixed>(world).delta();
    step(world, &runtime, &mut speeds, Clock::Fixed, dt);
}

fn step_real_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    let runtime = enter_set(world);
    runtime.frame.gates.open(Clock::Real);
    let dt = time::<Real>(world).delta();
    step(world, &runtime, &mut speeds, Clock::Real, dt);
}

/// The step is the growth of the elapsed time, and not `delta`. So it includes a call of `advance_by`
/// on a paused `Time<Virtual>`, wherever in a frame that call was made.
fn step_virtual_clock(world: &mut World, mut speeds: Local<SpeedWatcher>) {
    let runtime = enter_set(world);
    runtime.frame.gates.open(Clock::Virtual);
    let game = *time::<Virtual>(world);
    let before = runtime.frame.virtual_elapsed.replace(Some(game.elapsed()));
    let dt = (before.and_then(|it| game.elapsed().checked_sub(it))).unwrap_or(game.delta());
    if !game.was_paused() || !dt.is_zero() {
        runtime.frame.has_stepped_virtual.set(true);
        step(world, &runtime, &mut speeds, Clock::Virtual, dt);
    }
}

/// What each system in [`ScriptSystems`] does first.
fn enter_set(world: &mut World) -> Rc<Runtime> {
    let runtime = Rc::clone(Runtime::of(world));
    move_real_time(world, &runtime);
    runtime
}

/// Moves the executor's real time, unless that has been done in this frame.
///
/// If real time waited for `Update`, a real-time wait begun in a fixed step would be credited with time
/// that had already passed.
fn move_real_time(world: &mut World, runtime: &Runtime) {
    if runtime.frame.has_moved_real_time.replace(true) {
        return;
    }
    let dt = time::<Real>(world).delta();
    let budget = world.get_resource::<ScriptBudget>().copied();
    main_thread::catch_up(world);
    runtime.run(world, |executor| {
        executor.set_budget(budget.unwrap_or_default().0);
        executor.tick(dt);
    });
}

fn step(
    world: &mut World,
    runtime: &Runtime,
    speeds: &mut SpeedWatcher,
    clock: Clock,
    dt: Duration,
) {
    // A queued command may insert a `Script`, which leaves a job for `catch_up`.
    apply_commands(world);
    main_thread::catch_up(world);
    runtime.relays.update(world);
    if runtime.clock(clock).if_used().is_none() && !runtime.new_scripts.has_any(clock) {
        runtime.clock(clock).miss_step(dt);
        // Guards run at the same points of a frame, whichever clocks are in use.
        runtime.run(world, |_| {});
        return finish_run(world, runtime);
    }
    entity::keep_disabling_observers(world);
    speeds.apply_changes(world);
    runtime.new_scripts.start(world, clock);
    let scope = runtime.clock(clock).for_script();
    runtime.run(world, |executor| {
        executor.set_skip_step(extra_frame_dt(clock, dt));
        runtime.warn_of(executor.tick_scope(scope, dt));
    });
    finish_run(world, runtime);
}

/// The length of a skip's extra frames, after a step of `dt`. It is `dt` if that is 1 to 50 ms, and
/// otherwise 1/60 s. The fixed clock uses any `dt` but 0.
fn extra_frame_dt(clock: Clock, dt: Duration) -> Duration {
    let is_usual = (Duration::from_millis(1)..=Duration::from_millis(50)).contains(&dt);
    match is_usual || clock == Clock::Fixed && !dt.is_zero() {
        true => dt,
        false => Duration::from_nanos(16_666_667),
    }
}

pub(crate) fn run_fixed_phase(world: &mut World) {
    let runtime = enter_set(world);
    run_phase(world, &runtime, Phase::FIXED);
    finish_run(world, &runtime);
}

fn run_late_phase(world: &mut World) {
    let runtime = Rc::clone(Runtime::of(world));
    run_phase(world, &runtime, Phase::LATE);
    finish_run(world, &runtime);
}

/// This system is outside [`ScriptSystems`], so a run condition on that set cannot delay `on_exit` guards,
/// or make a stream miss a message.
fn end_frame(world: &mut World) {
    let runtime = Rc::clone(Runtime::of(world));
    let state = &runtime.frame;
    run_phase(world, &runtime, Phase::END_OF_FRAME);
    // This run is for the guards of the scripts that systems have ended.
    main_thread::catch_up(world);
    runtime.run(world, |_| {});
    runtime.relays.end_frame(world);
    state.has_moved_real_time.set(false);
    state.has_stepped_virtual.set(false);
    if !state.gates.is_open(Clock::Virtual, Phase::END_OF_FRAME) {
        // The time that passes while the clock is gated off is not made up for later.
        (state.virtual_elapsed).set(Some(time::<Virtual>(world).elapsed()));
    }
    state.gates.end_frame();
    finish_run(world, &runtime);
}

/// Runs `phase` for each clock that is neither gated off nor paused.
fn run_phase(world: &mut World, runtime: &Runtime, phase: Phase) {
    if !runtime.is_phase_in_use(phase) {
        return;
    }
    let state = &runtime.frame;
    let game_goes_on = state.has_stepped_virtual.get() || !time::<Virtual>(world).was_paused();
    let runs = |&clock: &Clock| {
        state.gates.is_open(clock, phase) && (clock == Clock::Real || game_goes_on)
    };
    entity::keep_disabling_observers(world);
    main_thread::catch_up(world);
    runtime.run(world, |executor| {
        let clocks = Clock::ALL.into_iter().filter(runs);
        for scope in clocks.filter_map(|clock| runtime.clock(clock).if_used()) {
            runtime.warn_of(plugin::run_phase_in(executor, scope, phase));
        }
    });
}

/// Call this after scripts have run.
fn finish_run(world: &mut World, runtime: &Runtime) {
    if !runtime.frame.has_late_phase.get() && runtime.is_phase_in_use(Phase::LATE) {
        runtime.frame.has_late_phase.set(true);
        let mut schedule = Schedule::new(LatePhase);
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.add_systems(run_late_phase);
        world.add_schedule(schedule);
    }
    runtime.failures.report(world);
}

pub(crate) fn time<T: Default + Send + Sync + 'static>(world: &World) -> &Time<T> {
    (world.get_resource()).expect("`CorotickPlugin` needs Bevy's `TimePlugin`: add it to the app")
}
