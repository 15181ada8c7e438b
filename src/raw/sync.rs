//! What threads share. It is all in one place, so that the model checker loom can replace it in
//! tests.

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
crate::hot::thread_local_for_patches! {
    static THREAD: Cell<usize> = const { Cell::new(0) };
}

/// A thread's identity. Unlike the address of a thread-local, a key is never reused. Unlike
/// `std::thread::current()`, a key can be read while the thread exits.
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

/// Adds one to a reference count. Aborts on overflow, since a count that wrapped round would free
/// its memory too soon.
#[inline]
pub(super) fn increment(count: &Cell<u32>) {
    let next = count.get().wrapping_add(1);
    count.set(next);
    if next == 0 {
        abort();
    }
}

/// Aborts because nested calls have ended out of order, which happens only if the user switches
/// stacks. A thread-local would otherwise point at freed memory.
#[cold]
#[inline(never)]
pub(super) extern "C" fn abort_for_switched_stack() -> ! {
    let _ = std::io::stderr().write_all(
        b"corotick: a run, a poll, `lend` or `with` was suspended on another stack, and has ended \
          out of order. Do not switch stacks inside these calls.\n",
    );
    std::process::abort()
}

/// Aborts. With the C ABI this function cannot unwind, so its callers need no code for unwinding.
#[cold]
#[inline(never)]
pub(super) extern "C" fn abort() -> ! {
    std::process::abort()
}
