//! Decides whether a skip hurries. It does if both of these hold:
//!
//! 1. **No coroutine in the scene waits on the game**, unless that coroutine is paused. A wait on the
//!    game is one that only the world outside can end: see [`waits_on_game`]. Extra frames would not
//!    end such a wait. They would only let the scene's other coroutines run on for too long.
//! 2. **A main coroutine waits on the scene's own time**: on a timer, on frames or on a tween. The
//!    main coroutines are those that the scene is waiting for: see [`is_main`]. So a loop that plays
//!    bird song in a child scope does not keep a skip going while the scene waits for a click.
//!
//! The answer depends only on the waits as they are now. [`KnownWaits`] merely spares a search of the
//! whole scene before each extra frame.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ptr;
use std::rc::Rc;

use crate::cells::{cloned, look, sweep_and_push};
use crate::runtime::lifecycle::joiners;
use crate::runtime::scope::node::Node;
use crate::runtime::task::{Task, bit};
use crate::runtime::wait::{Place, State, Wait};
use crate::values::WaitKind;

/// The facts about one skip that are needed to decide whether it hurries.
#[derive(Clone, Copy)]
pub(crate) struct SkipOf<'a> {
    pub scope: &'a Rc<Node>,
    /// The one coroutine that the skip is waiting for. The skip of a saveable script sets this to
    /// the script's main coroutine. With `None`, the skip is waiting for all of the scope's own
    /// coroutines.
    pub main: Option<&'a Task>,
    /// An engine moves the game before each extra frame, so a condition can come true in one.
    pub has_engine: bool,
}

/// What a scene remembers of its waits from one check to the next.
#[derive(Default)]
pub(super) struct KnownWaits {
    /// Every wait in the scene that may wait on the game, and some that have ended. It is `None`
    /// until the first check has searched the scene. From then on, [`note_wait`] adds the new ones.
    on_game: RefCell<Option<Vec<Wait>>>,
    /// The wait by which the last check saw that the scene hurries. The next wait of the same
    /// coroutine usually reuses this wait's memory, its *slot*. So the next check tries this slot
    /// first.
    on_time: Cell<Option<Wait>>,
}

impl KnownWaits {
    pub fn forget(&self) {
        self.on_game.take();
        self.on_time.take();
    }
}

/// Reports that a wait has begun, has been polled by another coroutine, or is being dropped. The
/// scenes that contain the wait's scope or its coroutine are then checked again.
///
/// It must be called for every wait that may wait on the game, and for every wait on the clock of
/// another scope than its coroutine's.
#[inline]
pub(crate) fn note_wait(wait: &Wait) {
    #[cold]
    #[inline(never)]
    fn slow(wait: &Wait) {
        wait.scope().recheck_skips();
        let Some(poller) = wait.live_poller() else {
            return;
        };
        poller.scope().recheck_skips();
        for scope in poller
            .scope()
            .scenes_above()
            .filter(|_| may_wait_on_game(wait))
        {
            if let Some(known) = &mut *scope.scene().known_waits.on_game.borrow_mut() {
                if known.len() == known.capacity() {
                    known.sort_unstable_by_key(Wait::address);
                    known.dedup();
                }
                sweep_and_push(known, wait.clone(), may_wait_on_game);
            }
        }
    }

    if wait.scope().core().tree.skips.count.get() != 0 {
        slow(wait);
    }
}

