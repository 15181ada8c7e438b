//! Bevy's states: waiting for them, entering them, and scripts that end with them.

mod scoped;
mod transition;
mod wait;

use bevy_ecs::prelude::*;
use bevy_state::state::{State, StateTransitionEvent, States};

pub use self::scoped::{CommandsStateScriptExt, WorldStateScriptExt};
pub(crate) use self::transition::add_systems;
#[cfg(feature = "save")]
pub(crate) use self::transition::may_be_pending;
pub use self::wait::{enter_state, wait_state};

fn is_in<S: States>(world: &World, state: &S) -> bool {
    world.get_resource::<State<S>>().map(State::get) == Some(state)
}

/// Whether Bevy runs `OnExit` and `OnEnter` for this transition. It does for a change of state, and
/// for `NextState::set` with the present state, as in a retry.
fn runs_schedules<S: States>(transition: &StateTransitionEvent<S>) -> bool {
    transition.exited != transition.entered || transition.allow_same_state_transitions
}
