//! A fighting game whose moves are scripts, under the sync test of the rollback library `ggrs`.
//!
//! In each of 10,000 frames, ggrs loads the save of 7 frames ago, plays them again, and compares
//! checksums. The frames that are played again are muted, so that each sound is heard once. With `--cheat`, one move keeps a counter outside the world, and the test fails.
//!
//! ```text
//! cargo run --manifest-path examples/rollback/Cargo.toml [-- --cheat]
//! ```

mod moves;
mod ring;

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use corotick::save::{Save, Scripts};
use ggrs::{GgrsRequest, PredictRepeatLast, SessionBuilder};

use moves::{Move, Script};
use ring::{Button, Ring};

const FRAMES: u32 = 10_000;
const CHECK_DISTANCE: usize = 7;

struct Netcode;

impl ggrs::Config for Netcode {
    type Input = Button;
    type InputPredictor = PredictRepeatLast;
    type State = (Ring, Save<Script>);
    type Address = ();
}

struct Game {
    ring: Ring,
    scripts: Scripts<Script>,
    /// The latest frame that the player has seen and heard. A rollback does not turn this back.
    frames_shown: u64,
    /// Stands in for the speakers.
    sounds_played: usize,
}

impl Game {
    fn new() -> Self {
        let (mut ring, mut scripts) = (Ring::default(), Scripts::new());
        scripts.start(Script::Referee);
        for (me, fighter) in ring.fighters.iter_mut().enumerate() {
            fighter.script = Some(scripts.start(Script::Fighter(me, Move::Press(Button::None))));
        }
        Self {
            ring,
            scripts,
            frames_shown: 0,
            sounds_played: 0,
        }
    }

    /// All that rollback asks of a game. A session over the network makes the same requests.
    fn handle(&mut self, request: GgrsRequest<Netcode>) -> Result<(), Box<dyn Error>> {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                let state = (self.ring.clone(), self.scripts.save());
                let checksum = crc32fast::hash(&postcard::to_allocvec(&state)?);
                cell.save(frame, Some(state), Some(checksum.into()));
            }
            GgrsRequest::LoadGameState { cell, .. } => {
                let (ring, save) = cell.load().ok_or("ggrs has lost a save")?;
                self.scripts.load(&save)?;
                self.ring = ring;
            }
            GgrsRequest::AdvanceFrame { inputs } => {
                for (fighter, (button, _)) in self.ring.fighters.iter_mut().zip(inputs) {
                    fighter.button = button;
                }
                self.scripts
                    .set_muted(self.scripts.frame() < self.frames_shown);
                self.scripts.tick(1.0 / 60.0, &mut self.ring);
                self.frames_shown = self.frames_shown.max(self.scripts.frame());
                self.sounds_played += self.ring.sounds.drain(..).count();
            }
        }
        Ok(())
    }
}

/// Stands in for a player, who holds each button for a fifth of a second.
fn button_of(player: usize, frame: u32) -> Button {
    use Button::*;
    let choices = [
        None, Forward, Forward, Back, Block, Jab, Jab, Lunge, Fireball,
    ];
    let mixed = crc32fast::hash(&(2 * (frame / 12) + player as u32).to_le_bytes());
    choices[mixed as usize % choices.len()]
}

fn sync_test() -> Result<Ring, Box<dyn Error>> {
    let builder = SessionBuilder::<Netcode>::new().with_check_distance(CHECK_DISTANCE);
    let (mut session, mut game) = (builder.start_synctest_session()?, Game::new());
    for frame in 0..FRAMES {
        for player in 0..2 {
            session.add_local_input(player, button_of(player, frame))?;
        }
        for request in session.advance_frame()? {
            game.handle(request)?;
        }
    }
    let (sounds, fireballs) = (game.sounds_played, game.ring.fireballs as usize);
    if sounds != fireballs {
        return Err(format!("{fireballs} fireballs made {sounds} sounds").into());
    }
    Ok(game.ring)
}

fn main() -> ExitCode {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => {}
        [flag] if flag == "--cheat" => moves::CHEAT.store(true, Relaxed),
        _ => {
            eprintln!("error: the only option is --cheat");
            return ExitCode::from(2);
        }
    }
    match sync_test() {
        Ok(ring) => {
            let [left, right] = ring.fighters.map(|fighter| fighter.wins);
            println!(
                "in sync for {FRAMES} frames: {} hits, {} fireballs, rounds {left} to {right}",
                ring.hits, ring.fireballs
            );
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
