//! [`Block`], the one allocation of a coroutine: a header, and then a body that holds the future or
//! its output.
//!
//! # Who may touch what
//!
//! The *home side* of an allocation is all the [`Task`](super::Task)s and [`Slot`](super::Slot)s
//! that point at it, and the [`Lease`](super::Lease) of its slot. None of these is `Send`, so they
//! are all on the home thread, which is the executor's. Clones of the waker may be on any thread.
//!
//! The atomic field `shared` counts who keeps the memory allocated, in *units*. The whole home side
//! owns one unit, and each clone of the waker owns another. The *lent waker*, which a poll is
//! given, owns no unit, and is valid only during that poll.
//!
//! | Field | Who | When |
//! |---|---|---|
//! | `shared`, `site` | any thread | while the thread owns a unit or has the lent waker; the thread that gives up the last unit also reads `site` afterwards, to free the memory |
//! | the slot's `refs` | the home thread | while the thread owns a unit or has the lent waker; `refs` stays 0 once the home side has let go |
//! | all other fields | the home side | while `refs` is not 0 or the slot is leased, and then once more for the release |
//! | the body | the home side | as its [`BodyState`] says |
//!
//! When no reference and no lease is left, the home side *releases* the allocation: it drops all
//! that the allocation holds. If the home side's unit is then the only one, the allocation goes to
//! the pool, whose free list stores a link in the allocation's first bytes. Otherwise the
//! allocation becomes an *orphan*. An orphan owns a count on its [`SpawnSite`], and is freed by
//! whoever gives up the last unit.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::body_state::BodyState;
use super::free_list::{FreeList, is_pooled};
use super::hooks::Hooks;
use super::inbox::Inbox;
use super::pool::Home;
use super::slot::{Pointer, SlotData};
use super::sync::AtomicU32;
use crate::values::AnyOutput;

/// A bit of `shared`. While it is set, a wake from another thread is in the inbox, so further
/// threads need post none. The home thread clears the bit before it queues the task.
pub(super) const MAILED: u32 = 1;
/// A bit of `shared`. While it is set, the allocation is to be freed after its release, and not
/// reused.
pub(super) const UNPOOLED: u32 = 2;
/// What each owner of the memory adds to `shared`. The count lies above the two flag bits.
pub(super) const UNIT: u32 = 4;

/// The start of a coroutine's allocation. Fields that every resume touches come last, next to the
/// future. Tasks and wakers point at `slot`, and not at the start.
#[repr(C)]
pub(super) struct Header<H: Hooks> {
    /// The runtime's record of the coroutine. The release takes it out.
    pub record: ManuallyDrop<H>,
    /// A [`UNIT`] for each owner of the memory, and the bits [`MAILED`] and [`UNPOOLED`].
    pub shared: AtomicU32,
    /// How many [`Claim`](super::Claim)s may still read the output.
    pub claims: Cell<u32>,
    pub site: NonNull<SpawnSite<H>>,
    pub slot: SlotData<H>,
}

impl<H: Hooks> Header<H> {
    /// A header for an allocation of this `layout`. The home side owns its unit, and there is one
    /// claim on the output.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(record: H, site: NonNull<SpawnSite<H>>, slot: SlotData<H>, layout: Layout) -> Self {
        let is_pooled = is_pooled(layout);
        Self {
            record: ManuallyDrop::new(record),
            shared: AtomicU32::new(if is_pooled { UNIT } else { UNIT | UNPOOLED }),
            claims: Cell::new(1),
            site,
            slot,
        }
    }

    /// The header that contains `slot`, which must not be a pooled slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn around(slot: Pointer<H>) -> *mut Self {
        let offset = mem::offset_of!(Self, slot);
        slot.as_ptr().wrapping_byte_sub(offset).cast()
    }
}

/// The allocation of a coroutine whose future is an `F`.
#[repr(C)]
pub(super) struct Block<H: Hooks, F: Future> {
    header: Header<H>,
    body: Body<F>,
}

/// The slot's [`BodyState`] says which field, if any, holds a value.
#[repr(C)]
union Body<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<F::Output>,
}

/// All that depends on the type of the future, so that other code need not know that type.
pub(super) struct Vtable<H: Hooks> {
    pub poll: unsafe fn(Pointer<H>) -> Option<H::State>,
    pub drop_future: unsafe fn(Pointer<H>),
    pub drop_output: unsafe fn(Pointer<H>),
    /// Gives the address of the body, as a pointer to the output's type.
    pub output: fn(Pointer<H>) -> *mut dyn AnyOutput,
    /// The distance in bytes from the header's slot to the body.
    pub body_offset: usize,
    pub layout: Layout,
}

