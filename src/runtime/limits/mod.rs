//! The limits that make a run end, and the budget that spreads heavy work over frames.
//!
//! The resume limit. It makes step 4 end, in which a frame resumes whom it has itself woken or spawned.
//!
//! A live coroutine has a *ticket*, which is above the pass's base by the coroutine's
//! number of resumes in step 4. The next pass's base is above all of them, so nothing is reset.

pub(crate) mod budget;
pub(crate) mod instant;

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

use crate::hint::unlikely;
use crate::runtime::core::Core;
use crate::runtime::limits::instant::PollCounters;
use crate::runtime::scope::node::{Node, tasks_of};
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::target::wake;
use crate::values::CoroutineId;

/// Each file has its own part.
#[derive(Default)]
pub(crate) struct Limits {
    pub resumes: Resumes,
    counters: Cell<PollCounters>,
    /// The coroutine that is being resumed, if other code has run inside its poll.
    interrupted: Cell<Option<Task>>,
}

const DEFAULT_LIMIT: u32 = 64;
/// Tickets start again from 0 above this, which leaves room for the largest limit.
pub(crate) const LAST_BASE: u32 = u32::MAX / 2;

pub(crate) struct Resumes {
    /// How many there have been in this run.
    count: Cell<usize>,
    /// How many waits ended at once in the resumes that a bound on those has stopped. It wraps.
    instant_work: Cell<usize>,
    limit: Cell<u32>,
    base: Cell<u32>,
    /// No ticket is higher.
    highest_count: Cell<u32>,
    /// The spawn depths of this pass's coroutines, the first of which has `first_id`. Those beyond
    /// its end have depth 1.
    depths: RefCell<Vec<u32>>,
    first_id: Cell<u64>,
    /// The coroutine that step 4 is resuming, or 0.
    resuming: Cell<u64>,
    /// Coroutines that are to be queued again for the next pass that covers them.
    deferred_wakes: RefCell<Vec<Task>>,
    /// Those, and the ones that had too many instant waits.
    deferred: RefCell<Vec<Task>>,
    /// Who has been deferred since the start of a tick, and which tick.
    pub runaways: RefCell<(u64, Vec<CoroutineId>)>,
}

impl Default for Resumes {
    fn default() -> Self {
        Self {
            count: Cell::new(0),
            instant_work: Cell::new(0),
            limit: Cell::new(DEFAULT_LIMIT),
            base: Cell::new(0),
            highest_count: Cell::new(0),
            depths: RefCell::default(),
            first_id: Cell::new(1),
            resuming: Cell::new(0),
            deferred_wakes: RefCell::default(),
            deferred: RefCell::default(),
            runaways: RefCell::default(),
        }
    }
}

impl Resumes {
    pub fn set_limit(&self, limit: u32) {
        self.limit.set(limit.clamp(1, LAST_BASE));
    }

    /// A measure of this run's work, which may wrap: its resumes, and the rounds of loops that a
    /// bound has had to stop.
    pub fn work_so_far(&self) -> usize {
        self.count.get().wrapping_add(self.instant_work.get())
    }

    pub(in crate::runtime) fn add_instant_work(&self, count: u32) {
        self.instant_work
            .set(self.instant_work.get().wrapping_add(count as usize));
    }

