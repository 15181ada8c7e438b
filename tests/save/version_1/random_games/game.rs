//! The world that the saved scripts play in, and the host that ticks them.
//!
//! **This file is frozen.** `saves.postcard` holds worlds, and the endings that this host reached.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use corotick::save::{ScriptId, Scripts};
use serde::{Deserialize, Serialize};

use super::script::Play;
use crate::random::dice::Dice;

/// For each script, the hash of all that its state had seen when it ended.
pub type Revealed = BTreeMap<ScriptId, u64>;

pub fn mix(hash: u64, value: u64) -> u64 {
    Dice(hash ^ value).next()
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct World {
    /// The hash of the scripts' effects, in order.
    pub hash: u64,
    /// The seed of the next roll.
    pub luck: u64,
    /// What `cx.until` looks at.
    pub weather: u32,
    pub ids: Vec<ScriptId>,
    /// Times on the clock of `Scripts`, each in the last millionth of a long wait.
    pub alarms: BTreeSet<Duration>,
    pub revealed: Revealed,
}

impl World {
    pub fn note(&mut self, value: u64) {
        self.hash = mix(self.hash, value);
    }

    pub fn roll(&mut self) -> u8 {
        self.dice().next() as u8
    }

    pub fn any_script(&mut self) -> ScriptId {
        self.dice().pick(&self.ids)
    }

    fn dice(&mut self) -> Dice {
        self.luck = Dice(self.luck).next();
        Dice(self.luck)
    }
}

pub struct Game {
    pub scripts: Scripts<Play>,
    pub world: World,
}

impl Game {
    /// Gives random orders, as the host of a game that is not closed does before each tick.
    pub fn give_orders(&mut self) {
        let (mut dice, id) = (self.world.dice(), self.world.any_script());
        self.world.weather = dice.below(3);
        match dice.below(40) {
            0 => self.scripts.skip(id),
            1..=4 => self.scripts.stop_skipping(id),
            5 => self.scripts.set_paused(id, true),
            6..=13 => self.scripts.set_paused(id, false),
            14 => self.scripts.set_time_scale(id, dice.pick(&[0.4, 1.0, 1.5])),
            15..=22 => self.scripts.broadcast(dice.below(3)),
            23..=30 => (0..3).for_each(|event| self.scripts.send(id, event)),
            _ => {}
        }
    }

    /// Ticks by a `Duration`, which no rule rounds. Now and then it leaps to the next alarm.
    pub fn tick_exactly(&mut self) {
        let (mut dice, now) = (self.world.dice(), self.scripts.now());
        self.world.alarms.retain(|&alarm| alarm > now);
        let dt = match self.world.alarms.first() {
            Some(&alarm) if dice.one_in(4) => alarm - now,
            _ => Duration::from_micros(dice.pick(&[0, 4_000, 16_667, 16_667, 25_000, 70_000])),
        };
        self.scripts.tick(dt, &mut self.world);
    }

    /// Stops every script, so that each reveals its hash. No script is resumed before it stops.
    pub fn reveal(&mut self) -> Revealed {
        self.world.revealed.clear();
        for &id in &self.world.ids {
            self.scripts.stop(id);
        }
        self.scripts.tick(Duration::ZERO, &mut self.world);
        std::mem::take(&mut self.world.revealed)
    }

    /// Plays a closed game on. Gives a hash of the world, and of what the scripts have seen.
    pub fn ending(&mut self) -> u64 {
        (0..60).for_each(|_| self.tick_exactly());
        let hash = self.world.hash;
        self.reveal().into_values().fold(hash, mix)
    }
}
