//! The futures that coroutines await, one kind to a file. Waits on shared objects are in `sync/`,
//! and joins are in `handle/`.
//!
//! # Ground rules
//!
//! - A constructor only stores its arguments and its `Site`, which is the caller's source line. It
//!   also tells the `observer`, so that a saveable script can record or refuse the call. The wait
//!   begins at its first poll.
//! - A future that has begun holds a `Waiter`, which owns the wait's slot. The slot in the
//!   coroutine's *header* (the start of the coroutine's allocation) is the quickest. If that slot
//!   is in use, the wait takes a slot from a pool.
//! - The first poll asks a `Poller` to register the wait with the runtime. Pauses, order, other
//!   crates' wakers, drops and snapshots then need no code here.
//! - To *look* is to test whether a wait can end, as by calling the user's condition.
//! - A wait is *instant* if it ends without having suspended. A loop around an instant wait could
//!   hang a frame, so `runtime::limits::instant` counts those that a resume could repeat without
//!   end. Once a resume has reached that limit, such a wait sleeps for a frame before it looks. A
//!   combinator calls `instant::may_start_combinator` before its first poll for the same reason.
//! - Polling a wait outside a coroutine, or after its end, panics.
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `once.rs` | `Once`, the state of a wait that suspends one time |
//! | `each_frame.rs` | `EachFrame`, the state of a wait that looks once a frame |
//! | `pair.rs` | `Pair`, which polls two futures until one ends |
//! | `frames.rs` | `next_frame` and `wait_frames` |
//! | `seconds.rs` | `wait_seconds`, `wait_real_seconds` and `wait_until_time` |
//! | `phase.rs`, `budget.rs` | `wait_phase` and `yield_if_over_budget` |
//! | `until.rs` | `wait_until`, `wait_while` and `wait_for` |
//! | `poll.rs`, `tween.rs` | `poll_every_frame` and `tween` |
//! | `timeline.rs`, `interval.rs` | Sequences of timers that do not drift |
//! | `race.rs`, `race_macro.rs` | `race`, `unless`, `timeout` and `race!` |
//! | `empty.rs`, `label.rs` | The futures of `Scope::wait_empty` and `label` |
//!
//! # A worked case
//!
//! A coroutine awaits `timeout(3.0, wait_seconds(1.0))`.
//!
//! 1. The two constructors convert the seconds to nanoseconds, and store each length in a
//!    `Once::Built`. A `Pair` holds both. No wait has begun.
//! 2. At the first poll, the `Pair` polls `wait_seconds` first. That wait takes the slot in the
//!    header, adds its deadline to the scope's queue, and becomes `Once::Begun`. The timer of the
//!    `timeout` does likewise with a slot from the pool. The coroutine suspends.
//! 3. For a second, ticks do nothing for this coroutine.
//! 4. The shorter timer falls due, and the coroutine is resumed in that timer's turn. The `Waiter`
//!    finds that its wait has fired, and frees the slot.
//! 5. The `Pair` drops both futures. Dropping the other `Waiter` takes the 3 s deadline out of the
//!    queue. Only then does the coroutine get `Ok(())`.

/// Implements `Debug` for a type whose fields mean nothing to users.
macro_rules! opaque_debug {
    ($name:ident $(<$($parameter:tt),+>)?) => {
        impl $(<$($parameter),+>)? std::fmt::Debug for $name $(<$($parameter),+>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;

/// Implements `FusedFuture` by asking a field.
macro_rules! fused_by {
    ($name:ident . $field:tt) => {
        impl futures::future::FusedFuture for $name {
            #[inline]
            fn is_terminated(&self) -> bool {
                self.$field.is_terminated()
            }
        }
    };
}

mod budget;
mod each_frame;
mod empty;
mod forever;
mod frames;
mod interval;
mod label;
mod once;
mod pair;
mod phase;
mod poll;
mod race;
mod race_macro;
mod seconds;
mod timeline;
mod tolerance;
mod tween;
mod until;

pub use budget::{YieldIfOverBudget, yield_if_over_budget};
pub use empty::WaitEmpty;
pub use forever::{Forever, forever};
pub use frames::{NextFrame, WaitFrames, next_frame, wait_frames};
pub use interval::{Interval, IntervalTick, interval};
pub use label::{Label, label};
pub use phase::{WaitPhase, wait_phase};
pub use poll::{PollEveryFrame, poll_every_frame};
pub use race::{Race, TimedOut, Timeout, Unless, race, timeout, unless};
pub use race_macro::macro_support;
pub use seconds::{
    WaitRealSeconds, WaitSeconds, WaitUntilTime, wait_real_seconds, wait_seconds, wait_until_time,
};
pub use timeline::{Timeline, TimelineWait, timeline};
#[cfg(any(test, feature = "save"))]
pub(crate) use tolerance::shortened;
#[cfg(feature = "save")]
pub(crate) use tween::share_before_end;
pub use tween::{TimelineTween, Tween, tween};
pub use until::{WaitFor, WaitUntil, WaitWhile, wait_for, wait_until, wait_while};
