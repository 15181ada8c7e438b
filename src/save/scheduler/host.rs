//! What an engine's plugin needs of `Scripts` to tie each script to an entity. The module
//! `plugin::saveable` exports these calls.

use std::any::Any;
use std::mem;

use crate::runtime::lifecycle::postpone;
use crate::save::Saveable;
pub use crate::save::format::record::refused::RefusedType;
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order, Orders};
use crate::save::scheduler::Scripts;
use crate::save::script::context;
use crate::snapshot::{self, Snapshot};
use crate::values::PanicReport;

/// A script that has ended: see [`keep_ended`].
#[derive(Debug)]
#[non_exhaustive]
pub struct EndedScript {
    /// The script's id.
    pub id: ScriptId,
    /// The script's topmost ancestor, or the script itself if it has no parent.
    pub root: ScriptId,
    /// If a panic has ended the script: the reports of the script's panics, and the first one's payload.
    pub panic: Option<(Vec<PanicReport>, Box<dyn Any + Send>)>,
}

/// From now on, `scripts` keeps a list of the scripts that end, for [`take_ended`]. Their panics go
/// into that list, and are neither raised nor handed to [`Scripts::on_panic`].
///
/// A script that a load replaces or drops is not listed.
pub fn keep_ended<S: Saveable>(scripts: &mut Scripts<S>) {
    scripts.ended.get_or_insert_default();
}

/// The scripts that have ended since the last call, in the order of their ends.
pub fn take_ended<S: Saveable>(scripts: &mut Scripts<S>) -> Vec<EndedScript> {
    scripts.ended.as_mut().map(mem::take).unwrap_or_default()
}

/// The topmost ancestor of script `id`, or `id` itself if that script has no parent. Call this inside a
/// closure that the script gave to its `Cx`.
///
/// # Panics
///
/// If `id` is not the running script. Also if the call is outside such a closure, because a replay
/// could not repeat what the caller does with the answer there. The message names `function`.
#[track_caller]
pub fn root_script(id: ScriptId, function: &str) -> ScriptId {
    let context = context::of(id, function);
    assert!(
        context.is_in_closure(),
        "`{function}` must be called inside a closure that is given to `cx`"
    );
    context.root.get()
}

/// Stops script `id` and its descendants before any other script runs, from inside a closure of one of
/// the scripts. [`Cx::stop`](crate::save::Cx::stop) would let them have their turns in this round.
///
/// The calling script runs on to its next wait, even if it is one of the stopped scripts. If `id`
/// is the calling script or its topmost ancestor, the calling script then gets no further event,
/// and begins no further state. If no script of type `S` is running, the call does nothing.
pub fn halt<S: Saveable>(id: ScriptId) {
    let was_given = postpone::with(|orders: &mut Orders<S>| {
        orders.halted.push(id);
        // This order stops the script if no other script is visited in this round.
        orders.push(Order::To(id, Command::Stop));
    });
    if let Some(running) = context::running().filter(|_| was_given.is_ok()) {
        running.has_called_halt.set(true);
        let is_among_them = running.id == id || running.root.get() == id;
        (running.is_halted).set(running.is_halted.get() || is_among_them);
    }
}

/// Stops script `id` and its descendants, and runs their guards. Unlike a [flush](Scripts::flush), this
/// applies no other order, and resumes no script.
pub fn stop_now<S: Saveable>(scripts: &mut Scripts<S>, id: ScriptId, world: &mut S::World) {
    if scripts.orders.starting_state(id).is_some() {
        scripts.stop(id);
    }
    scripts.run(world, |scripts, _| scripts.end(id, None));
}

/// Adds the snapshot of `scripts` to `whole`, as a scope called `name` below the top scope of `whole`.
/// A script's name is preceded by what `owner_of` gives for the script.
///
/// The ids of scopes and coroutines from two executors would clash. So an offset is added to the
/// ids from `scripts`: the first multiple of 10^12 that is above the ids of the scopes in `whole`.
pub fn add_to_snapshot<S: Saveable>(
    whole: &mut Snapshot,
    scripts: &Scripts<S>,
    name: &str,
    owner_of: impl Fn(ScriptId) -> Option<String>,
) {
    let mut part = scripts.snapshot();
    for script in scripts.scripts.iter() {
        if let Some(owner) = owner_of(script.id()) {
            snapshot::put_before_name(&mut part, script.context.scope.node().id(), &owner);
        }
    }
    snapshot::graft(whole, part, name);
}

impl<S: Saveable> Scripts<S> {
    /// Ends the scripts that were given to [`halt`]. Their guards may halt more.
    #[cold]
    pub(super) fn end_halted(&mut self) {
        while !self.orders.halted.is_empty() {
            for id in mem::take(&mut self.orders.halted) {
                self.end(id, None);
            }
        }
    }

    /// The value of `Context::root` for a script whose parent is `parent`.
    pub(super) fn root_below(&self, parent: ScriptId) -> ScriptId {
        (self.scripts.get(parent)).map_or(parent, |parent| parent.context.root.get())
    }
}
