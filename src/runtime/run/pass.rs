//! How a pass begins and ends, and its chores.

use std::rc::Rc;
use std::task::Waker;

use super::Runner;
use super::batch::Batch;
use crate::runtime::bounds::limit;
use crate::runtime::core::Detour;
use crate::runtime::coroutine::Task;
use crate::runtime::ready::{keep, lanes};
use crate::runtime::scope::{Collector, Cover, Lane, Node};
use crate::runtime::task;
use crate::runtime::wait::Entry;

/// Empty between runs, and kept for their capacity.
#[derive(Default)]
pub(super) struct Buffers {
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
    set_aside: Vec<Task>,
}

impl Runner {
    /// Begins a pass for `base` and the scopes below it, and ends the one before.
    #[inline(never)]
    pub(super) fn begin_pass(&mut self, base: &Rc<Node>, cover: Cover) {
        let core = &*self.core;
        core.tree.end_pass();
        core.set_cover(cover);
        if cover != Cover::EVERYTHING && !base.is_closed() {
            lanes::open(base);
        }
        self.gather(base);
        limit::begin_pass(&self.root);
        self.core.tree.begin_pass();
    }

    /// Finds the kept work and the lanes that a pass for `base` can take.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn gather(&mut self, base: &Rc<Node>) {
        self.buffers.lanes.clear();
        let core = &*self.core;
        if base.has_kept() || core.detours.has(Detour::Gates) && !core.ready.queue.is_empty() {
            keep::gather(base, &mut self.buffers.lanes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end_passes(&mut self) {
        self.core.tree.end_pass();
        self.core.set_cover(Cover::EVERYTHING);
        self.core.detours.set(Detour::Disturbed, false);
        self.buffers.lanes.clear();
    }

    /// Begins the pass of a frame. If pauses have left work of earlier frames, that runs first, with
    /// all that it wakes, in a pass of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn catch_up(&mut self, base: &Rc<Node>, cover: Cover) {
        self.begin_pass(base, cover);
        if self.core.detours.has(Detour::Overdue) {
            self.run_overdue();
            self.begin_pass(base, cover);
        }
    }

    #[cold]
    fn run_overdue(&mut self) {
        let (queue, buffers) = (&self.core.ready.queue, &mut self.buffers);
        queue.take_into(&mut buffers.set_aside);
        buffers.batch.run_all(&self.core);
        queue.put_back(&mut buffers.set_aside);
    }

    /// Drops what came home from other threads, runs waiting guards, and queues those threads' wakes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn chores(&mut self, takes_mail: bool) {
        let (core, wakes) = (&*self.core, &mut self.buffers.wakes);
        if takes_mail && core.pool.inbox().has_mail() {
            task::open_parcels(core, core.pool.inbox().collect(wakes));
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
    pub(super) fn chores_and_queue(&mut self) {
        self.chores(true);
        self.buffers.batch.gather(&self.core);
        self.buffers.batch.run_all(&self.core);
    }
}
