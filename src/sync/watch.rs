//! A value that coroutines wait on.

use std::cell::RefCell;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use futures::future::FusedFuture;

use crate::observer::{self, Call};
use crate::runtime::limits::instant;
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::list::WaitList;
use crate::runtime::wait::target::fire_all;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};
use crate::wait::opaque_debug;

/// A value that scripts wait on without polling it. Clones share the value.
///
/// ```
/// # use corotick::{Executor, Watch};
/// let (mut executor, keys) = (Executor::new(), Watch::new(0));
/// let gate = executor.spawn(keys.until(|&keys| keys >= 2));
/// for is_open in [false, true] {
///     keys.update(|keys| *keys += 1);
///     executor.tick(0.1);
///     assert_eq!(gate.is_done(), is_open);
/// }
/// ```
pub struct Watch<T>(Rc<Shared<T>>);

struct Shared<T> {
    value: RefCell<T>,
    waiting: WaitList,
}

impl<T> Shared<T> {
    #[track_caller]
    fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        let Ok(value) = self.value.try_borrow() else {
            panic!("a `Watch` was read inside its own `update`")
        };
        read(&value)
    }
}

/// Fires a watch's waits when this guard is dropped, so that they also look again after a change
/// that panicked half-way.
struct WakeAll<'a>(&'a WaitList);

impl Drop for WakeAll<'_> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            instant::stamp();
            fire_all(self.0);
        }
    }
}

impl<T> Watch<T> {
    /// A watch that nobody waits on. It belongs to no executor.
    pub fn new(value: T) -> Self {
        Self(Rc::new(Shared {
            value: RefCell::new(value),
            waiting: WaitList::default(),
        }))
    }

    /// A copy of the value.
    ///
    /// # Panics
    ///
    /// Inside this watch's [`update`](Self::update).
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.0.read(T::clone)
    }

    /// Replaces the value, and queues the waiting coroutines to test the new value. None of them
    /// runs inside this call.
    ///
    /// # Panics
    ///
    /// Inside this watch's [`update`](Self::update), or a test of its [`until`](Self::until).
    #[track_caller]
    pub fn set(&self, value: T) {
        self.update(|old| mem::replace(old, value));
    }

    /// Changes the value in place. Otherwise like [`set`](Self::set).
    #[track_caller]
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let _wake_all = WakeAll(&self.0.waiting);
        let Ok(mut value) = self.0.value.try_borrow_mut() else {
            panic!("a `Watch` was changed inside its own `update`, or a test of its `until`")
        };
        change(&mut value)
    }

    /// Waits until `test` holds for the value, which may be at once. It costs nothing in between.
    ///
    /// The value is tested again when the waiting coroutine resumes after a change. So the wait
    /// misses a value that has been replaced by then. To hear of every value, use a
    /// [`Signal`](crate::Signal).
    #[track_caller]
    pub fn until<F: FnMut(&T) -> bool>(&self, test: F) -> WatchUntil<T, F> {
        observer::note(Call::WatchUntil);
        WatchUntil {
            watch: Some(Rc::clone(&self.0)),
            waiter: Waiter::IDLE,
            site: Location::caller(),
            test,
        }
    }
}

impl<T> Clone for Watch<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T: Default> Default for Watch<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug> fmt::Debug for Watch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.value.try_borrow() {
            Ok(value) => f.debug_tuple("Watch").field(&*value).finish(),
            Err(_) => f.write_str("Watch(<being updated>)"),
        }
    }
}

/// The future of [`Watch::until`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WatchUntil<T, F> {
    /// `None` once the wait has ended.
    watch: Option<Rc<Shared<T>>>,
    waiter: Waiter,
    site: Site,
    test: F,
}

impl<T, F> Unpin for WatchUntil<T, F> {}

impl<T, F: FnMut(&T) -> bool> Future for WatchUntil<T, F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        if this.waiter.is_asleep_for(cx.waker()) {
            return Poll::Pending;
        }
        let Some(watch) = &this.watch else {
            polled_after_its_end(WaitKind::Watch)
        };
        let poller = Poller::new(cx.waker(), WaitKind::Watch, this.site);
        let look = || watch.read(&mut this.test).then_some(());
        ready!(poller.poll_until(&mut this.waiter, || &watch.waiting, look));
        this.watch = None;
        Poll::Ready(())
    }
}

impl<T, F> Drop for WatchUntil<T, F> {
    fn drop(&mut self) {
        if let Some(watch) = &self.watch {
            self.waiter.leave(&watch.waiting);
        }
    }
}

impl<T, F: FnMut(&T) -> bool> FusedFuture for WatchUntil<T, F> {
    fn is_terminated(&self) -> bool {
        self.watch.is_none()
    }
}

opaque_debug!(WatchUntil<T, F>);
