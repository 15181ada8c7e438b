//! Skips and fast-forwards: a scope runs many frames within one tick.
//!
//! A scope on which `skip` or `fast_forward` has been called is a *scene*. After the ordinary frame
//! of a tick or of a `tick_scope`, the executor adds *extra frames*. An extra frame is an ordinary
//! frame in which only the clocks of some scenes move. Those scenes are *hurrying*.
//!
//! A *run* is one call of `tick`, `tick_scope`, `flush` or `run_phase`. A *step* is one frame of one
//! scope, as by `tick_scope`, and a *manual* scope runs only when it is stepped.
//!
//! # Ground rules
//!
//! 1. A skip may be slower than it could be, but it never gives a result that playing the scene at
//!    normal speed could not give. So a skip hurries only while the scene waits for its own clock,
//!    as with a timer. It does not hurry while the scene also waits for the game, as with a
//!    `wait_until`. A fast-forward always hurries.
//! 2. Only the most deeply nested of the hurrying scenes get an extra frame: those with the most
//!    scenes above them. They share the frame, so their events keep their order. Coroutines outside
//!    the scenes run in that frame if they are woken.
//! 3. So a scene inside another scene gets all of its extra frames first, as it would if the outer
//!    scene were playing at normal speed.
//! 4. A scene with nothing to do costs nothing. The executor checks whether a scene hurries only
//!    after something in that scene has changed: see [`Status`].
//! 5. Every tick ends, because it runs extra frames only up to a limit of work. A skip gives up
//!    once the `dt`s of its extra frames add up to an hour.
//!
//! | File | What it does |
//! |---|---|
//! | this one | Begins and ends skips, and notes the changes after which a scene must be checked |
//! | `pace.rs` | Decides whether a skip hurries (rule 1) |
//! | `extra_frames.rs` | Runs the extra frames (rules 2, 3 and 5) |
//! | `format_1.rs` | The older rules by which saves of format 1 were made, and are replayed |
//!
//! # A worked case
//!
//! A scene's coroutine waits 10 s, then waits with `wait_until` for an actor to arrive, and then
//! waits 5 s. The game ticks at 50 frames a second, and calls `skip` as the first wait begins.
//!
//! 1. [`begin_skip`] gives the scene the status `ToCheck`. Nothing runs yet.
//! 2. The next tick runs its ordinary frame, and then `Runner::extra_frames` checks the scene. The
//!    coroutine waits on a timer, so the scene hurries. That timer is due in 499 frames.
//! 3. The scene's clock jumps over 498 empty frames, and the 499th frame is run. The timer ends, and
//!    the coroutine begins its `wait_until`.
//! 4. The scene is checked again. Only the game can move the actor, so the scene is now `Resting`.
//!    The tick ends.
//! 5. Each later tick polls the coroutine once, as if there were no skip. Each of those polls calls
//!    [`Node::recheck_skips`], and the check finds the same `wait_until`.
//! 6. In some tick the actor has arrived, and the coroutine begins its last timer. The check finds
//!    that timer, so the scene hurries to its end in that tick. The scope is then empty, which ends
//!    the skip.

pub(crate) mod extra_frames;
pub(crate) mod format_1;
pub(crate) mod pace;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use self::extra_frames::Group;
use self::pace::KnownWaits;
use crate::cells::{bump, cloned, look, sweep_and_push};
use crate::runtime::lifecycle::drop_engines;
use crate::runtime::scope::Tree;
use crate::runtime::scope::deadlines::leave_parents_pace;
use crate::runtime::scope::node::Node;
use crate::runtime::task::queue::call_wake_hook;
use crate::values::Site;

/// A skip gives up once its extra frames add up to this many nanoseconds: an hour.
pub(crate) const LONGEST_SKIP: u64 = 3_600_000_000_000;

/// What a user asks of a scope.
pub(crate) enum Request {
    /// `skip`, or `skip_with` and its engine: extra frames until the scope is empty.
    Skip(Option<Engine>),
    /// `fast_forward`: extra frames for this many nanoseconds of the scope's own time.
    FastForward(u64),
}

/// The closure of a `skip_with`, which moves the game on by the `dt` of one extra frame.
///
/// A clone shares the closure. So the closure survives its own call, even if that call ends the skip.
#[derive(Clone)]
pub(crate) struct Engine {
    pub run: Rc<RefCell<dyn FnMut(f32)>>,
    /// The call of `skip_with`, which a report of the closure's panic names.
    pub site: Site,
}

/// The part of a scope that concerns skips.
#[derive(Default)]
pub(crate) struct Skip {
    /// How many `hold_skip`s live on this scope and below it. While there is any, requests are ignored.
    holds: Cell<u32>,
    /// How many scenes there are below this scope.
    scenes_below: Cell<u32>,
    /// Set at the scope's first request. Most scopes never have one.
    scene: OnceCell<Box<Scene>>,
}

