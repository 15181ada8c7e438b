//! A `SavedScript` belongs to its entity.

use bevy_ecs::system::RunSystemOnce;

use super::*;
use crate::threads::elsewhere;

#[test]
fn it_keeps_its_schedules_time_and_is_removed_at_its_end() {
    let mut in_fixed_steps = app();
    in_fixed_steps.add_saveable::<Act>(FixedUpdate).set_dt(STEP);
    for (mut app, frames) in [(with_acts(app()), 60), (in_fixed_steps, 64)] {
        let entity = app.act(Act::Alarm);
        app.frames(frames);
        assert!(app.has_script(entity) && notes().is_empty());
        app.update();
        assert_eq!(notes(), ["ring", "guard"]);
        assert!(!app.has_script(entity));
    }
}

#[test]
fn a_despawn_a_removal_or_a_replacement_stops_it_and_its_children() {
    let ends: [fn(EntityWorldMut); 4] = [
        |entity| entity.despawn(),
        |mut entity| _ = entity.remove::<SavedScript<Act>>(),
        |mut entity| _ = entity.clear(),
        |mut entity| _ = entity.insert(SavedScript::new(Act::Listen)),
    ];
    for (end, left) in ends.into_iter().zip([0, 0, 0, 1]) {
        let mut app = with_acts(app());
        let entity = app.act(Act::Parent(Act::Alarm.into()));
        app.update();
        end(app.entity(entity));
        app.update();
        assert_eq!((notes(), app.script_count()), (vec!["guard".into()], left));
        assert_eq!(app.has_script(entity), left == 1);
    }
}

#[test]
fn one_that_is_despawned_before_its_first_frame_never_begins() {
    let mut app = with_acts(app());
    let entity = app.act(Act::Chatter);
    app.entity(entity).despawn();
    app.update();
    assert_eq!((notes().len(), app.script_count()), (0, 0));
}

#[test]
fn it_runs_on_after_retain_and_after_a_change_of_key() {
    let mut app = with_acts(app());
    let (entity, other) = (app.act(Act::Alarm), app.spawn(()));
    let (key, other_key) = (app.key(entity), app.key(other));
    app.frames(31);
    app.entity(entity).retain::<SavedScript<Act>>();
    assert_eq!(app.world().entity_of(key), Some(entity));
    app.entity(other).despawn();
    app.entity(entity).insert(other_key);
    assert_eq!(app.frames_to_note(), 30);
    assert!(!app.has_script(entity));
}

#[test]
fn a_script_that_another_despawns_gets_no_turn_later_in_that_tick() {
    let mut app = with_acts(app());
    let victim = app.spawn(());
    let key = app.key(victim);
    let bomb = app.act(Act::Bomb(key));
    let parent = Act::Parent(Act::Chatter.into());
    app.entity(victim).insert(SavedScript::new(parent));
    app.frames(60);
    assert_eq!(notes(), vec![victim.to_string(); 60]);
    app.update();
    assert_eq!((notes(), app.script_count()), (vec![bomb.to_string()], 1));
}

#[test]
fn one_that_despawns_its_own_entity_begins_no_further_state() {
    let mut app = with_acts(app());
    let entity = app.spawn(());
    let key = app.key(entity);
    app.entity(entity).insert(SavedScript::new(Act::Bomb(key)));
    app.frames(62);
    assert_eq!((notes().len(), app.script_count()), (0, 0));
}

#[test]
fn an_entity_that_a_script_spawns_begins_and_hears_in_the_same_frame() {
    let mut app = with_acts(app());
    app.act(Act::Spawn(Act::Listen.into()));
    app.update();
    assert_eq!(notes(), ["7"]);
}

#[test]
fn it_follows_disabled_and_script_speed() {
    let mut app = with_acts(app());
    let entity = app.spawn((SavedScript::new(Act::Alarm), Disabled, ScriptSpeed(0.5)));
    app.frames(200);
    app.entity(entity).remove::<Disabled>();
    app.frames(61); // Half a second of the script's.
    app.entity(entity).insert(Disabled);
    app.frames(200);
    app.entity(entity).remove::<Disabled>();
    app.entity(entity).get_mut::<ScriptSpeed>().unwrap().0 = 2.0;
    assert_eq!(notes(), NOTHING);
    assert_eq!(app.frames_to_note(), 15);
}

#[test]
fn it_stands_still_in_a_pause_and_behind_a_gate_but_its_guard_runs() {
    #[derive(Resource)]
    struct Gate;

    let mut app = with_acts(app());
    let is_open = not(resource_exists::<Gate>);
    app.configure_sets(Update, ClockSystems(Clock::Virtual).run_if(is_open));
    let (_chatter, alarm) = (app.act(Act::Chatter), app.act(Act::Alarm));
    app.update();
    assert_eq!(notes().len(), 1);
    app.insert_resource(Gate).frames(3);
    app.world_mut().remove_resource::<Gate>();
    app.game_time().pause();
    app.entity(alarm).despawn();
    app.act(Act::Chatter);
    app.frames(3);
    assert_eq!(notes(), ["guard"]);
}

#[cfg(feature = "state")]
#[test]
fn guards_run_before_the_next_state_is_entered() {
    use bevy_state::prelude::*;

    use crate::states::{Screen, app_in_game, set};

    let mut app = app_in_game();
    app.add_saveable::<Act>(FixedUpdate);
    app.spawn((SavedScript::new(Act::Alarm), DespawnOnExit(Screen::Game)));
    app.update();
    set(app.world_mut(), Screen::Menu);
    app.update();
    assert_eq!(notes(), ["guard", "enter menu"]);

    let entity = app.act(Act::Alarm);
    app.update();
    let leave = move |world: &mut World| {
        world.despawn(entity);
        set(world, Screen::Game);
    };
    app.add_systems(Update, leave.run_if(run_once)).frames(2);
    assert_eq!(notes(), ["guard", "enter game"]);
}

