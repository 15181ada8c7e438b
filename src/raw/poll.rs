//! Polls a task.

use std::any::Any;
use std::cell::Cell;
use std::mem::offset_of;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::body_state::BodyState;
use super::current::Current;
use super::hooks::Hooks;
use super::slot::{Slot, SlotData, byte_of};
use super::task::Task;
use crate::hint::unlikely;

/// What a panic carries.
pub(crate) type Payload = Box<dyn Any + Send>;

/// How a poll has ended.
pub(crate) enum Polled {
    /// The future is pending, and has left the header's slot in the state `usual` that was given to
    /// [`Slot::resume`]. The poll may or may not have been flagged.
    Usual,
    /// The future is pending, with the slot in any other state, and the poll was not flagged.
    Pending,
    /// The future is pending, with the slot in any other state, and the poll was
    /// [flagged](Task::flag_poll).
    Flagged,
    /// The future has been dropped, and the output stored.
    Finished,
    Panicked(Payload),
}

/// Says which tasks [`Slot::resume`] refuses to poll. This is a mask over a slot's `body_state` and
/// `bits`, so that one test covers both. The mask always includes the body states that cannot be
/// polled.
pub(crate) struct RefusalMask(Cell<[u8; 2]>);

impl RefusalMask {
    /// Refuses a task that has any of `bits`.
    #[inline]
    pub const fn new(bits: u8) -> Self {
        Self(Cell::new([BodyState::NOT_POLLABLE, bits]))
    }

    /// With true, makes the mask refuse every task. With false, restores the mask that
    /// [`Self::new`] made.
    #[inline]
    pub fn refuse_all(&self, does: bool) {
        let body_states = BodyState::NOT_POLLABLE | if does { BodyState::ANY } else { 0 };
        self.0.set([body_states, self.0.get()[1]]);
    }
}

impl<H: Hooks> Slot<H> {
    /// Clears `stale_bits`, calls `prepare`, and polls the task whose header contains this slot.
    /// Gives the slot back as an `Err`, and does nothing, if there is no future that can be polled
    /// or if `refusals` matches. `usual` is the state in which the caller expects the poll to leave
    /// the slot: see [`Polled::Usual`].
    ///
    /// Afterwards no task is running, so a loop of polls belongs in a `Current::enter(None, ..)`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn resume(
        self,
        refusals: &RefusalMask,
        stale_bits: u8,
        usual: H::State,
        prepare: impl FnOnce(&Task<H>),
    ) -> Result<(Task<H>, Polled), Self> {
        if unlikely(self.body_state_and_bits() & u16::from_ne_bytes(refusals.0.get()) != 0) {
            return Err(self);
        }
        // SAFETY: the slot is not a pooled one, because every mask refuses the state `Pooled`.
        let task = unsafe { Task::around(self) };
        let (slot, body_state) = (task.slot().pointer, &task.slot().data().body_state);
        if stale_bits == 0 {
            body_state.set(BodyState::Busy);
        } else {
            // SAFETY: the mask has shown that the body can be polled, and the poll follows.
            unsafe { task.slot().set_busy_and_clear(stale_bits) };
        }
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            prepare(&task);
            // SAFETY: `task` is held until the running task has been reset below. The vtable's
            // `poll` is for this allocation's type of future. The body's state was set to `Busy`
            // above, and `prepare` can at most have made it `Flagged`.
            unsafe {
                Current::<H>::set(slot.as_ptr().cast());
                (task.site().vtable.poll)(slot)
            }
        }));
        // SAFETY: null is always allowed.
        unsafe { Current::<H>::set(ptr::null()) };
        let polled = match result {
            // The other outcomes are not rare. They are marked `unlikely` so that this one needs no
            // jump. Each of them leads to so much more work that its jump hardly matters.
            Ok(state) if !unlikely(byte_of::<H>(state) != byte_of::<H>(Some(usual))) => {
                body_state.set(BodyState::Suspended);
                Polled::Usual
            }
            Ok(_) if body_state.get() > BodyState::Flagged => Polled::Finished,
            Ok(_) if unlikely(body_state.replace(BodyState::Suspended) == BodyState::Flagged) => {
                Polled::Flagged
            }
            Ok(_) => Polled::Pending,
            Err(payload) => {
                if task.is_being_polled() {
                    body_state.set(BodyState::Suspended);
                }
                Polled::Panicked(payload)
            }
        };
        Ok((task, polled))
    }

    /// Sets the body's state to `Busy` and clears `bits`, in one write that also covers the slot's
    /// `kind` and `state`. A wait reads `state` and `body_state` as one word, and that read would
    /// stall after a narrower write. The stall is a tenth of the time of a brief coroutine.
    ///
    /// # Safety
    ///
    /// The task can be polled, and is about to be.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn set_busy_and_clear(&self, bits: u8) {
        let offset = const {
            assert!(size_of::<H::Kind>() == 1 && size_of::<Option<H::Kind>>() == 1);
            assert!(offset_of!(SlotData<H>, bits) == offset_of!(SlotData<H>, kind) + 3);
            assert!(offset_of!(SlotData<H>, kind) % align_of::<u32>() == 0);
            offset_of!(SlotData<H>, kind)
        };
        let kept = u32::from_ne_bytes([!0, !0, 0, !bits]);
        let busy = u32::from_ne_bytes([0, 0, BodyState::Busy as u8, 0]);
        // SAFETY: `kind`, `state`, `body_state` and `bits` are four `Cell`s of a byte each, with no
        // padding and aligned as a `u32`, in a live slot on its home thread. The write is volatile,
        // or the compiler would narrow it.
        unsafe {
            let word = self.pointer.byte_add(offset).cast::<u32>();
            word.write_volatile(word.read() & kept | busy);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn body_state_and_bits(&self) -> u16 {
        let offset = const {
            assert!(offset_of!(SlotData<H>, bits) == offset_of!(SlotData<H>, body_state) + 1);
            offset_of!(SlotData<H>, body_state)
        };
        // SAFETY: `body_state` and `bits` are adjacent `Cell`s of a byte each, in a live slot on
        // its home thread.
        unsafe { self.pointer.byte_add(offset).cast::<u16>().read_unaligned() }
    }
}