/// The state of a scope that is a scene, or has been one.
#[derive(Default)]
struct Scene {
    status: Cell<Status>,
    /// Scenes are numbered as they begin, so the lowest number is the oldest scene.
    number: Cell<u64>,
    /// A `skip` is on. It ends when the scope is empty.
    is_until_empty: Cell<bool>,
    /// A `fast_forward` is on, and this many nanoseconds of it are left. It is `Some(0)` during the
    /// last frame of the fast-forward, in which `is_skipping` must still be true.
    fast_forward_left: Cell<Option<u64>>,
    /// What is left of [`LONGEST_SKIP`].
    skip_left: Cell<u64>,
    /// The last `skip` ended because it had used up [`LONGEST_SKIP`].
    gave_up: Cell<bool>,
    engine: Cell<Option<Engine>>,
    /// While the scene hurries: the group whose extra frames move its clock.
    group: Cell<Option<Rc<Group>>>,
    /// The group's count of frames when the scene joined the group, or when the scene's clock last
    /// caught up with the group.
    frames_followed: Cell<u128>,
    known_waits: KnownWaits,
}

/// What the executor last found out about a scene, and so which list holds the scene.
///
/// ```text
///         a request              it hurries
///   Off ─────────────▶ ToCheck ─────────────▶ DueIn      until that frame comes
///                       ▲   │   it does not
///                       │   ├───────────────▶ Resting
///                       │   │   it may not run
///                       │   └───────────────▶ Parked     until it may run again
///                       │
///                       └── from `DueIn` and `Resting`: anything in the scene changes
/// ```
///
/// From any status, the scene goes to `Off` when its skip and its fast-forward have both ended.
#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Off,
    /// The scene is in [`Skips::to_check`].
    ToCheck,
    /// The scene hurries, and has nothing to do before this frame of its group.
    DueIn(u128),
    /// The scene does not hurry. It is in no list.
    Resting,
    /// The scene is paused, or is not part of the present run. A [`ParkedScene`] is stored in the
    /// scope, with the other work that is *parked* there until the scope may run. Releasing that
    /// work brings the scene back to `ToCheck`.
    Parked,
}

impl Status {
    /// Whether a change inside the scene must have it checked again.
    fn is_watched(self) -> bool {
        matches!(self, Self::DueIn(_) | Self::Resting)
    }
}

/// An entry of [`Skips::to_check`]. It is stale if its scene has ended since, or has begun anew.
pub(crate) struct Listed {
    scope: Rc<Node>,
    number: u64,
}

impl Listed {
    pub fn is_live(&self) -> bool {
        let scene = self.scope.scene();
        scene.status.get() == Status::ToCheck && scene.number.get() == self.number
    }
}

/// The note among a scope's parked work that its scene is `Parked`.
pub(crate) struct ParkedScene {
    scope: Weak<Node>,
    number: u64,
}

impl ParkedScene {
    /// The scope, unless the note is stale because the scene has ended.
    pub fn scope(&self) -> Option<Rc<Node>> {
        let is_parked = |scene: &Scene| {
            (scene.status.get(), scene.number.get()) == (Status::Parked, self.number)
        };
        self.scope
            .upgrade()
            .filter(|scope| is_parked(scope.scene()))
    }
}

/// What all scenes of one executor share.
#[derive(Default)]
pub(crate) struct Skips {
    /// The scenes whose status is `ToCheck`.
    pub to_check: RefCell<Vec<Listed>>,
    /// How many scenes there are now, and how many there have ever been.
    count: Cell<usize>,
    begun: Cell<u64>,
    /// How many scenes have a status for which [`Status::is_watched`] holds.
    watched: Cell<usize>,
    /// A scope above some scene has been paused, or has become or ceased to be a scene. So the
    /// hurrying scenes must all be checked again, and sorted into their groups anew.
    must_regroup: Cell<bool>,
    /// How many skips have given up in the present run.
    pub given_up: Cell<usize>,
    /// The saveable script that is being stepped follows the rules of `format_1.rs`.
    pub has_format_1_rules: Cell<bool>,
}

impl Skips {
    pub fn clear(&self) {
        self.to_check.take();
    }

    pub fn shrink_to_fit(&self) {
        let mut to_check = self.to_check.borrow_mut();
        to_check.retain(Listed::is_live);
        to_check.shrink_to_fit();
    }
}

impl Tree {
    /// Whether any scene may have to be checked. If not, a run has no extra frames.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_skips_to_check(&self) -> bool {
        !self.skips.to_check.borrow().is_empty()
    }

    /// Whether [`Node::recheck_skips`] has anything to do for some scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_watched_scenes(&self) -> bool {
        self.skips.watched.get() != 0
    }
}

