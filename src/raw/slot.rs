//! The memory of one wait. Each coroutine's header embeds a slot, and further ones come from a pool.
//!
//! One pointer type serves for both, so that a queue of waits takes one word for each.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{
    ManuallyDrop, {self},
};
use std::ops::Deref;
use std::ptr::{
    NonNull, {self},
};
use std::task::Waker;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::pool::{
    Home, {self},
};
use super::prefetch::prefetch;
use super::sync::increment;
use super::task::{
    Task, {self},
};
use crate::hint::unlikely;

pub(super) type Pointer<H> = NonNull<SlotData<H>>;

/// Only the home thread touches it, and only while `refs` is not 0 or it is leased. The exception is a waker, which
/// reads `refs` to find that out.
#[repr(C)]
pub(super) struct SlotData<H: Hooks> {
    /// With `previous`, its neighbours in a [`List`](super::List).
    pub next: Cell<Option<Pointer<H>>>,
    pub previous: Cell<Option<Pointer<H>>>,
    pub wait: ManuallyDrop<H::Wait>,
    /// An embedded slot shares this count with its task.
    pub refs: Cell<u32>,
    // In this order, one read or write serves the neighbours that are used together.
    pub kind: Cell<H::Kind>,
    /// It is `Some` while there is a [`Lease`](super::Lease), and only the lease's end undoes that.
    pub state: Cell<Option<H::State>>,
    pub body_state: Cell<BodyState>,
    pub bits: Cell<u8>,
}

impl<H: Hooks> SlotData<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(wait: H::Wait, refs: u32, body_state: BodyState, bits: u8) -> Self {
        Self {
            next: Cell::new(None),
            previous: Cell::new(None),
            wait: ManuallyDrop::new(wait),
            refs: Cell::new(refs),
            kind: Cell::new(H::FIRST_KIND),
            state: Cell::new(None),
            body_state: Cell::new(body_state),
            bits: Cell::new(bits),
        }
    }
}

/// A state as a number, which takes one instruction to compare.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn byte_of<H: Hooks>(state: Option<H::State>) -> u8 {
    const { assert!(size_of::<Option<H::State>>() == 1 && size_of::<H::State>() == 1) };
    // SAFETY: a type of one byte that has room for `None` in that byte holds no padding.
    unsafe { mem::transmute_copy(&state) }
}

/// The allocation around a slot whose stage is `Pooled`. It owns a count on `home`.
#[repr(C)]
pub(super) struct Pooled<H: Hooks> {
    pub home: *const Home<H>,
    pub target: ManuallyDrop<H::Target>,
    pub slot: SlotData<H>,
}

impl<H: Hooks> Pooled<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn around(slot: Pointer<H>) -> *mut Self {
        let offset = mem::offset_of!(Self, slot);
        slot.as_ptr().wrapping_byte_sub(offset).cast()
    }
}

/// A counted reference to a slot. It is not `Send`, and so stays on the slot's home thread.
#[repr(transparent)]
pub(crate) struct Slot<H: Hooks> {
    pub(super) pointer: Pointer<H>,
    owns: PhantomData<H>,
}

impl<H: Hooks> Unpin for Slot<H> {}

