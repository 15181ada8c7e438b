//! Manual scopes, which only their own `tick_scope` runs.

use corotick::*;
use futures::FutureExt;

use crate::pause::start_with_scope;
use crate::stepping::step_times;
use crate::support::*;

/// An executor, a scope, and a manual scope below that.
fn start_with_manual() -> (Executor, Scope, Scope) {
    let (executor, parent) = start_with_scope();
    let manual = parent.new_child();
    manual.set_manual(true);
    (executor, parent, manual)
}

#[test]
fn no_other_run_moves_or_resumes_it() {
    let (mut executor, parent, manual) = start_with_manual();
    let child = manual.new_child();
    manual.spawn(say_frame_after(async {}, "direct"));
    child.spawn(say_frame_after(async {}, "below"));
    parent.fast_forward(1.0);
    executor.tick(DT);
    executor.flush();
    executor.run_phase(Phase::LATE);
    executor.tick_scope(&parent, DT);
    executor.tick_scope(&executor.root_scope(), DT);
    assert_trace("");
    assert_eq!((manual.frame(), child.now()), (0, ms(0)));
    assert!(manual.is_manual() && !manual.is_paused() && !child.is_manual());

    executor.tick_scope(&manual, DT);
    assert_trace("direct@1 below@1");
}

#[test]
fn ticks_between_its_steps_do_not_change_its_order() {
    let (mut executor, _parent, manual) = start_with_manual();
    manual.spawn(say_after(wait_seconds(DT), "timer"));
    manual.spawn(say_after(next_frame(), "frame"));
    executor.tick_scope(&manual, DT);
    manual.spawn(say("queued"));
    tick_times(&mut executor, 2, DT);
    executor.tick_scope(&manual, DT);
    assert_trace("frame timer queued");
}

#[test]
fn a_manual_scope_inside_another_needs_steps_of_its_own() {
    let (mut executor, _parent, outer) = start_with_manual();
    let inner = outer.new_child();
    inner.set_manual(true);
    step_times(&mut executor, &outer, 3, DT);
    executor.tick_scope(&inner, DT);
    assert_eq!((outer.frame(), inner.frame()), (3, 1));
}

#[test]
fn its_steps_heed_its_own_pause_and_those_above() {
    let (mut executor, parent, manual) = start_with_manual();
    manual.spawn(say_every_frame("frame"));
    executor.tick_scope(&manual, 0.5);
    for paused in [&manual, &parent] {
        let _menu = paused.hold_pause();
        assert_eq!(executor.tick_scope(&manual, 0.5).resumed, 0);
        assert_eq!((manual.frame(), manual.delta()), (1, 0.0));
    }
    executor.tick_scope(&manual, 0.5);
    assert_trace("frame");
}

#[test]
fn a_pause_in_the_middle_of_its_step_keeps_the_rest_of_the_frame() {
    let (mut executor, parent, manual) = start_with_manual();
    let above = parent.handle();
    manual.spawn(next_frame().map(move |()| above.pause()));
    manual.spawn(say_frame_after(next_frame(), "kept"));
    step_times(&mut executor, &manual, 4, DT);
    parent.resume();
    executor.tick(DT);
    assert_trace("");
    executor.tick_scope(&manual, DT);
    assert_trace("kept@2");
}

#[test]
fn its_delta_stays_that_of_its_last_step() {
    let (mut executor, _parent, manual) = start_with_manual();
    executor.tick_scope(&manual, 0.25);
    executor.tick(1.0);
    assert_eq!(manual.delta(), 0.25);
}

#[test]
fn a_real_timer_that_ran_out_between_steps_comes_first_in_the_next() {
    let (mut executor, _parent, manual) = start_with_manual();
    manual.spawn(say_frame_after(next_frame(), "frame"));
    manual.spawn(say_frame_after(wait_real_seconds(DT), "real"));
    executor.tick_scope(&manual, DT);
    executor.tick(DT);
    assert_trace("");
    executor.tick_scope(&manual, DT);
    assert_trace("real@1 frame@2");
}

#[test]
fn it_goes_on_with_the_ticks_once_it_is_manual_no_more() {
    let (mut executor, _parent, manual) = start_with_manual();
    manual.spawn(say_frame_after(wait_seconds(DT * 2), "timer"));
    manual.spawn(say_frame_after(wait_phase(Phase::LATE), "phase"));
    step_times(&mut executor, &manual, 2, DT);
    manual.spawn(say_frame_after(async {}, "queued"));
    tick_times(&mut executor, 5, DT);
    executor.run_phase(Phase::LATE);
    assert_trace("");
    manual.set_manual(false);
    executor.tick(DT);
    executor.run_phase(Phase::LATE);
    assert_trace("queued@3 timer@3 phase@3");
}

