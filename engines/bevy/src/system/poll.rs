//! A wait that runs a system in every frame.

use std::any::type_name;
use std::mem;
use std::panic::Location;

use bevy_ecs::prelude::*;
use corotick::{PollEveryFrame, WaitFor, try_with};

use super::output_or_report;
use super::readers::reads_messages;
use super::time::{self, Reading};
use crate::failure::Site;
use crate::runtime::Runtime;
use crate::world::{self, wait_on_bevy};

/// Runs a system when the wait is first polled and then once a frame, until the system gives `Some`. Each
/// run gets a clone of `input`.
///
/// Each call has an instance of its own, so no two share `Local`s or readers, and the system may
/// capture values. `Res<Time>` is the script's time. As in a schedule, a skipped system is silent, and
/// an error goes to Bevy's error handler. Both count as `None`.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Boss;
/// async fn music() {
///     let boss = poll_system(|boss: Single<Entity, With<Boss>>| Some(*boss), ()).await;
///     println!("{boss} has come");
/// }
/// ```
///
/// A message that was written before the call does not end the wait. Only the system itself can move its
/// `MessageReader` past such old messages. So if the system has a reader, the call runs the system until it
/// no longer gives `Some`, at most 16,384 times, and drops the outputs. Write the system so that it reads
/// all messages before it gives `None`, as `read().find(..)` does. To wait for a message alone,
/// [`messages`](crate::messages) is simpler and costs nothing meanwhile.
///
/// A system that can also change the `World`, as with `Commands`, gets no such extra runs, since their
/// effects could not be undone. Like any new system, it reads the old messages that Bevy still has. If it
/// ends the wait in its first run, a warning is logged.
///
/// A scene that is being [skipped](corotick::Scope::skip) plays at normal speed during this wait. If the
/// condition comes true through [`skip_engine`](crate::skip_engine), as when an actor reaches a door, use
/// `wait_until(|| system(..))`.
///
/// # Panics
///
/// If the system fails with `Severity::Panic`, and inside [`with_world`](crate::with_world).
#[track_caller]
pub fn poll_system<I, T, M, S>(
    system: S,
    input: I::Inner<'static>,
) -> PollEveryFrame<WaitFor<impl FnMut() -> Option<T>>>
where
    I: SystemInput<Inner<'static>: Clone>,
    S: IntoSystem<I, Option<T>, M>,
{
    world::assert_not_borrowed("poll_system");
    // Boxed, since a system is larger than most scripts.
    let mut polled = Box::new(Polled {
        system: IntoSystem::into_system(system),
        input,
        name: type_name::<S>(),
        site: Location::caller(),
        is_initialized: false,
        may_see_old_messages: false,
    });
    // A wait that is built outside a script is initialized at its first poll instead.
    try_with(|world: &mut World| polled.initialize(world)).ok();
    wait_on_bevy(move || world::borrow("poll_system", |world| polled.run(world)))
}

/// How often a system is run to pass old messages, of which it may take one in each run. A system that
/// still gives `Some` after that is taken to give it for another reason than a message.
const MOST_RUNS_PAST_OLD_MESSAGES: usize = 16_384;

struct Polled<S: System> {
    system: S,
    input: SystemIn<'static, S>,
    name: &'static str,
    site: Site,
    is_initialized: bool,
    /// True until the first run of a system whose reader could not be moved past old messages.
    may_see_old_messages: bool,
}

impl<T, S: System<In: SystemInput<Inner<'static>: Clone>, Out = Option<T>>> Polled<S> {
    fn initialize(&mut self, world: &mut World) {
        self.is_initialized = true;
        let access = self.system.initialize(world);
        if reads_messages::<S>(world, &access) {
            let can_write = (access.to_filtered_access_set().combined_access()).has_any_write();
            self.may_see_old_messages = can_write || self.system.has_deferred();
            if !self.may_see_old_messages {
                self.pass_old_messages(world);
            }
        }
    }

    fn pass_old_messages(&mut self, world: &mut World) {
        // No time passes in these runs, so that a timer in a `Local` does not end early.
        let reading = Reading::of_script().map(|now| Reading { delta: 0.0, ..now });
        let last_run = self.system.get_last_run();
        for _ in 0..MOST_RUNS_PAST_OLD_MESSAGES {
            let outcome = time::run_at(reading, &mut self.system, self.input.clone(), world);
            if !matches!(outcome, Ok(Some(_))) {
                break;
            }
        }
        // These runs must not use up what the system would see as changed.
        self.system.set_last_run(last_run);
    }

    fn run(&mut self, world: &mut World) -> Option<T> {
        if !self.is_initialized {
            self.initialize(world);
        }
        let outcome = time::run_at(
            Reading::of_script(),
            &mut self.system,
            self.input.clone(),
            world,
        );
        let output = output_or_report(world, (self.name, self.site), outcome).flatten();
        if mem::take(&mut self.may_see_old_messages) && output.is_some() {
            (Runtime::of(world).warnings).log_old_messages(self.name, self.site);
        }
        output
    }
}
