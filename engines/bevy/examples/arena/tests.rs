use std::{env, fs, process};

use crate::player::tap;
use crate::prelude::*;
use crate::quick_save::{SaveSlot, SavedGame, entities};
use crate::{game, play};

#[test]
fn the_whole_game_goes_as_expected_and_is_recorded() {
    let page = env::temp_dir().join(format!("arena-{}.html", process::id()));
    assert_eq!(play(Some(page.clone().into())), AppExit::Success);
    let html = fs::read_to_string(&page).unwrap();
    fs::remove_file(page).unwrap();
    assert!(html.contains("(Gruk) #0 Action::Chase") && html.contains("cutscene.rs"));
}

fn update_until(app: &mut App, is_there: impl Fn(&mut World) -> bool) {
    // The level is loaded on another thread, which takes any number of frames.
    while !is_there(app.world_mut()) {
        app.update();
    }
}

fn is_on(world: &World, screen: Screen) -> bool {
    world.resource::<State<Screen>>().get() == &screen
}

/// Plays to the victory with a shot in each second, and gives the entities of each frame.
fn play_to_the_end(app: &mut App) -> Vec<String> {
    let mut frames = Vec::new();
    while !is_on(app.world(), Screen::Victory) {
        assert!(frames.len() < 2000, "the fight does not end");
        if frames.len() % 64 == 0 {
            tap(app.world_mut(), keys::FIRE);
        }
        app.update();
        frames.push(format!("{:?}", entities(app.world_mut())));
    }
    frames
}

#[test]
fn a_quick_save_plays_to_the_same_end_in_a_new_app_that_spawns_in_another_order() {
    let mut first = game();
    update_until(&mut first, |world| is_on(world, Screen::Intro));
    first.update();
    tap(first.world_mut(), keys::SKIP);
    update_until(&mut first, |world| is_on(world, Screen::Fight));
    (0..150).for_each(|_| first.update());
    tap(first.world_mut(), keys::FIRE);
    (0..10).for_each(|_| first.update());
    tap(first.world_mut(), keys::SAVE);
    first.update();

    let mut saved: SavedGame = ron::from_str(&first.world().resource::<SaveSlot>().0).unwrap();
    let file = ron::to_string(&saved).unwrap();
    for state in ["Chase", "Strike", "Fly"] {
        assert!(file.contains(state), "no script is in `{state}`: {file}");
    }
    saved.entities.reverse();
    let mut second = game();
    second.insert_resource(SaveSlot(ron::to_string(&saved).unwrap()));
    update_until(&mut second, |world| !entities(world).is_empty());
    let found =
        |app: &App| Vec::from_iter(saved.entities.iter().map(|it| app.world().entity_of(it.0)));
    assert_ne!(found(&first), found(&second));

    let frames = play_to_the_end(&mut first);
    assert!(frames.len() > 200);
    assert_eq!(play_to_the_end(&mut second), frames);
}
