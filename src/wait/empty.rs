//! Waits for a scope's coroutines to end.

use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;

use crate::runtime::poller::Poller;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;
use crate::values::{Site, WaitKind};

/// The future of [`Scope::wait_empty`](crate::Scope::wait_empty).
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct WaitEmpty {
    /// The scope that is to become empty. `None` once the wait has ended.
    scope: Option<Rc<Node>>,
    waiter: Waiter,
    site: Site,
}

impl WaitEmpty {
    #[track_caller]
    pub(crate) fn new(scope: Rc<Node>) -> Self {
        Self {
            scope: Some(scope),
            waiter: Waiter::IDLE,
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
        let poller = Poller::new(cx.waker(), kind, this.site);
        let look = || scope.is_empty().then_some(());
        ready!(poller.poll_until(&mut this.waiter, || scope.empty_waiters(), look));
        this.scope = None;
        Poll::Ready(())
    }
}

impl Drop for WaitEmpty {
    fn drop(&mut self) {
        // A plain scope has no list of waiters, and asking for the list would allocate one.
        if let Some(scope) = self.scope.as_ref().filter(|scope| !scope.is_plain()) {
            self.waiter.leave(scope.empty_waiters());
        }
    }
}

impl FusedFuture for WaitEmpty {
    fn is_terminated(&self) -> bool {
        self.scope.is_none()
    }
}

opaque_debug!(WaitEmpty);
