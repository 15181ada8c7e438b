use bevy_input::ButtonInput;

use crate::support::*;

fn app_with_buttons() -> App {
    app_with(|app| _ = app.init_resource::<ButtonInput<char>>())
}

/// Runs one frame after `change`, and then clears the input as Bevy's `InputPlugin` would.
fn frame_with(app: &mut App, change: impl FnOnce(&mut ButtonInput<char>)) {
    change(&mut app.world_mut().resource_mut());
    app.update();
    app.world_mut().resource_mut::<ButtonInput<char>>().clear();
}

#[test]
fn a_loop_goes_round_once_for_each_press_on_any_clock_at_any_frame_rate() {
    for (clock, dt) in CLOCKS
        .into_iter()
        .flat_map(|it| [(it, STEP / 3), (it, STEP * 3)])
    {
        let mut app = app_with_buttons();
        app.set_dt(dt);
        app.world_mut().run_script_on(clock, || async {
            loop {
                just_pressed('a').await;
                note("press");
            }
        });
        app.frames(4);
        for _ in 0..5 {
            frame_with(&mut app, |input| input.press('a'));
            frame_with(&mut app, |input| input.press('b'));
            frame_with(&mut app, |input| input.release_all());
            frame_with(&mut app, |_| {});
            assert_eq!(notes(), ["press"], "{clock:?} {dt:?}");
        }
    }
}

#[test]
fn a_press_of_this_frame_is_not_the_next_one() {
    let mut app = app_with_buttons();
    app.world_mut().run_script(|| async {
        just_pressed('a').await;
        note("press");
        just_released('a').await;
        note("release");
    });
    frame_with(&mut app, |input| input.press('a'));
    frame_with(&mut app, |input| input.release('a'));
    assert_eq!(notes(), NOTHING);
    frame_with(&mut app, |input| input.press('a'));
    frame_with(&mut app, |_| {});
    assert_eq!(notes(), ["press"]);
    frame_with(&mut app, |input| input.release('a'));
    assert_eq!(notes(), ["release"]);
}

#[test]
fn taps_in_two_frames_in_a_row_are_two_presses_for_every_waiter() {
    let mut app = app_with_buttons();
    for name in ["first", "second"] {
        app.start(async move {
            just_pressed('a').await;
            just_pressed('a').await;
            note(name);
        });
    }
    for expected in [&[][..], &["first", "second"]] {
        frame_with(&mut app, |input| {
            input.press('a');
            input.release('a');
        });
        assert_eq!(notes(), expected);
    }
}

#[test]
fn a_missing_input_is_named() {
    lenient_app().start(just_pressed('a'));
    one_error(&["`ButtonInput<char>`", "InputPlugin", file!()]);
}
