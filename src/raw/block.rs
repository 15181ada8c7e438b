//! The one allocation of a coroutine: a header, then its future or its output.
//!
//! # Who may touch what
//!
//! The *home side* is all [`Task`](super::Task)s of a block, and its [`Lease`](super::Lease). They
//! are not `Send`, so they are on the executor's thread. Waker clones may be on any thread.
//!
//! | Field | Who | When |
//! |---|---|---|
//! | `shared`, `kind` | any thread | while it owns a unit of `shared`, or has the lent waker; `kind` also after giving up the last unit |
//! | `refs` | the home thread | the same; it stays 0 once the home side has let go |
//! | all other fields | the home side | while `refs` is not 0, or the slot is leased, and then once to release them |
//! | the body | the home side | as [`Stage`] says |
//!
//! The home side owns one unit of `shared`, and each waker clone another. With no task and no lease
//! left, the home side drops all that the block holds. If its unit is then the only one, the block
//! goes to the pool, whose free list keeps a link in its first bytes. If not, the block is an
//! *orphan*: it owns a count on its [`Kind`], and whoever gives up the last unit frees it.
//!
//! ```text
//!  Fresh ──poll──▶ Busy ──ready──▶ Empty ──future dropped──▶ Output ──taken or dropped──▶ Empty
//!    │             ▲  │ pending, or a panic                                                 ▲
//!    │        poll │  ▼                                                                     │
//!    │           Suspended ───────────────────────── dropped ───────────────────────────────┤
//!    └────────────────────────────────────────────── dropped ───────────────────────────────┘
//! ```
//!
//! An output without a destructor is `PlainOutput` instead, and is never dropped.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::free_list::{FreeList, is_pooled};
use super::inbox::Inbox;
use super::pool::Home;
use super::sync::AtomicU32;
use super::task::Host;
use crate::values::{WaitKind, WaitState};

/// In `shared`: a wake is in the inbox, and will schedule the task after this bit is cleared.
pub(super) const MAILED: u32 = 1;
/// In `shared`: the block is not to be used again.
pub(super) const UNPOOLED: u32 = 2;
/// In `shared`: one owner of the memory.
pub(super) const UNIT: u32 = 4;

/// What the body holds.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Stage {
    /// A future that has not been polled.
    Fresh,
    /// A pinned future.
    Suspended,
    /// A future that is being polled. Nothing else may touch the body.
    Busy,
    /// An output with a destructor. It belongs to the claims, if there are any.
    Output,
    /// The same without a destructor, which can be left where it is.
    PlainOutput,
    /// Nothing, or something that is being dropped.
    Empty,
}

impl Stage {
    /// Every stage but the two that can be polled has one of these bits.
    pub const NOT_POLLABLE: u8 = !(Self::Suspended as u8);

    pub const fn of_output<T>() -> Self {
        if mem::needs_drop::<T>() {
            Self::Output
        } else {
            Self::PlainOutput
        }
    }
}

/// Fields that every resume touches come last, next to the future.
#[repr(C)]
pub(super) struct Header<H: Host> {
    /// With `previous`, its neighbours in a [`TaskList`](super::TaskList).
    pub next: Cell<Option<Pointer<H>>>,
    pub shared: AtomicU32,
    pub claims: Cell<u32>,
    pub previous: Cell<Option<Pointer<H>>>,
    pub host: ManuallyDrop<H>,
    pub kind: NonNull<Kind<H>>,
    pub refs: Cell<u32>,
    // In this order, those that change together take one write, and all four one read.
    pub wait_kind: Cell<WaitKind>,
    pub wait_state: Cell<WaitState>,
    pub stage: Cell<Stage>,
    pub bits: Cell<u8>,
}

impl<H: Host> Header<H> {
    /// Where the last four fields are, which makes sure that they are one aligned word.
    pub const WORD: usize = {
        let word = mem::offset_of!(Self, wait_kind);
        assert!(word % align_of::<u32>() == 0);
        assert!(mem::offset_of!(Self, wait_state) == word + 1);
        assert!(mem::offset_of!(Self, stage) == word + 2);
        assert!(mem::offset_of!(Self, bits) == word + 3);
        word
    };
    /// For a `Block<H, F>`. The home side has its unit, and a future has one claim on its output.
    #[inline(always)]
    pub fn new<F: Future>(host: H, kind: NonNull<Kind<H>>, stage: Stage, refs: u32) -> Self {
        let is_pooled = is_pooled(Layout::new::<Block<H, F>>());
        Self {
            previous: Cell::new(None),
            next: Cell::new(None),
            shared: AtomicU32::new(if is_pooled { UNIT } else { UNIT | UNPOOLED }),
            claims: Cell::new((stage == Stage::Fresh).into()),
            host: ManuallyDrop::new(host),
            kind,
            refs: Cell::new(refs),
            stage: Cell::new(stage),
            wait_kind: Cell::new(WaitKind::External),
            bits: Cell::new(H::FIRST_BITS),
            wait_state: Cell::new(WaitState::Free),
        }
    }
}

