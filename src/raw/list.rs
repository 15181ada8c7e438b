//! A list of tasks or of pooled slots, linked through their slots.

use std::cell::Cell;
use std::{iter, ptr};

use super::hooks::Hooks;
use super::prefetch::prefetch;
use super::slot::{Pointer, Slot};
use super::sync::abort;

/// Each member has one of its `refs` counted for the list, so all links point at live slots. A slot
/// joins only as it is made, and so is in one list at most. Dropping a list leaks its members.
#[repr(C)]
pub(crate) struct List<H: Hooks> {
    newest: Cell<Option<Pointer<H>>>,
    oldest: Cell<Option<Pointer<H>>>,
}

impl<H: Hooks> List<H> {
    #[inline]
    pub fn new() -> Self {
        Self {
            newest: Cell::new(None),
            oldest: Cell::new(None),
        }
    }

    /// Returns what the slot's `next` must be. Its `previous` must be `None`.
    ///
    /// # Safety
    ///
    /// The caller, on the slot's home thread, writes those links before anything uses the list, and
    /// counts one of its `refs` for it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn push_front(&self, slot: Pointer<H>) -> Option<Pointer<H>> {
        let next = self.newest.replace(Some(slot));
        match next {
            // SAFETY: the list's reference keeps that slot alive.
            Some(next) => unsafe { next.as_ref() }.previous.set(Some(slot)),
            None => self.oldest.set(Some(slot)),
        }
        next
    }

    /// Takes out a member. For any other slot this aborts, or takes it out of the list that it is in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove(&self, slot: &Slot<H>) {
        let data = slot.data();
        let (previous, next) = (data.previous.get(), data.next.get());
        // Half a removal must not be unwound.
        let move_end = |end: &Cell<_>, to| {
            if end.get() != Some(slot.pointer) {
                abort();
            }
            end.set(to);
        };
        // SAFETY: a slot that has a predecessor, or is this list's newest, is in a list, whose
        // references keep its neighbours alive.
        unsafe {
            match previous {
                Some(previous) => previous.as_ref().next.set(next),
                None => move_end(&self.newest, next),
            }
            match next {
                Some(next) => next.as_ref().previous.set(previous),
                None => move_end(&self.oldest, previous),
            }
        }
        data.previous.set(None);
        // `slot` is another reference, or a lease's, and its end releases the slot.
        data.refs.set(data.refs.get() - 1);
    }

    /// Asks the processor for its oldest member, if it has one, and for what lies just before that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch_oldest(&self) {
        let slot = self
            .oldest
            .get()
            .map_or(ptr::null(), |slot| slot.as_ptr().cast_const());
        prefetch(slot.wrapping_byte_sub(1));
        prefetch(slot.wrapping_add(1).wrapping_byte_sub(1));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.oldest.get().is_none()
    }

    /// Its members, oldest first. It looks one ahead, so the member that it has just given may be
    /// removed. Removing the one after that ends the iteration there.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Slot<H>> + use<H> {
        // SAFETY: the list's reference keeps the oldest alive. Only a slot that is in a list has a
        // predecessor, which that list keeps alive.
        let cloned = |slot| unsafe { Slot::cloned_from(slot) };
        let oldest = self.oldest.get().map(cloned);
        iter::successors(oldest, move |slot| slot.data().previous.get().map(cloned))
    }
}
