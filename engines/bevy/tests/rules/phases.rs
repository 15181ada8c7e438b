use crate::support::*;

async fn note_each(phase: Phase) {
    loop {
        wait_phase(phase).await;
        note(phase.name());
    }
}

fn start_all(app: &mut App, clock: Clock) {
    for phase in [Phase::END_OF_FRAME, Phase::LATE, Phase::FIXED] {
        (app.world_mut()).run_script_on(clock, move || note_each(phase));
    }
    app.update();
    notes();
}

#[test]
fn the_three_phases_run_at_their_places_for_scripts_of_any_clock() {
    for clock in CLOCKS {
        let mut app = app();
        app.set_dt(STEP * 2);
        let says = |text: &'static str| move |_: &mut World| note(text);
        app.add_systems(FixedUpdate, says("step").before(ScriptSystems));
        app.add_systems(Update, says("update").after(ScriptSystems));
        app.add_systems(PostUpdate, says("post"));
        start_all(&mut app, clock);
        app.update();
        let expected = [
            "step",
            "fixed",
            "step",
            "fixed",
            "update",
            "late",
            "post",
            "end of frame",
        ];
        assert_eq!(notes(), expected, "{clock:?}");
    }
}

#[test]
fn the_first_wait_for_a_phase_ends_in_the_same_frame() {
    for phase in [Phase::LATE, Phase::END_OF_FRAME] {
        app().start(note_each(phase));
        assert_eq!(notes(), [phase.name()]);
    }
}

#[test]
fn a_clock_that_is_paused_or_gated_off_gets_no_phase() {
    for clock in CLOCKS {
        let mut app = app();
        start_all(&mut app, clock);
        app.game_time().pause();
        app.frames(2);
        assert_eq!(notes().len(), if clock == Clock::Real { 4 } else { 0 });
        app.game_time().unpause();
        app.update();
        assert_eq!(notes(), ["fixed", "late", "end of frame"]);

        app.configure_sets(Update, ClockSystems(clock).run_if(|| false));
        app.configure_sets(FixedUpdate, ClockSystems(clock).run_if(|| false));
        app.update();
        notes();
        app.frames(3);
        assert_eq!(notes(), NOTHING, "{clock:?}");
    }
}

#[test]
fn a_phase_resumes_no_script_that_does_not_wait_for_it() {
    let mut app = app();
    start_all(&mut app, Clock::Virtual);
    let start = |mut commands: Commands| commands.run_script(|| chatter("new"));
    app.add_systems(Update, start.after(ScriptSystems).run_if(run_once));
    app.update();
    assert_eq!(notes(), ["fixed", "late", "end of frame"]);
    app.update();
    assert_eq!(notes(), ["fixed", "new", "late", "end of frame"]);
}

#[test]
fn the_fixed_clock_gets_no_phase_once_a_gate_has_stopped_a_step_by_hand() {
    #[derive(Resource)]
    struct Gate;

    let mut app = app();
    app.configure_sets(
        FixedUpdate,
        ScriptSystems.run_if(not(resource_exists::<Gate>)),
    );
    start_all(&mut app, Clock::Fixed);
    app.insert_resource(Time::<Fixed>::from_seconds(1000.0));
    app.update();
    assert_eq!(notes(), ["late", "end of frame"]);
    app.insert_resource(Gate);
    app.world_mut().run_schedule(FixedUpdate);
    app.frames(3);
    assert_eq!(notes(), NOTHING);
}
