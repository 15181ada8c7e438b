//! The `World`, as it is lent to scripts.

use std::mem::ManuallyDrop;

use bevy_ecs::world::{CommandQueue, World};
use corotick::{PollEveryFrame, StateError, WaitFor, poll_every_frame, try_with, wait_for};

/// Calls `f` with the `World`, and then applies the commands that it or its observers queued.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// async fn spark(me: Entity) {
///     wait_seconds(0.5).await;
///     with_world(|world| world.despawn(me));
/// }
/// ```
///
/// # Panics
///
/// Outside a script, and inside another `with_world` or a [`system`](crate::system).
#[inline]
#[track_caller]
pub fn with_world<R>(f: impl FnOnce(&mut World) -> R) -> R {
    borrow("with_world", f)
}

/// [`with_world`] for the public function named `caller`.
#[inline]
#[track_caller]
pub(crate) fn borrow<R>(caller: &str, f: impl FnOnce(&mut World) -> R) -> R {
    let result = try_with(|world: &mut World| {
        let result = f(world);
        apply_commands(world);
        result
    });
    match result {
        Ok(result) => result,
        Err(error) => refuse(caller, &error),
    }
}

/// Applies the commands that are queued in the `World`. Usually there are none.
///
/// This applies an empty `CommandQueue`, because `CommandQueue::apply` first applies the `World`'s own
/// queue. With nothing queued, `World::flush` takes four times as many instructions, since it also looks
/// for queued registrations of components. Out of line, this function compiles to one jump. Inlined, it
/// would build the empty queue in each caller.
#[inline(never)]
pub(crate) fn apply_commands(world: &mut World) {
    // `ManuallyDrop` saves a call of the destructor. Nothing leaks, since an empty queue owns no memory.
    ManuallyDrop::new(CommandQueue::default()).apply(world);
}

/// For a wait, which needs the world only once it is polled, and so may be built outside a script.
#[track_caller]
pub(crate) fn assert_not_borrowed(caller: &str) {
    if let Err(error @ StateError::AlreadyBorrowed { .. }) = try_with(|_: &mut World| ()) {
        refuse(caller, &error);
    }
}

/// A `wait_for` that no skip hurries, because only Bevy's own frames can make `look` succeed. A plain
/// `wait_for` is hurried by a skip that has an engine.
#[track_caller]
pub(crate) fn wait_on_bevy<T, F: FnMut() -> Option<T>>(look: F) -> PollEveryFrame<WaitFor<F>> {
    poll_every_frame(wait_for(look))
}

#[cold]
#[track_caller]
fn refuse(caller: &str, error: &StateError) -> ! {
    if let StateError::AlreadyBorrowed { .. } = error {
        panic!(
            "`{caller}` needs the `World`, which is already borrowed: it cannot be called inside \
             `with_world`, `on_exit` or a system that a script runs"
        );
    }
    panic!(
        "`{caller}` needs the `World`, which is only lent while scripts run: call it in a script, \
         and clean up with `on_exit` instead of a destructor"
    );
}
