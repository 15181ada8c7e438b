//! The states of a wait slot.

/// Where a wait slot is. *Listed* means that one list holds one reference to it.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(crate) enum WaitState {
    /// No wait has it, and it is in no list.
    Free,
    /// Its wait has ended, and has yet to find that out. It is in no list.
    Fired,
    /// It is to be listed for the next frame when the poll that began it returns.
    WantsFrame,
    /// Listed for the next frame, which has come if the wait began before this tick.
    NextFrame,
    /// Listed for its turn, and its frame has come.
    FrameCame,
    /// Listed, for a turn or for an event.
    Listed,
    /// Listed: a timer that is due, and whose turn a pause has kept.
    Kept,
    /// In its scope's queue of timers, at `position`.
    AmongTimers,
    /// The same in the queue of its scope's parent.
    Lifted,
    /// In its scope's queue of frame waits, at `position`.
    AmongFrames,
    /// In no list, and it will never end.
    Endless,
    /// Its wait was dropped while it was listed. Whoever takes it off the list frees it. No other
    /// state has this bit.
    Abandoned = 0x80,
}

impl WaitState {
    /// Whether a wait has the slot.
    #[inline(always)]
    pub fn is_leased(self) -> bool {
        !matches!(self, Self::Free | Self::Abandoned)
    }
}
