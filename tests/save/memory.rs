//! A burst of events leaves no memory behind.

use std::future::pending;

use allocation_counter::measure;
use corotick::{next_frame, wait_frames};
use futures::StreamExt;

use crate::support::*;

fn each_broadcasts_once(count: i64) {
    let mut play = Play::of(async |_, cx| {
        next_frame().await;
        cx.broadcast(0);
        pending().await
    });
    (0..count).for_each(|_| _ = play.start());
    play.tick();
    let usage = measure(|| while play.tick().deferred != 0 {});
    let (most, left) = (usage.bytes_max, usage.bytes_current);
    println!("{count} broadcasts: {most} bytes at most, and {left} left");
    assert!(most > 1_000_000 && left < 200 * count);
}

#[test]
fn scripts_that_each_broadcast_once_keep_no_room_for_the_events() {
    each_broadcasts_once(500);
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_scripts_that_each_broadcast_once() {
    each_broadcasts_once(3_000);
}

#[test]
fn the_unread_events_of_a_pause_are_freed_once_they_have_been_offered() {
    let mut play = Play::of(async |_, cx| {
        cx.event(|&event| event == 1).await;
        None
    });
    let id = play.start();
    play.tick();
    let usage = measure(|| {
        play.scripts.set_paused(id, true);
        (0..100_000).for_each(|_| play.scripts.send(id, 0));
        play.tick();
        drop(play.scripts.save());
        play.scripts.set_paused(id, false);
        play.tick();
    });
    // The queue of orders keeps room for 1,024.
    assert!(
        usage.bytes_max > 400_000 && usage.bytes_current < 40_000,
        "{usage:?}"
    );
}

#[test]
fn a_burst_that_a_stream_has_read_is_freed_when_the_state_returns() {
    let mut play = Play::of(async |act, cx| {
        let events = cx.events(|_| true);
        wait_frames(2).await;
        say(cx, events.take(20_000).count().await);
        Some(act)
    });
    let id = play.start();
    play.tick();
    let usage = measure(|| {
        (0..20_000).for_each(|_| play.scripts.send(id, 0));
        assert_eq!(play.hear(25), ["20000"]);
    });
    assert!(
        usage.bytes_max > 400_000 && usage.bytes_current < 40_000,
        "{usage:?}"
    );
}
