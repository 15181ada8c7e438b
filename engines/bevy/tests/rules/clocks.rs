use crate::support::*;

#[test]
fn a_second_is_60_frames_or_64_fixed_steps() {
    for (clock, expected) in CLOCKS.into_iter().zip(["60", "60", "64"]) {
        // Wherever in a frame the fixed steps fall.
        for head_start in 0..16 {
            let mut app = app();
            app.frames(head_start);
            app.world_mut().run_script_on(clock, || async {
                let start = frame();
                wait_seconds(1.0).await;
                note(frame() - start);
            });
            app.frames(63);
            assert_eq!(notes(), [expected], "{clock:?}");
        }
    }
}

fn follows<T: Copy + Default + Send + Sync + 'static>(clock: Clock) -> usize {
    let mut app = app();
    app.world_mut().run_script_on(clock, || async {
        let first = frame();
        for run in 0.. {
            let time = with_world(|world| *world.resource::<Time<T>>());
            assert_eq!((now(), frame()), (time.elapsed(), first + run));
            assert!((delta() - time.delta_secs()).abs() <= time.delta_secs() * f32::EPSILON);
            note("run");
            next_frame().await;
        }
    });
    // 400 ms is more than the virtual clock takes at once.
    for (millis, speed) in [
        (7, 1.0),
        (0, 1.0),
        (400, 1.0),
        (33, 0.5),
        (50, 3.0),
        (9, 0.0),
    ] {
        app.game_time().set_relative_speed(speed);
        app.set_dt(Duration::from_millis(millis));
        app.frames(10);
    }
    notes().len()
}

#[test]
fn now_delta_and_frame_follow_each_clock() {
    assert_eq!(follows::<Real>(Clock::Real), 60);
    assert_eq!(follows::<Virtual>(Clock::Virtual), 50);
    // 4.235 s of virtual time.
    assert_eq!(follows::<Fixed>(Clock::Fixed), 271);
}

#[test]
fn fixed_scripts_run_first_then_real_then_virtual() {
    let mut app = app();
    app.set_dt(STEP * 2);
    app.spawn(Script::new(|_| chatter("virtual")));
    app.spawn(Script::new(|_| chatter("real")).with_clock(Clock::Real));
    app.spawn(Script::new(|_| chatter("fixed")).with_clock(Clock::Fixed));
    for _ in 0..2 {
        app.update();
        assert_eq!(notes(), ["fixed", "fixed", "real", "virtual"]);
    }
}

#[test]
fn only_real_scripts_run_while_the_game_is_paused() {
    let mut app = app();
    app.spawn(Script::new(|_| chatter("real")).with_clock(Clock::Real));
    app.spawn(Script::new(|_| chatter("fixed")).with_clock(Clock::Fixed));
    app.spawn(Script::new(|_| chatter("virtual")));
    app.game_time().pause();
    app.frames(2);
    assert_eq!(notes(), ["real", "real"]);
    app.game_time().unpause();
    app.update();
    assert_eq!(notes(), ["fixed", "real", "virtual"]);
}

#[test]
fn the_frame_in_which_the_game_is_paused_still_has_its_time() {
    let mut app = app();
    app.spawn(Script::new(|_| chatter("virtual")));
    app.world_mut().run_script_on(Clock::Real, || async {
        with_world(|world| world.resource_mut::<Time<Virtual>>().pause());
    });
    app.frames(3);
    assert_eq!(notes(), ["virtual"]);
}

#[test]
fn real_waits_follow_real_time_at_any_speed() {
    for clock in [Clock::Virtual, Clock::Real] {
        let mut app = app();
        app.game_time().set_relative_speed(0.1);
        let script = Script::new(|_| async {
            wait_real_seconds(1.0).await;
            note("done");
        });
        app.spawn((script.with_clock(clock), ScriptSpeed(3.0)));
        app.update();
        assert_eq!(app.frames_to_note(), 60);
    }
}

