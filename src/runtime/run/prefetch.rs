//! Which memory the run loops ask the processor for, a few resumes before they need it.
//!
//! With many coroutines, a resume spends most of its time waiting for memory. So a loop shows each
//! wait to a [`Lookahead`] three times before resuming its coroutine: to `far`, to `midway` and to
//! `near`. Each of these may read what the one before it has asked for. Nothing here changes what
//! the loop does.

use crate::raw::Lookahead;
use crate::runtime::core::Core;
use crate::runtime::task::Record;
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::Entry;

/// Up to this many coroutines stay in the cache from frame to frame, with all that they point to.
const MANY_COROUTINES: usize = 2048;

/// For coroutines that are likely to wait for the next frame, which touches little memory.
pub(in crate::runtime) struct FrameWaitAhead;

/// For coroutines that are likely to begin a timer, which reads their scope too.
pub(in crate::runtime) struct TimerAhead;

/// For long scripts inside a *guard*: a wait that each resume polls again, such as `stop` in
/// `unless(stop, script)`. Asking for the guard's slot too saves a fifth of the time when there are
/// many such scripts.
pub(in crate::runtime) struct GuardAhead;

/// Whether [`GuardAhead`] is likely to pay for these turns. It guesses from the first: a guard
/// usually has a pooled slot, which its scope knows of.
#[inline]
pub(in crate::runtime) fn are_guarded(core: &Core, turns: &[Entry]) -> bool {
    (turns.first()).is_some_and(|first| first.slot.scope().has_pooled_waits())
        && core.tree.coroutine_count() > MANY_COROUTINES
}

impl Lookahead<Record> for FrameWaitAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<1>();
    }
}

impl Lookahead<Record> for TimerAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<2>();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(wait: &Wait) {
        wait.scope().prefetch();
    }
}

impl Lookahead<Record> for GuardAhead {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<5>();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn midway(wait: &Wait) {
        wait.scope().prefetch();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(wait: &Wait) {
        wait.scope().prefetch_guard();
    }
}
