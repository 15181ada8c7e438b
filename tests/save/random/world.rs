//! The game that random scripts play in.

use corotick::save::ScriptId;

use super::dice::Dice;

#[derive(Clone, Debug, PartialEq)]
pub struct World {
    /// Of all that the scripts have reported, in order.
    pub hash: u64,
    pub reports: u64,
    /// How many closures of `cx.show` have been called.
    pub shows: u64,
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

    /// One of the latest scripts, which may have ended.
    pub fn someone(&mut self) -> ScriptId {
        let latest = &self.ids[self.ids.len().saturating_sub(6)..];
        self.dice.pick(latest)
    }
}
