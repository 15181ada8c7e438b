//! Waits for a length of time.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::once::Once;
use super::tolerance::{PASSED, shortened};
use crate::hint::unlikely;
use crate::observer::{self, Call, Unsaveable};
use crate::runtime::wait::waiter::Waiter;
use crate::time::{Seconds, length_of};
use crate::values::WaitKind;

/// Waits for `secs` on the clock of the coroutine's scope. It costs nothing until it is due.
///
/// The wait begins at its first poll, and ends in the first later frame whose time has reached the
/// deadline, so it lasts at least a frame. A negative length counts as zero, and an infinite one
/// never ends.
///
/// A wait of up to ten minutes ends a millionth of its length early, to make up for rounding in `dt`.
/// For a time of day, use [`wait_until_time`].
/// What is left of the last frame is not carried over to the next
/// wait: for a steady rhythm, use [`timeline`](crate::timeline) or [`interval`](crate::interval).
///
/// ```
/// # use corotick::{Executor, frame, wait_seconds};
/// let mut executor = Executor::new();
/// let mut frames = executor.spawn(async {
///     let start = frame();
///     wait_seconds(1.0).await;
///     frame() - start
/// });
/// while !executor.is_empty() {
///     executor.tick(1.0 / 60.0);
/// }
/// assert_eq!(frames.try_take(), Some(Ok(60)));
/// ```
///
/// # Panics
///
/// If `secs` is NaN.
#[inline]
#[track_caller]
pub fn wait_seconds(secs: impl Seconds) -> WaitSeconds {
    /// Gives the length that a saveable script's journal has, already shortened.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn observed(length: u64) -> u64 {
        observer::note_passable_length(Call::Seconds, length).map_or(PASSED, shortened)
    }

    let length = length_of(secs, "wait_seconds");
    WaitSeconds(Once::new(match observer::is_observed() {
        true => observed(length),
        false => shortened(length),
    }))
}

/// Like [`wait_seconds`], but counts the `dt` of each tick, whatever the time scales and pauses.
/// Skips and [steps of one scope](crate::Executor::tick_scope) do not count.
///
/// If the wait ends while the coroutine is paused, the coroutine goes on when the pause ends.
///
/// # Panics
///
/// If `secs` is NaN.
#[track_caller]
pub fn wait_real_seconds(secs: impl Seconds) -> WaitRealSeconds {
    observer::refuse(Unsaveable::RealSeconds);
    WaitRealSeconds(Once::new(shortened(length_of(secs, "wait_real_seconds"))))
}

/// Waits for the first later frame in which [`now`](crate::now) is at least `time`: for "at dawn".
///
/// Unlike [`wait_seconds`], which may end a millionth of its length early, it is exact. A time that
/// has passed makes it wait one frame.
///
/// ```
/// # use corotick::{Executor, now, wait_until_time};
/// # use std::time::Duration;
/// const DAY: u64 = 600;
///
/// let mut executor = Executor::new();
/// let dawn = executor.spawn(async {
///     let tomorrow = now().as_secs() / DAY + 1;
///     wait_until_time(Duration::from_secs(tomorrow * DAY)).await;
///     now().as_secs()
/// });
/// assert_eq!(executor.run_to_end(dawn, 0.5, 10_000), Ok(600));
/// ```
///
/// # Panics
///
/// If `time` is NaN.
#[track_caller]
pub fn wait_until_time(time: impl Seconds) -> WaitUntilTime {
    WaitUntilTime(Once::new(observer::note_length(
        Call::UntilTime,
        length_of(time, "wait_until_time"),
    )))
}

/// The future of [`wait_seconds`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitSeconds(Once<u64>);

/// The future of [`wait_real_seconds`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitRealSeconds(Once<u64>);

impl Future for WaitSeconds {
    type Output = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if cfg!(feature = "save") && unlikely(matches!(self.0, Once::Built(PASSED, _))) {
            self.0 = Once::Begun(Waiter::IDLE);
            return Poll::Ready(());
        }
        self.0.poll_timer(cx.waker(), WaitKind::Seconds)
    }
}

fused_by!(WaitSeconds.0);
opaque_debug!(WaitSeconds);

impl Future for WaitRealSeconds {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        (self.0).poll(cx.waker(), WaitKind::RealSeconds, |poller, length| {
            poller.real_timer(length)
        })
    }
}

fused_by!(WaitRealSeconds.0);
opaque_debug!(WaitRealSeconds);

/// The future of [`wait_until_time`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitUntilTime(Once<u64>);

impl Future for WaitUntilTime {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0
            .poll(cx.waker(), WaitKind::UntilTime, |poller, time| {
                let clock = poller.scope();
                poller.timer(clock, time.saturating_sub(clock.read().now))
            })
    }
}

fused_by!(WaitUntilTime.0);
opaque_debug!(WaitUntilTime);
