//! [`Task`], a counted reference to a coroutine's allocation, on its home thread.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::panic::Location;
use std::rc::Rc;

use super::block::{Header, SpawnSite, UNIT};
use super::body_state::BodyState;
use super::hooks::Hooks;
use super::slot::{Pointer, Slot, byte_of};
use super::{pool, waker};
use crate::hint::unlikely;

/// A reference to a coroutine's allocation. It wraps a reference to the slot in the header, so the
/// wrapped slot is never a pooled one.
#[repr(transparent)]
pub(crate) struct Task<H: Hooks>(Slot<H>);

impl<H: Hooks> Task<H> {
    /// # Safety
    ///
    /// The slot is not a pooled one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn around(slot: Slot<H>) -> Self {
        Self(slot)
    }

    /// The slot in the task's header.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slot(&self) -> &Slot<H> {
        &self.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_slot(self) -> Slot<H> {
        self.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn header(&self) -> &Header<H> {
        // SAFETY: this reference keeps the allocation alive. Only the release, which comes after
        // the last reference, makes a `&mut` to the header.
        unsafe { &*Header::around(self.0.pointer) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn site(&self) -> &SpawnSite<H> {
        // SAFETY: while the home side lasts, the allocation owns a count on the `Home` that owns
        // the site.
        unsafe { self.header().site.as_ref() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn body_state(&self) -> BodyState {
        self.0.data().body_state.get()
    }

    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.site().location
    }

    /// Whether the body holds a future that has never been polled.
    pub fn is_fresh(&self) -> bool {
        self.body_state() == BodyState::Fresh
    }

    #[inline]
    pub fn is_being_polled(&self) -> bool {
        matches!(self.body_state(), BodyState::Busy | BodyState::Flagged)
    }

    /// Marks the task's current poll, if there is one, as needing extra attention from the runtime.
    /// For the rest of the poll, the fast paths of [`Lease`](super::Lease) fail. If the future is
    /// then pending, the poll ends as [`Polled::Flagged`](super::Polled), unless it ends as
    /// `Polled::Usual`.
    #[inline]
    pub fn flag_poll(&self) {
        if self.is_being_polled() {
            self.0.data().body_state.set(BodyState::Flagged);
        }
    }

    /// Whether the body holds a future that is not being polled.
    #[inline]
    pub fn can_be_polled(&self) -> bool {
        matches!(self.body_state(), BodyState::Fresh | BodyState::Suspended)
    }

    /// Whether a clone of the task's waker exists.
    pub fn has_wakers(&self) -> bool {
        // SAFETY: `self` is part of the home side, which therefore still owns its unit.
        unsafe { waker::read_shared(self.0.pointer) / UNIT > 1 }
    }

    /// Whether the body holds an output that has a destructor, and on which no claim is left.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_unclaimed_output(&self) -> bool {
        // The first test is redundant. A release, which often follows, makes the same test, and the
        // compiler can then share it.
        unlikely(self.body_state() < BodyState::PlainOutput)
            && self.body_state() == BodyState::Output
            && self.header().claims.get() == 0
    }

    /// Drops the future, unless it is being polled. Or drops the output, unless a claim on it is
    /// left.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn drop_body(&self) {
        #[cold]
        #[inline(never)]
        fn drop_output<H: Hooks>(task: Task<H>) {
            if task.has_unclaimed_output() {
                task.0.data().body_state.set(BodyState::Empty);
                let output = (task.site().vtable.output)(task.0.pointer);
                // SAFETY: the body holds an output of this type, which no claim can reach. The
                // state is now `Empty`, so no other code will touch the output during the call.
                H::dropping_output(&task, unsafe { &mut *output });
                // SAFETY: the body held an output that nobody can use, and is now `Empty`.
                unsafe { (task.site().vtable.drop_output)(task.0.pointer) };
            }
        }

        if !self.can_be_polled() {
            return drop_output(self.clone());
        }
        self.0.data().body_state.set(BodyState::Empty);
        // SAFETY: the body's state said that the body holds a future, and that nobody is using the
        // future. The state is now `Empty`, so nobody will. `self` keeps the allocation alive
        // meanwhile.
        unsafe { (self.site().vtable.drop_future)(self.0.pointer) };
    }

    /// Drops this reference, with the release inlined, for a caller that expects to hold the last
    /// one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn drop_likely_last(self) {
        let pointer = self.0.pointer;
        // SAFETY: this is the home thread, the reference is forgotten, and a task's slot is in a
        // header.
        unsafe {
            let was_last = self.0.count_out();
            mem::forget(self);
            if was_last {
                release(pointer);
            }
        }
    }
}

/// Drops the contents of a coroutine's allocation and gives the memory back, unless the header's
/// slot is still leased.
///
/// # Safety
///
/// This is the home thread, the slot is in a header, and its `refs` has just reached 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn release<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the home side still owns its unit. With no reference and no lease, nothing else can
    // reach the record or the wait: wakers only touch other fields, through raw pointers.
    unsafe {
        if unlikely(byte_of::<H>(slot.as_ref().state.get()) != byte_of::<H>(None)) {
            return;
        }
        // The runtime drops each body before this point. But a pinned future must be dropped before
        // its memory is reused, and soundness must not depend on the runtime.
        if slot.as_ref().body_state.get() < BodyState::PlainOutput {
            return drop_body_and_release(slot);
        }
        let header = Header::around(slot);
        let wait = ManuallyDrop::take(&mut (*header).slot.wait);
        let record = ManuallyDrop::take(&mut (*header).record);
        let mut remains = ManuallyDrop::new(record.release(wait, (*header).slot.bits.get()));
        // If `remains` is the last `Rc`, it may be all that keeps the pool alive, and must be
        // dropped after the memory has gone back. It is passed on by value, or every release would
        // write it to the stack.
        if Rc::strong_count(&remains) == 1 {
            return release_then_drop(slot, ManuallyDrop::into_inner(remains));
        }
        ManuallyDrop::drop(&mut remains);
        pool::release_allocation(slot);
    }
}

/// # Safety
///
/// As for [`release`].
#[cold]
#[inline(never)]
unsafe extern "C" fn drop_body_and_release<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: nothing has been taken out of the allocation yet. The task is not being polled and
    // has no claim, since a poll and a claim each hold a reference. So `drop_body` empties the
    // body, and the drop of this temporary `Task` then releases the allocation.
    unsafe { Task::around(Slot::cloned_from(slot)) }.drop_body();
}

/// # Safety
///
/// As for [`pool::release_allocation`].
#[cold]
#[inline(never)]
unsafe fn release_then_drop<H: Hooks, T>(slot: Pointer<H>, _remains: T) {
    // SAFETY: promised by the caller.
    unsafe { pool::release_allocation(slot) };
}

impl<H: Hooks> Deref for Task<H> {
    type Target = H;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &H {
        &self.header().record
    }
}

impl<H: Hooks> PartialEq for Task<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<H: Hooks> Clone for Task<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
