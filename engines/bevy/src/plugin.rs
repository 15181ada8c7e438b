//! The plugin, and the system sets and the resource by which a game controls it.

use std::time::Duration;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

use crate::clock::Clock;
use crate::entity::{self, DisablingObservers, Owners};
use crate::frame;
use crate::main_thread::MainThread;
use crate::run_script::WorldScripts;
use crate::runtime::Runtime;

/// Runs scripts, in [`ScriptSystems`]. Add it before any call of `run_script`.
///
/// It needs Bevy's `TimePlugin`, which `DefaultPlugins` and `MinimalPlugins` have.
#[derive(Clone, Copy, Debug, Default)]
pub struct CorotickPlugin;

/// The systems that run scripts, in `Update` and in `FixedUpdate`.
///
/// Order your own systems against it. While it is gated off, the scripts' time stands still.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Resource)] struct Level;
/// # fn read_input() {}
/// App::new()
///     .add_systems(Update, read_input.before(ScriptSystems))
///     .configure_sets(Update, ScriptSystems.run_if(resource_exists::<Level>));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScriptSystems;

/// The system that runs the scripts of one clock. It is inside [`ScriptSystems`]: in `FixedUpdate`
/// for [`Clock::Fixed`], and in `Update` for the other two.
///
/// While it is gated off, that clock's time stands still, and its scripts get no phases. So a pause
/// state can stop the game's scripts, and leave those of the menus running:
///
/// ```
/// # use {bevy_app::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # fn is_playing() -> bool { true }
/// App::new()
///     .configure_sets(Update, ClockSystems(Clock::Virtual).run_if(is_playing))
///     .configure_sets(FixedUpdate, ClockSystems(Clock::Fixed).run_if(is_playing));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClockSystems(pub Clock);

/// The wall time that all callers of [`yield_if_over_budget`](corotick::yield_if_over_budget) share
/// in each frame. The default is 2 ms.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScriptBudget(pub Duration);

impl Default for ScriptBudget {
    fn default() -> Self {
        Self(Duration::from_millis(2))
    }
}

impl Plugin for CorotickPlugin {
    fn build(&self, app: &mut App) {
        Runtime::install(app.world_mut());
        app.init_resource::<MainThread>()
            .init_resource::<DisablingObservers>()
            .init_resource::<ScriptBudget>()
            .init_non_send::<Owners>()
            .init_non_send::<WorldScripts>();
        #[cfg(feature = "save")]
        crate::save::set_up(app);
        entity::keep_disabling_observers(app.world_mut());
        frame::add_systems(app);
        #[cfg(feature = "state")]
        crate::state::add_systems(app);
    }
}
