//! Wakers that point at the slot in a coroutine's header, and work on any thread. [`super::block`]
//! explains the units of `shared`, the home side and orphans.
//!
//! Code here may run on any thread, so it reaches single fields through raw pointers and never
//! makes a reference to a whole header.

use std::alloc;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::block::{Header, MAILED, UNIT};
use super::hooks::Hooks;
use super::slot::{Pointer, Slot};
use super::sync::AtomicU32;
use super::task::Task;

pub(crate) struct WakerTable<H>(RawWakerVTable, PhantomData<fn(H) -> H>);

impl<H: Hooks> WakerTable<H> {
    pub const fn new() -> Self {
        let table = RawWakerVTable::new(clone::<H>, wake::<H>, wake_by_ref::<H>, drop_clone::<H>);
        Self(table, PhantomData)
    }

    #[inline]
    pub(super) fn raw(&self) -> &RawWakerVTable {
        &self.0
    }
}

/// # Safety
///
/// `slot` is in a header whose memory stays allocated for `'a`.
#[inline]
unsafe fn shared<'a, H: Hooks>(slot: Pointer<H>) -> &'a AtomicU32 {
    // SAFETY: promised by the caller; the field is an atomic.
    unsafe { &(*Header::around(slot)).shared }
}

/// The value of `shared`. If the value counts no clone of the waker, all that past clones did to
/// the allocation happens before this returns.
///
/// # Safety
///
/// The caller is the home side, and still owns its unit.
#[inline]
pub(super) unsafe fn read_shared<H: Hooks>(slot: Pointer<H>) -> u32 {
    // SAFETY: the caller's unit keeps the memory allocated.
    unsafe { shared(slot) }.load(Acquire)
}

/// Gives up one unit of `shared`, and frees the allocation if that was the last unit.
///
/// # Safety
///
/// The caller owns a unit, and does not use the allocation again. If the caller is the home side,
/// the caller has made the allocation an orphan.
pub(super) unsafe fn give_up_unit<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the caller's unit keeps the memory allocated up to here.
    if unsafe { shared(slot) }.fetch_sub(UNIT, AcqRel) / UNIT == 1 {
        // SAFETY: that was the last unit, so the home side has let go, and the allocation is an
        // orphan. An orphan holds nothing but a count on its site. The site has the layout that the
        // memory was allocated with.
        unsafe {
            let header = Header::around(slot);
            let site = Arc::from_raw((*header).site.as_ptr());
            alloc::dealloc(header.cast(), site.vtable.layout);
        }
    }
}

/// # Safety
///
/// Here and in the functions below, `data` is that of a live waker made by this module for `H`.
unsafe fn slot_of<H: Hooks>(data: *const ()) -> Pointer<H> {
    // SAFETY: `data` was made from a `Pointer<H>`, which is not null.
    unsafe { NonNull::new_unchecked(data.cast_mut().cast()) }
}

unsafe fn clone<H: Hooks>(data: *const ()) -> RawWaker {
    // SAFETY: the waker that is being cloned keeps the memory allocated.
    if unsafe { shared(slot_of::<H>(data)) }.fetch_add(UNIT, Relaxed) > u32::MAX / 2 {
        std::process::abort();
    }
    RawWaker::new(data, H::waker_table().raw())
}

unsafe fn wake<H: Hooks>(data: *const ()) {
    // SAFETY: the new `Waker` takes over the caller's unit. Its drop gives the unit up, even if the
    // wake panics.
    unsafe { Waker::new(data, H::waker_table().raw()) }.wake_by_ref();
}

unsafe fn wake_by_ref<H: Hooks>(data: *const ()) {
    // SAFETY: the waker keeps the memory allocated, and the allocation keeps the site alive. While
    // the home side lasts, it does so through its count on `Home`. An orphan has a count on the
    // site itself, which is taken before the home side ends. Neither the pointer to the site nor
    // the site ever changes.
    let (slot, shared, inbox) = unsafe {
        let slot = slot_of::<H>(data);
        let site = (*Header::around(slot)).site;
        (slot, shared(slot), &*site.as_ref().inbox)
    };
    if !inbox.is_home() {
        if shared.fetch_or(MAILED, AcqRel) & MAILED == 0 {
            // SAFETY: `data` is live, and `clone` counts a unit for the new waker.
            inbox.post_wake(unsafe { Waker::from_raw(clone::<H>(data)) });
        }
        return;
    }
    if shared.load(Relaxed) & MAILED != 0 {
        // A thread that found `MAILED` set has posted no wake of its own. Acquire what such threads
        // wrote, so that the coming poll sees it.
        shared.fetch_and(!MAILED, AcqRel);
    }
    // SAFETY: this is the home thread, and the waker keeps the memory allocated.
    if unsafe { (*slot.as_ptr()).refs.get() } != 0 {
        // SAFETY: `refs` is not 0, so the home side still exists, and the slot is alive.
        H::woken(&unsafe { Task::around(Slot::cloned_from(slot)) });
    }
}

unsafe fn drop_clone<H: Hooks>(data: *const ()) {
    // SAFETY: the waker that is lent to a poll is never dropped. So this waker is a clone, which
    // owns a unit.
    unsafe { give_up_unit(slot_of::<H>(data)) }
}
