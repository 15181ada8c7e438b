//! Spreads heavy work over frames.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::once::Once;
use crate::observer::{self, Unsaveable};
use crate::runtime::limits::{budget, instant};
use crate::runtime::task::current;
use crate::runtime::wait::waiter::Waiter;
use crate::values::WaitKind;

/// Goes on at once while this tick has [budget](crate::Executor::set_budget) left, and otherwise
/// waits in a queue for a later tick.
///
/// Call it before each piece of heavy work. The wall time from here to the end of the resume is
/// taken from the budget, which all callers share. Each tick lets at least one waiting coroutine
/// through.
///
/// ```
/// # use corotick::{Executor, yield_if_over_budget};
/// # fn generate(chunk: u32) {}
/// let mut executor = Executor::new();
/// executor.set_budget(0.004);
/// executor.spawn(async {
///     for chunk in 0..1000 {
///         yield_if_over_budget().await;
///         generate(chunk);
///     }
/// });
/// while !executor.is_empty() {
///     executor.tick(1.0 / 60.0);
/// }
/// ```
#[track_caller]
pub fn yield_if_over_budget() -> YieldIfOverBudget {
    observer::refuse(Unsaveable::Budget);
    YieldIfOverBudget(Once::new(()))
}

/// The future of [`yield_if_over_budget`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct YieldIfOverBudget(Once<()>);

impl Future for YieldIfOverBudget {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let was_queued = matches!(self.0, Once::Begun(_));
        if !was_queued && !instant::may_start_combinator(cx.waker()) {
            return Poll::Pending;
        }
        let poll = self.0.poll(cx.waker(), WaitKind::Budget, |poller, ()| {
            if !budget::try_spend(&poller.task) {
                return poller.budget();
            }
            instant::count_instant_combinator();
            Waiter::IDLE
        });
        if was_queued && poll.is_ready() {
            current::task().inspect(budget::charge);
        }
        poll
    }
}

fused_by!(YieldIfOverBudget.0);
opaque_debug!(YieldIfOverBudget);
