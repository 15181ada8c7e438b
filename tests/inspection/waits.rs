//! What a snapshot says of each wait: its kind, its place, and what is left of it.

use std::future::pending;
use std::time::Duration;

use corotick::*;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::support::*;

fn waits_of<T>(executor: &Executor, handle: &Handle<T>) -> Vec<WaitInfo> {
    executor
        .snapshot()
        .coroutine(handle.id())
        .unwrap()
        .waits()
        .to_vec()
}

/// A wait's kind, and its line in this file.
fn kind_and_line(wait: &WaitInfo) -> (WaitKind, u32) {
    let location = wait.location().unwrap();
    assert_eq!(location.file(), file!(), "{wait:?}");
    (wait.kind(), location.line())
}

fn left(wait: &WaitInfo) -> (Option<Duration>, Option<u64>) {
    (wait.time_left(), wait.frames_left())
}

/// Checks that `script` stops at waits of these kinds, all on the line that calls this.
#[track_caller]
fn assert_stops_at(kinds: &[WaitKind], script: impl Future + 'static) {
    let line = std::panic::Location::caller().line();
    let mut executor = start();
    executor.set_budget(0.0);
    let handle = executor.spawn(script);
    executor.flush();
    let found: Vec<_> = waits_of(&executor, &handle)
        .iter()
        .map(kind_and_line)
        .collect();
    assert_eq!(
        found,
        kinds.iter().map(|&kind| (kind, line)).collect::<Vec<_>>()
    );
}

#[test]
fn every_wait_has_its_kind_and_its_line() {
    use WaitKind::*;
    assert_stops_at(&[NextFrame], next_frame());
    assert_stops_at(&[Frames], wait_frames(1));
    assert_stops_at(&[Frames], wait_frames(5));
    assert_stops_at(&[Seconds], wait_seconds(1.0));
    assert_stops_at(&[RealSeconds], wait_real_seconds(1.0));
    assert_stops_at(&[Timeout], timeout(1.0, pending::<()>()));
    assert_stops_at(&[Timeline], async { timeline().wait(1.0).await });
    assert_stops_at(&[Interval], async { interval(1.0).tick().await });
    assert_stops_at(&[Interval], async { interval(1.0).next().await });
    assert_stops_at(&[Tween], tween(1.0, |_| ()));
    assert_stops_at(&[Until], wait_until(|| false));
    assert_stops_at(&[While], wait_while(|| true));
    assert_stops_at(&[Phase], wait_phase(corotick::Phase::LATE));
    assert_stops_at(&[Budget], yield_if_over_budget());
    assert_stops_at(&[PollEveryFrame], poll_every_frame(pending::<()>()));

    let (signal, other) = (corotick::Signal::<()>::new(), start());
    assert_stops_at(&[Signal], signal.wait());
    assert_stops_at(&[Signal], signal.subscribe().into_future());
    let scope = other.new_scope();
    scope.spawn(hold(()));
    assert_stops_at(&[ScopeEmpty], scope.wait_empty());
}

fn child() -> Handle<()> {
    spawn(hold(()))
}

#[test]
fn a_join_has_its_line_however_it_is_written() {
    use WaitKind::{Join, Timeout};
    assert_stops_at(&[Join], async { join(child()).await });
    assert_stops_at(&[Join], async { child().await });
    assert_stops_at(&[Join], async { child().cancel_on_drop().await });
    assert_stops_at(&[Join, Join], async { race(child(), child()).await });
    assert_stops_at(&[Join, Join], async { unless(child(), child()).await });
    assert_stops_at(&[Timeout, Join], async { timeout(1.0, child()).await });
}

#[test]
fn a_race_shows_each_of_its_waits_until_one_wins() {
    let mut executor = start();
    let target = executor.spawn(hold(()));
    let (target_id, line) = (target.id(), line!());
    let racer = executor.spawn(async {
        let timer = wait_seconds(1.0);
        let frames = wait_frames(2);
        unless(join(target), race(timer, frames)).await;
        wait_phase(Phase::new("physics")).await;
    });
    executor.flush();
    executor.tick(DT);
    let waits = waits_of(&executor, &racer);
    let seen: Vec<_> = waits
        .iter()
        .map(|wait| (kind_and_line(wait), left(wait), wait.joins()))
        .collect();
    let expected = [
        (
            (WaitKind::Seconds, line + 2),
            (Some(ms(990) - Duration::from_micros(1)), None),
            None,
        ),
        ((WaitKind::Frames, line + 3), (None, Some(1)), None),
        ((WaitKind::Join, line + 4), (None, None), Some(target_id)),
    ];
    assert_eq!(seen, expected);
    executor.tick(DT);
    let phases: Vec<_> = waits_of(&executor, &racer)
        .iter()
        .map(WaitInfo::phase)
        .collect();
    assert_eq!(phases, [Some(Phase::new("physics"))]);
}

