//! Scripts are bound to the app's thread, but a `World` can be changed on any.

use std::mem;
use std::thread::{self, ThreadId};

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;

pub(crate) const NO_PLUGIN: &str = "scripts need `CorotickPlugin`: add it to the app first";

type Job = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Resource)]
pub(crate) struct MainThread {
    id: ThreadId,
    waiting: SyncCell<Vec<Job>>,
}

impl Default for MainThread {
    fn default() -> Self {
        Self {
            id: thread::current().id(),
            waiting: SyncCell::new(Vec::new()),
        }
    }
}

/// A command that runs `job` at once on the app's thread, and elsewhere leaves it for `catch_up`.
pub(crate) fn command(
    job: impl FnOnce(&mut World) + Send + 'static,
) -> impl FnOnce(&mut World) + Send + 'static {
    |world| {
        let mut main = world.get_resource_mut::<MainThread>().expect(NO_PLUGIN);
        if main.id == thread::current().id() {
            catch_up(world);
            job(world);
        } else {
            main.waiting.get().push(Box::new(job));
        }
    }
}

/// A command that leaves `job` for `catch_up`, on whichever thread it is applied.
#[cfg(feature = "save")]
pub(crate) fn before_next_run(
    job: impl FnOnce(&mut World) + Send + 'static,
) -> impl FnOnce(&mut World) + Send + 'static {
    |world| (world.resource_mut::<MainThread>().waiting.get()).push(Box::new(job))
}

/// Runs the jobs that other threads have left.
pub(crate) fn catch_up(world: &mut World) {
    let mut main = world.get_resource_mut::<MainThread>().expect(NO_PLUGIN);
    for job in mem::take(main.waiting.get()) {
        job(world);
    }
}
