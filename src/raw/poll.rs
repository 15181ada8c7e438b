//! Polls a task, in two steps, between which the caller can keep its accounts.

use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::block::{Header, Stage};
use super::current::Current;
use super::task::{Host, Payload, Task};
use crate::hint::unlikely;
use crate::values::WaitState;

/// A task whose stage has been set from `Fresh` or `Suspended` to `Busy`, for this one poll.
#[must_use]
pub(crate) struct Begun<'a, H: Host>(&'a Task<H>);

pub(crate) enum Polled {
    /// It is pending, and its slot has gone from `WantsFrame` to `NextFrame`.
    WantsFrame,
    Pending,
    /// The future has been dropped, and the output stored.
    Finished,
    Panicked(Payload),
}

/// The header's last four fields as one word, which takes one test or one write.
const fn word(wait_state: u8, stage: u8, bits: u8) -> u32 {
    u32::from_ne_bytes([0, wait_state, stage, bits])
}

impl<H: Host> Task<H> {
    /// Begins a poll, if there is a future that is not in one, and none of `unless_bits` is set.
    #[inline(always)]
    pub fn begin_poll(&self, unless_bits: u8, clear_bits: u8) -> Option<Begun<'_, H>> {
        let found = self.read_word();
        if unlikely(found & word(0, Stage::NOT_POLLABLE, unless_bits) != 0) {
            return None;
        }
        let busy = found & !word(0, u8::MAX, clear_bits) | word(0, Stage::Busy as u8, 0);
        // SAFETY: as in `read_word`. Only the stage and the bits change, to valid values.
        unsafe { self.word().write(busy) };
        Some(Begun(self))
    }

    /// The same for a wait in its slot that is due. Unless that was abandoned, it has now fired.
    #[inline(always)]
    pub fn begin_turn(&self, unless_bits: u8) -> Option<Begun<'_, H>> {
        let obstacles = word(WaitState::Abandoned as u8, Stage::NOT_POLLABLE, unless_bits);
        if unlikely(self.read_word() & obstacles != 0) {
            return None;
        }
        self.header().stage.set(Stage::Busy);
        self.set_wait_state(WaitState::Fired);
        Some(Begun(self))
    }

    #[inline(always)]
    fn word(&self) -> *mut u32 {
        self.block
            .as_ptr()
            .wrapping_byte_add(Header::<H>::WORD)
            .cast()
    }

    #[inline(always)]
    fn read_word(&self) -> u32 {
        // SAFETY: the word is four `Cell`s of a byte each, which are the home side's.
        unsafe { self.word().read() }
    }
}

impl<H: Host> Begun<'_, H> {
    /// Afterwards no task is running, so a loop of polls belongs in a `Current::enter(None, ..)`.
    #[inline(always)]
    pub fn poll(self) -> Polled {
        let Self(task) = self;
        let suspend = || task.header().stage.set(Stage::Suspended);
        Current::<H>::set(task.block.as_ptr().cast());
        let poll = task.kind().shape.poll;
        // SAFETY: `poll` is for this block's type, and the stage is as `Begun` says: nothing else
        // changes a `Busy` one.
        let result = panic::catch_unwind(AssertUnwindSafe(|| unsafe { poll(task.block) }));
        Current::<H>::set(ptr::null());
        let state = match result {
            Ok(state) => state,
            Err(payload) => {
                task.is_being_polled().then(suspend);
                return Polled::Panicked(payload);
            }
        };
        // The others are not rare, but lead to more work, beside which a jump is little.
        if !unlikely(state != Some(WaitState::WantsFrame)) {
            task.set_wait_state(WaitState::NextFrame);
            suspend();
            Polled::WantsFrame
        } else if state.is_some() {
            suspend();
            Polled::Pending
        } else {
            Polled::Finished
        }
    }
}
