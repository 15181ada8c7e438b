use std::sync::Arc;

use crate::support::*;

#[derive(Message, Clone, Debug)]
struct M(#[expect(dead_code, reason = "it is printed")] u32);

fn listening_app(clock: Clock) -> App {
    let mut app = app();
    app.add_message::<M>();
    (app.world_mut()).run_script_on(clock, || note_all(messages::<M>()));
    app.update();
    app
}

#[test]
fn they_arrive_in_the_next_run_of_any_clock() {
    for clock in CLOCKS {
        let mut app = listening_app(clock);
        app.world_mut().write_message_batch([M(1), M(2)]);
        app.update();
        assert_eq!(notes(), ["M(1)", "M(2)"]);
        app.frames(3);
        assert_eq!(notes(), NOTHING);
    }
}

#[test]
fn a_system_before_the_set_is_heard_in_the_same_frame() {
    let mut app = listening_app(Clock::Virtual);
    let write = |mut writer: MessageWriter<M>| _ = writer.write(M(1));
    app.add_systems(Update, write.before(ScriptSystems));
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn each_stream_listens_from_its_own_call() {
    let mut app = app();
    app.add_message::<M>();
    app.start(async {
        let write = |number| with_world(|world| world.write_message(M(number)));
        write(0);
        let first = messages::<M>();
        write(1);
        let second = messages::<M>();
        write(2);
        wait_frames(5).await;
        spawn(note_all(first));
        spawn(note_all(second));
    });
    app.frames(5);
    assert_eq!(notes(), ["M(1)", "M(2)", "M(2)"]);
}

#[derive(Resource)]
struct Gate;

#[test]
fn none_is_lost_while_scripts_are_paused_or_gated_off() {
    let pauses: [fn(&mut App); 2] = [
        |app| app.game_time().pause(),
        |app| _ = app.insert_resource(Gate),
    ];
    for pause in pauses {
        let mut app = listening_app(Clock::Virtual);
        let is_open = || ScriptSystems.run_if(not(resource_exists::<Gate>));
        app.configure_sets(Update, is_open());
        app.configure_sets(FixedUpdate, is_open());
        pause(&mut app);
        for number in 0..10 {
            app.world_mut().write_message(M(number));
            app.update();
        }
        app.frames(5);
        assert_eq!(notes(), NOTHING);
        app.game_time().unpause();
        app.world_mut().remove_resource::<Gate>();
        app.update();
        assert_eq!(notes(), Vec::from_iter((0..10).map(|n| format!("M({n})"))));
    }
}

#[test]
fn a_lost_race_loses_no_value_and_it_is_a_futures_stream() {
    use futures::StreamExt;
    let mut app = app();
    app.add_message::<M>();
    app.start(async {
        let mut stream = messages::<M>();
        note(timeout(0.0, stream.next()).await.is_err());
        note(format!("{:?}", stream.take(2).collect::<Vec<_>>().await));
    });
    app.update();
    app.world_mut().write_message_batch([M(1), M(2)]);
    app.update();
    assert_eq!(notes(), ["true", "[M(1), M(2)]"]);
}

#[test]
fn a_dropped_stream_keeps_no_message() {
    #[derive(Message, Clone)]
    struct Token(#[expect(dead_code, reason = "it is counted")] Arc<()>);

    let (mut app, token) = (app(), Arc::new(()));
    app.add_message::<Token>();
    let handle = app.start(async {
        let _unread = messages::<Token>();
        wait_seconds(9.0).await;
    });
    app.world_mut().write_message(Token(Arc::clone(&token)));
    app.frames(4);
    assert_eq!(Arc::strong_count(&token), 2);
    handle.cancel();
    app.world_mut().write_message(Token(Arc::clone(&token)));
    app.frames(4);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn an_unregistered_message_is_named() {
    lenient_app().start(async { drop(messages::<M>()) });
    one_error(&["messages::M", "add_message"]);
}

#[test]
fn a_message_that_is_cleared_before_any_run_is_logged_once() {
    let mut app = listening_app(Clock::Virtual);
    for _ in 0..2 {
        app.world_mut().write_message(M(1));
        app.world_mut().resource_mut::<Messages<M>>().clear();
        app.update();
    }
    let logs = logs();
    assert!(
        logs.len() == 1 && logs[0].contains("messages::M"),
        "{logs:?}"
    );
}