/// Makes `scope` a scene, or adds to what is asked of it. This runs no extra frame. Those come when
/// a tick or a step next checks the scenes, which may be later in the present tick.
///
/// The request is ignored if the scope is closed, or if a `hold_skip` lives on the scope or below
/// it. A `skip` of an empty scope and a fast-forward of no time are ignored too.
pub(crate) fn begin_skip(scope: &Rc<Node>, request: Request) {
    let is_needed = match request {
        Request::Skip(_) => !scope.is_empty(),
        Request::FastForward(nanos) => nanos != 0,
    };
    if !is_needed || scope.is_closed() || scope.skip_holds() != 0 {
        return;
    }
    // Bring the clock up to date first, so that the extra frames so far count against the old
    // request and not the new one.
    scope.read();
    let (scene, skips) = (scope.scene(), &scope.core().tree.skips);
    if scene.status.get() == Status::Off {
        scene.number.set(bump(&skips.begun));
        scope.count_scene(1);
        // A small scope files its timers in its parent's queue, but extra frames will move this
        // scope's clock apart from its parent's. Leave that queue at once, so that later timers are
        // not filed there only to be moved out.
        leave_parents_pace(scope);
    }
    let mut replaced = None;
    match request {
        Request::FastForward(nanos) => {
            let left = scene.fast_forward_left.get().unwrap_or(0);
            (scene.fast_forward_left).set(Some(left.saturating_add(nanos)));
        }
        Request::Skip(engine) => {
            if !scene.is_until_empty.replace(true) {
                scene.skip_left.set(LONGEST_SKIP);
                scene.gave_up.set(false);
            }
            replaced = engine.and_then(|engine| scene.engine.replace(Some(engine)));
        }
    }
    scope.note_new_request();
    call_wake_hook(scope.core());
    drop_engines(scope.core(), replaced);
}

/// Ends the skips and fast-forwards of `scope` and of the scopes above it.
pub(crate) fn stop_skips_here_and_above(scope: &Rc<Node>) {
    if !scope.is_closed() && scope.core().tree.skips.count.get() != 0 {
        let engines: Vec<_> = scope.scenes_above().filter_map(Node::end_scene).collect();
        drop_engines(scope.core(), engines);
    }
}

/// Ends the `skip` of `scope`, which has just become empty, and of the scopes above it that are empty
/// too. Returns the engines of those skips, for [`drop_engines`], or `None` if the executor has no
/// scene at all.
#[inline]
pub(crate) fn end_skips_of_emptied(scope: &Rc<Node>) -> Option<Vec<Engine>> {
    #[cold]
    fn slow(scope: &Rc<Node>) -> Vec<Engine> {
        let upwards = std::iter::successors(Some(scope), |node| node.parent());
        upwards
            .take_while(|node| node.is_empty())
            .filter_map(Node::end_skip)
            .collect()
    }

    (scope.core().tree.skips.count.get() != 0).then(|| slow(scope))
}

/// Counts a `hold_skip` that has been taken (1) or dropped (-1).
pub(crate) fn count_skip_hold(scope: &Node, change: i32) {
    if !scope.is_closed() {
        scope.count_skip_holds(change);
    }
}

/// What users and the other parts can ask.
impl Node {
    /// Whether this scope itself is skipping or fast-forwarding.
    pub fn is_scene(&self) -> bool {
        (self.any_scene()).is_some_and(|scene| scene.status.get() != Status::Off)
    }

    /// Whether this scope, or one above it, is skipping or fast-forwarding.
    pub fn is_skipping(&self) -> bool {
        self.core().tree.skips.count.get() != 0 && self.path_to_root().any(Self::is_scene)
    }

    /// Whether the code that is running now is inside an extra frame that moves this scope's clock.
    pub(in crate::runtime) fn is_in_extra_frame(&self) -> bool {
        let hurries = |scene: &Scene| look(&scene.group, |group| group.is_some());
        self.core().tree.skips.count.get() != 0
            && self.path_to_root().filter_map(Self::any_scene).any(hurries)
    }

    /// Whether this scope's last `skip` gave up.
    pub fn skip_gave_up(&self) -> bool {
        self.any_scene().is_some_and(|scene| scene.gave_up.get())
    }

    /// How many `hold_skip`s live on this scope and below it.
    pub fn skip_holds(&self) -> u32 {
        (self.any_detail()).map_or(0, |detail| detail.skip.holds.get())
    }

    /// Counts holds that have been taken or dropped, in this scope and those above it.
    pub fn count_skip_holds(&self, change: i32) {
        for node in self.path_to_root() {
            let holds = &node.detail().skip.holds;
            holds.set(holds.get().wrapping_add_signed(change));
        }
    }
}

