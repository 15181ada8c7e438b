//! Everything that the executor knows, in plain lists. No user code runs while it is borrowed.

use super::clock::Clock;
use super::ending::{Doomed, PanicReport, Status};
use super::executor::Phase;
use super::queue::Queue;
use super::run::Run;
use super::tree::{Cover, ScopeData};
use futures::future::LocalBoxFuture;
use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

/// Real time is the clock of a scope that holds nothing but the root.
pub const REAL: usize = 0;
pub const ROOT: usize = 1;

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

pub fn world<R>(access: impl FnOnce(&mut World) -> R) -> R {
    WORLD.with_borrow_mut(access)
}

/// Forgets the last executor, once nothing refers to it.
pub fn reset() {
    drop(WORLD.take());
}

pub struct Coroutine {
    pub future: Option<LocalBoxFuture<'static, ()>>,
    pub waker: Waker,
    pub scope: usize,
    pub status: Status,
    pub panic: Option<PanicReport>,
    pub output: Option<Box<dyn Any>>,
    /// Typed handles that have yet to take the output.
    pub claims: usize,
    /// It has a job in the queue, or is held over.
    pub is_woken: bool,
    pub cancel_after_poll: bool,
    /// The last resume that ended it, or joined it without waiting.
    pub touched_in: u64,
    /// The last frame of its scope in which a bound stopped it.
    pub deferred_in: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Frame { clock: usize, frame: u64 },
    Time { clock: usize, deadline: u128 },
    Phase(Phase),
    Budget,
    Ended(usize),
    Empty(usize),
    Changed(usize),
    Permit(usize),
}

/// What a frame wait is part of, as far as the pace of a skip depends on that.
#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    Plain,
    Tween,
    /// `wait_until`, `wait_while` or `wait_for`.
    Condition,
    /// `poll_every_frame`.
    Polling,
}

pub struct Wait {
    pub until: Until,
    pub nature: Nature,
    /// The coroutine that polled it last, and the waker that it used.
    pub owner: usize,
    pub waker: Waker,
    /// Its time has come, though its turn may not have.
    pub came_up: bool,
    /// A pause has kept its turn.
    pub is_kept: bool,
    pub is_ready: bool,
    pub has_had_turn: bool,
    /// The frame of its clock in which it came up.
    pub frame: u64,
}

#[derive(Default)]
pub struct Budget {
    pub limit: u128,
    pub spent: u128,
    pub passed_at: Option<u128>,
    pub source: Option<Rc<dyn Fn() -> Duration>>,
}

pub type PanicHandler = Box<dyn FnMut(&PanicReport)>;

#[derive(Default)]
pub struct World {
    pub scopes: Vec<ScopeData>,
    pub coroutines: Vec<Coroutine>,
    /// By the stamp of their first poll.
    pub waits: BTreeMap<u64, Wait>,
    pub queue: Queue,
    pub cover: Cover,
    /// How many passes and resumes have begun.
    pub passes: u64,
    pub resumes: u64,
    /// The scopes that skip, oldest first.
    pub skipping: Vec<usize>,
    pub skip_step: Option<u64>,
    /// For each semaphore or watch. A watch has none.
    pub free_permits: Vec<usize>,
    pub real_delta: f32,
    pub inbox: Arc<Mutex<Vec<usize>>>,
    pub stamps: u64,
    pub resume_limit: u32,
    pub budget: Budget,
    pub run: Option<Run>,
    /// The coroutine whose body or destructors are running.
    pub current: Option<usize>,
    pub being_polled: Option<usize>,
    /// The same, but not while the future of one that has panicked is dropped.
    pub being_resumed: Option<usize>,
    pub instant_ends: u32,
    pub doomed: VecDeque<Doomed>,
    /// The engines of skips that have ended. They are dropped whenever `doomed` is empty.
    pub doomed_engines: VecDeque<Doomed>,
    /// The destructors and `with` calls in progress, which make `doomed` wait.
    pub holds: u32,
    /// Those not yet raised, each with whether it was caught while another was unwinding.
    pub panics: Vec<(bool, Box<dyn Any + Send>)>,
    pub on_panic: Option<PanicHandler>,
    pub gone: bool,
}

impl World {
    pub fn stamp(&mut self) -> u64 {
        self.stamps += 1;
        self.stamps
    }

    pub fn current(&self) -> usize {
        self.current.expect("needs a running coroutine")
    }

    pub fn current_scope(&self) -> usize {
        self.coroutines[self.current()].scope
    }

    pub fn clock(&self, scope: usize) -> Clock {
        self.scopes[scope].clock
    }

    pub fn is_alive(&self, id: usize) -> bool {
        matches!(self.coroutines[id].status, Status::Ready | Status::Running)
    }

    /// The live coroutines in and below a scope, in spawn order.
    pub fn members(&self, scope: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.coroutines.len()).filter(move |&id| {
            self.is_alive(id) && self.is_within(self.coroutines[id].scope, scope)
        })
    }

    pub fn is_empty(&self, scope: usize) -> bool {
        self.members(scope).next().is_none()
    }

    /// The waits that have not come up and pass a test, in the order they began.
    pub fn waiting(&self, test: impl Fn(Until) -> bool) -> Vec<u64> {
        let waits = self.waits.iter();
        let found = waits.filter(|(_, wait)| !wait.came_up && test(wait.until));
        found.map(|(&stamp, _)| stamp).collect()
    }

    /// Gives a wait its turn, and returns the waker to wake.
    pub fn give_turn(&mut self, stamp: u64) -> Waker {
        let wait = self.waits.get_mut(&stamp).expect("the wait is alive");
        (wait.came_up, wait.is_ready, wait.has_had_turn) = (true, true, true);
        wait.waker.clone()
    }

    /// Whether a wait has the waker of something other than its owner.
    pub fn is_foreign(&self, wait: &Wait) -> bool {
        !wait.waker.will_wake(&self.coroutines[wait.owner].waker)
    }

    pub fn new_waker(&self, id: usize) -> Waker {
        Waker::from(Arc::new(CoroutineWaker {
            id,
            home: thread::current().id(),
            inbox: self.inbox.clone(),
        }))
    }
}

struct CoroutineWaker {
    id: usize,
    home: ThreadId,
    inbox: Arc<Mutex<Vec<usize>>>,
}

impl Wake for CoroutineWaker {
    fn wake(self: Arc<Self>) {
        if thread::current().id() == self.home {
            world(|w| w.wake(self.id));
        } else {
            self.inbox.lock().unwrap().push(self.id);
        }
    }
}

impl Budget {
    fn wall_time(&self) -> u128 {
        self.source.as_ref().expect("needs a time source")().as_nanos()
    }

    fn running(&self) -> u128 {
        self.passed_at.map_or(0, |start| self.wall_time() - start)
    }

    pub fn is_left(&self) -> bool {
        self.spent + self.running() < self.limit
    }

    pub fn start_counting(&mut self) {
        self.passed_at = self.passed_at.or(Some(self.wall_time()));
    }

    pub fn stop_counting(&mut self) {
        self.spent += self.running();
        self.passed_at = None;
    }
}

/// Ends the waits that pass a test, in the order they began.
pub fn wake_all(test: impl Fn(&World, Until) -> bool) {
    for stamp in world(|w| w.waiting(|until| test(w, until))) {
        world(|w| w.give_turn(stamp)).wake();
    }
}