impl<H: Hooks> Slot<H> {
    /// # Safety
    ///
    /// This is the slot's home thread, the pointer may reach its whole allocation, and the caller
    /// hands over one of its `refs`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn from_raw(pointer: Pointer<H>) -> Self {
        let owns = PhantomData;
        Self { pointer, owns }
    }

    /// # Safety
    ///
    /// As for [`Self::from_raw`], but that the slot only has to be alive.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn cloned_from(pointer: Pointer<H>) -> Self {
        // SAFETY: promised by the caller, and the reference is counted here.
        unsafe {
            increment(&pointer.as_ref().refs);
            Self::from_raw(pointer)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn data(&self) -> &SlotData<H> {
        // SAFETY: this reference keeps the slot alive, and only its release makes a `&mut`.
        unsafe { self.pointer.as_ref() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn kind(&self) -> H::Kind {
        self.data().kind.get()
    }

    /// `None` unless it is leased.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lease_state(&self) -> Option<H::State> {
        self.data().state.get()
    }

    /// The quickest test of that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_state(&self, state: H::State) -> bool {
        byte_of::<H>(self.lease_state()) == byte_of::<H>(Some(state))
    }

    /// For a slot that is leased. Any other would leak.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_lease_state(&self, state: H::State) {
        self.data().state.set(Some(state));
    }

    /// A byte for the runtime, which [`Self::resume`] can test at no cost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits(&self) -> &Cell<u8> {
        &self.data().bits
    }

    /// No other live slot has the same. It is a multiple of 4.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn address(&self) -> usize {
        self.pointer.addr().get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_pooled(&self) -> bool {
        self.data().body_state.get() == BodyState::Pooled
    }

    /// The task whose header it is in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_task(&self) -> Option<&Task<H>> {
        // SAFETY: a task is a transparent wrapper for a slot that is not pooled.
        (!self.is_pooled()).then(|| unsafe { &*ptr::from_ref(self).cast::<Task<H>>() })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_task(self) -> Option<Task<H>> {
        // SAFETY: the slot is not a pooled one.
        (!self.is_pooled()).then(|| unsafe { Task::around(self) })
    }

    /// What only a pooled slot has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn target(&self) -> Option<&H::Target> {
        // SAFETY: the stage says what the slot is in, and this reference keeps that alive.
        let pooled = || unsafe { &*Pooled::around(self.pointer) };
        self.is_pooled().then(|| &*pooled().target)
    }

    /// Whether `waker` is a task's. Its data is then the address of that task's slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_ours(waker: &Waker) -> bool {
        // Inlined into a future, the table is a constant, and the data is in a register.
        ptr::eq(waker.vtable(), H::waker_table().raw())
    }

    /// Whether it is in the header of the task that `waker` wakes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_woken_by(&self, waker: &Waker) -> bool {
        ptr::addr_eq(waker.data(), self.pointer.as_ptr()) && Self::is_ours(waker)
    }

    /// Asks the processor for so many cache lines, from the slot's own on into the future.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch<const LINES: usize>(&self) {
        let start = self
            .pointer
            .as_ptr()
            .wrapping_byte_add(if LINES == 1 { 48 } else { 8 });
        for line in 0..LINES {
            prefetch(start.wrapping_byte_add(line * 64));
        }
    }

    /// Returns whether no reference is left.
    ///
    /// # Safety
    ///
    /// This reference is not used or dropped afterwards.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn count_out(&self) -> bool {
        let refs = &self.data().refs;
        refs.set(refs.get() - 1);
        refs.get() == 0
    }
}

/// The C ABI aborts on a panic, and so frees every drop of a slot from being ready for one. The
/// runtime must therefore have taken out whatever has a user's destructor, such as a foreign waker.
///
/// # Safety
///
/// This is the home thread, and `refs` has just reached 0.
#[inline(never)]
unsafe extern "C" fn release<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: promised by the caller, and the stage says what the slot is in.
    unsafe {
        match slot.as_ref().body_state.get() {
            body_state if body_state >= BodyState::PlainOutput => task::release(slot),
            _ => release_other(slot),
        }
    }
}

/// # Safety
///
/// As for [`release`].
#[inline(never)]
unsafe extern "C" fn release_other<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the stage says what the slot is in. With no reference and no lease, nothing else can
    // reach it.
    unsafe {
        if unlikely(slot.as_ref().body_state.get() != BodyState::Pooled) {
            return task::release(slot);
        }
        if slot.as_ref().state.get().is_some() {
            return;
        }
        let pooled = Pooled::around(slot);
        let target = ManuallyDrop::take(&mut (*pooled).target);
        let wait = ManuallyDrop::take(&mut (*pooled).slot.wait);
        // First, since what the slot held may be all that keeps the pool.
        pool::release_pooled(NonNull::new_unchecked(pooled));
        drop(target);
        drop(wait);
    }
}

impl<H: Hooks> Deref for Slot<H> {
    type Target = H::Wait;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &H::Wait {
        &self.data().wait
    }
}

impl<H: Hooks> PartialEq for Slot<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn eq(&self, other: &Self) -> bool {
        self.pointer == other.pointer
    }
}

impl<H: Hooks> Clone for Slot<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        // SAFETY: `self` is on the home thread, and keeps the slot alive.
        unsafe { Self::cloned_from(self.pointer) }
    }
}

impl<H: Hooks> Drop for Slot<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        // SAFETY: a slot is on its home thread, and this reference ends here.
        unsafe {
            if self.count_out() {
                release(self.pointer);
            }
        }
    }
}
