//! Tests of bookkeeping that the public API cannot show, mostly because it changes only how much
//! work a tick does.

use std::rc::Rc;

use crate::runtime::core::{Core, SlowPath};
use crate::runtime::limits::LAST_BASE;
use crate::runtime::scope::deadlines::Axis;
use crate::runtime::wait::{Place, State};
use crate::time::NEVER;
use crate::{Executor, Handle, Scope, next_frame, wait_seconds};

fn core_of(executor: &Executor) -> Rc<Core> {
    Rc::clone(&executor.0.core)
}

/// The real time, in nanoseconds, before which the executor believes that no timer is due.
fn first_due(executor: &Executor) -> u64 {
    executor.0.core.tree.first_due(Axis::Time)
}

/// The state of the wait in the coroutine's header, which says where the wait is filed.
fn wait_state_of<T>(handle: &Handle<T>) -> State {
    handle.task().slot().state()
}

/// Checks how often ticks visit a timer wheel that holds many deadlines. Each call of `spawn` must
/// start one timer of 10 s.
///
/// A wheel *cascades* when it moves far deadlines down to finer buckets. With 200 timers, no visit
/// is planned. With 2,000, the wheel is visited every 64 ticks, then in every tick while it
/// cascades, then every 64 ticks again, and never once the timers have ended.
fn assert_a_crowd_is_cascaded(mut spawn: impl FnMut(&Executor)) {
    let mut executor = Executor::new();
    let core = core_of(&executor);
    for (count, is_crowded) in [(200, false), (2_000, true)] {
        (0..count).for_each(|_| spawn(&executor));
        executor.flush();
        assert_eq!(core.tree.next_cascade() != NEVER, is_crowded);
    }
    let mut gaps = Vec::new();
    for _ in 0..1_100 {
        let planned = core.tree.next_cascade();
        executor.tick(0.01);
        let next = core.tree.next_cascade();
        if next != planned {
            gaps.push((next != NEVER).then(|| next - core.tree.clock_version()));
        }
    }
    gaps.dedup();
    assert_eq!(gaps, [Some(64), Some(1), Some(64), None]);
}

#[test]
fn a_crowd_of_timers_is_looked_at_often_only_while_it_is_being_moved_down() {
    assert_a_crowd_is_cascaded(|executor| drop(executor.spawn(wait_seconds(10.0))));
}

#[test]
fn a_crowd_of_scopes_is_looked_at_often_only_while_it_is_being_moved_down() {
    let mut scopes: Vec<Scope> = Vec::new();
    assert_a_crowd_is_cascaded(|executor| {
        // Two levels deep, since a child of the root would file its timer in the root's own queue,
        // and would get no entry as a scope.
        let outer = executor.new_scope();
        let inner = outer.new_child();
        inner.spawn(wait_seconds(10.0));
        scopes.extend([outer, inner]);
    });
}

#[test]
fn cancelling_the_last_timer_leaves_no_entry_above_it() {
    let mut executor = Executor::new();
    let outer = executor.new_scope();
    let inner = outer.new_child();
    inner.spawn(wait_seconds(1.0));
    executor.flush();
    // A timer's deadline is early by a millionth of its length.
    assert_eq!(first_due(&executor), 999_999_000);
    inner.cancel_all();
    assert_eq!(first_due(&executor), NEVER);
}

#[test]
fn shrinking_forgets_the_deadlines_of_cancelled_timers() {
    let mut executor = Executor::new();
    let (early, late) = (executor.new_scope(), executor.new_scope());
    early.spawn(wait_seconds(1.0));
    late.spawn(wait_seconds(2.0));
    executor.flush();
    early.cancel_all();
    executor.shrink_to_fit();
    assert_eq!(first_due(&executor), 1_999_998_000);
}

#[test]
fn the_resume_limit_holds_when_resume_counts_restart_from_zero() {
    let mut executor = Executor::new();
    let core = core_of(&executor);
    // Each flush raises the counts by 64, so the third flush finds them too high and restarts them.
    core.limits.resumes.start_counts_at(LAST_BASE - 100);
    executor.spawn(std::future::poll_fn(|cx| {
        cx.waker().wake_by_ref();
        std::task::Poll::<()>::Pending
    }));
    for _ in 0..4 {
        // One resume for the wake that was queued before the flush, and 64 up to the limit.
        assert_eq!(executor.flush().resumed, 65);
    }
    assert_eq!(core.limits.resumes.start_counts_at(0), 128);
}

#[test]
fn a_small_scope_files_its_timers_in_its_parent_whenever_their_clocks_keep_pace() {
    let mut executor = Executor::new();
    let entity = executor.new_scope();
    let sleeper = entity.spawn(async {
        loop {
            wait_seconds(1.0).await;
        }
    });
    executor.flush();
    assert!(entity.node().is_plain());
    assert_eq!(wait_state_of(&sleeper), State::Waiting(Place::ParentTimers));
    entity.pause();
    assert_eq!(wait_state_of(&sleeper), State::Waiting(Place::Timers));
    executor.tick(5.0);
    entity.resume();
    executor.tick(1.0);
    assert_eq!(wait_state_of(&sleeper), State::Waiting(Place::ParentTimers));
}

#[test]
fn a_scope_that_is_no_longer_stepped_gives_up_its_frame_list() {
    let mut executor = Executor::new();
    let (core, scope) = (core_of(&executor), executor.new_scope());
    let frames = scope.spawn(async {
        for _ in 0..200 {
            next_frame().await;
        }
        crate::frame()
    });
    executor.tick_scope(&scope, 0.01);
    assert!(core.slow_paths.has(SlowPath::MayBeBlocked));
    assert_eq!(executor.run_to_end(frames, 0.01, 200), Ok(201));
    assert!(core.slow_paths.are_none());
}

#[test]
fn waits_for_the_next_frame_do_not_keep_a_dropped_executor() {
    let mut executor = Executor::new();
    executor.spawn(next_frame());
    executor.flush();
    let core = Rc::downgrade(&executor.0.core);
    drop(executor);
    assert_eq!(core.strong_count(), 0);
}
