use crate::support::*;

#[derive(Message, EntityEvent, Clone)]
struct Ping(Entity);

#[derive(Component)]
struct Walked(f32);

/// Checks that a skipped scene plays at normal speed for as long as it awaits `wait`, and no longer.
#[track_caller]
fn is_not_hurried<F: Future + 'static>(wait: fn(Entity) -> F) {
    for has_engine in [false, true] {
        let mut app = app_with(|app| {
            app.add_message::<Ping>();
            #[cfg(feature = "state")]
            crate::states::add_states(app);
            #[cfg(feature = "input")]
            app.init_resource::<bevy_input::ButtonInput<u8>>();
        });
        app.spawn(Script::new(move |me| async move {
            match has_engine {
                true => current_scope().skip_with(|_: &mut World, _| {}),
                false => current_scope().skip(),
            }
            assert!(timeout(0.5, wait(me)).await.is_err());
            wait_seconds(10.0).await;
            note("over");
        }));
        app.update();
        assert_eq!(app.frames_to_note(), 30);
    }
}

#[test]
fn no_wait_on_bevy_is_hurried() {
    is_not_hurried(|_| async { messages::<Ping>().next().await });
    is_not_hurried(|_| async { events::<Ping>().next().await });
    is_not_hurried(|me| async move { entity_events::<Ping>(me).next().await });
    is_not_hurried(|me| async move { changes::<Name>(me).next().await });
    is_not_hurried(|_| futures::StreamExt::count(messages::<Ping>()));
    is_not_hurried(|_| poll_system(|| None::<()>, ()));
    is_not_hurried(despawned);
    is_not_hurried(|_| wait_phase(Phase::new("never")));
    #[cfg(feature = "state")]
    is_not_hurried(|_| wait_state(crate::states::Screen::Game));
    #[cfg(feature = "input")]
    is_not_hurried(|_| just_pressed(1_u8));
    #[cfg(feature = "input")]
    is_not_hurried(|_| just_released(1_u8));
}

#[cfg(feature = "state")]
#[test]
fn enter_state_is_not_hurried() {
    let mut app = app_with(crate::states::add_states);
    app.start(async {
        current_scope().skip_with(|_: &mut World, _| {});
        note(
            timeout(1.0, enter_state(crate::states::Screen::Game))
                .await
                .is_ok(),
        );
    });
    app.update();
    assert_eq!(notes(), ["true"]);
}

#[test]
fn a_stream_that_is_no_longer_awaited_does_not_hold_a_skip_back() {
    let mut app = app();
    app.start(async {
        let mut pings = events::<Ping>();
        timeout(0.0, pings.next()).await.ok();
        current_scope().skip();
        alarm("over").await;
    });
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn extra_frames_are_as_long_as_the_games() {
    let mut app = app();
    app.set_dt(Duration::from_millis(10));
    app.start(async {
        let start = frame();
        current_scope().skip();
        wait_seconds(10.0).await;
        note(frame() - start);
    });
    assert_eq!(notes(), ["1000"]);
}

#[test]
fn an_engine_runs_its_system_with_the_time_of_an_extra_frame() {
    fn walk(time: Res<Time>, mut walked: Single<&mut Walked>) {
        walked.0 += time.delta_secs();
    }
    let mut app = app();
    // A hitch, which the extra frames do not follow.
    app.set_dt(Duration::from_millis(200));
    let actor = app.spawn(Walked(0.0));
    app.start(async move {
        let start = frame();
        current_scope().skip_with(skip_engine(walk));
        wait_until(|| read_component(actor, |it: &Walked| it.0 > 1.99).unwrap()).await;
        note(frame() - start);
    });
    assert_eq!(notes(), ["120"]);
    assert_eq!(app.world().resource::<Time>().delta().as_millis(), 200);
}
