//! Runs the extra frames of the scenes that hurry.
//!
//! The scenes that share their extra frames form a [`Group`]. One round of [`Runner::extra_frames`]
//! goes as follows:
//!
//! 1. Check the scenes that have changed. Each one that hurries is filed in its group, under the first
//!    frame in which it has work.
//! 2. Take the group of the most deeply nested scenes that hurry, and its first frame with work.
//!    The frames before that one are counted, and not run. But if a scene in the group has an
//!    *engine* (the closure of `skip_with`), no frame is left out. The engine of the oldest such
//!    scene is then called before the frame.
//! 3. Run that frame for the scenes that have work in it.
//!
//! A round does not touch the other scenes of the group. Their clocks follow the group's count of
//! frames when they are next read: see [`Node::follow_extra_frames`]. So a thousand scenes with one
//! timer each cost a thousand rounds of one scene, and not a thousand rounds of a thousand.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::pace::skip_hurries;
use super::{Listed, ParkedScene, Scene, Status, format_1};
use crate::cells::{cloned, look};
use crate::runtime::core::{Core, SlowPath};
use crate::runtime::lifecycle::drop_engines;
use crate::runtime::pause::parked::{ParkedItem, park};
use crate::runtime::pause::permission::ScopeFilter;
use crate::runtime::run::Runner;
use crate::runtime::scope::deadlines::{self, Axis};
use crate::runtime::scope::node::Node;
use crate::runtime::task::{bit, panics};
use crate::runtime::wait::next_frame::{has_live_frame_wait, open_own_frame_list};
use crate::time::{ClockFormula, Dt, END_OF_TIME, NEVER};

/// The length of an extra frame if the run's own `dt` is not in [`USUAL_DT`].
const DEFAULT_SKIP_DT: Dt = (16_666_667, 1.0 / 60.0);

/// From 1 to 50 ms. A `dt` outside this range is a hitch or a frame of no time, not the game's pace.
const USUAL_DT: RangeInclusive<u64> = 1_000_000..=50_000_000;

/// A run begins no more extra frames after this many units of work. A resume is one unit, and so is a
/// wait that ends at once.
pub(crate) const MOST_WORK: usize = 100_000;

/// How many units of work one call of an engine counts as.
pub(crate) const ENGINE_WORK: usize = 100;

/// The length of the extra frames that follow a frame of length `dt`.
pub(crate) fn extra_frame_dt(dt: Dt) -> Dt {
    if USUAL_DT.contains(&dt.0) {
        dt
    } else {
        DEFAULT_SKIP_DT
    }
}

/// The hurrying scenes that have the same number of scenes above them. Between runs, a group is empty.
pub(super) struct Group {
    /// The length of an extra frame in the present run.
    dt: Cell<Dt>,
    /// How many extra frames the group has had, those that were only counted included.
    frames: Cell<u128>,
    /// What `Tree::begin_clock_version` returned for the last of those frames.
    moved_in: Cell<u64>,
    /// The scenes whose status is `DueIn`, by that frame and then by their numbers.
    schedule: RefCell<BTreeMap<(u128, u64), Rc<Node>>>,
    /// The scenes that have an engine, by their numbers.
    with_engines: RefCell<BTreeMap<u64, Rc<Node>>>,
}

/// The groups, deepest first, each with its depth. A scene that is inside no other scene has depth
/// 1, a scene inside that one has depth 2, and so on.
type Groups = Vec<(usize, Rc<Group>)>;

/// The working lists of [`Runner::extra_frames`]. They are reused, so that a run need not allocate.
#[derive(Default)]
pub(crate) struct SkipBuffers {
    groups: Groups,
    /// Room for the scenes of one group. It is empty between uses.
    scenes: Vec<Rc<Node>>,
}

impl Group {
    pub fn new(dt: Dt) -> Rc<Self> {
        Rc::new(Self {
            dt: Cell::new(dt),
            frames: Cell::new(0),
            moved_in: Cell::new(0),
            schedule: RefCell::default(),
            with_engines: RefCell::default(),
        })
    }

