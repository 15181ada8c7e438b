//! The limits that make every run end, and the budget that spreads heavy work over frames.
//!
//! A **resume** is one poll of a coroutine, and a **wait** is one thing that a coroutine waits for.
//! A **run** is one call of `tick`, `tick_scope`, `flush` or `run_phase`. A **pass** is one go
//! through the stages of a frame. A run has one pass, and more for catching up after a pause and
//! for the extra frames of a skip. *Stage 4* of a pass resumes the coroutines that the pass itself
//! has woken or spawned, until none is left. A [`Task`] is a counted reference to a coroutine, and
//! [`Core`] is the shared state of its executor.
//!
//! Without limits, each of these would hang the game:
//!
//! | Endless loop | Limit | What happens at the limit |
//! |---|---|---|
//! | A future wakes itself | 64 resumes of a coroutine in stage 4 | It is deferred |
//! | Each coroutine spawns the next | Spawns nest 64 deep in a pass | The new one is deferred |
//! | `loop { wait_until(ready).await }` | 1,024 instant waits in a resume | It sleeps for a frame |
//! | `loop { race(async {}, async {}).await }` | 2^20 instant combinators in a resume | It is deferred |
//!
//! The 64 is the *resume limit*, which the host can set. *Instant* means ending without suspending.
//! A *deferred* coroutine is resumed in the next pass that runs its scope.
//!
//! Subscribers that pass each value on to one another can double the number of values in each
//! round. Delaying such a *storm of messages* would not help, since its unread values would go on
//! piling up. A storm ends in a panic instead: see `sync/signal/storm.rs`.
//!
//! # Ground rules
//!
//! - A limit only delays. It loses no wake or value, and never picks the winner of a race.
//! - The four limits count events and not time, so they act alike on every machine. Only the budget
//!   reads the wall clock.
//! - A finite amount of work is not limited. The stages before stage 4 work through fixed lists, so
//!   their resumes are not counted against the resume limit.
//! - No pass visits all coroutines to reset their counts: see [`Resumes::base`].
//!
//! # Files
//!
//! | File | What it holds |
//! |---|---|
//! | `mod.rs` | The resume limit, the depth of spawns, and the deferred coroutines |
//! | [`instant`] | The two limits within one resume |
//! | [`budget`] | The wall time that `yield_if_over_budget` shares out |
//!
//! # A worked case
//!
//! A new executor has one coroutine, which wakes itself in every poll. The host calls `tick`.
//!
//! 1. [`restart_resume_limit`] begins the pass with a base of 0. The coroutine was queued before
//!    the tick, so its first resume is not in stage 4, and its resume count stays 0.
//! 2. Stage 4 resumes it 64 times. Each time, [`Resumes::charge`] raises its count, up to 64.
//! 3. At the 65th time, [`Resumes::is_reached`] is true, and [`Resumes::defer`] sets the coroutine
//!    aside. The ready queue is now empty, so the pass ends.
//! 4. [`end_resume_accounts`] queues the coroutine again, and reports 65 resumes and 1 deferred.
//! 5. The next tick begins with a base of 64. A count of 64 now means "not resumed in stage 4 yet",
//!    and the limit is reached at 128.

pub(crate) mod budget;
pub(crate) mod instant;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::hint::unlikely;
use crate::runtime::core::Core;
use crate::runtime::limits::instant::PollCounters;
use crate::runtime::scope::node::{Node, tasks_of};
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::target::wake;

/// The resume limit, unless the host sets another.
const DEFAULT_LIMIT: u32 = 64;
/// The highest [`Resumes::base`], and also the highest resume limit, so that their sum fits a
/// `u32`. When a base would be higher, all resume counts start again from 0.
pub(crate) const LAST_BASE: u32 = u32::MAX / 2;

/// One executor's state for the four limits.
#[derive(Default)]
pub(crate) struct Limits {
    pub resumes: Resumes,
    /// The counters of the poll that is going on. They are valid only while its coroutine has the
    /// bit `HAS_COUNTERS`.
    counters: Cell<PollCounters>,
    /// The coroutine that is being resumed, once other code has run inside its poll: for example,
    /// the destructors of a coroutine that it has cancelled. See [`instant::task_being_resumed`].
    interrupted: Cell<Option<Task>>,
    pub emitted: Cell<Emitted>,
}

