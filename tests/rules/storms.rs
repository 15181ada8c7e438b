//! A storm of messages ends in a panic, and a large burst that is no storm does not.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use corotick::*;
use futures::StreamExt;

use crate::support::*;

const MILLION: usize = 1_000_000;

/// An executor, and the messages of the panics in it.
fn start_with_reports() -> (Executor, Rc<RefCell<Vec<String>>>) {
    let (mut executor, reports) = (start(), Rc::new(RefCell::new(Vec::new())));
    let seen = Rc::clone(&reports);
    executor.on_panic(move |report| seen.borrow_mut().push(report.to_string()));
    (executor, reports)
}

/// A signal with one subscriber, and the number of values that the subscriber has heard.
fn counted(executor: &Executor) -> (Signal<()>, Rc<Cell<usize>>) {
    let (signal, (heard, count)) = (Signal::new(), shared(0));
    let mut values = signal.subscribe();
    executor.spawn(async move {
        while values.next().await.is_some() {
            count.set(count.get() + 1);
        }
    });
    (signal, heard)
}

fn emit_times(signal: &Signal<()>, times: usize) {
    (0..times).for_each(|_| signal.emit(()));
}

/// Spawns subscribers that each pass what they hear to the next two, and take a break after `between_breaks`
/// values. Returns how many values they have emitted to live subscribers.
fn start_gossip(executor: &Executor, subscribers: usize, between_breaks: usize) -> Rc<Cell<usize>> {
    let signals: Vec<_> = (0..subscribers).map(|_| Signal::new()).collect();
    let emitted = Rc::new(Cell::new(0));
    for (me, own) in signals.iter().enumerate() {
        let others = [1, 2].map(|ahead| signals[(me + ahead) % subscribers].clone());
        let (mut values, emitted) = (own.subscribe(), Rc::clone(&emitted));
        executor.spawn(async move {
            loop {
                for _ in 0..between_breaks {
                    let Some(()) = values.next().await else {
                        return;
                    };
                    for other in &others {
                        other.emit(());
                        emitted.set(emitted.get() + usize::from(other.has_listeners()));
                    }
                }
                yield_now().await;
            }
        });
        own.emit(());
    }
    emitted
}

fn assert_all_are_storms(reports: &RefCell<Vec<String>>) {
    let reports = reports.borrow();
    assert!(!reports.is_empty());
    assert!(reports.iter().all(|it| it.contains("storm")), "{reports:?}");
}

#[test]
fn three_subscribers_that_pass_everything_on_end_in_one_tick() {
    let (mut executor, reports) = start_with_reports();
    let emitted = start_gossip(&executor, 3, usize::MAX);
    executor.tick(DT);
    assert_all_are_storms(&reports);
    assert!((MILLION..MILLION + 4_000).contains(&emitted.get()));
    assert!(executor.is_empty());
    assert_eq!(executor.tick(DT).resumed, 0);
}

#[test]
fn a_storm_of_many_subscribers_that_each_emit_little_ends_too() {
    let (mut executor, reports) = start_with_reports();
    let emitted = start_gossip(&executor, 100, 500);
    executor.tick(DT);
    assert_all_are_storms(&reports);
    // The first two resumes of each subscriber come before the chain reaction.
    assert!((2 * MILLION..=2 * MILLION + 2 * 100 * 1_000).contains(&emitted.get()));
    assert_eq!(executor.tick(DT).resumed, 0);
}

#[test]
fn a_storm_spares_a_bystander_and_lets_destructors_emit() {
    let (mut executor, reports) = start_with_reports();
    let (signal, heard) = counted(&executor);
    let (of_cause, of_guard) = (signal.clone(), signal.clone());
    executor.spawn(async move {
        let _farewell = on_drop(move || of_guard.emit(()));
        emit_times(&of_cause, 2 * MILLION);
    });
    let bystander = executor.spawn(async move { emit_times(&signal, 1_024) });
    executor.tick(DT);
    assert_all_are_storms(&reports);
    assert_eq!(reports.borrow().len(), 1);
    assert_eq!(bystander.status(), Status::Finished);
    assert_eq!(heard.get(), MILLION + 1 + 1_024);
}

#[test]
fn the_values_of_the_host_do_not_count() {
    let mut executor = start();
    let (signal, heard) = counted(&executor);
    emit_times(&signal, MILLION + 1);
    executor.spawn(async move { emit_times(&signal, 2_000) });
    executor.tick(DT);
    assert_eq!(heard.get(), MILLION + 2_001);
}

#[test]
fn many_scripts_that_one_event_wakes_may_each_emit_a_thousand() {
    let mut executor = start();
    let ((signal, heard), go) = (counted(&executor), Signal::new());
    for _ in 0..2_100 {
        let (signal, go) = (signal.clone(), go.wait());
        executor.spawn(async move {
            go.await;
            emit_times(&signal, 1_000);
        });
    }
    executor.spawn(async move { go.emit(()) });
    executor.tick(DT);
    assert_eq!(heard.get(), 2_100_000);
}

#[test]
fn each_step_and_each_extra_frame_counts_anew() {
    let mut executor = start();
    let (scene, signal) = (executor.new_scope(), Signal::new());
    let _unread = signal.subscribe();
    let script = scene.spawn(async move {
        for _ in 0..3 {
            emit_times(&signal, 550_000);
            next_frame().await;
        }
    });
    executor.tick_scope(&scene, DT);
    scene.skip();
    executor.tick_scope(&scene, DT);
    assert_eq!(script.status(), Status::Finished);
}
