//! Waits for presses and releases of buttons.
//!
//! `ButtonInput::just_pressed` is true for one whole frame. A script may run several times in a frame,
//! or on the fixed clock not at all. So a relay looks at the buttons, and emits each press once.

use std::any::type_name;
use std::cell::RefCell;
use std::hash::Hash;
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;
use corotick::Signal;
use futures::future::{FusedFuture, FutureExt};

use super::listener::ScriptStream;
use super::relay::{self, Relay};
use crate::failure::Site;
use crate::world;

/// Waits for the next press of `button`, in the resource `ButtonInput<B>`.
///
/// A press that has already happened in this frame does not count, so two of these waits in a row
/// need two presses. A script on the fixed clock gets each press once, however many steps a frame has.
/// A script that is paused gets the press when its pause ends.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_input::prelude::*};
/// async fn dialogue() {
///     for line in ["Halt!", "Who goes there?"] {
///         println!("{line}");
///         just_pressed(KeyCode::Space).await;
///     }
/// }
/// ```
///
/// # Panics
///
/// When it is polled, if the app has no `ButtonInput<B>`.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn just_pressed<B>(button: B) -> impl FusedFuture<Output = ()>
where
    B: Clone + Eq + Hash + Send + Sync + 'static,
{
    next_edge(button, Edge::Press, Location::caller()).fuse()
}

/// Like [`just_pressed`], for the next release of `button`.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn just_released<B>(button: B) -> impl FusedFuture<Output = ()>
where
    B: Clone + Eq + Hash + Send + Sync + 'static,
{
    next_edge(button, Edge::Release, Location::caller()).fuse()
}

trait Button: Clone + Eq + Hash + Send + Sync + 'static {}

impl<B: Clone + Eq + Hash + Send + Sync + 'static> Button for B {}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Press,
    Release,
}

impl Edge {
    fn function(self) -> &'static str {
        match self {
            Self::Press => "just_pressed",
            Self::Release => "just_released",
        }
    }

    fn is_in<B: Button>(self, input: &ButtonInput<B>, button: &B) -> bool {
        match self {
            Self::Press => input.just_pressed(button.clone()),
            Self::Release => input.just_released(button.clone()),
        }
    }
}

async fn next_edge<B: Button>(button: B, edge: Edge, site: Site) {
    let signal = world::borrow(edge.function(), |world| {
        let relay = relay::open(world, |_| ButtonRelay(RefCell::default()));
        let input = world.get_resource().unwrap_or_else(|| {
            let (function, name) = (edge.function(), type_name::<B>());
            panic!("`{function}` at {site} needs a `ButtonInput<{name}>`: add Bevy's `InputPlugin`")
        });
        relay.signal_of(button, edge, input)
    });
    ScriptStream::new(&signal, site).next().await;
}

struct ButtonRelay<B>(RefCell<Vec<Watched<B>>>);

/// A press or a release that scripts are waiting for.
struct Watched<B> {
    button: B,
    edge: Edge,
    signal: Signal<()>,
    /// True if the relay's last look in this frame saw the edge, which is therefore not new.
    was_seen: bool,
}

impl<B: Button> ButtonRelay<B> {
    fn signal_of(&self, button: B, edge: Edge, input: &ButtonInput<B>) -> Signal<()> {
        let mut watched = self.0.borrow_mut();
        if let Some(known) = (watched.iter()).find(|it| it.button == button && it.edge == edge) {
            return known.signal.clone();
        }
        let signal = Signal::new();
        watched.push(Watched {
            was_seen: edge.is_in(input, &button),
            signal: signal.clone(),
            button,
            edge,
        });
        signal
    }
}

impl<B: Button> Relay for ButtonRelay<B> {
    fn update(&self, world: &mut World) {
        let mut watched = self.0.borrow_mut();
        watched.retain(|it| it.signal.has_listeners());
        let Some(input) = world.get_resource::<ButtonInput<B>>() else {
            return;
        };
        for watched in watched.iter_mut() {
            let is_there = watched.edge.is_in(input, &watched.button);
            if is_there && !watched.was_seen {
                watched.signal.emit(());
            }
            watched.was_seen = is_there;
        }
    }

    fn end_frame(&self) {
        (self.0.borrow_mut().iter_mut()).for_each(|it| it.was_seen = false);
    }

    fn has_streams(&self) -> bool {
        !self.0.borrow().is_empty()
    }

    fn close(&self, world: &mut World) {
        world.remove_non_send::<Rc<Self>>();
    }
}
