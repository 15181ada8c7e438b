//! `wait_phase` and `run_phase`.

use corotick::*;
use futures::FutureExt;

use crate::bad_input::assert_needs_executor;
use crate::memory::assert_nothing_grows;
use crate::pause::start_with_scope;
use crate::support::*;

const RENDER: Phase = Phase::new("render");

#[test]
fn phases_are_equal_by_name() {
    assert_eq!(RENDER, Phase::new(&"pre-render"[4..]));
    assert_ne!(RENDER, Phase::new("physics"));
}

#[test]
fn a_phase_resumes_its_own_waiters_and_nothing_else_does() {
    let mut executor = start();
    let phases = [Phase::FIXED, Phase::LATE, Phase::END_OF_FRAME, RENDER];
    for (label, phase) in phases.into_iter().enumerate() {
        executor.spawn(say_after(wait_phase(phase), label));
    }
    tick_times(&mut executor, 2, DT);
    executor.spawn(say_after(next_frame(), "frame"));
    executor.flush();
    for (label, phase) in phases.into_iter().enumerate().rev() {
        assert_eq!(counts(executor.run_phase(phase)), (1, 1, 0));
        assert_trace(&label.to_string());
    }
    assert_eq!((executor.frame(), executor.now()), (2, ms(20)));
}

#[test]
fn a_phase_resumes_waiters_in_the_order_they_began_then_flushes() {
    let mut executor = start();
    executor.spawn(async {
        say_after(yield_now().then(|()| wait_phase(RENDER)), "second").await;
        spawn(say("child"));
    });
    executor.spawn(say_after(wait_phase(RENDER), "first"));
    executor.flush();
    executor.spawn(say("queued"));
    executor.run_phase(RENDER);
    assert_trace("first second queued child");
}

#[test]
fn a_wait_begun_during_a_phase_is_for_its_next_run() {
    let mut executor = start();
    executor.spawn(async {
        for round in 0.. {
            say_after(wait_phase(Phase::FIXED), round).await;
        }
    });
    for expected in ["", "0", "1"] {
        executor.run_phase(Phase::FIXED);
        assert_trace(expected);
    }
}

#[test]
fn a_phase_wait_is_ready_only_at_its_turn() {
    let mut executor = start();
    executor.spawn(async {
        let early = begun(wait_phase(RENDER)).await;
        yield_now().await;
        futures::join!(say_after(wait_phase(RENDER), "c"), say_after(early, "a"));
    });
    executor.spawn(say_after(wait_phase(RENDER), "b"));
    executor.flush();
    executor.run_phase(RENDER);
    assert_trace("a b c");
}

#[test]
fn a_paused_waiter_keeps_its_place_for_a_later_run_of_the_phase() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(say_after(wait_phase(RENDER), "paused"));
    executor.flush();
    scope.pause();
    executor.spawn(say_after(wait_phase(RENDER), "newer"));
    executor.run_phase(RENDER);
    scope.resume();
    executor.tick(DT);
    assert_trace("");
    executor.run_phase(RENDER);
    assert_trace("paused newer");
}

#[test]
fn a_phase_takes_in_wakes_from_other_threads_and_raises_panics() {
    let (mut executor, bell) = (start(), Bell::default());
    executor.spawn(bell.echo("woken"));
    executor.spawn(wait_phase(RENDER).then(|()| fail("broken")));
    executor.flush();
    let waker = bell.waker();
    std::thread::spawn(|| waker.wake()).join().unwrap();
    assert_panics(&["broken"], || executor.run_phase(RENDER));
    assert_trace("woken");
}

#[test]
fn dropped_waits_for_a_phase_that_never_runs_leave_nothing_that_grows() {
    assert_nothing_grows(&mut start(), async || {
        race(wait_phase(RENDER), next_frame()).await
    });
}

#[test]
fn a_phase_wait_needs_a_coroutine() {
    assert_needs_executor("wait_phase", || wait_phase(RENDER).now_or_never());
}

#[test]
fn a_wait_begun_in_its_phase_sits_that_run_out_however_often_it_has_changed_hands() {
    // The numbers that a wait is given come round again after 256 changes.
    for hands in 250..260 {
        let (mut executor, (place, _)) = (start(), shared(Some(wait_phase(RENDER))));
        for _ in 0..hands {
            let place = place.clone();
            executor.spawn(wait_phase(RENDER).then(|()| poll_and_hand_on(place)));
        }
        executor.flush();
        assert_eq!(executor.run_phase(RENDER).resumed, hands);
        assert_eq!(executor.run_phase(RENDER).resumed, 1);
    }
}

#[test]
fn a_wait_left_by_a_paused_coroutine_sits_a_phase_out_whether_or_not_it_had_missed_one() {
    for has_missed_one in [false, true] {
        let (mut executor, scope) = start_with_scope();
        let (place, inside) = shared(Some(wait_phase(RENDER)));
        let first = scope.spawn(poll_and_hand_on(inside));
        executor.flush();
        scope.pause();
        if has_missed_one {
            executor.run_phase(RENDER);
        }
        first.cancel();
        executor.run_phase(RENDER);
        executor.spawn(say_after(place.take().unwrap(), "ended"));
        executor.flush();
        assert_trace("");
        executor.run_phase(RENDER);
        assert_trace("ended");
    }
}
