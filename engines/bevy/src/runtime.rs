//! The executor and its scopes, which never leave the `World`.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use corotick::{Executor, Phase, Scope, ScopeHandle, Snapshot, TickReport, lend, plugin};

use crate::clock::{Clock, ClockScope};
use crate::failure::Failures;
use crate::frame::FrameState;
use crate::main_thread::NO_PLUGIN;
use crate::script::NewScripts;
use crate::stream::Relays;
use crate::warnings::Warnings;
use crate::world::apply_commands;

/// The tree is: root, `scripts`, a scope for each clock, a scope for each script.
///
/// The clocks' scopes are manual, so the executor's own `tick` and `flush` resume no script. They
/// move real time, run `on_exit` guards, and run this crate's coroutines, which are in the root.
pub(crate) struct Runtime {
    executor: RefCell<Executor>,
    pub root: ScopeHandle,
    scripts: Scope,
    clocks: [ClockScope; 3],
    pub frame: FrameState,
    pub new_scripts: NewScripts,
    pub relays: Relays,
    pub failures: Rc<Failures>,
    pub warnings: Warnings,
}

impl Runtime {
    pub fn install(world: &mut World) {
        let mut executor = Executor::new();
        let failures = Failures::of(&mut executor);
        plugin::keep_real_delta_in_steps(&mut executor);
        // Unlike the standard library's, Bevy's `Instant` works in a browser.
        let start = Instant::now();
        executor.set_time_source(move || start.elapsed());

        let scripts = executor.new_scope().named("scripts");
        let clocks = Clock::NAMES.map(|name| ClockScope::new(scripts.new_child().named(name)));
        world.insert_non_send(Rc::new(Self {
            root: executor.root_scope(),
            executor: RefCell::new(executor),
            scripts,
            clocks,
            frame: FrameState::default(),
            new_scripts: NewScripts::find(world),
            relays: Relays::default(),
            failures,
            warnings: Warnings::default(),
        }));
    }

    #[track_caller]
    pub fn of(world: &World) -> &Rc<Self> {
        world.get_non_send().expect(NO_PLUGIN)
    }

    /// Lends the world to `runs`, and then to the guards and the tidying of scripts that have ended.
    /// Failures are only stored: [`Failures::report`] hands them to Bevy.
    ///
    /// Call `main_thread::catch_up` first, so that the run heeds what other threads have done.
    pub fn run(&self, world: &mut World, runs: impl FnOnce(&mut Executor)) {
        apply_commands(world);
        let mut executor = self.executor();
        lend(world, || {
            runs(&mut executor);
            executor.flush();
        });
    }

    /// Whether any script has ever waited for `phase`.
    pub fn is_phase_in_use(&self, phase: Phase) -> bool {
        plugin::is_phase_in_use(&self.executor(), phase)
    }

    fn executor(&self) -> RefMut<'_, Executor> {
        (self.executor.try_borrow_mut())
            .expect("a script cannot run `Update`, `FixedUpdate` or `Last`, which run scripts")
    }

    /// Whether the caller is inside [`Self::run`].
    #[cfg(feature = "state")]
    pub fn is_running(&self) -> bool {
        self.executor.try_borrow_mut().is_err()
    }

    /// Logs the scripts that a run has had to stop.
    #[inline]
    pub fn warn_of(&self, report: TickReport) {
        (self.warnings).check(report, || self.root.frame(), || self.scripts.snapshot());
    }

    pub fn clock(&self, clock: Clock) -> &ClockScope {
        &self.clocks[clock.index()]
    }
}

/// What every script is waiting on, and at which line.
///
/// Below each clock is a scope for each script, named after its entity. Each type of saveable script
/// has a scope beside the clocks, which is left out while one of its scripts runs. In a script, call
/// `with_world(|world| snapshot(world))`.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// fn print_scripts(world: &mut World) {
///     println!("{}", snapshot(world));
/// }
/// ```
///
/// # Panics
///
/// Off the main thread. A system that takes `&mut World` is always on it; one that takes `&World`
/// is not.
#[track_caller]
pub fn snapshot(world: &World) -> Snapshot {
    let runtime = Runtime::of(world);
    (runtime.clocks.iter()).for_each(ClockScope::make_missed_steps);
    #[cfg_attr(not(feature = "save"), expect(unused_mut))]
    let mut snapshot = runtime.scripts.snapshot();
    #[cfg(feature = "save")]
    crate::save::add_to_snapshot(world, &mut snapshot);
    snapshot
}
