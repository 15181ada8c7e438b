//! Scopes: one tree for lifetime, pause and time scale.

mod holds;
#[macro_use]
mod methods;

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::panic::Location;
use std::rc::Rc;

pub use self::holds::{PauseHold, SkipHold, TimeScaleHold};
use crate::observer::{self, Call};
use crate::runtime::lifecycle::close::{cancel_all, close_scope};
use crate::runtime::pause::change_scope_settings;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::{Engine, Request, begin_skip, stop_skips_here_and_above};
use crate::runtime::task::current;
use crate::state::borrow_state;
use crate::thread_bound::ThreadBound;
use crate::values::{ScopeId, Site};

/// Owns a group of coroutines, and gives them a clock. Dropping it cancels them.
///
/// Scopes form a tree: say, the world, a level, and each enemy in it. A drop, a pause and a time
/// scale all reach everything below. A scope whose coroutines sleep costs nothing in a tick, and
/// pausing or rescaling one costs the same however much is below it.
///
/// ```
/// # use corotick::{Executor, wait_seconds};
/// let mut executor = Executor::new();
/// let world = executor.new_scope();
/// let enemy = world.new_child();
/// let attack = enemy.spawn(wait_seconds(1.0));
/// executor.flush();
///
/// enemy.set_time_scale(0.5);
/// executor.tick(1.0);
/// world.pause();
/// executor.tick(60.0);
/// world.resume();
/// assert!(!attack.is_done());
/// executor.tick(1.0);
/// assert!(attack.is_done());
/// ```
#[must_use = "dropping a scope cancels its coroutines: keep it in a variable or a field"]
pub struct Scope(Option<Rc<Node>>);

/// Does all that a [`Scope`] does, without owning the scope. A handle is what to give to other
/// systems and scripts.
///
/// Once the scope has been dropped, a coroutine that is spawned through a handle starts as
/// cancelled, and pauses, scales, holds, steps and skips are ignored.
///
/// ```
/// # use corotick::{Executor, current_scope, wait_real_seconds};
/// let mut executor = Executor::new();
/// let level = executor.new_scope();
/// level.spawn(async {
///     let _slow_motion = current_scope().hold_time_scale(0.25);
///     wait_real_seconds(1.0).await;
/// });
/// executor.flush();
/// executor.tick(1.0);
/// assert_eq!(level.now().as_secs_f32(), 0.25);
/// ```
#[derive(Clone)]
pub struct ScopeHandle(pub(crate) Rc<Node>);

/// The scope of the calling coroutine.
///
/// # Panics
///
/// Outside a coroutine.
#[track_caller]
pub fn current_scope() -> ScopeHandle {
    ScopeHandle(match current::task() {
        Some(task) => Rc::clone(task.scope()),
        None => observer::closure_scope("current_scope"),
    })
}

/// A new scope below the scope of the calling coroutine.
///
/// Keep the scope in a local variable. The coroutines in the scope are then cancelled when the
/// caller ends or is cancelled.
///
/// # Panics
///
/// Outside a coroutine.
#[track_caller]
pub fn new_scope() -> Scope {
    Scope::below(current::task_for("new_scope").scope(), Location::caller())
}

/// What `skip` and `skip_with` share.
#[track_caller]
fn skip(scope: &Rc<Node>, engine: Option<Engine>) {
    assert!(
        scope.id() != ScopeId::ROOT,
        "`skip` cannot be used on the root scope: give the scene a scope of its own, or use `fast_forward`"
    );
    begin_skip(scope, Request::Skip(engine));
}

/// Wraps the closure of a `skip_with`, so that it borrows its state for each call.
#[track_caller]
fn engine_of<S: ?Sized + 'static>(mut engine: impl FnMut(&mut S, f32) + 'static) -> Engine {
    let run = move |dt| borrow_state(|state| engine(state, dt));
    Engine {
        run: Rc::new(RefCell::new(run)),
        site: Location::caller(),
    }
}

impl Scope {
    pub(crate) fn below(parent: &Rc<Node>, site: Site) -> Self {
        observer::note_on_at(parent, Call::NewScope, site);
        Self::unobserved_below(parent, site)
    }

    /// Like [`Self::below`], but the call is not recorded in a saveable script's journal.
    pub(crate) fn unobserved_below(parent: &Rc<Node>, site: Site) -> Self {
        Self(Some(parent.new_child(site)))
    }

    #[inline]
    pub(crate) fn node(&self) -> &Rc<Node> {
        self.0.as_ref().expect("only `drop` takes the node")
    }

    /// Names the scope, for snapshots.
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Self {
        self.node().set_name(name.into());
        self
    }
}

impl ScopeHandle {
    #[inline]
    fn node(&self) -> &Rc<Node> {
        &self.0
    }
}

scope_methods!(Scope);
scope_methods!(ScopeHandle);

impl Drop for Scope {
    fn drop(&mut self) {
        if let Some(node) = self.0.take() {
            close_scope(&node);
            node.recycle();
        }
    }
}

/// A [`Scope`] or a [`ScopeHandle`], or a reference, `Box`, `Rc` or [`ThreadBound`] of one.
///
/// Other crates cannot implement this trait.
pub trait AsScope: sealed::Sealed {}

impl<T: sealed::Sealed + ?Sized> AsScope for T {}

mod sealed {
    pub trait Sealed {
        fn as_scope(&self) -> super::ScopeHandle;
    }
}

impl sealed::Sealed for Scope {
    fn as_scope(&self) -> ScopeHandle {
        self.handle()
    }
}

impl sealed::Sealed for ScopeHandle {
    fn as_scope(&self) -> ScopeHandle {
        self.handle()
    }
}

macro_rules! as_scope_through {
    ($($pointer:ty),+) => {$(
        impl<T: AsScope> sealed::Sealed for $pointer {
            fn as_scope(&self) -> ScopeHandle {
                T::as_scope(self)
            }
        }
    )+};
}

as_scope_through!(&T, &mut T, Box<T>, Rc<T>, ThreadBound<T>);
