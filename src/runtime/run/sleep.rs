//! Works out when the executor next has work.
//!
//! Waits that it finds paused are moved to their scopes, as the next run would do, so that the next
//! call does not meet them again. Wakes stay in the queue, since they would lose their places.
//!
//! The wake hook, which tells a sleeping host of new work. It is called once, and then armed again.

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

/// On the real clock.
fn first_timer(core: &Core, real_clock: &Node) -> u64 {
    let due = core.tree.first_due(Axis::Time);
    let mut first = core.tree.root_due(Axis::Time);
    if !core.slow_paths.has(SlowPath::MayBeBlocked) || first <= due {
        return due;
    }
    // A pause takes a scope's timers out of the tree, but not its waits for real time.
    real_clock.for_each_timer(|deadline, wait| {
        if deadline < first && blocker_of_turn(wait).is_none() {
            first = deadline;
        }
    });
    first
}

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
        || real_clock.any_parked(has_work)
        || core.phases.any_may_run()
        || has_extra_frames(core)
}

fn has_queued(core: &Core) -> bool {
    let queue = &core.queue;
    queue.any(|task| !task.has(bit::ENDED) && task.scope().may_run())
}

impl Runner {
    pub fn set_wake_hook(&mut self, hook: Arc<dyn Fn() + Send + Sync>) {
        self.has_hook = true;
        self.core.has_housekeeping.set(true);
        self.core.slow_paths.set(SlowPath::Hook, true);
        self.core.pool.inbox().replace_hook(Some(hook));
    }

    #[inline]
    pub(in crate::runtime) fn disarm_hook(&self) {
        if self.has_hook {
            self.core.slow_paths.set(SlowPath::Hook, false);
            self.core.pool.inbox().disarm();
        }
    }

    #[inline]
    pub(in crate::runtime) fn arm_hook_after_run(&self) {
        if self.has_hook {
            let core = &*self.core;
            self.arm_hook(
                !core.queue.is_empty()
                    || core.guards.has_new()
                    || self.real_clock.any_parked(|_| false)
                    || has_extra_frames(core),
            );
        }
    }

    /// Arms the hook, if there is one, or calls it if there is work already.
    pub fn arm_hook(&self, has_work: bool) {
        if self.has_hook {
            self.core.slow_paths.set(SlowPath::Hook, !has_work);
            panics::keep_panic_of(&self.core, || self.core.pool.inbox().arm(has_work));
        }
    }
}
