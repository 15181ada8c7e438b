//! Skips of saveable scripts, and of the scopes inside them.

mod equivalence;
mod limits;
mod open_scenes;
mod pace;

use std::time::Duration;

use corotick::save::ScriptId;
use corotick::{ScopeInfo, TickReport};

use crate::support::*;

/// A frame at 50 Hz, so that an extra frame is as long as an ordinary one.
const FRAME: Duration = Duration::from_millis(20);

/// The game's own movement: `number` counts the frames for which the hero has walked.
fn move_hero(stage: &mut Stage, _dt: f32) {
    stage.number += 1;
}

impl Play {
    /// One frame of the game: the hero moves, and then the scripts run.
    fn play_frame(&mut self) -> TickReport {
        move_hero(&mut self.stage, FRAME.as_secs_f32());
        self.tick_by(FRAME)
    }

    /// Plays until script `id` has ended, and gives how many frames that took.
    fn frames_until_end(&mut self, id: ScriptId) -> u32 {
        let has_ended = |_: &u32| {
            self.play_frame();
            self.scripts.state(id).is_none()
        };
        (1..5_000).find(has_ended).expect("the script goes on")
    }

    /// Starts a script, and presses the skip key.
    fn start_skipped(&mut self, act: Act) -> ScriptId {
        let id = self.scripts.start(act);
        self.scripts.skip(id);
        id
    }

    /// What a snapshot says of script `id`.
    fn info(&self, id: ScriptId) -> ScopeInfo {
        let (snapshot, prefix) = (self.scripts.snapshot(), format!("{id} "));
        let is_script = |it: &&ScopeInfo| it.name().is_some_and(|name| name.starts_with(&prefix));
        snapshot.scopes().iter().find(is_script).unwrap().clone()
    }
}
