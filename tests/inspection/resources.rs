//! What a snapshot says about permits, holds, subscriptions and `forever`.

use std::pin::pin;

use corotick::*;
use futures::StreamExt;
use futures::future::FusedFuture;

use crate::display::without_places;
use crate::support::*;

async fn say(text_box: &Semaphore) {
    let _turn = text_box.acquire().await;
    wait_seconds(1.0).await;
}

/// The lines of the printed snapshot after the first, without the marks of the tree.
fn rows(snapshot: &Snapshot) -> Vec<String> {
    let text = without_places(snapshot);
    let rows = text.lines().skip(1);
    rows.map(|row| row.trim_start_matches(['|', '`', '-', ' ']).into())
        .collect()
}

#[test]
fn a_script_that_asks_again_for_its_own_permit_is_stuck_on_itself() {
    let (mut executor, text_box) = (start(), Semaphore::new(1));
    let (first, second, line) = (text_box.clone(), text_box, line!());
    let quest = executor.spawn(async move {
        let _talk = first.acquire().await;
        say(&first).await;
    });
    let quest = quest.named("quest");
    executor.spawn(async move { say(&second).await });
    executor.spawn(forever()).named("music");
    executor.flush();
    let snapshot = executor.snapshot();
    let expected = [
        "#1 \"quest\" from @: stuck: it waits for its own permit | Semaphore::acquire at @, permit taken by itself at @",
        "#2 from @: Semaphore::acquire at @, permit taken by #1 \"quest\" at @",
        "#3 \"music\" from @: forever at @",
        "deadlock, unless a permit was handed on: #1 \"quest\" -> #1 \"quest\"",
    ];
    assert_eq!(rows(&snapshot), expected);
    let [permit] = snapshot.coroutines()[1].waits()[0].permits() else {
        panic!("{snapshot}")
    };
    assert_eq!(
        (permit.taken_by(), permit.name()),
        (Some(quest.id()), Some("quest"))
    );
    assert_eq!(permit.location().line(), line + 2);
    assert_eq!(snapshot.permit_deadlocks(), [[quest.id()]]);
    assert!(snapshot.deadlocks().is_empty());
}

#[test]
fn a_wait_for_a_permit_is_no_deadlock_while_anything_can_end_it() {
    for way_out in ["timeout", "other taker", "the game"] {
        let mut executor = start();
        let permits = Semaphore::new(if way_out == "timeout" { 1 } else { 2 });
        let (own, other) = (permits.clone(), permits.clone());
        let _kept = (way_out == "the game").then(|| permits.try_acquire());
        if way_out == "other taker" {
            executor.spawn(async move { say(&other).await });
        }
        executor.spawn(async move {
            let _first = own.acquire().await;
            let patience = if way_out == "timeout" {
                5.0
            } else {
                f32::INFINITY
            };
            _ = timeout(patience, own.acquire()).await;
        });
        executor.flush();
        let snapshot = executor.snapshot();
        let text = snapshot.to_string();
        assert!(
            text.contains("taken by itself") && !text.contains("stuck"),
            "{text}"
        );
        assert!(snapshot.permit_deadlocks().is_empty(), "{text}");
    }
}

#[test]
fn a_cycle_may_go_through_joins_and_several_semaphores() {
    let (mut executor, pot, oven) = (start(), Semaphore::new(1), Semaphore::new(1));
    let (bakers_pot, bakers_oven) = (pot.clone(), oven.clone());
    executor.spawn(async move {
        let _pot = pot.acquire().await;
        _ = spawn(async move { say(&oven).await }).await;
    });
    executor.spawn(async move {
        let _oven = bakers_oven.acquire().await;
        say(&bakers_pot).await;
    });
    executor.flush();
    let last = rows(&executor.snapshot()).pop().unwrap();
    assert_eq!(
        last,
        "deadlock, unless a permit was handed on: #1 -> #3 -> #2 -> #1"
    );
}

#[test]
fn every_permit_that_is_out_has_its_taker() {
    let (mut executor, mut other, permits) = (start(), start(), Semaphore::new(4));
    let _by_game = permits.try_acquire();
    let mut leaker = executor.spawn(permits.acquire()).named("leaker");
    let _stranger = other.spawn(permits.acquire()).named("stranger");
    let lent = permits.try_acquire();
    let elsewhere = executor.new_scope();
    elsewhere.spawn(permits.acquire()).named("next");
    executor.spawn(permits.acquire());
    other.flush();
    executor.flush();
    let _leaked = leaker.try_take();
    drop(leaker);
    // The script "next" is given this permit, and is then paused before it can pick it up.
    drop(lent);
    elsewhere.pause();
    let expected = "#3 from @: Semaphore::acquire at @, permits taken by the game at @, \
        \"stranger\" of another executor at @, #1 \"leaker\" (ended) at @, #2 \"next\" at @";
    assert_eq!(rows(&executor.snapshot())[0], expected);
}

