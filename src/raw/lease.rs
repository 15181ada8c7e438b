//! [`Lease`], the reference by which a wait occupies a slot.
//!
//! A lease is not counted in `refs`. The slot's state being `Some` stands for the lease instead.
//! Nearly every resume ends one lease and takes another, and so changes no count.

use std::mem::{self, ManuallyDrop, offset_of};
use std::ops::Deref;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::slot::{Pointer, Slot, SlotData, byte_of};
use crate::hint::{rarely, unlikely};

/// Keeps a slot alive, as a [`Slot`] does. A slot has at most one lease. A lease is made only while
/// the slot's state is `None`, and sets the state to `Some`. Only the end of the lease sets the
/// state back to `None`.
pub(crate) struct Lease<H: Hooks>(ManuallyDrop<Slot<H>>);

/// A pointer to the slot's `state` and `body_state` as one `u16`. The two are adjacent `Cell`s of a
/// byte each, with no padding, which [`byte_of`] and the assertion here check.
#[cfg_attr(not(debug_assertions), inline(always))]
fn state_and_body_state<H: Hooks>(slot: Pointer<H>) -> *mut u16 {
    let offset = const {
        assert!(offset_of!(SlotData<H>, body_state) == offset_of!(SlotData<H>, state) + 1);
        offset_of!(SlotData<H>, state)
    };
    slot.as_ptr().wrapping_byte_add(offset).cast()
}

/// The value of [`state_and_body_state`] for a header's slot in `state`, during a poll that is not
/// flagged.
#[cfg_attr(not(debug_assertions), inline(always))]
fn in_poll<H: Hooks>(state: Option<H::State>) -> u16 {
    u16::from_ne_bytes([byte_of::<H>(state), BodyState::Busy as u8])
}

impl<H: Hooks> Lease<H> {
    /// Leases the slot, if it is free.
    ///
    /// # Safety
    ///
    /// As for [`Slot::cloned_from`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn try_new(slot: Pointer<H>, kind: H::Kind, state: H::State) -> Option<Self> {
        // SAFETY: the caller promises a live slot on its home thread. This `Slot` is never dropped,
        // so it needs no count.
        let slot = ManuallyDrop::new(unsafe { Slot::from_raw(slot) });
        if unlikely(slot.lease_state().is_some()) {
            return None;
        }
        // SAFETY: the slot is free, as was just checked, and the caller promises that it is alive.
        Some(unsafe { Self::new(slot, kind, state) })
    }

    /// Like [`Self::try_new`], but succeeds only for the slot in the header of a task whose poll is
    /// going on and is not flagged.
    ///
    /// # Safety
    ///
    /// As for [`Slot::cloned_from`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn try_new_in_poll(
        slot: Pointer<H>,
        kind: H::Kind,
        state: H::State,
    ) -> Option<Self> {
        // SAFETY: the caller promises a live slot on its home thread. The `Slot` is never dropped,
        // so it needs no count. The comparison shows that the slot is free.
        unsafe {
            if unlikely(state_and_body_state(slot).read_unaligned() != in_poll::<H>(None)) {
                return None;
            }
            Some(Self::new(
                ManuallyDrop::new(Slot::from_raw(slot)),
                kind,
                state,
            ))
        }
    }

    /// # Safety
    ///
    /// The slot is free, and alive.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn new(slot: ManuallyDrop<Slot<H>>, kind: H::Kind, state: H::State) -> Self {
        slot.data().kind.set(kind);
        slot.set_lease_state(state);
        Self(slot)
    }

    /// Whether the slot has `state`, and is in the header of a task whose poll is going on and is
    /// not flagged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_in_poll_with(&self, state: H::State) -> bool {
        // SAFETY: the lease keeps the slot alive, and is on the slot's home thread.
        in_poll::<H>(Some(state)) == unsafe { state_and_body_state(self.pointer).read_unaligned() }
    }

    /// Ends the lease in `place` with one write, if [`Self::is_in_poll_with`] holds, and returns
    /// whether it did. The poll holds a reference to the slot, so the slot cannot need a release.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_in_poll(place: &mut Option<Self>, state: H::State) -> bool {
        let Some(lease) = place else { return false };
        if !lease.is_in_poll_with(state) {
            rarely();
            return false;
        }
        // Write both bytes, since a read of both that follows a write of one stalls the processor.
        // SAFETY: the lease keeps the slot alive, and is on the slot's home thread. The body's
        // state is `Busy` before and after. The lease is forgotten, so it ends only once.
        unsafe { state_and_body_state(lease.pointer).write_unaligned(in_poll::<H>(None)) };
        mem::forget(place.take());
        true
    }

    /// Ends the lease, and drops `reference`. If `reference` points at the leased slot, its drop
    /// does any release, which saves the temporary reference that dropping a lease makes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_and_drop(self, reference: Slot<H>) {
        if *self == reference {
            ManuallyDrop::new(self).data().state.set(None);
        }
    }
}

impl<H: Hooks> Deref for Lease<H> {
    type Target = Slot<H>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &Slot<H> {
        &self.0
    }
}

impl<H: Hooks> Drop for Lease<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        // Make a counted reference and drop it, so that the slot is released if the lease was all
        // that kept it alive.
        let reference = Slot::clone(self);
        reference.data().state.set(None);
    }
}
