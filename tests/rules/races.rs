//! `race`, `timeout` and `unless`.

use corotick::*;
use futures::FutureExt;

use crate::bad_input::assert_needs_executor;
use crate::support::*;
use crate::waits::assert_fused;

/// 30, 60 and 144 Hz, and one long hitch.
const STEPS: [f64; 4] = [1.0 / 30.0, 1.0 / 60.0, 1.0 / 144.0, 5.0];

#[test]
fn the_earlier_timer_wins_at_any_frame_rate_and_across_a_hitch() {
    for dt in STEPS {
        for (first, second) in [(0.501, 0.502), (0.502, 0.501), (3.0, 1.0), (1.0, 1.0)] {
            let script = async move {
                let timer = |length: f64, name| wait_seconds(length).map(move |()| name);
                let raced = race(timer(first, "first"), timer(second, "second")).await;
                let timed = timeout(second, wait_seconds(first)).await;
                let stopped = unless(wait_seconds(first), wait_seconds(second)).await;
                [raced == "first", timed.is_ok(), stopped.is_none()]
            };
            let first_won = play(&mut start(), dt, script);
            assert_eq!(
                first_won,
                [first <= second; 3],
                "{first} and {second}, dt {dt}"
            );
        }
    }
}

#[test]
fn a_real_timer_and_a_scaled_one_have_the_same_winner_at_any_frame_rate() {
    for dt in STEPS {
        for (real, expected) in [(1.001, true), (0.999, false)] {
            let mut executor = start();
            executor.set_time_scale(0.5);
            let stopped = play(
                &mut executor,
                dt,
                unless(wait_real_seconds(real), wait_seconds(0.5)),
            );
            assert_eq!(stopped.is_some(), expected, "dt {dt}");
        }
    }
}

#[test]
fn the_first_future_wins_when_both_are_ready_and_the_second_is_not_polled() {
    play(&mut start(), DT, async {
        race(say("first"), say("second")).await;
        assert_eq!(unless(say("stop"), say("work")).await, None);
        assert_eq!(timeout(0.0, async { 7 }).await, Ok(7));
    });
    assert_trace("first stop");
}

#[test]
fn the_loser_is_dropped_before_the_result_is_seen() {
    // Pinning keeps each combinator alive past its result.
    async fn see(combinator: impl Future) {
        say_after(&mut Box::pin(combinator), "seen").await;
    }
    play(&mut start(), DT, async {
        let loser = || hold(log_on_drop("loser"));
        see(race(next_frame(), loser())).await;
        see(race(loser(), next_frame())).await;
        see(timeout(DT, loser())).await;
        see(unless(next_frame(), loser())).await;
        see(unless(loser(), next_frame())).await;
    });
    assert_trace(&["loser seen"; 5].join(" "));
}

#[test]
fn a_timeout_that_was_beaten_leaves_no_timer_behind() {
    let mut executor = start();
    executor.spawn(async {
        let mut beaten = Box::pin(timeout(ms(20), next_frame()));
        (&mut beaten).await.unwrap();
        hold(beaten).await;
    });
    executor.flush();
    assert_eq!([(); 3].map(|()| executor.tick(DT).resumed), [1, 0, 0]);
}

#[test]
fn a_losing_handle_runs_on_but_a_losing_guard_cancels() {
    let mut executor = start();
    let (plain, guarded) = (executor.spawn(hold(())), executor.spawn(hold(())));
    let watchers = [plain.untyped(), guarded.untyped()];
    let outcome = play(
        &mut executor,
        DT,
        timeout(DT, race(plain, guarded.cancel_on_drop())),
    );
    assert!(outcome.is_err());
    assert_eq!(
        watchers.map(|handle| handle.status()),
        [Status::Running, Status::Cancelled]
    );
}

#[test]
fn the_futures_may_borrow_locals() {
    let total = play(&mut start(), DT, async {
        let mut total = 0;
        race(async { total += 1 }, hold(())).await;
        timeout(1.0, async { total += 10 }).await.unwrap();
        unless(hold(()), async { total += 100 }).await.unwrap();
        poll_every_frame(async { total += 1_000 }).await;
        total
    });
    assert_eq!(total, 1_111);
}

#[test]
fn a_timeout_treats_bad_lengths_as_other_waits_do() {
    assert_eq!(ticks_to_end(0.0, timeout(-1.0, hold(()))), 1);
    assert_eq!(ticks_to_end(1e9, timeout(f32::INFINITY, wait_frames(3))), 3);
    assert_panics(&["NaN"], || timeout(f32::NAN, async {}));
    assert_needs_executor("timeout", || timeout(1.0, hold(())).now_or_never());
}

#[test]
fn a_combinator_is_terminated_once_it_has_ended() {
    assert_fused(race(next_frame(), hold(())));
    assert_fused(timeout(DT, hold(())));
    assert_fused(unless(hold(()), next_frame()));
    assert_fused(tween(ms(20), |_| ()));
    assert_fused(poll_every_frame(next_frame()));
}

/// Races the two, in both orders, in one long tick. Gives the names of the winners.
fn winners_of_both_orders<A: Future, B: Future>(
    make: impl AsyncFn() -> (A, B) + Copy + 'static,
) -> String {
    let winner = |is_swapped| {
        play(&mut start(), 5.0, async move {
            let (a, b) = make().await;
            let (a, b) = (a.map(|_| "a"), b.map(|_| "b"));
            match is_swapped {
                false => race(a, b).await,
                true => race(b, a).await,
            }
        })
    };
    [false, true].map(winner).concat()
}

#[test]
fn of_timers_that_ended_before_their_race_began_the_first_polled_wins() {
    let winners = winners_of_both_orders(async || {
        let timers = (
            begun(wait_seconds(1.0)).await,
            begun(wait_seconds(2.0)).await,
        );
        wait_seconds(3.0).await;
        timers
    });
    assert_eq!(winners, "ab");
}

#[test]
fn a_tween_beats_an_earlier_timer_that_ends_in_the_same_tick() {
    let winners = winners_of_both_orders(async || (tween(2.0, |_| {}), wait_seconds(1.0)));
    assert_eq!(winners, "aa");
}

#[test]
fn a_join_and_a_timer_that_end_in_one_tick_are_not_ranked_by_time() {
    let winners = winners_of_both_orders(async || (spawn(wait_seconds(1.0)), wait_seconds(2.0)));
    assert_eq!(winners, "ab");
}

#[test]
fn a_timeline_that_is_catching_up_is_ready_before_an_earlier_timer() {
    let winner = play(&mut start(), 5.0, async {
        let (mut line, timer) = (timeline(), begun(wait_seconds(2.0)).await);
        line.wait(1.0).await;
        race(timer.map(|()| "timer"), line.wait(3.0).map(|_| "timeline")).await
    });
    assert_eq!(winner, "timeline");
}
