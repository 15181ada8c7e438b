//! The stream in which an engine's plugin hands events to scripts.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use super::{Signal, Subscription};
use crate::raw::WakerRef;
use crate::runtime::wait::waiter::AsleepNote;
use crate::values::WaitKind;
use crate::wait::opaque_debug;

/// Like a [`Subscription`], for an engine's events, such as key presses or hits.
///
/// It is made for loops such as `unless(stream.next(), attack())`. When `attack()` wins, the coroutine
/// stops waiting for the stream. With a `Subscription` and `StreamExt::next`, the wait would stay
/// registered.
///
/// ```
/// # use corotick::{Executor, Signal, plugin::EngineStream, unless, wait_seconds};
/// # use std::panic::Location;
/// let (mut executor, hits) = (Executor::new(), Signal::<u32>::new());
/// let mut stream = EngineStream::new(&hits, Location::caller());
/// let mut enemy = executor.spawn(async move {
///     let mut attacks = 0;
///     while unless(stream.next(), wait_seconds(1.0)).await.is_some() {
///         attacks += 1;
///     }
///     attacks
/// });
/// (0..3).for_each(|_| _ = executor.tick(1.0));
/// hits.emit(5);
/// executor.flush();
/// assert_eq!(enemy.try_take(), Some(Ok(2)));
/// ```
#[must_use = "a stream only gathers values unless you read them"]
pub struct EngineStream<T> {
    values: Subscription<T>,
    /// True from the drop of a [`NextEvent`] that has muted the subscription's wait, until the next poll.
    /// "Guards" in `runtime/wait/waiter.rs` explains muting.
    is_muted: bool,
}

impl<T: Clone> EngineStream<T> {
    /// Subscribes to events that only the engine's own frames can cause.
    ///
    /// A coroutine that waits on the stream costs nothing per frame. While it waits, a
    /// [skip](crate::Scope::skip) of its scope plays at normal speed, and so does
    /// [`skip_with`](crate::Scope::skip_with). For example, a cutscene that awaits a key press still waits
    /// for the key. Snapshots show the wait as [`WaitKind::EngineEvent`], at `location`.
    pub fn new(signal: &Signal<T>, location: &'static Location<'static>) -> Self {
        Self::of(signal.subscribe_as(WaitKind::EngineEvent, location))
    }

    /// Like [`new`](Self::new), but a wait does not slow a skip down, and shows as [`WaitKind::Signal`]. It
    /// is for a stream that only interrupts other work, such as the news that an entity is gone.
    pub fn interrupting(signal: &Signal<T>, location: &'static Location<'static>) -> Self {
        Self::of(signal.subscribe_as(WaitKind::Signal, location))
    }

    fn of(values: Subscription<T>) -> Self {
        let is_muted = false;
        Self { values, is_muted }
    }

    /// Waits for the next value, or gives `None` once the signal is gone. Dropping the wait loses no value.
    #[expect(clippy::should_implement_trait, reason = "it is a stream's `next`")]
    pub fn next(&mut self) -> NextEvent<'_, T> {
        NextEvent {
            asleep: None,
            stream: self,
        }
    }

    /// Returns whether the muted wait goes on. If not, it has been given up.
    #[inline]
    fn unmute(&mut self, waker: &Waker) -> bool {
        self.is_muted = false;
        let (listener, tally) = (&mut self.values.listener, &self.values.tally);
        let goes_on = tally.is_reader(waker) && listener.waiter().unmute(waker);
        if !goes_on {
            listener.stop_waiting();
        }
        goes_on
    }
}

impl<T: Clone> Stream for EngineStream<T> {
    type Item = T;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        match self.is_muted && self.unmute(cx.waker()) {
            true => Poll::Pending,
            false => Pin::new(&mut self.values).poll_next(cx),
        }
    }
}

impl<T: Clone> FusedStream for EngineStream<T> {
    fn is_terminated(&self) -> bool {
        self.values.is_terminated()
    }
}

opaque_debug!(EngineStream<T>);

/// The future of [`EngineStream::next`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct NextEvent<'a, T> {
    /// What the last poll found. Nothing else can touch the wait while this future borrows the stream.
    asleep: Option<AsleepNote>,
    stream: &'a mut EngineStream<T>,
}

impl<T: Clone> NextEvent<'_, T> {
    /// A poll that may find a value.
    #[cold]
    #[inline(never)]
    fn poll_awake(&mut self, waker: WakerRef) -> Poll<Option<T>> {
        self.asleep = None;
        let poll = Pin::new(&mut *self.stream).poll_next(&mut Context::from_waker(&waker));
        self.asleep = self.stream.values.listener.waiter().note_asleep(&waker);
        poll
    }
}

impl<T: Clone> Future for NextEvent<'_, T> {
    type Output = Option<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        match &self.asleep {
            Some(note) if note.holds_for(cx.waker()) => Poll::Pending,
            _ => self.poll_awake(cx.waker().into()),
        }
    }
}

impl<T: Clone> FusedFuture for NextEvent<'_, T> {
    fn is_terminated(&self) -> bool {
        self.stream.is_terminated()
    }
}

impl<T> Drop for NextEvent<'_, T> {
    fn drop(&mut self) {
        let EngineStream { values, is_muted } = &mut *self.stream;
        *is_muted = values.listener.waiter().mute();
        if !*is_muted {
            values.listener.stop_waiting();
        }
    }
}

opaque_debug!(NextEvent<'a, T>);
