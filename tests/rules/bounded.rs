//! The resume limit, the spawn depth, and waits that end without suspending.

use std::future::poll_fn;
use std::task::Poll;

use corotick::*;
use futures::FutureExt;

use crate::support::*;

async fn spin(label: &'static str) {
    loop {
        log(label);
        yield_now().await;
    }
}

fn spawn_successors(generation: u32) {
    spawn(async move {
        log(generation);
        spawn_successors(generation + 1);
    });
}

fn start_with_limit(limit: u32) -> Executor {
    let mut executor = start();
    executor.set_resume_limit(limit);
    executor
}

#[test]
fn a_self_waking_future_gets_sixty_four_extra_resumes_a_run() {
    let mut executor = start();
    executor.spawn(spin("spin"));
    assert_eq!(counts(executor.tick(DT)), (65, 0, 1));
    assert_eq!(counts(executor.tick(DT)), (65, 0, 1));
    assert_eq!(counts(executor.flush()), (65, 0, 1));
}

#[test]
fn a_limit_of_zero_means_one() {
    let mut executor = start_with_limit(0);
    executor.spawn(spin("spin"));
    assert_eq!(counts(executor.tick(DT)), (2, 0, 1));
}

#[test]
fn each_coroutine_has_a_limit_of_its_own() {
    let mut executor = start_with_limit(2);
    executor.spawn(spin("a"));
    executor.spawn(spin("b"));
    executor.spawn(say_after(yield_now(), "calm"));
    assert_eq!(counts(executor.tick(DT)), (8, 1, 2));
    assert_trace("a b a b calm a b");
}

#[test]
fn what_is_held_over_heads_step_three_of_the_next_tick() {
    let mut executor = start_with_limit(1);
    executor.spawn(spin("held"));
    executor.spawn(say_after(wait_seconds(DT), "timer"));
    executor.spawn(say_after(next_frame(), "frame"));
    executor.tick(DT);
    assert_trace("held held");
    executor.spawn(say("new"));
    executor.tick(DT);
    assert_trace("frame timer held new held");
}

#[test]
fn two_coroutines_that_wake_each_other_cannot_hang_a_tick() {
    let mut executor = start_with_limit(2);
    let (ping, pong) = (Bell::default(), Bell::default());
    for (mine, other, label) in [(&ping, &pong, "ping"), (&pong, &ping, "pong")] {
        let (mine, other) = (mine.clone(), other.clone());
        executor.spawn(async move {
            loop {
                say_after(mine.wait(), label).await;
                other.ring();
            }
        });
    }
    executor.flush();
    ping.ring();
    assert_eq!(executor.tick(DT).deferred, 1);
    assert_trace("ping pong ping pong ping");
    executor.tick(DT);
    assert_trace("pong ping pong ping pong");
}

#[test]
fn spawns_nest_only_as_deep_as_the_limit() {
    let mut executor = start_with_limit(3);
    executor.spawn(async { spawn_successors(1) });
    assert_eq!(counts(executor.tick(DT)), (4, 4, 1));
    assert_trace("1 2 3");
    executor.tick(DT);
    assert_trace("4 5 6 7");
}

#[test]
fn an_older_coroutine_spawns_at_depth_one_in_any_step() {
    let mut executor = start_with_limit(2);
    executor.spawn(async {
        yield_now().await;
        yield_now().await;
        spawn_successors(1);
    });
    executor.tick(DT);
    assert_trace("1 2");
}

#[test]
fn the_limit_does_not_bound_breadth() {
    let mut executor = start_with_limit(1);
    executor.spawn(async { (0..500).for_each(|_| drop(spawn(async {}))) });
    assert_eq!(counts(executor.tick(DT)), (501, 501, 0));
}

#[test]
fn turns_of_timers_do_not_count_toward_the_limit() {
    let mut executor = start_with_limit(1);
    let timers = (1..=5).map(|millis| wait_seconds(ms(millis)));
    executor.spawn(futures::future::join_all(timers));
    executor.flush();
    assert_eq!(counts(executor.tick(DT)), (5, 1, 0));
}

