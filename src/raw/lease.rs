//! A wait's reference to the task whose slot it has. The slot's state stands for it, so that taking
//! it and giving it back, which every resume does, change no count.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::ptr;
use std::task::Waker;

use super::block::{Header, Pointer, Stage};
use super::task::{Host, Task};
use crate::hint::unlikely;
use crate::values::{WaitKind, WaitState};

/// Keeps a block's home side alive, as a [`Task`] does. There is one at most, and only while the
/// state [is leased](WaitState::is_leased), which nothing but the lease's end undoes.
pub(crate) struct Lease<H: Host>(ManuallyDrop<Task<H>>);

impl<H: Host> Task<H> {
    /// Takes the slot, if it is free.
    #[inline(always)]
    pub fn try_lease(&self, kind: WaitKind, state: WaitState) -> Option<Lease<H>> {
        if unlikely(self.wait_state() != WaitState::Free) {
            return None;
        }
        self.header().wait_kind.set(kind);
        self.set_wait_state(state);
        // SAFETY: this is the home thread. The task is never dropped, and the state stands for it.
        Some(Lease(ManuallyDrop::new(unsafe {
            Task::from_raw(self.block)
        })))
    }

    /// The kind of the wait that took the slot last.
    #[inline(always)]
    pub fn wait_kind(&self) -> WaitKind {
        self.header().wait_kind.get()
    }

    #[inline(always)]
    pub fn wait_state(&self) -> WaitState {
        self.header().wait_state.get()
    }

    /// For a slot that is leased. Any other would leak.
    #[inline(always)]
    pub fn set_wait_state(&self, state: WaitState) {
        assert!(state.is_leased(), "only a lease ends itself");
        self.header().wait_state.set(state);
    }

    /// Frees the slot if it is `Abandoned`, and returns whether it was.
    #[inline(always)]
    pub fn free_if_abandoned(&self) -> bool {
        let is_abandoned = self.wait_state() == WaitState::Abandoned;
        if is_abandoned {
            self.header().wait_state.set(WaitState::Free);
        }
        is_abandoned
    }
}

impl<H: Host> Lease<H> {
    /// Ends the usual lease, with one write: that of a wait which has fired, in the header of the
    /// task that `waker` wakes, while that is being polled. The poller has a reference, so the block
    /// needs no release.
    #[inline(always)]
    pub fn end_if_usual(place: &mut Option<Self>, waker: &Waker) -> bool {
        const FIRED_IN_POLL: [u8; 2] = [WaitState::Fired as u8, Stage::Busy as u8];
        let block = place
            .as_ref()
            .map_or(ptr::null_mut(), |lease| lease.block.as_ptr());
        // Inlined into a future, the table is a constant, and the data is in a register.
        if !ptr::eq(waker.vtable(), H::waker_table().raw())
            || unlikely(!ptr::addr_eq(block, waker.data()))
        {
            return false;
        }
        let state = waker
            .data()
            .wrapping_byte_add(Header::<H>::WORD + 1)
            .cast_mut();
        // SAFETY: the data of one of our wakers is a block, so there is a lease on that block, and
        // this is its home side. `wait_state` and `stage` are the middle of its word.
        unsafe {
            if unlikely(state.cast::<[u8; 2]>().read() != FIRED_IN_POLL) {
                return false;
            }
            state.cast::<WaitState>().write(WaitState::Free);
        }
        mem::forget(place.take());
        true
    }

    #[inline(never)]
    fn end(block: Pointer<H>) {
        // SAFETY: this is the home thread, and the lease keeps the block alive while this is used.
        let leased = ManuallyDrop::new(unsafe { Task::from_raw(block) });
        let Some(reference) = H::try_end_lease(&leased) else {
            return Self::end_slow(Task::clone(&leased));
        };
        leased.header().wait_state.set(WaitState::Free);
        // If it is the last, this releases the block. A reference to another would leak this one.
        drop(reference);
    }

    #[cold]
    #[inline(never)]
    fn end_slow(task: Task<H>) {
        let state = task.header().wait_state.replace(WaitState::Abandoned);
        H::end_lease(&task, state);
    }
}

impl<H: Host> Deref for Lease<H> {
    type Target = Task<H>;

    #[inline(always)]
    fn deref(&self) -> &Task<H> {
        &self.0
    }
}

impl<H: Host> Drop for Lease<H> {
    #[inline(always)]
    fn drop(&mut self) {
        Self::end(self.0.block);
    }
}
