//! Saves, loads, and the entities that a game restores around a load.

use bevy_ecs::schedule::ScheduleLabel;

use super::*;

/// An app whose one script is half a second from ringing, with the script's entity and key, and a save.
fn half_way(mut app: App) -> (App, Entity, EntityKey, ScriptSave<Act>) {
    let entity = app.act(Act::Alarm);
    app.frames(31);
    let (key, save) = (app.key(entity), app.save());
    (app, entity, key, save)
}

/// Has `schedule` call `f` once.
fn once(
    app: &mut App,
    schedule: impl ScheduleLabel,
    f: impl Fn(&mut World) + Send + Sync + 'static,
) {
    app.add_systems(
        schedule,
        (move |world: &mut World| f(world)).run_if(run_once),
    );
}

#[test]
fn a_load_a_despawn_and_a_spawn_may_come_in_any_order() {
    let spawns: [fn(&mut World, EntityKey); 4] = [
        |world, key| _ = world.spawn(key),
        |world, key| _ = world.spawn((SavedScript::new(Act::Panic), key)),
        |world, key| _ = world.spawn(key).insert(SavedScript::new(Act::Panic)),
        |world, key| _ = world.spawn(SavedScript::new(Act::Panic)).insert(key),
    ];
    for order in ["lds", "lsd", "dls", "dsl", "sld", "sdl"] {
        for (spawn, is_in_frame) in spawns.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let (mut app, old, key, save) = half_way(with_acts(app()));
            app.frames(10);
            let restore = move |world: &mut World| {
                order.chars().for_each(|step| match step {
                    'l' => world.load_scripts(&save).unwrap(),
                    'd' => _ = world.despawn(old),
                    _ => spawn(world, key),
                })
            };
            match is_in_frame {
                true => once(&mut app, PreUpdate, restore),
                false => restore(app.world_mut()),
            }
            app.frames(29);
            let new = app.world().entity_of(key).unwrap();
            assert!(
                notes().is_empty() && new != old && app.has_script(new),
                "{order}"
            );
            app.update();
            assert_eq!(notes(), ["ring", "guard"], "{order}");
        }
    }
}

#[test]
fn the_scripts_wait_for_entities_that_are_spawned_later_in_the_frame() {
    let (mut app, old, key, save) = half_way(with_acts(app()));
    once(&mut app, First, move |world| _ = world.despawn(old));
    once(&mut app, PreUpdate, move |world| {
        world.load_scripts(&save).unwrap()
    });
    once(&mut app, PostUpdate, move |world| _ = world.spawn(key));
    app.update();
    assert_eq!((notes().len(), app.frames_to_note()), (0, 30));

    let (mut app, old, key, save) = half_way(app);
    let load_and_despawn = move |world: &mut World| {
        world.load_scripts(&save).unwrap();
        world.despawn(old);
    };
    app.add_systems(
        Update,
        load_and_despawn.run_if(run_once).before(ScriptSystems),
    );
    once(&mut app, Last, move |world| _ = world.spawn(key));
    app.update();
    assert_eq!((notes().len(), app.frames_to_note()), (0, 30));
}

#[cfg(feature = "state")]
#[test]
fn a_change_of_state_may_replace_the_entities_in_the_frame_after_a_load() {
    use bevy_state::prelude::*;

    use crate::states::{Screen, app_in_game, set};

    let (mut app, old, key, save) = half_way(with_acts(app_in_game()));
    app.entity(old).insert(DespawnOnExit(Screen::Game));
    once(&mut app, OnEnter(Screen::Menu), move |world| {
        _ = world.spawn(key)
    });
    once(&mut app, PostUpdate, move |world| {
        world.load_scripts(&save).unwrap();
        set(world, Screen::Menu);
    });
    app.frames(2);
    assert_eq!(
        (notes(), app.frames_to_note()),
        (vec!["enter menu".into()], 29)
    );
}

#[test]
fn a_script_whose_entity_does_not_come_back_is_stopped_with_a_warning() {
    let (.., save) = half_way(with_acts(app()));
    let mut app = with_acts(lenient_app());
    app.world_mut().load_scripts(&save).unwrap();
    app.frames(2);
    assert_eq!((notes(), app.script_count()), (vec!["guard".into()], 0));
    assert_eq!(
        one_error(&["EntityKey", "1 of the scripts"]).severity(),
        Severity::Warning
    );
}

