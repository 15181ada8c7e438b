//! Lets a task's code find out which task it is in.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{
    NonNull, {self},
};
use std::sync::atomic::{Ordering, compiler_fence};
use std::task::Waker;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::lease::Lease;
use super::slot::{Pointer, Slot};
use super::sync::abort_for_switched_stack;
use super::task::Task;
use crate::hint::unlikely;

/// Set in the address of a task that is running outside a poll. A slot is more aligned than this.
const NOT_POLLED: usize = 1;

/// What the thread-local holds. It has no destructor, so on most platforms it also works while the
/// thread exits.
pub(crate) struct Current<H> {
    /// Null, or a task that a poll or an [`enter`](Self::enter) holds, which will reset this.
    task: Cell<*const ()>,
    /// How many calls to `enter` are going on.
    depth: Cell<usize>,
    /// For the runtime. The run loop reaches it from the same register as `task`.
    pub counter: Cell<u64>,
    hooks: PhantomData<fn(H) -> H>,
}

impl<H: Hooks> Current<H> {
    pub const fn new(counter: u64) -> Self {
        Self {
            task: Cell::new(ptr::null()),
            depth: Cell::new(0),
            counter: Cell::new(counter),
            hooks: PhantomData,
        }
    }

    // Unlike `with`, `try_with` is always inlined.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get() -> *const () {
        (H::CURRENT.try_with(|current| current.task.get())).unwrap_or(ptr::null())
    }

    /// # Safety
    ///
    /// `task` is null, or a poll or an [`enter`](Self::enter) holds it, and will reset this. Or else
    /// the caller checks that before any other code runs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn set(task: *const ()) {
        let _ = H::CURRENT.try_with(|current| current.task.set(task));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_depth(f: impl FnOnce(&Cell<usize>) -> usize) -> usize {
        (H::CURRENT.try_with(|current| f(&current.depth))).unwrap_or(0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot() -> Option<Pointer<H>> {
        let slot = Self::get().map_addr(|address| address & !NOT_POLLED);
        NonNull::new(slot.cast_mut().cast())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_any() -> bool {
        !Self::get().is_null()
    }

    /// The running task.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn task() -> Option<Task<H>> {
        // SAFETY: a call on this thread holds that task.
        Self::slot().map(|slot| unsafe { Task::around(Slot::cloned_from(slot)) })
    }

    /// Whether the slot is in the header of the task that is being polled.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_polled(slot: &Slot<H>) -> bool {
        ptr::addr_eq(slot.pointer.as_ptr(), Self::get())
    }

    /// The slot of the task that is being polled, if `waker` is that task's own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot_of(waker: &Waker) -> Option<Pointer<H>> {
        if unlikely(!ptr::eq(waker.vtable(), H::waker_table().raw())) {
            return None;
        }
        // Only for speed: without it the compiler joins the two tests, in more instructions.
        compiler_fence(Ordering::Acquire);
        if unlikely(waker.data() != Self::get()) {
            return None;
        }
        // SAFETY: the data of one of our wakers is not null.
        Some(unsafe { NonNull::new_unchecked(waker.data().cast_mut().cast()) })
    }

    /// The task that is being polled, if `waker` is its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn task_of(waker: &Waker) -> Option<Task<H>> {
        // SAFETY: a call on this thread holds that task.
        Self::slot_of(waker).map(|slot| unsafe { Task::around(Slot::cloned_from(slot)) })
    }

    /// Leases the slot in that task's header, if it is free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_lease(waker: &Waker, kind: H::Kind, state: H::State) -> Option<Lease<H>> {
        // SAFETY: a call on this thread holds that task.
        unsafe { Lease::try_new(Self::slot_of(waker)?, kind, state) }
    }

    /// The same, unless the poll has been flagged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_lease_unless_flagged(
        waker: &Waker,
        kind: H::Kind,
        state: H::State,
    ) -> Option<Lease<H>> {
        // SAFETY: a call on this thread holds that task.
        unsafe { Lease::try_new_in_poll(Self::slot_of(waker)?, kind, state) }
    }

    /// The bits of the running task, or 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits() -> u8 {
        // SAFETY: a call on this thread holds that task.
        Self::slot().map_or(0, |slot| unsafe { slot.as_ref() }.bits.get())
    }

    /// Runs `f` as `task`, outside a poll, or as no task. Then puts back what was running.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter<R>(task: Option<&Task<H>>, f: impl FnOnce() -> R) -> R {
        let restore = Restore::<H> {
            address: Self::get(),
            depth: Self::with_depth(|depth| {
                depth.set(depth.get() + 1);
                depth.get()
            }),
            hooks: PhantomData,
        };
        // Only now, since the hook too could switch stacks.
        if !restore.address.is_null() {
            Self::interrupt();
        }
        let entered = task.map_or(ptr::null(), |task| {
            let slot = task.slot().pointer.as_ptr();
            slot.map_addr(|address| address | NOT_POLLED).cast()
        });
        // SAFETY: `task` is borrowed until `restore` has reset this.
        unsafe { Self::set(entered) };
        f()
    }

    /// Counts a reference to the running task, which its [`Restore`] gives back.
    #[inline(never)]
    fn interrupt() {
        if let Some(outer) = Self::task() {
            H::interrupted(&ManuallyDrop::new(outer));
        }
    }
}

struct Restore<H: Hooks> {
    /// What the thread-local held. Unless that is null, this has a reference to its task.
    address: *const (),
    /// With this one counted.
    depth: usize,
    hooks: PhantomData<H>,
}

impl<H: Hooks> Drop for Restore<H> {
    /// With stacks that are switched, the call that held the outer task may have returned by now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if Current::<H>::with_depth(Cell::get) != self.depth {
            abort_for_switched_stack();
        }
        Current::<H>::with_depth(|depth| depth.replace(depth.get() - 1));
        // SAFETY: the `enter` that held it is still going on, as was just checked. If a poll held it,
        // that is checked before anything else can happen.
        unsafe {
            Current::<H>::set(self.address);
            if !self.address.is_null() {
                check_and_let_go::<H>(self.address);
            }
        }
    }
}

/// # Safety
///
/// `address` is that of a [`Restore`], which hands over its reference, and is in the thread-local.
#[inline(never)]
unsafe fn check_and_let_go<H: Hooks>(address: *const ()) {
    // SAFETY: promised by the caller, and so there is a slot.
    let outer = unsafe { Task::around(Slot::<H>::from_raw(Current::slot().unwrap_unchecked())) };
    let is_in_poll = outer.is_being_polled() || outer.body_state() == BodyState::Finishing;
    if address.addr() & NOT_POLLED == 0 && !is_in_poll {
        abort_for_switched_stack();
    }
}
