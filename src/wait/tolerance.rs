//! How much earlier than its length a timer may end.
//!
//! A length and a `dt` that are floats are both rounded. So n frames can add up to a little less than a
//! wait that is meant to be n frames long, and the wait would take n + 1 frames. To prevent that, a
//! timer ends a millionth of its length early, which is more than the rounding can add.
//!
//! A millionth of a long time is too much: for a day it is five frames. So the allowance stops at ten
//! minutes, where it is 0.6 ms. A longer timer has none, and never ends early.

use crate::runtime::skip::format_1;
use crate::time::{NEVER, less_a_millionth, with_a_millionth};

const TEN_MINUTES: u64 = 600_000_000_000;

/// Stands for the length of a `wait_seconds` that ends at its first poll, because `load_anyway` has
/// passed the wait. A real length of this value, which is 584 years, counts as infinite.
pub(super) const PASSED: u64 = NEVER - 1;

/// How long after its start a timer of `length` nanoseconds ends.
#[inline]
pub(crate) fn shortened(length: u64) -> u64 {
    shortened_total(length, length)
}

/// How long after the start of a timeline one of its waits ends. `length` is the length of that wait,
/// and `total` is the sum of the timeline's lengths up to and including it.
#[inline]
pub(super) fn shortened_total(total: u64, length: u64) -> u64 {
    if total > TEN_MINUTES {
        return shortened_long(total, length);
    }
    less_a_millionth(total)
}

/// How long after the start of a timeline one of its tweens begins. `length` is the length of that
/// tween, and `before` is the sum of the timeline's earlier lengths. A tween of over ten minutes does
/// not end early, so it does not begin early either.
#[inline]
pub(super) fn shortened_beginning(before: u64, length: u64) -> u64 {
    if before.max(length) > TEN_MINUTES {
        return shortened_long(before, length);
    }
    less_a_millionth(before)
}

/// Takes the allowance off `total`, if `total` or `length` is over ten minutes.
#[inline(never)]
fn shortened_long(total: u64, length: u64) -> u64 {
    match total {
        PASSED | NEVER => NEVER,
        _ if format_1::is_in_force_here() => less_a_millionth(total),
        _ => total - largest_allowance(length),
    }
}

/// The inverse of [`shortened_total`]: the largest total at which a wait of `length` has ended,
/// `elapsed` after the start of its timeline.
pub(super) fn longest_total_ended_by(elapsed: u64, length: u64) -> u64 {
    if format_1::is_in_force_here() {
        return with_a_millionth(elapsed);
    }
    with_a_millionth(elapsed).min(elapsed.saturating_add(largest_allowance(length)))
}

fn largest_allowance(length: u64) -> u64 {
    match length {
        ..=TEN_MINUTES => TEN_MINUTES - less_a_millionth(TEN_MINUTES),
        _ => 0,
    }
}
