//! Starts a script in a scope of its own, and says when that scope is empty.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};

use bevy_ecs::prelude::*;
use corotick::{Handle, Scope, ScopeHandle, ScopeId, plugin};
use pin_project_lite::pin_project;

use crate::clock::Clock;
use crate::failure::{self, Origin, Site};
use crate::output::{RunOnOutput, ScriptOutput};
use crate::runtime::Runtime;
use crate::world::with_world;

/// Makes a script's owner drop the script's scope. It is called once that scope is empty.
pub(crate) type Release = fn(&mut World, Option<Entity>, ScopeId);

/// Lives in a script's first coroutine, and so is dropped however that ends.
pub(crate) struct Launch {
    scope: ScopeHandle,
    root: ScopeHandle,
    site: Site,
    release: Release,
}

impl Launch {
    /// The scope is for the script's owner to keep until `release` is called.
    #[track_caller]
    pub fn new(world: &World, clock: Clock, origin: Origin, release: Release) -> (Self, Scope) {
        let runtime = Runtime::of(world);
        let mut scope = runtime.clock(clock).for_script().new_child_at(origin.site);
        if let Some(entity) = origin.entity {
            scope = scope.named(failure::entity_name(world, entity));
        }
        runtime.failures.register(scope.id(), origin);
        let launch = Self {
            scope: scope.handle(),
            root: runtime.root.clone(),
            site: origin.site,
            release,
        };
        (launch, scope)
    }

    pub fn spawn<F>(self, script: impl FnOnce() -> F + 'static) -> Handle<()>
    where
        F: IntoFuture<Output: ScriptOutput> + 'static,
    {
        let (scope, site) = (self.scope.clone(), self.site);
        let stage = Stage::New {
            start: Some(|| script().into_future()),
        };
        let launch = self;
        scope.spawn_at(FirstCoroutine { stage, launch }, site)
    }

    /// Stores `error` for Bevy's error handler, and ends the coroutine so that a joiner gets an `Err` too.
    #[cold]
    fn fail(&self, error: BevyError) -> Poll<()> {
        let text = error.to_string().trim_end().to_owned();
        with_world(|world| Runtime::of(world).failures.push(&[self.scope.id()], error));
        // `fail` does its work in its first poll, and is never woken.
        let cx = &mut Context::from_waker(Waker::noop());
        pin!(plugin::fail(text))
            .poll(cx)
            .map(|never| match never {})
    }
}

pin_project! {
    /// The future of a script's first coroutine. It calls the script's function, awaits the result, and
    /// reports an `Err`.
    ///
    /// An `async` block could do that, but would put its own state in front of the script's, and jump
    /// through one more table in each resume.
    ///
    /// `repr(C)` keeps `launch`, which a resume does not read, behind the script's state.
    #[repr(C)]
    struct FirstCoroutine<S, F> {
        #[pin]
        stage: Stage<S, F>,
        launch: Launch,
    }
}

pin_project! {
    #[project = StageRef]
    enum Stage<S, F> {
        New { start: Option<S> },
        Running { #[pin] script: F },
    }
}

impl<S: FnOnce() -> F, F: Future<Output: ScriptOutput>> Future for FirstCoroutine<S, F> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        loop {
            match this.stage.as_mut().project() {
                StageRef::Running { script } => {
                    return match ready!(script.poll(cx)).into_result() {
                        Ok(()) => Poll::Ready(()),
                        Err(error) => this.launch.fail(error),
                    };
                }
                StageRef::New { start } => {
                    let start = start.take().expect("it is not polled after a panic");
                    this.stage.set(Stage::Running { script: start() });
                }
            }
        }
    }
}

impl Drop for Launch {
    /// Coroutines that the script has spawned may outlive it. So this spawns a coroutine that tidies up
    /// once the scope is empty. Spawning that at the launch would cost each running script a second
    /// coroutine.
    fn drop(&mut self) {
        let (scope, release) = (self.scope.clone(), self.release);
        self.root.spawn(async move {
            scope.wait_empty().await;
            with_world(|world| {
                if let Some(origin) = Runtime::of(world).failures.unregister(scope.id()) {
                    release(world, origin.entity, scope.id());
                }
            });
        });
    }
}
