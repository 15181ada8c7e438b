//! Polls a task, in three steps: begin, poll, and suspend.

use std::mem::offset_of;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::block::{Header, Stage};
use super::current::Current;
use super::task::{Host, Payload, Task};
use crate::hint::unlikely;
use crate::values::{WaitKind, WaitState};

/// A task whose stage has been set from `Fresh` or `Suspended` to `Busy`, for this one poll.
#[must_use]
pub(crate) struct Begun<'a, H: Host>(&'a Task<H>);

pub(crate) enum Polled<'a, H: Host> {
    /// With the state that the poll left its slot in.
    Pending(Suspend<'a, H>, WaitState),
    /// The future has been dropped, and the output stored.
    Finished,
    Panicked(Payload),
}

/// Ends a poll that was pending. Until then, the task counts as being polled.
#[must_use]
pub(crate) struct Suspend<'a, H: Host>(&'a Task<H>);

impl<H: Host> Task<H> {
    /// Begins a poll, if there is a future that is not in one, and none of `unless_bits` is set.
    #[inline(always)]
    pub fn begin_poll(&self, unless_bits: u8) -> Option<Begun<'_, H>> {
        self.begin_unless(0, unless_bits)
    }

    /// The same for a wait in its slot that is due. Unless that was abandoned, it has now fired.
    #[inline(always)]
    pub fn begin_turn(&self, unless_bits: u8) -> Option<Begun<'_, H>> {
        let begun = self.begin_unless(WaitState::Abandoned as u8, unless_bits)?;
        self.set_wait_state(WaitState::Fired);
        Some(begun)
    }

    #[inline(always)]
    fn begin_unless(&self, state: u8, bits: u8) -> Option<Begun<'_, H>> {
        const { assert!(size_of::<WaitKind>() == 1) };
        let first = self
            .block
            .as_ptr()
            .wrapping_byte_add(offset_of!(Header<H>, wait_kind));
        // SAFETY: the header's last four fields are a byte each, follow a `u32`, and are the home
        // side's. As one word, they take one test.
        let found = unsafe { first.cast::<u32>().read_volatile() };
        if unlikely(found & u32::from_ne_bytes([0, state, Stage::NOT_POLLABLE, bits]) != 0) {
            return None;
        }
        self.header().stage.set(Stage::Busy);
        Some(Begun(self))
    }
}

impl<'a, H: Host> Begun<'a, H> {
    /// Afterwards no task is running, so a loop of polls belongs in a `Current::enter(None, ..)`.
    #[inline(always)]
    pub fn poll(self) -> Polled<'a, H> {
        let Self(task) = self;
        Current::<H>::set(task.block.as_ptr().cast());
        let poll = task.kind().shape.poll;
        // SAFETY: `poll` is for this block's type, and the stage is as `Begun` says: nothing else
        // changes a `Busy` one.
        let result = panic::catch_unwind(AssertUnwindSafe(|| unsafe { poll(task.block) }));
        Current::<H>::set(ptr::null());
        match result {
            Ok(Some(state)) => Polled::Pending(Suspend(task), state),
            Ok(None) => Polled::Finished,
            Err(payload) => {
                if task.is_being_polled() {
                    Suspend(task).suspend();
                }
                Polled::Panicked(payload)
            }
        }
    }
}

impl<H: Host> Suspend<'_, H> {
    #[inline(always)]
    pub fn suspend(self) {
        self.0.header().stage.set(Stage::Suspended);
    }
}
