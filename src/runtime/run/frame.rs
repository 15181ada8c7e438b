//! How a pass begins and ends, and its chores.
//!
//! The steps of one frame, of the real clock or of a scope, once that clock has moved.

use std::mem;
use std::rc::Rc;
use std::task::Waker;

use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle::close::drop_returned_values;
use crate::runtime::limits::{budget, restart_resume_limit};
use crate::runtime::pause::parked::{first_that_may_run, take_out_stopped_frame_waits};
use crate::runtime::pause::permission::{ScopeFilter, pauses_ended};
use crate::runtime::pause::release::gather_parked;
use crate::runtime::run::resume::{Batch, run_overdue};
use crate::runtime::run::{Runner, turns};
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::deadlines::due::{Collector, cascade_ahead};
use crate::runtime::scope::node::Node;
use crate::runtime::task::Task;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::{FrameList, hold_frame_waits, open_own_frame_list};
use crate::runtime::wait::{State, order};

/// Empty between runs, and kept for their capacity.
#[derive(Default)]
pub(crate) struct Buffers {
    pub batch: Batch,
    pub collector: Collector,
    /// The lanes below the pass's highest scope that had waits when it began.
    pub frame_lists: Vec<Rc<FrameList>>,
    /// The turns of the highest scope's own lane, of all other frame waits, and of timers.
    pub next_frame: Vec<Entry>,
    pub other_frames: Vec<Entry>,
    pub timers: Vec<Entry>,
    pub spare: Vec<Entry>,
    wakes: Vec<Waker>,
    /// What was queued when a catch-up began.
    pub set_aside: Vec<Task>,
}

impl Runner {
    /// Begins a pass for `base` and the scopes below it, and ends the one before.
    #[inline(never)]
    pub(in crate::runtime) fn begin_pass(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let core = &*self.core;
        core.tree.end_pass();
        core.set_filter(filter);
        if filter != ScopeFilter::EVERYTHING && !base.is_closed() {
            open_own_frame_list(base);
        }
        self.gather(base);
        restart_resume_limit(&self.root);
        self.core.tree.begin_pass();
    }

    /// Finds the kept work and the lanes that a pass for `base` can take.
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn end_passes(&mut self) {
        self.core.tree.end_pass();
        self.core.set_filter(ScopeFilter::EVERYTHING);
        self.core.slow_paths.set(SlowPath::ChangedInFrame, false);
        self.buffers.frame_lists.clear();
    }

    /// Drops what came home from other threads, runs waiting guards, and queues those threads' wakes.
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

    /// The chores, and steps 3 and 4.
    pub(in crate::runtime) fn do_housekeeping_and_run_queue(&mut self) {
        self.do_housekeeping(true);
        self.buffers.batch.gather(&self.core);
        self.buffers.batch.run_all(&self.core);
    }
}