pub(super) type Pointer<H> = NonNull<Header<H>>;

#[repr(C)]
pub(super) struct Block<H: Host, F: Future> {
    header: Header<H>,
    body: Body<F>,
}

#[repr(C)]
union Body<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<F::Output>,
}

/// All that depends on the type of the future.
pub(super) struct Shape<H: Host> {
    pub poll: unsafe fn(Pointer<H>) -> Option<WaitState>,
    pub drop_future: unsafe fn(Pointer<H>),
    pub drop_output: unsafe fn(Pointer<H>),
    pub body_offset: usize,
    pub layout: Layout,
}

impl<H: Host> Clone for Shape<H> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// What the blocks of one executor, future type and spawn site have in common. Keeping it out of
/// the header saves each of them 16 bytes.
pub(super) struct Kind<H: Host> {
    pub shape: Shape<H>,
    pub site: &'static Location<'static>,
    pub inbox: Arc<Inbox>,
    /// With `free_list`, only for the home side of a block, which keeps both alive.
    pub home: *const Home<H>,
    pub free_list: NonNull<FreeList>,
}

// SAFETY: a kind never changes, and holds no `H`. Other threads only read `shape.layout`, use
// `inbox`, which is `Sync`, and drop the kind, which follows neither raw pointer.
unsafe impl<H: Host> Send for Kind<H> {}
// SAFETY: as for `Send`.
unsafe impl<H: Host> Sync for Kind<H> {}

impl<H: Host, F: Future> Block<H, F> {
    pub const SHAPE: Shape<H> = Shape {
        poll: Self::poll,
        drop_future: Self::drop_body::<F>,
        drop_output: Self::drop_body::<F::Output>,
        body_offset: mem::offset_of!(Self, body),
        layout: Layout::new::<Self>(),
    };

    /// The address of the body, as either field of its `repr(C)` union.
    #[inline]
    pub fn body<T>(block: Pointer<H>) -> *mut T {
        let offset = mem::offset_of!(Self, body);
        block.as_ptr().wrapping_byte_add(offset).cast()
    }

    /// Polls the future, and on `Ready` replaces it with its output. On `Pending` it returns the
    /// state of the wait slot, which is often a constant here.
    ///
    /// # Safety
    ///
    /// `block` is a `Block<H, F>`, on its home side, and the caller has just set its stage from
    /// `Fresh` or `Suspended` to `Busy`.
    unsafe fn poll(block: Pointer<H>) -> Option<WaitState> {
        // Made here, so that waits which are inlined into the future can see what it is.
        // SAFETY: it owns no unit, and is never dropped. It is only lent, to a poll that the caller's
        // task outlives. The table's functions are for a `Header<H>`, and are safe on any thread.
        let waker = unsafe { Waker::new(block.as_ptr().cast(), H::waker_table().raw()) };
        let waker = ManuallyDrop::new(waker);
        // SAFETY: the body holds an `F`, and `Busy` keeps everyone else away from it. It is pinned:
        // blocks never move, and are not reused or freed until their future has been dropped.
        let future = unsafe { Pin::new_unchecked(&mut *Self::body::<F>(block)) };
        let poll = future.poll(&mut Context::from_waker(&waker));
        // SAFETY: the caller's task keeps the header alive.
        let Header {
            stage, wait_state, ..
        } = unsafe { block.as_ref() };
        let Poll::Ready(output) = poll else {
            return Some(wait_state.get());
        };
        // First, so that a destructor that panics is not run again.
        stage.set(Stage::Empty);
        // SAFETY: the body still holds the `F`, and nobody touches an `Empty` one.
        let dropped =
            panic::catch_unwind(AssertUnwindSafe(|| unsafe { Self::drop_body::<F>(block) }));
        // SAFETY: the body is unused now, and the union has room for the output.
        unsafe { Self::body::<F::Output>(block).write(output) };
        stage.set(Stage::of_output::<F::Output>());
        // The output is stored even so, since dropping it during a panic could abort.
        dropped.unwrap_or_else(|payload| panic::resume_unwind(payload));
        None
    }

    /// # Safety
    ///
    /// `block` is a `Block<H, F>`, on its home side. Its body holds a `T` that nobody else uses,
    /// now or later.
    unsafe fn drop_body<T>(block: Pointer<H>) {
        // SAFETY: promised by the caller.
        unsafe { Self::body::<T>(block).drop_in_place() }
    }
}
