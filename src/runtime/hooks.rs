//! Passes on the events that start in `raw`.

use std::rc::Rc;
use std::thread::LocalKey;
use std::{hint, mem};

use super::bounds::notes;
use super::coroutine::{Record, Task, bit};
use super::scope::Node;
use super::wait::{State, Target, WaitData, order};
use super::{ready, task};
use crate::raw::{Current, Hooks, WakerTable};
use crate::values::WaitKind;

thread_local!(static CURRENT: Current<Record> = const { Current::new(order::FIRST) });

impl Hooks for Record {
    type Wait = WaitData;
    type Kind = WaitKind;
    type State = State;
    type Target = Target;

    const FIRST_KIND: WaitKind = WaitKind::External;
    const FIRST_BITS: u8 = bit::QUEUED;
    const CURRENT: &'static LocalKey<Current<Self>> = &CURRENT;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn waker_table() -> &'static WakerTable<Self> {
        static TABLE: WakerTable<Record> = WakerTable::new();
        &TABLE
    }

    #[inline]
    fn woken(task: &Task) {
        ready::wake(task);
    }

    #[inline]
    fn interrupted(task: &Task) {
        ready::frames::list_marked(task);
        notes::interrupt(task);
    }

    fn output_unclaimed(task: &Task) {
        // Until it has ended, whoever is finishing it has yet to look at the output.
        if task.has(bit::ENDED) {
            task::discard_output(task);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn release(self, wait: WaitData, bits: u8) -> Rc<impl Sized> {
        // An ended coroutine has no joiner left, and forgetting it spares the test.
        let joiner = self.joiner.into_inner();
        debug_assert!(joiner.is_none());
        mem::forget(joiner);
        if bits & bit::EXTRA != 0 {
            return forget_extra(wait.into_scope(), self.id);
        }
        wait.into_scope()
    }
}

#[cold]
#[inline(never)]
fn forget_extra(scope: Rc<Node>, id: u64) -> Rc<Node> {
    scope.core().coroutines.forget_extra(id);
    // If the compiler saw that it comes back, every release would save a register for it.
    hint::black_box(scope)
}
