//! Animates over a length of time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;

use super::each_frame::{EachFrame, Start};
use super::timeline::Timeline;
use crate::hint::unlikely;
use crate::observer::{
    Call, {self},
};
use crate::time::{NEVER, Seconds, length_of, shortened};
use crate::values::WaitKind;

const JUST_BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// What a tween divides by. One of no length, or an endless one, stays at 0 until it ends.
#[inline]
fn divisor_for(length: u64) -> f64 {
    match length {
        0 | NEVER => f64::INFINITY,
        _ => length as f64,
    }
}

/// The share that has passed of a tween that has not ended.
fn share_before_end(elapsed: u64, length: u64) -> f32 {
    ((elapsed as f64 / divisor_for(length)) as f32).min(JUST_BELOW_ONE)
}

/// How far a [`Tween`] has got.
struct Progress {
    /// [`NEVER`] until its first call.
    start: u64,
    length: u64,
    /// Before so much has passed, it has started and not ended, and the time fits an `i64`.
    usual_until: u64,
    divisor: f64,
}

impl Progress {
    /// The share that has passed. It is 1.0 only at the end, which comes a millionth early.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn share_at(&mut self, now: u64) -> Option<f32> {
        let elapsed = now.wrapping_sub(self.start);
        if unlikely(elapsed >= self.usual_until) {
            return self.share_at_slow(now);
        }
        // A signed number is quicker to make a float of.
        Some((elapsed as i64 as f64 / self.divisor) as f32)
    }

    #[inline(never)]
    fn share_at_slow(&mut self, now: u64) -> Option<f32> {
        let lasts = shortened(self.length);
        let Some(elapsed) = now.checked_sub(self.start) else {
            (self.start, self.usual_until) = (now, lasts.min(i64::MAX as u64));
            return Some(0.0);
        };
        (elapsed < lasts).then(|| share_before_end(elapsed, self.length))
    }
}

/// Calls `step` with the share of `secs` that has passed: 0.0 at once, and then once a frame.
///
/// The last call, and only that, has exactly 1.0. It comes in the tick in which
/// [`wait_seconds(secs)`](crate::wait_seconds) would end. Apply any easing inside `step`. A
/// chain of tweens loses part of a frame at each step: [`Timeline::tween`] does not.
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
    let length = observer::note_length(Call::Tween, length_of(secs, "tween"));
    Tween {
        frames: EachFrame::new(),
        progress: Progress {
            start: NEVER,
            length,
            usual_until: 0,
            divisor: divisor_for(length),
        },
        step,
    }
}

/// The future of [`tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Tween<F> {
    frames: EachFrame,
    progress: Progress,
    step: F,
}

impl<F> Unpin for Tween<F> {}

impl<F: FnMut(f32)> Future for Tween<F> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (this, start) = (self.get_mut(), Start::new(WaitKind::Tween, false));
        this.frames.poll(cx.waker(), start, |clock| {
            let share = this.progress.share_at(clock.read().now);
            (this.step)(share.unwrap_or(1.0));
            share.is_none().then_some(())
        })
    }
}

impl<F: FnMut(f32)> FusedFuture for Tween<F> {
    fn is_terminated(&self) -> bool {
        self.frames.is_terminated()
    }
}

opaque_debug!(Tween<F>);

impl Timeline {
    /// A [`tween`] from the previous deadline to `secs` after it, so that a chain of them does not
    /// drift. It gives how late it then is.
    ///
    /// Its first call has the share that has passed already, which is 1.0 if the timeline is that far
    /// behind. Otherwise it is like [`wait`](Self::wait).
    ///
    /// ```
    /// # use corotick::{Executor, frame, timeline};
    /// let mut executor = Executor::new();
    /// let path = executor.spawn(async {
    ///     let (start, mut legs) = (frame(), timeline());
    ///     for _ in 0..100 {
    ///         legs.tween(0.11, |_share| { /* Move along this leg. */ }).await;
    ///     }
    ///     frame() - start
    /// });
    /// assert_eq!(executor.run_to_end(path, 1.0 / 60.0, 1_000), Ok(660));
    /// ```
    ///
    /// # Panics
    ///
    /// If `secs` is NaN.
    #[track_caller]
    pub fn tween<F: FnMut(f32)>(&mut self, secs: impl Seconds, step: F) -> TimelineTween<'_, F> {
        TimelineTween {
            length: observer::note_length(Call::TimelineTween, length_of(secs, "Timeline::tween")),
            timeline: self,
            frames: EachFrame::new(),
            has_looked: false,
            step,
        }
    }
}

/// The future of [`Timeline::tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct TimelineTween<'a, F> {
    timeline: &'a mut Timeline,
    frames: EachFrame,
    length: u64,
    has_looked: bool,
    step: F,
}

impl<F> Unpin for TimelineTween<'_, F> {}

impl<F: FnMut(f32)> Future for TimelineTween<'_, F> {
    type Output = Duration;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Duration> {
        let this = self.get_mut();
        let mut start = Start::new(WaitKind::Tween, true);
        if this.frames.is_fresh() {
            this.timeline.start(start.kind);
            start.clock = this.timeline.clock();
        }
        let (from, to) = (
            this.timeline.deadline(0),
            this.timeline.deadline(this.length),
        );
        ready!(this.frames.poll(cx.waker(), start, |clock| {
            let now = clock.read().now;
            let has_ended = now >= to && (this.length != 0 || this.has_looked);
            this.has_looked = true;
            (this.step)(match has_ended {
                true => 1.0,
                false => share_before_end(now.saturating_sub(from), this.length),
            });
            has_ended.then_some(())
        }));
        Poll::Ready(this.timeline.pass(this.length))
    }
}

impl<F: FnMut(f32)> FusedFuture for TimelineTween<'_, F> {
    fn is_terminated(&self) -> bool {
        self.frames.is_terminated()
    }
}

opaque_debug!(TimelineTween<'a, F>);
