//! Calls for engine plugins, such as `bevy_corotick`. A game does not need them.
//!
//! A plugin usually keeps its scripts in [manual](crate::Scope::set_manual) scopes, sends their
//! failures to its engine's error handler, and turns the engine's events into waits. Each item
//! here serves one of those jobs.

#[cfg(feature = "save")]
pub mod saveable;

use std::any::Any;
use std::convert::Infallible;
use std::future::pending;
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use crate::runtime::lifecycle;
use crate::runtime::task::{Claim, current};
pub use crate::sync::{EngineStream, NextEvent};
use crate::time::{Advance, length_of};
pub use crate::values::UnclaimedOutput;
use crate::{AsScope, Executor, Handle, PanicReport, Phase, ScopeId, TickReport};

/// Like [`Executor::run_phase`], for `scope` and the scopes below it. `scope` may be manual.
///
/// It resumes only the coroutines that wait for `phase`, and all that they wake or spawn. A
/// coroutine that was already queued stays queued, for the scope's next step. Pauses are heeded.
///
/// # Panics
///
/// If the scope is another executor's, and as [`Executor::tick`] does.
#[track_caller]
pub fn run_phase_in(executor: &mut Executor, scope: &impl AsScope, phase: Phase) -> TickReport {
    let node = &scope.as_scope().0;
    assert!(
        Rc::ptr_eq(node.core(), &executor.0.core),
        "`run_phase_in` was given a scope of another executor"
    );
    executor.0.run_phase_in(node, phase)
}

/// Moves the clock of a manual scope that is not in use yet by `frames` and `elapsed`, in one go.
///
/// So a plugin need not step a clock that has never had a script. It adds the steps up, and calls this
/// before the first script. It may do so while the executor is running.
///
/// # Panics
///
/// If the scope is not manual, or has coroutines or child scopes.
#[track_caller]
pub fn advance_unused_scope(scope: &impl AsScope, frames: u64, elapsed: Duration) {
    let node = &scope.as_scope().0;
    assert!(
        node.is_manual() && node.is_empty() && !node.has_children(),
        "`advance_unused_scope` needs a manual scope with no coroutines and no child scopes"
    );
    node.advance_unused(Advance {
        frames,
        elapsed: length_of(elapsed, "advance_unused_scope"),
        delta: 0,
        seconds: 0.0,
        carry: 0,
    });
}

/// Whether any coroutine of `executor` has ever waited for `phase`. Until one has, a plugin can spare
/// its engine the work of running that phase.
pub fn is_phase_in_use(executor: &Executor, phase: Phase) -> bool {
    executor.0.core.phases.queue(phase).is_some()
}

/// From now on, [`real_delta`](crate::real_delta) in a [step](Executor::tick_scope) gives the `dt`
/// of the last tick, and not 0.
///
/// This is for a host that ticks once a frame to move real time, and then steps its scopes.
pub fn keep_real_delta_in_steps(executor: &mut Executor) {
    executor.0.keeps_real_delta_in_steps = true;
}

/// Like [`Executor::on_panic`], and `handler` also gets the value that the panic carries.
///
/// `handler` is called as soon as the panic is caught, so the coroutine may not have ended yet.
pub fn on_panic_with_payload(
    executor: &mut Executor,
    handler: impl Fn(&PanicReport, Box<dyn Any + Send>) + 'static,
) {
    executor.on_panic(|_| {});
    (executor.0.core.panics).set_payload_handler(Rc::new(handler));
}

/// Has `handler` look at each output that is about to be dropped because no [`Handle`] is left to
/// take it. So a plugin can report an error that nobody has joined.
///
/// `handler` gets the output, and the place at which its coroutine was spawned. It runs as that
/// coroutine, as destructors do. An output whose type has no destructor is left out.
pub fn on_unclaimed_output(
    executor: &mut Executor,
    handler: impl Fn(UnclaimedOutput, &'static Location<'static>) + 'static,
) {
    (executor.0.core.exits.output_handler).set(Some(Rc::new(handler)));
}

/// Ends the calling coroutine as if it had panicked with `message`, but without unwinding. So it
/// also works with `panic = "abort"`.
///
/// The coroutine's status becomes `Panicked`, and its joiners get `JoinError::Panicked`. No panic
/// handler is called, and nothing is raised: the caller is expected to report the failure itself.
///
/// # Panics
///
/// Outside a coroutine.
pub async fn fail(message: String) -> Infallible {
    lifecycle::fail_without_unwinding(&current::task_for("fail"), message);
    pending().await
}

/// An [untyped](Handle::untyped) handle on the calling coroutine, or `None` outside a coroutine.
pub fn current_coroutine() -> Option<Handle<()>> {
    current::task().map(|task| Handle::new(Claim::untyped(task)))
}

/// The calling coroutine's scope and that scope's ancestors, innermost first, as in
/// [`PanicReport::scopes`]. The list is empty outside a coroutine.
pub fn current_scopes() -> Vec<ScopeId> {
    let scopes = current::task().map(|task| {
        let path = task.scope().path_to_root();
        path.map(|scope| scope.id()).collect()
    });
    scopes.unwrap_or_default()
}
