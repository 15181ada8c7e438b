//! The game that random scripts play in.

use corotick::save::ScriptId;

use super::dice::Dice;

/// What the games must all have plenty of, or they would show little.
#[derive(Clone, Copy)]
pub enum Feature {
    Chase,
    Tween,
    Stream,
    Join,
    Child,
    HeldBackRecord,
    SelfCancel,
    Flush,
    EngineFrame,
}

pub const FEATURES: usize = Feature::EngineFrame as usize + 1;

#[derive(Clone, Debug, PartialEq)]
pub struct World {
    /// Of all that the scripts have reported, in order.
    pub hash: u64,
    pub reports: u64,
    /// How many closures of `cx.show` have been called.
    pub shows: u64,
    /// How often each [`Feature`] has been used.
    pub uses: [u64; FEATURES],
    pub dice: Dice,
    /// What the `until`s look at.
    pub weather: u32,
    pub ids: Vec<ScriptId>,
}

impl World {
    pub fn new(dice: Dice) -> Self {
        Self {
            hash: 0,
            reports: 0,
            shows: 0,
            uses: [0; FEATURES],
            dice,
            weather: 0,
            ids: Vec::new(),
        }
    }

    pub fn report(&mut self, values: &[u64]) {
        for value in values {
            self.hash = Dice(self.hash ^ value).next();
        }
        self.reports += 1;
    }

    pub fn count(&mut self, feature: Feature) {
        self.uses[feature as usize] += 1;
    }

    /// One of the latest scripts, which may have ended.
    pub fn someone(&mut self) -> ScriptId {
        let latest = &self.ids[self.ids.len().saturating_sub(6)..];
        self.dice.pick(latest)
    }
}
