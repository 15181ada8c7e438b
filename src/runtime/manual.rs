//! The one interface through which saveable scripts drive the runtime.
//!
//! `Scripts` never ticks its executor. Each script has a *manual* scope, which runs only when it is
//! stepped. A *step* moves that one scope's clock, and runs what is then due or queued in the
//! scope. `Scripts` steps a scope only when its script has work. A replay leaves out the steps in
//! which nothing happened. So this interface tells what each step did, and keeps the steps of one
//! script from affecting another script.

use std::any::{TypeId, type_name};
use std::ptr;
use std::rc::Rc;

use crate::cells::bump;
use crate::raw::Action;
use crate::runtime::core::Core;
use crate::runtime::lifecycle;
use crate::runtime::lifecycle::close::shut_down;
use crate::runtime::lifecycle::guards::{Guard, StateType};
use crate::runtime::lifecycle::postpone;
use crate::runtime::limits::{note_deferred, restart_resume_limit};
use crate::runtime::pause::change_scope_settings;
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::Runner;
use crate::runtime::scope::node::Node;
pub(crate) use crate::runtime::skip::LONGEST_SKIP;
use crate::runtime::skip::extra_frames::has_queued_work;
pub(crate) use crate::runtime::skip::extra_frames::{ENGINE_WORK, MOST_WORK, Work, extra_frame_dt};
pub(crate) use crate::runtime::skip::pace::SkipOf;
use crate::runtime::skip::{Listed, format_1};
use crate::runtime::task::{Claim, Task, bit, current};
use crate::runtime::wait::Wait;
use crate::runtime::wait::list::Entry;
use crate::runtime::wait::next_frame::{FrameList, hold_frame_waits};
use crate::time::{Advance, NEVER, Reading, as_f32};
use crate::values::{PanicReport, Site, TickReport};

/// An executor that is never ticked, and whose manual scopes are stepped one at a time.
pub(crate) struct ManualExecutor(Runner);

/// The skipping scopes inside one manual scope.
///
/// The skipping scopes are in the executor's list of skips only during a step of that manual scope.
/// If they stayed in the list, the steps of other manual scopes would change their order in it.
#[derive(Default)]
pub(crate) struct InnerSkips {
    /// The skipping scopes, or *scenes*, for which the next step must check whether they get extra
    /// frames.
    to_check: Vec<Listed>,
    /// The coroutines in the manual scope follow the rules of save format 1.
    pub has_format_1_rules: bool,
}

/// What a step has done.
pub(crate) struct Stepped {
    pub report: TickReport,
    /// The step made a change that may come without any resume. For example, a due wait woke
    /// another crate's waker, or a wake was stored for later because its scope is paused.
    pub has_silent_changes: bool,
    /// How many waits ended without suspending. A skip counts them as work, like resumes.
    pub instant_waits: usize,
}

/// A step that is under way. The clock has moved, and it is settled which waits are due in this
/// step. None of those waits has ended yet.
///
/// `Scripts` ends a script's waits for events and conditions at this point. So a stun that arrives
/// in a frame wins its race against an attack that is due in the same frame.
pub(crate) struct OpenStep<'a> {
    runner: &'a mut Runner,
    /// [`Self::run_queue`] has been called.
    has_run: bool,
}

/// What [`OpenStep::run_queue`] has done.
pub(crate) struct Ran {
    pub resumed: usize,
    /// As in [`Stepped`].
    pub has_silent_changes: bool,
}

