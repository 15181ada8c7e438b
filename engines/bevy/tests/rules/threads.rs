use std::thread;

use bevy_ecs::system::RunSystemOnce;
use bevy_ecs::world::DeferredWorld;

use crate::support::*;

/// As a worker of Bevy's does with a system, but for certain on another thread.
pub fn elsewhere<R: Send>(app: &mut App, f: impl FnOnce(&mut World) -> R + Send) -> R {
    let world = app.world_mut();
    thread::scope(|threads| threads.spawn(|| f(world)).join().unwrap())
}

#[derive(EntityEvent, Clone, Debug)]
struct Poke(Entity);

#[test]
fn queries_over_the_components_work_on_any_thread() {
    let mut app = app();
    app.spawn((Script::new(|_| alarm("ring")), ScriptSpeed(1.0)));
    app.update();
    let inspect = |query: Single<(&Script, &mut ScriptSpeed)>| {
        let (script, mut speed) = query.into_inner();
        speed.0 = 2.0;
        format!("{script:?}")
    };
    let text = elsewhere(&mut app, |world| world.run_system_once(inspect).unwrap());
    assert!(text.contains("Virtual") && text.contains(file!()), "{text}");
    assert_eq!(app.frames_to_note(), 30);
}

#[test]
fn scripts_can_be_started_from_any_thread() {
    let mut app = app();
    let start = |mut commands: Commands| {
        commands.run_script(|| chatter("world"));
        let mut entity = commands.spawn(Script::new(|_| chatter("component")));
        entity.run_script(|_| chatter("entity"));
    };
    elsewhere(&mut app, |world| world.run_system_once(start).unwrap());
    app.update();
    assert_eq!(notes(), ["world", "entity", "component"]);
}

#[test]
fn scripts_can_be_paused_and_ended_from_any_thread() {
    let mut app = app();
    let paused = app.spawn(Script::new(|_| chatter("run")));
    let removed = app.spawn(Script::new(|_| guarded("removed")));
    let despawned = app.spawn(Script::new(|_| guarded("despawned")));
    app.update();
    notes();
    elsewhere(&mut app, |world| {
        world.entity_mut(paused).insert(Disabled);
        world.entity_mut(removed).remove::<Script>();
        world.despawn(despawned);
    });
    app.update();
    assert_eq!(notes(), ["removed", "despawned"]);
}

#[test]
fn events_from_any_thread_arrive_in_order() {
    let mut app = app();
    let target = app.spawn(());
    app.start(async move { note_all(entity_events::<Poke>(target)).await });
    let poke = move |mut world: DeferredWorld| world.trigger(Poke(target));
    elsewhere(&mut app, |world| {
        world.run_system_once(poke).unwrap();
        world.flush();
    });
    app.entity(target).despawn();
    app.update();
    assert_eq!(notes(), [&format!("Poke({target})"), "end"]);
}

#[test]
fn a_script_can_await_a_task_on_another_thread() {
    let mut app = app();
    let (sender, answer) = futures::channel::oneshot::channel();
    app.start(async { note(answer.await.unwrap()) });
    thread::spawn(|| sender.send(42)).join().unwrap().unwrap();
    app.update();
    assert_eq!(notes(), ["42"]);
}

#[test]
fn it_all_works_under_the_parallel_executor() {
    let mut app = app_with(|app| _ = app.add_plugins(TaskPoolPlugin::default()));
    let spawner = |mut commands: Commands| {
        commands.spawn(Script::new(|me| async move {
            let _guard = on_exit(|_: &mut World| note("gone"));
            entity_events::<Poke>(me).next().await;
            with_world(|world| world.despawn(me));
        }));
    };
    let poker = |scripts: Query<(Entity, &Script)>, mut commands: Commands| {
        scripts
            .iter()
            .for_each(|(entity, _)| commands.trigger(Poke(entity)));
    };
    app.add_systems(PreUpdate, (spawner, spawner, spawner));
    app.add_systems(PostUpdate, (poker, poker));
    app.frames(11);
    assert_eq!(notes().len(), 30);
}