/// Whether the `skip` of a scope hurries now. The scope must be able to run.
pub(super) fn skip_hurries(scope: &Rc<Node>) -> bool {
    let (skip, known) = (SkipOf::scene(scope), &scope.scene().known_waits);
    let mut on_game = known.on_game.borrow_mut();
    let on_game = on_game.get_or_insert_with(|| skip.possible_waits_on_game());
    // Search from the back, where `swap_remove` can drop an ended wait. A wait that holds the skip
    // back thus ends up near the back, and the next check finds it quickly.
    for index in (0..on_game.len()).rev() {
        if !may_wait_on_game(&on_game[index]) {
            on_game.swap_remove(index);
        } else if skip.is_held_back_by(&on_game[index]) {
            return false;
        }
    }
    let last = cloned(&known.on_time).filter(|wait| skip.hurries_for(wait, &mut BTreeSet::new()));
    known.on_time.set(last.or_else(|| skip.find_wait_on_time()));
    look(&known.on_time, |wait| wait.is_some())
}

/// For a snapshot: the wait on the game that keeps the `skip` of a scope at normal speed.
pub(crate) fn wait_that_holds_back(scope: &Rc<Node>) -> Option<Wait> {
    let scene = scope.any_scene()?;
    let is_only_skip = scene.is_until_empty.get() && scene.fast_forward_left.get().is_none();
    is_only_skip.then(|| SkipOf::scene(scope).oldest_wait_on_game())?
}

impl<'a> SkipOf<'a> {
    fn scene(scope: &'a Rc<Node>) -> Self {
        Self {
            scope,
            main: None,
            has_engine: look(&scope.scene().engine, |engine| engine.is_some()),
        }
    }

    /// Whether a main coroutine that is not paused is waiting with `wait`.
    pub(in crate::runtime) fn has_as_main_wait(self, wait: &Wait) -> bool {
        (wait.live_poller()).is_some_and(|task| {
            self.runs(task.scope()) && is_main(self, task, &mut BTreeSet::new())
        })
    }

    /// The oldest of the waits on the game that hold the skip back.
    pub fn oldest_wait_on_game(self) -> Option<Wait> {
        let waits = self.possible_waits_on_game().into_iter();
        (waits.filter(|wait| self.is_held_back_by(wait))).min_by_key(|wait| wait.order())
    }

    fn possible_waits_on_game(self) -> Vec<Wait> {
        let mut waits = Vec::new();
        self.has_wait(|wait| {
            if may_wait_on_game(wait) {
                waits.push(wait.clone());
            }
            false
        });
        waits
    }

    /// Whether `is_wanted` holds for any wait in the scene. It is also asked about waits that have
    /// ended, and about free slots, which are the memory for a later wait.
    pub(in crate::runtime) fn has_wait(self, mut is_wanted: impl FnMut(&Wait) -> bool) -> bool {
        self.scope.any_in_subtree(
            |child| !child.is_empty(),
            |scope| find_wait_of(scope, &mut is_wanted).is_some(),
        )
    }

    pub(in crate::runtime) fn is_held_back_by(self, wait: &Wait) -> bool {
        waits_on_game(wait.kind(), self.has_engine)
            && !matches!(wait.state(), State::Free | State::Fired)
            && (wait.live_poller()).is_some_and(|poller| self.runs(poller.scope()))
    }

    /// Whether the scene's frames are frames of `scope` too: `scope` is inside the scene, and no scope
    /// between them is paused or manual.
    fn runs(self, scope: &Node) -> bool {
        self.reaches(scope, |node| !node.is_stopped())
    }

    /// Whether `scope` is inside the scene, and `holds` is true of each scope on the way up from
    /// `scope` to the scene, not counting the scene.
    fn reaches(self, scope: &Node, holds: impl Fn(&Node) -> bool) -> bool {
        let is_scene = |node: &Node| ptr::eq(node, &**self.scope);
        (scope
            .path_to_root()
            .find(|node| is_scene(node) || !holds(node)))
        .is_some_and(is_scene)
    }

    /// A wait of a main coroutine on the scene's own time.
    pub(in crate::runtime) fn find_wait_on_time(self) -> Option<Wait> {
        let (mut not_main, mut waits_for_others) = (BTreeSet::new(), false);
        let own = find_wait_of(self.scope, |wait| {
            waits_for_others |= matches!(wait.kind(), WaitKind::Join | WaitKind::ScopeEmpty);
            self.hurries_for(wait, &mut not_main)
        });
        // If the scope's own coroutines wait for no others, then no coroutine below is a main one.
        if own.is_some() || !waits_for_others && self.scope.tasks().next().is_some() {
            return own;
        }
        self.find_wait_on_time_below(&mut not_main)
    }

