//! Bevy's three clocks, as scripts see them.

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
