//! Says whether a scope's coroutines may run now. This is the one place where a pause acts.
//!
//! A *gate* is a scope that is paused, manual, or has been stepped by itself. While there is none,
//! nothing here is asked. Otherwise the answer is worked out from the parent's, and remembered until
//! some gate changes, so a pause costs the same however much is below it.

use crate::cells::bump;
use crate::cells::cloned;
use crate::cells::look;
use crate::runtime::core::Core;
use crate::runtime::core::Detour;
use crate::runtime::limits::instant::task_being_resumed;
use crate::runtime::pause::parked::Item;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::Detail;
use crate::runtime::scope::node::Node;
use crate::runtime::scope::node::TOP_ID;
use crate::runtime::task::Task;
use crate::runtime::wait::Wait;
use crate::runtime::wait::next_frame::Lane;
use crate::time::NEVER;
use crate::values::WaitKind;
use std::cell::Cell;
use std::ptr;
use std::rc::Rc;




#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Admission {
    #[default]
    Open,
    /// It was open when this pass began, or the frame above that this pass is finishing. What it
    /// misses now belongs to its present frame.
    Interrupted,
    Shut,
}

/// Which scopes a pass is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cover {
    /// The id of the highest of them.
    base: u64,
    /// The id of the node whose pause, and those above it, are not heeded.
    overridden: u64,
}

impl Cover {
    pub const EVERYTHING: Self = Self {
        base: TOP_ID,
        overridden: TOP_ID,
    };

    /// Only `scope` and those below it, with the pauses that this cover heeds.
    pub fn narrowed_to(self, scope: &Node) -> Self {
        let base = scope.id().0;
        Self { base, ..self }
    }

    /// The same, whether or not `scope` or one above it is paused.
    pub fn overriding(scope: &Node) -> Self {
        let (base, overridden) = (scope.id().0, scope.id().0);
        Self { base, overridden }
    }
}

impl Default for Cover {
    fn default() -> Self {
        Self::EVERYTHING
    }
}

/// What has been worked out for a scope, as of the tree's `epoch`, for one cover.
#[derive(Default)]
pub(in crate::runtime) struct Gate {
    epoch: Cell<u64>,
    cover: Cell<Cover>,
    by_pause: Cell<Admission>,
    /// Whether it is within the cover, and under no manual scope there.
    by_cover: Cell<Admission>,
    /// Whether it or a scope above it is paused, whatever the cover overrides.
    is_under_pause: Cell<bool>,
    /// While a pass is finishing frames: the first epoch whose frame a stop has cut short, here or
    /// above, or [`NEVER`].
    cut_frame: Cell<u64>,
    /// That of the nearest scope that has one.
    lane: Cell<Option<Rc<Lane>>>,
}

#[derive(Default)]
pub(crate) struct Permissions {
    /// How many gates there are, and one more while the cover is not everything.
    count: Cell<usize>,
    /// Changes with anything but the cover that an answer depends on.
    epoch: Cell<u64>,
    /// How often a scope that may have waits has been stopped.
    stops: Cell<u64>,
    cover: Cell<Cover>,
    passes: Cell<u64>,
    is_in_pass: Cell<bool>,
    /// Some scope may be [`Admission::Interrupted`].
    was_interrupted: Cell<bool>,
    /// This pass has taken overdue work.
    is_finishing: Cell<bool>,
}

thread_local!(static PAUSES_LIFTED: Cell<u64> = const { Cell::new(0) });

/// Changes whenever a coroutine on this thread may have ceased to be paused, or its scope to be manual.
pub(crate) fn pauses_lifted() -> u64 {
    PAUSES_LIFTED.get()
}

#[inline]
pub(in crate::runtime) fn note_lifted_pause() {
    PAUSES_LIFTED.set(PAUSES_LIFTED.get() + 1);
}

/// Counts a gate that has come or gone, or notes that one has changed.
pub(in crate::runtime) fn count_blocking_scope(core: &Core, change: isize) {
    add_to_count(core, change);
    bump(&core.tree.gates.epoch);
}

#[inline]
fn add_to_count(core: &Core, change: isize) {
    let count = &core.tree.gates.count;
    count.set(count.get().wrapping_add_signed(change));
    core.detours.set(Detour::Gates, count.get() != 0);
}

