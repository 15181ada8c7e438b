//! Two globs that bring different items of one name clash only where that name is used. So this
//! uses each name of the prelude, beside the preludes of Bevy's crates that need no renderer.

#![allow(unused_imports, reason = "the test is that these imports compile")]

use bevy_app::prelude::*;
#[cfg(feature = "asset")]
use bevy_asset::prelude::*;
use bevy_color::prelude::*;
use bevy_corotick::prelude::*;
use bevy_curve::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::prelude::*;
use bevy_log::prelude::*;
use bevy_math::prelude::*;
use bevy_platform::prelude::*;
use bevy_reflect::prelude::*;
use bevy_shape::prelude::*;
#[cfg(feature = "state")]
use bevy_state::prelude::*;
use bevy_time::prelude::*;
use bevy_transform::prelude::*;
use bevy_utils::prelude::*;
use bevy_window::prelude::*;

macro_rules! names {
    ($($(#[$feature:meta])? $name:ident)*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        $($(#[$feature])? use self::$name as _;)*
    };
}

names! {
    CancelOnDrop JoinError Phase Scope ScopeHandle Semaphore Signal Status TimedOut Watch
    current_scope delta forever frame join label lend new_scope next_frame now on_exit poll_every_frame race
    spawn thread_bound timeline timeout try_with tween unless wait_for wait_frames wait_phase
    wait_real_seconds wait_seconds wait_until wait_until_time wait_while with yield_if_over_budget
    Clock CommandsScriptExt CorotickPlugin EntityCommandsScriptExt EntityScriptExt Script
    ScriptBudget ScriptHandle ScriptOutput ScriptSpeed ScriptStream ScriptSystems WorldScriptExt
    changes entity_events events every messages poll_system real_delta snapshot system try_system
    with_world ClockSystems animate despawned read_component run_on skip_engine with_component
    #[cfg(feature = "state")] wait_state
    #[cfg(feature = "state")] enter_state
    #[cfg(feature = "state")] CommandsStateScriptExt
    #[cfg(feature = "state")] WorldStateScriptExt
    #[cfg(feature = "input")] just_pressed
    #[cfg(feature = "input")] just_released
    #[cfg(feature = "asset")] reload_asset
    #[cfg(feature = "asset")] load_asset
    #[cfg(feature = "asset")] wait_asset
    #[cfg(feature = "save")] AppSaveExt
    #[cfg(feature = "save")] BevySaveable
    #[cfg(feature = "save")] CommandsSaveExt
    #[cfg(feature = "save")] CxEntityExt
    #[cfg(feature = "save")] EntityKey
    #[cfg(feature = "save")] EntityKeys
    #[cfg(feature = "save")] EntitySaveExt
    #[cfg(feature = "save")] SavedScript
    #[cfg(feature = "save")] ScriptSave
    #[cfg(feature = "save")] WorldSaveExt
    #[cfg(feature = "save")] Cx
    #[cfg(feature = "save")] Saveable
}

#[test]
fn the_list_has_every_name_of_the_prelude() {
    let uses = include_str!("../../src/prelude.rs").lines();
    let uses = uses.filter(|line| !line.starts_with(['/', '#']));
    let words = uses.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut names = Vec::from_iter(words);
    names.retain(|word| !["", "pub", "use", "crate", "corotick", "save"].contains(word));
    names.sort_unstable();
    let mut listed = NAMES.to_vec();
    listed.sort_unstable();
    assert_eq!(names, listed);
}

#[test]
fn bevy_keeps_its_names_and_ours_stand_in() {
    use crate::support::{TestApp, app, note};

    let _: Interval = interval(0.0, 1.0).unwrap();
    let mut app = app();
    let _handle: ScriptHandle = app.start(async {
        race! {
            () = wait_seconds(1.0) => note("late"),
            _ = async { every(0.5).tick().await } => note("beat"),
        }
    });
    assert_eq!(app.frames_to_note(), 30);
}