#[test]
fn a_flush_runs_guards_without_a_frame() {
    let mut app = with_acts(app());
    let entity = app.act(Act::Alarm);
    app.update();
    app.entity(entity).despawn();
    app.world_mut().flush_scripts::<Act>();
    assert_eq!(notes(), ["guard"]);
}

#[test]
fn systems_on_any_thread_start_scripts_and_send_them_events_in_order() {
    let mut app = with_acts(app());
    let gone = app.act(Act::Listen);
    let system = move |mut commands: Commands| {
        let first = commands.spawn(SavedScript::new(Act::Listen)).id();
        commands.entity(first).send_to_script::<Act>(1);
        commands.entity(gone).despawn();
        commands.entity(gone).send_to_script::<Act>(2);
        commands.broadcast_to_scripts::<Act>(3);
        commands.entity(first).send_to_script::<Act>(4);
    };
    elsewhere(&mut app, |world| world.run_system_once(system).unwrap());
    app.update();
    assert_eq!(notes(), ["1", "3", "4"]);
}

#[test]
fn it_can_be_skipped() {
    let mut app = with_acts(app());
    let entity = app.act(Act::Alarm);
    app.entity(entity).skip_script::<Act>();
    app.update();
    assert_eq!(notes(), ["ring", "guard"]);
}

#[test]
fn a_script_and_its_children_know_their_key_and_one_without_an_entity_is_told() {
    let mut app = with_acts(lenient_app());
    app.act(Act::Listen);
    let entity = app.act(Act::Parent(Act::Key.into()));
    let id = app.world_mut().script_of::<Act>(entity).unwrap();
    app.update();
    assert_eq!(notes(), [app.key(entity).to_string()]);
    app.world_mut().with_scripts::<Act, _>(|scripts| {
        assert!(matches!(scripts.state(id), Some(Act::Parent(_))));
        scripts.start(Act::Key);
    });
    app.update();
    one_error(&["`cx.key`", "has no entity", "SavedScript"]);
}

#[test]
fn a_panic_goes_to_the_error_handler_and_other_scripts_go_on() {
    let mut app = with_acts(lenient_app());
    let entity = app.spawn((SavedScript::new(Act::Panic), Name::new("imp")));
    app.act(Act::Chatter);
    app.frames(2);
    let mut error = one_error(&[&format!("{entity} (imp)"), "Act::Panic"]);
    assert_eq!(error.take_payload().unwrap().downcast_ref(), Some(&42_u8));
    assert_eq!((notes().len(), app.has_script(entity)), (2, false));
}

#[test]
fn a_clone_gets_a_key_and_a_script_of_its_own() {
    let mut app = with_acts(app());
    let original = app.act(Act::Alarm);
    app.frames(31);
    let clone = app.entity(original).clone_and_spawn();
    assert_ne!(app.key(clone), app.key(original));
    assert_eq!((app.frames_to_note(), app.frames_to_note()), (30, 31));
}

#[test]
fn it_shows_in_the_snapshot_beside_plain_scripts() {
    let mut app = with_acts(app());
    app.spawn(Script::new(|_| alarm("ring")));
    let entity = app.spawn((SavedScript::new(Act::Alarm), Name::new("imp")));
    app.update();
    let snapshot = snapshot(app.world());
    let [plain, saveable] = snapshot.coroutines() else {
        panic!("{snapshot}");
    };
    assert_eq!(
        snapshot.coroutine(plain.id()).unwrap().scope(),
        plain.scope()
    );
    let above = |scope: &&bevy_corotick::corotick::ScopeInfo| snapshot.scope(scope.parent()?);
    let path = std::iter::successors(snapshot.scope(saveable.scope()), above);
    let names = Vec::from_iter(path.filter_map(|scope| scope.name()));
    assert!(
        names[0].starts_with(&format!("{entity} (imp) #0 Act::Alarm")),
        "{names:?}"
    );
    assert_eq!(names[1..], ["rules::save::Act", "scripts"]);
    assert!(
        snapshot.to_string().contains("(imp) #0 Act::Alarm"),
        "{snapshot}"
    );
}

#[test]
fn a_long_journal_is_logged_once() {
    let mut app = with_acts(app());
    app.act(Act::Hoard);
    app.act(Act::Hoard);
    app.frames(20);
    let logs = logs();
    assert!(
        matches!(&logs[..], [log] if log.contains("Act::Hoard") && log.contains("mod.rs")),
        "{logs:?}"
    );
}

#[test]
fn a_script_may_be_older_than_add_saveable_but_not_do_without_it() {
    let mut early = app();
    early.act(Act::Alarm);
    assert_eq!(with_acts(early).frames_to_note(), 61);

    let mut app = lenient_app();
    app.act(Act::Alarm);
    app.update();
    one_error(&["add_saveable::<rules::save::Act>"]);
    assert!(panic_text(|| app.save()).contains("add_saveable"));
    assert!(panic_text(|| with_acts(with_acts(app))).contains("twice"));

    let mut scene = World::new();
    assert!(
        scene
            .spawn(SavedScript::new(Act::Alarm))
            .contains::<SavedScript<Act>>()
    );
}
