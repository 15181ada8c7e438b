//! Saves from an older build of the game.

mod anyway;
mod marks;
mod mismatches;
mod random;
mod scripts_together;
mod table;

use corotick::save::{Cx, LoadError, Mismatch, Save};

use crate::support::*;

/// The helpers that docs/saving.md teaches. Each step logs its own name.
mod steps {
    use super::*;

    #[track_caller]
    pub fn grant(cx: Cx<Act>, name: &str) {
        cx.mark(name);
        say(cx, name);
    }

    pub fn sound(cx: Cx<Act>, name: &str) {
        cx.show(|stage| stage.log.push(name.into()));
    }

    /// A line of dialogue, which waits for a click.
    pub async fn line(cx: Cx<Act>, name: &str) {
        if cx.patched(name) {
            say(cx, name);
            cx.event(|_| true).await;
        }
    }
}

/// Builds the game with one state, which runs `code` and ends.
fn play_of<F: Future + 'static>(code: impl Fn(Cx<Act>) -> F + 'static) -> Play {
    Play::of(move |_, cx| {
        let code = code(cx);
        async {
            code.await;
            None
        }
    })
}

impl Play {
    /// One tick. The player clicks in every fourth, so at 0.5 s, 1 s and so on.
    fn tick_and_click(&mut self) {
        if self.scripts.frame() % 4 == 3 {
            self.scripts.broadcast(self.scripts.frame() as u32);
        }
        self.tick();
    }

    /// Plays until the script has ended, and gives the log.
    fn finish(&mut self) -> String {
        while !self.scripts.is_empty() {
            assert!(self.scripts.frame() < 2_000, "{}", self.scripts.snapshot());
            self.tick_and_click();
        }
        self.stage.log.join(" ")
    }
}

/// A game that an older build has saved.
struct Saved {
    save: Save<Act>,
    /// Its log ends in `|`, which shows where the save was made.
    stage: Stage,
}

fn saved_after<F: Future + 'static>(ticks: u32, code: impl Fn(Cx<Act>) -> F + 'static) -> Saved {
    let mut play = play_of(code);
    play.start();
    (0..ticks).for_each(|_| play.tick_and_click());
    play.stage.log.push("|".into());
    Saved {
        save: play.file(),
        stage: play.stage,
    }
}

impl Saved {
    fn load<F: Future + 'static>(
        &self,
        code: impl Fn(Cx<Act>) -> F + 'static,
    ) -> Result<Play, LoadError> {
        let mut play = play_of(code);
        play.stage = self.stage.clone();
        play.scripts.load(&self.save)?;
        // The patched build must be able to load its own save too.
        play.reload();
        Ok(play)
    }

    /// The whole log of the game, which goes on under `code`.
    #[track_caller]
    fn ending<F: Future + 'static>(&self, code: impl Fn(Cx<Act>) -> F + 'static) -> String {
        self.load(code).unwrap().finish()
    }

    #[track_caller]
    fn refusal<F: Future + 'static>(&self, code: impl Fn(Cx<Act>) -> F + 'static) -> String {
        let error = self.load(code).err().expect("the save has loaded");
        assert!(matches!(error, LoadError::Mismatch { .. }), "{error}");
        error.to_string()
    }

    fn load_anyway<F: Future + 'static>(
        &self,
        code: impl Fn(Cx<Act>) -> F + 'static,
    ) -> (Play, Vec<Mismatch<Act>>) {
        let mut play = play_of(code);
        play.stage = self.stage.clone();
        let mismatches = play.scripts.load_anyway(&self.save).unwrap();
        (play, mismatches)
    }
}
