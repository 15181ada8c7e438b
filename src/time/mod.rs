//! Time as plain data: lengths of time, the arithmetic of clocks, and queues of deadlines.
//!
//! # Ground rules
//!
//! - Nothing here knows of coroutines or scopes, reads the wall clock, or runs user code.
//! - A time is a `u64` of whole nanoseconds. Seconds are converted once, on the way in. All later
//!   arithmetic on clocks is in integers, so every platform gets equal results.
//! - Clocks are not advanced one by one. A [`ClockFormula`] computes a clock's [`Reading`] from the
//!   reading of its parent clock, when somebody asks.
//! - A clock stops at [`END_OF_TIME`] instead of overflowing, so no clock reaches [`NEVER`].
//! - A [`Queue`] stores each deadline exactly, and never rounds one to a bucket. A queue gives out
//!   due entries in no particular order, and the caller sorts them.
//! - A queue does not know the unit of its deadlines. The runtime also uses queues for frame
//!   numbers.
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `seconds.rs` | The conversion of seconds to nanoseconds, and the allowance for rounding |
//! | `formula.rs` | How a clock follows its parent, with a time scale and pauses |
//! | `factors.rs` | The product of the factors that holds put on a time scale |
//! | `queue.rs` | A queue of deadlines, which grows from one entry to a list and then to a wheel |
//! | `wheel.rs` | The timer wheel of a large queue: rings of *buckets*, each for one span of time |
//! | `chunks.rs` | The memory of the buckets: linked *chunks* of 32 entries each |
//! | `spread.rs` | The bucket sort that puts the due timers of one frame in order |
//! | `agenda.rs` | A sorted list whose items can be set aside while a pause lasts |
//!
//! # A worked case
//!
//! A coroutine calls `wait_seconds(60.0)` at time 0. Its scope has run at half speed from the
//! start, and already has a thousand timers.
//!
//! 1. [`length_of`] gives 60,000,000,000 ns. [`less_a_millionth`] takes a millionth off, so the deadline
//!    is 59,999,940,000 ns on the scope's clock.
//! 2. With a thousand entries, the scope's [`Queue`] is a wheel. The wheel's lowest level has
//!    buckets of 16.8 ms and reaches at most 8.6 s ahead. So the entry goes to the next level, into
//!    a bucket that is 4.3 s wide. The timer is told its position through [`Placed`], so that a
//!    cancel can remove the entry without a search.
//! 3. Once the deadline is the earliest of the queue, [`ClockFormula::parent_time`] tells the
//!    runtime when to look at the scope again: at 119,999,880,000 ns on the parent's clock.
//! 4. Before the timer is due, the entry *cascades*: it moves from the wide bucket down to a bucket
//!    of the lowest level.
//! 5. In the first frame in which the scope's clock has reached the deadline, [`Queue::expire`]
//!    gives the entry out. [`SpreadSorter`] orders the timer among the others of that frame.

mod agenda;
mod chunks;
mod factors;
mod formula;
mod queue;
mod seconds;
mod spread;
mod wheel;

#[cfg(test)]
pub(crate) mod tests;

pub(crate) use agenda::{Agenda, Key, Tickets};
pub(crate) use factors::{Factors, product};
pub(crate) use formula::{Advance, ClockFormula, Reading};
pub(crate) use queue::Queue;
pub use seconds::Seconds;
pub(crate) use seconds::{as_f32, dt_of, length_of, less_a_millionth, with_a_millionth};
pub(crate) use spread::SpreadSorter;
pub(crate) use wheel::Grid;

/// The deadline that no clock reaches.
pub(crate) const NEVER: u64 = u64::MAX;

/// The latest time or frame that a clock can show. A clock that gets here stops.
pub(crate) const END_OF_TIME: u64 = NEVER - 1;

/// A time far from overflow. Fast paths that ignore [`END_OF_TIME`] are taken only for earlier
/// times.
pub(crate) const HALF_OF_TIME: u64 = 1 << 63;

/// The length of a frame: in nanoseconds, and in seconds as the host gave it.
pub(crate) type Dt = (u64, f32);

/// An item that remembers its position in a [`Queue`], so that removing the item needs no search.
pub(crate) trait Placed {
    /// Called when the item is inserted, and again whenever the queue moves the item.
    fn set_position(&self, position: u32);
}
