//! The slots that a program shares, and the values that report their own drop.

use super::api;
use super::crowd::Member;
use super::scopes::Hold;
use crate::program::{Actions, Block, Program, SLOTS, Slot};
use crate::trace::{Event, Float, Probe, Status, Time, Trace};
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

/// Scripts can spawn themselves, so a program gets only so many steps and actions.
const FUEL: u32 = 250;

/// Shared, so that it is dropped once however often the executor clones it.
pub type Output = Rc<Tracked>;

#[derive(Default)]
pub struct Counter<const KIND: u8>(pub u32);

/// The state that engines borrow.
#[derive(Default)]
pub struct Actors;

/// Every method lets go of the slot before a drop can run program code.
pub struct Slots<T>([RefCell<Option<T>>; SLOTS]);

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Slots(Default::default())
    }
}

impl<T> Slots<T> {
    pub fn put(&self, slot: Slot, value: T) {
        drop(self.0[slot].replace(Some(value)));
    }

    pub fn take(&self, slot: Slot) -> Option<T> {
        self.0[slot].take()
    }

    pub fn peek<R>(&self, slot: Slot, read: impl FnOnce(&T) -> R) -> Option<R> {
        self.0[slot].borrow().as_ref().map(read)
    }

    pub fn get(&self, slot: Slot) -> Option<T>
    where
        T: Clone,
    {
        self.peek(slot, T::clone)
    }

    pub fn get_or_put(&self, slot: Slot, make: impl FnOnce() -> T) -> T
    where
        T: Clone,
    {
        self.0[slot].borrow_mut().get_or_insert_with(make).clone()
    }
}

#[derive(Default)]
pub struct Stage {
    pub scripts: Vec<Block>,
    pub trace: RefCell<Trace>,
    pub handled: Rc<RefCell<Vec<String>>>,
    pub wall_time: Rc<Cell<Duration>>,
    pub numbers: RefCell<BTreeMap<api::CoroutineId, u32>>,
    pub spawned: Cell<u32>,
    pub fuel_used: Cell<u32>,
    pub has_engines: bool,
    pub skip_patience: Cell<u32>,
    /// The scopes that may be skipping.
    pub hurried: RefCell<Vec<api::ScopeHandle>>,
    root: Option<api::ScopeHandle>,
    pub handles: Slots<api::Handle<Output>>,
    pub scopes: Slots<Rc<api::Scope>>,
    pub spawners: Slots<Rc<api::Spawner>>,
    pub scope_handles: Slots<api::ScopeHandle>,
    pub holds: Slots<Hold>,
    watches: Slots<api::Watch<bool>>,
    semaphores: Slots<api::Semaphore>,
    pub permits: Slots<api::Permit>,
    pub signals: Slots<api::Signal<Output>>,
    pub timelines: Slots<Rc<Mutex<api::Timeline>>>,
    pub intervals: Slots<Rc<Mutex<api::Interval>>>,
    pub wakers: Slots<Waker>,
    pub parked: Slots<LocalBoxFuture<'static, ()>>,
    pub flags: [Cell<bool>; SLOTS],
    pub crowd: RefCell<Vec<Member>>,
}

impl Stage {
    /// Starts with two scopes side by side, and a third inside the first.
    pub fn host(executor: &api::Executor, program: &Program) -> Actor {
        let stage = Stage {
            scripts: program.scripts.clone(),
            has_engines: program.has_engines,
            skip_patience: Cell::new(program.skip_patience),
            root: Some(executor.root_scope()),
            ..Stage::default()
        };
        let host = Actor {
            stage: Rc::new(stage),
            number: 0,
            is_inside: false,
        };
        let outer = executor.new_scope();
        host.put_scope(1, outer.new_child());
        host.put_scope(0, outer);
        host.put_scope(2, executor.new_scope());
        host
    }
}

/// Whoever is running program code.
#[derive(Clone)]
pub struct Actor {
    stage: Rc<Stage>,
    pub number: u32,
    /// Whether this code is sure to run as a coroutine, and so may call `now`, `spawn` and the like.
    pub is_inside: bool,
}

