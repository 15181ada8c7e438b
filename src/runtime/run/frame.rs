//! One pass: how it begins and ends, its housekeeping, and the stages of its frame in order.
//!
//! `base` is always the highest node that the pass runs: the real clock in a tick, and a scope in a
//! step or an extra frame. For each frame the caller does three things in order. It calls
//! [`Runner::catch_up`], moves the clock of `base`, and calls [`Runner::run_all_stages`].

use std::rc::Rc;
use std::task::Waker;
use std::{mem, slice};

use crate::cells::look;
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle::close::drop_returned_values;
use crate::runtime::limits::{budget, restart_resume_limit};
use crate::runtime::pause::parked::{first_that_may_run, take_out_stopped_frame_waits};
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::pause::release::gather_parked;
use crate::runtime::run::resume::{Batch, run_overdue};
use crate::runtime::run::{Runner, turns};
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::deadlines::due::{Collector, cascade_ahead};
use crate::runtime::scope::node::Node;
use crate::runtime::skip::extra_frames::SkipBuffers;
use crate::runtime::task::Task;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::{FrameList, hold_frame_waits, open_own_frame_list};
use crate::runtime::wait::{State, order};

/// The working lists of a run. They are empty between runs, and are reused so that a frame need not
/// allocate.
#[derive(Default)]
pub(crate) struct Buffers {
    /// The queued coroutines that stage 3 or 4 is resuming.
    pub batch: Batch,
    /// Finds the deadlines that are due, and sorts them.
    pub collector: Collector,
    /// The frame lists of the scopes below the base that may have waits for this pass.
    pub frame_lists: Vec<Rc<FrameList>>,
    /// The turns of stage 1 that come from the base's frame list, in the order the waits began.
    pub next_frame: Vec<Entry>,
    /// The other turns of stage 1: waits with a deadline in frames, as from `wait_frames(3)`, and
    /// the waits from `frame_lists`.
    pub other_frames: Vec<Entry>,
    /// The turns of stage 2, earliest deadline first.
    pub timers: Vec<Entry>,
    /// Room for moving and merging the lists above.
    pub spare: Vec<Entry>,
    /// The wakers that other threads have woken, while the housekeeping runs.
    wakes: Vec<Waker>,
    /// The contents of the ready queue, while [`Runner::run_only_overdue`] or
    /// [`Runner::run_phase_in`] runs.
    pub set_aside: Vec<Task>,
    pub skips: SkipBuffers,
}

impl Runner {
    /// Ends the pass that is going on, if any, and begins one for `base` and the scopes below it.
    /// Parked work that may now run is released, and every coroutine gets a fresh resume limit.
    #[inline(never)]
    pub(in crate::runtime) fn begin_pass(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        self.begin_pass_inline(base, filter);
    }

