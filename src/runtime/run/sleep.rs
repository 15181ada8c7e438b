//! Support for a host that sleeps while the executor has nothing to do.
//!
//! [`next_wake`] says how long the host may sleep. The *wake hook* is a callback that tells the
//! host of work that comes up in the meantime, such as a spawn or a wake from another thread. The
//! hook is called only while it is *armed*, and a call disarms it. It is disarmed during a run, and
//! armed again when the run ends.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::pause::permission::blocker_of_turn;
use crate::runtime::run::Runner;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::extra_frames::has_extra_frames;
use crate::runtime::task::{bit, panics};
use crate::runtime::wait::next_frame::{FrameList, has_live_frame_wait};
use crate::time::NEVER;
use crate::values::NextWake;

/// Works out when the executor next needs a tick. The answer may be early, and is never late.
///
/// Frame, phase and budget waits that are found to be paused are moved to their scopes, as the next
/// run would do, so that the next call does not meet them again. Queued coroutines are not moved,
/// since they would lose their places.
pub(crate) fn next_wake(core: &Core) -> NextWake {
    let real_clock = core.tree.real_clock();
    if wants_a_frame(core, &real_clock) {
        return NextWake::NextFrame;
    }
    match first_timer(core, &real_clock) {
        NEVER => NextWake::Idle,
        due if due <= real_clock.read().now => NextWake::NextFrame,
        due => NextWake::After(Duration::from_nanos(due - real_clock.read().now)),
    }
}

/// The earliest time on the real clock at which a timer may have its turn, or [`NEVER`].
fn first_timer(core: &Core, real_clock: &Node) -> u64 {
    let due = core.tree.first_due(Axis::Time);
    let mut first = core.tree.root_due(Axis::Time);
    if !core.slow_paths.has(SlowPath::MayBeBlocked) || first <= due {
        return due;
    }
    // The first deadline is that of a `wait_real_seconds`. Unlike other timers, such a wait stays
    // filed while its scope is paused, so look for the first one that is not blocked.
    real_clock.for_each_timer(|deadline, wait| {
        if deadline < first && blocker_of_turn(wait).is_none() {
            first = deadline;
        }
    });
    first
}

/// Whether there is work for the very next tick, whatever its `dt`. A deadline in frames counts,
/// however far off it is, since only ticks bring it nearer.
fn wants_a_frame(core: &Core, real_clock: &Rc<Node>) -> bool {
    let has_work = |frame_list: &FrameList| {
        has_live_frame_wait(core, frame_list) || first_that_may_run(frame_list.budget()).is_some()
    };
    core.pool.inbox().has_mail()
        || core.guards.has_new()
        || core.panics.is_pending()
        || core.tree.first_due(Axis::Frames) != NEVER
        || has_work(core.tree.main_frame_list())
        || has_queued(core)
        || core.overdue.has_work()
        || real_clock.any_parked(has_work, Node::hurries)
        || core.phases.any_may_run()
        || has_extra_frames(core)
}

/// Whether the ready queue has a coroutine that the next tick would resume.
fn has_queued(core: &Core) -> bool {
    let queue = &core.queue;
    queue.any(|task| !task.has(bit::ENDED) && task.scope().may_run())
}

impl Runner {
    /// Sets the wake hook, in place of any earlier one.
    pub fn set_wake_hook(&mut self, hook: Arc<dyn Fn() + Send + Sync>) {
        self.has_hook = true;
        self.core.has_housekeeping.set(true);
        self.core.slow_paths.set(SlowPath::Hook, true);
        self.core.pool.inbox().replace_hook(Some(hook));
    }

    /// Stops calls of the hook as a run begins, since the host is then awake.
    #[inline]
    pub(in crate::runtime) fn disarm_hook(&self) {
        if self.has_hook {
            self.core.slow_paths.set(SlowPath::Hook, false);
            self.core.pool.inbox().disarm();
        }
    }

    /// Arms the hook as a run ends, or calls it if the run has left work that is ready, such as a
    /// deferred coroutine. Frame waits and timers do not count: the host learns of those from
    /// [`next_wake`].
    #[inline]
    pub(in crate::runtime) fn arm_hook_after_run(&self) {
        if self.has_hook {
            let core = &*self.core;
            self.arm_hook(
                !core.queue.is_empty()
                    || core.guards.has_new()
                    || self.real_clock.any_parked(|_| false, Node::hurries)
                    || has_extra_frames(core),
            );
        }
    }

    /// Arms the hook, or calls it at once if `has_work`. Does nothing if there is no hook.
    pub fn arm_hook(&self, has_work: bool) {
        if self.has_hook {
            self.core.slow_paths.set(SlowPath::Hook, !has_work);
            panics::catch_and_store(&self.core, || self.core.pool.inbox().arm(has_work));
        }
    }
}
