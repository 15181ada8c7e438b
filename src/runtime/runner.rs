//! Advances the clocks, and puts together the steps of a tick, a flush and a phase.

use std::rc::Rc;

use super::data::{Axis, Core, Node, Task};
use super::due::Collector;
use super::limit::LAST_TICKET_BASE;
use super::run::{Spare, run};
use super::{dial, next_frame, shrink, tree, turns};
use crate::time::{END_OF_TIME, Reading};
use crate::values::{Phase, TickReport};

/// What only the owner of the executor touches.
pub(crate) struct Runner {
    pub core: Rc<Core>,
    pub root: Rc<Node>,
    real: Rc<Node>,
    /// Empty between runs; they are kept for their capacity.
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    frames: Vec<Task>,
    next_frame: Vec<Task>,
    timers: Vec<Task>,
    collector: Collector,
    spare: Spare,
}

impl Runner {
    #[track_caller]
    pub fn new() -> Self {
        let root = tree::new_root();
        Self {
            core: Rc::clone(&root.core),
            real: root.core.real(),
            root,
            buffers: Buffers::default(),
        }
    }

    pub fn set_resume_limit(&mut self, limit: u32) {
        self.core.run.limit.set(limit.clamp(1, LAST_TICKET_BASE));
    }

    pub fn shrink_to_fit(&mut self) {
        self.buffers = Buffers::default();
        shrink::shrink_to_fit(&self.root);
    }

    #[inline]
    pub fn tick(&mut self, step: Option<(u64, f32)>) -> TickReport {
        let is_valid = step.is_some_and(|(nanos, given)| self.advance_clocks(nanos, given));
        if !is_valid {
            self.stand_still();
        }
        let mut report = if self.has_work() {
            self.run_tick()
        } else {
            TickReport::default()
        };
        report.invalid_dt = !is_valid;
        report
    }

    #[cold]
    fn stand_still(&self) {
        self.advance_clocks(0, 0.0);
    }

    /// Starts a frame on the top two clocks, unless one would overflow.
    #[inline(always)]
    fn advance_clocks(&self, delta: u64, given: f32) -> bool {
        let core = &*self.core;
        let real_now = self.real.reading.get().now.saturating_add(delta);
        let now = self.root.gear.get().time(real_now);
        if real_now.max(now) > END_OF_TIME {
            return false;
        }
        let frame = core.tick.get() + 1;
        core.tick.set(frame);
        core.step.set((delta, given));
        self.real.set_reading(
            Reading {
                now: real_now,
                delta,
                frame,
            },
            frame,
        );
        let delta = now - core.now.replace(now);
        self.root.set_reading(Reading { now, delta, frame }, frame);
        true
    }

    #[inline(always)]
    fn has_work(&self) -> bool {
        let core = &*self.core;
        self.is_due(Axis::Time)
            || self.is_due(Axis::Frames)
            || !core.waits.next_frame.is_empty()
            || !core.ready.queue.is_empty()
            || !core.budget.queue.borrow().is_empty()
            || !core.exits.cleanups.is_empty()
            || core.pool.inbox().has_mail()
            || core.ready.has_hook.get()
            || core.waits.next_cascade.get() <= core.tick.get()
            || core.panics.is_pending.get()
    }

    #[inline(always)]
    fn is_due(&self, axis: Axis) -> bool {
        self.core.waits.first_due[axis as usize].get() <= axis.of(self.real.reading.get()).0
    }

    #[inline(never)]
    fn run_tick(&mut self) -> TickReport {
        self.gather_due_waits();
        let (core, buffers) = (&*self.core, &mut self.buffers);
        run(&self.root, &mut buffers.spare, |wave| {
            // These began before all that are in the list for the next frame.
            turns::of_frames(core, &mut buffers.frames);
            turns::of_frames(core, &mut buffers.next_frame);
            turns::of_timers(core, &mut buffers.timers);
            wave.run_all(core);
            if !core.budget.queue.borrow().is_empty() {
                turns::of_budget(core, &mut buffers.timers);
                wave.run_all(core);
            }
        })
    }

    /// Fixes what is due before any user code runs, so that nothing begun in this tick is.
    #[inline(never)]
    fn gather_due_waits(&mut self) {
        let (frames_are_due, timers_are_due) = (self.is_due(Axis::Frames), self.is_due(Axis::Time));
        let (core, buffers) = (&*self.core, &mut self.buffers);

        if frames_are_due {
            buffers
                .collector
                .collect(&self.real, Axis::Frames, &mut buffers.frames);
        }
        if timers_are_due {
            buffers
                .collector
                .collect(&self.real, Axis::Time, &mut buffers.timers);
        }
        next_frame::take_all(core, &mut buffers.next_frame);
        if core.waits.next_cascade.get() <= core.tick.get() {
            dial::cascade_ahead(core);
        }
    }

    pub fn flush(&mut self) -> TickReport {
        run(&self.root, &mut self.buffers.spare, |wave| {
            wave.run_all(&self.core)
        })
    }

    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        let index = self.core.waits.index_of(phase);
        let Some(index) = index else {
            return self.flush();
        };
        let (core, slots) = (&*self.core, &mut self.buffers.timers);
        slots.append(&mut core.waits.phases.borrow_mut()[index].1.0);
        run(&self.root, &mut self.buffers.spare, |wave| {
            turns::of_phase(core, slots);
            core.waits.phases.borrow_mut()[index]
                .1
                .0
                .splice(..0, slots.drain(..));
            wave.run_all(core);
        })
    }
}
