//! Natively, prints a JSON list of random games in mid-play, each with the hash that it ends on.
//! On wasm32, `run.mjs` hands each back, to be loaded and played to its end.

#[expect(dead_code, reason = "nothing is forged here")]
#[path = "../random/mod.rs"]
mod random;
#[cfg(target_arch = "wasm32")]
#[expect(dead_code, reason = "the game is only loaded here, and never begun")]
#[path = "../version_1"]
mod version_1 {
    pub mod game;
    pub mod known_end;
}
#[cfg(target_arch = "wasm32")]
#[expect(dead_code, reason = "the game is only loaded here, and never begun")]
#[path = "../version_2"]
mod version_2 {
    pub mod game;
}

use corotick::save::{Save, ScriptId};
use serde::{Deserialize, Serialize};

use random::{Game, Random};

const GAMES: u64 = 300;
const FRAMES_EACH_SIDE: u32 = 30;

#[derive(Serialize, Deserialize)]
struct File {
    seed: u64,
    /// The world, but for its hash, which starts again.
    dice: u32,
    weather: u32,
    ids: Vec<ScriptId>,
    scripts: Save<Random>,
}

/// Plays on, and hashes both what the scripts did and the bytes of each save.
fn ending(game: &mut Game, dice: u32) -> u32 {
    (game.world.hash, game.world.dice.0) = (0, dice.into());
    let mut hasher = crc32fast::Hasher::new();
    for _ in 0..FRAMES_EACH_SIDE {
        game.play_frame();
        hasher.update(&game.bytes());
    }
    hasher.update(&game.world.hash.to_le_bytes());
    hasher.finalize()
}

fn main() {
    let cases = (0..GAMES).map(|seed| {
        let mut game = Game::new(seed);
        (0..FRAMES_EACH_SIDE).for_each(|_| _ = game.play_frame());
        let file = File {
            seed,
            dice: game.world.dice.next() as u32,
            weather: game.world.weather,
            ids: game.world.ids.clone(),
            scripts: game.scripts.save(),
        };
        let hash = ending(&mut game, file.dice);
        (file, hash)
    });
    println!(
        "{}",
        serde_json::to_string(&cases.collect::<Vec<_>>()).unwrap()
    );
}

#[cfg(target_arch = "wasm32")]
mod exports {
    use std::cell::RefCell;

    use corotick::save::{Saveable, Scripts};

    use super::{File, Game, ending, version_1, version_2};

    thread_local!(static INPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

    /// Where to put the next call's input.
    #[unsafe(no_mangle)]
    extern "C" fn input(len: usize) -> *mut u8 {
        INPUT.with_borrow_mut(|input| {
            input.resize(len, 0);
            input.as_mut_ptr()
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn ending_hash() -> u32 {
        let file: File = INPUT.with_borrow(|input| serde_json::from_slice(input).unwrap());
        let mut game = Game::new(file.seed);
        (game.world.weather, game.world.ids) = (file.weather, file.ids);
        game.scripts.load(&file.scripts).unwrap();
        ending(&mut game, file.dice)
    }

    /// Loads the input, and checks its ending. Gives 0 for the known end, 1 for another, and 2 if the
    /// save is refused.
    fn play<S: Saveable>(has_known_end: impl Fn(&mut Scripts<S>) -> bool) -> u32 {
        let save = INPUT.with_borrow(|input| match input[0] {
            b'{' => serde_json::from_slice(input).unwrap(),
            _ => postcard::from_bytes(input).unwrap(),
        });
        let mut scripts = Scripts::new();
        match scripts.load(&save) {
            Ok(()) => (!has_known_end(&mut scripts)).into(),
            Err(_) => 2,
        }
    }

    #[unsafe(no_mangle)]
    extern "C" fn play_version_1() -> u32 {
        play(|scripts| version_1::game::ending(scripts) == version_1::known_end::known_end())
    }

    #[unsafe(no_mangle)]
    extern "C" fn play_version_2() -> u32 {
        let known_end = include_str!("../version_2/ending.txt");
        play(|scripts| version_2::game::ending(scripts, |_| {}) == known_end)
    }
}
