//! A `Box<dyn FnOnce()>` that needs no allocation for a closure of one word, such as an entity's id.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

type Word = MaybeUninit<*mut ()>;

pub(crate) struct Action {
    /// The closure itself if it fits in a word, and otherwise a `Box` of the closure.
    closure: Word,
    /// [`finish`] for the type in `closure`.
    finish: unsafe fn(Word, bool),
    owns: PhantomData<Box<dyn FnOnce()>>,
}

const fn fits<F>() -> bool {
    size_of::<F>() <= size_of::<Word>() && align_of::<F>() <= align_of::<Word>()
}

/// Takes the closure out of its word, and calls it if `calls` is set. Otherwise drops it.
///
/// # Safety
///
/// `closure` holds an `F`, which the caller gives up.
unsafe fn finish<F: FnOnce()>(closure: Word, calls: bool) {
    // SAFETY: promised by the caller.
    let f = unsafe { closure.as_ptr().cast::<F>().read() };
    if calls {
        f();
    }
}

impl Action {
    #[inline]
    pub fn new<F: FnOnce() + 'static>(f: F) -> Self {
        match fits::<F>() {
            true => Self::of_small(f),
            false => Self::of_small(Box::new(f)),
        }
    }

    #[inline]
    fn of_small<F: FnOnce() + 'static>(f: F) -> Self {
        assert!(fits::<F>());
        let mut closure = Word::uninit();
        // SAFETY: an `F` fits the size and alignment of a `Word`, as was just asserted.
        unsafe { closure.as_mut_ptr().cast::<F>().write(f) };
        Self {
            closure,
            finish: finish::<F>,
            owns: PhantomData,
        }
    }

    #[inline]
    pub fn run(self) {
        let this = ManuallyDrop::new(self);
        // SAFETY: `finish` is for the type in `closure`. `self` is never dropped, so the closure is
        // given up only once.
        unsafe { (this.finish)(this.closure, true) }
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        // SAFETY: `finish` is for the type in `closure`. The closure is still there, because `run`
        // does not drop its `Action`.
        unsafe { (self.finish)(self.closure, false) }
    }
}
