//! `despawned` and `run_on`.

use crate::support::*;

#[test]
fn despawned_sleeps_until_the_entity_is_gone_and_ends_at_once_afterwards() {
    let mut app = app();
    let boss = app.spawn((Name::new("boss"), Disabled));
    app.start(async move {
        let mut wait = std::pin::pin!(despawned(boss));
        std::future::poll_fn(|cx| {
            note("poll");
            wait.as_mut().poll(cx)
        })
        .await;
        despawned(boss).await;
        note("gone");
    });
    app.entity(boss).retain::<Name>();
    app.frames(5);
    assert_eq!(notes(), ["poll"]);
    app.entity(boss).clear();
    app.frames(2);
    assert!(!notes().contains(&"gone".into()));
    app.entity(boss).despawn();
    app.update();
    assert_eq!(notes(), ["poll", "gone"]);
}

#[test]
fn a_dropped_despawned_leaves_nothing_on_the_entity() {
    let mut app = app();
    let boss = app.spawn(Name::new("boss"));
    let census = |app: &mut App| (app.entities(), app.entity(boss).archetype().id());
    let before = census(&mut app);
    app.start(despawned(boss)).cancel();
    app.update();
    assert_eq!(census(&mut app), before);
}

async fn haggle(keeper: Entity) -> Result<usize> {
    let _guard = on_exit(|_: &mut World| note("over"));
    wait_seconds(1.0).await;
    note("deal");
    read_component(keeper, |name: &Name| name.len())
}

async fn note_toll(keeper: Entity) {
    match run_on(keeper, haggle).await {
        Ok(toll) => note(toll),
        Err(error) => note(error.to_string().contains("was despawned")),
    }
}

#[test]
fn run_on_gives_the_value_or_the_error_to_its_caller_alone() {
    let mut app = app();
    let (troll, nameless) = (app.spawn(Name::new("troll")), app.spawn(()));
    app.start(async move {
        note_toll(troll).await;
        note_toll(nameless).await;
        let borrowed = String::from("plain");
        run_on(troll, |_| async { note(&borrowed) }).await
    });
    app.frames(120);
    assert_eq!(
        notes(),
        ["deal", "over", "5", "deal", "over", "false", "plain"]
    );
}

#[test]
fn run_on_is_not_resumed_once_its_entity_is_gone_even_if_its_timer_is_due() {
    let mut app = app();
    let troll = app.spawn(Name::new("troll"));
    app.start(note_toll(troll));
    app.frames(59);
    app.entity(troll).despawn();
    app.update();
    assert_eq!(notes(), ["over", "true"]);
    app.start(note_toll(troll));
    assert_eq!(notes(), ["true"]);
}

#[test]
fn run_on_is_paused_skipped_and_cancelled_with_its_caller() {
    let mut app = app();
    let troll = app.spawn(Name::new("troll"));
    let hero = app.spawn(Script::new(move |_| note_toll(troll)));
    app.update();
    app.entity(hero).insert(Disabled);
    app.frames(100);
    app.entity(hero).despawn();
    app.update();
    assert_eq!(notes(), ["over"]);

    app.start(async move {
        current_scope().skip();
        note_toll(troll).await;
    });
    assert_eq!(notes(), ["deal", "over", "5"]);
}
