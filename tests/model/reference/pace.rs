//! Whether a skip hurries, found by a search of all coroutines and waits.

use super::clock::END_OF_TIME;
use super::world::{Nature, REAL, Until, Wait, World};
use crate::coverage::Feature;
use std::collections::BTreeSet;

impl World {
    pub fn skip_hurries(&self, scene: usize) -> bool {
        let is_running = |id: usize| {
            self.is_alive(id) && self.gets_frames_of(scene, self.coroutines[id].scope, false)
        };
        let waits = || (self.waits.values()).filter(|it| !it.has_had_turn && is_running(it.owner));
        let has_engine = self.scopes[scene].skip.engine.is_some();
        let is_held_back = waits().any(|wait| waits_on_game(wait, has_engine));
        let main = self.main_coroutines(scene);
        let is_queued = |&id: &usize| is_running(id) && self.coroutines[id].is_woken;
        let mut on_time = waits().filter(|wait| self.is_on_time_of(scene, wait));
        let has_any_on_time = on_time.clone().next().is_some();
        let main_on_time = on_time.find(|wait| main.contains(&wait.owner));
        let wants_frames = main_on_time.is_some() || main.iter().any(is_queued);
        let is_below = |wait: &Wait| self.coroutines[wait.owner].scope != scene;
        Feature::SkipHeldBack.reach_if(wants_frames && is_held_back);
        Feature::OnlyAmbientOnTime.reach_if(!wants_frames && has_any_on_time);
        Feature::MainInChildScope.reach_if(main_on_time.is_some_and(is_below));
        wants_frames && !is_held_back
    }

    /// Whether a frame of `scene` is a frame of `scope` too, and moves its time if `needs_time`.
    fn gets_frames_of(&self, scene: usize, scope: usize, needs_time: bool) -> bool {
        let stands_still = |it: usize| {
            let it = &self.scopes[it];
            it.is_paused() || it.is_manual || needs_time && it.own_scale() == 0.0
        };
        let mut between = self.lineage(scope).take_while(|&it| it != scene);
        self.is_within(scope, scene) && !between.any(stands_still)
    }

    fn is_on_time_of(&self, scene: usize, wait: &Wait) -> bool {
        match wait.until {
            _ if wait.came_up => false,
            // An endless wait is like `pending()`: no number of frames would end it.
            Until::Time { deadline, .. } if deadline > END_OF_TIME.into() => false,
            Until::Frame { frame, .. } if frame > END_OF_TIME => false,
            Until::Time { clock, .. } => self.gets_frames_of(scene, clock, true),
            Until::Frame { clock, .. } => {
                self.gets_frames_of(scene, clock, wait.nature == Nature::Tween)
            }
            _ => false,
        }
    }

    /// The scope's own coroutines. If it has none, the main ones of its children.
    fn first_in(&self, scope: usize) -> Vec<usize> {
        let is_own = |&id: &usize| self.coroutines[id].scope == scope;
        let own: Vec<_> = self.members(scope).filter(is_own).collect();
        if !own.is_empty() {
            return own;
        }
        let children = (0..self.scopes.len()).filter(|&it| self.scopes[it].parent == Some(scope));
        children.flat_map(|child| self.first_in(child)).collect()
    }

    fn main_coroutines(&self, scene: usize) -> BTreeSet<usize> {
        let (mut main, mut found) = (BTreeSet::new(), self.first_in(scene));
        while let Some(id) = found.pop() {
            let is_inside = self.is_within(self.coroutines[id].scope, scene);
            if !self.is_alive(id) || !is_inside || !main.insert(id) {
                continue;
            }
            for wait in (self.waits.values()).filter(|it| it.owner == id && !it.came_up) {
                match wait.until {
                    Until::Ended(joined) => found.push(joined),
                    Until::Empty(scope) => found.extend(self.first_in(scope)),
                    _ => {}
                }
            }
        }
        main
    }
}

fn waits_on_game(wait: &Wait, has_engine: bool) -> bool {
    match (wait.nature, wait.until) {
        (Nature::Condition, _) => !has_engine,
        (Nature::Polling, _) => true,
        (_, Until::Time { clock, .. }) => clock == REAL,
        (_, until) => matches!(until, Until::Phase(_) | Until::Budget),
    }
}
