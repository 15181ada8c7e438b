//! Waiting for Bevy's states.

use std::any::type_name;
use std::panic::Location;

use bevy_state::state::{FreelyMutableState, NextState, StateTransitionEvent, States};
use corotick::{PollEveryFrame, WaitFor};
use futures::future::{FusedFuture, FutureExt};

use super::transition::{self, TransitionRuns};
use super::{is_in, runs_schedules};
use crate::stream::messages_at;
use crate::world::{self, wait_on_bevy};

/// Waits until the app is in `state`: it looks at once, and then once a frame.
///
/// A state that does not exist yet, such as a sub-state, is waited for too. If a transition is
/// pending, the wait first lets Bevy apply it. So after `NextState::set` with the present state, as for
/// a retry, the script goes on in the new round. No skip hurries this wait.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_state::prelude::*};
/// #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
/// enum Screen { Loading, Playing }
///
/// async fn tutorial() {
///     wait_state(Screen::Playing).await;
///     println!("Press space to jump.");
/// }
/// ```
///
/// # Panics
///
/// Inside [`with_world`](crate::with_world).
#[track_caller]
pub fn wait_state<S: States>(state: S) -> PollEveryFrame<WaitFor<impl FnMut() -> Option<()>>> {
    world::assert_not_borrowed("wait_state");
    // The first count of transition runs at which the wait may end. The first look sets it.
    let mut earliest = None;
    wait_on_bevy(move || {
        world::borrow("wait_state", |world| {
            let count = world.resource::<TransitionRuns>().count;
            let is_pending = || transition::may_be_pending(world);
            let earliest = *earliest.get_or_insert_with(|| count + u64::from(is_pending()));
            (count >= earliest && is_in(world, &state)).then_some(())
        })
    })
}

/// Sets the next state, and waits until that state's `OnEnter` has run.
///
/// As with `NextState::set`, the present state is left and entered again. If the game sets another
/// state before Bevy's next transition, the wait goes on until `state` is entered.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_state::prelude::*};
/// #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
/// enum Screen { Splash, Title }
///
/// async fn boot() {
///     wait_seconds(2.0).await;
///     enter_state(Screen::Title).await;
///     println!("The title screen has been spawned.");
/// }
/// ```
///
/// # Panics
///
/// When it is polled, if the app does not have the state.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn enter_state<S: FreelyMutableState>(state: S) -> impl FusedFuture<Output = ()> {
    let site = Location::caller();
    let enter = async move {
        world::borrow("enter_state", |world| {
            let Some(mut next) = world.get_resource_mut::<NextState<S>>() else {
                let name = type_name::<S>();
                panic!("`enter_state` at {site} needs the state `{name}`: call `app.init_state`");
            };
            next.set(state.clone());
        });
        // No script runs between a transition's message and its `OnEnter`.
        let mut transitions = messages_at::<StateTransitionEvent<S>>(site);
        while let Some(transition) = transitions.next().await {
            if runs_schedules(&transition) && transition.entered.as_ref() == Some(&state) {
                break;
            }
        }
    };
    enter.fuse()
}
