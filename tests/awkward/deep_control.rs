//! Steps, skips and holds in chains of scopes 100,000 deep, on a small stack and in linear time.

use corotick::*;
use futures::FutureExt;

use crate::deep::{DEPTH, nested_scopes, on_a_small_stack};
use crate::support::{DT, hold, ms, output, tick_times};

#[test]
fn a_step_of_the_outermost_reaches_the_innermost() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        let script = scopes[DEPTH - 1].spawn(async {
            futures::join!(wait_frames(2), wait_seconds(DT * 2));
            frame()
        });
        scopes[0].pause();
        (0..3).for_each(|_| _ = executor.tick_scope(&scopes[0], DT));
        assert_eq!(output(script), 3);
    });
}

#[test]
fn the_innermost_is_stepped_by_hand_under_all_the_others() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        let innermost = &scopes[DEPTH - 1];
        innermost.set_manual(true);
        let script = innermost.spawn(wait_seconds(DT * 2).map(|()| frame()));
        tick_times(executor, 2, DT);
        (0..3).for_each(|_| _ = executor.tick_scope(innermost, DT));
        assert_eq!(output(script), 3);
    });
}

#[test]
fn a_skip_at_either_end_ends_the_innermost_script() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        for skipped in [&scopes[0], &scopes[DEPTH - 1]] {
            let script = wait_seconds(3_600.0).map(|()| current_scope().is_skipping());
            let script = scopes[DEPTH - 1].spawn(script);
            skipped.skip();
            executor.tick(DT);
            assert!(output(script) && !skipped.is_skipping());
        }
    });
}

#[test]
fn a_skip_finds_its_timer_behind_an_idle_script_beside_each_level() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        let leaves: Vec<_> = scopes.iter().map(Scope::new_child).collect();
        for leaf in &leaves[..DEPTH - 1] {
            leaf.spawn(forever());
        }
        let script = leaves[DEPTH - 1].spawn(wait_seconds(60.0).map(|()| now()));
        scopes[0].skip();
        executor.flush();
        executor.tick(DT);
        assert!(output(script) >= ms(60_000));
    });
}

#[test]
fn a_skip_hold_on_the_innermost_reaches_the_outermost() {
    on_a_small_stack(|executor, token| {
        let scopes = nested_scopes(executor);
        scopes[DEPTH - 1].spawn(hold(token.clone()));
        scopes[0].skip();
        let _choice = scopes[DEPTH - 1].hold_skip();
        scopes[0].skip();
        assert!(!scopes[0].is_skipping());
    });
}

#[test]
fn scale_holds_on_every_level_and_pause_holds_on_some_reach_the_innermost() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        let factors = [2.0, 0.5].into_iter().cycle();
        let scale = |(scope, factor): (&Scope, f32)| scope.hold_time_scale(factor);
        let _scales: Vec<_> = scopes.iter().zip(factors).map(scale).collect();
        let pauses: Vec<_> = scopes
            .iter()
            .step_by(DEPTH / 4)
            .map(Scope::hold_pause)
            .collect();
        executor.tick(1.0);
        pauses.into_iter().rev().for_each(drop);
        executor.tick(1.0);
        let innermost = &scopes[DEPTH - 1];
        assert_eq!(innermost.effective_time_scale(), 1.0);
        assert_eq!(innermost.now(), ms(1_000));
    });
}

#[test]
fn a_snapshot_and_a_panic_report_cover_the_whole_chain() {
    on_a_small_stack(|executor, _| {
        let scopes = nested_scopes(executor);
        assert_eq!(scopes[1].snapshot().scopes().len(), DEPTH - 1);
        let script = scopes[DEPTH - 1].spawn(crate::support::fail("boom"));
        let Err(RunError::Panicked(report)) = executor.run_to_end(script, DT, 1) else {
            panic!("the script has not panicked");
        };
        assert_eq!(report.scopes().len(), DEPTH + 1);
    });
}

#[test]
fn handles_and_holds_may_be_all_that_keeps_the_chain_in_memory() {
    on_a_small_stack(|executor, _| {
        let innermost = nested_scopes(executor).pop().unwrap().handle();
        let holds = (innermost.hold_pause(), innermost.hold_skip());
        executor.tick(DT);
        assert_eq!(innermost.now(), DT);
        drop((innermost, holds));
    });
}

#[test]
fn a_permit_is_passed_down_a_long_line_of_cancelled_and_living_waiters() {
    on_a_small_stack(|executor, _| {
        let semaphore = Semaphore::new(1);
        let permit = semaphore.try_acquire();
        let waiters: Vec<_> = (0..DEPTH)
            .map(|_| executor.spawn(semaphore.acquire().map(drop)))
            .collect();
        executor.flush();
        drop(permit);
        waiters[..DEPTH / 2].iter().for_each(Handle::cancel);
        assert_eq!(executor.flush().finished, DEPTH / 2);
    });
}

#[test]
fn a_long_line_of_paused_waiters_is_not_walked_for_each_permit() {
    on_a_small_stack(|executor, _| {
        let (semaphore, paused) = (Semaphore::new(1), executor.new_scope());
        let permit = semaphore.try_acquire();
        for scope in [paused.handle(), executor.root_scope()] {
            (0..DEPTH).for_each(|_| drop(scope.spawn(semaphore.acquire().map(drop))));
        }
        executor.flush();
        paused.pause();
        drop(permit);
        assert_eq!(executor.flush().finished, DEPTH);
        paused.resume();
        assert_eq!(executor.flush().finished, DEPTH);
    });
}
