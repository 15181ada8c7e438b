//! Shows a system another `Time` than the game's.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemError;
use bevy_time::Time;
use corotick::plugin;

/// A clock's reading: the time that has passed, and the length of the present frame in seconds.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub elapsed: Duration,
    pub delta: f32,
}

impl Reading {
    /// The clock of the calling coroutine, or `None` outside a coroutine.
    pub fn of_script() -> Option<Self> {
        plugin::current_coroutine().map(|_| Self {
            elapsed: corotick::now(),
            delta: corotick::delta(),
        })
    }

    /// `game`, changed to show this reading.
    fn as_time(self, game: Time) -> Time {
        // A float loses nanoseconds, so take the game's own delta if it is the same one.
        let is_games_delta = (self.delta - game.delta_secs()).abs() <= self.delta * f32::EPSILON;
        if is_games_delta && self.elapsed == game.elapsed() {
            return game;
        }
        let delta = match is_games_delta {
            true => game.delta(),
            false => Duration::from_secs_f32(self.delta),
        };
        let mut time = Time::default();
        time.set_wrap_period(game.wrap_period());
        time.advance_by(self.elapsed.saturating_sub(delta));
        time.advance_by(delta);
        time
    }
}

/// Runs `system` while `Res<Time>` shows `reading`. The system's commands, and the observers that
/// they trigger, are the game's business and see the game's time again.
pub(super) fn run_at<S: System>(
    reading: Option<Reading>,
    system: &mut S,
    input: SystemIn<'_, S>,
    world: &mut World,
) -> Result<S::Out, RunSystemError> {
    // Bevy asks whether a patch is newer than the system's last run. Here that tick is the caller's, and
    // says nothing about the instance, which callers share.
    #[cfg(feature = "hot")]
    system.refresh_hotpatch();
    let game = world.get_resource::<Time>().copied();
    show(
        world,
        reading
            .zip(game)
            .map(|(reading, game)| reading.as_time(game)),
    );
    let run = || system.run_without_applying_deferred(input, world);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    show(world, game);
    let outcome = outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    system.apply_deferred(world);
    outcome
}

fn show(world: &mut World, time: Option<Time>) {
    if let Some((mut shown, time)) = world.get_resource_mut::<Time>().zip(time) {
        *shown.bypass_change_detection() = time;
    }
}
