//! Lets go of all that a dropped executor's core still holds.

use super::data::Core;
use super::{next_frame, panics};
use crate::raw::Parcel;

/// Drops values that came home from other threads.
pub(super) fn open_parcels(core: &Core, parcels: Vec<Parcel>) {
    for parcel in parcels {
        panics::guard_site(core, parcel.made_at, || parcel.open());
    }
}

/// Empties a dropped executor's core. Its lists hold tasks, and its closures may hold handles,
/// both of which would keep it alive for ever.
#[cold]
pub(super) fn let_go_of_everything(core: &Core) {
    open_parcels(core, core.pool.inbox().close());
    if !core.exits.doomed.borrow().is_empty() {
        return;
    }
    core.gone.set(true);
    core.ready.queue.take();
    core.ready.turns.take();
    next_frame::clear(core);
    core.waits.phases.take();
    core.budget.queue.take();
    core.spare_nodes.take();
    for cleanup in core.exits.cleanups.take() {
        panics::guard_task(&cleanup.task, || drop(cleanup.run));
    }
    core.panics.has_handler.set(false);
    panics::keep_panic_of(core, || drop(core.panics.handler.take()));
    panics::keep_panic_of(core, || drop(core.budget.source.take()));
    panics::keep_panic_of(core, || drop(core.pool.inbox().replace_hook(None)));
    core.pool.shrink_to_fit();
}
