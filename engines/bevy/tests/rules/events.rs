use std::future::poll_fn;

use futures::StreamExt;

use crate::support::*;

#[derive(Event, Clone, Debug)]
struct E(#[expect(dead_code, reason = "it is printed")] u32);

#[derive(EntityEvent, Clone)]
#[entity_event(propagate, auto_propagate)]
struct Hit {
    entity: Entity,
    damage: u32,
}

impl std::fmt::Debug for Hit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.damage.fmt(f)
    }
}

fn hit(app: &mut App, entity: Entity, damage: u32) {
    app.world_mut().trigger(Hit { entity, damage });
}

fn watch(app: &mut App, entity: Entity) -> ScriptHandle {
    app.start(async move { note_all(entity_events::<Hit>(entity)).await })
}

#[test]
fn each_stream_hears_all_from_its_own_call() {
    app().start(async {
        // `with` applies no commands, which must make no difference.
        let trigger = |number| with(|world: &mut World| world.trigger(E(number)));
        trigger(0);
        let first = events::<E>();
        trigger(1);
        let second = events::<E>();
        with_world(|world| world.trigger(E(2)));
        spawn(note_all(first));
        spawn(note_all(second));
    });
    assert_eq!(notes(), ["E(1)", "E(2)", "E(2)"]);
}

#[test]
fn an_event_from_a_script_is_heard_in_the_same_run() {
    let mut app = app();
    app.start(async { note_all(events::<E>()).await });
    app.start(async { system(|mut commands: Commands| commands.trigger(E(1)), ()) });
    assert_eq!(notes(), ["E(1)"]);
}

#[test]
fn none_is_lost_in_a_pause() {
    let mut app = app();
    app.start(async { note_all(events::<E>()).await });
    app.game_time().pause();
    for number in 0..3 {
        app.world_mut().trigger(E(number));
        app.frames(5);
    }
    assert_eq!(notes(), NOTHING);
    app.game_time().unpause();
    app.update();
    assert_eq!(notes(), ["E(0)", "E(1)", "E(2)"]);
}

#[test]
fn a_listener_is_not_polled_between_events() {
    let mut app = app();
    app.spawn(Script::new(|me| {
        let (mut all, mut own) = (events::<E>(), entity_events::<Hit>(me));
        poll_fn(move |cx| {
            note("poll");
            assert!(all.poll_next_unpin(cx).is_pending());
            own.poll_next_unpin(cx).map(drop)
        })
    }));
    app.frames(20);
    assert_eq!(notes(), ["poll"]);
}

#[test]
fn lifecycle_events_can_be_heard() {
    let mut app = app();
    app.start(async {
        let entity = events::<Add<Name>>().next().await.unwrap().entity;
        note(entity);
        let mut removals = entity_events::<Remove<Name>>(entity);
        note(removals.next().await.is_some());
        note(removals.next().await.is_some());
    });
    app.spawn(ScriptSpeed(1.0));
    let named = app.spawn(Name::new("named"));
    app.update();
    app.entity(named).despawn();
    app.update();
    assert_eq!(notes(), [&named.to_string(), "true", "false"]);
}

#[test]
fn an_entity_stream_hears_only_what_reaches_its_entity() {
    let mut app = app();
    let (target, stranger) = (app.spawn(()), app.spawn(()));
    let child = app.spawn(ChildOf(target));
    watch(&mut app, target);
    hit(&mut app, target, 1);
    hit(&mut app, stranger, 2);
    hit(&mut app, child, 3);
    app.update();
    assert_eq!(notes(), ["1", "3"]);
}

#[test]
fn an_entity_stream_gives_what_it_has_and_then_ends_with_its_entity() {
    let mut app = app();
    let target = app.spawn(());
    watch(&mut app, target);
    hit(&mut app, target, 1);
    app.entity(target).despawn();
    app.update();
    assert_eq!(notes(), ["1", "end"]);
    watch(&mut app, target);
    assert_eq!(notes(), ["end"]);
}

#[test]
fn dropping_one_stream_leaves_the_others() {
    let mut app = app();
    let (first, second) = (app.spawn(()), app.spawn(()));
    let [a, _, c] = [first, first, second].map(|entity| watch(&mut app, entity));
    a.cancel();
    c.cancel();
    app.frames(3);
    hit(&mut app, first, 1);
    hit(&mut app, second, 2);
    app.update();
    assert_eq!(notes(), ["1"]);
}

