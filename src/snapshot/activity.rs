//! What a coroutine is doing besides its waits.

use super::info::{CoroutineInfo, Snapshot};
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
            _ => Activity::Waiting,
        }
    }
}
