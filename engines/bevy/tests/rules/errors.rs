use std::num::ParseIntError;

use crate::support::*;

#[test]
fn a_script_may_return_nothing_never_or_a_result() {
    async fn endless(_: Entity) -> ! {
        loop {
            note("never");
            wait_seconds(1.0).await;
        }
    }
    let mut app = app();
    app.spawn(Script::new(|_| async { note("nothing") }));
    app.spawn(Script::new(endless));
    app.spawn(Script::new(|_| async {
        loop {
            note("inferred");
            wait_seconds(1.0).await;
        }
    }));
    app.spawn(Script::new(|_| async {
        note("7".parse::<u8>()?);
        Ok(())
    }));
    app.update();
    assert_eq!(notes(), ["nothing", "never", "inferred", "7"]);
}

#[test]
fn an_err_keeps_its_type_and_severity_and_gains_the_entity_and_line() {
    async fn parse(_: Entity) -> Result {
        "x".parse::<u8>().warn()?;
        Ok(())
    }
    let mut app = lenient_app();
    let (script, line) = (Script::new(parse), line!());
    let entity = app.spawn((script, Name::new("goblin")));
    app.update();
    let error = one_error(&["invalid digit", &format!("{entity} (goblin)"), &here(line)]);
    assert_eq!(error.severity(), Severity::Warning);
    assert!(error.is::<ParseIntError>());
    assert!(!app.entity(entity).contains::<Script>());
}

#[test]
fn every_form_reports_the_line_of_its_call() {
    async fn fail() -> Result {
        Err("no door".into())
    }
    let mut app = lenient_app();
    let (id, real) = (app.spawn(()), Clock::Real);
    let first_line = line!() + 2;
    let forms: [&dyn Fn(&mut World); 8] = [
        &|w| drop(w.run_script(fail)),
        &|w| drop(w.run_script_on(real, fail)),
        &|w| w.commands().run_script(fail),
        &|w| w.commands().run_script_on(real, fail),
        &|w| drop(w.entity_mut(id).run_script(|_| fail())),
        &|w| drop(w.entity_mut(id).run_script_on(real, |_| fail())),
        &|w| _ = w.commands().entity(id).run_script(|_| fail()),
        &|w| _ = w.commands().entity(id).run_script_on(real, |_| fail()),
    ];
    for (form, line) in forms.into_iter().zip(first_line..) {
        form(app.world_mut());
        app.update();
        let text = one_error(&["no door", &here(line)]).to_string();
        assert_eq!(text.contains(&format!("of {id}")), line >= first_line + 4);
    }
}

#[test]
fn after_a_panic_all_other_scripts_go_on() {
    async fn explode(_: Entity) {
        with_world(|_| panic!("boom"));
    }
    for clock in CLOCKS {
        let mut app = lenient_app();
        let (script, line) = (Script::new(explode), line!());
        let entity = app.spawn(script.with_clock(clock));
        app.spawn(Script::new(|_| chatter("on")).with_clock(clock));
        app.frames(2);
        let error = one_error(&["boom", &entity.to_string(), &here(line)]);
        assert_eq!(error.severity(), Severity::Panic);
        assert_eq!(notes(), ["on", "on"]);
        assert!(!app.entity(entity).contains::<Script>());
    }
}

#[test]
fn a_panic_is_blamed_on_the_entity_wherever_it_comes_from() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("boom");
        }
    }
    let scripts = [
        Script::new(|_| -> std::future::Ready<()> { panic!("boom") }),
        Script::new(|_| async { drop(spawn(async { drop(Bomb) })) }),
        Script::new(|_| async {
            let inner = new_scope();
            inner.spawn(async { drop(Bomb) }).await.ok();
        }),
        Script::new(|me| async move {
            with_world(|world| world.despawn(me));
            drop(Bomb);
        }),
        Script::new(|_| async {
            let _bomb = Bomb;
            wait_seconds(9.0).await;
        }),
        Script::new(|_| async {
            let _guard = on_exit(|_: &mut World| drop(Bomb));
            wait_seconds(9.0).await;
        }),
    ];
    for script in scripts {
        let mut app = lenient_app();
        let entity = app.spawn(script);
        app.update();
        app.world_mut().try_despawn(entity).ok();
        app.update();
        one_error(&["boom", &format!("the script of {entity} at {}", file!())]);
    }
}

#[test]
fn the_default_handler_stops_the_game() {
    let mut app = app();
    let entity = app.spawn(Script::new(|_| async { Err("no door".into()) }));
    let text = panic_text(|| app.update());
    assert!(text.contains(&format!("the script of {entity}")), "{text}");
    assert!(text.contains("no door"), "{text}");
}

#[test]
fn a_handler_that_panics_loses_no_other_error_and_no_script() {
    // Bevy catches the handler's panic, and hands it to the handler.
    let mut app = app_with(|app| {
        app.set_error_handler(|error, _| {
            assert!(!error.to_string().contains("no door"));
            note(error.to_string().contains("no key"));
        });
    });
    app.spawn(Script::new(|_| async { Err("no door".into()) }));
    app.spawn(Script::new(|_| async { Err("no key".into()) }));
    app.spawn(Script::new(|_| chatter("on")));
    app.frames(2);
    assert_eq!(notes(), ["on", "false", "true", "on"]);
}

#[test]
fn the_default_handler_lets_the_game_go_on_after_a_warning() {
    let mut app = app();
    let handle = app.start(async { Err("careful").warn() });
    assert!(handle.is_done());
}

