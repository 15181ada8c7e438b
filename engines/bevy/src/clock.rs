//! Bevy's three clocks, as scripts see them.

use std::cell::Cell;
use std::time::Duration;

use corotick::{Scope, plugin};

/// Which of Bevy's clocks a script runs on.
///
/// [`now`](corotick::now) and [`delta`](corotick::delta) follow that clock exactly, and
/// [`frame`](corotick::frame) counts its runs. What a script spawns shares its clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Clock {
    /// `Time<Virtual>`, the game's time. Its scripts run in `Update`, unless that time is paused.
    #[default]
    Virtual,
    /// `Time<Real>`, for menus. Its scripts run in every `Update`, before the virtual ones.
    Real,
    /// `Time<Fixed>`. Its scripts run in `FixedUpdate`, a frame for each step.
    Fixed,
}

impl Clock {
    /// In the order in which they run in a frame.
    pub(crate) const ALL: [Self; 3] = [Self::Fixed, Self::Real, Self::Virtual];

    /// By [`index`](Self::index).
    pub(crate) const NAMES: [&str; 3] = ["virtual", "real", "fixed"];

    pub(crate) fn index(self) -> usize {
        self as usize
    }
}

/// The manual scope in which the scripts of one clock run.
///
/// Most games use only one of the three clocks. So a clock is not stepped until it has had a script.
/// Its steps are added up, and made in one go when the first script comes.
pub(crate) struct ClockScope {
    scope: Scope,
    /// How many steps are still to be made, and their total length. It is `None` once the clock is in use.
    missed: Cell<Option<(u64, Duration)>>,
}

impl ClockScope {
    pub fn new(scope: Scope) -> Self {
        scope.set_manual(true);
        let missed = Cell::new(Some((0, Duration::ZERO)));
        Self { scope, missed }
    }

    /// The scope, if the clock has ever had a script.
    pub fn if_used(&self) -> Option<&Scope> {
        self.missed.get().is_none().then_some(&self.scope)
    }

    /// The scope, for a new script. From now on the clock must be stepped.
    pub fn for_script(&self) -> &Scope {
        self.make_missed_steps();
        self.missed.set(None);
        &self.scope
    }

    /// Stands in for a step of a clock that is not in use.
    pub fn miss_step(&self, dt: Duration) {
        let add = |(steps, time): (u64, Duration)| (steps + 1, time.saturating_add(dt));
        self.missed.set(self.missed.get().map(add));
    }

    /// Brings a clock that is not in use up to date.
    pub fn make_missed_steps(&self) {
        if let Some((steps, time)) = self.missed.get() {
            plugin::advance_unused_scope(&self.scope, steps, time);
            self.missed.set(Some((0, Duration::ZERO)));
        }
    }
}
