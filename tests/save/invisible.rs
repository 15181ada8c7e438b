//! Loading is invisible: random games play the same however they are saved and loaded.
//!
//! `COROTICK_SAVE_CASES` sets how many, and `COROTICK_SAVE_SEED` the first.

use corotick::TickReport;
use corotick::save::Save;

use crate::random::dice::Dice;
use crate::random::world::FEATURES;
use crate::random::{Game, Random, World};
use crate::support::number_from_env;

const FRAMES: usize = 60;

/// All that can be seen of a game after a frame.
#[derive(Debug, PartialEq)]
struct Outcome {
    report: TickReport,
    len: usize,
    world: World,
    bytes: Vec<u8>,
}

fn play(game: &mut Game) -> Outcome {
    Outcome {
        report: game.play_frame(),
        len: game.scripts.len(),
        world: game.world.clone(),
        bytes: game.bytes(),
    }
}

fn check(expected: &[Outcome], game: &mut Game, how: &str) {
    let (seed, frame) = (game.seed, game.scripts.frame() as usize);
    assert_eq!(
        play(game),
        expected[frame],
        "seed {seed}, tick {frame}, {how}"
    );
}

fn load(game: &mut Game, save: &Save<Random>) {
    if let Err(error) = game.scripts.load(save) {
        panic!("seed {}: {error}", game.seed);
    }
}

fn load_in_every_frame(seed: u64, expected: &[Outcome]) {
    let mut game = Game::new(seed);
    for frame in 0..FRAMES {
        let save = match frame % 4 {
            0 => {
                serde_json::from_value(serde_json::to_value(game.scripts.save()).unwrap()).unwrap()
            }
            _ => postcard::from_bytes(&game.bytes()).unwrap(),
        };
        game.scripts = Game::empty_scripts(seed);
        load(&mut game, &save);
        check(expected, &mut game, "loaded in every frame");
    }
}

/// Goes back, forward, and down wrong turns, with the scripts that a load keeps.
fn roll_back_at_random(seed: u64, expected: &[Outcome]) {
    let (mut game, mut dice) = (Game::new(seed), Dice(seed));
    let mut saves = vec![(game.scripts.save(), game.world.clone())];
    while saves.len() <= FRAMES {
        if dice.one_in(5) {
            for _ in 0..dice.below(4) {
                game.play_frame_with(1);
            }
            let back = (dice.below(6) as usize).min(saves.len() - 1);
            let (save, world) = &saves[saves.len() - 1 - back];
            load(&mut game, save);
            game.world = world.clone();
        }
        if dice.one_in(10) {
            drop(game.scripts.snapshot());
        }
        check(expected, &mut game, "rolled back");
        if game.scripts.frame() as usize == saves.len() {
            saves.push((game.scripts.save(), game.world.clone()));
        }
    }
}

/// Gives the world at the end of the game.
fn check_seed(seed: u64) -> World {
    let mut plain = Game::new(seed);
    let expected: Vec<_> = (0..FRAMES).map(|_| play(&mut plain)).collect();
    load_in_every_frame(seed, &expected);
    roll_back_at_random(seed, &expected);
    plain.world
}

#[test]
fn random_games_play_the_same_when_loaded_in_every_frame_or_rolled_back() {
    let first = number_from_env("COROTICK_SAVE_SEED", 0);
    let cases = number_from_env("COROTICK_SAVE_CASES", 30);
    let (mut reports, mut uses) = (0, [0; FEATURES]);
    for world in (first..first + cases).map(check_seed) {
        reports += world.reports;
        (uses.iter_mut().zip(world.uses)).for_each(|(sum, count)| *sum += count);
    }
    println!("{cases} games, with {reports} reports and these uses of each `Feature`: {uses:?}");
    assert!(
        cases < 30 || reports > 50 * cases && !uses.contains(&0),
        "the games do too little"
    );
}

#[test]
fn a_game_that_never_saves_plays_the_same() {
    for seed in 0..10 {
        let (mut saving, mut plain) = (Game::new(seed), Game::new(seed));
        for _ in 0..FRAMES {
            play(&mut saving);
            plain.play_frame();
        }
        assert_eq!((plain.bytes(), plain.world), (saving.bytes(), saving.world));
    }
}
