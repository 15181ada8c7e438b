//! Starts coroutines.

use std::panic;
use std::rc::Rc;

use super::data::{Claim, Core, Node, Record, Task};
use super::{exit, limit, panics, ready};
use crate::raw::{NewClaim, Payload};
use crate::values::Site;

#[inline(always)]
pub(crate) fn spawn<F>(scope: &Rc<Node>, future: F, site: Site) -> Claim<F::Output>
where
    F: Future + 'static,
{
    let (node, core) = (&**scope, &*scope.core);
    let record = || {
        let id = core.next_id.replace(core.next_id.get() + 1);
        Record::new(Rc::clone(scope), id, core.now.get(), site)
    };
    let (claim, task) = core.pool.spawn(future, &node.tasks, site, record);
    match admit(core, node, task) {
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
#[inline(always)]
fn admit(core: &Core, scope: &Node, task: Task) -> Option<Payload> {
    let is_usual = scope.busy.get() != 0
        && !scope.is_closed()
        && core.ready.is_plain()
        && !limit::is_nested(core);
    if !is_usual {
        return admit_slow(task);
    }
    scope.busy.set(scope.busy.get() + 1);
    core.ready.queue.push(task);
    None
}

#[cold]
#[inline(never)]
fn admit_slow(task: Task) -> Option<Payload> {
    let (mut node, core) = (&*task.scope, &**task.core());
    while node.busy.replace(node.busy.get() + 1) == 0 {
        let Some(parent) = &node.parent else { break };
        node = parent;
    }
    if limit::is_nested(core) {
        limit::count_spawn(core, &task);
    }
    if task.scope.is_closed() {
        return panics::catch(|| exit::cancel(&task)).err();
    }
    ready::enqueue(core, task.clone());
    None
}
