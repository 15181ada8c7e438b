//! `ThreadBound`: usable at home, inert elsewhere, always dropped at home.

use std::thread;

use corotick::*;

use crate::bad_input::assert_needs_executor;
use crate::support::*;

fn drop_on_another_thread(value: impl Send + 'static) {
    thread::spawn(|| drop(value)).join().unwrap();
}

#[test]
fn the_value_is_reachable_at_home_and_nowhere_else() {
    let executor = start();
    let mut bound = executor.thread_bound(1);
    *bound += 1;
    thread::scope(|threads| {
        threads.spawn(|| {
            assert_eq!(bound.get(), None);
            assert_eq!(bound.get_mut(), None);
            assert_panics(&["thread"], || *bound);
            assert_panics(&["thread"], || *bound = 0);
            assert_eq!(format!("{bound:?}"), "ThreadBound(<on another thread>)");
        });
    });
    *bound.get_mut().unwrap() += 1;
    assert_eq!((*bound, bound.get()), (3, Some(&3)));
}

#[test]
fn a_later_thread_is_never_mistaken_for_home() {
    let bound = thread::spawn(|| Executor::new().thread_bound(1))
        .join()
        .unwrap();
    assert!(thread::spawn(move || bound.get().is_none()).join().unwrap());
}

#[test]
fn dropped_at_home_the_value_goes_at_once_even_after_its_executor() {
    let executor = start();
    let late = executor.thread_bound(log_on_drop("late"));
    drop(executor.thread_bound(log_on_drop("early")));
    assert_trace("early");
    drop((executor, late));
    assert_trace("late");
}

#[test]
fn dropped_elsewhere_the_value_goes_at_home_as_the_next_run_starts() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.spawn(say_every_frame("scoped"));
    executor.spawn(say_every_frame("frame"));
    let made_inside = play(&mut executor, DT, async {
        thread_bound(log_on_drop("dropped"))
    });
    drop_on_another_thread((made_inside, executor.thread_bound(scope)));
    assert_trace("");
    executor.tick(DT);
    assert_trace("dropped frame");
}

#[test]
fn a_value_on_its_way_home_is_dropped_with_the_executor() {
    let executor = start();
    drop_on_another_thread(executor.thread_bound(log_on_drop("dropped")));
    drop(executor);
    assert_trace("dropped");
}

#[test]
fn dropped_elsewhere_after_its_executor_the_value_is_never_dropped() {
    // Owns no memory, so a leak checker has nothing to find.
    struct MustNotDrop;
    impl Drop for MustNotDrop {
        fn drop(&mut self) {
            log("dropped");
        }
    }
    let bound = start().thread_bound(MustNotDrop);
    let away = thread::spawn(|| {
        drop(bound);
        assert_trace("");
    });
    away.join().unwrap();
    assert_trace("");
}

#[test]
fn the_free_function_needs_a_coroutine() {
    assert_needs_executor("thread_bound", || thread_bound(1));
}
