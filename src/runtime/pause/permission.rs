//! Says whether a scope's coroutines may run now, and which scope blocks a given piece of work.
//!
//! A scope may run if the current pass is for that scope (see [`ScopeFilter`]), and no pause that
//! the pass heeds is on the scope or an ancestor.
//!
//! Usually no scope is paused, manual or being stepped. `SlowPath::MayBeBlocked` is then off, and
//! every answer is "may run". Otherwise a scope's answer is computed from its parent's answer and
//! cached. A change makes all cached answers stale by raising one version number, so a pause costs
//! the same however many scopes are below it.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use crate::cells::{bump, cloned, look};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::pause::parked::ParkedItem;
use crate::runtime::scope::Tree;
use crate::runtime::scope::node::{Node, REAL_CLOCK_ID};
use crate::runtime::task::Task;
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::FrameList;
use crate::time::{NEVER, Tickets};
use crate::values::WaitKind;

/// Whether a scope's coroutines may be resumed now. The variants are ordered from least to most
/// strict, and a scope takes the strictest that applies to it or to an ancestor.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    /// The pass is for this scope, and no pause stops the scope.
    #[default]
    MayRun,
    /// The scope was stopped in the middle of the frame that this pass is running, so it is still
    /// owed the rest of that frame. It may not run. Its wakes still enter the ready queue, and are
    /// parked as overdue when they reach the front. When the pass ends, the scope becomes
    /// `Blocked`.
    Interrupted,
    /// The scope has no part in this pass: it was stopped earlier, or the pass is for other scopes.
    /// Its wakes are parked at once, and are not overdue.
    Blocked,
}

/// Which scopes a pass is for, and which pauses the pass ignores.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ScopeFilter {
    /// The pass is for the node with this id and its descendants, except for manual descendants and
    /// all below them.
    base: u64,
    /// The pass ignores pauses on the node with this id and on its ancestors. With the id of the
    /// real clock, which is never paused, the pass heeds all pauses.
    overridden: u64,
}

impl ScopeFilter {
    /// The filter of a tick, a flush or a phase, which also holds between runs: all scopes that are
    /// not manual or below a manual scope, with all pauses heeded.
    pub const EVERYTHING: Self = Self {
        base: REAL_CLOCK_ID,
        overridden: REAL_CLOCK_ID,
    };

    /// A filter for `scope` and its descendants, which heeds the same pauses as `self`.
    pub fn narrowed_to(self, scope: &Node) -> Self {
        let base = scope.id().0;
        Self { base, ..self }
    }

