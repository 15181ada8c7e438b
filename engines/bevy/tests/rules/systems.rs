use bevy_ecs::system::{SystemParam, SystemParamValidationError};

use crate::support::*;

#[derive(Component)]
struct Boss;

#[derive(Component)]
struct Health(u32);

#[derive(Message)]
struct Score(u32);

fn count(mut calls: Local<u32>) -> u32 {
    *calls += 1;
    *calls
}

fn needs_boss(_: Single<&Boss>) {}

#[test]
fn a_system_runs_at_once_with_its_input_and_commands() {
    fn summon(In(name): In<&'static str>, mut commands: Commands) -> Entity {
        commands.spawn(Name::new(name)).id()
    }
    fn double(InMut(number): InMut<u32>) {
        *number *= 2;
    }
    app().start(async {
        let imp = system(summon, "imp");
        note(with_world(|world| world.get::<Name>(imp).unwrap().clone()));
        let mut number = 4;
        system(double, &mut number);
        note(number);
    });
    assert_eq!(notes(), ["imp", "8"]);
}

#[test]
fn a_system_is_cached_and_its_callers_share_its_locals() {
    let mut app = app();
    app.start(async { note(system(count, ())) });
    app.start(async { note(try_system(count, ()).unwrap()) });
    assert_eq!(notes(), ["1", "2"]);
}

#[test]
fn with_world_applies_what_observers_have_queued() {
    #[derive(Event)]
    struct Summon;
    let mut app = app();
    app.add_observer(|_: On<Summon>, mut commands: Commands| _ = commands.spawn(Boss));
    app.start(async {
        with_world(|world| world.trigger(Summon));
        note(system(|bosses: Query<&Boss>| bosses.count(), ()));
    });
    assert_eq!(notes(), ["1"]);
}

fn fails() -> Result {
    Err("no ammo").info()
}

#[test]
fn system_ends_its_script_on_a_failure_or_a_skip_and_names_the_system() {
    let mut app = lenient_app();
    app.start(async {
        let () = system(fails, ());
    });
    assert_eq!(
        one_error(&["systems::fails", "no ammo"]).severity(),
        Severity::Info
    );
    app.start(async { system(needs_boss, ()) });
    one_error(&["systems::needs_boss", "No matching entities"]);
}

#[test]
fn try_system_gives_the_error_as_it_was() {
    let mut app = lenient_app();
    app.start(async {
        let skip = try_system(needs_boss, ()).unwrap_err();
        note(
            skip.downcast_ref::<SystemParamValidationError>()
                .unwrap()
                .skipped,
        );
        let () = try_system(fails, ())?;
        Ok(())
    });
    assert_eq!(notes(), ["true"]);
    assert_eq!(one_error(&["no ammo"]).severity(), Severity::Info);
}

fn fragile(In(is_dropped): In<bool>) {
    assert!(!is_dropped, "shattered");
    note("whole");
}

#[test]
fn a_system_that_has_panicked_works_again() {
    let mut app = lenient_app();
    for _ in 0..2 {
        app.start(async { system(fragile, true) });
        one_error(&["shattered"]);
        app.start(async { system(fragile, false) });
        assert_eq!((notes().len(), errors().len()), (1, 0));
    }
}

fn nth_call(In((name, goal)): In<(String, u32)>, mut calls: Local<u32>) -> Option<String> {
    *calls += 1;
    (*calls == goal).then_some(name)
}

async fn note_nth_call(name: &str, goal: u32) {
    let start = frame();
    let name = poll_system(nth_call, (name.to_owned(), goal)).await;
    note(format!("{name} after {}", frame() - start));
}

#[test]
fn poll_system_runs_at_once_and_then_once_a_frame_with_its_own_locals() {
    let mut app = app();
    let entities = app.entities();
    app.start(async {
        spawn(note_nth_call("a", 1));
        spawn(note_nth_call("b", 4));
        spawn(note_nth_call("c", 4));
    });
    app.frames(3);
    assert_eq!(notes(), ["a after 0", "b after 3", "c after 3"]);
    assert_eq!(app.entities(), entities);
}

#[test]
fn poll_systems_do_not_share_readers() {
    fn read(mut scores: MessageReader<Score>) -> Option<u32> {
        scores.read().next().map(|score| score.0)
    }
    let mut app = app();
    app.add_message::<Score>();
    for _ in 0..2 {
        app.start(async { note(poll_system(read, ()).await) });
    }
    app.world_mut().write_message(Score(9));
    app.update();
    assert_eq!(notes(), ["9", "9"]);
}

