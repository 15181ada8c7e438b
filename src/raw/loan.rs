//! Lends `&mut` state to all code that runs inside a call. That code finds the state by its type.
//!
//! Each call of [`lend`] puts a [`Loan`] on the stack, linked to the loan of the enclosing call. A
//! thread-local points at the innermost loan. [`borrow`] finds the innermost loan of a type, and
//! marks the loan as borrowed while a closure uses the state.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::{iter, ptr};

use super::sync::abort_for_switched_stack;
use crate::hint::unlikely;

crate::hot::thread_local_for_patches! {
    /// [`NO_LOAN`], or the loan of a call to [`lend`] that is still running. This thread-local has
    /// no destructor, so on most platforms it also works while the thread exits.
    static INNERMOST: Cell<*const Loan> = const { Cell::new(NO_LOAN) };
}

/// The loans of this thread, innermost first.
///
/// # Safety
///
/// No user code runs while the iterator or its references are in use. User code could switch
/// stacks, and so end a loan.
#[inline]
unsafe fn loans<'a>() -> impl Iterator<Item = &'a Loan> {
    let mut next = innermost();
    iter::from_fn(move || {
        // SAFETY: the innermost `lend` is still running, and an outer loan outlives those inside it.
        let loan = (next != NO_LOAN).then(|| unsafe { &*next })?;
        next = loan.outer;
        Some(loan)
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn innermost() -> *const Loan {
    // Unlike `LocalKey::with`, `try_with` is always inlined.
    INNERMOST.try_with(Cell::get).unwrap_or(NO_LOAN)
}

/// Used in place of null. It points at a word that can be read like a loan's `key`, and that
/// matches no type. So `with` needs no test for null, which saves a seventh of its instructions.
const NO_LOAN: *const Loan = (&raw const NO_KEY).cast();
static NO_KEY: usize = BORROWED;

/// The record of one call to [`lend`], which lives in that call's stack frame.
#[repr(C)]
struct Loan {
    /// [`BORROWED`] while the state is borrowed. Otherwise the result of [`key_of`] for the state's
    /// type, which is the address of a function that returns `type_id`. A type may have several
    /// keys, but no key serves two types. So an equal key proves both that the type matches and
    /// that the state is not borrowed, in one comparison.
    key: Cell<usize>,
    /// Holds a `*mut S`, which may be a wide pointer.
    state: MaybeUninit<[*mut (); 2]>,
    /// While set, the end of the current borrow calls the `on_watched_end` of [`borrow`].
    is_watched: Cell<bool>,
    type_id: TypeId,
    type_name: fn() -> &'static str,
    /// [`measure_of`] for the state's type.
    #[cfg(all(feature = "hot", debug_assertions))]
    measure: fn() -> Measure,
    /// [`NO_LOAN`], or the loan of a call to `lend` further up the stack.
    outer: *const Loan,
}

const BORROWED: usize = 0;

#[cfg_attr(not(debug_assertions), inline(always))]
fn key_of<S: ?Sized + 'static>() -> usize {
    // Not inlined, so that a crate has one copy of this function, and not one in each of its
    // codegen units.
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
    // SAFETY: `words` has room for the pointer, as was just asserted, and all pointers are aligned
    // alike.
    unsafe { words.as_mut_ptr().cast::<*mut S>().write(state) };
    words
}

impl Loan {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_borrowed(&self) -> bool {
        self.key.get() == BORROWED
    }

    /// The slow path of [`Self::of`], which searches by `TypeId`. A loan that is not borrowed is given
    /// the caller's `key`, because the next caller is likely to use that key too. Returns null if `S` is not lent.
    ///
    /// A saveable script that borrows its world always comes here. The scheduler lends its queue of
    /// orders after the world, so the world is not the innermost loan.
    ///
    /// # Safety
    ///
    /// `key` is from `key_of::<S>`.
    #[inline(never)]
    unsafe fn find<S: ?Sized + 'static>(key: usize) -> *const Self {
        // SAFETY: no user code runs here.
        for loan in unsafe { loans() } {
            if loan.key.get() == key {
                return loan;
            }
            if loan.type_id == TypeId::of::<S>() {
                if !loan.is_borrowed() {
                    loan.key.set(key);
                }
                return loan;
            }
        }
        ptr::null()
    }

    /// The innermost loan of `S`, unless that loan is borrowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<S: ?Sized + 'static>() -> Result<*const Self, Refusal> {
        let loan = innermost();
        // SAFETY: `loan` is `NO_LOAN`, or belongs to a `lend` that is still running. Both targets
        // start with a key.
        if unlikely(unsafe { loan.cast::<usize>().read() } != key_of::<S>()) {
            // SAFETY: the argument is from `key_of::<S>`.
            let loan = unsafe { Self::find::<S>(key_of::<S>()) };
            // SAFETY: `loan` is null, or belongs to a `lend` that is still running.
            return match unsafe { loan.as_ref() }.map(Self::is_borrowed) {
                None => Err(Refusal::NotLent),
                Some(true) => Err(Refusal::AlreadyBorrowed),
                Some(false) => Ok(loan),
            };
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

/// Calls `f`, with `state` lent if there is any. Both cases share one call of `f`, so that `f` is
/// not compiled twice.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn lend_if<S: ?Sized + 'static, R>(state: Option<&mut S>, f: impl FnOnce() -> R) -> R {
    struct End<'a>(Option<&'a Loan>);

    impl Drop for End<'_> {
        /// Ends the loan. If the user has switched stacks, an inner loan or a borrow may still be
        /// going on, and the process must then abort.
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
        #[cfg(all(feature = "hot", debug_assertions))]
        measure: measure_of::<S>,
        state: erase(state),
        key: Cell::new(key_of::<S>()),
        is_watched: Cell::new(false),
        outer: INNERMOST.get(),
    });
    let end = End(loan.as_ref());
    end.0.inspect(|&loan| INNERMOST.set(loan));
    f()
}

