//! A list of tasks or of pooled slots, linked through their slots.

use std::cell::Cell;
use std::{iter, ptr};

use super::hooks::Hooks;
use super::prefetch::prefetch;
use super::slot::{Pointer, Slot};
use super::sync::abort;

/// A doubly linked list. One of each member's `refs` is counted for the list, so all links point at
/// live slots. A slot joins a list only as the slot is made, and so is in at most one list.
/// Dropping a list leaks its members.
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

    /// Adds a new slot as the newest member. Returns the value for the slot's `next`. The slot's
    /// `previous` must be `None`.
    ///
    /// # Safety
    ///
    /// The caller is on the slot's home thread, and writes the slot's `next` and `previous` before
    /// anything uses the list. The caller counts one of the slot's `refs` for the list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn push_front(&self, slot: Pointer<H>) -> Option<Pointer<H>> {
        let next = self.newest.replace(Some(slot));
        match next {
            // SAFETY: `next` is a member, which the list's reference keeps alive.
            Some(next) => unsafe { next.as_ref() }.previous.set(Some(slot)),
            None => self.oldest.set(Some(slot)),
        }
        next
    }

    /// Takes out a member. For a slot that is not a member, this either aborts, or takes the slot
    /// out of the list that it is in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove(&self, slot: &Slot<H>) {
        let data = slot.data();
        let (previous, next) = (data.previous.get(), data.next.get());
        // Abort and do not panic, because unwinding would leave the links half changed.
        let move_end = |end: &Cell<_>, to| {
            if end.get() != Some(slot.pointer) {
                abort();
            }
            end.set(to);
        };
        // SAFETY: a slot that has a `previous`, or is this list's newest, is in a list. That list's
        // references keep the slot's neighbours alive.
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
        // Give up the list's count. No release is needed here: `slot` is another reference or a
        // lease, and its own end releases the slot.
        data.refs.set(data.refs.get() - 1);
    }

    /// Prefetches the oldest member, if there is one, and the part of its allocation just before
    /// the slot.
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

    #[inline]
    pub fn oldest(&self) -> Option<Slot<H>> {
        // SAFETY: the list's reference keeps the oldest member alive.
        (self.oldest.get()).map(|slot| unsafe { Slot::cloned_from(slot) })
    }

    /// The members, oldest first. The iterator looks one member ahead, so the caller may remove the
    /// member that it has just been given. Removing the following member ends the iteration at that
    /// member.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Slot<H>> + use<H> {
        // SAFETY: only a slot that is in a list has a `previous`, and that list keeps the `previous`
        // alive.
        let cloned = |slot| unsafe { Slot::cloned_from(slot) };
        iter::successors(self.oldest(), move |slot| {
            slot.data().previous.get().map(cloned)
        })
    }
}
