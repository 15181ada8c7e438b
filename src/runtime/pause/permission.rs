//! Says whether a scope's coroutines may run now. This is the one place where a pause acts.
//!
//! A *gate* is a scope that is paused, manual, or has been stepped by itself. While there is none,
//! nothing here is asked. Otherwise the answer is worked out from the parent's, and remembered until
//! some gate changes, so a pause costs the same however much is below it.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use crate::cells::{bump, cloned, look};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::ParkedItem;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::{Detail, Node, REAL_CLOCK_ID};
use crate::runtime::task::Task;
use crate::runtime::wait::Wait;
use crate::runtime::wait::next_frame::FrameList;
use crate::time::NEVER;
use crate::values::WaitKind;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    #[default]
    MayRun,
    /// It was open when this pass began, or the frame above that this pass is finishing. What it
    /// misses now belongs to its present frame.
    Interrupted,
    Blocked,
}

/// Which scopes a pass is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ScopeFilter {
    /// The id of the highest of them.
    base: u64,
    /// The id of the node whose pause, and those above it, are not heeded.
    overridden: u64,
}

impl ScopeFilter {
    pub const EVERYTHING: Self = Self {
        base: REAL_CLOCK_ID,
        overridden: REAL_CLOCK_ID,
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

impl Default for ScopeFilter {
    fn default() -> Self {
        Self::EVERYTHING
    }
}

/// What has been worked out for a scope, as of the tree's `epoch`, for one cover.
#[derive(Default)]
pub(in crate::runtime) struct CachedPermission {
    version: Cell<u64>,
    filter: Cell<ScopeFilter>,
    by_pause: Cell<Permission>,
    /// Whether it is within the cover, and under no manual scope there.
    by_filter: Cell<Permission>,
    /// Whether it or a scope above it is paused, whatever the cover overrides.
    is_under_pause: Cell<bool>,
    /// While a pass is finishing frames: the first epoch whose frame a stop has cut short, here or
    /// above, or [`NEVER`].
    first_interrupted_frame: Cell<u64>,
    /// That of the nearest scope that has one.
    frame_list: Cell<Option<Rc<FrameList>>>,
}

#[derive(Default)]
pub(crate) struct Permissions {
    /// How many gates there are, and one more while the cover is not everything.
    count: Cell<usize>,
    /// Changes with anything but the cover that an answer depends on.
    version: Cell<u64>,
    /// How often a scope that may have waits has been stopped.
    stops: Cell<u64>,
    filter: Cell<ScopeFilter>,
    passes: Cell<u64>,
    is_in_pass: Cell<bool>,
    /// Some scope may be [`Permission::Interrupted`].
    was_interrupted: Cell<bool>,
    /// This pass has taken overdue work.
    is_finishing: Cell<bool>,
}

thread_local!(static PAUSES_ENDED: Cell<u64> = const { Cell::new(0) });

/// Changes whenever a coroutine on this thread may have ceased to be paused, or its scope to be manual.
pub(crate) fn pauses_ended() -> u64 {
    PAUSES_ENDED.get()
}

#[inline]
pub(in crate::runtime) fn note_ended_pause() {
    PAUSES_ENDED.set(PAUSES_ENDED.get() + 1);
}

/// Counts a gate that has come or gone, or notes that one has changed.
pub(in crate::runtime) fn count_blocking_scope(core: &Core, change: isize) {
    add_to_count(core, change);
    bump(&core.tree.permissions.version);
}

#[inline]
fn add_to_count(core: &Core, change: isize) {
    let count = &core.tree.permissions.count;
    count.set(count.get().wrapping_add_signed(change));
    core.slow_paths
        .set(SlowPath::MayBeBlocked, count.get() != 0);
}

impl CachedPermission {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_fresh(&self, shared: &Permissions) -> bool {
        self.version.get() == shared.version.get() && self.filter.get() == shared.filter.get()
    }
}

impl Tree {
    /// Grows with each tick, step and pass.
    #[inline]
    pub fn logical_time(&self) -> u64 {
        self.clock_version() + self.permissions.passes.get()
    }

    /// Grows whenever a scope that may have waits is paused or made manual.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn stops(&self) -> u64 {
        self.permissions.stops.get()
    }

    /// A *pass* resumes what is ready in the covered scopes. A run is one pass or several.
    #[inline]
    pub fn begin_pass(&self) {
        bump(&self.permissions.passes);
        self.permissions.is_in_pass.set(true);
    }

    /// For a pass that takes overdue work, and so goes on with frames that earlier passes began.
    pub fn begin_finishing(&self) {
        if !self.permissions.is_finishing.replace(true) {
            self.permissions.was_interrupted.set(true);
            bump(&self.permissions.version);
        }
    }

    #[inline]
    pub fn end_pass(&self) {
        self.permissions.is_in_pass.set(false);
        if self.permissions.was_interrupted.take() {
            self.permissions.is_finishing.set(false);
            bump(&self.permissions.version);
        }
    }
}

impl Core {
    #[inline]
    pub(in crate::runtime) fn note_stop(&self, may_have_waits: bool) {
        if may_have_waits {
            bump(&self.tree.permissions.stops);
        }
        self.tree.permissions.was_interrupted.set(true);
        self.slow_paths
            .set(SlowPath::ChangedInFrame, self.is_running.get());
    }

