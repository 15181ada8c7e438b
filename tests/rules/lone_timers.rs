//! The timer of a scope's only script is kept apart from other timers. No rule may show that.

use corotick::{Executor, Handle, Scope, WaitSeconds, frame, next_frame, wait_seconds};

use crate::support::*;

/// Ticks until `wait` ends in a coroutine of the executor's own, and returns that frame.
fn frame_of_end(executor: &mut Executor, wait: WaitSeconds) -> u64 {
    let waiter = executor.spawn(async {
        wait.await;
        frame()
    });
    tick_times(executor, 50, DT);
    output(waiter)
}

/// Begins a wait of 100 ms in `scope`, hands it out, and goes on to `rest`.
fn hand_out_a_wait(
    executor: &mut Executor,
    scope: &Scope,
    rest: impl Future<Output = ()> + 'static,
) -> (Handle<()>, WaitSeconds) {
    let (place, inside) = shared(None);
    let handle = scope.spawn(async move {
        inside.set(Some(begun(wait_seconds(ms(100))).await));
        rest.await;
    });
    executor.flush();
    (handle, place.take().unwrap())
}

#[test]
fn a_scale_that_is_set_half_way_applies_to_the_rest() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(say_frame_after(wait_seconds(ms(100)), "oldest"));
    scope.spawn(say_frame_after(wait_seconds(ms(100)), "younger"));
    executor.flush();
    tick_times(&mut executor, 5, DT);
    scope.set_time_scale(0.5);
    tick_times(&mut executor, 20, DT);
    assert_trace("oldest@15 younger@15");
}

#[test]
fn a_pause_holds_the_timer_of_a_script_that_has_become_the_oldest() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(next_frame());
    scope.spawn(async {
        wait_seconds(ms(20)).await;
        say_after(wait_seconds(ms(30)), "late").await;
    });
    executor.flush();
    tick_times(&mut executor, 3, DT);
    scope.pause();
    tick_times(&mut executor, 10, DT);
    scope.resume();
    executor.tick(DT);
    assert_trace("");
    executor.tick(DT);
    assert_trace("late");
}

#[test]
fn a_wait_stays_on_its_scopes_clock_however_its_coroutine_ends() {
    for ending in ["finishes", "is cancelled", "panics"] {
        let mut executor = start();
        executor.on_panic(|_| {});
        let scope = executor.new_scope();
        let (handle, wait) = hand_out_a_wait(&mut executor, &scope, async move {
            match ending {
                "finishes" => {}
                "panics" => fail("on purpose").await,
                _ => hold(()).await,
            }
        });
        handle.cancel();
        scope.set_time_scale(0.5);
        assert_eq!(frame_of_end(&mut executor, wait), 20, "it {ending}");
    }
}

#[test]
fn a_wait_follows_the_parent_once_its_scope_is_dropped() {
    let mut executor = start();
    let level = executor.new_scope();
    let entity = level.new_child();
    let (_, wait) = hand_out_a_wait(&mut executor, &entity, hold(()));
    drop(entity);
    level.set_time_scale(0.25);
    assert_eq!(frame_of_end(&mut executor, wait), 40);
}

#[test]
fn equal_deadlines_keep_their_order_across_scopes() {
    let mut executor = start();
    let scopes = [(); 2].map(|()| executor.new_scope());
    let wait = || wait_seconds(ms(15));
    scopes[1].spawn(say_after(wait(), "a"));
    executor.spawn(say_after(wait(), "b"));
    scopes[1].spawn(say_after(wait(), "c"));
    scopes[0].spawn(say_after(wait(), "d"));
    executor.flush();
    tick_times(&mut executor, 2, DT);
    assert_trace("a b c d");
}

#[test]
fn a_snapshot_shows_the_time_left_before_and_after_a_pause() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(wait_seconds(1.0));
    executor.flush();
    let left = |executor: &Executor| executor.snapshot().coroutines()[0].waits()[0].time_left();
    executor.tick(DT);
    let expected = Some(ms(990) - ms(1) / 1000);
    assert_eq!(left(&executor), expected);
    scope.pause();
    executor.tick(DT);
    assert_eq!(left(&executor), expected);
}
