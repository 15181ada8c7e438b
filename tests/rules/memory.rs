//! Warm frames allocate nothing, and nothing grows with the number of frames.

use allocation_counter::measure;
use corotick::*;
use futures::select_biased;

use crate::support::*;

#[cfg(not(corotick_no_pool))]
#[test]
fn a_warm_enemy_with_a_stun_a_tween_and_an_exit_guard_allocates_nothing() {
    let (mut executor, stun) = (start(), Signal::new());
    let (stunned, me) = (stun.clone(), 1_usize);
    executor.spawn(async move {
        loop {
            unless(stunned.wait(), async {
                tween(DT * 2, |_| {}).await;
                let _hitbox = on_exit(move |closed: &mut [u32; 2]| closed[me] += 1);
                wait_frames(9).await;
            })
            .await;
        }
    });
    let mut closed = [0_u32; 2];
    let mut play = |rounds| {
        for _ in 0..rounds {
            lend(&mut closed, || tick_times(&mut executor, 5, DT));
            stun.emit(());
        }
    };
    play(3);
    assert_eq!(measure(|| play(100)).count_total, 0);
    assert_eq!(closed, [0, 102]);
}

#[cfg(not(corotick_no_pool))]
#[test]
fn a_warm_frame_of_waits_spawns_joins_and_cancels_allocates_nothing() {
    let mut executor = start();
    for frames in scattered(50, 8) {
        executor.spawn(async move {
            loop {
                let _cancelled = spawn(wait_seconds(60.0)).cancel_on_drop();
                next_frame().await;
                wait_frames(frames).await;
                spawn(wait_seconds(DT * frames as u32)).await.unwrap();
                wait_until(|| frame() % 2 == 0).await;
                yield_now().await;
            }
        });
    }
    tick_times(&mut executor, 2_000, DT);
    let allocations = measure(|| tick_times(&mut executor, 1_000, DT));
    assert_eq!((allocations.count_total, executor.len() >= 50), (0, true));
}

/// Checks that a coroutine which repeats `round` holds no more memory as frames go by.
#[track_caller]
pub fn assert_nothing_grows(executor: &mut Executor, mut round: impl AsyncFnMut() + 'static) {
    const FRAMES: u64 = 5_000;
    let (rounds, inside) = shared(0);
    executor.spawn(async move {
        loop {
            round().await;
            inside.set(inside.get() + 1);
        }
    });
    tick_times(executor, 1_000, DT);
    let growth = measure(|| tick_times(executor, FRAMES, DT)).bytes_current;
    assert!(rounds.get() >= FRAMES);
    // Lazy sweeps make the total rise and fall, but by far less than a word a round.
    assert!(growth < 4 * FRAMES as i64, "grew by {growth} bytes");
}

#[test]
fn dropped_frame_and_time_waits_leave_nothing_that_grows() {
    assert_nothing_grows(&mut start(), async || {
        select_biased! {
            () = wait_seconds(3_600.0) => {}
            () = wait_seconds(f32::INFINITY) => {}
            () = wait_frames(1_000_000) => {}
            () = next_frame() => {}
        }
    });
}

#[test]
fn abandoned_joins_leave_nothing_that_grows() {
    let mut executor = start();
    let immortal = executor.spawn(hold(()));
    assert_nothing_grows(&mut executor, async move || {
        let _abandoned = begun(immortal.clone()).await;
        next_frame().await;
    });
}

#[test]
fn cancelled_sleepers_leave_nothing_that_grows() {
    assert_nothing_grows(&mut start(), async || {
        let _sleeper = spawn(wait_seconds(3_600.0))
            .named("sleeper")
            .cancel_on_drop();
        next_frame().await;
    });
}

#[test]
fn waits_dropped_within_one_frame_do_not_pile_up() {
    let mut executor = start();
    executor.spawn(async {
        for _ in 0..20_000 {
            drop(begun(next_frame()).await);
            drop(begun(wait_seconds(0.0)).await);
        }
    });
    let peak = measure(|| assert_eq!(executor.flush().finished, 1)).bytes_max;
    assert!(peak < 40_000, "peaked at {peak} bytes");
}

#[test]
fn shrink_to_fit_gives_back_what_a_crowd_left_and_keeps_the_living() {
    let mut executor = start();
    let survivor = executor.spawn(wait_seconds(ms(50)));
    let usage = measure(|| {
        for _ in 0..5_000 {
            executor.spawn(wait_seconds(DT));
        }
        tick_times(&mut executor, 2, DT);
        executor.shrink_to_fit();
    });
    assert!(
        usage.bytes_current < usage.bytes_max as i64 / 10,
        "{usage:?}"
    );
    assert_eq!(
        (play(&mut executor, DT, survivor), executor.frame()),
        (Ok(()), 6)
    );
}

#[test]
fn spawns_cancelled_under_a_pause_leave_nothing_that_grows() {
    let (mut executor, scope) = crate::pause::start_with_scope();
    scope.pause();
    assert_nothing_grows(&mut executor, async move || {
        scope.spawn(async {}).cancel();
        next_frame().await;
    });
}

#[test]
fn nested_spawns_leave_nothing_that_grows() {
    assert_nothing_grows(&mut start(), async || {
        spawn(async { drop(spawn(async {})) });
        next_frame().await;
    });
}

#[test]
fn a_cancelled_listener_is_freed_while_its_watch_lives_on() {
    // Too large for the pool, which would keep it.
    const SIZE: usize = 1 << 14;
    let (mut executor, watch) = (start(), Watch::new(false));
    let usage = measure(|| {
        let wait = watch.until(|&it| it);
        let listener = executor.spawn(futures::future::join(wait, hold([0_u8; SIZE])));
        executor.flush();
        listener.cancel();
    });
    assert!(usage.bytes_current < SIZE as i64, "{usage:?}");
}

#[test]
fn shrink_to_fit_gives_back_what_pauses_and_bounds_kept_of_a_crowd() {
    const CROWD: usize = 2_000;
    let (mut executor, level) = crate::pause::start_with_scope();
    executor.set_resume_limit(1);
    let usage = measure(|| {
        level.pause();
        let entities: Vec<_> = (0..CROWD).map(|_| level.new_child()).collect();
        for entity in &entities {
            entity.spawn(async {});
            level.spawn(async {
                yield_now().await;
                yield_now().await;
            });
        }
        level.resume();
        assert_eq!(executor.flush().deferred, CROWD);
        tick_times(&mut executor, 2, DT);
        drop(entities);
        executor.shrink_to_fit();
    });
    // Who was deferred is remembered, in a word each.
    assert!(usage.bytes_current < 12 * CROWD as i64, "{usage:?}");
}

#[test]
fn shrink_to_fit_gives_back_the_line_of_a_phase() {
    let mut executor = start();
    let usage = measure(|| {
        (0..2_000).for_each(|_| _ = executor.spawn(wait_phase(Phase::LATE)));
        executor.flush();
        executor.cancel_all();
        executor.shrink_to_fit();
    });
    assert!(usage.bytes_current < 2_000, "{usage:?}");
}
