//! The run loop: a tick, a flush or a phase.

use std::rc::Rc;

use super::data::{Axis, Core, Node, Task};
use super::due::Collector;
use super::ready::Reason;
use super::steps::{self, LAST_TICKET_BASE, Spare};
use super::{dial, next_frame, route, shrink, tree};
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
        steps::run(&self.root, &mut buffers.spare, |run| {
            // These began before all that are in the list for the next frame.
            for slots in [&mut buffers.frames, &mut buffers.next_frame] {
                run.take_turns(
                    slots,
                    |_| {},
                    |resumer, core, slot| resumer.take_turn(core, slot),
                );
            }
            run.take_turns(
                &mut buffers.timers,
                super::timers::prefetch_for,
                |resumer, core, slot| resumer.take_timer_turn(core, slot),
            );
            run.empty_the_queue();
            if !core.budget.queue.borrow().is_empty() {
                run.spend_budget(&mut buffers.timers);
                run.empty_the_queue();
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
        steps::run(&self.root, &mut self.buffers.spare, |run| {
            run.empty_the_queue()
        })
    }

    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        let (phases, slots) = (&self.core.waits.phases, &mut self.buffers.timers);
        let Some(index) = phases
            .borrow()
            .iter()
            .position(|(known, _)| *known == phase)
        else {
            return steps::run(&self.root, &mut self.buffers.spare, |run| {
                run.empty_the_queue()
            });
        };
        slots.append(&mut phases.borrow_mut()[index].1.0);
        steps::run(&self.root, &mut self.buffers.spare, |run| {
            // A paused coroutine keeps its place: released with the wakes, it would miss its phase.
            slots.retain(|slot| {
                let stays = route::is_owner_frozen(slot);
                if !stays {
                    run.resumer.take_any_turn(slot.clone(), Reason::Turn);
                }
                stays
            });
            phases.borrow_mut()[index].1.0.splice(..0, slots.drain(..));
            run.empty_the_queue();
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::spawn::spawn;

    #[test]
    fn the_resume_limit_holds_when_tickets_start_again() {
        let mut runner = Runner::new();
        runner.core.run.ticket_base.set(LAST_TICKET_BASE - 100);
        runner.core.run.last_ticket.set(LAST_TICKET_BASE - 100);
        let restless = std::future::poll_fn(|cx| {
            cx.waker().wake_by_ref();
            std::task::Poll::<()>::Pending
        });
        spawn(&runner.root, restless, std::panic::Location::caller());
        for _ in 0..4 {
            assert_eq!(runner.flush().resumed, 65);
        }
        assert_eq!(runner.core.run.ticket_base.get(), 128);
        tree::shut_down(&runner.root);
    }
}