    /// [`Self::begin_pass`] for the first pass of a frame. It is inlined so that the compiler can
    /// use what it knows of `filter`, which in a tick is a constant.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_pass_inline(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let core = &*self.core;
        core.tree.end_pass();
        core.set_filter(filter);
        // A step must take its scope's frame waits without searching the main frame list.
        if !base.is_real_clock() && !base.is_closed() {
            open_own_frame_list(base);
        }
        self.gather(base);
        restart_resume_limit(&self.root);
        self.core.tree.begin_pass();
    }

    /// Ends the pass that is going on, and begins another for the same scopes. Unlike
    /// [`Self::begin_pass`], it visits their frame lists only if a coroutine is queued.
    pub(in crate::runtime) fn restart_pass(&mut self, base: &Rc<Node>) {
        self.core.tree.end_pass();
        // The last pass may have paused the scope of a queued coroutine. Park that coroutine now.
        // Otherwise it would be parked as overdue when it reached the front of the queue. At the end
        // of the pause it would then run too early, before its scope's next frame.
        if !self.core.queue.is_empty() {
            self.gather(base);
        }
        restart_resume_limit(&self.root);
        self.core.tree.begin_pass();
    }

    /// Begins the pass of a frame. Call it before the clock of `base` moves.
    ///
    /// If a pause that has ended left overdue work, that work runs first, in a pass of its own. For
    /// example, a scope is paused in frame 7 before its due timer has had its turn. When the pause
    /// ends, the timer's coroutine is resumed here, and still sees frame 7.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn catch_up(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        self.begin_pass_inline(base, filter);
        if self.core.slow_paths.has(SlowPath::Overdue) {
            self.run_only_overdue();
            self.begin_pass(base, filter);
        }
    }

    /// Runs the overdue work, and all that it wakes or spawns. The coroutines that were already
    /// queued belong to the coming frame, so they are set aside meanwhile.
    #[cold]
    pub(in crate::runtime) fn run_only_overdue(&mut self) {
        let (queue, buffers) = (&self.core.queue, &mut self.buffers);
        queue.take_into(&mut buffers.set_aside);
        buffers.batch.run_all(&self.core);
        queue.put_back(&mut buffers.set_aside);
    }

    /// Releases the parked work that a pass for `base` may run, and parks the queued coroutines
    /// that it may not run. Also fills [`Buffers::frame_lists`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn gather(&mut self, base: &Rc<Node>) {
        self.buffers.frame_lists.clear();
        let core = &*self.core;
        if base.has_parked()
            || core.slow_paths.has(SlowPath::MayBeBlocked) && !core.queue.is_empty()
        {
            gather_parked(base, &mut self.buffers.frame_lists);
        }
    }

    /// Ends the last pass of a run. Between runs, a scope "may run" if the next tick would run that
    /// scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn end_passes(&mut self) {
        self.core.tree.end_pass();
        self.core.set_filter(ScopeFilter::EVERYTHING);
        self.core.slow_paths.set(SlowPath::ChangedInFrame, false);
        self.buffers.frame_lists.clear();
    }

    /// Does the work that comes before stage 1, in this order:
    ///
    /// 1. Drops the `ThreadBound` values that other threads have sent back.
    /// 2. Runs the `on_exit` guards that were waiting for the host to lend the state that they
    ///    borrow, such as its `World`.
    /// 3. Queues the coroutines that other threads have woken.
    ///
    /// Steps 1 and 3 take their work from the executor's inbox. An extra frame passes false for
    /// `empties_inbox`, since a wake from another thread is never noticed in the middle of a run.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn do_housekeeping(&mut self, empties_inbox: bool) {
        let (core, wakes) = (&*self.core, &mut self.buffers.wakes);
        if empties_inbox && core.pool.inbox().has_mail() {
            drop_returned_values(core, core.pool.inbox().collect(wakes));
        }
        if core.guards.has_any() {
            core.guards.run_waiting();
        }
        if !wakes.is_empty() {
            wakes.drain(..).for_each(Waker::wake);
        }
        core.limits.resumes.begin_spawns(core);
    }

    /// The housekeeping and stages 3 and 4, for a pass in which no clock moves.
    pub(in crate::runtime) fn do_housekeeping_and_run_queue(&mut self) {
        self.do_housekeeping(true);
        self.buffers.batch.gather(&self.core);
        self.buffers.batch.run_all(&self.core);
    }

    /// Runs a frame once the clock of `base` has moved: stages 1 to 4, the extra frames of skips,
    /// and stage 5. `before_due_waits` is called as soon as the due waits are fixed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn run_all_stages(
        &mut self,
        base: &Rc<Node>,
        filter: ScopeFilter,
        before_due_waits: impl FnOnce(&mut Self),
    ) {
        let (began, pauses_ended_before) = (order::now(), self.core.tree.pauses_ended());
        self.buffers.take_due_waits(base);
        before_due_waits(self);
        self.run_frame(base, true);
        if self.core.tree.has_skips_to_check() {
            self.extra_frames(base, filter);
        }
        let core = &*self.core;
        let has_waiters =
            look_at_frame_list(core, base, |list| !list.budget().is_empty()) == Some(true);
        // Waits for the budget may also be in a frame list below, or have come back from a pause.
        if has_waiters
            || !self.buffers.frame_lists.is_empty()
            || core.tree.pauses_ended() != pauses_ended_before
        {
            self.serve_budget(base, began, pauses_ended_before);
            self.buffers.batch.run_all(&self.core);
        }
    }

    /// Stage 5. Gives turns to the waits for the budget, oldest first, while some budget is left.
    /// The first gets its turn in any case, so that heavy work always makes progress.
    ///
    /// `began` is the [`order`] number at the start of the frame. A wait that began later is left
    /// for the next frame. `pauses_ended_before` is what `Tree::pauses_ended` gave at that point.
    #[cold]
    fn serve_budget(&mut self, base: &Rc<Node>, began: u64, mut pauses_ended_before: u64) {
        let (core, own, mut has_resumed) = (&**base.core(), base.own_frame_list(), false);
        run_overdue(core);
        while !has_resumed || budget::is_left(core) {
            // If a pause has ended, the frame list of that scope has to be searched too.
            let pauses_ended = core.tree.pauses_ended();
            if mem::replace(&mut pauses_ended_before, pauses_ended) != pauses_ended {
                self.gather(base);
            }
            let below = self
                .buffers
                .frame_lists
                .iter()
                .map(|frame_list| &**frame_list);
            let queues = frame_list_of(core, base, &own)
                .into_iter()
                .chain(below)
                .map(FrameList::budget);
            // Each frame list has its own queue. The oldest wait of all goes next.
            let firsts = queues.filter_map(|queue| Some((first_that_may_run(queue)?, queue)));
            let first = firsts.min_by_key(|(number, _)| *number);
            let Some((_, queue)) = first.filter(|(number, _)| *number < began) else {
                return;
            };
            turns::take_first_in(core, queue);
            has_resumed = true;
        }
    }

    /// The housekeeping and stages 1 to 4 of an extra frame, which has moved the clocks of
    /// `scenes`. A *scene* is a scope that is skipping or fast-forwarding. None of `scenes` is
    /// inside another, and each has its own frame list.
    pub(in crate::runtime) fn run_frame_of(&mut self, scenes: &[Rc<Node>]) {
        let buffers = &mut self.buffers;
        buffers.frame_lists.clear();
        for (index, scene) in scenes.iter().enumerate() {
            // The first scene is the base of the frame, so its own list takes the fast path.
            (buffers.frame_lists).extend(scene.own_frame_list().filter(|_| index != 0));
            if scene.has_parked() {
                gather_parked(scene, &mut buffers.frame_lists);
            }
        }
        for (axis, turns) in [
            (Axis::Frames, &mut buffers.other_frames),
            (Axis::Time, &mut buffers.timers),
        ] {
            if (scenes.iter()).any(|scene| scene.first_due(axis) <= axis.of(scene.read()).0) {
                buffers.collector.collect(scenes, axis, turns);
            }
        }
        if let Some(first) = scenes.first() {
            buffers.take_frame_lists(first);
        }
        let base = Rc::clone(scenes.first().unwrap_or(&self.root));
        self.run_frame(&base, false);
    }

    /// The housekeeping and stages 1 to 4. The caller has put the due waits in the buffers, as
    /// [`Buffers::take_due_waits`] does.
    #[inline(never)]
    pub(in crate::runtime) fn run_frame(&mut self, base: &Rc<Node>, empties_inbox: bool) {
        // A wake that a pause has delayed is older than this frame. Say that a signal made the
        // wake, and the coroutine races that signal against `next_frame()`. The signal must win, so
        // no frame wait counts as ready until the delayed wakes have run.
        hold_frame_waits(&self.core, true);
        self.do_housekeeping(empties_inbox);
        let (core, buffers) = (&*self.core, &mut self.buffers);
        // This fixes stage 3. Whatever is queued from here on belongs to stage 4.
        buffers.batch.gather(core);
        if core.queue.take_has_delayed() {
            buffers.batch.run_delayed(core);
        }
        hold_frame_waits(core, false);
        // Stage 1. While `is_unmixed`, all of `next_frame` came from the base's frame list. A
        // coroutine that waits for another frame can then go straight back into that list.
        let mut is_unmixed = true;
        if !buffers.other_frames.is_empty() {
            is_unmixed = !buffers.mark_and_order_other_frames();
            turns::of_any(core, base, &mut buffers.other_frames);
        }
        match base.own_frame_list() {
            _ if buffers.next_frame.is_empty() => {}
            Some(frame_list) if is_unmixed => {
                turns::of_own_frame_list(core, &mut buffers.next_frame, &frame_list);
                if frame_list.has_frame_waits() && !base.is_stopped() {
                    base.link();
                }
            }
            None if base.is_real_clock()
                && (is_unmixed || !core.slow_paths.has(SlowPath::MayBeBlocked)) =>
            {
                turns::of_main_frame_list(core, &mut buffers.next_frame);
            }
            _ => turns::of_any(core, base, &mut buffers.next_frame),
        }
        // Stage 2.
        if !buffers.timers.is_empty() {
            turns::of_any(core, base, &mut buffers.timers);
        }
        // Stages 3 and 4.
        buffers.batch.run_all(core);
    }
}

