//! `cx.join`.

use std::future::pending;

use corotick::{frame, timeout, wait_frames};
use futures::FutureExt;

use crate::support::*;

#[test]
fn a_join_ends_in_the_tick_in_which_its_script_ends_for_any_reason() {
    let games = Play::plain_and_loaded(async |act, cx| match act {
        Act::First => {
            for target in 1..=4 {
                cx.join(nth_id(target)).await;
                say(cx, frame());
            }
            None
        }
        Act::Second => pending().await,
        // A state that has a successor does not end its script.
        Act::Count(0) => wait_frames(1).map(|()| Some(Act::Count(1))).await,
        Act::Count(1) => wait_frames(1).map(|()| None).await,
        Act::Count(frames) => {
            wait_frames(frames.into())
                .map(|()| panic!("as planned"))
                .await
        }
    });
    for mut play in games {
        play.scripts.on_panic(|_| {});
        let acts = [Act::First, Act::Count(0), Act::Count(4), Act::Second];
        let [.., stopped] = acts.map(|act| play.scripts.start(act));
        let parent = nth_id(3);
        play.scripts.start_under(parent, Act::Second);
        assert_eq!(play.hear(6), ["3", "5"]);
        play.scripts.stop(stopped);
        assert_eq!(play.hear(1), ["7", "7"]);
    }
}

#[test]
fn a_join_of_an_ended_script_ends_in_the_next_round_and_never_at_once() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            return None;
        }
        wait_frames(1).await;
        if act == Act::Second {
            assert!(cx.join(nth_id(0)).now_or_never().is_none());
            cx.join(nth_id(0)).await;
        }
        say(cx, format!("{act:?} in {}", frame()));
        None
    });
    for mut play in games {
        _ = [Act::First, Act::Second, Act::Count(0)].map(|act| play.scripts.start(act));
        assert_eq!(play.hear(2), ["Count(0) in 2", "Second in 2"]);
    }
}

#[test]
fn a_joiner_runs_after_the_round_of_the_end_even_if_that_round_visits_it() {
    let games = Play::plain_and_loaded(async |act, cx| {
        match act {
            // The timeout has the joiner visited in the round in which its target ends.
            Act::Second => say(cx, timeout(DT, cx.join(nth_id(0))).await.is_ok()),
            _ => wait_frames(1).await,
        }
        None
    });
    for mut play in games {
        _ = [Act::First, Act::Second].map(|act| play.scripts.start(act));
        assert_eq!(play.hear(2), ["false"]);
    }
}

#[test]
fn a_paused_joiner_hears_when_its_pause_ends() {
    let games = Play::plain_and_loaded(async |act, cx| {
        match act {
            Act::First => cx.join(nth_id(1)).map(|()| say(cx, "joined")).await,
            _ => wait_frames(2).await,
        }
        None
    });
    for mut play in games {
        let [joiner, _] = [Act::First, Act::Second].map(|act| play.scripts.start(act));
        play.tick();
        play.scripts.set_paused(joiner, true);
        assert_eq!((play.hear(5).len(), play.scripts.len()), (0, 1));
        play.scripts.set_paused(joiner, false);
        assert_eq!(play.hear(1), ["joined"]);
    }
}

#[test]
fn a_chain_of_a_thousand_joins_ends_in_one_tick() {
    let games = Play::plain_and_loaded(async |act, cx| {
        match act {
            Act::Count(next) => cx.join(nth_id(next)).await,
            _ => wait_frames(1).await,
        }
        None
    });
    for mut play in games {
        (1..=1_000).for_each(|next| _ = play.scripts.start(Act::Count(next)));
        play.start();
        play.tick();
        let report = play.tick();
        assert_eq!((report.finished, report.deferred), (1_001, 0));
    }
}

#[test]
fn a_loop_of_joins_of_an_ended_script_cannot_freeze_a_tick() {
    let games = Play::plain_and_loaded(async |_, cx| {
        loop {
            cx.join(nth_id(9)).await;
            cx.with(|stage| stage.number += 1);
        }
    });
    for mut play in games {
        play.start();
        assert_eq!((play.tick().deferred, play.stage.number), (1, 64));
        assert_eq!((play.tick().deferred, play.stage.number), (1, 129));
    }
}

/// A loaded game knows nothing of a join that was dropped, so a game that goes on must not either.
#[test]
fn a_join_that_has_lost_a_race_adds_no_round_when_its_script_ends() {
    let games = Play::plain_and_loaded(async |act, cx| {
        match act {
            Act::First => _ = timeout(DT, cx.join(nth_id(1))).await,
            Act::Second => {
                wait_frames(3).await;
                cx.join(nth_id(9)).await;
                return None;
            }
            Act::Count(_) => {
                wait_frames(3).await;
                loop {
                    cx.join(nth_id(9)).await;
                    cx.with(|stage| stage.number += 1);
                }
            }
        }
        pending().await
    });
    for mut play in games {
        _ = [Act::First, Act::Second, Act::Count(0)].map(|act| play.scripts.start(act));
        play.hear(4);
        assert_eq!(play.stage.number, 64);
    }
}