/// How many values the coroutines of one pass have emitted to subscriptions. `sync/signal/storm.rs`
/// counts them, and ends a storm of messages.
#[derive(Clone, Copy, Default)]
pub(crate) struct Emitted {
    /// The `Tree::logical_time` of the pass. In any later pass, both counts stand for 0.
    pub pass: u64,
    pub values: u64,
    /// The part of `values` that was emitted while [`Resumes::is_past_first_batch`] held.
    pub answers: u64,
}

/// Counts resumes, enforces the resume limit, and holds the coroutines that it has deferred.
pub(crate) struct Resumes {
    /// How many resumes this run has made, in all stages. While the executor works through a list
    /// of coroutines or waits, the count includes the rest of that list: see [`Self::add`].
    count: Cell<usize>,
    /// How many waits and combinators have ended at once. It wraps, and only differences are used.
    instant_work: Cell<usize>,
    /// Like `instant_work`, but it grows only when a limit in [`instant`] stops a resume, by the
    /// waits and combinators that this resume has counted. Only [`Self::work_of_format_1`] reads
    /// it.
    stopped_work: Cell<usize>,
    /// The resume limit, from 1 to [`LAST_BASE`].
    limit: Cell<u32>,
    /// The resume count that stands for "not resumed in stage 4 of this pass".
    ///
    /// A coroutine whose [`Task::resume_count`] is `base + n` has had `n` such resumes, and one
    /// with a lower count has had none. Each pass takes `highest_count` as its base, which resets
    /// all coroutines at once without touching any.
    base: Cell<u32>,
    /// No live coroutine has a higher resume count.
    highest_count: Cell<u32>,
    /// The spawn depth of each coroutine spawned in this pass, at the index `id - first_id`. Those
    /// beyond the end have depth 1.
    depths: RefCell<Vec<u32>>,
    /// Coroutines with this id or a higher one were spawned in this pass.
    first_id: Cell<u64>,
    /// The id of the coroutine that stage 4 is resuming, or 0 outside stage 4.
    resuming: Cell<u64>,
    /// Coroutines that were due for a resume when they reached the limit. Each keeps its `QUEUED`
    /// bit, and goes back into the ready queue for the next pass that runs its scope.
    deferred_wakes: RefCell<Vec<Task>>,
    /// Every coroutine that any of the four limits has stopped in this run, for the run's report.
    /// It may have duplicates.
    deferred: RefCell<Vec<Task>>,
    /// How many ticks of `Scripts`, the scheduler of saveable scripts, have begun. `Scripts` only
    /// steps scopes, so the real clock does not count its ticks. See [`tick_number`].
    pub ticks_of_scripts: Cell<u64>,
}

impl Default for Resumes {
    fn default() -> Self {
        Self {
            count: Cell::new(0),
            instant_work: Cell::new(0),
            stopped_work: Cell::new(0),
            limit: Cell::new(DEFAULT_LIMIT),
            base: Cell::new(0),
            highest_count: Cell::new(0),
            depths: RefCell::default(),
            first_id: Cell::new(1),
            resuming: Cell::new(0),
            deferred_wakes: RefCell::default(),
            deferred: RefCell::default(),
            ticks_of_scripts: Cell::new(0),
        }
    }
}

impl Resumes {
    pub fn set_limit(&self, limit: u32) {
        self.limit.set(limit.clamp(1, LAST_BASE));
    }

    /// A measure of this run's work, by which a skip decides when it has had enough extra frames.
    /// It counts resumes, and waits that end at once. It may wrap, so
    /// use only the difference of two values from one run.
    pub fn work_so_far(&self) -> usize {
        self.count.get().wrapping_add(self.instant_work.get())
    }

    /// How many resumes this run has made so far.
    #[inline]
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Adds a wait or a combinator that has ended at once to [`Self::work_so_far`].
    #[inline]
    pub fn count_instant_work(&self) {
        self.instant_work
            .set(self.instant_work.get().wrapping_add(1));
    }

    /// What `skip/format_1.rs` uses in place of [`Self::work_so_far`].
    pub fn work_of_format_1(&self) -> usize {
        self.count.get().wrapping_add(self.stopped_work.get())
    }

    /// Call this when a limit stops a resume. It adds `count`, the waits and combinators that have
    /// ended at once in that resume, to [`Self::work_of_format_1`].
    fn add_stopped_work(&self, count: u32) {
        (self.stopped_work).set(self.stopped_work.get().wrapping_add(count as usize));
    }

