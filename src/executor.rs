//! The executor, as its host sees it. The *host* is the game loop or engine that ticks the
//! executor.

use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::handle::Handle;
use crate::run_to_end::{RunError, run_to_end};
use crate::runtime::lifecycle::close::{cancel_all, shut_down};
use crate::runtime::run::{Runner, sleep};
use crate::scope::{AsScope, Scope, ScopeHandle};
use crate::snapshot::{self, Snapshot};
use crate::spawner::{Spawner, spawn_in};
use crate::state::lend;
use crate::thread_bound::ThreadBound;
use crate::time::{Seconds, dt_of, length_of};
use crate::values::{NextWake, PanicReport, Phase, TickReport};

/// Runs coroutines on one thread, a frame at a time. Dropping it cancels them all.
///
/// A thread may have any number of executors, and a coroutine may own and tick one.
///
/// ```
/// use corotick::{Executor, wait_seconds};
///
/// let mut executor = Executor::new();
/// executor.spawn(async {
///     for count in ["3", "2", "1", "go!"] {
///         wait_seconds(1.0).await;
///         println!("{count}");
///     }
/// });
/// while !executor.is_empty() {
///     executor.tick(1.0 / 60.0);
/// }
/// assert_eq!(executor.frame(), 241);
/// ```
pub struct Executor(pub(crate) Runner);

impl Executor {
    /// An executor at frame 0 and time 0.
    #[track_caller]
    pub fn new() -> Self {
        #[cfg(all(feature = "hot", debug_assertions))]
        crate::raw::patches::watch();
        Self(Runner::new(Location::caller()))
    }

    /// Starts a coroutine. None of its code runs until the next tick, flush or phase.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Handle<F::Output>
    where
        F: IntoFuture<IntoFuture: 'static>,
    {
        spawn_in(&self.0.root, future, Location::caller())
    }

    /// A [`spawn`](Self::spawn) that snapshots and panic reports place at `location`. It is for
    /// engine plugins, which spawn long after their user's call.
    pub fn spawn_at<F>(&self, future: F, location: &'static Location<'static>) -> Handle<F::Output>
    where
        F: IntoFuture<IntoFuture: 'static>,
    {
        spawn_in(&self.0.root, future, location)
    }

    /// Runs one frame: adds 1 to the frame and `dt` to the time, and then resumes coroutines in
    /// five stages:
    ///
    /// 1. those whose frame waits are due, in the order in which the waits began;
    /// 2. those whose timers are due, by deadline, and then in the order in which the timers began;
    /// 3. those spawned or woken since the last run, in the order of the spawns and wakes;
    /// 4. all that are spawned or woken during this frame, in the order of the spawns and wakes, up
    ///    to the [limit](Self::set_resume_limit);
    /// 5. those that wait for [budget](crate::yield_if_over_budget), and all that they wake.
    ///
    /// If a pause has ended, the work that had to wait for its end runs before stage 1. The extra
    /// frames of a [skip](Scope::skip) come before stage 5.
    ///
    /// `dt` is not clamped. If it is negative, NaN or infinite, or would overflow the clock, no
    /// time passes, and the report says so.
    ///
    /// # Panics
    ///
    /// If a coroutine panics and there is no [handler](Self::on_panic), the rest of the frame runs,
    /// and the first panic is then raised again from here. The executor stays usable.
    #[inline]
    pub fn tick(&mut self, dt: impl Seconds) -> TickReport {
        self.0.tick(dt_of(dt))
    }

