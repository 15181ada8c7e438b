//! `ScriptSpeed` and `Disabled`.

use crate::support::*;

fn alarmed(app: &mut App, bundle: impl Bundle) -> Entity {
    let entity = app.spawn((Script::new(|_| alarm("ring")), bundle));
    app.update();
    entity
}

#[test]
fn a_speed_scales_all_of_an_entitys_scripts_on_every_clock() {
    async fn tell(_: Entity) {
        spawn(async { note(delta()) });
    }
    let mut app = app();
    app.set_dt(STEP);
    let entity = app.spawn((ScriptSpeed(4.0), Script::new(tell)));
    for clock in CLOCKS {
        app.entity(entity).run_script_on(clock, tell);
    }
    app.update();
    assert_eq!(notes(), ["0.0625"; 4]);
}

#[test]
fn a_speed_can_be_inserted_changed_in_place_and_removed() {
    let mut app = app();
    let entity = alarmed(&mut app, ());
    app.entity(entity).insert(ScriptSpeed(2.0));
    app.frames(10);
    app.entity(entity).get_mut::<ScriptSpeed>().unwrap().0 = 0.5;
    app.frames(20);
    app.entity(entity).remove::<ScriptSpeed>();
    assert_eq!(app.frames_to_note(), 30);
}

#[derive(Component)]
#[component(storage = "SparseSet")]
struct Hidden;

#[test]
fn a_system_can_change_a_speed_for_the_same_frame() {
    for has_sparse_filter in [false, true] {
        let mut app = app_with(|app| {
            if has_sparse_filter {
                app.world_mut().register_disabling_component::<Hidden>();
            }
        });
        alarmed(&mut app, ScriptSpeed(1.0));
        app.frames(30);
        let hurry = |mut speed: Single<&mut ScriptSpeed>| speed.0 = 3.0;
        app.add_systems(Update, hurry.before(ScriptSystems));
        assert_eq!(app.frames_to_note(), 10);
    }
}

#[test]
fn a_speed_changed_while_disabled_holds_afterwards() {
    let mut app = app();
    let entity = alarmed(&mut app, ScriptSpeed(1.0));
    app.entity(entity).insert(Disabled);
    app.entity(entity).get_mut::<ScriptSpeed>().unwrap().0 = 2.0;
    app.frames(5);
    app.entity(entity).remove::<Disabled>();
    assert_eq!(app.frames_to_note(), 30);
}

#[test]
fn a_speed_may_be_older_than_the_plugin() {
    let mut app = App::new();
    let entity = app.spawn(ScriptSpeed(2.0));
    app.add_plugins((TimePlugin, CorotickPlugin)).set_dt(FRAME);
    app.entity(entity).insert(Script::new(|_| alarm("ring")));
    app.update();
    assert_eq!(app.frames_to_note(), 30);
}

#[test]
fn at_speed_zero_scripts_run_but_no_time_passes() {
    let mut app = app();
    let entity = alarmed(&mut app, ScriptSpeed(0.0));
    app.entity(entity).run_script(|_| chatter("frame"));
    app.frames(100);
    assert_eq!(notes(), ["frame"; 100]);
}

#[test]
fn a_bad_speed_is_reported_once_and_the_old_one_stays() {
    for bad in [-1.0, f32::NAN, f32::INFINITY] {
        for is_in_place in [false, true] {
            let mut app = lenient_app();
            let entity = alarmed(&mut app, ScriptSpeed(2.0));
            if is_in_place {
                app.entity(entity).get_mut::<ScriptSpeed>().unwrap().0 = bad;
            } else {
                app.entity(entity).insert(ScriptSpeed(bad));
            }
            assert_eq!(app.frames_to_note(), 30);
            let error = one_error(&[&format!("ScriptSpeed({bad:?})"), &entity.to_string()]);
            assert_eq!(error.severity(), Severity::Error);
            assert_eq!(app.entity(entity).get(), Some(&ScriptSpeed(2.0)));
        }
    }
}

#[test]
fn a_bad_first_speed_counts_as_one() {
    let mut app = lenient_app();
    alarmed(&mut app, ScriptSpeed(-2.0));
    assert_eq!(app.frames_to_note(), 60);
    one_error(&["ScriptSpeed(-2.0)"]);
}

#[test]
fn disabled_stops_all_of_an_entitys_scripts_and_their_time() {
    let mut app = app();
    let entity = alarmed(&mut app, ());
    app.frames(20);
    app.entity(entity).insert(Disabled);
    let others = CLOCKS.map(|clock| app.entity(entity).run_script_on(clock, |_| async {}));
    app.frames(100);
    assert!(others.iter().all(|other| other.status() == Status::Ready));
    app.entity(entity).remove::<Disabled>();
    assert_eq!(app.frames_to_note(), 40);
    assert!(others.iter().all(ScriptHandle::is_done));
}

#[test]
fn a_script_that_is_spawned_disabled_waits_to_start() {
    let mut app = app();
    let entity = app.spawn((Script::new(|_| chatter("run")), Disabled));
    app.frames(3);
    assert_eq!(notes(), NOTHING);
    app.entity(entity).remove::<Disabled>();
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn disabling_takes_hold_in_the_middle_of_a_run() {
    let mut app = app();
    let victim = app.spawn(());
    app.world_mut().run_script(move || async move {
        next_frame().await;
        with_world(|world| _ = world.entity_mut(victim).insert(Disabled));
    });
    app.entity(victim).run_script(|_| chatter("run"));
    app.frames(3);
    assert_eq!(notes(), ["run"]);
}

#[test]
fn neither_reaches_the_entitys_children() {
    let mut app = app();
    let parent = app.spawn((ScriptSpeed(0.5), Disabled));
    alarmed(&mut app, ChildOf(parent));
    assert_eq!(app.frames_to_note(), 60);
}

#[test]
fn neither_undoes_what_the_script_has_set_on_its_scope() {
    let (mut app, own) = (app(), Watch::new(None));
    let (entity, shared) = (app.spawn(ScriptSpeed(2.0)), own.clone());
    app.entity(entity).run_script(move |_| {
        current_scope().set_time_scale(3.0);
        shared.set(Some(current_scope()));
        alarm("ring")
    });
    app.update();
    let scope = own.get().unwrap();
    scope.pause();
    app.entity(entity).insert(Disabled).remove::<Disabled>();
    app.frames(50);
    scope.resume();
    assert_eq!(app.frames_to_note(), 10);
}

#[test]
fn disabled_still_pauses_after_a_despawn_all() {
    let mut app = app();
    (app.world_mut()).despawn_all::<Without<bevy_ecs::resource::IsResource>>();
    let entity = app.spawn(Script::new(|_| chatter("run")));
    app.update();
    app.entity(entity).insert(Disabled);
    app.frames(3);
    assert_eq!(notes(), ["run"]);

    // A change that no observer was there to see.
    app.world_mut().despawn_all::<With<Observer>>();
    app.entity(entity).remove::<Disabled>();
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn any_disabling_component_pauses_until_the_last_is_removed() {
    let mut app = app();
    let entity = alarmed(&mut app, ());
    app.world_mut().register_disabling_component::<Hidden>();
    app.frames(20);
    app.entity(entity).insert((Hidden, Disabled));
    app.entity(entity).remove::<Disabled>();
    let born_hidden = app.spawn((Script::new(|_| chatter("run")), Hidden));
    app.frames(100);
    assert_eq!(notes(), NOTHING);
    app.entity(born_hidden).despawn();
    app.entity(entity).remove::<Hidden>();
    assert_eq!(app.frames_to_note(), 40);
}
