//! Animates over a length of time.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::FusedFuture;

use super::each_frame::EachFrame;
use crate::time::{NEVER, Seconds, length_of, shortened};
use crate::values::WaitKind;

const JUST_BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// Calls `step` with the share of `secs` that has passed: 0.0 at once, and then once a frame.
///
/// The last call, and only that, has exactly 1.0. It comes in the tick in which
/// [`wait_seconds(secs)`](crate::wait_seconds) would end. Apply any easing inside `step`.
///
/// ```
/// # use corotick::{Executor, tween, with};
/// struct Screen { fade: Vec<f32> }
///
/// let (mut executor, mut screen) = (Executor::new(), Screen { fade: Vec::new() });
/// executor.spawn(tween(1.0, |t| with(|screen: &mut Screen| screen.fade.push(t * t))));
/// while !executor.is_empty() {
///     executor.tick_with(0.5, &mut screen);
/// }
/// assert_eq!(screen.fade, [0.0, 0.25, 1.0]);
/// ```
///
/// # Panics
///
/// If `secs` is NaN.
#[track_caller]
pub fn tween<F: FnMut(f32)>(secs: impl Seconds, step: F) -> Tween<F> {
    Tween {
        frames: EachFrame::new(),
        length: length_of(secs, "tween"),
        start: None,
        step,
    }
}

/// The future of [`tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Tween<F> {
    frames: EachFrame,
    length: u64,
    start: Option<u64>,
    step: F,
}

impl<F> Unpin for Tween<F> {}

impl<F: FnMut(f32)> Future for Tween<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        this.frames.poll(cx, WaitKind::Tween, |clock| {
            let now = clock.read().now;
            let share = match this.start {
                Some(start) if now >= start.saturating_add(shortened(this.length)) => 1.0,
                Some(start) if this.length != NEVER => {
                    (((now - start) as f64 / this.length as f64) as f32).min(JUST_BELOW_ONE)
                }
                _ => 0.0,
            };
            this.start.get_or_insert(now);
            (this.step)(share);
            share == 1.0
        })
    }
}

impl<F: FnMut(f32)> FusedFuture for Tween<F> {
    fn is_terminated(&self) -> bool {
        self.frames.is_terminated()
    }
}

opaque_debug!(Tween<F>);
