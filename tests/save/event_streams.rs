//! `cx.events`, which loses no event while its script waits for something else.

use std::future::pending;

use corotick::{spawn, wait_frames, wait_seconds};
use futures::StreamExt;

use crate::support::*;

#[test]
fn a_loop_that_waits_inside_counts_every_kill() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let mut kills = cx.events(|&event| event != 0);
        while let Some(kill) = kills.next().await {
            say(cx, kill);
            wait_seconds(0.5).await;
        }
        None
    });
    for mut play in games {
        let id = play.start();
        for event in [1, 0, 2, 3] {
            play.scripts.send(id, event);
            play.tick();
        }
        assert_eq!(play.hear(20), ["1", "2", "3"]);
    }
}

#[test]
fn a_reply_that_comes_before_the_first_poll_is_kept_and_an_earlier_event_is_not() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::Second {
            cx.send(nth_id(0), 1);
            cx.send(nth_id(0), cx.event(|_| true).await + 1);
            return None;
        }
        wait_frames(1).await;
        let mut replies = cx.events(|_| true);
        cx.send(nth_id(1), 41);
        wait_seconds(1.0).await;
        say(cx, replies.next().await.unwrap());
        None
    });
    for mut play in games {
        _ = [Act::First, Act::Second].map(|act| play.scripts.start(act));
        assert_eq!(play.hear(10), ["42"]);
    }
}

#[test]
fn a_stream_hears_beside_other_listeners_until_it_is_dropped() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let [first, second] = [(); 2].map(|()| cx.events(|_| true));
        spawn(async move { say(cx, format!("once {}", cx.event(|_| true).await)) });
        say(cx, format!("{:?}", first.take(2).collect::<Vec<_>>().await));
        say(
            cx,
            format!("{:?}", second.take(3).collect::<Vec<_>>().await),
        );
        pending().await
    });
    for mut play in games {
        let id = play.start();
        (1..=3).for_each(|event| play.scripts.send(id, event));
        assert_eq!(play.hear(1), ["once 1", "[1, 2]", "[1, 2, 3]"]);
        let len = play.scripts.journal_len(id);
        play.scripts.send(id, 4);
        play.tick();
        assert_eq!(play.scripts.journal_len(id), len);
    }
}