    /// A [`tick`](Self::tick) in which coroutines can borrow `state` through [`with`](crate::with).
    #[inline]
    pub fn tick_with<S: ?Sized + 'static>(
        &mut self,
        dt: impl Seconds,
        state: &mut S,
    ) -> TickReport {
        lend(state, || self.tick(dt))
    }

    /// Runs one frame of `scope` and the scopes below it, while all other clocks stand still. This
    /// is called a *step*. It is for a simulation with a fixed `dt`, a turn-based game, or going
    /// through a paused scene frame by frame.
    ///
    /// `dt` stands for the time that passes in the scope's parent, so only the scope's own time
    /// scale applies. The pauses of the scope and of its ancestors are overridden, unless the scope
    /// is [manual](Scope::set_manual). A coroutine outside the scope that is woken waits for the
    /// next run that includes its own scope. A scope that has been dropped is left alone.
    ///
    /// ```
    /// # use corotick::{Executor, wait_seconds};
    /// let mut executor = Executor::new();
    /// let physics = executor.new_scope();
    /// physics.set_manual(true);
    /// let fuse = physics.spawn(wait_seconds(1.0));
    ///
    /// executor.tick(60.0); // It does not move a manual scope.
    /// while !fuse.is_done() {
    ///     executor.tick_scope(&physics, 1.0 / 64.0);
    /// }
    /// assert_eq!((physics.frame(), executor.frame()), (65, 1));
    /// ```
    ///
    /// # Panics
    ///
    /// If the scope is another executor's, and as [`tick`](Self::tick) does.
    #[inline]
    #[track_caller]
    pub fn tick_scope(&mut self, scope: &impl AsScope, dt: impl Seconds) -> TickReport {
        let node = &scope.as_scope().0;
        assert!(
            Rc::ptr_eq(node.core(), &self.0.core),
            "`tick_scope` was given a scope of another executor"
        );
        self.0.tick_scope(node, dt_of(dt))
    }

    /// A [`tick_scope`](Self::tick_scope) that [lends](lend) `state`.
    #[track_caller]
    pub fn tick_scope_with<S: ?Sized + 'static>(
        &mut self,
        scope: &impl AsScope,
        dt: impl Seconds,
        state: &mut S,
    ) -> TickReport {
        lend(state, || self.tick_scope(scope, dt))
    }

    /// Resumes the coroutines that are ready, as stages 3 and 4 of a [`tick`](Self::tick) do. No
    /// frame or time passes.
    pub fn flush(&mut self) -> TickReport {
        self.0.flush()
    }

    /// A [`flush`](Self::flush) that [lends](lend) `state`.
    pub fn flush_with<S: ?Sized + 'static>(&mut self, state: &mut S) -> TickReport {
        lend(state, || self.flush())
    }

    /// Resumes the coroutines that are now [waiting](crate::wait_phase) for `phase`, in the order
    /// in which their waits began, and then [flushes](Self::flush).
    pub fn run_phase(&mut self, phase: Phase) -> TickReport {
        self.0.run_phase(phase)
    }

    /// A [`run_phase`](Self::run_phase) that [lends](lend) `state`.
    pub fn run_phase_with<S: ?Sized + 'static>(
        &mut self,
        phase: Phase,
        state: &mut S,
    ) -> TickReport {
        lend(state, || self.run_phase(phase))
    }

    /// Ticks until a coroutine has ended, at most `most_frames` times. It is for tests of scripts.
    ///
    /// ```
    /// # use corotick::{Executor, Signal, wait_seconds};
    /// let mut executor = Executor::new();
    /// let door = executor.spawn(async {
    ///     wait_seconds(2.0).await;
    ///     "open"
    /// });
    /// assert_eq!(executor.run_to_end(door, 1.0 / 60.0, 600), Ok("open"));
    ///
    /// let lever = Signal::<()>::new();
    /// let gate = executor.spawn(lever.wait());
    /// let error = executor.run_to_end(gate, 1.0 / 60.0, 600).unwrap_err();
    /// assert!(error.to_string().contains("after 600 frames, on Signal::wait at"));
    /// ```
    ///
    /// # Errors
    ///
    /// If the coroutine is cancelled, panics, or is still waiting. The coroutine's panic is
    /// returned, and not raised.
    ///
    /// # Panics
    ///
    /// If the handle is [spent](Handle::try_take) or another executor's, if `dt` is negative or not
    /// finite, or if another coroutine panics.
    #[track_caller]
    pub fn run_to_end<T>(
        &mut self,
        handle: Handle<T>,
        dt: impl Seconds,
        most_frames: u64,
    ) -> Result<T, RunError> {
        run_to_end(&mut self.0, handle, dt_of(dt), most_frames)
    }

    /// A [`run_to_end`](Self::run_to_end) that [lends](lend) `state`.
    ///
    /// # Errors
    ///
    /// As `run_to_end`.
    #[track_caller]
    pub fn run_to_end_with<T, S: ?Sized + 'static>(
        &mut self,
        handle: Handle<T>,
        dt: impl Seconds,
        most_frames: u64,
        state: &mut S,
    ) -> Result<T, RunError> {
        lend(state, || self.run_to_end(handle, dt, most_frames))
    }

    /// The executor's own scope, above all others. It can be paused and stepped like any scope.
    pub fn root_scope(&self) -> ScopeHandle {
        ScopeHandle(Rc::clone(&self.0.root))
    }

    /// Spawns into this executor, without borrowing it.
    pub fn spawner(&self) -> Spawner {
        Spawner(Rc::clone(&self.0.root))
    }

    /// A new scope, directly below the executor.
    #[track_caller]
    pub fn new_scope(&self) -> Scope {
        Scope::below(&self.0.root, Location::caller())
    }

    /// Makes `value` `Send + Sync`, by binding it to this executor's thread.
    #[track_caller]
    pub fn thread_bound<T: 'static>(&self, value: T) -> ThreadBound<T> {
        ThreadBound::new(value, &self.0.core)
    }

    /// How many coroutines are alive, in all scopes.
    pub fn len(&self) -> usize {
        self.0.root.len()
    }

    /// Whether no coroutine is alive.
    pub fn is_empty(&self) -> bool {
        self.0.root.is_empty()
    }

    /// How many frames the [root scope](Self::root_scope) has had: one for each tick, unless it was
    /// paused or stepped.
    pub fn frame(&self) -> u64 {
        self.0.root.read().frame
    }

    /// The game time: the sum of all `dt`s, each times the time scale of its tick.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.0.root.read().now)
    }

    /// How many seconds the game time moved in the last tick.
    pub fn delta(&self) -> f32 {
        self.0.root.delta_seconds()
    }

    /// Sets how fast game time runs for all coroutines, from the next tick on. To leave the menus
    /// out, [scale a scope](Scope::set_time_scale) instead.
    ///
    /// # Panics
    ///
    /// If `scale` is negative, NaN or infinite.
    #[track_caller]
    pub fn set_time_scale(&self, scale: f32) {
        self.root_scope().set_time_scale(scale);
    }

    /// The time scale, which is 1 at first.
    pub fn time_scale(&self) -> f32 {
        self.0.root.time_scale()
    }

    /// [Cancels](Handle::cancel) the coroutines that are alive now, in spawn order.
    pub fn cancel_all(&self) {
        cancel_all(&self.0.root);
    }

    /// Hands every panic of a coroutine or its destructors to `handler`, instead of raising it.
    ///
    /// ```
    /// # use corotick::Executor;
    /// let mut executor = Executor::new();
    /// executor.on_panic(|report| eprintln!("script error: {report}"));
    /// executor.spawn(async { panic!("no such door") }).named("tutorial");
    /// executor.tick(0.1); // The game goes on.
    /// ```
    pub fn on_panic(&mut self, handler: impl FnMut(&PanicReport) + 'static) {
        self.0.core.panics.set_handler(Some(Box::new(handler)));
    }

    /// Sets how often stage 4 of one run may resume a coroutine, and how deep spawns may nest in
    /// that stage. The default is 64, and 0 counts as 1.
    ///
    /// A coroutine that would exceed the limit is deferred to the next run and counted in
    /// [`TickReport::deferred`], so that coroutines which wake each other cannot hang a frame.
    pub fn set_resume_limit(&mut self, limit: u32) {
        self.0.core.limits.resumes.set_limit(limit);
    }

    /// Sets the `dt` of the extra frames of a [skip](Scope::skip).
    ///
    /// By default, an extra frame is as long as the tick that it follows, if that is 1 to 50 ms. After
    /// any other tick it is 1/60 s long.
    ///
    /// # Panics
    ///
    /// If `secs` is under a nanosecond, or is not finite.
    #[track_caller]
    pub fn set_skip_step(&mut self, secs: impl Seconds) {
        let Some(dt) = dt_of(secs).filter(|(nanos, _)| *nanos != 0) else {
            panic!("`set_skip_step` needs a finite step of at least a nanosecond")
        };
        self.0.skip_dt = Some(dt);
    }

    /// Sets the wall time that callers of [`yield_if_over_budget`](crate::yield_if_over_budget)
    /// share in each tick. The default is 2 ms.
    ///
    /// # Panics
    ///
    /// If `secs` is NaN.
    #[track_caller]
    pub fn set_budget(&mut self, secs: impl Seconds) {
        self.0.core.budget.set_nanos(length_of(secs, "set_budget"));
    }

    /// Replaces the wall clock that the budget is measured with. `source` may count from any start.
    ///
    /// On `wasm32-unknown-unknown` there is no built-in wall clock. Until a source is set there,
    /// the budget always counts as spent.
    pub fn set_time_source(&mut self, source: impl Fn() -> Duration + 'static) {
        self.0.core.budget.set_source(Some(Rc::new(source)));
    }

    /// When there is next work to do, so that a server or an editor can sleep until then.
    ///
    /// The answer is never late. It may be early, at most 8 times for one timer. Paused and manual
    /// scopes do not count, though a timer that has been cancelled or paused may leave one early
    /// wake behind. Any wait for frames, a phase or the budget gives [`NextWake::NextFrame`]. The
    /// [wake hook](Self::set_wake_hook) tells of work that comes in the meantime.
    ///
    /// ```
    /// # use corotick::{Executor, NextWake, wait_seconds};
    /// let mut executor = Executor::new();
    /// executor.spawn(wait_seconds(3600.0));
    /// loop {
    ///     match executor.next_wake() {
    ///         NextWake::NextFrame => executor.tick(1.0 / 60.0),
    ///         NextWake::After(dt) => executor.tick(dt), // A real host sleeps first.
    ///         NextWake::Idle => break,
    ///     };
    /// }
    /// assert_eq!(executor.frame(), 2);
    /// ```
    pub fn next_wake(&self) -> NextWake {
        let next = sleep::next_wake(&self.0.core);
        // The host is about to sleep, so the hook must be called for the next wake. The hook may
        // already have had its one call, for work that has since been cancelled.
        if next != NextWake::NextFrame {
            self.0.arm_hook(false);
        }
        next
    }

    /// Has `hook` called for the first wake or spawn after each run, and when a run leaves woken
    /// coroutines behind. The hook is also called when a pause [ends](Scope::resume) over
    /// coroutines that were woken meanwhile, and when an [`on_exit`](crate::on_exit) guard has to
    /// wait for a run.
    ///
    /// The hook is called on the thread that wakes, under no lock. It must only signal the host, as
    /// by unparking the host's thread. It is not called for work that was queued before the hook
    /// was set, so ask [`next_wake`](Self::next_wake) before each sleep.
    pub fn set_wake_hook(&mut self, hook: impl Fn() + Send + Sync + 'static) {
        self.0.set_wake_hook(Arc::new(hook));
    }

    /// What every live coroutine is waiting on, and where. It takes time in proportion to their
    /// number.
    ///
    /// ```
    /// # use corotick::{Executor, WaitKind, wait_seconds};
    /// let mut executor = Executor::new();
    /// executor.spawn(wait_seconds(5.0)).named("respawn");
    /// executor.tick(0.1);
    ///
    /// let snapshot = executor.snapshot();
    /// assert_eq!(snapshot.coroutines()[0].waits()[0].kind(), WaitKind::Seconds);
    /// println!("{snapshot}");
    /// ```
    pub fn snapshot(&self) -> Snapshot {
        snapshot::take(&self.0.root)
    }

    /// Gives back the memory that is kept for reuse, as after a level with very many coroutines.
    ///
    /// Call it between levels, not in each frame: later spawns have to allocate again.
    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// For corotick's own tests, and not part of its API.
    #[cfg(debug_assertions)]
    #[doc(hidden)]
    pub fn check_invariants(&self) {
        crate::runtime::inspect::check_invariants(&self.0.root);
    }
}

impl Default for Executor {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        shut_down(&self.0.root);
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("len", &self.len())
            .field("frame", &self.frame())
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
