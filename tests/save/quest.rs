//! Drives both builds of the example `quest`, without its sleeping.

#[path = "../../examples/quest/first_build.rs"]
mod first_build;
#[path = "../../examples/quest/game.rs"]
mod game;
#[path = "../../examples/quest/second_build.rs"]
mod second_build;
#[path = "../../examples/quest/village.rs"]
mod village;

use std::collections::BTreeSet;
use std::time::Duration;

use game::{Game, QUIT_AT};
use village::VillageQuest;

const FRAME: Duration = Duration::from_nanos(16_666_667);

/// Plays to the end, which must be the right one. Gives the log and the last frame.
fn play_to_end<Q: VillageQuest + Default>(
    mut game: Game<Q>,
    mut between_frames: impl FnMut(&mut Game<Q>),
) -> (Vec<String>, u64) {
    let mut log = Vec::new();
    while !game.scripts.is_empty() {
        assert!(game.scripts.frame() < 1_000, "the quest is stuck");
        between_frames(&mut game);
        game.play_frame(FRAME);
        log.append(&mut game.village.log);
    }
    let village = &game.village;
    assert_eq!((village.gold, village.potions, village.herbs), (80, 1, 0));
    assert!(!village.is_fire_lit);
    (log, game.scripts.frame())
}

#[test]
fn each_build_plays_alike_however_often_it_is_loaded() {
    fn check<Q: VillageQuest + Default>() {
        let reload = |game: &mut Game<Q>| {
            assert!(game.village.is_fire_lit || game.scripts.frame() != QUIT_AT);
            *game = Game::load(&game.save().unwrap()).unwrap();
        };
        assert_eq!(
            play_to_end(Game::new(), reload),
            play_to_end(Game::<Q>::new(), |_| {})
        );
    }

    check::<first_build::Quest>();
    check::<second_build::Quest>();
}

#[test]
fn a_save_from_every_frame_of_the_first_build_ends_correctly_in_the_second() {
    let mut first = Game::<first_build::Quest>::new();
    let mut stories = BTreeSet::new();
    while !first.scripts.is_empty() {
        let second = Game::<second_build::Quest>::load(&first.save().unwrap()).unwrap();
        let log = [first.village.log.clone(), play_to_end(second, |_| {}).0].concat();
        let words = [
            "ogre", "moonwort", "door", "boots", "advance", "bell", "+50", "done", "potion",
        ];
        let word_of = |line: &String| words.into_iter().find(|word| line.contains(word));
        stories.insert(log.iter().filter_map(word_of).collect::<Vec<_>>().join(" "));
        first.play_frame(FRAME);
    }
    assert!(first.scripts.frame() > 200);
    let expected = [
        // Saved before the quest began, before `Brew`, before the rewards, and between the rewards.
        "moonwort door boots advance bell potion done +50",
        "ogre moonwort door boots advance bell potion done +50",
        "ogre moonwort advance bell potion done +50",
        "ogre moonwort advance bell +50 done potion",
    ];
    assert_eq!(stories, expected.map(String::from).into());
}
