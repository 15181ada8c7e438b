//! What the body of a coroutine's allocation holds. Only `raw` can change this state, and only
//! along these arrows:
//!
//! ```text
//!  Fresh ──poll──▶ Busy ──ready──▶ Finishing ──future dropped──▶ Output ──taken or dropped──▶ Empty
//!    │             ▲  │ pending, or a panic                                                     ▲
//!    │        poll │  ▼                                                                         │
//!    │           Suspended ─────────────────────────── dropped ─────────────────────────────────┤
//!    └──────────────────────────────────────────────── dropped ─────────────────────────────────┘
//! ```
//!
//! `Busy` here includes `Flagged`, and `Output` includes `PlainOutput`.

use std::mem;

/// The order of the variants matters, since states are compared and masked.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
pub(super) enum BodyState {
    /// A future that has not been polled.
    Fresh = BodyState::ANY,
    /// A future that has been polled, and so is pinned. No poll is going on.
    Suspended,
    /// A future that is being polled. Nothing else may touch the body.
    Busy,
    /// Like `Busy`, after the runtime has called `Task::flag_poll` to say that this poll needs
    /// extra attention. The fast paths test for `Busy`, so they are off for the rest of the poll.
    Flagged,
    /// A future that has returned `Ready`, and that the poll is now dropping.
    Finishing,
    /// There is no body, because the slot is a pooled one. This state never changes.
    Pooled,
    /// An output with a destructor. The output belongs to the claims, if there are any.
    Output,
    /// An output without a destructor. In this state and the next, the body holds nothing to drop.
    PlainOutput,
    /// Nothing, or a value that is being dropped.
    Empty,
}

impl BodyState {
    /// Every state has this bit.
    pub const ANY: u8 = 1 << 4;
    /// Every state but `Fresh` and `Suspended` has one of these bits.
    pub const NOT_POLLABLE: u8 = !(Self::Suspended as u8);

    pub const fn of_output<T>() -> Self {
        if mem::needs_drop::<T>() {
            Self::Output
        } else {
            Self::PlainOutput
        }
    }
}

// What the masks and the comparisons of states rely on.
const _: () = {
    assert!(
        BodyState::Suspended as u8 == BodyState::ANY | 1
            && (BodyState::Empty as u8) < 2 * BodyState::ANY
    );
    assert!(BodyState::Flagged as u8 == BodyState::Suspended as u8 + 2);
    assert!(BodyState::PlainOutput as u8 + 1 == BodyState::Empty as u8);
};
