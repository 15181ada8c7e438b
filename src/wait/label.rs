//! Names a part of a script, for snapshots.

use std::borrow::Cow;
use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;
use pin_project_lite::pin_project;

use crate::runtime::limits::instant;
use crate::runtime::task::current::polled_after_its_end;
use crate::runtime::task::{OpenLabel, Task, current};
use crate::runtime::wait::order;
use crate::values::Name;

/// Runs `future`, and has [snapshots](crate::CoroutineInfo::labels) show `name` from the future's
/// first poll to its end. Coroutines that the future spawns do not inherit the label.
///
/// ```
/// # use corotick::{Executor, label, wait_seconds};
/// let mut executor = Executor::new();
/// executor.spawn(label("phase two", async {
///     label("slam", wait_seconds(1.0)).await;
/// }));
/// executor.tick(0.1);
/// assert!(executor.snapshot().to_string().contains("phase two > slam"));
/// ```
pub fn label<F: IntoFuture>(name: impl Into<Cow<'static, str>>, future: F) -> Label<F::IntoFuture> {
    Label {
        future: future.into_future(),
        tag: Some(Tag {
            name: name.into(),
            on: None,
        }),
    }
}

pin_project! {
    /// The future of [`label`].
    #[must_use = "a wait does nothing unless you `.await` it"]
    pub struct Label<F> {
        #[pin]
        future: F,
        // `None` once the future has ended.
        tag: Option<Tag>,
    }
}

crate::hot::thread_local_for_patches! {
    /// The number of the innermost label that is being polled, or 0 outside all labels.
    static INNERMOST: Cell<u64> = const { Cell::new(0) };
}

/// A label's entry in the list of labels of a coroutine. Dropping the tag removes the entry.
struct Tag {
    name: Name,
    /// The coroutine that last polled the label, and the number of the entry in that coroutine's
    /// list. `None` before the first poll.
    on: Option<(Task, u64)>,
}

impl Tag {
    /// Moves the entry to the list of `task`, unless it is there already. Returns the entry's
    /// number.
    fn put_on(&mut self, task: Task) -> u64 {
        if let Some((_, number)) = self.on.as_ref().filter(|(old, _)| *old == task) {
            return *number;
        }
        self.take_off();
        let number = order::next();
        task.extra().labels.push(OpenLabel {
            name: self.name.clone(),
            number,
            outer: INNERMOST.get(),
        });
        self.on = Some((task, number));
        number
    }

    fn take_off(&mut self) {
        if let Some((task, number)) = self.on.take() {
            let labels = &mut task.extra().labels;
            if let Ok(index) = labels.binary_search_by_key(&number, |label| label.number) {
                labels.remove(index);
            }
        }
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        self.take_off();
    }
}

impl<F: Future> Future for Label<F> {
    type Output = F::Output;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let Some(tag) = this.tag else {
            polled_after_its_end("label")
        };
        let is_first_poll = tag.on.is_none();
        if is_first_poll && !instant::may_start_combinator(cx.waker()) {
            return Poll::Pending;
        }
        let outer = INNERMOST.replace(tag.put_on(current::task_for("label")));
        let polled = this.future.poll(cx);
        INNERMOST.set(outer);
        let output = ready!(polled);
        *this.tag = None;
        is_first_poll.then(instant::count_instant_combinator);
        Poll::Ready(output)
    }
}

impl<F: Future> FusedFuture for Label<F> {
    fn is_terminated(&self) -> bool {
        self.tag.is_none()
    }
}

opaque_debug!(Label<F>);
