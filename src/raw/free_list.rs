//! Unused allocations, stored for the next coroutine or pooled slot of their size.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;

/// The largest alignment that is pooled. It is enough for SIMD vectors, and allocators give it
/// anyway.
pub(super) const POOLED_ALIGN: usize = 16;
const LARGEST_POOLED: usize = 8192;

type Link = Option<NonNull<u8>>;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn is_pooled(layout: Layout) -> bool {
    // Builds for sanitizers turn the pool off, since reuse would hide a use after free.
    !cfg!(corotick_no_pool) && layout.size() <= LARGEST_POOLED && layout.align() <= POOLED_ALIGN
}

/// Unused allocations of one layout, linked through their first bytes.
pub(super) struct FreeList {
    first: Cell<Link>,
    pub layout: Layout,
}

impl FreeList {
    pub fn new(layout: Layout) -> Self {
        let first = Cell::new(None);
        Self { first, layout }
    }

    #[inline]
    pub fn pop(&self) -> Link {
        let allocation = self.first.get()?;
        // SAFETY: the list owns the allocation, and `push` wrote a link at its start.
        self.first.set(unsafe { allocation.cast::<Link>().read() });
        Some(allocation)
    }

    /// # Safety
    ///
    /// `allocation` has this list's layout, which has the room and the alignment for a pointer. The
    /// caller gives the allocation up.
    #[inline]
    pub unsafe fn push(&self, allocation: NonNull<u8>) {
        // SAFETY: promised by the caller.
        unsafe { allocation.cast::<Link>().write(self.first.get()) };
        self.first.set(Some(allocation));
    }
}
