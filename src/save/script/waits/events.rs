//! `cx.event` and `cx.events`.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker, ready};

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::save::format::entry::Entry;
use crate::save::orders::shrink_after_burst;
use crate::save::script::context::Context;
use crate::save::script::registry::{Listener, Shared};
use crate::values::{Site, WaitKind};

/// The future of [`Cx::event`](crate::save::Cx::event).
#[must_use = "a listener does nothing unless you `.await` it"]
pub struct Listen<E> {
    site: Site,
    /// `None` once it has ended.
    mailbox: Option<AnyMailbox<E>>,
}

/// The stream of [`Cx::events`](crate::save::Cx::events). It never ends.
#[must_use = "a stream stops listening when it is dropped"]
pub struct Events<E> {
    site: Site,
    mailbox: AnyMailbox<E>,
}

type AnyMailbox<E> = Rc<Shared<Mailbox<E, dyn Fn(&E) -> bool>>>;

struct Mailbox<E, F: ?Sized> {
    /// The events that have been heard and not yet read, oldest first.
    heard: RefCell<VecDeque<E>>,
    is_stream: bool,
    filter: F,
}

impl<E: Clone + 'static, F: Fn(&E) -> bool> Listener for Mailbox<E, F> {
    fn wants(&self, event: &dyn Any) -> bool {
        event.downcast_ref().is_some_and(&self.filter)
    }

    fn hear(&self, event: &dyn Any) {
        let event = event.downcast_ref::<E>().cloned();
        self.heard.borrow_mut().extend(event);
    }

    fn is_stream(&self) -> bool {
        self.is_stream
    }

    fn unread(&self) -> usize {
        self.heard.borrow().len()
    }
}

/// Journals `call`, and begins to listen.
fn listen<E: Clone + 'static>(
    context: &Context,
    call: Entry,
    filter: impl Fn(&E) -> bool + 'static,
    site: Site,
) -> AnyMailbox<E> {
    context.note(call, site);
    context.registry.add_listener(Mailbox {
        heard: RefCell::default(),
        is_stream: call == Entry::ListenToAll,
        filter,
    })
}

fn poll_event<E>(mailbox: &AnyMailbox<E>, waker: &Waker, site: Site) -> Poll<E> {
    ready!(mailbox.poll_wake(waker, WaitKind::Event));
    let poller = Poller::new(waker, WaitKind::Event, site);
    ready!(mailbox.may_check(&poller, false));
    let mut heard = mailbox.body.heard.borrow_mut();
    let Some(event) = heard.pop_front() else {
        return mailbox.suspend(&poller);
    };
    shrink_after_burst(&mut heard, 8);
    Poll::Ready(event)
}

impl<E: Clone + 'static> Listen<E> {
    pub(in crate::save) fn new(
        context: &Context,
        filter: impl Fn(&E) -> bool + 'static,
        site: Site,
    ) -> Self {
        let mailbox = Some(listen(context, Entry::Listen, filter, site));
        Self { site, mailbox }
    }
}

impl<E> Future for Listen<E> {
    type Output = E;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<E> {
        let Some(mailbox) = &self.mailbox else {
            polled_after_its_end(WaitKind::Event)
        };
        let event = ready!(poll_event(mailbox, cx.waker(), self.site));
        self.mailbox = None;
        Poll::Ready(event)
    }
}

impl<E> FusedFuture for Listen<E> {
    fn is_terminated(&self) -> bool {
        self.mailbox.is_none()
    }
}

impl<E: Clone + 'static> Events<E> {
    pub(in crate::save) fn new(
        context: &Context,
        filter: impl Fn(&E) -> bool + 'static,
        site: Site,
    ) -> Self {
        let mailbox = listen(context, Entry::ListenToAll, filter, site);
        Self { site, mailbox }
    }
}

impl<E> Stream for Events<E> {
    type Item = E;

    fn poll_next(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<E>> {
        poll_event(&self.mailbox, cx.waker(), self.site).map(Some)
    }
}

impl<E> FusedStream for Events<E> {
    fn is_terminated(&self) -> bool {
        false
    }
}

debug_by_site!(Listen<E>);
debug_by_site!(Events<E>);
