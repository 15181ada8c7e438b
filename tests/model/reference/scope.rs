//! Scopes, their handles and their holds.

use super::clock::{Clock, Seconds};
use super::ending::{Doomed, cancel};
use super::executor::Spawner;
use super::handle::{Handle, spawn_in};
use super::skip::{Engine, drop_engines};
use super::state::with;
use super::tree::{Hold, ScopeData};
use super::waits::wait_for_event;
use super::world::{Until, World, world};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

pub struct Scope(ScopeHandle);

#[derive(Clone)]
pub struct ScopeHandle(pub(super) usize);

/// Any kind of hold.
pub struct Held {
    scope: ScopeHandle,
    stamp: u64,
}

pub use {Held as PauseHold, Held as SkipHold, Held as TimeScaleHold};

pub fn current_scope() -> ScopeHandle {
    ScopeHandle(world(|w| w.current_scope()))
}

pub fn new_scope() -> Scope {
    current_scope().new_child()
}

pub fn child_of(parent: usize) -> Scope {
    world(|w| {
        let clock = Clock {
            fraction: 0,
            ..w.clock(parent)
        };
        w.scopes.push(ScopeData {
            closed: w.scopes[parent].closed,
            moved_in: w.scopes[parent].moved_in,
            ..ScopeData::new(Some(parent), clock)
        });
        Scope(ScopeHandle(w.scopes.len() - 1))
    })
}

pub fn cancel_within(scope: usize) {
    cancel(world(|w| w.members(scope).collect()));
}

/// Closes a scope and all below it, then cancels their coroutines.
pub fn close(outer: usize) {
    let mut engines = Vec::new();
    world(|w| {
        if w.scopes[outer].closed {
            return;
        }
        for index in 0..w.scopes.len() {
            if w.is_within(index, outer) {
                engines.extend(w.end_both(index));
                let scope = &mut w.scopes[index];
                (scope.closed, scope.pause_flag, scope.is_manual) = (true, false, false);
                (scope.scale, scope.holds) = (1.0, Vec::new());
            }
        }
        w.release_within(outer);
    });
    world(|w| {
        w.doomed_engines
            .extend(engines.into_iter().map(Doomed::Engine))
    });
    cancel_within(outer);
}

impl Scope {
    pub fn handle(&self) -> ScopeHandle {
        self.0.clone()
    }
}

impl std::ops::Deref for Scope {
    type Target = ScopeHandle;

    fn deref(&self) -> &ScopeHandle {
        &self.0
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        close(self.id());
    }
}

impl ScopeHandle {
    pub fn id(&self) -> usize {
        self.0
    }

    pub fn new_child(&self) -> Scope {
        child_of(self.0)
    }

    pub fn spawn<T: 'static>(&self, future: impl Future<Output = T> + 'static) -> Handle<T> {
        spawn_in(self.0, future)
    }

    pub fn spawner(&self) -> Spawner {
        Spawner(self.0)
    }

    pub fn cancel_all(&self) {
        cancel_within(self.0);
    }

    pub fn len(&self) -> usize {
        world(|w| w.members(self.0).count())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn wait_empty(&self) -> impl Future<Output = ()> + use<> {
        let scope = self.clone();
        wait_for_event(Until::Empty(self.0), move || scope.is_empty())
    }

    fn change(&self, change: impl FnOnce(&mut ScopeData)) {
        let stops = |w: &World| [w.scopes[self.0].is_paused(), w.scopes[self.0].is_manual];
        world(|w| {
            let before = stops(w);
            if !w.scopes[self.0].closed {
                change(&mut w.scopes[self.0]);
            }
            // A change is to one of the two at most.
            if stops(w) < before {
                w.release_within(self.0);
            } else if stops(w) > before {
                w.scopes[self.0].stopped_in = w.passes;
                w.scopes[self.0].was_ever_stopped = true;
            }
        });
    }

    pub fn pause(&self) {
        self.change(|scope| scope.pause_flag = true);
    }

    pub fn resume(&self) {
        self.change(|scope| scope.pause_flag = false);
    }

    pub fn set_manual(&self, is_manual: bool) {
        self.change(|scope| scope.is_manual = is_manual);
    }

    pub fn set_time_scale(&self, scale: f32) {
        self.change(|scope| scope.scale = scale);
    }

    fn hold(&self, hold: Hold) -> Held {
        let (scope, stamp) = (self.clone(), world(|w| w.stamp()));
        self.change(|scope| scope.holds.push((stamp, hold)));
        Held { scope, stamp }
    }

    pub fn hold_pause(&self) -> Held {
        self.hold(Hold::Pause)
    }

    pub fn hold_time_scale(&self, scale: f32) -> Held {
        self.hold(Hold::Scale(scale))
    }

    pub fn hold_skip(&self) -> Held {
        self.stop_skipping();
        self.hold(Hold::Skip)
    }

    fn begin_skip(&self, engine: Option<Engine>) {
        if !self.is_empty() && world(|w| w.may_begin_skip(self.0)) {
            let replaced = world(|w| w.change_skip(self.0, |skip| skip.begin(engine)));
            drop_engines(replaced);
        }
    }

    pub fn skip(&self) {
        self.begin_skip(None);
    }

    pub fn skip_with<S: 'static>(&self, mut engine: impl FnMut(&mut S, f32) + 'static) {
        let engine = move |dt| with(|state| engine(state, dt));
        self.begin_skip(Some(Rc::new(RefCell::new(engine))));
    }

    pub fn fast_forward(&self, secs: impl Seconds) {
        let nanos = secs.length() as u64;
        if nanos > 0 && world(|w| w.may_begin_skip(self.0)) {
            world(|w| w.change_skip(self.0, |skip| *skip.owed.get_or_insert(0) += nanos));
        }
    }

    pub fn stop_skipping(&self) {
        if !world(|w| w.scopes[self.0].closed) {
            let scopes = world(|w| Vec::from_iter(w.lineage(self.0))).into_iter();
            let engines = world(|w| Vec::from_iter(scopes.filter_map(|it| w.end_both(it))));
            drop_engines(engines);
        }
    }

    pub fn is_skipping(&self) -> bool {
        world(|w| w.lineage(self.0).any(|scope| w.skipping.contains(&scope)))
    }

    pub fn is_paused(&self) -> bool {
        world(|w| w.scopes[self.0].is_paused())
    }

    pub fn is_manual(&self) -> bool {
        world(|w| w.scopes[self.0].is_manual)
    }

    pub fn time_scale(&self) -> f32 {
        world(|w| w.scopes[self.0].scale)
    }

    pub fn effective_time_scale(&self) -> f32 {
        world(|w| {
            w.lineage(self.0)
                .map(|it| w.scopes[it].own_scale())
                .product()
        })
    }

    pub fn frame(&self) -> u64 {
        world(|w| w.clock(self.0).frame)
    }

    pub fn now(&self) -> Duration {
        world(|w| w.clock(self.0).time())
    }

    pub fn delta(&self) -> f32 {
        world(|w| w.delta(self.0))
    }
}

impl Held {
    pub fn set(&self, scale: f32) {
        self.scope.change(|scope| {
            let hold = scope
                .holds
                .iter_mut()
                .find(|(stamp, _)| *stamp == self.stamp);
            hold.expect("it is held").1 = Hold::Scale(scale);
        });
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.scope
            .change(|scope| scope.holds.retain(|&(stamp, _)| stamp != self.stamp));
    }
}
