//! What every run does before and after its steps, be it a tick, a flush or a phase.

use std::rc::Rc;
use std::task::Waker;

use super::data::{Core, Node};
use super::wave::Wave;
use super::{borrow, cleanup, current, limit, panics, shutdown};
use crate::values::TickReport;

/// Lists that are empty between runs, and kept for their capacity.
#[derive(Default)]
pub(super) struct Spare {
    wakes: Vec<Waker>,
    wave: Wave,
}

/// Makes a run of `steps`, which must end with [`Wave::run_all`].
#[inline(always)]
pub(super) fn run(root: &Rc<Node>, spare: &mut Spare, steps: impl FnOnce(&mut Wave)) -> TickReport {
    let core = &*root.core;
    let finished_before = core.finished.get();
    core.run.active.set(true);
    current::leave(|| {
        borrow::ignoring_outer_with(core, || {
            start(core, &mut spare.wakes);
            spare.wave.gather(core);
            steps(&mut spare.wave);
        });
    });
    let report = TickReport {
        resumed: core.run.resumed.take(),
        finished: (core.finished.get() - finished_before) as usize,
        deferred: limit::end_run(root),
        invalid_dt: false,
    };
    end(core);
    report
}

fn start(core: &Core, wakes: &mut Vec<Waker>) {
    let inbox = core.pool.inbox();
    if core.ready.has_hook.get() {
        core.ready.set_should_ring(false);
        inbox.disarm();
    }
    if inbox.has_mail() {
        let parcels = inbox.collect(wakes);
        shutdown::open_parcels(core, parcels);
    }
    if !core.exits.cleanups.is_empty() {
        cleanup::run_kept(core);
    }
    wakes.drain(..).for_each(Waker::wake);
    core.run.first_id.set(core.next_id.get());
}

fn end(core: &Core) {
    if core.ready.has_hook.get() {
        let work_is_left = !core.ready.queue.is_empty() || core.exits.has_new_cleanup.get();
        core.ready.set_should_ring(!work_is_left);
        panics::keep_panic_of(core, || core.pool.inbox().arm(work_is_left));
    }
    core.run.active.set(false);
    core.panics.first_is_stray.set(false);
    panics::raise_due(core);
}
