//! A script's part of a frame: joins, then events, then closures and conditions, then due waits.

use std::future::pending;

use corotick::{frame, new_scope, next_frame, race, spawn, unless, wait_frames, wait_seconds};
use futures::FutureExt;
use futures::future::join;

use crate::support::*;

#[test]
fn waits_end_by_kind_and_closures_in_the_order_in_which_they_began() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::Second {
            return pending().await;
        }
        let report = move |name: &'static str, stage: &mut Stage| {
            let is_time = frame() == 3;
            is_time.then(|| stage.log.push(name.into()))
        };
        spawn(async move {
            wait_frames(2).await;
            say(cx, "due wait");
        });
        spawn(cx.each_frame(move |stage| report("each_frame", stage)));
        spawn(async move {
            cx.until(|_| frame() == 3).await;
            say(cx, "until");
        });
        spawn(cx.tween(9.0, move |stage, _| _ = report("tween", stage)));
        spawn(async move {
            loop {
                say(cx, cx.event(|_| true).await);
            }
        });
        cx.join(nth_id(1)).await;
        say(cx, "join");
        pending().await
    });
    for mut play in games {
        let [id, other] = [Act::First, Act::Second].map(|act| play.scripts.start(act));
        play.hear(2);
        play.scripts.send(id, 7);
        play.scripts.send(id, 8);
        play.scripts.stop(other);
        assert_eq!(
            play.hear(1),
            ["join", "7", "8", "each_frame", "until", "tween", "due wait"]
        );
    }
}

#[test]
fn a_stun_or_a_death_beats_a_swing_that_is_due_in_the_next_tick() {
    let games = Play::plain_and_loaded(async |act, cx| {
        let swing = async {
            wait_seconds(2.0 * DT).await;
            say(cx, "swing");
        };
        let outcome = match act {
            Act::First => unless(cx.event(|_| true), swing).await.is_some(),
            Act::Second => unless(cx.until(|it| it.number == 1), swing).await.is_some(),
            Act::Count(_) => unless(cx.until(|it| it.number == 2), swing).await.is_some(),
        };
        say(cx, outcome);
        None
    });
    for mut play in games {
        let [stunned, ..] =
            [Act::First, Act::Second, Act::Count(0)].map(|it| play.scripts.start(it));
        play.hear(2);
        play.scripts.send(stunned, 0);
        play.stage.number = 1;
        assert_eq!(play.hear(1), ["false", "false", "swing", "true"]);
    }
}

#[test]
fn an_event_that_pauses_an_inner_scope_holds_back_the_waits_that_are_due_there() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let body = new_scope();
        body.spawn(wait_seconds(2.0 * DT).map(move |()| say(cx, "timer")));
        body.spawn(wait_frames(2).map(move |()| say(cx, "frames")));
        body.spawn(async move {
            next_frame().await;
            next_frame().await;
            say(cx, "next frame");
        });
        cx.event(|_| true).await;
        body.pause();
        wait_frames(2).await;
        body.resume();
        pending().await
    });
    for mut play in games {
        let id = play.start();
        play.hear(2);
        play.scripts.send(id, 0);
        assert_eq!(play.hear(2), SILENCE);
        assert_eq!(play.hear(1), ["frames", "next frame", "timer"]);
    }
}

#[test]
fn the_loser_of_a_race_is_not_called_again() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let winner = cx.each_frame(|_| (frame() == 3).then_some(()));
        let loser = cx.each_frame(|stage| {
            stage.log.push(frame().to_string());
            None
        });
        race(winner, loser).await;
        pending().await
    });
    for mut play in games {
        play.start();
        assert_eq!(play.hear(5), ["1", "2"]);
    }
}

#[test]
fn a_wait_that_begins_before_the_due_waits_is_not_due_with_them() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let after_event = async {
            cx.event(|_| true).await;
            let once = cx.each_frame(|stage| {
                stage.number += 1;
                None::<()>
            });
            _ = unless(race(next_frame(), wait_seconds(0.0)), once).await;
            say(cx, frame());
        };
        join(next_frame(), after_event).await;
        None
    });
    for mut play in games {
        let id = play.start();
        play.tick();
        play.scripts.send(id, 0);
        assert_eq!((play.hear(1).len(), play.stage.number), (0, 1));
        assert_eq!(play.hear(1), ["3"]);
    }
}

#[test]
fn events_after_the_last_one_heard_are_offered_again_after_the_due_waits() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let two = async { say(cx, cx.event(|&event| event == 2).await) };
        let all = async {
            next_frame().await;
            loop {
                say(cx, cx.event(|_| true).await);
            }
        };
        join(two, all).await.1
    });
    for mut play in games {
        let id = play.start();
        play.tick();
        (1..=4).for_each(|event| play.scripts.send(id, event));
        assert_eq!(play.hear(1), ["2", "3", "4"]);
        assert_eq!(play.hear(2), SILENCE);
    }
}

#[test]
fn the_condition_of_until_may_borrow() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let wanted = String::from("open");
        cx.until(|stage| stage.log.contains(&wanted)).await;
        say(cx, wanted.len());
        None
    });
    for mut play in games {
        play.start();
        assert_eq!(play.hear(3), SILENCE);
        play.stage.log.push("open".into());
        assert_eq!(play.hear(1), ["open", "4"]);
    }
}
