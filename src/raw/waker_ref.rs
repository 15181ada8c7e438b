//! A borrowed waker that is passed in registers.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::task::Waker;

/// Like `&Waker`, but holds the waker's two words and not its address. If a future's waits pass a
/// `WakerRef` to their slow paths, the future's poll need not write its waker to the stack.
pub(crate) struct WakerRef<'a>(ManuallyDrop<Waker>, PhantomData<&'a Waker>);

impl<'a> From<&'a Waker> for WakerRef<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(waker: &'a Waker) -> Self {
        // SAFETY: the data and the table are those of a waker that outlives this `WakerRef`. The
        // copy is only lent out, and is never dropped or woken by value. A table's functions see
        // nothing but the data, so they cannot tell the copy from the original.
        let copy = unsafe { Waker::new(waker.data(), waker.vtable()) };
        Self(ManuallyDrop::new(copy), PhantomData)
    }
}

impl Deref for WakerRef<'_> {
    type Target = Waker;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &Waker {
        &self.0
    }
}
