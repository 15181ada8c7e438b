//! `&mut` access to the game from any coroutine.

use std::any::type_name;
use std::error::Error;
use std::fmt;
use std::panic::Location;

use crate::observer::{self, Unsaveable};
use crate::raw::Action;
use crate::raw::loan::{self, Refusal};
use crate::runtime::lifecycle::guards::Guard;
use crate::runtime::lifecycle::postpone;
use crate::runtime::task::current;

/// Lends `state` to everything that `f` runs, which borrows it through [`with`].
///
/// [`tick_with`](crate::Executor::tick_with) does this for a tick. Nest calls to lend several
/// types; of two loans of one type, the inner is used. Loans follow the thread's stack, so do not
/// [switch stacks](crate#limits) inside `f`.
///
/// ```
/// # use corotick::{Executor, lend, with};
/// struct Score(u32);
/// struct Sounds(Vec<&'static str>);
///
/// let (mut score, mut sounds) = (Score(0), Sounds(Vec::new()));
/// let mut executor = Executor::new();
/// executor.spawn(async {
///     with(|score: &mut Score| score.0 += 10);
///     with(|sounds: &mut Sounds| sounds.0.push("coin"));
/// });
/// lend(&mut sounds, || executor.tick_with(0.1, &mut score));
/// assert_eq!((score.0, sounds.0), (10, vec!["coin"]));
/// ```
///
/// The lender cannot touch the state meanwhile:
///
/// ```compile_fail,E0499
/// let mut score = 0_u32;
/// corotick::lend(&mut score, || score += 1);
/// ```
#[inline]
pub fn lend<S: ?Sized + 'static, R>(state: &mut S, f: impl FnOnce() -> R) -> R {
    loan::lend(state, f)
}

/// Calls `f` with the [lent](lend) state of type `S`.
///
/// A coroutine that is cancelled inside `f` ends at once, but its destructors wait until the
/// outermost `with` returns, so that they can use the state too. If an executor is ticked inside
/// `f`, the destructors of that executor's coroutines do not wait for the `with`.
///
/// ```
/// # use corotick::{Executor, wait_seconds, with};
/// struct Game { door_is_open: bool }
///
/// let (mut executor, mut game) = (Executor::new(), Game { door_is_open: false });
/// executor.spawn(async {
///     with(|game: &mut Game| game.door_is_open = true);
///     wait_seconds(2.0).await;
///     with(|game: &mut Game| game.door_is_open = false);
/// });
/// executor.tick_with(0.1, &mut game);
/// assert!(game.door_is_open);
/// ```
///
/// The borrow cannot be returned,
///
/// ```compile_fail
/// let escaped = corotick::with(|score: &mut u32| score);
/// ```
///
/// or stored,
///
/// ```compile_fail,E0521
/// let mut kept = None;
/// corotick::with(|score: &mut u32| kept = Some(score));
/// ```
///
/// or held across an `await`,
///
/// ```compile_fail
/// let script = corotick::with(|score: &mut u32| async move {
///     corotick::next_frame().await;
///     *score += 1;
/// });
/// ```
///
/// or given to another coroutine:
///
/// ```compile_fail,E0521
/// corotick::with(|score: &mut u32| drop(corotick::spawn(async move { *score += 1 })));
/// ```
///
/// # Panics
///
/// If `S` is not lent, or an enclosing `with` has borrowed it.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn with<S: ?Sized + 'static, R>(f: impl FnOnce(&mut S) -> R) -> R {
    observer::refuse(Unsaveable::With);
    borrow_state(f)
}

/// Like [`with`], but also allowed inside a saveable script.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn borrow_state<S: ?Sized + 'static, R>(f: impl FnOnce(&mut S) -> R) -> R {
    match postpone::with(f) {
        Ok(result) => result,
        Err(refusal) => refuse(refusal, type_name::<S>()),
    }
}

#[cold]
#[track_caller]
fn refuse(refusal: Refusal, wanted: &'static str) -> ! {
    panic!("`with` failed: {}", StateError::new(refusal, wanted))
}

