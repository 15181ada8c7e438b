//! .

use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::pause::parked::Item;
use crate::runtime::pause::permission::Cover;
use crate::runtime::pause::release::next_overdue;
use crate::runtime::run::Runner;
use crate::runtime::run::resume::Batch;
use crate::runtime::run::resume::run_any;
use crate::runtime::run::turns;
use crate::runtime::scope::node::Node;
use crate::runtime::task::bit;
use std::rc::Rc;

impl Runner {
    /// Begins the pass of a frame. If pauses have left work of earlier frames, that runs first, with
    /// all that it wakes, in a pass of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn catch_up(&mut self, base: &Rc<Node>, cover: Cover) {
        self.begin_pass(base, cover);
        if self.core.detours.has(Detour::Overdue) {
            self.run_overdue();
            self.begin_pass(base, cover);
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

/// Runs the overdue work that pauses have released, if there is any.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::runtime) fn run_overdue(core: &Core) {
    #[cold]
    fn slow(core: &Core) {
        let resumes = &core.limits.resumes;
        resumes.leave_step_four();
        while let Some(item) = next_overdue(core) {
            match item {
                Item::Wake(task) => {
                    resumes.begin_batch();
                    run_any(core, task, true);
                    resumes.leave_step_four();
                }
                Item::Turn(entry) | Item::Line(entry) => {
                    turns::take_admitted(core, entry.slot);
                }
            }
        }
    }

    if core.detours.has(Detour::Overdue) {
        slow(core);
    }
}

impl Batch {
    /// Step 0: those of step 3 that a pause has made miss a run.
    #[cold]
    pub fn run_delayed(&mut self, core: &Core) {
        self.0.retain(|task| {
            let is_delayed = task.has(bit::DELAYED);
            if is_delayed {
                run_overdue(core);
                run_any(core, task.clone(), false);
            }
            !is_delayed
        });
    }

}

