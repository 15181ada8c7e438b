//! Waits for a length of time.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::once::Once;
use crate::runtime::waiter::Waiter;
use crate::time::{Seconds, length_of, shortened};
use crate::values::WaitKind;

/// Waits for `secs` on the clock of the coroutine's scope. It costs nothing until it is due.
///
/// The wait begins at its first poll, and ends in the first later tick whose time has reached the
/// deadline, so it lasts at least a frame. A negative length counts as zero, and an infinite one
/// never ends. What is left of the last frame is not carried over to the next wait: for a steady
/// rhythm, use [`timeline`](crate::timeline) or [`interval`](crate::interval).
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
    WaitSeconds(Once::new(shortened(length_of(secs, "wait_seconds"))))
}

/// Like [`wait_seconds`], but counts `dt` as the host gives it, through every time scale and pause.
///
/// If the wait ends while the coroutine is paused, the coroutine goes on once it is resumed.
///
/// # Panics
///
/// If `secs` is NaN.
#[track_caller]
pub fn wait_real_seconds(secs: impl Seconds) -> WaitRealSeconds {
    WaitRealSeconds(Once::new(shortened(length_of(secs, "wait_real_seconds"))))
}

/// The future of [`wait_seconds`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitSeconds(Once<u64>);

/// The future of [`wait_real_seconds`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitRealSeconds(Once<u64>);

impl Future for WaitSeconds {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll_timer(cx.waker(), WaitKind::Seconds)
    }
}

fused_by!(WaitSeconds.0);
opaque_debug!(WaitSeconds);

impl Future for WaitRealSeconds {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx, WaitKind::RealSeconds, |poller, length| {
            let real = poller.task.core().real();
            Some(Waiter::timer(poller, &real, |now| {
                now.saturating_add(length)
            }))
        })
    }
}

fused_by!(WaitRealSeconds.0);
opaque_debug!(WaitRealSeconds);