    /// As [`Self::find_wait_on_time`], in the scopes below the scene.
    ///
    /// A scope is *awaited* if something waits for it to become empty. It is also awaited if its parent
    /// has no coroutines of its own, and is the scene or is awaited. Any coroutine of an awaited scope
    /// may be a main one. Elsewhere only a joined coroutine can be, so the search ignores the others,
    /// such as a crowd of ambient loops.
    fn find_wait_on_time_below(self, not_main: &mut BTreeSet<u64>) -> Option<Wait> {
        let scopes = (self.scope).subtree(|child| !child.is_empty() && !child.is_stopped());
        // The awaited scopes that have no coroutines of their own. Their children are awaited too.
        let mut awaited_parents = BTreeSet::new();
        let is_bare = |scope: &Node| scope.tasks().next().is_none();
        if is_bare(self.scope) {
            awaited_parents.insert(self.scope.id());
        }
        scopes[1..].iter().find_map(|scope| {
            let is_wanted = |wait: &Wait| self.hurries_for(wait, not_main);
            let is_awaited = (scope.parent_id()).is_some_and(|id| awaited_parents.contains(&id))
                || !scope.is_plain() && !scope.empty_waiters().is_empty();
            if !is_awaited {
                return find_wait_of_joined(scope, is_wanted);
            }
            if is_bare(scope) {
                awaited_parents.insert(scope.id());
            }
            find_wait_of(scope, is_wanted)
        })
    }

    /// Whether a slot shows that a main coroutine waits on the scene's own time. `not_main` has the
    /// ids of the coroutines that earlier calls have ruled out.
    fn hurries_for(self, slot: &Wait, not_main: &mut BTreeSet<u64>) -> bool {
        // A coroutine that is still queued has been deferred by a limit, and so waits for a frame.
        let queued = (slot.as_task()).filter(|task| task.has(bit::QUEUED) && !task.has(bit::ENDED));
        let waiting = self.is_on_own_time(slot).then(|| slot.live_poller());
        (queued.cloned().into_iter().chain(waiting.flatten()))
            .any(|task| self.runs(task.scope()) && is_main(self, task, not_main))
    }

    fn is_on_own_time(self, wait: &Wait) -> bool {
        let needs_time = match wait.state() {
            State::Waiting(Place::Timers | Place::ParentTimers) => true,
            State::Waiting(Place::NextFrame | Place::FrameCounts | Place::ParentFrameCounts) => {
                wait.kind() == WaitKind::Tween
            }
            // A saveable script's `cx.until` or `cx.each_frame`. It is filed like a wait for an event,
            // but `Scripts` checks it in each frame. So it needs frames, and no time.
            State::Waiting(Place::List) if self.has_engine && is_condition(wait.kind()) => false,
            _ => return false,
        };
        let is_moving =
            |node: &Node| !node.is_stopped() && (!needs_time || node.own_time_scale() != 0.0);
        self.reaches(wait.scope(), is_moving)
    }
}

