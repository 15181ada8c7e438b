//! Rare changes in and around a skip, which few random programs make.
//!
//! corotick checks a skip's pace only after a change in its scene. The first tests make changes that
//! resume no coroutine of the scene. The others are about the end of a skip's engine.

use corotick::{Executor, Phase, Signal, lend, next_frame, spawn, wait_phase, wait_seconds, with};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, pending};
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::task::{Context, Waker};

const DT: f64 = 1.0 / 50.0;

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// An engine that does nothing but own `on_drop`.
fn engine_with(on_drop: impl FnMut()) -> impl FnMut(&mut u32, f32) {
    let guard = OnDrop(on_drop);
    move |_, _| _ = &&guard
}

#[test]
fn a_coroutine_that_is_deferred_before_it_begins_hurries_a_skip() {
    let mut executor = Executor::new();
    executor.set_resume_limit(1);
    let scene = executor.new_scope();
    scene.spawn(pending::<()>());
    scene.skip();
    executor.tick(DT);
    let handle = scene.handle();
    executor.spawn(async move { drop(spawn(async move { drop(handle.spawn(next_frame())) })) });
    executor.tick(DT);
    assert_eq!((scene.len(), scene.frame()), (1, 4));
}

#[test]
fn a_wait_whose_waker_passes_nothing_on_stops_holding_a_skip_back() {
    let mut executor = Executor::new();
    let scene = executor.new_scope();
    let mut phase = wait_phase(Phase::LATE);
    scene.spawn(poll_fn(move |_| {
        phase.poll_unpin(&mut Context::from_waker(Waker::noop()))
    }));
    let timer = scene.spawn(wait_seconds(10.0));
    scene.skip();
    executor.tick(DT);
    executor.run_phase(Phase::LATE);
    assert!(!timer.is_done());
    executor.tick(DT);
    assert!(timer.is_done());
}

#[test]
fn a_skip_stops_hurrying_when_other_code_drops_its_timer() {
    let mut executor = Executor::new();
    let scene = executor.new_scope();
    let timer: LocalBoxFuture<()> = wait_seconds(10.0).boxed_local();
    let timer = Rc::new(RefCell::new(Some(timer)));
    let polled = timer.clone();
    scene.spawn(poll_fn(move |cx| {
        polled.borrow_mut().as_mut().unwrap().poll_unpin(cx)
    }));
    // A timer is dropped on a fast path if its clock has many others. These move out of the scene.
    let outside = executor.root_scope();
    scene.spawn(async move {
        for _ in 0..300 {
            let mut other = wait_seconds(10.0);
            assert!(futures::poll!(&mut other).is_pending());
            outside.spawn(other);
        }
    });
    executor.tick(DT);
    scene.skip_with(move |calls: &mut u32, _| {
        *calls += 1;
        timer.take();
    });
    let mut calls = 0_u32;
    executor.tick_with(DT, &mut calls);
    assert_eq!((calls, scene.frame()), (1, 3));
}

#[test]
fn the_call_that_ends_a_skip_raises_a_panic_of_its_engines_destructor() {
    for way in ["stop", "cancel", "replace", "close"] {
        let executor = Executor::new();
        let scene = executor.new_scope();
        let script = scene.spawn(pending::<()>());
        scene.skip_with(engine_with(|| resume_unwind(Box::new("engine"))));
        let result = catch_unwind(AssertUnwindSafe(|| match way {
            "stop" => scene.stop_skipping(),
            "cancel" => script.cancel(),
            "replace" => scene.skip_with(engine_with(|| ())),
            _ => drop(scene),
        }));
        let payload = result.expect_err(way);
        assert_eq!(payload.downcast_ref(), Some(&"engine"), "{way}");
    }
}

#[test]
fn an_engines_destructor_finds_the_state_free_and_the_scene_cancelled() {
    let executor = Executor::new();
    let scene = executor.new_scope();
    let script = scene.spawn(pending::<()>());
    scene.skip_with(engine_with(move || {
        with(|seen: &mut u32| *seen = script.is_done().into());
    }));
    let mut seen = 0_u32;
    lend(&mut seen, || with(|_: &mut u32| drop(scene)));
    assert_eq!(seen, 1);
}

#[test]
fn what_an_engines_destructor_wakes_runs_in_the_tick_that_gives_up() {
    let mut executor = Executor::new();
    executor.set_skip_step(1000.0);
    let (scene, ended, was_heard) = (
        executor.new_scope(),
        Signal::new(),
        Rc::new(Cell::new(false)),
    );
    let (heard, flag) = (ended.wait(), was_heard.clone());
    executor.spawn(heard.map(move |_| flag.set(true)));
    scene.spawn(wait_seconds(86_400.0));
    scene.skip_with(engine_with(move || ended.emit(())));
    assert_eq!(executor.tick_with(DT, &mut 0_u32).skips_given_up, 1);
    assert!(was_heard.get());
}
