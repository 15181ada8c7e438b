//! The world of the fight: plain data, which a rollback clones.

use corotick::save::ScriptId;
use serde::{Deserialize, Serialize};

pub const WIDTH: f32 = 12.0;
const FULL_HEALTH: u32 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Button {
    #[default]
    None,
    Forward,
    Back,
    Block,
    Jab,
    Lunge,
    Fireball,
}

#[derive(Clone, Copy)]
pub enum Sound {
    Fireball,
}

#[derive(Clone, Default, Serialize)]
pub struct Fighter {
    pub script: Option<ScriptId>,
    pub button: Button,
    pub x: f32,
    pub health: u32,
    pub is_blocking: bool,
    pub wins: u32,
}

#[derive(Clone, Default, Serialize)]
pub struct Ring {
    pub fighters: [Fighter; 2],
    pub dice: u32,
    pub hits: u32,
    pub fireballs: u32,
    /// The sounds of this frame, which the game takes out after each tick.
    #[serde(skip)]
    pub sounds: Vec<Sound>,
}

impl Ring {
    pub fn begin_round(&mut self) {
        for (fighter, x) in self.fighters.iter_mut().zip([3.0, WIDTH - 3.0]) {
            (fighter.x, fighter.health) = (x, FULL_HEALTH);
        }
    }

    pub fn roll(&mut self, sides: u32) -> u32 {
        self.dice = (self.dice.wrapping_mul(1_664_525)).wrapping_add(1_013_904_223);
        (self.dice >> 16) % sides
    }

    /// 1 if the other fighter is to the right, and else -1.
    pub fn facing(&self, me: usize) -> f32 {
        (self.fighters[1 - me].x - self.fighters[me].x).signum()
    }

    pub fn advance(&mut self, me: usize, distance: f32) {
        let x = self.fighters[me].x + self.facing(me) * distance;
        self.fighters[me].x = x.clamp(0.0, WIDTH);
    }

    pub fn is_in_reach(&self, victim: usize, x: f32, reach: f32) -> bool {
        (self.fighters[victim].x - x).abs() < reach
    }

    /// Gives the victim's script, unless the hit was blocked.
    pub fn hit(&mut self, victim: usize, damage: u32) -> Option<ScriptId> {
        let fighter = &mut self.fighters[victim];
        let script = fighter.script.filter(|_| !fighter.is_blocking)?;
        fighter.health = fighter.health.saturating_sub(damage);
        self.hits += 1;
        Some(script)
    }
}
