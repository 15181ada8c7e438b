//! Events that coroutines wait for.

mod channel;
mod engine;
mod listener;
mod storm;
mod tally;

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use self::channel::{Channel, Link, Value};
pub use self::engine::{EngineStream, NextEvent};
use self::listener::Listener;
use self::tally::Tally;
use crate::observer::{self, Call};
use crate::raw::WakerRef;
use crate::runtime::task::current::polled_after_its_end;
use crate::values::{Site, WaitKind};
use crate::wait::opaque_debug;

/// An event with a value, for any number of listeners. Clones are the same signal.
///
/// Listening begins at the call to [`wait`](Self::wait) or [`subscribe`](Self::subscribe), not at
/// the first poll, and goes on through a pause. A value that nobody is listening for is dropped.
///
/// ```
/// # use corotick::{Executor, Signal};
/// let (mut executor, lever) = (Executor::new(), Signal::new());
/// let mut gate = executor.spawn(lever.wait());
/// lever.emit("up");
/// lever.emit("down");
/// executor.tick(0.1);
/// assert_eq!(gate.try_take(), Some(Ok(Some("up"))));
/// ```
pub struct Signal<T>(Rc<Channel<T>>);

impl<T: Clone> Signal<T> {
    /// A signal with no listeners. It belongs to no executor.
    pub fn new() -> Self {
        Self(Rc::new(Channel::new()))
    }

    /// Gives `value` to all listeners, and queues their coroutines in the order in which the
    /// listening began. No coroutine runs inside this call.
    ///
    /// # Panics
    ///
    /// In a storm of messages, as when subscribers keep passing what they hear on to each other. The
    /// panic ends the coroutine that emits, before the values use up all memory. It comes in two cases:
    ///
    /// - The frame has emitted a million values to subscribers, and the coroutine has itself emitted
    ///   over 1,024 since it was last resumed.
    /// - The frame has emitted two million values to subscribers in chain reactions: from coroutines
    ///   that were woken or spawned by coroutines that this frame had woken or spawned.
    ///
    /// Values that are emitted outside a coroutine never count.
    #[track_caller]
    pub fn emit(&self, value: T) {
        self.0.emit(value);
    }

    /// Whether a wait or a subscription would get a value that was emitted now.
    pub fn has_listeners(&self) -> bool {
        self.0.has_listeners()
    }

    /// Waits for the next value, or gives `None` once every clone of the signal is dropped.
    ///
    /// A loop around `wait` misses the values that are emitted before its coroutine has resumed. To
    /// hear every value, [`subscribe`](Self::subscribe).
    #[inline]
    #[track_caller]
    pub fn wait(&self) -> SignalWait<T> {
        observer::note(Call::SignalWait);
        SignalWait {
            listener: Listener::new(&self.0, Location::caller()),
            value: Some(self.0.next_value()),
        }
    }

    /// A stream of all values from now on, which ends once every clone of the signal is dropped.
    ///
    /// The stream stores the values that have not been read, however many there are.
    ///
    /// ```
    /// # use corotick::{Executor, Signal};
    /// use futures::StreamExt;
    ///
    /// let (mut executor, damage) = (Executor::new(), Signal::new());
    /// let mut hits = executor.spawn(damage.subscribe().collect::<Vec<_>>());
    /// damage.emit(3);
    /// damage.emit(4);
    /// drop(damage);
    /// executor.tick(0.1);
    /// assert_eq!(hits.try_take(), Some(Ok(vec![3, 4])));
    /// ```
    #[track_caller]
    pub fn subscribe(&self) -> Subscription<T> {
        self.subscribe_as(WaitKind::Signal, Location::caller())
    }

    /// A subscription whose waits are of `kind`, and are shown at `site`.
    #[inline]
    #[track_caller]
    fn subscribe_as(&self, kind: WaitKind, site: Site) -> Subscription<T> {
        observer::note(Call::Subscribe);
        let emitted = Rc::clone(self.0.emitted.get_or_init(Rc::default));
        Subscription {
            listener: Listener::new(&self.0, site),
            kind,
            link: self.0.last_link(),
            tally: Tally::new(emitted, site),
            has_ended: false,
        }
    }
}

impl<T: Clone> Default for Signal<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Signal<T> {
    fn clone(&self) -> Self {
        self.0.add_sender();
        Self(Rc::clone(&self.0))
    }
}

impl<T> Drop for Signal<T> {
    fn drop(&mut self) {
        self.0.remove_sender();
    }
}

opaque_debug!(Signal<T>);

/// The future of [`Signal::wait`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct SignalWait<T> {
    listener: Listener<T>,
    /// The cell that the next `emit` fills. `None` once the wait has ended.
    value: Option<Rc<Value<T>>>,
}

impl<T: Clone> Future for SignalWait<T> {
    type Output = Option<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let Self { listener, value } = &mut *self;
        if listener.is_asleep_for(cx.waker()) {
            return Poll::Pending;
        }
        let Some(awaited) = value else {
            polled_after_its_end(WaitKind::Signal)
        };
        ready!(match listener.poll(cx.waker(), awaited, || true) {
            Some(poll) => poll,
            None => listener.poll_slow(cx.waker().into(), &**awaited, WaitKind::Signal),
        });
        Poll::Ready(value.take().and_then(|value| listener.channel.read(value)))
    }
}

impl<T: Clone> FusedFuture for SignalWait<T> {
    fn is_terminated(&self) -> bool {
        self.value.is_none()
    }
}

opaque_debug!(SignalWait<T>);

/// The stream of [`Signal::subscribe`].
#[must_use = "a subscription only gathers values unless you read them"]
pub struct Subscription<T> {
    listener: Listener<T>,
    /// The link of the next value to read.
    link: Rc<Link<T>>,
    tally: Tally,
    /// Set once the stream has given `None`.
    has_ended: bool,
    /// `Signal`, or `EngineEvent` if a wait on the stream holds skips back.
    kind: WaitKind,
}

impl<T: Clone> Subscription<T> {
    /// The part of a poll that may find a value. If this were inlined, `StreamExt::next` would be
    /// too large to inline. That would slow down the common poll that finds nothing, as in
    /// `unless(hits.next(), ..)`.
    #[inline(never)]
    fn poll_awake(&mut self, waker: WakerRef) -> Poll<Option<T>> {
        ready!(match self
            .listener
            .poll(&waker, &self.link, || self.tally.is_usual(&waker))
        {
            Some(poll) => poll,
            None => self.poll_slow(waker),
        });
        self.tally.count_read();
        let value = self.listener.channel.read_link(&mut self.link);
        self.has_ended = value.is_none();
        Poll::Ready(value)
    }

    #[cold]
    #[inline(never)]
    fn poll_slow(&mut self, waker: WakerRef) -> Poll<()> {
        self.tally
            .note_reader(&waker, self.kind == WaitKind::Signal);
        self.listener.poll_slow(waker, &*self.link, self.kind)
    }
}

impl<T: Clone> Stream for Subscription<T> {
    type Item = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        match self.listener.is_asleep_for(cx.waker()) {
            true => Poll::Pending,
            false => self.poll_awake(cx.waker().into()),
        }
    }
}

impl<T: Clone> FusedStream for Subscription<T> {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}

opaque_debug!(Subscription<T>);
