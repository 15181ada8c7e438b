//! What the runtime stores in the memory that `raw` manages, and the events that it must handle.

use std::rc::Rc;
use std::thread::LocalKey;

use super::current::Current;
use super::task::Task;
use super::waker::WakerTable;
use crate::values::AnyOutput;

/// Implemented by the runtime's record of a coroutine. One value of the type is stored in each
/// header.
pub(crate) trait Hooks: Sized + 'static {
    /// The data of a wait, which is stored in every slot.
    type Wait;
    /// The kind of a wait, which is stored in a spare byte of every slot.
    type Kind: Copy;
    /// The state of a slot while it is leased. `Option<State>` must take one byte, where `None`
    /// means that the slot is free.
    type State: Copy;
    /// Says whom a wait wakes. Only pooled slots store this, since a header's slot can find its
    /// task by address.
    type Target;

    /// The kind that a slot has before its first lease.
    const FIRST_KIND: Self::Kind;

    /// What [`Slot::bits`](super::Slot::bits) starts as in a new task.
    const FIRST_BITS: u8;

    /// The thread-local that records the running task.
    const CURRENT: &'static LocalKey<Current<Self>>;

    /// The table of this crate's wakers. It must be a `static`, because its address tells these
    /// wakers from those of other crates.
    fn waker_table() -> &'static WakerTable<Self>;

    /// Called on the home thread when the task's waker has been woken.
    fn woken(task: &Task<Self>);

    /// Called when `task` is running, and [`Current::enter`] is about to run other code as another
    /// task or as none.
    fn interrupted(task: &Task<Self>);

    /// Called when the last claim on an output that has a destructor is gone.
    fn output_unclaimed(task: &Task<Self>);

    /// Called just before such an output is dropped. If this panics, the output is leaked.
    fn dropping_output(_task: &Task<Self>, _output: &mut dyn AnyOutput) {}

    /// Called when the last reference to a task is gone, with the contents of its header. Returns
    /// an `Rc` that keeps the pool alive. If that `Rc` is the last of its clones, `raw` drops it
    /// only after the allocation has gone back to the pool.
    fn release(self, wait: Self::Wait, bits: u8) -> Rc<impl Sized>;
}
