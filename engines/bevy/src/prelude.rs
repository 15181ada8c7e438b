//! All that scripts usually need. It can be imported beside `bevy::prelude`.
//!
//! That has an `interval`, an `Interval`, a `Handle` and an `OnExit`, so corotick's are left out.
//! Use [`every`] and [`ScriptHandle`].

pub use corotick::{
    CancelOnDrop, JoinError, Phase, Scope, ScopeHandle, Semaphore, Signal, Status, TimedOut, Watch,
    current_scope, delta, forever, frame, join, label, lend, new_scope, next_frame, now, on_exit,
    poll_every_frame, race, real_delta, spawn, thread_bound, timeline, timeout, try_with, tween,
    unless, wait_for, wait_frames, wait_phase, wait_real_seconds, wait_seconds, wait_until,
    wait_until_time, wait_while, with, yield_if_over_budget,
};

pub use crate::{
    Clock, ClockSystems, CommandsScriptExt, CorotickPlugin, EntityCommandsScriptExt,
    EntityScriptExt, Script, ScriptBudget, ScriptHandle, ScriptOutput, ScriptSpeed, ScriptStream,
    ScriptSystems, WorldScriptExt, animate, changes, despawned, entity_events, events, every,
    messages, poll_system, read_component, run_on, skip_engine, snapshot, system, try_system,
    with_component, with_world,
};
#[cfg(feature = "state")]
pub use crate::{CommandsStateScriptExt, WorldStateScriptExt, enter_state, wait_state};
#[cfg(feature = "input")]
pub use crate::{just_pressed, just_released};
#[cfg(feature = "asset")]
pub use crate::{load_asset, reload_asset, wait_asset};
#[cfg(feature = "save")]
pub use {
    crate::{
        AppSaveExt, BevySaveable, CommandsSaveExt, CxEntityExt, EntityKey, EntityKeys,
        EntitySaveExt, SavedScript, ScriptSave, WorldSaveExt,
    },
    corotick::save::{Cx, Saveable},
};
