//! A wait that never ends.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::once::Once;
use crate::values::WaitKind;

/// Waits until the coroutine is cancelled. Use it at the end of a script that only keeps something
/// alive, such as an [`on_exit`](crate::on_exit) guard, a hold or a child scope.
///
/// It does what [`std::future::pending`] does. But a [snapshot](crate::Snapshot) shows it with its
/// line, and marks a coroutine that awaits `pending()` as stuck. Saveable scripts may use it too.
///
/// ```
/// # use corotick::{Executor, forever, on_exit};
/// let (mut executor, mut is_music_on) = (Executor::new(), true);
/// let music = executor.spawn(async {
///     let _stop = on_exit(|is_music_on: &mut bool| *is_music_on = false);
///     forever().await;
/// });
/// executor.tick_with(3600.0, &mut is_music_on);
/// assert!(executor.snapshot().to_string().contains("forever at "));
/// music.cancel();
/// executor.flush_with(&mut is_music_on);
/// assert!(!is_music_on);
/// ```
#[track_caller]
pub fn forever() -> Forever {
    // This is not reported to the observer. The wait has no result for a replay to repeat, and
    // so a save that was made with `pending()` in its place still loads.
    Forever(Once::new(()))
}

/// The future of [`forever`].
#[must_use = "a wait does nothing unless you `.await` it"]
pub struct Forever(Once<()>);

impl Future for Forever {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // A wait that is filed in no list and no queue never ends.
        (self.0).poll(cx.waker(), WaitKind::Forever, |poller, ()| {
            poller.begin(poller.scope(), |_| ())
        })
    }
}

fused_by!(Forever.0);
opaque_debug!(Forever);
