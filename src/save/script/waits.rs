//! The futures through which a script learns of the world.

use std::any::{Any, type_name};
use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker, ready};

use futures::future::FusedFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runtime::poller::Poller;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::target::fire;
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{Place, State, Wait, order};
use crate::save::Saveable;
use crate::save::format::entry::Entry;
use crate::save::format::record;
use crate::save::script::context::Context;
use crate::save::script::cx::Cx;
use crate::save::script::journal::Mode;
use crate::save::script::registry::Listener;
use crate::state::borrow_state;
use crate::values::{Site, WaitKind};

/// The future of [`Cx::record`].
#[must_use = "nothing is read unless you `.await` this"]
pub struct Record<S, F> {
    cx: Cx<S>,
    site: Site,
    /// `None` once it has ended.
    read: Option<F>,
}

impl<S, F> Record<S, F> {
    #[track_caller]
    pub(super) fn new(cx: Cx<S>, read: F) -> Self {
        let (site, read) = (Location::caller(), Some(read));
        Self { cx, site, read }
    }
}

impl<S, F> Unpin for Record<S, F> {}

impl<S: Saveable, T, F> Future for Record<S, F>
where
    F: Fn(&mut S::World) -> T,
    T: Serialize + DeserializeOwned,
{
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<T> {
        let Some(read) = &self.read else {
            polled_after_its_end("cx.record")
        };
        let (context, site) = (self.cx.context("cx.record", self.site), self.site);
        let value = match context.mode() {
            Mode::Live => write_record(&context, site, || borrow_state(read)),
            _ => ready!(recall(&context, site)),
        };
        self.read = None;
        Poll::Ready(value)
    }
}

/// Reads a value from the world, and writes the value to the journal.
fn write_record<T: Serialize + DeserializeOwned>(
    context: &Context,
    site: Site,
    read: impl FnOnce() -> T,
) -> T {
    let (tokens, value) = context
        .in_closure(|| record::encode(&read()))
        .unwrap_or_else(|error| {
            let name = type_name::<T>();
            panic!("`cx.record` at {site} cannot write a `{name}` and read it back: {error}")
        });
    context.note(Entry::Record(&tokens), site);
    value
}

/// Takes a recorded value from the journal. If the journal has no such value, the replay has
/// diverged, and the coroutine stops here for good.
fn recall<T: Serialize + DeserializeOwned>(context: &Context, site: Site) -> Poll<T> {
    // The entry is copied, because reading a value runs the game's code, which may use the journal.
    let copy = |found: Entry| {
        let mut bytes = Vec::new();
        found.is_record().then(|| found.append_to(&mut bytes))?;
        Some(bytes)
    };
    let bytes = (context.journal.borrow_mut()).answer(Entry::Record(&[]), site, copy);
    let entry = bytes.as_deref().and_then(Entry::split_from);
    match entry.map(|(entry, _)| context.in_closure(|| record::decode(entry))) {
        Some(Ok(value)) => return Poll::Ready(value),
        Some(Err(error)) => context.journal.borrow_mut().diverge(format!(
            "the value that was saved for `cx.record` at {site} is no `{}`: {error}",
            type_name::<T>()
        )),
        None => {}
    }
    Poll::Pending
}

impl<S, F> FusedFuture for Record<S, F>
where
    Self: Future,
{
    fn is_terminated(&self) -> bool {
        self.read.is_none()
    }
}

/// The future of [`Cx::until`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Until<S, F> {
    cx: Cx<S>,
    site: Site,
    /// The number by which the journal identifies this wait.
    number: u64,
    /// The wait's rank among the `until`s, which is fixed at its first check. A replay leaves out
    /// some of the later checks, so they must not change the rank.
    place: Option<u64>,
    waiter: Waiter,
    /// `None` once it has ended.
    condition: Option<F>,
}

impl<S: Saveable, F> Until<S, F> {
    #[track_caller]
    pub(super) fn new(cx: Cx<S>, condition: F) -> Self {
        let site = Location::caller();
        let context = cx.context("cx.until", site);
        context.note(Entry::Until, site);
        Self {
            cx,
            site,
            number: context.registry.next_number(),
            place: None,
            waiter: Waiter::IDLE,
            condition: Some(condition),
        }
    }
}

impl<S, F> Unpin for Until<S, F> {}