impl<H: Hooks> Clone for Vtable<H> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// What all coroutines of one executor, future type and `spawn` call have in common. Storing this
/// once, and not in each header, saves each coroutine 16 bytes.
pub(super) struct SpawnSite<H: Hooks> {
    pub vtable: Vtable<H>,
    pub location: &'static Location<'static>,
    pub inbox: Arc<Inbox>,
    /// Only the home side of an allocation may follow `home` and `free_list`. The home side keeps
    /// the targets of both alive.
    pub home: *const Home<H>,
    pub free_list: NonNull<FreeList>,
}

// SAFETY: a site never changes, and holds no `H`. Other threads do only three things. They read
// `vtable.layout`. They use `inbox`, which is `Sync`. And they drop the site, which follows neither
// raw pointer.
unsafe impl<H: Hooks> Send for SpawnSite<H> {}
// SAFETY: as for `Send`.
unsafe impl<H: Hooks> Sync for SpawnSite<H> {}

impl<H: Hooks, F: Future + 'static> Block<H, F> {
    const BODY_OFFSET: usize = mem::offset_of!(Self, body) - mem::offset_of!(Header<H>, slot);

    pub const VTABLE: Vtable<H> = Vtable {
        poll: Self::poll,
        drop_future: Self::drop_body::<F>,
        drop_output: Self::drop_body::<F::Output>,
        output: |slot| Self::body::<F::Output>(slot),
        body_offset: Self::BODY_OFFSET,
        layout: Layout::new::<Self>(),
    };

    /// The address of the body, which is that of both fields of the `repr(C)` union.
    #[inline]
    pub fn body<T>(slot: Pointer<H>) -> *mut T {
        slot.as_ptr().wrapping_byte_add(Self::BODY_OFFSET).cast()
    }

    /// Polls the future. On `Ready`, replaces the future with its output and returns `None`. On
    /// `Pending`, returns the state of the header's slot. The state is read here because the
    /// compiler often knows it as a constant, having inlined the wait that set it.
    ///
    /// # Safety
    ///
    /// `slot` is in a `Block<H, F>`, and the caller is its home side. The caller has just changed
    /// the body's state from `Fresh` or `Suspended` to `Busy`. The state may have become `Flagged`
    /// since.
    unsafe fn poll(slot: Pointer<H>) -> Option<H::State> {
        // The waker is made here, so that waits which are inlined into the future see its table as
        // a constant.
        // SAFETY: this waker owns no unit, and is never dropped. It is only lent to one poll, and
        // the caller's `Task` outlives that poll. The table's functions are for this `H`, and are
        // safe on any thread.
        let waker = unsafe { Waker::new(slot.as_ptr().cast(), H::waker_table().raw()) };
        let waker = ManuallyDrop::new(waker);
        // SAFETY: the body holds an `F`, and the body's state keeps all other code away from it.
        // The future is pinned: an allocation never moves, and is not reused or freed until its
        // future has been dropped.
        let future = unsafe { Pin::new_unchecked(&mut *Self::body::<F>(slot)) };
        let poll = future.poll(&mut Context::from_waker(&waker));
        // SAFETY: the caller makes the promises that `after_poll` needs, and the body still holds
        // the `F`.
        unsafe { after_poll(slot, poll, Self::body(slot), Self::drop_body::<F>) }
    }

    /// # Safety
    ///
    /// `slot` is in a `Block<H, F>`, and the caller is its home side. The body holds a `T` that
    /// nobody else uses, now or later.
    unsafe fn drop_body<T>(slot: Pointer<H>) {
        // SAFETY: promised by the caller.
        unsafe { Self::body::<T>(slot).drop_in_place() }
    }
}

/// The rest of [`Block::poll`]. It depends only on the output's type, and so is not compiled anew
/// for each type of future.
///
/// # Safety
///
/// As for [`Block::poll`]. Also, `body` points at the body of the allocation that contains `slot`.
/// That body holds a future whose output is a `T`, and `drop_future` drops that future.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn after_poll<H: Hooks, T>(
    slot: Pointer<H>,
    poll: Poll<T>,
    body: *mut T,
    drop_future: unsafe fn(Pointer<H>),
) -> Option<H::State> {
    // SAFETY: the caller's task keeps the slot alive.
    let SlotData {
        body_state, state, ..
    } = unsafe { slot.as_ref() };
    let Poll::Ready(output) = poll else {
        return state.get();
    };
    body_state.set(BodyState::Finishing);
    // SAFETY: the body still holds the future, and nobody else touches a `Finishing` one.
    let dropped = panic::catch_unwind(AssertUnwindSafe(|| unsafe { drop_future(slot) }));
    // SAFETY: the future has been dropped, so the body is unused, and the union has room for the
    // output.
    unsafe { body.write(output) };
    body_state.set(BodyState::of_output::<T>());
    // If the future's destructor panicked, the output has been stored all the same. Dropping the
    // output during that panic could abort the process.
    dropped.unwrap_or_else(|payload| panic::resume_unwind(payload));
    None
}
