//! What threads share, in one place so that loom can stand in for it.

use std::cell::Cell;
use std::io::Write;
#[cfg(not(all(test, corotick_loom)))]
pub(super) use std::sync::Mutex;
#[cfg(not(all(test, corotick_loom)))]
pub(super) use std::sync::MutexGuard;
#[cfg(not(all(test, corotick_loom)))]
pub(super) use std::sync::atomic::AtomicBool;
#[cfg(not(all(test, corotick_loom)))]
pub(super) use std::sync::atomic::AtomicU32;
use std::sync::atomic::{AtomicUsize, Ordering};

#[cfg(all(test, corotick_loom))]
pub(super) use loom::sync::Mutex;
#[cfg(all(test, corotick_loom))]
pub(super) use loom::sync::MutexGuard;
#[cfg(all(test, corotick_loom))]
pub(super) use loom::sync::atomic::AtomicBool;
#[cfg(all(test, corotick_loom))]
pub(super) use loom::sync::atomic::AtomicU32;

#[cfg(all(test, corotick_loom))]
loom::thread_local!(static THREAD: Cell<usize> = Cell::new(0));
#[cfg(not(all(test, corotick_loom)))]
thread_local!(static THREAD: Cell<usize> = const { Cell::new(0) });

/// A thread's identity. Unlike the address of a thread-local, it is never reused, and unlike
/// `std::thread::current()` it can be read while the thread exits.
#[derive(Clone, Copy)]
pub(super) struct ThreadKey(usize);

impl ThreadKey {
    pub fn current() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        THREAD.with(|key| {
            if key.get() == 0 {
                key.set(NEXT.fetch_add(1, Ordering::Relaxed));
                if key.get() > usize::MAX / 2 {
                    std::process::abort();
                }
            }
            Self(key.get())
        })
    }

    #[inline]
    pub fn is_current(self) -> bool {
        THREAD.with(Cell::get) == self.0
    }
}

/// Adds one to a count that keeps memory alive, where wrapping round would free it too soon.
#[inline]
pub(super) fn increment(count: &Cell<u32>) {
    let next = count.get().wrapping_add(1);
    count.set(next);
    if next == 0 {
        abort();
    }
}

/// For guards that have ended out of order. A thread-local would otherwise point at freed memory.
#[cold]
#[inline(never)]
pub(super) extern "C" fn abort_for_switched_stack() -> ! {
    let _ = std::io::stderr().write_all(
        b"corotick: a run, a poll, `lend` or `with` was suspended on another stack, and has ended \
          out of order. Do not switch stacks inside these calls.\n",
    );
    std::process::abort()
}

/// With the C ABI, callers need not be ready for it to unwind.
#[cold]
#[inline(never)]
pub(super) extern "C" fn abort() -> ! {
    std::process::abort()
}
