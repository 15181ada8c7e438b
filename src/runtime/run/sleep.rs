//! Support for a host that sleeps while the executor has nothing to do.
//!
//! [`next_wake`] says how long the host may sleep. The *wake hook* is a callback that tells the
//! host of work that comes up in the meantime, such as a spawn or a wake from another thread. The
//! hook is called only while it is *armed*, and a call disarms it. It is disarmed during a run, and
//! armed again when the run ends.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::cells::cloned;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::pause::permission::blocker_of_turn;
use crate::runtime::run::Runner;
use crate::runtime::scope::deadlines::{self, Axis};
use crate::runtime::scope::node::Node;
use crate::runtime::skip::extra_frames::has_extra_frames;
use crate::runtime::task::{Task, bit, panics};
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::{FrameList, has_live_frame_wait};
use crate::runtime::wait::{Place, State, Wait};
use crate::time::{Agenda, Key, NEVER};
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
    let first = core.tree.root_due(Axis::Time);
    if !core.slow_paths.has(SlowPath::MayBeBlocked) || first <= due {
        return due;
    }
    // The first deadline is that of a `wait_real_seconds`. Unlike other timers, such a wait stays
    // filed while its scope is paused, so look for the first one that is not blocked.
    first.min(core.real_timers.first_not_blocked(real_clock))
}

/// An index of the waits for real time, by which [`next_wake`] finds the first one that is not blocked.
///
/// The index is made when [`next_wake`] first needs it, so a host that never sleeps does not pay for
/// it. It holds every wait in the real clock's queue, and perhaps some that have fallen due. A timer
/// that is found to be blocked is set aside until one of these happens:
///
/// - The paused or manual scope that blocks the timer ceases to be paused or manual.
/// - Another coroutine polls the timer.
/// - The coroutine that last polled the timer ends, and the timer wakes another crate's waker.
#[derive(Default)]
pub(crate) struct RealTimers(Cell<Option<Rc<Agenda<Entry>>>>);

impl RealTimers {
    /// The earliest deadline of a real timer that is not blocked, or [`NEVER`].
    fn first_not_blocked(&self, real_clock: &Node) -> u64 {
        let index = self.without_due_timers().unwrap_or_else(|| {
            let index = Rc::new(Agenda::default());
            real_clock.for_each_timer(|deadline, wait| {
                index.insert((deadline, wait.order()), wait.clone().into_entry());
            });
            self.0.set(Some(Rc::clone(&index)));
            index
        });
        while let Some((key, entry)) = index.pop() {
            let blocker = blocker_of_turn(&entry.slot);
            let stopped =
                (blocker.as_ref()).and_then(|it| it.path_to_root().find(|it| it.is_stopped()));
            let Some(settings) = stopped.and_then(Node::settings) else {
                index.insert(key, entry);
                return key.0;
            };
            let poller = entry.slot.live_poller().filter(|_| entry.slot.is_foreign());
            let extra = poller.as_ref().map(Task::extra);
            let of_poller = extra.as_ref().map(|extra| &extra.real_timers);
            index.set_aside(
                key,
                entry,
                of_poller.into_iter().chain([&settings.real_timers]),
            );
        }
        NEVER
    }

    /// The index, if there is one. Timers that have fallen due are at the front of the index, and
    /// this removes them.
    fn without_due_timers(&self) -> Option<Rc<Agenda<Entry>>> {
        let is_over = |entry: &Entry| !entry.is_live() || !is_real_timer(&entry.slot);
        cloned(&self.0).inspect(|index| while index.remove_first_if(is_over).is_some() {})
    }

    /// Adds a wait to the index if it is a real timer, or brings it back if it was set aside. Call this
    /// when a real timer has been filed, and when another coroutine has polled one.
    pub fn note(&self, wait: &Wait) {
        if let Some((index, key)) = self.place_of(wait) {
            index.remove(key);
            index.insert(key, wait.clone().into_entry());
        }
    }

    /// Call this before a wait leaves the real clock's queue without being due.
    pub fn remove(&self, wait: &Wait) {
        (self.place_of(wait)).and_then(|(index, key)| index.remove(key));
    }

    fn place_of(&self, wait: &Wait) -> Option<(Rc<Agenda<Entry>>, Key)> {
        let index = is_real_timer(wait).then(|| self.without_due_timers())??;
        let (_, left) = deadlines::left(wait)?;
        let deadline = wait.scope().core().tree.real_time() + left;
        Some((index, (deadline, wait.order())))
    }

    /// Drops the index. [`next_wake`] makes a new one if it needs one.
    pub fn forget(&self) {
        self.0.take();
    }
}

/// Whether the wait is in the real clock's queue.
fn is_real_timer(wait: &Wait) -> bool {
    wait.has_state(State::Waiting(Place::RealTimers))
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
