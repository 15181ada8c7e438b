//! The one type of all streams.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use corotick::{Signal, Subscription, plugin};
use futures::future::{FusedFuture, LocalBoxFuture};
use futures::stream::{FusedStream, Stream};

use crate::failure::Site;

/// The stream of [`messages`](crate::messages), [`events`](crate::events),
/// [`entity_events`](crate::entity_events) or [`changes`](crate::changes).
///
/// It listens from that call until it is dropped. It is a `futures::Stream`, but needs no import.
/// A skip does not hurry while a script in its scene awaits one.
#[must_use = "a stream only gathers values unless you read them"]
pub struct ScriptStream<T> {
    values: Subscription<T>,
    /// Looks for values, and emits them, when the stream is polled.
    look: Option<LocalBoxFuture<'static, ()>>,
    _guard: Option<Box<dyn Any>>,
}

impl<T: Clone> ScriptStream<T> {
    /// A stream whose waits hold skips back. Snapshots show them at `site`.
    pub(crate) fn new(signal: &Signal<T>, site: Site) -> Self {
        Self::of(plugin::subscribe_to_engine(signal, site))
    }

    pub(super) fn of(values: Subscription<T>) -> Self {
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

    /// Has `guard` dropped with the stream.
    pub(super) fn holding(self, guard: impl Any) -> Self {
        let _guard = Some(Box::new(guard) as _);
        Self { _guard, ..self }
    }

    #[inline(never)]
    fn poll_look(&mut self, cx: &mut Context<'_>) {
        self.look.take_if(|look| look.as_mut().poll(cx).is_ready());
    }

    /// Waits for the next value, or gives `None` once the stream has ended.
    ///
    /// Dropping this wait, as a lost race does, loses no value.
    #[expect(clippy::should_implement_trait, reason = "it is a stream's `next`")]
    pub fn next(&mut self) -> NextValue<'_, T> {
        NextValue(self)
    }
}

impl<T> Unpin for ScriptStream<T> {}

impl<T: Clone> Stream for ScriptStream<T> {
    type Item = T;

    // A script under `unless(stream.next(), ..)` polls this at each resume, nearly always in vain.
    #[inline(always)]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        if self.look.is_some() {
            self.poll_look(cx);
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
#[derive(Debug)]
pub struct NextValue<'a, T>(&'a mut ScriptStream<T>);

impl<T: Clone> Future for NextValue<'_, T> {
    type Output = Option<T>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        Pin::new(&mut *self.0).poll_next(cx)
    }
}

impl<T: Clone> FusedFuture for NextValue<'_, T> {
    fn is_terminated(&self) -> bool {
        self.0.is_terminated()
    }
}

impl<T> Drop for NextValue<'_, T> {
    /// After a lost race, the stream must not go on holding a skip back.
    fn drop(&mut self) {
        plugin::stop_waiting(&mut self.0.values);
    }
}
