//! How coroutines end: by returning, by a panic or by a cancel.

use super::skip::{Engine, drop_engines};
use super::world::{Until, World, wake_all, world};
use crate::coverage::Feature;
use crate::trace::panic_message;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::Poll;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Ready,
    Running,
    Finished,
    Cancelled,
    Panicked,
}

pub enum JoinError {
    Cancelled,
    Panicked(PanicReport),
}

#[derive(Clone)]
pub struct PanicReport(String);

impl PanicReport {
    pub fn message(&self) -> &str {
        &self.0
    }
}

/// What waits to be dropped.
pub enum Doomed {
    Coroutine(usize),
    Output(Box<dyn Any>),
    Engine(Engine),
}

/// Runs user code. A panic goes to the handler, or else is saved for `raise`.
pub fn catch<R>(user_code: impl FnOnce() -> R) -> Result<R, PanicReport> {
    catch_unwind(AssertUnwindSafe(user_code)).map_err(|payload| {
        let report = PanicReport(panic_message(&*payload));
        if let Some(mut handler) = world(|w| w.on_panic.take()) {
            handler(&report);
            world(|w| w.on_panic = Some(handler));
        } else {
            world(|w| w.panics.push((std::thread::panicking(), payload)));
        }
        report
    })
}

/// Raises the first saved panic, a cause before an effect, unless that falls to a run in progress.
pub fn raise() {
    if world(|w| w.run.is_none()) && !std::thread::panicking() {
        let panics = world(|w| std::mem::take(&mut w.panics)).into_iter();
        if let Some((_, payload)) = panics.min_by_key(|&(is_effect, _)| is_effect) {
            resume_unwind(payload);
        }
    }
}

/// Makes the drops that `work` causes queue up, and carries them out unless an outer hold remains.
pub fn hold<R>(work: impl FnOnce() -> R) -> R {
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            let is_outermost = world(|w| w.holds == 1);
            let next =
                |w: &mut World| (w.doomed.pop_front()).or_else(|| w.doomed_engines.pop_front());
            while let Some(doomed) = is_outermost.then(|| world(next)).flatten() {
                destroy(doomed);
            }
            world(|w| w.holds -= 1);
            if is_outermost {
                raise();
            }
        }
    }
    world(|w| w.holds += 1);
    let _release = Release;
    work()
}

pub fn cancel(ids: Vec<usize>) {
    hold(|| {
        for id in ids {
            if world(|w| w.being_polled == Some(id)) {
                Feature::CancelWhilePolled.reach();
                world(|w| w.coroutines[id].cancel_after_poll = true);
            } else if world(|w| w.is_alive(id)) {
                Feature::QueuedCancel.reach_if(world(|w| w.holds > 1));
                world(|w| w.doomed.push_back(Doomed::Coroutine(id)));
                mark_ended(id, Status::Cancelled);
            }
        }
    });
}

pub fn end_poll(id: usize, poll: Result<Poll<()>, PanicReport>) {
    match poll {
        Ok(Poll::Pending) if world(|w| w.coroutines[id].cancel_after_poll) => cancel(vec![id]),
        Ok(Poll::Pending) => {}
        Ok(Poll::Ready(())) => finish(id, None),
        Err(panic) => finish(id, Some(panic)),
    }
}

fn finish(id: usize, body_panic: Option<PanicReport>) {
    Feature::BodyPanic.reach_if(body_panic.is_some());
    world(|w| (w.being_polled, w.being_resumed) = (Some(id), body_panic.is_none().then_some(id)));
    let panic = body_panic.or(run_destructors(id).err());
    let status = match panic {
        Some(_) => Status::Panicked,
        None => Status::Finished,
    };
    world(|w| {
        (w.being_polled, w.being_resumed) = (None, None);
        w.coroutines[id].panic = panic;
        if let (Some(run), Status::Finished) = (&mut w.run, status) {
            run.report.finished += 1;
        }
    });
    mark_ended(id, status);
    wake_all(|_, until| until == Until::Ended(id));
    drop_output_if_unclaimed(id);
}

pub fn drop_output_if_unclaimed(id: usize) {
    let output = world(|w| {
        let is_alive = w.is_alive(id);
        let coroutine = &mut w.coroutines[id];
        let is_claimed = coroutine.claims > 0;
        coroutine.output.take_if(|_| !is_alive && !is_claimed)
    });
    if let Some(output) = output {
        hold(|| world(|w| w.doomed.push_back(Doomed::Output(output))));
    }
}

fn mark_ended(id: usize, status: Status) {
    let scopes: Vec<usize> = world(|w| {
        w.coroutines[id].status = status;
        w.coroutines[id].touched_in = w.resumes;
        w.lineage(w.coroutines[id].scope).collect()
    });
    let mut engines = Vec::new();
    for scope in scopes {
        if world(|w| w.is_empty(scope)) {
            engines.extend(world(|w| w.end_skip(scope)));
            wake_all(|_, until| until == Until::Empty(scope));
        }
    }
    drop_engines(engines);
}

fn destroy(doomed: Doomed) {
    match doomed {
        Doomed::Output(output) => Feature::OutputPanic.reach_if(catch(|| drop(output)).is_err()),
        Doomed::Engine(engine) => _ = catch(|| drop(engine)),
        Doomed::Coroutine(id) => {
            if let Err(panic) = run_destructors(id) {
                Feature::DestructorPanic.reach();
                world(|w| {
                    w.coroutines[id].status = Status::Panicked;
                    w.coroutines[id].panic = Some(panic);
                });
            }
            wake_all(|_, until| until == Until::Ended(id));
        }
    }
}

fn run_destructors(id: usize) -> Result<(), PanicReport> {
    let (future, outer) = world(|w| (w.coroutines[id].future.take(), w.current.replace(id)));
    let result = catch(|| drop(future));
    world(|w| w.current = outer);
    result
}
