//! Thousands of waits at once, against a sorted list.

use std::time::Duration;

use corotick::*;

use crate::pause::start_with_scope;
use crate::support::*;

const CROWD: usize = 3_000;

/// Checks that each tick logged `index@frame` for exactly the `(frame, key, index)` due in it.
#[track_caller]
fn assert_sorted_trace(mut due: Vec<(u64, u64, usize)>) {
    due.sort_unstable();
    let events = due
        .iter()
        .map(|(frame, _, index)| format!("{index}@{frame}"));
    assert_trace(&events.collect::<Vec<_>>().join(" "));
}

/// Cancels a third of `handles`, and gives the indexes of the rest.
fn thin_out(handles: &[Handle<()>]) -> impl Iterator<Item = usize> {
    handles.iter().step_by(3).for_each(Handle::cancel);
    (0..handles.len()).filter(|index| index % 3 != 0)
}

/// Ticks until nobody is left, and checks that nobody was polled in vain.
fn run_out(executor: &mut Executor, dt: Duration) {
    for _ in 0..1_000 {
        let report = executor.tick(dt);
        assert_eq!(report.resumed, report.finished);
    }
    assert!(executor.is_empty());
}

#[test]
fn a_crowd_of_timers_fires_by_deadline_at_every_size_of_step() {
    for unit in [1, 1_000, 1_000_000, 1_000_000_000, 1_000_000_000_000] {
        for in_scope in [false, true] {
            let mut executor = start();
            let scope = executor.new_scope();
            let spawner = if in_scope {
                scope.spawner()
            } else {
                executor.spawner()
            };
            let lengths = scattered(CROWD, 5_000);
            let handles = Vec::from_iter(lengths.iter().enumerate().map(|(index, length)| {
                let wait = wait_seconds(Duration::from_nanos(length * unit));
                spawner.spawn(say_frame_after(wait, index))
            }));
            executor.flush();
            let due = thin_out(&handles).map(|i| (lengths[i].div_ceil(7), lengths[i], i));
            run_out(&mut executor, Duration::from_nanos(7 * unit));
            assert_sorted_trace(due.collect());
        }
    }
}

#[test]
fn a_crowd_of_frame_waits_keeps_its_order_across_a_pause() {
    let mut executor = start();
    let scope = executor.new_scope();
    let lengths = scattered(CROWD, 300);
    let handles = Vec::from_iter(
        lengths
            .iter()
            .enumerate()
            .map(|(index, &length)| scope.spawn(say_frame_after(wait_frames(length), index))),
    );
    executor.flush();
    let due = thin_out(&handles).map(|index| (lengths[index], 0, index));
    tick_times(&mut executor, 100, DT);
    crate::pause::pause_for_ticks(&mut executor, &scope, 77);
    run_out(&mut executor, DT);
    assert_sorted_trace(due.collect());
}

#[test]
fn a_crowd_of_guarded_scripts_keeps_its_order_in_the_steps_of_a_manual_scope() {
    let (mut executor, clock) = start_with_scope();
    clock.set_manual(true);
    let scopes = Vec::from_iter((0..CROWD).map(|_| clock.new_child()));
    for (index, scope) in scopes.iter().enumerate() {
        scope.spawn(unless(wait_seconds(100.0), async move {
            say_after(wait_seconds(0.5), index).await;
            say_after(next_frame(), index).await;
        }));
    }
    executor.tick_scope(&clock, 1.0);
    for _ in 0..2 {
        executor.tick_scope(&clock, 1.0);
        assert_trace(&Vec::from_iter((0..CROWD).map(|index| index.to_string())).join(" "));
    }
    assert!(executor.is_empty());
}

#[test]
fn a_crowd_of_scaled_child_scopes_fires_by_moment_as_their_parent_changes() {
    let mut executor = start();
    let level = executor.new_scope();
    let moments = scattered(CROWD, 2_000);
    let mut entities = Vec::new();
    for (index, &moment) in moments.iter().enumerate() {
        let (entity, scale) = (level.new_child(), [1, 2, 4][index % 3]);
        entity.set_time_scale(scale as f32);
        entity.spawn(say_frame_after(wait_seconds(ms(moment * scale)), index));
        entities.push(Some(entity));
    }
    executor.flush();
    entities
        .iter_mut()
        .step_by(5)
        .for_each(|entity| *entity = None);
    tick_times(&mut executor, 50, DT);
    crate::pause::pause_for_ticks(&mut executor, &level, 9);
    level.set_time_scale(0.5);
    run_out(&mut executor, 2 * DT);
    let alive = (0..CROWD).filter(|index| index % 5 != 0);
    assert_sorted_trace(
        alive
            .map(|i| (moments[i].div_ceil(10), moments[i], i))
            .collect(),
    );
}

#[test]
fn a_crowd_that_all_ties_fires_in_the_order_it_began_across_scopes() {
    let mut executor = start();
    let scopes: Vec<_> = (0..100).map(|_| executor.new_scope()).collect();
    for (index, pick) in scattered(CROWD, 100).into_iter().enumerate() {
        scopes[pick as usize - 1].spawn(say_frame_after(wait_seconds(1.0), index));
    }
    executor.flush();
    run_out(&mut executor, DT);
    assert_sorted_trace((0..CROWD).map(|index| (100, 0, index)).collect());
}

#[test]
fn a_crowd_of_repeating_timers_never_misses_a_beat() {
    let mut executor = start();
    let scope = executor.new_scope();
    let periods = scattered(500, 40);
    for &period in &periods {
        scope.spawn(async move {
            for beat in 1.. {
                wait_seconds(ms(10 * period)).await;
                assert_eq!(frame(), beat * period);
            }
        });
    }
    executor.flush();
    let resumed: usize = (0..400).map(|_| executor.tick(DT).resumed).sum();
    assert_eq!(
        resumed as u64,
        periods.iter().map(|period| 400 / period).sum()
    );
}

#[test]
fn a_timer_that_joins_a_sleeping_crowd_counts_from_the_present() {
    let mut executor = start();
    let (scope, bell) = (executor.new_scope(), Bell::default());
    for _ in 0..200 {
        scope.spawn(wait_seconds(5 * DT));
    }
    let rung = bell.wait();
    scope.spawn(async {
        rung.await;
        say_frame_after(wait_seconds(5 * DT), "late").await;
    });
    executor.flush();
    bell.ring();
    tick_times(&mut executor, 7, DT);
    assert_trace("late@6");
}
