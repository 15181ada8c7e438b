//! `cx.tween`: a timer, and a closure that a visit calls in each frame until that timer is due.
//!
//! A visit sees only the frames of the script. If the script skips a scope of its own, that scope has
//! extra frames inside one step. While such a skip is on, the future therefore waits for each frame of
//! its scope, and calls the closure itself.

use std::cell::Cell;
use std::panic::Location;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{self, Poll, ready};

use futures::future::FusedFuture;

use crate::observer::{self, Call};
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;
use crate::save::Saveable;
use crate::save::script::context::Context;
use crate::save::script::cx::Cx;
use crate::save::script::journal::Mode;
use crate::save::script::registry::{AnyWatcher, Shared, Watcher};
use crate::state::borrow_state;
use crate::values::{Site, WaitKind};
use crate::wait::{share_before_end, shortened};

/// The future of [`Cx::tween`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Tween<S> {
    cx: Cx<S>,
    site: Site,
    /// Has a wait for the next frame while the tween's scope is being skipped.
    next_frame: Waiter,
    /// `None` once the tween has ended. Its waiter has the timer, from the first poll on.
    shared: Option<Rc<Shared<AnyAnimation>>>,
    /// The same allocation as `shared`, for the registry.
    as_watcher: Weak<AnyWatcher>,
}

struct Animation<F: ?Sized> {
    length: u64,
    /// The time of the first poll, and how long after that time the timer is due.
    start: Cell<u64>,
    lasts: Cell<u64>,
    /// The script's frame in which the future began to wait for its scope's next frame. In later
    /// frames the future calls the closure itself, so a visit must not.
    in_skip_since: Cell<Option<u64>>,
    /// Borrows the world, and calls the game's closure with a share.
    update: F,
}

type AnyAnimation = Animation<dyn Fn(f32)>;

impl<F: Fn(f32) + ?Sized> Animation<F> {
    /// Calls the closure, unless the timer is due at `now`. In that case the future makes the last
    /// call, when the timer ends.
    #[inline]
    fn update_before_end(&self, now: u64) {
        let elapsed = now.saturating_sub(self.start.get());
        if elapsed < self.lasts.get() {
            (self.update)(share_before_end(elapsed, self.length));
        }
    }
}

impl<F: Fn(f32)> Watcher for Animation<F> {
    fn look(&self, frame: u64, now: u64) -> bool {
        if self.in_skip_since.get().is_none_or(|since| since == frame) {
            self.update_before_end(now);
        }
        false
    }
}

impl<S: Saveable> Tween<S> {
    #[track_caller]
    pub(in crate::save) fn new(
        cx: Cx<S>,
        length: u64,
        effect: impl Fn(&mut S::World, f32) + 'static,
    ) -> Self {
        let site = Location::caller();
        cx.context("cx.tween", site);
        let animation = Animation {
            length: observer::note_length(Call::Tween, length),
            start: Cell::new(0),
            lasts: Cell::new(0),
            in_skip_since: Cell::new(None),
            update: move |share| borrow_state(|world| effect(world, share)),
        };
        let shared = Shared::new(0, animation);
        Self {
            cx,
            site,
            next_frame: Waiter::IDLE,
            as_watcher: Rc::downgrade(&shared) as _,
            shared: Some(shared),
        }
    }
}

/// Calls `update`, unless this is a replay.
#[inline]
fn if_live(context: &Context, update: impl FnOnce()) {
    if context.mode() == Mode::Live {
        context.in_closure(update);
    }
}

impl<S> Unpin for Tween<S> {}

impl<S: Saveable> Future for Tween<S> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let Some(shared) = &this.shared else {
            polled_after_its_end("cx.tween")
        };
        let (context, animation) = (this.cx.context("cx.tween", this.site), &shared.body);
        let poller = Poller::new(cx.waker(), WaitKind::Tween, this.site);
        let is_first = shared.waiter.borrow().is_idle();
        if is_first {
            ready!(poller.may_check(&mut this.next_frame, false));
            animation.start.set(poller.scope().read().now);
            animation.lasts.set(shortened(animation.length));
            let timer = poller.timer(poller.scope(), animation.lasts.get());
            shared.waiter.borrow_mut().start(timer);
            shared.polled_in.set(context.scope.shown().frame);
            context.registry.watch_each_frame(this.as_watcher.clone());
            if_live(&context, || (animation.update)(0.0));
        } else if shared.poll_wake(cx.waker(), WaitKind::Tween).is_ready() {
            if_live(&context, || (animation.update)(1.0));
            (this.shared, this.next_frame) = (None, Waiter::IDLE);
            return Poll::Ready(());
        }
        let Some(timer) = shared.open_wait() else {
            return Poll::Pending;
        };
        let (clock, next_frame) = (timer.scope(), &mut this.next_frame);
        if !next_frame.is_idle() {
            ready!(next_frame.poll(cx.waker(), WaitKind::Tween));
            if_live(&context, || animation.update_before_end(clock.read().now));
        }
        let frame = context.scope.shown().frame;
        (animation.in_skip_since).set(clock.is_skipping().then_some(frame));
        if clock.is_skipping() {
            next_frame.start(poller.next_frame(clock));
        }
        Poll::Pending
    }
}

impl<S: Saveable> FusedFuture for Tween<S> {
    fn is_terminated(&self) -> bool {
        self.shared.is_none()
    }
}

debug_by_site!(Tween<S>);