#[test]
fn a_scope_made_manual_in_mid_tick_finishes_that_frame_at_its_next_step() {
    let (mut executor, scope) = start_with_scope();
    scope.spawn(next_frame().map(|()| current_scope().set_manual(true)));
    scope.spawn(say_frame_after(wait_seconds(DT), "timer"));
    executor.flush();
    tick_times(&mut executor, 3, DT);
    assert_trace("");
    executor.tick_scope(&scope, DT);
    assert_trace("timer@1");
}

#[test]
fn it_is_skipped_only_by_its_own_steps() {
    let (mut executor, _parent, manual) = start_with_manual();
    manual.spawn(say_after(wait_seconds(60.0), "end"));
    manual.skip();
    executor.tick(DT);
    assert_eq!((manual.frame(), executor.next_wake()), (0, NextWake::Idle));
    executor.tick_scope(&manual, DT);
    assert_trace("end");
}

#[test]
fn the_root_may_be_manual() {
    let mut executor = start();
    let root = executor.root_scope();
    root.set_manual(true);
    executor.spawn(say_frame_after(async {}, "runs"));
    tick_times(&mut executor, 3, DT);
    executor.tick_scope(&root, DT);
    assert_trace("runs@1");
}

#[test]
fn cancels_reach_into_it() {
    let (executor, parent, manual) = start_with_manual();
    manual.spawn(hold(log_on_drop("dropped")));
    assert_eq!((executor.len(), parent.len()), (1, 1));
    parent.cancel_all();
    assert_trace("dropped");
}

#[test]
fn its_step_heeds_a_pause_above_that_the_step_before_has_overridden() {
    let (mut executor, parent, manual) = start_with_manual();
    parent.pause();
    for _ in 0..3 {
        executor.tick_scope(&parent, DT);
        executor.tick_scope(&manual, DT);
    }
    assert_eq!((parent.frame(), manual.frame()), (3, 0));
}

#[test]
fn a_scope_that_is_manual_no_more_does_not_make_up_for_the_frame_before_its_last_step() {
    let ways: [fn(&mut Executor) -> TickReport; 2] = [
        |executor| executor.tick(1.0),
        |executor| executor.tick_scope(&executor.root_scope(), 1.0),
    ];
    for move_root in ways {
        let (mut executor, scope) = start_with_scope();
        let other = executor.new_scope();
        scope.set_manual(true);
        executor.tick_scope(&scope, 0.25);
        move_root(&mut executor);
        executor.tick_scope(&scope, 0.25);
        scope.set_manual(false);
        executor.tick_scope(&other, DT);
        assert_eq!(
            (scope.frame(), scope.now(), scope.delta()),
            (2, ms(500), 0.25)
        );
    }
}

#[test]
fn a_step_heeds_a_pause_above_that_another_step_has_just_overridden() {
    let (mut executor, parent, manual) = start_with_manual();
    executor.tick_scope(&manual, DT);
    parent.pause();
    executor.tick_scope(&parent, DT);
    executor.tick_scope(&manual, DT);
    assert_eq!((parent.frame(), manual.frame()), (1, 1));
}

#[test]
fn a_step_that_a_pause_denies_makes_nothing_overdue() {
    for denied_steps in [0, 1] {
        let (mut executor, _parent, manual) = start_with_manual();
        let inner = manual.new_child();
        manual.spawn(wait_real_seconds(DT));
        executor.tick_scope(&manual, DT);
        manual.pause();
        inner.spawn(async { log_frame("spawn") });
        executor.tick(DT);
        step_times(&mut executor, &manual, denied_steps, DT);
        executor.tick_scope(&inner, DT);
        assert_trace("spawn@2");
    }
}

#[test]
fn a_spawn_that_misses_a_step_under_a_pause_above_runs_before_the_frame_waits() {
    for (denied_steps, trace) in [(0, "wait@2 spawn@2"), (1, "spawn@2 wait@2")] {
        let (mut executor, parent, manual) = start_with_manual();
        manual.spawn(next_frame().map(|()| log_frame("wait")));
        executor.tick_scope(&manual, DT);
        manual.spawn(async { log_frame("spawn") });
        executor.tick(DT);
        parent.pause();
        step_times(&mut executor, &manual, denied_steps, DT);
        parent.resume();
        executor.tick_scope(&manual, DT);
        assert_trace(trace);
    }
}

#[test]
fn a_turn_that_a_pause_of_its_clock_has_kept_waits_for_a_step_once_that_clock_is_manual() {
    let (mut executor, parent) = start_with_scope();
    let (scope, (place, inside)) = (parent.new_child(), shared(Some(next_frame())));
    scope.spawn(poll_and_hand_on(inside));
    executor.flush();
    executor.spawn(say_after(place.take().unwrap(), "turn"));
    executor.flush();
    parent.pause();
    executor.tick_scope(&parent, DT);
    executor.tick(DT);
    scope.set_manual(true);
    parent.resume();
    assert_eq!(executor.next_wake(), NextWake::Idle);
    assert_eq!(executor.tick(DT).resumed, 0);
    executor.tick_scope(&scope, DT);
    assert_ne!(executor.next_wake(), NextWake::Idle);
    executor.flush();
    assert_trace("turn");
}
