//! A counted reference to a block, on its home thread.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::panic::Location;
use std::ptr;
use std::rc::Rc;
use std::task::Waker;
use std::thread::LocalKey;

use super::block::{Header, Kind, Pointer, Stage, UNIT};
use super::current::Current;
use super::pool;
use super::prefetch::prefetch;
use super::sync::increment;
use super::waker::{self, WakerTable};
use crate::hint::unlikely;
use crate::values::WaitState;

/// What a panic carries.
pub(crate) type Payload = Box<dyn Any + Send>;

/// The runtime's part of each header, and the events that it must handle.
pub(crate) trait Host: Sized + 'static {
    /// What [`Task::bits`] starts as.
    const FIRST_BITS: u8;

    /// A `static`, so that its address tells our wakers from others.
    fn waker_table() -> &'static WakerTable<Self>;

    /// Where the running task is kept.
    const CURRENT: &'static LocalKey<Current<Self>>;

    /// The task's waker was woken, and this is the home thread.
    fn woken(task: &Task<Self>);

    /// It is running, and other code is about to run as another task, or as none.
    fn set_aside(task: &Task<Self>);

    /// The last claim on an output that has a destructor is gone.
    fn output_unclaimed(task: &Task<Self>);

    /// The lease is being dropped. If the slot can simply be freed, returns a reference to it,
    /// such as that of the list which it has left.
    fn try_end_lease(task: &Task<Self>) -> Option<Task<Self>>;

    /// The lease has been dropped in this state, and the slot is now `Abandoned`.
    fn end_lease(task: &Task<Self>, state: WaitState);

    /// The last reference is gone. What this returns may be all that keeps the pool.
    fn release(self, bits: u8) -> Rc<impl Sized>;
}

pub(crate) struct Task<H: Host> {
    pub(super) block: Pointer<H>,
    owns: PhantomData<H>,
}

impl<H: Host> Unpin for Task<H> {}

impl<H: Host> Task<H> {
    /// # Safety
    ///
    /// This is the block's home thread, and the caller hands over one of its `refs`, or else never
    /// drops the task and has something else keep the home side alive.
    #[inline]
    pub(super) unsafe fn from_raw(block: Pointer<H>) -> Self {
        let owns = PhantomData;
        Self { block, owns }
    }

    /// # Safety
    ///
    /// This is the block's home thread, and the home side has not let go of it.
    #[inline(always)]
    pub(super) unsafe fn cloned_from(block: Pointer<H>) -> Self {
        // SAFETY: promised by the caller. The clone counts a reference.
        Self::clone(&ManuallyDrop::new(unsafe { Self::from_raw(block) }))
    }

    #[inline]
    pub(super) fn header(&self) -> &Header<H> {
        // SAFETY: this reference keeps the block alive, and only its release makes a `&mut`.
        unsafe { self.block.as_ref() }
    }

    #[inline]
    pub(super) fn kind(&self) -> &Kind<H> {
        // SAFETY: the home side owns a count on the `Home` that owns the kind.
        unsafe { self.header().kind.as_ref() }
    }