    pub fn unschedule(&self, frame: u128, scene: &Scene) {
        (self.schedule.borrow_mut()).remove(&(frame, scene.number.get()));
    }

    /// The scene that is due first, and its frame.
    fn first(&self) -> Option<(u128, Rc<Node>)> {
        let schedule = self.schedule.borrow();
        let (&(frame, _), scope) = schedule.first_key_value()?;
        Some((frame, Rc::clone(scope)))
    }

    /// Gives the scenes that are due by `frame` the status `ToCheck`. They stay in the group.
    fn list_due_by(&self, frame: u128) {
        while let Some((_, scope)) = self.first().filter(|first| first.0 <= frame) {
            scope.list_to_check();
        }
    }
}

/// When the next wait in a scope falls due. `frame` and `time` may be earlier than the true
/// deadlines, but are never later.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    /// There is work for the very next frame.
    pub is_ready: bool,
    /// The first frame, and the first time on the scope's clock, at which a wait may be due. Each is
    /// [`NEVER`] if there is no such wait.
    pub frame: u64,
    pub time: u64,
}

impl Work {
    /// The waits of `scope` and of the scopes below it. The scope must be able to run.
    pub fn of_waits(scope: &Rc<Node>) -> Self {
        let has_waits = |list: &_| has_live_frame_wait(scope.core(), list);
        Self {
            is_ready: has_waits(&open_own_frame_list(scope))
                || scope.any_parked(has_waits, |_| false),
            frame: scope.first_due(Axis::Frames),
            time: scope.first_due(Axis::Time),
        }
    }

    /// How many frames of length `dt` it is to this work, or [`NEVER`]. `formula` gives the scope's
    /// time from the sum of those frames, and `frame` is the scope's present frame.
    pub fn frames_away(&self, formula: &ClockFormula, frame: u64, dt: Dt) -> u64 {
        let to_frame = match self.frame {
            _ if self.is_ready => return 1,
            NEVER => NEVER,
            due => due.saturating_sub(frame).max(1),
        };
        to_frame.min(frames_until(formula, self.time, dt))
    }
}

/// How many frames of length `dt` it takes a clock to reach `time`: at least one, or [`NEVER`].
pub(super) fn frames_until(formula: &ClockFormula, time: u64, dt: Dt) -> u64 {
    match formula.parent_time(time) {
        NEVER => NEVER,
        elapsed => elapsed.div_ceil(dt.0).max(1),
    }
}

/// Whether a frame would resume a coroutine that may run. Such a coroutine is queued, or has been
/// deferred by a limit, or is *overdue*: a pause kept it out of a frame that its scope had begun.
#[inline]
pub(crate) fn has_queued_work(core: &Core) -> bool {
    !core.queue.is_empty()
        && (core.queue).any(|task| !task.has(bit::ENDED) && task.scope().may_run())
        || core.overdue.has_work()
        || core.limits.resumes.has_deferred_that_may_run()
}

impl Node {
    /// Moves this scope's clock by the extra frames that its group has had since the clock was last
    /// read. The clock calls this whenever it is read in a frame in which its parent has not moved.
    #[inline]
    pub fn follow_extra_frames(&self) {
        #[cold]
        #[inline(never)]
        fn slow(scope: &Node, scene: &Scene) {
            let Some(group) = cloned(&scene.group) else {
                return;
            };
            let frames =
                (group.frames.get() - scene.frames_followed.replace(group.frames.get())) as u64;
            if frames == 0 {
                return;
            }
            let mut advance = scope.own_formula().advance(frames, group.dt.get());
            match scene.fast_forward_left.get() {
                Some(left) => {
                    // The last frame of a fast-forward is shortened, so that it lands exactly.
                    let left = left.min(END_OF_TIME - scope.read().now);
                    advance = advance.cut_to(left);
                    scene.fast_forward_left.set(Some(left - advance.elapsed));
                }
                None => {
                    let used = frames.saturating_mul(group.dt.get().0);
                    (scene.skip_left).set(scene.skip_left.get().saturating_sub(used));
                }
            }
            scope.advance_in(advance, group.moved_in.get());
        }

        if let Some(scene) = self.any_scene() {
            slow(self, scene);
        }
    }

