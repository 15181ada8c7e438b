//! What a block's body holds. Only `raw` can change it, and only along these arrows:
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

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
pub(super) enum BodyState {
    /// A future that has not been polled.
    Fresh = BodyState::ANY,
    /// A pinned future.
    Suspended,
    /// A future that is being polled. Nothing else may touch the body.
    Busy,
    /// The same, once the runtime has flagged the poll. That turns off the short cuts for `Busy`.
    Flagged,
    /// A future that has returned, and that its poll is dropping.
    Finishing,
    /// For good: the slot is from the pool, and is in no block.
    Pooled,
    /// An output with a destructor. It belongs to the claims, if there are any.
    Output,
    /// The same without a destructor. From here on, a stage holds nothing to drop.
    PlainOutput,
    /// Nothing, or something that is being dropped.
    Empty,
}

impl BodyState {
    /// Every stage has this bit.
    pub const ANY: u8 = 1 << 4;
    /// Every stage but the two that can be polled has one of these bits.
    pub const NOT_POLLABLE: u8 = !(Self::Suspended as u8);

    pub const fn of_output<T>() -> Self {
        if mem::needs_drop::<T>() {
            Self::Output
        } else {
            Self::PlainOutput
        }
    }
}

// What the masks and the comparisons of stages rely on.
const _: () = {
    assert!(
        BodyState::Suspended as u8 == BodyState::ANY | 1
            && (BodyState::Empty as u8) < 2 * BodyState::ANY
    );
    assert!(BodyState::Flagged as u8 == BodyState::Suspended as u8 + 2);
    assert!(BodyState::PlainOutput as u8 + 1 == BodyState::Empty as u8);
};
