//! Bookkeeping that changes only how much work a tick does, which the public API cannot show.

use std::panic::Location;
use std::rc::Rc;

use super::data::{Axis, Node};
use super::limit::LAST_TICKET_BASE;
use super::runner::Runner;
use super::spawn::spawn;
use super::tree;
use crate::time::{NEVER, step_of};
use crate::{next_frame, wait_seconds};

fn new_child(parent: &Rc<Node>) -> Rc<Node> {
    tree::new_child(parent, Location::caller())
}

fn spawn_sleeper(scope: &Rc<Node>, secs: f64) {
    spawn(scope, wait_seconds(secs), Location::caller());
}

fn first_due(runner: &Runner) -> u64 {
    runner.core.waits.first_due[Axis::Time as usize].get()
}

/// Checks when the tick looks at a crowd of timers that are 10 s long, each in `scope_for(root)`.
fn assert_a_crowd_is_cascaded(scope_for: impl Fn(&Rc<Node>) -> Rc<Node>) {
    let mut runner = Runner::new();
    let core = Rc::clone(&runner.core);
    for (count, crowds) in [(200, 0), (2_000, 1)] {
        (0..count).for_each(|_| spawn_sleeper(&scope_for(&runner.root), 10.0));
        runner.flush();
        assert_eq!(core.waits.crowded.borrow().len(), crowds);
    }
    let mut rests = Vec::new();
    for _ in 0..1_100 {
        let planned = core.waits.next_cascade.get();
        runner.tick(step_of(0.01));
        let next = core.waits.next_cascade.get();
        if next != planned {
            rests.push((next != NEVER).then(|| next - core.tick.get()));
        }
    }
    rests.dedup();
    assert_eq!(rests, [Some(64), Some(8), Some(64), None]);
    tree::shut_down(&runner.root);
}

#[test]
fn a_crowd_of_timers_is_looked_at_often_only_while_it_is_being_moved_down() {
    assert_a_crowd_is_cascaded(Rc::clone);
}

#[test]
fn a_crowd_of_scopes_is_looked_at_often_only_while_it_is_being_moved_down() {
    // Two deep, since the timer of a plain child would go into the root's own queue.
    assert_a_crowd_is_cascaded(|root| new_child(&new_child(root)));
}

#[test]
fn cancelling_the_last_timer_leaves_no_entry_above_it() {
    let mut runner = Runner::new();
    let inner = new_child(&new_child(&runner.root));
    spawn_sleeper(&inner, 1.0);
    runner.flush();
    assert_eq!(first_due(&runner), 999_999_000);
    tree::cancel_all(&inner);
    assert_eq!(first_due(&runner), NEVER);
    tree::shut_down(&runner.root);
}

#[test]
fn shrinking_forgets_the_deadlines_of_cancelled_timers() {
    let mut runner = Runner::new();
    let early = new_child(&runner.root);
    spawn_sleeper(&early, 1.0);
    spawn_sleeper(&new_child(&runner.root), 2.0);
    runner.flush();
    tree::cancel_all(&early);
    runner.shrink_to_fit();
    assert_eq!(first_due(&runner), 1_999_998_000);
    tree::shut_down(&runner.root);
}

#[test]
fn the_resume_limit_holds_when_tickets_start_again() {
    let mut runner = Runner::new();
    runner.core.run.ticket_base.set(LAST_TICKET_BASE - 100);
    runner.core.run.last_ticket.set(LAST_TICKET_BASE - 100);
    let restless = std::future::poll_fn(|cx| {
        cx.waker().wake_by_ref();
        std::task::Poll::<()>::Pending
    });
    spawn(&runner.root, restless, Location::caller());
    for _ in 0..4 {
        assert_eq!(runner.flush().resumed, 65);
    }
    assert_eq!(runner.core.run.ticket_base.get(), 128);
    tree::shut_down(&runner.root);
}

#[test]
fn a_plain_scope_with_one_timer_needs_no_entry_above_it() {
    let mut runner = Runner::new();
    let entity = new_child(&runner.root);
    spawn_sleeper(&entity, 1.0);
    runner.flush();
    assert_eq!(entity.timers.filed_at.get(), NEVER);
    tree::set_time_scale(&entity, 0.5);
    assert_eq!(entity.timers.filed_at.get(), 1_999_998_000);
    tree::shut_down(&runner.root);
}

#[test]
fn spawn_depths_are_kept_only_for_the_coroutines_of_one_run() {
    let mut runner = Runner::new();
    runner.core.next_id.set(1_000);
    let child = async { drop(crate::spawn(async {})) };
    spawn(
        &runner.root,
        async { drop(crate::spawn(child)) },
        Location::caller(),
    );
    assert_eq!(runner.flush().finished, 3);
    assert!((1..100).contains(&runner.core.run.depths.borrow().capacity()));
    tree::shut_down(&runner.root);
}

#[test]
fn waits_for_the_next_frame_do_not_keep_a_dropped_executor() {
    let mut runner = Runner::new();
    spawn(&runner.root, next_frame(), Location::caller());
    runner.flush();
    let core = Rc::downgrade(&runner.core);
    tree::shut_down(&runner.root);
    drop(runner);
    assert_eq!(core.strong_count(), 0);
}