    /// Takes this scene out of its group, if it is in one. Its status must not be `DueIn`.
    pub(super) fn leave_group(self: &Rc<Self>) {
        self.read();
        if let Some(group) = self.scene().group.take() {
            (group.with_engines.borrow_mut()).remove(&self.scene().number.get());
            // The scene's clock has moved and its parent's has not. So on the parent's clock, the
            // scene's deadlines are nearer than they were.
            if !self.is_manual() {
                deadlines::refile_upwards(self);
            }
            self.parent().inspect(|parent| parent.recheck_skips());
        }
    }

    /// Whether this scene's clock can move in an extra frame of the present run.
    fn can_have_extra_frames(&self) -> bool {
        (self.core().tree.may_all_run() || self.may_run()) && self.own_time_scale() != 0.0
    }

    /// Whether this scene would hurry now.
    pub fn hurries(self: &Rc<Self>) -> bool {
        frames_to_go(self, DEFAULT_SKIP_DT).is_some()
    }
}

/// If a scene hurries: how many extra frames it is to its next work, to the end of its fast-forward
/// or to the end of its hour, whichever comes first. It is 0 if the hour is over.
fn frames_to_go(scope: &Rc<Node>, dt: Dt) -> Option<u64> {
    let (scene, now) = (scope.scene(), scope.read());
    let fast_forward = scene.fast_forward_left.get();
    if !scope.can_have_extra_frames() || fast_forward.is_none() && !skip_hurries(scope) {
        return None;
    }
    let (work, formula) = (Work::of_waits(scope), scope.own_formula());
    let to_end = match fast_forward {
        Some(left) => frames_until(&formula, now.now.saturating_add(left).min(END_OF_TIME), dt),
        None => scene.skip_left.get().div_ceil(dt.0),
    };
    Some(to_end.min(work.frames_away(&formula, now.frame, dt))).filter(|&frames| frames != NEVER)
}

/// Ends a fast-forward that has had its last frame. Returns whether the scope is still a scene.
pub(super) fn end_finished_fast_forward(scope: &Rc<Node>) -> bool {
    let scene = scope.scene();
    scope.read();
    if scene.fast_forward_left.get() == Some(0) {
        scene.fast_forward_left.set(None);
        if !scene.is_until_empty.get() {
            drop_engines(scope.core(), scope.end_scene());
        }
    }
    scope.is_scene()
}

/// Checks a scene whose status is `ToCheck`. If it hurries, this gives the frames to its next work,
/// and the caller must file it. Otherwise the scene has ended, or is now resting or parked.
fn check(scope: &Rc<Node>, dt: Dt) -> Option<u64> {
    if !end_finished_fast_forward(scope) {
        return None;
    }
    let frames = frames_to_go(scope, dt);
    if frames.is_none() {
        scope.leave_group();
        if scope.may_run() {
            // A frame list of its own sends each resume in the scene down a slow path, which calls
            // `recheck_skips`.
            open_own_frame_list(scope);
            scope.set_status(Status::Resting);
        } else {
            scope.set_status(Status::Parked);
            let note = ParkedScene {
                scope: Rc::downgrade(scope),
                number: scope.scene().number.get(),
            };
            park(scope, ParkedItem::Scene(note), false);
        }
    }
    frames
}

#[inline]
fn pop_to_check(core: &Core) -> Option<Listed> {
    let mut to_check = core.tree.skips.to_check.borrow_mut();
    std::iter::from_fn(|| to_check.pop()).find(Listed::is_live)
}

/// Whether the next tick would have an extra frame. Do not call this while a frame is being run.
pub(crate) fn has_extra_frames(core: &Core) -> bool {
    while let Some(listed) = pop_to_check(core) {
        if check(&listed.scope, DEFAULT_SKIP_DT).is_some() {
            core.tree.skips.to_check.borrow_mut().push(listed);
            return true;
        }
    }
    false
}