    #[inline]
    pub fn set_filter(&self, filter: ScopeFilter) {
        let old = self.tree.permissions.filter.replace(filter);
        if old != filter {
            let is_narrow = |filter| isize::from(filter != ScopeFilter::EVERYTHING);
            add_to_count(self, is_narrow(filter) - is_narrow(old));
            if filter.overridden != old.overridden && filter.overridden != REAL_CLOCK_ID {
                note_ended_pause();
            }
        }
    }
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn permission(&self) -> Permission {
        self.cached_permission()
            .map_or(Permission::MayRun, |cached_permission| {
                cached_permission
                    .by_pause
                    .get()
                    .max(cached_permission.by_filter.get())
            })
    }

    /// Whether its coroutines may be resumed now, or outside a run by the next tick.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn may_run(&self) -> bool {
        self.permission() == Permission::MayRun
    }

    /// Whether a pause stops it now.
    pub fn is_held_by_pause(&self) -> bool {
        (self.cached_permission())
            .is_some_and(|cached_permission| cached_permission.by_pause.get() != Permission::MayRun)
    }

    /// Whether it or a scope above it is paused, even if a step overrides that.
    pub fn is_under_pause(&self) -> bool {
        self.cached_permission()
            .is_some_and(|cached_permission| cached_permission.is_under_pause.get())
    }

