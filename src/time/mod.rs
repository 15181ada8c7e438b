//! Time as plain data: lengths, clocks and queues of deadlines.

mod chunks;
mod formula;
mod queue;
mod seconds;
mod spread;
mod wheel;

#[cfg(test)]
pub(crate) mod tests;

pub(crate) use formula::{Advance, ClockFormula, Reading};
pub(crate) use queue::Queue;
pub use seconds::Seconds;
pub(crate) use seconds::{as_f32, dt_of, length_of, longest_ended_by, shortened};
pub(crate) use spread::SpreadSorter;
pub(crate) use wheel::Grid;

/// The deadline that no clock reaches.
pub(crate) const NEVER: u64 = u64::MAX;

/// Where clocks stop.
pub(crate) const END_OF_TIME: u64 = NEVER - 1;

/// Shortcuts that would be wrong where a clock stops are taken only before this.
pub(crate) const HALF_OF_TIME: u64 = 1 << 63;

/// A frame's `dt`, in nanoseconds and as the host gave it.
pub(crate) type Dt = (u64, f32);

/// An item that remembers where a [`Queue`] put it, so that removing it needs no search.
pub(crate) trait Placed {
    fn set_position(&self, position: u32);
}
