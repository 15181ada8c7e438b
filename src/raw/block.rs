//! The one allocation of a coroutine: a header, then its future or its output.
//!
//! # Who may touch what
//!
//! The *home side* is all [`Task`](super::Task)s and [`Slot`](super::Slot)s that point at a block,
//! and its [`Lease`](super::Lease).
//! They are not `Send`, so they are on the executor's thread. Waker clones may be on any thread.
//!
//! | Field | Who | When |
//! |---|---|---|
//! | `shared`, `site` | any thread | while it owns a unit of `shared`, or has the lent waker; `site` also after giving up the last unit |
//! | the slot's `refs` | the home thread | the same; it stays 0 once the home side has let go |
//! | all other fields | the home side | while `refs` is not 0 or the slot is leased, and then once to release them |
//! | the body | the home side | as its [`BodyState`] says |
//!
//! The home side owns one unit of `shared`, and each waker clone another. With no reference and no lease left,
//! the home side drops all that the block holds. If its unit is then the only one, the block goes
//! to the pool, whose free list keeps a link in its first bytes. If not, the block is an *orphan*:
//! it owns a count on its [`SpawnSite`], and whoever gives up the last unit frees it.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::{
    ManuallyDrop, {self},
};
use std::panic::{
    AssertUnwindSafe, Location, {self},
};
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

/// In `shared`: a wake is in the inbox, and will schedule the task after this bit is cleared.
pub(super) const MAILED: u32 = 1;
/// In `shared`: the block is not to be used again.
pub(super) const UNPOOLED: u32 = 2;
/// In `shared`: one owner of the memory.
pub(super) const UNIT: u32 = 4;

/// Fields that every resume touches come last, next to the future. Tasks and wakers point at `slot`.
#[repr(C)]
pub(super) struct Header<H: Hooks> {
    pub record: ManuallyDrop<H>,
    pub shared: AtomicU32,
    pub claims: Cell<u32>,
    pub site: NonNull<SpawnSite<H>>,
    pub slot: SlotData<H>,
}

impl<H: Hooks> Header<H> {
    /// For a block of this layout. The home side has its unit, and there is one claim on the output.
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

    /// The start of the block that an embedded slot is in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn around(slot: Pointer<H>) -> *mut Self {
        let offset = mem::offset_of!(Self, slot);
        slot.as_ptr().wrapping_byte_sub(offset).cast()
    }
}

#[repr(C)]
pub(super) struct Block<H: Hooks, F: Future> {
    header: Header<H>,
    body: Body<F>,
}

#[repr(C)]
union Body<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<F::Output>,
}

/// All that depends on the type of the future.
pub(super) struct Vtable<H: Hooks> {
    pub poll: unsafe fn(Pointer<H>) -> Option<H::State>,
    pub drop_future: unsafe fn(Pointer<H>),
    pub drop_output: unsafe fn(Pointer<H>),
    /// From the slot.
    pub body_offset: usize,
    pub layout: Layout,
}

impl<H: Hooks> Clone for Vtable<H> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// What the blocks of one executor, future type and `spawn` call have in common. Keeping it out of
/// the header saves each of them 16 bytes.
pub(super) struct SpawnSite<H: Hooks> {
    pub vtable: Vtable<H>,
    pub location: &'static Location<'static>,
    pub inbox: Arc<Inbox>,
    /// With `free_list`, only for the home side of a block, which keeps both alive.
    pub home: *const Home<H>,
    pub free_list: NonNull<FreeList>,
}

// SAFETY: a site never changes, and holds no `H`. Other threads only read `vtable.layout`, use
// `inbox`, which is `Sync`, and drop the site, which follows neither raw pointer.
unsafe impl<H: Hooks> Send for SpawnSite<H> {}
// SAFETY: as for `Send`.
unsafe impl<H: Hooks> Sync for SpawnSite<H> {}

impl<H: Hooks, F: Future> Block<H, F> {
    const BODY_OFFSET: usize = mem::offset_of!(Self, body) - mem::offset_of!(Header<H>, slot);

    pub const VTABLE: Vtable<H> = Vtable {
        poll: Self::poll,
        drop_future: Self::drop_body::<F>,
        drop_output: Self::drop_body::<F::Output>,
        body_offset: Self::BODY_OFFSET,
        layout: Layout::new::<Self>(),
    };

    /// The address of the body, as either field of its `repr(C)` union.
    #[inline]
    pub fn body<T>(slot: Pointer<H>) -> *mut T {
        slot.as_ptr().wrapping_byte_add(Self::BODY_OFFSET).cast()
    }

    /// Polls the future, and on `Ready` replaces it with its output. On `Pending` it returns the
    /// state of the slot, which is often a constant here.
    ///
    /// # Safety
    ///
    /// `slot` is in a `Block<H, F>`, on its home side, and the caller has just set its stage from
    /// `Fresh` or `Suspended` to `Busy`. It may have become `Flagged` since.
    unsafe fn poll(slot: Pointer<H>) -> Option<H::State> {
        // Made here, so that waits which are inlined into the future can see what it is.
        // SAFETY: it owns no unit, and is never dropped. It is only lent, to a poll that the caller's
        // task outlives. The table's functions are for this `H`, and are safe on any thread.
        let waker = unsafe { Waker::new(slot.as_ptr().cast(), H::waker_table().raw()) };
        let waker = ManuallyDrop::new(waker);
        // SAFETY: the body holds an `F`, and its stage keeps everyone else away from it. It is pinned:
        // blocks never move, and are not reused or freed until their future has been dropped.
        let future = unsafe { Pin::new_unchecked(&mut *Self::body::<F>(slot)) };
        let poll = future.poll(&mut Context::from_waker(&waker));
        // SAFETY: promised by the caller, and the body still holds the `F`.
        unsafe { after_poll(slot, poll, Self::body(slot), Self::drop_body::<F>) }
    }

    /// # Safety
    ///
    /// `slot` is in a `Block<H, F>`, on its home side. Its body holds a `T` that nobody else uses,
    /// now or later.
    unsafe fn drop_body<T>(slot: Pointer<H>) {
        // SAFETY: promised by the caller.
        unsafe { Self::body::<T>(slot).drop_in_place() }
    }
}

/// The rest of [`Block::poll`], which is not compiled anew for each type of future.
///
/// # Safety
///
/// As for that. `body` is the block's, and holds a future with this output, which `drop_future` drops.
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
    // SAFETY: the body is unused now, and the union has room for the output.
    unsafe { body.write(output) };
    body_state.set(BodyState::of_output::<T>());
    // The output is stored even so, since dropping it during a panic could abort.
    dropped.unwrap_or_else(|payload| panic::resume_unwind(payload));
    None
}