    /// The loops count all of their entries beforehand, and take back each that they do not resume.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&self, count: usize) {
        self.count.set(self.count.get() + count);
    }

    #[inline]
    pub fn take_back(&self) {
        self.count.set(self.count.get() - 1);
    }

    /// A batch of step 4 begins. It resumes each coroutine once at most.
    pub fn begin_batch(&self) {
        let last = self.highest_count.get().saturating_add(1);
        self.highest_count.set(last.min(self.used_up()));
    }

    /// The ticket of a coroutine that has had all its resumes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn used_up(&self) -> u32 {
        self.base.get() + self.limit.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_reached(&self, task: &Task) -> bool {
        let resume_count = task.resume_count();
        unlikely(resume_count > self.base.get()) && resume_count >= self.used_up()
    }

    /// Counts a resume of step 4 against the coroutine's limit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn charge(&self, task: &Task) {
        task.set_resume_count(task.resume_count().max(self.base.get()) + 1);
        self.resuming.set(task.id);
    }

    /// What is resumed next is not of step 4.
    #[inline]
    pub fn leave_stage_four(&self) {
        self.resuming.set(0);
    }

    /// Whether the coroutine that is spawning was itself spawned in this pass.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_nested(&self) -> bool {
        self.resuming.get() >= self.first_id.get()
    }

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

    /// Spawns from here on are this pass's.
    #[inline]
    pub fn begin_spawns(&self, core: &Core) {
        self.depths.borrow_mut().clear();
        self.first_id.set(core.coroutines.next_id());
    }

    pub fn defer(&self, task: Task) {
        note_deferred(&task);
        self.deferred_wakes.borrow_mut().push(task);
    }

    pub fn take_deferred_wakes(&self) -> Vec<Task> {
        self.deferred_wakes.take()
    }

    /// Undoes [`Self::take_deferred_wakes`].
    pub fn put_deferred_wakes(&self, tasks: Vec<Task>) {
        self.deferred_wakes.replace(tasks);
    }

    /// Whether a pass with the present cover would resume one that is held over.
    #[inline]
    pub fn has_deferred_that_may_run(&self) -> bool {
        self.deferred_wakes.borrow().iter().any(may_run)
    }

    /// Who has been deferred since the last tick began.
    pub fn runaways(&self, core: &Core) -> Vec<CoroutineId> {
        let (tick, ids) = &*self.runaways.borrow();
        let is_recent = *tick == core.tree.ticks();
        if is_recent { ids.clone() } else { Vec::new() }
    }

    pub fn shrink_to_fit(&self) {
        self.depths.take();
        self.deferred_wakes.take();
        self.deferred.take();
        self.runaways.borrow_mut().1.shrink_to_fit();
    }

    #[cfg(test)]
    pub fn start_counts_at(&self, resume_count: u32) -> u32 {
        self.base.set(resume_count);
        self.highest_count.replace(resume_count)
    }
}

fn may_run(task: &Task) -> bool {
    !task.has(bit::ENDED) && task.scope().may_run()
}

/// Step 4 is to hold it over, rather than resume it again.
pub(in crate::runtime) fn use_up_resumes(task: &Task) {
    let resumes = &task.core().limits.resumes;
    task.set_resume_count(resumes.used_up());
    resumes.highest_count.set(resumes.used_up());
}

/// Notes that a bound has stopped the coroutine.
#[cold]
pub(in crate::runtime) fn note_deferred(task: &Task) {
    let frame = task.scope().read().frame;
    task.extra().deferred_in = Some(frame);
    let deferred = &task.core().limits.resumes.deferred;
    deferred.borrow_mut().push(task.clone());
}

/// Starts the counts again. Those who were held over, and are covered now, go first in the queue.
#[inline]
pub(crate) fn restart_resume_limit(root: &Rc<Node>) {
    let resumes = &root.core().limits.resumes;
    if resumes.highest_count.get() > LAST_BASE {
        restart_resume_counts(root);
    }
    resumes.base.set(resumes.highest_count.get());
    resumes.begin_spawns(root.core());
    if resumes.has_deferred_that_may_run() {
        let (mut included, others) = resumes.deferred_wakes.take().into_iter().partition(may_run);
        resumes.deferred_wakes.replace(others);
        root.core().queue.put_back(&mut included);
    }
}

#[cold]
fn restart_resume_counts(root: &Rc<Node>) {
    for task in tasks_of(&root.subtree(|_| true)) {
        task.set_resume_count(0);
    }
    root.core().limits.resumes.highest_count.set(0);
}

/// Closes a run's accounts. Returns how many resumes it made, and how many coroutines it deferred.
#[inline]
pub(crate) fn end_resume_accounts(core: &Core) -> (usize, usize) {
    let resumes = &core.limits.resumes;
    let has_deferred = !resumes.deferred.borrow().is_empty();
    let deferred = if has_deferred { requeue(core) } else { 0 };
    (resumes.count.take(), deferred)
}

#[cold]
fn requeue(core: &Core) -> usize {
    let resumes = &core.limits.resumes;
    for task in resumes.deferred_wakes.borrow_mut().drain(..) {
        task.clear(bit::QUEUED);
        wake(&task);
    }
    let (tick, runaways) = &mut *resumes.runaways.borrow_mut();
    if mem::replace(tick, core.tree.ticks()) != core.tree.ticks() {
        runaways.clear();
    }
    let mut deferred = resumes.deferred.borrow_mut();
    deferred.retain(|task| !task.has(bit::ENDED));
    deferred.sort_unstable_by_key(|task| task.id);
    deferred.dedup();
    let count = deferred.len();
    runaways.extend(deferred.drain(..).map(|task| task.coroutine_id()));
    runaways.sort_unstable();
    runaways.dedup();
    count
}