/// Checks all scenes that have changed, and files those that hurry in `groups`.
fn check_all(core: &Core, buffers: &mut SkipBuffers, dt: Dt) {
    regroup_if_needed(core, buffers);
    while let Some(Listed { scope, number }) = pop_to_check(core) {
        if let Some(frames) = check(&scope, dt) {
            let scene = scope.scene();
            let group = cloned(&scene.group).unwrap_or_else(|| {
                let depth = scope.scenes_above().count();
                let group = group_at(&mut buffers.groups, depth, dt);
                group.dt.set(dt);
                scene.frames_followed.set(group.frames.get());
                scene.group.set(Some(Rc::clone(group)));
                Rc::clone(group)
            });
            match look(&scene.engine, |engine| engine.is_some()) {
                true => group
                    .with_engines
                    .borrow_mut()
                    .insert(number, Rc::clone(&scope)),
                false => group.with_engines.borrow_mut().remove(&number),
            };
            let due = group.frames.get() + u128::from(frames);
            scope.set_status(Status::DueIn(due));
            group.schedule.borrow_mut().insert((due, number), scope);
        }
        // The check may have ended a fast-forward that has scenes below it.
        regroup_if_needed(core, buffers);
    }
}

/// The group whose members have `depth` scenes at and above them. It is made if there is none.
fn group_at(groups: &mut Groups, depth: usize, dt: Dt) -> &Rc<Group> {
    let index = groups.partition_point(|group| group.0 > depth);
    if groups.get(index).is_none_or(|group| group.0 != depth) {
        groups.insert(index, (depth, Group::new(dt)));
    }
    &groups[index].1
}

fn regroup_if_needed(core: &Core, buffers: &mut SkipBuffers) {
    if core.tree.skips.must_regroup.take() {
        dissolve(core, buffers);
    }
}

/// Takes every scene out of its group, and gives it the status `ToCheck`.
fn dissolve(core: &Core, SkipBuffers { groups, scenes }: &mut SkipBuffers) {
    for (_, group) in groups {
        group.list_due_by(u128::MAX);
        listed_members(core, group, scenes);
        scenes.drain(..).for_each(|scope| scope.leave_group());
    }
}

/// Adds the members of `group` whose status is `ToCheck` to `members`.
fn listed_members(core: &Core, group: &Rc<Group>, members: &mut Vec<Rc<Node>>) {
    let is_member = |listed: &&Listed| {
        let is_that = |own: Option<&Rc<Group>>| own.is_some_and(|own| Rc::ptr_eq(own, group));
        listed.is_live() && look(&listed.scope.scene().group, is_that)
    };
    let to_check = core.tree.skips.to_check.borrow();
    for listed in to_check.iter().filter(is_member) {
        members.push(Rc::clone(&listed.scope));
    }
}

impl Runner {
    /// Gives the scenes of a run their extra frames. `base` is the run's highest scope, or the real
    /// clock in a tick, and `filter` says which scopes the run is for.
    #[cold]
    pub(crate) fn extra_frames(&mut self, base: &Rc<Node>, filter: ScopeFilter) {
        let core = &*Rc::clone(&self.core);
        if format_1::is_in_force(core) {
            return self.extra_frames_of_format_1(base, filter);
        }
        let step_dt = self.step_dt.filter(|_| !base.is_real_clock());
        let run_dt = step_dt.unwrap_or_else(|| (base.read().delta, base.delta_seconds()));
        let dt = self.skip_dt.unwrap_or_else(|| extra_frame_dt(run_dt));
        let real_delta = core.tree.replace_real_delta(0.0);
        let (mut buffers, mut work) = (mem::take(&mut self.buffers.skips), 0);
        loop {
            check_all(core, &mut buffers, dt);
            let SkipBuffers { groups, scenes } = &mut buffers;
            let mut deepest_first = groups.iter().map(|(_, group)| group);
            let Some((group, (frame, first))) =
                deepest_first.find_map(|it| Some((it, it.first()?)))
            else {
                break;
            };
            if frame == group.frames.get() {
                give_up(&first);
                // The destructor of the skip's engine may have woken coroutines.
                self.buffers.batch.run_all(core);
            } else if work < MOST_WORK {
                work += self.extra_frame(base, (group, frame), groups, scenes);
            } else {
                break;
            }
        }
        dissolve(core, &mut buffers);
        self.buffers.skips = buffers;
        core.tree.replace_real_delta(real_delta);
        // The run goes on to resume the coroutines that wait in `yield_if_over_budget`. Their waits
        // are in the frame lists of the run's scopes, so collect those lists again.
        self.gather(base);
    }

