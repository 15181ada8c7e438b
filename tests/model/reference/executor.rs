//! The executor's own methods, and the functions that read the current coroutine's clock.

use super::clock::{Clock, END_OF_TIME, Seconds, least};
use super::ending::{PanicReport, Status};
use super::handle::{CoroutineId, Handle, spawn_in};
use super::run::{self, TickReport};
use super::scope::{Scope, ScopeHandle, cancel_within, child_of, close};
use super::skip::DEFAULT_STEP;
use super::state::{discard_deferred_exits, lend};
use super::tree::ScopeData;
use super::world::{REAL, ROOT, Until, World, world};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub struct Phase(&'static str);

impl Phase {
    pub const FIXED: Phase = Phase("fixed");
    pub const LATE: Phase = Phase("late");

    pub const fn new(name: &'static str) -> Self {
        Phase(name)
    }
}

pub struct Spawner(pub(super) usize);

impl Spawner {
    pub fn spawn<T: 'static>(&self, future: impl Future<Output = T> + 'static) -> Handle<T> {
        spawn_in(self.0, future)
    }
}

pub struct Executor(());

impl Executor {
    pub fn new() -> Self {
        let scope = |parent| ScopeData::new(parent, Clock::default());
        let mut fresh = World {
            scopes: vec![scope(None), scope(Some(REAL))],
            resume_limit: 64,
            ..World::default()
        };
        fresh.budget.limit = 2_000_000;
        world(|w| *w = fresh);
        Executor(())
    }

    pub fn tick(&mut self, dt: impl Seconds) -> TickReport {
        run::tick(dt.step())
    }

