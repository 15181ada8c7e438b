//! Waits for a condition.

use std::convert::identity;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::FusedFuture;

use super::each_frame::{EachFrame, Start};
use crate::observer::{self, Call};
use crate::values::WaitKind;

/// Waits until `condition` is true. It is tested at once, and then once a frame.
///
/// Unlike a timer or a [`Signal`](crate::Signal), this costs a resume in every frame.
///
/// ```
/// # use corotick::{Executor, wait_until, with};
/// struct Boss { health: u32 }
///
/// let mut executor = Executor::new();
/// let enrage = executor.spawn(wait_until(|| with(|boss: &mut Boss| boss.health < 50)));
/// executor.tick_with(0.1, &mut Boss { health: 80 });
/// assert!(!enrage.is_done());
/// executor.tick_with(0.1, &mut Boss { health: 30 });
/// assert!(enrage.is_done());
/// ```
#[track_caller]
pub fn wait_until<F: FnMut() -> bool>(condition: F) -> WaitUntil<F> {
    WaitUntil(noted(Call::Until), condition)
}

/// Waits until `condition` is false. Otherwise like [`wait_until`].
#[track_caller]
pub fn wait_while<F: FnMut() -> bool>(condition: F) -> WaitWhile<F> {
    WaitWhile(noted(Call::While), condition)
}

/// Waits until `look` gives a value, and gives that. Otherwise like [`wait_until`].
///
/// ```
/// # use corotick::{Executor, wait_for, with};
/// struct Radar { target: Option<u32> }
///
/// let mut executor = Executor::new();
/// let mut lock = executor.spawn(wait_for(|| with(|radar: &mut Radar| radar.target)));
/// executor.tick_with(0.1, &mut Radar { target: None });
/// executor.tick_with(0.1, &mut Radar { target: Some(7) });
/// assert_eq!(lock.try_take(), Some(Ok(7)));
/// ```
#[track_caller]
pub fn wait_for<T, F: FnMut() -> Option<T>>(look: F) -> WaitFor<F> {
    WaitFor(noted(Call::For), look)
}

/// Defines a wait that calls the user's closure once a frame. `$found` turns the closure's result,
/// of type `$given`, into an `Option<$output>`, and the wait ends on `Some`.
macro_rules! looking_wait {
    (
        $(#[$doc:meta])*
        $name:ident $(<$value:ident>)?, $kind:ident, $given:ty => $output:ty, $found:path
    ) => {
        $(#[$doc])*
        #[must_use = "a wait does nothing unless you `.await` it"]
        pub struct $name<F>(EachFrame, F);

        impl<F> Unpin for $name<F> {}

        impl<$($value,)? F: FnMut() -> $given> Future for $name<F> {
            type Output = $output;

            #[inline]
            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<$output> {
                let this = self.get_mut();
                match before_look(&mut this.0, cx, WaitKind::$kind) {
                    Some(is_instant) => this.0.after_look(cx.waker(), $found(this.1()), is_instant),
                    None => Poll::Pending,
                }
            }
        }

        impl<$($value,)? F: FnMut() -> $given> FusedFuture for $name<F> {
            fn is_terminated(&self) -> bool {
                self.0.is_terminated()
            }
        }

        opaque_debug!($name<F>);
    };
}

looking_wait! {
    /// The future of [`wait_until`].
    WaitUntil, Until, bool => (), if_true
}

looking_wait! {
    /// The future of [`wait_while`].
    WaitWhile, While, bool => (), if_false
}

looking_wait! {
    /// The future of [`wait_for`].
    WaitFor<T>, For, Option<T> => T, identity
}

// Each closure's type gets a `poll` of its own. Keeping this code out of `poll` makes debug builds
// quicker to compile.
#[cfg_attr(not(debug_assertions), inline(always))]
fn before_look(frames: &mut EachFrame, cx: &Context<'_>, kind: WaitKind) -> Option<bool> {
    match frames.before_look(cx.waker(), Start::new(kind, true)) {
        Poll::Ready(is_instant) => Some(is_instant),
        Poll::Pending => None,
    }
}

#[inline]
#[track_caller]
fn noted(call: Call) -> EachFrame {
    observer::note(call);
    EachFrame::new()
}

#[inline]
fn if_true(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[inline]
fn if_false(holds: bool) -> Option<()> {
    if_true(!holds)
}
