//! Waits for a scope's coroutines to end.

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;

use crate::runtime::current::polled_after_its_end;
use crate::runtime::data::Node;
use crate::runtime::lists;
use crate::runtime::waiter::{Poller, Waiter};
use crate::values::{Site, WaitKind};

/// The future of [`Scope::wait_empty`](crate::Scope::wait_empty).
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitEmpty {
    /// `None` once it has ended.
    scope: Option<Rc<Node>>,
    waiter: Option<Waiter>,
    site: Site,
}

impl WaitEmpty {
    #[track_caller]
    pub(crate) fn new(scope: Rc<Node>) -> Self {
        Self {
            scope: Some(scope),
            waiter: None,
            site: Location::caller(),
        }
    }
}

impl Future for WaitEmpty {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (this, kind) = (self.get_mut(), WaitKind::ScopeEmpty);
        let Some(scope) = &this.scope else {
            polled_after_its_end(kind)
        };
        if let Some(waiter) = &this.waiter {
            ready!(waiter.poll(cx.waker(), kind));
        }
        let is_first_poll = this.waiter.take().is_none();
        this.waiter = Poller::with(cx.waker(), kind, this.site, |poller| {
            let pause = is_first_poll.then(|| poller.forced_pause()).flatten();
            if pause.is_some() || scope.busy.get() != 0 {
                return pause.or_else(|| Some(lists::emptiness(poller, scope)));
            }
            if is_first_poll {
                poller.count_instant_wait();
            }
            None
        });
        if this.waiter.is_some() {
            return Poll::Pending;
        }
        this.scope = None;
        Poll::Ready(())
    }
}

impl FusedFuture for WaitEmpty {
    fn is_terminated(&self) -> bool {
        self.scope.is_none()
    }
}

opaque_debug!(WaitEmpty);
