//! What the workloads of corotick alone are built from: a level of scopes, and lent state.

use corotick::{Executor, Scope, with};

use super::Stage;
use super::scripts::{HOUR, add_work, waiter};
use crate::contestants::{DT, Script};

/// One scope with much below it.
pub struct Level {
    pub executor: Executor,
    pub scope: Scope,
    pub children: Vec<Scope>,
}

impl Level {
    pub fn new(children: u64) -> Self {
        let executor = Executor::new();
        let scope = executor.new_scope();
        let children = (0..children).map(|_| scope.new_child()).collect();
        Self {
            executor,
            scope,
            children,
        }
    }

    pub fn of_empty(size: u64) -> Self {
        let level = Self::new(size);
        add_work(
            level
                .children
                .iter()
                .filter(|child| child.is_empty())
                .count() as u64,
        );
        level
    }

    pub fn of_timers(size: u64) -> Self {
        let level = Self::new(0);
        for _ in 0..size {
            level.scope.spawn(waiter::<Executor, HOUR>());
        }
        level
    }

    /// Each child holds one timer, and every other child runs at half speed.
    pub fn of_scopes(size: u64) -> Self {
        let level = Self::new(size);
        for child in level.children.iter().step_by(2) {
            child.set_time_scale(0.5);
        }
        for child in &level.children {
            child.spawn(waiter::<Executor, HOUR>());
        }
        level
    }

    /// Starts a script in a scope of its own.
    pub fn add_entity(&mut self, script: impl Script) {
        self.children.push(entity(&self.scope, script));
    }

    pub fn stage(mut self, frame: impl Fn(&mut Self) + 'static) -> Box<dyn Stage> {
        self.tick();
        Box::new(move || frame(&mut self))
    }

    pub fn tick(&mut self) {
        self.executor.tick(DT);
    }

    pub fn tick_with_world(&mut self) {
        tick_with_world(&mut self.executor);
    }

    pub fn step_with_world(&mut self) {
        let mut world = World::default();
        self.executor.tick_scope_with(&self.scope, DT, &mut world);
        add_work(world.changes);
    }

    // A tick follows each change, so that work put off until then is counted too.
    pub fn pause(&mut self) {
        self.scope.pause();
        self.tick();
        self.scope.resume();
        self.tick();
    }

    pub fn ramp(&mut self) {
        let slowdown = (self.executor.frame() % 64) as f32 / 80.0;
        self.scope.set_time_scale(1.0 - slowdown);
        self.tick();
    }
}

pub fn entity(level: &Scope, script: impl Script) -> Scope {
    let scope = level.new_child();
    scope.spawn(script);
    scope
}

#[derive(Default)]
struct World {
    changes: u64,
}

pub fn change_world() {
    with(|world: &mut World| world.changes += 1);
}

pub fn tick_with_world(executor: &mut Executor) {
    let mut world = World::default();
    executor.tick_with(DT, &mut world);
    add_work(world.changes);
}
