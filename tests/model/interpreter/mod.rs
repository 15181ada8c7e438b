//! Runs a program on whichever executor `api` names. This file is the game loop.

/// Evaluates an expression with a `Secs` as the `f32`, `f64` or `Duration` that it holds.
macro_rules! with_secs {
    ($secs:ident => $call:expr) => {
        match $secs {
            crate::program::Secs::F32($secs) => $call,
            crate::program::Secs::F64($secs) => $call,
            crate::program::Secs::Exact($secs) => $call,
        }
    };
}

/// Evaluates an expression with `$S` as the type that a `State` stands for.
macro_rules! with_state_type {
    ($state:expr, $S:ident => $call:expr) => {
        match $state {
            crate::program::State::Gold => {
                type $S = stage::Counter<0>;
                $call
            }
            crate::program::State::Score => {
                type $S = stage::Counter<1>;
                $call
            }
        }
    };
}

mod actions;
mod crowd;
mod scopes;
mod stage;
mod steps;
mod waits;

use super::api;
use crate::coverage::Feature;
use crate::program::{Command, Program, Secs};
use crate::trace::{Event, Float, Time, Trace, panic_message};
use stage::{Actor, Stage};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

const PHASES: [api::Phase; 3] = [api::Phase::FIXED, api::Phase::LATE, api::Phase::new("own")];

pub fn run(program: &Program) -> Trace {
    match program.has_engines {
        true => api::lend(&mut stage::Actors, || play(program)),
        false => play(program),
    }
}

fn play(program: &Program) -> Trace {
    let mut executor = api::Executor::new();
    let host = Stage::host(&executor, program);
    let wall_time = host.wall_time.clone();
    executor.set_time_source(move || wall_time.get());
    if program.has_panic_handler {
        let handled = host.handled.clone();
        executor.on_panic(move |report| handled.borrow_mut().push(report.message().to_owned()));
    }
    for (index, command) in program.commands.iter().enumerate() {
        host.log(Event::Command(index));
        obey(&host, &mut executor, command);
    }
    inspect(&host, &executor);
    record_panics(&host, || drop(executor));
    host.observe_handles();
    host.clear()
}

fn obey(host: &Actor, executor: &mut api::Executor, command: &Command) {
    record_panics(host, || match *command {
        Command::Act(ref action) => host.act(action),
        Command::Tick(dt) => tick(host, executor, dt),
        Command::Ticks(count, dt) => (0..count).for_each(|_| tick(host, executor, dt)),
        Command::TickScope(place, dt) => {
            if let Some(scope) = host.scope_at(place) {
                let report = with_secs!(dt => executor.tick_scope(&scope, dt));
                Feature::TickScope.reach_if(report.resumed > 0);
                log_report(host, report);
            }
        }
        Command::TickWith(dt) => {
            let mut gold = stage::Counter::<0>(1000);
            log_report(host, with_secs!(dt => executor.tick_with(dt, &mut gold)));
            host.log(Event::Borrowed(gold.0));
        }
        Command::Flush => {
            let report = executor.flush();
            Feature::Flush.reach_if(report.resumed > 0);
            log_report(host, report);
        }
        Command::RunPhase(phase) => log_report(host, executor.run_phase(PHASES[phase])),
        Command::Lend(state, ref commands) => with_state_type!(state, S => {
            let mut state = S::default();
            api::lend(&mut state, || commands.iter().for_each(|command| obey(host, executor, command)));
            host.log(Event::Borrowed(state.0));
        }),
        Command::NewScope(slot) => host.put_scope(slot, executor.new_scope()),
        Command::CancelAll => executor.cancel_all(),
        Command::Scale(scale) => executor.set_time_scale(scale),
        Command::ResumeLimit(limit) => executor.set_resume_limit(limit),
        Command::Budget(budget) => executor.set_budget(budget),
        Command::SkipStep(step) => with_secs!(step => executor.set_skip_step(step)),
        Command::ShrinkToFit => executor.shrink_to_fit(),
        Command::Inspect => inspect(host, executor),
    });
    check_invariants(executor);
    let time = Time {
        frame: executor.frame(),
        now: executor.now(),
        delta: Float(executor.delta()),
    };
    host.log(Event::Executor {
        len: executor.len(),
        time,
    });
}

fn tick(host: &Actor, executor: &mut api::Executor, dt: Secs) {
    log_report(host, with_secs!(dt => executor.tick(dt)));
    check_invariants(executor);
}

fn check_invariants(_executor: &api::Executor) {
    #[cfg(debug_assertions)]
    _executor.check_invariants();
}

fn log_report(host: &Actor, report: api::TickReport) {
    Feature::InvalidDt.reach_if(report.invalid_dt);
    host.log(Event::Report {
        resumed: report.resumed,
        finished: report.finished,
        deferred: report.deferred,
        invalid_dt: report.invalid_dt,
        skips_given_up: report.skips_given_up,
    });
}

/// The handler's reports are logged afterwards, since no moment within the call is promised.
fn record_panics(host: &Actor, call: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(call)) {
        Feature::RaisedPanic.reach();
        host.log(Event::Raised(panic_message(&*payload)));
    }
    for message in host.handled.take() {
        Feature::HandledPanic.reach();
        host.log(Event::Handled(message));
    }
}

fn inspect(host: &Actor, executor: &api::Executor) {
    host.observe();
    let snapshot = executor.snapshot();
    let gave_up = snapshot.scopes().iter().filter(|it| it.skip_gave_up());
    host.log(Event::GaveUp(gave_up.count()));
    let mut alive: Vec<_> = snapshot.coroutines().iter().collect();
    alive.sort_by_key(|coroutine| coroutine.id());
    for coroutine in alive {
        let event = Event::Alive {
            status: stage::status(coroutine.status()),
            is_paused: coroutine.is_paused(),
        };
        host.other(host.numbers.borrow()[&coroutine.id()])
            .log(event);
    }
    let sleep = match executor.next_wake() {
        api::NextWake::NextFrame => Duration::ZERO,
        api::NextWake::After(dt) => dt,
        api::NextWake::Idle => Duration::MAX,
    };
    host.trace.borrow_mut().sleeps.push(sleep);
}