impl std::ops::Deref for Actor {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Actor {
    pub fn other(&self, number: u32) -> Actor {
        Actor {
            stage: self.stage.clone(),
            number,
            is_inside: false,
        }
    }

    pub fn outside(&self) -> Actor {
        self.other(self.number)
    }

    pub fn log(&self, event: Event) {
        self.trace.borrow_mut().events.push((self.number, event));
    }

    pub fn use_fuel(&self) -> bool {
        self.fuel_used.replace(self.fuel_used.get() + 1) < FUEL
    }

    pub fn put_scope(&self, slot: Slot, scope: api::Scope) {
        self.spawners.put(slot, Rc::new(scope.spawner()));
        self.scope_handles.put(slot, scope.handle());
        self.scopes.put(slot, Rc::new(scope));
    }

    pub fn root(&self) -> &api::ScopeHandle {
        self.root.as_ref().expect("set by `Stage::host`")
    }

    pub fn watch(&self, slot: Slot) -> api::Watch<bool> {
        self.watches.get_or_put(slot, || api::Watch::new(false))
    }

    pub fn semaphore(&self, slot: Slot) -> api::Semaphore {
        let permits = [1, 2, 1][slot];
        self.semaphores
            .get_or_put(slot, || api::Semaphore::new(permits))
    }

    pub fn signal(&self, slot: Slot) -> api::Signal<Output> {
        self.signals.get_or_put(slot, api::Signal::new)
    }

    pub fn track(&self, probe: Option<Probe>, actions: Option<Actions>) -> Tracked {
        let mut trace = self.trace.borrow_mut();
        trace.made += 1;
        Tracked {
            actor: self.clone(),
            serial: trace.made,
            probe,
            actions,
        }
    }

    pub fn observe(&self) {
        if self.is_inside {
            self.log(Event::Clock(own_time()));
        }
        self.observe_handles();
        for scope in (0..SLOTS).filter_map(|slot| self.scopes.get(slot)) {
            self.log(Event::Scope {
                len: scope.len(),
                is_paused: scope.is_paused(),
                is_manual: scope.is_manual(),
                is_skipping: scope.is_skipping(),
                scale: scope.time_scale(),
                effective_scale: Float(scope.effective_time_scale()),
                time: Time {
                    frame: scope.frame(),
                    now: scope.now(),
                    delta: Float(scope.delta()),
                },
            });
        }
        for semaphore in (0..SLOTS).filter_map(|slot| self.semaphores.get(slot)) {
            self.log(Event::FreePermits(semaphore.available()));
        }
    }

    pub fn observe_handles(&self) {
        for found in (0..SLOTS).filter_map(|slot| self.handles.peek(slot, api::Handle::status)) {
            self.log(Event::Status(status(found)));
        }
    }

    /// Empties the slots once the executor is gone, after which everything must have been dropped.
    pub fn clear(self) -> Trace {
        self.fuel_used.set(FUEL);
        for slot in 0..SLOTS {
            drop((self.parked.take(slot), self.handles.take(slot)));
            drop((self.signals.take(slot), self.scopes.take(slot)));
            drop((self.holds.take(slot), self.permits.take(slot)));
        }
        drop(self.crowd.take());
        self.trace.take()
    }
}

/// Counts its drop, and may log it and act on it.
pub struct Tracked {
    actor: Actor,
    pub serial: u32,
    probe: Option<Probe>,
    actions: Option<Actions>,
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.actor.trace.borrow_mut().dropped += 1;
        if let Some(probe) = self.probe {
            self.actor.log(Event::Dropped(probe));
        }
        if let Some(actions) = &self.actions {
            self.actor.act_all(actions);
        }
    }
}

pub fn own_time() -> Time {
    Time {
        frame: api::frame(),
        now: api::now(),
        delta: Float(api::delta()),
    }
}

pub fn status(status: api::Status) -> Status {
    match status {
        api::Status::Ready => Status::Ready,
        api::Status::Running => Status::Running,
        api::Status::Finished => Status::Finished,
        api::Status::Cancelled => Status::Cancelled,
        api::Status::Panicked => Status::Panicked,
    }
}
