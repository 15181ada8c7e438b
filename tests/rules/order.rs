//! The four steps of a tick, and the order within each.

use std::sync::Arc;
use std::task::{Context, Wake};
use std::thread;

use corotick::*;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, future, select_biased};

use crate::support::*;

#[test]
fn a_tick_resumes_frame_waits_then_timers_then_the_queue_then_what_they_woke() {
    let mut executor = start();
    let (bell, late_bell) = (Bell::default(), Bell::default());
    executor.spawn(late_bell.echo("woken-in-tick"));
    executor.spawn(bell.echo("woken"));
    executor.spawn(async move {
        say_after(wait_seconds(DT), "timer").await;
        late_bell.ring();
    });
    executor.spawn(async {
        say_after(next_frame(), "frame").await;
        spawn(say("spawned-in-tick"));
    });
    executor.flush();
    bell.ring();
    executor.spawn(say("spawned"));
    executor.tick(DT);
    assert_trace("frame timer woken spawned spawned-in-tick woken-in-tick");
}

#[test]
fn frame_waits_of_any_length_resume_in_the_order_they_began() {
    let mut executor = start();
    executor.spawn(async {
        wait_frames(2).await;
        say_after(next_frame(), "third").await;
    });
    executor.spawn(async {
        next_frame().await;
        say_after(wait_frames(2), "second").await;
    });
    executor.spawn(say_after(wait_frames(3), "first"));
    executor.spawn(async {
        wait_frames(2).await;
        say_after(wait_until(|| frame() == 3), "fourth").await;
    });
    executor.flush();
    tick_times(&mut executor, 3, DT);
    assert_trace("first second third fourth");
}

#[test]
fn timers_resume_by_deadline_and_ties_in_the_order_they_began() {
    let mut executor = start();
    executor.spawn(async {
        yield_now().await;
        say_after(wait_seconds(ms(20)), "tie-2").await;
    });
    for (millis, label) in [(30, "last"), (20, "tie-1"), (10, "first")] {
        executor.spawn(say_after(wait_seconds(ms(millis)), label));
    }
    executor.flush();
    executor.tick(1.0);
    assert_trace("first tie-1 tie-2 last");
}

#[test]
fn timers_a_nanosecond_apart_keep_their_order() {
    let mut executor = start();
    for nanos in [503, 501, 502] {
        let length = std::time::Duration::from_nanos(nanos);
        executor.spawn(say_after(wait_seconds(length), nanos));
    }
    executor.flush();
    executor.tick(DT);
    assert_trace("501 502 503");
}

#[test]
fn the_earlier_of_two_timers_wins_a_biased_select_at_any_frame_rate() {
    for dt in [0.001, 1.0 / 144.0, 1.0 / 30.0, 5.0] {
        let winner = play(&mut start(), dt, async {
            select_biased! {
                () = wait_seconds(0.102) => "later",
                () = wait_seconds(0.101) => "earlier",
            }
        });
        assert_eq!(winner, "earlier", "dt {dt}");
    }
}

#[test]
fn a_due_timer_is_not_ready_before_its_turn() {
    let mut executor = start();
    executor.spawn(say_after(wait_seconds(ms(1)), "earlier"));
    executor.spawn(future::join(
        say_after(wait_seconds(ms(2)), "later"),
        say_after(next_frame(), "frame"),
    ));
    executor.flush();
    executor.tick(DT);
    assert_trace("frame earlier later");
}

#[test]
fn a_due_frame_wait_is_ready_before_its_turn_and_then_has_none() {
    let mut executor = start();
    executor.spawn(log_polls("poll", async {
        let first = begun(next_frame()).await;
        yield_now().await;
        let second = begun(next_frame()).await;
        first.await;
        say_after(second, "both").await;
        hold(()).await;
    }));
    executor.spawn(say_after(next_frame(), "between"));
    executor.flush();
    assert_trace("poll poll");
    executor.tick(DT);
    assert_trace("poll both between");
}

#[test]
fn a_dropped_wait_has_no_turn() {
    let mut executor = start();
    executor.spawn(async {
        drop(begun(next_frame()).await);
        drop(begun(wait_frames(2)).await);
        drop(begun(wait_seconds(DT)).await);
        hold(()).await;
    });
    executor.flush();
    for _ in 0..3 {
        assert_eq!(executor.tick(DT).resumed, 0);
    }
}

#[test]
fn a_wait_begun_again_takes_its_new_place_in_line() {
    let mut executor = start();
    executor.spawn(async {
        drop(begun(next_frame()).await);
        yield_now().await;
        say_after(next_frame(), "again").await;
    });
    executor.spawn(say_after(next_frame(), "once"));
    executor.flush();
    executor.tick(DT);
    assert_trace("once again");
}

#[test]
fn a_wait_behind_a_foreign_waker_resumes_in_its_own_turn() {
    let mut executor = start();
    let frames = FuturesUnordered::from_iter([next_frame()]);
    let timers = FuturesUnordered::from_iter([wait_seconds(ms(1))]);
    executor.spawn(say_after(frames.count(), "wrapped-frame"));
    executor.spawn(say_after(next_frame(), "frame"));
    executor.spawn(say_after(timers.count(), "wrapped-timer"));
    executor.spawn(say_after(wait_seconds(ms(2)), "timer"));
    executor.flush();
    executor.tick(DT);
    assert_trace("wrapped-frame frame wrapped-timer timer");
}

#[test]
fn a_turn_leaves_a_queued_coroutine_in_the_queue() {
    let mut executor = start();
    let bell = Bell::default();
    executor.spawn(future::join(bell.echo("resumed"), next_frame()));
    executor.spawn(say_after(wait_seconds(DT), "timer"));
    executor.flush();
    bell.ring();
    executor.tick(DT);
    assert_trace("resumed timer resumed");
}

