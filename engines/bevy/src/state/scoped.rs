//! Scripts that end when a state is left.

use std::any::type_name;
use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_state::state::{StateTransitionEvent, States};
use corotick::ScopeHandle;

use super::{is_in, runs_schedules};
use crate::clock::Clock;
use crate::failure::Site;
use crate::output::ScriptOutput;
use crate::stream::messages_at;
use crate::stream::relay::{self, Relay};
use crate::{ScriptHandle, main_thread, run_script, with_world};

/// Starts scripts that belong to a state, from any system.
///
/// When the state is left, the script is cancelled with all that it spawned, even in a pause. Its
/// guards run before the next `OnEnter`. As for `DespawnOnExit`, entering the same state again counts
/// as leaving it. If the app is not in the state yet, the script begins once it is.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*, bevy_state::prelude::*};
/// # #[derive(States, Clone, Debug, PartialEq, Eq, Hash)] enum Screen { Fight }
/// # async fn waves() {}
/// App::new().add_systems(OnEnter(Screen::Fight), |mut commands: Commands| {
///     commands.run_script_while(Screen::Fight, waves);
/// });
/// ```
pub trait CommandsStateScriptExt {
    /// Starts a script on the virtual clock, which is cancelled when `state` is left.
    #[track_caller]
    fn run_script_while<F>(&mut self, state: impl States, f: impl FnOnce() -> F + Send + 'static)
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_while_on(Clock::Virtual, state, f);
    }

    /// [`run_script_while`](Self::run_script_while) on the given clock.
    #[track_caller]
    fn run_script_while_on<F>(
        &mut self,
        clock: Clock,
        state: impl States,
        f: impl FnOnce() -> F + Send + 'static,
    ) where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl CommandsStateScriptExt for Commands<'_, '_> {
    fn run_script_while_on<F>(
        &mut self,
        clock: Clock,
        state: impl States,
        f: impl FnOnce() -> F + Send + 'static,
    ) where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let site = Location::caller();
        self.queue(main_thread::command(move |world| {
            start(world, clock, state, site, f);
        }));
    }
}

/// As [`CommandsStateScriptExt`], on the main thread: `f` need not be `Send`, and you get a handle.
pub trait WorldStateScriptExt {
    /// Starts a script on the virtual clock, which is cancelled when `state` is left.
    #[track_caller]
    fn run_script_while<F>(
        &mut self,
        state: impl States,
        f: impl FnOnce() -> F + 'static,
    ) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        self.run_script_while_on(Clock::Virtual, state, f)
    }

    /// [`run_script_while`](Self::run_script_while) on the given clock.
    #[track_caller]
    fn run_script_while_on<F>(
        &mut self,
        clock: Clock,
        state: impl States,
        f: impl FnOnce() -> F + 'static,
    ) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static;
}

impl WorldStateScriptExt for World {
    fn run_script_while_on<F>(
        &mut self,
        clock: Clock,
        state: impl States,
        f: impl FnOnce() -> F + 'static,
    ) -> ScriptHandle
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        start(self, clock, state, Location::caller(), f)
    }
}

fn start<S: States, F>(
    world: &mut World,
    clock: Clock,
    state: S,
    site: Site,
    f: impl FnOnce() -> F + 'static,
) -> ScriptHandle
where
    F: IntoFuture<Output: ScriptOutput> + 'static,
{
    let Some(transitions) = world.get_resource::<Messages<StateTransitionEvent<S>>>() else {
        let name = type_name::<S>();
        panic!("`run_script_while` at {site} needs the state `{name}`: call `app.init_state`");
    };
    let cursor = RefCell::new(transitions.get_cursor_current());
    let relay = relay::open(world, |_| StateRelay {
        cursor,
        scripts: RefCell::default(),
    });
    let awaited = state.clone();
    let script = move || async move {
        while !with_world(|world| is_in(world, &awaited)) {
            messages_at::<StateTransitionEvent<S>>(site).next().await;
        }
        f().await
    };
    let (handle, scope) = run_script::start(world, clock, None, site, script);
    relay.add(state, scope);
    handle
}

/// Cancels the scripts of one type of state.
struct StateRelay<S: States> {
    cursor: RefCell<MessageCursor<StateTransitionEvent<S>>>,
    /// Each script's state and scope, oldest first. Some of the scripts may have ended.
    scripts: RefCell<Vec<(S, ScopeHandle)>>,
}

impl<S: States> StateRelay<S> {
    fn add(&self, state: S, scope: ScopeHandle) {
        let mut scripts = self.scripts.borrow_mut();
        if scripts.len() == scripts.capacity() {
            scripts.retain(|(_, scope)| !scope.is_empty());
            // Leave room for as many again, so that the sweeps stay rare.
            let count = scripts.len();
            scripts.reserve(count);
        }
        scripts.push((state, scope));
    }

    fn cancel_scripts_of(&self, left: &S) {
        let (ended, others): (Vec<_>, _) =
            (self.scripts.take().into_iter()).partition(|(state, _)| state == left);
        self.scripts.replace(others);
        ended.iter().for_each(|(_, scope)| scope.cancel_all());
    }
}

impl<S: States> Relay for StateRelay<S> {
    fn update(&self, world: &mut World) {
        let Some(transitions) = world.get_resource() else {
            return;
        };
        for transition in self.cursor.borrow_mut().read(transitions) {
            if let Some(left) = transition
                .exited
                .as_ref()
                .filter(|_| runs_schedules(transition))
            {
                self.cancel_scripts_of(left);
            }
        }
    }

    fn has_streams(&self) -> bool {
        !self.scripts.borrow().is_empty()
    }

    fn close(&self, world: &mut World) {
        world.remove_non_send::<Rc<Self>>();
    }
}
