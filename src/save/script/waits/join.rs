//! `cx.join`.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, ready};

use futures::future::FusedFuture;

use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::save::format::entry::Entry;
use crate::save::id::ScriptId;
use crate::save::script::context::Context;
use crate::save::script::registry::{Shared, Watcher};
use crate::values::{Site, WaitKind};

/// The future of [`Cx::join`](crate::save::Cx::join).
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Join {
    site: Site,
    /// `None` once it has ended.
    shared: Option<Rc<Shared<Joined>>>,
}

struct Joined {
    target: ScriptId,
    /// The script has been told that `target` has ended.
    has_ended: Cell<bool>,
}

impl Watcher for Joined {
    fn before_wake(&self, context: &Context, number: u64) {
        self.has_ended.set(true);
        context.registry.remove_join(self.target, number);
    }
}

impl Join {
    pub(in crate::save) fn new(context: &Context, target: ScriptId, site: Site) -> Self {
        context.note(Entry::Join, site);
        let has_ended = Cell::new(false);
        let shared = context.registry.add_numbered(Joined { target, has_ended });
        context.registry.add_join(target, shared.number);
        Self {
            site,
            shared: Some(shared),
        }
    }
}

impl Future for Join {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        let Some(shared) = &self.shared else {
            polled_after_its_end(WaitKind::ScriptEnd)
        };
        ready!(shared.poll_wake(cx.waker(), WaitKind::ScriptEnd));
        let poller = Poller::new(cx.waker(), WaitKind::ScriptEnd, self.site);
        ready!(shared.may_check(&poller, false));
        if !shared.body.has_ended.get() {
            return shared.suspend(&poller);
        }
        self.shared = None;
        Poll::Ready(())
    }
}

impl FusedFuture for Join {
    fn is_terminated(&self) -> bool {
        self.shared.is_none()
    }
}

debug_by_site!(Join);
