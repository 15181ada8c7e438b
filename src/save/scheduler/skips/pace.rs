//! Decides whether a scene of scripts hurries. It does if both of these hold:
//!
//! 1. No script in the scene waits on the game, unless that script is paused.
//! 2. A *main* script waits on its own time. The script that is being skipped is a main one, and so is
//!    each script in the scene that a main one joins.
//!
//! The runtime answers both questions for the coroutines of one script.

use std::collections::BTreeSet;

use crate::runtime::manual::SkipOf;
use crate::runtime::wait::Wait;
use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::script::Script;

impl<S: Saveable> Scripts<S> {
    /// The value through which the runtime answers the two questions for the coroutines of
    /// `script`. Returns `None` if the state has not begun.
    fn skip_in<'a>(&self, script: &'a Script<S>) -> Option<SkipOf<'a>> {
        Some(SkipOf {
            scope: script.context.scope.node(),
            main: Some(script.main.as_ref()?.task()),
            has_engine: self.skips.engine.is_some(),
        })
    }

    /// As [`Self::skip_in`], and `None` for a paused script, whose waits hold no skip back.
    fn unpaused_skip_in<'a>(&self, script: &'a Script<S>) -> Option<SkipOf<'a>> {
        self.skip_in(script).filter(|_| !script.clock.is_paused())
    }

    /// For a snapshot: a wait that keeps the skip of `script` at normal speed. It is the oldest such wait
    /// of the first script that has one.
    pub(in crate::save) fn wait_that_holds_back(&self, script: &Script<S>) -> Option<Wait> {
        script.controls.skip_left?;
        let mut scene = self.family.with_descendants(script.id());
        scene.find_map(|id| {
            self.unpaused_skip_in(self.scripts.get(id)?)?
                .oldest_wait_on_game()
        })
    }

    /// Tells the scenes around each changed script whether that script waits on the game, and lists those
    /// scenes to be checked.
    pub(super) fn pass_on_changes(&mut self) {
        let mut scenes = Vec::new();
        while let Some(id) = self.skips.changed.pop() {
            let Some(script) = self.scripts.get_mut(id) else {
                continue;
            };
            script.is_listed_as_changed = false;
            let waits_on_game = (self.scripts.get(id))
                .and_then(|script| self.unpaused_skip_in(script))
                .is_some_and(SkipOf::is_held_back);
            scenes.extend(self.scenes_around(id));
            for scene_id in scenes.drain(..) {
                let held_back_by = &mut self.skips.scenes.entry(scene_id).or_default().held_back_by;
                match waits_on_game {
                    true => held_back_by.insert(id),
                    false => held_back_by.remove(&id),
                };
                self.skips.to_check.insert(scene_id);
            }
        }
    }

    /// Whether script `id` has a scene that hurries now.
    pub(super) fn hurries(&mut self, id: ScriptId) -> bool {
        let Some(scene) = self.skips.scenes.get_mut(&id) else {
            return false;
        };
        while let Some(&first) = scene.held_back_by.first() {
            if self.scripts.get(first).is_some() {
                return false;
            }
            scene.held_back_by.pop_first();
        }
        self.has_main_script_on_own_time(id)
    }

    /// The search follows one join at a time, and stops at the first main script that it finds to
    /// wait on its own time. So a scene that joins a thousand actors usually looks at one of them.
    fn has_main_script_on_own_time(&self, scene: ScriptId) -> bool {
        // The main scripts that have joins left to follow, each with the lowest target to try.
        let (mut joiners, mut seen) = (Vec::new(), BTreeSet::new());
        let mut next = Some(scene);
        loop {
            if let Some(script) = next.and_then(|id| self.moving_script_in(scene, id)) {
                match self.skip_in(script) {
                    Some(skip) if !skip.waits_on_own_time() => {
                        joiners.push((script, skip, ScriptId(0)));
                    }
                    // A state that has not begun is waiting for the next frame.
                    _ => return true,
                }
            }
            let Some((script, skip, first)) = joiners.pop() else {
                return false;
            };
            let target = script.context.registry.find_joined_from(first, |join| {
                (join.open_wait()).is_some_and(|wait| skip.is_waiting_for(&wait))
            });
            let after = target.and_then(|target| target.0.checked_add(1));
            joiners.extend(after.map(|after| (script, skip, ScriptId(after))));
            next = target.filter(|&target| seen.insert(target));
        }
    }

    /// Script `id`, if it is in `scene` and its clock moves.
    fn moving_script_in(&self, scene: ScriptId, id: ScriptId) -> Option<&Script<S>> {
        let script = self.scripts.get(id)?;
        let is_moving = !script.clock.is_paused() && script.clock.scale() != 0.0;
        (is_moving && self.with_ancestors(id).any(|it| it.id() == scene)).then_some(&**script)
    }
}