#[test]
fn what_is_left_counts_down_on_the_waits_own_clock() {
    let mut executor = start();
    let scope = executor.new_scope();
    scope.set_time_scale(0.5);
    // Each length is shortened by a millionth.
    let [game, real] = [(); 2].map(|()| ms(1_000) - Duration::from_micros(1));
    let timers = futures::future::join(wait_seconds(1.0), wait_real_seconds(1.0));
    let handle = scope.spawn(futures::future::join(timers, wait_frames(9)));
    executor.flush();
    tick_times(&mut executor, 4, ms(100));
    scope.pause();
    tick_times(&mut executor, 2, ms(100));
    let lefts = |executor: &Executor| {
        waits_of(executor, &handle)
            .iter()
            .map(left)
            .collect::<Vec<_>>()
    };
    let frozen = |real| {
        [
            (Some(game - ms(200)), None),
            (Some(real), None),
            (None, Some(5)),
        ]
    };
    assert_eq!(lefts(&executor), frozen(real - ms(600)));
    executor.tick(1.0);
    assert_eq!(lefts(&executor), frozen(ms(0)));
}

#[test]
fn each_of_many_timers_has_its_own_time_left_after_others_are_cancelled() {
    for count in [2, 100, 5_000] {
        let mut executor = start();
        let lengths = scattered(count, 1_000_000)
            .into_iter()
            .map(|millis| ms(millis + 100));
        let mut timers: Vec<_> = lengths
            .map(|length| {
                (
                    executor.spawn(wait_seconds(length)).cancel_on_drop(),
                    length,
                )
            })
            .collect();
        executor.flush();
        timers.drain(..count / 2);
        tick_times(&mut executor, 9, DT);
        let snapshot = executor.snapshot();
        for (handle, length) in timers {
            let wait = &snapshot.coroutine(handle.id()).unwrap().waits()[0];
            assert_eq!(wait.time_left(), Some(deadline_of(length) - DT * 9));
        }
    }
}

#[test]
fn an_endless_wait_says_so() {
    let mut executor = start();
    let handle = executor.spawn(race(wait_seconds(f32::INFINITY), next_frame()));
    executor.flush();
    let waits = waits_of(&executor, &handle);
    let seen: Vec<_> = waits
        .iter()
        .map(|wait| (wait.is_endless(), left(wait)))
        .collect();
    assert_eq!(seen, [(true, (None, None)), (false, (None, Some(1)))]);
}

#[test]
fn a_foreign_future_shows_as_external_beside_the_waits_inside_it() {
    let mut executor = start();
    let (_sender, receiver) = futures::channel::oneshot::channel::<()>();
    let on_a_channel = executor.spawn(receiver);
    let timers = [1.0, 2.0].into_iter().map(|secs| wait_seconds(secs * 2.0));
    let on_a_set = executor.spawn(timers.collect::<FuturesUnordered<_>>().count());
    executor.flush();
    let kinds = |waits: Vec<WaitInfo>| {
        waits
            .iter()
            .map(|wait| (wait.kind(), wait.location().is_some()))
            .collect::<Vec<_>>()
    };
    let (timer, external) = ((WaitKind::Seconds, true), (WaitKind::External, false));
    assert_eq!(kinds(waits_of(&executor, &on_a_channel)), [external]);
    assert_eq!(
        kinds(waits_of(&executor, &on_a_set)),
        [timer, timer, external]
    );
}

#[test]
fn a_wait_that_was_moved_belongs_to_whoever_polled_it_last() {
    let mut executor = start();
    let (slot, inside) = shared(None);
    let giver = executor.spawn(async move {
        inside.set(Some(begun(wait_frames(5)).await));
        hold(()).await;
    });
    let taker = executor.spawn(async move { slot.take().unwrap().await });
    executor.flush();
    assert_eq!(waits_of(&executor, &giver).len(), 0);
    assert_eq!(
        waits_of(&executor, &taker)
            .iter()
            .map(left)
            .collect::<Vec<_>>(),
        [(None, Some(5))]
    );
}

#[test]
fn a_join_across_executors_names_no_coroutine() {
    let (other, mut executor) = (start(), start());
    executor.spawn(join(other.spawn(next_frame())));
    executor.flush();
    let snapshot = executor.snapshot();
    let wait = &snapshot.coroutines()[0].waits()[0];
    assert_eq!((wait.kind(), wait.joins()), (WaitKind::Join, None));
    assert_eq!(snapshot.deadlocks().len(), 0);
}