#[test]
fn a_coroutine_held_over_counts_once_and_only_while_it_lives() {
    for (cancel, deferred) in [(false, 1), (true, 0)] {
        let mut executor = start_with_limit(2);
        let bell = Bell::default();
        let spinner = executor.spawn(futures::future::join(spin("spin"), bell.echo("echo")));
        executor.spawn(async move {
            yield_now().await;
            spawn(async move {
                // By the end of this yield the spinner has been held over.
                yield_now().await;
                bell.ring();
                if cancel {
                    spinner.cancel();
                }
            });
        });
        assert_eq!(executor.tick(DT).deferred, deferred);
    }
}

/// Checks that a loop around `instant_wait` is stopped after 1,024 rounds, until the next frame.
#[track_caller]
pub fn assert_yields_after_1024(
    executor: &mut Executor,
    mut instant_wait: impl AsyncFnMut() + 'static,
) {
    let (rounds, inside) = shared(0);
    executor.spawn(async move {
        for round in 1..=1_500 {
            instant_wait().await;
            inside.set(round);
        }
    });
    assert_eq!((executor.flush().deferred, rounds.get()), (1, 1_024));
    assert_eq!((executor.flush().deferred, rounds.get()), (0, 1_024));
    assert_eq!((executor.tick(DT).deferred, rounds.get()), (0, 1_500));
}

#[test]
fn a_loop_of_predicates_that_hold_yields_after_1024() {
    assert_yields_after_1024(&mut start(), async || wait_until(|| true).await);
    assert_yields_after_1024(&mut start(), async || wait_while(|| false).await);
}

async fn end_1024_waits_at_once() {
    for _ in 0..1_024 {
        wait_until(|| true).await;
    }
}

#[test]
fn the_wait_after_1024_does_not_look_until_the_next_frame() {
    play(&mut start(), DT, async {
        end_1024_waits_at_once().await;
        wait_while(|| {
            log_frame("looked");
            false
        })
        .await;
    });
    assert_trace("looked@1");
}

#[test]
fn the_count_of_1024_starts_again_at_each_resume() {
    let mut executor = start();
    executor.spawn(async {
        end_1024_waits_at_once().await;
        yield_now().await;
        end_1024_waits_at_once().await;
    });
    executor.spawn(end_1024_waits_at_once());
    assert_eq!(counts(executor.tick(DT)), (3, 2, 0));
}

#[test]
fn what_a_queued_budget_caller_spawns_has_depth_one() {
    let mut executor = start_with_limit(1);
    executor.set_budget(0.0);
    executor.spawn(yield_if_over_budget().map(|()| drop(spawn(say("from-budget")))));
    executor.tick(DT);
    executor.spawn(async { drop(spawn(say("step-four"))) });
    assert_eq!(executor.tick(DT).deferred, 0);
    assert_trace("step-four from-budget");
}

#[test]
fn a_loop_that_begins_a_wait_for_a_watch_and_ends_it_itself_is_bounded() {
    let (mut executor, (rounds, inside)) = (start(), shared(0));
    executor.spawn(async move {
        wait_until(|| true).await;
        while inside.get() < 5_000 {
            let watch = Watch::new(false);
            let wait = begun(watch.until(|&it| it)).await;
            watch.set(true);
            wait.await;
            inside.set(inside.get() + 1);
        }
    });
    assert_eq!((executor.flush().deferred, rounds.get()), (1, 1_023));
}

#[test]
fn waits_for_a_watch_that_began_in_an_earlier_resume_pass_freely() {
    let (mut executor, watch) = (start(), Watch::new(false));
    executor.spawn(async move {
        let mut waits = Vec::new();
        for _ in 0..2_000 {
            waits.push(begun(watch.until(|&it| it)).await);
        }
        yield_now().await;
        wait_until(|| true).await;
        watch.set(true);
        for wait in waits {
            wait.await;
        }
    });
    assert_eq!(counts(executor.flush()), (2, 1, 0));
}

#[test]
fn the_bound_of_a_last_resume_does_not_stop_a_wait_in_a_destructor() {
    let mut executor = start();
    let ends_at_once = || wait_until(|| true).now_or_never().is_some();
    let guard = on_drop(move || log(ends_at_once()));
    executor.spawn(poll_fn(move |_| {
        let _owned = &guard;
        log((0..2_000).filter(|_| ends_at_once()).count());
        Poll::Ready(())
    }));
    executor.flush();
    assert_trace("1024 true");
}
