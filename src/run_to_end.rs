//! Plays one coroutine to its end, for tests of scripts.

use std::error::Error;
use std::fmt;
use std::rc::Rc;

use futures::future::FusedFuture;

use crate::handle::Handle;
use crate::runtime::run::Runner;
use crate::runtime::task::Task;
use crate::snapshot::{self, WaitInfo};
use crate::time::Dt;
use crate::values::{JoinError, PanicReport};

/// Why [`run_to_end`](crate::Executor::run_to_end) has no output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunError {
    /// The coroutine was cancelled.
    Cancelled,
    /// The coroutine panicked.
    Panicked(PanicReport),
    /// The coroutine had not ended when the frames ran out, and is still alive.
    #[non_exhaustive]
    StillWaiting {
        /// How many ticks were made.
        frames: u64,
        /// What the coroutine was waiting on, and where.
        waits: Vec<WaitInfo>,
        /// Whether the coroutine's scope, or an ancestor, was paused.
        is_paused: bool,
        /// Whether the coroutine's scope, or an ancestor, was [manual](crate::Scope::set_manual).
        is_manual: bool,
    },
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => JoinError::Cancelled.fmt(f),
            Self::Panicked(report) => report.fmt(f),
            Self::StillWaiting {
                frames,
                waits,
                is_paused,
                is_manual,
            } => {
                let plural = if *frames == 1 { "" } else { "s" };
                write!(
                    f,
                    "the coroutine is still waiting after {frames} frame{plural}"
                )?;
                if !waits.is_empty() {
                    write!(f, ", on {}", snapshot::describe_waits(waits))?;
                }
                if *is_manual {
                    f.write_str(", in a manual scope, which ticks do not run")?;
                }
                f.write_str(if *is_paused { ", and is paused" } else { "" })
            }
        }
    }
}

impl Error for RunError {}

/// While this guard lives, a panic of the coroutine is not raised, so that [`run_to_end`] can
/// return the panic as an error.
struct ExpectPanic(Task);

impl Drop for ExpectPanic {
    fn drop(&mut self) {
        self.0.extra().is_panic_expected = false;
    }
}

#[track_caller]
pub(crate) fn run_to_end<T>(
    runner: &mut Runner,
    mut handle: Handle<T>,
    dt: Option<Dt>,
    most_frames: u64,
) -> Result<T, RunError> {
    let task = handle.task().clone();
    assert!(
        Rc::ptr_eq(task.core(), &runner.core),
        "`run_to_end` was given a handle of another executor"
    );
    assert!(
        !handle.is_terminated(),
        "`run_to_end` was given a spent `Handle`: its outcome has already been taken"
    );
    assert!(
        dt.is_some(),
        "`run_to_end` needs a `dt` that is finite and not negative"
    );
    task.extra().is_panic_expected = true;
    let _expect = ExpectPanic(task.clone());
    for _ in (0..most_frames).take_while(|_| !handle.is_done()) {
        runner.tick(dt);
    }
    match handle.try_take() {
        Some(Ok(output)) => Ok(output),
        Some(Err(JoinError::Cancelled)) => Err(RunError::Cancelled),
        Some(Err(JoinError::Panicked(report))) => Err(RunError::Panicked(report)),
        None => {
            let snapshot = snapshot::take(task.scope());
            let info = snapshot.coroutine(task.coroutine_id());
            Err(RunError::StillWaiting {
                frames: most_frames,
                waits: info.map_or_else(Vec::new, |info| info.waits().to_vec()),
                is_paused: task.scope().is_under_pause(),
                is_manual: task.scope().path_to_root().any(|scope| scope.is_manual()),
            })
        }
    }
}
