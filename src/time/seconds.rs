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

        /// For a float that is the length of a frame at a whole rate: that length in nanoseconds.
        #[inline]
        fn nanos_at_whole_rate(&self) -> Option<u64> {
            None
        }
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

    #[inline]
    fn nanos_at_whole_rate(&self) -> Option<u64> {
        nanos_at_whole_rate(*self)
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

    #[inline]
    fn nanos_at_whole_rate(&self) -> Option<u64> {
        nanos_at_whole_rate(f64::from(*self))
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

    #[inline]
    fn nanos_at_whole_rate(&self) -> Option<u64> {
        T::nanos_at_whole_rate(self)
    }
}

/// A frame's `dt` in nanoseconds and in seconds, or `None` if `dt` is negative, NaN or too long.
#[inline]
pub(crate) fn dt_of(dt: impl Seconds) -> Option<Dt> {
    match dt.convert() {
        Converted::Nanos(nanos) => Some((
            dt.nanos_at_whole_rate().unwrap_or(nanos),
            dt.rounded_to_f32(),
        )),
        _ => None,
    }
}

/// If `secs` is 1/n as an `f64` or an `f32`, for a whole n up to 500: 1/n s in nanoseconds, rounded up.
///
/// The float's own error would add up. For example, `1.0_f32 / 30.0` is 1.7 ns too long, which is
/// 4.5 ms in a day, and `1.0_f32 / 50.0` is too short. Rounding up means that n frames are never less than
/// a second, so a timer that never ends early still ends in its exact frame.
#[inline]
fn nanos_at_whole_rate(secs: f64) -> Option<u64> {
    let rate = (1.0 / secs + 0.5) as u32;
    let is_whole = (1..=500).contains(&rate)
        && (secs == 1.0 / f64::from(rate) || secs == f64::from(1.0 / rate as f32));
    is_whole.then(|| 1_000_000_000_u32.div_ceil(rate).into())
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

#[inline]
pub(crate) fn as_f32(nanos: u64) -> f32 {
    (nanos as f64 / NANOS_PER_SECOND) as f32
}

/// `length` less a millionth of it: see `wait/tolerance.rs`.
#[inline]
pub(crate) fn less_a_millionth(length: u64) -> u64 {
    length - length / 1_000_000
}

/// The inverse of [`less_a_millionth`]: the longest length that it makes `elapsed` or less.
pub(crate) fn with_a_millionth(elapsed: u64) -> u64 {
    elapsed.saturating_add(elapsed / 999_999).min(NEVER - 1)
}
