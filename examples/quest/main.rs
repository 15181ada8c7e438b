//! A quest that is saved in the middle of a wait, and goes on after the game has been patched.
//!
//! ```text
//! cargo run --example quest --features save                 play, save to quest.ron, and quit
//! cargo run --example quest --features save                 go on with the time that was left
//! cargo run --example quest --features save -- --patched    go on in the second build instead
//! ```
//!
//! Another path for the save may be given as the last argument.

#[path = "../common/mod.rs"]
mod common;
mod first_build;
mod game;
mod second_build;
mod village;

use std::error::Error;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use common::{FRAME, Screen, bar};
use game::{Game, QUIT_AT};
use village::VillageQuest;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    let is_patched = arguments.next_if(|it| it == "--patched").is_some();
    let path = PathBuf::from(arguments.next().unwrap_or("quest.ron".into()));
    if path.to_string_lossy().starts_with('-') || arguments.next().is_some() {
        eprintln!("usage: quest [--patched] [SAVE_FILE]");
        return ExitCode::FAILURE;
    }
    let outcome = match is_patched {
        false => begin_or_go_on::<first_build::Quest>(&path),
        true => begin_or_go_on::<second_build::Quest>(&path),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {}: {error}", path.display());
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

fn begin_or_go_on<Q: VillageQuest + Default>(path: &Path) -> Result<(), Box<dyn Error>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut game = Game::<Q>::new();
            play(&mut game, Some(QUIT_AT));
            fs::write(path, game.save()?)?;
            println!("Saved to {}. Run this again to go on.", path.display());
        }
        text => {
            let mut game = Game::<Q>::load(&text?)?;
            println!("Loaded:\n{}", game.scripts.snapshot());
            play(&mut game, None);
            println!("Delete the save to start again. With --patched, the second build runs.");
        }
    }
    Ok(())
}

fn play<Q: VillageQuest + Default>(game: &mut Game<Q>, quit_at: Option<u64>) {
    let mut screen = Screen::new();
    while !game.scripts.is_empty() && Some(game.scripts.frame()) != quit_at {
        game.play_frame(FRAME);
        let village = &mut game.village;
        let fire = if village.is_fire_lit { "lit" } else { "cold" };
        let (road, gold, text) = (bar(village.walked, 20), village.gold, &village.text_box);
        let picture = format!("road {road}   fire {fire}   gold {gold}\n{text}");
        screen.present(game.scripts.now(), &mut village.log, &picture);
    }
}