#[test]
fn a_despawn_in_the_frame_after_a_load_stops_the_script_as_usual() {
    let (mut app, entity, _, save) = half_way(with_acts(app()));
    app.world_mut().load_scripts(&save).unwrap();
    once(&mut app, PreUpdate, move |world| _ = world.despawn(entity));
    app.update();
    assert_eq!(notes(), ["guard"]);
}

#[test]
fn a_key_finds_its_entity_in_a_new_app_and_a_child_finds_its_parents() {
    let mut old = with_acts(app());
    let (victim, parent) = (old.spawn(()), old.act(Act::Parent(Act::Chatter.into())));
    let target = old.key(victim);
    let bomb = old.act(Act::Bomb(target));
    old.frames(60);
    let (keys, save) = ([bomb, parent, victim].map(|it| old.key(it)), old.save());
    notes();

    let mut app = with_acts(app());
    let [bomb, parent, victim] = keys.map(|key| app.spawn(key));
    app.world_mut().load_scripts(&save).unwrap();
    app.update();
    assert_eq!(notes(), [bomb.to_string(), parent.to_string()]);
    assert!(app.world().get_entity(victim).is_err());
}

#[test]
fn a_save_has_the_scripts_events_and_stops_that_are_still_on_their_way() {
    let (mut app, doomed, ..) = half_way(with_acts(app()));
    let listener = app.act(Act::Listen);
    app.entity(listener).send_to_script::<Act>(1);
    app.entity(doomed).despawn();
    let save = app.save();
    app.entity(listener).send_to_script::<Act>(2);
    let late = app.act(Act::Panic);
    app.world_mut().load_scripts(&save).unwrap();
    assert!(app.has_script(listener) && !app.has_script(late));
    app.update();
    assert_eq!(notes(), ["guard", "1"]);
}

#[test]
fn a_loaded_script_follows_its_new_entity() {
    let (mut app, old, key, _) = half_way(with_acts(app()));
    app.entity(old).insert(Disabled);
    app.update();
    let save = app.save();
    app.entity(old).despawn();
    app.spawn((key, ScriptSpeed(2.0)));
    app.world_mut().load_scripts(&save).unwrap();
    assert_eq!(app.frames_to_note(), 15);
}

#[test]
fn a_load_gives_out_the_later_keys_again_unless_they_are_in_use() {
    let (mut app, .., save) = half_way(with_acts(app()));
    let [gone, kept, first, second] = [(); 4].map(|()| app.spawn(()));
    let keys = [app.key(gone), app.key(kept)];
    app.entity(gone).despawn();
    app.world_mut().load_scripts(&save).unwrap();
    assert!(app.key(first) == keys[0] && app.key(second) > keys[1]);
}

#[test]
fn a_failed_load_changes_nothing_and_a_mismatch_can_be_mended() {
    let (mut app, entity, _, save) = half_way(with_acts(app()));
    let file = ron::to_string(&save).unwrap();
    let misfit: ScriptSave<Act> = ron::from_str(&file.replace("Alarm", "Listen")).unwrap();
    assert!(app.world_mut().load_scripts(&misfit).is_err());
    assert_eq!(app.frames_to_note(), 30);

    (app.world_mut()
        .load_scripts_with(&misfit, |_| Some(Act::Alarm)))
    .unwrap();
    assert_eq!(app.frames_to_note(), 61);
    assert_eq!(
        app.world_mut().load_scripts_anyway(&misfit).unwrap().len(),
        1
    );
    assert!(app.has_script(entity));
    app.world_mut()
        .load_scripts_with(&misfit, |_| None)
        .unwrap();
    assert!(!app.has_script(entity));
}

#[test]
fn a_file_that_gives_an_entity_two_scripts_is_refused() {
    let mut app = with_acts(app());
    app.act(Act::Alarm);
    app.act(Act::Alarm);
    let file = ron::to_string(&app.save())
        .unwrap()
        .replace("(key:1", "(key:0");
    let error = ron::from_str::<ScriptSave<Act>>(&file).unwrap_err();
    assert!(error.to_string().contains("damaged"), "{error}");
}