    /// A filter for `scope` and its descendants, which ignores pauses on `scope` and its ancestors.
    /// With it, `tick_scope` advances a paused scope by a single frame.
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

/// The answers that were last computed for one scope. They are valid while `version` and `filter`
/// equal those in [`Permissions`].
#[derive(Default)]
pub(in crate::runtime) struct CachedPermission {
    /// [`Permissions::version`] at the time when the answers were computed.
    version: Cell<u64>,
    /// The filter for which the answers were computed.
    filter: Cell<ScopeFilter>,
    /// The permission if only the pauses that the filter heeds are considered.
    by_pause: Cell<Permission>,
    /// The permission if pauses are left aside. It is `MayRun` if the scope is the filter's base,
    /// or is reached from the base without entering a manual scope.
    by_filter: Cell<Permission>,
    /// True if the scope or an ancestor is paused, even if the filter ignores that pause.
    is_under_pause: Cell<bool>,
    /// The clock version of the earliest frame that a stop interrupted, in this scope or an
    /// ancestor, or [`NEVER`]. Valid only while [`Permissions::is_finishing`] is true.
    first_interrupted_frame: Cell<u64>,
    /// The frame list of this scope, or else of the nearest ancestor that has one. `None` stands
    /// for the executor's list. It is cached here because it is inherited in the same way as the
    /// permission.
    frame_list: Cell<Option<Rc<FrameList>>>,
}

impl CachedPermission {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_fresh(&self, shared: &Permissions) -> bool {
        self.version.get() == shared.version.get() && self.filter.get() == shared.filter.get()
    }
}

/// The executor-wide state on which permissions depend.
#[derive(Default)]
pub(crate) struct Permissions {
    /// The number of stopped scopes, plus the number of scopes with a frame list of their own, plus
    /// 1 while the filter is not `EVERYTHING`. `SlowPath::MayBeBlocked` is on while this is above
    /// 0.
    count: Cell<usize>,
    /// The part of `count` that is scopes with a frame list of their own.
    own_frame_lists: Cell<usize>,
    /// How many times a scope has ceased to be paused or manual.
    pauses_ended: Cell<u64>,
    /// True once a semaphore has passed over a wait because of a pause in this executor.
    pub(super) has_denied_permits: Cell<bool>,
    /// Grows whenever a cached answer may have become wrong, for any reason but a new filter.
    version: Cell<u64>,
    /// How many times a scope that may have waits has been paused or made manual.
    stops: Cell<u64>,
    /// The filter of the current pass, or `EVERYTHING` between runs.
    filter: Cell<ScopeFilter>,
    /// How many passes have begun.
    passes: Cell<u64>,
    /// True from [`Tree::begin_pass`] to [`Tree::end_pass`].
    is_in_pass: Cell<bool>,
    /// While true, some cached answer may be [`Permission::Interrupted`]. Such an answer holds for
    /// one pass only, so [`Tree::end_pass`] must make the caches stale.
    was_interrupted: Cell<bool>,
    /// True from the first overdue item that a pass runs until the end of that pass. The pass is
    /// then finishing frames that earlier passes began.
    is_finishing: Cell<bool>,
}

/// Adds `change` to [`Permissions::count`], and makes all cached answers stale.
///
/// Pass 1 when a scope becomes stopped, and -1 for the reverse. Pass 0 when a scope stays stopped, but
/// for other reasons than before.
pub(in crate::runtime) fn count_scope_needing_checks(core: &Core, change: isize) {
    add_to_count(core, change);
    bump(&core.tree.permissions.version);
}

/// Counts a scope that has got (1) or lost (-1) its own frame list, and makes all cached answers stale.
pub(in crate::runtime) fn count_own_frame_list(core: &Core, change: isize) {
    let count = &core.tree.permissions.own_frame_lists;
    count.set(count.get().wrapping_add_signed(change));
    count_scope_needing_checks(core, change);
}

#[inline]
fn add_to_count(core: &Core, change: isize) {
    let count = &core.tree.permissions.count;
    count.set(count.get().wrapping_add_signed(change));
    core.slow_paths
        .set(SlowPath::MayBeBlocked, count.get() != 0);
}

impl Tree {
    /// A counter that grows with each tick, step, extra frame and pass. If two events have the same
    /// logical time, no frame and no pass began between them.
    #[inline]
    pub fn logical_time(&self) -> u64 {
        self.clock_version() + self.permissions.passes.get()
    }

    /// A counter that grows whenever a scope that may have waits is paused or made manual. A frame
    /// list need not be searched for the waits of stopped scopes until the counter changes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn stop_count(&self) -> u64 {
        self.permissions.stops.get()
    }

    /// A counter that grows whenever a scope ceases to be paused or manual.
    #[inline]
    pub fn pauses_ended(&self) -> u64 {
        self.permissions.pauses_ended.get()
    }

    /// Makes [`Self::pauses_ended`] grow.
    #[inline]
    pub(in crate::runtime) fn note_ended_pause(&self) {
        bump(&self.permissions.pauses_ended);
    }

    /// Whether no scope is stopped, and the pass is for all scopes. This needs no cached answer.
    #[inline]
    pub fn may_all_run(&self) -> bool {
        self.permissions.count.get() == self.permissions.own_frame_lists.get()
    }

    /// Starts a pass. A scope that is stopped during the pass is `Interrupted`, and a scope that
    /// was stopped earlier is `Blocked`.
    #[inline]
    pub fn begin_pass(&self) {
        bump(&self.permissions.passes);
        self.permissions.is_in_pass.set(true);
    }

    /// Notes that the current pass runs overdue work, and so continues frames that earlier passes
    /// began. More scopes then count as `Interrupted`: see [`Node::work_out_interrupted_frame`].
    pub fn begin_finishing(&self) {
        if !self.permissions.is_finishing.replace(true) {
            self.permissions.was_interrupted.set(true);
            bump(&self.permissions.version);
        }
    }

    /// Ends the current pass, if there is one. `Interrupted` scopes become `Blocked`.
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
    /// Records that a scope has just been paused or made manual. During a run, this also makes the
    /// run loop ask again about the frame waits that it has already taken for this frame.
    #[inline]
    pub(in crate::runtime) fn note_stop(&self, may_have_waits: bool) {
        if may_have_waits {
            bump(&self.tree.permissions.stops);
        }
        self.tree.permissions.was_interrupted.set(true);
        self.slow_paths
            .set(SlowPath::ChangedInFrame, self.is_running.get());
    }

    /// Sets the filter for which permissions are given from now on. The caller must restore
    /// `EVERYTHING` before it returns to the host.
    #[inline]
    pub fn set_filter(&self, filter: ScopeFilter) {
        let old = self.tree.permissions.filter.replace(filter);
        if old != filter {
            let is_narrow = |filter| isize::from(filter != ScopeFilter::EVERYTHING);
            add_to_count(self, is_narrow(filter) - is_narrow(old));
        }
    }
}

