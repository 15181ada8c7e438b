//! `cx.record`, and how a value gets into the journal and out again.

use std::any::type_name;
use std::panic::Location;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use futures::future::FusedFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runtime::poller::Poller;
use crate::runtime::task::Task;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::wait::waiter::Waiter;
use crate::save::Saveable;
use crate::save::format::entry::Entry;
use crate::save::format::record;
use crate::save::format::record::refused::refuse_lent_type;
use crate::save::script::context::Context;
use crate::save::script::cx::Cx;
use crate::save::script::journal::Mode;
use crate::state::borrow_state;
use crate::values::{Site, WaitKind};

/// How many records one resume may make before the next one waits for a frame.
const RECORD_LIMIT: u32 = 1024;

/// The future of [`Cx::record`].
#[must_use = "nothing is read unless you `.await` this"]
pub struct Record<S, F> {
    cx: Cx<S>,
    site: Site,
    /// Has a wait for the next frame while the record is held back.
    waiter: Waiter,
    /// `None` once it has ended.
    read: Option<F>,
}

impl<S, F> Record<S, F> {
    #[track_caller]
    pub(in crate::save) fn new(cx: Cx<S>, read: F) -> Self {
        Self {
            cx,
            site: Location::caller(),
            waiter: Waiter::IDLE,
            read: Some(read),
        }
    }
}

impl<S, F> Unpin for Record<S, F> {}

impl<S: Saveable, T, F> Future for Record<S, F>
where
    F: Fn(&mut S::World) -> T,
    T: Serialize + DeserializeOwned,
{
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<T> {
        let this = self.get_mut();
        let Some(read) = &this.read else {
            polled_after_its_end("cx.record")
        };
        let (context, site) = (this.cx.context("cx.record", this.site), this.site);
        if !this.waiter.is_idle() {
            ready!(this.waiter.poll(cx.waker(), WaitKind::Record));
        }
        let poller = Poller::new(cx.waker(), WaitKind::Record, site);
        if is_held_back(&context, &poller.task) {
            context.note(Entry::RecordHeldBack, site);
            poller.task.report_as_deferred();
            this.waiter.start(poller.next_frame(poller.scope()));
            return Poll::Pending;
        }
        poller.task.core().limits.resumes.count_instant_work();
        let value = match context.mode() {
            Mode::Live => write_record(&context, site, || borrow_state(read)),
            _ => ready!(recall(&context, site)),
        };
        this.read = None;
        Poll::Ready(value)
    }
}

/// Whether a record of `task` must wait. A replay asks the journal instead of counting, because a
/// record never waited in saves of format 1.
#[inline]
fn is_held_back(context: &Context, task: &Task) -> bool {
    if context.mode() != Mode::Live {
        return context.journal.borrow().is_next(Entry::RecordHeldBack);
    }
    let (resume, (last, count)) = (task.resume_id(), context.records.get());
    let count = if resume == last {
        count.saturating_add(1)
    } else {
        1
    };
    context.records.set((resume, count));
    count > RECORD_LIMIT || task.is_cancelled_in_poll()
}

/// Reads a value from the world, and writes the value to the journal.
pub(super) fn write_record<T: Serialize + DeserializeOwned>(
    context: &Context,
    site: Site,
    read: impl FnOnce() -> T,
) -> T {
    let (tokens, value) = context
        .in_closure(|| {
            let value = read();
            refuse_lent_type(format_args!("at {site}, the recorded"), &value);
            record::encode(&value)
        })
        .unwrap_or_else(|error| {
            let name = type_name::<T>();
            panic!("`cx.record` at {site} cannot write a `{name}` and read it back: {error}")
        });
    context.note(Entry::Record(&tokens), site);
    value
}

/// Takes a recorded value from the journal. If the journal has no such value, the replay has
/// diverged, and the coroutine stops here for good.
pub(super) fn recall<T: Serialize + DeserializeOwned>(context: &Context, site: Site) -> Poll<T> {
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

debug_by_site!(Record<S, F>);