/// How the other parts report changes.
impl Node {
    /// Asks for a new check of the scenes at and above this scope, because something in this scope
    /// has changed.
    ///
    /// It is called when a coroutine is resumed, deferred or cancelled, or its wake is parked. It is
    /// called when a wait moves to another coroutine, is dropped, or wakes another crate's waker. And
    /// it is called when a pause or a scale changes.
    ///
    /// The fast paths of a resume do not call it. They need not, because a scene that is `DueIn` or
    /// `Resting` has its own *frame list* (its list of waits for the next frame). That keeps
    /// `SlowPath::MayBeBlocked` on, which sends the resumes in such a scene down a slow path. The
    /// exception is the waits in the frame list of a scope that is being stepped or is having an
    /// extra frame. `Runner::step` and `Runner::extra_frame` call this function for those.
    #[inline]
    pub fn recheck_skips(self: &Rc<Self>) {
        #[cold]
        #[inline(never)]
        fn slow(scope: &Rc<Node>) {
            let is_watched = |node: &&Rc<Node>| node.scene().status.get().is_watched();
            let scenes = scope.scenes_above().filter(is_watched);
            if scenes.map(Node::list_to_check).count() != 0 {
                call_wake_hook(scope.core());
            }
        }

        if self.core().tree.has_watched_scenes() {
            slow(self);
        }
    }

    /// Notes that this scope has just been paused or made manual, or has become or ceased to be a
    /// scene. If there are scenes below it, the hurrying scenes must be sorted into groups anew.
    #[inline]
    pub fn note_stop_above_scenes(&self) {
        if self.detail().skip.scenes_below.get() != 0 {
            self.core().tree.skips.must_regroup.set(true);
        }
    }

    /// Puts this scene in the list of those to check, unless it is there already.
    pub fn list_to_check(self: &Rc<Self>) {
        if self.set_status(Status::ToCheck) != Status::ToCheck {
            let (scope, number) = (Rc::clone(self), self.scene().number.get());
            let mut to_check = self.core().tree.skips.to_check.borrow_mut();
            sweep_and_push(&mut to_check, Listed { scope, number }, Listed::is_live);
            self.core().has_housekeeping.set(true);
        }
    }

    /// Ends this scope's `skip`, if it has one. A fast-forward goes on.
    #[must_use = "pass the engine to `drop_engines`"]
    pub fn end_skip(self: &Rc<Self>) -> Option<Engine> {
        let scene = self.any_scene()?;
        if !scene.is_until_empty.take() {
            return None;
        }
        if scene.fast_forward_left.get().is_none() {
            return self.end_scene();
        }
        self.note_new_request();
        scene.engine.take()
    }

    /// Ends this scope's `skip` and its fast-forward. An extra frame that is going on still runs to
    /// its end.
    #[must_use = "pass the engine to `drop_engines`"]
    pub fn end_scene(self: &Rc<Self>) -> Option<Engine> {
        let scene = self.any_scene().filter(|_| self.is_scene())?;
        self.set_status(Status::Off);
        self.leave_group();
        scene.is_until_empty.set(false);
        scene.fast_forward_left.set(None);
        scene.known_waits.forget();
        self.count_scene(-1);
        self.watch_frame_list();
        scene.engine.take()
    }
}

impl Node {
    fn any_scene(&self) -> Option<&Scene> {
        self.any_detail()?.skip.scene.get().map(|scene| &**scene)
    }

    fn scene(&self) -> &Scene {
        self.detail().skip.scene.get_or_init(Box::default)
    }

    /// The scenes among this scope and those above it, innermost first.
    fn scenes_above(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::successors(Some(self), |node| node.parent()).filter(|node| node.is_scene())
    }

    /// Asks for a check of this scene, because its request has changed. A parked scene is checked
    /// when it comes back.
    fn note_new_request(self: &Rc<Self>) {
        if self.scene().status.get() != Status::Parked {
            self.list_to_check();
        }
    }

    /// Counts this scope as a scene that has begun (1) or ended (-1).
    fn count_scene(&self, change: i32) {
        let skips = &self.core().tree.skips;
        (skips.count).set(skips.count.get().wrapping_add_signed(change as isize));
        for above in self.path_to_root().skip(1) {
            let below = &above.detail().skip.scenes_below;
            below.set(below.get().wrapping_add_signed(change));
        }
        self.note_stop_above_scenes();
    }

    /// Returns the old status. The caller must add the scene to the list for the new status:
    /// `to_check`, its group's schedule, or its scope's parked work.
    #[inline]
    fn set_status(&self, status: Status) -> Status {
        let (scene, watched) = (self.scene(), &self.core().tree.skips.watched);
        let old = scene.status.replace(status);
        watched
            .set(watched.get() + usize::from(status.is_watched()) - usize::from(old.is_watched()));
        if let Status::DueIn(frame) = old {
            cloned(&scene.group).inspect(|group| group.unschedule(frame, scene));
        }
        old
    }
}