    /// Counts resumes for the run's report. A loop that resumes a list of coroutines or waits
    /// counts the whole list in advance, which saves a write in each resume.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&self, count: usize) {
        self.count.set(self.count.get() + count);
    }

    /// Subtracts 1 from the count of resumes. Call this for an entry that a loop has counted in
    /// advance with [`Self::add`], and then hands to a slow path instead of resuming it.
    #[inline]
    pub fn take_back(&self) {
        self.count.set(self.count.get() - 1);
    }

    /// Call this before each *batch* of stage 4, which takes all the coroutines that are queued at
    /// that moment. A batch resumes each coroutine once at most, so raising `highest_count` by 1
    /// here spares [`Self::charge`] from updating it.
    pub fn begin_batch(&self) {
        let last = self.highest_count.get().saturating_add(1);
        self.highest_count.set(last.min(self.used_up()));
    }

    /// The resume count of a coroutine that has reached the limit in this pass.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn used_up(&self) -> u32 {
        self.base.get() + self.limit.get()
    }

    /// Whether stage 4 must defer the coroutine instead of resuming it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_reached(&self, task: &Task) -> bool {
        let resume_count = task.resume_count();
        unlikely(resume_count > self.base.get()) && resume_count >= self.used_up()
    }

    /// Counts a resume of stage 4 against the coroutine's limit, and notes that spawns now come
    /// from that coroutine.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn charge(&self, task: &Task) {
        task.set_resume_count(task.resume_count().max(self.base.get()) + 1);
        self.resuming.set(task.id);
    }

    /// Notes that the next resume is not part of stage 4, so what it spawns has depth 1.
    #[inline]
    pub fn leave_stage_four(&self) {
        self.resuming.set(0);
    }

    /// Whether stage 4 is resuming a coroutine, and is past its first batch. Such a coroutine was woken
    /// or spawned by another resume of stage 4.
    pub fn is_past_first_batch(&self) -> bool {
        self.resuming.get() != 0 && self.highest_count.get() > self.base.get() + 1
    }

    /// Whether a spawn now is nested: stage 4 is resuming a coroutine that was itself spawned in
    /// this pass.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_nested(&self) -> bool {
        self.resuming.get() >= self.first_id.get()
    }

    /// Gives a new coroutine its parent's depth plus 1. If that is over the limit, stage 4 will
    /// defer the coroutine before its first resume. Call it only while [`Self::is_nested`].
    pub fn count_nested_spawn(&self, task: &Task) {
        let index = |id: u64| (id - self.first_id.get()) as usize;
        let mut depths = self.depths.borrow_mut();
        depths.resize(index(task.id), 1);
        let depth = depths[index(self.resuming.get())] + 1;
        depths.push(depth);
        if depth > self.limit.get() {
            use_up_resumes(task);
        }
    }

    /// Forgets all depths. Only coroutines that are spawned from now on count as spawned in this
    /// pass.
    #[inline]
    pub fn begin_spawns(&self, core: &Core) {
        self.depths.borrow_mut().clear();
        self.first_id.set(core.coroutines.next_id());
    }

    /// Sets aside a coroutine that has been taken from the ready queue and has reached the limit.
    pub fn defer(&self, task: Task) {
        note_deferred(&task);
        // A skip must be checked again when its scope gets a new coroutine. Usually the first
        // resume asks for that check, but a coroutine can be deferred before its first resume.
        task.scope().recheck_skips();
        self.deferred_wakes.borrow_mut().push(task);
    }

    /// Takes the deferred coroutines, so that a new pass does not queue them. The caller must give
    /// them back with [`Self::put_deferred_wakes`].
    pub fn take_deferred_wakes(&self) -> Vec<Task> {
        self.deferred_wakes.take()
    }

    /// Undoes [`Self::take_deferred_wakes`].
    pub fn put_deferred_wakes(&self, tasks: Vec<Task>) {
        self.deferred_wakes.replace(tasks);
    }

    /// Whether a new pass for the same scopes as this one would resume a deferred coroutine.
    #[inline]
    pub fn has_deferred_that_may_run(&self) -> bool {
        self.deferred_wakes.borrow().iter().any(may_run)
    }

    pub fn shrink_to_fit(&self) {
        self.depths.take();
        self.deferred_wakes.take();
        self.deferred.take();
    }

    /// Lets a test begin near [`LAST_BASE`]. Returns the old `highest_count`.
    #[cfg(test)]
    pub fn start_counts_at(&self, resume_count: u32) -> u32 {
        self.base.set(resume_count);
        self.highest_count.replace(resume_count)
    }
}