impl<S: Saveable, F: Fn(&S::World) -> bool> Future for Until<S, F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let Some(condition) = &this.condition else {
            polled_after_its_end("cx.until")
        };
        if !this.waiter.is_idle() {
            ready!(this.waiter.poll(cx.waker(), WaitKind::Until));
        }
        let context = this.cx.context("cx.until", this.site);
        let poller = Poller::new(cx.waker(), WaitKind::Until, this.site);
        let is_first = this.place.is_none();
        ready!(poller.may_check(&mut this.waiter, is_first));
        if !is_first {
            context.registry.count_check();
        }
        let holds = || borrow_state(|world: &mut S::World| condition(world));
        if !check(&context, Entry::UntilEnded(this.number), this.site, holds) {
            let place = *this.place.get_or_insert_with(order::next);
            (this.waiter).start(poller.listen_as(context.registry.checked(), place));
            return Poll::Pending;
        }
        if is_first {
            poller.count_instant();
        }
        this.condition = None;
        Poll::Ready(())
    }
}

/// Whether the condition holds. In a replay, whether the journal has `end` next.
fn check(context: &Context, end: Entry, site: Site, holds: impl FnOnce() -> bool) -> bool {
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
        self.condition.is_none()
    }
}

/// The future of [`Cx::event`].
#[must_use = "a listener does nothing unless you `.await` it"]
pub struct Listen<E> {
    site: Site,
    /// `None` once it has ended.
    mailbox: Option<Rc<Mailbox<E, Filter<E>>>>,
}

type Filter<E> = dyn Fn(&E) -> bool;

/// What a `Listen` shares with the registry.
struct Mailbox<E, F: ?Sized> {
    /// The event, from when the listener hears it until the future is polled.
    event: Cell<Option<E>>,
    waiter: RefCell<Waiter>,
    filter: F,
}

impl<E: Clone + 'static> Listen<E> {
    pub(super) fn new(
        context: &Context,
        filter: impl Fn(&E) -> bool + 'static,
        site: Site,
    ) -> Self {
        context.note(Entry::Listen, site);
        let mailbox = Rc::new(Mailbox {
            event: Cell::new(None),
            waiter: RefCell::new(Waiter::IDLE),
            filter,
        });
        context.registry.add_listener(Rc::downgrade(&mailbox) as _);
        let mailbox = Some(mailbox as _);
        Self { site, mailbox }
    }
}

impl<E: Clone + 'static, F: Fn(&E) -> bool> Listener for Mailbox<E, F> {
    fn wants(&self, event: &dyn Any) -> bool {
        event.downcast_ref().is_some_and(&self.filter)
    }

    fn hear(&self, event: &dyn Any) {
        self.event.set(event.downcast_ref().cloned());
        let wait = self.waiter.borrow().wait().cloned();
        if let Some(wait) = wait.filter(|wait| wait.state() == State::Waiting(Place::List)) {
            fire(wait);
        }
    }
}

impl<E, F: ?Sized> Mailbox<E, F> {
    /// Events are delivered only between runs, so nothing else borrows `waiter` during a poll.
    fn poll(&self, waker: &Waker, site: Site) -> Poll<E> {
        let waiter = &mut *self.waiter.borrow_mut();
        if !waiter.is_idle() {
            ready!(waiter.poll(waker, WaitKind::Event));
        }
        let poller = Poller::new(waker, WaitKind::Event, site);
        ready!(poller.may_check(waiter, false));
        if let Some(event) = self.event.take() {
            return Poll::Ready(event);
        }
        let file = |wait: &Wait| wait.set_state(State::Waiting(Place::List));
        waiter.start(poller.begin(poller.scope(), file));
        Poll::Pending
    }
}

impl<E> Future for Listen<E> {
    type Output = E;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<E> {
        let Some(mailbox) = &self.mailbox else {
            polled_after_its_end(WaitKind::Event)
        };
        let event = ready!(mailbox.poll(cx.waker(), self.site));
        self.mailbox = None;
        Poll::Ready(event)
    }
}

impl<E> FusedFuture for Listen<E> {
    fn is_terminated(&self) -> bool {
        self.mailbox.is_none()
    }
}

macro_rules! debug_by_site {
    ($($name:ident<$($parameter:ident),*>),*) => {$(
        impl<$($parameter),*> fmt::Debug for $name<$($parameter),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} at {}", stringify!($name), self.site)
            }
        }
    )*};
}

debug_by_site!(Record<S, F>, Until<S, F>, Listen<E>);