impl Node {
    /// This scope's permission under the current filter.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn permission(&self) -> Permission {
        self.cached_permission()
            .map_or(Permission::MayRun, |cached| {
                cached.by_pause.get().max(cached.by_filter.get())
            })
    }

    /// Whether this scope's coroutines may be resumed now. Between runs, the answer is for the next
    /// tick.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn may_run(&self) -> bool {
        self.permission() == Permission::MayRun
    }

    /// Whether this scope or an ancestor has a pause that the current filter heeds.
    pub fn is_held_by_pause(&self) -> bool {
        (self.cached_permission()).is_some_and(|cached| cached.by_pause.get() != Permission::MayRun)
    }

    /// Whether this scope or an ancestor is paused, even if the current filter ignores that pause.
    pub fn is_under_pause(&self) -> bool {
        self.cached_permission()
            .is_some_and(|cached| cached.is_under_pause.get())
    }

    /// Calls `f` with the frame list that holds this scope's waits for the next frame and for the
    /// budget.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_frame_list<R>(&self, f: impl FnOnce(&FrameList) -> R) -> R {
        f((self.nearest_frame_list().as_deref()).unwrap_or(self.core().tree.main_frame_list()))
    }

    /// The frame list of this scope, or else of the nearest ancestor that has one. `None` means
    /// that the scope uses the executor's list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nearest_frame_list(&self) -> Option<Rc<FrameList>> {
        cloned(&self.cached_permission()?.frame_list)
    }

    /// The up-to-date answers for this scope. `None` means that every scope may run and uses the
    /// executor's frame list.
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

    /// Recomputes the answers of the stale ancestors from the top down, and then those of this
    /// scope, which must have a `Detail`.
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
        // Of the cached answers, only `by_filter` depends on which scope is the filter's base, and
        // the base does not inherit that one. So if this scope is the base, it can use answers that
        // its parent computed for another base. A host that steps 1,000 sibling scopes in a row
        // then does not recompute their ancestors 1,000 times.
        let needs_refresh = |parent: &Self| {
            let (cached, filter) = (&parent.detail().cached_permission, shared.filter.get());
            let is_fresh_enough = self.id().0 == filter.base
                && cached.version.get() == shared.version.get()
                && cached.filter.get().overridden == filter.overridden;
            !is_fresh_enough && is_stale(parent)
        };
        if let Some(parent) = self.parent().filter(|parent| needs_refresh(parent)) {
            parent.refresh_downwards(is_stale, Self::work_out_permission);
        }
        self.work_out_permission();
        &self.detail().cached_permission
    }

    /// Computes this node's answers from its parent's answers, which must be up to date.
    fn work_out_permission(&self) {
        let tree = &self.core().tree;
        let filter = tree.permissions.filter.get();
        let cached = &self.detail().cached_permission;
        let above = self
            .parent()
            .map(|parent| &parent.detail().cached_permission);
        let is_in_interrupted_frame =
            tree.permissions.is_finishing.get() && self.work_out_interrupted_frame(above);
        // The permission that follows from this scope's own pause, or from its being manual.
        let permission_if = |is_stopped| match is_stopped {
            false => Permission::MayRun,
            true if is_in_interrupted_frame => Permission::Interrupted,
            true if tree.permissions.is_in_pass.get()
                && self.stopped_at() == tree.logical_time() =>
            {
                Permission::Interrupted
            }
            true => Permission::Blocked,
        };
        cached.by_pause.set(match above {
            Some(above) if self.id().0 != filter.overridden => {
                above.by_pause.get().max(permission_if(self.is_paused()))
            }
            _ => Permission::MayRun,
        });
        cached.by_filter.set(match above {
            _ if self.id().0 == filter.base => Permission::MayRun,
            Some(above) => above.by_filter.get().max(permission_if(self.is_manual())),
            None => Permission::Blocked,
        });
        let is_under_pause = above.is_some_and(|above| above.is_under_pause.get());
        cached
            .is_under_pause
            .set(is_under_pause || self.is_paused());
        let list_above = || look(&above?.frame_list, |frame_list| frame_list.cloned());
        cached
            .frame_list
            .set(self.own_frame_list().or_else(list_above));
        cached.version.set(tree.permissions.version.get());
        cached.filter.set(filter);
    }

    /// Updates `first_interrupted_frame`. Returns whether this scope was stopped during or after an
    /// interrupted frame of an ancestor, in which case this scope is owed the rest of that frame
    /// too.
    ///
    /// For example, `world` is paused in the middle of tick 7, with a timer due. Later its child
    /// `enemy` is paused, and `world` is unpaused. The overdue timer now wakes a coroutine in
    /// `enemy`. Without the pause of `world`, that coroutine would have run in tick 7. So its wake
    /// must become overdue, although `enemy` was not paused during the current pass.
    #[cold]
    fn work_out_interrupted_frame(&self, above: Option<&CachedPermission>) -> bool {
        let above = above.map_or(NEVER, |above| above.first_interrupted_frame.get());
        let own = Some(self.last_frame_version())
            .filter(|&clock_version| self.was_stopped_since(clock_version));
        (self.detail().cached_permission.first_interrupted_frame)
            .set(above.min(own.unwrap_or(NEVER)));
        self.was_stopped_since(above)
    }
}

