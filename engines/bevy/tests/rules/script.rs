use std::rc::Rc;

use crate::support::*;

fn has_script(app: &App, entity: Entity) -> bool {
    app.world().entity(entity).contains::<Script>()
}

#[test]
fn it_starts_in_the_next_run_with_its_entity_and_need_not_be_send() {
    let mut app = app();
    let entity = app.spawn(Script::new(|me| {
        note(format!("called in frame {}", frame()));
        let me = Rc::new(me);
        async move {
            next_frame().await;
            note(me);
        }
    }));
    assert_eq!(notes(), NOTHING);
    app.frames(2);
    assert_eq!(notes(), ["called in frame 2", &entity.to_string()]);
}

#[test]
fn it_waits_for_a_run_of_its_own_clock() {
    let mut app = app();
    app.set_dt(STEP / 5);
    let script = Script::new(|_| chatter("fixed")).with_clock(Clock::Fixed);
    assert_eq!(script.clock(), Clock::Fixed);
    app.spawn(script);
    assert_eq!(app.frames_to_note(), 5);
}

#[test]
fn one_that_a_script_inserts_starts_in_the_next_run() {
    let mut app = app();
    app.start(async { with_world(|world| _ = world.spawn(Script::new(|_| chatter("new")))) });
    assert_eq!(notes(), NOTHING);
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn scripts_start_in_the_order_of_insertion() {
    let mut app = app();
    let (first, second) = (app.spawn(()), app.spawn(()));
    app.entity(second).insert(Script::new(|_| chatter("a")));
    app.entity(first).insert(Script::new(|_| chatter("b")));
    app.update();
    assert_eq!(notes(), ["a", "b"]);
}

#[test]
fn it_is_removed_in_the_run_in_which_it_ends() {
    let mut app = app();
    let count = |world: &mut World| note(world.query::<&Script>().iter(world).count());
    app.add_systems(Update, count.after(ScriptSystems));
    app.spawn(Script::new(|_| wait_frames(2)));
    app.frames(3);
    assert_eq!(notes(), ["1", "1", "0"]);
    assert_eq!(snapshot(app.world()).scopes().len(), 4);
}

#[test]
fn it_stays_until_all_that_it_spawned_has_ended() {
    let mut app = app();
    let entity = app.spawn(Script::new(|_| async {
        spawn(async {
            wait_frames(2).await;
            spawn(wait_frames(3));
        });
    }));
    app.frames(5);
    assert!(has_script(&app, entity));
    app.update();
    assert!(!has_script(&app, entity));
}

async fn family(_: Entity) {
    spawn(guarded("child"));
    guarded("parent").await;
}

#[test]
fn removing_replacing_and_despawning_cancel_all_of_it_at_once() {
    let endings: [fn(EntityWorldMut); 5] = [
        |mut entity| _ = entity.remove::<Script>(),
        |mut entity| drop(entity.take::<Script>()),
        |mut entity| _ = entity.insert(Script::new(|_| async {})),
        |mut entity| _ = entity.clear(),
        |entity| entity.despawn(),
    ];
    for end in endings {
        let mut app = app();
        let entity = app.spawn(Script::new(family));
        app.update();
        assert_eq!(app.coroutines(), 2);
        end(app.entity(entity));
        assert_eq!(app.coroutines(), 0);
        app.update();
        assert_eq!(notes(), ["parent", "child"]);
    }
}

#[test]
fn the_end_of_a_replaced_script_leaves_the_new_one_alone() {
    let mut app = app();
    let entity = app.spawn(Script::new(|me| async move {
        let _guard = on_exit(|_: &mut World| note("old is over"));
        let next = Script::new(|_| chatter("new"));
        with_world(|world| _ = world.entity_mut(me).insert(next));
        chatter("old").await;
    }));
    app.frames(3);
    assert_eq!(notes(), ["old", "old is over", "new", "new"]);
    assert!(has_script(&app, entity));
}

#[test]
fn one_that_goes_before_it_starts_never_runs() {
    let mut app = app();
    let [despawned, removed, replaced, moved] =
        [(); 4].map(|()| app.spawn(Script::new(|_| chatter("gone"))));
    app.entity(despawned).despawn();
    app.entity(removed).remove::<Script>();
    app.entity(replaced)
        .insert(Script::new(|_| chatter("same")));
    let real = Script::new(|_| chatter("real")).with_clock(Clock::Real);
    app.entity(moved).insert(real);
    app.update();
    assert_eq!(notes(), ["real", "same"]);
}

#[test]
fn one_that_was_taken_after_it_started_does_not_start_again() {
    let mut app = app();
    let first = app.spawn(Script::new(|_| chatter("run")));
    app.update();
    let script = app.entity(first).take::<Script>().unwrap();
    let second = app.spawn(script);
    app.update();
    assert_eq!(notes(), ["run"]);
    assert!(!has_script(&app, second));
}

#[test]
fn each_clone_of_its_entity_runs_a_cloneable_script_from_the_beginning() {
    let mut app = app();
    let script = Script::cloneable(|me| async move { chatter(&me.to_string()).await });
    let original = app.spawn(script.with_clock(Clock::Real));
    app.game_time().pause();
    app.update();
    let clone = app.entity(original).clone_and_spawn();
    let clone_of_clone = app.entity(clone).clone_and_spawn();
    app.entity(original).despawn();
    app.update();
    assert_eq!(
        notes(),
        [original, clone, clone_of_clone].map(|it| it.to_string())
    );
}

#[test]
fn cloning_one_that_is_not_cloneable_is_an_error_and_leaves_it_alone() {
    let mut app = lenient_app();
    let (script, line) = (Script::new(|_| chatter("run")), line!());
    let original = app.spawn((script, ScriptSpeed(2.0)));
    app.update();
    let clone = app.entity(original).clone_and_spawn();
    let error = one_error(&["Script::cloneable", &here(line)]);
    assert_eq!(error.severity(), Severity::Error);
    app.entity(clone).despawn();
    app.update();
    assert_eq!(notes(), ["run", "run"]);
}

#[test]
fn one_that_has_not_started_can_be_moved_to_another_entity() {
    let mut app = app();
    let (from, to) = (
        app.spawn(Script::new(|me| async move { note(me) })),
        app.spawn(()),
    );
    app.entity(from).move_components::<Script>(to);
    app.update();
    assert_eq!(notes(), [to.to_string()]);
}

#[test]
fn retain_spares_all_of_an_entitys_scripts_and_a_despawn_or_clear_still_ends_them() {
    let endings: [fn(EntityWorldMut); 2] = [|it| it.despawn(), |mut it| _ = it.clear()];
    for end in endings {
        let mut app = app();
        let entity = app.spawn((Script::new(|_| guarded("component")), Name::new("goblin")));
        app.entity(entity).run_script(|_| guarded("call"));
        app.update();
        app.entity(entity).retain::<Script>();
        app.update();
        assert_eq!((app.coroutines(), notes().len()), (2, 0));
        end(app.entity(entity));
        app.update();
        assert_eq!(notes(), ["component", "call"]);
    }
}

#[test]
fn in_a_world_without_the_plugin_it_waits_unstarted() {
    let mut scene = World::new();
    let template = scene.spawn(Script::new(|_| chatter("moved"))).id();
    scene.spawn(Script::new(|_| chatter("never"))).despawn();

    let mut app = App::new();
    app.spawn(Script::new(|_| chatter("older")));
    app.add_plugins((TimePlugin, CorotickPlugin));
    app.spawn(scene.entity_mut(template).take::<Script>().unwrap());
    app.update();
    assert_eq!(notes(), ["older", "moved"]);
}

#[test]
fn it_may_despawn_its_own_entity_and_stops_at_its_next_await() {
    let mut app = app();
    app.spawn(Script::new(|me| async move {
        let _guard = on_exit(move |world: &mut World| note(world.get_entity(me).is_ok()));
        with_world(|world| world.despawn(me));
        note("still here");
        next_frame().await;
        note("too far");
    }));
    app.frames(3);
    assert_eq!(notes(), ["still here", "false"]);
}

#[test]
fn guards_run_at_once_when_a_script_despawns_another() {
    let mut app = app();
    let victim = app.spawn(Script::new(|_| guarded("guard")));
    app.update();
    app.start(async move {
        with_world(|world| world.despawn(victim));
        note("after");
    });
    assert_eq!(notes(), ["guard", "after"]);
}

#[test]
fn guards_run_by_the_next_frame_in_any_kind_of_pause() {
    let pauses: [fn(&mut App, Entity); 3] = [
        |app, _| app.game_time().pause(),
        |app, entity| _ = app.entity(entity).insert(Disabled),
        |app, _| {
            app.configure_sets(Update, ScriptSystems.run_if(|| false));
            app.configure_sets(FixedUpdate, ScriptSystems.run_if(|| false));
        },
    ];
    for clock in CLOCKS {
        for pause in pauses {
            let mut app = app();
            let entity = app.spawn(Script::new(|_| guarded("guard")).with_clock(clock));
            app.update();
            pause(&mut app, entity);
            app.update();
            app.entity(entity).despawn();
            assert_eq!(app.frames_to_note(), 1);
        }
    }
}

#[test]
fn dropping_the_app_drops_the_scripts_and_runs_no_guard() {
    let (mut app, token) = (app(), Rc::new(()));
    let entity = app.spawn(Script::new(family));
    let hold = || {
        let token = Rc::clone(&token);
        async move {
            let _kept = (token, spawn(guarded("child")));
            guarded("parent").await;
        }
    };
    let script = hold();
    app.entity(entity).run_script(|_| script);
    app.start(hold());
    drop(app);
    assert_eq!(notes(), NOTHING);
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn two_apps_on_one_thread_keep_their_scripts_and_guards_apart() {
    let (mut first, mut second) = (app(), app());
    let entity = first.spawn(Script::new(|_| guarded("first")));
    first.update();
    first.entity(entity).despawn();
    second.start(chatter("second"));
    first.update();
    assert_eq!(notes(), ["second", "first"]);
}
