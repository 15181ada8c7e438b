//! The states of a wait.
//!
//! ```text
//!                        an event, or the turn of a frame wait
//!                    ┌────────────────────────────────────────────┐
//!          begins    │     its deadline          its turn         ▼      it is polled
//!   Free ────────▶ Waiting ───────────▶ Due ──────────────────▶ Fired ───────────────▶ Free
//!                    ▲ │                 │ a pause stops its turn ▲ │
//!                    │ │                 ├──────▶ Kept ───────────┤ │
//!                    │ │ its frame       ▼                        │ │
//!                    │ └──────────────▶ Arrived ──────────────────┘ │
//!                    └──────────────────────────────────────────────┘
//!                                 it looks, and goes on waiting
//! ```
//!
//! A wait that is dropped goes to `Free` from any state.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    /// No wait has the slot.
    Free,
    Waiting(Place),
    /// Its deadline has passed. It is not ready until its turn, so that the earlier of two wins.
    Due,
    /// A timer whose turn a pause has kept. It is ready for any coroutine but its last poller.
    Kept,
    /// A frame wait that is ready, and still has its turn to come.
    Arrived,
    /// It is ready, and in no list.
    Fired,
}

/// Where a wait is filed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// It will never end.
    Nowhere,
    /// In the list of an event: a signal, a coroutine's end and the like.
    List,
    /// In line for a phase or the budget, or kept from that line by a pause.
    Line,
    /// Among the deadlines of its scope.
    Timers,
    FrameCounts,
    /// Among those of its scope's parent.
    ParentTimers,
    ParentFrameCounts,
    RealTimers,
    /// It is to be listed for the next frame when the poll that began it returns.
    Marked,
    /// In its lane's list for the next frame, which may have begun since.
    NextFrame,
}

impl State {
    /// The arrows of the drawing, but for those to and from `Free`. A wait may also be filed elsewhere while it is waiting.
    pub(super) fn may_become(self, next: Self) -> bool {
        match next {
            Self::Free => false,
            Self::Fired | Self::Waiting(_) => self != Self::Free,
            Self::Due => matches!(self, Self::Waiting(_)),
            Self::Kept => matches!(self, Self::Due | Self::Kept),
            Self::Arrived => matches!(self, Self::Waiting(_) | Self::Due | Self::Arrived),
        }
    }
}