/// Whether `task` is a main coroutine of the scene.
///
/// - The main coroutines of a scope are its own. If it has none, they are the main coroutines of the
///   scopes directly below it.
/// - A coroutine in the scene is also a main one if a main one joins it. And if a main coroutine
///   waits for a scope to become empty, the main coroutines of that scope are main ones of the
///   scene too.
///
/// The search goes backwards, from `task` to those who wait for it, because only that direction is on
/// record. If the answer is no, all coroutines that the search has met are added to `not_main`.
fn is_main(skip: SkipOf, task: Task, not_main: &mut BTreeSet<u64>) -> bool {
    let (mut next, mut waits_for_it) = (Some(task), Vec::new());
    loop {
        if let Some(task) = next.filter(|task| skip.reaches(task.scope(), |_| true)) {
            let main_in = || scopes_of_which_main(task.scope());
            let is_scene = |scope: &Node| ptr::eq(scope, &**skip.scope);
            if (skip.main).map_or_else(|| main_in().any(is_scene), |main| *main == task) {
                return true;
            }
            if not_main.insert(task.id) {
                joiners::for_each(&task, |wait| waits_for_it.push(wait.clone()));
                let inside = main_in().take_while(|scope| !is_scene(scope));
                for scope in inside.filter(|scope| !scope.is_plain()) {
                    (scope.empty_waiters()).for_each(|entry| waits_for_it.push(entry.slot.clone()));
                }
            }
        }
        match waits_for_it.pop() {
            Some(wait) => next = wait.live_poller(),
            None => return false,
        }
    }
}

/// The scopes whose main coroutines include those of `scope`: `scope` itself, and the scopes above
/// it for as long as they have no coroutines of their own.
fn scopes_of_which_main(scope: &Node) -> impl Iterator<Item = &Node> {
    (scope.path_to_root())
        .take_while(move |node| ptr::eq(*node, scope) || node.tasks().next().is_none())
}

/// Searches the slots that the coroutines of one scope may be waiting with: those on the scope's clock,
/// and those that have been moved to its coroutines from elsewhere.
#[inline]
fn find_wait_of(scope: &Node, mut is_wanted: impl FnMut(&Wait) -> bool) -> Option<Wait> {
    (scope.tasks())
        .find_map(|task| find_unpooled_wait_of(task, &mut is_wanted))
        .or_else(|| scope.pooled_waits().find(is_wanted))
}

/// As [`find_wait_of`], but only for the coroutines that somebody joins.
fn find_wait_of_joined(scope: &Node, mut is_wanted: impl FnMut(&Wait) -> bool) -> Option<Wait> {
    let mut joined = scope.tasks().filter(joiners::has_any).peekable();
    joined.peek()?;
    let is_of_joined = |wait: &Wait| wait.live_poller().is_some_and(|it| joiners::has_any(&it));
    joined
        .find_map(|task| find_unpooled_wait_of(task, &mut is_wanted))
        .or_else(|| scope.pooled_waits().filter(is_of_joined).find(is_wanted))
}

/// Searches the slot in the header of `task`, and the waits that have been moved to `task`.
#[inline]
fn find_unpooled_wait_of(task: Task, mut is_wanted: impl FnMut(&Wait) -> bool) -> Option<Wait> {
    if is_wanted(task.slot()) {
        return Some(task.into_slot());
    }
    let moved = task.has(bit::EXTRA).then(|| task.adopted_waits())?;
    moved.into_iter().find(is_wanted)
}

/// Whether a wait of this kind tests a condition of the game once a frame.
fn is_condition(kind: WaitKind) -> bool {
    use WaitKind::{EachFrame, For, Until, While};
    matches!(kind, Until | While | For | EachFrame)
}

/// Whether extra frames cannot end a wait of this kind.
#[inline]
pub(crate) fn waits_on_game(kind: WaitKind, has_engine: bool) -> bool {
    use WaitKind::{Budget, EngineEvent, Phase, PollEveryFrame, RealSeconds};
    matches!(
        kind,
        PollEveryFrame | RealSeconds | Phase | Budget | EngineEvent
    ) || is_condition(kind) && !has_engine
}

/// Whether the slot holds a wait that would hold back a skip that has no engine. A `wait_until` that
/// is being polled counts, since it may go on waiting without another call of [`note_wait`].
fn may_wait_on_game(wait: &Wait) -> bool {
    wait.state() != State::Free && waits_on_game(wait.kind(), false)
}
