//! Which memory the run loops prefetch, a few resumes before they need it.

use crate::raw::Lookahead;
use crate::runtime::core::Core;
use crate::runtime::task::Record;
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::Entry;

/// Fewer scripts than this stay in the cache from frame to frame, with all that they point to.
const CROWD: usize = 2048;

/// For a wait whose coroutine is likely to wait for the next frame again.
pub(in crate::runtime) struct Mover;

/// For one whose coroutine is likely to begin a timer, which reads its scope.
pub(in crate::runtime) struct Sleeper;

/// For a long script inside a guard, whose wait each resume looks at. Asking for that wait too
/// saves a fifth of the time of a large crowd of such scripts.
pub(in crate::runtime) struct Guarded;

/// Whether these turns are those of a large crowd of guarded scripts, going by the first.
#[inline]
pub(in crate::runtime) fn are_guarded(core: &Core, turns: &[Entry]) -> bool {
    (turns.first()).is_some_and(|first| first.slot.scope().has_pooled_waits())
        && core.tree.coroutine_count() > CROWD
}

impl Lookahead<Record> for Mover {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<1>();
    }
}

impl Lookahead<Record> for Sleeper {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn far(wait: &Wait) {
        wait.prefetch::<2>();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn near(wait: &Wait) {
        wait.scope().prefetch();
    }
}

impl Lookahead<Record> for Guarded {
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
