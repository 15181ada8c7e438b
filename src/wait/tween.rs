//! Animates over a length of time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;

use super::each_frame::{EachFrame, Start};
use super::timeline::Timeline;
use super::tolerance::shortened;
use crate::hint::unlikely;
use crate::observer::{self, Call};
use crate::time::{NEVER, Seconds, length_of, less_a_millionth};
use crate::values::WaitKind;

const JUST_BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// What the elapsed time is divided by to get a tween's share. The divisor is infinite for a tween
/// of no length and for an endless one, so that their share stays at 0 until they end.
#[inline]
fn divisor_for(length: u64) -> f64 {
    match length {
        0 | NEVER => f64::INFINITY,
        _ => length as f64,
    }
}

/// The share of its length that has passed, for a tween that has not ended. It is always below 1.
#[inline]
pub(crate) fn share_before_end(elapsed: u64, length: u64) -> f32 {
    // An `i64` becomes a float in one instruction, and a `u64` in six. Both give the same float.
    let share = match i64::try_from(elapsed | length) {
        Ok(_) if length != 0 => elapsed as i64 as f64 / length as i64 as f64,
        _ => elapsed as f64 / divisor_for(length),
    };
    (share as f32).min(JUST_BELOW_ONE)
}

/// How far a [`Tween`] has got.
struct Progress {
    /// The time of the tween's first look, or [`NEVER`] before that look.
    start: u64,
    length: u64,
    /// While less time than this has elapsed, the fast path applies: the tween has started, has not
    /// ended, and its elapsed time fits an `i64`. This is 0 before the first look.
    usual_until: u64,
    /// See [`divisor_for`].
    divisor: f64,
}

impl Progress {
    /// The share that has passed, or `None` once the tween has ended. The share stays below 1.0,
    /// because the end comes a millionth of the length early.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn share_at(&mut self, now: u64) -> Option<f32> {
        let elapsed = now.wrapping_sub(self.start);
        if unlikely(elapsed >= self.usual_until) {
            return self.share_at_slow(now);
        }
        // Converting an `i64` to a float is quicker than converting a `u64`.
        Some((elapsed as i64 as f64 / self.divisor) as f32)
    }

    #[cold]
    #[inline(never)]
    fn share_at_slow(&mut self, now: u64) -> Option<f32> {
        let lasts = shortened(self.length);
        let Some(elapsed) = now.checked_sub(self.start) else {
            // In the last millionth, the share could be rounded up to 1.0.
            let usual_until = less_a_millionth(self.length).min(i64::MAX as u64);
            (self.start, self.usual_until) = (now, usual_until);
            return Some(0.0);
        };
        (elapsed < lasts).then(|| share_before_end(elapsed, self.length))
    }
}

/// Calls `update` with the share of `secs` that has passed: 0.0 at once, and then once a frame.
///
/// Only the last call has exactly 1.0. That call comes in the tick in which
/// [`wait_seconds(secs)`](crate::wait_seconds) would end. Apply any easing inside `update`. A chain
/// of tweens loses part of a frame at each tween, and [`Timeline::tween`] does not.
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
pub fn tween<F: FnMut(f32)>(secs: impl Seconds, update: F) -> Tween<F> {
    let length = observer::note_length(Call::Tween, length_of(secs, "tween"));
    Tween {
        frames: EachFrame::new(),
        progress: Progress {
            start: NEVER,
            length,
            usual_until: 0,
            divisor: divisor_for(length),
        },
        update,
    }
}

/// The future of [`tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Tween<F> {
    frames: EachFrame,
    progress: Progress,
    update: F,
}

impl<F> Unpin for Tween<F> {}

impl<F: FnMut(f32)> Future for Tween<F> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (this, start) = (self.get_mut(), Start::new(WaitKind::Tween, false));
        this.frames.poll(cx.waker(), start, |clock| {
            let share = this.progress.share_at(clock.read().now);
            (this.update)(share.unwrap_or(1.0));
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
    /// A [`tween`] from the previous deadline to `secs` after it, so that a chain of tweens does
    /// not drift. Gives how long ago the new deadline was.
    ///
    /// The first call of `update` has the share that has passed already, which is 1.0 if the
    /// timeline is that far behind. Otherwise this is like [`wait`](Self::wait).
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
    pub fn tween<F: FnMut(f32)>(&mut self, secs: impl Seconds, update: F) -> TimelineTween<'_, F> {
        TimelineTween {
            length: observer::note_length(Call::TimelineTween, length_of(secs, "Timeline::tween")),
            timeline: self,
            frames: EachFrame::new(),
            has_looked: false,
            update,
        }
    }
}

/// The future of [`Timeline::tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct TimelineTween<'a, F> {
    timeline: &'a mut Timeline,
    frames: EachFrame,
    length: u64,
    /// Set once `update` has been called. A tween of no length does not end at its first call, so
    /// that it lasts a frame.
    has_looked: bool,
    update: F,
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
            this.timeline.beginning(this.length),
            this.timeline.deadline(this.length),
        );
        ready!(this.frames.poll(cx.waker(), start, |clock| {
            let now = clock.read().now;
            let has_ended = now >= to && (this.length != 0 || this.has_looked);
            this.has_looked = true;
            (this.update)(match has_ended {
                true => 1.0,
                false => share_before_end(now.saturating_sub(from), this.length),
            });
            has_ended.then_some(())
        }));
        Poll::Ready(this.timeline.add_ended_leg(this.length))
    }
}

impl<F: FnMut(f32)> FusedFuture for TimelineTween<'_, F> {
    fn is_terminated(&self) -> bool {
        self.frames.is_terminated()
    }
}

opaque_debug!(TimelineTween<'a, F>);
