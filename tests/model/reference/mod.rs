//! A slow, plain executor with corotick's API and documented behaviour, and none of its code.
//!
//! Every clock is ticked in every tick, and every question is answered by a scan. There is one
//! executor on a thread at a time. The one rule left out is the bound on combinators that end at
//! their first poll, which takes a million of them to reach.

mod bounds;
mod clock;
mod combinators;
mod ending;
mod executor;
mod handle;
mod pace;
mod queue;
mod run;
mod scope;
mod signal;
mod skip;
mod state;
mod sync;
mod timeline;
mod tree;
mod waits;
mod world;

pub(crate) use combinators::race_with_arms as race;
pub use combinators::{first_of, poll_every_frame, race, timeout, unless};
pub use ending::{JoinError, Status};
pub use executor::{Executor, NextWake, Phase, Spawner, delta, frame, now, real_delta, spawn};
pub use handle::{CancelOnDrop, CoroutineId, Handle, join};
pub use run::TickReport;
pub use scope::{PauseHold, Scope, ScopeHandle, SkipHold, TimeScaleHold, current_scope, new_scope};
pub use signal::{Signal, Subscription};
pub use state::{OnExit, StateError, lend, on_exit, try_with, with};
pub use sync::{Permit, Semaphore, Watch};
pub use timeline::{Interval, Timeline, interval, timeline};
pub use waits::{
    next_frame, tween, wait_for, wait_frames, wait_phase, wait_real_seconds, wait_seconds,
    wait_until, wait_until_time, wait_while, yield_if_over_budget,
};
pub use world::reset;
