//! `cx.record` cannot freeze a frame, and a cancelled coroutine gets past no wait of `cx`.

use corotick::{current_scope, new_scope, next_frame, wait_frames};
use futures::StreamExt;

use crate::support::*;

#[test]
fn a_loop_of_records_waits_for_the_next_frame_after_1024() {
    let games = Play::plain_and_loaded(async |_, cx| {
        let is_open = |stage: &mut Stage| {
            stage.number += 1;
            !stage.log.is_empty()
        };
        while !cx.record(is_open).await {}
        say(cx, "through");
        None
    });
    for mut play in games {
        play.start();
        for ticks in 1..=3 {
            assert_eq!(
                (play.tick().deferred, play.stage.number),
                (1, 1_024 * ticks)
            );
        }
        play.stage.log.push("open".into());
        assert_eq!(play.hear(1), ["open", "through"]);
    }
}

#[test]
fn each_resume_has_1024_records_of_its_own() {
    let games = Play::plain_and_loaded(async |_, cx| {
        loop {
            for _ in 0..1_024 {
                cx.record(|stage| stage.number += 1).await;
            }
            cx.event(|_| true).await;
        }
    });
    for mut play in games {
        let id = play.start();
        play.tick();
        (0..2).for_each(|_| play.scripts.send(id, 0));
        assert_eq!((play.tick().deferred, play.stage.number), (0, 3 * 1_024));
    }
}

#[test]
fn a_coroutine_that_has_cancelled_itself_gets_past_no_wait_of_cx() {
    for wait in 0..7 {
        let games = Play::plain_and_loaded(async |act, cx| {
            let inner = new_scope();
            inner.spawn(async move {
                let _guard = say_on_exit(cx, "cancelled");
                // These three have all they need to end at once.
                let (event, mut events, join) =
                    (cx.event(|_| true), cx.events(|_| true), cx.join(nth_id(9)));
                cx.send(cx.id(), 0);
                next_frame().await;
                current_scope().cancel_all();
                let change = |stage: &mut Stage| {
                    stage.number += 1;
                    Some(())
                };
                match act {
                    Act::Count(0) => _ = cx.record(change).await,
                    Act::Count(1) => cx.each_frame(change).await,
                    Act::Count(2) => cx.tween(0.0, move |stage, _| _ = change(stage)).await,
                    Act::Count(3) => cx.until(|_| true).await,
                    Act::Count(4) => _ = event.await,
                    Act::Count(5) => _ = events.next().await,
                    _ => join.await,
                }
                say(cx, "got past");
            });
            wait_frames(3).await;
            None
        });
        for mut play in games {
            play.scripts.start(Act::Count(wait));
            assert_eq!(play.hear(4), ["cancelled"], "wait {wait}");
            assert_eq!((play.stage.number, play.scripts.len()), (0, 0));
        }
    }
}
