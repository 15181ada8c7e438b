//! The one interface through which saveable scripts drive the runtime.
//!
//! `Scripts` never ticks its executor. Each script has a manual scope, and `Scripts` steps that
//! scope only when the script has work. A replay leaves out the steps in which nothing happened. So
//! this interface tells what each step did, and keeps the steps of one script from affecting
//! another script.

use std::any::{TypeId, type_name};
use std::rc::Rc;

use crate::cells::bump;
use crate::raw::Action;
use crate::runtime::core::Core;
use crate::runtime::lifecycle;
use crate::runtime::lifecycle::close::shut_down;
use crate::runtime::lifecycle::guards::{Guard, StateType};
use crate::runtime::lifecycle::postpone;
use crate::runtime::pause::change_scope_settings;
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::Runner;
use crate::runtime::scope::node::Node;
pub(crate) use crate::runtime::skip::extra_frames::Work;
use crate::runtime::skip::{Listed, format_1};
use crate::runtime::task::{Claim, Task};
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::FrameList;
use crate::time::{Advance, NEVER};
use crate::values::{PanicReport, Site, TickReport};

/// An executor that is never ticked, and whose manual scopes are stepped one at a time.
pub(crate) struct ManualExecutor(Runner);

/// The skipping scopes inside one manual scope.
///
/// They are in the executor's list of skips only during a step of that manual scope. If they stayed
/// there, the steps of other manual scopes would change their order.
#[derive(Default)]
pub(crate) struct InnerSkips {
    /// The scenes that the next step must check.
    to_check: Vec<Listed>,
    /// The coroutines in the manual scope follow the rules of save format 1.
    pub has_format_1_rules: bool,
}

impl InnerSkips {
    pub fn of_format_1() -> Self {
        Self {
            to_check: Vec::new(),
            has_format_1_rules: true,
        }
    }
}

/// What a step has done.
pub(crate) struct Stepped {
    pub report: TickReport,
    /// The step changed something that no resume shows. For example, a wait's turn went to another
    /// crate's waker, or a pause parked a wake.
    pub has_silent_changes: bool,
}

impl ManualExecutor {
    /// `watcher` sees each panic as soon as it is caught. The step then raises the panic as usual.
    pub fn new(site: Site, watcher: fn(&PanicReport)) -> Self {
        let runner = Runner::new(site);
        runner.core.panics.set_handler(Some(Box::new(watcher)));
        runner.core.panics.handler_only_observes.set(true);
        Self(runner)
    }

    #[inline]
    pub fn root(&self) -> &Rc<Node> {
        &self.0.root
    }

    /// Makes a new scope below the root manual, so that it can be stepped.
    pub fn make_manual(&self, scope: &Rc<Node>) {
        change_scope_settings(scope, |settings| settings.is_manual.set(true));
    }

    /// Empties the list of deferred coroutines that snapshots show. A tick would do that.
    #[inline]
    pub fn forget_runaways(&self) {
        bump(&self.0.core.limits.resumes.ticks_of_scripts);
    }

    /// Spawns `future` into `scope`, which is inside the manual scope `manual`.
    pub fn spawn<F: Future + 'static>(
        &self,
        manual: &Node,
        scope: &Rc<Node>,
        future: F,
        site: Site,
    ) -> Claim<F::Output> {
        // Outside a step the spawn would be parked, which makes its scope slower for good.
        self.as_in_step(manual, || lifecycle::spawn(scope, future, site))
    }

    /// Moves the clock of a manual scope by `advance`, and runs what is then due or queued there.
    /// With an advance of no frames, only what is queued runs, and skips get their extra frames.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step(&mut self, scope: &Rc<Node>, skips: &mut InnerSkips, advance: Advance) -> Stepped {
        let silent_changes = self.0.core.silent_changes.get();
        let shared = &self.0.core.tree.skips;
        shared.has_format_1_rules.set(skips.has_format_1_rules);
        if !skips.to_check.is_empty() {
            shared.to_check.borrow_mut().append(&mut skips.to_check);
        }
        let report = self.0.step(scope, |_| advance);
        let core = &*self.0.core;
        if core.tree.has_skips_to_check() {
            let mut listed = core.tree.skips.to_check.borrow_mut();
            skips
                .to_check
                .extend(listed.drain(..).filter(Listed::is_live));
        }
        Stepped {
            report,
            has_silent_changes: core.silent_changes.get() != silent_changes,
        }
    }

    /// When a manual scope next needs a step.
    pub fn next_work(&self, scope: &Rc<Node>, skips: &InnerSkips) -> Work {
        if (scope.own_frame_list())
            .is_some_and(|frame_list| is_surely_busy(&self.0.core, &frame_list))
        {
            return Work::READY;
        }
        let filter = ScopeFilter::EVERYTHING.narrowed_to(scope);
        self.as_in_step(scope, || {
            let mut work = Work::of_step(scope);
            // A step leaves a scene to be checked only if it hurries. Format 1 leaves all of them.
            let hurries = |scene| !skips.has_format_1_rules || format_1::is_due(scene, filter);
            work.is_ready |= skips.to_check.iter().any(hurries);
            work
        })
    }

    /// Calls `f` while the manual scope counts as able to run. `f` must run no user code.
    fn as_in_step<R>(&self, scope: &Node, f: impl FnOnce() -> R) -> R {
        self.0
            .core
            .set_filter(ScopeFilter::EVERYTHING.narrowed_to(scope));
        let result = f();
        self.0.core.set_filter(ScopeFilter::EVERYTHING);
        result
    }
}

impl Drop for ManualExecutor {
    fn drop(&mut self) {
        shut_down(&self.0.root);
    }
}

/// Whether the frame list is known to have a live wait, without a search for paused ones. This
/// shortcut saves a twentieth of a saveable script's step.
#[inline]
fn is_surely_busy(core: &Core, frame_list: &FrameList) -> bool {
    frame_list.checked_at.get() == core.tree.stop_count()
        && frame_list.edit_frame_waits(|entries| entries.last().is_some_and(Entry::is_live))
}

impl Work {
    /// The work of a scope that needs the next frame, so that its deadlines do not matter.
    pub const READY: Self = Self {
        is_ready: true,
        frame: NEVER,
        time: NEVER,
    };
}

/// Calls `end`, which cancels coroutines of the executor of `scope`, and runs their destructors at
/// once, even inside a `with`.
pub(crate) fn destroying_at_once(scope: &Node, end: impl FnOnce()) {
    postpone::ignoring_outer_with(scope.core(), end);
}

/// An exit guard that never waits for lent state, because `action` finds the world by itself.
pub(crate) fn immediate_guard(task: Task, site: Site, action: Action) -> Guard {
    let mut guard = Guard::new::<()>(task, site, action);
    guard.state = &StateType {
        id: TypeId::of::<()>,
        name: type_name::<()>,
        is_available: || true,
    };
    guard
}
