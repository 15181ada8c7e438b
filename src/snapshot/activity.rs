//! What a coroutine is doing besides its waits.

use super::info::{CoroutineInfo, Snapshot, WaitInfo};
use crate::values::Status;

/// The order is that of `ACTIVITIES` in `recorder/page/states.js`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Activity {
    /// The coroutine is suspended, and only its waits can wake it.
    Waiting,
    /// The snapshot was taken during a poll of the coroutine.
    Running,
    NotStarted,
    /// A limit has stopped the coroutine, so that a run could end.
    Deferred,
    /// The coroutine has been woken, and waits for a run or for the end of a pause.
    Woken,
    /// The coroutine is suspended with no wait, and nothing holds its waker.
    Stuck,
    /// The coroutine waits only for a semaphore, and took all of that semaphore's permits itself.
    StuckOnItself,
}

impl Snapshot {
    #[inline]
    pub(crate) fn activity_of(&self, coroutine: &CoroutineInfo) -> Activity {
        match coroutine.status {
            _ if coroutine.is_being_polled => Activity::Running,
            Status::Ready => Activity::NotStarted,
            _ if self.deferred.binary_search(&coroutine.id).is_ok() => Activity::Deferred,
            _ if coroutine.is_woken => Activity::Woken,
            _ if coroutine.waits.is_empty() => Activity::Stuck,
            _ if waits_for_own_permit(coroutine) => Activity::StuckOnItself,
            _ => Activity::Waiting,
        }
    }
}

#[inline]
fn waits_for_own_permit(coroutine: &CoroutineInfo) -> bool {
    let took_all = |wait: &WaitInfo| {
        (wait.permits.as_ref())
            .is_some_and(|it| !it.all.is_empty() && it.own().len() == it.all.len())
    };
    let mut waits = coroutine.waits.iter().filter(|wait| !wait.is_endless);
    waits.next().is_some_and(took_all) && waits.all(took_all)
}
