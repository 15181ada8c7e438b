//! A pause only delays: scripts see the same winners, beats, order and clock, wherever it falls and
//! whatever wraps their waits.

use crate::scene::{Extras, Scene, frame_lengths, length, scenes};
use crate::stage::{Stage, new_executor, next_dt, play_around_bounds, play_out};
use crate::wrapper::Wrapper;
use crate::{check, reach};
use corotick::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

/// The resume limit counts by the run, and a pause cuts a frame into several runs.
const NO_LIMIT: u32 = u32::MAX;

/// Where a pause may begin and end, as the names under which that is counted.
type Moment = [&'static str; 2];

const BETWEEN_TICKS: Moment = ["paused between ticks", "resumed between ticks"];
const FRAME_WAITS: Moment = ["paused in step 1", "resumed in step 1"];
const TIMERS: Moment = ["paused in step 2", "resumed in step 2"];
const QUEUED: Moment = ["paused in step 3", "resumed in step 3"];
const WOKEN: Moment = ["paused in step 4", "resumed in step 4"];
const BUDGET: Moment = ["paused in step 5", "resumed in step 5"];
const EFFECT: Moment = ["paused by the scene", "resumed by the scene"];
const SPANS: [&str; 2] = ["ended in the same tick", "ended in a later tick"];

#[derive(Clone, Copy, Debug)]
enum Means {
    Flag,
    Hold,
    FlagOfParent,
}

/// Its start and length are counted in moments.
#[derive(Clone, Copy, Debug)]
struct Pause {
    after: u8,
    lasts: u8,
    means: Means,
}

#[derive(Clone, Debug)]
struct Case {
    scene: Scene,
    frame_lengths: Vec<Duration>,
    pauses: Vec<Pause>,
    /// The length of the ticks that the scene sits out.
    idle_dt: Duration,
    flushes: bool,
    wrapper: Wrapper,
}

/// Begins and ends the pauses of a case.
struct Director {
    root: ScopeHandle,
    parent: Scope,
    scope: Scope,
    pauses: RefCell<std::vec::IntoIter<Pause>>,
    moments: Cell<u8>,
    /// While there is a pause: the tick in which it began, and its hold if it has one.
    current: RefCell<Option<(u64, Option<PauseHold>)>>,
    /// No pause begins before the root has reached this frame.
    not_before: Cell<u64>,
}

impl Director {
    fn is_pausing(&self) -> bool {
        self.current.borrow().is_some()
    }

    fn at(&self, [paused, resumed]: Moment) {
        let Some(&pause) = self.pauses.borrow().as_slice().first() else {
            return;
        };
        let due = if self.is_pausing() {
            pause.lasts
        } else {
            pause.after
        };
        if self.moments.get() < due {
            return self.moments.set(self.moments.get() + 1);
        }
        if let Some((began, hold)) = self.current.take() {
            reach(resumed);
            reach(SPANS[usize::from(began < self.root.frame())]);
            drop(hold);
            self.scope.resume();
            self.parent.resume();
            self.pauses.borrow_mut().next();
            self.moments.set(0);
        } else if self.root.frame() >= self.not_before.get() {
            reach(paused);
            let mut hold = None;
            match pause.means {
                Means::Flag => self.scope.pause(),
                Means::FlagOfParent => self.parent.pause(),
                Means::Hold => hold = Some(self.scope.hold_pause()),
            }
            self.current.replace(Some((self.root.frame(), hold)));
            self.moments.set(0);
        }
    }

    fn at_each<F: Future>(self: &Rc<Self>, moment: Moment, wait: impl Fn() -> F + 'static) {
        let director = self.clone();
        self.root.spawn(async move {
            loop {
                wait().await;
                director.at(moment);
            }
        });
    }

    /// Spawns a coroutine for step 3, which wakes itself twice in step 4.
    fn join_queue(self: &Rc<Self>) {
        let director = self.clone();
        self.root.spawn(async move {
            director.at(QUEUED);
            for _ in 0..2 {
                crate::wrapper::suspend(std::task::Waker::wake_by_ref).await;
                director.at(WOKEN);
            }
        });
    }
}

/// Also gives the scene's frames in which a flush has come after a bound.
fn play_with_pauses(case: &Case) -> (Rc<Stage>, Vec<u64>) {
    let mut executor = new_executor(NO_LIMIT);
    executor.set_budget(0.0);
    let parent = executor.new_scope();
    let director = Rc::new(Director {
        root: executor.root_scope(),
        scope: parent.new_child(),
        parent,
        pauses: RefCell::new(case.pauses.clone().into_iter()),
        moments: Cell::new(0),
        current: RefCell::new(None),
        // Scripts that have not started have no frame to finish, and start whenever they first run.
        not_before: Cell::new(1),
    });
    director.at_each(FRAME_WAITS, next_frame);
    let witness = Rc::downgrade(&director);
    let stage = Stage::start(&case.scene, &director.scope, case.wrapper, move |_| {
        witness.upgrade().inspect(|director| director.at(EFFECT));
    });
    director.at_each(FRAME_WAITS, next_frame);
    director.at_each(TIMERS, || wait_seconds(0.004));
    director.at_each(TIMERS, || wait_seconds(0.023));
    director.at_each(BUDGET, yield_if_over_budget);
    let (mut bound_in, mut flushed_in) = (None, Vec::new());
    play_out(&mut executor, &[&director.scope], |executor| {
        let dt = if director.is_pausing() {
            case.idle_dt
        } else {
            next_dt(&director.scope, &case.frame_lengths)
        };
        // Real time must not pass in a pause then, so none may begin once `dt` is chosen and before
        // the clocks have moved.
        if case.idle_dt.is_zero() {
            director.not_before.set(executor.frame() + 1);
        }
        director.join_queue();
        let has_deferred = executor.tick(dt).deferred > 0;
        let frame = director.scope.frame();
        bound_in = has_deferred.then_some(frame).or(bound_in);
        director.at(BETWEEN_TICKS);
        if case.flushes {
            flushed_in.extend(bound_in.filter(|&it| it == frame && !director.is_pausing()));
            executor.flush();
        }
    });
    (stage, flushed_in)
}

fn cases(extras: Extras, wrappers: &'static [Wrapper]) -> impl Strategy<Value = Case> {
    let means = select(&[Means::Flag, Means::Hold, Means::FlagOfParent][..]);
    let pause = (0..30_u8, prop_oneof![0..5_u8, 0..30_u8], means);
    let pause = pause.prop_map(|(after, lasts, means)| Pause {
        after,
        lasts,
        means,
    });
    let idle_dt = length().prop_map(move |dt| dt * u32::from(!extras.real_time));
    let pauses = (vec(pause, 0..16), idle_dt, prop::bool::weighted(0.25));
    (scenes(extras), frame_lengths(), pauses, select(wrappers)).prop_map(
        |(scene, frame_lengths, (pauses, idle_dt, flushes), wrapper)| Case {
            scene,
            frame_lengths,
            pauses,
            idle_dt,
            flushes,
            wrapper,
        },
    )
}

fn check_pauses(extras: Extras, wrappers: &'static [Wrapper], expected: &[&str]) {
    let moments = [
        BETWEEN_TICKS,
        FRAME_WAITS,
        TIMERS,
        QUEUED,
        WOKEN,
        BUDGET,
        EFFECT,
        SPANS,
    ];
    let expected = [moments.as_flattened(), expected].concat();
    check(cases(extras, wrappers), &expected, |case| {
        let (paused, flushed_in) = play_with_pauses(case);
        let flush = |executor: &mut Executor, scope: &Scope| {
            if flushed_in.contains(&scope.frame()) {
                executor.flush();
            }
        };
        paused.matches(&play_around_bounds(
            &case.scene,
            &case.frame_lengths,
            NO_LIMIT,
            flush,
        ))
    });
}

#[test]
fn paused_equals_unpaused() {
    let extras = Extras {
        pauses: true,
        ..Extras::NONE
    };
    check_pauses(extras, &[Wrapper::Bare], &["a bound"]);
}

#[test]
fn paused_equals_unpaused_for_real_timers_if_no_real_time_passes() {
    let extras = Extras {
        real_time: true,
        ..Extras::NONE
    };
    let wrappers = &[Wrapper::Bare, Wrapper::Unordered];
    check_pauses(extras, wrappers, &["real timer"]);
}

#[test]
fn wrapped_and_paused_equals_bare_and_unpaused() {
    check_pauses(Extras::NONE, &[Wrapper::Unordered, Wrapper::JoinAll], &[]);
}