#[test]
fn a_real_wait_that_ends_in_a_pause_resumes_after_it() {
    let mut app = app();
    app.start(async {
        wait_real_seconds(1.0).await;
        note("done");
    });
    app.game_time().pause();
    app.frames(100);
    assert_eq!(notes(), NOTHING);
    app.game_time().unpause();
    assert_eq!(app.frames_to_note(), 1);
}

#[test]
fn a_real_wait_begun_in_the_fixed_step_of_a_long_frame_is_not_early() {
    let mut app = app();
    app.world_mut().run_script_on(Clock::Fixed, || async {
        wait_real_seconds(1.0).await;
        note("done");
    });
    app.set_dt(Duration::from_millis(200));
    app.update();
    app.set_dt(FRAME);
    assert_eq!(app.frames_to_note(), 60);
}

#[test]
fn real_delta_is_the_frames_on_every_clock() {
    let mut app = app();
    app.game_time().set_relative_speed(0.5);
    app.set_dt(Duration::from_millis(125));
    for clock in CLOCKS {
        (app.world_mut()).run_script_on(clock, || async {
            with_world(|_| note(bevy_corotick::corotick::real_delta()))
        });
    }
    app.update();
    assert_eq!(notes(), ["0.125"; 3]);
}

#[derive(Resource)]
struct Gate;

#[test]
fn time_stands_still_while_the_set_is_gated_off() {
    let mut app = app_with(|app| {
        let is_open = || ScriptSystems.run_if(not(resource_exists::<Gate>));
        app.configure_sets(Update, is_open());
        app.configure_sets(FixedUpdate, is_open());
    });
    for clock in CLOCKS {
        app.world_mut().run_script_on(clock, || alarm("own"));
    }
    app.start(async {
        wait_real_seconds(1.0).await;
        note("real");
    });
    app.insert_resource(Gate).frames(200);
    app.world_mut().remove_resource::<Gate>();
    app.frames(58);
    assert_eq!(notes(), NOTHING);
    app.frames(3);
    assert_eq!(notes().len(), 4);
}

#[test]
fn systems_can_be_ordered_around_the_set() {
    let around = || {
        let before = (|_: &mut World| note("before")).before(ScriptSystems);
        ((|_: &mut World| note("after")).after(ScriptSystems), before)
    };
    let mut app = app();
    app.add_systems(Update, around());
    app.add_systems(FixedUpdate, around());
    app.spawn(Script::new(|_| chatter("virtual")));
    app.spawn(Script::new(|_| chatter("fixed")).with_clock(Clock::Fixed));
    app.update();
    let expected = ["before", "fixed", "after", "before", "virtual", "after"];
    assert_eq!(notes(), expected);
}

#[test]
fn each_clock_can_be_gated_off_alone_and_its_time_then_stands_still() {
    for gated in CLOCKS {
        let mut app = app_with(|app| {
            let is_open = || ClockSystems(gated).run_if(not(resource_exists::<Gate>));
            app.configure_sets(Update, is_open());
            app.configure_sets(FixedUpdate, is_open());
        });
        let alarms = CLOCKS.map(|clock| app.world_mut().run_script_on(clock, || alarm("ring")));
        app.update();
        app.insert_resource(Gate).frames(100);
        assert_eq!(alarms.map(|it| it.is_done()), CLOCKS.map(|it| it != gated));
        notes();
        app.world_mut().remove_resource::<Gate>();
        assert!((59..=61).contains(&app.frames_to_note()), "{gated:?}");
    }
}

#[test]
fn a_paused_game_can_be_stepped_with_advance_by_from_anywhere_in_a_frame() {
    fn step(mut time: ResMut<Time<Virtual>>) {
        time.advance_by(Duration::from_millis(250));
    }
    let ways: [fn(&mut App); 3] = [
        |app| app.world_mut().run_system_cached(step).unwrap(),
        |app| _ = app.add_systems(PreUpdate, step.run_if(run_once)),
        |app| _ = app.add_systems(PostUpdate, step.run_if(run_once)),
    ];
    for way in ways {
        let mut app = app();
        app.start(async {
            loop {
                next_frame().await;
                note(delta());
            }
        });
        app.game_time().pause();
        app.frames(3);
        way(&mut app);
        app.frames(4);
        assert_eq!(notes(), ["0.25"]);
    }
}