    /// Runs one extra frame of `group`, and returns the units of work that the frame took.
    ///
    /// That is usually `frame`, the first in which a scene of the group is due. It is the group's
    /// very next frame if there is an engine, an `on_exit` guard that can run, or queued work.
    /// `due` is scratch memory, and must be empty.
    fn extra_frame(
        &mut self,
        base: &Rc<Node>,
        (group, mut frame): (&Rc<Group>, u128),
        groups: &Groups,
        due: &mut Vec<Rc<Node>>,
    ) -> usize {
        let core = &**base.core();
        let work_before = core.limits.resumes.work_so_far();
        core.note_silent_change();
        core.tree.end_pass();
        let has_engine = call_oldest_engine(group);
        let has_guards = core.guards.any_can_run(|_| true);
        if has_engine || has_guards || has_queued_work(core) {
            frame = group.frames.get() + 1;
        }
        // The engine is like the host's code between two ticks: it may have queued or unpaused anything.
        self.restart_pass(base);
        if core.slow_paths.has(SlowPath::Overdue) {
            self.run_only_overdue();
            self.restart_pass(base);
        }
        if core.tree.skips.must_regroup.get() {
            groups
                .iter()
                .for_each(|(_, group)| group.list_due_by(u128::MAX));
        }
        group.list_due_by(frame);
        listed_members(core, group, due);
        due.retain(|scope| {
            let goes_on = scope.can_have_extra_frames();
            if !goes_on {
                scope.leave_group();
            }
            goes_on
        });
        group.frames.set(frame);
        group.moved_in.set(core.tree.begin_clock_version());
        self.run_frame_of(due);
        // The scenes above may wait for what has happened in this frame.
        due.drain(..).for_each(|scope| scope.recheck_skips());
        let work = core.limits.resumes.work_so_far().wrapping_sub(work_before);
        // A frame with a waiting `on_exit` guard counts as at least 1. Otherwise a chain in which
        // each guard's closure drops a new guard would get extra frames for ever. A frame in which
        // nothing ran must count as 0. The replay of a save may jump over such a frame, and must
        // still reach `MOST_WORK` at the same point.
        work.max(usize::from(has_guards)) + usize::from(has_engine) * ENGINE_WORK
    }
}

/// Calls the engine of the oldest scene in `group` that has one. Returns whether there is one.
fn call_oldest_engine(group: &Group) -> bool {
    let oldest = group.with_engines.borrow().values().next().cloned();
    let Some((engine, scope)) = oldest.and_then(|it| Some((cloned(&it.scene().engine)?, it)))
    else {
        return false;
    };
    let mut has_returned = false;
    panics::catch_for_site(scope.core(), engine.site, || {
        engine.run.borrow_mut()(group.dt.get().1);
        has_returned = true;
    });
    let ended = (!has_returned).then(|| scope.end_skip()).flatten();
    drop_engines(scope.core(), ended.into_iter().chain([engine]));
    true
}

/// Ends a skip that has used up its hour, and would still hurry.
fn give_up(scope: &Rc<Node>) {
    let core = scope.core();
    scope.scene().gave_up.set(true);
    (core.tree.skips.given_up).set(core.tree.skips.given_up.get() + 1);
    core.note_silent_change();
    drop_engines(core, scope.end_skip());
}
