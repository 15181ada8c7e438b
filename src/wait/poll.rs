//! Drives futures that never wake.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::FusedFuture;
use pin_project_lite::pin_project;

use super::each_frame::{EachFrame, Start};
use crate::observer::{self, Call};
use crate::runtime::limits::instant;
use crate::runtime::task::current::polled_after_its_end;
use crate::values::WaitKind;

/// Polls `future` once a frame, for futures that never wake, such as macroquad's loaders.
///
/// A future that does wake is also polled when it does.
///
/// ```
/// # use corotick::{Executor, frame, poll_every_frame};
/// # use std::{future::poll_fn, task::Poll};
/// let never_wakes = poll_fn(|_| if frame() < 3 { Poll::Pending } else { Poll::Ready(()) });
///
/// let mut executor = Executor::new();
/// executor.spawn(poll_every_frame(never_wakes));
/// while !executor.is_empty() {
///     executor.tick(1.0 / 60.0);
/// }
/// assert_eq!(executor.frame(), 3);
/// ```
#[track_caller]
pub fn poll_every_frame<F: IntoFuture>(future: F) -> PollEveryFrame<F::IntoFuture> {
    observer::note(Call::PollEveryFrame);
    PollEveryFrame {
        frames: EachFrame::new(),
        future: future.into_future(),
    }
}

pin_project! {
    /// The future of [`poll_every_frame`].
    #[must_use = "a wait does nothing unless you `.await` it"]
    pub struct PollEveryFrame<F> {
        frames: EachFrame,
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for PollEveryFrame<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if this.frames.is_terminated() {
            polled_after_its_end(WaitKind::PollEveryFrame);
        }
        let is_first_poll = this.frames.is_fresh();
        if is_first_poll && !instant::may_start_combinator(cx.waker()) {
            return Poll::Pending;
        }
        let poll = this.future.poll(cx);
        if poll.is_pending() {
            let start = Start::new(WaitKind::PollEveryFrame, false);
            let _always_pending = this.frames.poll(cx.waker(), start, |_| None::<()>);
        } else {
            this.frames.end();
            is_first_poll.then(instant::count_instant_combinator);
        }
        poll
    }
}

impl<F: Future> FusedFuture for PollEveryFrame<F> {
    fn is_terminated(&self) -> bool {
        self.frames.is_terminated()
    }
}

opaque_debug!(PollEveryFrame<F>);