impl Runner {
    /// All the steps: those of [`Self::run_frame`], the extra frames of skips, and the budget.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn whole_frame(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let (began, pauses_ended_before) = (order::now(), pauses_ended());
        self.buffers.take_due_waits(base);
        self.run_frame(base, true);
        if self.core.tree.skip_count() != 0 {
            self.extra_frames(base, filter);
        }
        let (core, own) = (&*self.core, base.own_frame_list());
        let has_waiters = frame_list_of(core, base, &own)
            .is_some_and(|frame_list| !frame_list.budget().is_empty());
        if has_waiters
            || !self.buffers.frame_lists.is_empty()
            || pauses_ended() != pauses_ended_before
        {
            self.serve_budget(base, began, pauses_ended_before);
            self.buffers.batch.run_all(&self.core);
        }
    }

    /// Resumes those who queued for the budget before `began`, while some is left, and at least one.
    /// The lanes were gathered when [`pauses_ended`] gave `lifted`.
    #[cold]
    fn serve_budget(&mut self, base: &Rc<Node>, began: u64, mut pauses_ended_before: u64) {
        let (core, own, mut has_resumed) = (&**base.core(), base.own_frame_list(), false);
        run_overdue(core);
        while !has_resumed || budget::is_left(core) {
            // The end of a pause may have brought a lane back.
            if mem::replace(&mut pauses_ended_before, pauses_ended()) != pauses_ended() {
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
            let firsts = queues.filter_map(|queue| Some((first_that_may_run(queue)?, queue)));
            let first = firsts.min_by_key(|(number, _)| *number);
            let Some((_, queue)) = first.filter(|(number, _)| *number < began) else {
                return;
            };
            turns::take_first_in(core, queue);
            has_resumed = true;
        }
    }

    /// The chores, and steps 0 to 4 for the waits that have been taken.
    #[inline(never)]
    pub(in crate::runtime) fn run_frame(&mut self, base: &Rc<Node>, empties_inbox: bool) {
        self.core.slow_paths.set(SlowPath::ChangedInFrame, false);
        hold_frame_waits(&self.core, true);
        self.do_housekeeping(empties_inbox);
        let (core, buffers) = (&*self.core, &mut self.buffers);
        buffers.batch.gather(core);
        if core.queue.take_has_delayed() {
            buffers.batch.run_delayed(core);
        }
        hold_frame_waits(core, false);
        let mut is_one_list = true;
        if !buffers.other_frames.is_empty() {
            is_one_list = !buffers.ready_other_frames();
            turns::of_any(core, &mut buffers.other_frames);
        }
        match base.own_frame_list() {
            _ if buffers.next_frame.is_empty() => {}
            Some(frame_list) if is_one_list => {
                turns::of_own_frame_list(core, &mut buffers.next_frame, &frame_list);
                if frame_list.has_frame_waits() && !base.is_stopped() {
                    base.link();
                }
            }
            None if base.is_real_clock()
                && (is_one_list || !core.slow_paths.has(SlowPath::MayBeBlocked)) =>
            {
                turns::of_main_frame_list(core, &mut buffers.next_frame);
            }
            _ => turns::of_any(core, &mut buffers.next_frame),
        }
        if !buffers.timers.is_empty() {
            turns::of_any(core, &mut buffers.timers);
        }
        buffers.batch.run_all(core);
    }
}

/// The lane of a pass's highest node, which has `own`. A scope that has been closed has none.
#[inline]
fn frame_list_of<'a>(
    core: &'a Core,
    base: &Node,
    own: &'a Option<Rc<FrameList>>,
) -> Option<&'a FrameList> {
    (own.as_deref()).or_else(|| base.is_real_clock().then(|| core.tree.main_frame_list()))
}

impl Buffers {
    /// Fixes what is due before any user code runs, so that nothing begun in this frame is.
    pub(in crate::runtime) fn take_due_waits(&mut self, base: &Rc<Node>) {
        let (core, now) = (base.core(), base.read());
        for (axis, turns) in [
            (Axis::Frames, &mut self.other_frames),
            (Axis::Time, &mut self.timers),
        ] {
            if base.first_due(axis) <= axis.of(now).0 {
                self.collector.collect(base, axis, turns);
            }
        }
        // A manual scope has no entry in its parent's queue.
        if !base.is_real_clock() && !base.is_manual() {
            deadlines::refile_upwards(base);
        }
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
        if core.tree.next_cascade() <= core.tree.clock_version() {
            cascade_ahead(&core.tree);
        }
    }

    pub(in crate::runtime) fn has_deadlines_due(&self) -> bool {
        !self.timers.is_empty() || !self.other_frames.is_empty()
    }

    /// Makes `other_frames` ready, and orders them so that all come before all of `next_frame`.
    /// Returns whether that has moved them there.
    fn ready_other_frames(&mut self) -> bool {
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

impl Runner {
    /// Begins the pass of a frame. If pauses have left work of earlier frames, that runs first, with
    /// all that it wakes, in a pass of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn catch_up(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        self.begin_pass(base, filter);
        if self.core.slow_paths.has(SlowPath::Overdue) {
            self.run_overdue();
            self.begin_pass(base, filter);
        }
    }

    #[cold]
    fn run_overdue(&mut self) {
        let (queue, buffers) = (&self.core.queue, &mut self.buffers);
        queue.take_into(&mut buffers.set_aside);
        buffers.batch.run_all(&self.core);
        queue.put_back(&mut buffers.set_aside);
    }
}
