//! Hints to the processor that memory will be read soon. Cache misses are most of the cost of a
//! timer.

/// Prefetches the cache line at `address`. Any address is allowed, since nothing is read. On
/// processors other than x86-64, this does nothing.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: SSE is enabled, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// Prefetches each cache line of `value`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn prefetch_all<T>(value: &T) {
    let start = std::ptr::from_ref(value);
    for offset in (0..size_of::<T>()).step_by(64) {
        prefetch(start.wrapping_byte_add(offset));
    }
    prefetch(start.wrapping_add(1).wrapping_byte_sub(1));
}