#[test]
fn a_permit_that_was_given_back_is_not_listed() {
    let (mut executor, text_box) = (start(), Semaphore::new(1));
    for _ in 0..4 {
        let text_box = text_box.clone();
        executor.spawn(async move { say(&text_box).await });
    }
    executor.flush();
    executor.tick(1.0);
    let waiters = "2 x from @: Semaphore::acquire at @, permit taken by #2 at @";
    assert_eq!(rows(&executor.snapshot())[1], waiters);
}

#[test]
fn a_hold_shows_its_line_for_as_long_as_it_lives() {
    let (executor, line) = (start(), line!());
    let world = executor.new_scope().named("world");
    let pauses = [(); 2].map(|()| world.hold_pause());
    let slow = world.hold_time_scale(0.5);
    let _choice = world.hold_skip();
    let snapshot = executor.snapshot();
    let holds = snapshot.scopes()[1].holds().iter();
    let holds = Vec::from_iter(holds.map(|it| (it.kind(), it.location().line() - line)));
    use HoldKind::{Pause, Skip, TimeScale};
    assert_eq!(holds, [(Pause, 2), (Pause, 2), (TimeScale, 3), (Skip, 4)]);
    let expected = "scope \"world\", paused, held at time scale 0.5 \
        (2 x hold_pause at @, hold_time_scale at @, hold_skip at @)";
    assert_eq!(rows(&snapshot), [expected]);
    assert_eq!(world.snapshot().scopes()[0].holds().len(), 4);
    drop((pauses, slow));
    assert_eq!(
        rows(&executor.snapshot()),
        ["scope \"world\" (hold_skip at @)"]
    );
}

#[test]
fn a_subscription_shows_its_unread_values_on_the_row_of_its_reader() {
    let (mut executor, hits) = (start(), Signal::new());
    let _earlier = hits.subscribe();
    hits.emit(0);
    let (mut subscription, line) = (hits.subscribe(), line!());
    let reader = executor.spawn(async move {
        while subscription.next().await.is_some() {
            wait_seconds(1.0).await;
        }
    });
    (1..=4).for_each(|hit| hits.emit(hit));
    executor.flush();
    let expected = [
        "#1 from @: wait_seconds at @, 1.00 s left; 3 unread in the subscription from @",
        "no coroutine reads: 5 unread in the subscription from @",
    ];
    assert_eq!(rows(&executor.snapshot()), expected);
    for unread in [2, 1, 0, 0] {
        executor.tick(1.0);
        let snapshot = executor.snapshot();
        let own = &snapshot.subscriptions()[1];
        assert_eq!((own.reader(), own.unread()), (Some(reader.id()), unread));
        assert_eq!(own.location().line(), line);
    }
    assert_eq!(
        rows(&executor.snapshot())[0],
        "#1 from @: Signal::wait at @"
    );
    reader.cancel();
    assert_eq!(executor.snapshot().subscriptions().len(), 1);
}

#[test]
fn a_subscription_belongs_to_its_maker_until_another_coroutine_polls_it() {
    let (mut executor, hits) = (start(), Signal::<u32>::new());
    let (scope, signal) = (executor.new_scope(), hits.clone());
    let maker = scope.spawn(async move {
        let subscription = signal.subscribe();
        next_frame().await;
        _ = spawn(subscription.count()).await;
    });
    executor.flush();
    hits.emit(1);
    let readers =
        |snapshot: Snapshot| Vec::from_iter(snapshot.subscriptions().iter().map(|it| it.reader()));
    assert_eq!(readers(scope.snapshot()), [Some(maker.id())]);
    assert_eq!(readers(executor.new_scope().snapshot()), []);
    assert_eq!(readers(start().snapshot()), []);
    executor.tick(0.1);
    let child = executor.snapshot().coroutines()[1].id();
    assert_eq!(readers(executor.snapshot()), [Some(child)]);
}

#[test]
fn forever_never_ends_and_lets_the_host_sleep() {
    let mut executor = start();
    let music = executor.spawn(forever());
    let mut raced = executor.spawn(async {
        let mut wait = pin!(forever());
        let outcome = timeout(1.0, &mut wait).await;
        (outcome.is_err(), wait.is_terminated())
    });
    executor.flush();
    executor.tick(1e9);
    assert_eq!(raced.try_take(), Some(Ok((true, false))));
    assert_eq!((executor.tick(1e9).resumed, music.is_done()), (0, false));
    assert_eq!(executor.next_wake(), start().next_wake());
    let snapshot = executor.snapshot();
    let [wait] = snapshot.coroutines()[0].waits() else {
        panic!("{snapshot}")
    };
    assert_eq!((wait.kind(), wait.is_endless()), (WaitKind::Forever, true));
}
