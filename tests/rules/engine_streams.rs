//! `plugin::EngineStream`: it gives what a subscription gives, and a wait that has lost a race is over.

use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use corotick::plugin::EngineStream;
use corotick::*;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::pause::start_with_scope;
use crate::support::*;

fn stream_of<T: Clone>(signal: &Signal<T>) -> EngineStream<T> {
    EngineStream::new(signal, Location::caller())
}

#[test]
fn a_wait_for_an_engine_event_sleeps_and_holds_a_skip_back_until_it_is_given_up() {
    let ((mut executor, scene), signal) = (start_with_scope(), Signal::<()>::new());
    let place = Location::caller();
    let mut stream = EngineStream::new(&signal, place);
    let mut plain = EngineStream::interrupting(&signal, place);
    scene.spawn(async move {
        timeout(60.0, plain.next()).await.unwrap_err();
        timeout(1.0, stream.next()).await.unwrap_err();
        wait_seconds(60.0).await;
    });
    scene.skip_with(|(): &mut (), _| {});
    executor.tick_with(0.02, &mut ());
    for _ in 0..10 {
        executor.tick_with(0.02, &mut ());
    }
    assert_eq!(scene.now().as_secs(), 60);
    let snapshot = scene.snapshot();
    let wait = snapshot.scopes()[0].skip_held_back_by().unwrap();
    assert_eq!(
        (wait.kind(), wait.location()),
        (WaitKind::EngineEvent, Some(place))
    );
    assert_eq!(executor.tick_with(0.02, &mut ()).resumed, 0);
    for _ in 0..50 {
        executor.tick_with(0.02, &mut ());
    }
    assert!(scene.is_empty());
}

#[test]
fn a_wait_that_has_lost_a_race_wakes_nobody_and_loses_nothing() {
    let (mut executor, signal) = (start(), Signal::new());
    let mut stream = stream_of(&signal);
    executor.spawn(async move {
        unless(stream.next(), next_frame()).await.unwrap();
        wait_frames(5).await;
        log_frame(stream.next().await.unwrap());
    });
    tick_times(&mut executor, 2, DT);
    assert_eq!(executor.snapshot().coroutines()[0].waits().len(), 1);
    signal.emit("hit");
    assert_eq!(executor.flush().resumed, 0);
    tick_times(&mut executor, 5, DT);
    assert_trace("hit@7");
}

#[test]
fn the_wait_after_a_lost_race_holds_a_skip_back_again() {
    let ((mut executor, scene), signal) = (start_with_scope(), Signal::<()>::new());
    let mut stream = stream_of(&signal);
    scene.spawn(async move {
        unless(stream.next(), next_frame()).await;
        wait_seconds(60.0).await;
        unless(stream.next(), wait_seconds(60.0)).await;
    });
    scene.skip();
    tick_times(&mut executor, 5, DT);
    assert_eq!(scene.now().as_secs(), 60);
    signal.emit(());
    executor.tick(DT);
    assert!(scene.is_empty());
}

#[test]
fn a_wait_that_is_asleep_follows_the_waker_of_its_last_poll() {
    let (mut executor, signal) = (start(), Signal::new());
    let mut stream = stream_of(&signal);
    executor.spawn(async move {
        let (mut next, counter) = (stream.next(), Arc::<WakeCounter>::default());
        unless(&mut next, next_frame()).await.unwrap();
        assert_eq!(counter.poll(&mut next), Poll::Pending);
        signal.emit(1);
        log(counter.wakes());
        log(next.await.unwrap());
    });
    tick_times(&mut executor, 2, DT);
    assert_trace("1 1");
}

#[test]
fn a_wait_that_is_asleep_wakes_the_coroutine_that_it_has_been_moved_to() {
    let (mut executor, signal) = (start(), Signal::new());
    let mut stream = stream_of(&signal);
    executor.spawn(async move {
        let mut next = Box::pin(async move { log(stream.next().await.unwrap()) });
        unless(&mut next, next_frame()).await.unwrap();
        spawn(next);
    });
    tick_times(&mut executor, 3, DT);
    signal.emit("hit");
    executor.flush();
    assert_trace("hit");
}