#[test]
fn for_poll_system_a_skip_is_none_and_commands_are_applied() {
    fn slay(boss: Single<Entity, With<Boss>>, mut commands: Commands) -> Option<Entity> {
        commands.entity(*boss).despawn();
        Some(*boss)
    }
    let mut app = app();
    app.start(async {
        let boss = poll_system(slay, ()).await;
        note(with_world(|world| world.get_entity(boss).is_ok()));
    });
    app.frames(3);
    app.spawn(Boss);
    app.update();
    assert_eq!(notes(), ["false"]);
}

#[test]
fn a_poll_system_that_fails_ends_its_script() {
    let mut app = lenient_app();
    let unregistered = |_: MessageReader<Score>| Some(());
    let handle = app.start(poll_system(unregistered, ()));
    one_error(&["Message not initialized", file!()]);
    assert_eq!(handle.status(), Status::Panicked);
}

#[test]
fn change_detection_is_each_scripts_own() {
    fn is_hurt(In(me): In<Entity>, hurt: Query<(), Changed<Health>>) -> bool {
        hurt.contains(me)
    }
    let mut app = app();
    let brain = |me| async move {
        loop {
            if system(is_hurt, me) {
                note("ouch");
            }
            next_frame().await;
        }
    };
    // More scripts than the cache holds before it first forgets those that have ended.
    let enemies = [(); 20].map(|()| app.spawn((Health(9), Script::new(brain))));
    for _ in 0..2 {
        app.frames(3);
        assert_eq!(notes().len(), 20);
        for enemy in enemies {
            app.entity(enemy).get_mut::<Health>().unwrap().0 -= 1;
        }
    }
}

#[test]
fn readers_in_a_system_are_each_scripts_own() {
    let mut app = app();
    app.add_message::<Score>();
    let boss = app.spawn(Boss);
    for _ in 0..2 {
        app.start(async {
            loop {
                let scores = system(|mut it: MessageReader<Score>| it.read().count(), ());
                let deaths = system(|mut it: RemovedComponents<Boss>| it.read().count(), ());
                if scores + deaths != 0 {
                    note(format!("{scores} {deaths}"));
                }
                next_frame().await;
            }
        });
    }
    app.world_mut().write_message(Score(1));
    app.entity(boss).despawn();
    app.frames(3);
    assert_eq!(notes(), ["1 1", "1 1"]);
}

#[test]
fn time_in_a_system_is_the_scripts_and_the_games_again_afterwards() {
    fn read(time: Res<Time>) -> Option<(f32, Duration)> {
        Some((time.delta_secs(), time.elapsed()))
    }
    async fn tell(_: Entity) {
        next_frame().await;
        let own: Option<_> = system(read, ());
        assert_eq!(own, Some(poll_system(read, ()).await));
        assert_eq!(own.unwrap().1, now());
        let game = with_world(|world| world.resource::<Time>().delta_secs());
        note(format!("{} {game}", own.unwrap().0));
    }
    let mut app = app();
    app.set_dt(Duration::from_millis(125));
    app.spawn((Script::new(tell), ScriptSpeed(0.5)));
    app.frames(2);
    app.game_time().pause();
    app.spawn(Script::new(tell).with_clock(Clock::Real));
    app.frames(2);
    assert_eq!(notes(), ["0.0625 0.125", "0.125 0"]);
}

#[test]
fn a_system_that_panics_leaves_the_games_time_as_it_was() {
    let mut app = lenient_app();
    app.spawn((
        Script::new(|_| async { system(fragile, true) }),
        ScriptSpeed(0.5),
    ));
    app.update();
    one_error(&["shattered"]);
    assert_eq!(app.world().resource::<Time>().delta(), FRAME);
}

#[test]
fn a_skip_in_try_system_is_as_silent_as_in_a_schedule() {
    let handle = app().start(async { try_system(needs_boss, ()) });
    assert!(handle.is_done());
}

