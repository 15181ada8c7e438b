//! Game scripts as `async` blocks, on a single-threaded executor that you tick once a frame.
//!
//! ```
//! use corotick::{Executor, join, next_frame, wait_seconds};
//!
//! let mut executor = Executor::new();
//! let load = executor.spawn(async {
//!     for _asset in 0..3 {
//!         next_frame().await;
//!     }
//!     wait_seconds(1.0).await;
//!     "level 1"
//! });
//! executor.spawn(async move { println!("{} is ready", join(load).await.unwrap()) });
//! while !executor.is_empty() {
//!     executor.tick(1.0 / 60.0);
//! }
//! ```
//!
//! Sleeping coroutines cost nothing, timing is exact, and the order is the same on every platform.
//!
//! | To | Use |
//! |---|---|
//! | run coroutines | [`Executor`], [`spawn`], [`Spawner`] |
//! | wait for time | [`next_frame`], [`wait_frames`], [`wait_seconds`], [`wait_real_seconds`], [`wait_until_time`], [`forever`] |
//! | wait for the game | [`wait_until`], [`wait_while`], [`wait_for`], [`wait_phase`], [`poll_every_frame`] |
//! | wait for each other | [`Signal`], [`Watch`], [`Semaphore`] |
//! | get a result, or stop one | [`Handle`], [`join`], [`CancelOnDrop`] |
//! | read the clock | [`frame`], [`now`], [`delta`], [`real_delta`] |
//! | change the game | [`Executor::tick_with`], [`with`], [`lend`], [`on_exit`] |
//! | own, pause or slow a group | [`Scope`], [`new_scope`], [`current_scope`], [`ThreadBound`] |
//! | skip a cutscene, or step by hand | [`Scope::skip`], [`Scope::fast_forward`], [`Executor::tick_scope`] |
//! | keep a rhythm, or animate | [`timeline`], [`interval`], [`tween`] |
//! | interrupt | [`timeout`], [`race`](fn@race), [`race!`], [`unless`] |
//! | spread out heavy work | [`yield_if_over_budget`] |
//! | test a script, or see why it is stuck | [`Executor::run_to_end`], [`Executor::snapshot`], [`label`] |
//! | sleep when there is no work | [`Executor::next_wake`], [`Executor::set_wake_hook`] |
//! | start the newest code after a hot patch | [`hot_call`] |
//! | write an engine's plugin | the module [`plugin`] |
//!
//! Any other future works too, such as the channels and combinators of `futures`. Prefer [`race!`]
//! to `futures::select!`, which picks at random.
//!
//! A wait can be built anywhere, and begins at its first poll. Polling one outside a coroutine, or
//! after it has ended, panics.
//!
//! # Limits
//!
//! The running coroutine and the lent state are recorded in thread-locals, which assume that calls
//! end in the reverse order of their starts. So do not switch stacks, as crates for stackful
//! coroutines do, inside a poll, [`lend`] or [`with`]. If such calls end out of order, the process
//! aborts rather than touch freed memory.
//!
//! A stack that is leaked inside such a call cannot be detected. Some crates, such as `generator`,
//! let safe code leak a stack that holds a borrow. A later `with` may then reach freed memory, as
//! with any scoped thread-local.
//!
//! # Features
//!
//! - `save`: the module `save`, for scripts that can be saved, loaded and rolled back. It turns on
//!   `serde`.
//! - `hot`: saveable scripts keep their place when `subsecond` patches the running game, and
//!   [`hot_call`] starts the newest code. It turns on `save`, and does nothing in a release build.
//! - `recorder`: `Recorder`, which draws what every script did in the last minute, as a web page.
//! - `tracing`: an `INFO` span named `coroutine` for each resume, with the target `corotick` and
//!   the fields `name`, `id` and `spawned_at`.
//! - `serde`: [`Snapshot`] is `Serialize`.

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod cells;
mod clock;
mod executor;
mod handle;
mod hint;
mod hot;
mod observer;
pub mod plugin;
mod raw;
#[cfg(feature = "recorder")]
mod recorder;
mod run_to_end;
mod runtime;
#[cfg(feature = "save")]
pub mod save;
mod scope;
mod snapshot;
mod spawner;
mod state;
mod sync;
mod thread_bound;
mod time;
mod values;
mod wait;

pub use clock::{delta, frame, now, real_delta};
pub use executor::Executor;
pub use handle::{CancelOnDrop, Handle, Join, join};
pub use hot::hot_call;
#[cfg(feature = "recorder")]
pub use recorder::Recorder;
pub use run_to_end::RunError;
pub use scope::{
    AsScope, PauseHold, Scope, ScopeHandle, SkipHold, TimeScaleHold, current_scope, new_scope,
};
pub use snapshot::{
    CoroutineInfo, GuardInfo, HoldInfo, PermitInfo, ScopeInfo, Snapshot, SubscriptionInfo, WaitInfo,
};
pub use spawner::{Spawner, spawn};
pub use state::{OnExit, StateError, lend, on_exit, try_with, with};
pub use sync::{Acquire, Permit, Semaphore, Signal, SignalWait, Subscription, Watch, WatchUntil};
pub use thread_bound::{ThreadBound, thread_bound};
pub use time::Seconds;
pub use values::{
    CoroutineId, HoldKind, JoinError, NextWake, PanicReport, Phase, ScopeId, Status, TickReport,
    WaitKind,
};
#[doc(hidden)]
pub use wait::macro_support as __macro_support;
pub use wait::{
    Forever, Interval, IntervalTick, Label, NextFrame, PollEveryFrame, Race, TimedOut, Timeline,
    TimelineTween, TimelineWait, Timeout, Tween, Unless, WaitEmpty, WaitFor, WaitFrames, WaitPhase,
    WaitRealSeconds, WaitSeconds, WaitUntil, WaitUntilTime, WaitWhile, YieldIfOverBudget, forever,
    interval, label, next_frame, poll_every_frame, race, timeline, timeout, tween, unless,
    wait_for, wait_frames, wait_phase, wait_real_seconds, wait_seconds, wait_until,
    wait_until_time, wait_while, yield_if_over_budget,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/scripts.md")]
struct GuideScripts;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/time.md")]
struct GuideTime;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/debugging.md")]
struct GuideDebugging;

#[cfg(all(doctest, feature = "recorder"))]
#[doc = include_str!("../docs/guide/recording.md")]
struct GuideRecording;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/hot-reloading.md")]
struct GuideHotReloading;

#[cfg(doctest)]
#[doc = include_str!("../docs/porting.md")]
struct Porting;

#[cfg(doctest)]
#[doc = include_str!("../docs/rules.md")]
struct Rules;

#[cfg(doctest)]
#[doc = include_str!("../docs/corner-cases.md")]
struct CornerCases;

#[cfg(all(doctest, feature = "save"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/engines.md")]
struct Engines;

#[cfg(all(doctest, feature = "save"))]
#[doc = include_str!("../docs/saving.md")]
struct Saving;

#[cfg(all(doctest, feature = "save"))]
#[doc = include_str!("../docs/saveable-scripts.md")]
struct SaveableScripts;
