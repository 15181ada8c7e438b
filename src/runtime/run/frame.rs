//! How a pass begins and ends, and its chores.
//!
//! The steps of one frame, of the real clock or of a scope, once that clock has moved.

use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::limits::budget;
use crate::runtime::limits::restart_resume_limit;
use crate::runtime::pause::catch_up::run_overdue;
use crate::runtime::pause::parked::first_that_may_run;
use crate::runtime::pause::parked::take_out_stopped_frame_waits;
use crate::runtime::pause::permission::Cover;
use crate::runtime::pause::permission::pauses_lifted;
use crate::runtime::pause::release::gather_parked;
use crate::runtime::run::Runner;
use crate::runtime::run::resume::Batch;
use crate::runtime::run::turns;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::scope::deadlines::due::Collector;
use crate::runtime::scope::node::Node;
use crate::runtime::close::open_parcels;
use crate::runtime::scope::deadlines::due::cascade_ahead;
use crate::runtime::task::Task;
use crate::runtime::wait::State;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::Lane;
use crate::runtime::wait::next_frame::hold_frame_waits;
use crate::runtime::wait::next_frame::open_own_frame_list;
use crate::runtime::wait::order;
use std::mem;
use std::rc::Rc;
use std::task::Waker;




/// Empty between runs, and kept for their capacity.
#[derive(Default)]
pub(crate) struct Buffers {
    pub batch: Batch,
    pub collector: Collector,
    /// The lanes below the pass's highest scope that had waits when it began.
    pub lanes: Vec<Rc<Lane>>,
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
    pub(in crate::runtime) fn begin_pass(&mut self, base: &Rc<Node>, cover: Cover) {
        let core = &*self.core;
        core.tree.end_pass();
        core.set_cover(cover);
        if cover != Cover::EVERYTHING && !base.is_closed() {
            open_own_frame_list(base);
        }
        self.gather(base);
        restart_resume_limit(&self.root);
        self.core.tree.begin_pass();
    }

    /// Finds the kept work and the lanes that a pass for `base` can take.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn gather(&mut self, base: &Rc<Node>) {
        self.buffers.lanes.clear();
        let core = &*self.core;
        if base.has_kept() || core.detours.has(Detour::Gates) && !core.queue.is_empty() {
            gather_parked(base, &mut self.buffers.lanes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn end_passes(&mut self) {
        self.core.tree.end_pass();
        self.core.set_cover(Cover::EVERYTHING);
        self.core.detours.set(Detour::Disturbed, false);
        self.buffers.lanes.clear();
    }



    /// Drops what came home from other threads, runs waiting guards, and queues those threads' wakes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn chores(&mut self, takes_mail: bool) {
        let (core, wakes) = (&*self.core, &mut self.buffers.wakes);
        if takes_mail && core.pool.inbox().has_mail() {
            open_parcels(core, core.pool.inbox().collect(wakes));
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
    pub(in crate::runtime) fn chores_and_queue(&mut self) {
        self.chores(true);
        self.buffers.batch.gather(&self.core);
        self.buffers.batch.run_all(&self.core);
    }
}




impl Runner {
    /// All the steps: those of [`Self::run_frame`], the extra frames of skips, and the budget.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn whole_frame(&mut self, base: &Rc<Node>, cover: Cover) {
        let (began, lifted) = (order::now(), pauses_lifted());
        self.buffers.take_due_waits(base);
        self.run_frame(base, true);
        if self.core.tree.skip_count() != 0 {
            self.extra_frames(base, cover);
        }
        let (core, own) = (&*self.core, base.own_lane());
        let has_waiters = lane_of(core, base, &own).is_some_and(|lane| !lane.budget().is_empty());
        if has_waiters || !self.buffers.lanes.is_empty() || pauses_lifted() != lifted {
            self.serve_budget(base, began, lifted);
            self.buffers.batch.run_all(&self.core);
        }
    }

    /// Resumes those who queued for the budget before `began`, while some is left, and at least one.
    /// The lanes were gathered when [`pauses_lifted`] gave `lifted`.
    #[cold]
    fn serve_budget(&mut self, base: &Rc<Node>, began: u64, mut lifted: u64) {
        let (core, own, mut has_resumed) = (&**base.core(), base.own_lane(), false);
        run_overdue(core);
        while !has_resumed || budget::is_left(core) {
            // The end of a pause may have brought a lane back.
            if mem::replace(&mut lifted, pauses_lifted()) != pauses_lifted() {
                self.gather(base);
            }
            let below = self.buffers.lanes.iter().map(|lane| &**lane);
            let lines = lane_of(core, base, &own)
                .into_iter()
                .chain(below)
                .map(Lane::budget);
            let firsts = lines.filter_map(|line| Some((first_that_may_run(line)?, line)));
            let first = firsts.min_by_key(|(number, _)| *number);
            let Some((_, line)) = first.filter(|(number, _)| *number < began) else {
                return;
            };
            turns::take_first_in(core, line);
            has_resumed = true;
        }
    }

    /// The chores, and steps 0 to 4 for the waits that have been taken.
    #[inline(never)]
    pub(in crate::runtime) fn run_frame(&mut self, base: &Rc<Node>, takes_mail: bool) {
        self.core.detours.set(Detour::Disturbed, false);
        hold_frame_waits(&self.core, true);
        self.chores(takes_mail);
        let (core, buffers) = (&*self.core, &mut self.buffers);
        buffers.batch.gather(core);
        if core.queue.take_has_delayed() {
            buffers.batch.run_delayed(core);
        }
        hold_frame_waits(core, false);
        let mut is_one_lane = true;
        if !buffers.other_frames.is_empty() {
            is_one_lane = !buffers.ready_other_frames();
            turns::of_any(core, &mut buffers.other_frames);
        }
        match base.own_lane() {
            _ if buffers.next_frame.is_empty() => {}
            Some(lane) if is_one_lane => {
                turns::of_lane(core, &mut buffers.next_frame, &lane);
                if lane.has_frame_waits() && !base.is_stopped() {
                    base.link();
                }
            }
            None if base.is_real_clock() && (is_one_lane || !core.detours.has(Detour::Gates)) => {
                turns::of_top_lane(core, &mut buffers.next_frame);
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
fn lane_of<'a>(core: &'a Core, base: &Node, own: &'a Option<Rc<Lane>>) -> Option<&'a Lane> {
    (own.as_deref()).or_else(|| base.is_real_clock().then(|| core.tree.top_lane()))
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
        let take = |lane: &Lane, turns: &mut Vec<Entry>| {
            take_out_stopped_frame_waits(core, lane);
            lane.swap_frame_waits(turns);
            lane.frame_began.set(order::now());
        };
        lane_of(core, base, &base.own_lane()).inspect(|lane| take(lane, &mut self.next_frame));
        for lane in &self.lanes {
            take(lane, &mut self.spare);
            self.other_frames.append(&mut self.spare);
        }
        if core.tree.next_cascade() <= core.tree.epoch() {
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
        if !self.lanes.is_empty() {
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
