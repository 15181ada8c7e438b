//! Answers the events that start in the raw layer.

use std::mem;

use std::rc::Rc;
use std::thread::LocalKey;

use super::data::{Node, Record, Task, WaitState, bit};
use super::{exit, next_frame, ready, waiter};
use crate::raw::{Current, Host, WakerTable};

thread_local!(static CURRENT: Current<Record> = const { Current::new() });

impl Host for Record {
    const FIRST_BITS: u8 = bit::QUEUED;
    const CURRENT: &'static LocalKey<Current<Self>> = &CURRENT;

    #[inline(always)]
    fn waker_table() -> &'static WakerTable<Self> {
        static TABLE: WakerTable<Record> = WakerTable::new();
        &TABLE
    }

    #[inline]
    fn woken(task: &Task) {
        ready::schedule(task);
    }

    #[inline]
    fn set_aside(task: &Task) {
        next_frame::list_mark(task);
    }

    fn output_unclaimed(task: &Task) {
        // Until it is marked, whoever is finishing it has yet to look at the output.
        if task.has(bit::ENDED) {
            exit::discard_output(task);
        }
    }

    #[inline(always)]
    fn try_end_lease(slot: &Task) -> Option<Task> {
        waiter::try_give_up(slot)
    }

    fn end_lease(slot: &Task, state: WaitState) {
        waiter::give_up(slot, state);
    }

    #[inline(always)]
    fn release(self, bits: u8) -> Rc<impl Sized> {
        // An ended coroutine has no joiner left. Field by field, this is inlined.
        let Record {
            scope, id, joiner, ..
        } = self;
        let joiner = joiner.into_inner();
        debug_assert!(joiner.is_none());
        mem::forget(joiner);
        if bits & bit::EXTRA != 0 {
            return forget_extra(scope, id);
        }
        // It may be all that keeps the pool.
        scope
    }
}

#[cold]
#[inline(never)]
fn forget_extra(scope: Rc<Node>, id: u64) -> Rc<Node> {
    let extra = scope.core.extras.borrow_mut().remove(&id);
    drop(extra);
    scope
}
