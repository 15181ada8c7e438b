//! Everything that a program does without waiting.

use super::api;
use super::stage::{self, Actor, Output, own_time};
use super::waits::join_outcome;
use crate::coverage::Feature;
use crate::program::{Action, Actions, Place, ScopeChange, Slot, Spawn};
use crate::trace::{Event, Float, Outcome, Probe};
use std::future::poll_fn;
use std::rc::Rc;
use std::time::Duration;

impl Actor {
    pub fn act_all(&self, actions: &[Action]) {
        for action in actions {
            if self.use_fuel() {
                self.act(action);
            }
        }
    }

    pub fn act(&self, action: &Action) {
        match *action {
            Action::Observe => self.observe(),
            Action::Spawn(ref spawn) => self.spawn_script(spawn),
            Action::Cancel(slot) => self.cancel(slot),
            Action::TryTake(slot) => self.try_take(slot),
            Action::CloneHandle { from, to } => {
                if let Some(handle) = self.handles.get(from) {
                    self.handles.put(to, handle);
                }
            }
            Action::DropHandle(slot) => drop(self.handles.take(slot)),
            Action::NewScope { parent, slot } => {
                if let Some(scope) = self.new_scope(parent) {
                    self.put_scope(slot, scope);
                }
            }
            Action::Scope(Place::Scope(slot), ScopeChange::Drop) => {
                let scope = self.scopes.take(slot);
                Feature::DropScope.reach_if(scope.is_some_and(|scope| !scope.is_empty()));
            }
            Action::Scope(place, change) => {
                if let Some(scope) = self.scope_at(place) {
                    self.change_scope(&scope, change);
                }
            }
            Action::SkipWith(place, ref engine) => self.skip_with(place, engine),
            Action::DropHold(slot) => drop(self.holds.take(slot)),
            Action::SetHeldScale(slot, scale) => self.set_held_scale(slot, scale),
            Action::Emit(slot) => self.signal(slot).emit(Rc::new(self.track(None, None))),
            Action::ReplaceSignal(slot) => drop(self.signals.take(slot)),
            Action::SetFlag(slot, value) => self.flags[slot].set(value),
            Action::SetWatch(slot, true) => self.watch(slot).set(true),
            Action::SetWatch(slot, false) => self.watch(slot).update(|value| *value = false),
            Action::TryAcquire(slot) => self.try_acquire(slot),
            Action::DropPermit(slot) => drop(self.permits.take(slot)),
            Action::Wake(slot) => _ = self.wakers.get(slot).inspect(|waker| waker.wake_by_ref()),
            Action::WakeFromThread(slot) => {
                if let Some(waker) = self.wakers.take(slot) {
                    std::thread::spawn(|| waker.wake()).join().unwrap();
                }
            }
            Action::DropParked(slot) => drop(self.parked.take(slot)),
            Action::With(state, ref actions) => with_state_type!(state, S => {
                match api::try_with(|_: &mut S| ()) {
                    Ok(()) => api::with(|state: &mut S| self.use_state(&mut state.0, actions)),
                    Err(api::StateError::NotLent { .. }) => self.refused(Feature::NotLent),
                    Err(_) => self.refused(Feature::AlreadyBorrowed),
                }
            }),
            // A second panic in a destructor would abort. `resume_unwind` prints nothing.
            Action::Panic if std::thread::panicking() => {}
            Action::Panic => {
                let message = format!("{} at fuel {}", self.number, self.fuel_used.get());
                std::panic::resume_unwind(Box::new(message));
            }
            Action::Crowd(crowd) => self.gather(crowd),
            Action::Disturb { every, change } => self.disturb(every, change),
        }
    }

    pub fn work(&self, time: Duration) {
        self.wall_time.set(self.wall_time.get() + time);
    }

    pub fn use_state(&self, counter: &mut u32, actions: &Actions) {
        Feature::With.reach();
        *counter += 1;
        self.log(Event::Borrowed(*counter));
        self.act_all(actions);
    }

    fn refused(&self, reason: Feature) {
        reason.reach();
        self.log(Event::Refused(reason));
    }

    fn cancel(&self, slot: Slot) {
        if let Some(handle) = self.handles.peek(slot, api::Handle::untyped) {
            Feature::Cancel.reach_if(!handle.is_done());
            handle.cancel();
            self.log(Event::Status(stage::status(handle.status())));
        }
    }

    fn try_take(&self, slot: Slot) {
        if let Some(mut handle) = self.handles.take(slot) {
            let result = handle.try_take();
            self.handles.put(slot, handle);
            if let Some(result) = result {
                self.ended(
                    Feature::TryTake,
                    join_outcome(result, |output| Some(output.serial)),
                );
            }
        }
    }

    fn try_acquire(&self, slot: Slot) {
        match self.semaphore(slot).try_acquire() {
            Some(permit) => {
                self.ended(Feature::TryAcquire, Outcome::Done);
                self.permits.put(slot, permit);
            }
            None => self.refused(Feature::TryAcquireRefused),
        }
    }

    pub fn next_coroutine(&self) -> Actor {
        self.spawned.set(self.spawned.get() + 1);
        let mut actor = self.other(self.spawned.get());
        actor.is_inside = true;
        actor
    }

    pub fn spawn_at<T: 'static>(
        &self,
        place: Place,
        future: impl Future<Output = T> + 'static,
    ) -> api::Handle<T> {
        let (scope, spawner) = match place {
            Place::Here => (None, None),
            Place::Scope(slot) => (self.scopes.get(slot), None),
            Place::Outliving(slot) => (None, self.spawners.get(slot)),
        };
        match (scope, spawner) {
            (Some(scope), _) => scope.spawn(future),
            (_, Some(spawner)) => spawner.spawn(future),
            _ if self.is_inside => api::spawn(future),
            _ => self.root().spawn(future),
        }
    }

    fn spawn_script(&self, spawn: &Spawn) {
        let actor = self.next_coroutine();
        let number = actor.number;
        let handle = self.spawn_at(spawn.place, actor.body(spawn));
        self.numbers.borrow_mut().insert(handle.id(), number);
        self.log(Event::Spawned(number, stage::status(handle.status())));
        if let Some(slot) = spawn.handle {
            self.handles.put(slot, handle);
        }
    }

    /// Logs every poll, so that even a resume in which nothing happens has its place in the trace.
    fn body(self, spawn: &Spawn) -> impl Future<Output = Output> + use<> {
        let script = self.scripts[spawn.script % self.scripts.len()].clone();
        let on_output_drop = spawn.on_output_drop.clone();
        let tracked = self
            .outside()
            .track(Some(Probe::Future), Some(spawn.on_future_drop.clone()));
        let mut parts = (self.run_block(script), tracked);
        poll_fn(move |cx| {
            // Borrowing the whole pair makes the closure own both.
            let parts = &mut parts;
            self.log(Event::Polled {
                time: own_time(),
                real_delta: Float(api::real_delta()),
            });
            self.stop_endless_skips();
            std::task::ready!(parts.0.as_mut().poll(cx));
            let output = self
                .outside()
                .track(Some(Probe::Output), Some(on_output_drop.clone()));
            Rc::new(output).into()
        })
    }
}
