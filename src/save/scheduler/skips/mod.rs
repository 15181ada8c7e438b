//! Skips of whole scripts.
//!
//! A script on which `skip` has been ordered forms a *scene* with its descendants. The rules are those
//! of a scope's skip, which `runtime/skip/` explains. Scripts have clocks and a schedule of their own,
//! so the same rules need code of their own here.
//!
//! # Ground rules
//!
//! - A scene *hurries*, that is, gets extra frames, while two things hold. The skipped script's
//!   `run` *waits on its own time*: on a timer, on frames or on a tween. And nothing in the scene
//!   *waits on the game*, as a `cx.until` does if there is no skip engine. This depends only on the
//!   waits as they are now, so a loaded game makes the same decision.
//! - The hurrying scenes that are nested deepest form the *group*, and share each extra frame.
//! - An extra frame touches only the scripts that have work in it. The clock of any other script in the
//!   group is moved when that script is next needed: see [`Skips::bring_up_to_date`].
//! - A scene is checked again only after one of its scripts has run, has ended or has got an order.
//!
//! | File | What it does |
//! |---|---|
//! | this one | Begins and ends skips, and notes the changes after which a scene must be checked |
//! | `pace.rs` | Decides whether a scene hurries |
//! | `extra_frames.rs` | Forms the group, and runs its extra frames |
//!
//! # A worked case
//!
//! A cutscene's script starts an actor under itself, and joins the actor. The actor waits for 10 s. The
//! game ticks at 50 frames a second, and orders a skip of the cutscene.
//!
//! 1. The order makes both scripts part of a scene, and notes them as changed.
//! 2. After the tick's own frame, the scene is checked. Neither script waits on the game. The cutscene
//!    joins the actor, and the actor waits on a timer, so the scene hurries.
//! 3. Both scripts enter the group. The actor is due in extra frame 499, so the count jumps there.
//! 4. The actor is visited, and its clock is moved by 499 frames. It ends. In the next round the
//!    cutscene is visited, its clock is moved too, and its join ends.

mod extra_frames;
mod pace;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use self::extra_frames::Group;
use crate::runtime::manual::LONGEST_SKIP;
use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::script::Script;
use crate::values::Site;

/// The closure of `set_skip_engine`.
type Engine<W> = Box<dyn FnMut(&mut W, f32)>;

/// What `Scripts` knows of its skips. None of it is saved: a load finds the scenes in the scripts'
/// controls.
pub(super) struct Skips<W: ?Sized> {
    /// Each scene, by the id of the script that is being skipped.
    scenes: BTreeMap<ScriptId, Scene>,
    /// The scripts in scenes that have changed since their scenes were last checked. Some may have
    /// ended. `Script::is_listed_as_changed` keeps a script from being listed twice.
    changed: Vec<ScriptId>,
    /// Scenes that must be checked again, besides those around the `changed` scripts. Some may have
    /// ended.
    to_check: BTreeSet<ScriptId>,
    /// The scenes that hurried at their last check, as pairs of `Scene::depth` and the scene's id.
    hurrying: BTreeSet<(usize, ScriptId)>,
    group: Group,
    /// The engine, and the line that set it.
    pub engine: Option<(Engine<W>, Site)>,
}

#[derive(Default)]
struct Scene {
    /// The scripts in the scene that wait on the game, and perhaps some that have ended.
    held_back_by: BTreeSet<ScriptId>,
    /// While the scene is in `Skips::hurrying`: how many scenes there are at and above its script.
    depth: Option<usize>,
}

impl<W: ?Sized> Skips<W> {
    pub fn new() -> Self {
        Self {
            scenes: BTreeMap::new(),
            changed: Vec::new(),
            to_check: BTreeSet::new(),
            hurrying: BTreeSet::new(),
            group: Group::default(),
            engine: None,
        }
    }

    pub fn has_scenes(&self) -> bool {
        !self.scenes.is_empty()
    }

    /// Whether a tick has to look for extra frames.
    #[inline]
    pub fn may_hurry(&self) -> bool {
        !self.changed.is_empty() || !self.to_check.is_empty() || !self.hurrying.is_empty()
    }

    /// Notes that the scenes that the script is in must be checked again, if there are any.
    #[inline]
    pub fn note_change<S: Saveable>(&mut self, script: &mut Script<S>) {
        if script.is_in_scene && !mem::replace(&mut script.is_listed_as_changed, true) {
            self.changed.push(script.id());
        }
    }

    /// Forgets the scene of script `id`, if it has one.
    fn remove_scene(&mut self, id: ScriptId) {
        if let Some(scene) = self.scenes.remove(&id) {
            scene
                .depth
                .inspect(|&depth| _ = self.hurrying.remove(&(depth, id)));
            // The scene's scripts finish the extra frame that is going on, and leave the group at the
            // next check.
            self.to_check.insert(id);
        }
    }
}

impl<S: Saveable> Script<S> {
    pub(super) fn set_in_scene(&mut self, is_in_scene: bool) {
        self.is_in_scene = is_in_scene;
        self.context.is_skipping.set(is_in_scene);
    }
}

impl<S: Saveable> Scripts<S> {
    /// Applies an order to skip. It is ignored while the script or a descendant has a `hold_skip`.
    pub(super) fn begin_skip(&mut self, id: ScriptId) {
        let has_hold =
            |id| (self.scripts.get(id)).is_some_and(|it| it.context.scope.node().skip_holds() != 0);
        if self.scripts.get(id).is_none() || self.family.with_descendants(id).any(has_hold) {
            return;
        }
        self.skips.scenes.entry(id).or_default();
        self.change_controls(id, |controls| {
            controls.skip_left.get_or_insert(LONGEST_SKIP);
            controls.skip_gave_up = false;
        });
    }

    pub(super) fn end_skip(&mut self, id: ScriptId) {
        self.skips.remove_scene(id);
        self.change_controls(id, |controls| controls.skip_left = None);
    }

    /// The scenes that script `id` is in, innermost first.
    fn scenes_around(&self, id: ScriptId) -> impl Iterator<Item = ScriptId> {
        self.with_ancestors(id)
            .take_while(|script| script.is_in_scene)
            .filter(|script| script.controls.skip_left.is_some())
            .map(Script::id)
    }

    /// Ends the skips of a script and of its ancestors, because the script has asked for that.
    #[cold]
    pub(super) fn stop_skips_around(&mut self, id: ScriptId) {
        for scene in Vec::from_iter(self.scenes_around(id)) {
            self.end_skip(scene);
        }
    }

    /// Has the scenes around a script checked again, because the script is about to end.
    #[inline]
    pub(super) fn check_scenes_around(&mut self, id: ScriptId) {
        if self.skips.has_scenes() {
            let scenes = Vec::from_iter(self.scenes_around(id));
            self.skips.to_check.extend(scenes);
        }
    }

    /// Works out all scenes anew from the scripts' controls, as after a load.
    pub(super) fn find_scenes(&mut self) {
        self.skips = Skips {
            engine: self.skips.engine.take(),
            ..Skips::new()
        };
        for id in self.scripts.iter().map(|it| it.id()).collect::<Vec<_>>() {
            let is_below_scene = self
                .with_ancestors(id)
                .nth(1)
                .is_some_and(|it| it.is_in_scene);
            let Some(script) = self.scripts.get_mut(id) else {
                continue;
            };
            let is_scene = script.controls.skip_left.is_some();
            script.set_in_scene(is_scene || is_below_scene);
            self.skips
                .scenes
                .extend(is_scene.then(|| (id, Scene::default())));
            script.is_listed_as_changed = false;
            self.skips.note_change(script);
        }
    }
}
