//! Signals: who hears what, and in which order.

use std::rc::Rc;

use corotick::*;
use futures::StreamExt;
use futures::stream::FusedStream;

use crate::bounded::assert_yields_after_1024;
use crate::memory::assert_nothing_grows;
use crate::pause::start_with_scope;
use crate::support::*;
use crate::waits::assert_fused;

#[test]
fn wait_gives_the_first_value_emitted_after_the_call() {
    let signal = Signal::new();
    signal.emit(1);
    let wait = signal.wait();
    signal.clone().emit(2);
    signal.emit(3);
    assert_eq!(play(&mut start(), DT, wait), Some(2));
}

#[test]
fn a_subscription_loses_nothing_from_the_call_until_the_signal_is_gone() {
    let signal = Signal::new();
    signal.emit(-1);
    let subscriptions = [signal.subscribe(), signal.subscribe()];
    (0..5_000).for_each(|value| signal.emit(value));
    drop(signal);
    for subscription in subscriptions {
        let seen: Vec<_> = play(&mut start(), DT, subscription.collect());
        assert_eq!(seen, Vec::from_iter(0..5_000));
    }
}

#[test]
fn emit_only_queues_its_listeners_in_the_order_of_their_calls() {
    let (mut executor, signal) = (start(), Signal::new());
    let (first, second, third) = (signal.wait(), signal.subscribe(), signal.wait());
    executor.spawn(say_after(third, "third"));
    executor.spawn(say_after(second.into_future(), "second"));
    executor.spawn(say_after(first, "first"));
    executor.flush();
    assert_eq!(executor.tick(DT).resumed, 0);
    executor.spawn(async move {
        signal.emit(());
        log("emitted");
    });
    executor.tick(DT);
    assert_trace("emitted first second third");
}

#[test]
fn wait_gives_none_once_every_signal_is_dropped() {
    let (mut executor, signal) = (start(), Signal::<u8>::new());
    let (clone, listener) = (signal.clone(), executor.spawn(signal.wait()));
    drop(signal);
    executor.flush();
    assert!(!listener.is_done());
    drop(clone);
    executor.flush();
    assert_eq!(output(listener), None);
}

#[test]
fn a_value_emitted_just_before_the_signal_is_dropped_still_arrives() {
    let signal = Signal::new();
    let wait = signal.wait();
    signal.emit(7);
    drop(signal);
    assert_eq!(play(&mut start(), DT, wait), Some(7));
}

#[test]
fn a_loop_on_a_closed_signal_yields_after_1024() {
    let closed_wait = || Signal::<u8>::new().wait();
    assert_yields_after_1024(&mut start(), async move || {
        assert_eq!(closed_wait().await, None)
    });
    let mut closed = Signal::<u8>::new().subscribe();
    assert_yields_after_1024(&mut start(), async move || {
        assert_eq!(closed.next().await, None)
    });
}

#[test]
fn a_value_is_cloned_when_received_and_not_when_emitted() {
    struct Loud;
    impl Clone for Loud {
        fn clone(&self) -> Self {
            log("clone");
            Loud
        }
    }
    let signal = Signal::new();
    let (received, _ignored) = (signal.wait(), [signal.wait(), signal.wait()]);
    signal.emit(Loud);
    assert_trace("");
    assert!(play(&mut start(), DT, received).is_some());
    assert_trace("clone");
}

#[test]
fn a_value_is_kept_only_while_a_listener_is_owed_it() {
    let (signal, value) = (Signal::new(), Rc::new(()));
    signal.emit(value.clone());
    assert_eq!(Rc::strong_count(&value), 1);
    let listeners = (signal.wait(), signal.subscribe());
    signal.emit(value.clone());
    assert_eq!(Rc::strong_count(&value), 2);
    drop(listeners);
    assert_eq!(Rc::strong_count(&value), 1);
}

#[test]
fn listeners_keep_listening_through_a_pause() {
    let ((mut executor, scope), signal) = (start_with_scope(), Signal::new());
    scope.spawn(signal.subscribe().for_each(say));
    executor.flush();
    scope.pause();
    for value in 1..=3 {
        signal.emit(value);
        executor.tick(DT);
    }
    assert_trace("");
    scope.resume();
    executor.flush();
    assert_trace("1 2 3");
}

#[test]
fn dropped_listeners_leave_nothing_that_grows() {
    let signal = Signal::<u8>::new();
    assert_nothing_grows(&mut start(), async move || {
        let _listeners = (begun(signal.wait()).await, signal.subscribe());
        next_frame().await;
    });
}

#[test]
fn a_signal_wait_is_terminated_once_it_has_ended() {
    let closed = Signal::<u8>::new().wait();
    assert_fused(closed);
}

#[test]
fn a_subscription_is_terminated_once_it_has_given_its_end() {
    let signal = Signal::new();
    let mut values = signal.subscribe();
    signal.emit(7);
    drop(signal);
    play(&mut start(), DT, async move {
        assert_eq!(
            (values.next().await, values.is_terminated()),
            (Some(7), false)
        );
        assert_eq!((values.next().await, values.is_terminated()), (None, true));
    });
}
