//! `cx.event` and `cx.until`.

use std::future::pending;

use corotick::{frame, new_scope, spawn, wait_frames};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::support::*;

fn echo() -> Play {
    Play::of(async |_, cx| {
        loop {
            say(cx, cx.event(|event| event % 2 == 0).await);
        }
    })
}

#[test]
fn a_loop_hears_every_event_that_it_wants_from_its_first_tick() {
    let mut play = echo();
    let id = play.start();
    (0..2_000).for_each(|event| play.scripts.send(id, event));
    let even: Vec<_> = (0..1_000).map(|half| (2 * half).to_string()).collect();
    assert_eq!(play.hear(1), even);
}

#[test]
fn an_unwanted_event_is_dropped_and_not_journaled() {
    let mut play = echo();
    let id = play.start();
    play.tick();
    let (len, bytes) = (play.scripts.journal_len(id), play.bytes().len());
    play.scripts.broadcast(1);
    assert_eq!(play.tick().resumed, 0);
    assert_eq!(play.scripts.journal_len(id), len);
    assert_eq!(play.bytes().len(), bytes);
}

#[test]
fn a_broadcast_reaches_the_scripts_started_before_it() {
    let mut play = echo();
    play.start();
    play.start();
    play.scripts.broadcast(2);
    play.start();
    assert_eq!(play.hear(1), ["2", "2"]);
}

#[test]
fn a_pause_keeps_events_through_a_load() {
    let mut play = echo();
    let id = play.start();
    play.tick();
    play.scripts.send(id, 2);
    play.scripts.set_paused(id, true);
    play.scripts.broadcast(4);
    assert_eq!(play.hear(3), SILENCE);
    play.reload();
    play.scripts.set_paused(id, false);
    assert_eq!(play.hear(1), ["2", "4"]);
}

#[test]
fn listening_begins_at_the_call_and_each_listener_gets_the_event() {
    let mut play = Play::of(async |_, cx| {
        let early = cx.event(|_| true);
        spawn(async move { say(cx, format!("child {}", cx.event(|_| true).await)) });
        wait_frames(3).await;
        say(cx, format!("early {}", early.await));
        None
    });
    let id = play.start();
    play.scripts.send(id, 1);
    play.scripts.send(id, 2);
    assert_eq!(play.hear(2), ["child 1"]);
    play.reload();
    assert_eq!(play.hear(2), ["early 1"]);
}

#[test]
fn unread_events_go_to_the_next_state_even_beyond_the_bound_of_a_tick() {
    let mut play = Play::of(async |_, cx| Some(Act::Count(cx.event(|_| true).await)));
    let id = play.start();
    (1..=100).for_each(|event| play.scripts.send(id, event));
    play.tick();
    assert_eq!(play.scripts.state(id), Some(&Act::Count(65)));
    play.reload();
    play.tick();
    assert_eq!(play.scripts.state(id), Some(&Act::Count(100)));
}

#[test]
fn events_come_before_untils_and_those_before_due_waits() {
    let mut play = Play::of(async |_, cx| {
        spawn(async move { say(cx, cx.event(|_| true).await) });
        spawn(async move {
            cx.until(|stage| stage.number == 1).await;
            say(cx, "until");
        });
        wait_frames(1).await;
        say(cx, "wait");
        pending().await
    });
    let id = play.start();
    play.tick();
    play.scripts.send(id, 7);
    play.stage.number = 1;
    assert_eq!(play.hear(1), ["7", "until", "wait"]);
}

#[test]
fn until_looks_at_once_and_then_once_a_frame_and_journals_only_its_end() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    static LOOKS: AtomicU32 = AtomicU32::new(0);

    let mut play = Play::of(async |_, cx| {
        cx.until(|_| true).await;
        cx.until(|stage| LOOKS.fetch_add(1, Relaxed) < 1_000 && stage.number == 1)
            .await;
        say(cx, frame());
        pending().await
    });
    let id = play.start();
    play.tick();
    let len = play.scripts.journal_len(id);
    play.hear(99);
    play.reload();
    assert_eq!(
        (LOOKS.load(Relaxed), play.scripts.journal_len(id)),
        (100, len)
    );
    play.stage.number = 1;
    assert_eq!(play.hear(1), ["101"]);
    play.stage.number = 0;
    play.reload();
    assert_eq!((play.hear(5).len(), LOOKS.load(Relaxed)), (0, 101));
}

/// Each poll changes the order in which `FuturesUnordered` drops its futures.
#[test]
fn the_looks_of_a_wrapped_until_are_replayed() {
    let guards = |reloads: bool| {
        let mut play = Play::of(async |_, cx| {
            let guarded = async |name, looks: bool| {
                let _guard = say_on_exit(cx, name);
                match looks {
                    true => cx.until(|_| false).await,
                    false => pending().await,
                }
            };
            let mut all = FuturesUnordered::from_iter([guarded("a", true), guarded("b", false)]);
            all.next().await;
            None
        });
        let id = play.start();
        play.hear(5);
        if reloads {
            play.reload();
        }
        play.scripts.stop(id);
        play.hear(1)
    };
    assert_eq!(guards(true), guards(false));
    assert_eq!(guards(true).len(), 2);
}

#[test]
fn an_until_in_a_paused_child_scope_neither_looks_nor_grows_the_journal() {
    let mut play = Play::of(async |_, cx| {
        let scope = new_scope();
        scope.spawn(async move {
            cx.until(|stage| stage.number == 1).await;
            say(cx, "ended");
        });
        wait_frames(1).await;
        scope.pause();
        cx.event(|_| true).await;
        scope.resume();
        pending().await
    });
    let id = play.start();
    play.hear(3);
    let len = play.scripts.journal_len(id);
    play.stage.number = 1;
    assert_eq!(
        (play.hear(50).len(), play.scripts.journal_len(id)),
        (0, len)
    );
    play.reload();
    play.scripts.send(id, 0);
    assert_eq!(play.hear(1), ["ended"]);
}

#[test]
fn a_loop_of_untils_that_hold_does_not_hang_the_tick() {
    let mut play = Play::of(async |_, cx| {
        loop {
            cx.until(|_| true).await;
            cx.with(|stage| stage.number += 1);
        }
    });
    play.start();
    assert_eq!((play.tick().deferred, play.stage.number), (1, 1_024));
    play.reload();
    play.tick();
    assert!((2_048..=2_049).contains(&play.stage.number));
}
