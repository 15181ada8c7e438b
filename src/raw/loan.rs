//! Lends `&mut` state to everything that a call runs, found by its type.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::{iter, ptr};

use super::sync::abort_for_switched_stack;
use crate::hint::unlikely;

thread_local! {
    /// [`NO_LOAN`], or the loan of a call to [`lend`] that is still running. It has no destructor, so on
    /// most platforms it also works while the thread exits.
    static INNERMOST: Cell<*const Loan> = const { Cell::new(NO_LOAN) };
}

/// The loans from the inside out.
///
/// # Safety
///
/// No user code runs while they are in use: it could switch stacks, and end one.
#[inline]
unsafe fn loans<'a>() -> impl Iterator<Item = &'a Loan> {
    // SAFETY: the innermost `lend` is still running, and an outer loan outlives those inside it.
    let at = |loan: *const Loan| (loan != NO_LOAN).then(|| unsafe { &*loan });
    iter::successors(at(innermost()), move |loan| at(loan.outer))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn innermost() -> *const Loan {
    // Unlike `with`, `try_with` is always inlined.
    INNERMOST.try_with(Cell::get).unwrap_or(NO_LOAN)
}

/// Stands for null. It has a loan's first field, with a key of no type, which spares `with` a
/// test, and so a seventh of its instructions.
const NO_LOAN: *const Loan = (&raw const NO_KEY).cast();
static NO_KEY: usize = BORROWED;

/// Lives in the frame of a call to [`lend`].
#[repr(C)]
struct Loan {
    /// [`BORROWED`], or else the address of a function that gives `type_id`. A type may have several
    /// of those, but none serves two types, so one comparison finds the usual loan.
    key: Cell<usize>,
    /// Holds a `*mut S`, which may be a wide pointer.
    state: MaybeUninit<[*mut (); 2]>,
    /// Whether the end of the borrow is to be reported.
    is_watched: Cell<bool>,
    type_id: TypeId,
    type_name: fn() -> &'static str,
    /// [`NO_LOAN`], or the loan of a call to `lend` further up the stack.
    outer: *const Loan,
}

const BORROWED: usize = 0;

#[cfg_attr(not(debug_assertions), inline(always))]
fn key_of<S: ?Sized + 'static>() -> usize {
    // Not inlined, so that a crate has one copy of it, and not one in each of its code units.
    #[inline(never)]
    fn type_id<S: ?Sized + 'static>() -> TypeId {
        TypeId::of::<S>()
    }

    type_id::<S> as fn() -> TypeId as usize
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn erase<S: ?Sized>(state: *mut S) -> MaybeUninit<[*mut (); 2]> {
    const { assert!(size_of::<*mut S>() <= size_of::<[*mut (); 2]>()) };
    let mut words = MaybeUninit::<[*mut (); 2]>::uninit();
    // SAFETY: there is room for it, and all pointers are aligned alike.
    unsafe { words.as_mut_ptr().cast::<*mut S>().write(state) };
    words
}

impl Loan {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_borrowed(&self) -> bool {
        self.key.get() == BORROWED
    }

    /// Leaves it with the caller's key for the type, which the next call is likely to bring too.
    ///
    /// # Safety
    ///
    /// `key` is from `key_of::<S>`.
    #[inline(never)]
    unsafe fn find<S: ?Sized + 'static>(key: usize) -> Result<*const Self, Refusal> {
        // SAFETY: no user code runs here.
        let loan = unsafe { loans() }.find(|loan| loan.type_id == TypeId::of::<S>());
        let loan = loan.ok_or(Refusal::NotLent)?;
        if loan.is_borrowed() {
            return Err(Refusal::AlreadyBorrowed);
        }
        loan.key.set(key);
        Ok(ptr::from_ref(loan))
    }

    /// The innermost loan of `S`, unless it is borrowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<S: ?Sized + 'static>() -> Result<*const Self, Refusal> {
        let loan = innermost();
        // SAFETY: it is `NO_LOAN`, or that `lend` is still running. Both start with a key.
        if unlikely(unsafe { loan.cast::<usize>().read() } != key_of::<S>()) {
            // SAFETY: that is the key.
            return unsafe { Self::find::<S>(key_of::<S>()) };
        }
        Ok(loan)
    }
}