impl Gate {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_fresh(&self, shared: &Permissions) -> bool {
        self.epoch.get() == shared.epoch.get() && self.cover.get() == shared.cover.get()
    }
}

impl Tree {
    /// Grows with each tick, step and pass.
    #[inline]
    pub fn moment(&self) -> u64 {
        self.epoch() + self.gates.passes.get()
    }

    /// Grows whenever a scope that may have waits is paused or made manual.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn stops(&self) -> u64 {
        self.gates.stops.get()
    }

    /// A *pass* resumes what is ready in the covered scopes. A run is one pass or several.
    #[inline]
    pub fn begin_pass(&self) {
        bump(&self.gates.passes);
        self.gates.is_in_pass.set(true);
    }

    /// For a pass that takes overdue work, and so goes on with frames that earlier passes began.
    pub fn begin_finishing(&self) {
        if !self.gates.is_finishing.replace(true) {
            self.gates.was_interrupted.set(true);
            bump(&self.gates.epoch);
        }
    }

    #[inline]
    pub fn end_pass(&self) {
        self.gates.is_in_pass.set(false);
        if self.gates.was_interrupted.take() {
            self.gates.is_finishing.set(false);
            bump(&self.gates.epoch);
        }
    }
}

impl Core {
    #[inline]
    pub(in crate::runtime) fn note_stop(&self, may_have_waits: bool) {
        if may_have_waits {
            bump(&self.tree.gates.stops);
        }
        self.tree.gates.was_interrupted.set(true);
        self.detours.set(Detour::Disturbed, self.is_running.get());
    }

    #[inline]
    pub fn set_cover(&self, cover: Cover) {
        let old = self.tree.gates.cover.replace(cover);
        if old != cover {
            let is_narrow = |cover| isize::from(cover != Cover::EVERYTHING);
            add_to_count(self, is_narrow(cover) - is_narrow(old));
            if cover.overridden != old.overridden && cover.overridden != TOP_ID {
                note_lifted_pause();
            }
        }
    }
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn admission(&self) -> Admission {
        self.gate().map_or(Admission::Open, |gate| {
            gate.by_pause.get().max(gate.by_cover.get())
        })
    }

