//! A tick ends however many events the scripts make.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use crate::support::*;

const MILLION: u32 = 1_000_000;

/// Scripts that answer the event 0 with `answers` broadcasts of that event, which has just been sent.
fn rebroadcasters(scripts: u32, answers: u32) -> Play {
    let mut play = Play::of(move |_, cx| async move {
        loop {
            match cx.event(|_| true).await {
                0 => (0..answers).for_each(|_| cx.broadcast(0)),
                _ => cx.with(|stage| stage.number += 1),
            }
        }
    });
    (0..scripts).for_each(|_| _ = play.start());
    play.scripts.broadcast(0);
    play
}

fn assert_storm_in_next_tick_ends_no_script(mut play: Play) {
    let count = play.scripts.len();
    assert_mentions(panic_of(|| play.tick()), &["storm"]);
    assert_eq!((play.tick().resumed, play.scripts.len()), (0, count));
    play.scripts.broadcast(1);
    play.tick();
    assert_eq!(play.stage.number as usize, count);
}

#[test]
fn scripts_that_answer_an_event_with_many_broadcasts_are_a_storm() {
    assert_storm_in_next_tick_ends_no_script(rebroadcasters(2, 501));
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_fifty_scripts_that_rebroadcast() {
    let mut play = rebroadcasters(50, 1);
    // The limit on deliveries ends the first tick just short of a storm.
    assert!((900_000..MILLION as usize).contains(&play.tick().deferred));
    assert_storm_in_next_tick_ends_no_script(play);
}

#[test]
fn after_a_million_deliveries_the_orders_wait_for_the_next_tick_and_none_is_lost() {
    let mut play = Play::of(async |act, cx| {
        if act != Act::First {
            return pending().await;
        }
        loop {
            let event = cx.event(|_| true).await;
            cx.with(|stage| stage.number += u32::from(stage.number == event));
        }
    });
    play.start();
    (1..1_000).for_each(|_| _ = play.scripts.start(Act::Second));
    (0..1_010).for_each(|event| play.scripts.broadcast(event));
    assert_eq!((play.tick().deferred, play.stage.number), (10, 1_000));
    play.reload();
    assert_eq!((play.tick().deferred, play.stage.number), (0, 1_010));
}

#[test]
fn over_a_million_unread_events_are_a_storm_unless_their_script_is_paused() {
    // The script's states keep returning, so it never gets to its events.
    let mut play = Play::of(async |act, _| Some(act));
    let messages = Rc::new(RefCell::new(Vec::new()));
    let seen = Rc::clone(&messages);
    (play.scripts).on_panic(move |report| seen.borrow_mut().push(report.message().to_owned()));
    let id = play.start();
    play.scripts.set_paused(id, true);
    (0..=MILLION).for_each(|_| play.scripts.send(id, 0));
    play.hear(2);
    assert_eq!(messages.borrow().len(), 0);
    play.scripts.set_paused(id, false);
    play.hear(2);
    assert_eq!((messages.borrow().len(), play.scripts.len()), (1, 1));
    assert_mentions(&messages.borrow()[0], &["storm"]);
    assert!(play.bytes().len() < 100);
}

/// A replay runs all frames of a state without a tick between them.
#[test]
fn a_million_values_that_a_signal_emits_over_many_frames_are_no_storm_live_or_in_a_replay() {
    let mut play = Play::of(async |_, cx| {
        let signal = corotick::Signal::new();
        for _ in 0..6 {
            let _subscribers = [(); 100].map(|()| signal.subscribe());
            (0..2_000).for_each(|_| signal.emit(()));
            corotick::next_frame().await;
        }
        say(cx, "calm");
        pending().await
    });
    play.start();
    assert_eq!(play.hear(7), ["calm"]);
    play.reload();
}

#[test]
fn a_script_that_answers_each_event_with_many_sends_is_a_storm() {
    let mut play = Play::of(async |_, cx| {
        loop {
            match cx.event(|_| true).await {
                0 => (0..1_001).for_each(|_| cx.send(cx.id(), 0)),
                _ => cx.with(|stage| stage.number += 1),
            }
        }
    });
    play.start();
    play.scripts.broadcast(0);
    assert_storm_in_next_tick_ends_no_script(play);
}

#[test]
fn a_storm_on_a_signal_inside_a_script_ends_that_script_alone() {
    let mut play = Play::of(async |act, cx| {
        let _guard = say_on_exit(cx, "guard");
        let signal = corotick::Signal::new();
        let _subscribers = [(); 1_000].map(|()| signal.subscribe());
        // The second script runs after the storm, in the same tick.
        let values = if act == Act::First { 1_100_000 } else { 2_000 };
        (0..values).for_each(|_| signal.emit(()));
        pending().await
    });
    let ids = [Act::First, Act::Second].map(|act| play.scripts.start(act));
    assert_mentions(panic_of(|| play.tick()), &["storm"]);
    play.reload();
    assert_eq!(
        ids.map(|id| play.scripts.state(id).is_some()),
        [false, true]
    );
    assert_eq!(play.hear(1), ["guard"]);
}