/// The frame list of a pass's base: the main one for the real clock, and otherwise `own`, which is
/// `base.own_frame_list()`. A scope that has been closed during the pass has none.
#[inline]
fn frame_list_of<'a>(
    core: &'a Core,
    base: &Node,
    own: &'a Option<Rc<FrameList>>,
) -> Option<&'a FrameList> {
    (own.as_deref()).or_else(|| base.is_real_clock().then(|| core.tree.main_frame_list()))
}

/// Calls `f` with the list that [`frame_list_of`] would return, without cloning its `Rc`. A scope's
/// own list is out of its cell meanwhile, so `f` must not ask for the permission or the frame list
/// of any scope.
#[cfg_attr(not(debug_assertions), inline(always))]
fn look_at_frame_list<R>(core: &Core, base: &Node, f: impl FnOnce(&FrameList) -> R) -> Option<R> {
    match base.is_real_clock() {
        true => Some(f(core.tree.main_frame_list())),
        false => look(&base.any_detail()?.frame_list, |own| own.map(|own| f(own))),
    }
}

impl Buffers {
    /// Takes every wait that is due in `base` or below it out of its queue or frame list, and into
    /// these buffers. Call it once the clock has moved and before any user code runs, so that a
    /// wait which begins in this frame cannot be due in it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn take_due_waits(&mut self, base: &Rc<Node>) {
        let now = base.read();
        for (axis, turns) in [
            (Axis::Frames, &mut self.other_frames),
            (Axis::Time, &mut self.timers),
        ] {
            if base.first_due(axis) <= axis.of(now).0 {
                self.collector.collect(slice::from_ref(base), axis, turns);
            }
        }
        // A stepped scope's clock has moved while its parent's has not, so its next deadline now
        // falls at another time on the parent's clock. A manual scope is not filed in its parent.
        if !base.is_real_clock() && !base.is_manual() {
            deadlines::refile_upwards(base);
        }
        self.take_frame_lists(base);
    }

    /// Takes the waits out of the frame list of `base`, and out of [`Self::frame_lists`]. The
    /// deadlines that are due must have been collected.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_frame_lists(&mut self, base: &Rc<Node>) {
        let core = base.core();
        core.slow_paths.set(SlowPath::ChangedInFrame, false);
        let take = |frame_list: &FrameList, turns: &mut Vec<Entry>| {
            take_out_stopped_frame_waits(core, frame_list);
            frame_list.swap_frame_waits(turns);
            frame_list.frame_began.set(order::now());
        };
        frame_list_of(core, base, &base.own_frame_list())
            .inspect(|frame_list| take(frame_list, &mut self.next_frame));
        for frame_list in &self.frame_lists {
            take(frame_list, &mut self.spare);
            self.other_frames.append(&mut self.spare);
        }
        // A large timer wheel moves its far deadlines to finer buckets a little in each frame.
        if core.tree.next_cascade() <= core.tree.clock_version() {
            cascade_ahead(&core.tree);
        }
    }

    /// Whether [`Self::take_due_waits`] found any wait outside the base's own frame list.
    pub(in crate::runtime) fn has_deadlines_due(&self) -> bool {
        !self.timers.is_empty() || !self.other_frames.is_empty()
    }

    /// Makes the waits in `other_frames` ready, and arranges that running `other_frames` and then
    /// `next_frame` gives the turns in the order the waits began.
    ///
    /// Usually that is so already: a `wait_frames(3)` began before any `next_frame()` that is due
    /// with it. Otherwise both lists are merged into `next_frame`, and this returns true.
    fn mark_and_order_other_frames(&mut self) -> bool {
        for entry in &self.other_frames {
            if entry.is_live() && entry.slot.state() == State::Due {
                entry.slot.set_state(State::Arrived);
            }
        }
        if !self.frame_lists.is_empty() {
            self.other_frames.sort_unstable_by_key(|entry| entry.number);
        }
        let last = self.other_frames.last().map_or(0, |last| last.number);
        let overlaps = (self.next_frame.first()).is_some_and(|first| first.number < last);
        if overlaps {
            let mut others = self.other_frames.drain(..).peekable();
            for entry in self.next_frame.drain(..) {
                while let Some(earlier) = others.next_if(|other| other.number < entry.number) {
                    self.spare.push(earlier);
                }
                self.spare.push(entry);
            }
            self.spare.extend(others);
            mem::swap(&mut self.spare, &mut self.next_frame);
        }
        overlaps
    }
}
