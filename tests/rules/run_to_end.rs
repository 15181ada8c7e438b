//! `run_to_end`, for tests of scripts, and the forms of each run that lend state.

use corotick::*;
use futures::FutureExt;

use crate::pause::start_with_scope;
use crate::support::*;

#[test]
fn it_ticks_until_the_script_has_ended_and_no_further() {
    let mut executor = start();
    executor.spawn(hold(()));
    let script = executor.spawn(wait_frames(4).map(|()| Box::new("output")));
    assert_eq!(*executor.run_to_end(script, DT, 5).unwrap(), "output");
    assert_eq!((executor.frame(), executor.now()), (5, DT * 5));
}

#[test]
fn a_script_that_has_ended_takes_no_tick() {
    let mut executor = start();
    let script = executor.spawn(async { 7 });
    executor.flush();
    assert_eq!(executor.run_to_end(script, DT, 0).unwrap(), 7);
    assert_eq!(executor.frame(), 0);
}

#[test]
fn a_script_that_is_still_waiting_is_reported_with_its_wait_and_line_and_lives_on() {
    let mut executor = start();
    let (script, line) = (executor.spawn(wait_frames(5)), line!());
    let error = executor.run_to_end(script.clone(), DT, 5).unwrap_err();
    let text = error.to_string();
    assert!(
        text.contains(&format!("wait_frames at {}:{line}", file!())),
        "{text}"
    );
    let RunError::StillWaiting { frames, waits, .. } = error else {
        panic!("{error:?}");
    };
    assert_eq!((frames, executor.frame(), waits.len()), (5, 5, 1));
    assert_eq!(waits[0].frames_left(), Some(1));
    executor.run_to_end(script, DT, 1).unwrap();
}

#[test]
fn the_frames_are_ticks_though_the_script_is_paused_and_the_error_says_so() {
    let (mut executor, scope) = start_with_scope();
    let script = scope.spawn(async {});
    executor.root_scope().pause();
    let error = executor.run_to_end(script, DT, 3).unwrap_err();
    assert!(matches!(error, RunError::StillWaiting { frames: 3, .. }));
    assert!(error.to_string().contains("paused"), "{error}");
}

#[test]
fn the_error_says_that_a_script_is_below_a_manual_scope() {
    let (mut executor, scope) = start_with_scope();
    let child = scope.new_child();
    scope.set_manual(true);
    let error = executor
        .run_to_end(child.spawn(async {}), DT, 3)
        .unwrap_err();
    assert!(error.to_string().contains("manual"), "{error}");
}

#[test]
fn a_cancel_is_reported() {
    let mut executor = start();
    let script = spawn_with_own_handle(&executor, async |me| {
        next_frame().await;
        me.cancel();
        next_frame().await;
    });
    let error = executor.run_to_end(script, DT, 100).unwrap_err();
    assert!(matches!(error, RunError::Cancelled), "{error:?}");
    assert!(error.to_string().contains("cancelled"), "{error}");
    assert_eq!(executor.frame(), 2);
}

#[test]
fn the_scripts_own_panic_is_reported_and_not_raised() {
    let mut executor = start();
    let script = executor.spawn(fail("boom"));
    let error = executor.run_to_end(script, DT, 100).unwrap_err();
    assert!(error.to_string().contains("boom"), "{error}");
    assert!(matches!(error, RunError::Panicked(report) if report.message() == "boom"));
    executor.spawn(fail("later"));
    assert_panics(&["later"], || executor.tick(DT));
}

#[test]
fn another_coroutines_panic_is_raised_also_in_the_tick_of_the_scripts_own() {
    let mut executor = start();
    let script = executor.spawn(fail("own"));
    executor.spawn(fail("other"));
    assert_panics(&["other"], || executor.run_to_end(script, DT, 100));
}

#[test]
fn a_panic_of_the_script_is_raised_as_usual_once_the_call_has_given_up() {
    let mut executor = start();
    let script = executor.spawn(next_frame().then(|()| fail("boom")));
    assert!(executor.run_to_end(script, DT, 1).is_err());
    assert_panics(&["boom"], || executor.tick(DT));
}

#[test]
fn a_spent_handle_or_one_of_another_executor_panics() {
    let (mut executor, other) = (start(), start());
    let mut spent = executor.spawn(async {});
    executor.flush();
    spent.try_take();
    assert_panics(&["run_to_end"], || executor.run_to_end(spent, DT, 1));
    let foreign = other.spawn(async {});
    assert_panics(&["run_to_end", "another"], || {
        executor.run_to_end(foreign, DT, 1)
    });
}

#[test]
fn every_kind_of_run_has_a_form_that_lends_state() {
    let ((mut executor, scope), mut state) = (start_with_scope(), [0_u8; 4]);
    let script = scope.spawn(async {
        let mark = |index: usize| with(|state: &mut [u8]| state[index] += 1);
        mark(0);
        wait_phase(Phase::LATE).await;
        mark(1);
        next_frame().await;
        mark(2);
        next_frame().await;
        mark(3);
    });
    executor.flush_with(&mut state[..]);
    executor.run_phase_with(Phase::LATE, &mut state[..]);
    executor.tick_scope_with(&scope, DT, &mut state[..]);
    assert_eq!(state, [1, 1, 1, 0]);
    (executor.run_to_end_with(script, DT, 1, &mut state[..])).unwrap();
    assert_eq!(state, [1; 4]);
}

#[test]
fn a_dt_that_would_never_move_the_clock_is_named() {
    for dt in [f32::NAN, f32::INFINITY, -1.0] {
        let mut executor = start();
        let handle = executor.spawn(wait_seconds(1.0));
        assert_panics(&["run_to_end", "`dt`"], || {
            executor.run_to_end(handle, dt, 9)
        });
        assert_eq!((executor.frame(), executor.len()), (0, 1));
    }
}

#[test]
fn a_wait_takes_fewer_frames_than_a_countdown_whose_rounding_adds_up() {
    for (seconds, by_subtraction, exact) in [(1.0_f32, 61, 60), (300.0, 18_002, 18_000)] {
        let (mut left, mut frames) = (seconds, 0);
        while left > 0.0 {
            left -= 1.0 / 60.0;
            frames += 1;
        }
        assert_eq!(frames, by_subtraction);

        let mut executor = Executor::new();
        let wait = executor.spawn(wait_seconds(seconds));
        executor.flush();
        executor.run_to_end(wait, 1.0_f32 / 60.0, 20_000).unwrap();
        assert_eq!(executor.frame(), exact);
    }
}