    /// Calls `f` with the lane in which its waits for the next frame and for the budget are listed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_frame_list<R>(&self, f: impl FnOnce(&FrameList) -> R) -> R {
        f((self.nearest_frame_list().as_deref()).unwrap_or(self.core().tree.main_frame_list()))
    }

    /// That lane, unless it is the executor's own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nearest_frame_list(&self) -> Option<Rc<FrameList>> {
        cloned(&self.cached_permission()?.frame_list)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cached_permission(&self) -> Option<&CachedPermission> {
        let core = self.core();
        if !core.slow_paths.has(SlowPath::MayBeBlocked) {
            return None;
        }
        Some(match self.nearest_detail() {
            Some(detail) if detail.cached_permission.is_fresh(&core.tree.permissions) => {
                &detail.cached_permission
            }
            _ => self.detailed().refresh_permission(),
        })
    }

    #[cold]
    #[inline(never)]
    fn refresh_permission(&self) -> &CachedPermission {
        let is_stale = |node: &Self| {
            !node
                .detail()
                .cached_permission
                .is_fresh(&self.core().tree.permissions)
        };
        let shared = &self.core().tree.permissions;
        // The highest scope of a cover takes from its parent only what any base would give.
        let needs_refresh = |parent: &Self| {
            let (cached_permission, filter) =
                (&parent.detail().cached_permission, shared.filter.get());
            let is_fresh_enough = self.id().0 == filter.base
                && cached_permission.version.get() == shared.version.get()
                && cached_permission.filter.get().overridden == filter.overridden;
            !is_fresh_enough && is_stale(parent)
        };
        if let Some(parent) = self.parent().filter(|parent| needs_refresh(parent)) {
            parent.refresh_downwards(is_stale, Self::work_out_permission);
        }
        self.work_out_permission();
        &self.detail().cached_permission
    }

    /// The parent's gate must be fresh.
    fn work_out_permission(&self) {
        let tree = &self.core().tree;
        let (
            filter,
            Detail {
                cached_permission, ..
            },
        ) = (tree.permissions.filter.get(), self.detail());
        let above = self
            .parent()
            .map(|parent| &parent.detail().cached_permission);
        let is_in_interrupted_frame =
            tree.permissions.is_finishing.get() && self.work_out_interrupted_frame(above);
        let stop = |is_stopped| match is_stopped {
            false => Permission::MayRun,
            true if is_in_interrupted_frame => Permission::Interrupted,
            true if tree.permissions.is_in_pass.get()
                && self.stopped_at() == tree.logical_time() =>
            {
                Permission::Interrupted
            }
            true => Permission::Blocked,
        };
        cached_permission.by_pause.set(match above {
            Some(above) if self.id().0 != filter.overridden => {
                above.by_pause.get().max(stop(self.is_paused()))
            }
            _ => Permission::MayRun,
        });
        cached_permission.by_filter.set(match above {
            _ if self.id().0 == filter.base => Permission::MayRun,
            Some(above) => above.by_filter.get().max(stop(self.is_manual())),
            None => Permission::Blocked,
        });
        let is_under_pause = above.is_some_and(|above| above.is_under_pause.get());
        cached_permission
            .is_under_pause
            .set(is_under_pause || self.is_paused());
        let list_above = || look(&above?.frame_list, |frame_list| frame_list.cloned());
        cached_permission
            .frame_list
            .set(self.own_frame_list().or_else(list_above));
        cached_permission
            .version
            .set(tree.permissions.version.get());
        cached_permission.filter.set(filter);
    }

    /// Returns whether it has been stopped during a frame above that was cut short.
    #[cold]
    fn work_out_interrupted_frame(&self, above: Option<&CachedPermission>) -> bool {
        let above = above.map_or(NEVER, |above| above.first_interrupted_frame.get());
        let own =
            Some(self.moved_in()).filter(|&clock_version| self.was_stopped_since(clock_version));
        (self.detail().cached_permission.first_interrupted_frame)
            .set(above.min(own.unwrap_or(NEVER)));
        self.was_stopped_since(above)
    }
}

/// The scope that keeps a wait from having its turn now.
#[inline]
pub(crate) fn blocker_of_turn(wait: &Wait) -> Option<Rc<Node>> {
    let clock = wait.scope();
    if !clock.core().slow_paths.has(SlowPath::MayBeBlocked) {
        return None;
    }
    if wait.kind() != WaitKind::RealSeconds {
        // A foreign waker may serve other coroutines than the owner, as that of `Shared` does.
        if wait.is_foreign() {
            return (!clock.may_run()).then(|| Rc::clone(clock));
        }
        if clock.is_held_by_pause() {
            return Some(Rc::clone(clock));
        }
    }
    blocker_of(&wait.live_poller()?)
}

/// The same for a wait in a line. A poller that has ended counts too, since its end would not bring
/// a kept wait back.
pub(in crate::runtime) fn blocker_in_queue(wait: &Wait) -> Option<Rc<Node>> {
    blocker_of(&wait.last_poller()?)
}

/// The coroutine's scope, if that may not run now.
fn blocker_of(task: &Task) -> Option<Rc<Node>> {
    (!task.scope().may_run()).then(|| Rc::clone(task.scope()))
}

pub(in crate::runtime) fn blocker(item: &ParkedItem) -> Option<Rc<Node>> {
    match item {
        ParkedItem::Wake(task) => blocker_of(task),
        ParkedItem::Turn(entry) => blocker_of_turn(&entry.slot),
        ParkedItem::TurnQueue(entry) => blocker_in_queue(&entry.slot),
    }
}

/// A pause over the coroutine that is being resumed does not count until that resume has ended, or
/// the coroutine could overtake those that were paused with it.
pub(crate) fn is_paused_for_permits(
    scope: &Node,
    being_resumed: impl FnOnce(&Core) -> Option<Task>,
) -> bool {
    let is_paused_apart_from = |resumed: &Node| {
        let is_apart = |node: &&Node| !resumed.path_to_root().any(|above| ptr::eq(above, *node));
        scope.permission() == Permission::Blocked
            || (scope.path_to_root().take_while(is_apart)).any(Node::is_paused)
    };
    scope.is_held_by_pause()
        && being_resumed(scope.core()).is_none_or(|task| is_paused_apart_from(task.scope()))
}
