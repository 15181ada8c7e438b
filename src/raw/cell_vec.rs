//! A `Vec` that can be pushed to through a shared reference, without a borrow flag.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};

/// The parts of a `Vec`, stored as pointers so that a push takes fewer instructions. No reference
/// to an item is ever made while the item is in here. This type is neither `Send` nor `Sync`.
pub(crate) struct CellVec<T> {
    /// Just past the last item.
    end: Cell<*mut T>,
    /// The end of the capacity.
    limit: Cell<*mut T>,
    start: Cell<*mut T>,
    owns: PhantomData<T>,
}

impl<T> Default for CellVec<T> {
    #[inline]
    fn default() -> Self {
        const { assert!(size_of::<T>() != 0) };
        let none = || Cell::new(std::ptr::dangling_mut());
        Self {
            end: none(),
            limit: none(),
            start: none(),
            owns: PhantomData,
        }
    }
}

impl<T> CellVec<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count_to(&self, pointer: *mut T) -> usize {
        (pointer.addr() - self.start.get().addr()) / size_of::<T>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn len(&self) -> usize {
        self.count_to(self.end.get())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn capacity(&self) -> usize {
        self.count_to(self.limit.get())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.end.get() == self.start.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&self, item: T) {
        self.push_or(item, Vec::push);
    }

    /// Pushes `item` if there is room. Otherwise calls `when_full` with the items and the new item.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_or(&self, item: T, when_full: impl FnOnce(&mut Vec<T>, T)) {
        #[cold]
        #[inline(never)]
        fn grow<T>(list: &CellVec<T>, item: T, when_full: impl FnOnce(&mut Vec<T>, T)) {
            list.edit(|items| when_full(items, item));
        }

        let end = self.end.get();
        if end == self.limit.get() {
            return grow(self, item, when_full);
        }
        // SAFETY: there is room for an item at `end`.
        unsafe {
            end.write(item);
            self.end.set(end.add(1));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn swap(&self, other: &mut Vec<T>) {
        // SAFETY: the three pointers are the parts of a `Vec`, or are dangling with a capacity of
        // 0. They are replaced below, so the memory has only one owner.
        let own = unsafe { Vec::from_raw_parts(self.start.get(), self.len(), self.capacity()) };
        let mut new = ManuallyDrop::new(mem::replace(other, own));
        let start = new.as_mut_ptr();
        self.start.set(start);
        self.end.set(start.wrapping_add(new.len()));
        self.limit.set(start.wrapping_add(new.capacity()));
    }

    #[inline]
    pub fn take(&self) -> Vec<T> {
        let mut items = Vec::new();
        self.swap(&mut items);
        items
    }

    /// Lends the items to `f` as a `Vec`. `self` is empty meanwhile, and `f` must not push to
    /// `self`.
    #[inline]
    pub fn edit<R>(&self, f: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let mut items = self.take();
        let result = f(&mut items);
        self.swap(&mut items);
        debug_assert!(items.is_empty());
        result
    }
}

impl<T> Drop for CellVec<T> {
    fn drop(&mut self) {
        self.take();
    }
}
