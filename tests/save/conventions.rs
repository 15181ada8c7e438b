//! The waits of `cx` keep the conventions of all other waits.

use corotick::{WaitKind, spawn, wait_frames};
use futures::future::FusedFuture;
use futures::stream::FusedStream;
use futures::{FutureExt, StreamExt};

use crate::support::*;

#[test]
fn each_wait_is_fused() {
    async fn finish(mut wait: impl FusedFuture + Unpin) {
        assert!(!wait.is_terminated());
        (&mut wait).await;
        assert!(wait.is_terminated());
    }

    let games = Play::plain_and_loaded(async |_, cx| {
        let mut events = cx.events(|_| true);
        finish(cx.record(|_| ())).await;
        finish(cx.until(|_| true)).await;
        finish(cx.each_frame(|_| Some(()))).await;
        finish(cx.tween(DT, |_, _| {})).await;
        finish(cx.join(nth_id(9))).await;
        cx.send(cx.id(), 0);
        finish(cx.event(|_| true)).await;
        events.next().await;
        say(cx, events.is_terminated());
        None
    });
    for mut play in games {
        play.start();
        assert_eq!(play.hear(2), ["false"]);
    }
}

#[test]
fn a_snapshot_shows_each_wait_with_its_line_also_after_a_load() {
    let first_line = line!() + 2;
    let games = Play::plain_and_loaded(async |_, cx| {
        spawn(cx.each_frame(|_| None::<()>));
        spawn(cx.tween(9.0, |_, _| {}));
        spawn(cx.join(cx.id()));
        spawn(cx.events(|_| true).count().map(drop));
        wait_frames(99).await;
        None
    });
    for mut play in games {
        play.start();
        play.hear(3);
        let snapshot = play.scripts.snapshot();
        let mut waits: Vec<_> = (snapshot.coroutines().iter())
            .flat_map(|coroutine| coroutine.waits())
            .map(|wait| (wait.location().unwrap(), wait.kind()))
            .inspect(|(location, _)| assert_eq!(location.file(), file!()))
            .map(|(location, kind)| (location.line(), kind))
            .collect();
        waits.sort_by_key(|(line, _)| *line);
        let kinds = [
            WaitKind::EachFrame,
            WaitKind::Tween,
            WaitKind::ScriptEnd,
            WaitKind::Event,
            WaitKind::Frames,
        ];
        assert_eq!(waits, Vec::from_iter((first_line..).zip(kinds)));
    }
}

#[test]
fn a_join_and_a_stream_cost_nothing_while_they_sleep() {
    let mut play = Play::of(async |_, cx| {
        futures::join!(cx.join(cx.id()), cx.events(|_| true).count());
        None
    });
    let id = play.start();
    play.hear(2);
    let len = play.scripts.journal_len(id);
    assert!((0..100).all(|_| play.tick().resumed == 0));
    assert_eq!(play.scripts.journal_len(id), len);
}
