//! A slot is the memory of one wait. Each coroutine's header contains a slot, and further slots are
//! *pooled*, which means that they are separate allocations from the pool.
//!
//! One pointer type serves for both kinds, so that a queue of waits takes one word for each wait.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::task::Waker;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::pool::{self, Home};
use super::prefetch::prefetch;
use super::sync::increment;
use super::task::{self, Task};
use crate::hint::unlikely;

pub(super) type Pointer<H> = NonNull<SlotData<H>>;

/// The contents of a slot. Only the home thread touches them, and only while `refs` is not 0 or the
/// slot is leased. The one exception is a waker on the home thread, which reads `refs` to find out
/// whether the task is still there.
#[repr(C)]
pub(super) struct SlotData<H: Hooks> {
    /// `next` and `previous` are the older and the newer neighbour in a [`List`](super::List).
    pub next: Cell<Option<Pointer<H>>>,
    pub previous: Cell<Option<Pointer<H>>>,
    pub wait: ManuallyDrop<H::Wait>,
    /// How many [`Slot`]s and lists refer to this slot. For a header's slot, each [`Task`] counts
    /// too. A lease does not count.
    pub refs: Cell<u32>,
    // The order of the next four fields matters. A lease reads `state` and `body_state` as one
    // `u16`. A resume reads `body_state` and `bits` as one `u16`, and may write all four as one
    // `u32`.
    pub kind: Cell<H::Kind>,
    /// `Some` while the slot has a [`Lease`](super::Lease). Only the end of the lease sets this to
    /// `None`.
    pub state: Cell<Option<H::State>>,
    /// What the task's body holds, or `Pooled` if the slot is in no header.
    pub body_state: Cell<BodyState>,
    /// See [`Slot::bits`].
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
    // SAFETY: `State` takes one byte, and has a spare value for `None` in that byte. So the byte is
    // not padding, and is always initialized.
    unsafe { mem::transmute_copy(&state) }
}

/// The allocation of a slot whose `body_state` is `Pooled`. The allocation owns a count on `home`.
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
    /// This is the slot's home thread. The pointer is valid for the slot's whole allocation. The
    /// caller hands over one of the slot's `refs`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn from_raw(pointer: Pointer<H>) -> Self {
        let owns = PhantomData;
        Self { pointer, owns }
    }

    /// # Safety
    ///
    /// As for [`Self::from_raw`], except that the caller hands over no count. The slot only has to
    /// be alive.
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
        // SAFETY: this reference keeps the slot alive. Only the slot's release, which comes after
        // the last reference, makes a `&mut` to the contents.
        unsafe { self.pointer.as_ref() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn kind(&self) -> H::Kind {
        self.data().kind.get()
    }

    /// The state of the slot's lease, or `None` if the slot is free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lease_state(&self) -> Option<H::State> {
        self.data().state.get()
    }

    /// Whether the slot is leased with `state`. This is quicker than comparing
    /// [`Self::lease_state`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_state(&self, state: H::State) -> bool {
        byte_of::<H>(self.lease_state()) == byte_of::<H>(Some(state))
    }

    /// Changes the state of a slot that is leased. A free slot would look leased afterwards, and
    /// would leak.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_lease_state(&self, state: H::State) {
        self.data().state.set(Some(state));
    }

    /// A byte of flags for the runtime, which [`Self::resume`] can test at no extra cost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits(&self) -> &Cell<u8> {
        &self.data().bits
    }

    /// A number that no other live slot has. It is a multiple of 4.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn address(&self) -> usize {
        self.pointer.addr().get()
    }

    /// Whether the slot is from the pool, and not in the header of a task.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_pooled(&self) -> bool {
        self.data().body_state.get() == BodyState::Pooled
    }

    /// The task whose header contains this slot, or `None` for a pooled slot.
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

    /// The [`Hooks::Target`] of a pooled slot, or `None` for a header's slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn target(&self) -> Option<&H::Target> {
        // SAFETY: the closure is called only if `body_state` says that the slot is in a `Pooled`.
        // This reference keeps that allocation alive.
        let pooled = || unsafe { &*Pooled::around(self.pointer) };
        self.is_pooled().then(|| &*pooled().target)
    }

    /// Whether `waker` is a task's, and not another crate's. The waker's data is then the address
    /// of the task's slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_ours(waker: &Waker) -> bool {
        // When this is inlined into a future, the waker's table is a constant, and its data is in a
        // register.
        ptr::eq(waker.vtable(), H::waker_table().raw())
    }

    /// Whether this slot is in the header of the task that `waker` wakes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_woken_by(&self, waker: &Waker) -> bool {
        ptr::addr_eq(waker.data(), self.pointer.as_ptr()) && Self::is_ours(waker)
    }

    /// Prefetches `LINES` cache lines, starting in the slot and going on into the coroutine's
    /// future, which follows a header's slot.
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

    /// Gives up this reference's count, without releasing the slot. Returns whether no reference is
    /// left.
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

/// Releases a slot of either kind, unless the slot is still leased. To *release* is to drop the
/// contents and give the memory back.
///
/// With the C ABI, a panic in here aborts, so the drop of a `Slot` needs no code for unwinding. The
/// runtime must therefore have taken out all that has a user's destructor, such as another crate's
/// waker.
///
/// # Safety
///
/// This is the home thread, and `refs` has just reached 0.
#[inline(never)]
unsafe extern "C" fn release<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: promised by the caller. A slot in the state `PlainOutput` or `Empty` is in a header.
    unsafe {
        match slot.as_ref().body_state.get() {
            body_state if body_state >= BodyState::PlainOutput => task::release(slot),
            _ => release_other(slot),
        }
    }
}

/// The rest of [`release`]: pooled slots, and tasks whose body may hold something to drop.
///
/// # Safety
///
/// As for [`release`].
#[inline(never)]
unsafe extern "C" fn release_other<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: `body_state` says whether the slot is in a header or in a `Pooled`. With no reference
    // and no lease, nothing else can reach the slot.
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
        // Return the memory first, since `target` or `wait` may be all that keeps the pool alive.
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
