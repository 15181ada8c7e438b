//! `Scripts::flush`, which applies orders without a frame.

use std::future::pending;

use corotick::{delta, frame, next_frame, now, spawn, wait_seconds};

use crate::support::*;

#[test]
fn the_old_levels_guards_run_before_the_new_level_is_built() {
    const CAVE_MUSIC: u32 = 1;
    const FOREST_MUSIC: u32 = 2;
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            cx.start_under(cx.id(), Act::Second);
            return pending().await;
        }
        cx.with(|stage| stage.number = CAVE_MUSIC);
        let _silence = cx.on_exit(|stage| stage.number = 0);
        pending().await
    });
    for mut play in games {
        let cave = play.start();
        play.tick();
        assert_eq!(play.stage.number, CAVE_MUSIC);
        play.scripts.stop(cave);
        play.flush();
        assert_eq!((play.stage.number, play.scripts.len()), (0, 0));
        play.stage.number = FOREST_MUSIC;
        play.tick();
        assert_eq!(play.stage.number, FOREST_MUSIC);
    }
}

#[test]
fn scripts_begin_hear_and_join_while_no_clock_moves() {
    let games = Play::plain_and_loaded(async |act, cx| {
        let tell = |what: &str| say(cx, format!("{what} {} {:?} {}", frame(), now(), delta()));
        if act == Act::Second {
            tell("begun");
            cx.send(nth_id(0), 0);
            return None;
        }
        cx.event(|_| true).await;
        tell("heard");
        cx.join(nth_id(1)).await;
        tell("joined");
        next_frame().await;
        tell("next");
        None
    });
    for mut play in games {
        play.start();
        play.hear(2);
        play.scripts.start(Act::Second);
        assert_eq!(play.flush().finished, 1);
        assert_eq!(
            play.hear(0),
            ["begun 2 250ms 0", "heard 2 250ms 0", "joined 2 250ms 0"]
        );
        assert_eq!((play.flush().resumed, play.scripts.frame()), (0, 2));
        assert_eq!(play.hear(1), ["next 3 375ms 0.125"]);
    }
}

#[test]
fn no_waiting_closure_is_called_and_no_timer_ends() {
    let games = Play::plain_and_loaded(async |_, cx| {
        spawn(cx.tween(9.0, |stage, _| stage.log.push("tween".into())));
        spawn(cx.each_frame(|stage| {
            stage.log.push("each_frame".into());
            None::<()>
        }));
        spawn(async move {
            cx.until(|stage| stage.number == 1).await;
            say(cx, "until");
        });
        cx.event(|_| true).await;
        say(cx, "event");
        wait_seconds(0.0).await;
        say(cx, "timer");
        pending().await
    });
    for mut play in games {
        let id = play.start();
        play.hear(3);
        play.stage.number = 1;
        play.scripts.send(id, 0);
        play.flush();
        play.flush();
        assert_eq!(play.hear(0), ["event"]);
        assert_eq!(play.hear(1), ["tween", "each_frame", "until", "timer"]);
    }
}

#[test]
fn a_flush_with_nothing_to_do_changes_no_save() {
    let mut play = Play::of(async |_, _| {
        loop {
            next_frame().await;
        }
    });
    play.start();
    play.hear(3);
    let (save, bytes) = (play.scripts.save(), play.bytes());
    assert_eq!(play.flush(), corotick::TickReport::default());
    assert_eq!((play.bytes(), play.roll_back(&save)), (bytes, 0));
}
