//! The owner's reference to a slot. The slot's state stands for it, so that taking it and giving it
//! back, which every resume does, change no count.

use std::mem::{
    ManuallyDrop, offset_of, {self},
};
use std::ops::Deref;

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::slot::{Pointer, Slot, SlotData, byte_of};
use crate::hint::{rarely, unlikely};

/// Keeps a slot alive, as a [`Slot`] does. There is one at most: it is made only where the state is
/// `None`, makes that `Some`, and nothing but its end makes it `None` again.
pub(crate) struct Lease<H: Hooks>(ManuallyDrop<Slot<H>>);

/// As [`byte_of`] checks, those are two `Cell`s of a byte each, with no padding.
#[cfg_attr(not(debug_assertions), inline(always))]
fn state_and_body_state<H: Hooks>(slot: Pointer<H>) -> *mut u16 {
    let offset = const {
        assert!(offset_of!(SlotData<H>, body_state) == offset_of!(SlotData<H>, state) + 1);
        offset_of!(SlotData<H>, state)
    };
    slot.as_ptr().wrapping_byte_add(offset).cast()
}

/// What they hold for this state, during a poll that is not flagged.
#[cfg_attr(not(debug_assertions), inline(always))]
fn in_poll<H: Hooks>(state: Option<H::State>) -> u16 {
    u16::from_ne_bytes([byte_of::<H>(state), BodyState::Busy as u8])
}

impl<H: Hooks> Lease<H> {
    /// # Safety
    ///
    /// As for [`Slot::cloned_from`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn try_new(slot: Pointer<H>, kind: H::Kind, state: H::State) -> Option<Self> {
        // SAFETY: promised by the caller. The reference is never dropped.
        let slot = ManuallyDrop::new(unsafe { Slot::from_raw(slot) });
        if unlikely(slot.lease_state().is_some()) {
            return None;
        }
        // SAFETY: it is free.
        Some(unsafe { Self::new(slot, kind, state) })
    }

    /// [`Self::try_new`], only in the header of a task whose poll is going on and is not flagged.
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
        // SAFETY: promised by the caller. The reference is never dropped, and the slot is free.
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

    /// Whether it has this state, and is in the header of a task whose poll is going on and is not
    /// flagged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_in_poll_with(&self, state: H::State) -> bool {
        // SAFETY: the slot is alive, and this is its home thread.
        in_poll::<H>(Some(state)) == unsafe { state_and_body_state(self.pointer).read_unaligned() }
    }

    /// Ends the lease in `place`, with one write, if [`Self::is_in_poll_with`] holds. The poll has a
    /// reference then, so the slot needs no release.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_in_poll(place: &mut Option<Self>, state: H::State) -> bool {
        let Some(lease) = place else { return false };
        if !lease.is_in_poll_with(state) {
            rarely();
            return false;
        }
        // Both bytes, since a read of both that follows a write of one stalls the processor.
        // SAFETY: as above. The stage stays what it is, and the lease is forgotten.
        unsafe { state_and_body_state(lease.pointer).write_unaligned(in_poll::<H>(None)) };
        mem::forget(place.take());
        true
    }

    /// Ends the lease, and drops `reference`. If that is to the same slot, it spares a count.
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
        // If this is the last reference, its drop releases the slot.
        let reference = Slot::clone(self);
        reference.data().state.set(None);
    }
}
