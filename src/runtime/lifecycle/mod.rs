//! A coroutine's life: how it is spawned, how it ends, and who is told of its end.
//!
//! A [`Task`] is a counted reference to a coroutine, a [`Node`] is a scope, and [`Core`] is the
//! state of one executor. A *wait* is one thing that a coroutine waits for. A *slot* is the memory
//! of one wait, and each coroutine has one slot in its *header*, the fixed part of its allocation.
//! To *fire* a wait is to end it and queue the coroutine that last polled it. A *run* is one call
//! of `tick`, `tick_scope`, `flush` or `run_phase`.
//!
//! # Ground rules
//!
//! - A spawn only queues the coroutine. A run polls it.
//! - Every coroutine ends through `exit.rs`, whether it returns, panics or is cancelled.
//! - A cancel has two halves. First the end is *recorded*: the status and the scope's count change.
//!   Then the coroutine is *destroyed*: its future is dropped, and the waits that join it are
//!   fired. The first half happens at once, unless the coroutine is being polled. The second may
//!   have to wait.
//! - The cancels of one executor never nest. If a destructor cancels another coroutine, that
//!   coroutine waits in a queue to be destroyed. So a chain of any length needs little stack.
//! - The host can *lend* state, such as its `World`, which code then borrows by calling
//!   `with(|world: &mut World| ..)`. The destructors of a cancelled coroutine wait while any lent
//!   state is borrowed, because they may need that state.
//!
//! # Files
//!
//! | File | Subject |
//! |---|---|
//! | `mod.rs` | Spawning |
//! | [`exit`] | Recording a coroutine's end, and destroying the coroutine |
//! | [`joiners`] | The waits for a coroutine's end |
//! | [`postpone`] | Making destructors wait until `with` returns |
//! | [`guards`] | Running the closures of `on_exit` |
//! | [`close`] | Cancelling a whole scope, dropping a scope, and dropping the executor |
//!
//! # A worked case
//!
//! A scope has 3 coroutines. A owns an `on_exit` guard that needs the `World`, and a
//! `cancel_on_drop` guard for B. C awaits A's handle. The host lends the `World`, and cancels A
//! inside `with`.
//!
//! 1. [`cancel`] calls `record_cancel`. A is now `Cancelled`, and the scope's `len` is 2.
//! 2. `destroy_soon` learns from `postpone::is_needed` that the `World` is borrowed. It queues A in
//!    [`Exits`], and `postpone::add` asks to be told when the borrow ends. The cancel returns.
//! 3. The closure of `with` returns, and `destroy_postponed` has `destroy` drop A's future. The
//!    `World` is free now, so `Guard::run_or_wait` runs the `on_exit` closure at once.
//! 4. Dropping A's other guard cancels B, and `len` is 1. A's destructors are still running, so B
//!    is only queued.
//! 5. A's future is gone. `joiners::wake_all` fires C's wait, which puts C in the ready queue.
//! 6. `destroy_queued` destroys B, and then `with` returns.
//! 7. The next run polls C, which gets `Err(JoinError::Cancelled)`.

pub(crate) mod close;
mod exit;
pub(crate) mod guards;
pub(crate) mod joiners;
pub(crate) mod postpone;

use std::panic;
use std::rc::Rc;

pub(crate) use self::exit::{
    Exits, cancel, cancel_halted, discard_output, drop_engines, fail, fail_without_unwinding,
    finish, refile_header_wait,
};
use crate::raw::{NewClaim, Payload};
use crate::runtime::core::Core;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Claim, Record, Task, panics};
use crate::runtime::wait::target::enqueue;
use crate::values::Site;

/// Makes a coroutine in `scope` and queues it. Returns the right to take its output, from which the
/// caller makes a handle. `site` is the source location of the user's call.
///
/// In a closed scope, the coroutine is cancelled at once.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn spawn<F>(scope: &Rc<Node>, future: F, site: Site) -> Claim<F::Output>
where
    F: Future + 'static,
{
    let (node, core) = (&**scope, &**scope.core());
    start(core, node, scope.add_task(future, site))
}

/// The rest of [`spawn`]. It is a function of its own so that it is compiled once for each type of
/// output, and not for each type of future.
#[cfg_attr(not(debug_assertions), inline(always))]
fn start<T>(core: &Core, scope: &Node, (claim, task): (NewClaim<Record, T>, Task)) -> Claim<T> {
    match count_and_queue(core, scope, task) {
        None => claim.into_claim(),
        Some(payload) => raise(claim, payload),
    }
}

/// Continues a panic that [`count_and_queue`] has caught. A `NewClaim` has no destructor, so
/// unwinding past `claim` would have leaked the coroutine.
#[cold]
#[inline(never)]
fn raise<T>(claim: NewClaim<Record, T>, payload: Payload) -> ! {
    drop(claim.into_claim());
    panic::resume_unwind(payload)
}

/// Counts a new coroutine in its scope, and queues it.
///
/// If the scope is closed, cancels the coroutine instead. A destructor of its future may then
/// panic, and the payload is returned for the caller to raise.
#[cfg_attr(not(debug_assertions), inline(always))]
fn count_and_queue(core: &Core, scope: &Node, task: Task) -> Option<Payload> {
    scope.count_new_task();
    if scope.is_closed() || !core.slow_paths.are_none() || core.limits.resumes.is_nested() {
        return count_and_queue_slow(task);
    }
    core.queue.push(task);
    None
}

/// Also handles a closed scope, a pause, the wake hook, and the limit on how deep spawns may nest
/// in one run.
#[cold]
#[inline(never)]
fn count_and_queue_slow(task: Task) -> Option<Payload> {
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
