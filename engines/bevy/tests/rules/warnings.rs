use crate::support::*;

#[test]
fn a_loop_that_hits_a_limit_is_logged_once_with_its_line() {
    let mut app = app();
    let line = line!() + 3;
    let runaway = || async {
        loop {
            wait_until(|| true).await;
        }
    };
    app.start(runaway());
    app.start(runaway());
    app.frames(3);
    let logs = logs();
    assert!(logs.len() == 1 && logs[0].contains(&here(line)), "{logs:?}");
}

#[test]
fn a_loop_that_runs_away_for_one_frame_is_logged_on_any_clock() {
    for clock in CLOCKS {
        let mut app = app();
        app.world_mut().run_script_on(clock, || async {
            let pressed_in = frame() + 1;
            loop {
                wait_until(|| frame() == pressed_in).await;
            }
        });
        app.frames(4);
        assert_eq!(logs().len(), 1);
    }
}

#[test]
fn a_skip_that_gives_up_is_logged() {
    let mut app = app();
    app.start(async {
        current_scope().skip();
        wait_seconds(2.0 * 3600.0).await;
    });
    let logs = logs();
    assert!(logs.len() == 1 && logs[0].contains("gave up"), "{logs:?}");
}
