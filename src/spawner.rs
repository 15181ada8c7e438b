//! Starts coroutines without the executor at hand.

use std::fmt;
use std::panic::Location;
use std::rc::Rc;

use futures::task::{LocalFutureObj, LocalSpawn, SpawnError};

use crate::handle::Handle;
use crate::observer::{self, Call};
use crate::runtime::lifecycle;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::values::Site;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn spawn_in<F>(scope: &Rc<Node>, future: F, site: Site) -> Handle<F::Output>
where
    F: IntoFuture<IntoFuture: 'static>,
{
    observer::note_on_at(scope, Call::Spawn, site);
    Handle::new(lifecycle::spawn(scope, future.into_future(), site))
}

/// Starts a coroutine in the scope of the calling coroutine. The new coroutine first runs later in
/// the same tick.
///
/// The new coroutine does not end when its caller ends. To have it end then, spawn it in a local
/// [`new_scope`](crate::new_scope), or keep its [`cancel_on_drop`](Handle::cancel_on_drop) guard.
///
/// ```
/// # use corotick::{Executor, spawn};
/// let mut executor = Executor::new();
/// let mut parent = executor.spawn(async {
///     let child = spawn(async { 20 });
///     child.await.unwrap() + 1
/// });
/// executor.tick(0.1);
/// assert_eq!(parent.try_take(), Some(Ok(21)));
/// ```
///
/// # Panics
///
/// Outside a coroutine.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn spawn<F>(future: F) -> Handle<F::Output>
where
    F: IntoFuture<IntoFuture: 'static>,
{
    let caller = current::task_for("spawn");
    spawn_in(caller.scope(), future, Location::caller())
}

/// Spawns into an [`Executor`](crate::Executor::spawner) or a [`Scope`](crate::Scope::spawner), and
/// keeps neither alive. A spawner is what to put in the game's state.
///
/// ```
/// # use corotick::{Executor, Status};
/// let executor = Executor::new();
/// let spawner = executor.spawner();
/// assert_eq!(spawner.spawn(async {}).status(), Status::Ready);
/// drop(executor);
/// assert_eq!(spawner.spawn(async {}).status(), Status::Cancelled);
/// ```
#[derive(Clone)]
pub struct Spawner(pub(crate) Rc<Node>);

impl Spawner {
    /// Starts a coroutine. If the executor or scope is gone, the coroutine starts as cancelled.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Handle<F::Output>
    where
        F: IntoFuture<IntoFuture: 'static>,
    {
        spawn_in(&self.0, future, Location::caller())
    }

    /// The same as [`Executor::spawn_at`](crate::Executor::spawn_at).
    pub fn spawn_at<F>(&self, future: F, location: &'static Location<'static>) -> Handle<F::Output>
    where
        F: IntoFuture<IntoFuture: 'static>,
    {
        spawn_in(&self.0, future, location)
    }
}

impl LocalSpawn for Spawner {
    #[track_caller]
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status_local()?;
        self.spawn(future);
        Ok(())
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        if self.0.is_closed() {
            Err(SpawnError::shutdown())
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("is_open", &!self.0.is_closed())
            .finish()
    }
}
