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
//! | wait | [`next_frame`], [`wait_frames`], [`wait_seconds`], [`wait_real_seconds`], [`wait_until`], [`wait_while`] |
//! | get a result, or stop one | [`Handle`], [`join`], [`CancelOnDrop`] |
//! | read the clock | [`frame`], [`now`], [`delta`], [`real_delta`] |
//! | change the game | [`Executor::tick_with`], [`with`], [`lend`], [`on_exit`] |
//! | own, pause or slow a group | [`Scope`], [`new_scope`], [`ThreadBound`] |
//! | keep a rhythm, or animate | [`timeline`], [`interval`], [`tween`] |
//! | interrupt | [`timeout`], [`race`], [`unless`] |
//! | react | [`Signal`], [`wait_phase`], [`poll_every_frame`] |
//! | spread out heavy work | [`yield_if_over_budget`] |
//! | see why a script is stuck | [`Executor::snapshot`] |
//! | sleep when there is no work | [`Executor::next_wake`], [`Executor::set_wake_hook`] |
//!
//! Any other future works too, such as the channels and combinators of `futures`. Prefer its
//! `select_biased!` to `select!`, which picks at random.
//!
//! A wait can be built anywhere, and begins at its first poll. Polling one outside a coroutine, or
//! after it has ended, panics.
//!
//! # Features
//!
//! - `tracing`: an `INFO` span named `coroutine` for each resume, with the target `corotick` and
//!   the fields `name`, `id` and `spawned_at`.
//! - `serde`: [`Snapshot`] is `Serialize`.

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod clock;
mod executor;
mod handle;
mod hint;
mod raw;
mod runtime;
mod scope;
mod signal;
mod snapshot;
mod spawner;
mod state;
mod thread_bound;
mod time;
mod values;
mod wait;

pub use clock::{delta, frame, now, real_delta};
pub use executor::Executor;
pub use handle::{CancelOnDrop, Handle, Join, join};
pub use scope::{Scope, new_scope};
pub use signal::{Signal, SignalWait, Subscription};
pub use snapshot::{CoroutineInfo, ScopeInfo, Snapshot, WaitInfo};
pub use spawner::{Spawner, spawn};
pub use state::{OnExit, StateError, lend, on_exit, try_with, with};
pub use thread_bound::{ThreadBound, thread_bound};
pub use time::Seconds;
pub use values::{
    CoroutineId, JoinError, NextWake, PanicReport, Phase, ScopeId, Status, TickReport, WaitKind,
};
pub use wait::{
    Interval, IntervalTick, NextFrame, PollEveryFrame, Race, TimedOut, Timeline, TimelineWait,
    Timeout, Tween, Unless, WaitEmpty, WaitFrames, WaitPhase, WaitRealSeconds, WaitSeconds,
    WaitUntil, WaitWhile, YieldIfOverBudget, interval, next_frame, poll_every_frame, race,
    timeline, timeout, tween, unless, wait_frames, wait_phase, wait_real_seconds, wait_seconds,
    wait_until, wait_while, yield_if_over_budget,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/porting.md")]
struct Porting;

#[cfg(doctest)]
#[doc = include_str!("../docs/rules.md")]
struct Rules;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/engines.md")]
struct Engines;
