//! The one type of all streams.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use corotick::Signal;
use corotick::plugin::{EngineStream, NextEvent};
use futures::future::{FusedFuture, LocalBoxFuture};
use futures::stream::{FusedStream, Stream};

use crate::failure::Site;

/// The stream of [`messages`](crate::messages), [`events`](crate::events),
/// [`entity_events`](crate::entity_events) or [`changes`](crate::changes).
///
/// The stream gathers values from its creation until it is dropped. It is a `futures::Stream`, but `next`
/// works without `StreamExt`. While a script awaits the stream, a [skip](corotick::Scope::skip) of that
/// script's scope plays at normal speed.
#[must_use = "a stream only gathers values unless you read them"]
pub struct ScriptStream<T> {
    values: EngineStream<T>,
    look: Look,
    _guard: Option<Box<dyn Any>>,
}

/// A future that looks for values, and emits them, when the stream is polled. It is `None` for a stream
/// that needs none, and once the future has ended.
type Look = Option<LocalBoxFuture<'static, ()>>;

/// This takes a clone of the waker, and not the `Context`. Otherwise the script into which
/// `NextValue::poll` is inlined would have to keep its `Context` on the stack instead of in registers. That
/// would slow down each of its resumes, even with a stream that has no `Look`.
#[cold]
#[inline(never)]
fn poll_look(look: &mut Look, waker: Waker) {
    let cx = &mut Context::from_waker(&waker);
    look.take_if(|look| look.as_mut().poll(cx).is_ready());
}

impl<T: Clone> ScriptStream<T> {
    /// A stream whose waits hold skips back. Snapshots show them at `site`.
    pub(crate) fn new(signal: &Signal<T>, site: Site) -> Self {
        Self::of(EngineStream::new(signal, site))
    }

    pub(super) fn of(values: EngineStream<T>) -> Self {
        Self {
            values,
            look: None,
            _guard: None,
        }
    }

    pub(super) fn fed_by(self, look: impl Future<Output = ()> + 'static) -> Self {
        let look = Some(Box::pin(look) as _);
        Self { look, ..self }
    }

    /// Keeps `guard` alive until the stream is dropped.
    pub(super) fn holding(self, guard: impl Any) -> Self {
        let _guard = Some(Box::new(guard) as _);
        Self { _guard, ..self }
    }

    /// Waits for the next value, or gives `None` once the stream has ended.
    ///
    /// Dropping this wait, as a lost race does, loses no value.
    #[expect(clippy::should_implement_trait, reason = "it is a stream's `next`")]
    pub fn next(&mut self) -> NextValue<'_, T> {
        NextValue {
            look: self.look.is_some().then_some(&mut self.look),
            value: self.values.next(),
        }
    }
}

impl<T> Unpin for ScriptStream<T> {}

impl<T: Clone> Stream for ScriptStream<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        if self.look.is_some() {
            poll_look(&mut self.look, cx.waker().clone());
        }
        Pin::new(&mut self.values).poll_next(cx)
    }
}

impl<T: Clone> FusedStream for ScriptStream<T> {
    fn is_terminated(&self) -> bool {
        self.values.is_terminated()
    }
}

impl<T> fmt::Debug for ScriptStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptStream").finish_non_exhaustive()
    }
}

/// The future of [`ScriptStream::next`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct NextValue<'a, T> {
    look: Option<&'a mut Look>,
    value: NextEvent<'a, T>,
}

impl<T: Clone> Future for NextValue<'_, T> {
    type Output = Option<T>;

    // A script under `unless(stream.next(), ..)` polls this at each resume, nearly always in vain.
    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        if let Some(look) = &mut self.look {
            poll_look(look, cx.waker().clone());
        }
        Pin::new(&mut self.value).poll(cx)
    }
}

impl<T: Clone> FusedFuture for NextValue<'_, T> {
    fn is_terminated(&self) -> bool {
        self.value.is_terminated()
    }
}

impl<T> fmt::Debug for NextValue<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextValue").finish_non_exhaustive()
    }
}