#[test]
fn calls_inside_with_world_say_why_they_panic() {
    #[derive(Message, EntityEvent, Clone)]
    struct Ping(Entity);

    type Call = fn(Entity);
    let calls: &[(&str, Call)] = &[
        ("with_world", |_| with_world(|_| {})),
        ("system", |_| system(|| {}, ())),
        ("try_system", |_| try_system(|| {}, ()).unwrap()),
        ("poll_system", |_| drop(poll_system(|| Some(()), ()))),
        ("messages", |_| drop(messages::<Ping>())),
        ("events", |_| drop(events::<Ping>())),
        ("entity_events", |me| drop(entity_events::<Ping>(me))),
        ("with_component", |me| {
            drop(with_component(me, |_: &mut Name| ()))
        }),
        ("read_component", |me| drop(read_component(me, Name::clone))),
        ("changes", |me| drop(changes::<Name>(me))),
        #[cfg(feature = "state")]
        ("wait_state", |_| {
            drop(wait_state(crate::states::Screen::Menu))
        }),
        #[cfg(feature = "asset")]
        ("load_asset", |_| drop(load_asset::<()>("a"))),
        #[cfg(feature = "asset")]
        ("wait_asset", |_| {
            drop(wait_asset::<()>(&Default::default()))
        }),
    ];
    for &(name, call) in calls {
        let mut app = lenient_app();
        app.spawn(Script::new(
            move |me| async move { with_world(|_| call(me)) },
        ));
        app.update();
        one_error(&[
            &format!("`{name}` needs the `World`"),
            "inside `with_world`",
        ]);
    }
}

#[test]
fn calls_outside_a_script_say_why_they_panic() {
    assert!(panic_text(|| with_world(|_| {})).contains("call it in a script"));
    assert!(panic_text(real_delta).contains("inside a coroutine"));
}

#[test]
fn a_script_that_runs_the_scripts_is_told_so() {
    let mut app = lenient_app();
    app.start(async { with_world(|world| world.run_schedule(Last)) });
    let payload = one_error(&[]).take_payload().unwrap();
    let text = payload.downcast_ref::<String>().unwrap();
    assert!(text.contains("a script cannot run `Update`"), "{text}");
    app.start(chatter("on"));
    assert_eq!(notes(), ["on"]);
}

async fn warn_of(text: &'static str) -> Result {
    next_frame().await;
    Err(text).warn()
}

#[test]
fn a_childs_err_that_nobody_joins_goes_to_the_handler_once() {
    let line = line!() + 2;
    let parents = [
        Script::new(|_| async { drop(spawn(warn_of("lost"))) }),
        Script::new(|_| async {
            let _kept_and_never_joined = spawn(warn_of("lost"));
            wait_frames(3).await;
        }),
        Script::new(|_| async {
            let scene = new_scope();
            scene.spawn(warn_of("lost"));
            scene.wait_empty().await;
        }),
    ];
    for (index, parent) in parents.into_iter().enumerate() {
        let mut app = lenient_app();
        let entity = app.spawn(parent);
        app.frames(10);
        let error = one_error(&["lost", &format!("the script of {entity}")]);
        assert_eq!(error.severity(), Severity::Warning);
        assert!(
            index != 0
                || error
                    .to_string()
                    .contains(&format!("spawned at {}", here(line)))
        );
    }
}

#[test]
fn an_unjoined_err_is_reported_whatever_the_type_of_the_value() {
    async fn toll(is_open: bool) -> Result<u32> {
        Ok(is_open.then_some(5).ok_or("closed")?)
    }
    let mut app = lenient_app();
    app.start(async {
        spawn(toll(true));
        // An error of another type is an ordinary value, and may be dropped.
        spawn(async { Err::<u32, _>(String::from("no matter")) });
        assert!(spawn(toll(false)).await.unwrap().is_err());
    });
    assert!(errors().is_empty());
    let line = line!() + 1;
    app.start(async { drop(spawn(toll(false))) });
    let error = one_error(&["returned an `Err`", &format!("spawned at {}", here(line))]);
    assert_eq!(error.severity(), Severity::Error);
}

#[test]
fn a_childs_err_that_is_joined_goes_only_to_its_joiner_however_late() {
    let mut app = lenient_app();
    app.start(async {
        let late = spawn(warn_of("late"));
        note(spawn(warn_of("soon")).await.unwrap().is_err());
        wait_frames(3).await;
        note(late.await.unwrap().is_err());
    });
    app.frames(10);
    assert_eq!(notes(), ["true", "true"]);
    assert!(errors().is_empty());
}

#[test]
fn the_handle_of_a_script_that_returned_err_gives_an_err() {
    let mut app = lenient_app();
    app.start(async {
        let handle = with_world(|world| world.run_script(|| warn_of("no door")));
        note(
            handle
                .await
                .unwrap_err()
                .to_string()
                .contains("failed: no door"),
        );
    });
    app.frames(3);
    assert_eq!(notes(), ["true"]);
    assert_eq!(one_error(&["no door"]).severity(), Severity::Warning);
}

#[test]
fn a_panic_reaches_the_handler_with_its_payload() {
    async fn explode() {
        std::panic::panic_any(7_u8);
    }
    lenient_app().start(explode());
    let payload = one_error(&[]).take_payload().unwrap();
    assert_eq!(payload.downcast_ref::<u8>(), Some(&7));
}

#[test]
fn under_the_default_handler_a_panic_goes_on_unwinding_and_its_entity_is_logged() {
    let mut app = app();
    let entity = app.spawn(Script::new(|me| async move {
        assert_eq!(me, Entity::PLACEHOLDER, "boom");
    }));
    assert!(panic_text(|| app.update()).contains("boom"));
    assert!(logs().concat().contains(&format!("the script of {entity}")));
}
