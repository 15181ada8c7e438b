//! A coroutine's life: spawning, ending, those who wait for its end, and its guards.

pub(crate) mod close;
mod exit;
pub(crate) mod guards;
pub(crate) mod joiners;
pub(crate) mod postpone;

use std::panic;
use std::rc::Rc;

pub(crate) use self::exit::{Exits, cancel, discard_output, fail, finish, settle_own_wait};
use crate::raw::{NewClaim, Payload};
use crate::runtime::core::Core;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Claim, Record, Task, panics};
use crate::runtime::wait::target::enqueue;
use crate::values::Site;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn spawn<F>(scope: &Rc<Node>, future: F, site: Site) -> Claim<F::Output>
where
    F: Future + 'static,
{
    let (node, core) = (&**scope, &**scope.core());
    start(core, node, scope.add_task(future, site))
}

/// The part that is not compiled anew for each type of future.
#[cfg_attr(not(debug_assertions), inline(always))]
fn start<T>(core: &Core, scope: &Node, (claim, task): (NewClaim<Record, T>, Task)) -> Claim<T> {
    match accept(core, scope, task) {
        None => claim.into_claim(),
        Some(payload) => raise(claim, payload),
    }
}

#[cold]
#[inline(never)]
fn raise<T>(claim: NewClaim<Record, T>, payload: Payload) -> ! {
    drop(claim.into_claim());
    panic::resume_unwind(payload)
}

/// Counts and queues a new coroutine. Returns the panic, if its scope is closed and it had one in a
/// destructor.
#[cfg_attr(not(debug_assertions), inline(always))]
fn accept(core: &Core, scope: &Node, task: Task) -> Option<Payload> {
    scope.count_in();
    if scope.is_closed() || !core.slow_paths.are_none() || core.limits.resumes.is_nested() {
        return accept_slow(task);
    }
    core.queue.push(task);
    None
}

#[cold]
#[inline(never)]
fn accept_slow(task: Task) -> Option<Payload> {
    let core = task.core();
    if core.limits.resumes.is_nested() {
        core.limits.resumes.count_nested_spawn(&task);
    }
    if task.scope().is_closed() {
        return panics::catch(|| cancel(&task)).err();
    }
    enqueue(core, task.clone());
    None
}
