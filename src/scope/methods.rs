//! The methods that a `Scope` and a `ScopeHandle` both have.

/// Implements the shared methods for `$name`, which must have a method `node` that gives its
/// `Node`.
macro_rules! scope_methods {
    ($name:ident) => {
        const _: () = {
            use std::time::Duration;

            use crate::handle::Handle;
            use crate::snapshot::{self, Snapshot};
            use crate::spawner::{Spawner, spawn_in};
            use crate::time::{NEVER, Seconds, length_of};
            use crate::wait::WaitEmpty;

            /// The scope's coroutines, and the scopes below it.
            impl $name {
                /// Starts a coroutine in this scope. If the scope or an ancestor has been dropped,
                /// the coroutine starts as cancelled.
                #[cfg_attr(not(debug_assertions), inline(always))]
                #[track_caller]
                pub fn spawn<F>(&self, future: F) -> Handle<F::Output>
                where
                    F: IntoFuture<IntoFuture: 'static>,
                {
                    spawn_in(self.node(), future, Location::caller())
                }

                /// The same as [`Executor::spawn_at`](crate::Executor::spawn_at).
                pub fn spawn_at<F>(
                    &self,
                    future: F,
                    location: &'static Location<'static>,
                ) -> Handle<F::Output>
                where
                    F: IntoFuture<IntoFuture: 'static>,
                {
                    spawn_in(self.node(), future, location)
                }

                /// Spawns into this scope, without owning it.
                pub fn spawner(&self) -> Spawner {
                    Spawner(Rc::clone(self.node()))
                }

                /// Controls this scope, without owning it.
                pub fn handle(&self) -> ScopeHandle {
                    ScopeHandle(Rc::clone(self.node()))
                }

                /// A new scope below this one. It starts at this one's time and frame.
                #[track_caller]
                pub fn new_child(&self) -> Scope {
                    Scope::below(self.node(), Location::caller())
                }

                /// A [`new_child`](Self::new_child) that snapshots place at `location`, for engine
                /// plugins.
                pub fn new_child_at(&self, location: &'static Location<'static>) -> Scope {
                    Scope::below(self.node(), location)
                }

                /// [Cancels](Handle::cancel) the coroutines that are now in this scope and below it,
                /// in spawn order. The scopes stay usable.
                #[cfg_attr(feature = "save", track_caller)]
                pub fn cancel_all(&self) {
                    observer::note_on(self.node(), Call::CancelAll);
                    cancel_all(self.node());
                }

                /// How many coroutines are alive in this scope and below it. It takes constant time,
                /// unless the executor has had scopes nested 32 deep.
                pub fn len(&self) -> usize {
                    self.node().len()
                }

                /// Whether no coroutine is alive in this scope or below it. It takes constant time.
                pub fn is_empty(&self) -> bool {
                    self.node().is_empty()
                }

                /// Waits until the scope [is empty](Self::is_empty), which may be at once.
                ///
                /// If the scope fills again before the waiting coroutine resumes, the wait goes on. A
                /// coroutine that is itself in the scope waits for ever.
                #[track_caller]
                pub fn wait_empty(&self) -> WaitEmpty {
                    observer::note(Call::WaitEmpty);
                    WaitEmpty::new(Rc::clone(self.node()))
                }

                /// Identifies the scope, as snapshots and panic reports do.
                pub fn id(&self) -> ScopeId {
                    self.node().id()
                }

                /// A [snapshot](crate::Executor::snapshot) of this scope and those below it. A script
                /// may take one too.
                pub fn snapshot(&self) -> Snapshot {
                    snapshot::take(self.node())
                }

                /// Makes `value` `Send + Sync`, by binding it to the thread of this scope's executor.
                #[track_caller]
                pub fn thread_bound<T: 'static>(&self, value: T) -> ThreadBound<T> {
                    ThreadBound::new(value, self.node().core())
                }
            }

            /// The scope's clock, pause and time scale.
            impl $name {
                /// The scope's frame number. A new scope starts at the frame number of its parent.
                pub fn frame(&self) -> u64 {
                    self.node().read().frame
                }

                /// The time on the scope's clock.
                pub fn now(&self) -> Duration {
                    Duration::from_nanos(self.node().read().now)
                }

                /// How many seconds the scope's clock moved in the last tick, or in the scope's
                /// last [step](crate::Executor::tick_scope).
                pub fn delta(&self) -> f32 {
                    self.node().delta_seconds()
                }

                /// Stops resuming the coroutines in this scope and below it, at once, and stops their
                /// time and frames from the next tick. A pause only delays: they miss nothing.
                ///
                /// One call of [`resume`](Self::resume) undoes any number of pauses. Where several
                /// systems may pause a scope, use [`hold_pause`](Self::hold_pause).
                #[cfg_attr(feature = "save", track_caller)]
                pub fn pause(&self) {
                    observer::note_on(self.node(), Call::Pause);
                    change_scope_settings(self.node(), |settings| settings.pause_flag.set(true));
                }

                /// Undoes [`pause`](Self::pause). A [hold](Self::hold_pause), or the pause of an
                /// ancestor, still keeps the scope paused.
                #[cfg_attr(feature = "save", track_caller)]
                pub fn resume(&self) {
                    observer::note_on(self.node(), Call::Resume);
                    change_scope_settings(self.node(), |settings| settings.pause_flag.set(false));
                }

                /// Pauses the scope for as long as the hold lives, whatever other systems do.
                #[track_caller]
                pub fn hold_pause(&self) -> PauseHold {
                    observer::note_on(self.node(), Call::HoldPause);
                    PauseHold::new(self.node())
                }

                /// Whether this scope itself is paused, by [`pause`](Self::pause) or by a hold. The
                /// pauses of its ancestors do not count.
                pub fn is_paused(&self) -> bool {
                    self.node().is_paused()
                }

                /// Sets how fast the scope's time runs compared with its parent's, from the next
                /// frame on.
                ///
                /// At 0, coroutines still get their frames, with a [`delta`](crate::delta) of 0.
                ///
                /// # Panics
                ///
                /// If `scale` is negative, NaN or infinite.
                #[track_caller]
                pub fn set_time_scale(&self, scale: f32) {
                    observer::note_on(self.node(), Call::SetTimeScale(scale.to_bits()));
                    holds::check_scale(scale, "set_time_scale");
                    change_scope_settings(self.node(), |settings| settings.scale.set(scale));
                }

                /// What [`set_time_scale`](Self::set_time_scale) was last given, or 1.
                pub fn time_scale(&self) -> f32 {
                    self.node().time_scale()
                }

                /// Multiplies the scope's time scale by `factor` for as long as the hold lives,
                /// from the next frame on.
                ///
                /// # Panics
                ///
                /// If `factor` is negative, NaN or infinite.
                #[track_caller]
                pub fn hold_time_scale(&self, factor: f32) -> TimeScaleHold {
                    observer::note_on(self.node(), Call::HoldTimeScale(factor.to_bits()));
                    TimeScaleHold::new(self.node(), factor)
                }

                /// The product of the time scales and the held factors of this scope and all its
                /// ancestors.
                pub fn effective_time_scale(&self) -> f32 {
                    self.node().effective_time_scale()
                }

                /// Sets whether the scope is *manual*. Only a
                /// [`tick_scope`](crate::Executor::tick_scope) of this very scope runs a manual
                /// scope's coroutines and moves its clock. Unlike the step of another scope, the
                /// step of a manual scope does not override pauses.
                #[cfg_attr(feature = "save", track_caller)]
                pub fn set_manual(&self, is_manual: bool) {
                    observer::note_on(self.node(), Call::SetManual(is_manual));
                    change_scope_settings(self.node(), |settings| {
                        settings.is_manual.set(is_manual)
                    });
                }

                /// Whether this scope itself is [manual](Self::set_manual).
                pub fn is_manual(&self) -> bool {
                    self.node().is_manual()
                }
            }

            /// Skipping.
            impl $name {
                /// Plays the rest of the scope's coroutines as fast as it can, and leaves the game as
                /// if the player had watched them.
                ///
                /// The skip lasts until the scope is empty. While the scope's own coroutines wait on
                /// timers, frames or tweens, it gets extra frames at the end of a tick. Frames in
                /// which nothing is due cost nothing.
                ///
                /// It plays at normal speed while any coroutine in it waits on the game, as with
                /// [`wait_until`](crate::wait_until), or while its own coroutines wait only for an
                /// event such as a click. [`skip_with`](Self::skip_with) hurries a `wait_until` too.
                /// After an hour of extra frames, the skip
                /// [gives up](crate::TickReport::skips_given_up).
                ///
                /// ```
                /// # use corotick::{Executor, tween, wait_seconds, with};
                /// struct Game { camera: f32, gate_is_open: bool }
                ///
                /// let mut executor = Executor::new();
                /// let cutscene = executor.new_scope();
                /// cutscene.spawn(async {
                ///     tween(3.0, |t| with(|game: &mut Game| game.camera = t)).await;
                ///     wait_seconds(20.0).await;
                ///     with(|game: &mut Game| game.gate_is_open = true);
                /// });
                /// cutscene.skip();
                ///
                /// let mut game = Game { camera: 0.0, gate_is_open: false };
                /// executor.tick_with(1.0 / 60.0, &mut game);
                /// assert!(game.camera == 1.0 && game.gate_is_open);
                /// ```
                ///
                /// # Panics
                ///
                /// On the root scope, which would never be empty in most games.
                #[track_caller]
                pub fn skip(&self) {
                    observer::note_on(self.node(), Call::Skip);
                    skip(self.node(), None);
                }

                /// A [`skip`](Self::skip) in which the game moves on too. Before each extra frame,
                /// `engine` is called with the [lent](crate::lend) state and the frame's `dt`.
                ///
                /// So the skip also hurries while it waits for a condition, as with
                /// [`wait_until`](crate::wait_until). If several scenes hurry at once, only the engine
                /// of the oldest is called. The engine is dropped when the skip ends. If the engine
                /// panics, the skip ends, and the panic is raised as a coroutine's is.
                ///
                /// ```
                /// # use corotick::{Executor, wait_until, with};
                /// struct Game { hero: f32 }
                ///
                /// fn move_actors(game: &mut Game, dt: f32) {
                ///     game.hero += 2.0 * dt;
                /// }
                ///
                /// let (mut executor, mut game) = (Executor::new(), Game { hero: 0.0 });
                /// let cutscene = executor.new_scope();
                /// cutscene.spawn(wait_until(|| with(|game: &mut Game| game.hero >= 10.0)));
                /// cutscene.skip_with(move_actors);
                ///
                /// executor.tick_with(1.0 / 64.0, &mut game);
                /// assert!(game.hero == 10.0 && cutscene.is_empty());
                /// ```
                ///
                /// # Panics
                ///
                /// On the root scope, and inside a saveable script, whose replay could not repeat
                /// the engine's calls.
                #[track_caller]
                pub fn skip_with<S: ?Sized + 'static>(
                    &self,
                    engine: impl FnMut(&mut S, f32) + 'static,
                ) {
                    observer::refuse(observer::Unsaveable::SkipWith);
                    skip(self.node(), Some(engine_of(engine)));
                }

                /// Gives the scope exactly `secs` more of its own time, in extra frames as
                /// [`skip`](Self::skip) does. Calls add up, and a negative length counts as zero.
                ///
                /// # Panics
                ///
                /// If `secs` is NaN, or too long for a clock.
                #[track_caller]
                pub fn fast_forward(&self, secs: impl Seconds) {
                    let nanos = length_of(secs, "fast_forward");
                    assert!(
                        nanos != NEVER,
                        "`fast_forward` was given an endless time: to play to the end, use `skip`"
                    );
                    observer::note_on(self.node(), Call::FastForward(nanos));
                    begin_skip(self.node(), Request::FastForward(nanos));
                }

                /// Whether this scope, or one above it, is skipping or fast-forwarding. Scripts ask
                /// before they play a sound.
                #[cfg_attr(feature = "save", track_caller)]
                pub fn is_skipping(&self) -> bool {
                    observer::is_skipping(self.node()) || self.node().is_skipping()
                }

                /// Ends the skips and fast-forwards of this scope and its ancestors. An extra frame
                /// that has begun is finished.
                #[cfg_attr(feature = "save", track_caller)]
                pub fn stop_skipping(&self) {
                    observer::note_on(self.node(), Call::StopSkipping);
                    stop_skips_here_and_above(self.node());
                }

                /// [Stops skipping](Self::stop_skipping), and ignores new skips and fast-forwards
                /// of this scope and its ancestors for as long as the hold lives. Use it for a
                /// choice that the player must make.
                #[track_caller]
                pub fn hold_skip(&self) -> SkipHold {
                    observer::note_on(self.node(), Call::HoldSkip);
                    SkipHold::new(self.node())
                }
            }
        };

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("name", &self.node().name())
                    .field("len", &self.len())
                    .field("is_paused", &self.is_paused())
                    .field("time_scale", &self.time_scale())
                    .finish()
            }
        }
    };
}
