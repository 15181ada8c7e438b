//! A skip gives up after an hour, and a tick does a limited amount of work for skips.

use std::future::pending;

use corotick::{new_scope, wait_frames, wait_seconds, wait_until};

use super::*;

const HOUR: Duration = Duration::from_secs(3_600);

#[test]
fn a_skip_gives_up_after_an_hour_and_a_save_keeps_that_and_the_time_left() {
    let games = Play::plain_and_loaded(async |_, cx| {
        wait_seconds(40.0 * 60.0).await;
        cx.event(|_| true).await;
        loop {
            wait_seconds(7.0 * 60.0).await;
        }
    });
    for mut play in games {
        let id = play.start_skipped(Act::First);
        assert_eq!(play.play_frame().skips_given_up, 0);
        // Asking again does not begin a new hour.
        play.scripts.skip(id);
        play.scripts.send(id, 0);
        assert_eq!(play.play_frame().skips_given_up, 1);
        assert_eq!(play.play_frame().skips_given_up, 0);
        let info = play.info(id);
        assert_eq!((info.is_skipping(), info.skip_gave_up()), (false, true));
        assert_eq!(info.now(), HOUR + 3 * FRAME);

        play.scripts.skip(id);
        play.flush();
        assert!(!play.info(id).skip_gave_up());
        assert_eq!(play.play_frame().skips_given_up, 1);
        assert_eq!(play.info(id).now(), 2 * HOUR + 4 * FRAME);
    }
}

#[test]
fn a_skip_that_would_hurry_no_further_after_its_hour_does_not_give_up() {
    let games = Play::plain_and_loaded(async |_, cx| {
        wait_seconds(HOUR).await;
        cx.event(|_| true).await;
        None
    });
    for mut play in games {
        let id = play.start_skipped(Act::First);
        assert!((0..3).all(|_| play.play_frame().skips_given_up == 0));
        assert!(play.info(id).is_skipping());
    }
}

#[test]
fn a_skip_of_an_inner_scope_gives_up_too_and_a_load_counts_it_no_second_time() {
    let games = Play::plain_and_loaded(async |_, _| {
        let inner = new_scope();
        inner.spawn(wait_seconds(2 * HOUR));
        inner.skip();
        pending().await
    });
    for mut play in games {
        play.start();
        assert_eq!(
            [(); 3].map(|()| play.play_frame().skips_given_up),
            [1, 0, 0]
        );
        let snapshot = play.scripts.snapshot();
        let gave_up = snapshot.scopes().iter().filter(|it| it.skip_gave_up());
        assert_eq!(
            gave_up.map(|it| it.now()).collect::<Vec<_>>(),
            [HOUR + 3 * FRAME]
        );
    }
}

#[test]
fn a_call_of_the_engine_is_100_of_a_ticks_100_000_units_of_work() {
    let games = Play::plain_and_loaded(async |_, _| {
        wait_frames(2_500).await;
        None
    });
    for mut play in games {
        play.scripts.set_skip_engine(move_hero);
        let id = play.start_skipped(Act::First);
        play.play_frame();
        assert_eq!(play.stage.number, 1_001);
        assert_eq!((play.frames_until_end(id), play.stage.number), (2, 2_501));
    }
}

#[test]
fn a_wait_that_ends_at_once_is_a_unit_of_work() {
    let mut play = Play::of(async |_, cx| {
        loop {
            for _ in 0..999 {
                wait_until(|| true).await;
            }
            cx.with(|stage| stage.number += 1);
            wait_frames(1).await;
        }
    });
    play.start_skipped(Act::First);
    play.tick();
    assert_eq!(play.stage.number, 101);
}

#[test]
fn frames_in_which_nothing_is_due_are_no_work() {
    let mut play = Play::of(async |_, _| {
        wait_seconds(1_800.0).await;
        None
    });
    play.start_skipped(Act::First);
    let report = play.tick_by(Duration::from_millis(1));
    assert_eq!((report.resumed, report.finished), (2, 1));
}

/// If the scripts shared one count, a replay of one script alone would stop at another frame.
#[test]
fn skips_inside_different_scripts_do_not_share_their_units_of_work() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let inner = new_scope();
        inner.spawn(async {
            for _ in 0..60 {
                for _ in 0..999 {
                    wait_until(|| true).await;
                }
                wait_frames(1).await;
            }
        });
        inner.skip();
        inner.wait_empty().await;
        say(cx, "done");
        None
    });
    for mut play in games {
        _ = [(); 2].map(|()| play.start());
        assert_eq!(play.hear(1), ["done", "done"]);
    }
}