/// Calls `f` with the state of the innermost loan of `S`. If [`watch_borrows`] is called during
/// `f`, then `on_watched_end` is called once the borrow has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn borrow<S: ?Sized + 'static, R>(
    f: impl FnOnce(&mut S) -> R,
    on_watched_end: fn(),
) -> Result<R, Refusal> {
    /// Ends the borrow when dropped. The fields are the loan, its key, and `on_watched_end`. The
    /// loan is a pointer and not a reference, since the loan may end while `on_watched_end` runs.
    struct GiveBack(*const Loan, usize, fn());

    impl Drop for GiveBack {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn drop(&mut self) {
            let Self(loan, key, on_watched_end) = *self;
            // SAFETY: the loan is still borrowed, so its `lend` has not returned.
            let loan = unsafe { &*loan };
            loan.key.set(key);
            if unlikely(loan.is_watched.get()) {
                loan.is_watched.set(false);
                on_watched_end();
            }
        }
    }

    let loan = Loan::of::<S>()?;
    // SAFETY: the loan's `lend` is still running, and aborts rather than return while the loan is
    // borrowed.
    let loan = unsafe { &*loan };
    let give_back = GiveBack(loan, loan.key.replace(BORROWED), on_watched_end);
    // SAFETY: the type matches, so `state` holds the `*mut S` that `lend` stored, and `lend` does
    // not use its `&mut S` meanwhile. The key is now `BORROWED`, so this is the only borrow. The
    // reference cannot outlive the call of `f`.
    let result = f(unsafe { &mut **loan.state.as_ptr().cast::<*mut S>() });
    // The result is in a variable, so it is dropped and not leaked if `on_watched_end` panics.
    drop(give_back);
    Ok(result)
}

/// Makes each borrow that is going on call its `on_watched_end` when it ends.
pub(crate) fn watch_borrows() {
    // SAFETY: no user code runs here.
    let borrowed = unsafe { loans() }.filter(|loan| loan.is_borrowed());
    borrowed.for_each(|loan| loan.is_watched.set(true));
}

/// Whether any loan that began inside the innermost loan of `S` is borrowed. If `S` is not lent,
/// all loans count.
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

/// The names of the types that are lent, innermost first, except `Hidden`.
pub(crate) fn lent_types<Hidden: 'static>() -> Vec<&'static str> {
    // Walk the loans anew for each name. Growing the `Vec` calls the allocator, which may be user
    // code, and no user code may run during a walk.
    let name = |index| {
        // SAFETY: no user code runs here.
        let mut shown = unsafe { loans() }.filter(|loan| loan.type_id != TypeId::of::<Hidden>());
        shown.nth(index).map(|loan| (loan.type_name)())
    };
    (0..).map_while(name).collect()
}

/// What one version of the game's code takes a lent type to be.
#[cfg(all(feature = "hot", debug_assertions))]
struct Measure {
    /// An edit that adds, removes or renames a field or a variant gives the type another id.
    type_id: TypeId,
    /// Gives the layout of a loan's state. The loan must be of `type_id`, and must not be borrowed.
    layout: unsafe fn(&Loan) -> std::alloc::Layout,
}

#[cfg(all(feature = "hot", debug_assertions))]
#[inline(never)]
fn measure_of<S: ?Sized + 'static>() -> Measure {
    Measure {
        type_id: TypeId::of::<S>(),
        layout: |loan| {
            // SAFETY: the caller promises that `state` holds a `*mut S`, and that nothing has borrowed
            // the state. No byte of the state is read.
            std::alloc::Layout::for_value(unsafe { &**loan.state.as_ptr().cast::<*mut S>() })
        },
    }
}

/// The name of a lent type that the newest hot patch has changed, if there is such a type. In the
/// patch's code, `with` would not find the loan, or would reach the wrong memory.
///
/// The symbol of `measure_of` may change with the type's id, and the patch then lacks that function.
/// But a patch also lacks it if an engine has lent a type of its own. So such a type counts as
/// changed only if its name mentions `edited_crate`.
#[cfg(all(feature = "hot", debug_assertions))]
pub(crate) fn changed_type(edited_crate: Option<&str>) -> Option<&'static str> {
    let patches = super::patches::lock();
    let has_changed = |loan: &&Loan| {
        let Some(new) = patches.newest(loan.measure).map(|measure| measure()) else {
            return crate::hot::crates_in((loan.type_name)()).any(|it| Some(it) == edited_crate);
        };
        // SAFETY: this is called below only for the loan's type id, and if the loan is not borrowed.
        let layout = |measure: Measure| unsafe { (measure.layout)(loan) };
        new.type_id != loan.type_id
            || !loan.is_borrowed() && layout(new) != layout((loan.measure)())
    };
    // SAFETY: no user code runs here.
    let changed = unsafe { loans() }.find(has_changed);
    changed.map(|loan| (loan.type_name)())
}

/// Adds to a patch what an edit has done to the lent type `S`.
#[cfg(all(test, feature = "hot", debug_assertions))]
impl super::patches::by_hand::Patch {
    pub fn with_same<S: 'static>(self) -> Self {
        self.with(measure_of::<S>, measure_of::<S>)
    }

    pub fn with_larger<S: 'static>(self) -> Self {
        self.with(measure_of::<S>, || Measure {
            layout: |_| std::alloc::Layout::new::<(S, u64)>(),
            ..measure_of::<S>()
        })
    }

    pub fn with_renamed_field<S: 'static>(self) -> Self {
        self.with(measure_of::<S>, measure_of::<(S,)>)
    }
}
