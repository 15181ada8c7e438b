//! `cx.until` and `cx.each_frame`, which look at the world once a frame.
//!
//! The closure of `cx.until` may borrow from its coroutine, so only that coroutine can call it. A
//! visit therefore resumes the coroutine for each check. The closure of `cx.each_frame` owns what it
//! uses. A visit calls that closure directly, and resumes the coroutine only at the end.

use std::cell::Cell;
use std::mem;
use std::panic::Location;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{self, Poll, ready};

use futures::future::FusedFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::{recall, write_record};
use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::save::Saveable;
use crate::save::format::entry::Entry;
use crate::save::script::context::Context;
use crate::save::script::cx::Cx;
use crate::save::script::journal::Mode;
use crate::save::script::registry::{AnyWatcher, Shared, Watcher};
use crate::state::borrow_state;
use crate::values::{Site, WaitKind};

/// The future of [`Cx::until`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Until<S, F> {
    cx: Cx<S>,
    site: Site,
    /// The condition has been checked at least once.
    has_checked: bool,
    /// `None` once it has ended.
    open: Option<(Rc<Shared<Condition>>, F)>,
}

/// A `cx.until` shares only its wait with the registry.
struct Condition;

impl Watcher for Condition {}

impl<S: Saveable, F> Until<S, F> {
    #[track_caller]
    pub(in crate::save) fn new(cx: Cx<S>, condition: F) -> Self {
        let site = Location::caller();
        let context = cx.context("cx.until", site);
        context.note(Entry::Until, site);
        let open = Some((context.registry.add_numbered(Condition), condition));
        Self {
            cx,
            site,
            has_checked: false,
            open,
        }
    }
}

impl<S, F> Unpin for Until<S, F> {}

impl<S: Saveable, F: Fn(&S::World) -> bool> Future for Until<S, F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let Some((shared, condition)) = &this.open else {
            polled_after_its_end("cx.until")
        };
        ready!(shared.poll_wake(cx.waker(), WaitKind::Until));
        let context = this.cx.context("cx.until", this.site);
        let poller = Poller::new(cx.waker(), WaitKind::Until, this.site);
        let is_first = !this.has_checked;
        ready!(shared.may_check(&poller, is_first));
        this.has_checked = true;
        if !is_first {
            context.registry.count_check();
        }
        let holds = || borrow_state(|world: &mut S::World| condition(world));
        if !check(&context, shared.number, this.site, holds) {
            shared.polled_in.set(context.scope.shown().frame);
            if is_first {
                context
                    .registry
                    .watch_each_frame(Rc::downgrade(shared) as _);
            }
            return shared.suspend(&poller);
        }
        if is_first {
            poller.count_instant();
        }
        this.open = None;
        Poll::Ready(())
    }
}

/// Whether the wait with this `number` ends now. Live play asks `holds`, and a replay asks the journal.
fn check(context: &Context, number: u64, site: Site, holds: impl FnOnce() -> bool) -> bool {
    let end = Entry::UntilEnded(number);
    context.journal.borrow_mut().end_effects();
    match context.mode() {
        Mode::Live if context.in_closure(holds) => {
            context.note(end, site);
            true
        }
        Mode::Replaying => {
            let is_end = |found: Entry| (found == end).then_some(());
            context.journal.borrow_mut().read_if(is_end).is_some()
        }
        Mode::Live | Mode::Off => false,
    }
}

impl<S: Saveable, F: Fn(&S::World) -> bool> FusedFuture for Until<S, F> {
    fn is_terminated(&self) -> bool {
        self.open.is_none()
    }
}

/// The future of [`Cx::each_frame`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct EachFrame<S, T> {
    cx: Cx<S>,
    site: Site,
    /// The closure has had its first call, which the future makes itself.
    has_begun: bool,
    /// `None` once it has ended.
    shared: Option<Rc<Shared<AnySeeker<T>>>>,
    /// The same allocation as `shared`, for the registry.
    as_watcher: Weak<AnyWatcher>,
}

/// The closure of a `cx.each_frame`, and what the closure has found.
struct Seeker<T, F: ?Sized> {
    site: Site,
    found: Cell<Option<T>>,
    /// Borrows the world, and calls the game's closure.
    seek: F,
}

type AnySeeker<T> = Seeker<T, dyn Fn() -> Option<T>>;

impl<T: Serialize + DeserializeOwned, F: Fn() -> Option<T> + ?Sized> Watcher for Seeker<T, F> {
    fn look(&self, _: u64, _: u64) -> bool {
        (self.seek)()
            .map(|found| self.found.set(Some(found)))
            .is_some()
    }

    /// Journals the value that `look` has found. A replay takes the value from the journal.
    fn before_wake(&self, context: &Context, _: u64) {
        self.found.set(match self.found.take() {
            Some(found) => Some(write_record(context, self.site, || found)),
            None => match recall(context, self.site) {
                Poll::Ready(value) => Some(value),
                Poll::Pending => None,
            },
        });
    }
}

impl<S: Saveable, T: Serialize + DeserializeOwned + 'static> EachFrame<S, T> {
    #[track_caller]
    pub(in crate::save) fn new(
        cx: Cx<S>,
        effect: impl Fn(&mut S::World) -> Option<T> + 'static,
    ) -> Self {
        let site = Location::caller();
        let context = cx.context("cx.each_frame", site);
        context.note(Entry::EachFrame, site);
        let shared = context.registry.add_numbered(Seeker {
            site,
            found: Cell::new(None),
            seek: move || borrow_state(|world| effect(world)),
        });
        Self {
            cx,
            site,
            has_begun: false,
            as_watcher: Rc::downgrade(&shared) as _,
            shared: Some(shared),
        }
    }
}

impl<S, T> Unpin for EachFrame<S, T> {}

impl<S: Saveable, T: Serialize + DeserializeOwned> Future for EachFrame<S, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<T> {
        let this = self.get_mut();
        let Some(shared) = &this.shared else {
            polled_after_its_end("cx.each_frame")
        };
        ready!(shared.poll_wake(cx.waker(), WaitKind::EachFrame));
        let poller = Poller::new(cx.waker(), WaitKind::EachFrame, this.site);
        ready!(shared.may_check(&poller, !this.has_begun));
        if !mem::replace(&mut this.has_begun, true) {
            let context = this.cx.context("cx.each_frame", this.site);
            if check(&context, shared.number, this.site, || {
                shared.body.look(0, 0)
            }) {
                shared.body.before_wake(&context, shared.number);
                poller.count_instant();
            } else {
                shared.polled_in.set(context.scope.shown().frame);
                context.registry.watch_each_frame(this.as_watcher.clone());
            }
        }
        let Some(found) = shared.body.found.take() else {
            return shared.suspend(&poller);
        };
        this.shared = None;
        Poll::Ready(found)
    }
}

impl<S: Saveable, T: Serialize + DeserializeOwned> FusedFuture for EachFrame<S, T> {
    fn is_terminated(&self) -> bool {
        self.shared.is_none()
    }
}

debug_by_site!(Until<S, F>);
debug_by_site!(EachFrame<S, T>);