/// Whether the coroutine is alive, and its scope is part of this pass and not paused.
fn may_run(task: &Task) -> bool {
    !task.has(bit::ENDED) && task.scope().may_run()
}

/// Puts a coroutine at its resume limit, so that stage 4 of this pass defers it.
pub(in crate::runtime) fn use_up_resumes(task: &Task) {
    let resumes = &task.core().limits.resumes;
    task.set_resume_count(resumes.used_up());
    resumes.highest_count.set(resumes.used_up());
}

/// Records that a limit has stopped the coroutine, for the run's report and for snapshots. The
/// frame is recorded too, so that an `Interval` does not skip a period that its coroutine missed
/// only because of the limit.
#[cold]
pub(in crate::runtime) fn note_deferred(task: &Task) {
    let frame = task.scope().read().frame;
    task.extra().deferred_in = Some(frame);
    let deferred = &task.core().limits.resumes.deferred;
    deferred.borrow_mut().push(task.clone());
}

/// Gives every coroutine a fresh limit, as a pass begins. Coroutines that an earlier pass of this
/// run deferred go to the front of the ready queue, if their scopes may run now.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn restart_resume_limit(root: &Rc<Node>) {
    let resumes = &root.core().limits.resumes;
    if resumes.highest_count.get() > LAST_BASE {
        restart_resume_counts(root);
    }
    resumes.base.set(resumes.highest_count.get());
    resumes.begin_spawns(root.core());
    if !resumes.deferred_wakes.borrow().is_empty() {
        queue_deferred_that_may_run(root.core());
    }
}

#[cold]
fn queue_deferred_that_may_run(core: &Core) {
    let resumes = &core.limits.resumes;
    if resumes.has_deferred_that_may_run() {
        let (mut runnable, blocked) = resumes.deferred_wakes.take().into_iter().partition(may_run);
        resumes.deferred_wakes.replace(blocked);
        core.queue.put_back(&mut runnable);
    }
}

/// Sets the count of every live coroutine to 0. With the default limit, this is needed once in 2^25
/// passes at most.
#[cold]
fn restart_resume_counts(root: &Rc<Node>) {
    for task in tasks_of(&root.subtree(|_| true)) {
        task.set_resume_count(0);
    }
    root.core().limits.resumes.highest_count.set(0);
}

/// Call this as a run ends. It queues the deferred coroutines for the next run. Returns how many
/// resumes the run made, and how many live coroutines its limits stopped.
#[inline]
pub(crate) fn end_resume_accounts(core: &Core) -> (usize, usize) {
    let resumes = &core.limits.resumes;
    let has_deferred = !resumes.deferred.borrow().is_empty();
    let deferred = if has_deferred {
        requeue_deferred(core)
    } else {
        0
    };
    (resumes.count.take(), deferred)
}

/// Wakes the deferred coroutines, and marks them for snapshots. Returns how many live coroutines the
/// limits have stopped in this run, counting each once.
#[cold]
fn requeue_deferred(core: &Core) -> usize {
    let resumes = &core.limits.resumes;
    for task in resumes.deferred_wakes.borrow_mut().drain(..) {
        task.clear(bit::QUEUED);
        wake(&task);
    }
    let mut deferred = resumes.deferred.borrow_mut();
    deferred.retain(|task| !task.has(bit::ENDED));
    deferred.sort_unstable_by_key(|task| task.id);
    deferred.dedup();
    let count = deferred.len();
    for task in deferred.drain(..) {
        task.extra().deferred_in_tick = Some(tick_number(core));
    }
    count
}

/// The number of the last tick of the executor, or of the `Scripts` that the executor belongs to.
fn tick_number(core: &Core) -> u64 {
    core.tree.ticks() + core.limits.resumes.ticks_of_scripts.get()
}

/// For snapshots: whether a limit has stopped the coroutine in a run since the last tick began.
#[inline]
pub(crate) fn was_lately_deferred(task: &Task) -> bool {
    task.has(bit::EXTRA) && task.extra().deferred_in_tick == Some(tick_number(task.core()))
}
