//! What the scripts of one scene share, and the plain way to play it.

use crate::difference::difference;
use crate::game::{Game, Outside};
use crate::perform::start_scripts;
use crate::scene::{SLOTS, Scene};
use crate::wrapper::Wrapper;
use corotick::{Executor, Scope, Semaphore, Signal, Watch, lend};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

/// No scene lasts this long, so one that does is stuck.
pub const MOST_FRAMES: usize = 200_000;

#[derive(Debug, PartialEq)]
pub struct Effect {
    /// In spawn order.
    pub script: u32,
    pub what: &'static str,
    pub value: u64,
    /// `frame()`, `now()` and `delta()`. A waiting guard runs as no coroutine, and has no clock.
    pub clock: Option<(u64, Duration, f32)>,
}

pub struct Stage {
    pub wrapper: Wrapper,
    pub signals: [Signal<u64>; SLOTS],
    pub watches: [Watch<bool>; SLOTS],
    pub semaphore: Semaphore,
    pub scripts: Cell<u32>,
    pub outside: Outside,
    effects: RefCell<Vec<Effect>>,
    after_effect: Box<dyn Fn(usize)>,
}

impl Stage {
    /// Spawns the scene. `after_effect` is told the number of effects so far, by the script that
    /// has just had one.
    pub fn start(
        scene: &Scene,
        scope: &Scope,
        wrapper: Wrapper,
        after_effect: impl Fn(usize) + 'static,
    ) -> Rc<Stage> {
        let stage = Rc::new(Stage {
            wrapper,
            signals: Default::default(),
            watches: std::array::from_fn(|_| Watch::new(false)),
            semaphore: Semaphore::new(1),
            scripts: Cell::new(0),
            outside: Outside::default(),
            effects: RefCell::default(),
            after_effect: Box::new(after_effect),
        });
        start_scripts(&stage, scene, scope);
        stage
    }

    pub fn record(&self, effect: Effect) {
        crate::reach(effect.what);
        self.effects.borrow_mut().push(effect);
        (self.after_effect)(self.count());
    }

    pub fn count(&self) -> usize {
        self.effects.borrow().len()
    }

    pub fn matches(&self, played: &Stage) -> Result<(), String> {
        difference(
            ("played plainly, it", &played.effects.borrow()),
            ("played the other way, it", &self.effects.borrow()),
        )
    }
}

/// The length of the scope's next frame.
pub fn next_dt(scope: &Scope, frame_lengths: &[Duration]) -> Duration {
    frame_lengths[scope.frame() as usize % frame_lengths.len()]
}

/// Plays frames until the scopes are empty, and then runs the guards that are still waiting.
pub fn play_out(executor: &mut Executor, scopes: &[&Scope], mut frame: impl FnMut(&mut Executor)) {
    lend(&mut Game::default(), || {
        for _ in 0..MOST_FRAMES {
            if scopes.iter().all(|scope| scope.is_empty()) {
                executor.flush();
                return;
            }
            frame(executor);
            #[cfg(debug_assertions)]
            executor.check_invariants();
        }
        panic!("the scene is stuck:\n{}", executor.snapshot());
    });
}

pub fn new_executor(resume_limit: u32) -> Executor {
    let mut executor = Executor::new();
    executor.set_resume_limit(resume_limit);
    executor
}

/// Plays a scene alone, with nothing but ticks.
pub fn play(scene: &Scene, frame_lengths: &[Duration], resume_limit: u32) -> Rc<Stage> {
    play_around_bounds(scene, frame_lengths, resume_limit, |_, _| {})
}

/// The same, with `after_bound` called after each tick in which a bound has stopped a script. Other
/// runs make a difference to one that was held over, and so both ways of playing need them.
pub fn play_around_bounds(
    scene: &Scene,
    frame_lengths: &[Duration],
    resume_limit: u32,
    after_bound: impl Fn(&mut Executor, &Scope),
) -> Rc<Stage> {
    let mut executor = new_executor(resume_limit);
    let scope = executor.new_scope();
    let stage = Stage::start(scene, &scope, Wrapper::Bare, drop);
    play_out(&mut executor, &[&scope], |executor| {
        if executor.tick(next_dt(&scope, frame_lengths)).deferred > 0 {
            crate::reach("a bound");
            after_bound(executor, &scope);
        }
    });
    stage
}