#[test]
fn a_skip_hurries_once_the_host_has_dropped_the_wait_that_held_it_back() {
    let ((mut executor, scene), signal) = (start_with_scope(), Signal::<()>::new());
    let (stream, (kept, keep)) = (Rc::new(RefCell::new(stream_of(&signal))), shared(None));
    let borrowed = Rc::clone(&stream);
    #[expect(
        clippy::await_holding_refcell_ref,
        reason = "the stream must outlive the wait"
    )]
    scene.spawn(async move {
        let mut next = Box::pin(async move { borrowed.borrow_mut().next().await });
        unless(&mut next, next_frame()).await.unwrap();
        keep.set(Some(next));
        wait_seconds(60.0).await;
    });
    scene.skip();
    tick_times(&mut executor, 5, DT);
    assert!(!scene.is_empty());
    drop(kept.take());
    executor.tick(DT);
    assert!(scene.is_empty());
}

#[test]
fn a_snapshot_names_the_coroutine_that_has_taken_a_stream_over() {
    let (mut executor, signal) = (start(), Signal::<()>::new());
    let mut stream = stream_of(&signal);
    executor.spawn(async move {
        unless(stream.next(), next_frame()).await.unwrap();
        spawn(async move { stream.next().await });
    });
    tick_times(&mut executor, 3, DT);
    let snapshot = executor.snapshot();
    let reader = snapshot.subscriptions()[0].reader();
    assert_eq!(reader, Some(snapshot.coroutines()[0].id()));
}

/// Plays a seeded game in which `$subscribe` makes the streams, and gives all that its scripts saw.
///
/// Three scripts take turns with four streams. Two of the scripts share a scope, and the third is in one
/// that is paused now and then.
macro_rules! play_with {
    ($subscribe:expr, $dice:expr) => {{
        let (mut executor, other) = start_with_scope();
        let dice = Rc::new(RefCell::new($dice.into_iter().cycle()));
        let roll = move |sides: u64| dice.borrow_mut().next().unwrap() % sides;
        let mut signals = vec![Signal::new(), Signal::new()];
        let streams = [0, 0, 1, 1].map(|index| $subscribe(&signals[index]));
        let shelf = Rc::new(RefCell::new(Vec::from(streams)));
        let seen = Rc::new(RefCell::new(Vec::new()));
        let scopes = [executor.root_scope(), executor.root_scope(), other.handle()];
        for (name, scope) in scopes.into_iter().enumerate() {
            let (shelf, seen, roll) = (Rc::clone(&shelf), Rc::clone(&seen), roll.clone());
            scope.spawn(async move {
                loop {
                    let mut stream = shelf.borrow_mut().remove(0);
                    for _ in 0..=roll(4) {
                        let work = async {
                            tween(ms(10 * roll(5)), |_| {}).await;
                            wait_frames(roll(3)).await;
                            None
                        };
                        let value = match roll(4) {
                            0 => race(stream.next(), work).await,
                            1 => race(work, stream.next()).await,
                            2 => {
                                let mut wrapped = FuturesUnordered::from_iter([stream.next()]);
                                race(wrapped.select_next_some(), work).await
                            }
                            _ => unless(stream.next(), work).await.map_or(Some(0), |_| None),
                        };
                        seen.borrow_mut().push((name, frame(), value));
                        wait_frames(roll(3) / 2).await;
                    }
                    shelf.borrow_mut().push(stream);
                    next_frame().await;
                }
            });
        }
        for frame in 1..=300 {
            match roll(24) {
                index @ 0..2 => signals
                    .get(index as usize)
                    .into_iter()
                    .for_each(|it| it.emit(frame)),
                2 => other.pause(),
                3..6 => other.resume(),
                _ if frame == 280 => drop(signals.pop()),
                _ => {}
            }
            executor.tick(DT);
        }
        seen.take()
    }};
}

#[test]
fn scripts_see_the_same_as_with_subscriptions() {
    let all = scattered(100 * 499, 1 << 20);
    for dice in all.chunks(499).map(Vec::from) {
        let plain = play_with!(Signal::<u64>::subscribe, dice.clone());
        assert!(plain.iter().filter(|(.., value)| value.is_some()).count() > 5);
        assert_eq!(play_with!(stream_of::<u64>, dice), plain);
    }
}