    #[inline(always)]
    pub fn bits(&self) -> &Cell<u8> {
        &self.header().bits
    }

    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.kind().site
    }

    /// Whether it holds a future that has never been polled.
    pub fn is_fresh(&self) -> bool {
        self.header().stage.get() == Stage::Fresh
    }

    #[inline]
    pub fn is_being_polled(&self) -> bool {
        self.header().stage.get() == Stage::Busy
    }

    /// Whether it holds a future that is not being polled.
    #[inline]
    pub fn can_be_polled(&self) -> bool {
        matches!(self.header().stage.get(), Stage::Fresh | Stage::Suspended)
    }

    /// Whether `waker` is this task's own, lent or cloned.
    #[inline]
    pub fn is_woken_by(&self, waker: &Waker) -> bool {
        ptr::eq(waker.data(), self.block.as_ptr().cast())
            && ptr::eq(waker.vtable(), H::waker_table().raw())
    }

    /// Whether a clone of its waker exists.
    pub fn has_wakers(&self) -> bool {
        // SAFETY: `self` is the home side, which still owns its unit.
        unsafe { waker::read_shared(self.block) / UNIT > 1 }
    }

    /// Asks the processor for what a resume reads first: the header's end and the future's start.
    #[inline]
    pub fn prefetch(&self) {
        let body = self.block.as_ptr().wrapping_add(1);
        prefetch(body.wrapping_byte_sub(48));
        prefetch(body.wrapping_byte_add(16));
    }

    /// Whether it holds an output that has no claim, and a destructor to run.
    #[inline(always)]
    pub fn has_unclaimed_output(&self) -> bool {
        unlikely(self.header().stage.get() == Stage::Output) && self.header().claims.get() == 0
    }

    /// Drops the future, unless it is being polled, or the output, unless it is claimed.
    #[inline(always)]
    pub fn drop_body(&self) {
        let header = self.header();
        let drop_body = match header.stage.get() {
            Stage::Fresh | Stage::Suspended => self.kind().shape.drop_future,
            _ if self.has_unclaimed_output() => self.kind().shape.drop_output,
            _ => return,
        };
        header.stage.set(Stage::Empty);
        // SAFETY: the stage said what the body holds and that nobody is using it. It is now
        // `Empty`, so nobody will, and `self` keeps the block alive meanwhile.
        unsafe { drop_body(self.block) };
    }

    #[cold]
    #[inline(never)]
    extern "C" fn release_leftovers(block: Pointer<H>) {
        // SAFETY: the caller is `release`, on the home thread.
        let task = unsafe { Self::cloned_from(block) };
        task.drop_body();
        // Its poll was begun and never made, so its future cannot be dropped.
        if task.is_being_polled() {
            mem::forget(task);
        }
    }

    /// Drops this reference, where it is likely to be the last.
    #[inline(always)]
    pub fn drop_likely_last(self) {
        let (refs, block) = (&self.header().refs, self.block);
        refs.set(refs.get() - 1);
        let was_last = refs.get() == 0;
        mem::forget(self);
        if was_last {
            Self::release_inline(block);
        }
    }

    /// Runs when `refs` has reached 0. The C ABI aborts on a panic, which only a fault in the
    /// runtime could cause, and so frees every drop of a task from being ready for one.
    #[inline(never)]
    extern "C" fn release(block: Pointer<H>) {
        Self::release_inline(block);
    }

    #[inline(always)]
    fn release_inline(block: Pointer<H>) {
        // SAFETY: this is the home thread, and the home side still owns its unit. The task is never
        // dropped, and is not passed to code that could clone it.
        let task = ManuallyDrop::new(unsafe { Self::from_raw(block) });
        if unlikely(task.wait_state().is_leased()) {
            return;
        }
        // The runtime has done this, but pinning must not depend on it. There is no claim left,
        // since each holds a reference.
        if (task.header().stage.get() as u8) < Stage::PlainOutput as u8 {
            return Self::release_leftovers(block);
        }

        // SAFETY: with no reference and no lease, nothing else can reach `host`. Wakers only touch
        // other fields, through raw pointers.
        let remains = unsafe {
            let header = block.as_ptr();
            ManuallyDrop::take(&mut (*header).host).release((*header).bits.get())
        };
        // Dropped by value if it is the last, or every release would write it to the stack.
        if Rc::strong_count(&remains) == 1 {
            // SAFETY: as below.
            return unsafe { release_then_drop(block, remains) };
        }
        drop(remains);
        // SAFETY: there is no reference, no body to drop, and no `host`.
        unsafe { pool::release(block) };
    }
}

/// # Safety
///
/// As for [`pool::release`].
#[cold]
#[inline(never)]
unsafe fn release_then_drop<H: Host, T>(block: Pointer<H>, _remains: T) {
    // SAFETY: promised by the caller.
    unsafe { pool::release(block) };
}

impl<H: Host> Deref for Task<H> {
    type Target = H;

    #[inline]
    fn deref(&self) -> &H {
        &self.header().host
    }
}

impl<H: Host> PartialEq for Task<H> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.block == other.block
    }
}

impl<H: Host> Clone for Task<H> {
    #[inline(always)]
    fn clone(&self) -> Self {
        increment(&self.header().refs);
        // SAFETY: a task is on its home thread, and the reference was counted above.
        unsafe { Self::from_raw(self.block) }
    }
}

impl<H: Host> Drop for Task<H> {
    #[inline(always)]
    fn drop(&mut self) {
        let refs = &self.header().refs;
        refs.set(refs.get() - 1);
        if refs.get() == 0 {
            Self::release(self.block);
        }
    }
}
