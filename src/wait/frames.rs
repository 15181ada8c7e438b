//! Waits that count frames.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::FusedFuture;

use super::once::Once;
use crate::hint::rarely;
use crate::observer::{self, Call};
use crate::raw::WakerRef;
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// Waits for the next frame of the coroutine's scope.
///
/// ```
/// # use corotick::{Executor, delta, next_frame};
/// let mut executor = Executor::new();
/// let mut walk = executor.spawn(async {
///     let mut x = 0.0;
///     while x < 10.0 {
///         next_frame().await;
///         x += 4.0 * delta();
///     }
///     x
/// });
/// while !walk.is_done() {
///     executor.tick(0.25);
/// }
/// assert_eq!(walk.try_take(), Some(Ok(10.0)));
/// ```
#[inline]
#[track_caller]
pub fn next_frame() -> NextFrame {
    observer::note(Call::NextFrame);
    NextFrame {
        waiter: Waiter::IDLE,
        site: Some(Location::caller()),
    }
}

/// Waits for `count` frames of the coroutine's scope, and for at least one.
///
/// Begun in frame 10, `wait_frames(3)` ends in frame 13. It costs nothing in between.
#[inline]
#[track_caller]
pub fn wait_frames(count: u64) -> WaitFrames {
    WaitFrames(Once::new(observer::note_length(Call::Frames, count)))
}

/// The future of [`next_frame`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct NextFrame {
    // This is not a `Once`, because changing the state of a `Once` takes more writes to memory. The
    // waiter is idle before the wait has begun, and after it has ended.
    waiter: Waiter,
    /// Where the wait was built. `None` once the wait has begun.
    site: Option<Site>,
}

/// The future of [`wait_frames`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitFrames(Once<u64>);

impl Future for NextFrame {
    type Output = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if !self.waiter.is_idle() {
            return self.waiter.poll(cx.waker(), KIND);
        }
        // This branch is rare only when a coroutine is being resumed. Directly after the call of
        // `next_frame()`, the compiler knows that the waiter is idle, and makes no test.
        rarely();
        let Some(site) = self.site.take() else {
            polled_after_its_end(KIND)
        };
        match Waiter::mark_next_frame(cx.waker(), KIND, site) {
            Some(waiter) => self.waiter.start(waiter),
            None => add_to_frame_list(&mut self.waiter, cx.waker().into(), site),
        }
        Poll::Pending
    }
}

const KIND: WaitKind = WaitKind::NextFrame;

/// The slow path of the first poll: adds the wait to the frame list now. The fast path only marks
/// the slot in the header, and the run loop lists the wait after the poll.
#[cold]
#[inline(never)]
fn add_to_frame_list(waiter: &mut Waiter, waker: WakerRef, site: Site) {
    let poller = Poller::new(&waker, KIND, site);
    waiter.start(poller.next_frame(poller.scope()));
}

impl FusedFuture for NextFrame {
    fn is_terminated(&self) -> bool {
        self.site.is_none() && self.waiter.is_idle()
    }
}

opaque_debug!(NextFrame);

impl Future for WaitFrames {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        (self.0).poll(cx.waker(), WaitKind::Frames, |poller, count| {
            poller.frames(count)
        })
    }
}

fused_by!(WaitFrames.0);
opaque_debug!(WaitFrames);
