//! Waits for a point in the frame.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::once::Once;
use crate::observer::{self, Unsaveable};
use crate::values::{Phase, WaitKind};

/// Waits until the host next calls [`run_phase`](crate::Executor::run_phase) with `phase`.
///
/// A coroutine that is paused at that time goes on waiting, for the first run of the phase after
/// its pause. A coroutine that has only been spawned is not waiting yet:
/// [flush](crate::Executor::flush) first.
///
/// ```
/// # use corotick::{Executor, Phase, wait_phase};
/// let mut executor = Executor::new();
/// let screenshot = executor.spawn(wait_phase(Phase::END_OF_FRAME));
/// executor.tick(1.0 / 60.0);
/// assert!(!screenshot.is_done());
/// executor.run_phase(Phase::END_OF_FRAME);
/// assert!(screenshot.is_done());
/// ```
#[track_caller]
pub fn wait_phase(phase: Phase) -> WaitPhase {
    observer::refuse(Unsaveable::Phase);
    WaitPhase(Once::new(phase))
}

/// The future of [`wait_phase`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitPhase(Once<Phase>);

impl Future for WaitPhase {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        (self.0).poll(cx.waker(), WaitKind::Phase, |poller, phase| {
            poller.phase(phase)
        })
    }
}

fused_by!(WaitPhase.0);
opaque_debug!(WaitPhase);
