//! The life of a wait that looks at something once a frame.

use std::panic::Location;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use crate::runtime::current::polled_after_its_end;
use crate::runtime::data::Node;
use crate::runtime::waiter::{Poller, Waiter};
use crate::values::{Site, WaitKind};

pub(super) struct EachFrame {
    site: Site,
    /// The clock of the first poll.
    clock: Option<Rc<Node>>,
    waiter: Option<Waiter>,
    has_ended: bool,
}

impl EachFrame {
    #[track_caller]
    pub fn new() -> Self {
        Self {
            site: Location::caller(),
            clock: None,
            waiter: None,
            has_ended: false,
        }
    }

    /// Calls `look` at the first poll and then once a frame, until it returns true.
    #[inline]
    pub fn poll(
        &mut self,
        cx: &Context<'_>,
        kind: WaitKind,
        look: impl FnOnce(&Node) -> bool,
    ) -> Poll<()> {
        if self.has_ended {
            polled_after_its_end(kind);
        }
        Waiter::end_if_usual(&mut self.waiter, cx.waker());
        if let Some(waiter) = &self.waiter {
            ready!(waiter.poll(cx.waker(), kind));
            self.waiter = None;
        }
        Poller::with(cx.waker(), kind, self.site, |poller| {
            let may_be_instant =
                self.clock.is_none() && matches!(kind, WaitKind::Until | WaitKind::While);
            let clock = (self.clock).get_or_insert_with(|| Rc::clone(&poller.task.scope));
            if may_be_instant {
                self.waiter = poller.forced_pause();
            }
            if self.waiter.is_some() {
                return Poll::Pending;
            }
            if !look(clock) {
                self.waiter = Some(Waiter::next_frame(poller, clock));
                return Poll::Pending;
            }
            if may_be_instant {
                poller.count_instant_wait();
            }
            self.end();
            Poll::Ready(())
        })
    }

    pub fn end(&mut self) {
        self.has_ended = true;
        self.clock = None;
        self.waiter = None;
    }

    pub fn is_terminated(&self) -> bool {
        self.has_ended
    }
}