#[test]
fn dropped_streams_leave_nothing_even_while_scripts_are_gated_off() {
    let mut app = app();
    let (target, doomed) = (app.spawn(()), app.spawn(()));
    let census = |app: &mut App| (app.entities(), app.entity(target).archetype().id());
    let before = census(&mut app);
    let handle = app.start(async move {
        let _all = events::<E>();
        let _each = [target, target, doomed].map(entity_events::<Hit>);
        wait_seconds(9.0).await;
    });
    assert_eq!(app.entities(), before.0 + 2);
    app.configure_sets(Update, ScriptSystems.run_if(|| false));
    app.configure_sets(FixedUpdate, ScriptSystems.run_if(|| false));
    app.entity(doomed).despawn();
    handle.cancel();
    app.update();
    assert_eq!(census(&mut app), (before.0 - 1, before.1));
}

#[test]
fn a_stream_can_be_opened_again_after_the_last_was_dropped() {
    let mut app = app();
    let target = app.spawn(());
    for frames_between in [0, 1, 3] {
        let handle = watch(&mut app, target);
        hit(&mut app, target, 1);
        app.update();
        assert_eq!(notes(), ["1"]);
        handle.cancel();
        app.frames(frames_between);
    }
}

#[test]
fn streams_survive_a_game_that_despawns_their_observer() {
    let mut app = app();
    app.start(async { note_all(events::<E>()).await });
    let world = app.world_mut();
    let mut observers = world.query_filtered::<Entity, With<Observer>>();
    for observer in Vec::from_iter(observers.iter(world)) {
        world.despawn(observer);
    }
    app.update();
    app.world_mut().trigger(E(1));
    app.update();
    assert_eq!(notes(), ["E(1)"]);
}

#[test]
fn a_hit_interrupts_an_attack() {
    let mut app = app();
    let enemy = app.spawn(Script::new(|me| async move {
        let mut hits = entity_events::<Hit>(me);
        loop {
            if unless(hits.next(), alarm("strike")).await.is_none() {
                system(|In(_): In<Entity>| note("stagger"), me);
                wait_seconds(0.5).await;
            }
        }
    }));
    app.frames(50);
    hit(&mut app, enemy, 1);
    app.update();
    assert_eq!(notes(), ["stagger"]);
    assert_eq!(app.frames_to_note(), 90);
}

#[test]
fn an_entitys_stream_outlasts_retain() {
    let mut app = app();
    let target = app.spawn(Name::new("barrel"));
    watch(&mut app, target);
    app.entity(target).retain::<Name>();
    hit(&mut app, target, 1);
    app.update();
    assert_eq!(notes(), ["1"]);
}

#[derive(Event, Clone, Debug)]
enum Nth {
    First,
    Second,
}

#[test]
fn an_event_does_not_overtake_one_that_was_triggered_on_another_thread() {
    let mut app = app();
    app.start(async { note_all(events::<Nth>()).await });
    let world = app.world_mut();
    std::thread::scope(|scope| _ = scope.spawn(|| world.trigger(Nth::First)));
    world.trigger(Nth::Second);
    app.update();
    assert_eq!(notes(), ["First", "Second"]);
}

#[test]
fn a_stream_gets_the_event_that_kills_its_entity_whatever_else_is_waiting() {
    #[derive(EntityEvent, Clone)]
    struct Fatal(Entity);

    let kill = |on: On<Fatal>, mut commands: Commands| commands.entity(on.0).despawn();
    for (is_killer_older, has_new_script) in
        [(true, true), (true, false), (false, true), (false, false)]
    {
        let mut app = app();
        let victim = app.spawn(());
        if is_killer_older {
            app.add_observer(kill);
        }
        app.start(async move {
            let mut blows = entity_events::<Fatal>(victim);
            note(blows.next().await.is_some());
            note(blows.next().await.is_some());
        });
        if !is_killer_older {
            app.add_observer(kill);
        }
        if has_new_script {
            app.spawn(Script::new(|_| async {}));
        }
        app.world_mut().trigger(Fatal(victim));
        app.update();
        assert_eq!(notes(), ["true", "false"]);
    }
}

#[test]
fn a_script_that_has_just_spawned_another_still_wakes_a_listener_in_the_same_run() {
    let mut app = app();
    app.start(async { note_all(events::<Nth>()).await });
    app.start(async {
        with_world(|world| {
            world.spawn(Script::new(|_| async {}));
            world.trigger(Nth::First);
        });
    });
    assert_eq!(notes(), ["First"]);
}

#[test]
fn an_event_straight_after_the_game_has_despawned_all_observers_is_heard() {
    let mut app = app();
    app.start(async { note_all(events::<Nth>()).await });
    app.world_mut().despawn_all::<With<Observer>>();
    app.world_mut().trigger(Nth::First);
    app.update();
    assert_eq!(notes(), ["First"]);
}