    pub fn tick_with<S: Default + 'static>(
        &mut self,
        dt: impl Seconds,
        state: &mut S,
    ) -> TickReport {
        lend(state, || self.tick(dt))
    }

    pub fn tick_scope(&mut self, scope: &ScopeHandle, dt: impl Seconds) -> TickReport {
        run::tick_scope(scope.0, dt.step())
    }

    pub fn set_skip_step(&mut self, secs: impl Seconds) {
        world(|w| w.skip_step = secs.step().map(|nanos| nanos as u64));
    }

    pub fn flush(&mut self) -> TickReport {
        run::flush(None)
    }

    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        run::flush(Some(phase))
    }

    pub fn root_scope(&self) -> ScopeHandle {
        ScopeHandle(ROOT)
    }

    pub fn new_scope(&self) -> Scope {
        child_of(ROOT)
    }

    pub fn cancel_all(&self) {
        cancel_within(ROOT);
    }

    pub fn len(&self) -> usize {
        world(|w| w.members(ROOT).count())
    }

    pub fn frame(&self) -> u64 {
        world(|w| w.clock(ROOT).frame)
    }

    pub fn now(&self) -> Duration {
        world(|w| w.clock(ROOT).time())
    }

    pub fn delta(&self) -> f32 {
        world(|w| w.delta(ROOT))
    }

    pub fn set_time_scale(&self, scale: f32) {
        world(|w| w.scopes[ROOT].scale = scale);
    }

    pub fn set_resume_limit(&mut self, limit: u32) {
        world(|w| w.resume_limit = limit.max(1));
    }

    pub fn set_budget(&mut self, secs: impl Seconds) {
        world(|w| w.budget.limit = secs.length());
    }

    pub fn set_time_source(&mut self, source: impl Fn() -> Duration + 'static) {
        world(|w| w.budget.source = Some(Rc::new(source)));
    }

    pub fn on_panic(&mut self, handler: impl FnMut(&PanicReport) + 'static) {
        world(|w| w.on_panic = Some(Box::new(handler)));
    }

    pub fn shrink_to_fit(&mut self) {
        world(|w| w.skipping.shrink_to_fit());
    }

    pub fn snapshot(&self) -> Snapshot {
        world(|w| {
            let describe = |id: usize| CoroutineInfo {
                id,
                status: w.coroutines[id].status,
                is_paused: w.is_paused(w.coroutines[id].scope),
            };
            let open = (ROOT..w.scopes.len()).filter(|&it| !w.scopes[it].closed);
            let describe_scope = |it: usize| ScopeInfo(w.scopes[it].skip.gave_up);
            Snapshot {
                coroutines: w.members(ROOT).map(describe).collect(),
                scopes: open.map(describe_scope).collect(),
            }
        })
    }

    /// The latest answer that is not too late.
    pub fn next_wake(&self) -> NextWake {
        if world(|w| !w.deepest_hurrying(DEFAULT_STEP).is_empty()) {
            return NextWake::NextFrame;
        }
        world(|w| {
            let can_run = |id| w.is_alive(id) && w.may_resume(id);
            if w.has_work() || w.inbox.lock().unwrap().iter().copied().any(can_run) {
                return NextWake::NextFrame;
            }
            let mut first_deadlines = BTreeMap::new();
            for wait in w.waits.values() {
                match wait.until {
                    _ if wait.came_up || !can_run(wait.owner) => {}
                    Until::Frame { clock, .. } | Until::Time { clock, .. } if !w.may_run(clock) => {
                    }
                    Until::Time { clock, deadline } => {
                        let first = first_deadlines.entry(clock).or_insert(deadline);
                        *first = deadline.min(*first);
                    }
                    Until::Frame { frame, .. } if frame > END_OF_TIME => {}
                    Until::Frame { .. } | Until::Phase(_) | Until::Budget => {
                        return NextWake::NextFrame;
                    }
                    _ => {}
                }
            }
            let longest_dt = END_OF_TIME - w.clock(REAL).now;
            let is_enough = |dt| {
                let mut firsts = first_deadlines.iter();
                firsts.any(|(&clock, &first)| first <= w.clock_after(clock, 1, dt).now.into())
            };
            match least(longest_dt.into(), is_enough) {
                Some(0) => NextWake::NextFrame,
                Some(dt) => NextWake::After(Duration::from_nanos(dt as u64)),
                None => NextWake::Idle,
            }
        })
    }

    /// Between runs, a live coroutine has one job if it has been woken, and otherwise none.
    #[cfg(debug_assertions)]
    pub fn check_invariants(&self) {
        world(|w| {
            for id in w.members(ROOT) {
                assert_eq!(w.queue.wakes_of(id), usize::from(w.coroutines[id].is_woken));
            }
        });
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        struct Discard;
        impl Drop for Discard {
            fn drop(&mut self) {
                discard_deferred_exits();
                drop(world(|w| (w.on_panic.take(), w.budget.source.take())));
            }
        }
        let _discard = Discard;
        world(|w| w.gone = true);
        close(ROOT);
    }
}

pub enum NextWake {
    NextFrame,
    After(Duration),
    Idle,
}

pub struct Snapshot {
    coroutines: Vec<CoroutineInfo>,
    scopes: Vec<ScopeInfo>,
}

impl Snapshot {
    pub fn coroutines(&self) -> &[CoroutineInfo] {
        &self.coroutines
    }

    pub fn scopes(&self) -> &[ScopeInfo] {
        &self.scopes
    }
}

pub struct ScopeInfo(bool);

impl ScopeInfo {
    pub fn skip_gave_up(&self) -> bool {
        self.0
    }
}

pub struct CoroutineInfo {
    id: CoroutineId,
    status: Status,
    is_paused: bool,
}

impl CoroutineInfo {
    pub fn id(&self) -> CoroutineId {
        self.id
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }
}

pub fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Handle<T> {
    spawn_in(world(|w| w.current_scope()), future)
}

pub fn frame() -> u64 {
    world(|w| w.clock(w.current_scope()).frame)
}

pub fn now() -> Duration {
    world(|w| w.clock(w.current_scope()).time())
}

pub fn delta() -> f32 {
    world(|w| w.delta(w.current_scope()))
}

pub fn real_delta() -> f32 {
    world(|w| w.real_delta)
}