pub(crate) enum Refusal {
    NotLent,
    AlreadyBorrowed,
}

#[inline]
pub(crate) fn lend<S: ?Sized + 'static, R>(state: &mut S, f: impl FnOnce() -> R) -> R {
    lend_if(Some(state), f)
}

/// Calls `f` from one place, with or without a loan, so that it is not compiled twice.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn lend_if<S: ?Sized + 'static, R>(state: Option<&mut S>, f: impl FnOnce() -> R) -> R {
    struct End<'a>(Option<&'a Loan>);

    impl Drop for End<'_> {
        /// With stacks that are switched, an inner loan or a borrow may still be going on.
        #[inline]
        fn drop(&mut self) {
            let Some(loan) = self.0 else { return };
            if !ptr::eq(INNERMOST.replace(loan.outer), loan) || loan.is_borrowed() {
                abort_for_switched_stack();
            }
        }
    }

    let loan = state.map(|state| Loan {
        type_id: TypeId::of::<S>(),
        type_name: type_name::<S>,
        state: erase(state),
        key: Cell::new(key_of::<S>()),
        is_watched: Cell::new(false),
        outer: INNERMOST.get(),
    });
    let end = End(loan.as_ref());
    end.0.inspect(|&loan| INNERMOST.set(loan));
    f()
}

/// Calls `f` with the innermost loan of `S`, and then `on_watched_end` if `f` has had the borrow
/// [watched](watch_borrows).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn borrow<S: ?Sized + 'static, R>(
    f: impl FnOnce(&mut S) -> R,
    on_watched_end: fn(),
) -> Result<R, Refusal> {
    /// Not a reference, since the loan may end while `on_watched_end` runs.
    struct GiveBack(*const Loan, usize, fn());

    impl Drop for GiveBack {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn drop(&mut self) {
            let Self(loan, key, on_watched_end) = *self;
            // SAFETY: it is still borrowed, so its `lend` has not returned.
            let loan = unsafe { &*loan };
            loan.key.set(key);
            if unlikely(loan.is_watched.get()) {
                loan.is_watched.set(false);
                on_watched_end();
            }
        }
    }

    let loan = Loan::of::<S>()?;
    // SAFETY: that `lend` is still running, and aborts rather than return while it is borrowed.
    let loan = unsafe { &*loan };
    let give_back = GiveBack(loan, loan.key.replace(BORROWED), on_watched_end);
    // SAFETY: the type matches, so `state` holds the `*mut S` of that `lend`, which holds the
    // `&mut S` unused. The key makes this the only borrow, and its lifetime is local to `f`.
    let result = f(unsafe { &mut **loan.state.as_ptr().cast::<*mut S>() });
    // With the result in a variable, a panic here does not leak it.
    drop(give_back);
    Ok(result)
}

/// Has the end of each borrow that is going on reported.
pub(crate) fn watch_borrows() {
    // SAFETY: no user code runs here.
    let borrowed = unsafe { loans() }.filter(|loan| loan.is_borrowed());
    borrowed.for_each(|loan| loan.is_watched.set(true));
}

/// Whether any state is borrowed, looking no further out than the innermost loan of `S`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_borrowing_within<S: 'static>() -> bool {
    #[inline(never)]
    fn search<S: 'static>() -> bool {
        // SAFETY: no user code runs here.
        unsafe { loans() }
            .take_while(|loan| loan.type_id != TypeId::of::<S>())
            .any(Loan::is_borrowed)
    }

    innermost() != NO_LOAN && search::<S>()
}

pub(crate) fn is_available<S: ?Sized + 'static>() -> bool {
    Loan::of::<S>().is_ok()
}

/// The types that are lent, innermost first, but for `Hidden`.
pub(crate) fn lent_types<Hidden: 'static>() -> Vec<&'static str> {
    // Each is looked up anew, since growing the list calls the allocator, which may be the user's.
    let name = |index| {
        // SAFETY: no user code runs here.
        let mut shown = unsafe { loans() }.filter(|loan| loan.type_id != TypeId::of::<Hidden>());
        shown.nth(index).map(|loan| (loan.type_name)())
    };
    (0..).map_while(name).collect()
}
