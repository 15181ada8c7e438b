#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "asset")]
mod asset;
mod clock;
mod component;
mod entity;
mod failure;
mod frame;
mod launch;
mod main_thread;
mod output;
mod plugin;
pub mod prelude;
#[cfg(feature = "recorder")]
mod recorder;
mod run_script;
mod runtime;
#[cfg(feature = "save")]
mod save;
mod script;
#[cfg(feature = "state")]
mod state;
mod stream;
mod system;
mod warnings;
mod world;

pub use {bevy_app, bevy_curve, bevy_ecs, bevy_time, corotick};

/// [`corotick::interval`], under a name that `bevy::prelude` does not have.
pub use corotick::interval as every;
pub use corotick::real_delta;

#[cfg(feature = "asset")]
pub use asset::{load_asset, reload_asset, wait_asset};
pub use clock::Clock;
pub use component::{animate, read_component, with_component};
pub use entity::ScriptSpeed;
pub use output::{RunOnOutput, ScriptOutput};
pub use plugin::{ClockSystems, CorotickPlugin, ScriptBudget, ScriptSystems};
#[cfg(feature = "recorder")]
pub use recorder::{RecorderPlugin, Recording};
pub use run_script::{CommandsScriptExt, EntityCommandsScriptExt, EntityScriptExt, WorldScriptExt};
pub use runtime::snapshot;
#[cfg(feature = "save")]
pub use save::{
    AppSaveExt, BevySaveable, CommandsSaveExt, CxEntityExt, EntityKey, EntityKeys, EntitySaveExt,
    SavedScript, ScriptSave, WorldSaveExt,
};
pub use script::Script;
#[cfg(feature = "state")]
pub use state::{CommandsStateScriptExt, WorldStateScriptExt, enter_state, wait_state};
pub use stream::{
    NextValue, ScriptStream, changes, despawned, entity_events, events, messages, run_on,
};
#[cfg(feature = "input")]
pub use stream::{just_pressed, just_released};
pub use system::{poll_system, skip_engine, system, try_system};
pub use world::with_world;

/// [`corotick::Handle`], under a name that `bevy::prelude` does not have.
pub type ScriptHandle<T = ()> = corotick::Handle<T>;
