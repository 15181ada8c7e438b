//! Records which task is running on this thread, so that the task's code can find the task.
//!
//! A task is *running* while it is being polled, and also inside a [`Current::enter`] for it. The
//! runtime uses `enter` to run a coroutine's destructors outside a poll.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::{Ordering, compiler_fence};
use std::task::Waker;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::lease::Lease;
use super::slot::{Pointer, Slot};
use super::sync::abort_for_switched_stack;
use super::task::Task;
use crate::hint::unlikely;

/// Set in `Current::task` while the task is running outside a poll. A slot's alignment leaves this
/// bit of its address free.
const NOT_POLLED: usize = 1;

/// The contents of the thread-local. This type has no destructor, so on most platforms the
/// thread-local also works while the thread exits.
pub(crate) struct Current<H> {
    /// Null, or the address of the running task's slot, perhaps with [`NOT_POLLED`] set. This is
    /// not a counted reference. The poll or [`enter`](Self::enter) that set the field keeps the
    /// task alive, and resets the field before it returns.
    task: Cell<*const ()>,
    /// How many calls to `enter` are going on.
    depth: Cell<usize>,
    /// The runtime's counter for numbering waits. It is stored here so that the run loop reaches it
    /// from the same register as `task`.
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

    // Unlike `LocalKey::with`, `try_with` is always inlined.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get() -> *const () {
        (H::CURRENT.try_with(|current| current.task.get())).unwrap_or(ptr::null())
    }

    /// # Safety
    ///
    /// `task` is null, or a poll or an [`enter`](Self::enter) keeps the task alive and will reset
    /// the thread-local. The caller may instead check this just after the call, and abort if it is
    /// false. No other code may run in between.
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
        // SAFETY: the poll or `enter` that set the thread-local is on this thread, and keeps the
        // task alive.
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
        // The fence is only for speed. Without it the compiler merges the two tests, which takes
        // more instructions.
        compiler_fence(Ordering::Acquire);
        if unlikely(waker.data() != Self::get()) {
            return None;
        }
        // SAFETY: the waker has this crate's table, so its data is the address of a slot, and not
        // null.
        Some(unsafe { NonNull::new_unchecked(waker.data().cast_mut().cast()) })
    }

    /// The task that is being polled, if `waker` is that task's own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn task_of(waker: &Waker) -> Option<Task<H>> {
        // SAFETY: the task is being polled on this thread, and that poll keeps the task alive.
        Self::slot_of(waker).map(|slot| unsafe { Task::around(Slot::cloned_from(slot)) })
    }

    /// Leases the slot in the header of the task that is being polled, if `waker` is that task's
    /// own and the slot is free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_lease(waker: &Waker, kind: H::Kind, state: H::State) -> Option<Lease<H>> {
        // SAFETY: the task is being polled on this thread, and that poll keeps the task alive.
        unsafe { Lease::try_new(Self::slot_of(waker)?, kind, state) }
    }

    /// Like [`Self::try_lease`], but gives `None` if the poll has been [flagged](Task::flag_poll).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_lease_unless_flagged(
        waker: &Waker,
        kind: H::Kind,
        state: H::State,
    ) -> Option<Lease<H>> {
        // SAFETY: the task is being polled on this thread, and that poll keeps the task alive.
        unsafe { Lease::try_new_in_poll(Self::slot_of(waker)?, kind, state) }
    }

    /// The [bits](Slot::bits) of the running task, or 0 if no task is running.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits() -> u8 {
        // SAFETY: the poll or `enter` that set the thread-local is on this thread, and keeps the
        // task alive.
        Self::slot().map_or(0, |slot| unsafe { slot.as_ref() }.bits.get())
    }

    /// Calls `f` with `task` as the running task, though not as one that is being polled. With
    /// `None`, no task is running in `f`. Afterwards the earlier running task is put back.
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
        // Call the hook only after `restore` exists, since the hook too could switch stacks.
        if !restore.address.is_null() {
            Self::interrupt();
        }
        let entered = task.map_or(ptr::null(), |task| {
            let slot = task.slot().pointer.as_ptr();
            slot.map_addr(|address| address | NOT_POLLED).cast()
        });
        // SAFETY: `task` is borrowed until `restore` has reset the thread-local.
        unsafe { Self::set(entered) };
        f()
    }

    /// Tells the runtime that the running task is interrupted. Also counts a reference to that
    /// task, which the caller's [`Restore`] gives back.
    #[inline(never)]
    fn interrupt() {
        if let Some(outer) = Self::task() {
            H::interrupted(&ManuallyDrop::new(outer));
        }
    }
}

/// Puts back the earlier running task when an [`enter`](Current::enter) ends.
struct Restore<H: Hooks> {
    /// What the thread-local held before. Unless this is null, the `Restore` owns a counted
    /// reference to the task at this address.
    address: *const (),
    /// How many calls to `enter` were going on, including the one that made this `Restore`.
    depth: usize,
    hooks: PhantomData<H>,
}

impl<H: Hooks> Drop for Restore<H> {
    /// If the user has switched stacks, the call that kept the earlier task alive may have returned
    /// by now. The checks here abort in that case.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if Current::<H>::with_depth(Cell::get) != self.depth {
            abort_for_switched_stack();
        }
        Current::<H>::with_depth(|depth| depth.replace(depth.get() - 1));
        // SAFETY: if an `enter` set the earlier task, that `enter` is still going on, as the depth
        // has just shown. If a poll set the earlier task, `check_and_let_go` checks that the poll
        // is still going on, before any other code can run.
        unsafe {
            Current::<H>::set(self.address);
            if !self.address.is_null() {
                check_and_let_go::<H>(self.address);
            }
        }
    }
}

/// Drops the reference that a [`Restore`] owned. Aborts if a poll had made that task the running
/// one, and the poll has ended.
///
/// # Safety
///
/// `address` is not null, is in the thread-local, and is that of a `Restore`, which hands over its
/// reference.
#[inline(never)]
unsafe fn check_and_let_go<H: Hooks>(address: *const ()) {
    // SAFETY: the caller hands over a reference, and promises that the thread-local holds a slot.
    let outer = unsafe { Task::around(Slot::<H>::from_raw(Current::slot().unwrap_unchecked())) };
    let is_in_poll = outer.is_being_polled() || outer.body_state() == BodyState::Finishing;
    if address.addr() & NOT_POLLED == 0 && !is_in_poll {
        abort_for_switched_stack();
    }
}