/// The scope in which to park a due wait's turn, or `None` if the wait may have its turn now.
///
/// Two scopes matter: the scope whose clock the wait is on, and the scope of the coroutine that
/// last polled the wait. They differ if the wait has been moved to another coroutine. A wait for
/// real time uses no scope's clock, so only the coroutine's scope can block it.
#[inline]
pub(crate) fn blocker_of_turn(wait: &Wait) -> Option<Rc<Node>> {
    let clock = wait.scope();
    if !clock.core().slow_paths.has(SlowPath::MayBeBlocked) {
        return None;
    }
    if wait.kind() != WaitKind::RealSeconds {
        // The wait was polled with another crate's waker, such as that of `futures`' `Shared`. That
        // waker may wake other coroutines than the last poller, so only the clock decides.
        if wait.is_foreign() {
            return (!clock.may_run()).then(|| Rc::clone(clock));
        }
        if clock.is_held_by_pause() {
            return Some(Rc::clone(clock));
        }
    }
    blocker_of(&wait.live_poller()?)
}

/// The scope in which to park a wait for a phase or for the budget, or `None` if the wait may have
/// its turn now.
///
/// The scope of the last poller decides, even if that coroutine has ended. A wait that is already
/// parked stays parked when its poller ends. A wait that is still in its queue must be blocked too,
/// or the outcome would depend on whether the wait happened to be parked before the poller ended.
pub(in crate::runtime) fn blocker_in_queue(wait: &Wait) -> Option<Rc<Node>> {
    blocker_of(&wait.last_poller()?)
}

/// The coroutine's scope, if that may not run now.
fn blocker_of(task: &Task) -> Option<Rc<Node>> {
    (!task.scope().may_run()).then(|| Rc::clone(task.scope()))
}

/// The scope in which to park `item` again, or `None` if the item may run now.
pub(in crate::runtime) fn blocker(item: &ParkedItem) -> Option<Rc<Node>> {
    match item {
        ParkedItem::Wake(task) => blocker_of(task),
        ParkedItem::Turn(entry) => blocker_of_turn(&entry.slot),
        ParkedItem::QueuedWait(entry) => blocker_in_queue(&entry.slot),
        ParkedItem::Scene(_) => None,
    }
}

/// Says whether a semaphore should pass over a waiter in `scope` because of a pause. `None` means
/// no.
///
/// If the answer is yes, the result is `Settings::passed_over` of the nearest paused scope, where
/// the semaphore leaves a ticket for the waiter. The ticket brings the waiter back into the
/// semaphore's queue when the pause ends, or when a step ignores the pause.
///
/// `being_resumed` returns the coroutine that is being polled, if any. A pause that has just been
/// put on that coroutine's scope, or on an ancestor, does not count until the resume has ended. For
/// example, a coroutine pauses its own scope, gives back a permit and asks for one again. If the
/// waiters in its scope were passed over, the coroutine would overtake them, which it could not do
/// without the pause.
pub(crate) fn pause_that_denies_permits(
    scope: &Node,
    being_resumed: impl FnOnce(&Core) -> Option<Task>,
) -> Option<&Tickets<Entry>> {
    let is_paused_apart_from = |resumed: &Node| {
        let is_apart = |node: &&Node| !resumed.path_to_root().any(|above| ptr::eq(above, *node));
        scope.permission() == Permission::Blocked
            || (scope.path_to_root().take_while(is_apart)).any(Node::is_paused)
    };
    let is_denied = scope.is_held_by_pause()
        && being_resumed(scope.core()).is_none_or(|task| is_paused_apart_from(task.scope()));
    let paused = is_denied.then(|| scope.path_to_root().find(|node| node.is_paused()))??;
    scope.core().tree.permissions.has_denied_permits.set(true);
    Some(&paused.settings()?.passed_over)
}
