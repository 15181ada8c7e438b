//! A `Box<dyn FnOnce()>` that needs no allocation for a closure of one word, such as an entity's id.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

type Word = MaybeUninit<*mut ()>;

pub(crate) struct Action {
    closure: Word,
    /// [`finish`] for the type in `closure`.
    finish: unsafe fn(Word, bool),
    owns: PhantomData<Box<dyn FnOnce()>>,
}

const fn fits<F>() -> bool {
    size_of::<F>() <= size_of::<Word>() && align_of::<F>() <= align_of::<Word>()
}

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
        // SAFETY: it fits.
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
        // SAFETY: the two belong together, and this is not dropped.
        unsafe { (this.finish)(this.closure, true) }
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        // SAFETY: the two belong together, and it has not been run.
        unsafe { (self.finish)(self.closure, false) }
    }
}