#[test]
fn a_skip_keeps_the_step_of_the_fixed_clock() {
    for (clock, frames) in CLOCKS.into_iter().zip(["600", "600", "640"]) {
        let mut app = app();
        app.world_mut().run_script_on(clock, || async {
            let start = frame();
            current_scope().skip();
            wait_seconds(10.0).await;
            note(frame() - start);
        });
        app.update();
        assert_eq!(notes(), [frames]);
    }
}

#[test]
fn the_budget_is_new_in_each_frame() {
    async fn work() {
        for step in 0..3 {
            yield_if_over_budget().await;
            note(step);
        }
    }
    let mut app = app();
    app.insert_resource(ScriptBudget(Duration::ZERO));
    app.start(work());
    notes();
    for _ in 0..2 {
        app.update();
        assert_eq!(notes().len(), 1);
    }
    app.frames(2);
    notes();
    app.insert_resource(ScriptBudget(Duration::from_secs(3600)));
    app.start(work());
    assert_eq!(notes(), ["0", "1", "2"]);
}

#[test]
fn a_missing_plugin_is_named() {
    let run = || World::new().run_script(|| async {});
    assert!(panic_text(run).contains("`CorotickPlugin`"));

    let mut app = App::new();
    app.add_plugins(CorotickPlugin);
    assert!(panic_text(|| app.update()).contains("`TimePlugin`"));
}

#[test]
fn the_first_script_of_a_clock_sees_the_time_that_it_would_see_beside_an_older_one() {
    async fn tell() {
        for _ in 0..2 {
            note(format!("{} {:?} {}", frame(), now(), delta()));
            wait_seconds(0.1).await;
        }
    }
    type Start = fn(&mut App, Clock);
    let starts: [Start; 3] = [
        |app, clock| _ = app.world_mut().run_script_on(clock, tell),
        |app, clock| _ = app.spawn((Script::new(|_| tell()).with_clock(clock), ScriptSpeed(0.5))),
        |app, clock| {
            let other = if clock == Clock::Real {
                Clock::Fixed
            } else {
                Clock::Real
            };
            let start = move |world: &mut World| _ = world.run_script_on(clock, tell);
            (app.world_mut()).run_script_on(other, move || async move { with_world(start) });
        },
    ];
    for (clock, start) in CLOCKS
        .into_iter()
        .flat_map(|it| starts.map(|start| (it, start)))
    {
        let [alone, beside] = [false, true].map(|has_older| {
            let mut app = app();
            if has_older {
                app.world_mut().run_script_on(clock, || async {});
            }
            app.frames(20);
            app.game_time().pause();
            app.frames(5);
            let scopes = snapshot(app.world());
            let clocks = Vec::from_iter(scopes.scopes().iter().map(|it| it.now()));
            app.game_time().unpause();
            app.frames(7);
            start(&mut app, clock);
            app.frames(20);
            (clocks, notes())
        });
        assert_eq!(alone.1.len(), 2);
        assert_eq!(alone, beside, "{clock:?}");
    }
}

#[test]
fn guards_run_in_the_steps_of_a_clock_that_has_never_had_a_script() {
    let mut app = app();
    let entity = app.spawn(Script::new(|_| guarded("guard")));
    app.update();
    let despawn_in_second_step = move |mut commands: Commands, mut steps: Local<u32>| {
        *steps += 1;
        if *steps == 2 {
            commands.entity(entity).despawn();
        }
    };
    app.add_systems(FixedUpdate, despawn_in_second_step.before(ScriptSystems));
    app.add_systems(
        FixedUpdate,
        (|_: &mut World| note("step")).after(ScriptSystems),
    );
    app.set_dt(STEP * 3);
    app.update();
    assert_eq!(notes(), ["step", "guard", "step", "step"]);
}