#[test]
fn a_warning_in_poll_system_keeps_its_severity_and_the_wait_goes_on() {
    fn third_time_lucky(mut calls: Local<u32>) -> Result<Option<()>> {
        *calls += 1;
        (*calls == 3).then_some(Some(())).ok_or("not yet").warn()
    }
    let mut app = lenient_app();
    let entity = app.spawn(Script::new(|_| async {
        let () = poll_system(third_time_lucky, ()).await;
        note("done");
    }));
    for _ in 0..2 {
        app.update();
        let error = one_error(&["not yet", "third_time_lucky", &entity.to_string()]);
        assert_eq!(error.severity(), Severity::Warning);
    }
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn poll_system_ends_only_on_messages_from_the_call_on() {
    fn read(mut scores: MessageReader<Score>) -> Option<u32> {
        scores.read().next().map(|score| score.0)
    }
    let mut app = app();
    app.add_message::<Score>();
    app.game_time().pause();
    for _ in 0..600 {
        app.world_mut().write_message(Score(0));
        app.update();
    }
    app.world_mut().run_script_on(Clock::Real, || async {
        note(poll_system(read, ()).await);
        let built_early = poll_system(read, ());
        with_world(|world| world.write_message(Score(2)));
        note(built_early.await);
    });
    app.frames(3);
    assert_eq!(notes(), NOTHING);
    app.world_mut().write_message(Score(1));
    app.update();
    assert_eq!(notes(), ["1", "2"]);
}

#[test]
fn a_poll_system_that_reads_messages_may_end_at_once_for_another_reason() {
    fn look(scores: MessageReader<Score>, new: Query<(), Added<Boss>>) -> Option<()> {
        (!scores.is_empty() || !new.is_empty()).then_some(())
    }
    let mut app = app();
    app.add_message::<Score>().spawn(Boss);
    assert!(app.start(poll_system(look, ())).is_done());
}

#[test]
fn the_runs_that_pass_old_messages_take_no_time() {
    fn half_a_second(_: MessageReader<Score>, time: Res<Time>, mut sum: Local<f32>) -> Option<()> {
        *sum += time.delta_secs();
        (*sum >= 0.5).then(|| note("over"))
    }
    let mut app = app();
    app.add_message::<Score>()
        .set_dt(Duration::from_millis(125));
    app.start(poll_system(half_a_second, ()));
    assert_eq!(app.frames_to_note(), 3);
}

fn pay(mut scores: MessageReader<Score>, mut commands: Commands) -> Option<()> {
    let score = scores.read().next()?;
    commands.spawn(Health(score.0));
    Some(())
}

fn paid(app: &mut App) -> Vec<u32> {
    let mut query = app.world_mut().query::<&Health>();
    query.iter(app.world()).map(|it| it.0).collect()
}

#[test]
fn a_poll_system_may_read_messages_and_change_the_world() {
    let mut app = app();
    app.add_message::<Score>();
    let handle = app.start(poll_system(pay, ()));
    app.frames(3);
    assert!(!handle.is_done());
    app.world_mut().write_message(Score(7));
    app.update();
    assert!(handle.is_done());
    assert_eq!((paid(&mut app), logs()), (vec![7], vec![]));
}

#[test]
fn one_that_acts_on_an_old_message_acts_once_and_is_logged_once() {
    let mut app = app();
    app.add_message::<Score>()
        .world_mut()
        .write_message(Score(7));
    let line = line!() + 2;
    for _ in 0..2 {
        let wait = poll_system(pay, ());
        app.world_mut().run_script(|| wait);
    }
    app.frames(3);
    assert_eq!(paid(&mut app), [7, 7]);
    let logs = logs();
    assert!(logs.len() == 1 && logs[0].contains(&here(line)), "{logs:?}");
}

#[derive(SystemParam)]
struct Inbox<'w, 's>(MessageReader<'w, 's, Score>);

#[test]
fn a_reader_inside_a_struct_is_each_scripts_own_and_passes_old_messages() {
    fn read(inbox: Option<Inbox>) -> Option<u32> {
        Some(inbox?.0.read().next()?.0)
    }
    let mut app = app();
    app.add_message::<Score>()
        .world_mut()
        .write_message(Score(1));
    for _ in 0..2 {
        app.world_mut().run_script(|| async {
            let seen: Option<u32> = system(read, ());
            note(format!("{seen:?}"));
            let next: u32 = poll_system(read, ()).await;
            note(next);
        });
    }
    app.update();
    assert_eq!(notes(), ["Some(1)", "Some(1)"]);
    app.world_mut().write_message(Score(2));
    app.update();
    assert_eq!(notes(), ["2", "2"]);
}

#[test]
fn callers_share_the_locals_of_a_system_that_only_resembles_a_reader() {
    #[derive(SystemParam)]
    struct Counter<'w, 's>(Local<'s, u32>, Res<'w, Time>);

    fn in_a_struct(mut counter: Counter) -> u32 {
        *counter.0 += u32::from(!counter.1.delta().is_zero());
        *counter.0
    }
    fn without_a_cursor(_: Option<Res<Messages<Score>>>, mut count: Local<u32>) -> Health {
        *count += 1;
        Health(*count)
    }
    let mut app = app();
    app.add_message::<Score>();
    for _ in 0..2 {
        app.start(async {
            note(system(in_a_struct, ()));
            note(system(without_a_cursor, ()).0);
        });
    }
    assert_eq!(notes(), ["1", "1", "2", "2"]);
}