    /// Whether its coroutines may be resumed now, or outside a run by the next tick.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_admitted(&self) -> bool {
        self.admission() == Admission::Open
    }

    /// Whether a pause stops it now.
    pub fn is_held_by_pause(&self) -> bool {
        (self.gate()).is_some_and(|gate| gate.by_pause.get() != Admission::Open)
    }

    /// Whether it or a scope above it is paused, even if a step overrides that.
    pub fn is_under_pause(&self) -> bool {
        self.gate().is_some_and(|gate| gate.is_under_pause.get())
    }

    /// Calls `f` with the lane in which its waits for the next frame and for the budget are listed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_lane<R>(&self, f: impl FnOnce(&Lane) -> R) -> R {
        f((self.nearest_lane().as_deref()).unwrap_or(self.core().tree.top_lane()))
    }

    /// That lane, unless it is the executor's own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nearest_lane(&self) -> Option<Rc<Lane>> {
        cloned(&self.gate()?.lane)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn gate(&self) -> Option<&Gate> {
        let core = self.core();
        if !core.detours.has(Detour::Gates) {
            return None;
        }
        Some(match self.nearest_detail() {
            Some(detail) if detail.gate.is_fresh(&core.tree.gates) => &detail.gate,
            _ => self.detailed().refresh_gate(),
        })
    }

    #[cold]
    #[inline(never)]
    fn refresh_gate(&self) -> &Gate {
        let is_stale = |node: &Self| !node.detail().gate.is_fresh(&self.core().tree.gates);
        let shared = &self.core().tree.gates;
        // The highest scope of a cover takes from its parent only what any base would give.
        let needs_refresh = |parent: &Self| {
            let (gate, cover) = (&parent.detail().gate, shared.cover.get());
            let is_fresh_enough = self.id().0 == cover.base
                && gate.epoch.get() == shared.epoch.get()
                && gate.cover.get().overridden == cover.overridden;
            !is_fresh_enough && is_stale(parent)
        };
        if let Some(parent) = self.parent().filter(|parent| needs_refresh(parent)) {
            parent.refresh_downwards(is_stale, Self::follow_gate_above);
        }
        self.follow_gate_above();
        &self.detail().gate
    }

    /// The parent's gate must be fresh.
    fn follow_gate_above(&self) {
        let tree = &self.core().tree;
        let (cover, Detail { gate, .. }) = (tree.gates.cover.get(), self.detail());
        let above = self.parent().map(|parent| &parent.detail().gate);
        let is_in_cut_frame = tree.gates.is_finishing.get() && self.follow_cut_frame(above);
        let stop = |is_stopped| match is_stopped {
            false => Admission::Open,
            true if is_in_cut_frame => Admission::Interrupted,
            true if tree.gates.is_in_pass.get() && self.stopped_at() == tree.moment() => {
                Admission::Interrupted
            }
            true => Admission::Shut,
        };
        gate.by_pause.set(match above {
            Some(above) if self.id().0 != cover.overridden => {
                above.by_pause.get().max(stop(self.is_paused()))
            }
            _ => Admission::Open,
        });
        gate.by_cover.set(match above {
            _ if self.id().0 == cover.base => Admission::Open,
            Some(above) => above.by_cover.get().max(stop(self.is_manual())),
            None => Admission::Shut,
        });
        let is_under_pause = above.is_some_and(|above| above.is_under_pause.get());
        gate.is_under_pause.set(is_under_pause || self.is_paused());
        let lane_above = || look(&above?.lane, |lane| lane.cloned());
        gate.lane.set(self.own_lane().or_else(lane_above));
        gate.epoch.set(tree.gates.epoch.get());
        gate.cover.set(cover);
    }

    /// Returns whether it has been stopped during a frame above that was cut short.
    #[cold]
    fn follow_cut_frame(&self, above: Option<&Gate>) -> bool {
        let above = above.map_or(NEVER, |above| above.cut_frame.get());
        let own = Some(self.moved_in()).filter(|&epoch| self.was_stopped_since(epoch));
        (self.detail().gate.cut_frame).set(above.min(own.unwrap_or(NEVER)));
        self.was_stopped_since(above)
    }
}

/// The scope that keeps a wait from having its turn now.
#[inline]
pub(crate) fn blocker_of_turn(wait: &Wait) -> Option<Rc<Node>> {
    let clock = wait.scope();
    if !clock.core().detours.has(Detour::Gates) {
        return None;
    }
    if wait.kind() != WaitKind::RealSeconds {
        // A foreign waker may serve other coroutines than the owner, as that of `Shared` does.
        if wait.is_foreign() {
            return (!clock.is_admitted()).then(|| Rc::clone(clock));
        }
        if clock.is_held_by_pause() {
            return Some(Rc::clone(clock));
        }
    }
    blocker_of(&wait.owner()?)
}

/// The same for a wait in a line. A poller that has ended counts too, since its end would not bring
/// a kept wait back.
pub(in crate::runtime) fn blocker_in_line(wait: &Wait) -> Option<Rc<Node>> {
    blocker_of(&wait.last_poller()?)
}

/// The coroutine's scope, if that may not run now.
fn blocker_of(task: &Task) -> Option<Rc<Node>> {
    (!task.scope().is_admitted()).then(|| Rc::clone(task.scope()))
}

pub(in crate::runtime) fn blocker(item: &Item) -> Option<Rc<Node>> {
    match item {
        Item::Wake(task) => blocker_of(task),
        Item::Turn(entry) => blocker_of_turn(&entry.slot),
        Item::Line(entry) => blocker_in_line(&entry.slot),
    }
}


/// A pause over the coroutine that is being resumed does not count until that resume has ended, or
/// the coroutine could overtake those that were paused with it.
pub(crate) fn is_paused_for_permits(scope: &Node) -> bool {
    let is_paused_apart_from = |resumed: &Node| {
        let is_apart = |node: &&Node| !resumed.path_to_root().any(|above| ptr::eq(above, *node));
        scope.admission() == Admission::Shut
            || (scope.path_to_root().take_while(is_apart)).any(Node::is_paused)
    };
    scope.is_held_by_pause()
        && task_being_resumed(scope.core()).is_none_or(|task| is_paused_apart_from(task.scope()))
}