/// Like [`with`], but gives an error instead of a panic.
///
/// # Errors
///
/// If `S` is not lent, or an enclosing `with` has borrowed it.
#[inline]
#[cfg_attr(feature = "save", track_caller)]
pub fn try_with<S: ?Sized + 'static, R>(f: impl FnOnce(&mut S) -> R) -> Result<R, StateError> {
    observer::refuse(Unsaveable::TryWith);
    postpone::with(f).map_err(|refusal| StateError::new(refusal, type_name::<S>()))
}

/// Why [`try_with`] could not borrow the state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateError {
    /// Nothing of that type is lent.
    #[non_exhaustive]
    NotLent {
        /// The type that was asked for.
        wanted: &'static str,
        /// The types that are lent, innermost first.
        lent: Vec<&'static str>,
    },
    /// An enclosing `with` has borrowed the state.
    #[non_exhaustive]
    AlreadyBorrowed {
        /// The type that was asked for.
        wanted: &'static str,
        /// The types that are lent, innermost first.
        lent: Vec<&'static str>,
    },
}

impl StateError {
    #[cold]
    fn new(refusal: Refusal, wanted: &'static str) -> Self {
        let lent = loan::lent_types::<postpone::Fence>();
        match refusal {
            Refusal::NotLent => Self::NotLent { wanted, lent },
            Refusal::AlreadyBorrowed => Self::AlreadyBorrowed { wanted, lent },
        }
    }
}

impl fmt::Display for StateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lent = match self {
            Self::NotLent { wanted, lent } => {
                write!(
                    f,
                    "`{wanted}` is not lent: pass it to `tick_with` or `lend`"
                )?;
                lent
            }
            Self::AlreadyBorrowed { wanted, lent } => {
                write!(f, "`{wanted}` is already borrowed by an enclosing `with`")?;
                lent
            }
        };
        if lent.is_empty() {
            f.write_str(" (nothing is lent)")
        } else {
            write!(f, " (lent: `{}`)", lent.join("`, `"))
        }
    }
}

impl Error for StateError {}

/// A guard that calls `f` with the [lent](lend) state when it is dropped, however the coroutine
/// ends.
///
/// If `S` is not lent at that moment, or is borrowed, `f` is called at the start of the next run
/// that lends `S`. Once the executor is gone, `f` is never called.
///
/// ```
/// # use corotick::{Executor, on_exit, wait_seconds, with};
/// struct Game { hitboxes: u32 }
///
/// let (mut executor, mut game) = (Executor::new(), Game { hitboxes: 0 });
/// let swing = executor.spawn(async {
///     with(|game: &mut Game| game.hitboxes += 1);
///     let _hitbox = on_exit(|game: &mut Game| game.hitboxes -= 1);
///     wait_seconds(0.3).await;
/// });
/// executor.tick_with(0.1, &mut game);
/// swing.cancel();
/// executor.tick_with(0.1, &mut game);
/// assert_eq!(game.hitboxes, 0);
/// ```
///
/// # Panics
///
/// Outside a coroutine.
#[track_caller]
pub fn on_exit<S: ?Sized + 'static>(f: impl FnOnce(&mut S) + 'static) -> OnExit {
    observer::refuse(Unsaveable::OnExit);
    let (task, site) = (current::task_for("on_exit"), Location::caller());
    OnExit(Some(Guard::new::<S>(task, site, Action::new(|| with(f)))))
}

/// The guard of [`on_exit`].
#[must_use = "this runs when it is dropped: keep it, as in `let _guard = on_exit(..)`"]
pub struct OnExit(Option<Guard>);

impl OnExit {
    /// A guard that calls `run` as soon as the guard is dropped, whether or not any state is lent.
    #[cfg(feature = "save")]
    #[track_caller]
    pub(crate) fn at_once(run: impl FnOnce() + 'static) -> Self {
        let (task, site) = (current::task_for("cx.on_exit"), Location::caller());
        Self(Some(crate::runtime::manual::immediate_guard(
            task,
            site,
            Action::new(run),
        )))
    }

    /// Drops the guard without calling its function.
    pub fn dismiss(mut self) {
        self.0 = None;
    }
}

impl Drop for OnExit {
    fn drop(&mut self) {
        if let Some(guard) = self.0.take() {
            guard.run_or_wait();
        }
    }
}

impl fmt::Debug for OnExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnExit").finish_non_exhaustive()
    }
}
