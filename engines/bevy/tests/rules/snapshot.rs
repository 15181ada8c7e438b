use bevy_corotick::corotick::Snapshot;

use crate::support::*;

#[test]
fn scopes_are_named_after_their_entities_and_clocks() {
    let mut app = app();
    let (script, line) = (Script::new(|_| alarm("ring")), line!());
    let goblin = app.spawn((script.with_clock(Clock::Fixed), Name::new("goblin")));
    let nameless = app.spawn(());
    app.entity(nameless).run_script(|_| alarm("ring"));
    app.update();

    let snapshot = snapshot(app.world());
    let places = snapshot.coroutines().iter().map(|coroutine| {
        let scope = snapshot.scope(coroutine.scope()).unwrap();
        let clock = snapshot.scope(scope.parent().unwrap()).unwrap();
        assert_eq!(scope.created_at(), coroutine.spawned_at());
        assert_eq!(scope.created_at().file(), file!());
        let (clock, name) = (clock.name().unwrap(), scope.name().unwrap());
        format!("{clock}, {name}, {}", scope.created_at().line() - line)
    });
    let expected = [
        format!("virtual, {nameless}, 3"),
        format!("fixed, {goblin} (goblin), 0"),
    ];
    assert_eq!(Vec::from_iter(places), expected);
    assert!(snapshot.to_string().contains("goblin"));
}

#[derive(Message, EntityEvent, Clone)]
struct Ping(Entity);

#[test]
fn every_wait_has_the_users_own_line() {
    let mut app = app();
    app.add_message::<Ping>();
    app.spawn(Script::new(|me| async move {
        spawn(note_end(messages::<Ping>()));
        spawn(note_end(events::<Ping>()));
        spawn(note_end(entity_events::<Ping>(me)));
        spawn(note_end(changes::<Name>(me)));
        spawn(poll_system(|| None::<()>, ()));
        spawn(despawned(me));
        spawn(run_on(me, |_| std::future::pending::<()>()));
        #[cfg(feature = "state")]
        spawn(wait_state(crate::states::Screen::Game));
    }));
    app.update();

    let snapshot = snapshot(app.world());
    let expected = if cfg!(feature = "state") { 8 } else { 7 };
    assert_eq!(snapshot.coroutines().len(), expected, "{snapshot}");
    for coroutine in snapshot.coroutines() {
        assert!(!coroutine.waits().is_empty());
        for wait in coroutine.waits() {
            let site = wait.location().unwrap();
            assert_eq!(
                (site.file(), site.line()),
                (file!(), coroutine.spawned_at().line())
            );
        }
    }
}

async fn note_end<T: Clone>(mut stream: ScriptStream<T>) {
    note(stream.next().await.is_none());
}

#[test]
fn it_works_inside_a_script_and_covers_all_clocks() {
    let mut app = app();
    app.spawn(Script::new(|_| alarm("ring")).with_clock(Clock::Real));
    app.start(async {
        let snapshot: Snapshot = with_world(|world| snapshot(world));
        note(snapshot.coroutines().len());
    });
    assert_eq!(notes(), ["2"]);
}
