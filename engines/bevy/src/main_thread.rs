//! Scripts are bound to the app's thread, but a `World` can be changed on any.

use std::mem;
use std::thread::{self, ThreadId};

use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_platform::cell::SyncCell;

pub(crate) const NO_PLUGIN: &str = "scripts need `CorotickPlugin`: add it to the app first";

type Job = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Resource)]
pub(crate) struct MainThread {
    id: ThreadId,
    waiting: SyncCell<Vec<Job>>,
    /// True while `waiting` is not empty. Reading a resource is cheaper than borrowing it mutably.
    has_waiting: bool,
}

impl MainThread {
    /// Leaves `job` for [`catch_up`].
    pub fn push(&mut self, job: impl FnOnce(&mut World) + Send + 'static) {
        self.waiting.get().push(Box::new(job));
        self.has_waiting = true;
    }
}

impl Default for MainThread {
    fn default() -> Self {
        Self {
            id: thread::current().id(),
            waiting: SyncCell::new(Vec::new()),
            has_waiting: false,
        }
    }
}

/// For an observer: runs `job` on the app's thread, after all jobs that are waiting.
///
/// A job that cannot run at once joins the waiting jobs, and not the `World`'s commands. As a command, it
/// could be overtaken by a later job, or by the despawn of the entity that it is about.
pub(crate) fn run_in_order(mut world: DeferredWorld, job: impl FnOnce(&World) + Send + 'static) {
    let main = world.get_resource::<MainThread>().expect(NO_PLUGIN);
    if !main.has_waiting && main.id == thread::current().id() {
        return job(&world);
    }
    world.resource_mut::<MainThread>().push(|world| job(world));
    // This command runs the waiting jobs, if it is applied on the app's thread.
    world.commands().queue(command(|_| {}));
}

/// A command for `job`. If the command is applied on the app's thread, it runs the waiting jobs and then
/// `job`. On any other thread, it leaves `job` for [`catch_up`].
pub(crate) fn command(
    job: impl FnOnce(&mut World) + Send + 'static,
) -> impl FnOnce(&mut World) + Send + 'static {
    |world| {
        let main = world.get_resource::<MainThread>().expect(NO_PLUGIN);
        if main.id != thread::current().id() {
            return world.resource_mut::<MainThread>().push(job);
        }
        catch_up(world);
        job(world);
    }
}

/// A command that never runs `job` itself. The next [`catch_up`] runs it, or the next [`command`] that is
/// applied on the app's thread.
#[cfg(feature = "save")]
pub(crate) fn before_next_run(
    job: impl FnOnce(&mut World) + Send + 'static,
) -> impl FnOnce(&mut World) + Send + 'static {
    |world| world.resource_mut::<MainThread>().push(job)
}

/// Runs the jobs that have been left with [`MainThread::push`], oldest first.
pub(crate) fn catch_up(world: &mut World) {
    let main = world.get_resource::<MainThread>().expect(NO_PLUGIN);
    if main.has_waiting {
        run_waiting(world);
    }
}

#[cold]
fn run_waiting(world: &mut World) {
    let mut main = world.resource_mut::<MainThread>();
    main.has_waiting = false;
    for job in mem::take(main.waiting.get()) {
        job(world);
    }
}