#[test]
fn spawns_and_wakes_between_ticks_keep_their_order_with_other_threads_last() {
    let mut executor = start();
    let (near, far) = (Bell::default(), Bell::default());
    executor.spawn(far.echo("far"));
    executor.spawn(near.echo("near"));
    executor.flush();
    let waker = far.waker();
    thread::spawn(|| waker.wake()).join().unwrap();
    executor.spawn(async {
        log("first");
        spawn(say("child"));
    });
    near.ring();
    executor.spawn(say("second"));
    executor.tick(DT);
    assert_trace("first near second far child");
}

#[test]
fn what_a_run_spawns_goes_first_in_first_out() {
    let mut executor = start();
    for name in ["a", "b"] {
        executor.spawn(async move {
            spawn(async move {
                log(format!("{name}1"));
                spawn(say(format!("{name}3")));
            });
            spawn(say(format!("{name}2")));
        });
    }
    executor.tick(DT);
    assert_trace("a1 a2 b1 b2 a3 b3");
}

#[test]
fn joiners_resume_in_their_targets_last_tick_in_the_order_they_began_to_wait() {
    let mut executor = start();
    let target = executor.spawn(wait_frames(3));
    for (delay, label) in [(2, "second"), (1, "first"), (2, "third")] {
        let target = target.clone();
        executor.spawn(async move {
            wait_frames(delay).await;
            say_frame_after(join(target), label).await;
        });
    }
    executor.flush();
    tick_times(&mut executor, 3, DT);
    assert_trace("first@3 second@3 third@3");
}

#[test]
fn a_coroutine_that_finishes_makes_nobody_miss_the_frame() {
    let mut executor = start();
    executor.spawn(say_every_frame("before"));
    executor.spawn(say_after(next_frame(), "ends"));
    executor.spawn(say_every_frame("after-1"));
    executor.spawn(say_every_frame("after-2"));
    executor.flush();
    executor.tick(DT);
    assert_trace("before ends after-1 after-2");
    executor.tick(DT);
    assert_trace("before after-1 after-2");
}

#[test]
fn a_new_joiner_does_not_take_the_place_of_one_that_gave_up() {
    let mut executor = start();
    let target = executor.spawn(wait_seconds(DT));
    let quitter = executor.spawn(target.clone());
    executor.spawn(say_after(target.clone(), "second"));
    executor.flush();
    quitter.cancel();
    executor.spawn(say_after(target, "third"));
    executor.flush();
    executor.tick(DT);
    assert_trace("second third");
}

#[test]
fn a_wait_for_the_next_frame_is_not_ready_early_whatever_came_before_it() {
    let mut executor = start();
    // Ids and ticks that are far above the number of waits so far.
    (0..50).for_each(|_| drop(executor.spawn(async {})));
    tick_times(&mut executor, 50, DT);
    executor.spawn(async {
        let polled_twice = async || begun(begun(next_frame()).await).await.await;
        join(spawn(async {})).await.unwrap();
        say_frame_after(polled_twice(), "after a join").await;
        corotick::interval(DT).tick().await;
        say_frame_after(polled_twice(), "after a beat").await;
    });
    tick_times(&mut executor, 5, DT);
    assert_trace("after a join@52 after a beat@54");
}

#[test]
fn a_wait_for_the_next_frame_of_a_dropped_executor_never_ends() {
    let (mut old, mut executor) = (start(), start());
    let wait = old.spawn(async {
        next_frame().await;
        [begun(next_frame()).await]
    });
    tick_times(&mut old, 2, DT);
    let [wait] = output(wait);
    drop(old);
    let waiter = executor.spawn(wait);
    tick_times(&mut executor, 3, DT);
    assert!(!waiter.is_done());
}

#[test]
fn a_wait_that_a_destructor_begins_comes_after_one_begun_before_the_cancel() {
    struct SayWhenWoken;

    impl Wake for SayWhenWoken {
        fn wake(self: Arc<Self>) {
            log("second");
        }
    }

    let mut executor = start();
    let (_kept, place) = shared(None);
    let victim = executor.spawn(hold(on_drop(move || {
        let waker = Arc::new(SayWhenWoken).into();
        let mut wait = next_frame();
        let poll = wait.poll_unpin(&mut Context::from_waker(&waker));
        assert!(poll.is_pending());
        place.set(Some(wait));
    })));
    executor.spawn(async move {
        let wait = begun(next_frame()).await;
        victim.cancel();
        say_after(wait, "first").await;
    });
    tick_times(&mut executor, 2, DT);
    assert_trace("first second");
}

#[test]
fn a_fourth_joiner_comes_last_when_the_first_has_given_up() {
    let mut executor = start();
    let target = executor.spawn(next_frame());
    let joiner = |label| say_after(join(target.clone()), label);
    let quitter = executor.spawn(joiner("a"));
    executor.spawn(joiner("b"));
    executor.flush();
    quitter.cancel();
    executor.spawn(joiner("c"));
    executor.spawn(joiner("d"));
    executor.flush();
    executor.tick(DT);
    assert_trace("b c d");
}

#[test]
fn an_event_for_a_coroutine_that_is_queued_already_adds_no_resume() {
    let (mut executor, bell, watch) = (start(), Bell::default(), Watch::new(false));
    let both = future::join(watch.until(|&it| it), bell.wait());
    executor.spawn(both.then(hold));
    executor.flush();
    bell.ring();
    watch.set(true);
    assert_eq!(executor.flush().resumed, 1);
}
