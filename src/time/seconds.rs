//! The one place where seconds become whole nanoseconds.

use std::time::Duration;

use super::{Dt, NEVER};

const NANOS_PER_SECOND: f64 = 1e9;

/// A length of time: `f32` or `f64` seconds, a [`Duration`], or a reference to one of them.
///
/// The length is rounded to the nearest nanosecond. Other crates cannot implement this trait.
///
/// ```
/// # use {corotick::wait_seconds, std::time::Duration};
/// let waits = [wait_seconds(0.5), wait_seconds(Duration::from_millis(500))];
/// ```
///
/// An integer is refused, since it could mean frames or milliseconds as well:
///
/// ```compile_fail,E0277
/// let wait = corotick::wait_seconds(1);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a length of time",
    label = "expected `f32` or `f64` seconds, or a `Duration`",
    note = "write whole seconds as a float, like `1.0`; to count frames, use `wait_frames`"
)]
pub trait Seconds: sealed::Convert {}

impl Seconds for f32 {}
impl Seconds for f64 {}
impl Seconds for Duration {}
impl<T: Seconds> Seconds for &T {}

mod sealed {
    #[derive(Debug)]
    pub enum Converted {
        Nanos(u64),
        Negative,
        TooLong,
        NotANumber,
    }

    pub trait Convert {
        fn convert(&self) -> Converted;
        fn rounded_to_f32(&self) -> f32;
    }
}

use sealed::{Convert, Converted};

impl Convert for f64 {
    #[inline]
    fn convert(&self) -> Converted {
        // Below this many nanoseconds, which is 52 days, adding a half and truncating rounds
        // exactly.
        const EXACT: f64 = (1_u64 << 52) as f64;
        let nanos = self * NANOS_PER_SECOND;
        if (0.0..EXACT).contains(&nanos) {
            Converted::Nanos((nanos + 0.5) as i64 as u64)
        } else {
            convert_unusual(*self)
        }
    }

    #[inline]
    fn rounded_to_f32(&self) -> f32 {
        *self as f32
    }
}

#[cold]
fn convert_unusual(secs: f64) -> Converted {
    if secs < 0.0 {
        Converted::Negative
    } else if secs.is_nan() {
        Converted::NotANumber
    } else {
        Duration::try_from_secs_f64(secs).map_or(Converted::TooLong, |long| long.convert())
    }
}

impl Convert for f32 {
    #[inline]
    fn convert(&self) -> Converted {
        f64::from(*self).convert()
    }

    #[inline]
    fn rounded_to_f32(&self) -> f32 {
        *self
    }
}

impl Convert for Duration {
    #[inline]
    fn convert(&self) -> Converted {
        u64::try_from(self.as_nanos()).map_or(Converted::TooLong, Converted::Nanos)
    }

    #[inline]
    fn rounded_to_f32(&self) -> f32 {
        self.as_secs_f32()
    }
}

impl<T: Convert> Convert for &T {
    #[inline]
    fn convert(&self) -> Converted {
        T::convert(self)
    }

    #[inline]
    fn rounded_to_f32(&self) -> f32 {
        T::rounded_to_f32(self)
    }
}

/// A frame's `dt` in nanoseconds and in seconds, or `None` if `dt` is negative, NaN or too long.
#[inline]
pub(crate) fn dt_of(dt: impl Seconds) -> Option<Dt> {
    match dt.convert() {
        Converted::Nanos(nanos) => Some((nanos, dt.rounded_to_f32())),
        _ => None,
    }
}

/// The length of a wait in nanoseconds: 0 if `secs` is negative, and [`NEVER`] if it is too long to
/// count. NaN panics, with a message that names the public `function`.
#[inline]
#[track_caller]
pub(crate) fn length_of(secs: impl Seconds, function: &str) -> u64 {
    match secs.convert() {
        Converted::Nanos(nanos) => nanos,
        unusual => unusual_length(unusual, function),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn unusual_length(length: Converted, function: &str) -> u64 {
    match length {
        Converted::NotANumber => panic!("`{function}` was given NaN seconds"),
        Converted::Negative => 0,
        _ => NEVER,
    }
}

/// How long after its start a wait of `length` ends.
///
/// The result is a millionth less than `length`, which is more than the rounding of floats can add.
/// Without this allowance, a wait as long as n frames would often take n + 1 frames.
#[inline]
pub(crate) fn shortened(length: u64) -> u64 {
    if length == NEVER {
        return NEVER;
    }
    length - length / 1_000_000
}

/// The longest wait that has ended `elapsed` after it began: the inverse of [`shortened`].
pub(crate) fn longest_ended_by(elapsed: u64) -> u64 {
    elapsed.saturating_add(elapsed / 999_999).min(NEVER - 1)
}

#[inline]
pub(crate) fn as_f32(nanos: u64) -> f32 {
    (nanos as f64 / NANOS_PER_SECOND) as f32
}
