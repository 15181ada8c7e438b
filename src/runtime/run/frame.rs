//! The steps of one frame, of the real clock or of a scope, once that clock has moved.

use std::mem;
use std::rc::Rc;

use super::pass::Buffers;
use super::{Runner, batch, turns};
use crate::runtime::bounds::budget;
use crate::runtime::core::{Core, Detour};
use crate::runtime::ready::{frames, lines};
use crate::runtime::scope::{Axis, Cover, Lane, Node, deadlines, pauses_lifted};
use crate::runtime::wait::{Entry, State, order};

impl Runner {
    /// All the steps: those of [`Self::run_frame`], the extra frames of skips, and the budget.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn whole_frame(&mut self, base: &Rc<Node>, cover: Cover) {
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
        batch::run_overdue(core);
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
            let firsts = lines.filter_map(|line| Some((lines::first_admitted(line)?, line)));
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
    pub(super) fn run_frame(&mut self, base: &Rc<Node>, takes_mail: bool) {
        self.core.detours.set(Detour::Disturbed, false);
        frames::set_held(&self.core, true);
        self.chores(takes_mail);
        let (core, buffers) = (&*self.core, &mut self.buffers);
        buffers.batch.gather(core);
        if core.ready.queue.take_has_delayed() {
            buffers.batch.run_delayed(core);
        }
        frames::set_held(core, false);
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
    pub(super) fn take_due_waits(&mut self, base: &Rc<Node>) {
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
            frames::park_stopped(core, lane);
            lane.swap_frame_waits(turns);
            lane.frame_began.set(order::now());
        };
        lane_of(core, base, &base.own_lane()).inspect(|lane| take(lane, &mut self.next_frame));
        for lane in &self.lanes {
            take(lane, &mut self.spare);
            self.other_frames.append(&mut self.spare);
        }
        if core.tree.next_cascade() <= core.tree.epoch() {
            deadlines::cascade_ahead(&core.tree);
        }
    }

    pub(super) fn has_deadlines_due(&self) -> bool {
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
