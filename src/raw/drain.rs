//! Empties a `Vec` while prefetching the memory of the items that come next. Unlike a loop over
//! `Vec::drain`, this loop keeps its state in registers.

use super::hooks::Hooks;
use super::slot::Slot;
use super::task::Task;

/// The distance in items between the calls of a [`Lookahead`]. Just before item 0 is used, `near`
/// is called for item 3, `midway` for item 6, and `far` for item 9.
const STRIDE: usize = 3;
/// How far ahead `far` is called. So `far` is never called for the items before this index.
pub(crate) const AHEAD: usize = 3 * STRIDE;

/// Prefetches an item's memory in three calls: `far`, `midway` and then `near`. Each call can
/// follow pointers in the memory that the call before has prefetched.
pub(crate) trait Lookahead<H: Hooks> {
    fn far(slot: &Slot<H>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn midway(_: &Slot<H>) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(_: &Slot<H>) {}
}

/// Prefetches what a resume reads first: the end of the header and the start of the future.
pub(crate) struct HeaderAhead;

impl<H: Hooks> Lookahead<H> for HeaderAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(slot: &Slot<H>) {
        slot.prefetch::<2>();
    }
}

/// A slot with a number that the runtime chooses.
pub(crate) struct Numbered<H: Hooks> {
    pub number: u64,
    pub slot: Slot<H>,
}

/// What [`drain_ahead`] can drain: a value that refers to a slot.
///
/// # Safety
///
/// While an item lives, calling `slot` on a bitwise copy of the item is as good as calling it on
/// the item.
pub(crate) unsafe trait Item<H: Hooks> {
    fn slot(&self) -> &Slot<H>;
}

// SAFETY: a `Task` is only a pointer, which a shared reference cannot change.
unsafe impl<H: Hooks> Item<H> for Task<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot(&self) -> &Slot<H> {
        self.slot()
    }
}

// SAFETY: a `Numbered` is only a pointer and a number, which a shared reference cannot change.
unsafe impl<H: Hooks> Item<H> for Numbered<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot(&self) -> &Slot<H> {
        &self.slot
    }
}

/// Passes each item to `f`, in order. If `f` panics, the remaining items leak.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn drain_ahead<H: Hooks, T: Item<H>, L: Lookahead<H>>(
    items: &mut Vec<T>,
    _: L,
    mut f: impl FnMut(T),
) {
    if items.is_empty() {
        return;
    }
    // Copies of the last item go beyond the end, so that the loop can look ahead without testing
    // for the end.
    items.reserve(AHEAD);
    let len = items.len();
    let (mut next, end) = (items.as_mut_ptr(), items.as_mut_ptr().wrapping_add(len));
    // SAFETY: `reserve` has made room for the copies. They are never dropped, and are only read
    // before the last item is passed to `f`. After `set_len(0)` the items stay where they are, but
    // the `Vec` no longer owns them. The `Vec` is borrowed until this function returns, so nothing
    // overwrites or frees the items.
    unsafe {
        for index in 0..AHEAD {
            end.add(index).copy_from_nonoverlapping(end.sub(1), 1);
        }
        items.set_len(0);
    }
    while next < end {
        // SAFETY: each item is moved out once. The items that are looked ahead at have not been
        // passed to `f` yet, or are copies of the last item, which has not been either.
        let item = unsafe {
            L::far((*next.add(AHEAD)).slot());
            L::midway((*next.add(2 * STRIDE)).slot());
            L::near((*next.add(STRIDE)).slot());
            next.read()
        };
        f(item);
        next = next.wrapping_add(1);
    }
}
