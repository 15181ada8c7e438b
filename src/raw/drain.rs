//! Empties a `Vec` in a loop that keeps its state in registers, which `Vec::drain` does not, and
//! asks for each item's memory ahead of time.

use super::hooks::Hooks;
use super::slot::Slot;
use super::task::Task;

/// How many items lie between two steps of a [`Lookahead`], and between its last and the turn.
const STRIDE: usize = 3;
const AHEAD: usize = 3 * STRIDE;

/// Asks for an item's memory in three steps. Each may read what the one before has asked for.
pub(crate) trait Lookahead<H: Hooks> {
    fn far(slot: &Slot<H>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn midway(_: &Slot<H>) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(_: &Slot<H>) {}
}

/// Asks for what a resume reads first: the header's end and the future's start.
pub(crate) struct HeaderAhead;

impl<H: Hooks> Lookahead<H> for HeaderAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(slot: &Slot<H>) {
        slot.prefetch::<2>();
    }
}

/// A slot with a number.
pub(crate) struct Numbered<H: Hooks> {
    pub number: u64,
    pub slot: Slot<H>,
}

/// # Safety
///
/// While an item lives, a copy of its bytes can stand in for it in a call to `slot`.
pub(crate) unsafe trait Item<H: Hooks> {
    fn slot(&self) -> &Slot<H>;
}

// SAFETY: it is a pointer, which a shared reference cannot change.
unsafe impl<H: Hooks> Item<H> for Task<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot(&self) -> &Slot<H> {
        self.slot()
    }
}

// SAFETY: the same, with a plain number.
unsafe impl<H: Hooks> Item<H> for Numbered<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot(&self) -> &Slot<H> {
        &self.slot
    }
}

/// Passes each item to `f`, in order. A panic leaks the rest.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn drain_ahead<H: Hooks, T: Item<H>, L: Lookahead<H>>(
    items: &mut Vec<T>,
    _: L,
    mut f: impl FnMut(T),
) {
    if items.is_empty() {
        return;
    }
    // Copies of the last item beyond the end spare each step a test.
    items.reserve(AHEAD);
    let len = items.len();
    let (mut next, end) = (items.as_mut_ptr(), items.as_mut_ptr().wrapping_add(len));
    // SAFETY: there is room for the copies, which are never dropped, and are only looked at before
    // the last item is handed over. The items stay where they are, but the `Vec` no longer owns
    // them. It is borrowed until the end, so nothing overwrites or frees them.
    unsafe {
        for index in 0..AHEAD {
            end.add(index).copy_from_nonoverlapping(end.sub(1), 1);
        }
        items.set_len(0);
    }
    while next < end {
        // SAFETY: each item is read once, and those that are looked at have not been handed over.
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