impl OpenStep<'_> {
    /// Resumes the queued coroutines, and all that they wake. If one of them polls a wait that is
    /// due in this step, that wait is still pending. A wait that begins now is not due in this
    /// step. Each call has a fresh resume limit.
    pub fn run_queue(&mut self) -> Ran {
        let Runner {
            core,
            root,
            buffers,
            ..
        } = &mut *self.runner;
        let (resumed, silent_changes) = (core.limits.resumes.count(), core.silent_changes.get());
        self.has_run = true;
        hold_frame_waits(core, true);
        restart_resume_limit(root);
        buffers.batch.gather(core);
        buffers.batch.run_all(core);
        Ran {
            resumed: core.limits.resumes.count() - resumed,
            has_silent_changes: core.silent_changes.get() != silent_changes,
        }
    }

    /// Whether [`Self::run_queue`] would resume anything even if no wait were ended first.
    #[inline]
    pub fn has_queued_work(&self) -> bool {
        has_queued_work(&self.runner.core)
    }

    /// Readies the step for its due waits.
    #[inline]
    fn close(self) {
        if self.has_run {
            hold_frame_waits(&self.runner.core, false);
            restart_resume_limit(&self.runner.root);
        }
    }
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

    /// Makes snapshots stop showing the coroutines that a limit has deferred so far. In an ordinary
    /// executor, the start of a tick does that.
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
        // Outside a step a manual scope may not run. The new coroutine would be parked in the scope
        // instead of being queued, and the next step would have to fetch it from there.
        self.as_in_step(manual, || lifecycle::spawn(scope, future, site))
    }

    /// Moves the clock of a manual scope by `advance`, and runs what is then due or queued there.
    /// With an advance of no frames, only what is queued runs, and skips get their extra frames.
    ///
    /// `before_due_waits` must not panic.
    pub fn step(
        &mut self,
        scope: &Rc<Node>,
        skips: &mut InnerSkips,
        advance: Advance,
        before_due_waits: Option<&mut dyn FnMut(&mut OpenStep)>,
    ) -> Stepped {
        let silent_changes = self.0.core.silent_changes.get();
        let work_before = self.0.core.limits.resumes.work_so_far();
        let shared = &self.0.core.tree.skips;
        shared.has_format_1_rules.set(skips.has_format_1_rules);
        if !skips.to_check.is_empty() {
            shared.to_check.borrow_mut().append(&mut skips.to_check);
        }
        let open = |runner: &mut Runner| {
            if let Some(before_due_waits) = before_due_waits {
                let mut step = OpenStep {
                    runner,
                    has_run: false,
                };
                before_due_waits(&mut step);
                step.close();
            }
        };
        let report = self.0.step(scope, |_| advance, open);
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
            instant_waits: core.limits.resumes.work_so_far().wrapping_sub(work_before),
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
            // After a step, a scene is still in `to_check` only if it needs more extra frames. But
            // under the rules of format 1, all scenes stay in the list, so each must be tested.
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

/// Whether a wait in `frame_list` is sure to end in the next frame. This does not search the list
/// for the waits of paused scopes, so false means "not known". This shortcut saves a twentieth of
/// the time of a saveable script's step.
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

/// An exit guard that runs at once. An ordinary `on_exit` guard may have to wait until its state is
/// lent. This guard does not, because `action` borrows the world by itself.
pub(crate) fn immediate_guard(task: Task, site: Site, action: Action) -> Guard {
    let mut guard = Guard::new::<()>(task, site, action);
    guard.state = &StateType {
        id: TypeId::of::<()>,
        name: type_name::<()>,
        is_available: || true,
    };
    guard
}

/// Calls `f` with no running coroutine. So if a coroutine of another executor ticks `Scripts`, the
/// closures that are called between steps do not read that coroutine's clock.
#[inline]
pub(crate) fn outside_any_coroutine<R>(f: impl FnOnce() -> R) -> R {
    current::leave(f)
}

/// Whether `scope`, or a scope between it and the manual scope `manual`, is paused or manual.
#[inline]
pub(crate) fn is_stopped_inside(scope: &Node, manual: &Node) -> bool {
    (scope
        .path_to_root()
        .take_while(|node| !ptr::eq(*node, manual)))
    .any(Node::is_stopped)
}

/// What the clock of `scope` shows in its present frame, with `delta()` in seconds. Returns `None` if
/// the scope has no part in the present frame of `manual`, because it is paused or was paused when
/// that frame began.
pub(crate) fn clock_in_this_frame(scope: &Node, manual: &Node) -> Option<(Reading, f32)> {
    let has_part = !is_stopped_inside(scope, manual) && !scope.has_sat_out(scope.fresh_clock());
    has_part.then(|| (scope.read(), scope.delta_seconds()))
}

/// What [`clock_in_this_frame`] would give if a step moved `manual` to a later frame, in which its
/// clock shows `above`. No clock is moved.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn clock_in_coming_frame(
    scope: &Node,
    manual: &Node,
    above: (Reading, f32),
) -> Option<(Reading, f32)> {
    match keeps_pace_inside(scope, manual) {
        true => Some(above),
        false => clock_by_formulas(scope, manual, above),
    }
}

/// Whether the clock of `scope` shows the same as that of `manual`, which is above it, and moves with it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn keeps_pace_inside(scope: &Node, manual: &Node) -> bool {
    let mut node = scope;
    while !ptr::eq(node, manual) {
        match node.parent() {
            Some(parent) if node.formula().is_direct() => node = parent,
            _ => return false,
        }
    }
    true
}

#[inline(never)]
fn clock_by_formulas(scope: &Node, manual: &Node, above: (Reading, f32)) -> Option<(Reading, f32)> {
    let path = scope
        .path_to_root()
        .take_while(|node| !ptr::eq(*node, manual));
    let formulas: Vec<_> = path.map(Node::formula).collect();
    formulas
        .iter()
        .try_rfold(above, |(reading, seconds), formula| {
            let reading = (!formula.is_stopped()).then(|| formula.read(reading))?;
            Some((
                reading,
                if formula.is_level() {
                    seconds
                } else {
                    as_f32(reading.delta)
                },
            ))
        })
}

impl SkipOf<'_> {
    /// Whether a coroutine waits on the game, and so keeps the skip at normal speed: see
    /// `skip/pace.rs`. This searches the scope.
    pub fn is_held_back(self) -> bool {
        self.has_wait(|wait| self.is_held_back_by(wait))
    }

    /// Whether a *main* coroutine, which is one that the skip is waiting for, waits on a timer, on
    /// frames or on a tween: see `skip/pace.rs`. This searches the scope.
    pub fn waits_on_own_time(self) -> bool {
        self.find_wait_on_time().is_some()
    }

    /// Whether the skip is waiting for `wait`, because a main coroutine that is not paused has it.
    pub fn is_waiting_for(self, wait: &Wait) -> bool {
        self.has_as_main_wait(wait)
    }
}

/// Tells one resume from the next. Two calls in one resume give equal values.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ResumeId(u64, u64, usize);

impl Task {
    /// The resume of this coroutine that is going on.
    #[inline]
    pub fn resume_id(&self) -> ResumeId {
        let core = self.core();
        ResumeId(
            self.id,
            core.tree.logical_time(),
            core.limits.resumes.count(),
        )
    }

    /// Whether this coroutine has been cancelled during the poll that is going on.
    #[inline]
    pub fn is_cancelled_in_poll(&self) -> bool {
        self.has(bit::CANCELLED_IN_POLL)
    }

    /// Whether this coroutine is running in an extra frame that moves its scope's clock.
    pub fn is_in_extra_frame(&self) -> bool {
        self.scope().is_in_extra_frame()
    }

    /// Reports this coroutine as deferred, because a limit of `Scripts` has made it wait.
    pub fn report_as_deferred(&self) {
        note_deferred(self);
    }
}
